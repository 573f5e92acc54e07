//! Putting every function and loop pass of an `opt` through probes, for hints and for facts.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use indicatif::ProgressBar;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::bisect::{Outcome, Runs};
use super::passes::{self, Pass};
use super::{Check, Comparer, FactOptions, Probe, probes};
use crate::compilation::Compilation;
use crate::finding::Report;
use crate::session::Session;
use crate::{Options, failed, hints, in_pool, joined};

/// Each is a module of its own, as a pass that crashes on one can be tried on nothing else in it.
const PROBES: [(&str, &str); 3] = [
    ("<probes of values>", include_str!("probes/values.ll")),
    ("<probes of loops>", include_str!("probes/loops.ll")),
    ("<probes of exceptions>", include_str!("probes/exceptions.ll")),
];

/// The faults that the probes are for need no long runs.
const PROBE_STEPS_DIVISOR: u64 = 100;

/// A pass that fails on this cannot be run alone, such as one that needs a profile.
const HARMLESS: &str = "define void @f(i1 %c) {\ne:\nbr label %l\nl:\nbr i1 %c, label %l, label %x\nx:\nret void\n}\n";

struct File {
    name: PathBuf,
    /// With no passes.
    compilation: Compilation,
    probes: Vec<Probe>,
    /// What `opt` prints for each probe if no pass changes it.
    unchanged: Vec<String>,
}

fn with_passes(compilation: &Compilation, passes: &str) -> Compilation {
    Compilation { job: compilation.job.clone().with([format!("-passes={passes}")]), ..compilation.clone() }
}

/// Without the first line, which names the temporary file.
fn contents(ir: &str) -> &str {
    ir.split_once('\n').map_or(ir, |(_, rest)| rest)
}

/// `progress` counts passes.
pub fn audit_each_pass(
    opt: &OsStr,
    paths: &[PathBuf],
    options: &Options,
    progress: &ProgressBar,
) -> io::Result<Report> {
    let plain = Compilation::of_opt(opt, options.time_limit)?;
    // Many passes need a target, and the probes name none.
    let triple = plain.banner.lines().find_map(|line| line.trim().strip_prefix("Default target: "));
    let from_text = |text: &str| {
        let job = plain.job.clone().with(triple.map(|triple| format!("-mtriple={triple}")));
        Compilation { job, standard_input: text.as_bytes().into(), ..plain.clone() }
    };
    let built_in = PROBES.iter().map(|(name, text)| (PathBuf::from(name), from_text(text)));
    let given = paths.iter().map(|path| (path.clone(), Compilation { input: path.clone(), ..plain.clone() }));
    let inputs: Vec<_> = given.chain(built_in).collect();
    let listed =
        passes::listed(&Session::new(&plain, options.time_limit)?.output(&plain.job.clone().with(["--print-passes"]))?);
    progress.set_length(listed.len() as u64);

    in_pool(options, || {
        let prepare = |(name, compilation): (PathBuf, _)| {
            progress.set_message(crate::report::printable(&name.to_string_lossy()));
            File::new(&name, compilation, options).map_err(|error| (name, error))
        };
        let (mut files, mut report) = (Vec::new(), Report::default());
        for prepared in inputs.into_par_iter().map(prepare).collect::<Vec<_>>() {
            report.absorb(prepared.map_or_else(
                |(name, error)| failed(name, &error),
                |(file, counts)| {
                    files.push(file);
                    counts
                },
            ));
        }
        let runs_alone = |passes: &String| {
            let compilation = with_passes(&from_text(HARMLESS), passes);
            Session::new(&compilation, options.time_limit).and_then(|it| it.output(&compilation.unchanged())).is_ok()
        };
        let each = |pass: &Pass| {
            progress.set_message(pass.variants[0].clone());
            let spelling = |variant| pass.adaptors.iter().map(|it| format!("{it}({variant})")).find(runs_alone);
            let pipelines: Vec<String> = pass.variants.iter().filter_map(spelling).collect();
            let report = joined(files.iter().map(|file| file.try_pass(&pipelines, options)).collect());
            progress.inc(1);
            (!pipelines.is_empty()).then_some(report)
        };
        let reports: Vec<Option<Report>> = listed.par_iter().with_max_len(1).map(each).collect();
        let skipped = listed.iter().zip(&reports).filter(|it| it.1.is_none());
        let skipped: Vec<&str> = skipped.map(|(pass, _)| pass.variants[0].as_str()).collect();
        report.absorb(Report { loops: 0, ..joined(reports.into_iter().flatten().collect()) });
        report.notes.push(format!("tried {} passes", listed.len() - skipped.len()));
        if !skipped.is_empty() {
            report.notes.push(format!("these cannot be run alone: {}", skipped.join(", ")));
        }
        report
    })
}

