//! Operations whose operands are all constants. [`eval`](backedge_ir::eval) does the arithmetic; this adds undef and
//! poison, vectors, aggregates and addresses. An operation that would be undefined behaviour folds to poison.

mod library;
mod memory;
mod scalar;

use backedge_ir::{CastOp, Constant, Flags, Function, Int, Intrinsic, Module, Op, Type, Value, eval};
pub(super) use library::fold_library_call;
pub use library::library_name;
pub use memory::{fold_load, read_constant};
pub(super) use scalar::{float_constant, with_undef};
use smallvec::SmallVec;

use super::pointers::Address;

/// No constant with more members is taken apart or built.
pub(super) const MEMBER_BUDGET: u64 = 256;

type Members = SmallVec<[Value; 8]>;

pub(super) fn fold(func: &Function, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Option<Value> {
    let module = func.module;
    match (op, operands) {
        (Op::Cast(CastOp::BitCast), &[value]) if !module.is_pointer(module.scalar_type(ty)) => {
            read_constant(module, value, 0, ty)
        }
        (Op::Binary(_) | Op::FNeg | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Select, _) => {
            lane_by_lane(module, ty, operands, |ty, lanes| scalar::operation(func, op, flags, ty, lanes))
        }
        (Op::Gep(source), _) => address(func, source, flags, ty, operands),
        (Op::ExtractValue(indices), &[aggregate]) => {
            module.indices(indices).iter().try_fold(aggregate, |it, &index| module.const_member(it, index.into()))
        }
        (Op::InsertValue(indices), &[aggregate, member]) => {
            with_member(module, aggregate, module.indices(indices), member)
        }
        (Op::ExtractElement, &[vector, index]) => module.const_member(vector, module.int(index)?.to_u64()?),
        (Op::InsertElement, &[vector, element, index]) => {
            with_member(module, vector, &[module.int(index)?.unsigned().try_into().ok()?], element)
        }
        (Op::ShuffleVector, &[left, right, mask]) => {
            let sources: Members = members(module, left)?.into_iter().chain(members(module, right)?).collect();
            let lane = |&index: &Value| match module.int(index) {
                Some(index) => sources.get(usize::try_from(index.unsigned()).ok()?).copied(),
                // Up to LLVM 16, such a lane is undef and not poison.
                None => Some(module.undef(module.scalar_type(ty))),
            };
            Some(module.const_aggregate(ty, &members(module, mask)?.iter().map(lane).collect::<Option<Members>>()?))
        }
        _ => None,
    }
}

pub(super) fn fold_intrinsic(
    func: &Function,
    intrinsic: Intrinsic,
    flags: Flags,
    ty: Type,
    arguments: &[Value],
) -> Option<Value> {
    let module = func.module;
    match (intrinsic.checked_operation(), arguments) {
        (Some((op, signed)), &[a, b]) => {
            let (a, b) = (module.int(a)?, module.int(b)?);
            let result = module.const_int(eval::int::binary(op, Flags::empty(), a, b).ok()?);
            Some(module.const_aggregate(ty, &[result, eval::int::overflows(op, signed, a, b).into()]))
        }
        (_, &[value]) if intrinsic == Intrinsic::IsConstant => {
            matches!(module.constant(value)?, Constant::Int(_) | Constant::Float(_)).then_some(Value::TRUE)
        }
        (_, &[vector]) if module.is_vector(func.ty(vector)) && !module.is_vector(ty) => {
            let lanes: Option<Vec<Int>> = members(module, vector)?.iter().map(|&lane| module.int(lane)).collect();
            Some(module.const_int(eval::int::reduce(intrinsic, &lanes?)?))
        }
        _ => lane_by_lane(module, ty, arguments, |ty, lanes| scalar::intrinsic(func, intrinsic, flags, ty, lanes)),
    }
}

fn members(module: &Module, aggregate: Value) -> Option<Members> {
    let count = module.member_count(module.constant_type(aggregate)).filter(|&count| count <= MEMBER_BUDGET)?;
    (0..count).map(|index| module.const_member(aggregate, index)).collect()
}

/// Recursion is bounded: the reader refuses types that nest too deeply.
fn with_member(module: &Module, aggregate: Value, indices: &[u32], member: Value) -> Option<Value> {
    let Some((&index, rest)) = indices.split_first() else { return Some(member) };
    let mut members = members(module, aggregate)?;
    let slot = members.get_mut(index as usize)?;
    *slot = with_member(module, *slot, rest, member)?;
    Some(module.const_aggregate(module.constant_type(aggregate), &members))
}

/// An operand that is not a vector goes to every lane.
fn lane_by_lane(
    module: &Module,
    ty: Type,
    operands: &[Value],
    fold: impl Fn(Type, &[Value]) -> Option<Value>,
) -> Option<Value> {
    if !module.is_vector(ty) {
        return fold(ty, operands);
    }
    let element = module.scalar_type(ty);
    if let Some(splats) = operands.iter().map(|&it| module.splat_element(it)).collect::<Option<Members>>() {
        return Some(module.const_splat(ty, fold(element, &splats)?));
    }
    let lane = |index| {
        let pick = |&it: &Value| {
            if module.is_vector(module.constant_type(it)) { module.const_member(it, index) } else { Some(it) }
        };
        fold(element, &operands.iter().map(pick).collect::<Option<Members>>()?)
    };
    let count = module.member_count(ty).filter(|&count| count <= MEMBER_BUDGET)?;
    Some(module.const_aggregate(ty, &(0..count).map(lane).collect::<Option<Members>>()?))
}

/// One step in bytes from a base that is not itself a step, so that equal addresses are equal constants.
fn address(func: &Function, source: Type, flags: Flags, ty: Type, operands: &[Value]) -> Option<Value> {
    let module = func.module;
    let step = module.gep_offset(source, ty, operands[1..].iter().copied())?;
    let Address { base, offset, flags: inner } = Address::of(func, operands[0]);
    let is_step = matches!(module.constant(base), Some(Constant::Expression(it)) if matches!(it.op, Op::Gep(_)));
    if is_step || !step.scaled.is_empty() || !module.data_layout().is_known {
        return None;
    }
    let offset = module.const_signed(module.index_type(ty), offset.checked_add(step.constant)?.into());
    let flags = if (flags & inner).contains(Flags::INBOUNDS) { flags & inner } else { Flags::empty() };
    Some(if module.is_zero(offset) {
        base
    } else {
        module.const_expression(Op::Gep(Type::I8), flags, ty, &[base, offset])
    })
}
