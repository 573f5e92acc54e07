//! Instructions, apart from calls.

use backedge_ir::{
    Access, Align, AllocaRole, AtomicOrdering, BinaryOp, CastOp, Flags, FloatPredicate, Indices, IntPredicate, Op,
    RmwOp, SyncScope, Tail, Type, Value,
};
use smallvec::SmallVec;

use super::body::{BodyParser, Parts};
use crate::error::{Fault, Parsed};

/// Whether an instruction can start with this word.
pub(super) fn is_opcode(word: &[u8]) -> bool {
    const OTHERS: &str = "fneg icmp fcmp select phi freeze alloca load store getelementptr fence cmpxchg atomicrmw \
        extractelement insertelement shufflevector extractvalue insertvalue call va_arg landingpad catchpad cleanuppad \
        ret br switch indirectbr invoke callbr resume catchswitch catchret cleanupret unreachable";
    matches!(word, b"store" | b"call" | b"br" | b"ret" | b"invoke" | b"unreachable" | b"switch")
        || BinaryOp::from_name(word).is_some()
        || CastOp::from_name(word).is_some()
        || Tail::from_name(word).is_some()
        || OTHERS.split(' ').any(|other| other.as_bytes() == word)
}

/// Whether the text starts with one of the commonest opcodes that give no value.
#[inline(always)]
pub(super) fn is_common_opcode(text: &[u8]) -> bool {
    ["store ", "call ", "br ", "ret ", "tail ", "invoke ", "switch "]
        .iter()
        .any(|word| text.starts_with(word.as_bytes()))
}

impl BodyParser<'_, '_> {
    /// `None` for the call of a debug intrinsic, which becomes a record.
    #[inline]
    pub fn instruction(&mut self) -> Parsed<Option<Parts>> {
        let at = self.parser.at;
        let parts = match self.parser.word() {
            b"load" => self.load_or_store(true)?,
            b"store" => self.load_or_store(false)?,
            b"br" => self.branch()?,
            b"call" => return self.call(Op::Call, None),
            b"invoke" => return self.call(Op::Invoke, None),
            b"callbr" => return self.call(Op::CallBr, None),
            b"getelementptr" => self.computation(at, Op::Gep(Type::VOID))?,
            b"icmp" => self.two_of_one_type(Op::ICmp(IntPredicate::Eq))?,
            b"fcmp" => self.two_of_one_type(Op::FCmp(FloatPredicate::True))?,
            b"alloca" => self.alloca()?,
            b"phi" => self.phi()?,
            b"select" => self.computation(at, Op::Select)?,
            b"fneg" => self.computation(at, Op::FNeg)?,
            b"freeze" => self.computation(at, Op::Freeze)?,
            b"extractelement" => self.computation(at, Op::ExtractElement)?,
            b"insertelement" => self.computation(at, Op::InsertElement)?,
            b"shufflevector" => self.computation(at, Op::ShuffleVector)?,
            b"extractvalue" => {
                let aggregate = self.typed_operand()?;
                let (indices, member) = self.indices(aggregate)?;
                Parts::new(Op::ExtractValue(indices), member)
            }
            b"insertvalue" => {
                let aggregate = self.typed_operands(2)?[0];
                Parts::new(Op::InsertValue(self.indices(aggregate)?.0), aggregate)
            }
            b"ret" => {
                let ty = self.parser.ty()?;
                if ty != Type::VOID {
                    self.operand(ty)?;
                }
                Parts::new(Op::Return, Type::VOID)
            }
            b"switch" => self.switch()?,
            b"unreachable" => Parts::new(Op::Unreachable, Type::VOID),
            word => {
                if let Some(op) = BinaryOp::from_name(word) {
                    self.two_of_one_type(Op::Binary(op))?
                } else if let Some(op) = CastOp::from_name(word) {
                    let flags = self.parser.flags();
                    self.typed_operand().and_then(|_| self.parser.expect_word("to"))?;
                    Parts { flags, ..Parts::new(Op::Cast(op), self.parser.value_type()?) }
                } else if let Some(tail) = Tail::from_name(word) {
                    return self.parser.expect_word("call").and_then(|()| self.call(Op::Call, Some(tail)));
                } else {
                    self.rare_instruction(at, word)?
                }
            }
        };
        Ok(Some(parts))
    }

