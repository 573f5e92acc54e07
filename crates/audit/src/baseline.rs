//! The findings of an earlier audit, which are not to fail this one.

use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::finding::Report;

/// What stays the same while a file is edited.
#[derive(Deserialize, PartialEq)]
struct Known {
    kind: String,
    pass: String,
    function: String,
    file: PathBuf,
    hint: Option<String>,
}

/// What `--format=json` has printed.
#[derive(Deserialize)]
pub struct Baseline {
    findings: Vec<Known>,
}

impl Baseline {
    pub fn read(path: &Path) -> io::Result<Self> {
        let parsed = std::fs::read(path).and_then(|text| Ok(serde_json::from_slice(&text)?));
        parsed.map_err(|error| io::Error::other(format!("cannot read the baseline {}: {error}", path.display())))
    }

    /// Takes the known findings out of a report. Each excuses only one.
    pub fn excuse(mut self, report: &mut Report) {
        let (here, count) = (std::env::current_dir().unwrap_or_default(), report.findings.len());
        report.findings.retain(|it| {
            let is_same = |known: &Known| {
                (&*known.kind, &known.pass, &known.function, &known.hint)
                    == (it.kind.name(), &it.pass, &it.function, &it.hint)
                    && here.join(&known.file) == here.join(&it.place.file)
            };
            self.findings.iter().position(is_same).map(|at| self.findings.swap_remove(at)).is_none()
        });
        report.known += count - report.findings.len();
    }
}
