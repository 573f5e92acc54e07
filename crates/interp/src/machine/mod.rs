//! The state of a run.

mod access;
mod assembly;
mod calls;
mod constants;
mod intrinsics;
mod quick;
mod start;
mod steps;
mod varargs;

use std::cell::RefCell;
use std::io;
use std::rc::Rc;

pub use access::Spot;
use backedge_ir::{Function, GlobalId, Identifier};

use rustc_hash::FxHashMap;

use crate::code::{Call, Code, Detail, Operand};
use crate::embedding::Environment;
use crate::library::Library;
use crate::memory::{Contents, Memory, Origin};
use crate::program::{Callee, Program};
use crate::promises::{Promises, Scopes};
use crate::shape::{Kind, Leaf};
use crate::stop::{Births, Check, Report, Run, Stop};
use crate::value::{Birth, Scalar, State, mask};
use crate::{Limits, Stream};

/// How many calls a report shows.
const SHOWN_CALLS: usize = 12;

pub struct Frame<'p> {
    pub code: &'p Code,
    pub callee: Rc<Callee>,
    /// The start of its registers.
    pub base: usize,
    /// Where the caller stands, and the call there unless this is the outermost.
    pub return_step: usize,
    pub call: Option<&'p Call>,
    /// Differs from that of every other call in the run.
    pub serial: u64,
    pub stack_height: usize,
    /// What the call allocates lies above this address.
    pub watermark: u64,
    pub variable_arguments: Option<Scalar>,
    pub scopes: Option<Box<Scopes>>,
}

pub struct Machine<'p, 'm> {
    pub program: &'p Program<'m>,
    /// As in [`Settings`](crate::embedding::Settings). Such a run also gives up where the language is unclear.
    pub tracks_nondeterminism: bool,
    /// Whether the environment [observes](Environment::observe) values.
    pub is_observed: bool,
    /// Among the runs of the program, from one.
    pub number: u64,
    /// Whether a value has been picked for undef or for frozen poison.
    pub has_chosen: bool,
    pub big_endian: bool,
    pub pointer: Leaf,
    pub memory: Memory,
    pub frames: Vec<Frame<'p>>,
    /// A window for each call. It keeps its function's constants, and is used again by the next call of that function.
    pub registers: Vec<Scalar>,
    vacant_windows: Vec<Vec<usize>>,
    /// Those of the innermost frame.
    pub base: usize,
    pub step: usize,
    pub steps_taken: u64,
    pub max_steps: u64,
    calls_made: u64,
    pub globals: FxHashMap<GlobalId, Scalar>,
    labels: FxHashMap<(GlobalId, Identifier), Scalar>,
    /// Globals that have an address, and whose contents are still to be written.
    uninitialized: Vec<GlobalId>,
    pub promises: Promises<'p>,
    pub library: Library,
    pub input: Option<&'p mut dyn io::Read>,
    pub output: &'p mut dyn FnMut(Stream, &[u8]) -> io::Result<()>,
    random: fastrand::Rng,
    pub births: Births,
    /// Buffers, kept to save allocating them.
    pub spare_scalars: Vec<Vec<Scalar>>,
    spare_bytes: Contents,
    /// What the outermost function returned.
    pub result: Vec<Scalar>,
    /// The positions of the functions that have been called, each with the start of its first window.
    pub entered: Vec<(usize, usize)>,
    pub environment: Option<&'p RefCell<dyn Environment + 'p>>,
}

impl<'p, 'm> Machine<'p, 'm> {
    pub fn new(
        program: &'p Program<'m>,
        limits: Limits,
        seed: u64,
        output: &'p mut dyn FnMut(Stream, &[u8]) -> io::Result<()>,
    ) -> Self {
        let layout = program.module.data_layout();
        program.runs.set(program.runs.get() + 1);
        Self {
            program,
            tracks_nondeterminism: false,
            is_observed: false,
            number: program.runs.get(),
            has_chosen: false,
            big_endian: layout.big_endian,
            pointer: Leaf { kind: Kind::Pointer, width: layout.pointer_bits(0).min(64) },
            memory: Memory::new(limits.memory, layout.pointer_bits(0)),
            frames: Vec::new(),
            registers: Vec::new(),
            vacant_windows: vec![Vec::new(); program.functions.len()],
            base: 0,
            step: 0,
            steps_taken: 0,
            max_steps: limits.steps,
            calls_made: 0,
            globals: FxHashMap::default(),
            labels: FxHashMap::default(),
            uninitialized: Vec::new(),
            promises: Promises::new(program),
            library: Library::default(),
            input: None,
            output,
            random: fastrand::Rng::with_seed(seed),
            births: Births::default(),
            spare_scalars: Vec::new(),
            spare_bytes: Contents::default(),
            result: Vec::new(),
            entered: Vec::new(),
            environment: None,
        }
    }