    fn rare_instruction(&mut self, at: usize, word: &[u8]) -> Parsed<Parts> {
        let void = |op| Parts::new(op, Type::VOID);
        Ok(match word {
            b"fence" => {
                let (scope, ordering) = self.scope_and_ordering()?;
                void(Op::Fence(ordering, scope))
            }
            b"cmpxchg" | b"atomicrmw" => self.read_modify_write(word == b"cmpxchg")?,
            b"va_arg" => {
                self.typed_operand().and_then(|_| self.parser.expect(b','))?;
                Parts::new(Op::VaArg, self.parser.value_type()?)
            }
            b"indirectbr" => {
                self.typed_operand().and_then(|_| self.parser.expect(b','))?;
                self.list(b'[', b']', Self::label)?;
                void(Op::IndirectBr)
            }
            b"resume" => self.typed_operand().map(|_| void(Op::Resume))?,
            b"landingpad" => {
                let (ty, cleanup) = (self.parser.value_type()?, self.parser.eat_word("cleanup"));
                while self.parser.eat_word("catch") || self.parser.eat_word("filter") {
                    self.typed_operand()?;
                }
                Parts::new(Op::LandingPad { cleanup }, ty)
            }
            b"catchpad" | b"cleanuppad" => {
                self.pad_operand("within")?;
                self.list(b'[', b']', |body| body.argument(false).map(drop))?;
                Parts::new(if word == b"catchpad" { Op::CatchPad } else { Op::CleanupPad }, Type::TOKEN)
            }
            b"catchswitch" => {
                self.pad_operand("within")?;
                self.list(b'[', b']', Self::label)?;
                Parts::new(Op::CatchSwitch { has_unwind_target: self.unwind_target()? }, Type::TOKEN)
            }
            b"catchret" => {
                self.pad_operand("from").and_then(|()| self.parser.expect_word("to"))?;
                self.label().map(|()| void(Op::CatchRet))?
            }
            b"cleanupret" => {
                self.pad_operand("from").and_then(|()| self.unwind_target()).map(|_| void(Op::CleanupRet))?
            }
            _ if self.parser.peek() == b':' || at >= self.parser.text.len() => {
                return Err(Fault::new(at, "the block before this has no terminator, such as `br` or `ret`"));
            }
            _ => return Err(Fault::new(at, "expected an instruction")),
        })
    }

    #[inline]
    pub fn operand(&mut self, ty: Type) -> Parsed<Value> {
        let value = self.value(ty)?;
        self.operands.push(value);
        Ok(value)
    }

    #[inline]
    pub fn typed_operand(&mut self) -> Parsed<Type> {
        let ty = self.parser.value_type()?;
        self.operand(ty).map(|_| ty)
    }

    fn typed_operands(&mut self, count: usize) -> Parsed<SmallVec<[Type; 3]>> {
        let each = |position| {
            if position > 0 {
                self.parser.expect(b',')?;
            }
            self.typed_operand()
        };
        (0..count).map(each).collect()
    }

    /// `label %name`
    #[inline]
    pub fn label(&mut self) -> Parsed<()> {
        self.parser.expect_word("label").and_then(|()| self.block_name())
    }

    fn pad_operand(&mut self, keyword: &str) -> Parsed<()> {
        self.parser.expect_word(keyword).and_then(|()| self.operand(Type::TOKEN).map(drop))
    }

    /// `unwind label %name`, or `unwind to caller`, which gives false.
    fn unwind_target(&mut self) -> Parsed<bool> {
        self.parser.expect_word("unwind")?;
        if self.parser.eat_word("to") {
            self.parser.expect_word("caller").map(|()| false)
        } else {
            self.label().map(|()| true)
        }
    }

    /// An operation whose operands each have a type, and decide that of the result.
    fn computation(&mut self, at: usize, mut op: Op) -> Parsed<Parts> {
        let flags = self.parser.flags();
        if let Op::Gep(source) = &mut op {
            *source = self.parser.ty()?;
            self.parser.expect(b',')?;
        }
        let mut operands: SmallVec<[(Value, Type); 4]> = SmallVec::new();
        while operands.is_empty() || self.parser.eat_operand_comma() {
            let ty = self.parser.value_type()?;
            operands.push((self.operand(ty)?, ty));
        }
        let ty = self
            .parser
            .result_type(op, &operands)
            .ok_or_else(|| Fault::new(at, "this has the wrong number of operands"))?;
        Ok(Parts { flags, ..Parts::new(op, ty) })
    }

    fn two_of_one_type(&mut self, mut op: Op) -> Parsed<Parts> {
        let flags = self.parser.flags();
        self.parser.predicate(&mut op)?;
        let ty = self.typed_operand()?;
        self.parser.expect(b',')?;
        self.operand(ty)?;
        let result = if matches!(op, Op::Binary(_)) { ty } else { self.parser.module.shaped_like(ty, Type::I1) };
        Ok(Parts { flags, ..Parts::new(op, result) })
    }

    fn indices(&mut self, aggregate: Type) -> Parsed<(Indices, Type)> {
        let (module, at) = (self.parser.module, self.parser.at);
        let mut indices: SmallVec<[u32; 4]> = SmallVec::new();
        while self.parser.eat_operand_comma() {
            indices.push(self.parser.number()?);
        }
        let member = module.nested_member_type(aggregate, &indices).filter(|_| !indices.is_empty());
        Ok((
            module.intern_indices(&indices),
            member.ok_or_else(|| Fault::new(at, "these indices do not fit the type"))?,
        ))
    }

    fn phi(&mut self) -> Parsed<Parts> {
        let (flags, ty): (Flags, _) = (self.parser.flags(), self.parser.value_type()?);
        let mut has_more = self.parser.peek() == b'[';
        while has_more {
            self.parser.expect(b'[')?;
            self.operand(ty)?;
            self.parser.expect(b',')?;
            self.block_name()?;
            self.parser.expect(b']')?;
            has_more = self.parser.eat_operand_comma();
        }
        Ok(Parts { flags, ..Parts::new(Op::Phi, ty) })
    }

