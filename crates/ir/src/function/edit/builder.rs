//! Short ways to add the common instructions. Nothing here folds constants.

use smallvec::SmallVec;

use crate::{
    Access, Align, BinaryOp, CallSiteData, CastOp, Flags, Function, Inst, IntPredicate, Intrinsic, Op, Type, TypeData,
    Value,
};

/// Adds instructions before a fixed one, with its source location.
pub struct Builder<'f, 'm> {
    pub func: &'f mut Function<'m>,
    at: Inst,
}

impl<'m> Function<'m> {
    pub fn before(&mut self, at: Inst) -> Builder<'_, 'm> {
        Builder { func: self, at }
    }

    /// Adds instructions just before the block's terminator.
    pub fn at_end(&mut self, block: crate::Block) -> Builder<'_, 'm> {
        self.before(self.terminator(block))
    }
}

impl Builder<'_, '_> {
    pub fn add_inst(&mut self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        self.func.insert(self.at, op, flags, ty, operands).into()
    }

    fn plain(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        self.add_inst(op, Flags::empty(), ty, operands)
    }

    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.plain(Op::Binary(op), self.func.ty(left), &[left, right])
    }

    pub fn not(&mut self, value: Value) -> Value {
        self.binary(BinaryOp::Xor, value, self.func.module.const_signed(self.func.ty(value), -1))
    }

    pub fn icmp(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        self.plain(Op::ICmp(predicate), self.func.module.shaped_like(self.func.ty(left), Type::I1), &[left, right])
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.plain(Op::Select, self.func.ty(if_true), &[condition, if_true, if_false])
    }

    pub fn freeze(&mut self, value: Value) -> Value {
        self.plain(Op::Freeze, self.func.ty(value), &[value])
    }

    pub fn cast(&mut self, op: CastOp, value: Value, to: Type) -> Value {
        self.plain(Op::Cast(op), to, &[value])
    }

    /// Truncates a scalar integer, extends it with `extension`, or leaves it, to give it type `to`.
    pub fn resize(&mut self, value: Value, to: Type, extension: CastOp) -> Value {
        let module = self.func.module;
        match module.int_width(self.func.ty(value)).cmp(&module.int_width(to)) {
            std::cmp::Ordering::Less => self.cast(extension, value, to),
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.cast(CastOp::Trunc, value, to),
        }
    }

    /// The address `offset` bytes after `base`.
    pub fn offset_pointer(&mut self, base: Value, offset: i64, flags: Flags) -> Value {
        let (module, ty) = (self.func.module, self.func.ty(base));
        let offset_value = module.const_signed(module.index_type(ty), offset.into());
        if offset == 0 { base } else { self.add_inst(Op::Gep(Type::I8), flags, ty, &[base, offset_value]) }
    }

    pub fn load(&mut self, ty: Type, address: Value, access: Access) -> Inst {
        self.func.insert(self.at, Op::Load(access), Flags::empty(), ty, &[address])
    }

    pub fn store(&mut self, value: Value, address: Value, access: Access) -> Inst {
        self.func.insert(self.at, Op::Store(access), Flags::empty(), Type::VOID, &[value, address])
    }

    pub fn extract_value(&mut self, aggregate: Value, indices: &[u32]) -> Value {
        let module = self.func.module;
        let ty = module.nested_member_type(self.func.ty(aggregate), indices).expect("indices within the type");
        self.plain(Op::ExtractValue(module.intern_indices(indices)), ty, &[aggregate])
    }

    pub fn insert_value(&mut self, aggregate: Value, member: Value, indices: &[u32]) -> Value {
        let op = Op::InsertValue(self.func.module.intern_indices(indices));
        self.plain(op, self.func.ty(aggregate), &[aggregate, member])
    }

    /// A copy or a fill that is not volatile, of a destination, a source or a byte, and a length.
    pub fn transfer(&mut self, intrinsic: Intrinsic, operands: [Value; 3], aligns: [Option<Align>; 2]) -> Inst {
        let [to, from, length] = operands.map(|value| self.func.ty(value));
        let overloads: &[Type] = if intrinsic.is_copy() { &[to, from, length] } else { &[to, length] };
        let call =
            self.intrinsic(intrinsic, overloads, Type::VOID, &[operands[0], operands[1], operands[2], Value::FALSE]);
        self.func.set_argument_aligns(call, &aligns);
        call
    }

    /// Calls an intrinsic that is overloaded on the given types, declaring it if need be.
    pub fn intrinsic(&mut self, intrinsic: Intrinsic, overloads: &[Type], result: Type, arguments: &[Value]) -> Inst {
        let module = self.func.module;
        let mut name = format!("llvm.{}", intrinsic.name());
        for &ty in overloads {
            let lanes = match module.vector_shape(ty) {
                Some((length, scalable)) => format!("{}v{length}", if scalable { "nx" } else { "" }),
                None => String::new(),
            };
            name += &match *module.type_data(module.scalar_type(ty)) {
                TypeData::Int(width) => format!(".{lanes}i{width}"),
                TypeData::Pointer(space) => format!(".{lanes}p{space}"),
                TypeData::Float(crate::FloatKind::BFloat) => format!(".{lanes}bf16"),
                TypeData::Float(crate::FloatKind::PpcFp128) => format!(".{lanes}ppcf128"),
                TypeData::Float(kind) => format!(".{lanes}f{}", kind.bits()),
                ref other => panic!("no intrinsic that we add is overloaded on {other:?}"),
            };
        }
        self.call_named(&name, result, arguments)
    }

    /// Calls an intrinsic by its full name, declaring it if need be.
    pub fn call_named(&mut self, name: &str, result: Type, arguments: &[Value]) -> Inst {
        let module = self.func.module;
        let parameters: SmallVec<[Type; 4]> = arguments.iter().map(|&value| self.func.ty(value)).collect();
        let function_type = module.function_type(result, &parameters, false);
        let site = module.intern_call_site(&CallSiteData::plain(function_type, arguments.len()));
        let mut operands: SmallVec<[Value; 8]> = arguments.into();
        operands.push(module.declare_intrinsic(name, function_type));
        self.func.insert(self.at, Op::Call(site), Flags::empty(), result, &operands)
    }
}
