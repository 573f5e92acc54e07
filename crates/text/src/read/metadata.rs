//! Metadata. Debug-info nodes are read by their shape alone, so fields of any LLVM version pass through.

use backedge_ir::{Attachment, AttachmentKind, Md, MdKind, MdNode, MdOperand, Module, Span, Symbol};

use super::tokens::decimal;
use super::types::is_type_word;
use super::{Parser, Reference, scan};
use crate::ParseError;
use crate::error::Parsed;
use crate::keywords::Keyword;
use crate::spelling::{is_name_byte, unescape};

pub(super) fn decode_node(module: &Module, id: Md, text: Span) -> MdNode {
    let mut node = Parser::new(module, text).node_contents().unwrap_or_default();
    for operand in node.operands.iter_mut().filter(|operand| **operand == MdOperand::Node(id)) {
        *operand = MdOperand::This;
    }
    node
}

/// Checks the text of a numbered node, and tells whether it can be copied to the output as it is.
pub(crate) fn check_node(module: &Module, text: Span) -> Result<bool, ParseError> {
    if end_of_plain_debug_node(module, text.start as usize) == Some(text.end as usize) {
        return Ok(true);
    }
    let mut parser = Parser::new(module, text);
    parser.keeps_metadata = false;
    parser.node_contents().map(|_| !parser.needs_reprint).map_err(|fault| fault.locate(module.source()))
}

/// The end of a valid debug-info node with only the commonest kinds of field, spaced as LLVM does it. That covers
/// most of a module's metadata, in a fraction of the parser's time.
fn end_of_plain_debug_node(module: &Module, start: usize) -> Option<usize> {
    let text = module.source();
    let after = |at: usize, piece: &[u8]| text.get(at..)?.starts_with(piece).then_some(at + piece.len());
    let after_word = |at| Some(scan::end_of_word(text, at)).filter(|&end| end > at);
    let mut at = after(after_word(after(after(start, b"distinct ").unwrap_or(start), b"!DI")?)?, b"(")?;
    loop {
        at = after(after_word(at)?, b": ")?;
        at = match *text.get(at)? {
            b'!' => scan::short_number(text, at + 1).filter(|it| module.source_metadata.is_defined(it.0))?.1,
            b'"' => scan::next_of(text, at + 1, [b'"'])? + 1,
            b'0'..=b'9' => scan::short_number(text, at)?.1,
            b'D' => {
                let mut end = after_word(at)?;
                while let Some(flag) = after(end, b" | ") {
                    end = after_word(flag)?;
                }
                end
            }
            _ => after(at, b"true").or_else(|| after(at, b"false")).or_else(|| after(at, b"null"))?,
        };
        match after(at, b", ") {
            Some(next) => at = next,
            None => return after(at, b")"),
        }
    }
}

