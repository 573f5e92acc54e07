//! Calls, and debug records in both of their spellings.

use backedge_ir::{
    Assignment, AttrSet, Attributes, CallSite, CallSiteData, Constant, DebugLocation, DebugRecord, FunctionType,
    MdKind, Op, RecordKind, Tail, Type, TypeData,
};
use smallvec::SmallVec;

use super::attributes::FunctionAttributes;
use super::body::{BodyParser, Parts};
use super::instructions::is_opcode;
use crate::error::{Fault, Parsed};

impl BodyParser<'_, '_> {
    /// What follows `call`, `invoke` or `callbr`. `None` if it was a debug record.
    pub fn call(&mut self, make_op: fn(CallSite) -> Op, tail: Option<Tail>) -> Parsed<Option<Parts>> {
        let module = self.parser.module;
        let flags = self.parser.flags();
        let calling_convention = self.parser.calling_convention()?;
        let mut attributes = Attributes { result: self.parser.result_attributes()?, ..Attributes::default() };
        let space = self.parser.address_space()?.unwrap_or(module.data_layout().program_address_space);
        let written_type = self.parser.ty()?;
        if self.parser.text[self.parser.at..].starts_with(b"@llvm.dbg.") {
            let start = self.parser.at;
            match self.debug_call(tail) {
                Ok(()) => return Ok(None),
                // Not in a form that LLVM 16 or later writes, so it stays a call.
                Err(_) => self.parser.at = start,
            }
        }
        let callee = self.value(module.pointer_type(space))?;
        let mut parameters = SmallVec::new();
        self.list(b'(', b')', |body| {
            if tail != Some(Tail::Must) || !body.parser.eat_ellipsis() {
                let (ty, set) = body.argument(true)?;
                parameters.push(ty);
                attributes.parameters.push(set);
            }
            Ok(())
        })?;
        attributes.function = self.call_attributes()?;
        let bundles = self.bundles()?;
        self.operands.push(callee);

        let function_type = match module.type_data(written_type) {
            TypeData::Function(_) => written_type,
            _ => module.intern_type(&TypeData::Function(FunctionType {
                result: written_type,
                parameters,
                variadic: false,
            })),
        };
        let op = make_op(module.intern_call_site(&CallSiteData {
            function_type,
            calling_convention,
            tail,
            attributes,
            bundles,
        }));
        if op.is_terminator() {
            self.parser.expect_word("to").and_then(|()| self.label())?;
            match op {
                Op::Invoke(_) => self.parser.expect_word("unwind").and_then(|()| self.label())?,
                _ => self.list(b'[', b']', Self::label)?,
            }
        }
        Ok(Some(Parts { flags, ..Parts::new(op, module.signature(function_type).result) }))
    }

    fn call_attributes(&mut self) -> Parsed<AttrSet> {
        let mut attributes = FunctionAttributes::default();
        self.parser.function_attributes(&mut attributes, |_, word| word == b"to" || is_opcode(word))?;
        Ok(attributes.resolve(self.parser.module))
    }

    /// Adds an argument to the operands. A value wrapped in `metadata` is added as that value.
    #[inline]
    pub fn argument(&mut self, may_have_attributes: bool) -> Parsed<(Type, AttrSet)> {
        let ty = self.parser.value_type()?;
        if ty != Type::METADATA {
            let set = if may_have_attributes { self.parser.parameter_attributes()? } else { AttrSet::EMPTY };
            return self.operand(ty).map(|_| (ty, set));
        }
        if self.parser.peek() == b'!' || !may_have_attributes {
            let operand = Constant::Metadata(self.parser.metadata_operand()?);
            self.operands.push(self.parser.module.intern_constant(ty, &operand));
        } else {
            self.typed_operand()?;
        }
        Ok((ty, AttrSet::EMPTY))
    }

