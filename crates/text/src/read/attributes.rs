//! Attributes and calling conventions. An unknown attribute is any word that cannot be what follows the attributes.

use backedge_ir::{Attr, AttrSet, AttrValue, Attribute, Symbol};
use smallvec::SmallVec;

use super::constants::is_value_word;
use super::globals::is_no_attribute;
use super::types::is_type_word;
use super::{Parser, scan};
use crate::attribute_values;
use crate::error::Parsed;
use crate::keywords::Keyword;

const MAX_REPEATED_BYTES: usize = 128;

type AttributeList = SmallVec<[Attribute; 6]>;

/// The attributes of a function, before its groups have been looked up.
#[derive(Default)]
pub(super) struct FunctionAttributes {
    pub own: Vec<Attribute>,
    pub groups: SmallVec<[u32; 1]>,
}

impl FunctionAttributes {
    /// LLVM ignores a group that is not defined.
    pub fn resolve(&self, module: &backedge_ir::Module) -> AttrSet {
        let mut groups = self.groups.iter().filter_map(|number| module.attribute_groups.get(number).copied());
        if self.own.is_empty() && self.groups.len() <= 1 {
            return groups.next().unwrap_or_default();
        }
        let all = self.own.iter().chain(groups.flat_map(|group| module.attributes(group)));
        module.intern_attributes(&all.copied().collect::<AttributeList>())
    }
}

impl Parser<'_> {
    pub fn calling_convention(&mut self) -> Parsed<Option<Symbol>> {
        let word = self.peek_word();
        let is_family = [&b"ptx_"[..], b"spir_", b"amdgpu_", b"aarch64_"].iter().any(|prefix| word.starts_with(prefix));
        if !word.ends_with(b"cc") && !matches!(word, [b'c', b'c', b'0'..=b'9', ..]) && !is_family {
            return Ok(None);
        }
        self.advance(word.len());
        let text = match word {
            b"ccc" => return Ok(None),
            b"cc" => format!("cc{}", self.number::<u32>()?).into_bytes(),
            _ if self.peek() == b'(' => [word, b"(", &self.parenthesized()?, b")"].concat(),
            _ => return Ok(Some(self.module.symbol(word))),
        };
        Ok(Some(self.module.symbol(&text)))
    }

    /// The attributes before a result type.
    #[inline]
    pub fn result_attributes(&mut self) -> Parsed<AttrSet> {
        self.value_attributes(|word| is_type_word(word) || word == b"addrspace")
    }

    /// The attributes after the type of a parameter or an argument.
    #[inline]
    pub fn parameter_attributes(&mut self) -> Parsed<AttrSet> {
        match self.text[self.at..] {
            [b'%' | b'@' | b'0'..=b'9', ..] => Ok(AttrSet::EMPTY),
            [b'n', b'o', b'u', b'n', b'd', b'e', b'f', b' ', b'%' | b'@' | b'0'..=b'9', ..] => {
                self.advance("noundef".len());
                Ok(AttrSet::NO_UNDEF)
            }
            [b'a'..=b'z', ..] => self.repeated_attributes(),
            _ => self.value_attributes(is_value_word),
        }
    }

    /// C++ and Rust give most pointers a long list of attributes, but have few different ones. So the text up to the
    /// name that follows is interned, and is parsed only once.
    fn repeated_attributes(&mut self) -> Parsed<AttrSet> {
        let (start, module) = (self.at, self.module);
        let window = &self.text[..self.text.len().min(start + MAX_REPEATED_BYTES)];
        let end = scan::next_of(window, start, *b"%,\n");
        let Some(end) = end.filter(|&end| window[end] == b'%' && window[end - 1] == b' ') else {
            return self.value_attributes(is_value_word);
        };
        let known = module.attributes_spelled(&window[start..end]);
        if let Some(&set) = known.get() {
            (self.at, self.previous_end) = (end, end - 1);
            return Ok(set);
        }
        let set = self.value_attributes(is_value_word)?;
        Ok(if (self.at, self.previous_end) == (end, end - 1) { *known.get_or_init(|| set) } else { set })
    }

    #[inline]
    fn value_attributes(&mut self, ends_them: impl Fn(&[u8]) -> bool) -> Parsed<AttrSet> {
        let mut list = AttributeList::new();
        while self.peek().is_ascii_lowercase() || self.peek() == b'"' {
            let word = self.peek_word();
            let known = Attr::from_name(word);
            if known.is_none() && ends_them(word) {
                break;
            }
            list.push(self.attribute(word, known)?);
        }
        Ok(if list.is_empty() { AttrSet::EMPTY } else { self.module.intern_attributes(&list) })
    }

    /// Reads function attributes into `attributes`, up to a word that `ends_them`.
    #[inline]
    pub fn function_attributes(
        &mut self,
        attributes: &mut FunctionAttributes,
        ends_them: impl Fn(&Self, &[u8]) -> bool,
    ) -> Parsed<()> {
        loop {
            match self.peek() {
                b'#' if self.byte(1).is_ascii_digit() => attributes.groups.push(self.number_after(1)?),
                b'"' => attributes.own.push(self.attribute(b"", None)?),
                b'a'..=b'z'
                    if let word = self.peek_word()
                        && !ends_them(self, word) =>
                {
                    attributes.own.push(self.attribute(word, Attr::from_name(word))?);
                }
                _ => return Ok(()),
            }
        }
    }

    /// Reads the attribute that starts with `word`, or a string attribute if that is empty.
    fn attribute(&mut self, word: &[u8], known: Option<Attr>) -> Parsed<Attribute> {
        if word.is_empty() {
            let key = self.string_symbol()?;
            return Ok(Attribute::String(key, self.eat(b'=').then(|| self.string_symbol()).transpose()?));
        }
        if known.is_none() && is_no_attribute(word) {
            return self.expected("an attribute");
        }
        self.advance(word.len());
        let value = match known {
            Some(Attr::Align | Attr::AlignStack) if self.peek() != b'(' => {
                self.eat(b'=');
                AttrValue::Int(self.alignment()?.bytes())
            }
            _ if self.peek() != b'(' => AttrValue::None,
            Some(Attr::Align | Attr::AlignStack) => AttrValue::Int(self.in_parentheses(Self::alignment)?.bytes()),
            Some(Attr::Dereferenceable | Attr::DereferenceableOrNull) => {
                self.in_parentheses(|parser| parser.number().map(AttrValue::Int))?
            }
            Some(
                Attr::ByVal | Attr::ByRef | Attr::StructRet | Attr::InAlloca | Attr::Preallocated | Attr::ElementType,
            ) => self.in_parentheses(|parser| parser.ty().map(AttrValue::Type))?,
            Some(Attr::Range) => self.in_parentheses(|parser| {
                let ty = parser.value_type()?;
                let start = parser.constant(ty)?;
                parser.expect(b',')?;
                Ok(AttrValue::Range(start, parser.constant(ty)?))
            })?,
            _ => {
                let text = self.parenthesized()?;
                let typed = known.and_then(|attr| attribute_values::read(self.module, attr, &text));
                typed.unwrap_or_else(|| AttrValue::Opaque(self.module.symbol(&text)))
            }
        };
        Ok(known
            .map_or_else(|| Attribute::Unknown(self.module.symbol(word), value), |attr| Attribute::Known(attr, value)))
    }

    pub fn in_parentheses<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect(b'(')?;
        let inside = parse(self)?;
        self.expect(b')')?;
        Ok(inside)
    }
}
