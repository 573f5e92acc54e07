//! The quick form of a step: what it does to ordinary values of at most 64 bits, with all else decided beforehand.
//!
//! It gives up, with nothing changed, at anything unusual. The step itself then deals with that.

use std::cell::Cell;
use std::cmp::Ordering;

use backedge_ir::{BinaryOp, CastOp, Flags, FloatKind, IntPredicate};

use super::{Access, Code, Register, Shortcut, Step, Term};
use crate::program::TagId;
use crate::shape::{Kind, Leaf};

/// How an integer lies in 64 bits, and which of its overflows make poison.
#[derive(Clone, Copy)]
pub struct Wrapping {
    /// The bits above it.
    pub spare: u8,
    pub signed: bool,
    pub unsigned: bool,
}

#[derive(Clone, Copy)]
pub struct Test {
    pub a: Register,
    pub b: Register,
    /// Flipping these bits makes the order an unsigned one.
    pub bias: u64,
    /// Under `samesign`, the bit in which the operands must agree.
    pub sign: u64,
    /// A bit for each of less, equal and greater that makes it true.
    pub accepted: u8,
    /// Where the objects lie may decide it.
    pub is_of_pointers: bool,
}

/// The values of `a` that, with the bits of `bias` flipped, lie at most `span` past `low`. It may wrap.
#[derive(Clone, Copy)]
pub struct Interval {
    pub a: Register,
    pub bias: u64,
    pub low: u64,
    pub span: u64,
}

/// A pointer plus `stride`, which is multiplied by the index if there is one.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Address {
    pub base: Register,
    pub index: Register,
    pub stride: i32,
    pub is_indexed: bool,
    /// The bits above the sign of the index.
    pub spare: u8,
    /// What the flags of the `getelementptr` ask.
    pub must_stay_inside: bool,
    pub must_rise: bool,
}

impl Address {
    pub fn of(base: Register) -> Self {
        Self { base, ..Self::default() }
    }
}

#[derive(Clone)]
pub struct Transfer {
    pub value: Register,
    pub address: Address,
    pub misalignment: u32,
    pub tag: TagId,
    /// Another tag that has been found compatible with this one.
    pub compatible: Cell<TagId>,
    pub is_pointer: bool,
}

#[derive(Clone)]
#[repr(u8)]
pub enum Quick {
    None,
    Move {
        to: Register,
        from: Register,
    },
    /// A move that is only for an ordinary value.
    MovePlain {
        to: Register,
        from: Register,
    },
    Reset {
        to: Register,
        width: u32,
    },
    Add {
        to: Register,
        a: Register,
        b: Register,
        wrapping: Wrapping,
    },
    Sub {
        to: Register,
        a: Register,
        b: Register,
        wrapping: Wrapping,
    },
    Mul {
        to: Register,
        a: Register,
        b: Register,
        wrapping: Wrapping,
    },
    Shl {
        to: Register,
        a: Register,
        b: Register,
        wrapping: Wrapping,
    },
    /// `unsigned` stands for `exact`, and `signed` for `ashr`.
    Shr {
        to: Register,
        a: Register,
        b: Register,
        wrapping: Wrapping,
    },
    And {
        to: Register,
        a: Register,
        b: Register,
    },
    Or {
        to: Register,
        a: Register,
        b: Register,
        is_disjoint: bool,
    },
    Xor {
        to: Register,
        a: Register,
        b: Register,
    },
    Double {
        op: BinaryOp,
        to: Register,
        a: Register,
        b: Register,
    },
    Single {
        op: BinaryOp,
        to: Register,
        a: Register,
        b: Register,
    },
    MultiplyAddDouble {
        to: Register,
        operands: [Register; 3],
    },
    /// A `zext` without flags.
    Widen {
        to: Register,
        a: Register,
    },
    /// Another `zext`, or a `trunc`: it keeps these bits, and is unusual if it has any of the `forbidden`.
    Mask {
        to: Register,
        a: Register,
        kept: u64,
        forbidden: u64,
    },
    Extend {
        to: Register,
        a: Register,
        spare: u8,
        kept: u64,
    },
    Compare {
        to: Register,
        test: Test,
    },
    CompareAndBranch {
        edges: [u32; 2],
        test: Test,
    },
    /// These four are the [simpler forms](super::simplify) of a comparison.
    Within {
        to: Register,
        range: Interval,
    },
    BranchIfWithin {
        edges: [u32; 2],
        range: Interval,
    },
    BranchIfEqual {
        a: Register,
        b: Register,
        edges: [u32; 2],
    },
    BranchIfLess {
        a: Register,
        b: Register,
        edges: [u32; 2],
        bias: u64,
    },
    /// The operand is that of `usual`, where it breaks no flag.
    AddConstant {
        spare: u8,
        to: Register,
        addend: i32,
        usual: Interval,
    },
    AddressOf {
        to: Register,
        a: Register,
    },
    /// A minimum or maximum: the first operand of the test if that is true, or else the second.
    Extreme {
        to: Register,
        test: Test,
    },
    Select {
        to: Register,
        condition: Register,
        a: Register,
        b: Register,
    },
    Offset {
        to: Register,
        address: Address,
    },
    Load1(Transfer),
    Load2(Transfer),
    Load4(Transfer),
    Load8(Transfer),
    Store1(Transfer),
    Store2(Transfer),
    Store4(Transfer),
    Store8(Transfer),
    Jump(u32),
    Branch {
        condition: Register,
        edges: [u32; 2],
    },
}

