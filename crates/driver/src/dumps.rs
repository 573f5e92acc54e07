//! Printing functions around passes.

use backedge_ir::Function;
use backedge_passes::context::{Context, PassFilter};

use crate::run::Runner;

impl Runner<'_> {
    fn text_to_print(&self, func: &Function) -> Option<String> {
        let names = &self.settings.printed_functions;
        let is_wanted = names.is_empty() || names.iter().any(|name| *name == func.name() || name == "*");
        is_wanted.then(|| String::from_utf8_lossy(&self.writer.function_text(func)).into_owned())
    }

    fn dump(&self, accepts: &Option<PassFilter>, when: &str, func: &Function, cx: &mut Context) {
        let name = cx.pass;
        if let Some(text) = accepts.as_ref().filter(|accepts| accepts(name)).and_then(|_| self.text_to_print(func)) {
            cx.print(format!("; *** IR Dump {when} {name} on {} ***{text}", func.name()));
        }
    }

    pub fn dump_at_start(&self, func: &Function) -> Option<String> {
        let text = self.settings.print_changed.then(|| self.text_to_print(func))??;
        Some(format!("; *** IR Dump At Start of {} ***{text}\n", func.name()))
    }

    /// Returns the text to compare with afterwards, if changes are printed.
    #[inline]
    pub fn dump_before(&self, func: &Function, cx: &mut Context) -> Option<String> {
        self.dump(&self.settings.print_before, "Before", func, cx);
        self.settings.print_changed.then(|| self.text_to_print(func))?
    }

    #[inline]
    pub fn dump_after(&self, func: &Function, before: Option<String>, cx: &mut Context) {
        self.dump(&self.settings.print_after, "After", func, cx);
        if let Some(text) = before.and_then(|before| self.text_to_print(func).filter(|after| *after != before)) {
            cx.print(format!("; *** IR Dump After {} on {} ***{text}", cx.pass, func.name()));
        }
    }
}
