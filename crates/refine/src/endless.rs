//! Whether a run that has used up its steps would ever have ended.

use backedge_ir::{Block, EntitySet, Function, Inst, Op};

/// Whether nothing can be seen of a function from this block on: no path leaves it, calls or makes a volatile access.
///
/// The interpreter finds a loop whose state repeats. This also finds one that counts, once a pass has folded its exit away.
pub fn is_trapped(func: &Function, start: Block) -> bool {
    let is_silent = |inst: Inst| match func.op(inst) {
        Op::Return | Op::Resume | Op::Unreachable => false,
        op => op.call_site().is_none() && op.access().is_none_or(|access| !access.volatile),
    };
    let (mut seen, mut pending) = (EntitySet::new(), vec![start]);
    while let Some(block) = pending.pop() {
        if !func.insts(block).all(is_silent) {
            return false;
        }
        let terminator = func.terminator(block);
        let condition = (func.op(terminator) == Op::Branch).then(|| func.module.int(func.operand(terminator, 0)));
        let taken = condition.flatten().map(|truth| usize::from(truth.unsigned() == 0));
        for (position, next) in func.successors(block).enumerate() {
            if taken.is_none_or(|taken| taken == position) && !seen.contains(next) {
                seen.insert(next);
                pending.push(next);
            }
        }
    }
    true
}
