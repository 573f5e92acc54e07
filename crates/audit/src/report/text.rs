//! The report for a terminal, in the manner of a compiler.

use std::fmt::Write;

use super::{Table, printable};
use crate::Report;
use backedge_toolchain::excerpt::excerpt;

const SHOWN_OBSTACLES: usize = 5;

pub fn findings(report: &Report) -> String {
    let mut text = String::new();
    for finding in &report.findings {
        let (place, kind) = (&finding.place, finding.kind.name());
        let line = format!("{place}: warning: in function '{}': {} [{kind}]", finding.function, finding.message);
        _ = writeln!(text, "{}", printable(&line));
        text += &excerpt(&place.file, place.line, place.column).unwrap_or_default();
        finding.notes.iter().for_each(|note| _ = writeln!(text, "note: {}", printable(note)));
    }
    text
}

pub fn table(report: &Report) -> String {
    let Table { kinds, rows } = Table::of(report);
    let Some(width) = rows.iter().map(|(pass, _)| pass.len().max("pass".len())).max() else { return String::new() };
    let row = |first: &str, cells: Vec<String>| {
        let cells = cells.iter().zip(&kinds).map(|(cell, kind)| format!("  {cell:>0$}", kind.name().len()));
        format!("{:width$}{}\n", printable(first), cells.collect::<String>())
    };
    let body = rows.iter().map(|(pass, counts)| row(pass, counts.iter().map(usize::to_string).collect()));
    format!("\n{}{}", row("pass", kinds.iter().map(|kind| kind.name().into()).collect()), body.collect::<String>())
}

/// What could not be audited, with the compiler's own words.
pub fn failures(report: &Report) -> String {
    let mut text = String::new();
    for failure in &report.failures {
        let file = Some(failure.file.display().to_string()).filter(|file| !file.is_empty());
        let lead = file.map(|file| format!("cannot audit {file}: ")).unwrap_or_default();
        format!("error: {lead}{}", failure.message).lines().for_each(|line| _ = writeln!(text, "{}", printable(line)));
    }
    report.notes.iter().for_each(|note| _ = writeln!(text, "note: {}", printable(note)));
    text
}

pub fn summary(report: &Report) -> String {
    let count = |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let (findings, loops) = (count(report.findings.len(), "finding"), count(report.loops, "loop"));
    let failed = Some(report.failures.len()).filter(|&failed| failed > 0);
    let failed = failed.map(|failed| format!("; {} could not be audited", count(failed, "file"))).unwrap_or_default();
    let (files, functions) = (count(report.files, "file"), count(report.checked_functions, "function"));
    let facts = match report.unchecked_functions.len() {
        0 if report.checked_functions == 0 => String::new(),
        0 => format!("\nran {functions} before and after"),
        unchecked => {
            format!("\nran {functions} before and after; {unchecked} could not be checked{}", obstacles(report))
        }
    };
    format!("{findings}; followed the hints of {loops} in {files}{failed}{facts}")
}

/// The commonest reasons why functions could not be checked, a line for each.
fn obstacles(report: &Report) -> String {
    let mut reasons: Vec<&String> = report.unchecked_functions.iter().collect();
    reasons.sort();
    let mut groups: Vec<&[&String]> = reasons.chunk_by(|a, b| a == b).collect();
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
    groups.iter().take(SHOWN_OBSTACLES).map(|group| format!("\n{:6}: {}", group.len(), printable(group[0]))).collect()
}
