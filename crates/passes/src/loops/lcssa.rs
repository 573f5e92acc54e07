//! `lcssa`: makes each value that is defined in a loop reach the code outside only through phis in its exit blocks.
//!
//! The new phis merge copies of one value, so nothing changes but the names. Tokens cannot pass through phis, nor can
//! an `alloca` on its way to a lifetime marker; those uses stay.

use backedge_ir::Function;

use crate::context::Context;
use crate::utils::loop_form::close_loops;

pub fn run(func: &mut Function, cx: &mut Context) {
    cx.count("phis added", close_loops(func));
}
