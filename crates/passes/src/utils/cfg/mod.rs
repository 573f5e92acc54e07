//! What `simplifycfg` and `jump-threading` share: a graph under edit, deciding branches, and threading edges past them.

mod blocks;
mod decide;
mod escapes;
pub mod graph;
mod thread;

use backedge_ir::{Function, Inst};
pub use decide::{Decider, chosen_edge};
pub use escapes::{EscapeSearch, escaping_values};
pub use thread::{Threading, is_cheap_to_copy};

use crate::context::Context;

/// A kind of change: its name as a remark, its message, and its line in the statistics.
pub struct Change(pub &'static str, pub &'static str, pub &'static str);

impl Change {
    pub fn report(&self, cx: &mut Context, func: &Function, at: Inst) {
        cx.passed(func, at, self.0, || self.1.into());
        cx.count(self.2, 1);
    }
}
