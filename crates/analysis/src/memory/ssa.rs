//! Memory in SSA form: each write makes a new state from the one before, and states that differ meet in a phi.
//!
//! One pass in reverse postorder builds it. A phi stores no operands: they are the states at the ends of its block's
//! predecessors.

use std::sync::Arc;

use backedge_ir::{Block, DomTree, EntityRef, Function, Inst, LoopForest};
use smallvec::{SmallVec, smallvec};

use super::{AliasAnalysis, Iterations, visible_access};

/// How many writes and edges one question may look at.
const WALK_BUDGET: usize = 160;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Entry,
    After(Inst),
    Phi(Block),
}

/// It stays right while a pass removes instructions, adds some that write nothing, and splits edges.
pub struct MemorySsa {
    dominators: Arc<DomTree>,
    /// The state before each instruction that existed at the start.
    before: Vec<Option<State>>,
    at_end: Vec<Option<State>>,
    writes: Vec<bool>,
}

impl MemorySsa {
    pub fn new(func: &Function) -> Self {
        let (dominators, loops) = (func.dominators(), func.loops());
        let mut writes = vec![false; func.inst_capacity()];
        let mut loop_writes = vec![false; loops.len()];
        for block in func.blocks() {
            for inst in func.insts(block).filter(|&inst| visible_access(func, inst).writes()) {
                writes[inst.index()] = true;
                for id in loops.enclosing(block) {
                    if std::mem::replace(&mut loop_writes[id.index()], true) {
                        break;
                    }
                }
            }
        }
        let (mut before, mut at_end) = (vec![None; func.inst_capacity()], vec![None; func.block_capacity()]);
        for &block in dominators.reverse_postorder() {
            let is_quiet_loop = loops.headed_by(block).is_some_and(|id| !loop_writes[id.index()]);
            let matters = |&source: &Block| {
                dominators.is_reachable(source) && !(is_quiet_loop && dominators.dominates(block, source))
            };
            let mut incoming = func.predecessors(block).filter(matters).map(|source| at_end[source.index()]);
            let first = incoming.next().unwrap_or(Some(State::Entry));
            let mut state = first.filter(|_| incoming.all(|other| other == first)).unwrap_or(State::Phi(block));
            for inst in func.insts(block) {
                before[inst.index()] = Some(state);
                if writes[inst.index()] {
                    state = State::After(inst);
                }
            }
            at_end[block.index()] = Some(state);
        }
        Self { dominators, before, at_end, writes }
    }

    /// Whether something that runs after `earlier` may write what `later` reads or, if that is a store, overwrites.
    /// `earlier` must dominate `later`, and may have been removed. True when the budget runs out.
    pub fn is_clobbered_between(&self, func: &Function, aliases: &AliasAnalysis, earlier: Inst, later: Inst) -> bool {
        let stored =
            matches!(func.op(later), backedge_ir::Op::Store(_)).then(|| aliases.location(func, later).untyped());
        self.any_write_between(func, &aliases.loops, earlier, later, |writer, iterations| match &stored {
            Some(location) => aliases.effect_on(func, writer, location, iterations).writes(),
            None => aliases.may_clobber(func, writer, later, iterations),
        })
    }

    fn any_write_between(
        &self,
        func: &Function,
        loops: &LoopForest,
        earlier: Inst,
        later: Inst,
        clobbers: impl Fn(Inst, Iterations) -> bool,
    ) -> bool {
        let before = |inst: Inst| self.before.get(inst.index()).copied().flatten();
        let (Some(start), Some(goal)) = (before(later), before(earlier)) else { return true };
        let goal = if self.writes[earlier.index()] { State::After(earlier) } else { goal };
        let mut pending: SmallVec<[State; 8]> = smallvec![start];
        let mut seen: SmallVec<[State; 32]> = smallvec![goal];
        let (mut iterations, mut budget) = (Iterations::Same, WALK_BUDGET);
        while let Some(state) = pending.pop() {
            if seen.contains(&state) {
                continue;
            }
            seen.push(state);
            let cost = if let State::Phi(block) = state { func.in_edges(block).len() } else { 1 };
            let Some(left) = budget.checked_sub(cost) else { return true };
            budget = left;
            match state {
                State::Entry => return true,
                State::After(writer) if func.has_inst(writer) && clobbers(writer, iterations) => return true,
                State::After(writer) => pending.extend(before(writer)),
                State::Phi(block) => {
                    iterations = self.widen(func, loops, iterations, block);
                    pending.extend(func.predecessors(block).filter_map(|source| self.state_at_end(func, source)));
                }
            }
        }
        // A write that was passed before the walk met a back edge may also run in an earlier iteration.
        let again = |state: &State| matches!(*state, State::After(it) if func.has_inst(it) && clobbers(it, iterations));
        iterations != Iterations::Same && seen[1..].iter().any(again)
    }

    /// The loops that may go round once the walk also follows the edges into `block`.
    fn widen(&self, func: &Function, loops: &LoopForest, iterations: Iterations, block: Block) -> Iterations {
        let is_in_cycle = || func.predecessors(block).any(|it| self.dominators.rank(it) >= self.dominators.rank(block));
        match (iterations, loops.headed_by(block)) {
            _ if loops.has_irreducible_cycle() && is_in_cycle() => Iterations::Any,
            (_, None) => iterations,
            (Iterations::Same, Some(id)) => Iterations::Of(id),
            (Iterations::Of(old), Some(id)) if loops.contains_loop(old, id) => iterations,
            (Iterations::Of(old), Some(id)) if loops.contains_loop(id, old) => Iterations::Of(id),
            _ => Iterations::Any,
        }
    }

    /// `None` for a block that never runs.
    fn state_at_end(&self, func: &Function, mut block: Block) -> Option<State> {
        while block.index() >= self.at_end.len() {
            let Some(edge) = func.single_in_edge(block) else { return Some(State::Entry) };
            block = edge.from;
        }
        self.at_end[block.index()]
    }
}
