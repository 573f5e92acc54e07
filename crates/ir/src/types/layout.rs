//! Sizes, alignments and offsets of types, by the module's data layout.

use crate::{EntityRef, Module, Type, TypeData};

/// A power of two, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Align(u8);

impl Align {
    pub const ONE: Self = Self(0);
    pub const MAX: Self = Self(32);

    pub fn from_bytes(bytes: u64) -> Option<Self> {
        (bytes.is_power_of_two() && bytes <= Self::MAX.bytes()).then_some(Self(bytes.trailing_zeros() as u8))
    }

    /// The smallest alignment that is at least `bytes`.
    pub fn covering(bytes: u64) -> Self {
        bytes.checked_next_power_of_two().and_then(Self::from_bytes).unwrap_or(Self::MAX)
    }

    pub fn bytes(self) -> u64 {
        1 << self.0
    }

    /// What is known of an address that lies `offset` bytes from one with this alignment.
    pub fn at_offset(self, offset: u64) -> Self {
        Self(u32::from(self.0).min(offset.trailing_zeros()) as u8)
    }

    fn round_up(self, size: u64) -> Option<u64> {
        size.checked_next_multiple_of(self.bytes())
    }
}

pub(crate) struct TypeLayout {
    /// For a scalable type, the size at a scale of one.
    bits: u64,
    scalable: bool,
    align: Align,
    field_offsets: Box<[u64]>,
}

impl TypeLayout {
    fn stride(&self) -> Option<u64> {
        self.align.round_up(self.bits.div_ceil(8))
    }
}

impl Module {
    /// Whether the type can be stored in memory. It may still have no size that is known before run time.
    #[inline]
    pub fn is_sized(&self, ty: Type) -> bool {
        if matches!(ty, Type::I8 | Type::I32 | Type::I64 | Type::PTR) {
            return true;
        }
        match self.structure(ty) {
            TypeData::Target { .. } | TypeData::Struct { .. } | TypeData::Array { .. } => true,
            _ => self.type_layout(ty).is_some(),
        }
    }

    /// The bits that hold the value. `None`, here and below, for a type of no fixed size.
    #[inline]
    pub fn size_in_bits(&self, ty: Type) -> Option<u64> {
        match ty {
            Type::I8 | Type::I16 | Type::I32 | Type::I64 => Some(8 << (ty.index() - Type::I8.index())),
            _ => self.fixed_layout(ty).map(|layout| layout.bits),
        }
    }

    /// The bytes that a load or store touches.
    #[inline]
    pub fn store_size(&self, ty: Type) -> Option<u64> {
        self.size_in_bits(ty).map(|bits| bits.div_ceil(8))
    }

    /// The distance between neighbours in an array, which is also what an `alloca` reserves.
    #[inline]
    pub fn alloc_size(&self, ty: Type) -> Option<u64> {
        self.fixed_layout(ty)?.stride()
    }

    pub fn abi_align(&self, ty: Type) -> Align {
        self.type_layout(ty).map_or(Align::ONE, |layout| layout.align)
    }

    /// The offset in bytes of each field of a struct.
    pub fn field_offsets(&self, ty: Type) -> Option<&[u64]> {
        self.fixed_layout(ty).map(|layout| &*layout.field_offsets)
    }

    /// The offset in bytes of a member of a struct or an array, or of a vector whose elements fill whole bytes.
    pub fn member_offset(&self, ty: Type, index: u64) -> Option<u64> {
        match *self.structure(ty) {
            TypeData::Array { element, .. } => self.alloc_size(element)?.checked_mul(index),
            TypeData::Vector { element, .. } => {
                self.size_in_bits(element).filter(|bits| bits % 8 == 0).and_then(|bits| (bits / 8).checked_mul(index))
            }
            _ => self.field_offsets(ty)?.get(usize::try_from(index).ok()?).copied(),
        }
    }

    /// The integer type in which a `getelementptr` on this pointer type computes its offset.
    pub fn index_type(&self, pointer: Type) -> Type {
        let space = self.address_space(self.scalar_type(pointer)).unwrap_or(0);
        self.int_type(self.data_layout().index_bits(space))
    }

    #[inline]
    fn fixed_layout(&self, ty: Type) -> Option<&TypeLayout> {
        self.type_layout(ty).filter(|layout| !layout.scalable)
    }

    /// Recursion is bounded: the reader refuses types that nest too deeply or contain themselves.
    #[inline]
    fn type_layout(&self, ty: Type) -> Option<&TypeLayout> {
        let kept = &self.types.get(ty.index()).layout;
        // That there is none is not kept: a thread that reads ahead may ask before a name has been defined.
        kept.get().or_else(|| self.compute_layout(ty).map(|layout| kept.get_or_init(|| layout)))
    }

    #[inline(never)]
    fn compute_layout(&self, ty: Type) -> Option<TypeLayout> {
        let rules = self.data_layout();
        let plain = |bits, scalable, align| Some(TypeLayout { bits, scalable, align, field_offsets: Box::new([]) });
        match *self.structure(ty) {
            TypeData::Int(width) => plain(width.into(), false, rules.int_align(width)),
            TypeData::Float(kind) => plain(kind.bits().into(), false, rules.float_align(kind.bits())),
            TypeData::Pointer(space) => plain(rules.pointer_bits(space).into(), false, rules.pointer_align(space)),
            TypeData::X86Mmx => plain(64, false, rules.vector_align(64)),
            TypeData::X86Amx => plain(8192, false, Align::covering(64)),
            TypeData::Vector { length, scalable, element } => {
                let bits = self.type_layout(element)?.bits * u64::from(length);
                plain(bits, scalable, rules.vector_align(bits))
            }
            TypeData::Array { length, element } => {
                let element = self.type_layout(element)?;
                plain(element.stride()?.checked_mul(length)?.checked_mul(8)?, element.scalable, element.align)
            }
            TypeData::Struct { packed, ref fields } => self.struct_layout(fields, packed),
            _ => None,
        }
    }

    fn struct_layout(&self, fields: &[Type], packed: bool) -> Option<TypeLayout> {
        let (mut end, mut widest, mut scalable) = (0, Align::ONE, false);
        let mut field_offsets = Vec::with_capacity(fields.len());
        for &field in fields {
            let layout = self.type_layout(field)?;
            let align = if packed { Align::ONE } else { layout.align };
            let offset = align.round_up(end)?;
            field_offsets.push(offset);
            end = offset.checked_add(layout.stride()?)?;
            widest = widest.max(align);
            scalable |= layout.scalable;
        }
        let bits = widest.round_up(end)?.checked_mul(8)?;
        let align = if packed { Align::ONE } else { widest.max(self.data_layout().aggregate_align()) };
        Some(TypeLayout { bits, scalable, align, field_offsets: field_offsets.into() })
    }
}
