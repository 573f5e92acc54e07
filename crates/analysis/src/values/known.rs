//! The bits and the range of a value, and whether it can be zero, from the few definitions behind it.

use backedge_ir::eval::int;
use backedge_ir::{
    Attr, AttrSet, AttrValue, BinaryOp, CastOp, Flags, Function, Inst, Int, Intrinsic, MdKind, Op, Value, ValueKind,
};

use super::patterns::{Patterns, both_orders, lane_width};
use super::{IntRange, KnownBits, pointers};

/// How many definitions deep a search goes.
const DEPTH_BUDGET: u32 = 5;
/// A phi with more operands says nothing.
const PHI_BUDGET: usize = 8;

/// `None` unless the value is an integer of at most 128 bits, or a vector of them.
pub fn known_bits(func: &Function, value: Value) -> Option<KnownBits> {
    Some(bits(func, value, lane_width(func, func.ty(value))?, DEPTH_BUDGET))
}

/// `None` unless the value is an integer of at most 128 bits, or a vector of them.
pub fn range_of(func: &Function, value: Value) -> Option<IntRange> {
    Some(range(func, value, lane_width(func, func.ty(value))?, DEPTH_BUDGET))
}

/// Whether an integer cannot be zero, or a pointer null, for a reason that its range may not show.
pub(super) fn is_non_zero(func: &Function, value: Value) -> bool {
    non_zero(func, value, DEPTH_BUDGET)
}

/// The range that a `!range` or a `range(…)` promises.
pub fn declared_range(func: &Function, value: Value) -> Option<IntRange> {
    let module = func.module;
    let of_attributes = |set: AttrSet| match module.attr_value(set, Attr::Range)? {
        AttrValue::Range(start, end) => Some(IntRange::half_open(module.int(start)?, module.int(end)?)),
        _ => None,
    };
    let range = match value.kind() {
        ValueKind::Constant => None,
        ValueKind::Argument(position) => of_attributes(func.argument_attributes(position)),
        ValueKind::Inst(inst) => match func.attached(inst, MdKind::Range) {
            Some(node) => {
                let pair = |at| {
                    let (start, end) = (module.md_int(node, 2 * at)?, module.md_int(node, 2 * at + 1)?);
                    (start.width() == end.width()).then(|| IntRange::half_open(start, end))
                };
                (1..module.md_operands(node).len() / 2)
                    .try_fold(pair(0)?, |all, at| Some(all.union(pair(at).filter(|it| it.width() == all.width())?)))
            }
            None => func.call(inst)?.result_attributes().into_iter().find_map(of_attributes),
        },
    };
    range.filter(|range| Some(range.width()) == lane_width(func, func.ty(value)))
}

/// The operands of a phi that are worth a look, and how deep. A cycle of phis would use up any budget to no avail.
fn phi_operands(func: &Function, phi: Inst, depth: u32) -> Option<(impl Iterator<Item = Value>, u32)> {
    (func.operand_count(phi) <= PHI_BUDGET).then(|| (func.operands(phi).filter(move |&it| it != phi), depth.min(2) / 2))
}

/// The start and the step of a phi that adds to itself, with the addition.
fn recurrence(func: &Function, phi: Inst) -> Option<(Value, Value, Value)> {
    let operands = (func.operand_count(phi) == 2).then(|| func.operand_array(phi))?;
    both_orders(operands).find_map(|(start, next)| Some((start, func.partner(next, BinaryOp::Add, phi.into())?, next)))
}

fn bits(func: &Function, value: Value, width: u32, depth: u32) -> KnownBits {
    if let Some(constant) = func.module.splat_int(value) {
        return KnownBits::constant(constant);
    }
    let computed = value.as_inst().filter(|_| depth > 0).and_then(|inst| computed_bits(func, inst, width, depth - 1));
    computed.or_else(|| declared_range(func, value).map(KnownBits::of_range)).unwrap_or(KnownBits::unknown(width))
}

