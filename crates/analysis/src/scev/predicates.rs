//! Proving comparisons: by bounds, by one guard, by the operands of a minimum or maximum, and by induction.

use std::cmp::Ordering;

use backedge_ir::{Block, Function, IntPredicate, Value};

use super::guards::{Guard, Guards, Side};
use super::{Expr, Extremum, Node, Operands, Recurrence, ScalarEvolution, Sign};

/// How many goals one proof may try.
const GOAL_BUDGET: u32 = 16;
/// How many exits of a loop are tried as the reason why a recurrence stops.
const EXIT_BUDGET: usize = 4;

impl ScalarEvolution {
    /// Whether the comparison holds on entry to `block`. At a loop's header, one of invariants holds throughout the
    /// loop. Pointers are compared by their addresses.
    pub fn is_known(
        &mut self,
        func: &Function,
        predicate: IntPredicate,
        left: Expr,
        right: Expr,
        block: Block,
    ) -> bool {
        let (left, right, guards) = (self.address(left), self.address(right), self.guards_at(func, block));
        self.proves(func, predicate, left, right, guards)
    }

    /// What comparing two values in `block` gives, unless one is poison.
    pub fn decide(
        &mut self,
        func: &Function,
        predicate: IntPredicate,
        sides: [Value; 2],
        block: Block,
    ) -> Option<bool> {
        let [left, right] = self.compared(func, sides[0], sides[1])?;
        let holds = |&truth: &bool| {
            self.is_known(func, if truth { predicate } else { predicate.inverse() }, left, right, block)
        };
        [true, false].into_iter().find(holds)
    }

    pub(super) fn proves(
        &mut self,
        func: &Function,
        predicate: IntPredicate,
        a: Expr,
        b: Expr,
        guards: Guards,
    ) -> bool {
        Proof { evolution: self, func, budget: GOAL_BUDGET }.holds(predicate, a, b, guards)
    }

    /// For a recurrence that steps by one: a value that it reaches without wrapping, and never passes.
    pub(super) fn last_value(&mut self, func: &Function, recurrence: Recurrence, sign: Sign) -> Option<Expr> {
        Proof { evolution: self, func, budget: GOAL_BUDGET }.last_value(recurrence, sign)
    }
}

struct Proof<'a, 'm> {
    evolution: &'a mut ScalarEvolution,
    func: &'a Function<'m>,
    budget: u32,
}

/// The goal `low + margin <= high`, of exact integers.
#[derive(Clone, Copy)]
struct Order {
    low: Expr,
    high: Expr,
    margin: i128,
    sign: Sign,
}

impl Proof<'_, '_> {
    fn holds(&mut self, predicate: IntPredicate, a: Expr, b: Expr, guards: Guards) -> bool {
        if let (Some(a), Some(b)) = (self.evolution.as_constant(a), self.evolution.as_constant(b)) {
            return a.compare(predicate, b);
        }
        let (predicate, [a, b]) = self.evolution.narrow_comparison(predicate, [a, b]);
        if a == b {
            return predicate.accepts(Ordering::Equal);
        }
        if predicate.is_equality() {
            return self.equality_holds(predicate, a, b, guards);
        }
        let (low, high) = if predicate.accepts(Ordering::Less) { (a, b) } else { (b, a) };
        let margin = i128::from(!predicate.accepts(Ordering::Equal));
        self.is_ordered(Order { low, high, margin, sign: Sign::of(predicate) }, guards)
    }

    fn equality_holds(&mut self, predicate: IntPredicate, a: Expr, b: Expr, guards: Guards) -> bool {
        let difference = self.evolution.sub(a, b);
        let bounds = self.evolution.bounds_under(self.func, difference, guards).unsigned;
        if bounds.max == 0 || bounds.min > 0 {
            return (bounds.max == 0) == (predicate == IntPredicate::Eq);
        }
        let (left, right) = (self.evolution.side(a), self.evolution.side(b));
        let says_so = |guard: Guard| {
            (guard.left.rest, guard.right.rest) == (left.rest, right.rest)
                && guard.left.offset - guard.right.offset == left.offset - right.offset
                && (guard.predicate == predicate
                    || (predicate == IntPredicate::Ne && !guard.predicate.accepts(Ordering::Equal)))
        };
        if self.evolution.guards[guards.indices()].iter().flat_map(|guard| guard.both_ways()).any(says_so) {
            return true;
        }
        let mut orders = Sign::BOTH.into_iter().flat_map(|sign| [(a, b, sign), (b, a, sign)]);
        predicate == IntPredicate::Ne
            && orders.any(|(low, high, sign)| self.is_ordered(Order { low, high, margin: 1, sign }, guards))
    }

