//! Operations on integers of any width, written as the language reference words them: compute the true result, then
//! see whether it fits.

use num_bigint::{BigInt, BigUint};

use super::{Fault, poison_if};
use crate::{BinaryOp, CastOp, Flags, Int, IntPredicate};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wide {
    bits: BigUint,
    width: u32,
}

impl Wide {
    /// Keeps the low `width` bits.
    pub fn new(width: u32, value: &BigInt) -> Self {
        Self { bits: (value & ((BigInt::from(1) << width) - 1u8)).into_parts().1, width }
    }

    pub fn unsigned(&self) -> BigInt {
        self.bits.clone().into()
    }

    pub fn signed(&self) -> BigInt {
        self.unsigned() - (BigInt::from(u8::from(self.is_negative())) << self.width)
    }

    fn is_negative(&self) -> bool {
        self.bits.bit(u64::from(self.width) - 1)
    }
}

impl From<Int> for Wide {
    fn from(int: Int) -> Self {
        Self { bits: int.unsigned().into(), width: int.width() }
    }
}

/// Panics on a floating-point operation.
pub fn binary(op: BinaryOp, flags: Flags, a: &Wide, b: &Wide) -> Result<Wide, Fault> {
    use BinaryOp::*;
    let shift = u32::try_from(&b.bits).ok().filter(|&shift| shift < a.width);
    if op.can_trap() && b.bits.bits() == 0 {
        return Err(Fault::Undefined);
    }
    let shift = if matches!(op, Shl | LShr | AShr) { shift.ok_or(Fault::Poison)? } else { 0 };
    let compute = |x: BigInt, y: BigInt| match op {
        Add => x + y,
        Sub => x - y,
        Mul => x * y,
        UDiv | SDiv => x / y,
        URem | SRem => x % y,
        Shl => x << shift,
        LShr | AShr => x >> shift,
        And => x & y,
        Or => x | y,
        Xor => x ^ y,
        FAdd | FSub | FMul | FDiv | FRem => panic!("{op:?} is not an integer operation"),
    };
    let (signed, unsigned) = (compute(a.signed(), b.signed()), compute(a.unsigned(), b.unsigned()));
    let result = Wide::new(a.width, if matches!(op, SDiv | SRem | AShr) { &signed } else { &unsigned });
    if matches!(op, SDiv | SRem) {
        let quotient = a.signed() / b.signed();
        if Wide::new(a.width, &quotient).signed() != quotient {
            return Err(Fault::Undefined);
        }
    }
    let broken = match op {
        Add | Sub | Mul | Shl => {
            (flags.contains(Flags::NUW) && result.unsigned() != unsigned)
                || (flags.contains(Flags::NSW) && result.signed() != signed)
        }
        UDiv => flags.contains(Flags::EXACT) && unsigned * b.unsigned() != a.unsigned(),
        SDiv => flags.contains(Flags::EXACT) && signed * b.signed() != a.signed(),
        LShr | AShr => flags.contains(Flags::EXACT) && unsigned << shift != a.unsigned(),
        Or => flags.contains(Flags::DISJOINT) && (&a.bits & &b.bits).bits() != 0,
        _ => false,
    };
    poison_if(broken, result)
}

pub fn compare(predicate: IntPredicate, flags: Flags, a: &Wide, b: &Wide) -> Result<bool, Fault> {
    let order = if predicate.is_signed() { a.signed().cmp(&b.signed()) } else { a.bits.cmp(&b.bits) };
    poison_if(flags.contains(Flags::SAMESIGN) && a.is_negative() != b.is_negative(), predicate.accepts(order))
}

/// A `trunc`, `zext` or `sext` to `width` bits.
pub fn resize(op: CastOp, flags: Flags, value: &Wide, width: u32) -> Result<Wide, Fault> {
    let result = Wide::new(width, &if op == CastOp::SExt { value.signed() } else { value.unsigned() });
    let broken = (flags.contains(Flags::NUW) && result.bits != value.bits)
        || (flags.contains(Flags::NSW) && result.signed() != value.signed())
        || (flags.contains(Flags::NNEG) && value.is_negative());
    poison_if(broken, result)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::eval::int;

    #[test]
    fn narrow_integers_agree_with_their_twin() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let width = [1, 2, 3, 8, 31, 64, 65, 127, 128][random.usize(..9)];
            let [a, b] = [(); 2].map(|()| match random.u8(..4) {
                0 => Int::from_signed(width, random.i128(-3..4)),
                1 => Int::signed_min(width) + Int::from_signed(width, random.i128(-1..2)),
                _ => Int::new(width, random.u128(..) >> random.u32(..128)),
            });
            let (x, y, flags) = (a.into(), b.into(), Flags::from_bits_truncate(random.u16(..) & random.u16(..)));
            for &op in BinaryOp::ALL.iter().filter(|op| !op.is_float()) {
                let narrow = int::binary(op, flags, a, b).map(Wide::from);
                assert_eq!(narrow, binary(op, flags, &x, &y), "{op:?} {flags:?} {a:?} {b:?}");
            }
            for &predicate in IntPredicate::ALL {
                assert_eq!(int::compare(predicate, flags, a, b), compare(predicate, flags, &x, &y));
            }
            let to = random.u32(1..=128);
            let casts = if to < width {
                [(CastOp::Trunc, Flags::NUW), (CastOp::Trunc, Flags::NSW)]
            } else {
                [(CastOp::ZExt, Flags::NNEG), (CastOp::SExt, Flags::empty())]
            };
            for (op, allowed) in casts.into_iter().filter(|_| to != width) {
                assert_eq!(
                    int::resize(op, flags & allowed, a, to).map(Wide::from),
                    resize(op, flags & allowed, &x, to)
                );
            }
        }
    }
}
