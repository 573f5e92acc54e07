//! Attributes of functions, results and parameters.

use std::ops::Range;
use std::sync::OnceLock;

use smallvec::SmallVec;

use crate::support::intern::hash_of_numbers;
use crate::{Align, EntityRef, FloatClasses, MemoryAttribute, MemoryEffects, Module, Symbol, Type, Value};

/// The attributes that the optimizer understands. All others are [`Attribute::Unknown`], and pass through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Attr {
    Align,
    AlignStack,
    AllocKind,
    AllocSize,
    AlwaysInline,
    ArgMemOnly,
    Builtin,
    ByRef,
    ByVal,
    Captures,
    Cold,
    Convergent,
    DeadOnReturn,
    DeadOnUnwind,
    Dereferenceable,
    DereferenceableOrNull,
    ElementType,
    Hot,
    ImmArg,
    InaccessibleMemOnly,
    InaccessibleMemOrArgMemOnly,
    InAlloca,
    Initializes,
    InlineHint,
    Memory,
    MinSize,
    MustProgress,
    Naked,
    NoAlias,
    NoBuiltin,
    NoCallback,
    NoCapture,
    NoCreateUndefOrPoison,
    NoDivergenceSource,
    NoDuplicate,
    NoFpClass,
    NoFree,
    NoImplicitFloat,
    NoInline,
    NoMerge,
    NonNull,
    NoRecurse,
    NoReturn,
    NoSync,
    NoUndef,
    NoUnwind,
    NullPointerIsValid,
    OptNone,
    OptSize,
    Preallocated,
    PresplitCoroutine,
    Range,
    ReadNone,
    ReadOnly,
    Returned,
    ReturnsTwice,
    SanitizeAddress,
    SanitizeHwAddress,
    SanitizeMemory,
    SanitizeMemTag,
    SanitizeThread,
    SanitizeType,
    SignExt,
    Speculatable,
    Ssp,
    SspReq,
    SspStrong,
    StrictFp,
    StructRet,
    SwiftError,
    WillReturn,
    Writable,
    WriteOnly,
    ZeroExt,
}

impl Attr {
    pub const SANITIZERS: [Self; 6] = {
        use Attr::*;
        [SanitizeAddress, SanitizeHwAddress, SanitizeMemory, SanitizeMemTag, SanitizeThread, SanitizeType]
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AttrValue {
    None,
    Int(u64),
    Type(Type),
    /// Integer constants: the first value inside the range and the first past it.
    Range(Value, Value),
    Memory(MemoryAttribute),
    Captures(Captures),
    FloatClasses(FloatClasses),
    AllocKind(AllocKind),
    /// The positions of the arguments whose product is the size of an allocation.
    AllocSize {
        size: u32,
        count: Option<u32>,
    },
    ByteRanges(ByteRanges),
    /// What stands between the parentheses, if the reader does not know all of it. It promises nothing.
    Opaque(Symbol),
}

bitflags::bitflags! {
    /// What can be learned or kept of a pointer.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct CaptureParts: u8 {
        const ADDRESS_IS_NULL = 0b0001;
        const ADDRESS = 0b0011;
        /// The right to read through it.
        const READ_PROVENANCE = 0b0100;
        /// The right to read and write through it.
        const PROVENANCE = 0b1100;
    }
}

/// What of a pointer argument may outlive the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Captures {
    pub by_result: CaptureParts,
    pub otherwise: CaptureParts,
}

bitflags::bitflags! {
    /// What a function of an allocator does.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct AllocKind: u8 {
        const ALLOC = 1;
        const REALLOC = 1 << 1;
        const FREE = 1 << 2;
        const UNINITIALIZED = 1 << 3;
        const ZEROED = 1 << 4;
        const ALIGNED = 1 << 5;
    }
}

id! {
    /// An interned list of ranges of offsets from a pointer.
    pub struct ByteRanges;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Attribute {
    Known(Attr, AttrValue),
    Unknown(Symbol, AttrValue),
    /// `"key"` or `"key"="value"`.
    String(Symbol, Option<Symbol>),
}

impl Attribute {
    /// One that takes no value.
    pub fn flag(attr: Attr) -> Self {
        Self::Known(attr, AttrValue::None)
    }

    pub fn is_any_of(self, attrs: &[Attr]) -> bool {
        matches!(self, Self::Known(attr, _) if attrs.contains(&attr))
    }
}

id! {
    /// The attributes in one position, in the order written.
    pub struct AttrSet;
}

impl AttrSet {
    pub const EMPTY: Self = Self::at(0);
    /// `noundef` alone, which most arguments have.
    pub const NO_UNDEF: Self = Self::at(1);
}

impl Default for AttrSet {
    fn default() -> Self {
        Self::EMPTY
    }
}

pub(crate) struct AttrSetData {
    list: Box<[Attribute]>,
    known: u128,
    memory: MemoryEffects,
    spelling: OnceLock<Box<[u8]>>,
}

/// The attributes of a function or a call, with one set for each parameter or argument.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attributes {
    pub function: AttrSet,
    pub result: AttrSet,
    pub parameters: SmallVec<[AttrSet; 8]>,
}

