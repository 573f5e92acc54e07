//! Intervals of exact integers, in which "does this sum wrap" is a plain comparison.

use super::Sign;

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
    pub(super) fn meet(self, other: Self) -> Self {
        let (min, max) = (self.min.max(other.min), self.max.min(other.max));
        if min <= max { Self { min, max } } else { self }
    }

    /// What these integers become when they are wrapped to a type.
    #[inline]
    pub(super) fn wrapped(self, sign: Sign, width: u32) -> Self {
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
