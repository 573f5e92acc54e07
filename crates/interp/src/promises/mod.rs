//! The promises that are checked as a program runs.
//!
//! Where the language reference can be read in two ways, a run stops only for what is undefined by both, and one that
//! tracks nondeterminism gives up at what is undefined by either.

mod arguments;
mod invariance;
mod ledger;
mod loops;
mod progress;
mod scopes;
mod types;
mod values;

use backedge_ir::ReadWrite;
pub use loops::loop_promises;
use rustc_hash::FxHashMap;
pub use scopes::Scopes;

use crate::code::{Access, Call, Contract, Restrictions};
use crate::machine::{Machine, Spot};
use crate::memory::Contents;
use crate::program::Program;
use crate::stop::Run;
use crate::value::Scalar;

/// How many of the innermost promises of one kind an access is held to. Without a limit, recursion would cost its square.
const MAX_NESTED: usize = 16;

/// Which checks must hear of an access to an object that no argument has made a promise about.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Scrutiny {
    #[default]
    None,
    /// Only that of the `memory` attributes of the calls in progress.
    Limits,
    All,
}

#[derive(Default)]
pub struct Promises<'p> {
    pub of_loads: Scrutiny,
    pub of_stores: Scrutiny,
    /// Whether every access must come to [`Machine::check_promises`].
    pub are_watching: bool,
    /// Whether every write must come to [`Machine::modify`].
    pub are_watching_writes: bool,
    /// The count of steps at which a loop must next come to [`Machine::watch_progress`].
    pub alarm: u64,
    pub old_bytes: Contents,
    keeps_history: bool,
    guards: Vec<arguments::Guard>,
    guards_made: u32,
    limits: Vec<arguments::Limit>,
    /// The calls in progress that carry scopes or access groups: the depth of each caller, and its call.
    marked_calls: Vec<(usize, &'p Call)>,
    parallel_loops: Vec<loops::ParallelLoop<'p>>,
    groups: FxHashMap<u64, invariance::Member>,
    watch: Option<progress::Watch>,
}

impl Promises<'_> {
    pub fn new(program: &Program) -> Self {
        let mut promises = Self { keeps_history: program.has_invariants, ..Self::default() };
        promises.update_watching(false);
        promises
    }

    fn update_watching(&mut self, tracks_nondeterminism: bool) {
        let are_watching_all = tracks_nondeterminism || !self.marked_calls.is_empty();
        self.are_watching = are_watching_all || !self.limits.is_empty();
        self.are_watching_writes = tracks_nondeterminism || self.keeps_history || self.watch.is_some();
        let scrutiny = |mode: ReadWrite| match () {
            () if are_watching_all || (mode.writes() && self.are_watching_writes) => Scrutiny::All,
            () if self.limits[innermost(&self.limits)].iter().all(|it| it.allows(mode, false)) => Scrutiny::None,
            () => Scrutiny::Limits,
        };
        (self.of_loads, self.of_stores) = (scrutiny(ReadWrite::READ), scrutiny(ReadWrite::WRITE));
    }

    /// Whether some check must know what a write has overwritten.
    #[inline]
    pub fn need_old_bytes(&self) -> bool {
        self.keeps_history || self.watch.is_some()
    }
}

fn innermost<T>(list: &[T]) -> std::ops::Range<usize> {
    list.len().saturating_sub(MAX_NESTED)..list.len()
}

impl<'p> Machine<'p, '_> {
    pub fn update_watching(&mut self) {
        self.promises.update_watching(self.tracks_nondeterminism);
    }

    /// Does work that is not the program's own.
    pub fn unwatched<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.promises.are_watching_writes = false;
        let result = work(self);
        self.update_watching();
        result
    }

    #[inline(never)]
    pub fn check_promises(&mut self, spot: Spot, pointer: &Scalar, access: &Access, mode: ReadWrite) -> Run {
        if !self.memory.slots[spot.slot].guards.is_empty() {
            self.check_guards(spot, pointer, mode)?;
        }
        if !self.promises.limits.is_empty() {
            self.check_limits(spot, mode)?;
        }
        let object = &self.memory.slots[spot.slot];
        if access.misalignment >= object.align && self.is_placed_freely(pointer) {
            self.doubt("an access claims more alignment than its object has")?;
        }
        self.show_to_environment(&[]);
        for index in innermost(&self.promises.marked_calls) {
            let (depth, call) = self.promises.marked_calls[index];
            if call.access.tag != 0 {
                self.doubt("a call to a function that touches memory has a !tbaa tag")?;
            }
            // What the callee allocates is none of the caller's business.
            let object = &self.memory.slots[spot.slot];
            let is_callers = self.frames.get(depth).is_none_or(|callee| !object.is_newer_than(callee.watermark));
            if let Some(facts) = call.access.rare.as_ref().filter(|_| is_callers) {
                self.check_scopes(depth - 1, facts, pointer.address(), spot.size, mode)?;
                self.check_parallel(depth, facts, pointer.address(), spot.size, mode)?;
            }
        }
        let Some(facts) = &access.rare else { return Ok(()) };
        if facts.is_opaque {
            self.doubt("an access has metadata in a form that is not checked")?;
        }
        if facts.volatile || facts.synchronizes {
            self.note_progress();
        }
        if facts.invariant {
            self.claim_invariant(spot, mode)?;
        }
        self.check_scopes(self.frames.len() - 1, facts, pointer.address(), spot.size, mode)?;
        self.check_parallel(self.frames.len(), facts, pointer.address(), spot.size, mode)
    }

    /// Takes on the promises of a call that is about to start. `guarded` has the positions of pointers in `arguments`.
    pub fn begin_promises(
        &mut self,
        call: Option<&'p Call>,
        contracts: &[&Contract],
        guarded: &[(usize, Restrictions)],
        arguments: &mut [Scalar],
    ) -> Run {
        for &(position, restrictions) in guarded {
            self.guard(&mut arguments[position], restrictions);
        }
        self.limit(contracts, arguments);
        if let Some(call) =
            call.filter(|call| call.access.rare.is_some() || (self.tracks_nondeterminism && call.access.tag != 0))
        {
            self.promises.marked_calls.push((self.frames.len(), call));
        }
        self.update_watching();
        let promises = &self.promises;
        if promises.guards.len().max(promises.limits.len()).max(promises.marked_calls.len()) > MAX_NESTED {
            self.doubt("too many calls with promises are in progress")?;
        }
        Ok(())
    }

    /// Drops the promises of the calls that have ended.
    pub fn end_promises(&mut self) {
        let depth = self.frames.len();
        self.release_guards(depth);
        while self.promises.limits.pop_if(|limit| limit.depth > depth).is_some() {}
        while self.promises.marked_calls.pop_if(|call| call.0 >= depth).is_some() {}
        while self.promises.parallel_loops.pop_if(|active| active.depth > depth).is_some() {}
        self.update_watching();
    }

    /// An object that starts a new life has no dependence on its former one.
    pub fn forget_accesses(&mut self, address: u64, size: u64) {
        let loops = innermost(&self.promises.parallel_loops);
        self.promises.parallel_loops[loops].iter_mut().for_each(|active| active.ledger.forget(address, size));
        if let Some(scopes) = self.frames.last_mut().and_then(|frame| frame.scopes.as_mut()) {
            scopes.ledger.forget(address, size);
        }
        if !self.promises.groups.is_empty() {
            self.promises.groups.retain(|member, _| !(address..address + size).contains(member));
        }
    }
}