impl Parser<'_> {
    /// A reference to a node, or a node written in place.
    #[inline]
    pub fn node(&mut self) -> Parsed<Md> {
        if self.peek() == b'!' && self.byte(1).is_ascii_digit() {
            let (at, number) = (self.at, self.node_number()?);
            self.refer(at, Reference::Metadata(number))?;
            return Ok(Md::numbered(number));
        }
        let node = self.nested(Self::node_contents)?;
        self.has_distinct_node |= node.distinct;
        Ok(self.module.add_node(node))
    }

    #[inline]
    pub fn node_number(&mut self) -> Parsed<u32> {
        self.number_after::<i32>(1).map(i32::cast_unsigned)
    }

    /// The name after a `!`.
    pub fn metadata_name(&mut self) -> Parsed<Symbol> {
        let name = self.run(1, |byte| is_name_byte(byte) || byte == b'\\');
        if name.first().is_none_or(u8::is_ascii_digit) {
            return self.expected("the name of some metadata");
        }
        self.advance(1 + name.len());
        Ok(self.module.symbol(&unescape(name)))
    }

    /// `!kind !node`
    #[inline]
    pub fn attachment(&mut self) -> Parsed<Attachment> {
        let name = match self.text[self.at..] {
            [_, b'd', b'b', b'g', b' ', ..] => &b"dbg"[..],
            [_, b't', b'b', b'a', b'a', b' ', ..] => &b"tbaa"[..],
            _ => self.run(1, |byte| is_name_byte(byte) || byte == b'\\'),
        };
        let kind = match MdKind::from_name(name) {
            _ if self.peek() != b'!' => return self.expected("metadata, such as `!dbg !1`"),
            Some(kind) => {
                self.advance(1 + name.len());
                kind.into()
            }
            None => AttachmentKind::Unknown(self.metadata_name()?),
        };
        Ok((kind, self.node()?))
    }

    fn node_contents(&mut self) -> Parsed<MdNode> {
        let mut node = MdNode { distinct: self.eat_word("distinct"), ..MdNode::default() };
        if !self.eat(b'!') {
            return self.expected("a metadata node");
        }
        if self.eat(b'{') {
            self.list(b'}', |parser| parser.metadata_operand().map(|operand| node.operands.push(operand)))?;
            return Ok(node);
        }
        if !self.peek().is_ascii_uppercase() {
            return self.expected("a metadata node");
        }
        node.kind = Some(self.module.symbol(self.word()));
        self.expect(b'(')?;
        let (start, mut is_named) = (self.at, None);
        self.list(b')', |parser| {
            let name = parser.peek_word();
            let has_name = parser.byte(name.len()) == b':';
            if *is_named.get_or_insert(has_name) != has_name {
                parser.at = start;
                return parser.fail("either all of these fields have names, or none has");
            }
            if has_name {
                parser.advance(name.len() + 1);
            }
            let operand = parser.field_value()?;
            if parser.keeps_metadata {
                node.field_names.extend(has_name.then(|| parser.module.symbol(name)));
                node.operands.push(operand);
            }
            Ok(())
        })?;
        Ok(node)
    }

    /// An operand of a tuple, or what follows the type `metadata`.
    pub fn metadata_operand(&mut self) -> Parsed<MdOperand> {
        match self.peek() {
            b'!' if self.byte(1) == b'"' => self.metadata_text(1, MdOperand::String),
            b'!' => self.node().map(MdOperand::Node),
            _ if self.eat_word("null") => Ok(MdOperand::Null),
            _ if self.at_word("distinct") => self.node().map(MdOperand::Node),
            _ => self.typed_constant().map(MdOperand::Constant),
        }
    }

    fn metadata_text(&mut self, skip: usize, wrap: fn(Symbol) -> MdOperand) -> Parsed<MdOperand> {
        let text = self.quoted_after(skip)?;
        Ok(if self.keeps_metadata { wrap(self.module.symbol(&unescape(text))) } else { MdOperand::Null })
    }

    fn field_value(&mut self) -> Parsed<MdOperand> {
        let word = self.run(0, is_name_byte);
        match self.peek() {
            b'"' => return self.metadata_text(0, MdOperand::Text),
            b'{' => {
                let mut operands = Vec::new();
                self.advance(1);
                self.nested(|parser| {
                    parser.list(b'}', |parser| parser.metadata_operand().map(|it| operands.push(it)))
                })?;
                return Ok(MdOperand::List(self.module.tuple(operands)));
            }
            _ if word.is_empty() || is_type_word(word) || matches!(word, b"null" | b"distinct") => {
                return self.metadata_operand();
            }
            _ => self.advance(word.len()),
        }
        if let Some(number) = decimal(word).filter(|_| self.peek() != b'|') {
            return Ok(MdOperand::Number(number));
        }
        let mut text = std::borrow::Cow::Borrowed(word);
        while self.eat(b'|') {
            let flag = self.word();
            if self.keeps_metadata {
                text.to_mut().extend([b" | ", flag].concat());
            }
        }
        Ok(if self.keeps_metadata { MdOperand::Word(self.module.symbol(&text)) } else { MdOperand::Null })
    }
}
