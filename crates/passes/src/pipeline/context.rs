//! What a pass is given besides its function: its options, and ways to say what it did.

use std::fmt::Display;

use backedge_ir::{Function, Hints, Inst, SourceLocation};

use super::{Progress, Remark, RemarkKind, Report, Settings, Step};

pub struct Context<'a> {
    pub(super) step: &'a Step,
    pub settings: &'a Settings,
    pub(super) report: &'a mut Report,
    pub(crate) progress: &'a mut Progress,
    pub(super) function_number: usize,
}

impl Context<'_> {
    /// True for `pass<name>`, false for `pass<no-name>`.
    pub fn flag(&self, name: &str) -> Option<bool> {
        let last = self.step.options.iter().rfind(|option| option.strip_prefix("no-").unwrap_or(option) == name)?;
        Some(last == name)
    }

    pub fn has_options(&self) -> bool {
        !self.step.options.is_empty()
    }

    /// The number in `pass<name=number>`.
    pub fn number(&self, name: &str) -> Option<u64> {
        self.step.options.iter().rev().find_map(|option| option.strip_prefix(name)?.strip_prefix('=')?.parse().ok())
    }

    /// The function's place among the module's definitions.
    pub fn function_number(&self) -> usize {
        self.function_number
    }

    /// Adds to a figure of `-stats`. The description is a plural, such as "allocas promoted".
    #[inline]
    pub fn count(&mut self, description: &'static str, count: usize) {
        if self.settings.statistics && count > 0 {
            match self.report.statistics.last_mut() {
                Some((key, total)) if *key == (self.step.pass.name, description) => *total += count,
                _ => self.report.statistics.push(((self.step.pass.name, description), count)),
            }
        }
    }

    /// Whether anyone will read remarks of this kind, for one that takes work to explain.
    #[inline]
    pub fn wants(&self, kind: RemarkKind) -> bool {
        self.settings.record_remarks || self.prints(kind)
    }

    #[inline]
    fn prints(&self, kind: RemarkKind) -> bool {
        self.settings.printed_remarks[kind as usize].as_ref().is_some_and(|accepts| accepts(self.step.pass.name))
    }

    /// Says what was done at `at`, which may have been removed. `name` is one word in LLVM's style, such as `Hoisted`.
    #[inline]
    pub fn passed(&mut self, func: &Function, at: Inst, name: &'static str, message: impl FnOnce() -> String) {
        if self.wants(RemarkKind::Passed) {
            self.remark(RemarkKind::Passed, func, func.source_location(at), name, message());
        }
    }

    /// Says what was refused at `at`, and why.
    #[inline]
    pub fn missed(&mut self, func: &Function, at: Inst, name: &'static str, message: impl FnOnce() -> String) {
        if self.wants(RemarkKind::Missed) {
            self.remark(RemarkKind::Missed, func, func.source_location(at), name, message());
        }
    }

    pub fn remark(
        &mut self,
        kind: RemarkKind,
        func: &Function,
        location: Option<SourceLocation>,
        name: &'static str,
        message: String,
    ) {
        if self.prints(kind) {
            self.diagnose("remark", func, location.as_ref(), format!("{message} [{}]", self.step.pass.name));
        }
        if self.settings.record_remarks {
            let (pass, function) = (self.step.pass.name, func.name().into_owned());
            self.report.remarks.push(Remark { kind, pass, name, function, location, message });
        }
    }

    /// Tells the user of a request that cannot be met.
    pub fn warn(&mut self, func: &Function, location: Option<&SourceLocation>, message: impl Display) {
        self.diagnose("warning", func, location, message);
    }

    /// Says what became of the requests among `hints` whose names start with `family`. A refusal is a warning too.
    pub fn answer_request(&mut self, func: &Function, hints: &Hints, family: &str, outcome: Result<&str, &str>) {
        self.report.verdicts.record(func.module, hints, family, outcome);
        if let Err(refusal) = outcome {
            self.warn(func, hints.location(func.module).as_ref(), refusal);
        }
    }

    /// Reports an error, which makes the whole run fail.
    pub fn fail(&mut self, func: &Function, message: impl Display) {
        self.diagnose("error", func, None, message);
        self.report.failed = true;
    }

    fn diagnose(&mut self, severity: &str, func: &Function, location: Option<&SourceLocation>, message: impl Display) {
        let place = location.map(|location| format!("{location}: ")).unwrap_or_default();
        self.print(format_args!("{severity}: {place}in function '{}': {message}", func.name()));
    }

    /// Adds a line to what is printed on standard error.
    pub fn print(&mut self, line: impl Display) {
        self.report.log += &format!("{line}\n");
    }

    pub fn emit_file(&mut self, func: &Function, extension: &'static str, contents: String) {
        self.report.files.push((func.name().into_owned(), extension, contents));
    }
}
