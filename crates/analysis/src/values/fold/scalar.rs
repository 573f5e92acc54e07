//! Folding one lane.

use backedge_ir::eval::float::{self, Float};
use backedge_ir::eval::wide::{self, Wide};
use backedge_ir::eval::{Fault, int};
use backedge_ir::{BinaryOp, CastOp, Constant, Flags, FloatKind, Function, Int, Intrinsic, Module, Op, Type, Value};
use smallvec::SmallVec;

/// Arithmetic on wider integers takes too long to be worth it.
const WIDTH_BUDGET: u32 = 4096;

/// A scalar float constant, or the one that fills a vector.
pub fn float_constant(module: &Module, value: Value) -> Option<Float> {
    let element = module.splat_element(value)?;
    let &Constant::Float(bits) = module.constant(element)? else { return None };
    let kind = module.float_kind(module.constant_type(element))?;
    Float::new(kind, bits).filter(|_| kind != FloatKind::X86Fp80 || is_canonical_x87(bits))
}

/// Whether the explicit integer bit agrees with the exponent. Processors and libraries disagree on what the other
/// encodings are, so nothing is folded for them.
fn is_canonical_x87(bits: u128) -> bool {
    let (has_integer_bit, exponent) = (bits >> 63 & 1 == 1, bits >> 64 & 0x7fff);
    has_integer_bit == (exponent != 0)
}

fn wide_constant(module: &Module, value: Value) -> Option<Wide> {
    let width = module.int_width(module.constant_type(value)).filter(|&width| width <= WIDTH_BUDGET)?;
    match module.constant(value)? {
        Constant::Int(int) => Some((*int).into()),
        Constant::WideInt(bits) => Some(Wide::new(width, &bits.clone().into())),
        _ => None,
    }
}

/// Refuses a subnormal in a function that may flush it to zero.
fn portable(func: &Function, number: Float) -> Option<Float> {
    let may_flush = |key| func.module.string_attr(func.header().attributes.function, key).is_some();
    (!number.is_subnormal() || !["denormal-fp-math", "denormal-fp-math-f32"].into_iter().any(may_flush))
        .then_some(number)
}

fn or_poison(module: &Module, ty: Type, result: Result<Value, Fault>) -> Value {
    result.unwrap_or_else(|_| module.poison(ty))
}

fn float_result(func: &Function, flags: Flags, ty: Type, operands: &[Float], result: Float) -> Option<Value> {
    let result = portable(func, result)?;
    let is_broken = operands.iter().chain([&result]).any(|it| it.checked(flags).is_err());
    Some(if is_broken { func.module.poison(ty) } else { func.module.const_float(ty, result.bits()) })
}

