//! All that a run takes from outside: arguments, memory, and what unknown functions do.
//!
//! An input is made up as a first run asks for each part, so that the part can suit its type and its facts. It names
//! nothing by the ids of one module, and so can be given to another.

use std::fmt;

use backedge_interp::embedding::{Fate, Kind, Leaf, Scalar, describe_callee};
use backedge_ir::FloatKind;

/// How many cells and calls a description shows.
const SHOWN: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Datum {
    Bits(u128),
    Poison,
    Pointer {
        object: usize,
        offset: u64,
    },
    /// The address of a place in `object`, as a pointer that has strayed there from `owner`.
    Stray {
        object: usize,
        offset: u64,
        owner: usize,
    },
    /// For the result of a call: one of the scalars of its arguments.
    Argument(usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Cell {
    pub offset: usize,
    pub leaf: Leaf,
    pub datum: Datum,
}

#[derive(Clone, Debug, Default)]
pub struct Object {
    pub size: u64,
    /// Where pointers into it point, unless they are meant to overlap.
    pub start: u64,
    /// Only the function can reach it, as through a `noalias` argument.
    pub is_private: bool,
    /// The variable whose contents these are. It has its own size and place.
    pub global: Option<Vec<u8>>,
    pub cells: Vec<Cell>,
}

impl Object {
    /// The size of an object that has room for any loop. Only what is touched costs anything.
    pub const ROOMY: u64 = 1 << 24;
    /// Objects lie at the same addresses in every run, and have this alignment.
    pub const ALIGNMENT: u64 = 128;

    /// Whether other pointers may be made to point into it.
    pub fn can_be_shared(&self) -> bool {
        self.size >= Self::ROOMY && !self.is_private
    }
}

/// What one call of an unknown function does.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub callee: Vec<u8>,
    /// For a function without effects: the arguments for which this is its result. Other answers are taken in order.
    pub key: Option<Vec<u128>>,
    pub fate: Fate,
    /// Whether the call may as well never return.
    pub can_stay: bool,
    pub result: Vec<(Leaf, Datum)>,
    /// Bytes to write through a pointer, by its position among the scalars of the arguments.
    pub writes: Vec<(usize, Vec<u8>)>,
    pub changes: Vec<(usize, Cell)>,
}

#[derive(Clone, Debug, Default)]
pub struct Input {
    /// Gives the bytes that no cell covers. If it is a multiple of four, they are zero.
    pub seed: u64,
    /// Only where some code depends on it.
    pub vscale: Option<u32>,
    pub arguments: Vec<(Leaf, Datum)>,
    pub objects: Vec<Object>,
    pub answers: Vec<Answer>,
}

pub fn describe_bits(leaf: Leaf, bits: u128) -> String {
    match leaf.kind {
        Kind::Int if leaf.width == 1 => (bits != 0).to_string(),
        Kind::Int => Scalar::new(bits).int(leaf.width).signed().to_string(),
        Kind::Float(FloatKind::Float) => format!("{:?}", f32::from_bits(bits as u32)),
        Kind::Float(FloatKind::Double) => format!("{:?}", f64::from_bits(bits as u64)),
        Kind::Pointer if bits == 0 => "null".into(),
        _ => format!("{bits:#x}"),
    }
}

pub fn describe_leaf(leaf: Leaf) -> String {
    match leaf.kind {
        Kind::Int => format!("i{}", leaf.width),
        Kind::Float(kind) => kind.name().into(),
        Kind::Pointer => "ptr".into(),
    }
}

impl Input {
    pub fn is_argument(&self, index: usize) -> bool {
        self.arguments.iter().any(|argument| matches!(argument.1, Datum::Pointer { object, .. } if object == index))
    }

    /// What the bytes of an object that no cell covers are derived from.
    pub fn noise(&self, object: usize) -> u64 {
        if self.seed.is_multiple_of(4) { 0 } else { self.seed.wrapping_mul(2 * object as u64 + 1) | 1 }
    }

    /// The object that stands for a variable, which is added if there is none.
    pub fn variable(&mut self, name: &[u8]) -> usize {
        self.objects.iter().position(|object| object.global.as_deref() == Some(name)).unwrap_or_else(|| {
            self.objects.push(Object { global: Some(name.to_vec()), ..Object::default() });
            self.objects.len() - 1
        })
    }

    /// The arguments and the cells.
    pub fn data_mut(&mut self) -> impl Iterator<Item = &mut Datum> {
        let cells = self.objects.iter_mut().flat_map(|object| &mut object.cells).map(|cell| &mut cell.datum);
        self.arguments.iter_mut().map(|(_, datum)| datum).chain(cells)
    }

    /// A place in an object, such as `object2+8`.
    pub fn describe_place(&self, object: usize, offset: u64) -> String {
        let Object { start, global, .. } = &self.objects[object];
        let name =
            global.as_ref().map_or(format!("object{}", object + 1), |it| format!("@{}", String::from_utf8_lossy(it)));
        if offset == *start { name } else { format!("{name}{:+}", offset.wrapping_sub(*start) as i64) }
    }

    fn describe(&self, leaf: Leaf, datum: Datum) -> String {
        let value = match datum {
            Datum::Bits(bits) => describe_bits(leaf, bits),
            Datum::Poison => "poison".into(),
            Datum::Pointer { object, offset } => self.describe_place(object, offset),
            Datum::Stray { object, offset, owner } => {
                let owner = self.describe_place(owner, self.objects[owner].start);
                format!("{} based on {owner}", self.describe_place(object, offset))
            }
            Datum::Argument(position) => format!("argument {}", position + 1),
        };
        format!("{} {value}", describe_leaf(leaf))
    }

    fn describe_all(&self, data: &[(Leaf, Datum)]) -> String {
        data.iter().map(|&(leaf, datum)| self.describe(leaf, datum)).collect::<Vec<_>>().join(", ")
    }

    fn describe_cell(&self, object: usize, cell: &Cell) -> String {
        format!("{} at {}", self.describe(cell.leaf, cell.datum), self.describe_place(object, cell.offset as u64))
    }

    fn describe_answer(&self, answer: &Answer) -> Option<String> {
        let writes = answer.writes.iter().map(|(at, bytes)| format!("writes {bytes:?} through argument {}", at + 1));
        let changes =
            answer.changes.iter().map(|(object, cell)| format!("stores {}", self.describe_cell(*object, cell)));
        let end = match answer.fate {
            Fate::Returns => {
                (!answer.result.is_empty()).then(|| format!("returns {}", self.describe_all(&answer.result)))
            }
            Fate::Unwinds => Some("unwinds".into()),
            Fate::NeverReturns => Some("does not return".into()),
        };
        Some(writes.chain(changes).chain(end).collect::<Vec<_>>().join(" and ")).filter(|deeds| !deeds.is_empty())
    }
}

/// The arguments in parentheses, and then what else matters.
impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut notes = Vec::from_iter(self.vscale.map(|vscale| format!("vscale {vscale}")));
        for (index, object) in self.objects.iter().enumerate() {
            if object.global.is_none() && object.size < Object::ROOMY {
                let bytes = object.size.saturating_sub(object.start);
                notes.push(format!("{} has {bytes} bytes", self.describe_place(index, object.start)));
            }
            notes.extend(object.cells.iter().map(|cell| self.describe_cell(index, cell)));
        }
        for (index, answer) in self.answers.iter().enumerate() {
            let number = self.answers[..=index].iter().filter(|it| it.callee == answer.callee).count();
            let callee = describe_callee(&answer.callee);
            notes.extend(self.describe_answer(answer).map(|deeds| format!("call {number} of {callee} {deeds}")));
        }
        write!(f, "({})", self.describe_all(&self.arguments))?;
        for (index, note) in notes.iter().enumerate().take(SHOWN) {
            write!(f, "{} {note}", if index == 0 { ", with" } else { ";" })?;
        }
        if notes.len() > SHOWN { write!(f, "; and {} more", notes.len() - SHOWN) } else { Ok(()) }
    }
}
