//! A client's handle on a run.

use std::cell::RefCell;
use std::io;

use backedge_ir::{GlobalId, Inst};

use super::{Allocation, Birth, Births, Contents, Environment, Leaf, Origin, Provenance, Run, Scalar, ValueFacts};
use crate::code::Access;
use crate::machine::Machine;
use crate::{Check, Limits, Program, Report, Stream};

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub limits: Limits,
    /// Picks the values of undef and of frozen poison.
    pub seed: u64,
    /// Whether the run must stand for all runs on its input. It then tracks what depends on undef, `freeze`, the places of
    /// objects and inexact arithmetic, and [gives up](super::Stop::Doubt) where its course does.
    pub tracks_nondeterminism: bool,
    /// Whether such a run also shows the environment each value that it loads or that a call returns.
    pub is_observed: bool,
}

pub struct Execution<'a, 'p, 'm>(pub(super) &'a mut Machine<'p, 'm>);

impl<'p, 'm> Machine<'p, 'm> {
    /// `None` if there is no environment, or if it is the one that is acting.
    pub(crate) fn ask<T>(&mut self, ask: impl FnOnce(&mut dyn Environment, &mut Execution) -> T) -> Option<T> {
        let mut environment = self.environment?.try_borrow_mut().ok()?;
        Some(ask(&mut *environment, &mut Execution(self)))
    }

    pub(crate) fn is_supplied(&self, name: &[u8]) -> bool {
        self.environment.is_some_and(|environment| environment.borrow().supplies(name))
    }

    #[inline]
    pub(crate) fn show_to_environment(&mut self, values: &[Scalar]) {
        if self.is_observed {
            self.ask(|environment, execution| environment.observe(execution, values));
        }
    }
}

/// Running code. The environment must not be borrowed meanwhile.
impl<'p, 'm> Execution<'_, 'p, 'm> {
    /// Starts a run, in which nothing has happened yet, and lends it to `work`.
    pub fn with<T>(
        program: &'p Program<'m>,
        settings: Settings,
        environment: &'p RefCell<dyn Environment + 'p>,
        output: &'p mut dyn FnMut(Stream, &[u8]) -> io::Result<()>,
        work: impl FnOnce(&mut Execution<'_, 'p, 'm>) -> T,
    ) -> T {
        let mut machine = Machine::new(program, settings.limits, settings.seed, output);
        machine.tracks_nondeterminism = settings.tracks_nondeterminism;
        machine.is_observed = settings.is_observed;
        machine.environment = Some(environment);
        machine.update_watching();
        work(&mut Execution(&mut machine))
    }

    /// Gives these variables their addresses and contents, which they otherwise get when they are first named.
    pub fn initialize_variables(&mut self, variables: impl IntoIterator<Item = GlobalId>) -> Run {
        variables.into_iter().try_for_each(|id| self.0.global(id, 0).map(drop))?;
        self.0.initialize_globals()
    }

    /// Runs the whole program, and returns its exit status.
    pub fn run_main(&mut self, position: usize, words: &[Vec<u8>]) -> Run<i32> {
        self.0.run_main(position, words)
    }

    /// Runs the constructors and then one function, and returns its result.
    pub fn run_function(&mut self, position: usize, arguments: &mut [Scalar]) -> Run<Vec<(Leaf, Scalar)>> {
        self.0.run_constructors()?;
        self.0.call_from_outside(position, arguments)?;
        let shape = self.program().shape(self.program().functions[position].signature().result)?;
        Ok(shape.leaves.iter().copied().zip(std::mem::take(&mut self.0.result)).collect())
    }
}

/// Where the run stands.
impl<'p, 'm> Execution<'_, 'p, 'm> {
    pub fn program(&self) -> &'p Program<'m> {
        self.0.program
    }

    /// The position of the running function, and the instruction that it is at.
    pub fn current_inst(&self) -> Option<(usize, Inst)> {
        self.0.frames.last().map(|frame| (frame.code.position, self.0.detail().inst))
    }

    /// What the current instruction promises of the value that it loads.
    pub fn facts_of_load(&self) -> Option<&'p ValueFacts> {
        self.0.frame().code.steps[self.0.step].access().map(|access| &access.value)
    }

    pub fn steps_taken(&self) -> u64 {
        self.0.steps_taken
    }

    /// Whether a value has been picked for undef or for frozen poison.
    pub fn has_chosen(&self) -> bool {
        self.0.has_chosen
    }

    /// Where arithmetic that may have been reordered, but is not `fast`, has broken its `nnan` or `ninf`.
    pub fn births_by_reordering(&self) -> Vec<Birth> {
        self.0.births.by_reordering()
    }

    /// Describes a stop, with the calls that led to it.
    pub fn report(&self, message: String, check: Option<Check>, poison: Option<Birth>) -> Report {
        self.0.report(message, check, poison)
    }

    /// Where each poison value of the run was born.
    pub fn take_births(&mut self) -> Births {
        std::mem::take(&mut self.0.births)
    }

    /// Ends a run that tracks nondeterminism.
    pub fn doubt(&self, reason: &'static str) -> Run {
        self.0.doubt(reason)
    }

    /// The value, which in another run may be anything, poison included.
    pub fn maybe_poison(&self, value: Scalar) -> Scalar {
        self.0.maybe_poison(value)
    }
}

/// Memory.
impl Execution<'_, '_, '_> {
    pub fn is_big_endian(&self) -> bool {
        self.0.big_endian
    }

    pub fn pointer_leaf(&self) -> Leaf {
        self.0.pointer
    }

    /// The address of a global that has been placed.
    pub fn address_of(&self, id: GlobalId) -> Scalar {
        self.0.globals[&id]
    }

    /// A new object of zeros, which the client knows by `number`. It costs only as far as it is touched.
    pub fn allocate(&mut self, number: usize, size: u64, align: u64) -> Run<Scalar> {
        self.0.memory.allocate(Origin::Supplied(number), size, align, false)
    }

    /// Counts the bytes of a copy that the client keeps against the run's limits.
    pub fn charge_for_copy(&mut self, bytes: u64) -> Run {
        self.0.memory.charge(bytes)?;
        self.0.spend(bytes / Machine::BYTES_PER_STEP / 4)
    }

    /// The pointer's provenance; for one made from an integer, that of the allocation at its address.
    pub fn resolve(&self, pointer: &Scalar) -> Provenance {
        self.0.memory.resolve(pointer)
    }

    /// `None` if it has been freed.
    pub fn allocation(&self, provenance: Provenance) -> Option<&Allocation> {
        self.0.memory.get(provenance)
    }

    /// Whether this points into an object that may lie elsewhere in another run.
    pub fn is_placed_freely(&self, pointer: &Scalar) -> bool {
        self.0.is_placed_freely(pointer)
    }

    /// The bytes of a live allocation, to be set with no check.
    pub fn contents_mut(&mut self, provenance: Provenance) -> &mut Contents {
        &mut self.0.memory.slots[provenance.slot as usize].contents
    }

    /// Stores as the program would, with all checks.
    pub fn store(&mut self, pointer: &Scalar, leaf: Leaf, value: &Scalar) -> Run {
        self.0.store(pointer, leaf, value, &Access::PLAIN)
    }

    /// Like [`store`](Self::store).
    pub fn store_bytes(&mut self, pointer: &Scalar, bytes: &[u8]) -> Run {
        let spot = self.0.admit(pointer, bytes.len() as u64, &Access::PLAIN, backedge_ir::ReadWrite::WRITE)?;
        self.0.modify(spot, |contents| contents.write_bytes(spot.offset, bytes))
    }
}
