//! A type as a list of scalars, each with its place in memory.

use backedge_ir::{FloatKind, Int, Module, Type, TypeData};

/// How many scalars one value may have.
const MAX_LEAVES: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Int,
    Float(FloatKind),
    Pointer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leaf {
    pub kind: Kind,
    pub width: u32,
}

impl Leaf {
    pub const fn int(width: u32) -> Self {
        Self { kind: Kind::Int, width }
    }

    #[inline]
    pub fn bytes(self) -> usize {
        self.width.div_ceil(8) as usize
    }
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Shape {
    /// An integer of more than 128 bits is several, the lowest first.
    pub leaves: Vec<Leaf>,
    pub offsets: Vec<u64>,
    /// There is a vector whose lanes do not fill whole bytes, so that the offsets mean nothing.
    pub packed: bool,
}

impl Shape {
    /// `None` for a scalable, opaque or huge type.
    pub fn of(module: &Module, ty: Type) -> Option<Self> {
        let mut shape = Self::default();
        shape.add(module, ty, 0)?;
        Some(shape)
    }

    fn push(&mut self, kind: Kind, width: u32, offset: u64) -> Option<()> {
        self.leaves.push(Leaf { kind, width });
        self.offsets.push(offset);
        (self.leaves.len() <= MAX_LEAVES).then_some(())
    }

    /// Recursion is bounded: the reader refuses types that nest too deeply.
    fn add(&mut self, module: &Module, ty: Type, offset: u64) -> Option<()> {
        let layout = module.data_layout();
        match *module.structure(ty) {
            TypeData::Void | TypeData::Label | TypeData::Metadata | TypeData::Token => Some(()),
            TypeData::Int(width) if width > Int::MAX_WIDTH && layout.big_endian => None,
            TypeData::Int(width) => (0..width).step_by(Int::MAX_WIDTH as usize).try_for_each(|low| {
                self.push(Kind::Int, (width - low).min(Int::MAX_WIDTH), offset + u64::from(low / 8))
            }),
            TypeData::Float(kind) => self.push(Kind::Float(kind), kind.bits(), offset),
            TypeData::Pointer(space) => {
                let width = layout.pointer_bits(space);
                (matches!(width, 32 | 64) && layout.index_bits(space) == width).then_some(())?;
                self.push(Kind::Pointer, width, offset)
            }
            TypeData::Vector { length, scalable: false, element } => {
                let bits = module.size_in_bits(element).filter(|&bits| bits <= Int::MAX_WIDTH.into())?;
                self.packed |= bits % 8 != 0;
                (0..u64::from(length)).try_for_each(|lane| self.add(module, element, offset + lane * bits / 8))
            }
            TypeData::Array { .. } | TypeData::Struct { .. } if module.store_size(ty)? == 0 => Some(()),
            TypeData::Array { .. } | TypeData::Struct { .. } => (0..module.member_count(ty)?).try_for_each(|index| {
                self.add(module, module.member_type(ty, index)?, offset + module.member_offset(ty, index)?)
            }),
            _ => None,
        }
    }
}
