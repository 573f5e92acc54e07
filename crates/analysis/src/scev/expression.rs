//! The expressions, and how to read them.

use std::hash::BuildHasher;

use backedge_ir::{Block, CastOp, Function, Int, IntPredicate, Loop, Type, Value};
use rustc_hash::FxBuildHasher;
use smallvec::{SmallVec, smallvec};

use super::{Bounds, ScalarEvolution, Sign};

/// A value whose expression would have more nodes than this, written as a tree, stays a leaf. That bounds every
/// recursion over expressions.
const SIZE_BUDGET: u32 = 96;

backedge_ir::id! {
    /// An interned expression. They are numbered as one function's questions meet them, so their order is repeatable.
    #[derive(PartialOrd, Ord)]
    pub struct Expr;
}

pub type Operands = SmallVec<[Expr; 4]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Constant(Int),
    /// A value that is not taken apart.
    Unknown(Value),
    /// Unlike terms, a constant first. At most one is a pointer.
    Add(Operands),
    /// A constant comes first. Products are multiplied out, so only a very long sum can be a factor.
    Mul(Operands),
    /// A divisor of zero counts as one.
    UDiv([Expr; 2]),
    /// `Trunc`, `ZExt`, `SExt`, or `PtrToInt` of a leaf.
    Cast(CastOp, Expr),
    Extremum(Extremum, Operands),
    Recurrence(Recurrence),
}

/// `start` in the first iteration of a loop, and `step` more in each next one. After the loop it keeps its last value.
///
/// `start` is invariant in the loop. So is `step`, unless it is a recurrence of the same loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Recurrence {
    pub start: Expr,
    pub step: Expr,
    pub id: Loop,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extremum {
    Min(Sign),
    Max(Sign),
}

impl Extremum {
    /// How the result compares with each operand.
    pub fn predicate(self) -> IntPredicate {
        match self {
            Self::Min(sign) => sign.at_most(),
            Self::Max(sign) => sign.at_most().swapped(),
        }
    }

    pub fn sign(self) -> Sign {
        let (Self::Min(sign) | Self::Max(sign)) = self;
        sign
    }
}

/// The readings in which a recurrence never passes the end of its type. The step is signed in both, so `unsigned` is
/// LLVM's `nuw` for an induction variable that rises and also covers one that falls to zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NoWrap {
    pub signed: bool,
    pub unsigned: bool,
}

impl NoWrap {
    pub fn holds(self, sign: Sign) -> bool {
        if sign == Sign::Signed { self.signed } else { self.unsigned }
    }

    pub(super) fn of(mut holds: impl FnMut(Sign) -> bool) -> Self {
        Self { signed: holds(Sign::Signed), unsigned: holds(Sign::Unsigned) }
    }
}

pub(super) struct ExprData {
    pub node: Node,
    width: u32,
    is_pointer: bool,
    size: u32,
    /// The last block, in reverse postorder, that defines a leaf or heads the loop of a recurrence.
    scope: Option<Block>,
    pub no_wrap: NoWrap,
    pub bounds: Option<Bounds>,
    /// What is left without its constant term, once that has been asked.
    pub rest: Option<Expr>,
}

impl Node {
    pub fn operands(&self) -> Operands {
        match self {
            Self::Constant(_) | Self::Unknown(_) => Operands::new(),
            Self::Add(operands) | Self::Mul(operands) | Self::Extremum(_, operands) => Operands::from_slice(operands),
            &Self::UDiv([a, b]) | &Self::Recurrence(Recurrence { start: a, step: b, .. }) => {
                Operands::from_buf_and_len([a, b, a, a], 2)
            }
            &Self::Cast(_, operand) => Operands::from_buf_and_len([operand; 4], 1),
        }
    }
}

impl ScalarEvolution {
    pub fn node(&self, expr: Expr) -> &Node {
        &self.expressions[expr].node
    }

    /// For a pointer, the width of its index.
    pub fn width(&self, expr: Expr) -> u32 {
        self.expressions[expr].width
    }

