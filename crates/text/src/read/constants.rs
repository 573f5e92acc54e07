//! Constants and constant expressions.

use backedge_ir::{
    BinaryOp, CastOp, Constant, ConstantExpression, FloatPredicate, GlobalId, InRange, InlineAssembly, IntPredicate,
    Op, Type, TypeData, Value, check_operand_types,
};
use num_bigint::BigInt;
use smallvec::SmallVec;

use super::tokens::decimal;
use super::{Parser, Reference};
use crate::error::{Fault, Parsed};
use crate::spelling::{is_word_byte, unescape};
use crate::{describe_type, floats};

/// Converting a longer decimal literal would take time that grows with its square.
const MAX_LITERAL_DIGITS: usize = 100_000;

/// Whether a value starts with this word, where an attribute could also stand.
pub(super) fn is_value_word(word: &[u8]) -> bool {
    matches!(word, b"null" | b"true" | b"false" | b"undef" | b"poison" | b"zeroinitializer" | b"none" | b"c" | b"asm")
        || matches!(word, b"splat" | b"blockaddress" | b"dso_local_equivalent" | b"no_cfi" | b"ptrauth")
        || matches!(word, [b'u' | b's', b'0', b'x', ..])
        || expression_op(word).is_some()
}

/// The operation of an expression, with a stand-in for what its keyword does not tell.
fn expression_op(word: &[u8]) -> Option<Op> {
    Some(match word {
        b"getelementptr" => Op::Gep(Type::VOID),
        b"icmp" => Op::ICmp(IntPredicate::Eq),
        b"fcmp" => Op::FCmp(FloatPredicate::True),
        b"select" => Op::Select,
        b"fneg" => Op::FNeg,
        b"extractelement" => Op::ExtractElement,
        b"insertelement" => Op::InsertElement,
        b"shufflevector" => Op::ShuffleVector,
        _ => return CastOp::from_name(word).map(Op::Cast).or_else(|| BinaryOp::from_name(word).map(Op::Binary)),
    })
}