pub(super) fn operation(func: &Function, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Option<Value> {
    let module = func.module;
    let number = |value| portable(func, float_constant(module, value)?);
    let result = match (op, operands) {
        (Op::Select, &[condition, a, b]) => Ok(if module.int(condition)?.is_one() { a } else { b }),
        _ if operands.iter().any(|&it| it.is_poison()) => Err(Fault::Poison),
        (Op::Cast(op), &[value]) => return cast(func, op, flags, ty, value),
        (Op::FNeg, &[a]) => return float_result(func, flags, ty, &[], float_constant(module, a)?.negated()),
        (Op::Binary(op), &[a, b]) if op.is_float() => {
            let (a, b) = (number(a)?, number(b)?);
            return float_result(func, flags, ty, &[a, b], float::binary(op, a, b));
        }
        (Op::FCmp(predicate), &[a, b]) => Ok(predicate.accepts(number(a)?.compare(number(b)?)).into()),
        (Op::Binary(op), &[a, b]) => match module.int(a).zip(module.int(b)) {
            Some((a, b)) => int::binary(op, flags, a, b).map(|it| module.const_int(it)),
            None if operands.iter().any(|&it| it.is_undef_or_poison()) => Ok(with_undef(module, op, ty, b)),
            None => wide::binary(op, flags, &wide_constant(module, a)?, &wide_constant(module, b)?)
                .map(|it| module.const_big(ty, &it.unsigned())),
        },
        (Op::ICmp(predicate), &[a, b]) => match module.int(a).zip(module.int(b)) {
            Some((a, b)) => int::compare(predicate, flags, a, b).map(Value::from),
            None => {
                wide::compare(predicate, flags, &wide_constant(module, a)?, &wide_constant(module, b)?).map(Value::from)
            }
        },
        _ => return None,
    };
    Some(or_poison(module, ty, result))
}

/// A result that an integer operation with an undef operand can have, whatever the other is.
pub fn with_undef(module: &Module, op: BinaryOp, ty: Type, right: Value) -> Value {
    use BinaryOp::*;
    match op {
        Add | Sub => module.undef(ty),
        Or => module.const_signed(ty, -1),
        UDiv | SDiv | URem | SRem | Shl | LShr | AShr if right.is_undef_or_poison() => module.poison(ty),
        _ => module.const_zero(ty),
    }
}

fn cast(func: &Function, op: CastOp, flags: Flags, ty: Type, value: Value) -> Option<Value> {
    use CastOp::*;
    let module = func.module;
    let narrow_width = module.int_width(ty).filter(|&width| width <= Int::MAX_WIDTH);
    let number = || portable(func, float_constant(module, value)?);
    let result = match (op, module.constant(value)?) {
        (Trunc | PtrToInt | IntToPtr, Constant::Undef)
            if module.size_in_bits(ty) <= module.size_in_bits(func.ty(value)) =>
        {
            Ok(module.undef(ty))
        }
        (AddrSpaceCast | BitCast | PtrToAddr, _) => return None,
        (_, Constant::Undef) => Ok(module.const_zero(ty)),
        (Trunc | ZExt | SExt, _) => match module.int(value).zip(narrow_width) {
            Some((value, width)) => int::resize(op, flags, value, width).map(|it| module.const_int(it)),
            None => {
                let width = module.int_width(ty).filter(|&width| width <= WIDTH_BUDGET)?;
                wide::resize(op, flags, &wide_constant(module, value)?, width)
                    .map(|it| module.const_big(ty, &it.unsigned()))
            }
        },
        (FpTrunc | FpExt, _) => return float_result(func, flags, ty, &[], number()?.convert(module.float_kind(ty)?)?),
        (FpToSi | FpToUi, _) => number()?.to_int(narrow_width?, op == FpToSi).map(|it| module.const_int(it)),
        (SiToFp | UiToFp, _) => {
            Ok(module
                .const_float(ty, Float::from_int(module.float_kind(ty)?, module.int(value)?, op == SiToFp)?.bits()))
        }
        (PtrToInt | IntToPtr, _) => Ok(pointer_cast(module, op, ty, value)?),
    };
    Some(or_poison(module, ty, result))
}

pub(super) fn pointer_cast(module: &Module, op: CastOp, ty: Type, value: Value) -> Option<Value> {
    let pointer = if op == CastOp::IntToPtr { ty } else { module.constant_type(value) };
    let (space, layout) = (module.address_space(pointer)?, module.data_layout());
    match module.constant(value)? {
        _ if !layout.is_integral(space) || !layout.is_known => None,
        _ if module.is_zero(value) => Some(module.const_zero(ty)),
        // Expressions stay shallow, since only a plain number is ever made a pointer.
        Constant::Expression(_) if op == CastOp::IntToPtr => None,
        Constant::Expression(it) if it.op == Op::Cast(CastOp::IntToPtr) => {
            let address = module.int(it.operands[0]).filter(|_| layout.pointer_bits(space) <= Int::MAX_WIDTH)?;
            Some(module.const_big(ty, &address.resize_unsigned(layout.pointer_bits(space)).unsigned().into()))
        }
        _ => Some(module.const_expression(Op::Cast(op), Flags::empty(), ty, &[value])),
    }
}

pub(super) fn intrinsic(
    func: &Function,
    intrinsic: Intrinsic,
    flags: Flags,
    ty: Type,
    arguments: &[Value],
) -> Option<Value> {
    let module = func.module;
    let width = || module.int_width(ty).filter(|&width| width <= Int::MAX_WIDTH);
    let number = |&value: &Value| portable(func, float_constant(module, value)?);
    match (intrinsic, arguments) {
        (Intrinsic::FpToSiSat | Intrinsic::FpToUiSat, [value]) => {
            Some(module.const_int(number(value)?.to_int_saturating(width()?, intrinsic == Intrinsic::FpToSiSat)))
        }
        (Intrinsic::IsFpClass, [value, mask]) if ty == Type::I1 => {
            Some((module.int(*mask)?.unsigned() & u128::from(number(value)?.class()) != 0).into())
        }
        _ if module.float_kind(ty).is_some() => {
            let numbers: SmallVec<[Float; 3]> = arguments.iter().map(number).collect::<Option<_>>()?;
            float_result(func, flags, ty, &numbers, float::intrinsic(intrinsic, &numbers)?)
        }
        _ => {
            let ints: SmallVec<[Int; 3]> = arguments.iter().map(|&it| module.int(it)).collect::<Option<_>>()?;
            Some(or_poison(module, ty, int::intrinsic(intrinsic, &ints, width()?)?.map(|it| module.const_int(it))))
        }
    }
}
