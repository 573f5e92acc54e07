//! What a loop does, as far as the loops around it need to know.

use backedge_analysis::memory::visible_access;
use backedge_analysis::progress::loop_must_progress;
use backedge_analysis::safety::is_quiet;
use backedge_ir::{Block, DomTree, Edge, Function, Inst, Loop, LoopForest, Op, SecondaryMap};

/// In a loop with more accesses to memory than this, only loads of constant memory move.
const ACCESS_BUDGET: usize = 400;
/// Nothing sinks out of a loop with more exit edges than this.
const EXIT_BUDGET: usize = 128;

#[derive(Clone, Default)]
pub struct Summary {
    /// Each instruction that touches memory, and whether it may write. None comes before one that runs earlier in an
    /// iteration, inner cycles aside. Some may have been moved or removed since.
    pub accesses: Option<Vec<(Inst, bool)>>,
    pub exit_edges: Option<Vec<Edge>>,
    pub writes: bool,
    /// An exception may leave the function from inside the loop.
    pub may_unwind: bool,
    /// Once entered, it is guaranteed to be left by an exit edge, with nothing that the outside world could see.
    pub always_ends: bool,
}

impl Summary {
    pub fn of(
        func: &Function,
        loops: &LoopForest,
        dominators: &DomTree,
        id: Loop,
        summaries: &SecondaryMap<Loop, Self>,
    ) -> Self {
        let must_progress = loop_must_progress(func, loops, id);
        let mut summary = Self { always_ends: must_progress && !loops.holds_irreducible_cycle(id), ..Self::default() };
        let (mut accesses, mut exit_edges) = (Vec::new(), Vec::new());
        let (mut knows_accesses, mut knows_exits) = (true, true);
        for block in loops.own_blocks(id) {
            for inst in func.insts(block) {
                let access = visible_access(func, inst);
                if !access.is_empty() {
                    accesses.push((inst, access.writes()));
                    summary.writes |= access.writes();
                }
                summary.may_unwind |= !matches!(func.op(inst), Op::Invoke(_)) && func.may_unwind(inst);
                summary.always_ends = summary.always_ends && is_quiet(func, inst) && !counts_as_progress(func, inst);
            }
            exit_edges.extend(func.out_edges(block));
        }
        for inner in loops.children(id).iter().map(|&child| &summaries[child]) {
            accesses.extend(inner.accesses.iter().flatten().filter(|&&(inst, _)| func.has_inst(inst)));
            exit_edges.extend(inner.exit_edges.iter().flatten());
            knows_accesses &= inner.accesses.is_some();
            knows_exits &= inner.exit_edges.is_some();
            summary.writes |= inner.writes;
            summary.may_unwind |= inner.may_unwind;
            summary.always_ends &= inner.always_ends;
        }
        if !loops.children(id).is_empty() {
            // What was hoisted from an inner loop is listed twice: first where it is now.
            let mut seen = rustc_hash::FxHashSet::default();
            accesses.retain(|&(inst, _)| seen.insert(inst));
            accesses.sort_by_key(|&(inst, _)| dominators.rank(func.block_of(inst)));
        }
        exit_edges.retain(|&edge| !loops.contains(id, func.target(edge)));
        summary.accesses = (knows_accesses && accesses.len() <= ACCESS_BUDGET).then_some(accesses);
        summary.exit_edges = (knows_exits && exit_edges.len() <= EXIT_BUDGET).then_some(exit_edges);
        summary
    }

    /// The exit blocks, if only this loop leads to them and each can hold ordinary code.
    pub fn exit_blocks(&self, func: &Function, loops: &LoopForest, id: Loop) -> Option<Vec<Block>> {
        let mut exits: Vec<Block> = self.exit_edges.as_ref()?.iter().map(|&edge| func.target(edge)).collect();
        exits.sort_unstable();
        exits.dedup();
        let is_usable = |&exit: &Block| {
            func.predecessors(exit).all(|source| loops.contains(id, source))
                && func.first_insertion_point(exit).is_some()
        };
        exits.iter().all(is_usable).then_some(exits)
    }
}

/// Whether a loop that must make progress may do this for ever.
fn counts_as_progress(func: &Function, inst: Inst) -> bool {
    match func.call(inst) {
        Some(call) if call.intrinsic() == Some(backedge_ir::Intrinsic::SideEffect) => true,
        Some(call) => call.intrinsic().is_none() && func.memory_access(inst).writes(),
        None => matches!(func.op(inst), Op::Fence(..)) || func.op(inst).access().is_some_and(|it| !it.is_simple()),
    }
}
