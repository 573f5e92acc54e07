//! Sets of consecutive integers that may wrap around. An operation gives a range that holds every possible result.

use backedge_ir::eval::int;
use backedge_ir::{BinaryOp, CastOp, Flags, Int, IntPredicate};

use super::{Interval, Sign};

/// Each set has one representation, so equal sets are equal ranges.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IntRange {
    first: u128,
    /// How many members follow the first.
    span: u128,
    width: u32,
    empty: bool,
}

impl IntRange {
    fn spanning(first: Int, span: u128) -> Self {
        let (width, limit) = (first.width(), Int::all_ones(first.width()).unsigned());
        Self { first: if span >= limit { 0 } else { first.unsigned() }, span: span.min(limit), width, empty: false }
    }

    pub fn full(width: u32) -> Self {
        Self::spanning(Int::zero(width), u128::MAX)
    }

    pub fn empty(width: u32) -> Self {
        Self { first: 0, span: 0, width, empty: true }
    }

    pub fn single(value: Int) -> Self {
        Self::spanning(value, 0)
    }

    /// From `first` upwards to `last`, wrapping if need be.
    pub fn inclusive(first: Int, last: Int) -> Self {
        Self::spanning(first, (last - first).unsigned())
    }

    /// From `start` upwards to just before `end`. It is full if the two are equal.
    pub fn half_open(start: Int, end: Int) -> Self {
        Self::inclusive(start, end - Int::one(end.width()))
    }

    pub fn width(self) -> u32 {
        self.width
    }

    pub fn is_empty(self) -> bool {
        self.empty
    }

    pub fn is_full(self) -> bool {
        self.span == Int::all_ones(self.width).unsigned()
    }

    pub fn as_single(self) -> Option<Int> {
        (self.span == 0 && !self.empty).then(|| self.first())
    }

    fn first(self) -> Int {
        Int::new(self.width, self.first)
    }

    fn last(self) -> Int {
        Int::new(self.width, self.first.wrapping_add(self.span))
    }

    pub fn contains(self, value: Int) -> bool {
        !self.empty && (value - self.first()).unsigned() <= self.span
    }

    pub fn contains_range(self, other: Self) -> bool {
        let end = (other.first() - self.first()).unsigned().checked_add(other.span);
        other.empty || self.is_full() || (!self.empty && end.is_some_and(|end| end <= self.span))
    }

    /// The least member. For an empty range, this and the other three bounds mean nothing.
    pub fn unsigned_min(self) -> Int {
        self.bound(Int::zero(self.width), self.first())
    }

    pub fn unsigned_max(self) -> Int {
        self.bound(Int::all_ones(self.width), self.last())
    }

    pub fn signed_min(self) -> Int {
        self.bound(Int::signed_min(self.width), self.first())
    }

    pub fn signed_max(self) -> Int {
        self.bound(Int::signed_max(self.width), self.last())
    }

    fn bound(self, extreme: Int, end: Int) -> Int {
        if self.contains(extreme) { extreme } else { end }
    }

    fn bounds(self, signed: bool) -> [Int; 2] {
        if signed { [self.signed_min(), self.signed_max()] } else { [self.unsigned_min(), self.unsigned_max()] }
    }

    /// The least and the greatest member in this reading, for a range that is not empty and has at most 64 bits.
    pub(super) fn hull(self, sign: Sign) -> Interval {
        let [min, max] = self.bounds(sign == Sign::Signed).map(|end| sign.read(end));
        Interval { min, max }
    }

    pub fn is_non_negative(self) -> bool {
        !self.signed_min().is_negative()
    }

    /// Exactly the values that are not members.
    pub fn inverse(self) -> Self {
        match () {
            () if self.empty => Self::full(self.width),
            () if self.is_full() => Self::empty(self.width),
            () => Self::half_open(self.last() + Int::one(self.width), self.first()),
        }
    }

    /// Exactly the `x` for which `x predicate y` holds for some `y` in `other`.
    pub fn allowed_region(predicate: IntPredicate, other: Self) -> Self {
        use IntPredicate::*;
        let full = Self::full(other.width);
        let ([least, greatest], [low, high]) =
            (full.bounds(predicate.is_signed()), other.bounds(predicate.is_signed()));
        match predicate {
            _ if other.empty => other,
            Eq => other,
            Ne if other.span == 0 => other.inverse(),
            Ne => full,
            Ule | Sle => Self::inclusive(least, high),
            Uge | Sge => Self::inclusive(low, greatest),
            Ult | Slt => Self::inclusive(high, greatest).inverse(),
            Ugt | Sgt => Self::inclusive(least, low).inverse(),
        }
    }

    /// Exactly the `x` for which `x predicate y` holds for every `y` in `other`.
    pub fn satisfying_region(predicate: IntPredicate, other: Self) -> Self {
        Self::allowed_region(predicate.inverse(), other).inverse()
    }