    pub fn is_pointer(&self, expr: Expr) -> bool {
        self.expressions[expr].is_pointer
    }

    pub fn ty(&self, func: &Function, expr: Expr) -> Type {
        self.pointer_base(expr).map_or_else(|| func.module.int_type(self.width(expr)), |base| func.ty(base))
    }

    /// The pointer that this one is an offset from. An integer has none.
    pub fn pointer_base(&self, expr: Expr) -> Option<Value> {
        match *self.node(expr) {
            Node::Unknown(value) => self.is_pointer(expr).then_some(value),
            Node::Cast(..) => None,
            ref node => self.pointer_base(node.operands().into_iter().find(|&operand| self.is_pointer(operand))?),
        }
    }

    /// The values that the expression is built from, once for each use.
    pub(super) fn leaves(&self, expr: Expr) -> SmallVec<[Value; 4]> {
        match *self.node(expr) {
            Node::Unknown(value) => smallvec![value],
            ref node => node.operands().into_iter().flat_map(|operand| self.leaves(operand)).collect(),
        }
    }

    pub fn as_constant(&self, expr: Expr) -> Option<Int> {
        if let Node::Constant(int) = *self.node(expr) { Some(int) } else { None }
    }

    pub fn as_recurrence(&self, expr: Expr) -> Option<Recurrence> {
        if let Node::Recurrence(recurrence) = *self.node(expr) { Some(recurrence) } else { None }
    }

    /// The expression as a recurrence of this loop whose step is invariant.
    pub fn as_affine(&self, expr: Expr, id: Loop) -> Option<Recurrence> {
        self.as_recurrence(expr).filter(|it| it.id == id && self.is_invariant(it.step, id))
    }

    /// Whether all that the expression needs is computed before the loop starts.
    pub fn is_invariant(&self, expr: Expr, id: Loop) -> bool {
        self.expressions[expr].scope.is_none_or(|it| self.dominators.strictly_dominates(it, self.loops.header(id)))
    }

    pub fn constant(&mut self, int: Int) -> Expr {
        self.intern(Node::Constant(int), int.width())
    }

    /// An integer constant as wide as `model`.
    pub fn constant_like(&mut self, model: Expr, number: i128) -> Expr {
        self.constant(Int::from_signed(self.width(model), number))
    }

    pub(super) fn is_too_large(&self, expr: Expr) -> bool {
        self.expressions[expr].size > SIZE_BUDGET
    }

    pub(super) fn unknown(&mut self, func: &Function, value: Value, width: u32) -> Expr {
        let expr = self.intern(Node::Unknown(value), width);
        let data = &mut self.expressions[expr];
        data.is_pointer = func.module.is_pointer(func.ty(value));
        data.scope = value.as_inst().map(|inst| func.block_of(inst));
        expr
    }

    /// The node must be in canonical form.
    pub(super) fn intern(&mut self, node: Node, width: u32) -> Expr {
        let hash = FxBuildHasher.hash_one((&node, width));
        let is_same = |&(other, it): &(u64, Expr)| other == hash && (self.node(it), self.width(it)) == (&node, width);
        if let Some(&(_, known)) = self.interned.find(hash, is_same) {
            return known;
        }
        let operands = node.operands();
        let parts = || operands.iter().map(|&operand| &self.expressions[operand]);
        let header = if let Node::Recurrence(it) = node { Some(self.loops.header(it.id)) } else { None };
        let data = ExprData {
            width,
            is_pointer: !matches!(node, Node::Cast(..)) && parts().any(|part| part.is_pointer),
            size: parts().fold(1, |size, part| part.size.saturating_add(size)),
            scope: parts().filter_map(|part| part.scope).chain(header).max_by_key(|&it| self.dominators.rank(it)),
            no_wrap: NoWrap::default(),
            bounds: None,
            rest: None,
            node,
        };
        let expr = self.expressions.push(data);
        self.interned.insert_unique(hash, (hash, expr), |entry| entry.0);
        expr
    }
}
