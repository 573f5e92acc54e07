//! Global variables, functions, aliases and ifuncs. The bodies of functions are kept apart, as [`Function`]s.
//!
//! [`Function`]: crate::Function

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{OnceLock, PoisonError};

use crate::support::intern::hash_of;
use crate::{
    Align, Attachments, AttrSet, Attributes, Constant, EntityRef, Identifier, Intrinsic, Module, Span, Symbol, Type,
    Value,
};

id! {
    pub struct GlobalId;
}

keywords! {
    pub enum Linkage {
        External = b"external",
        Private = b"private",
        Internal = b"internal",
        AvailableExternally = b"available_externally",
        LinkOnce = b"linkonce",
        LinkOnceOdr = b"linkonce_odr",
        Weak = b"weak",
        WeakOdr = b"weak_odr",
        Common = b"common",
        Appending = b"appending",
        ExternWeak = b"extern_weak",
    }
}

#[derive(Clone, Debug)]
pub struct Global {
    pub linkage: Linkage,
    /// Visibility, storage class, `dso_local` and the like, as written.
    pub qualifiers: Vec<Symbol>,
    /// `thread_local`, with its model if it names one.
    pub thread_local: Option<Symbol>,
    /// `unnamed_addr` or `local_unnamed_addr`.
    pub unnamed_addr: Option<Symbol>,
    pub address_space: u32,
    /// The type of the contents; for a function, its function type.
    pub value_type: Type,
    pub kind: GlobalKind,
    /// What follows the type or the parameters, in the order written.
    pub properties: Vec<GlobalProperty>,
    pub attachments: Attachments,
}

#[derive(Clone, Debug)]
pub enum GlobalKind {
    Variable { constant: bool, externally_initialized: bool, initializer: Option<Value>, attributes: AttrSet },
    Alias(Value),
    IFunc(Value),
    Function(FunctionHeader),
}

#[derive(Clone, Debug, Default)]
pub struct FunctionHeader {
    pub calling_convention: Option<Symbol>,
    pub attributes: Attributes,
    pub parameter_names: Vec<Option<Identifier>>,
    /// The text between the braces, for a definition.
    pub body: Option<Span>,
    pub intrinsic: Option<Intrinsic>,
    /// An intrinsic that the input calls without declaring it. Its type is then that of each call.
    pub implicit: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum GlobalProperty {
    Align(Align),
    Comdat(Option<Symbol>),
    /// A lone keyword, such as `no_sanitize_address`.
    Word(Symbol),
    /// A keyword and a string, such as `section "text"`.
    Text(Symbol, Symbol),
    /// A keyword and a constant, such as `personality ptr @f`.
    Constant(Symbol, Value),
}

impl Global {
    #[inline]
    pub fn header(&self) -> Option<&FunctionHeader> {
        match &self.kind {
            GlobalKind::Function(header) => Some(header),
            _ => None,
        }
    }

    pub fn align(&self) -> Option<Align> {
        self.properties.iter().find_map(|property| match property {
            GlobalProperty::Align(align) => Some(*align),
            _ => None,
        })
    }

    /// Whether the linker or the loader may pick another definition, with other contents.
    pub fn is_interposable(&self, module: &Module) -> bool {
        let binds_locally = |&word: &Symbol| matches!(module.bytes(word), b"dso_local" | b"hidden" | b"protected");
        match self.linkage {
            Linkage::LinkOnce | Linkage::Weak | Linkage::Common | Linkage::ExternWeak => true,
            Linkage::Private | Linkage::Internal => false,
            _ => module.allows_interposition() && !self.qualifiers.iter().any(binds_locally),
        }
    }

    /// Whether only this module can name it.
    pub fn is_local(&self) -> bool {
        matches!(self.linkage, Linkage::Private | Linkage::Internal)
    }

    /// Whether this very definition is the one that runs. Another copy of an ODR function may have been optimized less,
    /// and so do more.
    pub fn is_exact(&self, module: &Module) -> bool {
        self.is_local() || (self.linkage == Linkage::External && !self.is_interposable(module))
    }

    /// The constant that follows a keyword, such as `personality`.
    pub fn constant_property(&self, module: &Module, keyword: &str) -> Option<Value> {
        self.properties.iter().find_map(|property| match *property {
            GlobalProperty::Constant(found, value) if module.bytes(found) == keyword.as_bytes() => Some(value),
            _ => None,
        })
    }

    /// The string that follows a keyword, such as `section`.
    pub fn text_property(&self, module: &Module, keyword: &str) -> Option<Symbol> {
        self.properties.iter().find_map(|property| match *property {
            GlobalProperty::Text(found, text) if module.bytes(found) == keyword.as_bytes() => Some(text),
            _ => None,
        })
    }

