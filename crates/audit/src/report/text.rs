//! The report for a terminal, in the manner of a compiler.

use std::fmt::Write;

use super::{Table, printable};
use crate::Report;
use crate::finding::{Gap, Omission};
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

pub(super) fn describe_gap(gap: &Gap) -> String {
    let (place, function) = (&gap.place, &gap.function);
    printable(&match &gap.omission {
        Omission::Unchecked(reason) => format!("{place}: '{function}' was not checked: {reason}"),
        Omission::Unreached(blocks) => format!("{place}: in '{function}', no input reached {}", blocks.join(", ")),
        Omission::CutShort(steps) => {
            format!("{place}: in '{function}', runs were cut short after {steps} steps; --max-steps allows more")
        }
    })
}

/// What was not checked, a line for each function.
pub fn gaps(report: &Report) -> String {
    report.gaps.iter().map(|gap| format!("note: {}\n", describe_gap(gap))).collect()
}

pub fn table(report: &Report) -> String {
    let Table { columns, rows } = Table::of(report);
    let Some(width) = rows.iter().map(|(pass, _)| pass.len().max("pass".len())).max() else { return String::new() };
    let row = |first: &str, cells: Vec<String>| {
        let cells = cells.iter().zip(&columns).map(|(cell, (name, _))| format!("  {cell:>0$}", name.len()));
        format!("{:width$}{}\n", printable(first), cells.collect::<String>())
    };
    let body = rows.iter().map(|(pass, counts)| row(pass, counts.iter().map(usize::to_string).collect()));
    format!("\n{}{}", row("pass", columns.iter().map(|&(name, _)| name.into()).collect()), body.collect::<String>())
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
    let (files, functions) = (count(report.files, "file"), count(report.functions.checked, "function"));
    let known = if report.known > 0 { format!(", and {} that the baseline has", report.known) } else { String::new() };
    let hints = if report.is_comparison || report.is_hunt {
        String::new()
    } else {
        format!("; followed the hints of {loops} in {files}")
    };
    let unreached = |gap: &Gap| if let Omission::Unreached(blocks) = &gap.omission { blocks.len() } else { 0 };
    let unreached = Some(report.gaps.iter().map(unreached).sum()).filter(|&blocks| blocks > 0);
    let unreached =
        unreached.map(|blocks| format!(", without reaching {}", count(blocks, "block"))).unwrap_or_default();
    let facts = match report.functions.unchecked {
        0 if report.functions.checked == 0 && !report.is_comparison => String::new(),
        0 => format!("\nran {functions} before and after{unreached}"),
        unchecked => {
            format!(
                "\nran {functions} before and after{unreached}; {unchecked} could not be checked{}",
                obstacles(report)
            )
        }
    };
    format!("{findings}{known}{hints}{failed}{facts}")
}

/// The commonest reasons why functions could not be checked, a line for each.
fn obstacles(report: &Report) -> String {
    let reasons = report.gaps.iter().filter_map(|gap| match &gap.omission {
        Omission::Unchecked(reason) if reason.starts_with("not supported") => Some(reason.as_str()),
        Omission::Unchecked(reason) => reason.split(": ").next(),
        _ => None,
    });
    let mut reasons: Vec<&str> = reasons.collect();
    reasons.sort_unstable();
    let mut groups: Vec<&[&str]> = reasons.chunk_by(|a, b| a == b).collect();
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
    groups.iter().take(SHOWN_OBSTACLES).map(|group| format!("\n{:6}: {}", group.len(), printable(group[0]))).collect()
}
