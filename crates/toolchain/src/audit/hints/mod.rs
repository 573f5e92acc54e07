//! Following loop hints through a real pipeline.
//!
//! Dumping every function after every pass costs many times the plain run. So one plain run of the [stamped](stamp)
//! input says which functions are worth a look. A second dumps those around the passes that can change control flow,
//! but for loop passes, whose dumps cost most. Only functions with a fault between two such dumps need a third.

mod dumps;
mod lineage;
mod obedience;
mod remarks;
mod reproducer;
mod snapshot;
mod source;
mod stamp;
mod suspects;
mod tracker;
mod verdict;
mod written;

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use dumps::DumpReader;
use rayon::prelude::*;
use source::{LoopNumber, Metadata, SourceLoop};
use stamp::Stamped;
use suspects::{Functions, Inlinings};
use tracker::Tracker;
use verdict::Verdict;

use super::compilation::Tool;
use super::finding::{FRONT_END, Finding, Kind, Place, Report};
use super::pipeline::Pipeline;
use super::session::{Line, Session};
use super::{Options, scan};
use crate::pragma::{Factor, Request};

/// Passes that run often and keep control flow as it is. Should one lose a hint after all, the last run finds it.
const KEEP_CONTROL_FLOW: [&str; 21] = [
    "alignment-from-assumptions",
    "annotation-remarks",
    "bdce",
    "constraint-elimination",
    "div-rem-pairs",
    "dse",
    "early-cse",
    "float2int",
    "function-attrs",
    "infer-alignment",
    "instcombine",
    "instsimplify",
    "invalidate",
    "lcssa",
    "mem2reg",
    "memcpyopt",
    "reassociate",
    "require",
    "slp-vectorizer",
    "sroa",
    "vector-combine",
];

/// A longer list of functions might not fit a command line.
const MAX_FILTER_BYTES: usize = 500_000;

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
    let suspects = suspects::find(&audit.stamped, &result, &inlinings);
    stage(&format!("following {} functions pass by pass", suspects.len()));
    let mut verdicts = audit.trace_all(&suspects, &inlinings, &result, audit.pipeline.passes.is_empty())?;

    let is_unexplained = |verdict: &mut Verdict| verdict.blame.step.pass.is_none();
    let unexplained: Vec<Verdict> = verdicts.extract_if(.., is_unexplained).collect();
    if !unexplained.is_empty() {
        let origins = unexplained.iter().map(|verdict| audit.stamped.loops[verdict.about].function.clone());
        let ends = unexplained.iter().map(|verdict| verdict.seen_in.to_string());
        let functions = inlinings.between(origins.collect(), ends.collect());
        stage(&format!("following {} functions through loop passes", functions.len()));
        let mut closer = audit.trace_all(&functions, &inlinings, &result, true)?;
        for verdict in unexplained {
            let same = closer.iter().position(|it| (it.about, &it.seen_in) == (verdict.about, &verdict.seen_in));
            verdicts.extend(same.map(|index| closer.remove(index)));
        }
    }
    let mut findings = audit.findings(&verdicts, &result)?;
    if let Some(own_program) = &options.reproducers {
        stage(&format!("making {} reproducers", findings.len()));
        findings.par_iter_mut().with_max_len(1).for_each(|(about, finding)| {
            match audit.reproducer(finding, *about, own_program) {
                Ok(text) => finding.reproducer = Some(text),
                Err(error) => finding.notes.push(format!("no reproducer: {error}")),
            }
        });
    }
    report.findings = findings.into_iter().map(|(_, finding)| finding).collect();
    if compilation.tool == Tool::Clang {
        report.findings.extend(audit.stamped.loops.iter().filter_map(dropped_by_front_end));
        report.notes.extend(unread_note(&audit));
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
    let last_word = job.flags().filter(|flag| flag[0] == "-funroll-loops" || flag[0] == "-fno-unroll-loops").last();
    let unrolls_by_default = job.after("-O").is_none_or(|level| level != "1" && level != "g");
    if is_source && !last_word.map_or(unrolls_by_default, |flag| flag[0] == "-funroll-loops") {
        let unrolling =
            session.output(&compilation.front_end().without(&["-fno-unroll-loops"]).with(["-funroll-loops"]))?;
        let metadata = Metadata::of(&unrolling);
        let ids = unrolling.lines().filter_map(|line| Some(scan::attachment(line, "llvm.loop")?.0));
        let plain = ids.filter(|&id| !metadata.requests(id).contains(&Request::Unroll(Factor::Never)));
        unasked.extend(plain.filter_map(|id| metadata.start_of(id)));
    }
    let mut stamped = stamp::stamp(input, settings, &unasked);
    let here = std::env::current_dir()?;
    for place in stamped.loops.iter_mut().filter_map(|source| source.place.as_mut()) {
        let file = compilation.directory.join(&place.file);
        let is_input = std::path::absolute(compilation.file()).is_ok_and(|input| input == here.join(&file));
        place.file = if is_input { compilation.file() } else { file.strip_prefix(&here).unwrap_or(&file).into() };
    }
    Ok(stamped)
}

