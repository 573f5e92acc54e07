//! Answering questions from the conditions that hold.

use backedge_ir::{Function, Int, IntPredicate, Type, Value};

use super::{Comparison, Condition, Conditions};
use crate::values::{IntRange, logical_operands, negated_operand};

/// How deep the `and`s and `or`s of a question are followed.
const DEPTH_BUDGET: u32 = 3;
/// The default of a switch with more cases says nothing.
const CASE_BUDGET: usize = 512;

/// The truth of `asked` wherever `known` is `known_is`, unless `asked` is poison there. Both are scalar booleans.
pub fn implied_condition(func: &Function, known: Value, known_is: bool, asked: Value) -> Option<bool> {
    if func.ty(known) != Type::I1 || func.ty(asked) != Type::I1 || asked.is_constant() {
        return None;
    }
    Conditions::given(func, known, known_is).truth(func, asked, DEPTH_BUDGET)
}

impl Conditions {
    /// The constant that a scalar integer is.
    pub fn constant(&self, func: &Function, value: Value) -> Option<Value> {
        if func.ty(value) == Type::I1 {
            return self.truth(func, value, DEPTH_BUDGET).map(Value::from);
        }
        self.range(func, value)?.as_single().map(|int| func.module.const_int(int))
    }

    /// `None` if no comparison speaks of the value.
    pub fn range(&self, func: &Function, value: Value) -> Option<IntRange> {
        Comparison::range_given(func, value, self.comparisons(func))
    }

    /// The answer of a comparison of scalars.
    pub fn compare(&self, func: &Function, asked: Comparison) -> Option<bool> {
        let is_excluded = || asked.predicate.is_equality() && self.excludes(func, asked.left, asked.right);
        let answer = asked.decide(func, self.comparisons(func));
        answer.or_else(|| is_excluded().then_some(asked.predicate == IntPredicate::Ne))
    }

    fn truth(&self, func: &Function, asked: Value, depth: u32) -> Option<bool> {
        if asked.is_constant() {
            return func.module.int(asked).map(Int::is_one);
        }
        if let Some((_, truth)) = self.truths().find(|&(known, _)| known == asked) {
            return Some(truth);
        }
        if let Some(asked) = Comparison::of(func, asked, true) {
            return self.compare(func, asked);
        }
        let depth = depth.checked_sub(1)?;
        if let Some(operand) = negated_operand(func, asked) {
            return self.truth(func, operand, depth).map(|truth| !truth);
        }
        [false, true].into_iter().find_map(|decisive| {
            let parts = logical_operands(func, asked, !decisive)?.map(|part| self.truth(func, part, depth));
            if parts.contains(&Some(decisive)) { Some(decisive) } else { parts[0].and(parts[1]) }
        })
    }

    /// Whether the value was a switch's operand, and took the default where `constant` has a case.
    fn excludes(&self, func: &Function, value: Value, constant: Value) -> bool {
        self.0.iter().any(|&condition| {
            matches!(condition, Condition::Default(switch) if func.operand(switch, 0) == value
                && func.operand_count(switch) <= CASE_BUDGET
                && func.operands(switch).skip(1).any(|case| case == constant))
        })
    }
}
