//! Global variables, aliases and the headers of functions.

use backedge_ir::{
    Attachment, FunctionHeader, Global, GlobalId, GlobalKind, GlobalProperty, Identifier, Intrinsic, Linkage, Span,
    Symbol, Type, TypeData,
};

use super::Parser;
use super::attributes::FunctionAttributes;
use crate::error::Parsed;

/// A global whose attribute groups may be defined further on.
pub(super) struct PendingGlobal {
    pub at: usize,
    pub id: GlobalId,
    pub global: Box<Global>,
    pub attributes: FunctionAttributes,
}

fn is_qualifier(word: &[u8]) -> bool {
    matches!(
        word,
        b"dso_local" | b"dso_preemptable" | b"default" | b"hidden" | b"protected" | b"dllimport" | b"dllexport"
    )
}

fn starts_item(word: &[u8]) -> bool {
    matches!(word, b"define" | b"declare" | b"attributes" | b"target" | b"source_filename" | b"module")
        || word.starts_with(b"uselistorder")
}

fn starts_function_property(word: &[u8]) -> bool {
    matches!(word, b"section" | b"partition" | b"comdat" | b"align" | b"gc" | b"prefix" | b"prologue" | b"personality")
}

/// Whether the word, taken for an unknown attribute, could mean something else when it is written back.
pub(super) fn is_no_attribute(word: &[u8]) -> bool {
    starts_item(word)
        || starts_function_property(word)
        || matches!(word, b"to" | b"addrspace" | b"unnamed_addr" | b"local_unnamed_addr")
        || super::instructions::is_opcode(word)
}