impl Audit<'_> {
    fn trace_all(
        &self,
        functions: &Functions,
        inlinings: &Inlinings,
        result: &str,
        sees_all: bool,
    ) -> io::Result<Vec<Verdict>> {
        let parts = suspects::share_out(functions, inlinings, result, rayon::current_num_threads());
        let traces: io::Result<Vec<_>> = parts.par_iter().map(|part| self.trace(part, result, sees_all)).collect();
        Ok(traces?.into_iter().flatten().collect())
    }

    fn trace(&self, functions: &Functions, result: &str, sees_all: bool) -> io::Result<Vec<Verdict>> {
        let mut flags = vec!["-print-changed".to_owned(), "-print-before-changed".into()];
        flags.extend(function_filter(functions));
        if !sees_all {
            let passes =
                self.pipeline.passes.iter().filter(|it| !it.is_loop_pass && !KEEP_CONTROL_FLOW.contains(&&*it.name));
            let names: BTreeSet<&str> = passes.map(|pass| pass.name.as_str()).collect();
            flags.extend(names.into_iter().map(|name| format!("-filter-passes={name}")));
            return self.follow(functions, result, &flags, false);
        }
        let with = |scope: &str| self.follow(functions, result, &[&flags[..], &[scope.into()]].concat(), true);
        // A loop pass dumps only its loop, and before LLVM 20 the next larger scope is the whole module.
        match self.session.compilation.major_version() {
            Some(20..) => with("-print-loop-func-scope").or_else(|_| with("-print-module-scope")),
            _ => with("-print-module-scope"),
        }
    }

    fn follow(
        &self,
        functions: &Functions,
        result: &str,
        flags: &[String],
        sees_all: bool,
    ) -> io::Result<Vec<Verdict>> {
        let compilation = self.session.compilation;
        let remarks = ["", "-missed", "-analysis"].map(|kind| compilation.remarks_flag(kind, remarks::READERS));
        let mut tracker = Tracker::new(&self.stamped, functions, sees_all, self.options.views);
        let (mut reader, mut handle) = (DumpReader::new(&self.pipeline), |event: dumps::Event| tracker.handle(event));
        self.session
            .stream(&compilation.optimizing(&self.path, flags).with(remarks), |line| reader.read(line, &mut handle))?;
        reader.finish(&mut handle);
        Ok(tracker.finish(result).iter().flat_map(|fate| fate.verdicts(&self.stamped.loops)).collect())
    }

    fn findings(&self, verdicts: &[Verdict], result: &str) -> io::Result<Vec<(LoopNumber, Finding)>> {
        let compilation = self.session.compilation;
        let is_request = |verdict: &Verdict| !self.stamped.loops[verdict.about].is_stamped;
        let own_result =
            verdicts.iter().any(is_request).then(|| self.session.output(&compilation.unchanged())).transpose()?;
        let (own_shapes, shapes) = (own_result.as_deref().map(suspects::shapes), suspects::shapes(result));
        let input = std::cell::LazyCell::new(|| compilation.input_text());
        let mut seen = BTreeSet::new();
        let mut findings = Vec::new();
        for verdict in verdicts {
            let (source, step) = (&self.stamped.loops[verdict.about], &verdict.blame.step);
            if !seen.insert((verdict.about, verdict.kind, &step.pass, &step.function)) {
                continue;
            }
            let hint = hint_words(source);
            let subject = hint.as_ref().map_or("the loop's stamp".into(), |hint| format!("'{hint}'"));
            let mut notes = Vec::new();
            if source.function != *step.function {
                notes.push(format!("the loop is a copy of one in '{}'", source.function));
            }
            if is_request(verdict)
                && step.pass.as_deref() != Some(FRONT_END)
                && own_shapes.as_ref().is_some_and(|own| own.get(&*verdict.seen_in) != shapes.get(&*verdict.seen_in))
            {
                notes.push("not confirmed: this function comes out differently without the audit's marks".into());
            }
            findings.push((
                verdict.about,
                Finding {
                    kind: verdict.kind,
                    pass: step.pass.as_deref().unwrap_or("unknown").into(),
                    function: step.function.to_string(),
                    place: source.place.clone().unwrap_or_else(|| place_in_ir(&compilation.file(), &input, source)),
                    hint,
                    message: format!("{subject} {}", verdict.predicate),
                    notes,
                    before: verdict.blame.before.clone(),
                    after: verdict.blame.after.clone(),
                    reproducer: None,
                },
            ));
        }
        Ok(findings)
    }
}

