//! A small module on which the guilty pass alone has been seen to show the fault.

use std::io;

use super::bisect::{Outcome, Runs};
use crate::compilation::Compilation;
use crate::finding::Finding;
use crate::pipeline::Pipeline;
use crate::session::Session;
use crate::{Options, reduce};

/// `given` is the module that the pass was given.
pub fn reproducer(
    compilation: &Compilation,
    pipeline: &Pipeline,
    finding: &Finding,
    given: &str,
    options: &Options,
    shows_fault: impl Fn(&Outcome) -> bool,
) -> io::Result<String> {
    let (session, opt) = (Session::new(compilation, options.time_limit)?, compilation.plain_opt()?);
    for pass in pipeline.passes.iter().filter(|pass| pass.name == finding.pass) {
        let job = opt.job.clone().with([format!("-passes={}", pass.alone)]);
        let alone = Compilation { job, input: session.file(given)?, ..opt.clone() };
        if shows_fault(&Runs::new(&Session::new(&alone, options.time_limit)?, given)?.all()?) {
            let reduced = reduce::reduce(&session, &alone, finding, options)?;
            let (alone, finding) = reduced.as_ref().map_or((&alone, finding), |(alone, again)| (alone, again));
            return reduce::write_up(&session, alone, finding, &finding.notes);
        }
    }
    Err(io::Error::other(format!("{} alone does not show the fault", finding.pass)))
}
