//! Changing, adding and removing globals.
//!
//! A global is never changed in place, since functions on other threads hold references to it. A revision is a new copy,
//! which all see once it is published. The driver publishes only while no pass runs, so what a pass sees does not depend
//! on timing.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

use crate::{
    AttrSet, Attribute, EntityRef, Function, FunctionHeader, Global, GlobalId, GlobalKind, GlobalProperty, Identifier,
    Item, Linkage, Module, Value,
};

#[derive(Default)]
pub(crate) struct Revisions {
    copies: boxcar::Vec<Global>,
    /// Rises with each revision that is published.
    epoch: AtomicU32,
    /// By their names.
    added_constants: Mutex<BTreeMap<String, GlobalId>>,
    output_numbers: OnceLock<FxHashMap<GlobalId, u32>>,
}

impl Module {
    #[inline(never)]
    pub(super) fn revision_at(&self, place: u32) -> &Global {
        &self.revisions.copies[place as usize]
    }

    pub(crate) fn epoch(&self) -> u32 {
        self.revisions.epoch.load(Ordering::Relaxed)
    }

    /// Changes a variable or a declaration, or makes one of a definition. Only a module pass may.
    pub fn revise_global(&self, id: GlobalId, change: impl FnOnce(&mut Global)) {
        let mut global = self.global(id).clone();
        change(&mut global);
        self.publish(id, self.revisions.copies.push(global) as u32);
    }

    fn publish(&self, id: GlobalId, place: u32) {
        self.globals.get(id.index()).revision.store(place + 1, Ordering::Release);
        self.revisions.epoch.fetch_add(1, Ordering::Relaxed);
    }

    /// Gives each definition this `target-cpu` unless it has one, and these `target-features` after its own. It comes before
    /// any body is read.
    pub fn set_processor(&self, cpu: Option<&str>, features: &str) {
        let pair = |key: &str, value: &[u8]| Attribute::String(self.symbol(key.as_bytes()), Some(self.symbol(value)));
        for id in (cpu.is_some() || !features.is_empty()).then(|| self.definitions()).into_iter().flatten() {
            self.revise_global(id, |global| {
                let GlobalKind::Function(FunctionHeader { attributes, .. }) = &mut global.kind else { return };
                let set = &mut attributes.function;
                if let Some(cpu) = cpu.filter(|_| self.string_attr(*set, "target-cpu").is_none()) {
                    *set = self.edit_attributes(*set, |_| true, &[pair("target-cpu", cpu.as_bytes())]);
                }
                if !features.is_empty() {
                    let own = self.string_attr(*set, "target-features").unwrap_or_default();
                    let all = [own, if own.is_empty() { b"" } else { b"," }, features.as_bytes()].concat();
                    *set = self.edit_attributes(
                        *set,
                        |it| it != pair("target-features", own),
                        &[pair("target-features", &all)],
                    );
                }
            });
        }
    }

    /// Drops a function's body, or a variable's contents, for a definition elsewhere to supply.
    pub fn make_declaration(&self, id: GlobalId) {
        self.revise_global(id, |global| {
            (global.linkage, global.attachments) = (Linkage::External, Default::default());
            global.properties.retain(|it| !matches!(it, GlobalProperty::Comdat(_) | GlobalProperty::Constant(..)));
            match &mut global.kind {
                GlobalKind::Function(header) => header.body = None,
                GlobalKind::Variable { initializer, .. } => *initializer = None,
                GlobalKind::Alias(_) | GlobalKind::IFunc(_) => unreachable!("it has no declaration"),
            }
        });
    }

    /// Brings back a function that was removed, as a declaration.
    pub(super) fn restore_declaration(&self, id: GlobalId) {
        if self.is_removed(id) && self.global(id).header().is_some() {
            self.make_declaration(id);
            self.globals.get(id.index()).is_removed.store(false, Ordering::Relaxed);
        }
    }

    /// Leaves a global that nothing names out of the output.
    pub fn remove_global(&self, id: GlobalId) {
        self.globals.get(id.index()).is_removed.store(true, Ordering::Relaxed);
    }

    pub fn is_removed(&self, id: GlobalId) -> bool {
        self.globals.get(id.index()).is_removed.load(Ordering::Relaxed)
    }

