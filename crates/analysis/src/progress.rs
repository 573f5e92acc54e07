//! The must-progress rule: a cycle with no effect may be assumed to end.

use backedge_ir::{Attr, Function, Inst, Intrinsic, Loop, LoopForest, Op};

/// Whether the rule covers every cycle of the function, irreducible ones too.
pub fn function_must_progress(func: &Function) -> bool {
    func.has_attr(Attr::MustProgress) || func.has_attr(Attr::WillReturn)
}

/// Whether the rule covers this loop. A loop's own promise says nothing of the cycles inside it, and is seen only once
/// hints have been lifted.
pub fn loop_must_progress(func: &Function, loops: &LoopForest, id: Loop) -> bool {
    function_must_progress(func)
        || (func.hints_are_lifted() && func.loop_hints(loops.header(id)).must_progress(func.module))
}

/// Whether the instruction keeps its loop alive, whatever becomes of its result.
pub fn keeps_loop_alive(func: &Function, inst: Inst) -> bool {
    match func.op(inst) {
        op if op.is_plain_branch() => false,
        // These may be used outside the loop with no phi to show it.
        Op::Alloca { .. } => true,
        _ if func.module.is_token_like(func.ty(inst)) => true,
        _ => func.has_side_effects(inst) && func.intrinsic(inst) != Some(Intrinsic::Assume),
    }
}
