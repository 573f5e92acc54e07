//! What a rule is, and what its operators compute.

use backedge_ir::eval::{Fault, int};
use backedge_ir::{BinaryOp, CastOp, Flags, Function, Inst, Int, IntPredicate, Intrinsic, Op, Value};
use smallvec::SmallVec;

/// The most variables and constants in a rule, and the most types. The first type is `i1`.
pub const MAX_NAMES: usize = 8;
pub const MAX_TYPES: usize = 5;

pub const INTRINSICS: [Intrinsic; 9] = {
    use Intrinsic::*;
    [SMin, SMax, UMin, UMax, USubSat, Abs, Ctpop, Cttz, Fshl]
};
const CASTS: [CastOp; 3] = [CastOp::Trunc, CastOp::ZExt, CastOp::SExt];
const BINARIES: usize = BinaryOp::FAdd as usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Binary(BinaryOp),
    Compare(IntPredicate),
    Cast(CastOp),
    Select,
    Intrinsic(Intrinsic),
}

/// What an analysis may know of a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Query {
    /// It is neither undef nor poison.
    Defined,
    NonNegative,
    /// It has none of the bits of a constant.
    Clear,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Literal {
    Number(i8),
    Width,
    SignedMin,
    SignedMax,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Variable(usize),
    Constant(usize),
    Literal(Literal),
    Operation(Operator),
    Query(Query),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    pub kind: Kind,
    /// Which of the rule's types it has.
    pub ty: usize,
    pub flags: Flags,
    pub has_one_use: bool,
    pub operands: Vec<Node>,
}

#[derive(Clone)]
pub struct Rule {
    #[cfg(test)]
    pub text: String,
    pub before: Node,
    pub after: Node,
    pub conditions: Vec<Node>,
    /// A bit for each type that must be an integer.
    pub integer_types: u8,
    /// How many instructions `after` has.
    pub added: usize,
    /// For each operand of the root, a bit for each [shape](shape_of) that it may have.
    pub shapes: [u64; 3],
}

/// The widths of a rule's types, and the values of its constants.
#[derive(Clone, Copy, Default)]
pub struct Bindings {
    pub widths: [u32; MAX_TYPES],
    pub constants: [u128; MAX_NAMES],
}

const CONSTANT_SHAPE: u32 = Operator::COUNT as u32;
const OTHER_SHAPE: u32 = CONSTANT_SHAPE + 1;

/// The index of a value's operator, or else whether it is a constant.
#[inline]
pub fn shape_of(func: &Function, value: Value) -> u32 {
    match value.as_inst().and_then(|inst| Operator::of(func, inst)) {
        Some(operator) => operator.index() as u32,
        None if value.is_constant() => CONSTANT_SHAPE,
        None => OTHER_SHAPE,
    }
}

impl Rule {
    #[inline]
    pub fn admits(&self, shapes: [u32; 3]) -> bool {
        (self.shapes[0] >> shapes[0]) & (self.shapes[1] >> shapes[1]) & (self.shapes[2] >> shapes[2]) & 1 == 1
    }
}

impl Operator {
    pub const COUNT: usize = BINARIES + IntPredicate::ALL.len() + CASTS.len() + 1 + INTRINSICS.len();

    #[inline]
    pub fn of(func: &Function, inst: Inst) -> Option<Self> {
        match func.op(inst) {
            Op::Binary(op) if !op.is_float() => Some(Self::Binary(op)),
            Op::ICmp(predicate) => Some(Self::Compare(predicate)),
            Op::Cast(op) if CASTS.contains(&op) => Some(Self::Cast(op)),
            Op::Select => Some(Self::Select),
            Op::Call(_) => func
                .intrinsic(inst)
                .filter(|it| INTRINSICS.contains(it) && func.is_removable(inst))
                .map(Self::Intrinsic),
            _ => None,
        }
    }

    #[inline]
    pub fn index(self) -> usize {
        const CASTS_FROM: usize = BINARIES + IntPredicate::ALL.len();
        match self {
            Self::Binary(op) => op as usize,
            Self::Compare(predicate) => BINARIES + predicate as usize,
            Self::Cast(op) => CASTS_FROM + op as usize,
            Self::Select => CASTS_FROM + CASTS.len(),
            Self::Intrinsic(it) => {
                CASTS_FROM + CASTS.len() + 1 + INTRINSICS.iter().take_while(|&&other| other != it).count()
            }
        }
    }

    /// The flag that makes some results of `abs` and `cttz` poison does not count. A rule builds them without it.
    pub fn arity(self) -> usize {
        match self {
            Self::Cast(_) | Self::Intrinsic(Intrinsic::Abs | Intrinsic::Ctpop | Intrinsic::Cttz) => 1,
            Self::Select | Self::Intrinsic(Intrinsic::Fshl) => 3,
            _ => 2,
        }
    }

    pub fn evaluate(self, flags: Flags, width: u32, operands: &[Int]) -> Result<Int, Fault> {
        match (self, operands) {
            (Self::Binary(op), &[a, b]) => int::binary(op, flags, a, b),
            (Self::Compare(predicate), &[a, b]) => Ok(Int::new(1, a.compare(predicate, b).into())),
            (Self::Cast(op), &[a]) => int::resize(op, flags, a, width),
            (Self::Select, &[condition, a, b]) => Ok(if condition.is_one() { a } else { b }),
            (Self::Intrinsic(it @ (Intrinsic::Abs | Intrinsic::Cttz)), &[a]) => {
                int::intrinsic(it, &[a, Int::zero(1)], width).expect("it is on integers")
            }
            (Self::Intrinsic(it), _) => int::intrinsic(it, operands, width).expect("it is on integers"),
            _ => unreachable!("the parser counts operands"),
        }
    }
}

impl Literal {
    pub fn value(self, width: u32) -> Int {
        match self {
            Self::Number(number) => Int::from_signed(width, number.into()),
            Self::Width => Int::new(width, width.into()),
            Self::SignedMin => Int::signed_min(width),
            Self::SignedMax => Int::signed_max(width),
        }
    }
}

impl Node {
    /// Whether it has no variable in it.
    pub fn is_constant(&self) -> bool {
        !matches!(self.kind, Kind::Variable(_)) && self.operands.iter().all(Self::is_constant)
    }

    /// Itself, and then all below it.
    pub fn all(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.operands.iter().flat_map(Self::all)).collect()
    }

    pub fn shapes(&self) -> u64 {
        match self.kind {
            Kind::Operation(operator) => 1 << operator.index(),
            Kind::Constant(_) | Kind::Literal(_) => 1 << CONSTANT_SHAPE,
            _ => u64::MAX,
        }
    }
}

impl Bindings {
    /// The value of a node with no variable in it, unless that is poison or undefined.
    pub fn evaluate(&self, node: &Node) -> Option<Int> {
        let width = self.widths[node.ty];
        match node.kind {
            Kind::Constant(name) => Some(Int::new(width, self.constants[name])),
            Kind::Literal(literal) => Some(literal.value(width)),
            Kind::Operation(operator) => {
                let operands: SmallVec<[Int; 3]> =
                    node.operands.iter().map(|it| self.evaluate(it)).collect::<Option<_>>()?;
                operator.evaluate(node.flags, width, &operands).ok()
            }
            Kind::Variable(_) | Kind::Query(_) => None,
        }
    }

    /// Whether each part of the node that has no variable has a value.
    pub fn has_constants_for(&self, node: &Node) -> bool {
        if node.is_constant() {
            self.evaluate(node).is_some()
        } else {
            node.operands.iter().all(|it| self.has_constants_for(it))
        }
    }
}
