//! `function-attrs`: writes down what a function's body shows of it, for its callers to use.
//!
//! It infers `memory`, `nounwind`, `willreturn`, `noreturn`, `nofree` and `nosync`; for pointer arguments, what is
//! captured, `readonly` and `readnone`; and `nonnull` for a result. Only a definition that is certain to be the one that
//! runs gets any. A call of the function itself adds nothing to what it does; other functions on a cycle with it are
//! taken by what their headers say so far.

mod arguments;
mod effects;

use backedge_analysis::values::simplify_op;
use backedge_ir::{Attr, Attribute, Edge, Flags, Function, Inst, IntPredicate, Op, Type, TypeData, Value};
use smallvec::SmallVec;

use super::Callees;
use crate::context::Context;

pub const OPTIONS: &[&str] = &["skip-non-recursive-function-attrs"];

pub fn run<'m>(func: &mut Function<'m>, callees: &Callees<'m>, cx: &mut Context) {
    let module = func.module;
    if !func.global().is_exact(module) || func.has_attr(Attr::Naked) || func.has_attr(Attr::PresplitCoroutine) {
        return;
    }
    let mut attributes = func.header().attributes.clone();
    let flags = proved_flags(func).into_iter().filter(|&attr| !func.has_attr(attr)).map(Attribute::flag);
    attributes.function = module.edit_attributes(attributes.function, |_| true, &flags.collect::<SmallVec<[_; 8]>>());
    effects::infer(func, &mut attributes);
    arguments::infer(func, &mut attributes, callees.knows_captures);
    if returns_non_null(func) {
        attributes.result = module.edit_attributes(attributes.result, |_| true, &[Attribute::flag(Attr::NonNull)]);
    }
    cx.count("functions given attributes", usize::from(attributes != func.header().attributes));
    func.set_proved_attributes(attributes);
}

fn calls_itself(func: &Function, inst: Inst) -> bool {
    func.call(inst).is_some_and(|call| call.target.is_some_and(|(id, _)| id == func.id) && call.site.bundles.is_empty())
}

fn proved_flags(func: &Function) -> SmallVec<[Attr; 5]> {
    let has_cycles = func.may_have_loops() && (!func.loops().is_empty() || func.loops().has_irreducible_cycle());
    let (mut unwinds, mut hangs, mut returns, mut frees, mut synchronizes) = (false, has_cycles, false, false, false);
    for inst in func.all_insts() {
        let op = func.op(inst);
        returns |= op == Op::Return;
        synchronizes |= matches!(op, Op::Fence(..)) || op.access().is_some_and(|access| !access.is_unordered());
        hangs |= func.is_volatile(inst);
        match func.call(inst) {
            None => unwinds |= func.may_unwind(inst),
            Some(_) if calls_itself(func, inst) => hangs = true,
            Some(call) => {
                unwinds |= func.may_unwind(inst) && !catches_all(func, inst);
                hangs |= !call.has(Attr::WillReturn);
                frees |= !call.has(Attr::NoFree) && func.memory_access(inst).writes();
                synchronizes |= !call.has(Attr::NoSync) && (call.intrinsic().is_none() || func.is_volatile(inst));
            }
        }
    }
    let broken = [
        (Attr::NoUnwind, unwinds),
        (Attr::WillReturn, hangs),
        (Attr::NoReturn, returns),
        (Attr::NoFree, frees),
        (Attr::NoSync, synchronizes),
    ];
    broken.into_iter().filter(|it| !it.1).map(|it| it.0).collect()
}

/// An exception goes past a landing pad that does not ask for it.
fn catches_all(func: &Function, call: Inst) -> bool {
    matches!(func.op(call), Op::Invoke(_)) && {
        let pad = func.first_non_phi(func.target(Edge::new(func.block_of(call), 1)));
        let takes_any = |clause: Value| match func.module.type_data(func.ty(clause)) {
            TypeData::Array { length, .. } => *length == 0,
            _ => clause.is_null(),
        };
        matches!(func.op(pad), Op::LandingPad { .. }) && func.operands(pad).any(takes_any)
    }
}

fn returns_non_null(func: &Function) -> bool {
    let (module, ty) = (func.module, func.signature().result);
    let is_non_null = |ret| {
        let operands = [func.operand(ret, 0), module.const_zero(ty)];
        simplify_op(func, Op::ICmp(IntPredicate::Ne), Flags::empty(), Type::I1, &operands) == Some(Value::TRUE)
    };
    let mut returns =
        func.blocks().map(|block| func.terminator(block)).filter(|&end| func.op(end) == Op::Return).peekable();
    module.is_pointer(ty)
        && !module.has_attr(func.header().attributes.result, Attr::NonNull)
        && returns.peek().is_some()
        && returns.all(is_non_null)
}
