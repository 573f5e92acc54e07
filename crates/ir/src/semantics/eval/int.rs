//! Operations on integers of at most 128 bits. [`wide`](super::wide) is the simple twin, for any width.

use super::{Fault, poison_if};
use crate::{BinaryOp, CastOp, Flags, Int, IntPredicate, Intrinsic};

/// Panics on a floating-point operation.
#[inline(always)]
pub fn binary(op: BinaryOp, flags: Flags, a: Int, b: Int) -> Result<Int, Fault> {
    use BinaryOp::*;
    let width = a.width();

    let exact = flags.contains(Flags::EXACT);
    let loses_bits = || exact && u128::from(a.trailing_zeros()) < b.unsigned() && !a.is_zero();
    match op {
        UDiv | URem | SDiv | SRem if b.is_zero() => Err(Fault::Undefined),
        SDiv | SRem if b.is_all_ones() && a == Int::signed_min(width) => Err(Fault::Undefined),
        Shl | LShr | AShr if b.unsigned() >= width.into() => Err(Fault::Poison),
        Add => poison_if(wraps(op, flags, a, b), a + b),
        Sub => poison_if(wraps(op, flags, a, b), a - b),
        Mul => poison_if(wraps(op, flags, a, b), a * b),
        Shl => poison_if(wraps(op, flags, a, b), a.shifted_left(b.unsigned() as u32)),
        LShr => poison_if(loses_bits(), a.shifted_right(b.unsigned() as u32)),
        AShr => poison_if(loses_bits(), a.shifted_right_signed(b.unsigned() as u32)),
        UDiv => {
            let quotient = Int::new(width, a.unsigned() / b.unsigned());
            poison_if(exact && quotient * b != a, quotient)
        }
        SDiv => poison_if(exact && a.signed() % b.signed() != 0, Int::from_signed(width, a.signed() / b.signed())),
        URem => Ok(Int::new(width, a.unsigned() % b.unsigned())),
        SRem => Ok(Int::from_signed(width, a.signed() % b.signed())),
        And => Ok(a & b),
        Or => poison_if(flags.contains(Flags::DISJOINT) && !(a & b).is_zero(), a | b),
        Xor => Ok(a ^ b),
        FAdd | FSub | FMul | FDiv | FRem => panic!("{op:?} is not an integer operation"),
    }
}

#[inline(always)]
fn wraps(op: BinaryOp, flags: Flags, a: Int, b: Int) -> bool {
    (flags.contains(Flags::NUW) && overflows(op, false, a, b))
        || (flags.contains(Flags::NSW) && overflows(op, true, a, b))
}

/// Whether the true result of an `add`, `sub`, `mul` or `shl` does not fit. A shift must be less than the width.
#[inline(always)]
pub fn overflows(op: BinaryOp, signed: bool, a: Int, b: Int) -> bool {
    let (width, shift) = (a.width(), b.unsigned() as u32);
    let misfits_signed = |exact: Option<i128>| exact.is_none_or(|it| Int::from_signed(width, it).signed() != it);
    let misfits = |exact: Option<u128>| exact.is_none_or(|it| Int::new(width, it).unsigned() != it);
    match (op, signed) {
        (BinaryOp::Add, true) => misfits_signed(a.signed().checked_add(b.signed())),
        (BinaryOp::Sub, true) => misfits_signed(a.signed().checked_sub(b.signed())),
        (BinaryOp::Mul, true) => misfits_signed(a.signed().checked_mul(b.signed())),
        (BinaryOp::Shl, true) => a.shifted_left(shift).shifted_right_signed(shift) != a,
        (BinaryOp::Add, false) => misfits(a.unsigned().checked_add(b.unsigned())),
        (BinaryOp::Sub, false) => a.unsigned() < b.unsigned(),
        (BinaryOp::Mul, false) => misfits(a.unsigned().checked_mul(b.unsigned())),
        (BinaryOp::Shl, false) => a.leading_zeros() < shift,
        _ => false,
    }
}

#[inline]
pub fn compare(predicate: IntPredicate, flags: Flags, a: Int, b: Int) -> Result<bool, Fault> {
    poison_if(flags.contains(Flags::SAMESIGN) && a.is_negative() != b.is_negative(), a.compare(predicate, b))
}