fn spare_bits(width: u32) -> Option<u8> {
    64u32.checked_sub(width).map(|spare| spare as u8)
}

pub fn quick_form(code: &Code, step: &Step) -> Option<Quick> {
    Some(match *step {
        Step::Move { to, from, facts: None } => Quick::Move { to, from },
        Step::Move { to, from, facts: Some(ref facts) } if facts.value.limits.is_none() => {
            Quick::MovePlain { to, from }
        }
        Step::Reset { to, width } => Quick::Reset { to, width },
        Step::Binary { op, flags, width, to, a, b } => binary(op, flags, spare_bits(width)?, (to, a, b))?,
        Step::Float { op, flags, kind, to, a, b } if flags.is_empty() && op != BinaryOp::FRem => match kind {
            FloatKind::Double => Quick::Double { op, to, a, b },
            FloatKind::Float => Quick::Single { op, to, a, b },
            _ => return None,
        },
        Step::Call(ref call) => match call.shortcut {
            Some(Shortcut::MultiplyAdd { kind: FloatKind::Double, to, operands }) => {
                Quick::MultiplyAddDouble { to, operands }
            }
            Some(Shortcut::Extreme { keeps_first, width: width @ ..=64, to, a, b }) => {
                Quick::Extreme { to, test: test(keeps_first, width, a, b) }
            }
            _ => return None,
        },
        Step::Compare { predicate, flags, width: width @ ..=64, to, a, b } => {
            let sign = u64::from(!flags.is_empty()) << (width - 1);
            Quick::Compare { to, test: Test { sign, ..test(predicate, width, a, b) } }
        }
        Step::ComparePointers { predicate, to, a, b } => {
            Quick::Compare { to, test: Test { is_of_pointers: true, ..test(predicate, 64, a, b) } }
        }
        Step::Resize { op, flags, from, width, to, a } => {
            let (spare, kept) = (spare_bits(from)?, u64::MAX >> spare_bits(width)?);
            // With a flag, only values that are not negative in either type are usual.
            let forbidden = if flags.is_empty() { 0 } else { u64::MAX << (from.min(width) - 1) };
            match op {
                CastOp::SExt => Quick::Extend { to, a, spare, kept },
                CastOp::ZExt if flags.is_empty() => Quick::Widen { to, a },
                _ => Quick::Mask { to, a, kept, forbidden },
            }
        }
        Step::Select { to, condition, a, b } => Quick::Select { to, condition, a, b },
        Step::Offset { flags, to, base, ref terms } => Quick::Offset { to, address: address(flags, base, terms)? },
        Step::Load { leaf, to, address, ref access } if !code.is_big_endian => {
            [Quick::Load1, Quick::Load2, Quick::Load4, Quick::Load8][size_class(leaf)?](transfer(
                leaf, to, address, access,
            )?)
        }
        Step::Store { leaf, value, address, ref access } if !code.is_big_endian => {
            let store = [Quick::Store1, Quick::Store2, Quick::Store4, Quick::Store8][size_class(leaf)?];
            store(transfer(leaf, value, address, access)?)
        }
        Step::Jump(edge) => Quick::Jump(edge),
        Step::Branch { condition, edges } => Quick::Branch { condition, edges: [edges, edges + 1] },
        Step::AddressOf { to, a } => Quick::AddressOf { to, a },
        _ => return None,
    })
}

