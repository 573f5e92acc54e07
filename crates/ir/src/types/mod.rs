//! Types. Two types are equal exactly when their ids are.

pub(crate) mod data_layout;
pub(crate) mod inference;
pub(crate) mod layout;

use std::sync::OnceLock;

use smallvec::SmallVec;

use crate::support::intern::hash_of_numbers;
use crate::types::layout::TypeLayout;
use crate::{EntityRef, Identifier, Module, Symbol};

id! {
    pub struct Type;
}

keywords! {
    pub enum FloatKind {
        Half = b"half",
        BFloat = b"bfloat",
        Float = b"float",
        Double = b"double",
        X86Fp80 = b"x86_fp80",
        Fp128 = b"fp128",
        PpcFp128 = b"ppc_fp128",
    }
}

impl FloatKind {
    pub fn bits(self) -> u32 {
        match self {
            Self::Half | Self::BFloat => 16,
            Self::Float => 32,
            Self::Double => 64,
            Self::X86Fp80 => 80,
            Self::Fp128 | Self::PpcFp128 => 128,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FunctionType {
    pub result: Type,
    pub parameters: SmallVec<[Type; 8]>,
    pub variadic: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeData {
    Void,
    Label,
    Metadata,
    Token,
    X86Amx,
    X86Mmx,
    Int(u32),
    Float(FloatKind),
    /// A pointer in the given address space.
    Pointer(u32),
    Array {
        length: u64,
        element: Type,
    },
    Vector {
        length: u32,
        scalable: bool,
        element: Type,
    },
    Struct {
        packed: bool,
        fields: SmallVec<[Type; 8]>,
    },
    /// A struct that is known by name. [`Module::structure`] looks through it.
    Named(Identifier),
    Function(FunctionType),
    Target {
        name: Symbol,
        types: Box<[Type]>,
        numbers: Box<[u32]>,
    },
}

pub(crate) struct TypeEntry {
    data: TypeData,
    /// What a name stands for; `None` inside for an opaque struct.
    definition: OnceLock<Option<Type>>,
    pub(crate) layout: OnceLock<TypeLayout>,
}

macro_rules! common_types {
    ($($index:literal $name:ident = $data:expr;)*) => {
        impl Type {
            $(pub const $name: Self = Self::at($index);)*
        }

        impl Module {
            pub(crate) fn add_common_types(&self) {
                $(assert_eq!(self.intern_type(&$data), Type::$name);)*
            }
        }
    };
}

common_types! {
    0 VOID = TypeData::Void;
    1 I1 = TypeData::Int(1);
    2 I8 = TypeData::Int(8);
    3 I16 = TypeData::Int(16);
    4 I32 = TypeData::Int(32);
    5 I64 = TypeData::Int(64);
    6 PTR = TypeData::Pointer(0);
    7 FLOAT = TypeData::Float(FloatKind::Float);
    8 DOUBLE = TypeData::Float(FloatKind::Double);
    9 LABEL = TypeData::Label;
    10 METADATA = TypeData::Metadata;
    11 TOKEN = TypeData::Token;
}

impl Type {
    /// Whether it is one of those above, which need not be looked up.
    #[inline]
    fn is_common(self) -> bool {
        self.index() <= Self::TOKEN.index()
    }
}

impl Module {
    pub fn intern_type(&self, data: &TypeData) -> Type {
        let make = || TypeEntry { data: data.clone(), definition: OnceLock::new(), layout: OnceLock::new() };
        Type::new(self.types.intern_with(hash_of_numbers(data), |entry| entry.data == *data, make))
    }

    #[inline]
    pub fn type_data(&self, ty: Type) -> &TypeData {
        &self.types.get(ty.index()).data
    }

    /// Gives a named type its body, or none if it is opaque. False if it already had a definition.
    pub fn define_type(&self, named: Type, body: Option<Type>) -> bool {
        self.types.get(named.index()).definition.set(body).is_ok()
    }

    /// `None` while the name is undefined, and `Some(None)` for an opaque struct.
    pub fn type_definition(&self, named: Type) -> Option<Option<Type>> {
        self.types.get(named.index()).definition.get().copied()
    }

    /// The type's data, with a named struct replaced by its body. Only an opaque struct is still `Named`.
    #[inline]
    pub fn structure(&self, ty: Type) -> &TypeData {
        let entry = self.types.get(ty.index());
        match entry.definition.get() {
            Some(&Some(body)) => self.type_data(body),
            _ => &entry.data,
        }
    }

    #[inline]
    pub fn int_type(&self, width: u32) -> Type {
        match width {
            1 => Type::I1,
            8 => Type::I8,
            16 => Type::I16,
            32 => Type::I32,
            64 => Type::I64,
            _ => self.intern_type(&TypeData::Int(width)),
        }
    }

    #[inline]
    pub fn pointer_type(&self, address_space: u32) -> Type {
        if address_space == 0 { Type::PTR } else { self.intern_type(&TypeData::Pointer(address_space)) }
    }

    pub fn array_type(&self, length: u64, element: Type) -> Type {
        self.intern_type(&TypeData::Array { length, element })
    }

    pub fn vector_type(&self, length: u32, element: Type) -> Type {
        self.intern_type(&TypeData::Vector { length, scalable: false, element })
    }

    pub fn struct_type(&self, fields: &[Type]) -> Type {
        self.intern_type(&TypeData::Struct { packed: false, fields: fields.into() })
    }

    pub fn function_type(&self, result: Type, parameters: &[Type], variadic: bool) -> Type {
        self.intern_type(&TypeData::Function(FunctionType { result, parameters: parameters.into(), variadic }))
    }

    /// The parts of a function type. Panics on any other type.
    #[inline]
    pub fn signature(&self, ty: Type) -> &FunctionType {
        match self.type_data(ty) {
            TypeData::Function(signature) => signature,
            other => panic!("{other:?} is not a function type"),
        }
    }

    /// The width of a scalar integer type.
    #[inline]
    pub fn int_width(&self, ty: Type) -> Option<u32> {
        match ty {
            Type::I32 => Some(32),
            Type::I64 => Some(64),
            Type::PTR => None,
            _ if let TypeData::Int(width) = *self.type_data(ty) => Some(width),
            _ => None,
        }
    }

    #[inline]
    pub fn float_kind(&self, ty: Type) -> Option<FloatKind> {
        match *self.type_data(ty) {
            TypeData::Float(kind) => Some(kind),
            _ => None,
        }
    }

    /// The address space of a scalar pointer type.
    #[inline]
    pub fn address_space(&self, ty: Type) -> Option<u32> {
        if ty.is_common() {
            return (ty == Type::PTR).then_some(0);
        }
        match *self.type_data(ty) {
            TypeData::Pointer(space) => Some(space),
            _ => None,
        }
    }

    #[inline]
    pub fn is_pointer(&self, ty: Type) -> bool {
        self.address_space(ty).is_some()
    }

    /// A vector's length, and whether that is scaled at run time.
    #[inline]
    pub fn vector_shape(&self, ty: Type) -> Option<(u32, bool)> {
        if ty.is_common() {
            return None;
        }
        match *self.type_data(ty) {
            TypeData::Vector { length, scalable, .. } => Some((length, scalable)),
            _ => None,
        }
    }

    pub fn is_vector(&self, ty: Type) -> bool {
        self.vector_shape(ty).is_some()
    }

    pub fn is_aggregate(&self, ty: Type) -> bool {
        matches!(self.type_data(ty), TypeData::Array { .. } | TypeData::Struct { .. } | TypeData::Named(_))
    }

    /// A vector's element type, or the type itself.
    #[inline]
    pub fn scalar_type(&self, ty: Type) -> Type {
        if ty.is_common() {
            return ty;
        }
        match *self.type_data(ty) {
            TypeData::Vector { element, .. } => element,
            _ => ty,
        }
    }

    /// `element`, in a vector of the same length if `shape` is a vector.
    pub fn shaped_like(&self, shape: Type, element: Type) -> Type {
        match self.vector_shape(shape) {
            Some((length, scalable)) => self.intern_type(&TypeData::Vector { length, scalable, element }),
            None => element,
        }
    }

    /// The number of members of a struct, an array or a fixed vector.
    pub fn member_count(&self, ty: Type) -> Option<u64> {
        match self.structure(ty) {
            TypeData::Array { length, .. } => Some(*length),
            TypeData::Vector { length, scalable: false, .. } => Some(u64::from(*length)),
            TypeData::Struct { fields, .. } => Some(fields.len() as u64),
            _ => None,
        }
    }

    /// The type of a member of a struct, an array or a vector, if the index is in range.
    pub fn member_type(&self, ty: Type, index: u64) -> Option<Type> {
        match *self.structure(ty) {
            TypeData::Array { length, element } => (index < length).then_some(element),
            TypeData::Vector { length, element, .. } => (index < u64::from(length)).then_some(element),
            TypeData::Struct { ref fields, .. } => fields.get(usize::try_from(index).ok()?).copied(),
            _ => None,
        }
    }

    /// The type that the indices of an `extractvalue` lead to.
    pub fn nested_member_type(&self, aggregate: Type, indices: &[u32]) -> Option<Type> {
        let step = |ty, &index| self.member_type(ty, u64::from(index)).filter(|_| self.is_aggregate(ty));
        indices.iter().try_fold(aggregate, step)
    }

    /// Whether LLVM forbids a phi or a select of this type, so that each use names the definition.
    pub fn is_token_like(&self, ty: Type) -> bool {
        match *self.type_data(ty) {
            TypeData::Target { name, .. } => self.bytes(name).starts_with(b"dx."),
            _ => ty == Type::TOKEN,
        }
    }

    /// Whether a value of this type may pass through a phi or a select.
    pub fn can_merge_values_of(&self, ty: Type) -> bool {
        !matches!(self.type_data(ty), TypeData::Token | TypeData::Metadata | TypeData::Label | TypeData::Target { .. })
    }
}
