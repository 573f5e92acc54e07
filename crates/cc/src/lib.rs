//! `backedge cc`: a launcher for clang under which each loop pragma is obeyed or gets a warning.
//!
//! A command first meets `triage`, and most then run as they are under the eye of `probe`. Only a file whose IR has
//! a request goes through `stages`. Nothing is printed until the end, so that whatever goes wrong, plain clang can do
//! the whole command again and have the last word.

mod hand_over;
mod markers;
mod messages;
mod probe;
mod progress;
mod rewrite;
mod severity;
mod source_loops;
mod stages;
mod transform;
mod triage;
mod verdicts;

use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::{Command, Output};

use triage::{Route, Triage};

use backedge_toolchain::clang::{Job, Plan};
use backedge_toolchain::process::{Scratch, capture, read_all};

#[derive(Clone, Copy)]
pub struct Options {
    /// Makes our warnings errors.
    pub strict: bool,
    pub report_hints: bool,
}

/// What the user will see of a command.
#[derive(Default)]
struct Transcript {
    status: u8,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

impl From<Output> for Transcript {
    fn from(Output { status, stdout, stderr }: Output) -> Self {
        // A shell reports a death by a signal in the same way.
        let status = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8;
        Self { status, stdout, stderr }
    }
}

/// Why plain clang must do the command.
struct Retreat(String);

impl From<io::Error> for Retreat {
    fn from(error: io::Error) -> Self {
        Self(error.to_string())
    }
}

/// Runs the compiler and returns its exit status. A command with nothing for us replaces this process.
pub fn launch(options: Options, compiler: &OsStr, arguments: &[OsString]) -> io::Result<u8> {
    let triage = Triage::of(compiler, arguments);
    if triage.route == Route::Through {
        return Err(Command::new(compiler).args(arguments).exec());
    }
    let stdin = if triage.reads_stdin { read_all(&mut io::stdin())? } else { Vec::new() };
    let transcript = Launch { options, compiler, arguments, triage, stdin }.run()?;
    io::stderr().write_all(&transcript.stderr)?;
    io::stdout().write_all(&transcript.stdout).and_then(|()| io::stdout().flush())?;
    Ok(transcript.status)
}

struct Launch<'a> {
    options: Options,
    compiler: &'a OsStr,
    arguments: &'a [OsString],
    triage: Triage,
    stdin: Vec<u8>,
}

impl Launch<'_> {
    fn run(&self) -> io::Result<Transcript> {
        let mut jobs = Vec::new();
        let attempt = catch_unwind(AssertUnwindSafe(|| self.attempt(&mut jobs)));
        let reason = match attempt.unwrap_or_else(|_| Err(Retreat("backedge crashed; please report this".into()))) {
            Ok(transcript) => return Ok(transcript),
            Err(Retreat(reason)) => reason,
        };
        let mut plain = Transcript::from(capture(&mut self.driver(&[]), &self.stdin, None)?);
        if plain.status == 0 {
            let severity = if self.options.strict { "error" } else { "warning" };
            writeln!(plain.stderr, "backedge: {severity}: loop pragmas are left to plain clang: {reason}")?;
            if self.options.strict {
                (plain.status, plain.stdout) = (1, Vec::new());
                jobs.iter().try_for_each(Job::remove_output)?;
            }
        }
        Ok(plain)
    }

    /// Leaves the driver's jobs in `jobs`, once it has asked for them.
    fn attempt(&self, jobs: &mut Vec<Job>) -> Result<Transcript, Retreat> {
        let scratch = Scratch::new()?;
        if self.triage.route == Route::Probe
            && let Some(output) = probe::run_unless_it_has_requests(self, &scratch)?
        {
            return Ok(output.into());
        }
        let plan = Plan::of(self.driver(&[]).env("TMPDIR", scratch.path()))?;
        *jobs = plan.jobs;
        if let Some(database) = &self.triage.database {
            capture(self.driver(&["-fdriver-only".into()]).env("TMPDIR", scratch.path()), &[], None)?;
            std::fs::write(database, std::fs::read_to_string(database)?.replace("\"-fdriver-only\", ", ""))?;
        }
        let banner = if self.triage.is_verbose { plan.banner } else { Vec::new() };
        let mut transcript = Transcript { stderr: [banner, plan.diagnostics].concat(), ..Transcript::default() };
        let mut stages = stages::Stages { launch: self, scratch: &scratch, transcript: &mut transcript };
        jobs.iter().try_for_each(|job| stages.run(job))?;
        Ok(transcript)
    }

    /// The user's command with `extra` in front, where a `--` cannot make file names of them.
    fn driver(&self, extra: &[OsString]) -> Command {
        let mut command = Command::new(self.compiler);
        // Clang sees only our pipe, so it cannot tell that colours are wanted.
        let has_colours = io::stderr().is_terminal() && std::env::var_os("TERM").is_some_and(|term| term != "dumb");
        if has_colours && std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty()) && !self.triage.records_flags {
            command.arg("-fcolor-diagnostics");
        }
        command.args(extra).args(self.arguments);
        command
    }
}
