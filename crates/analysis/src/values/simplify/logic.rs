//! `and`, `or` and `xor`. Each rule for `and` has a dual for `or`, and the two are written once.

use backedge_ir::BinaryOp::{self, *};
use backedge_ir::{Type, Value};

use super::Simplifier;
use crate::values::patterns::{Patterns, both_orders};
use crate::values::{KnownBits, implied_condition, known_bits, negated_operand};

impl Simplifier<'_> {
    /// If only one operand is a constant, it is `b`.
    pub(super) fn bitwise(self, op: BinaryOp, ty: Type, a: Value, b: Value) -> Option<Value> {
        let (func, module) = (self.func, self.module);
        let are_opposite = negated_operand(func, a) == Some(b) || negated_operand(func, b) == Some(a);
        match op {
            Xor if a == b => Some(module.const_zero(ty)),
            _ if are_opposite => Some(module.const_signed(ty, if op == And { 0 } else { -1 })),
            Xor => func.partner(a, Xor, b).or_else(|| func.partner(b, Xor, a)),
            _ if a == b => Some(a),
            _ if self.is_all_ones(b) => Some(if op == And { a } else { b }),
            _ => both_orders([a, b]).find_map(|(a, b)| self.absorb(op, ty, a, b)).or_else(|| self.mask(op, ty, a, b)),
        }
    }

    fn absorb(self, op: BinaryOp, ty: Type, a: Value, b: Value) -> Option<Value> {
        let (func, is_and) = (self.func, op == And);
        let dual = if is_and { Or } else { And };
        let decided = || self.module.const_signed(ty, if is_and { 0 } else { -1 });
        if func.partner(a, dual, b).is_some() {
            return Some(b);
        }
        if func.partner(a, op, b).is_some() {
            return Some(a);
        }
        if negated_operand(func, a).is_some_and(|inner| func.partner(inner, dual, b).is_some()) {
            return Some(decided());
        }
        if let Some([x, y]) = func.operands_of(a, Xor)
            && func.partner(b, Or, x) == Some(y)
        {
            return Some(if is_and { a } else { b });
        }
        // `b` matters only where `a` leaves the result open.
        (ty == Type::I1)
            .then(|| implied_condition(func, a, is_and, b))?
            .map(|it| if it == is_and { a } else { decided() })
    }

    fn mask(self, op: BinaryOp, ty: Type, a: Value, b: Value) -> Option<Value> {
        let module = self.module;
        let mask = module.splat_int(b).filter(|_| self.is_outermost())?;
        let bits = known_bits(self.func, a)?;
        if (if op == And { mask | bits.zeros } else { !mask | bits.ones }).is_all_ones() {
            return Some(a);
        }
        if let Some(constant) = bits.binary(op, KnownBits::constant(mask)).as_constant() {
            return Some(module.const_splat(ty, module.const_int(constant)));
        }
        // Of two fields that were packed together, the mask may keep exactly one.
        both_orders(self.func.operands_of(a, Or).filter(|_| op == And)?).find_map(|(kept, dropped)| {
            let is_field = (!mask | known_bits(self.func, dropped)?.zeros).is_all_ones()
                && (mask | known_bits(self.func, kept)?.zeros).is_all_ones();
            is_field.then_some(kept)
        })
    }
}
