//! What a pass is given besides its function: its options, and ways to say what it did.

mod progress;
mod remarks;
mod report;
mod verdicts;

use std::fmt::Display;

use backedge_ir::{Function, Hints, Inst, SourceLocation};
pub use backedge_nest::obstacle::{Mention, Obstacle};
pub use backedge_nest::plan::Processor;
pub use progress::Progress;
pub use remarks::{Remark, RemarkKind};
pub use report::Report;
pub use verdicts::{Deed, Verdict, Verdicts};

/// Chooses passes by name.
pub type PassFilter = Box<dyn Fn(&str) -> bool + Sync>;

/// The flags that passes themselves look at.
#[derive(Default)]
pub struct PassSettings {
    pub statistics: bool,
    /// The passes whose remarks are printed, for each [`RemarkKind`].
    pub printed_remarks: [Option<PassFilter>; 3],
    /// Keeps all remarks in the [`Report`].
    pub record_remarks: bool,
    /// Unrolls loops that have no request by this count.
    pub unroll_count: Option<u32>,
    /// Jams nests that have no request, where that shares a load.
    pub allow_unroll_and_jam: bool,
    /// Jams nests that have no request by this count, shared loads or not.
    pub unroll_and_jam_count: Option<u32>,
    /// Prints what `loop-nest` has made of each nest, or what stands in the way.
    pub explain_nests: bool,
    /// Marks where each nest of `loop-nest` begins and ends, for the compiler around us to make a function of it.
    pub mark_nests: bool,
    /// What the compiler around us knows of the target. It overrules the function's attributes.
    pub processor: Option<Processor>,
}

pub struct Context<'a> {
    pub pass: &'static str,
    /// What stands in `pass<…>`.
    pub options: &'a [String],
    pub settings: &'a PassSettings,
    pub report: &'a mut Report,
    pub progress: &'a mut Progress,
    /// The function's place among the module's definitions.
    pub function_number: usize,
}

impl Context<'_> {
    /// True for `pass<name>`, false for `pass<no-name>`.
    pub fn flag(&self, name: &str) -> Option<bool> {
        let last = self.options.iter().rfind(|option| option.strip_prefix("no-").unwrap_or(option) == name)?;
        Some(last == name)
    }

    pub fn has_options(&self) -> bool {
        !self.options.is_empty()
    }

    /// The number in `pass<name=number>`.
    pub fn number(&self, name: &str) -> Option<u64> {
        self.options.iter().rev().find_map(|option| option.strip_prefix(name)?.strip_prefix('=')?.parse().ok())
    }

    /// Adds to a figure of `-stats`. The description is a plural, such as "allocas promoted".
    #[inline]
    pub fn count(&mut self, description: &'static str, count: usize) {
        if self.settings.statistics && count > 0 {
            match self.report.statistics.last_mut() {
                Some((key, total)) if *key == (self.pass, description) => *total += count,
                _ => self.report.statistics.push(((self.pass, description), count)),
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
        self.settings.printed_remarks[kind as usize].as_ref().is_some_and(|accepts| accepts(self.pass))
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
            self.diagnose("remark", func, location.as_ref(), format!("{message} [{}]", self.pass));
        }
        if self.settings.record_remarks {
            let (pass, function) = (self.pass, func.name().into_owned());
            self.report.remarks.push(Remark { kind, pass, name, function, location, message });
        }
    }

    /// Tells the user of a request that cannot be met.
    pub fn warn(&mut self, func: &Function, location: Option<&SourceLocation>, message: impl Display) {
        self.diagnose("warning", func, location, message);
    }

    /// Says what became of the requests among `hints` that are for the verdict's transformation. A refusal is a warning too.
    pub fn answer_request(&mut self, func: &Function, hints: &Hints, verdict: &Verdict) {
        self.report.verdicts.record(func.module, hints, verdict);
        if !verdict.is_met() {
            self.warn(func, hints.location(func.module).as_ref(), verdict);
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
