//! Transforming loops in rounds. A round plans on one snapshot, edits loops that do not hold each other, and tidies up.

use backedge_analysis::values::simplify;
use backedge_ir::{
    Block, DebugLocation, Edge, EntityRef, EntitySet, Function, Loop, LoopForest, Op, SecondaryMap, Value,
};

use rustc_hash::FxHashSet;

use crate::utils::loop_form;
use crate::utils::scopes::InnerScopes;

/// Remembers which loops have had their turn, by their headers.
#[derive(Default)]
pub struct Rounds {
    visited: EntitySet<Block>,
}

impl Rounds {
    /// Calls `plan` for each loop that has not had its turn, inner loops first, unless a loop inside it got a plan in
    /// this round.
    pub fn plan<T>(&mut self, loops: &LoopForest, mut plan: impl FnMut(Loop) -> Option<T>) -> Vec<(Loop, T)> {
        let mut holds_a_plan: SecondaryMap<Loop, bool> = SecondaryMap::new();
        let mut plans = Vec::new();
        for id in loops.innermost_first() {
            if !holds_a_plan[id]
                && self.visited.insert(loops.header(id))
                && let Some(plan) = plan(id)
            {
                plans.push((id, plan));
                holds_a_plan[id] = true;
            }
            if let Some(parent) = loops.parent(id) {
                holds_a_plan[parent] |= holds_a_plan[id];
            }
        }
        plans
    }

    /// Runs the edits of a round on these loops, folds what they have made constant, and restores the form of all
    /// loops.
    pub fn edit(&mut self, func: &mut Function, loops: &LoopForest, edited: &[Loop], edit: impl FnOnce(&mut Function)) {
        // Counts that were computed for the plans may use values of earlier loops.
        loop_form::close_loops(func);
        close_debug_uses(func, loops, edited);
        let mut scopes = InnerScopes::default();
        edited.iter().for_each(|&id| loops.blocks(id).iter().for_each(|&block| scopes.add(func, id, block)));
        scopes.confine(func, loops);
        let first_new = func.block_capacity();
        let with_preheader = |&id: &Loop| loops.blocks(id).iter().copied().chain(loops.preheader(func, id));
        let old_blocks: FxHashSet<Block> = edited.iter().flat_map(with_preheader).collect();
        edit(func);
        func.remove_unreachable_blocks();
        tidy(func, |block| block.index() >= first_new || old_blocks.contains(&block));
        // Copies of loops have had their turn with the originals.
        (first_new..func.block_capacity()).for_each(|index| _ = self.visited.insert(Block::new(index)));
        func.settle();
        loop_form::simplify_loops(func);
        loop_form::close_loops(func);
    }
}

/// A debug record after a loop that names a value in it would show that of the first copy. It gets the phi that carries
/// the value out, or none.
fn close_debug_uses(func: &mut Function, loops: &LoopForest, edited: &[Loop]) {
    if !func.has_records() {
        return;
    }
    func.settle();
    let (dominators, edited) = (func.dominators(), edited.iter().copied().collect::<FxHashSet<Loop>>());
    let left_loop = |value: Value, block| {
        loops.enclosing(func.block_of(value.as_inst()?)).find(|&id| edited.contains(&id) && !loops.contains(id, block))
    };
    let mut changes = Vec::new();
    for inst in func.all_insts() {
        let block = func.block_of(inst);
        for (id, record) in func.records_before(inst) {
            let close = |&value: &Value| {
                let Some(left) = left_loop(value, block) else { return value };
                let exits = loops.exit_blocks(func, left).filter(|&exit| dominators.dominates(exit, block));
                let carrier =
                    exits.flat_map(|exit| func.phis(exit)).find(|&phi| func.operands(phi).all(|it| it == value));
                carrier.map_or(func.module.poison(func.ty(value)), Value::from)
            };
            let location = match &record.location {
                DebugLocation::Value(value) => DebugLocation::Value(close(value)),
                DebugLocation::List(values) => DebugLocation::List(values.iter().map(close).collect()),
                DebugLocation::Node(_) => continue,
            };
            if location != record.location {
                changes.push((id, backedge_ir::DebugRecord { location, ..record.clone() }));
            }
        }
    }
    changes.into_iter().for_each(|(id, record)| func.set_record(id, Some(record)));
}

fn tidy(func: &mut Function, is_edited: impl Fn(Block) -> bool) {
    let blocks: Vec<Block> =
        func.dominators().reverse_postorder().iter().copied().filter(|&block| is_edited(block)).collect();
    for &block in &blocks {
        for inst in func.inst_list(block) {
            if let Some(value) = simplify(func, inst).filter(|_| func.is_removable(inst)) {
                func.replace(inst, value);
            }
        }
        let end = func.terminator(block);
        if func.op(end) == Op::Branch && matches!(func.operand(end, 0), Value::TRUE | Value::FALSE) {
            func.fold_to_edge(Edge::new(block, usize::from(func.operand(end, 0) == Value::FALSE)));
        }
    }
    func.remove_unreachable_blocks();
    for &block in blocks.iter().rev() {
        for inst in func.has_block(block).then(|| func.inst_list(block)).into_iter().flatten() {
            func.remove_if_dead(inst);
        }
    }
    for &block in &blocks {
        if func.has_block(block) && func.can_merge_into_predecessor(block) && is_edited(func.in_edges(block)[0].from) {
            func.merge_into_predecessor(block);
        }
    }
}