    #[inline]
    pub fn frame(&self) -> &Frame<'p> {
        self.frames.last().expect("a function is running")
    }

    pub fn func(&self) -> &'p Function<'m> {
        &self.program.functions[self.frame().code.position]
    }

    pub fn detail(&self) -> &'p Detail {
        &self.frame().code.details[self.step]
    }

    #[inline]
    pub fn lanes(&self, operand: &Operand) -> &[Scalar] {
        &self.registers[operand.range(self.base)]
    }

    /// The first scalar of an operand.
    #[inline]
    pub fn scalar(&self, operand: &Operand) -> Scalar {
        self.registers[self.base + operand.at as usize]
    }

    /// Lends an empty buffer.
    #[inline]
    pub fn with_buffer<T>(&mut self, work: impl FnOnce(&mut Self, &mut Vec<Scalar>) -> T) -> T {
        let mut buffer = self.spare_scalars.pop().unwrap_or_default();
        let result = work(self, &mut buffer);
        buffer.clear();
        self.spare_scalars.push(buffer);
        result
    }

    /// Counts work that is not an instruction of its own, and stops at the limit.
    #[inline]
    pub fn spend(&mut self, steps: u64) -> Run {
        self.steps_taken = self.steps_taken.saturating_add(steps);
        if self.steps_taken > self.max_steps { Err(Box::new(Stop::OutOfSteps)) } else { Ok(()) }
    }

    /// Ends a run that tracks nondeterminism.
    #[inline]
    pub fn doubt(&self, reason: &'static str) -> Run {
        if self.tracks_nondeterminism { Err(Box::new(Stop::Doubt(reason))) } else { Ok(()) }
    }

    /// Poison that is born at this step. The cause completes "because".
    #[cold]
    pub fn poison(&mut self, cause: &'static str) -> Scalar {
        let position = self.frames.last().map_or(usize::MAX, |frame| frame.code.position);
        Scalar::poison(self.births.add(position, self.step, cause))
    }

    /// The value with a fresh choice for its undef bits.
    pub fn rechoose(&mut self, value: Scalar) -> Scalar {
        self.has_chosen = true;
        let bits = value.bits & !value.nondeterministic | self.random.u128(..) & value.nondeterministic;
        if self.program.tracks_undef { Scalar { bits, ..value } } else { Scalar::new(bits) }
    }

    pub fn undef(&mut self, width: u32) -> Scalar {
        self.rechoose(Scalar::mixed(0, mask(width), State::UNDEF))
    }

    /// A value of which these bits are this run's own choice.
    pub fn chosen(&self, bits: u128, nondeterministic: u128) -> Scalar {
        Scalar::mixed(bits, if self.tracks_nondeterminism { nondeterministic } else { 0 }, State::CHOSEN)
    }

    /// Whether this points into an object that may lie elsewhere in another run.
    pub fn is_placed_freely(&self, pointer: &Scalar) -> bool {
        pointer.provenance.is_known()
            && !self.memory.get(pointer.provenance).is_some_and(|it| matches!(it.origin, Origin::Supplied(_)))
    }

    /// The value, which in another run may be anything, poison included.
    pub fn maybe_poison(&self, value: Scalar) -> Scalar {
        if self.tracks_nondeterminism && !value.is_poison() {
            Scalar { state: value.state | State::MAYBE_POISON, ..value }
        } else {
            value
        }
    }

    /// Stops unless the value is neither poison nor undef.
    #[cold]
    pub fn require_defined(&self, value: &Scalar, check: Option<Check>, what: &str) -> Run {
        if value.is_poison() || value.is_undef() {
            let message = format!("{what} is {}", if value.is_poison() { "poison" } else { "undef or uninitialized" });
            let check = check.or(value.is_undef().then_some(Check::Undef));
            return Err(Box::new(Stop::Undefined { check, message, poison: value.is_poison().then_some(value.birth) }));
        }
        if value.state.contains(State::MAYBE_POISON) {
            self.doubt("whether a value is poison depends on a free choice")
        } else {
            Ok(())
        }
    }

    /// The bits of a value that decides what the program does next.
    #[inline]
    pub fn decisive(&self, value: &Scalar, what: &str) -> Run<u128> {
        if !value.is_plain() {
            self.require_defined(value, None, what)?;
            self.doubt("its course depends on an address, a freeze or inexact arithmetic")?;
        }
        Ok(value.bits)
    }

    /// Where the run stands, after it has stopped.
    pub fn report(&self, message: String, check: Option<Check>, poison: Option<Birth>) -> Report {
        let steps = [self.step].into_iter().chain(self.frames.iter().rev().map(|frame| frame.return_step));
        let shown = self.frames.iter().rev().zip(steps).take(SHOWN_CALLS);
        Report {
            message,
            check,
            poison: poison.and_then(|birth| self.births.origin(self.program, birth)),
            stack: shown.filter_map(|(frame, step)| self.program.place(frame.code.position, step)).collect(),
            calls_left_out: self.frames.len().saturating_sub(SHOWN_CALLS),
        }
    }
}
