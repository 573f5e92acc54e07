//! The body of a function: its blocks, and the names of its values.

use backedge_ir::{
    Assembler, Attachment, Block, Flags, Function, GlobalId, Identifier, Inst, MdKind, Module, NewInst, Op, Type,
    Value, verify,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Parser;
use super::tokens::RawName;
use crate::error::{Fault, Parsed};
use crate::spelling::is_name_byte;
use crate::{ParseError, describe_type};

/// A guess, for reserving room.
const BYTES_PER_INST: usize = 40;
const FEW_NAMES: usize = 7;

/// Reads and verifies the body of a function that the module defines.
pub fn read_function(module: &Module, id: GlobalId) -> Result<Function<'_>, ParseError> {
    BodyParser::new(module, id).read().map_err(|fault| fault.locate(module.source()))
}

#[derive(Clone, Copy)]
enum Local {
    Value(Value),
    Block(Block),
}

/// What an instruction's own syntax says. Its operands and blocks are in the [`BodyParser`].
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

pub(super) struct BodyParser<'m> {
    pub parser: Parser<'m>,
    pub assembler: Assembler<'m>,
    pub operands: Vec<Value>,
    pub blocks: Vec<Block>,
    /// The low numbers, which are dense.
    numbered: Vec<Option<Local>>,
    others: FxHashMap<RawName<'m>, Local>,
    next_number: u32,
    /// Each use of something that was not yet defined.
    forward_uses: Vec<(usize, RawName<'m>, Local)>,
    /// Where each instruction starts.
    positions: Vec<(Inst, u32)>,
}

