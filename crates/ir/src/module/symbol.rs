//! Interned byte strings. One that occurs in the input stays a slice of it.

use std::borrow::Cow;
use std::sync::OnceLock;

use crate::support::intern::hash_of;
use crate::{AttrSet, EntityRef, GlobalId, Module};

id! {
    /// A byte string, without quotes or escapes.
    pub struct Symbol;
}

impl Symbol {
    pub const EMPTY: Self = Self::at(0);
}

/// A range of the module's source text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// What follows a `%` or an `@`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Identifier {
    Number(u32),
    Name(Symbol),
}

impl Identifier {
    /// `""`, which leaves a value or a global without a name.
    pub const EMPTY: Self = Self::Name(Symbol::EMPTY);
}

pub(crate) struct SymbolData {
    text: Text,
    /// The global of this name.
    pub global: OnceLock<GlobalId>,
    attributes: OnceLock<AttrSet>,
}

enum Text {
    Source(Span),
    Owned(Box<[u8]>),
}

impl Module {
    pub fn symbol(&self, bytes: &[u8]) -> Symbol {
        let text = || match bytes.first().and_then(|first| self.source().element_offset(first)) {
            Some(start) => Text::Source(Span::new(start, start + bytes.len())),
            None => Text::Owned(bytes.into()),
        };
        let make = || SymbolData { text: text(), global: OnceLock::new(), attributes: OnceLock::new() };
        Symbol::new(self.symbols.intern_with(hash_of(bytes), |data| self.bytes_of(data) == bytes, make))
    }

    #[inline]
    pub fn bytes(&self, symbol: Symbol) -> &[u8] {
        self.bytes_of(self.symbols.get(symbol.index()))
    }

    /// Where a reader may keep the attributes that this text stands for.
    pub fn attributes_spelled(&self, text: &[u8]) -> &OnceLock<AttrSet> {
        &self.symbols.get(self.symbol(text).index()).attributes
    }

    /// The symbol as text for a message.
    pub fn text(&self, symbol: Symbol) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes(symbol))
    }

    /// The identifier as text for a message, without its sigil.
    pub fn identifier_text(&self, identifier: Identifier) -> Cow<'_, str> {
        match identifier {
            Identifier::Number(number) => number.to_string().into(),
            Identifier::Name(symbol) => self.text(symbol),
        }
    }

    #[inline]
    fn bytes_of<'a>(&'a self, data: &'a SymbolData) -> &'a [u8] {
        match &data.text {
            Text::Source(span) => &self.source()[span.range()],
            Text::Owned(bytes) => bytes,
        }
    }
}
