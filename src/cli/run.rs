//! `backedge run`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use backedge_interp::{Check, Ending, Limits, Program, Stream};
use backedge_text::read_module;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, value_parser};

use super::Failure;
use super::input::Input;

const DID_NOT_END: u8 = 124;
const UNDEFINED: u8 = 125;
const UNSUPPORTED: u8 = 126;
/// What a shell shows for `SIGABRT`.
const ABORTED: u8 = 134;

#[derive(Args)]
#[command(args_override_self = true)]
pub struct RunArguments {
    /// Text or bitcode with a `main`; `-` is standard input
    input: PathBuf,
    /// The program's arguments
    #[arg(last = true)]
    arguments: Vec<OsString>,
    /// Exit with 124 after about this many instructions
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
    /// Exit with 126 if the program's objects and calls need more than this
    #[arg(long, value_name = "MIB", default_value_t = 1024, value_parser = value_parser!(u64).range(1..=1 << 20))]
    max_memory: u64,
    /// Do not check these promises
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = kinds_of_check())]
    ignore: Vec<Check>,
    /// Picks the values of undef and of frozen poison
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

fn kinds_of_check() -> impl TypedValueParser<Value = Check> {
    PossibleValuesParser::new(Check::ALL.iter().map(|check| PossibleValue::new(check.name()).help(check.meaning())))
        .try_map(|name| Check::ALL.iter().copied().find(|check| check.name() == name).ok_or("no such kind"))
}

pub fn run(arguments: &RunArguments) -> Result<ExitCode, Failure> {
    let Input { name, source, .. } = Input::read(&arguments.input)?;
    let module = read_module(source).map_err(|error| Failure::in_input(&name, &error))?;
    let program = Program::new(&module, &arguments.ignore).map_err(|error| Failure::in_input(&name, &error))?;
    let words = [arguments.input.as_os_str()].into_iter().chain(arguments.arguments.iter().map(OsString::as_os_str));
    let words: Vec<Vec<u8>> = words.map(|word| word.as_encoded_bytes().to_vec()).collect();
    let limits = Limits { steps: arguments.max_steps.unwrap_or(u64::MAX), memory: arguments.max_memory << 20 };

    let (mut out, mut err) = (io::stdout().lock(), io::stderr().lock());
    let mut output = |stream, bytes: &[u8]| match stream {
        Stream::Output if !bytes.is_empty() => out.write_all(bytes),
        _ => out.flush().and_then(|()| err.write_all(bytes)),
    };
    let ending = backedge_interp::run(&program, &words, limits, arguments.seed, &mut io::stdin(), &mut output)?;
    out.flush()?;
    let (status, heading, report) = match ending {
        None => return Err(Failure::new(format!("{name} does not define @main"))),
        Some(Ending::Exited(status)) => return Ok(ExitCode::from(status as u8)),
        Some(Ending::Aborted(report)) => (ABORTED, "error", report),
        Some(Ending::OutOfSteps(report) | Ending::Endless(report)) => (DID_NOT_END, "error", report),
        Some(Ending::Undefined(report)) => (UNDEFINED, "error: undefined behaviour", report),
        Some(Ending::Unsupported(report)) => (UNSUPPORTED, "error: not supported", report),
    };
    writeln!(err, "{heading}: {report}")?;
    if let Some(check) = report.check {
        writeln!(err, "note: --ignore={} turns this check off", check.name())?;
    }
    Ok(ExitCode::from(status))
}
