//! Bounds on a number of at most 64 bits, in its signed and its unsigned reading at once.
//!
//! The ends are exact integers, so "does this sum wrap" is a plain comparison.

use backedge_ir::{CastOp, Flags, Int, IntPredicate};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sign {
    Signed,
    Unsigned,
}

impl Sign {
    pub const BOTH: [Self; 2] = [Self::Signed, Self::Unsigned];

    pub fn of(predicate: IntPredicate) -> Self {
        if predicate.is_signed() { Self::Signed } else { Self::Unsigned }
    }

    pub fn read(self, int: Int) -> i128 {
        if self == Self::Signed { int.signed() } else { int.unsigned() as i128 }
    }

    pub fn limits(self, width: u32) -> Interval {
        let unused = 64 - width;
        match self {
            Self::Signed => Interval { min: (i64::MIN >> unused).into(), max: (i64::MAX >> unused).into() },
            Self::Unsigned => Interval { min: 0, max: (u64::MAX >> unused).into() },
        }
    }

    pub fn less(self) -> IntPredicate {
        if self == Self::Signed { IntPredicate::Slt } else { IntPredicate::Ult }
    }

    pub fn at_most(self) -> IntPredicate {
        if self == Self::Signed { IntPredicate::Sle } else { IntPredicate::Ule }
    }

    pub fn extension(self) -> CastOp {
        if self == Self::Signed { CastOp::SExt } else { CastOp::ZExt }
    }

    /// The flag by which an instruction promises not to wrap in this reading.
    pub fn flag(self) -> Flags {
        if self == Self::Signed { Flags::NSW } else { Flags::NUW }
    }
}

/// The integers from `min` to `max`, both included. Arithmetic saturates, far outside any type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub min: i128,
    pub max: i128,
}

impl Interval {
    pub fn point(number: i128) -> Self {
        Self { min: number, max: number }
    }

    pub fn plus(self, other: Self) -> Self {
        Self { min: self.min.saturating_add(other.min), max: self.max.saturating_add(other.max) }
    }

    pub fn minus(self, other: Self) -> Self {
        Self { min: self.min.saturating_sub(other.max), max: self.max.saturating_sub(other.min) }
    }

    pub fn times(self, other: Self) -> Self {
        // Checking a product of 128 bits for overflow is slow, and seldom needed.
        let product = |a: i128, b: i128| match (i64::try_from(a), i64::try_from(b)) {
            (Ok(a), Ok(b)) => i128::from(a) * i128::from(b),
            _ => a.saturating_mul(b),
        };
        let [a, b] = [self.min, self.max].map(|end| [product(end, other.min), product(end, other.max)]);
        Self { min: a[0].min(a[1]).min(b[0]).min(b[1]), max: a[0].max(a[1]).max(b[0]).max(b[1]) }
    }

    pub fn fits(self, sign: Sign, width: u32) -> bool {
        let limits = sign.limits(width);
        limits.min <= self.min && self.max <= limits.max
    }

    /// Where the two have nothing in common, the code cannot run and either is as good.
    fn meet(self, other: Self) -> Self {
        let (min, max) = (self.min.max(other.min), self.max.min(other.max));
        if min <= max { Self { min, max } } else { self }
    }

    /// What these integers become when they are wrapped to a type.
    #[inline]
    fn wrapped(self, sign: Sign, width: u32) -> Self {
        let unused = 64 - width;
        let wrap = |end: i128| match sign {
            Sign::Signed => i128::from((end as i64) << unused >> unused),
            Sign::Unsigned => i128::from((end as u64) << unused >> unused),
        };
        let is_exact = self.min > i128::MIN / 2 && self.max < i128::MAX / 2;
        let (min, max) = (wrap(self.min), wrap(self.max));
        if is_exact && max - min == self.max - self.min { Self { min, max } } else { sign.limits(width) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    pub signed: Interval,
    pub unsigned: Interval,
    width: u32,
}

impl Bounds {
    pub(super) fn full(width: u32) -> Self {
        Self { signed: Sign::Signed.limits(width), unsigned: Sign::Unsigned.limits(width), width }
    }

    /// The bounds of what is congruent to one of these integers.
    pub(super) fn of(interval: Interval, width: u32) -> Self {
        Self { signed: interval.wrapped(Sign::Signed, width), unsigned: interval.wrapped(Sign::Unsigned, width), width }
    }

    pub fn get(self, sign: Sign) -> Interval {
        if sign == Sign::Signed { self.signed } else { self.unsigned }
    }

    pub fn is_non_negative(self) -> bool {
        self.signed.min >= 0
    }

    /// Adds the knowledge that the number is congruent to one of these integers.
    pub(super) fn within(self, interval: Interval) -> Self {
        let holds = |own: Interval| interval.min <= own.min && own.max <= interval.max;
        if holds(self.signed) && self.signed == self.unsigned {
            return self;
        }
        let other = Self::of(interval, self.width);
        let (signed, unsigned) = (self.signed.meet(other.signed), self.unsigned.meet(other.unsigned));
        Self {
            signed: signed.meet(unsigned.wrapped(Sign::Signed, self.width)),
            unsigned: unsigned.meet(signed.wrapped(Sign::Unsigned, self.width)),
            ..self
        }
    }

    pub(super) fn meet(self, other: Self) -> Self {
        let covers = |outer: Interval, inner: Interval| outer.min <= inner.min && inner.max <= outer.max;
        if covers(other.signed, self.signed) && covers(other.unsigned, self.unsigned) {
            return self;
        }
        self.within(other.signed).within(other.unsigned)
    }

    pub(super) fn shifted(self, amount: Int) -> Self {
        if amount.is_zero() {
            return self;
        }
        let [signed, unsigned] = Sign::BOTH.map(|sign| self.get(sign).plus(Interval::point(amount.signed())));
        Self::of(signed, self.width).within(unsigned)
    }

    /// Adds the knowledge that the number compares in this way with one that has the bounds `other`.
    pub(super) fn given(self, predicate: IntPredicate, other: Self) -> Self {
        use IntPredicate::*;
        let narrowed = |bounds: Self, sign| {
            let (Interval { min, max }, other) = (bounds.get(sign), other.get(sign));
            let is_excluded = |end| i128::from(other == Interval::point(end));
            let (min, max) = match predicate {
                Eq => (min.max(other.min), max.min(other.max)),
                Ne => (min + is_excluded(min), max - is_excluded(max)),
                Ult | Slt => (min, max.min(other.max - 1)),
                Ule | Sle => (min, max.min(other.max)),
                Ugt | Sgt => (min.max(other.min + 1), max),
                Uge | Sge => (min.max(other.min), max),
            };
            if min <= max { bounds.within(Interval { min, max }) } else { bounds }
        };
        if predicate.is_equality() {
            Sign::BOTH.into_iter().fold(self, narrowed)
        } else {
            narrowed(self, Sign::of(predicate))
        }
    }
}
