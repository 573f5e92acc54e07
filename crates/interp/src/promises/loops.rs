//! The promises of loops, and the check of `llvm.loop.parallel_accesses`.

use backedge_ir::{Function, Hints, Loop, Md, MdKind, Promise, ReadWrite};

use super::innermost;
use super::ledger::{Ledger, Relation};
use crate::code::{Code, Edge, RareFacts};
use crate::machine::Machine;
use crate::stop::{Check, Run, broken};

pub struct ParallelLoop<'p> {
    pub depth: usize,
    id: Loop,
    groups: &'p [Md],
    iteration: u64,
    pub ledger: Ledger,
}

/// The promises of this kind that every latch of a loop carries. A branch that closes two loops speaks for both.
pub fn loop_promises(func: &Function, id: Loop, promise: Promise) -> Vec<Md> {
    let module = func.module;
    let hints_of = |latch| Hints::from_id(module, func.attached(func.terminator(latch), MdKind::Loop)?);
    let all: Vec<Hints> =
        func.loops().latches(func, id).into_iter().map(hints_of).collect::<Option<_>>().unwrap_or_default();
    let made = all.first().into_iter().flat_map(|hints| hints.promises(module, promise));
    made.filter(|&it| all.iter().all(|hints| hints.holds(module, it))).collect()
}

impl<'p> Machine<'p, '_> {
    /// Takes note of an edge that [is watched](Edge::is_watched).
    #[inline(never)]
    pub fn cross(&mut self, code: &'p Code, edge: &Edge) {
        let (loops, depth) = (self.func().loops(), self.frames.len());
        let (active, headed) = (&mut self.promises.parallel_loops, loops.headed_by(edge.target));
        while active.pop_if(|it| it.depth == depth && !loops.contains(it.id, edge.target)).is_some() {}
        let Some(id) = headed else { return };
        match (active.last_mut(), code.parallel_loops.get(&id)) {
            (Some(running), _) if (running.depth, running.id) == (depth, id) => running.iteration += 1,
            (_, Some(groups)) => {
                active.push(ParallelLoop { depth, id, groups, iteration: 0, ledger: Ledger::default() })
            }
            _ => {}
        }
        if !edge.retreats && !self.tracks_nondeterminism && self.frame().scopes.is_some() {
            self.renew_undeclared_scopes();
        }
    }

    pub(super) fn check_parallel(
        &mut self,
        depth: usize,
        facts: &RareFacts,
        address: u64,
        size: usize,
        mode: ReadWrite,
    ) -> Run {
        let loops = innermost(&self.promises.parallel_loops);
        for active in self.promises.parallel_loops[loops].iter_mut().filter(|active| active.depth == depth) {
            let now = active.iteration;
            let relation = |iteration| if iteration == now { Relation::Same } else { Relation::ExcludedForGood };
            let is_member = facts.access_groups.iter().any(|group| active.groups.contains(group));
            if is_member && !active.ledger.record(now, address, size, mode, relation) {
                return broken(
                    Check::Parallel,
                    "this depends on an earlier iteration of a loop with llvm.loop.parallel_accesses",
                );
            }
        }
        Ok(())
    }
}
