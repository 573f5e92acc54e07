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
    /// A bit for each of less, equal and greater that makes it true.
    pub accepted: u8,
    /// Where the objects lie may decide it.
    pub is_of_pointers: bool,
}

/// What the flags of a `getelementptr` ask.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub must_stay_inside: bool,
    pub must_rise: bool,
}

pub struct Transfer {
    pub value: Register,
    pub address: Register,
    pub misalignment: u32,
    pub tag: TagId,
    /// Another tag that has been found compatible with this one.
    pub compatible: Cell<TagId>,
    pub is_pointer: bool,
}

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
    /// `zext` or `trunc`: it keeps these bits, and is unusual if it has any of the `forbidden`.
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
    /// A comparison, and the branch on it that is the next step.
    CompareAndBranch {
        to: Register,
        test: Test,
        edges: u32,
    },
    Select {
        to: Register,
        condition: Register,
        a: Register,
        b: Register,
    },
    Field {
        to: Register,
        base: Register,
        offset: u64,
        bounds: Bounds,
    },
    Element {
        to: Register,
        base: Register,
        index: Register,
        spare: u8,
        stride: i64,
        bounds: Bounds,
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
        edges: u32,
    },
}

pub fn quicken(code: &Code) -> Vec<Quick> {
    let quick = |(index, step)| match (of_step(code, step).unwrap_or(Quick::None), code.steps.get(index + 1)) {
        (Quick::Compare { to, test }, Some(&Step::Branch { condition, edges })) if condition == to => {
            Quick::CompareAndBranch { to, test, edges }
        }
        (quick, _) => quick,
    };
    code.steps.iter().enumerate().map(quick).collect()
}

fn spare_bits(width: u32) -> Option<u8> {
    64u32.checked_sub(width).map(|spare| spare as u8)
}

fn of_step(code: &Code, step: &Step) -> Option<Quick> {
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
            _ => return None,
        },
        Step::Compare { predicate, flags, width, to, a, b } if flags.is_empty() && width <= 64 => {
            Quick::Compare { to, test: test(predicate, width, a, b) }
        }
        Step::ComparePointers { predicate, to, a, b } => {
            Quick::Compare { to, test: Test { is_of_pointers: true, ..test(predicate, 64, a, b) } }
        }
        Step::Resize { op, flags, from, width, to, a } => {
            let (spare, kept) = (spare_bits(from)?, u64::MAX >> spare_bits(width)?);
            // With a flag, only values that are not negative in either type are usual.
            let forbidden = if flags.is_empty() { 0 } else { u64::MAX << (from.min(width) - 1) };
            if op == CastOp::SExt {
                Quick::Extend { to, a, spare, kept }
            } else {
                Quick::Mask { to, a, kept, forbidden }
            }
        }
        Step::Select { to, condition, a, b } => Quick::Select { to, condition, a, b },
        Step::Offset { flags, to, base, ref terms } => {
            let bounds = Bounds { must_stay_inside: !flags.is_empty(), must_rise: flags.contains(Flags::NUW) };
            match terms[..] {
                [Term { index: Some(index), width, stride }] => {
                    Quick::Element { to, base, index, spare: spare_bits(width)?, stride, bounds }
                }
                _ => {
                    let fixed = |all: u64, term: &Term| {
                        all.checked_add(term.stride.try_into().ok().filter(|_| term.index.is_none())?)
                    };
                    Quick::Field {
                        to,
                        base,
                        offset: terms.iter().try_fold(0, fixed).filter(|&it| it < 1 << 62)?,
                        bounds,
                    }
                }
            }
        }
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
        Step::Branch { condition, edges } => Quick::Branch { condition, edges },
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
    Test { a, b, bias: u64::from(predicate.is_signed()) << (width - 1), accepted, is_of_pointers: false }
}

fn size_class(leaf: Leaf) -> Option<usize> {
    [8, 16, 32, 64].iter().position(|&width| width == leaf.width)
}

fn transfer(leaf: Leaf, value: Register, address: Register, access: &Access) -> Option<Transfer> {
    let misalignment =
        access.misalignment.try_into().ok().filter(|_| access.rare.is_none() && access.value.limits.is_none())?;
    let (tag, is_pointer) = (access.tag, leaf.kind == Kind::Pointer);
    Some(Transfer { value, address, misalignment, tag, compatible: Cell::new(0), is_pointer })
}
