//! Doing in registers what memory did: reading a value as another type, and reading or writing some of its bytes.
//!
//! In memory each byte is poison or not by itself. In a value that is true of each lane, and a scalar is one lane. So
//! packing narrow lanes into a wide one spreads poison, unless they are frozen first.

use backedge_analysis::memory::Address;
use backedge_analysis::values::{read_constant, simplify_op};
use backedge_ir::{BinaryOp, CastOp, Flags, Function, Inst, Module, Op, Type, TypeData, Value};
use num_bigint::BigInt;

/// Whether a value of this type can be turned into an integer of its size in memory, and back.
pub fn has_plain_bits(module: &Module, ty: Type) -> bool {
    match *module.type_data(ty) {
        TypeData::Int(_) => true,
        // The order of its two halves in an integer is not their order in memory.
        TypeData::Float(kind) => kind != backedge_ir::FloatKind::PpcFp128,
        TypeData::Pointer(space) => module.data_layout().is_integral(space),
        TypeData::Vector { element, scalable, .. } => {
            !scalable
                && has_plain_bits(module, element)
                && module.size_in_bits(element).is_some_and(|bits| bits % 8 == 0)
        }
        _ => false,
    }
}

pub fn holds_pointers(module: &Module, ty: Type) -> bool {
    module.is_pointer(module.scalar_type(ty))
}

/// How many bytes of a type with plain bits are poison together.
pub fn lane_bytes(module: &Module, ty: Type) -> u64 {
    module.store_size(module.scalar_type(ty)).expect("a type with plain bits")
}

/// The type that holds this many bytes as memory does, each in a lane of its own.
pub fn byte_vector(module: &Module, size: u64) -> Type {
    if size == 1 { Type::I8 } else { module.vector_type(size as u32, Type::I8) }
}

/// What a load gives `offset` bytes after an address in a constant.
pub fn read_constant_memory(module: &Module, address: &Address, offset: u64, ty: Type) -> Option<Value> {
    let global = module.as_global(address.base).filter(|_| address.has_constant_offset())?;
    read_constant(
        module,
        module.global(global).constant_contents(module)?,
        offset.checked_add_signed(address.offset)?,
        ty,
    )
}

/// Adds instructions before one access, folding where it can. All types must [have plain bits](has_plain_bits).
pub struct Converter<'f, 'm> {
    pub func: &'f mut Function<'m>,
    pub at: Inst,
}

impl Converter<'_, '_> {
    pub fn emit(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        simplify_op(self.func, op, Flags::empty(), ty, operands)
            .unwrap_or_else(|| self.func.before(self.at).add_inst(op, Flags::empty(), ty, operands))
    }

    fn cast(&mut self, op: CastOp, value: Value, to: Type) -> Value {
        if self.func.ty(value) == to { value } else { self.emit(Op::Cast(op), to, &[value]) }
    }

    pub fn freeze(&mut self, value: Value) -> Value {
        self.emit(Op::Freeze, self.func.ty(value), &[value])
    }

    fn with_constant(&mut self, op: BinaryOp, value: Value, constant: impl Into<BigInt>) -> Value {
        let ty = self.func.ty(value);
        self.emit(Op::Binary(op), ty, &[value, self.func.module.const_big(ty, &constant.into())])
    }

    fn size(&self, ty: Type) -> u64 {
        self.func.module.store_size(ty).expect("a type with plain bits")
    }

    pub fn integer_type(&self, size: u64) -> Type {
        self.func.module.int_type(8 * size as u32)
    }

    /// The type with integers in place of pointers.
    fn without_pointers(&self, ty: Type) -> Type {
        let (module, lane) = (self.func.module, self.func.module.scalar_type(ty));
        if module.is_pointer(lane) { module.shaped_like(ty, self.integer_type(self.size(lane))) } else { ty }
    }

    /// What a load of type `to` would give after a store of `value`, which has the same size.
    pub fn reinterpret(&mut self, value: Value, to: Type) -> Value {
        let (module, from) = (self.func.module, self.func.ty(value));
        if from == to {
            return value;
        }
        let padded = |ty| {
            if module.int_width(ty).is_some() { self.integer_type(self.size(ty)) } else { self.without_pointers(ty) }
        };
        let (first, second) = (padded(from), padded(to));
        let value =
            self.cast(if module.int_width(from).is_some() { CastOp::ZExt } else { CastOp::PtrToInt }, value, first);
        let value = self.cast(CastOp::BitCast, value, second);
        self.cast(if module.int_width(to).is_some() { CastOp::Trunc } else { CastOp::IntToPtr }, value, to)
    }

    /// The bytes of `whole` from `offset` on, as type `ty`.
    pub fn extract(&mut self, whole: Value, offset: u64, ty: Type) -> Value {
        let (module, whole_type, size) = (self.func.module, self.func.ty(whole), self.size(ty));
        let piece = match self.lanes(whole_type, offset, size) {
            _ if size == self.size(whole_type) => whole,
            Some((first, 1)) => {
                self.emit(Op::ExtractElement, module.scalar_type(whole_type), &[whole, self.index(first)])
            }
            Some((first, count)) => self.shuffle(whole, module.poison(whole_type), (first..first + count).map(Some)),
            None => {
                // In one integer, a lane that is poison would spoil the others.
                let whole = if module.is_vector(whole_type) { self.freeze(whole) } else { whole };
                let bits = self.reinterpret(whole, self.integer_type(self.size(whole_type)));
                let shifted = self.with_constant(BinaryOp::LShr, bits, self.shift(self.size(whole_type), offset, size));
                self.cast(CastOp::Trunc, shifted, self.integer_type(size))
            }
        };
        self.reinterpret(piece, ty)
    }