    /// The globals of the input that have not been removed, in order, and then those that have been added.
    pub fn all_globals(&self) -> impl Iterator<Item = GlobalId> {
        let own = self.items.iter().filter_map(|item| if let Item::Global(id) = *item { Some(id) } else { None });
        own.filter(|&id| !self.is_removed(id)).chain(self.added_constants())
    }

    /// The address of a new private constant. Its name is `stem` and the first number from `first` on that is free, so no
    /// two threads may use one stem.
    pub fn add_constant(&self, stem: &str, first: usize, contents: Value) -> Value {
        let value_type = self.constant_type(contents);
        let global = Global {
            linkage: Linkage::Private,
            qualifiers: Vec::new(),
            thread_local: None,
            unnamed_addr: Some(self.symbol(b"unnamed_addr")),
            address_space: self.data_layout().globals_address_space,
            value_type,
            kind: GlobalKind::Variable {
                constant: true,
                externally_initialized: false,
                initializer: Some(contents),
                attributes: AttrSet::EMPTY,
            },
            properties: vec![GlobalProperty::Align(self.abi_align(value_type))],
            attachments: Default::default(),
        };
        let with_id = |name: String| (self.global_id(Identifier::Name(self.symbol(name.as_bytes()))), name);
        let mut names = (first..).map(|number| with_id(format!("{stem}.{number}")));
        let (id, name) = names.find(|&(id, _)| self.try_global(id).is_none()).expect("some number is free");
        self.define_global(id, Box::new(global));
        self.revisions.added_constants.lock().unwrap_or_else(PoisonError::into_inner).insert(name, id);
        self.global_address(id)
    }

    /// In the order of their names.
    pub fn added_constants(&self) -> Vec<GlobalId> {
        let added = self.revisions.added_constants.lock().unwrap_or_else(PoisonError::into_inner);
        added.values().copied().filter(|&id| !self.is_removed(id)).collect()
    }

    /// Numbers the unnamed globals afresh if some have been removed, since older LLVMs allow no gaps. It is for once,
    /// when all passes have run.
    pub fn close_gaps_in_numbers(&self) {
        let unnamed = || {
            self.items.iter().filter_map(|item| match *item {
                Item::Global(id) if matches!(self.global_name(id), Identifier::Number(_)) => Some(id),
                _ => None,
            })
        };
        if unnamed().any(|id| self.is_removed(id)) {
            self.revisions
                .output_numbers
                .get_or_init(|| unnamed().filter(|&id| !self.is_removed(id)).zip(0..).collect());
        }
    }

    pub fn is_renumbered(&self) -> bool {
        self.revisions.output_numbers.get().is_some()
    }

    /// What the output calls a global.
    #[inline]
    pub fn output_name(&self, id: GlobalId) -> Identifier {
        match self.global_name(id) {
            own @ Identifier::Number(_) => {
                let number = self.revisions.output_numbers.get().and_then(|numbers| numbers.get(&id));
                number.map_or(own, |&number| Identifier::Number(number))
            }
            name => name,
        }
    }
}

impl Function<'_> {
    /// Changes this function's header. Others see that only once it has been [published](Self::publish_header).
    pub(crate) fn revise(&mut self, change: impl FnOnce(&mut FunctionHeader, &mut Vec<GlobalProperty>)) {
        let mut global = self.global.clone();
        let GlobalKind::Function(header) = &mut global.kind else { unreachable!("a function has a header") };
        change(header, &mut global.properties);
        self.adopt_revision(global);
    }

    /// Makes it a copy that only this module can name. Nothing may depend on its address.
    pub fn make_internal(&mut self) {
        self.adopt_revision(Global { linkage: Linkage::Internal, qualifiers: Vec::new(), ..self.global.clone() });
        self.publish_header();
    }

    fn adopt_revision(&mut self, global: Global) {
        let place = self.module.revisions.copies.push(global) as u32;
        self.global = self.module.revision_at(place);
        self.header = self.global.header().expect("it is still a function");
        self.unpublished = Some(place);
        self.version += 1;
    }

    /// Gives the function attributes that have been proved of it.
    pub fn set_proved_attributes(&mut self, attributes: crate::Attributes) {
        if attributes != self.header.attributes {
            self.revise(|header, _| header.attributes = attributes);
        }
    }

    /// Lets callers see the changes to the header.
    pub fn publish_header(&mut self) {
        if let Some(place) = self.unpublished.take() {
            self.module.publish(self.id, place);
        }
    }
}
