//! Where a run has been, and what it has compared. Ask before the program's next run starts.

use backedge_ir::{Block, EntitySet, Op};

use super::{Execution, Leaf, Scalar};
use crate::code::Step;

/// How many cases of a `switch` count as comparisons.
const MAX_CASES: usize = 16;

/// The operands that an `icmp` of scalars or a case of a `switch` last had.
#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    /// The same in each run of the program: the function's position, the step and the case.
    pub site: (usize, usize, usize),
    pub leaf: Leaf,
    pub operands: [Scalar; 2],
    pub is_equality: bool,
    pub is_signed: bool,
}

impl Execution<'_, '_, '_> {
    fn blocks_of(&self, position: usize) -> impl Iterator<Item = Block> {
        let taken = self.program().code(position).edges.iter().filter(|edge| edge.taken_in.get() == self.0.number);
        [self.program().functions[position].entry()].into_iter().chain(taken.map(|edge| edge.target))
    }

    /// The blocks that the run has entered, each with its function's position. One may be named more than once.
    pub fn reached_blocks(&self) -> Vec<(usize, Block)> {
        let of = |&(position, _): &(usize, usize)| self.blocks_of(position).map(move |block| (position, block));
        self.0.entered.iter().flat_map(of).collect()
    }

    /// They are read from the registers that the run has left behind, so that it pays nothing for them.
    pub fn comparisons(&self) -> Vec<Comparison> {
        let mut found = Vec::new();
        for &(position, base) in &self.0.entered {
            let (func, code) = (&self.program().functions[position], self.program().code(position));
            let Some(registers) = self.0.registers.get(base..base + code.register_count) else { continue };
            let mut reached = EntitySet::new();
            reached.extend(self.blocks_of(position));
            for (index, (step, detail)) in code.steps.iter().zip(&code.details).enumerate() {
                let op = func.op(detail.inst);
                if !matches!(op, Op::ICmp(_) | Op::Switch) || !reached.contains(func.block_of(detail.inst)) {
                    continue;
                }
                let &[leaf] = detail.operands[0].leaves() else { continue };
                let operand = |at: usize| registers[code.quick.holder_of(detail.operands[at].at) as usize];
                let mut add = |case, other, is_equality, is_signed| {
                    let (site, operands) = ((position, index, case), [operand(0), other]);
                    if !operands.iter().any(Scalar::is_poison) && leaf.width > 1 {
                        found.push(Comparison { site, leaf, operands, is_equality, is_signed });
                    }
                };
                match (op, step) {
                    (Op::ICmp(predicate), _) => add(0, operand(1), predicate.is_equality(), predicate.is_signed()),
                    (_, Step::Switch { cases, .. }) => {
                        let cases = cases.iter().take(MAX_CASES).enumerate();
                        cases.for_each(|(case, &(value, _))| add(case, Scalar::new(value), true, false));
                    }
                    _ => {}
                }
            }
        }
        found
    }
}
