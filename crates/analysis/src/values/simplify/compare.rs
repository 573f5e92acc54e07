//! Comparisons of integers and pointers.

use backedge_ir::BinaryOp::*;
use backedge_ir::IntPredicate::{self, *};
use backedge_ir::{CastOp, Flags, Function, Int, MdKind, Op, Type, Value};

use super::Simplifier;
use crate::conditions::{Comparison, outcomes};
use crate::values::known::is_non_zero;
use crate::values::patterns::{Patterns, both_orders};
use crate::values::{IntRange, known_bits, negated_operand, pointers, range_of};

/// Whether this is a load that could give anything. Most comparisons are of one.
#[inline]
fn is_unknown(func: &Function, value: Value) -> bool {
    matches!(func.definition(value), Some((load, Op::Load(_)))
        if func.attachments(load).iter().all(|&(kind, _)| kind == MdKind::Tbaa.into()))
}

impl Simplifier<'_> {
    pub(super) fn compare(self, comparison: Comparison, ty: Type) -> Option<Value> {
        match self.decide(comparison) {
            Some(truth) => Some(self.truth(ty, truth)),
            None => self.as_boolean(comparison, ty).or_else(|| self.without_common_part(comparison, ty)),
        }
    }

    fn decide(self, comparison: Comparison) -> Option<bool> {
        let (func, module, Comparison { predicate, left, right }) = (self.func, self.module, comparison);
        if left == right || left.is_undef_or_poison() || right.is_undef_or_poison() {
            return Some(predicate.accepts(std::cmp::Ordering::Equal));
        }
        if predicate.is_equality()
            && is_unknown(func, left)
            && (right.small_number().is_some() || module.is_zero(right))
        {
            return None;
        }
        if let Some(zero) = [comparison, comparison.swapped()].into_iter().find(|it| module.is_zero(it.right))
            && !predicate.is_signed()
            && (matches!(zero.predicate, Ult | Uge) || is_non_zero(func, zero.left))
        {
            return Some(zero.predicate.accepts(std::cmp::Ordering::Greater));
        }
        if module.is_pointer(func.ty(left)) {
            return pointers::compare(func, predicate, left, right);
        }
        let possible =
            self.relation(left, right).map(outcomes).or(self.relation(right, left).map(|it| outcomes(it.swapped())));
        if let Some(possible) = possible
            && [0, possible].contains(&(possible & outcomes(predicate)))
        {
            return Some(possible & outcomes(predicate) != 0);
        }
        let other = Some(range_of(func, right)?).filter(|it| !it.is_full())?;
        range_of(func, left)?.compare(predicate, other).or_else(|| {
            // The bits of anything else follow from its range.
            let is_computed =
                matches!(func.definition(left), Some((_, Op::Binary(_) | Op::Cast(_) | Op::Select | Op::Phi)));
            let differ = predicate.is_equality()
                && (is_computed || !right.is_constant())
                && known_bits(func, left)?.contradicts(known_bits(func, right)?);
            differ.then_some(predicate == Ne)
        })
    }

    /// How `derived` compares with `base`, where it was computed from it.
    fn relation(self, derived: Value, base: Value) -> Option<IntPredicate> {
        let func = self.func;
        let (inst, op) = func.definition(derived)?;
        let Op::Binary(op) = op else {
            let preference = func.intrinsic(inst)?.preference()?;
            return func.operand_array::<2>(inst).contains(&base).then_some(preference);
        };
        let ([a, b], flags) = (func.operand_array(inst), func.flags(inst));
        let other = match () {
            () if a == base => b,
            () if b == base && op.is_commutative() => a,
            () => return (op == URem && b == base).then_some(Ult),
        };
        let step = self.module.splat_int(other).filter(|it| !it.is_zero());
        match (op, step) {
            (Add | Sub, Some(step)) if flags.contains(Flags::NSW) => {
                Some(if step.is_negative() == (op == Add) { Slt } else { Sgt })
            }
            (Add, _) if flags.contains(Flags::NUW) => Some(if step.is_some() { Ugt } else { Uge }),
            (Sub, _) if flags.contains(Flags::NUW) => Some(if step.is_some() { Ult } else { Ule }),
            (Add | Sub | Xor, Some(_)) => Some(Ne),
            (Or, _) => Some(Uge),
            (And | LShr | UDiv | URem, _) => Some(Ule),
            _ => None,
        }
    }

    /// A boolean, perhaps extended, that is compared with a constant so as to give itself.
    fn as_boolean(self, Comparison { predicate, left, right }: Comparison, ty: Type) -> Option<Value> {
        let constant = self.module.splat_int(right)?;
        let (source, if_true) = match self.func.definition(left) {
            _ if constant.width() == 1 => (left, 1),
            Some((inst, Op::Cast(CastOp::ZExt))) => (self.func.operand(inst, 0), 1),
            Some((inst, Op::Cast(CastOp::SExt))) => (self.func.operand(inst, 0), -1),
            _ => return None,
        };
        let gives = |value| Int::from_signed(constant.width(), value).compare(predicate, constant);
        match (gives(if_true), gives(0)) {
            _ if self.func.ty(source) != ty => None,
            (true, false) => Some(source),
            (false, true) => negated_operand(self.func, source),
            _ => None,
        }
    }

    /// Compares what is left when the same extension or term is taken from both sides.
    fn without_common_part(self, Comparison { predicate, left, right }: Comparison, ty: Type) -> Option<Value> {
        let (func, inner) = (self.func, self.deeper()?);
        let retry = |a, b| inner.operation(Op::ICmp(predicate), Flags::empty(), ty, &[a, b]);
        for op in [CastOp::ZExt, CastOp::SExt] {
            if let Some((a, b)) = func.cast_source(left, op).zip(func.cast_source(right, op)) {
                return (func.ty(a) == func.ty(b) && (op == CastOp::SExt || !predicate.is_signed()))
                    .then(|| retry(a, b))?;
            }
        }
        let no_wrap = if predicate.is_signed() { Flags::NSW } else { Flags::NUW };
        let keeps_order = |sum| predicate.is_equality() || func.has_flags(sum, no_wrap);
        let terms = func.operands_of(left, Add).filter(|_| keeps_order(left) && keeps_order(right))?;
        let (a, b) = both_orders(terms).find_map(|(common, a)| Some((a, func.partner(right, Add, common)?)))?;
        let single = |value| self.module.splat_int(value).map(IntRange::single);
        Some(self.truth(ty, single(a)?.compare(predicate, single(b)?)?))
    }
}
