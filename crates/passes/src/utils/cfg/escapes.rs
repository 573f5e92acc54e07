//! Finding the uses of a block's values that will need phis once the block has a copy.

use backedge_ir::{Block, Function, Inst, Op};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// How many steps all searches in a function may take, for each of its instructions.
const STEPS_PER_INST: usize = 64;
/// How many of those one search may take.
const STEPS_PER_SEARCH: usize = 50_000;

/// A value and its users beyond its block.
pub struct Escape {
    pub value: Inst,
    pub users: SmallVec<[Inst; 4]>,
}

/// The block's values that are used other than in it or on its edges, each with the number of such uses.
pub fn escaping_values(func: &Function, block: Block) -> SmallVec<[(Inst, usize); 4]> {
    let inside = func.insts(block).filter(|&inst| func.op(inst) != Op::Phi).flat_map(|inst| func.operands(inst));
    let on_edges =
        func.out_edges(block).flat_map(|edge| func.phis(func.target(edge)).map(move |phi| func.phi_value(phi, edge)));
    let mut near: FxHashMap<Inst, usize> = FxHashMap::default();
    for inst in inside.chain(on_edges).filter_map(|value| value.as_inst()).filter(|&it| func.block_of(it) == block) {
        *near.entry(inst).or_default() += 1;
    }
    let far = |inst| (inst, func.use_count(inst) - near.get(&inst).unwrap_or(&0));
    func.insts(block).map(far).filter(|&(_, uses)| uses > 0).collect()
}

/// Walks on from a block until all its uses are accounted for. They are mostly near, and no index has to be kept true.
pub struct EscapeSearch {
    steps_left: usize,
}

impl EscapeSearch {
    pub fn new(func: &Function) -> Self {
        Self { steps_left: func.inst_capacity() * STEPS_PER_INST }
    }

    /// `None` if finding the uses, or giving them phis, would take more than the budget.
    pub fn find(&mut self, func: &Function, block: Block) -> Option<Vec<Escape>> {
        let granted = self.steps_left.min(STEPS_PER_SEARCH);
        let mut steps = granted;
        let escapes = search(func, block, &mut steps);
        self.steps_left -= if escapes.is_some() { granted - steps } else { granted };
        escapes
    }
}

fn search(func: &Function, block: Block, steps: &mut usize) -> Option<Vec<Escape>> {
    let values = escaping_values(func, block);
    let mut escapes: Vec<Escape> = values.iter().map(|&(value, _)| Escape { value, users: SmallVec::new() }).collect();
    let mut missing: usize = values.iter().map(|&(_, uses)| uses).sum();
    let (mut reached, mut seen, mut use_blocks) = (Vec::new(), FxHashSet::default(), Vec::new());
    let (mut current, mut next) = (block, 0);
    while missing > 0 {
        *steps = steps.checked_sub(func.successor_count(current))?;
        reached.extend(func.successors(current).filter(|&it| seen.insert(it)));
        (current, next) = (*reached.get(next)?, next + 1);
        for user in func.insts(current) {
            *steps = steps.checked_sub(1 + func.operand_count(user) / 4)?;
            for (position, operand) in func.operands(user).enumerate() {
                if operand.as_inst().is_some_and(|it| func.block_of(it) == block)
                    && func.use_block(user, position) != block
                {
                    let users = &mut escapes.iter_mut().find(|it| operand == it.value)?.users;
                    if users.last() != Some(&user) {
                        users.push(user);
                    }
                    use_blocks.push(func.use_block(user, position));
                    missing -= 1;
                }
            }
        }
    }
    // Placing the phis walks back from the uses to the block, once for each value.
    seen.clear();
    while let Some(current) = use_blocks.pop() {
        if current != block && seen.insert(current) {
            *steps = steps.checked_sub(escapes.len() * func.in_edges(current).len())?;
            use_blocks.extend(func.predecessors(current));
        }
    }
    Some(escapes)
}
