//! The body of a function: its blocks and their statements.

use backedge_ir::{
    Assembler, Attachment, Attachments, Block, Flags, Function, GlobalId, Inst, Md, MdKind, Module, NewInst, Op, Type,
    Value, check_types, verify_flow,
};
use smallvec::SmallVec;

use super::Parser;
use super::locals::{Local, Locals, raw, show, stem};
use super::templates::{Gap, Templates};
use super::tokens::RawName;
use crate::ParseError;
use crate::error::{Fault, Parsed};
use crate::spelling::is_name_byte;

/// A guess, for reserving room.
const BYTES_PER_INST: usize = 40;

/// Reads and verifies the body of a function that the module defines.
pub fn read_function(module: &Module, id: GlobalId) -> Result<Function<'_>, ParseError> {
    BodyReader::new(module).read(id)
}

/// Like [`read_function`], but it gets faster with each body.
pub struct BodyReader<'m> {
    module: &'m Module,
    templates: Templates,
    locals: Locals<'m>,
}

impl<'m> BodyReader<'m> {
    pub fn new(module: &'m Module) -> Self {
        Self { module, templates: Templates::default(), locals: Locals::default() }
    }

    pub fn read(&mut self, id: GlobalId) -> Result<Function<'m>, ParseError> {
        let read = BodyParser::new(self, id).read();
        self.locals.release_if_large();
        read.map_err(|fault| fault.locate(self.module.source()))
    }
}

/// What an instruction's own syntax says. Its operands and blocks are in the [`BodyParser`].
#[derive(Clone, Copy)]
pub(super) struct Parts {
    pub op: Op,
    pub flags: Flags,
    pub ty: Type,
    pub implicit_align: bool,
}

impl Parts {
    pub fn new(op: Op, ty: Type) -> Self {
        Self { op, flags: Flags::empty(), ty, implicit_align: false }
    }
}

/// An instruction with its metadata.
#[derive(Clone, Copy)]
pub(super) struct Statement {
    pub parts: Parts,
    pub location: Option<Md>,
    pub attachments: Attachments,
}

pub(super) struct BodyParser<'t, 'm> {
    pub templates: &'t mut Templates,
    pub locals: &'t mut Locals<'m>,
    pub parser: Parser<'m>,
    pub assembler: Assembler<'m>,
    pub operands: Vec<Value>,
    pub blocks: Vec<Block>,
    /// Where each instruction starts.
    positions: Vec<(Inst, u32)>,
}

impl<'t, 'm> BodyParser<'t, 'm> {
    fn new(reader: &'t mut BodyReader<'m>, id: GlobalId) -> Self {
        let BodyReader { module, templates, locals } = reader;
        let text = module.global(id).header().and_then(|header| header.body).expect("a function with a body");
        let size = text.range().len() / BYTES_PER_INST + 4;
        locals.reset(size);
        Self {
            templates,
            locals,
            parser: Parser::new(module, text),
            assembler: Assembler::new(module, id, size),
            operands: Vec::with_capacity(16),
            blocks: Vec::new(),
            positions: Vec::with_capacity(size),
        }
    }

