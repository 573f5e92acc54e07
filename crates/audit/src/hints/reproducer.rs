//! A small module on which one pass alone shows a finding's fault.
//!
//! It starts as the module that the guilty pass was given. Whether the fault shows is decided by an audit of that pass
//! on it, here and for `llvm-reduce`, so a reproducer that is written is one that has been seen to work.

use std::io;

use super::source::LoopNumber;
use super::{Audit, stamp};
use crate::compilation::Compilation;
use crate::cut::cut_down;
use crate::finding::{FRONT_END, Finding};
use crate::session::{Line, Session};
use crate::{reduce, scan};

impl Audit<'_> {
    pub fn reproducer(&self, finding: &Finding, about: LoopNumber) -> io::Result<String> {
        let session = Session::new(self.session.compilation, self.options.time_limit)?;
        let opt = session.compilation.plain_opt()?;
        let passes =
            self.pipeline.passes.iter().filter(|pass| pass.name == finding.pass).map(|pass| pass.alone.as_str());
        let mut pipelines: Vec<&str> = passes.chain((finding.pass == FRONT_END).then_some("verify")).collect();
        pipelines.sort_unstable();
        pipelines.dedup();
        if pipelines.is_empty() {
            return Err(io::Error::other(format!("the pipeline has no {}", finding.pass)));
        }
        let function = [finding.function.clone()].into();
        // Most faults need no other function, and a small module is dumped far sooner.
        for start in cut_down(&self.stamped.text, &function).iter().chain([&self.stamped.text]) {
            let given =
                if finding.pass == FRONT_END { Some(start.clone()) } else { given_to_pass(&session, start, finding)? };
            let Some(given) = given.map(|given| stamp::without_marks(&given, about)) else { continue };
            for module in cut_down(&given, &function).iter().chain([&given]) {
                for pipeline in &pipelines {
                    let job = opt.job.clone().with([format!("-passes={pipeline}")]);
                    let alone = Compilation { job, input: session.file(module)?, ..opt.clone() };
                    if reduce::find_again(&alone, finding, self.options).is_none() {
                        continue;
                    }
                    // Any module with a stray hint would do for the front end's faults, so reducing would lose the point.
                    let reduced = match finding.pass.as_str() {
                        FRONT_END => None,
                        _ => reduce::reduce(&session, &alone, finding, self.options)?,
                    };
                    return reduce::write_up(&session, &reduced.map_or(alone, |(it, _)| it), finding, &[]);
                }
            }
        }
        Err(io::Error::other(format!("{} alone does not show the fault", finding.pass)))
    }
}

/// The module at the run of the guilty pass that the finding shows, or else at its first run on the function.
fn given_to_pass(session: &Session, start: &str, finding: &Finding) -> io::Result<Option<String>> {
    let mut flags = vec![format!("-print-before={}", finding.pass), "-print-module-scope".into()];
    flags.extend(super::follow::function_filter(&[finding.function.clone()].into()));
    let wanted = finding.before.as_ref().map(|view| scan::without_numbers(&view.ir));
    let is_wanted = |module: &str| match &wanted {
        Some(wanted) => scan::bodies(module).any(|body| scan::without_numbers(body.text) == *wanted),
        None => !module.is_empty(),
    };
    let (mut module, mut first, mut in_dump) = (String::new(), None, false);
    let ended = session.stream(&session.compilation.optimizing(&session.file(start)?, flags), |line| {
        if line.trim_start_matches("; ").starts_with("*** IR Dump Before ") {
            if is_wanted(&module) {
                return Line::Last;
            }
            first = first.take().or(Some(std::mem::take(&mut module)).filter(|_| in_dump));
            module.clear();
            in_dump = true;
        } else if in_dump && !line.starts_with("warning: ") && !line.starts_with("remark: ") {
            module += line;
        }
        Line::Taken
    });
    match ended {
        Err(error) if error.kind() == io::ErrorKind::TimedOut => Err(error),
        _ => Ok(first.filter(|_| !is_wanted(&module)).or(in_dump.then_some(module))),
    }
}
