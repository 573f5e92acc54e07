//! The bits of an integer that are the same whatever value it has.

use backedge_ir::{BinaryOp, CastOp, Int};

use super::IntRange;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KnownBits {
    /// Set where the value is known to have a zero.
    pub zeros: Int,
    /// Set where the value is known to have a one.
    pub ones: Int,
}

impl KnownBits {
    pub fn unknown(width: u32) -> Self {
        Self { zeros: Int::zero(width), ones: Int::zero(width) }
    }

    pub fn constant(value: Int) -> Self {
        Self { zeros: !value, ones: value }
    }

    /// A multiple of two to the power of `count`.
    pub(super) fn low_zeros(width: u32, count: u32) -> Self {
        Self { zeros: !Int::all_ones(width).shifted_left(count), ones: Int::zero(width) }
    }

    /// The high bits that all members share.
    pub(super) fn of_range(range: IntRange) -> Self {
        let (low, width) = (range.unsigned_min(), range.width());
        let shared = !Int::all_ones(width).shifted_right((low ^ range.unsigned_max()).leading_zeros());
        Self { zeros: !low & shared, ones: low & shared }
    }

    pub fn as_constant(self) -> Option<Int> {
        (self.zeros == !self.ones).then_some(self.ones)
    }

    pub fn is_unknown(self) -> bool {
        (self.zeros | self.ones).is_zero()
    }

    /// How many of the low bits are known to be zero.
    pub fn trailing_zeros(self) -> u32 {
        (!self.zeros).trailing_zeros()
    }

    /// Whether no value has both sets of bits.
    pub(super) fn contradicts(self, other: Self) -> bool {
        !(self.zeros & other.ones | self.ones & other.zeros).is_zero()
    }

    /// What is known of a value that is one or the other.
    pub(super) fn either(self, other: Self) -> Self {
        Self { zeros: self.zeros & other.zeros, ones: self.ones & other.ones }
    }

    /// What is known of a value of which both are known.
    pub(super) fn both(self, other: Self) -> Self {
        if self.contradicts(other) {
            self
        } else {
            Self { zeros: self.zeros | other.zeros, ones: self.ones | other.ones }
        }
    }

    fn map(self, apply: impl Fn(Int) -> Int) -> Self {
        Self { zeros: apply(self.zeros), ones: apply(self.ones) }
    }

    fn inverted(self) -> Self {
        Self { zeros: self.ones, ones: self.zeros }
    }

    /// A `trunc`, `zext` or `sext`.
    pub(super) fn resize(self, op: CastOp, width: u32) -> Self {
        match op {
            CastOp::SExt => self.map(|bits| bits.resize_signed(width)),
            _ => Self { zeros: !(!self.zeros).resize_unsigned(width), ones: self.ones.resize_unsigned(width) },
        }
    }

    /// A carry into a bit is known where the least and the greatest sum agree on it.
    fn add(self, other: Self, carry: Int) -> Self {
        let (least, greatest) = (self.ones + other.ones + carry, !self.zeros + !other.zeros + carry);
        let same_carry = !(least ^ self.ones ^ other.ones ^ greatest ^ self.zeros ^ other.zeros);
        let known = same_carry & (self.zeros | self.ones) & (other.zeros | other.ones);
        Self { zeros: !least & known, ones: least & known }
    }

    pub(super) fn binary(self, op: BinaryOp, other: Self) -> Self {
        use BinaryOp::*;
        let width = self.ones.width();
        let at_most = |high: Int| Self::of_range(IntRange::inclusive(Int::zero(width), high));
        let least_shift = other.ones.unsigned().min(width.into()) as u32;
        let is_fixed = other.as_constant().is_some();
        match op {
            And => Self { zeros: self.zeros | other.zeros, ones: self.ones & other.ones },
            Or => Self { zeros: self.zeros & other.zeros, ones: self.ones | other.ones },
            Xor => Self {
                zeros: self.zeros & other.zeros | self.ones & other.ones,
                ones: self.zeros & other.ones | self.ones & other.zeros,
            },
            Add => self.add(other, Int::zero(width)),
            Sub => self.add(other.inverted(), Int::one(width)),
            Mul => {
                let low = Self::low_zeros(width, self.trailing_zeros() + other.trailing_zeros());
                let spare = (!self.zeros).leading_zeros() + (!other.zeros).leading_zeros();
                low.both(at_most(Int::all_ones(width).shifted_right(spare.saturating_sub(width))))
            }
            Shl if is_fixed => {
                Self { zeros: !(!self.zeros).shifted_left(least_shift), ones: self.ones.shifted_left(least_shift) }
            }
            LShr if is_fixed => {
                Self { zeros: !(!self.zeros).shifted_right(least_shift), ones: self.ones.shifted_right(least_shift) }
            }
            AShr if is_fixed => self.map(|bits| bits.shifted_right_signed(least_shift)),
            Shl => Self::low_zeros(width, self.trailing_zeros() + least_shift),
            LShr => at_most((!self.zeros).shifted_right(least_shift)),
            UDiv => at_most((!self.zeros).shifted_right((width - other.ones.leading_zeros()).saturating_sub(1))),
            URem => at_most(!self.zeros).both(at_most(!other.zeros - Int::one(width))),
            _ => Self::unknown(width),
        }
    }
}

#[cfg(test)]
mod tests {
    use backedge_ir::{Flags, eval};

    use super::*;

    #[test]
    fn no_result_contradicts_what_is_known() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            let width = [1, 3, 4, 8, 128][random.usize(..5)];
            let [(a, known_a), (b, known_b)] = [(); 2].map(|()| {
                let value = Int::new(width, random.u128(..) >> random.u32(..128));
                let mask = Int::new(width, random.u128(..) | random.u128(..) | u128::MAX << random.u32(..8));
                (value, KnownBits::constant(value).map(|bits| bits & mask))
            });
            for &op in BinaryOp::ALL.iter().filter(|op| !op.is_float()) {
                let Ok(result) = eval::int::binary(op, Flags::empty(), a, b) else { continue };
                assert!(!known_a.binary(op, known_b).contradicts(KnownBits::constant(result)), "{op:?} {a:?} {b:?}");
            }
        }
    }
}
