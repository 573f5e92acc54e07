//! `backedge check`.

use std::path::{Path, PathBuf};

use backedge_audit::{Checked, check};
use backedge_text::STACK_BYTES;
use clap::Args;

use super::Failure;
use super::gate::GateArguments;
use super::input::Input;

#[derive(Args)]
pub struct CheckArguments {
    /// The module as it was: text or bitcode; `-` is standard input
    before: PathBuf,
    /// The module that must refine it
    after: PathBuf,
    /// Let any loop's floating-point sums be reordered, as a hint to vectorize or -force-vector-width does
    #[arg(long)]
    allow_reordering: bool,
    #[command(flatten)]
    gate: GateArguments,
}

fn read(path: &Path) -> Result<Checked<'_>, Failure> {
    let Input { name, source, .. } = Input::read(path)?;
    Checked::read(path, &source).map_err(|error| Failure::in_input(&name, &error))
}

pub fn run(arguments: &CheckArguments) -> Result<u8, Failure> {
    if arguments.before == Path::new("-") && arguments.after == Path::new("-") {
        return Err(Failure::new("only one of the modules can come from standard input"));
    }
    let mut options = arguments.gate.options();
    options.facts.reorders_loops = arguments.allow_reordering;
    stacker::grow(STACK_BYTES, || {
        let (before, after) = (read(&arguments.before)?, read(&arguments.after)?);
        let (report, status) =
            arguments.gate.report(false, |progress| Ok(check(&before, &after, &options, progress)))?;
        match report.functions.checked == 0 && report.functions.unchecked > 0 {
            true => Err(Failure::new("no function could be checked")),
            false => Ok(status),
        }
    })
}
