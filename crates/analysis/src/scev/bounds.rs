//! The bounds of expressions, and proofs that recurrences do not wrap.

use backedge_ir::{Block, CastOp, Function, IntPredicate, Value};

use super::guards::Guards;
use super::{Bounds, Expr, Extremum, Interval, NoWrap, Node, Recurrence, ScalarEvolution, Sign};
use crate::values::range_of;

/// Questions come block by block, so old answers under guards are seldom wanted again.
const MAX_CACHED_BOUNDS: usize = 4096;

impl ScalarEvolution {
    /// The bounds wherever the expression is defined.
    pub fn bounds(&mut self, func: &Function, expr: Expr) -> Bounds {
        let width = self.width(expr);
        if let Some(int) = self.as_constant(expr) {
            return Bounds::of(Interval::point(int.signed()), width);
        }
        if let Some(known) = self.expressions[expr].bounds {
            return known;
        }
        let computed = self.nested(|this| {
            this.expressions[expr].bounds = Some(Bounds::full(width));
            let bounds = match *this.node(expr) {
                Node::Unknown(value) => leaf_bounds(func, value, width),
                Node::Recurrence(recurrence) => this.recurrence_bounds(func, expr, recurrence),
                _ => this.combine_bounds(expr, |this, operand| this.bounds(func, operand)),
            };
            this.expressions[expr].bounds = Some(bounds);
            this.bounded.push(expr);
            this.findings += u32::from(matches!(this.node(expr), Node::Recurrence(_)));
            bounds
        });
        computed.unwrap_or(Bounds::full(width))
    }

    /// The bounds on entry to a block. For a loop's header they hold throughout the loop.
    pub fn bounds_at(&mut self, func: &Function, expr: Expr, block: Block) -> Bounds {
        let guards = self.guards_at(func, block);
        self.bounds_under(func, expr, guards)
    }

    pub(super) fn bounds_under(&mut self, func: &Function, expr: Expr, guards: Guards) -> Bounds {
        self.guarded_bounds(func, expr, guards, true)
    }

    /// With `follows`, the other side of a guard is itself bounded by the guards.
    fn guarded_bounds(&mut self, func: &Function, expr: Expr, guards: Guards, follows: bool) -> Bounds {
        let mut bounds = self.bounds(func, expr);
        if guards.indices().is_empty() || bounds.signed.min == bounds.signed.max {
            return bounds;
        }
        let question = (expr, guards.indices().start as u32, follows);
        if let Some(&(known, _)) = self.guarded.get(&question).filter(|answer| answer.1 == self.findings) {
            return known;
        }
        if matches!(self.node(expr), Node::Add(_) | Node::Mul(_) | Node::UDiv(_) | Node::Extremum(..) | Node::Cast(..))
        {
            bounds = bounds.meet(self.combine_bounds(expr, |this, it| this.guarded_bounds(func, it, guards, follows)));
        }
        let (rest, offset) = self.split_offset(expr);
        // Outermost first: `n != 0` helps only once `n >= 0` is known.
        for index in guards.indices().rev() {
            if self.guards[index].left.rest != rest && self.guards[index].right.rest != rest {
                continue;
            }
            for guard in self.guards[index].both_ways().into_iter().filter(|guard| guard.left.rest == rest) {
                // To differ from a number says something only if that number is known, which guards seldom show.
                let other_guards = if follows && guard.predicate != IntPredicate::Ne { guards } else { Guards::NONE };
                let other = self.guarded_bounds(func, guard.right.expr, other_guards, false);
                let shift = guard.left.offset - offset;
                bounds = bounds.meet(bounds.shifted(shift).given(guard.predicate, other).shifted(-shift));
            }
        }
        if self.guarded.len() >= MAX_CACHED_BOUNDS {
            self.guarded.clear();
        }
        self.guarded.insert(question, (bounds, self.findings));
        bounds
    }

