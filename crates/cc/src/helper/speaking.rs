//! Saying what has become of the requests, through the compiler that we run in.

use std::fmt::Write;
use std::io;
use std::path::Path;

use backedge_toolchain::excerpt::excerpt;
use regex_lite::Regex;
use rustc_hash::FxHashSet;

use super::Session;
use super::protocol::{Command, Diagnostic, Place};
use crate::invocation::Errand;
use crate::messages::dropped;
use crate::messages::ledger::{Asked, SourceLoop, Verdict};
use crate::messages::second_run::{self, Context};

impl Session<'_> {
    fn outside<T>(&mut self, work: impl FnOnce(&mut second_run::SecondRun, &mut Context, &mut [SourceLoop]) -> T) -> T {
        let shim = &mut self.shim;
        let mut is_alive = || {
            shim.order(&Command::Wait);
            shim.flush().is_ok()
        };
        let mut context = Context { invocation: &self.invocation, start: &self.start, is_alive: &mut is_alive };
        work(&mut self.second_run, &mut context, &mut self.ledger)
    }

    pub(super) fn warn_of_dropped_pragmas(&mut self) -> io::Result<()> {
        let is_first_look = !self.start.is_link && self.invocation.errand.is_none();
        if !is_first_look || self.invocation.is_silenced() || !dropped::may_be_in(&self.start.source, &self.invocation)
        {
            return Ok(());
        }
        let warnings = self.outside(|run, context, _| {
            let openmp = run.openmp(context);
            run.statements(context).iter().flat_map(|it| dropped::warnings(it, openmp)).collect::<Vec<_>>()
        });
        let mut said = FxHashSet::default();
        for (place, text) in warnings.iter().filter(|&it| said.insert(it)) {
            self.warn("", Some(place), text);
        }
        Ok(())
    }

    /// Gives the ledger its positions and spellings.
    pub(super) fn find_written_pragmas(&mut self) -> io::Result<()> {
        if !self.start.is_link && self.invocation.errand.is_none() {
            self.outside(|run, context, ledger| run.complete(context, ledger));
        }
        self.shim.flush()
    }

    pub(super) fn conclude(&mut self) -> io::Result<()> {
        if let Some(errand) = self.invocation.errand {
            self.shim.order(&Command::Print { text: &second_run::findings(&self.ledger, errand == Errand::Reasons) });
            return Ok(());
        }
        let (options, is_silenced) = (self.invocation.options, self.invocation.is_silenced());
        let is_told = |asked: &Asked| asked.verdict.reason().is_some() || self.unchecked_because(asked).is_some();
        if !options.report_hints && (is_silenced || !self.ledger.iter().flat_map(|it| &it.asked).any(is_told)) {
            return Ok(());
        }
        self.find_written_pragmas()?;
        let mut ledger = std::mem::take(&mut self.ledger);
        ledger.sort_by(|a, b| a.place.cmp(&b.place));
        // The instances of a template often have the same to say.
        let (mut said, mut report, mut has_warned) = (FxHashSet::default(), String::new(), false);
        for (source, asked) in ledger.iter().flat_map(|source| source.asked.iter().map(move |it| (source, it))) {
            let (place, pragma) = (self.place_of(source), asked.spelling());
            let mut is_news = |text: &str| {
                let function = source.place.is_none().then_some(&source.function);
                !is_silenced && !source.is_silenced && said.insert((&source.place, function, text.to_owned()))
            };
            if let Some(reason) = asked.verdict.reason() {
                let text = format!("'{pragma}' is not obeyed on this loop: {}", self.demangled(&reason.text)?);
                if is_news(&text) {
                    self.warn(&source.function, source.place.as_ref(), &text);
                    has_warned = true;
                }
            } else if let Some(why) = self.unchecked_because(asked).filter(|why| is_news(&format!("{pragma}{why}"))) {
                self.shim
                    .order(&Command::Print { text: &format!("{place}: note: '{pragma}' is not checked: {why}\n") });
            }
            if options.report_hints {
                let function: String = self.shim.ask(&Command::Demangle { text: &source.function })?;
                let verdict = self.demangled(&asked.verdict.to_string())?;
                _ = writeln!(report, "hint: {place}: in function '{function}': {pragma}: {verdict}");
            }
        }
        self.shim.order(&Command::Print { text: &report });
        if has_warned && self.speaks_itself() && options.strict {
            self.shim.order(&Command::Fail { text: "a loop pragma is not obeyed" });
        }
        Ok(())
    }

    /// Why `--strict` cannot vouch for a request.
    fn unchecked_because(&self, asked: &Asked) -> Option<&'static str> {
        match asked.verdict {
            _ if !self.invocation.options.strict => None,
            Verdict::PassedOn(Verdict::AT_LINK) if self.invocation.serves_link || asked.request.only_forbids() => None,
            Verdict::PassedOn(why) | Verdict::Waived(why) => Some(why),
            _ => None,
        }
    }

    fn place_of(&self, source: &SourceLoop) -> String {
        source.place.as_ref().map_or_else(|| self.start.source.clone(), Place::to_string)
    }

    /// A linker has no diagnostics that editors know.
    fn speaks_itself(&self) -> bool {
        self.start.is_link && self.invocation.serves_link
    }

    fn warn(&mut self, function: &str, place: Option<&Place>, text: &str) {
        if !self.speaks_itself() {
            let (kind, name) = (Diagnostic::Warning, "NotObeyed");
            return self.shim.order(&Command::Say { kind, pass: "", name, function, place, text });
        }
        let (severity, flag) = if self.invocation.options.strict { ("error", "-Werror,") } else { ("warning", "") };
        let shown = place.and_then(|it| excerpt(Path::new(&it.file), it.line, it.column)).unwrap_or_default();
        let place = place.map_or_else(|| self.start.source.clone(), Place::to_string);
        self.shim
            .order(&Command::Print { text: &format!("{place}: {severity}: {text} [{flag}-Wpass-failed]\n{shown}") });
    }

    fn demangled(&mut self, text: &str) -> io::Result<String> {
        static MANGLED: std::sync::LazyLock<Regex> = std::sync::LazyLock::new(|| {
            Regex::new(r"\b_[ZR][\w.$]+|\?[\w?@$]+@[\w?@$]+").expect("the pattern is valid")
        });
        let mut plain = text.to_owned();
        for name in MANGLED.find_iter(text).map(|found| found.as_str()) {
            plain = plain.replacen(name, &self.shim.ask::<String>(&Command::Demangle { text: name })?, 1);
        }
        Ok(plain)
    }
}
