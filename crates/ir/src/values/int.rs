//! Integers of 1 to 128 bits, with wrapping arithmetic. Wider constants are [`Constant::WideInt`](crate::Constant).

use std::hash::{Hash, Hasher};
use std::ops;

use crate::IntPredicate;
use crate::support::intern::hash_of_numbers;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Int {
    bits: u128,
    width: u32,
}

/// The tables of the passes have a hasher that is made for small ids, and would hardly see the high bits.
impl Hash for Int {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(hash_of_numbers(self.bits) ^ u64::from(self.width));
    }
}

impl Int {
    pub const MAX_WIDTH: u32 = 128;

    /// Keeps the low `width` bits.
    #[inline]
    pub fn new(width: u32, bits: u128) -> Self {
        debug_assert!((1..=Self::MAX_WIDTH).contains(&width));
        Self { bits: bits & (u128::MAX >> (128 - width)), width }
    }

    #[inline]
    pub fn from_signed(width: u32, value: i128) -> Self {
        Self::new(width, value as u128)
    }

    pub fn zero(width: u32) -> Self {
        Self::new(width, 0)
    }

    pub fn one(width: u32) -> Self {
        Self::new(width, 1)
    }

    pub fn all_ones(width: u32) -> Self {
        Self::new(width, u128::MAX)
    }

    pub fn signed_min(width: u32) -> Self {
        Self::new(width, 1 << (width - 1))
    }

    pub fn signed_max(width: u32) -> Self {
        !Self::signed_min(width)
    }

    #[inline]
    pub fn width(self) -> u32 {
        self.width
    }

    #[inline]
    pub fn unsigned(self) -> u128 {
        self.bits
    }

    #[inline]
    pub fn signed(self) -> i128 {
        let spare = 128 - self.width;
        ((self.bits << spare) as i128) >> spare
    }

    pub fn to_u64(self) -> Option<u64> {
        self.bits.try_into().ok()
    }

    pub fn to_i64(self) -> Option<i64> {
        self.signed().try_into().ok()
    }

    #[inline]
    pub fn is_zero(self) -> bool {
        self.bits == 0
    }

    pub fn is_one(self) -> bool {
        self.bits == 1
    }

    pub fn is_all_ones(self) -> bool {
        self.signed() == -1
    }

    #[inline]
    pub fn is_negative(self) -> bool {
        self.signed() < 0
    }

    pub fn leading_zeros(self) -> u32 {
        self.bits.leading_zeros() - (128 - self.width)
    }

    pub fn trailing_zeros(self) -> u32 {
        self.bits.trailing_zeros().min(self.width)
    }

    /// Shifts by any amount, as do the two below: by the width or more, every bit is shifted out.
    #[inline]
    pub fn shifted_left(self, amount: u32) -> Self {
        Self::new(self.width, self.bits.unbounded_shl(amount))
    }

    #[inline]
    pub fn shifted_right(self, amount: u32) -> Self {
        Self::new(self.width, self.bits.unbounded_shr(amount))
    }

    pub fn shifted_right_signed(self, amount: u32) -> Self {
        Self::from_signed(self.width, self.signed().unbounded_shr(amount))
    }

    /// Extends with zeros, or truncates.
    #[inline]
    pub fn resize_unsigned(self, width: u32) -> Self {
        Self::new(width, self.bits)
    }

    /// Extends with the sign, or truncates.
    #[inline]
    pub fn resize_signed(self, width: u32) -> Self {
        Self::from_signed(width, self.signed())
    }

    #[inline]
    pub fn compare(self, predicate: IntPredicate, other: Self) -> bool {
        predicate.accepts(if predicate.is_signed() {
            self.signed().cmp(&other.signed())
        } else {
            self.bits.cmp(&other.bits)
        })
    }
}

macro_rules! wrapping_operators {
    ($($trait:ident $method:ident $on_bits:ident,)*) => {$(
        impl ops::$trait for Int {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                debug_assert_eq!(self.width, other.width);
                Self::new(self.width, self.bits.$on_bits(other.bits))
            }
        }
    )*};
}

wrapping_operators! {
    Add add wrapping_add,
    Sub sub wrapping_sub,
    Mul mul wrapping_mul,
    BitAnd bitand bitand,
    BitOr bitor bitor,
    BitXor bitxor bitxor,
}

impl ops::Not for Int {
    type Output = Self;

    fn not(self) -> Self {
        Self::new(self.width, !self.bits)
    }
}

impl ops::Neg for Int {
    type Output = Self;

    fn neg(self) -> Self {
        Self::new(self.width, self.bits.wrapping_neg())
    }
}
