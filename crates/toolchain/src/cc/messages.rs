//! Warnings about requests, in clang's form and under its flags, and the report of all verdicts.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::source_loops::{Extent, SourceLoops, Verdict};
use super::{Options, Transcript};
use crate::clang::Job;
use crate::excerpt::excerpt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Severity {
    Ignored,
    Warning,
    Error,
}

pub struct Messages<'a> {
    job: &'a Job,
    options: Options,
}

impl<'a> Messages<'a> {
    pub fn new(job: &'a Job, options: Options) -> Self {
        Self { job, options }
    }

    pub fn write(&self, loops: &SourceLoops, transcript: &mut Transcript) {
        let mut sources: Vec<_> = loops.hinted.iter().collect();
        sources.sort_by_key(|it| it.extent.as_ref().map(|it| (&it.start.file, it.start.line, it.start.column)));
        // The instances of a template often have the same to say.
        let (mut said, mut report) = (FxHashSet::default(), String::new());
        for (source, asked) in sources.iter().flat_map(|source| source.asked.iter().map(move |it| (source, it))) {
            let (place, request) = (self.place(source.extent.as_ref()), &asked.request);
            let verdict = match &asked.verdict {
                Verdict::Gone => "gone with its loop".into(),
                Verdict::PassedOn => "passed on to LLVM".into(),
                Verdict::Applied(how) => format!("applied: {how}"),
                Verdict::Refused(why) => {
                    let message = format!("'{request}' is not obeyed on this loop: {why}");
                    if said.insert((place.clone(), message.clone())) {
                        self.warn(source.extent.as_ref(), &message, transcript);
                    }
                    format!("refused: {why}")
                }
            };
            report += &format!("hint: {place}: in function '{}': {request}: {verdict}\n", source.function);
        }
        if self.options.report_hints {
            transcript.stderr.extend(report.into_bytes());
        }
    }

    fn warn(&self, extent: Option<&Extent>, message: &str, transcript: &mut Transcript) {
        let flags = self.job.flags().filter_map(|flag| flag[0].to_str());
        let source =
            extent.and_then(|it| Some((std::fs::read(Some(self.path(it)).filter(|it| it.is_file())?).ok()?, it)));
        let by_pragma = source.and_then(|(text, extent)| severity_by_pragmas(&text, extent.start.line));
        let (word, colour, flag) = match severity(flags, by_pragma, self.options.strict) {
            Severity::Ignored => return,
            Severity::Warning => ("warning", "\x1b[0;1;35m", "-Wpass-failed"),
            Severity::Error => {
                transcript.status = 1;
                ("error", "\x1b[0;1;31m", "-Werror,-Wpass-failed")
            }
        };
        let [bold, colour, plain] =
            ["\x1b[0;1m", colour, "\x1b[0m"].map(|code| if self.job.has("-fcolor-diagnostics") { code } else { "" });
        let mut text = format!("{bold}{}: {colour}{word}: {bold}{message} [{flag}]{plain}\n", self.place(extent));
        if let Some(extent) = extent.filter(|_| !self.job.has("-fno-caret-diagnostics")) {
            text += &excerpt(&self.path(extent), extent.start.line, extent.start.column).unwrap_or_default();
        }
        transcript.stderr.extend(text.into_bytes());
    }

    fn place(&self, extent: Option<&Extent>) -> String {
        match extent {
            Some(it) => format!("{}:{}:{}", self.path(it).display(), it.start.line, it.start.column.max(1)),
            None => self.job.input().unwrap_or_default().display().to_string(),
        }
    }

    /// Debug info splits a path where it leaves that of the working directory. This joins it again, as the user wrote it.
    fn path(&self, extent: &Extent) -> PathBuf {
        let whole = extent.directory.join(&extent.start.file);
        let is_here = self.job.after("-fdebug-compilation-dir=").is_some_and(|it| extent.directory == Path::new(it));
        if is_here && self.job.input() != Some(whole.as_os_str()) { extent.start.file.clone().into() } else { whole }
    }
}

/// As clang has it for `-Wpass-failed`, which is on by default. A pragma in the source outweighs all flags but `-w`.
fn severity<'a>(flags: impl Iterator<Item = &'a str>, by_pragma: Option<Severity>, strict: bool) -> Severity {
    let (mut is_on, mut all_are_errors, mut is_error) = (true, false, None);
    for flag in flags {
        match flag {
            "-w" => return Severity::Ignored,
            "-Wno-pass-failed" | "-Wno-everything" => is_on = false,
            "-Wpass-failed" => is_on = true,
            "-Werror" | "-Wno-error" => all_are_errors = flag == "-Werror",
            "-Werror=pass-failed" => (is_on, is_error) = (true, Some(true)),
            "-Wno-error=pass-failed" => is_error = Some(false),
            _ => {}
        }
    }
    let is_error = is_error.unwrap_or(all_are_errors);
    match by_pragma.unwrap_or(if !is_on {
        Severity::Ignored
    } else if is_error {
        Severity::Error
    } else {
        Severity::Warning
    }) {
        Severity::Warning if strict => Severity::Error,
        severity => severity,
    }
}

/// What the file's own `#pragma clang diagnostic` lines say of `-Wpass-failed` at a line.
fn severity_by_pragmas(source: &[u8], line: u64) -> Option<Severity> {
    let (mut current, mut saved) = (None, Vec::new());
    for text in String::from_utf8_lossy(source).lines().take(line as usize) {
        let words: Vec<&str> = text.trim_start().strip_prefix('#').unwrap_or_default().split_whitespace().collect();
        let ["pragma", "clang" | "GCC", "diagnostic", ref rest @ ..] = words[..] else { continue };
        match rest {
            ["push", ..] => saved.push(current),
            ["pop", ..] => current = saved.pop().unwrap_or(current),
            ["ignored", "\"-Wpass-failed\"", ..] => current = Some(Severity::Ignored),
            ["warning", "\"-Wpass-failed\"", ..] => current = Some(Severity::Warning),
            ["error", "\"-Wpass-failed\"", ..] => current = Some(Severity::Error),
            _ => {}
        }
    }
    current
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_count_as_they_do_for_clang() {
        for (flags, strict, expected) in [
            ("-Wall", false, Severity::Warning),
            ("-Wall", true, Severity::Error),
            ("-Werror", false, Severity::Error),
            ("-Wno-error=pass-failed -Werror", false, Severity::Warning),
            ("-Werror -Wno-pass-failed", true, Severity::Ignored),
            ("-Wno-pass-failed -Werror=pass-failed", false, Severity::Error),
            ("-w -Werror=pass-failed", false, Severity::Ignored),
        ] {
            assert_eq!(severity(flags.split(' '), None, strict), expected, "{flags}");
        }
    }

    #[test]
    fn a_diagnostic_pragma_holds_until_it_is_popped() {
        let source = b"#pragma clang diagnostic push\r\n# pragma GCC diagnostic ignored \"-Wpass-failed\"\r\nfor\r\n\
                       #pragma clang diagnostic pop\r\nfor";
        assert_eq!([3, 5].map(|line| severity_by_pragmas(source, line)), [Some(Severity::Ignored), None]);
    }
}
