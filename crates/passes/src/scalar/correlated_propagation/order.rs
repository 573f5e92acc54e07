//! Deciding a comparison through a chain of others, as in `i - 1 < i < n <= length`. That is what removes bounds checks.

use backedge_analysis::conditions::Comparison;
use backedge_analysis::ranges::Sign;
use backedge_ir::{BinaryOp, Function, IntPredicate, Intrinsic, Op, Value};
use smallvec::SmallVec;

use super::ranges::Ranges;

/// How many links a chain may have.
const MAX_LINKS: u32 = 3;

impl Ranges<'_> {
    pub(super) fn compare_by_order(&mut self, func: &Function, asked: Comparison) -> Option<bool> {
        use IntPredicate::*;
        if asked.right.is_constant() || asked.left.is_constant() {
            return None;
        }
        let Comparison { predicate, left, right } =
            if matches!(asked.predicate, Ugt | Uge | Sgt | Sge) { asked.swapped() } else { asked };
        let sign = Sign::of(predicate);
        let mut precedes = |a, b, strictly| self.precedes(func, sign, a, b, strictly, MAX_LINKS);
        if predicate.is_equality() {
            return (precedes(left, right, true) || precedes(right, left, true)).then_some(predicate == Ne);
        }
        let strictly = predicate == sign.less();
        if precedes(left, right, strictly) { Some(true) } else { precedes(right, left, !strictly).then_some(false) }
    }

    fn precedes(&mut self, func: &Function, sign: Sign, a: Value, b: Value, strictly: bool, links: u32) -> bool {
        if a == b || links == 0 {
            return a == b && !strictly;
        }
        let bounds = self.upper_bounds(func, sign, a);
        bounds
            .into_iter()
            .any(|(bound, is_strict)| self.precedes(func, sign, bound, b, strictly && !is_strict, links - 1))
    }

    /// Values that this one does not exceed, each with whether it is less.
    fn upper_bounds(&mut self, func: &Function, sign: Sign, value: Value) -> SmallVec<[(Value, bool); 4]> {
        let (module, known) = (func.module, self.comparisons.about(func, value, self.block));
        let sides = || known.iter().flat_map(|it| [*it, it.swapped()]).filter(|it| !it.right.is_constant());
        let is_bound = |it: &Comparison| {
            it.left == value && [sign.less(), sign.at_most(), IntPredicate::Eq].contains(&it.predicate)
        };
        let mut bounds: SmallVec<_> =
            sides().filter(is_bound).map(|it| (it.right, it.predicate == sign.less())).collect();
        let Some((inst, op)) = func.definition(value) else { return bounds };
        let (is_unsigned, operand) = (sign == Sign::Unsigned, |position| func.operand(inst, position));
        match op {
            Op::Binary(BinaryOp::Add) => match module.int(operand(1)) {
                Some(step) if step.is_one() && step.width() > 1 => {
                    bounds.extend(
                        sides()
                            .filter(|it| it.left == operand(0) && it.predicate == sign.less())
                            .map(|it| (it.right, false)),
                    );
                }
                Some(step) if step.is_negative() => {
                    let is_less = match sign {
                        Sign::Signed => func.flags(inst).contains(sign.flag()),
                        Sign::Unsigned => self
                            .of(func, operand(0))
                            .is_some_and(|it| it.unsigned_min().unsigned() >= (-step).unsigned()),
                    };
                    bounds.extend(is_less.then(|| (operand(0), true)));
                }
                _ => {}
            },
            Op::Binary(BinaryOp::Sub) if is_unsigned && func.flags(inst).contains(sign.flag()) => {
                bounds.push((operand(0), false))
            }
            Op::Binary(BinaryOp::LShr | BinaryOp::UDiv) if is_unsigned => bounds.push((operand(0), false)),
            Op::Binary(BinaryOp::URem) if is_unsigned => bounds.push((operand(1), true)),
            Op::Binary(BinaryOp::And) if is_unsigned => bounds.extend([0, 1].map(|it| (operand(it), false))),
            Op::Call(_)
                if func.intrinsic(inst) == Some(if is_unsigned { Intrinsic::UMin } else { Intrinsic::SMin }) =>
            {
                bounds.extend([0, 1].map(|it| (operand(it), false)));
            }
            _ => {}
        }
        bounds.retain(|bound| !bound.0.is_constant());
        bounds
    }
}
