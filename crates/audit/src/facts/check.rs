//! `backedge check`: whether one module refines another, whichever tool made it.

use std::path::Path;
use std::time::Instant;

use backedge_refine::Witness;
use backedge_text::ParseError;
use indicatif::ProgressBar;

use super::comparison::{Comparer, with_program};
use super::view::view;
use crate::finding::{Finding, Kind, Place, Report, UNKNOWN};
use crate::{Options, report, scan};

/// A valid module.
pub struct Checked<'a> {
    file: &'a Path,
    written: String,
    /// As LLVM would lay it out, which is all that a scan understands.
    printed: String,
}

impl<'a> Checked<'a> {
    pub fn read(file: &'a Path, source: &[u8]) -> Result<Self, ParseError> {
        let module = backedge_text::read_module(source.into())?;
        let printed = backedge_refine::print(&backedge_interp::Program::new(&module, &[])?)?;
        let [written, printed] = [source, &printed].map(|it| String::from_utf8_lossy(it).into_owned());
        Ok(Self { file, written, printed })
    }
}

pub fn check(before: &Checked, after: &Checked, options: &Options, progress: &ProgressBar) -> Report {
    let started = Instant::now();
    progress.set_length(scan::bodies(&before.printed).count() as u64);
    let goes_on = |function: &str| {
        progress.set_message(report::printable(function));
        progress.inc(1);
        started.elapsed() <= options.time_limit
    };
    let comparer = Comparer { options: options.facts, file: after.file, runs_unchanged: true, goes_on: &goes_on };
    let (witnesses, counts) = comparer.compare(&before.printed, &after.printed, &[]);
    let findings = witnesses.iter().map(|witness| finding(before, after, witness, options)).collect();
    let mut report = Report { findings, files: 1, is_comparison: true, ..counts };
    report.sort();
    report
}

fn finding(before: &Checked, after: &Checked, witness: &Witness, options: &Options) -> Finding {
    let faulty = witness.place.as_ref();
    let function = faulty.map_or(witness.function(), |place| &place.function);
    let source = faulty.and_then(|place| place.source.clone()).filter(|it| it.line > 0);
    let source = source.or_else(|| with_program(&after.printed, |program| program.source_of(function)).ok()?);
    let in_text = || {
        let offset = scan::bodies(&after.written).find(|body| body.name == function).map(|body| body.offset);
        Place::in_text(after.file.into(), &after.written, offset)
    };
    Finding {
        kind: Kind::Miscompile,
        pass: UNKNOWN.into(),
        function: function.into(),
        place: source.map_or_else(in_text, Place::from),
        hint: None,
        message: format!("it does not refine {}", before.file.display()),
        notes: witness.to_string().lines().map(str::to_owned).collect(),
        before: options.views.then(|| view(&before.printed, function, None)).flatten(),
        after: options.views.then(|| view(&after.printed, function, faulty)).flatten(),
        reproducer: None,
    }
}
