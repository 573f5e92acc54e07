//! Types.

use backedge_ir::{FloatKind, FunctionType, Type, TypeData};
use smallvec::SmallVec;

use super::tokens::decimal;
use super::{MAX_NESTING, Parser, Reference};
use crate::error::Parsed;

const MAX_INT_WIDTH: u64 = 1 << 23;

/// Whether a type starts with this word.
pub(super) fn is_type_word(word: &[u8]) -> bool {
    matches!(word, [b'i', b'0'..=b'9', ..] | b"ptr" | b"void" | b"label" | b"metadata" | b"token")
        || matches!(word, b"target" | b"x86_amx" | b"x86_mmx")
        || FloatKind::from_name(word).is_some()
}

impl Parser<'_> {
    #[inline]
    pub fn ty(&mut self) -> Parsed<Type> {
        let (ty, length) = match self.text[self.at..] {
            [b'p', b't', b'r', b' ' | b',', ..] => (Type::PTR, 3),
            [b'i', b'3', b'2', b' ' | b',', ..] => (Type::I32, 3),
            [b'i', b'6', b'4', b' ' | b',', ..] => (Type::I64, 3),
            [b'i', b'8', b' ' | b',', ..] => (Type::I8, 2),
            [b'i', b'1', b' ', ..] => (Type::I1, 2),
            [b'i', b'1', b'6', b' ' | b',', ..] => (Type::I16, 3),
            [b'v', b'o', b'i', b'd', b' ', ..] => (Type::VOID, 4),
            _ => {
                let ty = self.nested(Self::base_type)?;
                return self.type_suffixes(ty);
            }
        };
        self.advance(length);
        if matches!(self.peek(), b'*' | b'(' | b'a') { self.type_suffixes(ty) } else { Ok(ty) }
    }

    fn type_suffixes(&mut self, mut ty: Type) -> Parsed<Type> {
        loop {
            if let Some(space) = self.address_space()? {
                if ty != Type::PTR {
                    self.needs_reprint = true;
                    self.expect(b'*')?;
                }
                ty = self.module.pointer_type(space);
            } else if self.eat(b'*') {
                self.needs_reprint = true;
                ty = Type::PTR;
            } else if self.peek() == b'(' {
                if matches!(self.module.type_data(ty), TypeData::Function(_) | TypeData::Label | TypeData::Metadata) {
                    return self.fail("a function cannot return this type");
                }
                let signature = self.nested(|parser| parser.signature(ty, |_| Ok(())))?;
                ty = self.module.intern_type(&TypeData::Function(signature));
            } else {
                return Ok(ty);
            }
        }
    }

    /// A list of parameters. `rest` reads what follows the type of each.
    pub fn signature(&mut self, result: Type, mut rest: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<FunctionType> {
        let mut signature = FunctionType { result, parameters: SmallVec::new(), variadic: false };
        self.expect(b'(')?;
        self.list(b')', |parser| {
            if signature.variadic {
                return parser.expected("`)`");
            }
            signature.variadic = parser.eat_ellipsis();
            if !signature.variadic {
                signature.parameters.push(parser.value_type()?);
                rest(parser)?;
            }
            Ok(())
        })?;
        Ok(signature)
    }

    /// A type that a value can have.
    #[inline(always)]
    pub fn value_type(&mut self) -> Parsed<Type> {
        // All that can continue a type starts with `a`, `*` or `(`.
        let ends_type = |next: u8| (next >= b'0' && next != b'a' && next != b';') || next == b'%';
        match () {
            () if self.eat_phrase("ptr ", ends_type) => Ok(Type::PTR),
            () if self.eat_phrase("i32 ", ends_type) => Ok(Type::I32),
            () if self.eat_phrase("i64 ", ends_type) => Ok(Type::I64),
            () => self.any_value_type(),
        }
    }

    fn any_value_type(&mut self) -> Parsed<Type> {
        let (at, ty) = (self.at, self.ty()?);
        let is_common = matches!(ty, Type::PTR | Type::I1 | Type::I8 | Type::I32 | Type::I64);
        if !is_common && matches!(self.module.type_data(ty), TypeData::Void | TypeData::Function(_)) {
            self.at = at;
            return self.fail("no value can have this type");
        }
        Ok(ty)
    }

    fn member_type(&mut self) -> Parsed<Type> {
        let (at, ty) = (self.at, self.value_type()?);
        if matches!(ty, Type::LABEL | Type::METADATA | Type::TOKEN) {
            self.at = at;
            return self.fail("this type cannot be part of another");
        }
        Ok(ty)
    }

    fn base_type(&mut self) -> Parsed<Type> {
        let data = match self.peek() {
            b'%' => return self.named_type(),
            b'{' => self.struct_body(false)?,
            b'[' => {
                self.advance(1);
                let length = self.number()?;
                self.expect_word("x")?;
                let element = self.member_type()?;
                self.expect(b']')?;
                TypeData::Array { length, element }
            }
            b'<' => {
                self.advance(1);
                let data = if self.peek() == b'{' { self.struct_body(true)? } else { self.vector_body()? };
                self.expect(b'>')?;
                data
            }
            _ if self.eat_word("void") => return Ok(Type::VOID),
            _ if self.eat_word("target") => self.target_type()?,
            _ => self.keyword("a type", |word| match word {
                b"ptr" => Some(TypeData::Pointer(0)),
                b"label" => Some(TypeData::Label),
                b"metadata" => Some(TypeData::Metadata),
                b"token" => Some(TypeData::Token),
                b"x86_amx" => Some(TypeData::X86Amx),
                b"x86_mmx" => Some(TypeData::X86Mmx),
                [b'i', digits @ ..] => decimal(digits)
                    .filter(|width| (1..=MAX_INT_WIDTH).contains(width))
                    .map(|it| TypeData::Int(it as u32)),
                _ => FloatKind::from_name(word).map(TypeData::Float),
            })?,
        };
        Ok(self.module.intern_type(&data))
    }

    fn named_type(&mut self) -> Parsed<Type> {
        let (at, name) = (self.at, self.identifier(b'%')?);
        let ty = self.module.intern_type(&TypeData::Named(name));
        match self.module.type_definition(ty) {
            // A name for anything but a struct is only an abbreviation.
            Some(Some(body)) if !matches!(self.module.type_data(body), TypeData::Struct { .. }) => return Ok(body),
            Some(_) => {}
            None => self.refer(at, Reference::Type(ty))?,
        }
        Ok(ty)
    }

    fn struct_body(&mut self, packed: bool) -> Parsed<TypeData> {
        let mut fields = SmallVec::new();
        self.expect(b'{')?;
        self.list(b'}', |parser| parser.member_type().map(|field| fields.push(field)))?;
        Ok(TypeData::Struct { packed, fields })
    }

    fn vector_body(&mut self) -> Parsed<TypeData> {
        let scalable = self.eat_word("vscale");
        if scalable {
            self.expect_word("x")?;
        }
        let (at, length) = (self.at, self.number()?);
        self.expect_word("x")?;
        let element = self.ty()?;
        let is_lane = matches!(
            self.module.type_data(element),
            TypeData::Int(_) | TypeData::Float(_) | TypeData::Pointer(_) | TypeData::Target { .. }
        );
        if length == 0 || !is_lane {
            self.at = at;
            return self.fail("a vector holds one or more integers, floats or pointers");
        }
        Ok(TypeData::Vector { length, scalable, element })
    }

    fn target_type(&mut self) -> Parsed<TypeData> {
        self.expect(b'(')?;
        let (name, mut types, mut numbers) = (self.string_symbol()?, Vec::new(), Vec::new());
        while self.eat(b',') {
            if self.peek().is_ascii_digit() { numbers.push(self.number()?) } else { types.push(self.ty()?) }
        }
        self.expect(b')')?;
        Ok(TypeData::Target { name, types: types.into(), numbers: numbers.into() })
    }
}

/// Measures how deeply types nest once names are looked through, so that later recursion over them is bounded.
#[derive(Default)]
pub(super) struct TypeDepths(rustc_hash::FxHashMap<Type, u32>);

impl TypeDepths {
    /// The depth of `ty`. `None` if it, `above` levels down, passes the limit, as one that contains itself does.
    pub fn measure(&mut self, module: &backedge_ir::Module, ty: Type, above: u32) -> Option<u32> {
        let members = match module.structure(ty) {
            TypeData::Struct { fields, .. } => &fields[..],
            TypeData::Array { element, .. } => std::slice::from_ref(element),
            _ => return Some(0),
        };
        let depth = match self.0.get(&ty) {
            Some(&depth) => depth,
            None if above == MAX_NESTING => return None,
            None => 1 + members.iter().try_fold(0, |most, &it| Some(self.measure(module, it, above + 1)?.max(most)))?,
        };
        self.0.insert(ty, depth);
        (above + depth <= MAX_NESTING).then_some(depth)
    }
}
