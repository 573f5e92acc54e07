//! Finding recurrences, and their values in a given iteration and after their loop.

use backedge_ir::{BinaryOp, Block, Flags, Function, Inst, Loop, Op, Value};
use smallvec::SmallVec;

use super::translate::Arithmetic;
use super::{Expr, NoWrap, Node, Operands, Recurrence, ScalarEvolution, Sign};
use crate::values::is_well_defined;

/// How many instructions are searched for the way from a phi to its next value.
const LINK_BUDGET: u32 = 24;
/// A phi with more operands than this stays a leaf.
const PHI_BUDGET: usize = 8;

/// An instruction that adds something to one of its operands.
#[derive(Clone, Copy)]
struct Link {
    inst: Inst,
    from: Value,
    amount: Amount,
}

#[derive(Clone, Copy)]
enum Amount {
    Plus(Value, Flags),
    Minus(Value, Flags),
    GepOffset,
}

impl Link {
    /// Each way to read the instruction as a link.
    fn readings(func: &Function, inst: Inst) -> SmallVec<[Self; 2]> {
        let link = |from, amount| Self { inst, from, amount };
        match Arithmetic::of(func, inst) {
            Some(Arithmetic { op: BinaryOp::Add, operands: [a, b], flags }) => {
                [link(a, Amount::Plus(b, flags)), link(b, Amount::Plus(a, flags))].into()
            }
            Some(Arithmetic { op: BinaryOp::Sub, operands: [a, b], flags }) => {
                smallvec::smallvec![link(a, Amount::Minus(b, flags))]
            }
            None if matches!(func.op(inst), Op::Gep(_)) => {
                smallvec::smallvec![link(func.operand(inst, 0), Amount::GepOffset)]
            }
            _ => SmallVec::new(),
        }
    }
}

/// A phi of a loop's header.
struct Cycle {
    id: Loop,
    start: Value,
    next: Value,
    /// The additions that lead from the phi to `next`, if nothing else does.
    links: Option<SmallVec<[Link; 2]>>,
}

impl ScalarEvolution {
    fn cycle(&self, func: &Function, phi: Inst) -> Option<Cycle> {
        let id = self.loops.headed_by(func.block_of(phi)).filter(|_| func.operand_count(phi) <= PHI_BUDGET)?;
        let side = |is_inside| {
            let mut values = func.incoming(phi).filter(|it| self.loops.contains(id, it.0.from) == is_inside);
            values.next().map(|it| it.1).filter(|&first| values.all(|it| it.1 == first))
        };
        let (start, next, mut budget) = (side(false)?, side(true)?, LINK_BUDGET);
        Some(Cycle { id, start, next, links: self.links(func, phi, id, next, &mut budget) })
    }

    fn links(&self, func: &Function, phi: Inst, id: Loop, to: Value, budget: &mut u32) -> Option<SmallVec<[Link; 2]>> {
        if to == phi {
            return Some(SmallVec::new());
        }
        let inst = to.as_inst().filter(|&inst| self.loops.contains(id, func.block_of(inst)))?;
        *budget = budget.checked_sub(1)?;
        if func.op(inst) == Op::Phi && func.operand_count(inst) == 1 {
            return self.links(func, phi, id, func.operand(inst, 0), budget);
        }
        Link::readings(func, inst).into_iter().find_map(|link| {
            let mut links = self.links(func, phi, id, link.from, budget)?;
            links.push(link);
            Some(links)
        })
    }

    pub(super) fn translate_phi(&mut self, func: &Function, phi: Inst, width: u32) -> Option<Expr> {
        // The search may come round to the phi. Calling it a leaf there is true, if imprecise.
        self.of_inst[phi] = Some(self.unknown(func, phi.into(), width));
        let Some(cycle) = self.cycle(func, phi) else { return self.translate_join(func, phi) };
        let start = self.of(func, cycle.start).filter(|&start| self.is_invariant(start, cycle.id))?;
        let Some(links) = &cycle.links else {
            // The phi may follow another recurrence, one iteration behind.
            let next = self.of(func, cycle.next)?;
            let Some(ahead) = self.as_affine(next, cycle.id) else { return (next == start).then_some(start) };
            return (self.add(start, ahead.step) == ahead.start).then(|| self.recurrence(start, ahead.step, cycle.id));
        };
        let amounts = links.iter().map(|&link| self.amount(func, link, Sign::Signed, width)).collect::<Option<_>>()?;
        let expr = self.accumulate(start, amounts, cycle.id)?;
        if self.as_affine(expr, cycle.id).is_some() && self.poison_is_undefined(func, phi, &cycle) {
            let (promised, known) = (self.cycle_promises(func, &cycle), self.expressions[expr].no_wrap);
            self.expressions[expr].no_wrap = NoWrap::of(|sign| known.holds(sign) || promised.holds(sign));
            self.expressions[expr].bounds = None;
        }
        Some(expr)
    }

