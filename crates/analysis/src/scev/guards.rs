//! The dominating conditions of a block, as comparisons of expressions.

use backedge_ir::{Block, CastOp, Edge, Function, Int, IntPredicate, Value};
use smallvec::SmallVec;

use super::{Expr, Node, ScalarEvolution, Sign};
use crate::conditions::{Comparison, Conditions};

/// How many comparisons are kept for one block.
const GUARD_BUDGET: usize = 16;

/// One side of a guard, ready to be matched with expressions that differ from it by a constant.
#[derive(Clone, Copy)]
pub(super) struct Side {
    pub expr: Expr,
    pub rest: Expr,
    pub offset: Int,
}

#[derive(Clone, Copy)]
pub(super) struct Guard {
    pub predicate: IntPredicate,
    pub left: Side,
    pub right: Side,
    /// The operands of the comparison, which are not poison.
    pub values: [Value; 2],
}

impl Guard {
    pub fn both_ways(self) -> [Self; 2] {
        let Self { predicate, left, right, values: [a, b] } = self;
        [self, Self { predicate: predicate.swapped(), left: right, right: left, values: [b, a] }]
    }
}

/// A range of `ScalarEvolution::guards`.
#[derive(Clone, Copy)]
pub(super) struct Guards {
    first: u32,
    end: u32,
}

impl Guards {
    pub const NONE: Self = Self { first: 0, end: 0 };

    pub fn indices(self) -> std::ops::Range<usize> {
        self.first as usize..self.end as usize
    }
}

impl ScalarEvolution {
    /// What holds on entry to the block. For a header, that is what holds before its loop.
    pub(super) fn guards_at(&mut self, func: &Function, block: Block) -> Guards {
        if let Some(known) = self.guards_of[block] {
            return known;
        }
        let collected = self.nested(|this| {
            this.guards_of[block] = Some(Guards::NONE);
            let guards = this.collect_guards(func, Conditions::default(), block);
            this.guards_of[block] = Some(guards);
            guards
        });
        collected.unwrap_or(Guards::NONE)
    }

    pub(super) fn guards_on(&mut self, func: &Function, edge: Edge) -> Guards {
        let own = Conditions::after(func, [edge]);
        self.nested(|this| this.collect_guards(func, own, edge.from)).unwrap_or(Guards::NONE)
    }

    /// The `known` conditions and those above the block.
    fn collect_guards(&mut self, func: &Function, known: Conditions, block: Block) -> Guards {
        // How an earlier loop ended is seldom of use, and would have that loop analysed.
        let is_wanted = |edge: Edge| self.loops.innermost(edge.from).is_none_or(|id| self.loops.contains(id, block));
        let conditions = known.above(func, &self.dominators, block, is_wanted);
        let comparisons = conditions.comparisons(func).take(GUARD_BUDGET);
        let found: SmallVec<[Guard; 4]> = comparisons.filter_map(|it| self.guard(func, it)).collect();
        // Nested questions add guards too, so these go in only now, side by side.
        let first = self.guards.len() as u32;
        self.guards.extend(found);
        Guards { first, end: self.guards.len() as u32 }
    }

    fn guard(&mut self, func: &Function, comparison: Comparison) -> Option<Guard> {
        let (predicate, values) = (comparison.predicate, [comparison.left, comparison.right]);
        let sides = self.compared(func, values[0], values[1])?;
        let (predicate, sides) = self.narrow_comparison(predicate, sides);
        let [left, right] = sides.map(|side| self.side(side));
        Some(Guard { predicate, left, right, values })
    }

    pub(super) fn side(&mut self, expr: Expr) -> Side {
        let (rest, offset) = self.split_offset(expr);
        Side { expr, rest, offset }
    }

    /// The same comparison without the extension that both sides have, if any.
    pub(super) fn narrow_comparison(&mut self, predicate: IntPredicate, sides: [Expr; 2]) -> (IntPredicate, [Expr; 2]) {
        let extension = sides.iter().find_map(|&side| match *self.node(side) {
            Node::Cast(op @ (CastOp::ZExt | CastOp::SExt), operand) => Some((op, self.width(operand))),
            _ => None,
        });
        let Some((op, width)) = extension else { return (predicate, sides) };
        let sign = if op == CastOp::SExt { Sign::Signed } else { Sign::Unsigned };
        let is_extended = |&side: &Expr| match *self.node(side) {
            Node::Cast(other, operand) => other == op && self.width(operand) == width,
            Node::Constant(int) => super::Interval::point(sign.read(int)).fits(sign, width),
            _ => false,
        };
        if !sides.iter().all(is_extended) {
            return (predicate, sides);
        }
        let predicate = match (sign, predicate) {
            (Sign::Unsigned, IntPredicate::Sgt) => IntPredicate::Ugt,
            (Sign::Unsigned, IntPredicate::Sge) => IntPredicate::Uge,
            (Sign::Unsigned, IntPredicate::Slt) => IntPredicate::Ult,
            (Sign::Unsigned, IntPredicate::Sle) => IntPredicate::Ule,
            _ => predicate,
        };
        (predicate, sides.map(|side| self.cast(CastOp::Trunc, side, width)))
    }
}
