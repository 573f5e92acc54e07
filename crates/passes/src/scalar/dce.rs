//! `dce`: removes instructions that have no use and no effect, and then those that only they used.
//!
//! It leaves cycles of dead instructions and all control flow to `adce`.

use backedge_ir::Function;

use crate::context::Context;

pub fn run(func: &mut Function, _: &mut Context) {
    let dead: Vec<_> = func.all_insts().filter(|&inst| func.is_dead(inst)).collect();
    for inst in dead {
        func.remove_if_dead(inst);
    }
}