    fn bundles(&mut self) -> Parsed<Vec<(backedge_ir::Symbol, u32)>> {
        let mut bundles = Vec::new();
        if self.parser.peek() == b'[' {
            self.list(b'[', b']', |body| {
                let (tag, before) = (body.parser.string_symbol()?, body.operands.len());
                body.list(b'(', b')', |body| body.argument(false).map(drop))?;
                bundles.push((tag, (body.operands.len() - before) as u32));
                Ok(())
            })?;
        }
        Ok(bundles)
    }

    /// `#dbg_value(…)` and the like.
    pub fn debug_record(&mut self) -> Parsed<()> {
        let kind = self.record_kind("#dbg_")?;
        let mut record = self.record_operands(kind, false)?;
        self.parser.expect(b',')?;
        record.source = self.parser.node()?;
        self.parser.expect(b')')?;
        self.assembler.add_record(record);
        Ok(())
    }

    /// `@llvm.dbg.value(…), !dbg !1` and the like.
    fn debug_call(&mut self, tail: Option<Tail>) -> Parsed<()> {
        let module = self.parser.module;
        let kind = self.record_kind("@llvm.dbg.")?;
        let mut record = self.record_operands(kind, true)?;
        self.parser.expect(b')')?;
        let mut site = CallSiteData { tail, ..CallSiteData::plain(Type::VOID, 0) };
        site.attributes.function = self.call_attributes()?;
        let mut source = None;
        while self.parser.eat(b',') {
            let (kind, node) = self.parser.attachment()?;
            source = source.or((kind == MdKind::Dbg.into()).then_some(node));
        }
        record.source = source.ok_or_else(|| Fault::new(self.parser.at, "expected a `!dbg` location"))?;
        record.call = Some(module.intern_call_site(&site));
        self.assembler.add_record(record);
        Ok(())
    }

    fn record_kind(&mut self, prefix: &str) -> Parsed<RecordKind> {
        let name = self.parser.run(prefix.len(), crate::spelling::is_name_byte);
        match RecordKind::from_name(name).filter(|_| self.parser.text[self.parser.at..].starts_with(prefix.as_bytes()))
        {
            Some(kind) => {
                self.parser.advance(prefix.len() + name.len());
                self.parser.expect(b'(').map(|()| kind)
            }
            None => self.parser.expected("a debug record such as `#dbg_value`"),
        }
    }

    /// All of a record but its source location.
    fn record_operands(&mut self, kind: RecordKind, is_call: bool) -> Parsed<DebugRecord> {
        let start = |body: &mut Self| if is_call { body.parser.expect_word("metadata") } else { Ok(()) };
        let next = |body: &mut Self| body.parser.expect(b',').and_then(|()| start(body));
        let next_node = |body: &mut Self| next(body).and_then(|()| body.parser.node());
        start(self)?;
        let (location, variable, expression) = if kind == RecordKind::Label {
            let label = self.parser.node()?;
            (DebugLocation::Node(label), label, label)
        } else {
            (self.debug_location()?, next_node(self)?, next_node(self)?)
        };
        let mut assignment = None;
        if kind == RecordKind::Assign {
            let id = next_node(self)?;
            let address = next(self).and_then(|()| self.debug_location())?;
            assignment = Some(Box::new(Assignment { id, address, address_expression: next_node(self)? }));
        }
        Ok(DebugRecord { kind, variable, location, expression, assignment, source: variable, call: None })
    }

    fn debug_location(&mut self) -> Parsed<DebugLocation> {
        let typed_value = |body: &mut Self| body.parser.value_type().and_then(|ty| body.value(ty));
        if self.parser.eat_word("!DIArgList") {
            let mut values = SmallVec::new();
            self.list(b'(', b')', |body| typed_value(body).map(|value| values.push(value)))?;
            Ok(DebugLocation::List(values))
        } else if self.parser.peek() == b'!' {
            self.parser.node().map(DebugLocation::Node)
        } else {
            typed_value(self).map(DebugLocation::Value)
        }
    }
}
