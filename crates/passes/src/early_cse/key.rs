//! When two instructions compute the same: each gets a key in which the ways to write one thing are made alike.

use backedge_analysis::values::negated_operand;
use backedge_ir::{
    Attr, Block, Constant, Flags, Function, Inst, IntPredicate, MdOperand, Op, ReadWrite, Tail, Type, Value,
};
use smallvec::{SmallVec, smallvec};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operation {
    Plain(Op),
    /// The callee is the last operand. [`can_stand_for`] compares the rest.
    Call,
    Phi(Block),
    /// A `getelementptr` that steps forward by this many bytes.
    Offset(u32),
    /// A `select` on this comparison. The compared values come before the arms.
    SelectOn(Op),
    /// A `select` that gives whichever of two values stands in this order to the other.
    Extreme(IntPredicate),
}

/// The order of its operands may differ from run to run, but which keys are equal does not.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Key {
    operation: Operation,
    ty: Type,
    operands: SmallVec<[Value; 4]>,
}

impl Key {
    /// `None` unless the result depends on nothing but the operands.
    #[inline]
    pub fn of_pure(func: &Function, inst: Inst) -> Option<Self> {
        let op = func.op(inst);
        let key = |operation| Self { operation, ty: func.ty(inst), operands: func.operand_list(inst) };
        Some(match op {
            Op::Binary(binary) if binary.is_commutative() => key(Operation::Plain(op)).commuted(),
            Op::ICmp(_) | Op::FCmp(_) => {
                let (op, operands) = oriented(op, func.operand_array(inst));
                Self { operation: Operation::Plain(op), ty: func.ty(inst), operands: operands[..].into() }
            }
            Op::Select => Self::of_select(func, inst),
            Op::Gep(_) => match forward_offset(func, inst) {
                Some(offset) => Self {
                    operation: Operation::Offset(offset),
                    ty: func.ty(inst),
                    operands: smallvec![func.operand(inst, 0)],
                },
                None => key(Operation::Plain(op)),
            },
            Op::Phi => key(Operation::Phi(func.block_of(inst))),
            Op::Binary(_) | Op::FNeg | Op::Cast(_) | Op::Freeze | Op::ExtractValue(_) | Op::InsertValue(_) => {
                key(Operation::Plain(op))
            }
            Op::ExtractElement | Op::InsertElement | Op::ShuffleVector => key(Operation::Plain(op)),
            Op::Call(_) if func.memory_access(inst) == ReadWrite::empty() => Self::of_call(func, inst)?,
            Op::Call(_) if constrains_only(func, inst, &[b"fpexcept.strict", b"round.dynamic"]) => {
                Self::of_call(func, inst)?
            }
            _ => return None,
        })
    }

    /// `None` for a call that no other can stand for.
    pub fn of_call(func: &Function, inst: Inst) -> Option<Self> {
        let (call, ty) = (func.call(inst)?, func.ty(inst));
        // A coroutine may resume on another thread, where even a call that reads nothing gives something else.
        let is_pinned = call.site.tail == Some(Tail::Must) || func.has_attr(Attr::PresplitCoroutine);
        if is_pinned || !func.module.can_merge_values_of(ty) {
            return None;
        }
        let key = Self { operation: Operation::Call, ty, operands: func.operand_list(inst) };
        // Exchanged arguments would not line up with their attributes.
        let commutes = call.intrinsic().is_some_and(|it| it.is_commutative())
            && call.argument_count() >= 2
            && call.argument_attributes(0) == call.argument_attributes(1);
        Some(if commutes { key.commuted() } else { key })
    }

    fn of_select(func: &Function, inst: Inst) -> Self {
        let key = |operation, operands: &[Value]| Self { operation, ty: func.ty(inst), operands: operands.into() };
        let [mut condition, mut a, mut b] = func.operand_array(inst);
        if let Some(negated) = negated_operand(func, condition) {
            (condition, a, b) = (negated, b, a);
        }
        // A comparison with flags may be poison where its twin is not.
        let plain_compare = func.definition(condition).filter(|&(it, _)| func.flags(it) == Flags::empty());
        let Some((compare, op, inverse)) = plain_compare.and_then(|(it, op)| Some((it, op, inverse(op)?))) else {
            return key(Operation::Plain(Op::Select), &[condition, a, b]);
        };
        let [left, right] = func.operand_array(compare);
        if let Op::ICmp(predicate) = op
            && !predicate.is_equality()
            && !func.module.is_pointer(func.module.scalar_type(func.ty(left)))
            && [(left, right), (right, left)].contains(&(a, b))
        {
            let order = if a == left { predicate } else { predicate.swapped() };
            let strict = if order.accepts(std::cmp::Ordering::Equal) { order.inverse().swapped() } else { order };
            return key(Operation::Extreme(strict), &[a, b]).commuted();
        }
        let ((op, [left, right]), (inverse, _)) = (oriented(op, [left, right]), oriented(inverse, [left, right]));
        match rank(op) < rank(inverse) {
            true => key(Operation::SelectOn(op), &[left, right, a, b]),
            false => key(Operation::SelectOn(inverse), &[left, right, b, a]),
        }
    }

