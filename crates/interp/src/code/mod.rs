//! A function in the form that runs: a list of steps over numbered registers.
//!
//! The commonest instructions have steps of their own, which serve ordinary scalar operands. For all else they fall back
//! on [`Step::General`], which works from the IR. Most steps also have a [`Quick`] form, which is tried first.

mod facts;
mod fusion;
mod licences;
mod lower;
mod quick;
mod simplify;
mod variables;

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

use backedge_ir::{BinaryOp, Block, CastOp, Flags, FloatKind, Inst, IntPredicate, Loop, Md, Type, Value};
pub use facts::{Access, Contract, Limits, Parameter, RareFacts, Restrictions, ValueFacts, claims_invariance, nodes};
pub use fusion::QuickCode;
pub use quick::{Address, Interval, Quick, Test, Transfer, Wrapping};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::program::Callee;
use crate::shape::{Leaf, Shape};

/// A position in a call's window of registers.
pub type Register = u32;

/// The registers of a value. A type that is not supported has no shape.
#[derive(Clone)]
pub struct Operand {
    pub at: Register,
    pub count: u32,
    pub ty: Type,
    pub shape: Option<Rc<Shape>>,
}

impl Operand {
    #[inline]
    pub fn range(&self, base: usize) -> Range<usize> {
        base + self.at as usize..base + (self.at + self.count) as usize
    }

    #[inline]
    pub fn leaves(&self) -> &[Leaf] {
        self.shape.as_ref().map_or(&[], |shape| &shape.leaves)
    }
}

pub enum Step {
    Binary {
        op: BinaryOp,
        flags: Flags,
        width: u32,
        to: Register,
        a: Register,
        b: Register,
    },
    Float {
        op: BinaryOp,
        flags: Flags,
        kind: FloatKind,
        to: Register,
        a: Register,
        b: Register,
    },
    Compare {
        predicate: IntPredicate,
        flags: Flags,
        width: u32,
        to: Register,
        a: Register,
        b: Register,
    },
    ComparePointers {
        predicate: IntPredicate,
        to: Register,
        a: Register,
        b: Register,
    },
    Resize {
        op: CastOp,
        flags: Flags,
        from: u32,
        width: u32,
        to: Register,
        a: Register,
    },
    /// A `ptrtoint` of 64 bits. Only its quick form is its own.
    AddressOf {
        to: Register,
        a: Register,
    },
    Select {
        to: Register,
        condition: Register,
        a: Register,
        b: Register,
    },
    Offset {
        flags: Flags,
        to: Register,
        base: Register,
        terms: Box<[Term]>,
    },
    Load {
        leaf: Leaf,
        to: Register,
        address: Register,
        access: Box<Access>,
    },
    Store {
        leaf: Leaf,
        value: Register,
        address: Register,
        access: Box<Access>,
    },
    /// A load or store of a variable that is kept in a register, with what the load promises.
    Move {
        to: Register,
        from: Register,
        facts: Option<Box<Access>>,
    },
    /// Makes such a variable undef.
    Reset {
        to: Register,
        width: u32,
    },
    /// Any other load, store or atomic operation.
    Memory(Box<Access>),
    Alloca {
        stride: u64,
        /// The least that LLVM gives it, and the most. They differ if the IR gives none.
        align: (u64, u64),
        dormant: bool,
    },
    Call(Box<Call>),
    /// These name edges by their positions. A terminator's edges are neighbours, in the order of its successors.
    Jump(u32),
    Branch {
        condition: Register,
        edges: u32,
    },
    Switch {
        value: Register,
        default: u32,
        cases: Box<[(u128, u32)]>,
    },
    IndirectBranch(u32),
    Return,
    General,
    /// An operand or the result has a type that is not supported.
    Unsupported(Type),
}

impl Step {
    /// What a step that may load promises.
    pub fn access(&self) -> Option<&Access> {
        match self {
            Self::Load { access, .. } | Self::Memory(access) => Some(access),
            _ => None,
        }
    }
}

/// One index of a `getelementptr` on 64-bit pointers. With no register it is one.
pub struct Term {
    pub index: Option<Register>,
    pub width: u32,
    pub stride: i64,
}

pub struct Call {
    /// `None` for an indirect call.
    pub callee: Option<Rc<Callee>>,
    pub contract: Contract,
    pub access: Access,
    /// The edges of an `invoke`.
    pub edges: Option<u32>,
    pub shortcut: Option<Shortcut>,
}

/// A common intrinsic, which needs none of the work of a call while its operands are ordinary.
pub enum Shortcut {
    Lifetime { starts: bool, pointer: Register },
    MultiplyAdd { kind: FloatKind, to: Register, operands: [Register; 3] },
    Extreme { keeps_first: IntPredicate, width: u32, to: Register, a: Register, b: Register },
}

/// What the general path and reports need to know of a step.
pub struct Detail {
    pub inst: Inst,
    pub flags: Flags,
    pub result: Operand,
    pub operands: Box<[Operand]>,
}

pub struct Edge {
    pub target: Block,
    /// The first step of the target, and its first quick step.
    pub step: u32,
    pub quick_step: u32,
    /// The number of instructions in the target.
    pub cost: u32,
    /// The work of the phis, as (to, from), in an order in which no move spoils a later one.
    pub moves: Box<[(Register, Register)]>,
    /// Every cycle has such an edge.
    pub retreats: bool,
    /// Whether the checks of parallel loops or of alias scopes must hear of it.
    pub is_watched: bool,
    /// The number of the last run that took it.
    pub taken_in: Cell<u64>,
}

pub struct Code {
    /// The function's position among the definitions.
    pub position: usize,
    pub steps: Vec<Step>,
    pub quick: QuickCode,
    pub details: Vec<Detail>,
    pub edges: Vec<Edge>,
    pub entry_cost: u32,
    pub parameters: Vec<Operand>,
    pub constants: Vec<(Value, Operand)>,
    pub register_count: usize,
    pub is_big_endian: bool,
    /// For each loop with `llvm.loop.parallel_accesses`, its groups.
    pub parallel_loops: FxHashMap<Loop, Vec<Md>>,
    /// The alias scopes that the function declares.
    pub declared_scopes: FxHashSet<Md>,
}
