//! What each loop may do, inner loops included. One scan finds it for all, so deep nests cost no more than flat code.

use backedge_ir::{Function, Loop, LoopForest, Op, SecondaryMap};

use crate::progress::loop_must_progress;

#[derive(Clone, Copy, Default)]
pub(super) struct Summary {
    /// The fewest loops that are around any block that an edge from inside leads to, not counting one that it enters.
    shallowest_target: u32,
    /// Some edge leaves both an inner loop and this one.
    pub has_deep_exit: bool,
    /// The end of the header is reached whenever its start is.
    pub header_continues: bool,
    /// Nothing in it throws, halts or runs for ever, apart from the loop itself.
    pub iterations_end: bool,
    /// Nothing in it counts as progress.
    is_quiet: bool,
    /// It would be undefined behaviour to stay in it for ever.
    pub must_end: bool,
}

pub(super) fn summarize(func: &Function, loops: &LoopForest) -> SecondaryMap<Loop, Summary> {
    let mut summaries: SecondaryMap<Loop, Summary> = SecondaryMap::with_capacity(loops.len());
    for id in loops.all().rev() {
        let mut summary = Summary {
            shallowest_target: u32::MAX,
            iterations_end: !loops.holds_irreducible_cycle(id),
            is_quiet: true,
            ..Summary::default()
        };
        for inner in loops.children(id).iter().map(|&child| summaries[child]) {
            summary.shallowest_target = summary.shallowest_target.min(inner.shallowest_target);
            summary.iterations_end &= inner.must_end;
            summary.is_quiet &= inner.is_quiet;
        }
        summary.has_deep_exit = summary.shallowest_target < loops.depth(id);
        for block in loops.own_blocks(id) {
            for next in func.successors(block) {
                let depth = |it| loops.depth(it) - u32::from(!loops.contains(it, block));
                summary.shallowest_target = summary.shallowest_target.min(loops.innermost(next).map_or(0, depth));
            }
            let mut continues = true;
            for inst in func.insts(block) {
                continues &= func.always_continues(inst);
                let is_plain_store = matches!(func.op(inst), Op::Store(access) if access.is_simple());
                summary.is_quiet = summary.is_quiet && (is_plain_store || !func.memory_access(inst).writes());
            }
            summary.iterations_end &= continues;
            summary.header_continues |= continues && block == loops.header(id);
        }
        summary.must_end = summary.iterations_end && summary.is_quiet && loop_must_progress(func, loops, id);
        summaries[id] = summary;
    }
    summaries
}
