//! Sweeping up what a pass has left unused.

use backedge_ir::Function;

/// Removes the instructions that have no use and no effect, and then those that only they used.
pub fn remove_dead_code(func: &mut Function) {
    let dead: Vec<_> = func.all_insts().filter(|&inst| func.is_dead(inst)).collect();
    for inst in dead {
        func.remove_if_dead(inst);
    }
}
