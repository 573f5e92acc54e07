//! When two instructions compute the same: each gets a key in which the ways to write one thing are made alike.

use backedge_analysis::values::negated_operand;
use backedge_ir::{Block, Flags, Function, Inst, IntPredicate, Op, Type, Value};
use smallvec::SmallVec;

type Operands = SmallVec<[Value; 4]>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operation {
    Plain(Op),
    /// Whatever its attributes. The callee is the last operand.
    Call,
    Phi(Block),
    /// A `getelementptr` of any type that steps forward by this many bytes.
    Offset(u32),
    /// One that adds its index times this many bytes.
    Stride(u32),
    /// A `select` on this comparison. The compared values come before the arms.
    SelectOn(Op),
    /// A `select` that gives whichever of two values stands in this order to the other.
    Extreme(IntPredicate),
}

/// Instructions with equal keys give the same value, and their flags mean the same. The order of the operands may
/// differ from run to run, but which keys are equal does not.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Key {
    operation: Operation,
    ty: Type,
    operands: Operands,
}

impl Key {
    /// Like [`of_operation`](Self::of_operation), with the operands that `inst` has.
    #[inline]
    pub fn of(func: &Function, inst: Inst) -> Option<Self> {
        if let Op::Gep(source) = func.op(inst)
            && let Some(offset) = func.module.short_gep_offset(source, func.ty(inst), func.operands(inst).skip(1))
            && func.module.data_layout().is_known
        {
            let operands = Operands::from_buf_and_len([func.operand(inst, 0); 4], 1);
            return Some(Self { operation: Operation::Offset(offset), ty: Type::PTR, operands });
        }
        Self::of_operation(func, inst, || func.operand_list(inst))
    }

    /// The key that `inst` would have with these operands. `None` for a call, and for what depends on more than them.
    #[inline]
    pub fn of_operation(func: &Function, inst: Inst, operands: impl FnOnce() -> Operands) -> Option<Self> {
        let (op, ty) = (func.op(inst), func.ty(inst));
        let plain = |operands| Self { operation: Operation::Plain(op), ty, operands };
        Some(match op {
            Op::Binary(binary) => plain(operands()).commuted_if(binary.is_commutative()),
            Op::ICmp(_) | Op::FCmp(_) => {
                let mut operands = operands();
                Self { operation: Operation::Plain(orient(op, &mut operands)), ty, operands }
            }
            Op::Select => Self::of_select(func, ty, &operands()),
            Op::Gep(source) => plain(operands()).by_bytes(func, source),
            Op::Phi => Self { operation: Operation::Phi(func.block_of(inst)), ty, operands: operands() },
            Op::FNeg | Op::Cast(_) | Op::Freeze | Op::ExtractValue(_) | Op::InsertValue(_) => plain(operands()),
            Op::ExtractElement | Op::InsertElement | Op::ShuffleVector => plain(operands()),
            _ => return None,
        })
    }

    /// Whether one call may stand for another with the same key is for the pass to decide.
    pub fn of_call(func: &Function, inst: Inst, operands: Operands) -> Self {
        // Exchanged arguments would not line up with their attributes.
        let commutes = func.call(inst).is_some_and(|call| {
            call.intrinsic().is_some_and(|it| it.is_commutative())
                && call.argument_count() >= 2
                && call.argument_attributes(0) == call.argument_attributes(1)
        });
        Self { operation: Operation::Call, ty: func.ty(inst), operands }.commuted_if(commutes)
    }

    /// Takes the result of an intrinsic such as `llvm.sadd.with.overflow` for the plain operation.
    #[inline]
    pub fn without_overflow_check(self, func: &Function) -> Self {
        let Operation::Plain(Op::ExtractValue(indices)) = self.operation else { return self };
        // A fact on an argument could make the call poison where the plain operation is not.
        let call =
            self.operands[0].as_inst().filter(|&it| func.module.indices(indices) == [0] && !func.has_poison_facts(it));
        let Some((call, (op, _))) = call.and_then(|it| Some((it, func.intrinsic(it)?.checked_operation()?))) else {
            return self;
        };
        let operands = func.operands(call).take(2).collect();
        Self { operation: Operation::Plain(Op::Binary(op)), ty: self.ty, operands }.commuted_if(op.is_commutative())
    }

