//! Which instructions get a key, and which calls can stand for each other.

use backedge_ir::{Attr, Constant, Function, Inst, MdOperand, Op, ReadWrite, Tail, Value};

use crate::utils::key::Key;

/// `None` unless the result depends on nothing but the operands.
#[inline]
pub fn pure_key(func: &Function, inst: Inst) -> Option<Key> {
    let Op::Call(_) = func.op(inst) else { return Key::of(func, inst) };
    let is_pure = func.memory_access(inst) == ReadWrite::empty()
        || constrains_only(func, inst, &[b"fpexcept.strict", b"round.dynamic"]);
    is_pure.then(|| call_key(func, inst))?
}

/// `None` for a call that no other can stand for.
pub fn call_key(func: &Function, inst: Inst) -> Option<Key> {
    // A coroutine may resume on another thread, where even a call that reads nothing gives something else.
    let is_pinned = func.call(inst)?.site.tail == Some(Tail::Must) || func.has_attr(Attr::PresplitCoroutine);
    (!is_pinned && func.module.can_merge_values_of(func.ty(inst)))
        .then(|| Key::of_call(func, inst, func.operand_list(inst)))
}

/// Whether the earlier of two instructions with equal keys can replace the later.
pub fn can_stand_for(func: &Function, earlier: Inst, later: Inst) -> bool {
    let is_with_same_threads = || {
        func.block_of(earlier) == func.block_of(later) || !(func.is_convergent(later) || may_be_convergent(func, later))
    };
    match func.op(later).call_site() {
        None => func.same_meaning(earlier, later),
        Some(_) => func.same_operation(earlier, later) && is_with_same_threads(),
    }
}

/// An intrinsic that we do not know may be convergent without saying so, unless it is one of the floating-point operations.
fn may_be_convergent(func: &Function, inst: Inst) -> bool {
    func.call(inst).is_some_and(|call| call.is_unknown_intrinsic() && !call.has(Attr::Speculatable))
        && !constrains_only(func, inst, &[])
}

/// Whether this is a constrained floating-point operation in none of these modes.
fn constrains_only(func: &Function, inst: Inst, excluded: &[&[u8]]) -> bool {
    let module = func.module;
    let is_excluded = |operand| match module.constant(operand) {
        Some(&Constant::Metadata(MdOperand::String(mode))) => excluded.contains(&module.bytes(mode)),
        _ => false,
    };
    func.has_attr(Attr::StrictFp)
        && func.call(inst).is_some_and(|call| call.name().starts_with(b"llvm.experimental.constrained."))
        && !func.operands(inst).any(is_excluded)
}

/// Whether this is a guard that cannot fail, or an unused floating-point operation whose exceptions may be lost.
#[inline]
pub fn is_needless_call(func: &Function, inst: Inst, assumed: Option<Value>) -> bool {
    matches!(func.op(inst), Op::Call(_))
        && match assumed {
            Some(condition) => condition == Value::TRUE && func.intrinsic(inst).is_none(),
            None => func.use_count(inst) == 0 && constrains_only(func, inst, &[b"fpexcept.strict"]),
        }
}
