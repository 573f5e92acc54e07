//! Reading an instruction by likeness to an earlier one.
//!
//! Nine lines in ten differ from an earlier line only in their gaps: the names of values and blocks, and the number of the
//! location. So each line that the parser has accepted becomes a template, a path of the pieces of text between its gaps.
//! The parser goes from left to right, and a name never changes how it goes on, so the same pieces mean the same again.
//! Anything else, an error included, is left to the parser. What has been learnt therefore changes only the speed.

use std::collections::hash_map::Entry;
use std::hash::{Hash, Hasher};

use backedge_ir::{Md, Op, Type, Value};
use rustc_hash::FxHashMap;
use wide::u8x16;

use super::body::{BodyParser, Statement};
use super::instructions::is_common_opcode;
use super::scan;

/// With more pieces than this, all are forgotten.
const MAX_PIECES: usize = 1 << 16;
const PIECE_BYTES: usize = 32;
/// How many pieces are learnt from one line. Long lines are mostly calls that never come again.
const LEARNING_BUDGET: u32 = 3;

/// What a line has after a sigil.
#[derive(Clone, Copy)]
pub(super) enum Gap {
    Value(Type),
    Block,
    Location,
}

/// What comes after a piece.
#[derive(Clone, Copy)]
enum Step {
    /// With the number of the path so far. There is no gap after the sigil of a type, or in a string.
    Next(u32, Option<Gap>),
    End(u32),
}

struct Template {
    statement: Statement,
    /// A range of `operands`, in which all but the constants stand for gaps.
    operands: (u32, u32),
}

#[derive(Default)]
pub(super) struct Templates {
    steps: FxHashMap<Piece, Step>,
    templates: Vec<Template>,
    operands: Vec<Value>,
    /// Those of the line that the parser is reading, each with its start and its end.
    pub gaps: Vec<(usize, usize, Gap)>,
}

/// Some text up to and including a sigil or a line break, or as much as fits, with the path that leads to it.
#[derive(PartialEq, Eq)]
struct Piece {
    path: u32,
    bytes: [u8; PIECE_BYTES],
}

impl Hash for Piece {
    /// The next piece waits for this, so the two products do not wait for each other.
    #[inline(always)]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        const SALT: u64 = 0x9e37_79b9_7f4a_7c15;
        let word = |it: usize| u64::from_le_bytes(self.bytes.as_chunks().0[it]) ^ SALT.rotate_left(8 * it as u32);
        let product = |a: u64, b: u64| u128::from(a) * u128::from(b);
        let mixed = product(word(0), word(1)) ^ product(word(2), word(3) ^ u64::from(self.path));
        hasher.write_u64(mixed as u64 ^ (mixed >> 64) as u64);
    }
}

impl Piece {
    /// The piece that starts at `at`, and its end.
    #[inline(always)]
    fn at(text: &[u8], at: usize, path: u32) -> Option<(Self, usize)> {
        const KEPT: [[u8; PIECE_BYTES]; 2] = [[u8::MAX; PIECE_BYTES], [0; PIECE_BYTES]];
        let window: &[u8; PIECE_BYTES] = text.get(at..)?.first_chunk()?;
        let (low, high) = (u8x16::from_array(*window.first_chunk()?), u8x16::from_array(*window.last_chunk()?));
        let places = |byte| scan::among(low, [byte]) | scan::among(high, [byte]) << 16;
        // That of `!dbg !1`. To stop at each `!` would make more pieces.
        let location = places(b'!') & places(b'g') << 2;
        let sigils = scan::among(low, *b"%\n") | scan::among(high, *b"%\n") << 16 | location;
        let length = (sigils | 1 << (PIECE_BYTES - 1)).trailing_zeros() as usize + 1;
        let kept: &[u8; PIECE_BYTES] = KEPT.as_flattened()[PIECE_BYTES - length..].first_chunk()?;
        Some((Self { path, bytes: std::array::from_fn(|it| window[it] & kept[it]) }, at + length))
    }
}

