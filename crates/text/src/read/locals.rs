//! The names of a function's values and blocks, which may be used before they are defined.

use backedge_ir::{Block, Identifier, Inst, Module, Type, Value};
use rustc_hash::FxHashMap;

use super::body::BodyParser;
use super::scan;
use super::templates::Gap;
use super::tokens::RawName;
use crate::describe_type;
use crate::error::{Fault, Parsed};

#[derive(Clone, Copy)]
pub(super) enum Local {
    Value(Value),
    Block(Block),
}

#[derive(Default)]
pub(super) struct Locals<'m> {
    /// The low numbers, which are dense.
    numbered: Vec<Option<Local>>,
    others: FxHashMap<RawName<'m>, Local>,
    next_number: u32,
    /// Each use of something that was not yet defined.
    forward_uses: Vec<(usize, RawName<'m>, Local)>,
}

/// Tables for more names than this are not kept for the next function, as the passes can use their memory.
const MAX_KEPT_NAMES: usize = 1 << 15;

impl Locals<'_> {
    pub fn release_if_large(&mut self) {
        if self.numbered.capacity().max(self.others.capacity()) > MAX_KEPT_NAMES {
            *self = Self::default();
        }
    }

    /// Forgets all, and makes ready for a function of about this many instructions.
    pub fn reset(&mut self, size: usize) {
        self.numbered.clear();
        self.numbered.resize(2 * size, None);
        // To empty a table takes as long as it is large.
        if self.others.capacity() > 64 * size {
            self.others = FxHashMap::default();
        }
        self.others.clear();
        self.forward_uses.clear();
        self.next_number = 0;
    }
}

impl<'m> BodyParser<'_, 'm> {
    pub fn check_all_are_defined(&self) -> Parsed<()> {
        let missing = self.locals.forward_uses.iter().find(|used| !self.is_defined(used.2));
        missing.map_or(Ok(()), |&(at, name, _)| Err(Fault::new(at, format!("{} is not defined", show(name)))))
    }

    /// The id that was set aside for a name when it was used.
    #[inline(never)]
    pub fn reserved_inst(&self, at: usize, name: RawName<'m>, local: Local, ty: Type) -> Parsed<Inst> {
        let value = if let Local::Value(value) = local { value.as_inst() } else { None };
        let Some(inst) = value.filter(|_| !self.is_defined(local)) else {
            return Err(Fault::new(at, format!("{} is already in use", show(name))));
        };
        let used_as = self.assembler.function().ty(inst);
        if used_as != ty {
            let first_use = self.locals.forward_uses.iter().find(|used| used.1 == name).map_or(at, |used| used.0);
            return self.wrong_type(first_use, name, ty, used_as);
        }
        Ok(inst)
    }

    /// The name of a definition. One that has none takes the next number, and numbers may only rise.
    #[inline]
    pub fn claim_name(&mut self, at: usize, written: Option<RawName<'m>>) -> Parsed<RawName<'m>> {
        let number = match written {
            None | Some(RawName::Name([])) => self.locals.next_number,
            Some(RawName::Number(number)) => number,
            Some(name) => return Ok(name),
        };
        if number < self.locals.next_number {
            return Err(Fault::new(at, format!("this must be numbered {} or higher", self.locals.next_number)));
        }
        self.locals.next_number = number.saturating_add(1);
        Ok(RawName::Number(number))
    }

    #[inline(always)]
    pub fn slot(&self, name: RawName<'m>) -> Option<Local> {
        match name {
            RawName::Number(number) if let Some(&local) = self.locals.numbered.get(number as usize) => local,
            _ => self.other_slot(name),
        }
    }

    #[inline(never)]
    fn other_slot(&self, name: RawName<'m>) -> Option<Local> {
        self.locals.others.get(&name).copied()
    }

    #[inline(always)]
    pub fn bind(&mut self, name: RawName<'m>, local: Local) {
        match name {
            RawName::Number(number) if let Some(slot) = self.locals.numbered.get_mut(number as usize) => {
                *slot = Some(local)
            }
            _ => self.bind_other(name, local),
        }
    }

    #[inline(never)]
    fn bind_other(&mut self, name: RawName<'m>, local: Local) {
        self.locals.others.insert(name, local);
    }

    pub fn is_defined(&self, local: Local) -> bool {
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

    pub fn value(&mut self, ty: Type) -> Parsed<Value> {
        if self.parser.peek() != b'%' {
            return self.parser.constant(ty);
        }
        let (at, name) = (self.parser.at, self.parser.raw_name(1)?);
        self.templates.gaps.push((at + 1, self.parser.previous_end, Gap::Value(ty)));
        self.named_value(at, name, ty)
    }

    /// Adds the value whose name starts at `at` to the operands, and returns the end of the name.
    #[inline]
    pub fn fill_value(&mut self, at: usize, ty: Type) -> Option<usize> {
        let (name, end) = self.name_in_gap(at)?;
        let value = self.named_value(at - 1, name, ty).ok()?;
        self.operands.push(value);
        Some(end)
    }

    /// Like [`fill_value`](Self::fill_value).
    #[inline]
    pub fn fill_block(&mut self, at: usize) -> Option<usize> {
        let (name, end) = self.name_in_gap(at)?;
        self.add_block(at - 1, name).ok().map(|()| end)
    }

    #[inline(always)]
    pub fn name_in_gap(&mut self, at: usize) -> Option<(RawName<'m>, usize)> {
        if let Some((number, end)) = scan::short_number(self.parser.text, at) {
            return Some((RawName::Number(number), end));
        }
        self.word_in_gap(at)
    }

    #[inline(never)]
    fn word_in_gap(&mut self, at: usize) -> Option<(RawName<'m>, usize)> {
        let text = self.parser.text;
        if text.get(at)?.is_ascii_alphabetic() || text[at] == b'_' {
            let end = scan::end_of_name(text, at);
            return Some((RawName::Name(&text[at..end]), end));
        }
        self.parser.at = at - 1;
        Some((self.parser.raw_name(1).ok()?, self.parser.previous_end))
    }

    #[inline(always)]
    fn named_value(&mut self, at: usize, name: RawName<'m>, ty: Type) -> Parsed<Value> {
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
    pub fn block_name(&mut self) -> Parsed<()> {
        if self.parser.peek() != b'%' {
            return self.parser.expected("a block");
        }
        let (at, name) = (self.parser.at, self.parser.raw_name(1)?);
        self.templates.gaps.push((at + 1, self.parser.previous_end, Gap::Block));
        self.add_block(at, name)
    }

    fn add_block(&mut self, at: usize, name: RawName<'m>) -> Parsed<()> {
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

    #[inline(never)]
    fn use_before_definition(&mut self, at: usize, name: RawName<'m>, local: Local) {
        self.bind(name, local);
        self.locals.forward_uses.push((at, name, local));
    }
}

pub(super) fn raw(module: &Module, identifier: Identifier) -> RawName<'_> {
    match identifier {
        Identifier::Number(number) => RawName::Number(number),
        Identifier::Name(name) => RawName::Name(module.bytes(name)),
    }
}

pub(super) fn stem(name: RawName<'_>) -> Option<&[u8]> {
    if let RawName::Name(stem) = name { Some(stem) } else { None }
}

pub(super) fn show(name: RawName) -> String {
    match name {
        RawName::Number(number) => format!("%{number}"),
        RawName::Name(name) => format!("%{}", String::from_utf8_lossy(name)),
    }
}
