//! Floating-point operations. As the language allows, a signaling NaN may pass through one that is removed.

use backedge_ir::BinaryOp::{self, *};
use backedge_ir::eval::float::Float;
use backedge_ir::{CastOp, Flags, FloatKind, FloatPredicate, Int, Intrinsic, Op, Type, Value};

use super::Simplifier;
use crate::values::fold::float_constant;
use crate::values::patterns::Patterns;

impl Simplifier<'_> {
    pub(super) fn float_binary(self, op: BinaryOp, flags: Flags, ty: Type, a: Value, b: Value) -> Option<Value> {
        let module = self.module;
        let (a, b) = if op.is_commutative() && a.is_constant() { (b, a) } else { (a, b) };
        let constant = float_constant(module, b);
        // Undef may be a NaN, and then any quiet NaN is a right result.
        if [a, b].iter().any(|&it| it.is_undef_or_poison() || float_constant(module, it).is_some_and(Float::is_nan)) {
            return self.number(ty, Float::nan);
        }
        let zero_sign = constant.filter(|it| it.is_zero()).map(|it| it.is_negative());
        let ignores_sign = || flags.contains(Flags::NSZ) || self.is_from_integer(a);
        match op {
            FAdd | FSub if zero_sign.is_some_and(|negative| negative == (op == FAdd) || ignores_sign()) => Some(a),
            FMul | FDiv if constant.is_some_and(|it| it.is_one()) => Some(a),
            FMul if zero_sign.is_some() && flags.contains(Flags::NNAN | Flags::NSZ) => Some(module.const_zero(ty)),
            FSub if a == b && flags.contains(Flags::NNAN) => Some(module.const_zero(ty)),
            FSub if float_constant(module, a).is_some_and(|it| it.is_zero() && it.is_negative()) => {
                self.negated_float(b)
            }
            FDiv if a == b && flags.contains(Flags::NNAN) => {
                self.number(ty, |kind| Float::from_int(kind, Int::one(8), false))
            }
            _ => None,
        }
    }

    fn number(self, ty: Type, make: impl FnOnce(FloatKind) -> Option<Float>) -> Option<Value> {
        let (module, element) = (self.module, self.module.scalar_type(ty));
        let number = make(module.float_kind(element)?)?;
        Some(module.const_splat(ty, module.const_float(element, number.bits())))
    }

    /// Such a float is never a NaN or a negative zero.
    fn is_from_integer(self, value: Value) -> bool {
        matches!(self.func.definition(value), Some((_, Op::Cast(CastOp::SiToFp | CastOp::UiToFp))))
    }

    pub(super) fn negated_float(self, value: Value) -> Option<Value> {
        let (inst, Op::FNeg) = self.func.definition(value)? else { return None };
        Some(self.func.operand(inst, 0))
    }

    pub(super) fn float_compare(
        self,
        predicate: FloatPredicate,
        flags: Flags,
        ty: Type,
        a: Value,
        b: Value,
    ) -> Option<Value> {
        use std::cmp::Ordering::{Equal, Greater, Less};
        let (predicate, a, b) = if a.is_constant() { (predicate.swapped(), b, a) } else { (predicate, a, b) };
        let constant = float_constant(self.module, b);
        let is_number = |value| self.is_from_integer(value) || (value == b && constant.is_some());
        let is_magnitude = self.func.cast_source(a, CastOp::UiToFp).is_some()
            || self.func.intrinsic_of(a).is_some_and(|(_, it)| it == Intrinsic::FAbs);
        let is_possible = |order: &Option<_>| match (order, constant) {
            (_, Some(constant)) if constant.is_nan() => order.is_none(),
            (None, _) => !(flags.contains(Flags::NNAN) || (is_number(a) && is_number(b))),
            (Some(order), _) if a == b => *order == Equal,
            (Some(Less), Some(it)) if is_magnitude && (it.is_zero() || it.is_negative()) => false,
            (Some(order), Some(it)) if it.is_infinite() => *order != if it.is_negative() { Less } else { Greater },
            _ => true,
        };
        let outcomes = [None, Some(Less), Some(Equal), Some(Greater)];
        let mut answers = outcomes.into_iter().filter(is_possible).map(|order| predicate.accepts(order));
        let first = answers.next()?;
        answers.all(|answer| answer == first).then(|| self.truth(ty, first))
    }
}
