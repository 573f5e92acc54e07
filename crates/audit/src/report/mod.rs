//! The forms in which a report is written.

mod drawing;
mod html;
mod json;
mod text;

use std::collections::BTreeMap;

pub use html::html;
pub use json::{json, sarif};
pub use text::{failures, findings, summary, table};

use super::{Kind, Report};

/// Text from the input, made safe for a terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

/// How many findings of each kind each pass has.
pub struct Table {
    /// Those that some finding has.
    pub kinds: Vec<Kind>,
    /// The pass with most findings comes first.
    pub rows: Vec<(String, Vec<usize>)>,
}

impl Table {
    pub fn of(report: &Report) -> Self {
        let kinds: Vec<Kind> =
            Kind::ALL.iter().copied().filter(|&kind| report.findings.iter().any(|it| it.kind == kind)).collect();
        let mut rows: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for finding in &report.findings {
            let counts = rows.entry(finding.pass.clone()).or_insert_with(|| vec![0; kinds.len()]);
            counts[kinds.iter().take_while(|&&kind| kind != finding.kind).count()] += 1;
        }
        let mut rows: Vec<_> = rows.into_iter().collect();
        rows.sort_by_key(|(_, counts)| std::cmp::Reverse(counts.iter().sum::<usize>()));
        Self { kinds, rows }
    }
}
