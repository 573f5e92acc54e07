//! What stands at the top level, apart from the bodies of functions.

use std::mem::discriminant;

use backedge_ir::{
    Attachments, Constant, Global, GlobalId, GlobalKind, GlobalProperty, Identifier, Item, Linkage, Md, Op, Type,
    TypeData, Value,
};

use super::local_names::LocalNames;
use super::printer::Printer;
use crate::ParseError;
use crate::read::check_node;

impl Printer<'_> {
    pub fn item(&mut self, index: usize) -> Result<(), ParseError> {
        let module = self.module;
        let item = &module.items[index];
        if matches!(*item, Item::Global(id) if module.is_removed(id)) {
            return Ok(());
        }
        let is_function = |item: &Item| matches!(*item, Item::Global(id) if module.global(id).header().is_some());
        let starts_section = index.checked_sub(1).map(|previous| &module.items[previous]).is_some_and(|previous| {
            let is_heading = matches!(item, Item::DataLayout(_) | Item::Triple(_) | Item::SourceFilename(_));
            is_function(item) || is_function(previous) || (!is_heading && discriminant(previous) != discriminant(item))
        });
        self.put_if(starts_section, "\n");
        match *item {
            Item::SourceFilename(name) => self.put("source_filename = ").quoted(name),
            Item::DataLayout(layout) => self.put("target datalayout = ").quoted(layout),
            Item::Triple(triple) => self.put("target triple = ").quoted(triple),
            Item::Assembly(code) => self.put("module asm ").quoted(code),
            Item::Type(named) => match module.type_definition(named).flatten() {
                Some(body) if matches!(module.type_data(body), TypeData::Struct { .. }) => {
                    self.ty(named).put(" = type ").ty(body)
                }
                // Every use of an abbreviation is spelled out. The name stays, as it may hold a place in the numbering.
                _ => self.ty(named).put(" = type opaque"),
            },
            Item::Comdat { name, selection } => {
                self.identifier("$", Identifier::Name(name)).put(" = comdat ").word(selection)
            }
            Item::Global(id) => match module.global(id) {
                global @ Global { kind: GlobalKind::Function(_), .. } => {
                    self.put("declare").attachments(" ", module.attachments(global.attachments));
                    self.function_header(id, global, None)
                }
                global => self.variable_or_alias(id, global),
            },
            Item::AttributeGroup(number, set) => {
                self.put("attributes #").number(number).put(" = {");
                module
                    .attributes(set)
                    .iter()
                    .fold(&mut *self, |printer, &it| printer.put(" ").attribute(it, true))
                    .put(" }")
            }
            Item::NamedMetadata(name, ref nodes) => {
                self.metadata_name(name).put(" = !{").list(nodes.iter().copied(), Self::node).put("}")
            }
            Item::Metadata(ref numbers) => {
                let length = |&number: &u32| module.source_metadata.text(number).map_or(0, |it| it.range().len());
                self.chunk.text.reserve(numbers.iter().map(|it| length(it) + "!2147483647 = \n".len()).sum());
                return numbers.iter().try_for_each(|&number| self.source_node(number));
            }
            Item::Summary(text) => self.put(&module.source()[text.range()]),
        };
        self.put("\n");
        Ok(())
    }

    fn source_node(&mut self, number: u32) -> Result<(), ParseError> {
        let module = self.module;
        let text = module.source_metadata.text(number).expect("a node that the input defines");
        let has_old_number = module.is_renumbered() && module.source()[text.range()].contains(&b'@');
        if check_node(module, text)? && !has_old_number {
            self.put("!").number(number).put(" = ").put(&module.source()[text.range()]).put("\n");
        } else {
            self.node_definition(Md::numbered(number));
        }
        Ok(())
    }

    pub fn added_declaration(&mut self, id: GlobalId, function_type: Type) {
        let signature = self.module.signature(function_type);
        self.put("\ndeclare ").ty(signature.result).put(" ").global_name(id);
        self.put("(").list(signature.parameters.iter().copied(), Self::ty).put(")\n");
    }

    /// Linkage and qualifiers, each after a space.
    fn linkage(&mut self, global: &Global, spell_external: bool) -> &mut Self {
        if global.linkage != Linkage::External || spell_external {
            self.put(" ").put(global.linkage.name());
        }
        global.qualifiers.iter().fold(self, |printer, &qualifier| printer.put(" ").word(qualifier))
    }

    pub fn variable_or_alias(&mut self, id: GlobalId, global: &Global) -> &mut Self {
        let is_declaration = matches!(global.kind, GlobalKind::Variable { initializer: None, .. });
        self.global_name(id).put(" =").linkage(global, is_declaration);
        for word in [global.thread_local, global.unnamed_addr].into_iter().flatten() {
            self.put(" ").word(word);
        }
        let mut own_attributes = Default::default();
        match global.kind {
            GlobalKind::Variable { constant, externally_initialized, initializer, attributes } => {
                if global.address_space != 0 {
                    self.put(" ").address_space(global.address_space);
                }
                self.put_if(externally_initialized, " externally_initialized");
                self.put(if constant { " constant " } else { " global " }).ty(global.value_type);
                if let Some(initializer) = initializer {
                    self.put(" ").constant(initializer);
                }
                own_attributes = attributes;
            }
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => {
                self.put(if matches!(global.kind, GlobalKind::Alias(_)) { " alias " } else { " ifunc " });
                self.ty(global.value_type).put(", ").alias_target(target);
            }
            GlobalKind::Function(_) => unreachable!("functions have headers"),
        }
        let attachments = self.module.attachments(global.attachments);
        self.properties(", ", global).attachments(", ", attachments).function_attributes(own_attributes)
    }

    /// An expression is written here without its type.
    fn alias_target(&mut self, target: Value) -> &mut Self {
        match self.module.constant(target) {
            Some(Constant::Expression(expression)) if matches!(expression.op, Op::Gep(_) | Op::Cast(_)) => {
                self.constant(target)
            }
            _ => self.typed_constant(target),
        }
    }

    fn properties(&mut self, separator: &str, global: &Global) -> &mut Self {
        for &property in &global.properties {
            self.put(separator);
            match property {
                GlobalProperty::Align(align) => self.put("align ").number(align.bytes()),
                GlobalProperty::Comdat(None) => self.put("comdat"),
                GlobalProperty::Comdat(Some(name)) => {
                    self.put("comdat(").identifier("$", Identifier::Name(name)).put(")")
                }
                GlobalProperty::Word(word) => self.word(word),
                GlobalProperty::Text(keyword, text) => self.word(keyword).put(" ").quoted(text),
                GlobalProperty::Constant(keyword, value) => self.word(keyword).put(" ").typed_constant(value),
            };
        }
        self
    }

    /// What follows `declare` or `define`. A definition gives the names of its values, and its own attachments.
    pub fn function_header(
        &mut self,
        id: GlobalId,
        global: &Global,
        body: Option<(&LocalNames, Attachments)>,
    ) -> &mut Self {
        let (module, header) = (self.module, global.header().expect("a function"));
        let signature = module.signature(global.value_type);
        self.linkage(global, false);
        if let Some(convention) = header.calling_convention {
            self.put(" ").word(convention);
        }
        self.attributes(header.attributes.result).put(" ").ty(signature.result).put(" ").global_name(id).put("(");
        self.list(signature.parameters.iter().enumerate(), |printer, (position, &ty)| {
            printer.ty(ty).attributes(header.attributes.parameter(position));
            match body {
                Some((names, _)) => printer.put(" ").local(names, Value::argument(position)),
                None => printer,
            }
        });
        self.ellipsis(signature.variadic, signature.parameters.len()).put(")");
        if let Some(word) = global.unnamed_addr {
            self.put(" ").word(word);
        }
        if global.address_space != 0 || module.data_layout().program_address_space != 0 {
            self.put(" ").address_space(global.address_space);
        }
        self.function_attributes(header.attributes.function).properties(" ", global);
        self.attachments(" ", body.map_or(&[], |(_, attachments)| module.attachments(attachments)))
    }
}