impl Parser<'_> {
    /// Reads linkage and qualifiers into a global that is otherwise blank. Also tells whether a linkage was written.
    fn start_global(&mut self) -> (Box<Global>, bool) {
        let linkage = self.eat_keyword(Linkage::from_name);
        let mut qualifiers = Vec::new();
        while is_qualifier(self.peek_word()) {
            qualifiers.push(self.module.symbol(self.word()));
        }
        let global = Global {
            linkage: linkage.unwrap_or(Linkage::External),
            qualifiers,
            thread_local: None,
            unnamed_addr: None,
            address_space: 0,
            value_type: Type::VOID,
            kind: GlobalKind::Function(FunctionHeader::default()),
            properties: Vec::new(),
            attachments: Default::default(),
        };
        (Box::new(global), linkage.is_some())
    }

    fn unnamed_addr(&mut self) -> Option<Symbol> {
        (self.at_word("unnamed_addr") || self.at_word("local_unnamed_addr")).then(|| self.module.symbol(self.word()))
    }

    /// `@name = …`
    pub fn variable_or_alias(&mut self) -> Parsed<PendingGlobal> {
        let (module, at) = (self.module, self.at);
        let id = module.global_id(self.identifier(b'@')?);
        self.expect(b'=')?;
        let (mut global, has_linkage) = self.start_global();
        if self.eat_word("thread_local") {
            let model = if self.peek() == b'(' { [b"(", &*self.parenthesized()?, b")"].concat() } else { Vec::new() };
            global.thread_local = Some(module.symbol(&[b"thread_local", &model[..]].concat()));
        }
        global.unnamed_addr = self.unnamed_addr();
        global.address_space = self.address_space()?.unwrap_or(0);
        let externally_initialized = self.eat_word("externally_initialized");
        let is_kind =
            |word: &[u8]| [&b"global"[..], b"constant", b"alias", b"ifunc"].into_iter().find(|&it| it == word);
        let kind = self.keyword("`global`, `constant`, `alias` or `ifunc`", is_kind)?;
        if let b"alias" | b"ifunc" = kind {
            global.value_type = self.ty()?;
            self.expect(b',')?;
            let target = self.alias_target()?;
            global.address_space = module.address_space(module.constant_type(target)).unwrap_or(0);
            global.kind = if kind == b"alias" { GlobalKind::Alias(target) } else { GlobalKind::IFunc(target) };
        } else {
            global.value_type = self.value_type()?;
            let is_declaration = has_linkage && matches!(global.linkage, Linkage::External | Linkage::ExternWeak);
            let initializer = (!is_declaration).then(|| self.constant(global.value_type)).transpose()?;
            let (constant, attributes) = (kind == b"constant", Default::default());
            global.kind = GlobalKind::Variable { constant, externally_initialized, initializer, attributes };
        }
        let mut attachments = Vec::new();
        while self.eat(b',') {
            match self.peek() {
                b'!' => attachments.push(self.attachment()?),
                _ => global.properties.push(self.global_property()?),
            }
        }
        global.attachments = module.intern_attachments(&attachments);
        let mut attributes = FunctionAttributes::default();
        self.function_attributes(&mut attributes, |parser, word| starts_item(word) || !parser.on_same_line())?;
        Ok(PendingGlobal { at, id, global, attributes })
    }

    /// An alias writes a cast or a `getelementptr` without its type, which then has to be found by reading ahead.
    fn alias_target(&mut self) -> Parsed<backedge_ir::Value> {
        let (start, word) = (self.at, self.peek_word());
        if !matches!(word, b"bitcast" | b"getelementptr" | b"addrspacecast" | b"inttoptr") {
            return self.typed_constant();
        }
        self.word();
        self.flags();
        if self.eat_word("inrange") {
            self.skip_brackets()?;
        }
        self.expect(b'(')?;
        if word == b"getelementptr" {
            self.ty().and_then(|_| self.expect(b','))?;
        } else {
            self.typed_constant().and_then(|_| self.expect_word("to"))?;
        }
        let ty = self.value_type()?;
        self.at = start;
        self.constant(ty)
    }

    fn global_property(&mut self) -> Parsed<GlobalProperty> {
        let word = self.peek_word();
        if !self.peek().is_ascii_lowercase() {
            return self.expected("a property such as `align 4`");
        }
        self.advance(word.len());
        let keyword = || self.module.symbol(word);
        Ok(match word {
            b"align" if self.peek() == b'(' => GlobalProperty::Align(self.in_parentheses(Self::alignment)?),
            b"align" => GlobalProperty::Align(self.alignment()?),
            b"comdat" if self.peek() == b'(' => GlobalProperty::Comdat(Some(self.in_parentheses(Self::comdat_name)?)),
            b"comdat" => GlobalProperty::Comdat(None),
            b"prefix" | b"prologue" | b"personality" => GlobalProperty::Constant(keyword(), self.typed_constant()?),
            b"section" | b"partition" | b"gc" | b"code_model" => GlobalProperty::Text(keyword(), self.string_symbol()?),
            _ => GlobalProperty::Word(keyword()),
        })
    }

    pub fn comdat_name(&mut self) -> Parsed<Symbol> {
        match self.identifier(b'$')? {
            Identifier::Name(name) => Ok(name),
            Identifier::Number(_) => self.fail("a comdat needs a name"),
        }
    }

    fn function_attachments(&mut self, attachments: &mut Vec<Attachment>) -> Parsed<()> {
        while self.peek() == b'!' {
            attachments.push(self.attachment()?);
        }
        Ok(())
    }

    /// What follows `define` or `declare`. A body is stepped over.
    pub fn function(&mut self, is_definition: bool) -> Parsed<PendingGlobal> {
        let module = self.module;
        let mut attachments = Vec::new();
        self.function_attachments(&mut attachments)?;
        let (mut global, _) = self.start_global();
        let mut header = FunctionHeader { calling_convention: self.calling_convention()?, ..FunctionHeader::default() };
        header.attributes.result = self.result_attributes()?;
        let result = self.ty()?;
        if matches!(module.type_data(result), TypeData::Function(_) | TypeData::Label | TypeData::Metadata) {
            return self.fail("a function cannot return this type");
        }
        let at = self.at;
        let id = module.global_id(self.identifier(b'@')?);
        let signature = self.signature(result, |parser| {
            header.attributes.parameters.push(parser.parameter_attributes()?);
            let name = (parser.peek() == b'%').then(|| parser.identifier(b'%')).transpose()?;
            header.parameter_names.push(name.filter(|&name| name != Identifier::EMPTY));
            Ok(())
        })?;
        header.intrinsic = Intrinsic::from_function_name(module.global_name_bytes(id))
            .filter(|intrinsic| !is_definition && intrinsic.accepts(module, &signature));
        global.value_type = module.intern_type(&TypeData::Function(signature));
        global.unnamed_addr = self.unnamed_addr();
        global.address_space = self.address_space()?.unwrap_or(module.data_layout().program_address_space);

        let mut attributes = FunctionAttributes::default();
        loop {
            self.function_attributes(&mut attributes, |_, word| starts_item(word) || starts_function_property(word))?;
            if !starts_function_property(self.peek_word()) {
                break;
            }
            global.properties.push(self.global_property()?);
        }
        if is_definition {
            self.function_attachments(&mut attachments)?;
            if self.peek() != b'{' {
                return self.expected("`{` and the body of the function");
            }
            let start = self.at + 1;
            self.skip_brackets()?;
            header.body = Some(Span::new(start, self.previous_end - 1));
        }
        global.attachments = module.intern_attachments(&attachments);
        global.kind = GlobalKind::Function(header);
        Ok(PendingGlobal { at, id, global, attributes })
    }
}