impl Parser<'_> {
    pub fn typed_constant(&mut self) -> Parsed<Value> {
        let ty = self.value_type()?;
        self.constant(ty)
    }

    #[inline]
    pub fn constant(&mut self, ty: Type) -> Parsed<Value> {
        match self.peek() {
            b'0'..=b'9' | b'-' | b'+' => self.numeric_literal(ty),
            b'@' => Ok(self.module.intern_constant(ty, &Constant::Global(self.global_reference(ty)?))),
            _ => self.nested(|parser| parser.other_constant(ty)),
        }
    }

    pub fn global_reference(&mut self, pointer: Type) -> Parsed<GlobalId> {
        let (at, id) = (self.at, self.module.global_id(self.identifier(b'@')?));
        self.refer(at, Reference::Global(id, pointer))?;
        Ok(id)
    }

    #[cold]
    fn mismatch<T>(&self, at: usize, ty: Type) -> Parsed<T> {
        Err(Fault::new(at, format!("this is not a constant of type {}", describe_type(self.module, ty))))
    }

    #[inline]
    fn numeric_literal(&mut self, ty: Type) -> Parsed<Value> {
        if let (length @ 1.., Some(number)) = self.digits(0)
            && matches!(self.byte(length), b',' | b'\n' | b')' | b' ')
            && matches!(ty, Type::I8 | Type::I16 | Type::I32 | Type::I64)
        {
            self.advance(length);
            return Ok(self.module.const_signed(ty, number.into()));
        }
        self.any_numeric_literal(ty)
    }

    fn any_numeric_literal(&mut self, ty: Type) -> Parsed<Value> {
        let literal = self.run(0, |byte| is_word_byte(byte) || matches!(byte, b'.' | b'-' | b'+'));
        if literal.len() > MAX_LITERAL_DIGITS {
            return self.fail(format!("this number has more than {MAX_LITERAL_DIGITS} digits"));
        }
        let module = self.module;
        let value = match (module.type_data(ty), literal) {
            (TypeData::Int(_), [b'-', digits @ ..])
                if let Some(number) = decimal(digits).filter(|_| !digits.is_empty()) =>
            {
                Some(module.const_signed(ty, -i128::from(number)))
            }
            (TypeData::Int(_), _) if let Some(number) = decimal(literal) => {
                Some(module.const_signed(ty, number.into()))
            }
            (TypeData::Int(_), [sign @ (b'u' | b's'), b'0', b'x', digits @ ..]) => {
                // A signed one is as wide as its highest set bit, which is therefore its sign.
                let signed = |number: BigInt| &number - (BigInt::from(number.bits().min(1)) << number.bits());
                BigInt::parse_bytes(digits, 16)
                    .map(|it| module.const_big(ty, &if *sign == b's' { signed(it) } else { it }))
            }
            (TypeData::Int(_), _) => BigInt::parse_bytes(literal, 10).map(|number| module.const_big(ty, &number)),
            (&TypeData::Float(kind), _) => {
                floats::parse(&String::from_utf8_lossy(literal), kind).map(|bits| module.const_float(ty, bits))
            }
            _ => None,
        };
        let Some(value) = value else { return self.mismatch(self.at, ty) };
        self.advance(literal.len());
        Ok(value)
    }

    fn other_constant(&mut self, ty: Type) -> Parsed<Value> {
        let (module, at) = (self.module, self.at);
        if matches!(self.peek(), b'[' | b'{' | b'<') {
            return self.aggregate(ty);
        }
        if matches!(self.peek_word(), [b'u' | b's', b'0', b'x', ..]) {
            return self.numeric_literal(ty);
        }
        if self.peek() == b'c' && self.byte(1) == b'"' {
            let bytes = unescape(self.quoted_after(1)?);
            if *module.type_data(ty) != (TypeData::Array { length: bytes.len() as u64, element: Type::I8 }) {
                return self.mismatch(at, ty);
            }
            return Ok(module.intern_constant(ty, &Constant::Bytes(module.symbol(&bytes))));
        }
        let is_pointer = module.is_pointer(ty);
        let constant = match self.word() {
            b"true" if ty == Type::I1 => return Ok(Value::TRUE),
            b"false" if ty == Type::I1 => return Ok(Value::FALSE),
            _ if matches!(ty, Type::LABEL | Type::METADATA) => return self.mismatch(at, ty),
            b"null" if is_pointer => Constant::Zero,
            b"none" if ty == Type::TOKEN => Constant::Zero,
            b"zeroinitializer" => return Ok(module.const_zero(ty)),
            b"undef" => Constant::Undef,
            b"poison" => Constant::Poison,
            b"splat" if module.is_vector(ty) => {
                self.expect(b'(')?;
                let element = self.member(module.scalar_type(ty))?;
                self.expect(b')')?;
                return Ok(module.const_splat(ty, element));
            }
            b"blockaddress" if is_pointer => {
                self.needs_reprint = true;
                self.expect(b'(')?;
                let function = self.global_reference(ty)?;
                self.expect(b',')?;
                let label = self.identifier(b'%')?;
                self.expect(b')')?;
                Constant::BlockAddress { function, label }
            }
            b"dso_local_equivalent" => Constant::DsoLocalEquivalent(self.global_reference(ty)?),
            b"no_cfi" => Constant::NoCfi(self.global_reference(ty)?),
            b"ptrauth" if is_pointer => {
                let mut operands = Vec::new();
                self.expect(b'(')?;
                self.list(b')', |parser| parser.typed_constant().map(|operand| operands.push(operand)))?;
                Constant::PointerAuthentication(operands.into())
            }
            b"asm" if is_pointer => self.inline_assembly()?,
            word => match expression_op(word) {
                Some(op) => self.expression(op, ty, at)?,
                None if is_value_word(word) => return self.mismatch(at, ty),
                None => return Err(Fault::new(at, "expected a value")),
            },
        };
        Ok(module.intern_constant(ty, &constant))
    }

    fn inline_assembly(&mut self) -> Parsed<Constant> {
        let mut options = Vec::new();
        while self.peek().is_ascii_lowercase() {
            options.push(self.module.symbol(self.word()));
        }
        let code = self.string_symbol()?;
        self.expect(b',')?;
        let constraints = self.string_symbol()?;
        Ok(Constant::InlineAssembly(Box::new(InlineAssembly { options: options.into(), code, constraints })))
    }

    /// A typed constant that must have this type.
    fn member(&mut self, wanted: Type) -> Parsed<Value> {
        let at = self.at;
        if self.ty()? == wanted { self.constant(wanted) } else { self.mismatch(at, wanted) }
    }

    fn aggregate(&mut self, ty: Type) -> Parsed<Value> {
        let (module, at) = (self.module, self.at);
        let brackets: &[u8] = match module.structure(ty) {
            TypeData::Array { .. } => b"[]",
            TypeData::Vector { scalable: false, .. } => b"<>",
            TypeData::Struct { packed: false, .. } => b"{}",
            TypeData::Struct { packed: true, .. } => b"<{}>",
            _ => return self.mismatch(at, ty),
        };
        let (opening, closing) = brackets.split_at(brackets.len() / 2);
        opening.iter().try_for_each(|&bracket| self.expect(bracket))?;
        let mut members: SmallVec<[Value; 16]> = SmallVec::new();
        self.list(closing[0], |parser| match module.member_type(ty, members.len() as u64) {
            Some(member) => parser.member(member).map(|value| members.push(value)),
            None => parser.mismatch(at, ty),
        })?;
        closing[1..].iter().try_for_each(|&bracket| self.expect(bracket))?;
        match module.structure(ty) {
            _ if module.member_count(ty) != Some(members.len() as u64) => self.mismatch(at, ty),
            // LLVM reads `[]` as poison, whatever that means for no bytes.
            TypeData::Array { length: 0, .. } => Ok(module.intern_constant(ty, &Constant::Aggregate(Box::new([])))),
            _ => Ok(module.const_aggregate(ty, &members)),
        }
    }

    fn expression(&mut self, mut op: Op, ty: Type, at: usize) -> Parsed<Constant> {
        let module = self.module;
        let flags = self.flags();
        self.predicate(&mut op)?;
        let mut in_range = None;
        if self.eat_word("inrange") {
            self.expect(b'(')?;
            let start = self.signed_number()?;
            self.expect(b',')?;
            in_range = Some(InRange::Bytes(start, self.signed_number()?));
            self.expect(b')')?;
        }
        self.expect(b'(')?;
        if let Op::Gep(source) = &mut op {
            *source = self.ty()?;
            self.expect(b',')?;
        }
        let mut operands: SmallVec<[(Value, Type); 4]> = SmallVec::new();
        while operands.is_empty() || self.eat(b',') {
            if self.eat_word("inrange") {
                in_range = Some(InRange::Operand(operands.len()));
            }
            let operand = self.typed_constant()?;
            operands.push((operand, module.constant_type(operand)));
        }
        let result = match op {
            Op::Cast(_) if operands.len() == 1 => self.expect_word("to").and_then(|()| self.value_type())?,
            _ => self
                .result_type(op, &operands)
                .ok_or_else(|| Fault::new(at, "this has the wrong number of operands"))?,
        };
        self.expect(b')')?;
        if result != ty {
            return self.mismatch(at, ty);
        }
        check_operand_types(module, op, ty, &operands).map_err(|message| Fault::new(at, message))?;
        let operands = operands.iter().map(|operand| operand.0).collect();
        Ok(Constant::Expression(Box::new(ConstantExpression { op, flags, operands, in_range })))
    }

    /// Reads the predicate of a comparison into it.
    #[inline]
    pub fn predicate(&mut self, op: &mut Op) -> Parsed<()> {
        match op {
            Op::ICmp(predicate) => *predicate = self.keyword("a predicate such as `eq`", IntPredicate::from_name)?,
            Op::FCmp(predicate) => *predicate = self.keyword("a predicate such as `oeq`", FloatPredicate::from_name)?,
            _ => {}
        }
        Ok(())
    }

    /// The type of an operation that its operands decide, if it has the right number of them.
    #[inline]
    pub fn result_type(&self, op: Op, operands: &[(Value, Type)]) -> Option<Type> {
        let module = self.module;
        Some(match (op, operands) {
            (Op::Binary(_), &[(_, ty), _]) | (Op::FNeg | Op::Freeze, &[(_, ty)]) => ty,
            (Op::Select, &[_, (_, ty), _]) | (Op::InsertElement, &[(_, ty), _, _]) => ty,
            (Op::ICmp(_) | Op::FCmp(_), &[(_, ty), _]) => module.shaped_like(ty, Type::I1),
            (Op::ExtractElement, &[(_, vector), _]) => module.scalar_type(vector),
            (Op::ShuffleVector, &[(_, vector), _, (_, mask)]) => module.shaped_like(mask, module.scalar_type(vector)),
            (Op::Gep(_), [(_, base), indices @ ..]) => module.gep_type(*base, indices.iter().map(|index| index.1)),
            _ => return None,
        })
    }
}
