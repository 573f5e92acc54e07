//! What a function may do to memory, as its attributes say.

use crate::{Attr, AttrValue, Attribute, Module};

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

    pub(crate) fn from_attributes(module: &Module, list: &[Attribute]) -> Self {
        let (all, none) = (ReadWrite::all(), ReadWrite::empty());
        let limit = |attribute: &Attribute| match *attribute {
            Attribute::Known(Attr::Memory, AttrValue::Text(text)) => Self::parse(&module.text(text)),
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

    /// Reads the inside of `memory(…)`. A place that we do not know counts as any other memory.
    fn parse(text: &str) -> Self {
        let access = |word: &str| match word.trim() {
            "none" => ReadWrite::empty(),
            "read" => ReadWrite::READ,
            "write" => ReadWrite::WRITE,
            _ => ReadWrite::all(),
        };
        let (mut effects, mut target_state) = (Self::NONE, ReadWrite::empty());
        for part in text.split(',') {
            match part.split_once(':').map(|(place, word)| (place.trim(), access(word))) {
                None => effects = Self::everywhere(access(part)),
                Some(("argmem", access)) => effects.arguments = access,
                Some(("inaccessiblemem", access)) => effects.inaccessible = access,
                Some((place, access)) if place.starts_with("target_mem") => target_state |= access,
                Some((_, access)) => effects.other |= access,
            }
        }
        if let Some(default) = text.split(',').find(|part| !part.contains(':')) {
            // A target's own state takes the default unless it is listed, and we file it under inaccessible memory.
            target_state |= if text.contains("target_mem") { access(default) } else { ReadWrite::empty() };
        }
        effects.inaccessible |= target_state;
        effects
    }
}