impl<'m> BodyParser<'m> {
    fn new(module: &'m Module, id: GlobalId) -> Self {
        let text = module.global(id).header().and_then(|header| header.body).expect("a function with a body");
        let size = text.range().len() / BYTES_PER_INST + 4;
        Self {
            parser: Parser::new(module, text),
            assembler: Assembler::new(module, id, size),
            operands: Vec::new(),
            blocks: Vec::new(),
            numbered: vec![None; 2 * size],
            others: FxHashMap::default(),
            next_number: 0,
            forward_uses: Vec::with_capacity(size / 6),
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
        if let Some(&(at, name, _)) = self.forward_uses.iter().find(|used| !self.is_defined(used.2)) {
            return Err(Fault::new(at, format!("{} is not defined", show(name))));
        }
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
        verify(&func).map_err(|error| Fault::new(at(error.inst), error.message))?;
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
    fn statement(&mut self) -> Parsed<bool> {
        let (module, at) = (self.parser.module, self.parser.at);
        let written_name = match self.parser.peek() {
            b'#' => return self.debug_record().map(|()| false),
            b'%' => Some(self.parser.raw_name(1).and_then(|name| self.parser.expect(b'=').map(|()| name))?),
            _ => None,
        };
        self.operands.clear();
        self.blocks.clear();
        let Some(Parts { op, flags, ty, implicit_align }) = self.instruction()? else { return Ok(false) };

        let mut location = None;
        let mut attachments: SmallVec<[Attachment; 4]> = SmallVec::new();
        while self.parser.eat(b',') {
            match self.parser.attachment()? {
                (kind, node) if kind == MdKind::Dbg.into() => location = Some(node),
                attachment => {
                    attachments.retain(|earlier| earlier.0 != attachment.0);
                    attachments.push(attachment);
                }
            }
        }
        let (inst, name) = match written_name {
            Some(_) if ty == Type::VOID => return Err(Fault::new(at, "this gives no value, so it cannot have a name")),
            None if ty == Type::VOID => (self.assembler.reserve_inst(ty), None),
            _ => self.define_value(at, written_name, ty)?,
        };
        let (operands, blocks, attachments) = (&self.operands, &self.blocks, module.intern_attachments(&attachments));
        self.assembler
            .append(inst, &NewInst { op, flags, implicit_align, ty, operands, blocks, name, location, attachments });
        self.positions.push((inst, at as u32));
        Ok(op.is_terminator())
    }

    #[inline]
    fn define_value(&mut self, at: usize, written: Option<RawName<'m>>, ty: Type) -> Parsed<(Inst, Option<&'m [u8]>)> {
        let name = self.claim_name(at, written)?;
        let inst = match self.slot(name) {
            None => {
                let inst = self.assembler.reserve_inst(ty);
                self.bind(name, Local::Value(inst.into()));
                inst
            }
            Some(local @ Local::Value(value))
                if let (false, Some(inst)) = (self.is_defined(local), value.as_inst()) =>
            {
                let used_as = self.assembler.function().ty(inst);
                if used_as != ty {
                    let first_use = self.forward_uses.iter().find(|used| used.1 == name).map_or(at, |used| used.0);
                    return self.wrong_type(first_use, name, ty, used_as);
                }
                inst
            }
            Some(_) => return Err(Fault::new(at, format!("{} is already in use", show(name)))),
        };
        Ok((inst, stem(name)))
    }

    /// The name of a definition. One that has none takes the next number, and numbers may only rise.
    #[inline]
    fn claim_name(&mut self, at: usize, written: Option<RawName<'m>>) -> Parsed<RawName<'m>> {
        let number = match written {
            None | Some(RawName::Name([])) => self.next_number,
            Some(RawName::Number(number)) => number,
            Some(name) => return Ok(name),
        };
        if number < self.next_number {
            return Err(Fault::new(at, format!("this must be numbered {} or higher", self.next_number)));
        }
        self.next_number = number.saturating_add(1);
        Ok(RawName::Number(number))
    }

    #[inline(always)]
    fn slot(&self, name: RawName<'m>) -> Option<Local> {
        match name {
            RawName::Number(number) if let Some(&local) = self.numbered.get(number as usize) => local,
            _ => self.other_slot(name),
        }
    }

    #[inline(never)]
    fn other_slot(&self, name: RawName<'m>) -> Option<Local> {
        self.others.get(&name).copied()
    }

    #[inline(always)]
    fn bind(&mut self, name: RawName<'m>, local: Local) {
        match name {
            RawName::Number(number) if let Some(slot) = self.numbered.get_mut(number as usize) => *slot = Some(local),
            _ => self.bind_other(name, local),
        }
    }

    #[inline(never)]
    fn bind_other(&mut self, name: RawName<'m>, local: Local) {
        // A function that names a few of its values tends to name them all.
        if self.others.len() == FEW_NAMES {
            self.others.reserve(self.numbered.len() / 4);
        }
        self.others.insert(name, local);
    }

    fn is_defined(&self, local: Local) -> bool {
        let func = self.assembler.function();
        match local {
            Local::Value(value) => value.as_inst().is_none_or(|inst| func.has_inst(inst)),
            Local::Block(block) => func.has_block(block),
        }
    }

    #[cold]
    fn wrong_type<T>(&self, at: usize, name: RawName, actual: Type, wanted: Type) -> Parsed<T> {
        let [actual, wanted] = [actual, wanted].map(|ty| describe_type(self.parser.module, ty));
        Err(Fault::new(at, format!("{} has type {actual}, not {wanted}", show(name))))
    }

    #[inline]
    pub fn value(&mut self, ty: Type) -> Parsed<Value> {
        if self.parser.peek() != b'%' {
            return self.parser.constant(ty);
        }
        let (at, name) = (self.parser.at, self.parser.raw_name(1)?);
        match self.slot(name) {
            Some(Local::Value(value)) => match self.assembler.function().ty(value) {
                actual if actual == ty => Ok(value),
                actual => self.wrong_type(at, name, actual, ty),
            },
            _ if ty == Type::LABEL => Err(Fault::new(at, "a block as an operand is not supported")),
            Some(Local::Block(_)) => self.wrong_type(at, name, Type::LABEL, ty),
            None => {
                let value = self.assembler.reserve_inst(ty).into();
                self.use_before_definition(at, name, Local::Value(value));
                Ok(value)
            }
        }
    }

    /// `%label`, which is added to the instruction's blocks.
    #[inline]
    pub fn block_name(&mut self) -> Parsed<()> {
        if self.parser.peek() != b'%' {
            return self.parser.expected("a block");
        }
        let (at, name) = (self.parser.at, self.parser.raw_name(1)?);
        let block = match self.slot(name) {
            Some(Local::Block(block)) => block,
            Some(Local::Value(value)) => {
                return self.wrong_type(at, name, self.assembler.function().ty(value), Type::LABEL);
            }
            None => {
                let block = self.assembler.reserve_block();
                self.use_before_definition(at, name, Local::Block(block));
                block
            }
        };
        self.blocks.push(block);
        Ok(())
    }

    fn use_before_definition(&mut self, at: usize, name: RawName<'m>, local: Local) {
        self.bind(name, local);
        self.forward_uses.push((at, name, local));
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

fn raw(module: &Module, identifier: Identifier) -> RawName<'_> {
    match identifier {
        Identifier::Number(number) => RawName::Number(number),
        Identifier::Name(name) => RawName::Name(module.bytes(name)),
    }
}

fn stem(name: RawName<'_>) -> Option<&[u8]> {
    if let RawName::Name(stem) = name { Some(stem) } else { None }
}

fn show(name: RawName) -> String {
    match name {
        RawName::Number(number) => format!("%{number}"),
        RawName::Name(name) => format!("%{}", String::from_utf8_lossy(name)),
    }
}