fn dropped_by_front_end(source: &SourceLoop) -> Option<Finding> {
    let hint = written::dropped_options(source)?;
    Some(Finding {
        kind: Kind::HintIgnored,
        pass: FRONT_END.into(),
        function: source.function.clone(),
        place: source.place.clone()?,
        message: format!("'{hint}' is never read: the front end drops it because of unroll(full)"),
        hint: Some(hint),
        notes: Vec::new(),
        before: None,
        after: None,
        reproducer: None,
    })
}

/// No finding must not be taken to mean that pragmas are obeyed, where the command does not get that far.
fn unread_note(audit: &Audit) -> Option<String> {
    let passes = &audit.pipeline.passes;
    let has_requests = audit.stamped.loops.iter().any(|source| !source.requests.is_empty());
    (has_requests && !passes.is_empty() && passes.iter().all(|pass| pass.name != "loop-vectorize")).then(|| {
        let file = audit.session.compilation.file();
        format!(
            "{}: the passes that act on pragmas do not run here (-O0 or ThinLTO), so only losses are found",
            file.display()
        )
    })
}

/// Nothing if LLVM's filter cannot name them all, so that it dumps every function.
fn function_filter(functions: &Functions) -> Vec<String> {
    let flags: Vec<String> = functions.iter().map(|name| format!("-filter-print-funcs={name}")).collect();
    let is_unnamed =
        |name: &String| name.contains([',', '\0', '\u{fffd}']) || name.bytes().all(|it| it.is_ascii_digit());
    let fits = flags.iter().map(String::len).sum::<usize>() < MAX_FILTER_BYTES;
    if fits && !functions.iter().any(is_unnamed) { flags } else { Vec::new() }
}

fn hint_words(source: &SourceLoop) -> Option<String> {
    const CLANG_LOOP: &str = "#pragma clang loop";
    let (options, others): (Vec<_>, Vec<_>) =
        source.requests.iter().map(Request::to_string).partition(|words| words.starts_with(CLANG_LOOP));
    let options: String = options.iter().map(|words| &words[CLANG_LOOP.len()..]).collect();
    let pragmas: Vec<String> =
        (!options.is_empty()).then(|| format!("{CLANG_LOOP}{options}")).into_iter().chain(others).collect();
    (!pragmas.is_empty()).then(|| pragmas.join(", "))
}

/// For IR without debug info: the line of the loop's header in the input, if that is text.
fn place_in_ir(file: &Path, input: &str, source: &SourceLoop) -> Place {
    let body = scan::bodies(input).find(|body| body.name == source.function);
    let offset = body.and_then(|body| Some(body.offset + body.blocks().get(source.header)?.range.start));
    let line = offset.map_or(0, |offset| memchr::memchr_iter(b'\n', &input.as_bytes()[..offset]).count() as u64 + 1);
    Place { file: file.into(), line, column: line.min(1) }
}