    fn commuted(mut self) -> Self {
        (self.operands[0], self.operands[1]) = Value::unordered_key(self.operands[0], self.operands[1]);
        self
    }

    /// The key of the comparison that gives the opposite answer.
    pub fn inverse(&self) -> Option<Self> {
        let Operation::Plain(op) = self.operation else { return None };
        Some(Self { operation: Operation::Plain(inverse(op)?), ty: self.ty, operands: self.operands.clone() })
    }
}

fn inverse(compare: Op) -> Option<Op> {
    match compare {
        Op::ICmp(predicate) => Some(Op::ICmp(predicate.inverse())),
        Op::FCmp(predicate) => Some(Op::FCmp(predicate.inverse())),
        _ => None,
    }
}

/// Orders the predicates, so as to pick one of a comparison and its inverse.
fn rank(compare: Op) -> u8 {
    match compare {
        Op::ICmp(predicate) => predicate as u8,
        Op::FCmp(predicate) => predicate as u8,
        _ => 0,
    }
}

fn oriented(compare: Op, [left, right]: [Value; 2]) -> (Op, [Value; 2]) {
    match compare {
        _ if Value::unordered_key(left, right) == (left, right) => (compare, [left, right]),
        Op::ICmp(predicate) => (Op::ICmp(predicate.swapped()), [right, left]),
        Op::FCmp(predicate) => (Op::FCmp(predicate.swapped()), [right, left]),
        _ => (compare, [left, right]),
    }
}

/// Where no index steps back or far, each flag means the same however the steps are cut up.
fn forward_offset(func: &Function, gep: Inst) -> Option<u32> {
    let is_small = |index| func.module.int(index).is_some_and(|it| u16::try_from(it.signed()).is_ok());
    let is_plain = func.operands(gep).skip(1).all(is_small) && func.module.data_layout().is_known;
    is_plain.then(|| func.gep_offset(gep)?.constant.try_into().ok())?
}

/// Whether the earlier of two instructions with equal keys can replace the later.
pub fn can_stand_for(func: &Function, earlier: Inst, later: Inst) -> bool {
    let is_with_same_threads = || {
        func.block_of(earlier) == func.block_of(later)
            || !(func.is_convergent(later) || is_unknown_intrinsic(func, later))
    };
    func.op(later).call_site().is_none() || (func.same_operation(earlier, later) && is_with_same_threads())
}

/// Such a call may be convergent without saying so, unless it is one of the floating-point operations.
fn is_unknown_intrinsic(func: &Function, inst: Inst) -> bool {
    func.call(inst).is_some_and(|call| call.is_unknown_intrinsic() && !call.has(Attr::Speculatable))
        && !constrains_only(func, inst, &[])
}

/// Whether this is a constrained floating-point operation in none of these modes.
fn constrains_only(func: &Function, inst: Inst, excluded: &[&[u8]]) -> bool {
    let module = func.module;
    let is_excluded = |operand| match module.constant(operand) {
        Some(&Constant::Metadata(MdOperand::String(mode))) => excluded.contains(&module.bytes(mode)),
        _ => false,
    };
    func.has_attr(Attr::StrictFp)
        && func.call(inst).is_some_and(|call| call.name().starts_with(b"llvm.experimental.constrained."))
        && !func.operands(inst).any(is_excluded)
}

/// Whether this is a guard that cannot fail, or an unused floating-point operation whose exceptions may be lost.
#[inline]
pub fn is_needless_call(func: &Function, inst: Inst, assumed: Option<Value>) -> bool {
    matches!(func.op(inst), Op::Call(_))
        && match assumed {
            Some(condition) => condition == Value::TRUE && func.intrinsic(inst).is_none(),
            None => func.use_count(inst) == 0 && constrains_only(func, inst, &[b"fpexcept.strict"]),
        }
}