    /// A phi whose operands are all one expression. One that closes a loop for LCSSA is kept as a leaf.
    fn translate_join(&mut self, func: &Function, phi: Inst) -> Option<Expr> {
        let block = func.block_of(phi);
        // To look inside that loop could meet its phis half translated, and its values would stay leaves for good.
        let is_inner_value = |value: Value| {
            let home = value.as_inst().and_then(|inst| self.loops.innermost(func.block_of(inst)));
            home.is_some_and(|id| !self.loops.contains(id, block))
        };
        if func.operand_count(phi) > PHI_BUDGET
            || self.loops.headed_by(block).is_some()
            || func.operands(phi).any(is_inner_value)
        {
            return None;
        }
        let first =
            self.of(func, func.operands(phi).next()?).filter(|&first| self.is_defined_above(func, first, block))?;
        func.operands(phi).skip(1).all(|other| self.of(func, other) == Some(first)).then_some(first)
    }

    /// Whether all parts are defined on entry to the block, and in loops that hold it.
    fn is_defined_above(&self, func: &Function, expr: Expr, block: Block) -> bool {
        let place = match *self.node(expr) {
            Node::Unknown(value) => value.as_inst().map(|inst| func.has_inst(inst).then(|| func.block_of(inst))),
            Node::Recurrence(recurrence) => Some(Some(self.loops.header(recurrence.id))),
            _ => None,
        };
        let is_above = |place| {
            self.dominators.strictly_dominates(place, block)
                && self.loops.innermost(place).is_none_or(|id| self.loops.contains(id, block))
        };
        place.is_none_or(|place| place.is_some_and(is_above))
            && self.node(expr).operands().into_iter().all(|operand| self.is_defined_above(func, operand, block))
    }

    /// A phi that is stepped only by additions that promise not to wrap is poison from the first one that does.
    pub(super) fn extend_phi(&mut self, func: &Function, phi: Inst, sign: Sign, width: u32) -> Option<Expr> {
        let Cycle { id, start, links, .. } = self.cycle(func, phi)?;
        let promises = |link: &Link| matches!(link.amount, Amount::Plus(_, flags) | Amount::Minus(_, flags) if flags.contains(sign.flag()));
        let links = links.filter(|links| links.iter().all(promises))?;
        let start = self.of_resized(func, start, sign, width).filter(|&start| self.is_invariant(start, id))?;
        let amounts = links.iter().map(|&link| self.amount(func, link, sign, width)).collect::<Option<_>>()?;
        self.accumulate(start, amounts, id)
    }

    fn amount(&mut self, func: &Function, link: Link, sign: Sign, width: u32) -> Option<Expr> {
        match link.amount {
            Amount::Plus(value, _) => self.of_resized(func, value, sign, width),
            Amount::Minus(value, _) => self.of_resized(func, value, sign, width).map(|it| self.scale(it, -1)),
            Amount::GepOffset => self.gep_offset(func, link.inst, width),
        }
    }

    fn accumulate(&mut self, start: Expr, amounts: Operands, id: Loop) -> Option<Expr> {
        if amounts.is_empty() {
            return Some(start);
        }
        let step = self.sum(&amounts);
        let is_regular = self.is_invariant(step, id) || self.as_recurrence(step).is_some_and(|it| it.id == id);
        is_regular.then(|| self.recurrence(start, step, id))
    }

    /// Whether this is a phi of a header that starts well defined, and that a branch keeps from becoming poison.
    pub fn is_never_poison(&self, func: &Function, phi: Inst) -> bool {
        self.cycle(func, phi)
            .is_some_and(|it| is_well_defined(func, it.start) && self.poison_is_undefined(func, phi, &it))
    }

    /// Whether a branch is guaranteed to test each value that the phi takes after its first, so that none is poison.
    fn poison_is_undefined(&self, func: &Function, phi: Inst, cycle: &Cycle) -> bool {
        let tests = |block, value: Value| {
            let end = func.terminator(block);
            func.op(end) == Op::Branch
                && matches!(func.definition(func.operand(end, 0)),
                    Some((test, Op::ICmp(_))) if func.operands(test).any(|side| side == value))
        };
        let header = self.loops.header(cycle.id);
        self.loops.back_edges(func, cycle.id).all(|edge| tests(edge.from, cycle.next))
            || (tests(header, phi.into()) && self.summaries[cycle.id].header_continues)
    }

    fn cycle_promises(&mut self, func: &Function, cycle: &Cycle) -> NoWrap {
        match cycle.links.as_deref() {
            Some(&[link]) => self.link_promises(func, link),
            _ => NoWrap::default(),
        }
    }

