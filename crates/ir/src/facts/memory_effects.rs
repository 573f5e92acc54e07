//! What a function may do to memory, as its attributes say.

use crate::{Attr, AttrValue, Attribute};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct ReadWrite: u8 {
        const READ = 1;
        const WRITE = 2;
    }
}

impl ReadWrite {
    #[inline]
    pub fn reads(self) -> bool {
        self.contains(Self::READ)
    }

    #[inline]
    pub fn writes(self) -> bool {
        self.contains(Self::WRITE)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryEffects {
    /// Through pointers based on the arguments.
    pub arguments: ReadWrite,
    /// To state that no load or store of this module can reach.
    pub inaccessible: ReadWrite,
    /// To anything else, `errno` included.
    pub other: ReadWrite,
}

impl MemoryEffects {
    pub const NONE: Self = Self::everywhere(ReadWrite::empty());
    pub const ANY: Self = Self::everywhere(ReadWrite::all());

    pub const fn everywhere(access: ReadWrite) -> Self {
        Self { arguments: access, inaccessible: access, other: access }
    }

    #[inline]
    pub fn overall(self) -> ReadWrite {
        self.arguments | self.inaccessible | self.other
    }

    pub fn intersection(self, other: Self) -> Self {
        self.combine(other, ReadWrite::intersection)
    }

    pub fn union(self, other: Self) -> Self {
        self.combine(other, ReadWrite::union)
    }

    fn combine(self, with: Self, combine: fn(ReadWrite, ReadWrite) -> ReadWrite) -> Self {
        Self {
            arguments: combine(self.arguments, with.arguments),
            inaccessible: combine(self.inaccessible, with.inaccessible),
            other: combine(self.other, with.other),
        }
    }

    pub(crate) fn from_attributes(list: &[Attribute]) -> Self {
        let (all, none) = (ReadWrite::all(), ReadWrite::empty());
        let limit = |attribute: &Attribute| match *attribute {
            Attribute::Known(Attr::Memory, AttrValue::Memory(memory)) => memory.effects(),
            Attribute::Known(Attr::ReadNone, _) => Self::NONE,
            Attribute::Known(Attr::ReadOnly, _) => Self::everywhere(ReadWrite::READ),
            Attribute::Known(Attr::WriteOnly, _) => Self::everywhere(ReadWrite::WRITE),
            Attribute::Known(Attr::ArgMemOnly, _) => Self { arguments: all, ..Self::NONE },
            Attribute::Known(Attr::InaccessibleMemOnly, _) => Self { inaccessible: all, ..Self::NONE },
            Attribute::Known(Attr::InaccessibleMemOrArgMemOnly, _) => Self { other: none, ..Self::ANY },
            _ => Self::ANY,
        };
        list.iter().map(limit).fold(Self::ANY, Self::intersection)
    }
}

/// A kind of memory that the `memory` attribute can single out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryPlace {
    Arguments,
    Inaccessible,
    Errno,
    Target0,
    Target1,
}

/// The value of the `memory` attribute. It tells a place that is listed from one that takes the default, since an older
/// LLVM does not know all places.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemoryAttribute {
    pub default: ReadWrite,
    listed: [Option<ReadWrite>; MemoryPlace::Target1 as usize + 1],
}

impl MemoryAttribute {
    pub fn everywhere(access: ReadWrite) -> Self {
        Self { default: access, listed: Default::default() }
    }

    pub fn list(&mut self, place: MemoryPlace, access: ReadWrite) {
        self.listed[place as usize] = Some(access);
    }

    pub fn listed(self, place: MemoryPlace) -> Option<ReadWrite> {
        self.listed[place as usize]
    }

    pub fn effects(self) -> MemoryEffects {
        use MemoryPlace::{Arguments, Errno, Inaccessible, Target0, Target1};
        let access = |place| self.listed(place).unwrap_or(self.default);
        // A target's own state counts as inaccessible memory. Before LLVM 22 it had no name, and was part of that.
        let names_target_state = self.listed(Target0).or(self.listed(Target1)).is_some();
        let target_state = if names_target_state { access(Target0) | access(Target1) } else { ReadWrite::empty() };
        MemoryEffects {
            arguments: access(Arguments),
            inaccessible: access(Inaccessible) | target_state,
            other: self.default | access(Errno),
        }
    }
}
