//! Following loop hints through a real pipeline.
//!
//! Dumping every function after every pass costs many times the plain run. So one plain run of the [stamped](stamp)
//! input says which functions are [worth a look](suspects), and only those are [traced](trace).

mod dumps;
mod findings;
mod follow;
mod lineage;
mod obedience;
mod remarks;
mod reproducer;
mod snapshot;
mod source;
mod stamp;
mod suspects;
mod trace;
mod tracker;
mod verdict;
mod written;

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;

use follow::Trace;
use rayon::prelude::*;
use source::Metadata;
use stamp::Stamped;
use suspects::Inlinings;
use trace::PlainRun;

use super::compilation::Tool;
use super::finding::Report;
use super::pipeline::Pipeline;
use super::session::{Line, Session};
use super::{Options, scan};
use backedge_ir::{Factor, Request};

struct Audit<'a> {
    session: &'a Session<'a>,
    options: &'a Options,
    pipeline: Pipeline,
    stamped: Stamped,
    path: PathBuf,
}

/// `input` is what [`front_end`](super::Compilation::front_end) prints.
pub fn audit(session: &Session, input: &str, options: &Options, stage: &(dyn Fn(&str) + Sync)) -> io::Result<Report> {
    let compilation = session.compilation;
    let stamped = prepare(session, input, options)?;
    let mut report = Report { loops: stamped.loops.iter().filter(|it| it.is_followed()).count(), ..Report::default() };
    if report.loops == 0 {
        if compilation.tool == Tool::Opt {
            // A pipeline that opt rejects must not pass for a clean one.
            session.output(&compilation.optimizing(&session.file("")?, ["-disable-output"]))?;
        }
        return Ok(report);
    }
    let audit =
        Audit { session, options, pipeline: Pipeline::of(session)?, path: session.file(&stamped.text)?, stamped };
    stage("optimizing");
    let mut inlinings = Inlinings::default();
    let plain = compilation.optimizing(&audit.path, [""; 0]).with([compilation.remarks_flag("", "^inline$")]);
    let result = session.stream(&plain, |line| match remarks::inlining(line) {
        Some((callee, caller)) => inlinings.add(callee, caller),
        None => Line::Message,
    })?;
    stage("following loops pass by pass");
    let plain = PlainRun { result, inlinings };
    let Trace { verdicts, doubtful } = audit.trace(&plain)?;
    report.notes.extend(findings::unfollowed_note(&audit, &doubtful));
    let mut findings = audit.findings(&verdicts, &plain.result);
    if options.reproducers.is_some() {
        stage(&format!("making {} reproducers", findings.len()));
        findings.par_iter_mut().with_max_len(1).for_each(|(about, finding)| match audit.reproducer(finding, *about) {
            Ok(text) => finding.reproducer = Some(text),
            Err(error) => finding.notes.push(format!("no reproducer: {error}")),
        });
    }
    report.findings = findings.into_iter().map(|(_, finding)| finding).collect();
    if compilation.tool == Tool::Clang {
        report.findings.extend(audit.stamped.loops.iter().filter_map(findings::dropped_by_front_end));
        report.notes.extend(findings::unread_note(&audit));
    }
    Ok(report)
}

fn prepare(session: &Session, input: &str, options: &Options) -> io::Result<Stamped> {
    let compilation = session.compilation;
    let job = &compilation.job;
    let is_source = compilation.tool == Tool::Clang && job.value("-x").is_none_or(|language| language != "ir");
    let has_locations =
        !is_source || ["-debug-info-kind=", "-Rpass", "-opt-record-file"].iter().any(|it| job.after(it).is_some());
    let allows_gaps = compilation.tool == Tool::Clang || compilation.major_version().is_none_or(|major| major >= 18);
    let settings = stamp::Settings { all_loops: options.all_loops, has_locations, allows_gaps };
    // At -O1 and with -fno-unroll-loops, clang forbids unrolling on every loop, as if each had a pragma.
    let mut unasked = BTreeSet::new();
    if is_source && !job.unrolls() {
        let unrolling =
            session.output(&compilation.front_end().without(&["-fno-unroll-loops"]).with(["-funroll-loops"]))?;
        let metadata = Metadata::of(&unrolling);
        let ids = unrolling.lines().filter_map(|line| Some(scan::attachment(line, "llvm.loop")?.0));
        let plain = ids.filter(|&id| !metadata.requests(id).contains(&Request::Unroll(Factor::Never)));
        unasked.extend(plain.filter_map(|id| metadata.start_of(id)));
    }
    let mut stamped = stamp::stamp(input, settings, &unasked);
    for place in stamped.loops.iter_mut().filter_map(|source| source.place.as_mut()) {
        place.file = compilation.locate(&place.file);
    }
    Ok(stamped)
}