impl File {
    /// Also returns the counts of its functions.
    fn new(name: &Path, compilation: Compilation, options: &Options) -> io::Result<(Self, Report)> {
        let session = Session::new(&compilation, options.time_limit)?;
        let comparer =
            Comparer { options: options.facts, file: name, runs_unchanged: true, goes_on: &|_| session.has_time() };
        let probes = probes(&session.output(&compilation.front_end())?, &comparer);
        let print = |text: &str| session.output(&compilation.optimizing(&session.file(text)?, [""; 0]));
        let unchanged = probes.iter().map(|probe| print(&probe.text)).collect::<io::Result<Vec<_>>>()?;
        let idle = with_passes(&compilation, "verify");
        let loops = hints::audit(&Session::new(&idle, options.time_limit)?, &probes[0].text, options, &|_| ())?.loops;
        let counts = Report { files: 1, loops, ..comparer.compare(&probes[0].text, &unchanged[0], &[]).1 };
        drop(session);
        Ok((Self { name: name.into(), compilation, probes, unchanged }, counts))
    }

    /// Tries the variants of one pass. One that refuses the file, or takes too long over it, gets a note.
    fn try_pass(&self, pipelines: &[String], options: &Options) -> Report {
        let mut known = self.unchanged.iter().map(|result| contents(result).to_owned()).collect();
        let each = |passes: &String| {
            let audit = self.audit(&with_passes(&self.compilation, passes), &mut known, options);
            let mut report = audit.unwrap_or_else(|error| {
                let reason: Vec<String> = error.to_string().lines().take(2).map(str::to_owned).collect();
                Report {
                    notes: vec![format!("{passes} on {}: {}", self.name.display(), reason.join(": "))],
                    ..Report::default()
                }
            });
            for finding in &mut report.findings {
                finding.notes.push(format!("found with -passes='{passes}'"));
                if finding.place.file == Path::new("-") {
                    finding.place.file.clone_from(&self.name);
                }
            }
            report
        };
        joined(pipelines.iter().map(each).collect())
    }

    /// Most passes change nothing in most files, and most options nothing in a pass. A `known` result is not looked at.
    fn audit(&self, compilation: &Compilation, known: &mut FxHashSet<String>, options: &Options) -> io::Result<Report> {
        let (session, mut report) = (Session::new(compilation, options.time_limit)?, Report::default());
        let goes_on = |_: &str| session.has_time();
        let divisor = if self.compilation.reads_standard_input() { PROBE_STEPS_DIVISOR } else { 1 };
        let facts = FactOptions { max_steps: options.facts.max_steps / divisor, ..options.facts };
        let comparer = Comparer { options: facts, file: &self.name, runs_unchanged: false, goes_on: &goes_on };
        for (probe, unchanged) in self.probes.iter().zip(&self.unchanged) {
            let check = Check { runs: Runs::new(&session, &probe.text)?, probe, options, earlier: &report.findings };
            let outcome = check.runs.all()?;
            let witnesses = match &outcome {
                Outcome::Ir(result) if !known.insert(contents(result).into()) => continue,
                Outcome::Ir(result) => comparer.compare(unchanged, result, &probe.behaviours).0,
                Outcome::Broken(_) => Vec::new(),
            };
            let findings = check.findings(outcome, witnesses)?;
            report.findings.extend(findings);
            if options.follows_hints && !probe.is_decorated && report.has_result() {
                report.absorb(hints::audit(&session, &probe.text, options, &|_| ())?);
            }
        }
        Ok(report)
    }
}
