//! Attributes of functions, results and parameters.

use std::sync::OnceLock;

use smallvec::SmallVec;

use crate::support::intern::hash_of;
use crate::{Align, EntityRef, MemoryEffects, Module, Symbol, Type, Value};

keywords! {
    /// The attributes that the optimizer understands. All others are [`Attribute::Unknown`], and pass through.
    pub enum Attr {
        Align = b"align",
        AlignStack = b"alignstack",
        AllocKind = b"allockind",
        AllocSize = b"allocsize",
        AlwaysInline = b"alwaysinline",
        ArgMemOnly = b"argmemonly",
        Builtin = b"builtin",
        ByRef = b"byref",
        ByVal = b"byval",
        Captures = b"captures",
        Cold = b"cold",
        Convergent = b"convergent",
        DeadOnReturn = b"dead_on_return",
        DeadOnUnwind = b"dead_on_unwind",
        Dereferenceable = b"dereferenceable",
        DereferenceableOrNull = b"dereferenceable_or_null",
        ElementType = b"elementtype",
        Hot = b"hot",
        ImmArg = b"immarg",
        InaccessibleMemOnly = b"inaccessiblememonly",
        InaccessibleMemOrArgMemOnly = b"inaccessiblemem_or_argmemonly",
        InAlloca = b"inalloca",
        Initializes = b"initializes",
        Memory = b"memory",
        MinSize = b"minsize",
        MustProgress = b"mustprogress",
        Naked = b"naked",
        NoAlias = b"noalias",
        NoBuiltin = b"nobuiltin",
        NoCallback = b"nocallback",
        NoCapture = b"nocapture",
        NoDuplicate = b"noduplicate",
        NoFpClass = b"nofpclass",
        NoFree = b"nofree",
        NoInline = b"noinline",
        NoMerge = b"nomerge",
        NonNull = b"nonnull",
        NoRecurse = b"norecurse",
        NoReturn = b"noreturn",
        NoSync = b"nosync",
        NoUndef = b"noundef",
        NoUnwind = b"nounwind",
        NullPointerIsValid = b"null_pointer_is_valid",
        OptNone = b"optnone",
        OptSize = b"optsize",
        Preallocated = b"preallocated",
        PresplitCoroutine = b"presplitcoroutine",
        Range = b"range",
        ReadNone = b"readnone",
        ReadOnly = b"readonly",
        Returned = b"returned",
        ReturnsTwice = b"returns_twice",
        SanitizeAddress = b"sanitize_address",
        SanitizeHwAddress = b"sanitize_hwaddress",
        SanitizeMemory = b"sanitize_memory",
        SanitizeThread = b"sanitize_thread",
        SignExt = b"signext",
        Speculatable = b"speculatable",
        StrictFp = b"strictfp",
        StructRet = b"sret",
        SwiftError = b"swifterror",
        WillReturn = b"willreturn",
        Writable = b"writable",
        WriteOnly = b"writeonly",
        ZeroExt = b"zeroext",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AttrValue {
    None,
    Int(u64),
    Type(Type),
    /// Integer constants: the first value inside the range and the first past it.
    Range(Value, Value),
    /// Whatever stands between the parentheses.
    Text(Symbol),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Attribute {
    Known(Attr, AttrValue),
    Unknown(Symbol, AttrValue),
    /// `"key"` or `"key"="value"`.
    String(Symbol, Option<Symbol>),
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
                memory: MemoryEffects::from_attributes(self, list),
                spelling: OnceLock::new(),
            }
        };
        AttrSet::new(self.attribute_sets.intern_with(hash_of(list), |data| *data.list == *list, make))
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
