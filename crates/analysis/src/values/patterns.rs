//! Recognising the shape of a definition.

use backedge_ir::{BinaryOp, CastOp, Flags, Function, Inst, Int, Intrinsic, Op, Type, Value};

/// The `x` of `xor x, -1`.
pub fn negated_operand(func: &Function, value: Value) -> Option<Value> {
    func.with_constant(value, BinaryOp::Xor).filter(|(_, mask)| mask.is_all_ones()).map(|(operand, _)| operand)
}

/// The operands of an `and` of booleans, or with `is_and` false of an `or`, written as such or as a `select`.
#[inline]
pub fn logical_operands(func: &Function, value: Value, is_and: bool) -> Option<[Value; 2]> {
    match func.definition(value).filter(|&(inst, _)| func.ty(inst) == Type::I1)? {
        (inst, Op::Select) => match func.operand_array(inst) {
            [a, b, Value::FALSE] if is_and => Some([a, b]),
            [a, Value::TRUE, b] if !is_and => Some([a, b]),
            _ => None,
        },
        _ => func.operands_of(value, if is_and { BinaryOp::And } else { BinaryOp::Or }),
    }
}

/// The width of an integer or of a vector's integer lanes, if [`Int`] can hold it.
pub(crate) fn lane_width(func: &Function, ty: Type) -> Option<u32> {
    func.module.int_width(func.module.scalar_type(ty)).filter(|&width| width <= Int::MAX_WIDTH)
}

pub(crate) fn both_orders([a, b]: [Value; 2]) -> impl Iterator<Item = (Value, Value)> {
    [(a, b), (b, a)].into_iter()
}

/// Most patterns fail, so only their test is worth inlining.
#[inline(never)]
fn two_operands(func: &Function, inst: Inst) -> [Value; 2] {
    func.operand_array(inst)
}

pub(crate) trait Patterns {
    fn operands_of(&self, value: Value, op: BinaryOp) -> Option<[Value; 2]>;
    /// The other operand of a commutative operation that has `operand` as one.
    fn partner(&self, value: Value, op: BinaryOp, operand: Value) -> Option<Value>;
    /// The operands of an operation with a constant on the right, or on either side if it commutes.
    fn with_constant(&self, value: Value, op: BinaryOp) -> Option<(Value, Int)>;
    fn cast_source(&self, value: Value, op: CastOp) -> Option<Value>;
    fn intrinsic_of(&self, value: Value) -> Option<(Inst, Intrinsic)>;
    fn has_flags(&self, value: Value, flags: Flags) -> bool;
}

impl Patterns for Function<'_> {
    #[inline(always)]
    fn operands_of(&self, value: Value, op: BinaryOp) -> Option<[Value; 2]> {
        match self.definition(value)? {
            (inst, Op::Binary(found)) if found == op => Some(two_operands(self, inst)),
            _ => None,
        }
    }

    #[inline]
    fn partner(&self, value: Value, op: BinaryOp, operand: Value) -> Option<Value> {
        let [a, b] = self.operands_of(value, op)?;
        if a == operand { Some(b) } else { (b == operand).then_some(a) }
    }

    #[inline]
    fn with_constant(&self, value: Value, op: BinaryOp) -> Option<(Value, Int)> {
        let [a, b] = self.operands_of(value, op)?;
        match self.module.splat_int(b) {
            None if op.is_commutative() => Some((b, self.module.splat_int(a)?)),
            constant => Some((a, constant?)),
        }
    }

    #[inline]
    fn cast_source(&self, value: Value, op: CastOp) -> Option<Value> {
        match self.definition(value)? {
            (inst, Op::Cast(found)) if found == op => Some(self.operand(inst, 0)),
            _ => None,
        }
    }

    #[inline]
    fn intrinsic_of(&self, value: Value) -> Option<(Inst, Intrinsic)> {
        let inst = value.as_inst()?;
        Some((inst, self.intrinsic(inst)?))
    }

    #[inline]
    fn has_flags(&self, value: Value, flags: Flags) -> bool {
        value.as_inst().is_some_and(|inst| self.flags(inst).contains(flags))
    }
}
