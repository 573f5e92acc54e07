//! Warnings about requests, in clang's form and under its flags, and the report of all verdicts.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::severity::{DiagnosticPragmas, Severity, severity};
use super::source_loops::{Extent, SourceLoops, Verdict};
use super::{Options, Transcript};
use backedge_toolchain::clang::Job;
use backedge_toolchain::excerpt::excerpt;

pub struct Messages<'a> {
    pub job: &'a Job,
    pub options: Options,
    pub pragmas: DiagnosticPragmas,
}

impl Messages<'_> {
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
        let by_pragma = extent.and_then(|it| self.pragmas.at(&it.start.file, it.start.line));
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
        let input = Path::new(self.job.input().unwrap_or_default());
        let path = if is_here && input != whole { extent.start.file.clone().into() } else { whole };
        // `-ffile-prefix-map` renames files in debug info, but not in messages.
        if !path.exists() && path.file_name() == input.file_name() { input.into() } else { path }
    }
}
