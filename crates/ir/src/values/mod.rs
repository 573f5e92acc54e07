//! An operand: the result of an instruction, an argument or a constant, in 32 bits.

pub(crate) mod constant;
pub(crate) mod float_classes;
pub(crate) mod int;
pub(crate) mod local_map;

use std::num::NonZeroU32;

use crate::{Constant, EntityRef};

id! {
    /// An instruction of one function. Ids are never reused.
    #[derive(PartialOrd, Ord)]
    pub struct Inst;
}

id! {
    /// A basic block of one function. Ids are never reused.
    #[derive(PartialOrd, Ord)]
    pub struct Block;
}

/// Equal constants are equal values. There is no order on values, because constants are numbered as threads meet them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value(NonZeroU32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    Inst(Inst),
    Argument(usize),
    Constant,
}

const ARGUMENT: u32 = 1 << 30;
const CONSTANT: u32 = 1 << 31;
/// Two bits of a constant tell the kinds that passes keep asking about, without a look at the table.
const NULL: u32 = CONSTANT | 1 << 29;
const UNDEF: u32 = CONSTANT | 2 << 29;
const POISON: u32 = CONSTANT | 3 << 29;
const CONSTANT_INDEX: u32 = !POISON;

impl Value {
    pub const FALSE: Self = Self::constant_at(0);
    pub const TRUE: Self = Self::constant_at(1);

    #[inline]
    const fn tagged(tag: u32, index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(tag | index as u32))
    }

    #[inline]
    const fn bits(self) -> u32 {
        self.0.get() - 1
    }

    pub fn argument(position: usize) -> Self {
        Self::tagged(ARGUMENT, position)
    }

    pub(crate) const fn constant_at(index: usize) -> Self {
        Self::tagged(CONSTANT, index)
    }

    #[inline]
    pub(crate) fn of_constant(constant: &Constant, index: usize) -> Self {
        let tag = match constant {
            Constant::Zero => NULL,
            Constant::Undef => UNDEF,
            Constant::Poison => POISON,
            _ => CONSTANT,
        };
        Self::tagged(tag, index)
    }

    #[inline]
    pub(crate) fn constant_index(self) -> Option<usize> {
        self.is_constant().then_some((self.bits() & CONSTANT_INDEX) as usize)
    }

    /// The index of a constant that is not null, undef or poison. For any other value it is far higher.
    #[inline]
    pub(crate) fn plain_constant_index_or_more(self) -> usize {
        self.bits().wrapping_sub(CONSTANT) as usize
    }

    /// Whether this is [`Constant::Zero`].
    #[inline]
    pub fn is_null(self) -> bool {
        (NULL..UNDEF).contains(&self.bits())
    }

    #[inline]
    pub fn is_poison(self) -> bool {
        self.bits() >= POISON
    }

    #[inline]
    pub fn is_undef_or_poison(self) -> bool {
        self.bits() >= UNDEF
    }

    #[inline]
    pub fn kind(self) -> ValueKind {
        match self.bits() {
            index @ ..ARGUMENT => ValueKind::Inst(Inst::new(index as usize)),
            tagged @ ARGUMENT..CONSTANT => ValueKind::Argument((tagged - ARGUMENT) as usize),
            _ => ValueKind::Constant,
        }
    }

    #[inline]
    pub fn as_inst(self) -> Option<Inst> {
        (self.bits() < ARGUMENT).then(|| Inst::new(self.bits() as usize))
    }

    /// An instruction's index. For any other value it is higher than every index.
    #[inline]
    pub(crate) fn inst_index_or_more(self) -> usize {
        self.bits() as usize
    }

    #[inline]
    pub fn is_constant(self) -> bool {
        self.bits() >= CONSTANT
    }

    /// The two values in an order that is the same for `(a, b)` and `(b, a)`. For hash keys only: between two constants
    /// it differs from run to run.
    #[inline]
    pub fn unordered_key(a: Self, b: Self) -> (Self, Self) {
        if a.0 <= b.0 { (a, b) } else { (b, a) }
    }
}

impl From<Inst> for Value {
    #[inline]
    fn from(inst: Inst) -> Self {
        Self::tagged(0, inst.index())
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        if truth { Self::TRUE } else { Self::FALSE }
    }
}

impl PartialEq<Inst> for Value {
    #[inline]
    fn eq(&self, inst: &Inst) -> bool {
        *self == Self::from(*inst)
    }
}

impl std::fmt::Debug for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.constant_index() {
            Some(index) => write!(f, "Constant{index}"),
            None => self.kind().fmt(f),
        }
    }
}
