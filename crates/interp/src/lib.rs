//! An interpreter for LLVM IR that stops at undefined behaviour and says which promise was broken.
//!
//! [`run`] runs a whole program. With [`embedding`], a client runs single functions in an environment of its own.
//!
//! This crate touches no files or processes, and knows nothing of passes.

mod code;
mod compute;
pub mod embedding;
mod library;
mod machine;
mod memory;
mod program;
mod promises;
mod scalable;
mod shape;
mod stop;
mod value;

use std::io;

use machine::Machine;
pub use program::Program;
pub use scalable::vscale_range;
use stop::Stop;
pub use stop::{Check, Place, PoisonOrigin, Report};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Output,
    Error,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// A step is an instruction, or a few dozen bytes of a bulk operation.
    pub steps: u64,
    /// In bytes, for the program's objects and calls.
    pub memory: u64,
}

/// How a program's run ended.
#[derive(Debug)]
pub enum Ending {
    Exited(i32),
    Aborted(Report),
    OutOfSteps(Report),
    /// Its state has repeated, and it never promised to end.
    Endless(Report),
    Undefined(Report),
    Unsupported(Report),
}

/// Runs a program from `main`, with `words` as its `argv`. The seed picks the values of undef and of frozen poison.
///
/// `None` if there is no `main`. The error is that of `input` or `output`.
pub fn run(
    program: &Program,
    words: &[Vec<u8>],
    limits: Limits,
    seed: u64,
    input: &mut dyn io::Read,
    output: &mut dyn FnMut(Stream, &[u8]) -> io::Result<()>,
) -> io::Result<Option<Ending>> {
    let Some(main) = program.definition_named(b"main") else { return Ok(None) };
    let mut machine = Machine::new(program, limits, seed, output);
    machine.input = Some(input);
    let stop = match machine.run_main(main, words) {
        Ok(status) => Stop::Exit(status),
        Err(stop) => *stop,
    };
    let report = |message: &str| machine.report(message.into(), None, None);
    Ok(Some(match stop {
        Stop::Exit(status) => Ending::Exited(status),
        Stop::Abort => Ending::Aborted(report("the program aborted")),
        Stop::OutOfSteps => {
            Ending::OutOfSteps(report(&format!("the program has not ended after {} steps", limits.steps)))
        }
        Stop::Spins => Ending::Endless(report("the program repeats its state, and would never end")),
        Stop::Undefined { check, message, poison } => Ending::Undefined(machine.report(message, check, poison)),
        Stop::Unsupported(what) => Ending::Unsupported(report(&what)),
        Stop::Deoptimized => Ending::Unsupported(report("deoptimization")),
        Stop::Doubt(reason) => Ending::Unsupported(report(reason)),
        Stop::Unwound => Ending::Aborted(report("an exception was not caught")),
        Stop::Left | Stop::Jumps(_) => Ending::Unsupported(report("a call that does not return")),
        Stop::Output(error) => return Err(error),
    }))
}
