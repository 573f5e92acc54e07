//! `and`, `or` and `xor`. Each rule for `and` has a dual for `or`, and the two are written once.

use backedge_ir::BinaryOp::{self, *};
use backedge_ir::{Function, Op, Type, Value};
use smallvec::SmallVec;

use super::Simplifier;
use crate::conditions::implied_condition;
use crate::values::patterns::{Patterns, both_orders};
use crate::values::{KnownBits, known_bits};

/// How many bitwise operations deep the operands of one are looked into.
const TABLE_DEPTH_BUDGET: u32 = 2;

/// The truth table of each variable. Bit `i` of a table is the result when the variables are the bits of `i`.
const VARIABLES: [u16; 4] = [0xaaaa, 0xcccc, 0xf0f0, 0xff00];

/// Bitwise expressions as truth tables, so that any two that are equal by Boolean algebra are seen to be.
struct TruthTables<'a> {
    func: &'a Function<'a>,
    /// Each part comes after those that it is made of.
    parts: SmallVec<[(Value, u16); 16]>,
    variables: usize,
}

impl TruthTables<'_> {
    fn of_operation(&mut self, op: BinaryOp, operands: [Value; 2], depth: u32) -> Option<u16> {
        let (a, b) = (self.of_value(operands[0], depth)?, self.of_value(operands[1], depth)?);
        Some(match op {
            And => a & b,
            Or => a | b,
            _ => a ^ b,
        })
    }

    fn of_value(&mut self, value: Value, depth: u32) -> Option<u16> {
        let func = self.func;
        if let Some(&(_, table)) = self.parts.iter().find(|part| part.0 == value) {
            return Some(table);
        }
        let table = match func.definition(value) {
            Some((inst, Op::Binary(op @ (And | Or | Xor)))) if depth > 0 => {
                self.of_operation(op, func.operand_array(inst), depth - 1)?
            }
            _ if value.is_undef_or_poison() => return None,
            _ if func.module.splat_int(value).is_some_and(|it| it.is_all_ones()) => u16::MAX,
            _ => {
                self.variables += 1;
                *VARIABLES.get(self.variables - 1)?
            }
        };
        self.parts.push((value, table));
        Some(table)
    }
}

impl Simplifier<'_> {
    /// If only one operand is a constant, it is `b`.
    pub(super) fn bitwise(self, op: BinaryOp, ty: Type, a: Value, b: Value) -> Option<Value> {
        let by_algebra = |depth| self.by_truth_table(op, ty, [a, b], depth);
        by_algebra(TABLE_DEPTH_BUDGET).or_else(|| by_algebra(1)).flatten().or_else(|| match op {
            Xor => None,
            _ if ty == Type::I1 => both_orders([a, b]).find_map(|(a, b)| self.by_implication(op == And, a, b)),
            _ => self.mask(op, ty, a, b),
        })
    }

    /// A constant, or a part of the expression that equals the whole. `None` if it has too many variables.
    fn by_truth_table(self, op: BinaryOp, ty: Type, operands: [Value; 2], depth: u32) -> Option<Option<Value>> {
        let mut tables = TruthTables { func: self.func, parts: SmallVec::new(), variables: 0 };
        Some(match tables.of_operation(op, operands, depth)? {
            0 => Some(self.module.const_zero(ty)),
            u16::MAX => Some(self.module.const_signed(ty, -1)),
            whole => tables.parts.iter().find(|part| part.1 == whole).map(|part| part.0),
        })
    }

    /// `b` matters only where `a` leaves the result open.
    fn by_implication(self, is_and: bool, a: Value, b: Value) -> Option<Value> {
        implied_condition(self.func, a, is_and, b).map(|truth| if truth == is_and { a } else { truth.into() })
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