    /// The answer of the comparison, if it is the same for all members of the two.
    pub fn compare(self, predicate: IntPredicate, other: Self) -> Option<bool> {
        if self.empty || other.empty {
            return Some(true);
        }
        if predicate.is_equality() {
            let meet = self.contains(other.first()) || other.contains(self.first());
            return (!meet || (self.span | other.span) == 0).then_some(meet == (predicate == IntPredicate::Eq));
        }
        let ([least, greatest], [low, high]) =
            (self.bounds(predicate.is_signed()), other.bounds(predicate.is_signed()));
        Some(least.compare(predicate, high)).filter(|&truth| truth == greatest.compare(predicate, low))
    }

    /// The smallest range that holds all common members. It is empty only if there are none.
    pub fn intersect(self, other: Self) -> Self {
        let from =
            |a: Self, b: Self| Self::spanning(a.first(), a.span.min(b.span - (a.first() - b.first()).unsigned()));
        match (other.contains(self.first()), self.contains(other.first())) {
            _ if self.empty || other.empty => Self::empty(self.width),
            (true, true) => std::cmp::min_by_key(self, other, |it| it.span),
            _ if self.is_full() => other,
            _ if other.is_full() => self,
            (true, false) => from(self, other),
            (false, true) => from(other, self),
            (false, false) => Self::empty(self.width),
        }
    }

    /// The smallest range that holds all members of both.
    pub fn union(self, other: Self) -> Self {
        let from = |a: Self, b: Self| {
            Self::spanning(a.first(), a.span.max((b.first() - a.first()).unsigned().saturating_add(b.span)))
        };
        match (self.empty, other.empty) {
            (true, _) => other,
            (_, true) => self,
            _ => std::cmp::min_by_key(from(self, other), from(other, self), |it| (it.span, it.first)),
        }
    }

    pub fn zero_extend(self, width: u32) -> Self {
        let [low, high] = self.bounds(false).map(|bound| bound.resize_unsigned(width));
        if self.empty { Self::empty(width) } else { Self::inclusive(low, high) }
    }

    pub fn sign_extend(self, width: u32) -> Self {
        let [low, high] = self.bounds(true).map(|bound| bound.resize_signed(width));
        if self.empty { Self::empty(width) } else { Self::inclusive(low, high) }
    }

    pub fn truncate(self, width: u32) -> Self {
        if self.empty { Self::empty(width) } else { Self::spanning(self.first().resize_unsigned(width), self.span) }
    }

    /// Any cast but `trunc`, `zext` and `sext` gives the full range.
    pub fn cast(self, op: CastOp, width: u32) -> Self {
        match op {
            CastOp::Trunc => self.truncate(width),
            CastOp::ZExt => self.zero_extend(width),
            CastOp::SExt => self.sign_extend(width),
            _ => Self::full(width),
        }
    }

    /// Whether an `add`, `sub` or `mul` of any two members fits.
    pub fn never_overflows(self, op: BinaryOp, signed: bool, other: Self) -> bool {
        self.corners(signed, other).all(|(a, b)| !int::overflows(op, signed, a, b))
    }

    fn corners(self, signed: bool, other: Self) -> impl Iterator<Item = (Int, Int)> + Clone {
        let ([a, b], [c, d]) = (self.bounds(signed), other.bounds(signed));
        [(a, c), (a, d), (b, c), (b, d)].into_iter()
    }

    /// The results of a function that is monotonic in each operand, or everything if it fails at a corner.
    pub(crate) fn monotonic(self, signed: bool, other: Self, apply: impl Fn(Int, Int) -> Option<Int>) -> Self {
        let below = if signed { IntPredicate::Slt } else { IntPredicate::Ult };
        let [mut high, mut low] = Self::full(self.width).bounds(signed);
        for (a, b) in self.corners(signed, other) {
            let Some(result) = apply(a, b) else { return Self::full(self.width) };
            low = if result.compare(below, low) { result } else { low };
            high = if high.compare(below, result) { result } else { high };
        }
        Self::inclusive(low, high)
    }