    fn branch(&mut self) -> Parsed<Parts> {
        if self.parser.eat_word("label") {
            return self.block_name().map(|()| Parts::new(Op::Jump, Type::VOID));
        }
        self.typed_operand()?;
        for _ in 0..2 {
            self.parser.expect(b',')?;
            self.label()?;
        }
        Ok(Parts::new(Op::Branch, Type::VOID))
    }

    fn switch(&mut self) -> Parsed<Parts> {
        loop {
            self.typed_operand()?;
            self.parser.expect(b',')?;
            self.label()?;
            if self.blocks.len() == 1 {
                self.parser.expect(b'[')?;
            }
            if self.parser.eat(b']') {
                return Ok(Parts::new(Op::Switch, Type::VOID));
            }
        }
    }

    fn alloca(&mut self) -> Parsed<Parts> {
        let module = self.parser.module;
        let role = match () {
            () if self.parser.eat_word("inalloca") => AllocaRole::InAlloca,
            () if self.parser.eat_word("swifterror") => AllocaRole::SwiftError,
            () => AllocaRole::Plain,
        };
        let allocated = self.parser.value_type()?;
        let (mut align, mut space) = (None, 0);
        while self.parser.eat_operand_comma() {
            if self.parser.eat_word("align") {
                align = Some(self.parser.alignment()?);
            } else if let Some(written) = self.parser.address_space()? {
                space = written;
            } else if self.operands.is_empty() {
                self.typed_operand()?;
            } else {
                return self.parser.expected("`align` or `addrspace`");
            }
        }
        if self.operands.is_empty() {
            self.operands.push(module.const_signed(Type::I32, 1));
        }
        let op = Op::Alloca { allocated, align: align.unwrap_or_else(|| module.abi_align(allocated)), role };
        Ok(Parts { implicit_align: align.is_none(), ..Parts::new(op, module.pointer_type(space)) })
    }

    #[inline]
    fn load_or_store(&mut self, is_load: bool) -> Parsed<Parts> {
        let (atomic, volatile) = (self.parser.eat_word("atomic"), self.parser.eat_word("volatile"));
        let ty = self.parser.value_type()?;
        if !is_load {
            self.operand(ty)?;
        }
        self.parser.expect(b',').and_then(|()| self.typed_operand())?;
        let (scope, ordering) =
            if atomic { self.scope_and_ordering()? } else { (SyncScope::SYSTEM, AtomicOrdering::NotAtomic) };
        let written = self.trailing_align()?;
        let access =
            Access { align: written.unwrap_or_else(|| self.parser.module.abi_align(ty)), volatile, ordering, scope };
        let parts = if is_load { Parts::new(Op::Load(access), ty) } else { Parts::new(Op::Store(access), Type::VOID) };
        Ok(Parts { implicit_align: written.is_none(), ..parts })
    }

    fn read_modify_write(&mut self, is_compare_exchange: bool) -> Parsed<Parts> {
        let module = self.parser.module;
        let weak = is_compare_exchange && self.parser.eat_word("weak");
        let volatile = self.parser.eat_word("volatile");
        let rmw = (!is_compare_exchange).then(|| self.parser.keyword("an operation", RmwOp::from_name)).transpose()?;
        let ty = self.typed_operands(if is_compare_exchange { 3 } else { 2 })?[1];
        let (scope, ordering) = self.scope_and_ordering()?;
        let failure = if is_compare_exchange { self.ordering()? } else { ordering };
        let written = self.trailing_align()?;
        let align = written.unwrap_or_else(|| Align::covering(module.store_size(ty).unwrap_or(1)));
        let access = Access { align, volatile, ordering, scope };
        let parts = match rmw {
            Some(rmw) => Parts::new(Op::AtomicRmw(rmw, access), ty),
            None => Parts::new(Op::CmpXchg { access, failure, weak }, module.struct_type(&[ty, Type::I1])),
        };
        Ok(Parts { implicit_align: written.is_none(), ..parts })
    }

    #[inline]
    fn trailing_align(&mut self) -> Parsed<Option<Align>> {
        self.parser.eat_comma_and("align").then(|| self.parser.alignment()).transpose()
    }

    fn scope_and_ordering(&mut self) -> Parsed<(SyncScope, AtomicOrdering)> {
        let mut scope = SyncScope::SYSTEM;
        if self.parser.eat_word("syncscope") {
            let (at, name) = (self.parser.at, self.parser.in_parentheses(|parser| parser.string_symbol())?);
            scope = self
                .parser
                .module
                .intern_sync_scope(name)
                .ok_or_else(|| Fault::new(at, "there are too many scopes"))?;
        }
        Ok((scope, self.ordering()?))
    }

    fn ordering(&mut self) -> Parsed<AtomicOrdering> {
        let from_name = |word: &[u8]| AtomicOrdering::from_name(word).filter(|&it| it != AtomicOrdering::NotAtomic);
        self.parser.keyword("an ordering such as `seq_cst`", from_name)
    }
}