    fn is_ordered(&mut self, goal: Order, guards: Guards) -> bool {
        let Some(budget) = self.budget.checked_sub(1) else { return false };
        self.budget = budget;
        let (low, high) = (self.evolution.side(goal.low), self.evolution.side(goal.high));
        self.least_gap(low, high, goal.sign, guards) >= goal.margin
            || self.by_difference(goal, guards)
            || guards.indices().any(|index| self.by_guard(goal, [low, high], self.evolution.guards[index], guards))
            || self.by_extremum(goal, guards)
            || self.by_recurrence(goal, guards)
    }

    /// A lower bound on `high - low`, as exact integers.
    fn least_gap(&mut self, low: Side, high: Side, sign: Sign, guards: Guards) -> i128 {
        if low.expr == high.expr {
            return 0;
        }
        let [from, to] = [low, high].map(|side| self.evolution.bounds_under(self.func, side.expr, guards).get(sign));
        let least = to.min - from.max;
        if low.rest != high.rest {
            return least;
        }
        // The gap is congruent to the difference of the offsets.
        least + (Sign::Unsigned.read(high.offset - low.offset) - least).rem_euclid(1 << low.offset.width())
    }

    fn by_difference(&mut self, goal: Order, guards: Guards) -> bool {
        let Order { low, high, margin, sign } = goal;
        let evolution = &mut *self.evolution;
        if evolution.as_constant(low).or(evolution.as_constant(high)).is_some() {
            return false;
        }
        let difference = evolution.sub(high, low);
        let [from, to, wrapped] = [low, high, difference].map(|it| evolution.bounds_under(self.func, it, guards));
        let cannot_have_wrapped =
            to.get(sign).min - from.get(sign).max > wrapped.unsigned.max - (1 << evolution.width(low));
        cannot_have_wrapped && wrapped.unsigned.min >= margin
    }

    /// Looks for `low <= x`, a guard that orders `x` and `y`, and `y <= high`.
    fn by_guard(&mut self, goal: Order, [low, high]: [Side; 2], guard: Guard, guards: Guards) -> bool {
        let Some(guard) = self.widened(guard, goal) else { return false };
        guard.both_ways().into_iter().any(|Guard { predicate, left, right, .. }| {
            if left.rest != low.rest && right.rest != high.rest {
                return false;
            }
            let Some(margin) = self.guard_margin(predicate, left, right, goal.sign, guards) else { return false };
            let (before, after) =
                (self.least_gap(low, left, goal.sign, guards), self.least_gap(right, high, goal.sign, guards));
            before + margin + after >= goal.margin
        })
    }

    /// The guard in the width of the goal.
    fn widened(&mut self, guard: Guard, goal: Order) -> Option<Guard> {
        let (evolution, func) = (&mut *self.evolution, self.func);
        let width = evolution.width(goal.low);
        if evolution.width(guard.left.expr) >= width {
            return (evolution.width(guard.left.expr) == width).then_some(guard);
        }
        let sign = if guard.predicate.is_equality() { goal.sign } else { Sign::of(guard.predicate) };
        let mut widen = |side: Side, value: Value| {
            let is_plain = value.as_inst().is_some_and(|inst| func.has_inst(inst))
                && func.module.int_width(func.ty(value)) == Some(evolution.width(side.expr));
            let by_flags = is_plain.then(|| evolution.of_resized(func, value, sign, width)).flatten();
            let wide = by_flags.unwrap_or_else(|| evolution.resize(func, side.expr, sign, width));
            evolution.side(wide)
        };
        Some(Guard { left: widen(guard.left, guard.values[0]), right: widen(guard.right, guard.values[1]), ..guard })
    }