impl BodyParser<'_, '_> {
    /// Reads the rest of the line, if it is like one that has been learnt. If not, the parser's place is lost.
    #[inline]
    pub fn replay(&mut self) -> Option<Statement> {
        let (text, mut at, mut path, mut location) = (self.parser.module.source(), self.parser.at, 0, None);
        let template = loop {
            let (piece, gap);
            (piece, at) = Piece::at(text, at, path)?;
            (path, gap) = match *self.templates.steps.get(&piece)? {
                Step::Next(path, gap) => (path, gap),
                Step::End(template) => break &self.templates.templates[template as usize],
            };
            match gap {
                Some(Gap::Value(ty)) => at = self.fill_value(at, ty)?,
                Some(Gap::Block) => at = self.fill_block(at)?,
                Some(Gap::Location) => {
                    let (number, end) = scan::short_number(text, at)?;
                    self.parser.module.source_metadata.is_defined(number).then_some(())?;
                    (location, at) = (Some(Md::numbered(number)), end);
                }
                None => {}
            }
        };
        let (statement, wanted) = (template.statement, template.operands.0 as usize..template.operands.1 as usize);
        if wanted.len() != self.operands.len() {
            let constants = self.templates.operands[wanted].iter().enumerate().filter(|it| it.1.is_constant());
            constants.for_each(|(position, &constant)| self.operands.insert(position, constant));
        }
        self.leave_line(at, statement.parts.op).then_some(Statement { location, ..statement })
    }

    /// Goes on to the first token from `at` on, and tells whether the instruction is sure to end before that.
    #[inline]
    fn leave_line(&mut self, at: usize, op: Op) -> bool {
        let parser = &mut self.parser;
        let Some(rest) = parser.text.get(at..) else { return false };
        if rest.strip_prefix(b"  ").is_some_and(|next| next.starts_with(b"%") || is_common_opcode(next)) {
            parser.at = at + 2;
            return true;
        }
        parser.at = at - 1;
        parser.advance(0);
        match parser.peek() {
            b',' => false,
            _ if matches!(op, Op::Jump | Op::Branch) => true,
            b'%' | 0 => true,
            _ => is_common_opcode(&parser.text[parser.at..]) || parser.text[parser.at..].starts_with(b"#dbg_"),
        }
    }

    /// Makes a template of the valid instruction that the parser has just read from `at`, if it has its line to itself.
    pub fn learn(&mut self, mut at: usize, statement: Statement) -> Option<()> {
        let (text, Templates { steps, templates, operands, gaps }) =
            (self.parser.module.source(), &mut *self.templates);
        let end = self.parser.previous_end + usize::from(text.get(self.parser.previous_end) == Some(&b'\r')) + 1;
        // A callee is the last operand, but the first gap.
        let is_indirect = statement.parts.op.call_site().is_some() && !self.operands.last()?.is_constant();
        let is_one_line = scan::next_of(text.get(..end)?, at, *b"\n")? + 1 == end;
        (is_one_line && !is_indirect && !self.parser.has_distinct_node).then_some(())?;
        if steps.len() > MAX_PIECES {
            (*steps, *templates, *operands) = Default::default();
        }
        let (mut path, mut gaps, limit) = (0, gaps.iter().peekable(), steps.len() as u32 + LEARNING_BUDGET);
        loop {
            let piece;
            (piece, at) = Piece::at(text, at, path)?;
            let gap = gaps.next_if(|gap| gap.0 <= at);
            // A location that is written in place has no number, and so an empty gap.
            gap.is_none_or(|gap| gap.0 == at && at < gap.1).then_some(())?;
            let new_path = Some(steps.len() as u32 + 1).filter(|&it| it <= limit)?;
            match steps.entry(piece) {
                Entry::Vacant(step) if at == end => {
                    gaps.peek().is_none().then_some(())?;
                    step.insert(Step::End(templates.len() as u32));
                    let first = operands.len() as u32;
                    operands.extend(&self.operands);
                    templates.push(Template { statement, operands: (first, operands.len() as u32) });
                    return Some(());
                }
                step => match *step.or_insert(Step::Next(new_path, gap.map(|gap| gap.2))) {
                    Step::Next(next, _) => (path, at) = (next, gap.map_or(at, |gap| gap.1)),
                    Step::End(_) => return None,
                },
            }
        }
    }
}
