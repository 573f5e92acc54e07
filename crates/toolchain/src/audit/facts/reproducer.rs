//! The module that the guilty pass was given, once that pass alone has been seen to show the fault on it.

use std::io;
use std::time::Duration;

use super::bisect::{Outcome, Runs};
use crate::audit::compilation::Compilation;
use crate::audit::finding::Finding;
use crate::audit::pipeline::Pipeline;
use crate::audit::report::printable;
use crate::audit::session::Session;

pub fn reproducer(
    session: &Session,
    pipeline: &Pipeline,
    finding: &Finding,
    given: &str,
    limit: Duration,
    shows_fault: impl Fn(&Outcome) -> bool,
) -> io::Result<String> {
    let opt = session.compilation.plain_opt()?;
    for pass in pipeline.passes.iter().filter(|pass| pass.name == finding.pass) {
        let alone = Compilation { job: opt.job.clone().with([format!("-passes={}", pass.alone)]), ..opt.clone() };
        if shows_fault(&Runs::new(&Session::new(&alone, limit)?, given)?.all()?) {
            let flags = shell_words::join(alone.job.arguments.iter().map(|word| word.to_string_lossy()));
            let heading = [format!("RUN: opt -S {flags} %s"), format!("{}: {}.", finding.kind.name(), finding.message)];
            let comments: String =
                heading.iter().chain(&finding.notes).map(|line| format!("; {}\n", printable(line))).collect();
            let lines = given
                .split_inclusive('\n')
                .filter(|line| !line.starts_with("; ModuleID") && !line.starts_with("source_filename"));
            return Ok(comments + &lines.collect::<String>());
        }
    }
    Err(io::Error::other(format!("{} alone does not show the fault", finding.pass)))
}