    /// By how much a guard puts `left` below `right` in this reading, if it does.
    fn guard_margin(
        &mut self,
        predicate: IntPredicate,
        left: Side,
        right: Side,
        sign: Sign,
        guards: Guards,
    ) -> Option<i128> {
        match predicate {
            IntPredicate::Eq => return Some(0),
            IntPredicate::Ne => return (self.least_gap(left, right, sign, guards) >= 0).then_some(1),
            _ if !predicate.accepts(Ordering::Less) => return None,
            _ => {}
        }
        // The readings agree if neither side is negative, and the guard carries that from one side to the other.
        let witness = if predicate.is_signed() { left } else { right };
        let applies = Sign::of(predicate) == sign
            || self.evolution.bounds_under(self.func, witness.expr, guards).is_non_negative();
        applies.then_some(i128::from(!predicate.accepts(Ordering::Equal)))
    }

    fn by_extremum(&mut self, goal: Order, guards: Guards) -> bool {
        [true, false].into_iter().any(|is_low| {
            let Node::Extremum(kind, operands) = self.evolution.node(if is_low { goal.low } else { goal.high }).clone()
            else {
                return false;
            };
            let holds = |it| {
                self.is_ordered(if is_low { Order { low: it, ..goal } } else { Order { high: it, ..goal } }, guards)
            };
            let one_is_enough = kind == if is_low { Extremum::Min(goal.sign) } else { Extremum::Max(goal.sign) };
            if one_is_enough { operands.into_iter().any(holds) } else { operands.into_iter().all(holds) }
        })
    }

    /// For a goal in which one side is a recurrence and the other does not change in its loop.
    fn by_recurrence(&mut self, goal: Order, guards: Guards) -> bool {
        let func = self.func;
        [(goal.low, goal.high, true), (goal.high, goal.low, false)].into_iter().any(|(moving, fixed, is_low)| {
            let evolution = &mut *self.evolution;
            let affine = evolution.as_recurrence(moving).and_then(|it| evolution.as_affine(moving, it.id));
            let Some(recurrence) = affine.filter(|it| evolution.is_invariant(fixed, it.id)) else { return false };
            let Recurrence { start, step, id } = recurrence;
            let with = |it| if is_low { Order { low: it, ..goal } } else { Order { high: it, ..goal } };
            let steps = evolution.bounds_under(func, step, guards).signed;
            let moves_away = if is_low { steps.max <= 0 } else { steps.min >= 0 };
            if moves_away && evolution.no_wrap(func, moving).holds(goal.sign) {
                return self.is_ordered(with(start), guards);
            }
            if !moves_away
                && let Some(last) = self.last_value(recurrence, goal.sign)
                && self.is_ordered(with(last), guards)
            {
                return true;
            }
            let Some(back_edge) = self.evolution.loops.back_edge(func, id) else { return false };
            let before = self.evolution.guards_at(func, self.evolution.loops.header(id));
            self.is_ordered(with(start), before) && {
                let (next, going_round) = (self.evolution.add(moving, step), self.evolution.guards_on(func, back_edge));
                self.is_ordered(with(next), going_round)
            }
        })
    }

    fn last_value(&mut self, recurrence: Recurrence, sign: Sign) -> Option<Expr> {
        let (evolution, func, Recurrence { start, step, id }) = (&mut *self.evolution, self.func, recurrence);
        let direction = evolution.as_constant(step).map(|step| step.signed()).filter(|step| step.abs() == 1)?;
        let (start, width) = (evolution.address(start), evolution.width(start));
        let guards = evolution.guards_at(func, evolution.loops.header(id));
        let counts: Operands =
            evolution.exits(func, id).iter().take(EXIT_BUDGET).filter_map(|exit| exit.count.exact).collect();
        counts.into_iter().find_map(|count| {
            let evolution = &mut *self.evolution;
            if evolution.width(count) > width
                && !evolution.bounds_under(func, count, guards).unsigned.fits(Sign::Unsigned, width)
            {
                return None;
            }
            // It makes less than a full turn, so it has wrapped just if it ends behind its start.
            let count = evolution.resize_under(func, count, Sign::Unsigned, width, guards);
            let travelled = evolution.scale(count, direction);
            let last = evolution.add(start, travelled);
            let (low, high) = if direction > 0 { (start, last) } else { (last, start) };
            self.holds(sign.at_most(), low, high, guards).then_some(last)
        })
    }
}
