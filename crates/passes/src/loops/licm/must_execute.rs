//! Which of a loop's instructions are guaranteed to execute once it is entered.
//!
//! The first iteration is followed through the blocks in order, counting the edges that lead on to blocks yet to come.
//! A block is guaranteed to execute if all those edges lead to it. Nothing is guaranteed after an edge that may leave
//! the loop or go round it, an instruction that may not pass control on, or an inner cycle that may never end.

use backedge_analysis::safety::is_quiet;
use backedge_analysis::values::simplify_op;
use backedge_ir::{Block, Edge, Function, Inst, Op, Value};
use smallvec::SmallVec;

use super::{Current, Motions};

/// How many operations deep a condition is evaluated for the first iteration.
const CONDITION_DEPTH: u32 = 2;

#[derive(Default)]
pub struct MustExecute {
    open_edges: u32,
    is_lost: bool,
    /// The first iteration may come to the current block, and whether it must.
    may_reach: bool,
    must_reach: bool,
    /// Something with a side effect may have run.
    has_acted: bool,
}

impl MustExecute {
    /// Whether the instruction after those that were passed is guaranteed to execute.
    pub fn is_guaranteed(&self) -> bool {
        self.must_reach && !self.is_lost
    }

    /// Whether it is also the first that could have any effect.
    pub fn is_first(&self) -> bool {
        self.is_guaranteed() && !self.has_acted
    }

    /// Steps over an instruction that stays in the loop.
    pub fn pass(&mut self, func: &Function, inst: Inst) {
        if self.may_reach && !self.is_lost {
            self.is_lost = !is_quiet(func, inst);
            self.has_acted |= func.memory_access(inst).writes();
        }
    }
}

impl Motions<'_, '_, '_> {
    pub(super) fn enter(&mut self, current: &Current, must_execute: &mut MustExecute, block: Block) {
        let arrivals = std::mem::take(&mut self.arrivals[block]);
        must_execute.open_edges -= arrivals;
        must_execute.may_reach = arrivals > 0 || block == self.loops.header(current.id);
        must_execute.must_reach = must_execute.may_reach && must_execute.open_edges == 0;
    }

    pub(super) fn leave(&mut self, current: &Current, must_execute: &mut MustExecute, block: Block) {
        if must_execute.is_lost || !must_execute.may_reach {
            return;
        }
        let end = self.func.terminator(block);
        let outcome = (self.func.op(end) == Op::Branch)
            .then(|| self.on_entry(current, self.func.operand(end, 0), CONDITION_DEPTH))
            .flatten();
        let mut edges: SmallVec<[Edge; 4]> = match outcome {
            Some(Value::TRUE) => [Edge::new(block, 0)].into_iter().collect(),
            Some(Value::FALSE) => [Edge::new(block, 1)].into_iter().collect(),
            _ => self.func.out_edges(block).collect(),
        };
        while let Some(edge) = edges.pop().filter(|_| !must_execute.is_lost) {
            let target = self.func.target(edge);
            let goes_on = self.loops.contains(current.id, target)
                && self.dominators.rank(target) > self.dominators.rank(edge.from);
            match self.loops.innermost(target).filter(|&id| id != current.id) {
                _ if !goes_on => must_execute.is_lost = true,
                None => {
                    self.arrivals[target] += 1;
                    must_execute.open_edges += 1;
                }
                Some(_) if edge.from != block => must_execute.is_lost = true,
                Some(inner) => {
                    let summary = &self.summaries[inner];
                    let exits = summary.exit_edges.as_ref().filter(|exits| summary.always_ends && !exits.is_empty());
                    must_execute.is_lost |= exits.is_none() || self.loops.holds_irreducible_cycle(current.id);
                    must_execute.has_acted = true;
                    edges.extend(exits.into_iter().flatten().copied());
                }
            }
        }
    }

    /// What a value is in the first iteration, if that is a value from before the loop.
    fn on_entry(&self, current: &Current, value: Value, depth: u32) -> Option<Value> {
        let func = &*self.func;
        let Some((inst, op)) = func.definition(value).filter(|_| !self.is_invariant(current, value)) else {
            // Each use of `undef` may see another value.
            return Some(value).filter(|&value| !value.is_undef_or_poison());
        };
        match op {
            Op::Phi if func.block_of(inst) == self.loops.header(current.id) => {
                self.on_entry(current, func.phi_value(inst, Edge::new(current.preheader, 0)), 0)
            }
            Op::ICmp(_) | Op::Binary(_) | Op::Cast(_) if depth > 0 => {
                let operands = func.operands(inst).map(|operand| self.on_entry(current, operand, depth - 1));
                let operands: SmallVec<[Value; 2]> = operands.collect::<Option<_>>()?;
                simplify_op(func, op, func.flags(inst), func.ty(inst), &operands)
            }
            _ => None,
        }
    }
}
