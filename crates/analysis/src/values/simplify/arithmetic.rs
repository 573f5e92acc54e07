//! Integer arithmetic and shifts.

use backedge_ir::BinaryOp::{self, *};
use backedge_ir::{CastOp, Flags, Int, IntPredicate, Type, Value};

use super::Simplifier;
use crate::values::patterns::{Patterns, both_orders};
use crate::values::pointers::Address;
use crate::values::{KnownBits, fold, known_bits, negated_operand, range_of};

impl Simplifier<'_> {
    pub(super) fn binary(self, op: BinaryOp, flags: Flags, ty: Type, a: Value, b: Value) -> Option<Value> {
        let module = self.module;
        let (a, b) = if op.is_commutative() && a.is_constant() { (b, a) } else { (a, b) };
        if a.is_undef_or_poison() || b.is_undef_or_poison() {
            return Some(fold::with_undef(module, op, ty, b));
        }
        let constant = module.splat_int(b);
        match op {
            Add | Sub | Or | Xor | Shl | LShr | AShr if module.is_zero(b) => return Some(a),
            Mul | And if module.is_zero(b) => return Some(b),
            UDiv | SDiv | URem | SRem if module.is_zero(b) => return Some(module.poison(ty)),
            UDiv | SDiv | URem | SRem | Shl | LShr | AShr if module.is_zero(a) => return Some(a),
            Mul | UDiv | SDiv if constant.is_some_and(Int::is_one) => return Some(a),
            _ => {}
        }
        let simpler = match op {
            Add => both_orders([a, b]).find_map(|(a, b)| self.add(ty, a, b)),
            Sub => self.subtract(flags, ty, a, b),
            Mul => both_orders([a, b]).find_map(|(a, b)| self.exact_dividend(a, b, &[UDiv, SDiv])),
            UDiv | SDiv | URem | SRem => self.divide(op, ty, a, b),
            Shl | LShr | AShr => self.shift(op, ty, a, b),
            _ => self.bitwise(op, ty, a, b),
        };
        simpler.or_else(|| self.regroup(op, a, b))
    }

    /// `(x op y) op b`, where `y op b` simplifies and so does `x` with that.
    fn regroup(self, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        if !op.is_commutative() || !self.is_outermost() {
            return None;
        }
        both_orders([a, b]).find_map(|(group, other)| {
            both_orders(self.func.operands_of(group, op)?).find_map(|(x, y)| {
                // Only these two shapes are likely to simplify.
                let is_promising = y == other || (y.is_constant() && other.is_constant());
                let inner = is_promising.then(|| self.try_binary(op, y, other))??;
                if inner == y { Some(group) } else { self.try_binary(op, x, inner) }
            })
        })
    }

    fn add(self, ty: Type, a: Value, b: Value) -> Option<Value> {
        if let Some([x, y]) = self.func.operands_of(a, Sub) {
            if y == b {
                return Some(x);
            }
            if self.func.operands_of(b, Sub) == Some([y, x]) {
                return Some(self.module.const_zero(ty));
            }
            if self.module.splat_int(y).is_none() && self.module.is_zero(x) {
                return self.func.partner(b, Add, y);
            }
        }
        (negated_operand(self.func, a) == Some(b)).then(|| self.module.const_signed(ty, -1))
    }

    fn subtract(self, flags: Flags, ty: Type, a: Value, b: Value) -> Option<Value> {
        let (func, module) = (self.func, self.module);
        if a == b || (module.is_zero(a) && flags.contains(Flags::NUW)) {
            return Some(module.const_zero(ty));
        }
        if let Some(other) = func.partner(a, Add, b) {
            return Some(other);
        }
        if let Some([x, y]) = func.operands_of(b, Sub)
            && x == a
        {
            return Some(y);
        }
        let split = |value| func.with_constant(value, Add).map_or((value, None), |(base, step)| (base, Some(step)));
        if let ((x, left), (y, Some(right))) = (split(a), split(b))
            && x == y
        {
            return Some(module.const_splat(ty, module.const_int(left.map_or(-right, |left| left - right))));
        }
        if let Some((x, step)) = func.with_constant(a, Add)
            && let Some(constant) = module.splat_int(b)
        {
            return (step == constant).then_some(x);
        }
        let (p, q) = (func.cast_source(a, CastOp::PtrToInt)?, func.cast_source(b, CastOp::PtrToInt)?);
        let (from, to) = (Address::of(func, q), Address::of(func, p));
        let is_exact = module.int_width(ty)? <= module.int_width(module.index_type(func.ty(p)))?;
        (from.base == to.base && is_exact)
            .then(|| module.const_signed(ty, i128::from(to.offset) - i128::from(from.offset)))
    }

    /// The `x` of `x op by`, if that is exact.
    fn exact_dividend(self, value: Value, by: Value, ops: &[BinaryOp]) -> Option<Value> {
        let [x, y] = ops.iter().find_map(|&op| self.func.operands_of(value, op))?;
        (y == by && self.func.has_flags(value, Flags::EXACT)).then_some(x)
    }

    fn divide(self, op: BinaryOp, ty: Type, a: Value, b: Value) -> Option<Value> {
        let (func, module) = (self.func, self.module);
        let (signed, is_remainder) = (matches!(op, SDiv | SRem), matches!(op, URem | SRem));
        let evenly = |quotient| Some(if is_remainder { module.const_zero(ty) } else { quotient });
        let constant = module.splat_int(b);
        if a == b {
            return evenly(module.const_signed(ty, 1));
        }
        if constant.is_some_and(Int::is_one)
            || module.scalar_type(ty) == Type::I1
            || (op == SRem && self.is_all_ones(b))
        {
            return evenly(a);
        }
        if let Some(factor) = func.partner(a, Mul, b)
            && func.has_flags(a, if signed { Flags::NSW } else { Flags::NUW })
        {
            return evenly(factor);
        }
        let is_smaller = func.operands_of(a, if signed { SRem } else { URem }).is_some_and(|[_, y]| y == b)
            || (self.is_outermost()
                && constant.is_some_and(|it| !signed || !it.is_negative())
                && range_of(func, a)?.compare(IntPredicate::Ult, range_of(func, b)?) == Some(true));
        is_smaller.then(|| if is_remainder { a } else { module.const_zero(ty) })
    }

    fn shift(self, op: BinaryOp, ty: Type, a: Value, b: Value) -> Option<Value> {
        let (func, module) = (self.func, self.module);
        let amount = module.splat_int(b);
        if amount.is_some_and(|it| it.unsigned() >= it.width().into()) {
            return Some(module.poison(ty));
        }
        if module.scalar_type(ty) == Type::I1 || (op == AShr && self.is_all_ones(a)) {
            return Some(a);
        }
        let undone = match op {
            Shl => self.exact_dividend(a, b, &[LShr, AShr]),
            _ => func
                .operands_of(a, Shl)
                .filter(|&[_, y]| y == b && func.has_flags(a, if op == LShr { Flags::NUW } else { Flags::NSW }))
                .map(|[x, _]| x),
        };
        if undone.is_some() || !self.is_outermost() {
            return undone;
        }
        let result = known_bits(func, a)?.binary(op, amount.map(KnownBits::constant)?);
        Some(module.const_splat(ty, module.const_int(result.as_constant()?)))
    }
}
