//! Metadata.

use backedge_ir::{Attachment, AttachmentKind, Md, MdOperand, Symbol};

use super::Hole;
use super::printer::Printer;
use crate::keywords::Keyword;
use crate::spelling::{is_name_byte, push_escape};

impl Printer<'_> {
    /// A reference to a node.
    #[inline]
    pub fn node(&mut self, node: Md) -> &mut Self {
        match node.number() {
            Some(number) => self.put("!").number(number),
            None if self.group_numbers.is_none() || self.module.md_is(node, "DIExpression") => self.node_contents(node),
            None => self.put("!").hole(Hole::Node(node)),
        }
    }

    pub fn node_definition(&mut self, node: Md) {
        match node.number() {
            Some(number) => self.put("!").number(number),
            None => self.put("!").hole(Hole::Node(node)),
        };
        self.put(" = ").node_contents(node).put("\n");
    }

    pub fn node_contents(&mut self, id: Md) -> &mut Self {
        let node = self.module.node(id);
        self.put_if(node.distinct, "distinct ").put("!");
        match node.kind {
            Some(kind) => self.word(kind).put("("),
            None => self.put("{"),
        };
        self.list(node.operands.iter().enumerate(), |printer, (position, &operand)| {
            if let Some(&name) = node.field_names.get(position) {
                printer.word(name).put(": ");
            }
            printer.metadata_operand(operand, Some(id))
        });
        self.put(if node.kind.is_some() { ")" } else { "}" })
    }

    pub fn metadata_operand(&mut self, operand: MdOperand, holder: Option<Md>) -> &mut Self {
        match operand {
            MdOperand::Null => self.put("null"),
            MdOperand::Node(node) => self.node(node),
            MdOperand::This => match holder.filter(|_| self.group_numbers.is_some()) {
                Some(holder) if holder.number().is_none() => self.put("!").hole(Hole::Node(holder)),
                Some(holder) => self.node(holder),
                None => self.put("itself"),
            },
            MdOperand::String(text) => self.put("!").quoted(text),
            MdOperand::Constant(value) => self.typed_constant(value),
            MdOperand::Number(number) => self.number(number),
            MdOperand::Text(text) => self.quoted(text),
            MdOperand::Word(word) => self.word(word),
            MdOperand::List(list) => {
                let operands = self.module.md_operands(list);
                self.put("{").list(operands, |printer, &operand| printer.metadata_operand(operand, None)).put("}")
            }
        }
    }

    pub fn metadata_name(&mut self, name: Symbol) -> &mut Self {
        self.put("!");
        for (position, &byte) in self.module.bytes(name).iter().enumerate() {
            if is_name_byte(byte) && (position > 0 || !byte.is_ascii_digit()) {
                self.chunk.text.push(byte);
            } else {
                push_escape(&mut self.chunk.text, byte);
            }
        }
        self
    }

    /// Each attachment after the separator.
    #[inline]
    pub fn attachments(&mut self, separator: &str, attachments: &[Attachment]) -> &mut Self {
        for &(kind, node) in attachments {
            self.put(separator);
            match kind {
                AttachmentKind::Known(kind) => self.put("!").put(kind.name()),
                AttachmentKind::Unknown(name) => self.metadata_name(name),
            };
            self.put(" ").node(node);
        }
        self
    }
}
