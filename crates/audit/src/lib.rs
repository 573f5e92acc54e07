//! `backedge audit`: running a real `clang` or `opt` command, and naming the passes that break backedge's rules.

mod baseline;
mod compilation;
mod cut;
mod database;
mod facts;
mod finding;
mod graph;
mod hints;
mod hunt;
mod lit;
mod opt_flags;
mod pipeline;
mod reduce;
pub mod report;
mod scan;
mod session;

use std::io;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use backedge_driver::STACK_BYTES;
pub use baseline::Baseline;
pub use compilation::UserCommand;
use compilation::{Compilation, Tool};
pub use database::{Shard, read_database};
pub use facts::{Checked, FactOptions, audit_each_pass, check};
pub use finding::{Failure, Finding, Kind, Report};
pub use hunt::{HuntLimits, hunt};
use indicatif::ProgressBar;
pub use lit::audit_lit;
use rayon::prelude::*;
use session::Session;

use backedge_toolchain::process::read_all;

pub struct Options {
    /// Whether to stamp and follow every loop, and not only those with requests.
    pub all_loops: bool,
    /// Whether hints are followed at all.
    pub follows_hints: bool,
    /// Whether findings keep the function's IR from before and after the guilty pass.
    pub views: bool,
    /// To make reproducers: the path of `backedge` itself, for `llvm-reduce` to run.
    pub reproducers: Option<PathBuf>,
    pub facts: FactOptions,
    /// For each file.
    pub time_limit: Duration,
    /// All cores if `None`.
    pub jobs: Option<NonZeroUsize>,
}

/// Audits all commands, going on past those that fail. `progress` counts commands, and names the stage of the latest.
pub fn audit(commands: &[UserCommand], options: &Options, progress: &ProgressBar) -> io::Result<Report> {
    let each = |command| {
        let report = audit_command(command, options, progress);
        progress.inc(1);
        report
    };
    in_pool(options, || joined(commands.par_iter().with_max_len(1).map(each).collect()))
}

/// Does the work on the audit's own threads, and puts its findings in order.
fn in_pool(options: &Options, work: impl FnOnce() -> Report + Send) -> io::Result<Report> {
    let threads = options.jobs.map_or(0, NonZeroUsize::get);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
    let mut report = pool.map_err(io::Error::other)?.install(work);
    report.sort();
    Ok(report)
}

fn audit_command(command: &UserCommand, options: &Options, progress: &ProgressBar) -> Report {
    let file = command.file.clone().unwrap_or_default();
    match command.compilations(options.time_limit) {
        Err(error) => failed(file, &error),
        // A database also lists assembly files and precompiled headers.
        Ok(all) if all.is_empty() && command.file.is_none() => {
            failed(file, &io::Error::other("the command optimizes nothing, so there is nothing to audit"))
        }
        Ok(all) => {
            let each = |mut compilation: Compilation| {
                let file = compilation.file();
                let audit = || {
                    if compilation.reads_standard_input() {
                        compilation.standard_input = read_all(&mut io::stdin())?.into();
                    }
                    audit_compilation(compilation, options, progress)
                };
                audit().unwrap_or_else(|error| failed(file, &error))
            };
            joined(all.into_par_iter().map(each).collect())
        }
    }
}

fn audit_compilation(compilation: Compilation, options: &Options, progress: &ProgressBar) -> io::Result<Report> {
    let session = Session::new(&compilation, options.time_limit)?;
    let stage =
        |stage: &str| progress.set_message(report::printable(&format!("{}: {stage}", compilation.input.display())));
    let mut report = Report { files: 1, ..Report::default() };
    stage("reading");
    let input = session.output(&compilation.front_end())?;
    let follow_hints =
        || if options.follows_hints { hints::audit(&session, &input, options, &stage) } else { Ok(Report::default()) };
    let (hints, facts) = match compilation.tool == Tool::Opt || options.facts.for_clang {
        true => rayon::join(follow_hints, || facts::audit(&session, &input, options, &stage)),
        false => (follow_hints(), Ok(Report::default())),
    };
    report.absorb(facts?);
    if report.has_result() {
        report.absorb(hints?);
    }
    Ok(report)
}

fn failed(file: PathBuf, error: &io::Error) -> Report {
    Report { failures: vec![Failure { file, message: error.to_string() }], ..Report::default() }
}

fn joined(reports: Vec<Report>) -> Report {
    let mut all = Report::default();
    reports.into_iter().for_each(|report| all.absorb(report));
    all
}
