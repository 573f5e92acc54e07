//! Making an address affine where an index in it is not.
//!
//! An index that is computed in a narrow type, as `i*m + j` is in `unsigned`, may wrap before it is extended. The same
//! sum in the wide type has the same low bits, so wherever that lies in the range of the narrow type it is the extended
//! index. That it does is left as a condition. Any other index with few possible values, such as a loaded byte, is taken
//! to have all of them.

use backedge_ir::{Block, CastOp, Edge, IntPredicate, Loop, Op, Value};
use smallvec::smallvec;

use super::subscript::{Axis, Subscript};
use super::units::combine;
use super::{Condition, Dependences};
use crate::scev::{Expr, Interval, Node, Operands, Recurrence, Sign};

/// An index with at most this many bits has few values. If it can wrap, it is probably meant to.
const SMALL_INDEX_BITS: u32 = 16;

pub(super) struct Linearizer<'a, 'b, 'm> {
    pub nest: &'a mut Dependences<'b, 'm>,
    /// The loops around the access, outermost first, and its block.
    pub loops: &'a [Loop],
    pub block: Block,
    /// What must hold for the result to be the address.
    pub assumptions: Vec<Condition>,
    /// What is added to the result by indices that have been taken out.
    pub axes: Vec<Axis>,
    pub is_in_phi: bool,
}

impl Linearizer<'_, '_, '_> {
    pub fn rewrite(&mut self, expr: Expr) -> Option<Expr> {
        let (evolution, nest) = (&mut *self.nest.evolution, self.nest.nest);
        match evolution.node(expr).clone() {
            _ if evolution.is_invariant(expr, nest) => Some(expr),
            Node::Add(terms) => {
                let terms: Operands = terms.into_iter().map(|term| self.rewrite(term)).collect::<Option<_>>()?;
                Some(self.nest.evolution.sum(&terms))
            }
            Node::Recurrence(Recurrence { start, step, id }) => {
                let start = self.rewrite(start)?;
                Some(self.nest.evolution.recurrence(start, step, id))
            }
            Node::Unknown(value) if evolution.is_pointer(expr) => self.one_behind(value),
            _ => {
                let (constant, mut factors) = evolution.factors(expr);
                let index = factors.remove(factors.iter().position(|&it| !evolution.is_invariant(it, nest))?);
                let stride = factors.iter().fold(evolution.constant(constant), |all, &it| evolution.mul(all, it));
                evolution.is_invariant(stride, nest).then_some(())?;
                let index = match *evolution.node(index) {
                    Node::Unknown(value) => self.one_behind(value),
                    _ => self.without_wrapping(index),
                }
                .or_else(|| self.least_value(index, stride))?;
                Some(self.nest.evolution.mul(stride, index))
            }
        }
    }

    /// Rotating a loop turns what its header computed into a phi of that same thing, computed an iteration earlier.
    fn one_behind(&mut self, value: Value) -> Option<Expr> {
        let (func, forest) = (self.nest.func, self.nest.evolution.loops().clone());
        let (phi, Op::Phi) = func.definition(value).filter(|_| !self.is_in_phi)? else { return None };
        let id = forest.headed_by(func.block_of(phi)).filter(|id| self.loops.contains(id))?;
        let edges = [Edge::new(forest.preheader(func, id)?, 0), forest.back_edge(func, id)?];
        let mut inner =
            Linearizer { nest: self.nest, assumptions: Vec::new(), axes: Vec::new(), is_in_phi: true, ..*self };
        let [start, next] = edges.map(|edge| {
            let expr = inner.nest.evolution.of(func, func.phi_value(phi, edge))?;
            inner.rewrite(expr)
        });
        let Linearizer { assumptions, axes, .. } = inner;
        let (start, evolution) = (start?, &mut *self.nest.evolution);
        let ahead = evolution.as_affine(next?, id)?;
        (axes.is_empty() && evolution.add(start, ahead.step) == ahead.start).then(|| {
            self.assumptions.extend(assumptions);
            evolution.recurrence(start, ahead.step, id)
        })
    }

    fn without_wrapping(&mut self, index: Expr) -> Option<Expr> {
        let Node::Cast(op @ (CastOp::ZExt | CastOp::SExt), narrow) = *self.nest.evolution.node(index) else {
            return None;
        };
        let sign = if op == CastOp::SExt { Sign::Signed } else { Sign::Unsigned };
        let bits = Some(self.nest.evolution.width(narrow)).filter(|&bits| bits > SMALL_INDEX_BITS)?;
        let wide = self.widen(narrow, sign, self.nest.evolution.width(index));
        let walk = Subscript::along(self.nest, wide, self.loops)?;
        let ([low, high], limits) = (walk.range(self.nest)?, sign.limits(bits));
        let [least, most] = [limits.min, limits.max].map(|limit| self.nest.evolution.constant_like(wide, limit));
        // The middle pair fails if the range itself has wrapped.
        let mut unproved = Vec::new();
        for (left, right) in [(low, least), (high, low), (most, high)] {
            if self.nest.is_known(IntPredicate::Slt, left, right, self.block) {
                return None;
            } else if !self.nest.is_known(IntPredicate::Sge, left, right, self.block) {
                unproved.push(smallvec![(left, right)]);
            }
        }
        self.assumptions.extend(unproved.into_iter().chain(walk.limits(self.nest)));
        Some(wide)
    }

    /// The same polynomial in a wider type.
    fn widen(&mut self, expr: Expr, sign: Sign, width: u32) -> Expr {
        let node = self.nest.evolution.node(expr).clone();
        if !matches!(node, Node::Add(_) | Node::Mul(_) | Node::Recurrence(_)) {
            let sign = if matches!(node, Node::Constant(_)) { Sign::Signed } else { sign };
            return self.nest.evolution.resize(self.nest.func, expr, sign, width);
        }
        let operands: Operands = node.operands().into_iter().map(|it| self.widen(it, sign, width)).collect();
        combine(self.nest.evolution, &node, &operands)
    }

    /// Adds an axis for how far the index can be above the result.
    fn least_value(&mut self, index: Expr, stride: Expr) -> Option<Expr> {
        let evolution = &mut *self.nest.evolution;
        let values = evolution.bounds(self.nest.func, index).get(Sign::Signed);
        let span = Some(values.max - values.min).filter(|span| (0..1 << SMALL_INDEX_BITS).contains(span))?;
        let (iterations, last) = (Interval { min: 0, max: span }, Some(evolution.constant_like(index, span)));
        self.axes.push(Axis { id: None, block: self.block, stride, iterations, last, is_walked: false });
        Some(evolution.constant_like(index, values.min))
    }
}