    /// `whole`, with `piece` in place of its bytes from `offset` on.
    pub fn insert(&mut self, whole: Value, offset: u64, piece: Value) -> Value {
        let (module, whole_type, size) = (self.func.module, self.func.ty(whole), self.size(self.func.ty(piece)));
        let (lane, whole_size) = (module.scalar_type(whole_type), self.size(whole_type));
        match self.lanes(whole_type, offset, size) {
            _ if size == whole_size => self.reinterpret(piece, whole_type),
            Some((first, 1)) => {
                let element = self.reinterpret(piece, lane);
                self.emit(Op::InsertElement, whole_type, &[whole, element, self.index(first)])
            }
            Some((first, count)) => {
                let (lanes, length) =
                    (self.reinterpret(piece, module.vector_type(count as u32, lane)), whole_size / self.size(lane));
                let widened = self.shuffle(
                    lanes,
                    module.poison(self.func.ty(lanes)),
                    (0..length).map(|it| (it < count).then_some(it)),
                );
                let pick = |index: u64| {
                    Some(index.checked_sub(first).filter(|&it| it < count).map_or(index, |it| length + it))
                };
                self.shuffle(whole, widened, (0..length).map(pick))
            }
            None => {
                // Bytes that are poison in memory do not spoil their neighbours, but in one integer they would.
                let whole = self.freeze(whole);
                let bits = self.reinterpret(whole, self.integer_type(whole_size));
                let hole: BigInt = ((BigInt::from(1) << (8 * size)) - 1) << self.shift(whole_size, offset, size);
                let kept = self.with_constant(BinaryOp::And, bits, !hole);
                let piece = self.freeze(piece);
                let merged = self.merge(kept, offset, piece);
                self.reinterpret(merged, whole_type)
            }
        }
    }

    /// The integer `bits`, which is zero where `piece` goes, with it in place.
    pub fn merge(&mut self, bits: Value, offset: u64, piece: Value) -> Value {
        let (ty, size) = (self.func.ty(bits), self.size(self.func.ty(piece)));
        let piece = self.reinterpret(piece, self.integer_type(size));
        let widened = self.cast(CastOp::ZExt, piece, ty);
        let shifted = self.with_constant(BinaryOp::Shl, widened, self.shift(self.size(ty), offset, size));
        self.emit(Op::Binary(BinaryOp::Or), ty, &[bits, shifted])
    }

    /// A value of type `ty` whose every byte is `byte`.
    pub fn repeat(&mut self, byte: Value, ty: Type) -> Value {
        if self.func.module.is_zero(byte) {
            return self.func.module.const_zero(ty);
        }
        let size = self.size(ty);
        let widened = self.cast(CastOp::ZExt, byte, self.integer_type(size));
        let bits = self.with_constant(BinaryOp::Mul, widened, ((BigInt::from(1) << (8 * size)) - 1) / 255);
        self.reinterpret(bits, ty)
    }

    /// How far up in an integer of `whole` bytes the `size` bytes at `offset` lie, in bits.
    fn shift(&self, whole: u64, offset: u64, size: u64) -> u64 {
        8 * if self.func.module.data_layout().big_endian { whole - offset - size } else { offset }
    }

    /// The type in which these bytes of a value of type `whole` can be moved without joining any of its lanes.
    pub fn piece_type(&self, whole: Type, offset: u64, size: u64) -> Type {
        let module = self.func.module;
        match self.lanes(whole, offset, size) {
            _ if size == self.size(whole) => whole,
            Some((_, 1)) => module.scalar_type(whole),
            Some((_, count)) => module.vector_type(count as u32, module.scalar_type(whole)),
            // `extract` freezes a vector that is not cut between lanes.
            None => self.integer_type(size),
        }
    }

    /// The first lane and the number of lanes, if these bytes are whole lanes of a vector.
    fn lanes(&self, ty: Type, offset: u64, size: u64) -> Option<(u64, u64)> {
        let lane = self.size(self.func.module.scalar_type(ty));
        (self.func.module.is_vector(ty) && offset.is_multiple_of(lane) && size.is_multiple_of(lane))
            .then(|| (offset / lane, size / lane))
    }

    fn index(&self, index: u64) -> Value {
        self.func.module.const_signed(Type::I32, index.into())
    }

    fn shuffle(&mut self, left: Value, right: Value, mask: impl Iterator<Item = Option<u64>>) -> Value {
        let module = self.func.module;
        let mask: Vec<Value> =
            mask.map(|index| index.map_or(module.poison(Type::I32), |index| self.index(index))).collect();
        let mask_type = module.vector_type(mask.len() as u32, Type::I32);
        let ty = module.shaped_like(mask_type, module.scalar_type(self.func.ty(left)));
        self.emit(Op::ShuffleVector, ty, &[left, right, module.const_aggregate(mask_type, &mask)])
    }
}