/// A `trunc`, `zext` or `sext` to `width` bits.
#[inline]
pub fn resize(op: CastOp, flags: Flags, value: Int, width: u32) -> Result<Int, Fault> {
    let result = if op == CastOp::SExt { value.resize_signed(width) } else { value.resize_unsigned(width) };
    let broken = (flags.contains(Flags::NUW) && result.unsigned() != value.unsigned())
        || (flags.intersects(Flags::NSW | Flags::NNEG) && result.signed() != value.signed());
    poison_if(broken, result)
}

/// An intrinsic whose operands are integers and whose result is one integer of `width` bits. `None` for any other.
pub fn intrinsic(intrinsic: Intrinsic, operands: &[Int], width: u32) -> Option<Result<Int, Fault>> {
    use Intrinsic::*;
    let count = |count: u32| Int::new(width, count.into());
    Some(match (intrinsic, operands) {
        (Abs, &[a, strict]) => {
            poison_if(strict.is_one() && a == Int::signed_min(width), if a.is_negative() { -a } else { a })
        }
        (Ctlz, &[a, strict]) => poison_if(strict.is_one() && a.is_zero(), count(a.leading_zeros())),
        (Cttz, &[a, strict]) => poison_if(strict.is_one() && a.is_zero(), count(a.trailing_zeros())),
        (Ctpop, &[a]) => Ok(count(a.unsigned().count_ones())),
        (BitReverse, &[a]) => Ok(Int::new(width, a.unsigned().reverse_bits() >> (128 - width))),
        (ByteSwap, &[a]) => Ok(Int::new(width, a.unsigned().swap_bytes() >> (128 - width))),
        (SMax | SMin | UMax | UMin, &[a, b]) => Ok(if a.compare(intrinsic.preference()?, b) { a } else { b }),
        (SCmp, &[a, b]) => Ok(Int::from_signed(width, a.signed().cmp(&b.signed()) as i128)),
        (UCmp, &[a, b]) => Ok(Int::from_signed(width, a.unsigned().cmp(&b.unsigned()) as i128)),
        (Fshl | Fshr, &[high, low, amount]) => {
            let amount = (amount.unsigned() % u128::from(width)) as u32;
            let left = if intrinsic == Fshl { amount } else { width - amount };
            Ok(high.shifted_left(left) | low.shifted_right(width - left))
        }
        (SAddSat, &[a, b]) => saturating(BinaryOp::Add, true, a, b),
        (UAddSat, &[a, b]) => saturating(BinaryOp::Add, false, a, b),
        (SSubSat, &[a, b]) => saturating(BinaryOp::Sub, true, a, b),
        (USubSat, &[a, b]) => saturating(BinaryOp::Sub, false, a, b),
        (SShlSat, &[a, b]) => saturating(BinaryOp::Shl, true, a, b),
        (UShlSat, &[a, b]) => saturating(BinaryOp::Shl, false, a, b),
        (Expect, &[a, _]) => Ok(a),
        _ => return None,
    })
}

/// A `vector.reduce.*` of these lanes. `None` for any other intrinsic.
pub fn reduce(intrinsic: Intrinsic, lanes: &[Int]) -> Option<Int> {
    let step: fn(Int, Int) -> Int = match intrinsic {
        Intrinsic::ReduceAdd => |a, b| a + b,
        Intrinsic::ReduceMul => |a, b| a * b,
        Intrinsic::ReduceAnd => |a, b| a & b,
        Intrinsic::ReduceOr => |a, b| a | b,
        Intrinsic::ReduceXor => |a, b| a ^ b,
        Intrinsic::ReduceSMax => |a, b| std::cmp::max_by_key(a, b, |it| it.signed()),
        Intrinsic::ReduceSMin => |a, b| std::cmp::min_by_key(a, b, |it| it.signed()),
        Intrinsic::ReduceUMax => |a, b| std::cmp::max_by_key(a, b, |it| it.unsigned()),
        Intrinsic::ReduceUMin => |a, b| std::cmp::min_by_key(a, b, |it| it.unsigned()),
        _ => return None,
    };
    lanes.iter().copied().reduce(step)
}

/// An `add`, `sub` or `shl` that stops at the ends of the type.
pub fn saturating(op: BinaryOp, signed: bool, a: Int, b: Int) -> Result<Int, Fault> {
    let (wrapped, width) = (binary(op, Flags::empty(), a, b)?, a.width());
    Ok(match (overflows(op, signed, a, b), signed) {
        (false, _) => wrapped,
        (true, true) if a.is_negative() => Int::signed_min(width),
        (true, true) => Int::signed_max(width),
        (true, false) if op == BinaryOp::Sub => Int::zero(width),
        (true, false) => Int::all_ones(width),
    })
}
