//! Making a reproducer smaller with `llvm-reduce`, which asks an audit whether the fault is still there.

use std::io;
use std::path::Path;
use std::time::Duration;

use super::compilation::Compilation;
use super::finding::Finding;
use super::session::Session;
use super::{Options, opt_flags, report};
use backedge_toolchain::clang::Job;

/// After this, what `llvm-reduce` has reached is taken.
const REDUCTION_TIME: Duration = Duration::from_secs(45);
/// Those of `llvm-reduce`'s steps that gain most, and that leave something that reads like code.
const REDUCTIONS: &str = "function-bodies,functions,global-variables,function-data,module-data,\
                          simplify-conditionals-true,simplify-conditionals-false,unreachable-basic-blocks,basic-blocks,\
                          instructions,arguments,attributes";

/// Reduces the input of `alone`, a run of one pass that shows the fault, into a file of `session`. Also returns the
/// finding as an audit makes it there. `None` if `llvm-reduce` is not installed, or if the fault does not stay.
pub fn reduce(
    session: &Session,
    alone: &Compilation,
    finding: &Finding,
    options: &Options,
) -> io::Result<Option<(Compilation, Finding)>> {
    let (Some(reducer), Some(own_program)) = (alone.sibling("llvm-reduce"), &options.reproducers) else {
        return Ok(None);
    };
    let [own_program, opt] = [own_program.as_os_str(), &alone.job.program].map(|it| it.to_string_lossy());
    let (seed, steps) = (format!("--seed={}", options.facts.seed), format!("--max-steps={}", options.facts.max_steps));
    let audit = [&own_program, "audit", "-j1", "--timeout=10", "--format=json", &seed, &steps, "--", &opt];
    let wanted = format!("\"kind\":\"{}\",\"pass\":\"{}\"", finding.kind.name(), finding.pass);
    let (audit, wanted) = (shell_words::join(audit), shell_words::quote(&wanted));
    let test = format!("{audit} {} \"$1\" | tr -d ' \\n' | grep -qF {wanted}\n", flags(alone));
    let reduced = Compilation { input: session.file(&alone.input_text())?, ..alone.clone() };
    let job = Job { program: reducer.into(), arguments: vec![reduced.input.clone().into()] }
        .with(["--in-place", "--max-pass-iterations=1", &format!("--delta-passes={REDUCTIONS}")])
        .with(["--test=/bin/sh".as_ref(), "--test-arg".as_ref(), session.file(&test)?.as_os_str()]);
    _ = Session::new(alone, REDUCTION_TIME)?.output(&job);
    Ok(find_again(&reduced, finding, options).map(|again| (reduced, again)))
}

/// A finding of the same kind and pass, if a plain audit of `alone` has one.
pub fn find_again(alone: &Compilation, finding: &Finding, options: &Options) -> Option<Finding> {
    let facts = super::FactOptions { add_facts: false, ..options.facts };
    let options = Options { all_loops: false, views: false, reproducers: None, facts, ..*options };
    let report = super::audit_compilation(alone.clone(), &options, &indicatif::ProgressBar::hidden()).ok()?;
    report.findings.into_iter().find(|other| (other.kind, &other.pass) == (finding.kind, &finding.pass))
}

/// The input of `alone`, under a `RUN` line and a description of its fault.
pub fn write_up(session: &Session, alone: &Compilation, finding: &Finding, evidence: &[String]) -> io::Result<String> {
    let print = opt_flags::for_reading(&alone.job).with([Path::new("-S"), &alone.input]);
    let (module, flags) = (session.output(&print)?, flags(alone));
    let version = alone.banner.lines().find(|line| line.contains("version")).unwrap_or_default().trim();
    let opt = Path::new(&alone.job.program).file_name().unwrap_or_default().display();
    let more = [format!("Seen with {version}."), format!("To check it: backedge audit -- {opt} {flags} THIS_FILE")];
    Ok(with_heading(&module, &flags, finding, &[evidence, &more].concat()))
}

/// A module under a `RUN` line and a description of its fault.
pub fn with_heading(module: &str, flags: &str, finding: &Finding, evidence: &[String]) -> String {
    let first = [format!("RUN: opt -S {flags} %s"), format!("{}: {}.", finding.kind.name(), finding.message)];
    let is_private = |line: &&str| line.starts_with("; ModuleID") || line.starts_with("source_filename");
    let comments: String =
        first.iter().chain(evidence).map(|line| format!("; {}\n", report::printable(line))).collect();
    comments + &module.split_inclusive('\n').filter(|line| !is_private(line)).collect::<String>()
}

fn flags(alone: &Compilation) -> String {
    shell_words::join(alone.job.arguments.iter().map(|word| word.to_string_lossy()))
}