    /// What follows from the bounds of the operands alone.
    fn combine_bounds(&mut self, expr: Expr, mut bounds_of: impl FnMut(&mut Self, Expr) -> Bounds) -> Bounds {
        let (node, full) = (self.node(expr).clone(), Bounds::full(self.width(expr)));
        if let Node::Constant(_) | Node::Unknown(_) | Node::Recurrence(_) = node {
            return full;
        }
        let operands: smallvec::SmallVec<[Bounds; 4]> = node.operands().iter().map(|&it| bounds_of(self, it)).collect();
        let fold = |sign, combine: fn(Interval, Interval) -> Interval| {
            full.within(operands[1..].iter().fold(operands[0].get(sign), |total, it| combine(total, it.get(sign))))
        };
        let in_both = |combine| fold(Sign::Signed, combine).meet(fold(Sign::Unsigned, combine));
        match node {
            Node::Add(_) => in_both(Interval::plus),
            Node::Mul(_) => in_both(Interval::times),
            Node::UDiv(_) => {
                fold(Sign::Unsigned, |a, b| Interval { min: a.min / b.max.max(1), max: a.max / b.min.max(1) })
            }
            Node::Extremum(Extremum::Min(sign), _) => {
                fold(sign, |a, b| Interval { min: a.min.min(b.min), max: a.max.min(b.max) })
            }
            Node::Extremum(Extremum::Max(sign), _) => {
                fold(sign, |a, b| Interval { min: a.min.max(b.min), max: a.max.max(b.max) })
            }
            Node::Cast(CastOp::ZExt, _) => full.within(operands[0].unsigned),
            Node::Cast(CastOp::SExt, _) => full.within(operands[0].signed),
            _ => full.meet(operands[0]),
        }
    }

    /// The readings in which an affine recurrence does not wrap, from its loop's first iteration to the last.
    pub fn no_wrap(&mut self, func: &Function, expr: Expr) -> NoWrap {
        self.bounds(func, expr);
        self.expressions[expr].no_wrap
    }

    fn recurrence_bounds(&mut self, func: &Function, expr: Expr, recurrence: Recurrence) -> Bounds {
        let Recurrence { start, step, id } = recurrence;
        let (width, guards) = (self.width(expr), self.guards_at(func, self.loops.header(id)));
        let mut bounds = Bounds::full(width);
        if !self.is_invariant(step, id) {
            return bounds;
        }
        let (first, steps) = (self.bounds_under(func, start, guards), self.bounds_under(func, step, guards).signed);
        let most = self.count(func, id).max;
        let mut no_wrap = self.expressions[expr].no_wrap;
        for sign in Sign::BOTH {
            let (first, limits) = (first.get(sign), sign.limits(width));
            let reach = most.map(|most| first.plus(steps.times(Interval { min: 0, max: most.into() })));
            let last = self.last_value(func, recurrence, sign).map(|it| self.bounds_under(func, it, guards).get(sign));
            bounds = reach.map_or(bounds, |reach| bounds.within(reach));
            // One that stays within either half of the type wraps in neither reading.
            let stays_in_half = bounds.is_non_negative() && (no_wrap.signed || no_wrap.unsigned);
            if no_wrap.holds(sign) || stays_in_half || last.is_some() || reach.is_some_and(|it| it.fits(sign, width)) {
                no_wrap = NoWrap::of(|it| it == sign || no_wrap.holds(it));
                let last = last.unwrap_or(limits);
                let min = if steps.min >= 0 { first.min } else { last.min };
                let max = if steps.max <= 0 { first.max } else { last.max };
                bounds = bounds.within(Interval { min: min.min(max), max });
            }
        }
        let stays_in_half = bounds.is_non_negative() && (no_wrap.signed || no_wrap.unsigned);
        self.expressions[expr].no_wrap = NoWrap::of(|sign| stays_in_half || no_wrap.holds(sign));
        bounds
    }
}

fn leaf_bounds(func: &Function, value: Value, width: u32) -> Bounds {
    if func.module.is_zero(value) && func.module.address_space(func.ty(value)) == Some(0) {
        return Bounds::of(Interval::point(0), width);
    }
    let is_present = value.as_inst().is_none_or(|inst| func.has_inst(inst));
    let range = is_present.then(|| range_of(func, value)).flatten();
    range.map_or(Bounds::full(width), |range| Bounds::full(width).within_range(range))
}
