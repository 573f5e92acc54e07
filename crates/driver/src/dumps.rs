//! Printing functions around passes.

use backedge_ir::Function;
use backedge_passes::context::{Context, PassFilter};

use crate::run::Runner;

impl Runner<'_> {
    #[cold]
    fn text_to_print(&self, func: &Function) -> Option<String> {
        let names = &self.settings.printed_functions;
        let is_wanted = names.is_empty() || names.iter().any(|name| *name == func.name() || name == "*");
        is_wanted.then(|| String::from_utf8_lossy(&self.writer.function_text(func)).into_owned())
    }

    #[cold]
    fn dump(&self, accepts: &PassFilter, when: &str, func: &Function, cx: &mut Context) {
        let name = cx.pass;
        if let Some(text) = accepts(name).then(|| self.text_to_print(func)).flatten() {
            cx.print(format!("; *** IR Dump {when} {name} on {} ***{text}", func.name()));
        }
    }

    #[cold]
    fn dump_if_changed(&self, func: &Function, before: &str, cx: &mut Context) {
        if let Some(text) = self.text_to_print(func).filter(|after| after != before) {
            cx.print(format!("; *** IR Dump After {} on {} ***{text}", cx.pass, func.name()));
        }
    }

    pub fn dump_at_start(&self, func: &Function) -> Option<String> {
        let text = self.settings.print_changed.then(|| self.text_to_print(func))??;
        Some(format!("; *** IR Dump At Start of {} ***{text}\n", func.name()))
    }

    /// Returns the text to compare with afterwards, if changes are printed.
    #[inline]
    pub fn dump_before(&self, func: &Function, cx: &mut Context) -> Option<String> {
        if let Some(accepts) = &self.settings.print_before {
            self.dump(accepts, "Before", func, cx);
        }
        self.settings.print_changed.then(|| self.text_to_print(func))?
    }

    #[inline]
    pub fn dump_after(&self, func: &Function, before: Option<String>, cx: &mut Context) {
        if let Some(accepts) = &self.settings.print_after {
            self.dump(accepts, "After", func, cx);
        }
        if let Some(before) = before {
            self.dump_if_changed(func, &before, cx);
        }
    }
}
