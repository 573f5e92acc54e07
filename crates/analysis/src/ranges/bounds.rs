//! The signed and the unsigned hull of a range of at most 64 bits, kept side by side.

use backedge_ir::{Int, IntPredicate};

use super::{IntRange, Interval, Sign};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    pub signed: Interval,
    pub unsigned: Interval,
    width: u32,
}

impl Bounds {
    pub(crate) fn full(width: u32) -> Self {
        Self { signed: Sign::Signed.limits(width), unsigned: Sign::Unsigned.limits(width), width }
    }

    /// The bounds of what is congruent to one of these integers.
    pub(crate) fn of(interval: Interval, width: u32) -> Self {
        Self { signed: interval.wrapped(Sign::Signed, width), unsigned: interval.wrapped(Sign::Unsigned, width), width }
    }

    pub fn get(self, sign: Sign) -> Interval {
        if sign == Sign::Signed { self.signed } else { self.unsigned }
    }

    /// The hull in this reading, for the operations of [`IntRange`].
    pub(crate) fn range(self, sign: Sign) -> IntRange {
        let Interval { min, max } = self.get(sign);
        IntRange::inclusive(Int::from_signed(self.width, min), Int::from_signed(self.width, max))
    }

    /// Adds the knowledge that the number lies in this range. If that is empty, the code cannot run.
    pub(crate) fn within_range(self, range: IntRange) -> Self {
        if range.is_empty() || range.is_full() {
            self
        } else {
            self.within(range.hull(Sign::Signed)).within(range.hull(Sign::Unsigned))
        }
    }

    pub fn is_non_negative(self) -> bool {
        self.signed.min >= 0
    }

    /// Adds the knowledge that the number is congruent to one of these integers.
    pub(crate) fn within(self, interval: Interval) -> Self {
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

    pub(crate) fn meet(self, other: Self) -> Self {
        let covers = |outer: Interval, inner: Interval| outer.min <= inner.min && inner.max <= outer.max;
        if covers(other.signed, self.signed) && covers(other.unsigned, self.unsigned) {
            return self;
        }
        self.within(other.signed).within(other.unsigned)
    }

    pub(crate) fn shifted(self, amount: Int) -> Self {
        if amount.is_zero() {
            return self;
        }
        let [signed, unsigned] = Sign::BOTH.map(|sign| self.get(sign).plus(Interval::point(amount.signed())));
        Self::of(signed, self.width).within(unsigned)
    }

    /// Adds the knowledge that the number compares in this way with one that has the bounds `other`.
    pub(crate) fn given(self, predicate: IntPredicate, other: Self) -> Self {
        let narrowed = |bounds: Self, sign| {
            bounds.within_range(bounds.range(sign).intersect(IntRange::allowed_region(predicate, other.range(sign))))
        };
        if predicate.is_equality() {
            Sign::BOTH.into_iter().fold(self, narrowed)
        } else {
            narrowed(self, Sign::of(predicate))
        }
    }
}
