//! Casts of expressions. An extension goes inside arithmetic only where that is proved not to wrap.

use backedge_ir::{Block, CastOp, Function, Int};

use super::guards::Guards;
use super::{Expr, Interval, Node, Operands, Recurrence, ScalarEvolution, Sign};

impl ScalarEvolution {
    /// A pointer as an integer. An integer stays as it is.
    pub fn address(&mut self, expr: Expr) -> Expr {
        match self.node(expr).clone() {
            _ if !self.is_pointer(expr) => expr,
            Node::Add(terms) => {
                let terms: Operands = terms.into_iter().map(|term| self.address(term)).collect();
                self.sum(&terms)
            }
            Node::Recurrence(Recurrence { start, step, id }) => {
                let start = self.address(start);
                self.recurrence(start, step, id)
            }
            _ => self.intern(Node::Cast(CastOp::PtrToInt, expr), self.width(expr)),
        }
    }

    /// Truncates or extends an integer, using what is known wherever it is defined.
    pub fn resize(&mut self, func: &Function, expr: Expr, sign: Sign, width: u32) -> Expr {
        self.resize_under(func, expr, sign, width, Guards::NONE)
    }

    /// Like [`resize`](Self::resize), but also uses the guards of `block`, so the result holds only where that dominates.
    pub fn resize_at(&mut self, func: &Function, expr: Expr, sign: Sign, width: u32, block: Block) -> Expr {
        let guards = if width > self.width(expr) { self.guards_at(func, block) } else { Guards::NONE };
        self.resize_under(func, expr, sign, width, guards)
    }

    pub(super) fn resize_under(&mut self, func: &Function, expr: Expr, sign: Sign, width: u32, guards: Guards) -> Expr {
        if width <= self.width(expr) || self.as_constant(expr).is_some() {
            return self.cast(sign.extension(), expr, width);
        }
        self.extend_operands(func, expr, sign, width, guards).unwrap_or_else(|| {
            // Where both extensions agree, one is chosen, so that they give one expression.
            let op = match () {
                _ if self.bounds(func, expr).is_non_negative() => CastOp::ZExt,
                _ if self.bounds_under(func, expr, guards).is_non_negative() => CastOp::SExt,
                _ => sign.extension(),
            };
            self.cast(op, expr, width)
        })
    }

    fn extend_operands(&mut self, func: &Function, expr: Expr, sign: Sign, width: u32, guards: Guards) -> Option<Expr> {
        let node = self.node(expr).clone();
        let combine = match node {
            Node::Add(_) => Interval::plus,
            Node::Mul(_) => Interval::times,
            Node::Recurrence(Recurrence { start, step, id }) if self.no_wrap(func, expr).holds(sign) => {
                let guards = self.guards_at(func, self.loops.header(id));
                let start = self.resize_under(func, start, sign, width, guards);
                let step = self.resize_under(func, step, Sign::Signed, width, guards);
                // Guards hold only around the loop, but so does a recurrence of it.
                return Some(self.recurrence(start, step, id));
            }
            _ => return None,
        };
        let operands = node.operands();
        let reading_of = |this: &Self, operand, reading| this.as_constant(operand).map_or(reading, |_| Sign::Signed);
        let reading = Sign::BOTH.into_iter().find(|&reading| {
            let interval = |&it: &Expr| self.bounds_under(func, it, guards).get(reading_of(self, it, reading));
            operands.iter().map(interval).reduce(combine).is_some_and(|exact| exact.fits(sign, self.width(expr)))
        })?;
        let extend = |&it: &Expr| self.resize_under(func, it, reading_of(self, it, reading), width, guards);
        let operands: Operands = operands.iter().map(extend).collect();
        Some(self.rebuild(expr, &operands))
    }

    /// Brings an integer to `width` with only the folds that need no proof. `op` matters if that is wider.
    pub(super) fn cast(&mut self, op: CastOp, expr: Expr, width: u32) -> Expr {
        if op == CastOp::PtrToInt {
            return self.address(expr);
        }
        let narrows = width < self.width(expr);
        match self.node(expr).clone() {
            _ if width == self.width(expr) => expr,
            Node::Constant(int) => self.constant(if op == CastOp::SExt {
                Int::resize_signed(int, width)
            } else {
                int.resize_unsigned(width)
            }),
            Node::Cast(inner @ (CastOp::Trunc | CastOp::ZExt | CastOp::SExt), operand)
                if narrows || inner == CastOp::ZExt || inner == op =>
            {
                self.cast(inner, operand, width)
            }
            Node::Add(operands) | Node::Mul(operands) if narrows => {
                let operands: Operands = operands.into_iter().map(|it| self.cast(op, it, width)).collect();
                self.rebuild(expr, &operands)
            }
            Node::Recurrence(Recurrence { start, step, id }) if narrows => {
                let (start, step) = (self.cast(op, start, width), self.cast(op, step, width));
                self.recurrence(start, step, id)
            }
            _ => self.intern(Node::Cast(if narrows { CastOp::Trunc } else { op }, expr), width),
        }
    }
}