    /// The key of the comparison that gives the opposite answer.
    #[inline(always)]
    pub fn inverse(&self) -> Option<Self> {
        let Operation::Plain(op) = self.operation else { return None };
        let (operation, a, b) = (Operation::Plain(inverse(op)?), self.operands[0], self.operands[1]);
        Some(Self { operation, ty: self.ty, operands: Operands::from_buf_and_len([a, b, a, a], 2) })
    }

    fn of_select(func: &Function, ty: Type, operands: &[Value]) -> Self {
        let key = |operation, operands: &[Value]| Self { operation, ty, operands: operands.into() };
        let (mut condition, mut a, mut b) = (operands[0], operands[1], operands[2]);
        if let Some(negated) = negated_operand(func, condition) {
            (condition, a, b) = (negated, b, a);
        }
        // A comparison with flags may be poison where its twin is not.
        let plain_compare = func.definition(condition).filter(|&(it, _)| func.flags(it) == Flags::empty());
        let Some((compare, op)) = plain_compare.filter(|it| matches!(it.1, Op::ICmp(_) | Op::FCmp(_))) else {
            return key(Operation::Plain(Op::Select), &[condition, a, b]);
        };
        let mut sides: [Value; 2] = func.operand_array(compare);
        let (op, [left, right]) = (orient(op, &mut sides), sides);
        if let Op::ICmp(predicate) = op
            && !predicate.is_equality()
            && !func.module.is_pointer(func.module.scalar_type(func.ty(left)))
            && [(left, right), (right, left)].contains(&(a, b))
        {
            let order = if a == left { predicate } else { predicate.swapped() };
            let strict = if order.accepts(std::cmp::Ordering::Equal) { order.inverse().swapped() } else { order };
            return key(Operation::Extreme(strict), &[left, right]);
        }
        match inverse(op).filter(|&inverse| rank(inverse) < rank(op)) {
            Some(inverse) => key(Operation::SelectOn(inverse), &[left, right, b, a]),
            None => key(Operation::SelectOn(op), &[left, right, a, b]),
        }
    }

    /// Where no index steps back or far, each flag of an address means the same however its steps are cut up.
    fn by_bytes(mut self, func: &Function, source: Type) -> Self {
        let (module, indices) = (func.module, &self.operands[1..]);
        let is_near = |&index: &Value| module.int(index).is_none_or(|it| u16::try_from(it.signed()).is_ok());
        let is_plain = indices.iter().all(is_near) && module.data_layout().is_known;
        let offset = is_plain.then(|| module.gep_offset(source, self.ty, indices.iter().copied())).flatten();
        let step = offset.and_then(|offset| match offset.scaled[..] {
            [] => Some((Operation::Offset(offset.constant.try_into().ok()?), None)),
            [(index, stride)] if offset.constant == 0 => {
                Some((Operation::Stride(stride.try_into().ok()?), Some(index)))
            }
            _ => None,
        });
        if let Some((operation, index)) = step {
            self.operation = operation;
            self.operands.truncate(1);
            self.operands.extend(index);
        }
        self
    }

    fn commuted_if(mut self, commutes: bool) -> Self {
        if commutes {
            (self.operands[0], self.operands[1]) = Value::unordered_key(self.operands[0], self.operands[1]);
        }
        self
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

/// Puts the two sides of a comparison in order, and returns the comparison that then means the same.
fn orient(compare: Op, sides: &mut [Value]) -> Op {
    let swapped = match compare {
        _ if Value::unordered_key(sides[0], sides[1]).0 == sides[0] => return compare,
        Op::ICmp(predicate) => Op::ICmp(predicate.swapped()),
        Op::FCmp(predicate) => Op::FCmp(predicate.swapped()),
        _ => return compare,
    };
    sides.swap(0, 1);
    swapped
}
