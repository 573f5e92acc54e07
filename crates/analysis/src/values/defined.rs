//! Whether a value can be undef or poison, or is otherwise left open.

use backedge_ir::{Attr, BinaryOp, CastOp, Constant, Flags, Function, Inst, Intrinsic, MdKind, Op, Value, ValueKind};

/// How many definitions and members of constants are looked at.
const DEFINITION_BUDGET: u32 = 32;

/// Whether the value is known to be neither undef nor poison, in any part.
///
/// The answer may rest on a `noundef`, which speculating the instruction that bears it drops.
pub fn is_well_defined(func: &Function, value: Value) -> bool {
    search(func, value, &mut { DEFINITION_BUDGET })
}

fn search(func: &Function, value: Value, budget: &mut u32) -> bool {
    let module = func.module;
    let Some(rest) = budget.checked_sub(1) else { return false };
    *budget = rest;
    let promises = |set| {
        [Attr::NoUndef, Attr::Dereferenceable, Attr::DereferenceableOrNull].iter().any(|&it| module.has_attr(set, it))
    };
    match value.kind() {
        ValueKind::Argument(position) => promises(func.argument_attributes(position)),
        ValueKind::Constant => match module.constant(value) {
            Some(Constant::Undef | Constant::Poison) => false,
            Some(Constant::Splat(element)) => search(func, *element, budget),
            Some(Constant::Aggregate(members)) => members.iter().all(|&it| search(func, it, budget)),
            Some(Constant::Expression(it)) => {
                it.flags == Flags::empty()
                    && matches!(it.op, Op::Gep(_) | Op::Cast(CastOp::PtrToInt | CastOp::IntToPtr))
                    && it.operands.iter().all(|&it| search(func, it, budget))
            }
            _ => true,
        },
        ValueKind::Inst(inst) => {
            matches!(func.op(inst), Op::Freeze | Op::Alloca { .. })
                || func.attached(inst, MdKind::NoUndef).is_some()
                || func.call(inst).is_some_and(|call| call.result_attributes().into_iter().any(promises))
                || (!can_create_poison(func, inst)
                    && func.operands(inst).all(|operand| operand == inst || search(func, operand, budget)))
        }
    }
}

/// Whether folding the instruction foretells what it gives if it is left to run.
///
/// A licence, a fused or approximate function and the bits of a NaN each allow several results. Any of them may replace
/// the instruction, but none may be assumed of an instruction that stays.
pub fn is_predictable(func: &Function, inst: Inst) -> bool {
    let is_float = |value: Value| func.module.float_kind(func.module.scalar_type(func.ty(value))).is_some();
    let has_floats = || func.operands(inst).chain([inst.into()]).any(is_float);
    match func.op(inst) {
        Op::FCmp(_) => true,
        Op::Cast(CastOp::BitCast) => !is_float(func.operand(inst, 0)),
        Op::Call(_) => !has_floats() && func.intrinsic(inst) != Some(Intrinsic::IsConstant),
        _ => {
            !func.flags(inst).intersects(Flags::FAST - Flags::NNAN - Flags::NINF)
                && func.attached(inst, MdKind::FpMath).is_none()
        }
    }
}

/// Whether the result can be undef or poison when no operand is.
pub(super) fn can_create_poison(func: &Function, inst: Inst) -> bool {
    use Intrinsic::*;
    let is_total = match func.op(inst) {
        Op::Binary(BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr) => {
            func.module.splat_int(func.operand(inst, 1)).is_some_and(|it| it.unsigned() < it.width().into())
        }
        Op::Cast(op) => !matches!(op, CastOp::FpToSi | CastOp::FpToUi | CastOp::AddrSpaceCast),
        Op::Binary(_) | Op::FNeg | Op::ICmp(_) | Op::FCmp(_) | Op::Select | Op::Phi | Op::Gep(_) => true,
        Op::ExtractValue(_) | Op::InsertValue(_) => true,
        _ => func.intrinsic(inst).is_some_and(|it| {
            it.is_commutative() || it.checked_operation().is_some() || matches!(it, Ctpop | ByteSwap | Fshl | Fshr)
        }),
    };
    !is_total || func.has_poison_facts(inst)
}