fn computed_bits(func: &Function, inst: Inst, width: u32, depth: u32) -> Option<KnownBits> {
    let operand = |position| bits(func, func.operand(inst, position), width, depth);
    Some(match func.op(inst) {
        Op::Binary(op) => {
            let right = operand(1);
            if right.is_unknown() && matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Xor) {
                return None;
            }
            operand(0).binary(op, right)
        }
        Op::Cast(op @ (CastOp::Trunc | CastOp::ZExt | CastOp::SExt)) => {
            let source = func.operand(inst, 0);
            bits(func, source, lane_width(func, func.ty(source))?, depth).resize(op, width)
        }
        Op::Cast(CastOp::PtrToInt) => {
            KnownBits::low_zeros(width, pointers::alignment(func, func.operand(inst, 0))?.bytes().trailing_zeros())
        }
        Op::Select => Some(operand(2)).filter(|it| !it.is_unknown())?.either(operand(1)),
        Op::Phi => {
            let (operands, depth) = phi_operands(func, inst, depth)?;
            match recurrence(func, inst) {
                Some((start, step, _)) => {
                    let [start, step] = [start, step].map(|it| bits(func, it, width, depth).trailing_zeros());
                    KnownBits::low_zeros(width, start.min(step))
                }
                None => operands.map(|it| bits(func, it, width, depth)).reduce(KnownBits::either)?,
            }
        }
        Op::Call(_) => KnownBits::of_range(range(func, inst.into(), width, depth.min(2))),
        _ => return None,
    })
}

fn range(func: &Function, value: Value, width: u32, depth: u32) -> IntRange {
    if let Some(constant) = func.module.splat_int(value) {
        return IntRange::single(constant);
    }
    let computed = value.as_inst().filter(|_| depth > 0).and_then(|inst| match func.op(inst) {
        Op::Phi => phi_range(func, inst, width, depth - 1),
        _ => range_from_operands(func, inst, |it| Some(range(func, it, lane_width(func, func.ty(it))?, depth - 1))),
    });
    computed.or_else(|| declared_range(func, value)).unwrap_or(IntRange::full(width))
}

fn phi_range(func: &Function, phi: Inst, width: u32, depth: u32) -> Option<IntRange> {
    let (mut operands, depth) = phi_operands(func, phi, depth)?;
    let Some((start, step, next)) = recurrence(func, phi) else {
        let first = range(func, operands.next()?, width, depth);
        return operands.try_fold(first, |all, it| (!all.is_full()).then(|| all.union(range(func, it, width, depth))));
    };
    let start = range(func, start, width, depth);
    match func.module.splat_int(step).filter(|_| func.has_flags(next, Flags::NSW)) {
        Some(step) if step.is_negative() => Some(IntRange::inclusive(Int::signed_min(width), start.signed_max())),
        Some(_) => Some(IntRange::inclusive(start.signed_min(), Int::signed_max(width))),
        None => {
            func.has_flags(next, Flags::NUW).then(|| IntRange::inclusive(start.unsigned_min(), Int::all_ones(width)))
        }
    }
}

/// The range of an instruction other than a phi, given a way to get those of its operands.
pub fn range_from_operands(
    func: &Function,
    inst: Inst,
    range_of: impl Fn(Value) -> Option<IntRange>,
) -> Option<IntRange> {
    let operand = |position| range_of(func.operand(inst, position));
    let width = || lane_width(func, func.ty(inst));
    match func.op(inst) {
        Op::Binary(op) if !op.is_float() => Some(operand(0)?.binary(op, func.flags(inst), operand(1)?)),
        Op::Cast(op @ (CastOp::Trunc | CastOp::ZExt | CastOp::SExt)) => Some(operand(0)?.cast(op, width()?)),
        Op::Select => Some(operand(1)?.union(operand(2)?)),
        Op::ExtractValue(indices) if func.module.indices(indices) == [0] => {
            let (call, intrinsic) = func.intrinsic_of(func.operand(inst, 0))?;
            let ((op, _), [a, b]) = (intrinsic.checked_operation()?, func.operand_array(call));
            Some(range_of(a)?.binary(op, Flags::empty(), range_of(b)?))
        }
        Op::Call(_) => {
            let computed = intrinsic_range(func.intrinsic(inst)?, width()?, operand)?;
            Some(declared_range(func, inst.into()).map_or(computed, |declared| declared.intersect(computed)))
        }
        _ => None,
    }
}

