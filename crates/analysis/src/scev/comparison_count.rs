//! The first iteration in which a comparison fails.

use std::cmp::Ordering;

use backedge_ir::{BinaryOp, Function, Int, IntPredicate, Loop, Op, Value};

use super::guards::Guards;
use super::{Count, Expr, Extremum, NoWrap, Recurrence, ScalarEvolution, Sign};
use crate::values::is_well_defined;

/// A comparison that a branch rests on in every iteration that goes on to the next, so that it is not poison.
#[derive(Clone, Copy)]
pub(super) struct Test {
    pub id: Loop,
    pub stays_if: IntPredicate,
    pub sides: [Value; 2],
    /// Unless this test fails, it is guaranteed to be reached again.
    pub is_only_way_out: bool,
}

/// Solves one test whose left side is an affine recurrence.
struct Solver<'a, 'm> {
    evolution: &'a mut ScalarEvolution,
    func: &'a Function<'m>,
    guards: Guards,
    iv: Recurrence,
    /// How the induction variable behaves for as long as it is tested.
    no_wrap: NoWrap,
    is_only_way_out: bool,
    /// The test fails in the end, or else the behaviour is undefined.
    must_fail: bool,
}

impl ScalarEvolution {
    pub(super) fn count_test(&mut self, func: &Function, test: Test) -> Option<Count> {
        let Test { id, mut stays_if, sides: mut values, is_only_way_out } = test;
        let mut sides = self.compared(func, values[0], values[1])?;
        if self.as_affine(sides[0], id).is_none() && !self.is_invariant(sides[1], id) {
            sides.reverse();
            values.reverse();
            stays_if = stays_if.swapped();
        }
        // An induction variable of a small type is extended for its test, and only in its own type is it a recurrence.
        let (narrow_predicate, narrow_sides) = self.narrow_comparison(stays_if, sides);
        let is_narrowed = narrow_sides != sides && self.as_affine(narrow_sides[0], id).is_some();
        if is_narrowed {
            (stays_if, sides) = (narrow_predicate, narrow_sides);
        }
        let (guards, zero) = (self.guards_at(func, self.loops.header(id)), self.constant_like(sides[0], 0));
        if let [Some(left), Some(right)] = sides.map(|side| self.at_iteration(func, side, id, zero))
            && self.proves(func, stays_if.inverse(), left, right, guards)
        {
            return Some(Count { exact: Some(zero), max: Some(0) });
        }
        let mut no_wrap = NoWrap::default();
        if stays_if.is_equality() && !self.is_invariant(sides[1], id) {
            sides = [self.sub(sides[0], sides[1]), zero];
        } else if !is_narrowed && self.as_affine(sides[0], id).is_some() {
            no_wrap = self.promises(func, values[0], id);
        }
        let Some(iv) = self.as_affine(sides[0], id) else { return self.count_shifts(func, id, stays_if, values) };
        let must_fail = is_only_way_out && self.summaries[id].must_end;
        let mut solver = Solver { evolution: self, func, guards, iv, no_wrap, is_only_way_out, must_fail };
        match stays_if {
            IntPredicate::Eq => solver.while_equal(sides[1]),
            IntPredicate::Ne => solver.until_equal(sides[1]),
            _ => solver.while_ordered(stays_if, sides[1]),
        }
    }

    /// A phi that is shifted in each iteration comes to zero within as many iterations as it has bits.
    fn count_shifts(&self, func: &Function, id: Loop, stays_if: IntPredicate, values: [Value; 2]) -> Option<Count> {
        let shifted = |value| {
            let (inst, Op::Binary(BinaryOp::LShr | BinaryOp::Shl)) = func.definition(value)? else { return None };
            func.module.int(func.operand(inst, 1)).filter(|count| !count.is_zero()).map(|_| func.operand(inst, 0))
        };
        let limit = func.module.int(values[1])?;
        let (phi, Op::Phi) = func.definition(shifted(values[0]).unwrap_or(values[0]))? else { return None };
        let ends = func.block_of(phi) == self.loops.header(id)
            && self.loops.back_edges(func, id).all(|edge| shifted(func.phi_value(phi, edge)) == Some(phi.into()))
            && !Int::zero(limit.width()).compare(stays_if, limit);
        ends.then_some(Count { exact: None, max: Some(limit.width().into()) })
    }
}

