//! The report for programs: backedge's own JSON, and SARIF 2.1.0.

use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};

use super::text::describe_gap;
use crate::finding::{Counts, Gap, Omission};
use crate::{Finding, Kind, Report};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub fn json(report: &Report) -> String {
    let finding = |finding: &Finding| {
        json!({
            "kind": finding.kind.name(),
            "pass": finding.pass,
            "function": finding.function,
            "file": finding.place.file.to_string_lossy(),
            "line": Some(finding.place.line).filter(|&line| line != 0),
            "hint": finding.hint,
            "message": with_notes(finding),
        })
    };
    let findings: Value = report.findings.iter().map(finding).collect();
    let gaps = |detail: fn(&Omission) -> Option<(&'static str, Value)>| {
        let entry = |gap: &Gap| {
            let (key, value) = detail(&gap.omission)?;
            let (file, line) = (gap.place.file.to_string_lossy(), Some(gap.place.line).filter(|&line| line != 0));
            Some(json!({ "function": gap.function, "file": file, "line": line, key: value }))
        };
        report.gaps.iter().filter_map(entry).collect::<Value>()
    };
    let counts = |it: &Counts| json!({ "checked": it.checked, "unchecked": it.unchecked });
    let mut all = json!({
        "version": 1,
        "findings": findings,
        "functions": counts(&report.functions),
        "unchecked": gaps(|it| if let Omission::Unchecked(why) = it { Some(("reason", json!(why))) } else { None }),
        "unreached": gaps(|it| if let Omission::Unreached(blocks) = it { Some(("blocks", json!(blocks))) } else { None }),
        "cut_short": gaps(|it| if let Omission::CutShort(steps) = it { Some(("steps", json!(steps))) } else { None }),
        "known": report.known,
    });
    if !report.by_pass.is_empty() {
        all["passes"] = report.by_pass.iter().map(|(pass, it)| (pass.clone(), counts(it))).collect();
    }
    format!("{all:#}\n")
}

pub fn sarif(report: &Report) -> String {
    let rule = |kind: &Kind| json!({ "id": kind.name(), "shortDescription": { "text": kind.summary() } });
    let result = |finding: &Finding| {
        let mut physical = json!({ "artifactLocation": { "uri": uri(&finding.place.file) } });
        if finding.place.line != 0 {
            physical["region"] = json!({ "startLine": finding.place.line });
        }
        let logical = json!([{ "decoratedName": finding.function, "kind": "function" }]);
        json!({
            "ruleId": finding.kind.name(),
            "level": "warning",
            "message": message(&with_notes(finding)),
            "locations": [{ "physicalLocation": physical, "logicalLocations": logical }],
            "properties": { "pass": finding.pass },
        })
    };
    let failures = report.failures.iter().map(|failure| {
        json!({ "level": "error", "message": message(&format!("{}: {}", failure.file.display(), failure.message)) })
    });
    let gaps = report.gaps.iter().map(|gap| json!({ "level": "note", "message": message(&describe_gap(gap)) }));
    let rules: Value = Kind::ALL.iter().map(rule).collect();
    let run = json!({
        "tool": { "driver": { "name": "backedge", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
        "invocations": [{
            "executionSuccessful": report.failures.is_empty(),
            "toolExecutionNotifications": failures.chain(gaps).collect::<Value>(),
        }],
        "results": report.findings.iter().map(result).collect::<Value>(),
    });
    let schema = "https://json.schemastore.org/sarif-2.1.0.json";
    format!("{:#}\n", json!({ "$schema": schema, "version": "2.1.0", "runs": [run] }))
}

fn with_notes(finding: &Finding) -> String {
    finding.notes.iter().fold(finding.message.clone(), |message, note| format!("{message}; {note}"))
}

/// In SARIF's plain text, square brackets make a link and braces a placeholder.
fn message(text: &str) -> Value {
    let escapes = [("\\", "\\\\"), ("[", "\\["), ("]", "\\]"), ("{", "{{"), ("}", "}}")];
    json!({ "text": escapes.iter().fold(text.to_owned(), |text, (plain, escaped)| text.replace(plain, escaped)) })
}

/// Code scanning matches files by their paths from the root of the checkout, which is where it runs the audit.
fn uri(file: &Path) -> String {
    let file = std::env::current_dir().ok().and_then(|here| file.strip_prefix(here).ok()).unwrap_or(file);
    let scheme = if file.is_absolute() { "file://" } else { "" };
    format!("{scheme}{}", percent_encode(file.as_os_str().as_encoded_bytes(), RESERVED))
}
