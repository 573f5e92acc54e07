//! The types of values.

use backedge_ir::{self as ir, TypeData};

use super::function::{Function, Value};

/// A type. Two are equal exactly when LLVM takes them to be. It means something only within its module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type(pub(super) ir::Type);

impl Type {
    /// `void`
    pub const VOID: Self = Self(ir::Type::VOID);
    /// `i1`
    pub const BOOL: Self = Self(ir::Type::I1);
    /// `ptr`
    pub const POINTER: Self = Self(ir::Type::PTR);
    /// `float`
    pub const FLOAT: Self = Self(ir::Type::FLOAT);
    /// `double`
    pub const DOUBLE: Self = Self(ir::Type::DOUBLE);
}

/// What a [`Type`] is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TypeKind {
    /// No value.
    Void,
    /// An integer of this many bits.
    Integer(u32),
    /// A floating-point number of this many bits.
    Float(u32),
    /// A pointer in this address space.
    Pointer(u32),
    /// A fixed number of lanes of one type.
    Vector(u32, Type),
    /// A number of elements of one type.
    Array(u64, Type),
    /// Fields of these types.
    Struct(Vec<Type>),
    /// Any other, such as a token or a scalable vector.
    Other,
}

impl Function<'_> {
    /// [`Type::VOID`] for an instruction that has no result.
    pub fn type_of(&self, value: impl Into<Value>) -> Type {
        Type(self.0.ty(value.into().0))
    }

    /// Takes a type apart.
    pub fn kind_of(&self, ty: Type) -> TypeKind {
        match *self.0.module.structure(ty.0) {
            TypeData::Void => TypeKind::Void,
            TypeData::Int(bits) => TypeKind::Integer(bits),
            TypeData::Float(kind) => TypeKind::Float(kind.bits()),
            TypeData::Pointer(space) => TypeKind::Pointer(space),
            TypeData::Vector { length, scalable: false, element } => TypeKind::Vector(length, Type(element)),
            TypeData::Array { length, element } => TypeKind::Array(length, Type(element)),
            TypeData::Struct { ref fields, .. } => TypeKind::Struct(fields.iter().copied().map(Type).collect()),
            _ => TypeKind::Other,
        }
    }

    /// The integer type of this many bits, from 1 to 128.
    pub fn integer_type(&self, bits: u32) -> Type {
        assert!((1..=128).contains(&bits), "an integer has 1 to 128 bits");
        Type(self.0.module.int_type(bits))
    }

    /// How many bytes apart two neighbours in an array are, if that is fixed and the target is known.
    pub fn size_of(&self, ty: Type) -> Option<u64> {
        self.0.module.alloc_size(ty.0).filter(|_| self.0.module.data_layout().is_known)
    }
}