impl Solver<'_, '_> {
    fn bounds(&mut self, expr: Expr, sign: Sign) -> super::Interval {
        self.evolution.bounds_under(self.func, expr, self.guards).get(sign)
    }

    fn proves(&mut self, predicate: IntPredicate, a: Expr, b: Expr) -> bool {
        self.evolution.proves(self.func, predicate, a, b, self.guards)
    }

    /// One if the expression is not zero, and otherwise zero.
    fn is_nonzero(&mut self, expr: Expr) -> Expr {
        let one = self.evolution.constant_like(expr, 1);
        self.evolution.extremum(Extremum::Min(Sign::Unsigned), expr, one)
    }

    fn while_equal(&mut self, limit: Expr) -> Option<Count> {
        let Recurrence { start, step, .. } = self.iv;
        if self.bounds(step, Sign::Unsigned).min == 0 {
            return None;
        }
        let distance = self.evolution.sub(start, limit);
        let (one, differs) = (self.evolution.constant_like(start, 1), self.is_nonzero(distance));
        Some(Count { exact: Some(self.evolution.sub(one, differs)), max: Some(1) })
    }

    fn until_equal(&mut self, limit: Expr) -> Option<Count> {
        let Recurrence { start, step, .. } = self.iv;
        let step = self.evolution.as_constant(step)?;
        let (width, stride) = (step.width(), step.signed().abs());
        let distance =
            if step.is_negative() { self.evolution.sub(start, limit) } else { self.evolution.sub(limit, start) };
        let (zeros, never_wraps) = (stride.trailing_zeros(), self.no_wrap.signed || self.no_wrap.unsigned);
        let (dividend, divisor) = if never_wraps && self.is_only_way_out {
            // To step over the limit would be to wrap in the end.
            (distance, stride)
        } else if self.must_fail || self.evolution.trailing_zeros(distance) >= zeros {
            let inverse = inverse_of_odd(Int::from_signed(width, stride >> zeros));
            (self.evolution.scale(distance, inverse.signed()), 1 << zeros)
        } else {
            let turn = Sign::Unsigned.limits(width).max / stride + 1;
            return never_wraps.then_some(Count { exact: None, max: u64::try_from(turn).ok() });
        };
        let divisor = self.evolution.constant_like(start, divisor);
        Some(Count { exact: Some(self.evolution.udiv(dividend, divisor)), max: None })
    }

    fn while_ordered(&mut self, stays_if: IntPredicate, limit: Expr) -> Option<Count> {
        let Recurrence { start, step, id } = self.iv;
        let (sign, rises) = (Sign::of(stays_if), stays_if.accepts(Ordering::Less));
        let (direction, width) = (if rises { 1 } else { -1 }, self.evolution.width(start));
        let steps = self.bounds(step, Sign::Signed);
        let (least_stride, most_stride) = if rises { (steps.min, steps.max) } else { (-steps.max, -steps.min) };
        let is_fixed = self.evolution.is_invariant(limit, id);
        // An induction variable that stands still or goes the wrong way would stay for ever or wrap. Where neither can
        // be, the stride is positive or else the first test fails, and then any stride gives the count.
        let is_sure_to_advance = least_stride >= 1;
        let must_advance = most_stride >= 1 && is_fixed && self.must_fail && self.no_wrap.holds(sign);
        if !is_sure_to_advance && !must_advance {
            return None;
        }
        let least_stride = least_stride.max(1);
        // Positions are measured in the direction of travel.
        let ahead = |it: super::Interval| if rises { it.max } else { -it.min };
        let behind = |it: super::Interval| if rises { it.min } else { -it.max };
        let is_inclusive = stays_if.accepts(Ordering::Equal);
        let (first, end_of_type) = (self.bounds(start, sign), ahead(sign.limits(width)));
        let furthest_stay = ahead(self.bounds(limit, sign)) - i128::from(!is_inclusive);
        // An induction variable whose stride divides the size of its type would meet the same values again after
        // wrapping.
        let repeats = is_fixed && least_stride == most_stride && least_stride.count_ones() == 1;
        let rises_from_zero = rises && self.no_wrap.signed && self.bounds(start, Sign::Signed).min >= 0;
        let never_wraps = self.no_wrap.holds(sign) || rises_from_zero || (self.must_fail && repeats);
        if !never_wraps && furthest_stay + most_stride > end_of_type {
            return None;
        }
        let max = u64::try_from((furthest_stay - behind(first)).div_euclid(least_stride).max(-1) + 1).ok();
        if !is_fixed {
            return Some(Count { exact: None, max });
        }

        let mut stride = self.evolution.scale(step, direction);
        if !is_sure_to_advance {
            let one = self.evolution.constant_like(stride, 1);
            stride = self.evolution.extremum(Extremum::Max(Sign::Unsigned), stride, one);
        }
        let travel = Travel { sign, rises, stride, keeps_bounds: self.step_is_a_number() };
        let before = self.evolution.sub(start, step);
        let has_predecessor =
            is_sure_to_advance && travel.keeps_bounds && behind(first) - most_stride >= behind(sign.limits(width));
        let exact = if !is_inclusive {
            Some(self.steps_to_reach(travel, limit, has_predecessor.then_some(before)))
        } else if furthest_stay < end_of_type || self.is_only_way_out {
            // With the limit at the end of the type, the only way out would be never taken, and the induction variable
            // would wrap.
            let limit = self.evolution.offset(limit, direction);
            Some(self.steps_to_reach(travel, limit, has_predecessor.then_some(before)))
        } else {
            has_predecessor.then(|| {
                let distance = self.distance(travel, before, limit);
                self.evolution.udiv(distance, travel.stride)
            })
        };
        Some(Count { exact, max })
    }

