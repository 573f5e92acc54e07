//! What it costs to run a block on paths that did not need it, and the selects that stand for the lost branch.

use backedge_analysis::safety::can_speculate_after;
use backedge_analysis::values::simplify_op;
use backedge_ir::{BinaryOp, Block, CastOp, Flags, Function, Inst, Intrinsic, MdKind, Op, Value};
use smallvec::SmallVec;

use crate::utils::weights;

/// The cost of a division or the like, where an addition costs one.
const EXPENSIVE: usize = 4;
/// A block with more instructions than this is not speculated, however cheap they are.
pub const MAX_LENGTH: usize = 12;

pub type Insts = SmallVec<[Inst; MAX_LENGTH]>;

pub fn cost(func: &Function, inst: Inst) -> usize {
    use BinaryOp::{FDiv, FRem};
    use Intrinsic::{Cos, Exp, Exp2, Log, Log2, Log10, Pow, Powi, Sin, Sqrt};
    match func.op(inst) {
        Op::Cast(CastOp::BitCast | CastOp::Trunc | CastOp::PtrToInt | CastOp::IntToPtr) => 0,
        Op::Freeze | Op::ExtractValue(_) => 0,
        Op::Gep(_) if func.operands(inst).skip(1).all(Value::is_constant) => 0,
        Op::Binary(op) if op.can_trap() || matches!(op, FDiv | FRem) => EXPENSIVE,
        Op::Call(_) => match func.intrinsic(inst) {
            Some(Intrinsic::Assume | Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd) => 0,
            Some(Sqrt | Sin | Cos | Exp | Exp2 | Pow | Powi | Log | Log2 | Log10) | None => EXPENSIVE,
            Some(_) => 1,
        },
        _ => 1,
    }
}

/// The block's body, if it is short enough to be speculated.
pub fn short_body(func: &Function, block: Block) -> Option<Insts> {
    let mut body = func.body(block);
    let insts = body.by_ref().take(MAX_LENGTH).collect();
    body.next().is_none().then_some(insts)
}

/// Whether all of `insts` may run before `at`. None of them may lean on the facts of another.
pub fn all_safe(func: &Function, insts: &[Inst], at: Inst) -> bool {
    // Most arms fail on a store or a call near their end, which is cheaper to find than a load's safety.
    insts.iter().rev().all(|&inst| can_speculate_after(func, inst, at, insts))
}

/// Adds a select before `at`, unless some value that exists will do.
pub fn select(func: &mut Function, at: Inst, condition: Value, if_true: Value, if_false: Value) -> Value {
    let operands = [condition, if_true, if_false];
    let simpler = simplify_op(func, Op::Select, Flags::empty(), func.ty(if_true), &operands);
    simpler.unwrap_or_else(|| func.before(at).select(condition, if_true, if_false))
}

/// Adds a select that chooses as the block's branch does, and is as likely to.
pub fn select_like_branch(func: &mut Function, block: Block, if_true: Value, if_false: Value) -> Value {
    let (branch, first_new) = (func.terminator(block), func.inst_capacity());
    let value = select(func, branch, func.operand(branch, 0), if_true, if_false);
    if let Some(select) = value.as_inst().filter(|_| func.inst_capacity() > first_new) {
        let model = func.attached(branch, MdKind::Prof);
        let profile = weights::of(func, block).map(|it| func.module.branch_weights_node(&weights::fit(&it), model));
        func.attach(select, MdKind::Prof, profile);
        func.attach(select, MdKind::Unpredictable, func.attached(branch, MdKind::Unpredictable));
    }
    value
}

/// Adds the opposite of a condition before `at`. A comparison with one user is rebuilt, since the old one will die.
pub fn negate(func: &mut Function, at: Inst, condition: Value) -> Value {
    let (compare, inverse) = match func.definition(condition).filter(|&(inst, _)| func.use_count(inst) == 1) {
        Some((compare, Op::ICmp(predicate))) => (compare, Op::ICmp(predicate.inverse())),
        Some((compare, Op::FCmp(predicate))) => (compare, Op::FCmp(predicate.inverse())),
        Some((not, Op::Binary(BinaryOp::Xor))) if func.operand(not, 1) == Value::TRUE => return func.operand(not, 0),
        _ => return func.before(at).not(condition),
    };
    let negated = func.insert(at, inverse, func.flags(compare), func.ty(compare), &func.operand_list(compare));
    func.name_after(negated, compare, ".not");
    negated.into()
}
