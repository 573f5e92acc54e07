//! Selects. The arm that is not chosen may be poison, so it must never become the answer there.

use backedge_ir::{Flags, IntPredicate, Op, Type, Value};

use super::Simplifier;
use crate::conditions::{Comparison, implied_condition};
use crate::values::logical_operands;
use crate::values::{fold, is_well_defined, negated_operand};

impl Simplifier<'_> {
    pub(super) fn select(self, ty: Type, condition: Value, a: Value, b: Value) -> Option<Value> {
        let (func, module) = (self.func, self.module);
        if let Some(truth) = module.splat_int(condition) {
            return Some(if truth.is_one() { a } else { b });
        }
        if a == b || condition.is_undef_or_poison() {
            return Some(if b.is_constant() { b } else { a });
        }
        for (truth, arm, other) in [(true, a, b), (false, b, a)] {
            if arm.is_poison() || (arm.is_undef_or_poison() && is_well_defined(func, other)) {
                return Some(other);
            }
            // The other arm chooses by the same condition, and gives the same.
            if let Some((inner, Op::Select)) = func.definition(other)
                && func.operand(inner, 0) == condition
                && func.flags(inner) == Flags::empty()
                && func.operand(inner, if truth { 1 } else { 2 }) == arm
            {
                return Some(other);
            }
        }
        if ty == Type::I1
            && let Some(simpler) = self.boolean_select(condition, a, b)
        {
            return Some(simpler);
        }
        self.select_on_equality(condition, a, b)
    }

    fn boolean_select(self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let func = self.func;
        let truth_of = |arm: Value, chosen_if| match arm {
            Value::TRUE | Value::FALSE => Some(arm == Value::TRUE),
            _ => implied_condition(func, condition, chosen_if, arm),
        };
        match (truth_of(a, true), truth_of(b, false)) {
            (Some(true), Some(false)) => Some(condition),
            (Some(x), Some(y)) if x == y => Some(x.into()),
            (Some(false), Some(true)) => negated_operand(func, condition),
            // An arm that starts by testing the condition again makes the outer test needless.
            _ => [(true, a, b), (false, b, a)].into_iter().find_map(|(is_and, arm, other)| {
                let is_select = matches!(func.definition(arm)?, (_, Op::Select));
                (other == Value::from(!is_and) && is_select && logical_operands(func, arm, is_and)?[0] == condition)
                    .then_some(arm)
            }),
        }
    }

    /// Where two integers are equal, the arm for unequal ones may give the same as the other.
    fn select_on_equality(self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let (func, module) = (self.func, self.module);
        let Comparison { predicate, left, right } = Comparison::of(func, condition, true)?;
        let (if_equal, otherwise) = match predicate {
            IntPredicate::Eq => (a, b),
            IntPredicate::Ne => (b, a),
            _ => return None,
        };
        // Equal pointers need not reach the same object, but null reaches none.
        let is_null = module.is_zero(right) && module.is_pointer(func.ty(left)) && !func.null_is_valid(func.ty(left));
        if module.int_width(func.ty(left)).is_none() && !(is_null && otherwise == left) {
            return None;
        }
        if [(left, right), (right, left)].contains(&(if_equal, otherwise)) && !right.is_undef_or_poison() {
            return Some(otherwise);
        }
        let (inst, op @ (Op::Binary(_) | Op::Cast(_) | Op::ICmp(_))) = func.definition(otherwise)? else { return None };
        let mut operands = func.operand_list(inst);
        operands.iter_mut().filter(|it| **it == left).for_each(|it| *it = right);
        // Folding plain numbers is exact, where any other rule might hide that the arm is poison.
        let is_exact = operands.iter().all(|&it| module.int(it).is_some()) && module.int(if_equal).is_some();
        let folded = is_exact.then(|| fold::fold(func, op, func.flags(inst), func.ty(inst), &operands))??;
        (folded == if_equal).then_some(otherwise)
    }
}