    /// A loop that leaves at its first test may never use its step. That may then be poison, and any number once
    /// frozen.
    fn step_is_a_number(&self) -> bool {
        let tested = self.evolution.leaves(self.iv.start);
        self.evolution.leaves(self.iv.step).iter().all(|leaf| {
            let value = self.func.resolve(*leaf);
            tested.contains(leaf)
                || (value.as_inst().is_none_or(|inst| self.func.has_inst(inst)) && is_well_defined(self.func, value))
        })
    }

    /// How far `to` is ahead of `from`, or zero if it is behind.
    fn distance(&mut self, travel: Travel, from: Expr, to: Expr) -> Expr {
        let furthest = if travel.rises { Extremum::Max(travel.sign) } else { Extremum::Min(travel.sign) };
        let to =
            if self.proves(furthest.predicate(), to, from) { to } else { self.evolution.extremum(furthest, to, from) };
        if travel.rises { self.evolution.sub(to, from) } else { self.evolution.sub(from, to) }
    }

    /// `before` is one step before the start, if that does not wrap.
    fn steps_to_reach(&mut self, travel: Travel, limit: Expr, before: Option<Expr>) -> Expr {
        let Travel { sign, rises, stride, keeps_bounds } = travel;
        let is_short = if rises { sign.less() } else { sign.less().swapped() };
        let is_unit = self.evolution.as_constant(stride).is_some_and(Int::is_one);
        // A rotated loop tests its induction variable after the step, and its guard has tested it before.
        if let Some(before) = before.filter(|&before| !is_unit && self.proves(is_short, before, limit)) {
            let distance = self.distance(travel, before, limit);
            let reduced = self.evolution.offset(distance, -1);
            return self.evolution.udiv(reduced, stride);
        }
        let distance = self.distance(travel, self.iv.start, limit);
        let rounded_up = self.bounds(distance, Sign::Unsigned).plus(self.bounds(stride, Sign::Unsigned));
        if keeps_bounds && rounded_up.max - 1 <= Sign::Unsigned.limits(self.evolution.width(stride)).max {
            let slack = self.evolution.offset(stride, -1);
            let dividend = self.evolution.add(distance, slack);
            return self.evolution.udiv(dividend, stride);
        }
        let any = self.is_nonzero(distance);
        let reduced = self.evolution.sub(distance, any);
        let quotient = self.evolution.udiv(reduced, stride);
        self.evolution.add(quotient, any)
    }
}

#[derive(Clone, Copy)]
struct Travel {
    sign: Sign,
    rises: bool,
    /// The size of a step, which is positive.
    stride: Expr,
    /// Without this, the count must be zero for any stride at all if the first test fails.
    keeps_bounds: bool,
}

/// By Newton's method: an odd number is its own inverse in three bits, and each round doubles that.
fn inverse_of_odd(odd: Int) -> Int {
    (0..5).fold(odd, |inverse, _| inverse * (Int::new(odd.width(), 2) - odd * inverse))
}