fn intrinsic_range(intrinsic: Intrinsic, width: u32, operand: impl Fn(usize) -> Option<IntRange>) -> Option<IntRange> {
    use Intrinsic::*;
    let zero = Int::zero(width);
    match intrinsic {
        SMax | SMin | UMax | UMin | SAddSat | SSubSat | UAddSat | USubSat => {
            let signed = matches!(intrinsic, SMax | SMin | SAddSat | SSubSat);
            Some(operand(0)?.monotonic(signed, operand(1)?, |a, b| int::intrinsic(intrinsic, &[a, b], width)?.ok()))
        }
        Ctlz | Cttz | Ctpop => Some(IntRange::inclusive(zero, Int::new(width, width.into()))),
        Abs if operand(1)?.as_single() == Some(Int::one(1)) => Some(IntRange::inclusive(zero, Int::signed_max(width))),
        Abs => Some(IntRange::inclusive(zero, Int::signed_min(width))),
        SCmp | UCmp if width > 1 => Some(IntRange::inclusive(Int::all_ones(width), Int::one(width))),
        Expect => operand(0),
        _ => None,
    }
}

fn non_zero(func: &Function, value: Value, depth: u32) -> bool {
    if let Some(constant) = func.module.splat_int(value) {
        return !constant.is_zero();
    }
    if pointers::is_declared_non_null(func, value)
        || declared_range(func, value).is_some_and(|it| !it.contains(Int::zero(it.width())))
    {
        return true;
    }
    let Some((inst, op)) = func.definition(value).filter(|_| depth > 0) else { return false };
    let operand = |position| non_zero(func, func.operand(inst, position), depth - 1);
    let (flags, module) = (func.flags(inst), func.module);
    let keeps_bits = flags.intersects(Flags::NUW | Flags::NSW | Flags::EXACT);
    match op {
        Op::Gep(_) => {
            let stays_in_object = flags.contains(Flags::INBOUNDS) && !func.null_is_valid(func.ty(inst));
            (stays_in_object || flags.contains(Flags::NUW))
                && (operand(0) || func.gep_offset(inst).is_some_and(|it| it.scaled.is_empty() && it.constant != 0))
        }
        Op::Cast(CastOp::ZExt | CastOp::SExt) => operand(0),
        Op::Cast(CastOp::PtrToInt | CastOp::IntToPtr) => {
            let size = |ty| module.size_in_bits(module.scalar_type(ty));
            module.data_layout().is_known && size(func.ty(inst)) >= size(func.ty(func.operand(inst, 0))) && operand(0)
        }
        Op::Binary(BinaryOp::Or) => operand(1) || operand(0),
        Op::Binary(BinaryOp::Add) => flags.contains(Flags::NUW) && (operand(1) || operand(0)),
        Op::Binary(BinaryOp::Mul) => keeps_bits && operand(1) && operand(0),
        Op::Binary(BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr | BinaryOp::UDiv | BinaryOp::SDiv)
        | Op::Cast(CastOp::Trunc) => keeps_bits && operand(0),
        Op::Select => operand(1) && operand(2),
        Op::Phi => phi_operands(func, inst, depth - 1)
            .is_some_and(|(mut operands, depth)| operands.all(|it| non_zero(func, it, depth))),
        _ => false,
    }
}
