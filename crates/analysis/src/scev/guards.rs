//! The comparisons that hold in a block, because of the branches and assumptions on every way there.

use backedge_ir::{Block, CastOp, Edge, Function, Int, IntPredicate, Intrinsic, Op, Value};
use smallvec::SmallVec;

use super::{Expr, Node, ScalarEvolution, Sign};
use crate::values::{logical_operands, negated_operand};

/// How many dominators of a block are looked at.
const DOMINATOR_BUDGET: usize = 24;
/// How many instructions at the end of each are searched for assumptions.
const ASSUMPTION_BUDGET: usize = 8;
/// How many parts of conditions are looked at for one block.
const CONDITION_BUDGET: usize = 16;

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

type Conditions = SmallVec<[(Value, bool); 8]>;

fn condition_of(func: &Function, edge: Edge) -> Option<(Value, bool)> {
    let end = func.terminator(edge.from);
    (func.op(end) == Op::Branch).then(|| (func.operand(end, 0), edge.index() == 0))
}

impl ScalarEvolution {
    /// What holds on entry to the block. For a header, that is what holds before its loop.
    pub(super) fn guards_at(&mut self, func: &Function, block: Block) -> Guards {
        if let Some(known) = self.guards_of[block] {
            return known;
        }
        let collected = self.nested(|this| {
            this.guards_of[block] = Some(Guards::NONE);
            let guards = this.collect_guards(func, this.conditions_at(func, block));
            this.guards_of[block] = Some(guards);
            guards
        });
        collected.unwrap_or(Guards::NONE)
    }

    pub(super) fn guards_on(&mut self, func: &Function, edge: Edge) -> Guards {
        let mut conditions = self.conditions_at(func, edge.from);
        conditions.insert_many(0, condition_of(func, edge));
        self.nested(|this| this.collect_guards(func, conditions)).unwrap_or(Guards::NONE)
    }

    fn conditions_at(&self, func: &Function, block: Block) -> Conditions {
        let mut conditions = Conditions::new();
        for above in self.dominators.ancestors(block).take(DOMINATOR_BUDGET).filter(|&it| func.has_block(it)) {
            if above != block {
                let last = func.insts_backwards(above).take(ASSUMPTION_BUDGET);
                let assumptions = last.filter(|&inst| func.intrinsic(inst) == Some(Intrinsic::Assume));
                conditions.extend(assumptions.map(|inst| (func.operand(inst, 0), true)));
            }
            let entry = match *func.in_edges(above) {
                [only] => only,
                [entry, back] | [back, entry] if self.dominators.dominates(above, back.from) => entry,
                _ => continue,
            };
            // How an earlier loop ended is seldom of use, and would have that loop analysed.
            if self.loops.innermost(entry.from).is_none_or(|id| self.loops.contains(id, block)) {
                conditions.extend(condition_of(func, entry));
            }
        }
        conditions
    }

    fn collect_guards(&mut self, func: &Function, mut pending: Conditions) -> Guards {
        let mut found: SmallVec<[Guard; 4]> = SmallVec::new();
        pending.reverse();
        for _ in 0..CONDITION_BUDGET {
            let Some((condition, truth)) = pending.pop() else { break };
            if let Some((test, Op::ICmp(predicate))) = func.definition(condition) {
                found.extend(self.guard(
                    func,
                    if truth { predicate } else { predicate.inverse() },
                    func.operand_array(test),
                ));
            } else if let Some(parts) = logical_operands(func, condition, truth) {
                pending.extend(parts.map(|part| (part, truth)));
            } else {
                pending.extend(negated_operand(func, condition).map(|inner| (inner, !truth)));
            }
        }
        // Nested questions add guards too, so these go in only now, side by side.
        let first = self.guards.len() as u32;
        self.guards.extend(found);
        Guards { first, end: self.guards.len() as u32 }
    }

    fn guard(&mut self, func: &Function, predicate: IntPredicate, values: [Value; 2]) -> Option<Guard> {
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
