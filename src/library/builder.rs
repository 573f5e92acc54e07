//! Adding instructions.

use backedge_ir::{self as ir, Access, Align, BinaryOp, CastOp, Flags, FloatPredicate, IntPredicate, Op};

use super::function::{Instruction, Value};
use super::types::Type;

/// Adds instructions before a fixed one, with its source location. [`Editor::before`](crate::Editor::before) gives one.
///
/// Operations are named by their keywords in LLVM's language, as [`Function::opcode`](crate::Function::opcode) names them.
/// What is built has no flags or metadata, so it promises nothing. An unknown keyword panics, and operands that do not fit
/// are found when the pass is verified. Either makes the run an [`Error::Pass`](crate::Error::Pass).
pub struct Builder<'e, 'm>(pub(super) ir::Builder<'e, 'm>);

fn known<T>(keyword: &str, find: fn(&[u8]) -> Option<T>) -> T {
    find(keyword.as_bytes()).unwrap_or_else(|| panic!("'{keyword}' is no keyword of this kind"))
}

fn access(align: u64) -> Access {
    Access::simple(Align::from_bytes(align).expect("an alignment is a power of two"))
}

impl Builder<'_, '_> {
    /// Arithmetic, such as `add`, `lshr` or `fmul`.
    pub fn binary(&mut self, opcode: &str, left: Value, right: Value) -> Value {
        Value(self.0.binary(known(opcode, BinaryOp::from_name), left.0, right.0))
    }

    /// An `icmp` or an `fcmp`, as the operands need, with a predicate such as `slt` or `oeq`.
    pub fn compare(&mut self, predicate: &str, left: Value, right: Value) -> Value {
        let (module, ty) = (self.0.func.module, self.0.func.ty(left.0));
        let op = match module.float_kind(module.scalar_type(ty)) {
            Some(_) => Op::FCmp(known(predicate, FloatPredicate::from_name)),
            None => Op::ICmp(known(predicate, IntPredicate::from_name)),
        };
        Value(self.0.add_inst(op, Flags::empty(), module.shaped_like(ty, ir::Type::I1), &[left.0, right.0]))
    }

    /// One of two values.
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        Value(self.0.select(condition.0, if_true.0, if_false.0))
    }

    /// A cast, such as `zext` or `sitofp`.
    pub fn cast(&mut self, opcode: &str, value: Value, to: Type) -> Value {
        Value(self.0.cast(known(opcode, CastOp::from_name), value.0, to.0))
    }

    /// The value, or some fixed one if it is undef or poison. Only such a value may be branched on where it was not before.
    pub fn freeze(&mut self, value: Value) -> Value {
        Value(self.0.freeze(value.0))
    }

    /// The address `index` elements after `base`.
    pub fn element_address(&mut self, element: Type, base: Value, index: Value) -> Value {
        let ty = self.0.func.ty(base.0);
        Value(self.0.add_inst(Op::Gep(element.0), Flags::empty(), ty, &[base.0, index.0]))
    }

    /// A load from an address that is a multiple of `align` bytes.
    pub fn load(&mut self, ty: Type, address: Value, align: u64) -> Value {
        Value(self.0.load(ty.0, address.0, access(align)).into())
    }

    /// A store to an address that is a multiple of `align` bytes.
    pub fn store(&mut self, value: Value, address: Value, align: u64) -> Instruction {
        Instruction(self.0.store(value.0, address.0, access(align)))
    }

    /// A call of a function or an intrinsic, which is declared if the module does not have it.
    pub fn call(&mut self, callee: &str, result: Type, arguments: &[Value]) -> Instruction {
        Instruction(self.0.call_named(
            callee,
            result.0,
            &arguments.iter().map(|argument| argument.0).collect::<Vec<_>>(),
        ))
    }
}