    /// The readings in which the link is poison if adding its amount, as a signed number, wraps.
    fn link_promises(&mut self, func: &Function, link: Link) -> NoWrap {
        let (Amount::Plus(amount, flags) | Amount::Minus(amount, flags)) = link.amount else {
            return NoWrap { signed: false, unsigned: func.flags(link.inst).contains(Flags::NUSW) };
        };
        let Some(amount) = self.of(func, amount) else { return NoWrap::default() };
        let (bounds, limits) = (self.bounds(func, amount), Sign::Signed.limits(self.width(amount)));
        let negation_wraps = matches!(link.amount, Amount::Minus(..)) && bounds.signed.min == limits.min;
        NoWrap {
            signed: flags.contains(Flags::NSW) && !negation_wraps,
            unsigned: flags.contains(Flags::NUW) && bounds.is_non_negative(),
        }
    }

    /// For a value that is an affine recurrence of the loop: the readings in which it does not wrap for as long as it
    /// has never been poison.
    pub(super) fn promises(&mut self, func: &Function, value: Value, id: Loop) -> NoWrap {
        let both = |a: NoWrap, b: NoWrap| NoWrap::of(|sign| a.holds(sign) && b.holds(sign));
        let (mut value, mut promised) = (value, NoWrap { signed: true, unsigned: true });
        for _ in 0..LINK_BUDGET {
            let Some((inst, op)) = func.definition(value) else { break };
            match op {
                Op::Phi => {
                    let Some(cycle) = self.cycle(func, inst).filter(|cycle| cycle.id == id) else { break };
                    return both(promised, self.cycle_promises(func, &cycle));
                }
                // Its values lie too close together for a step between them to wrap.
                Op::Cast(op) if op == Sign::Signed.extension() || op == Sign::Unsigned.extension() => {
                    return both(promised, NoWrap { signed: true, unsigned: op == Sign::Unsigned.extension() });
                }
                _ => {}
            }
            let width = self.of(func, value).map_or(0, |expr| self.width(expr));
            let is_invariant = |&link: &Link| {
                self.amount(func, link, Sign::Signed, width).is_some_and(|amount| self.is_invariant(amount, id))
            };
            let Some(link) = Link::readings(func, inst).into_iter().find(is_invariant) else { break };
            (value, promised) = (link.from, both(promised, self.link_promises(func, link)));
        }
        NoWrap::default()
    }

    /// The expression after the loop has taken its back edge `iteration` times, if that is invariant in the loop.
    pub fn at_iteration(&mut self, func: &Function, expr: Expr, id: Loop, iteration: Expr) -> Option<Expr> {
        if self.is_invariant(expr, id) {
            return Some(expr);
        }
        let result = match self.node(expr).clone() {
            Node::Recurrence(recurrence) if recurrence.id == id => self.evaluate(func, recurrence, iteration)?,
            Node::Recurrence(_) | Node::Unknown(_) => return None,
            node => {
                let operands = node.operands().into_iter().map(|it| self.at_iteration(func, it, id, iteration));
                let operands = operands.collect::<Option<Operands>>()?;
                self.rebuild(expr, &operands)
            }
        };
        (!self.is_too_large(result)).then_some(result)
    }

    fn evaluate(&mut self, func: &Function, recurrence: Recurrence, iteration: Expr) -> Option<Expr> {
        let Recurrence { start, step, id } = recurrence;
        let (width, header) = (self.width(start), self.loops.header(id));
        let n = self.resize_at(func, iteration, Sign::Unsigned, width, header);
        if self.is_invariant(step, id) {
            let travelled = self.mul(step, n);
            return Some(self.add(start, travelled));
        }
        // With h = n / 2, n (n - 1) / 2 is h (2 (n - h) - 1), which has no division after the product has wrapped.
        let second = self.as_affine(step, id)?;
        let two = self.constant_like(iteration, 2);
        let half = if self.width(iteration) > 1 { self.udiv(iteration, two) } else { two };
        let half = self.resize_at(func, half, Sign::Unsigned, width, header);
        let rest = self.sub(n, half);
        let doubled = self.scale(rest, 2);
        let odd = self.offset(doubled, -1);
        let pairs = self.mul(half, odd);
        let terms = [start, self.mul(second.start, n), self.mul(second.step, pairs)];
        Some(self.sum(&terms))
    }

    /// What an expression of the loop is when the loop is left from the block `exiting`.
    pub fn after_loop(&mut self, func: &Function, expr: Expr, id: Loop, exiting: Block) -> Option<Expr> {
        if self.is_invariant(expr, id) {
            return Some(expr);
        }
        let count = self.exit_count(func, id, exiting).exact?;
        self.at_iteration(func, expr, id, count)
    }
}