    /// The results of an integer operation, leaving out some of those that are poison or undefined.
    pub fn binary(self, op: BinaryOp, flags: Flags, other: Self) -> Self {
        use BinaryOp::*;
        let width = self.width;
        let (zero, full) = (Int::zero(width), Self::full(width));
        if self.empty || other.empty {
            return Self::empty(width);
        }
        let exactly = |flags| move |a, b| int::binary(op, flags, a, b).ok();
        if let (Some(a), Some(b)) = (self.as_single(), other.as_single()) {
            return exactly(Flags::empty())(a, b).map_or(full, Self::single);
        }
        let up_to = |high| Self::inclusive(zero, high);
        let below_top_bit = |high: Int| up_to(Int::all_ones(width).shifted_right(high.leading_zeros()));
        let shifts = || other.intersect(up_to(Int::new(width, u128::from(width) - 1)));
        match op {
            Add | Sub => {
                let first = if op == Add { self.first() + other.first() } else { self.first() - other.last() };
                let unwrapped = |flag, signed| match flags.contains(flag) {
                    true => self.monotonic(signed, other, |a, b| int::saturating(op, signed, a, b).ok()),
                    false => full,
                };
                let wrapped = Self::spanning(first, self.span.saturating_add(other.span));
                wrapped.intersect(unwrapped(Flags::NUW, false)).intersect(unwrapped(Flags::NSW, true))
            }
            Mul | Shl => {
                let other = if op == Shl { shifts() } else { other };
                let signed = self.monotonic(true, other, exactly(Flags::NSW));
                self.monotonic(false, other, exactly(Flags::NUW)).intersect(signed)
            }
            LShr => self.monotonic(false, shifts(), exactly(Flags::empty())),
            AShr => self.monotonic(true, shifts(), exactly(Flags::empty())),
            UDiv => self.monotonic(false, other, |a, b| exactly(Flags::empty())(a, b).or(Some(a))),
            SDiv if !other.signed_min().is_negative() && !other.contains(zero) => {
                self.monotonic(true, other, exactly(Flags::empty()))
            }
            URem => up_to(self.unsigned_max()).intersect(Self::half_open(zero, other.unsigned_max())),
            SRem if other.is_non_negative() && other.signed_max() != zero => {
                let limit = other.signed_max() - Int::one(width);
                Self::inclusive(if self.is_non_negative() { zero } else { -limit }, limit)
            }
            And => up_to(self.unsigned_max()).intersect(up_to(other.unsigned_max())),
            Or => {
                let low = std::cmp::max_by_key(self.unsigned_min(), other.unsigned_min(), |it| it.unsigned());
                Self::inclusive(low, below_top_bit(self.unsigned_max() | other.unsigned_max()).last())
            }
            Xor if other.as_single().is_some_and(Int::is_all_ones) => other - self,
            Xor => below_top_bit(self.unsigned_max() | other.unsigned_max()),
            _ => full,
        }
    }
}

macro_rules! wrapping_operators {
    ($($name:ident $method:ident),*) => {$(
        impl std::ops::$name for IntRange {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.binary(BinaryOp::$name, Flags::empty(), other)
            }
        }
    )*};
}

wrapping_operators!(Add add, Sub sub, Mul mul);

#[cfg(test)]
mod tests {
    use super::*;

    const WIDTH: u32 = 3;

    fn ints() -> impl Iterator<Item = Int> {
        (0..1 << WIDTH).map(|bits| Int::new(WIDTH, bits))
    }

    fn members(range: IntRange) -> impl Iterator<Item = Int> {
        ints().filter(move |&int| range.contains(int))
    }

    fn ranges() -> impl Iterator<Item = IntRange> {
        ints()
            .flat_map(|first| ints().map(move |last| IntRange::inclusive(first, last)))
            .chain([IntRange::empty(WIDTH)])
    }

    #[test]
    fn every_operation_on_small_ranges_holds_all_its_results() {
        for (a, b) in ranges().flat_map(|a| ranges().map(move |b| (a, b))) {
            let common: Vec<Int> = members(a).filter(|&it| b.contains(it)).collect();
            assert!(common.iter().all(|&it| a.intersect(b).contains(it)));
            assert_eq!(common.is_empty(), a.intersect(b).is_empty());
            assert_eq!(a.contains_range(b), members(b).all(|it| a.contains(it)));
            assert!(a.union(b).contains_range(a) && a.union(b).contains_range(b));
            for &op in BinaryOp::ALL.iter().filter(|op| !op.is_float()) {
                for flags in [Flags::empty(), Flags::NUW, Flags::NSW] {
                    let range = a.binary(op, flags, b);
                    let mut results =
                        members(a).flat_map(|x| members(b).flat_map(move |y| int::binary(op, flags, x, y)));
                    assert!(results.all(|it| range.contains(it)), "{op:?} {flags:?} {a:?} {b:?}");
                }
            }
        }
    }

    #[test]
    fn bounds_keep_every_number_that_passes_a_comparison() {
        let bounds = |range| crate::ranges::Bounds::full(WIDTH).within_range(range);
        for (a, b) in ranges().flat_map(|a| ranges().map(move |b| (a, b))) {
            for &predicate in IntPredicate::ALL {
                let narrowed = bounds(a).given(predicate, bounds(b));
                for x in members(a).filter(|x| members(b).any(|y| x.compare(predicate, y))) {
                    assert!(
                        Sign::BOTH.iter().all(|&sign| narrowed.range(sign).contains(x)),
                        "{predicate:?} {a:?} {b:?}"
                    );
                }
            }
        }
    }

    #[test]
    fn regions_are_exact_and_casts_hold_their_results() {
        for (range, x) in ranges().flat_map(|range| ints().map(move |x| (range, x))) {
            for &predicate in IntPredicate::ALL {
                let holds = |y| x.compare(predicate, y);
                assert_eq!(IntRange::allowed_region(predicate, range).contains(x), members(range).any(holds));
                assert_eq!(IntRange::satisfying_region(predicate, range).contains(x), members(range).all(holds));
            }
            for (op, width) in [(CastOp::Trunc, 2), (CastOp::ZExt, 5), (CastOp::SExt, 5)] {
                let result = int::resize(op, Flags::empty(), x, width).unwrap();
                assert!(!range.contains(x) || range.cast(op, width).contains(result));
            }
        }
    }
}