impl Attributes {
    pub fn parameter(&self, position: usize) -> AttrSet {
        self.parameters.get(position).copied().unwrap_or_default()
    }
}

impl Module {
    pub fn intern_attributes(&self, list: &[Attribute]) -> AttrSet {
        let make = || {
            let bit = |attribute: &Attribute| match attribute {
                Attribute::Known(attr, _) => 1 << *attr as u32,
                _ => 0,
            };
            let known = list.iter().fold(0, |bits, attribute| bits | bit(attribute));
            AttrSetData {
                list: list.into(),
                known,
                memory: MemoryEffects::from_attributes(list),
                spelling: OnceLock::new(),
            }
        };
        AttrSet::new(self.attribute_sets.intern_with(hash_of_numbers(list), |data| *data.list == *list, make))
    }

    #[inline]
    pub fn attributes(&self, set: AttrSet) -> &[Attribute] {
        &self.attribute_sets.get(set.index()).list
    }

    /// Where a writer may keep the text of the set.
    #[inline]
    pub fn spelling_of_attributes(&self, set: AttrSet) -> &OnceLock<Box<[u8]>> {
        &self.attribute_sets.get(set.index()).spelling
    }

    #[inline]
    pub fn has_attr(&self, set: AttrSet, attr: Attr) -> bool {
        set != AttrSet::EMPTY && self.attribute_sets.get(set.index()).known >> attr as u32 & 1 == 1
    }

    #[inline]
    pub fn has_any_attr(&self, set: AttrSet, attrs: &[Attr]) -> bool {
        let wanted = attrs.iter().fold(0, |bits, &attr| bits | 1 << attr as u32);
        self.attribute_sets.get(set.index()).known & wanted != 0
    }

    /// The set with only the attributes to `keep`, and then those that are `added`.
    pub fn edit_attributes(&self, set: AttrSet, keep: impl Fn(Attribute) -> bool, added: &[Attribute]) -> AttrSet {
        let kept = self.attributes(set).iter().copied().filter(|&it| keep(it));
        self.intern_attributes(&kept.chain(added.iter().copied()).collect::<SmallVec<[_; 16]>>())
    }

    pub fn attr_value(&self, set: AttrSet, attr: Attr) -> Option<AttrValue> {
        self.has_attr(set, attr).then_some(())?;
        self.attributes(set).iter().find_map(|attribute| match *attribute {
            Attribute::Known(found, value) if found == attr => Some(value),
            _ => None,
        })
    }

    pub fn attr_int(&self, set: AttrSet, attr: Attr) -> Option<u64> {
        match self.attr_value(set, attr)? {
            AttrValue::Int(number) => Some(number),
            _ => None,
        }
    }

    pub fn attr_align(&self, set: AttrSet) -> Option<Align> {
        Align::from_bytes(self.attr_int(set, Attr::Align)?)
    }

    /// What a parameter with these attributes may capture.
    pub fn captures(&self, set: AttrSet) -> Captures {
        let parts = match self.attr_value(set, Attr::Captures) {
            Some(AttrValue::Captures(captures)) => return captures,
            _ if self.has_attr(set, Attr::NoCapture) => CaptureParts::empty(),
            _ => CaptureParts::all(),
        };
        Captures { by_result: parts, otherwise: parts }
    }

    pub fn intern_byte_ranges(&self, ranges: &[Range<i64>]) -> ByteRanges {
        ByteRanges::new(self.byte_ranges.intern_with(hash_of_numbers(ranges), |it| **it == *ranges, || ranges.into()))
    }

    pub fn byte_ranges(&self, ranges: ByteRanges) -> &[Range<i64>] {
        self.byte_ranges.get(ranges.index())
    }

    /// The value of a string attribute, which is empty if it has none.
    pub fn string_attr(&self, set: AttrSet, key: &str) -> Option<&[u8]> {
        self.attributes(set).iter().find_map(|attribute| match *attribute {
            Attribute::String(found, value) if self.bytes(found) == key.as_bytes() => {
                Some(value.map_or(&[][..], |value| self.bytes(value)))
            }
            _ => None,
        })
    }

    /// What a set of function attributes allows to happen to memory.
    #[inline]
    pub fn memory_effects(&self, set: AttrSet) -> MemoryEffects {
        self.attribute_sets.get(set.index()).memory
    }
}
