//! The forms in which a report is written.

mod drawing;
mod html;
mod json;
mod text;

use std::collections::BTreeMap;

pub use html::html;
pub use json::{json, sarif};
pub use text::{failures, findings, gaps, summary, table};

use super::{Kind, Report};

/// Text from the input, made safe for a terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

/// How many findings of each kind each pass has, and for lit tests how many functions.
pub struct Table {
    /// The name and the meaning of each. A kind has one only if some finding has it.
    pub columns: Vec<(&'static str, &'static str)>,
    /// The pass with most findings comes first.
    pub rows: Vec<(String, Vec<usize>)>,
}

const COUNT_COLUMNS: [(&str, &str); 2] =
    [("checked", "Functions that were run before and after."), ("unchecked", "Functions that could not be.")];

impl Table {
    pub fn of(report: &Report) -> Self {
        let kinds: Vec<Kind> =
            Kind::ALL.iter().copied().filter(|&kind| report.findings.iter().any(|it| it.kind == kind)).collect();
        let mut columns = if report.by_pass.is_empty() { Vec::new() } else { COUNT_COLUMNS.to_vec() };
        let first_kind = columns.len();
        columns.extend(kinds.iter().map(|kind| (kind.name(), kind.summary())));
        let mut rows: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for (pass, counts) in &report.by_pass {
            rows.insert(pass.clone(), [vec![counts.checked, counts.unchecked], vec![0; kinds.len()]].concat());
        }
        for finding in report.findings.iter().filter(|_| !report.is_comparison) {
            let counts = rows.entry(finding.pass.clone()).or_insert_with(|| vec![0; columns.len()]);
            counts[first_kind + kinds.iter().take_while(|&&kind| kind != finding.kind).count()] += 1;
        }
        let mut rows: Vec<_> = rows.into_iter().collect();
        rows.sort_by_key(|(_, counts)| std::cmp::Reverse(counts[first_kind..].iter().sum::<usize>()));
        Self { columns, rows }
    }
}
