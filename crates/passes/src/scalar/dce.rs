//! `dce`: removes instructions that have no use and no effect, and then those that only they used.
//!
//! It leaves cycles of dead instructions and all control flow to `adce`.

use backedge_ir::Function;

use crate::context::Context;
use crate::utils::dead_code::remove_dead_code;

pub fn run(func: &mut Function, _: &mut Context) {
    remove_dead_code(func);
}
