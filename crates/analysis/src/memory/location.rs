//! The bytes that an access touches, and what its metadata says of them.

use backedge_ir::AttachmentKind::Known;
use backedge_ir::{Function, Inst, Md, MdKind, Type, Value, tbaa};
use smallvec::SmallVec;

use super::{Address, Object, ObjectKind};

/// How far an access reaches from its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Bytes(u64),
    /// Any number of bytes, from the address on.
    Onward,
    /// Any bytes of the object, before the address too.
    Anywhere,
}

impl Extent {
    pub fn of_type(func: &Function, ty: Type) -> Self {
        func.module.store_size(ty).filter(|_| func.module.data_layout().is_known).map_or(Self::Onward, Self::Bytes)
    }

    pub fn bytes(self) -> Option<u64> {
        if let Self::Bytes(bytes) = self { Some(bytes) } else { None }
    }
}

/// The alias metadata of an access.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tags {
    pub tbaa: Option<Md>,
    pub scopes: Option<Md>,
    pub no_alias: Option<Md>,
    /// `!invariant.load`, or a `!tbaa` tag that says the same.
    pub is_invariant: bool,
}

impl Tags {
    pub fn of(func: &Function, inst: Inst) -> Self {
        let is_immutable = |tag| {
            func.module.md_operands(tag).len() > 3 && tbaa::Tag::read(func.module, tag).is_some_and(|it| it.immutable)
        };
        let mut tags = Self::default();
        for &(kind, node) in func.attachments(inst) {
            match kind {
                Known(MdKind::Tbaa) if !func.checks_types() => {
                    (tags.tbaa, tags.is_invariant) = (Some(node), tags.is_invariant || is_immutable(node))
                }
                Known(MdKind::AliasScope) => tags.scopes = Some(node),
                Known(MdKind::NoAlias) => tags.no_alias = Some(node),
                Known(MdKind::InvariantLoad) => tags.is_invariant = true,
                _ => {}
            }
        }
        tags
    }

    /// What holds for both.
    pub fn shared_with(self, other: Self) -> Self {
        let shared = |own: Option<Md>, other| own.filter(|_| own == other);
        Self {
            tbaa: shared(self.tbaa, other.tbaa),
            scopes: shared(self.scopes, other.scopes),
            no_alias: shared(self.no_alias, other.no_alias),
            is_invariant: self.is_invariant && other.is_invariant,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Location {
    pub extent: Extent,
    pub tags: Tags,
    pub(super) address: Address,
    pub(super) objects: SmallVec<[Object; 2]>,
    /// No object is larger than this.
    pub(super) room: u64,
    is_in_constant: bool,
}

impl Location {
    #[inline(always)]
    pub fn new(func: &Function, address: Address, extent: Extent, tags: Tags) -> Self {
        let objects = Object::all_under(func, address.base);
        let are_known = !objects.is_empty() && objects.iter().all(|object| object.kind <= ObjectKind::Global);
        let (room, is_in_constant) = if are_known { room_and_constancy(func, &objects) } else { (u64::MAX, false) };
        Self { extent, tags, address, objects, room, is_in_constant }
    }

    /// What a load, store, `cmpxchg` or `atomicrmw` touches.
    pub fn of(func: &Function, inst: Inst) -> Option<Self> {
        let (pointer, ty) = func.accessed(inst)?;
        Some(Self::at(func, pointer, Extent::of_type(func, ty), Tags::of(func, inst)))
    }

    #[inline(always)]
    pub fn at(func: &Function, pointer: Value, extent: Extent, tags: Tags) -> Self {
        Self::new(func, Address::of(func, pointer), extent, tags)
    }

    #[inline]
    pub fn address(&self) -> &Address {
        &self.address
    }

    /// The objects that it may lie in.
    #[inline]
    pub fn objects(&self) -> &[Object] {
        &self.objects
    }

    /// Whether nothing changes these bytes for as long as they can be read.
    #[inline]
    pub fn is_constant(&self) -> bool {
        self.is_in_constant || self.tags.is_invariant
    }

    /// The same bytes without their `!tbaa` tag, for a question that is not about a load reading from a store.
    pub fn untyped(&self) -> Self {
        Self { tags: Tags { tbaa: None, ..self.tags }, ..self.clone() }
    }
}

#[inline(never)]
fn room_and_constancy(func: &Function, objects: &[Object]) -> (u64, bool) {
    let largest = objects.iter().try_fold(0, |room, object| Some(object.size(func)?.max(room)));
    (largest.unwrap_or(u64::MAX), objects.iter().all(|object| object.is_constant(func)))
}
