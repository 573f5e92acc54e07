//! Comparisons that are known to hold, and what they imply of others.

use backedge_ir::{BinaryOp, Function, Int, IntPredicate, Op, Value};

use crate::values::IntRange;
use crate::values::patterns::{Patterns, lane_width};

/// A statement about two integers or pointers. If only one is a constant, it is `right`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Comparison {
    pub predicate: IntPredicate,
    pub left: Value,
    pub right: Value,
}

impl Comparison {
    pub fn new(predicate: IntPredicate, left: Value, right: Value) -> Self {
        let comparison = Self { predicate, left, right };
        if left.is_constant() && !right.is_constant() { comparison.swapped() } else { comparison }
    }

    /// What holds when `condition`, an `icmp`, has this truth.
    pub fn of(func: &Function, condition: Value, truth: bool) -> Option<Self> {
        let (inst, Op::ICmp(predicate)) = func.definition(condition)? else { return None };
        let [left, right] = func.operand_array(inst);
        Some(Self::new(if truth { predicate } else { predicate.inverse() }, left, right))
    }

    pub fn swapped(self) -> Self {
        Self { predicate: self.predicate.swapped(), left: self.right, right: self.left }
    }

    /// The values that this speaks of, less any constant that was added to them. It can [decide](Self::decide)
    /// another comparison only if the first subject of that one is among them.
    pub fn subjects(self, func: &Function) -> impl Iterator<Item = Value> {
        [self.left, self.right].into_iter().filter(|it| !it.is_constant()).map(|it| without_offset(func, it).0)
    }

    /// The truth of this comparison wherever all the `known` ones hold.
    #[inline]
    pub fn decide(self, func: &Function, known: impl Iterator<Item = Self>) -> Option<bool> {
        let limit = func.module.splat_int(self.right).map(IntRange::single);
        let mut confined: Option<IntRange> = None;
        for known in known {
            if let Some(truth) = self.decide_by_predicate(known) {
                return Some(truth);
            }
            let Some(limit) = limit else { continue };
            let Some(range) = known.range_for(func, self.left) else { continue };
            // An intersection may hold more than the common members, so each range is also tried alone.
            let narrowed = confined.map(|so_far| so_far.intersect(range));
            let truth = range.compare(self.predicate, limit).or_else(|| narrowed?.compare(self.predicate, limit));
            if truth.is_some() {
                return truth;
            }
            confined = narrowed.or(Some(range));
        }
        None
    }

    /// What follows from another comparison of the same two values.
    fn decide_by_predicate(self, known: Self) -> Option<bool> {
        let known = if known.left == self.right { known.swapped() } else { known };
        if (known.left, known.right) != (self.left, self.right) || known.right.is_undef_or_poison() {
            return None;
        }
        let (possible, accepted) = (outcomes(known.predicate), outcomes(self.predicate));
        (possible & accepted == possible || possible & accepted == 0).then_some(possible & accepted != 0)
    }

    /// The range that the `known` comparisons confine a value to. `None` if none speaks of it.
    pub fn range_given(func: &Function, value: Value, known: impl Iterator<Item = Self>) -> Option<IntRange> {
        known.filter_map(|it| it.range_for(func, value)).reduce(IntRange::intersect)
    }

    /// The range that this confines a value to, if it speaks of that value or of one a constant away.
    fn range_for(self, func: &Function, value: Value) -> Option<IntRange> {
        let (base, offset) = without_offset(func, value);
        [self, self.swapped()].into_iter().find_map(|side| {
            let (own_base, own_offset) = without_offset(func, side.left);
            let width = lane_width(func, func.ty(side.left)).filter(|_| own_base == base)?;
            let other = func.module.splat_int(side.right).map_or(IntRange::full(width), IntRange::single);
            let shift = offset.unwrap_or(Int::zero(width)) - own_offset.unwrap_or(Int::zero(width));
            Some(IntRange::allowed_region(side.predicate, other) + IntRange::single(shift))
        })
    }
}

fn without_offset(func: &Function, value: Value) -> (Value, Option<Int>) {
    let sum = func.with_constant(value, BinaryOp::Add);
    let sum = sum.or_else(|| func.with_constant(value, BinaryOp::Sub).map(|(base, offset)| (base, -offset)));
    sum.map_or((value, None), |(base, offset)| (base, Some(offset)))
}

/// A bit for each way in which two values can lie that the predicate accepts: equal, or else in either signed order
/// and either unsigned order.
pub(crate) fn outcomes(predicate: IntPredicate) -> u8 {
    use IntPredicate::*;
    match predicate {
        Eq => 0b00001,
        Ult => 0b00110,
        Ugt => 0b11000,
        Slt => 0b01010,
        Sgt => 0b10100,
        Ne | Uge | Ule | Sge | Sle => 0b11111 ^ outcomes(predicate.inverse()),
    }
}
