//! A small module on which one pass alone shows a finding's fault.
//!
//! It starts as the module that the guilty pass was given. Whether the fault shows is decided by an audit of that pass
//! on it, here and for `llvm-reduce`, so a reproducer that is written is one that has been seen to work.

use std::io;
use std::path::Path;
use std::time::Duration;

use super::source::LoopNumber;
use super::{Audit, stamp};
use crate::audit::compilation::Compilation;
use crate::audit::cut::cut_down;
use crate::audit::finding::{FRONT_END, Finding};
use crate::audit::session::{Line, Session};
use crate::audit::{Options, opt_flags, report, scan};
use crate::clang::Job;

/// After this, what `llvm-reduce` has reached is taken.
const REDUCTION_TIME: Duration = Duration::from_secs(45);
/// Those of `llvm-reduce`'s steps that gain most, and that leave a loop that reads like code.
const REDUCTIONS: &str = "function-bodies,functions,global-variables,function-data,module-data,\
                          simplify-conditionals-true,simplify-conditionals-false,unreachable-basic-blocks,basic-blocks,\
                          instructions,arguments,attributes";

impl Audit<'_> {
    /// `own_program` is `backedge`, for `llvm-reduce` to run.
    pub fn reproducer(&self, finding: &Finding, about: LoopNumber, own_program: &Path) -> io::Result<String> {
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
                    if self.shows_fault(&alone, finding) {
                        return self.finish(&session, &alone, finding, own_program);
                    }
                }
            }
        }
        Err(io::Error::other(format!("{} alone does not show the fault", finding.pass)))
    }

    fn shows_fault(&self, alone: &Compilation, finding: &Finding) -> bool {
        let options = Options { all_loops: false, views: false, reproducers: None, ..*self.options };
        let audit = |session: Session| super::audit(&session, &session.output(&alone.front_end())?, &options, &|_| {});
        let is_same = |other: &Finding| (other.kind, &other.pass) == (finding.kind, &finding.pass);
        Session::new(alone, options.time_limit).and_then(audit).is_ok_and(|report| report.findings.iter().any(is_same))
    }

    fn finish(
        &self,
        session: &Session,
        alone: &Compilation,
        finding: &Finding,
        own_program: &Path,
    ) -> io::Result<String> {
        let print =
            |path: &Path| session.output(&opt_flags::for_reading(&alone.job).with(["-S".as_ref(), path.as_os_str()]));
        let mut module = print(&alone.input)?;
        let flags = shell_words::join(alone.job.arguments.iter().map(|word| word.to_string_lossy()));
        // Any module with a stray hint would do for the front end's faults, so reducing would lose the point.
        if let Some(reduce) = alone.sibling("llvm-reduce").filter(|_| finding.pass != FRONT_END) {
            let [own_program, opt] = [own_program.as_os_str(), &alone.job.program].map(|it| it.to_string_lossy());
            let audit = shell_words::join([&own_program, "audit", "-j1", "--timeout=10", "--format=json", "--", &opt]);
            let wanted = format!("\"kind\":\"{}\"[^}}]*\"pass\":\"{}\"", finding.kind.name(), finding.pass);
            let test = format!("{audit} {flags} \"$1\" | tr -d ' \\n' | grep -q {}\n", shell_words::quote(&wanted));
            let reduced = Compilation { input: session.file(&module)?, ..alone.clone() };
            let job = Job { program: reduce.into(), arguments: vec![reduced.input.clone().into()] }
                .with(["--in-place", "--max-pass-iterations=1", &format!("--delta-passes={REDUCTIONS}")])
                .with(["--test=/bin/sh".as_ref(), "--test-arg".as_ref(), session.file(&test)?.as_os_str()]);
            _ = Session::new(alone, REDUCTION_TIME)?.output(&job);
            if self.shows_fault(&reduced, finding) {
                module = print(&reduced.input)?;
            }
        }
        let is_private = |line: &&str| line.starts_with("; ModuleID") || line.starts_with("source_filename");
        let module: Vec<&str> = module.lines().filter(|line| !is_private(line)).collect();
        let version = alone.banner.lines().find(|line| line.contains("version")).unwrap_or_default().trim();
        let [flags, message] = [&flags, &finding.message].map(|text| report::printable(text));
        Ok(format!(
            "; RUN: opt -S {flags} %s\n;\n; {}: {message}.\n; Seen with {version}.\n\
             ; To check it: backedge audit -- opt {flags} THIS_FILE\n{}\n",
            finding.kind.name(),
            module.join("\n")
        ))
    }
}

/// The module at the run of the guilty pass that the finding shows, or else at its first run on the function.
fn given_to_pass(session: &Session, start: &str, finding: &Finding) -> io::Result<Option<String>> {
    let mut flags = vec![format!("-print-before={}", finding.pass), "-print-module-scope".into()];
    flags.extend(super::trace::function_filter(&[finding.function.clone()].into()));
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
