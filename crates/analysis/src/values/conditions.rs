//! What follows from knowing that a condition is true or false.

use backedge_ir::{BinaryOp, Function, Int, IntPredicate, Op, Type, Value};
use smallvec::SmallVec;

use super::patterns::{Patterns, lane_width};
use super::{IntRange, logical_operands, negated_operand};

/// How many parts of a known condition are taken apart.
const PART_BUDGET: usize = 8;
/// How deep the `and`s and `or`s of a condition that is asked about are followed.
const DEPTH_BUDGET: u32 = 3;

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

    /// The values that this speaks of, less any constant that was added to them. It [implies](Self::implies) something
    /// of another comparison only if the first subject of that one is among them.
    pub fn subjects(self, func: &Function) -> impl Iterator<Item = Value> {
        [self.left, self.right].into_iter().filter(|it| !it.is_constant()).map(|it| without_offset(func, it).0)
    }

    /// The truth of `asked` wherever this holds.
    pub fn implies(self, func: &Function, asked: Self) -> Option<bool> {
        let known = if self.left == asked.right || self.right == asked.left { self.swapped() } else { self };
        if (known.left, known.right) == (asked.left, asked.right) && !known.right.is_undef_or_poison() {
            let (possible, accepted) = (outcomes(known.predicate), outcomes(asked.predicate));
            if possible & accepted == possible || possible & accepted == 0 {
                return Some(possible & accepted != 0);
            }
        }
        let limit = IntRange::single(func.module.splat_int(asked.right)?);
        self.range_for(func, asked.left)?.compare(asked.predicate, limit)
    }

    /// The range that this confines a value to, if it speaks of that value or of one a constant away.
    pub fn range_for(self, func: &Function, value: Value) -> Option<IntRange> {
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
pub(super) fn outcomes(predicate: IntPredicate) -> u8 {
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

/// The conditions whose truth follows from that of `condition` through `and`, `or` and `not`, itself first.
pub fn consequences(func: &Function, condition: Value, truth: bool) -> SmallVec<[(Value, bool); 4]> {
    let mut found: SmallVec<[(Value, bool); 4]> = smallvec::smallvec![(condition, truth)];
    let mut next = 0;
    while let Some(&(condition, truth)) = found.get(next).filter(|_| next < PART_BUDGET) {
        next += 1;
        if let Some(parts) = logical_operands(func, condition, truth) {
            found.extend(parts.map(|part| (part, truth)));
        } else if let Some(operand) = negated_operand(func, condition) {
            found.push((operand, !truth));
        }
    }
    found
}

/// The truth of `asked` wherever `known` is `known_is`, unless `asked` is poison there. Both are scalar booleans.
pub fn implied_condition(func: &Function, known: Value, known_is: bool, asked: Value) -> Option<bool> {
    if func.ty(known) != Type::I1 || func.ty(asked) != Type::I1 {
        return None;
    }
    follows(func, &consequences(func, known, known_is), asked, DEPTH_BUDGET)
}

fn follows(func: &Function, known: &[(Value, bool)], asked: Value, depth: u32) -> Option<bool> {
    if let Some(&(_, truth)) = known.iter().find(|it| it.0 == asked && !asked.is_constant()) {
        return Some(truth);
    }
    if let Some(asked) = Comparison::of(func, asked, true) {
        return known.iter().find_map(|&(part, truth)| Comparison::of(func, part, truth)?.implies(func, asked));
    }
    let depth = depth.checked_sub(1)?;
    if let Some(operand) = negated_operand(func, asked) {
        return follows(func, known, operand, depth).map(|truth| !truth);
    }
    [true, false].into_iter().find_map(|is_and| {
        let parts = logical_operands(func, asked, is_and)?.map(|part| follows(func, known, part, depth));
        if parts.contains(&Some(!is_and)) { Some(!is_and) } else { parts[0].and(parts[1]) }
    })
}
