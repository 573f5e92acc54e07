//! A module: its source text, its top-level items, and the tables that all its functions share.
//!
//! The tables only grow, and grow through `&self`, so functions on different threads can add types, constants and
//! metadata. Ids therefore depend on timing. Nothing may order by them, and the writer numbers new metadata itself.

pub(crate) mod global;
pub(crate) mod metadata;
mod revisions;
pub(crate) mod symbol;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, OnceLock};

use rustc_hash::FxHashMap;

use crate::facts::attributes::AttrSetData;
use crate::instructions::call_traits::TraitCache;
use crate::module::global::GlobalSlot;
use crate::module::symbol::SymbolData;
use crate::support::intern::Interner;
use crate::types::TypeEntry;
use crate::{
    Attachment, Attr, AttrSet, AttrValue, Attribute, CallSiteData, Constant, DataLayout, GlobalId, Identifier, Md,
    MdDecoder, MdNode, MdOperand, SourceMetadata, Span, Symbol, Type, tbaa,
};

/// Something that stands at the top level of a module.
#[derive(Clone, Debug)]
pub enum Item {
    SourceFilename(Symbol),
    DataLayout(Symbol),
    Triple(Symbol),
    Assembly(Symbol),
    Type(Type),
    Comdat {
        name: Symbol,
        selection: Symbol,
    },
    Global(GlobalId),
    AttributeGroup(u32, AttrSet),
    NamedMetadata(Symbol, Vec<Md>),
    /// A run of numbered nodes, by their numbers.
    Metadata(Vec<u32>),
    /// An entry of a ThinLTO summary, which is passed through.
    Summary(Span),
}

pub struct Module {
    source: Vec<u8>,
    data_layout: OnceLock<DataLayout>,
    allows_interposition: OnceLock<bool>,
    has_type_tags: OnceLock<bool>,
    /// In the order of the input.
    pub items: Vec<Item>,
    pub source_metadata: SourceMetadata,
    pub attribute_groups: FxHashMap<u32, AttrSet>,
    /// For each function, the labels that some `blockaddress` names.
    pub address_taken_labels: FxHashMap<GlobalId, Vec<Identifier>>,
    /// Whether the input has `splat (…)`, which LLVM 16 and 17 cannot read, once the writer has had to know.
    pub writes_splats: OnceLock<bool>,

    pub(crate) symbols: Interner<SymbolData>,
    pub(crate) types: Interner<TypeEntry>,
    pub(crate) constants: Interner<(Type, Constant)>,
    pub(crate) globals: Interner<GlobalSlot>,
    pub(crate) attribute_sets: Interner<AttrSetData>,
    pub(crate) byte_ranges: Interner<Box<[Range<i64>]>>,
    pub(crate) call_sites: Interner<CallSiteData>,
    pub(crate) call_traits: TraitCache,
    pub(crate) compatible_tags: tbaa::Answers,
    pub(crate) index_lists: Interner<Box<[u32]>>,
    pub(crate) sync_scopes: Interner<Symbol>,
    pub(crate) attachment_lists: Interner<Box<[Attachment]>>,
    pub(crate) new_nodes: Interner<MdNode>,
    revisions: revisions::Revisions,
    pub(crate) added_declarations: Mutex<BTreeMap<String, (GlobalId, Type)>>,
}

impl Module {
    /// A module with no items yet, which keeps `source` for names and metadata to point into.
    pub fn new(source: Vec<u8>, decoder: MdDecoder) -> Self {
        let (many, some) = (source.len() / 512, source.len() / 4096);
        let module = Self {
            source,
            data_layout: OnceLock::new(),
            allows_interposition: OnceLock::new(),
            has_type_tags: OnceLock::new(),
            items: Vec::new(),
            source_metadata: SourceMetadata::new(decoder),
            attribute_groups: FxHashMap::default(),
            address_taken_labels: FxHashMap::default(),
            writes_splats: OnceLock::new(),
            symbols: Interner::new(many),
            types: Interner::new(some),
            constants: Interner::new(many),
            globals: Interner::new(0),
            attribute_sets: Interner::new(some),
            byte_ranges: Interner::new(0),
            call_sites: Interner::new(some),
            call_traits: TraitCache::default(),
            compatible_tags: tbaa::Answers::default(),
            index_lists: Interner::new(0),
            sync_scopes: Interner::new(0),
            attachment_lists: Interner::new(many),
            new_nodes: Interner::new(some),
            revisions: Default::default(),
            added_declarations: Mutex::default(),
        };
        assert_eq!(module.symbol(b""), Symbol::EMPTY);
        module.add_common_types();
        module.add_small_ints();
        assert_eq!(module.intern_attributes(&[]), AttrSet::EMPTY);
        assert_eq!(module.intern_attributes(&[Attribute::Known(Attr::NoUndef, AttrValue::None)]), AttrSet::NO_UNDEF);
        module.attachment_lists.push_distinct(Box::new([]));
        module
    }

    /// Whether the input may have a `!tbaa` anywhere.
    pub fn has_type_tags(&self) -> bool {
        *self.has_type_tags.get_or_init(|| memchr::memmem::find(&self.source, b"!tbaa").is_some())
    }

    /// The entry of `!llvm.module.flags` with this name.
    pub fn flag(&self, name: &[u8]) -> Option<Md> {
        let is_named = |&flag: &Md| self.md_operands(flag).get(1) == Some(&MdOperand::String(self.symbol(name)));
        self.items.iter().find_map(|item| match item {
            Item::NamedMetadata(list, flags) if self.bytes(*list) == b"llvm.module.flags" => {
                flags.iter().copied().find(is_named)
            }
            _ => None,
        })
    }

    /// The first part of the target triple.
    pub fn architecture(&self) -> Option<&[u8]> {
        // The reader takes these lines only at the top.
        let mut heading = self
            .items
            .iter()
            .take_while(|it| matches!(it, Item::SourceFilename(_) | Item::DataLayout(_) | Item::Triple(_)));
        let triple = heading.find_map(|item| if let Item::Triple(it) = item { Some(*it) } else { None })?;
        self.bytes(triple).split(|&byte| byte == b'-').next()
    }

    /// Whether the module was compiled with `-fsemantic-interposition`.
    pub(crate) fn allows_interposition(&self) -> bool {
        let setting = || self.md_int(self.flag(b"SemanticInterposition")?, 2);
        *self.allows_interposition.get_or_init(|| setting().is_some_and(|it| !it.is_zero()))
    }

    #[inline]
    pub fn source(&self) -> &[u8] {
        &self.source
    }

    #[inline]
    pub fn data_layout(&self) -> &DataLayout {
        self.data_layout.get_or_init(DataLayout::default)
    }

    /// Has no effect once the layout has been asked for.
    pub fn set_data_layout(&self, layout: DataLayout) {
        self.data_layout.get_or_init(|| layout);
    }

    /// The functions that have bodies, in the order of the input.
    pub fn definitions(&self) -> impl Iterator<Item = GlobalId> {
        self.items.iter().filter_map(|item| match *item {
            Item::Global(id) if !self.is_removed(id) => self.global(id).header()?.body.map(|_| id),
            _ => None,
        })
    }
}
