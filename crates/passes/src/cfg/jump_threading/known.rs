//! What is known at a place from the branches and switches on the only way there.

use backedge_analysis::values::{Comparison, IntRange, consequences, logical_operands, negated_operand};
use backedge_ir::{Edge, Function, Inst, Int, IntPredicate, Op, Type, Value};
use smallvec::SmallVec;

use crate::cfg::simplifycfg::graph::MAX_FAN;

/// How deep the `and`s and `or`s of a question are followed.
const DEPTH_BUDGET: u32 = 3;

pub struct Known<'a> {
    func: &'a Function<'a>,
    conditions: SmallVec<[(Value, bool); 16]>,
    comparisons: SmallVec<[Comparison; 16]>,
    /// The switches that took their default.
    defaults: SmallVec<[Inst; 2]>,
}

impl<'a> Known<'a> {
    /// What follows from having taken these edges.
    pub fn after(func: &'a Function, edges: impl Iterator<Item = Edge>) -> Self {
        let mut known =
            Self { func, conditions: SmallVec::new(), comparisons: SmallVec::new(), defaults: SmallVec::new() };
        for edge in edges {
            let end = func.terminator(edge.from);
            match (func.op(end), edge.index()) {
                (Op::Branch, index) => {
                    for (condition, truth) in consequences(func, func.operand(end, 0), index == 0) {
                        known.conditions.push((condition, truth));
                        known.comparisons.extend(Comparison::of(func, condition, truth));
                    }
                }
                (Op::Switch, 0) if func.operand_count(end) <= MAX_FAN => known.defaults.push(end),
                (Op::Switch, case @ 1..) => {
                    let [value, constant] = [0, case].map(|position| func.operand(end, position));
                    known.comparisons.push(Comparison::new(IntPredicate::Eq, value, constant));
                }
                _ => {}
            }
        }
        known
    }

    /// The constant that an integer is, unless it is poison.
    pub fn constant(&self, value: Value) -> Option<Value> {
        if self.func.ty(value) == Type::I1 {
            return self.truth(value, DEPTH_BUDGET).map(Value::from);
        }
        self.range(value)?.as_single().map(|int| self.func.module.const_int(int))
    }

    fn truth(&self, condition: Value, depth: u32) -> Option<bool> {
        let func = self.func;
        if condition.is_constant() {
            return func.module.int(condition).map(Int::is_one);
        }
        if let Some(&(_, truth)) = self.conditions.iter().find(|it| it.0 == condition) {
            return Some(truth);
        }
        if let Some(asked) = Comparison::of(func, condition, true) {
            return self.compare(asked);
        }
        let depth = depth.checked_sub(1)?;
        if let Some(operand) = negated_operand(func, condition) {
            return self.truth(operand, depth).map(|truth| !truth);
        }
        [true, false].into_iter().find_map(|decisive| {
            let parts = logical_operands(func, condition, !decisive)?.map(|part| self.truth(part, depth));
            if parts.contains(&Some(decisive)) { Some(decisive) } else { parts[0].and(parts[1]) }
        })
    }

    /// The answer of a comparison of scalars.
    pub fn compare(&self, asked: Comparison) -> Option<bool> {
        let func = self.func;
        let same_operands = |it: &&Comparison| {
            (it.left, it.right) == (asked.left, asked.right) || (it.right, it.left) == (asked.left, asked.right)
        };
        if let Some(answer) = self.comparisons.iter().filter(same_operands).find_map(|it| it.implies(func, asked)) {
            return Some(answer);
        }
        let limit = IntRange::single(func.module.int(asked.right)?);
        if asked.predicate.is_equality() && self.excludes(asked.left, asked.right) {
            return Some(asked.predicate == IntPredicate::Ne);
        }
        self.range(asked.left)?.compare(asked.predicate, limit)
    }

    /// Whether the value was a switch's operand, and took the default where `constant` has a case.
    fn excludes(&self, value: Value, constant: Value) -> bool {
        let func = self.func;
        self.defaults
            .iter()
            .any(|&it| func.operand(it, 0) == value && func.operands(it).skip(1).any(|it| it == constant))
    }

    /// `None` if no comparison speaks of the value.
    pub fn range(&self, value: Value) -> Option<IntRange> {
        self.comparisons.iter().filter_map(|it| it.range_for(self.func, value)).reduce(IntRange::intersect)
    }
}