fn binary(op: BinaryOp, flags: Flags, spare: u8, (to, a, b): (Register, Register, Register)) -> Option<Quick> {
    let wrapping = Wrapping { spare, signed: flags.contains(Flags::NSW), unsigned: flags.contains(Flags::NUW) };
    Some(match op {
        BinaryOp::Add => Quick::Add { to, a, b, wrapping },
        BinaryOp::Sub => Quick::Sub { to, a, b, wrapping },
        BinaryOp::Mul => Quick::Mul { to, a, b, wrapping },
        BinaryOp::Shl => Quick::Shl { to, a, b, wrapping },
        BinaryOp::LShr | BinaryOp::AShr => {
            let wrapping = Wrapping { spare, signed: op == BinaryOp::AShr, unsigned: flags.contains(Flags::EXACT) };
            Quick::Shr { to, a, b, wrapping }
        }
        BinaryOp::And => Quick::And { to, a, b },
        BinaryOp::Or => Quick::Or { to, a, b, is_disjoint: flags.contains(Flags::DISJOINT) },
        BinaryOp::Xor => Quick::Xor { to, a, b },
        _ => return None,
    })
}

fn test(predicate: IntPredicate, width: u32, a: Register, b: Register) -> Test {
    let orders = [Ordering::Less, Ordering::Equal, Ordering::Greater].into_iter().zip(0..);
    let accepted = orders.map(|(order, bit)| u8::from(predicate.accepts(order)) << bit).sum();
    Test { a, b, bias: u64::from(predicate.is_signed()) << (width - 1), sign: 0, accepted, is_of_pointers: false }
}

fn address(flags: Flags, base: Register, terms: &[Term]) -> Option<Address> {
    let flagged =
        Address { must_stay_inside: !flags.is_empty(), must_rise: flags.contains(Flags::NUW), ..Address::of(base) };
    if let [Term { index: Some(index), width, stride }] = *terms {
        let (stride, spare) = (stride.try_into().ok()?, spare_bits(width)?);
        return Some(Address { index, stride, is_indexed: true, spare, ..flagged });
    }
    // Each partial sum lies between the ends, as no term is negative.
    let add = |sum: i32, term: &Term| {
        let is_fixed = term.index.is_none() && term.stride >= 0;
        sum.checked_add(term.stride.try_into().ok().filter(|_| is_fixed)?)
    };
    Some(Address { stride: terms.iter().try_fold(0, add)?, ..flagged })
}

fn size_class(leaf: Leaf) -> Option<usize> {
    [8, 16, 32, 64].iter().position(|&width| width == leaf.width)
}

fn transfer(leaf: Leaf, value: Register, address: Register, access: &Access) -> Option<Transfer> {
    let misalignment =
        access.misalignment.try_into().ok().filter(|_| access.rare.is_none() && access.value.limits.is_none())?;
    let (tag, is_pointer) = (access.tag, leaf.kind == Kind::Pointer);
    Some(Transfer { value, address: Address::of(address), misalignment, tag, compatible: Cell::new(0), is_pointer })
}