    fn read(mut self) -> Parsed<Function<'m>> {
        let (module, start) = (self.parser.module, self.parser.at);
        let (id, header) = (self.assembler.function().id, self.assembler.function().header());
        for (position, name) in header.parameter_names.iter().enumerate() {
            let name = self.claim_name(start, name.map(|name| raw(module, name)))?;
            if self.slot(name).is_some() {
                return Err(Fault::new(start, format!("two parameters are called {}", show(name))));
            }
            self.bind(name, Local::Value(Value::argument(position)));
        }
        self.block()?;
        while !self.parser.at_end() {
            if self.parser.eat_word("uselistorder") { self.parser.skip_use_list_order()? } else { self.block()? }
        }
        self.check_all_are_defined()?;
        for &label in module.address_taken_labels.get(&id).into_iter().flatten() {
            let name = raw(module, label);
            let Some(Local::Block(block)) = self.slot(name) else {
                return Err(Fault::new(
                    start,
                    format!("a block address names {}, which is no block of this function", show(name)),
                ));
            };
            self.assembler.mark_address_taken(block, label);
        }
        let at = |inst: Inst| self.positions.iter().find(|it| it.0 == inst).map_or(start, |it| it.1 as usize);
        let func = self.assembler.finish().map_err(|error| Fault::new(at(error.phi), error.message))?;
        verify_flow(&func).map_err(|error| Fault::new(at(error.inst), error.message))?;
        Ok(func)
    }

    fn block(&mut self) -> Parsed<()> {
        let at = self.parser.at;
        let is_label = self.parser.peek() == b'"' || self.parser.byte(self.parser.run(0, is_name_byte).len()) == b':';
        let label = is_label.then(|| self.parser.raw_name(0)).transpose()?;
        if is_label {
            self.parser.expect(b':')?;
        }
        let name = self.claim_name(at, label)?;
        let block = match self.slot(name) {
            None => self.assembler.reserve_block(),
            Some(local @ Local::Block(block)) if !self.is_defined(local) => block,
            Some(_) => return Err(Fault::new(at, format!("{} is already in use", show(name)))),
        };
        self.bind(name, Local::Block(block));
        self.assembler.start_block(block, stem(name));
        while !self.statement()? {}
        Ok(())
    }

    /// Reads an instruction or a debug record. True if it ends the block.
    #[inline]
    fn statement(&mut self) -> Parsed<bool> {
        let at = self.parser.at;
        let written_name = match self.parser.peek() {
            b'#' => return self.debug_record().map(|()| false),
            b'%' => Some(self.result_name()?),
            _ => None,
        };
        let start = self.parser.at;
        self.operands.clear();
        self.blocks.clear();
        let replayed = self.replay();
        let Some(statement) = replayed.map_or_else(|| self.parse_statement(start), |it| Ok(Some(it)))? else {
            return Ok(false);
        };
        let Statement { parts: Parts { op, flags, ty, implicit_align }, location, attachments } = statement;
        let name = match written_name {
            None | Some(RawName::Name([])) if ty == Type::VOID => None,
            Some(_) if ty == Type::VOID => return Err(Fault::new(at, "this gives no value, so it cannot have a name")),
            _ => Some(self.claim_name(at, written_name)?),
        };
        let used_before = name.and_then(|name| Some((name, self.slot(name)?)));
        let reserved = used_before.map(|(name, local)| self.reserved_inst(at, name, local, ty)).transpose()?;
        let (operands, blocks, stem) = (&self.operands, &self.blocks, name.and_then(stem));
        let new = NewInst { op, flags, implicit_align, ty, operands, blocks, name: stem, location, attachments };
        let inst = self.assembler.append(reserved, &new);
        if let (Some(name), None) = (name, reserved) {
            self.bind(name, Local::Value(inst.into()));
        }
        self.positions.push((inst, at as u32));
        if replayed.is_none() {
            check_types(self.assembler.function(), inst).map_err(|message| Fault::new(at, message))?;
            self.learn(start, statement);
        }
        Ok(op.is_terminator())
    }

    /// `%name =`
    #[inline]
    fn result_name(&mut self) -> Parsed<RawName<'m>> {
        let at = self.parser.at;
        if let Some((name, end)) = self.name_in_gap(at + 1)
            && let [b' ', b'=', b' ', b'a'..=b'z', ..] = self.parser.text[end..]
        {
            self.parser.at = end + 3;
            return Ok(name);
        }
        self.parser.at = at;
        self.parser.raw_name(1).and_then(|name| self.parser.expect(b'=').map(|()| name))
    }

    /// `None` for the call of a debug intrinsic, which becomes a record.
    #[inline(never)]
    fn parse_statement(&mut self, start: usize) -> Parsed<Option<Statement>> {
        (self.parser.at, self.parser.has_distinct_node) = (start, false);
        self.operands.clear();
        self.blocks.clear();
        self.templates.gaps.clear();
        let Some(parts) = self.instruction()? else { return Ok(None) };
        let mut location = None;
        let mut attachments: SmallVec<[Attachment; 4]> = SmallVec::new();
        while self.parser.eat(b',') {
            match self.parser.attachment()? {
                (kind, node) if kind == MdKind::Dbg.into() => {
                    let (text, end) = (self.parser.text, self.parser.previous_end);
                    let digits = text[..end].iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
                    self.templates.gaps.push((end - digits, end, Gap::Location));
                    location = Some(node);
                }
                attachment => {
                    attachments.retain(|earlier| earlier.0 != attachment.0);
                    attachments.push(attachment);
                }
            }
        }
        Ok(Some(Statement { parts, location, attachments: self.parser.module.intern_attachments(&attachments) }))
    }

    /// Like [`Parser::list`].
    #[inline]
    pub fn list(&mut self, open: u8, close: u8, mut item: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        self.parser.expect(open)?;
        let mut is_first = true;
        while !self.parser.eat(close) {
            if !std::mem::take(&mut is_first) && !self.parser.eat(b',') {
                return self.parser.expect(close);
            }
            item(self)?;
        }
        Ok(())
    }
}