    /// The contents of a variable that never changes and that no other definition can replace.
    pub fn constant_contents(&self, module: &Module) -> Option<Value> {
        match self.kind {
            GlobalKind::Variable { constant: true, externally_initialized: false, initializer, .. } => {
                initializer.filter(|_| !self.is_interposable(module))
            }
            _ => None,
        }
    }
}

pub(crate) struct GlobalSlot {
    name: Identifier,
    global: OnceLock<Box<Global>>,
    /// The place of its latest revision, plus one.
    pub(super) revision: AtomicU32,
    pub(super) is_removed: AtomicBool,
    /// Its address as a plain `ptr`.
    pub(crate) address: OnceLock<Value>,
}

impl Module {
    /// The id for a name, whether or not it has been defined yet.
    #[inline]
    pub fn global_id(&self, name: Identifier) -> GlobalId {
        let make = || GlobalSlot {
            name,
            global: OnceLock::new(),
            revision: AtomicU32::new(0),
            is_removed: AtomicBool::new(false),
            address: OnceLock::new(),
        };
        match name {
            Identifier::Name(symbol) => *self
                .symbols
                .get(symbol.index())
                .global
                .get_or_init(|| GlobalId::new(self.globals.push_distinct(make()))),
            Identifier::Number(_) => GlobalId::new(self.globals.intern_with(hash_of(name), |it| it.name == name, make)),
        }
    }

    /// False if the name already has a definition.
    pub fn define_global(&self, id: GlobalId, global: Box<Global>) -> bool {
        self.globals.get(id.index()).global.set(global).is_ok()
    }

    #[inline]
    pub fn try_global(&self, id: GlobalId) -> Option<&Global> {
        let slot = self.globals.get(id.index());
        match slot.revision.load(Ordering::Acquire).checked_sub(1) {
            None => slot.global.get().map(Box::as_ref),
            Some(place) => Some(self.revision_at(place)),
        }
    }

    #[inline]
    pub fn global(&self, id: GlobalId) -> &Global {
        self.try_global(id).expect("the reader refuses undefined globals")
    }

    #[inline]
    pub fn global_name(&self, id: GlobalId) -> Identifier {
        self.globals.get(id.index()).name
    }

    /// The comdat that the linker keeps or drops it with.
    pub fn comdat_of(&self, id: GlobalId) -> Option<Symbol> {
        self.global(id).properties.iter().find_map(|property| match (*property, self.global_name(id)) {
            (GlobalProperty::Comdat(None), Identifier::Name(own)) => Some(own),
            (GlobalProperty::Comdat(name), _) => name,
            _ => None,
        })
    }

    /// The global with this name, if the input declares or defines one.
    pub fn find_global(&self, name: &str) -> Option<GlobalId> {
        let id = self.global_id(Identifier::Name(self.symbol(name.as_bytes())));
        self.try_global(id).filter(|global| !global.header().is_some_and(|header| header.implicit)).map(|_| id)
    }

    /// The name without `@`. It is empty for a global that has only a number.
    pub fn global_name_bytes(&self, id: GlobalId) -> &[u8] {
        match self.global_name(id) {
            Identifier::Name(name) => self.bytes(name),
            Identifier::Number(_) => &[],
        }
    }

    /// The global whose address this value is.
    #[inline]
    pub fn as_global(&self, value: Value) -> Option<GlobalId> {
        match self.constant(value) {
            Some(&Constant::Global(id)) => Some(id),
            _ => None,
        }
    }

    pub fn global_address(&self, id: GlobalId) -> Value {
        self.intern_constant(self.pointer_type(self.global(id).address_space), &Constant::Global(id))
    }

    /// Makes an undefined `llvm.*` name callable, as LLVM's own reader does.
    pub fn declare_implicitly(&self, id: GlobalId) -> &Global {
        self.globals.get(id.index()).global.get_or_init(|| {
            let intrinsic = Intrinsic::from_function_name(self.global_name_bytes(id));
            Box::new(Global {
                linkage: Linkage::External,
                qualifiers: Vec::new(),
                thread_local: None,
                unnamed_addr: None,
                address_space: self.data_layout().program_address_space,
                value_type: self.function_type(Type::VOID, &[], false),
                kind: GlobalKind::Function(FunctionHeader { intrinsic, implicit: true, ..FunctionHeader::default() }),
                properties: Vec::new(),
                attachments: Attachments::EMPTY,
            })
        })
    }

    /// The address of the intrinsic with this full name and type. The output declares it if the input did not.
    pub fn declare_intrinsic(&self, name: &str, function_type: Type) -> Value {
        let id = self.global_id(Identifier::Name(self.symbol(name.as_bytes())));
        self.restore_declaration(id);
        if self.declare_implicitly(id).header().is_some_and(|header| header.implicit) {
            let mut added = self.added_declarations.lock().unwrap_or_else(PoisonError::into_inner);
            added.entry(name.to_owned()).or_insert((id, function_type));
        }
        self.global_address(id)
    }

    /// The intrinsics that passes have declared, in the order of their names.
    pub fn added_declarations(&self) -> Vec<(GlobalId, Type)> {
        self.added_declarations.lock().unwrap_or_else(PoisonError::into_inner).values().copied().collect()
    }
}
