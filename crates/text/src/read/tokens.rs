//! Words, numbers, names, strings and punctuation.

use std::borrow::Cow;

use backedge_ir::{Align, Flags, Identifier, Symbol};

use super::{Parser, scan};
use crate::error::{Fault, Parsed};
use crate::spelling::{FLAG_WORDS, is_name_byte, is_word_byte, unescape};

/// What follows a sigil, before it is interned.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum RawName<'m> {
    Number(u32),
    Name(&'m [u8]),
}

impl<'m> Parser<'m> {
    /// The first byte of the next token, or zero at the end.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.byte(0)
    }

    #[inline]
    pub fn byte(&self, ahead: usize) -> u8 {
        self.text.get(self.at + ahead).copied().unwrap_or(0)
    }

    pub fn at_end(&self) -> bool {
        self.at >= self.text.len()
    }

    /// Steps over a token of this length and the space after it.
    #[inline(always)]
    pub fn advance(&mut self, length: usize) {
        self.at += length;
        self.previous_end = self.at;
        self.at += usize::from(self.peek() == b' ');
        if matches!(self.peek(), 0..=b' ' | b';' | b'/') {
            self.skip_space();
        }
    }

    #[inline(never)]
    fn skip_space(&mut self) {
        // From one instruction or node to the next.
        match self.text[self.at.min(self.text.len())..] {
            [b'\n', b' ', b' ', b'%' | b'a'..=b'z', ..] => (self.at, self.needs_reprint) = (self.at + 3, true),
            [b'\n', b'!', ..] => (self.at, self.needs_reprint) = (self.at + 1, true),
            _ => self.skip_any_space(),
        }
    }

    #[inline(never)]
    fn skip_any_space(&mut self) {
        let start = self.at;
        self.at = scan::end_of_space(self.text, start);
        self.needs_reprint |= self.at > start;
    }

    /// Takes some tokens at once, if they are spaced just like this and then come to the start of another.
    #[inline(always)]
    pub fn eat_phrase(&mut self, phrase: &str, starts_next: impl FnOnce(u8) -> bool) -> bool {
        debug_assert!(phrase.ends_with(' '));
        let ahead = self.text.get(self.at..self.at + phrase.len() + 1).and_then(<[u8]>::split_last);
        let found = ahead.is_some_and(|(&next, text)| text == phrase.as_bytes() && starts_next(next));
        if found {
            self.at += phrase.len();
            self.previous_end = self.at - 1;
        }
        found
    }

    /// Whether the next token is on the line of the last.
    pub fn on_same_line(&self) -> bool {
        !self.text[self.previous_end..self.at].contains(&b'\n')
    }

    #[inline(always)]
    pub fn eat(&mut self, punctuation: u8) -> bool {
        let found = self.peek() == punctuation;
        if found {
            self.advance(1);
        }
        found
    }

    #[inline(always)]
    pub fn expect(&mut self, punctuation: u8) -> Parsed<()> {
        if self.eat(punctuation) { Ok(()) } else { self.missing(&[punctuation]) }
    }

    #[cold]
    #[inline(never)]
    fn missing(&self, token: &[u8]) -> Parsed<()> {
        self.expected(&format!("`{}`", String::from_utf8_lossy(token)))
    }

    #[cold]
    pub fn expected<T>(&self, what: &str) -> Parsed<T> {
        let at_end_of_file = self.at >= self.module.source().len();
        self.fail(format!("expected {what}{}", if at_end_of_file { ", but the file ends here" } else { "" }))
    }

    #[inline]
    pub fn run(&self, skip: usize, belongs: impl Fn(u8) -> bool) -> &'m [u8] {
        let rest = self.text.get(self.at + skip..).unwrap_or_default();
        &rest[..rest.iter().position(|&byte| !belongs(byte)).unwrap_or(rest.len())]
    }

    /// The keyword or unsigned number that comes next, which is empty if neither does.
    #[inline]
    pub fn peek_word(&self) -> &'m [u8] {
        self.run(0, is_word_byte)
    }

    #[inline]
    pub fn word(&mut self) -> &'m [u8] {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    #[inline(always)]
    pub fn at_word(&self, word: &str) -> bool {
        self.text[self.at..].starts_with(word.as_bytes()) && !is_name_byte(self.byte(word.len()))
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let found = self.at_word(word);
        if found {
            self.advance(word.len());
        }
        found
    }

    #[inline(always)]
    pub fn expect_word(&mut self, word: &str) -> Parsed<()> {
        if self.eat_word(word) { Ok(()) } else { self.missing(word.as_bytes()) }
    }

    /// Takes the next word if it is one of a family of keywords.
    #[inline]
    pub fn eat_keyword<T>(&mut self, from_name: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
        let word = self.peek_word();
        let keyword = from_name(word)?;
        self.advance(word.len());
        Some(keyword)
    }

    pub fn keyword<T>(&mut self, what: &str, from_name: impl FnOnce(&[u8]) -> Option<T>) -> Parsed<T> {
        self.eat_keyword(from_name).map_or_else(|| self.expected(what), Ok)
    }

    pub fn eat_ellipsis(&mut self) -> bool {
        let found = self.text[self.at..].starts_with(b"...");
        if found {
            self.advance(3);
        }
        found
    }

    /// Takes a comma, but only if this word follows, and then the word too.
    #[inline(always)]
    pub fn eat_comma_and(&mut self, word: &str) -> bool {
        let (at, previous_end) = (self.at, self.previous_end);
        let found = self.eat(b',') && self.eat_word(word);
        if !found {
            (self.at, self.previous_end) = (at, previous_end);
        }
        found
    }

    /// Takes a comma, unless it starts the attachments that end an instruction.
    #[inline]
    pub fn eat_operand_comma(&mut self) -> bool {
        let (at, previous_end) = (self.at, self.previous_end);
        let found = self.eat(b',') && self.peek() != b'!';
        if !found {
            (self.at, self.previous_end) = (at, previous_end);
        }
        found
    }

    /// The decimal number that starts `skip` bytes on. The bytes before it belong to the same token.
    #[inline]
    pub fn number_after<T: TryFrom<u64>>(&mut self, skip: usize) -> Parsed<T> {
        let (length, number) = self.digits(skip);
        if length == 0 {
            return self.expected("a number");
        }
        let Some(number) = number.and_then(|number| T::try_from(number).ok()) else {
            return self.fail("this number is too large");
        };
        self.advance(skip + length);
        Ok(number)
    }

    /// How many digits there are `skip` bytes on, and their value if it fits.
    #[inline(always)]
    pub fn digits(&self, skip: usize) -> (usize, Option<u64>) {
        if let Some(&bytes) = self.text.get(self.at + skip..).and_then(|rest| rest.first_chunk())
            && let Some((length, number)) = scan::short_decimal(bytes)
        {
            return (length, Some(number));
        }
        self.many_digits(skip)
    }

    fn many_digits(&self, skip: usize) -> (usize, Option<u64>) {
        let (start, mut number) = (self.at + skip, 0u64);
        let mut end = start;
        while let Some(digit @ 0..10) = self.text.get(end).map(|byte| byte.wrapping_sub(b'0')) {
            (number, end) = (number.wrapping_mul(10).wrapping_add(digit.into()), end + 1);
        }
        (end - start, if end - start < 20 { Some(number) } else { decimal(&self.text[start..end]) })
    }

    #[inline]
    pub fn number<T: TryFrom<u64>>(&mut self) -> Parsed<T> {
        if self.peek() == b'u'
            && let Some(digits) = self.peek_word().strip_prefix(b"u0x")
        {
            let number =
                u64::from_str_radix(&String::from_utf8_lossy(digits), 16).ok().and_then(|it| T::try_from(it).ok());
            return self.keyword("a number", |_| number);
        }
        self.number_after(0)
    }

    pub fn signed_number(&mut self) -> Parsed<i64> {
        if self.peek() == b'-' { Ok(-self.number_after::<i64>(1)?) } else { self.number() }
    }

    #[inline]
    pub fn alignment(&mut self) -> Parsed<Align> {
        let at = self.at;
        Align::from_bytes(self.number()?).ok_or_else(|| Fault::new(at, "an alignment is a power of two, up to 2^32"))
    }

    /// `addrspace(n)`, if it comes next.
    #[inline]
    pub fn address_space(&mut self) -> Parsed<Option<u32>> {
        if !self.eat_word("addrspace") {
            return Ok(None);
        }
        self.expect(b'(')?;
        let layout = self.module.data_layout();
        let space = match self.peek() {
            b'"' => match &*self.string()? {
                b"A" => layout.alloca_address_space,
                b"G" => layout.globals_address_space,
                b"P" => layout.program_address_space,
                _ => return self.fail("an address space is a number, or \"A\", \"G\" or \"P\""),
            },
            _ => self.number()?,
        };
        self.expect(b')')?;
        Ok(Some(space))
    }

    #[inline]
    pub fn flags(&mut self) -> Flags {
        let mut flags = Flags::empty();
        // No flag begins as the common types `i32`, `ptr` and `%name` do.
        while self.peek() != b'p' && self.peek() != b'%' && !self.byte(1).is_ascii_digit() {
            let find = |word: &[u8]| {
                FLAG_WORDS.iter().find(|entry| entry.0.len() == word.len() && entry.0.bytes().eq(word.iter().copied()))
            };
            let Some(&(_, flag)) = self.eat_keyword(find) else { break };
            flags |= flag;
        }
        flags
    }

    /// The text between the quotes that open `skip` bytes on, with its escapes.
    #[inline]
    pub fn quoted_after(&mut self, skip: usize) -> Parsed<&'m [u8]> {
        if self.byte(skip) != b'"' {
            return self.expected("a string");
        }
        let rest = &self.text[self.at + skip + 1..];
        let Some(length) = memchr::memchr(b'"', rest) else { return self.fail("this string never ends") };
        self.advance(skip + length + 2);
        Ok(&rest[..length])
    }

    pub fn string(&mut self) -> Parsed<Cow<'m, [u8]>> {
        self.quoted_after(0).map(unescape)
    }

    pub fn string_symbol(&mut self) -> Parsed<Symbol> {
        Ok(self.module.symbol(&self.string()?))
    }

    /// The text between the parentheses that come next, without comments or line breaks.
    pub fn parenthesized(&mut self) -> Parsed<Vec<u8>> {
        let start = self.at;
        self.skip_brackets()?;
        Ok(scan::on_one_line(&self.text[start + 1..self.previous_end - 1]))
    }

    /// Steps over the opening bracket that comes next, and all up to its partner.
    pub fn skip_brackets(&mut self) -> Parsed<()> {
        let Some(end) = scan::closing_bracket(self.text, self.at) else {
            return self.fail(format!("this `{}` is never closed; is the file cut short?", char::from(self.peek())));
        };
        self.advance(end + 1 - self.at);
        Ok(())
    }

    /// A name or number that starts `skip` bytes on: one for a sigil, none for a label.
    #[inline(always)]
    pub fn raw_name(&mut self, skip: usize) -> Parsed<RawName<'m>> {
        match self.digits(skip) {
            (length @ 1..10, Some(number)) if !is_name_byte(self.byte(skip + length)) => {
                self.advance(skip + length);
                Ok(RawName::Number(number as u32))
            }
            _ => self.other_name(skip),
        }
    }

    fn other_name(&mut self, skip: usize) -> Parsed<RawName<'m>> {
        let start = self.text.len().min(self.at + skip);
        let name = &self.text[start..scan::end_of_name(self.text, start)];
        if name.is_empty() {
            return self.quoted_name(skip);
        }
        let raw = match name[0].is_ascii_digit().then(|| decimal(name)).flatten().map(u32::try_from) {
            Some(Ok(number)) => RawName::Number(number),
            Some(Err(_)) => return self.fail("this number is too large"),
            None => RawName::Name(name),
        };
        self.advance(skip + name.len());
        Ok(raw)
    }

    fn quoted_name(&mut self, skip: usize) -> Parsed<RawName<'m>> {
        if self.byte(skip) != b'"' {
            return self.expected("a name");
        }
        Ok(RawName::Name(match unescape(self.quoted_after(skip)?) {
            Cow::Borrowed(name) => name,
            Cow::Owned(name) => self.module.bytes(self.module.symbol(&name)),
        }))
    }

    #[inline]
    pub fn identifier(&mut self, sigil: u8) -> Parsed<Identifier> {
        if self.peek() != sigil {
            return self.expected(&format!("a name that starts with `{}`", char::from(sigil)));
        }
        Ok(match self.raw_name(1)? {
            RawName::Number(number) => Identifier::Number(number),
            RawName::Name(name) => Identifier::Name(self.module.symbol(name)),
        })
    }
}

/// The value of some decimal digits, if they are only that and fit.
#[inline]
pub(super) fn decimal(digits: &[u8]) -> Option<u64> {
    digits.iter().try_fold(0u64, |number, &digit| {
        number.checked_mul(10)?.checked_add(digit.is_ascii_digit().then(|| digit - b'0')?.into())
    })
}
