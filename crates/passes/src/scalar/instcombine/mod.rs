//! `instcombine`: rewrites a few instructions at a time into fewer or plainer ones.
//!
//! Rewrites of integers are the declarative `rules`, each of which a test checks over all small values. The other files
//! hold those that need more than a pattern. None changes an instruction in place: what it builds is new and has no facts
//! but those that the rewrite proves, so no fact can outlive its reason. Edges stay as they are.
//!
//! It leaves to the code generator what only picks better machine instructions, such as a shift for a product.

mod addresses;
mod calls;
mod choices;
mod library;
mod members;
mod rules;
mod terminators;

use backedge_analysis::values::simplify_op;
use backedge_ir::{EntityRef, Flags, Function, Inst, MdKind, Op, Type, Value};

use crate::context::Context;

pub const OPTIONS: &[&str] = &["max-iterations=", "use-loop-info", "verify-fixpoint"];

/// A further walk is needed only for what has been put before a phi.
const MAX_WALKS: usize = 3;
/// How many rewrites there may be for each instruction, should two ever undo each other.
const REWRITES_PER_INST: usize = 8;

pub fn run(func: &mut Function, cx: &mut Context) {
    let dominators = func.dominators();
    let (mut budget, mut pending) = (REWRITES_PER_INST * (func.inst_count() + 8), Vec::new());
    let mut declarations = Vec::new();
    for _ in 0..MAX_WALKS {
        let mut has_new_phi = false;
        declarations.clear();
        for &block in dominators.reverse_postorder() {
            pending.extend(func.insts_backwards(block));
            while let Some(inst) = pending.pop() {
                let first_new = func.inst_capacity();
                if func.has_inst(inst) && budget > 0 && visit(func, cx, inst, &mut declarations) {
                    budget -= 1;
                    let new = (first_new..func.inst_capacity()).rev().map(Inst::new).filter(|&it| func.has_inst(it));
                    has_new_phi |= new.clone().any(|it| func.op(it) == Op::Phi);
                    pending.extend(new);
                }
            }
        }
        if !has_new_phi {
            break;
        }
    }
    calls::remove_idle_declarations(func, &declarations);
}

/// Returns whether the instruction has been rewritten.
#[inline]
fn visit(func: &mut Function, cx: &mut Context, inst: Inst, declarations: &mut Vec<Inst>) -> bool {
    if func.is_dead(inst) {
        func.remove_if_dead(inst);
        return false;
    }
    let (op, first_new) = (func.op(inst), func.inst_capacity());
    let better = match cx.progress.simplify(func, inst) {
        Some(simpler) => simpler,
        None => match op {
            Op::Branch | Op::Switch => return terminators::rewrite(func, inst),
            Op::Store(_) => return members::rewrite_store(func, inst),
            Op::Call(_) if func.ty(inst) == Type::VOID => return calls::remove_if_idle(func, inst, declarations),
            Op::Load(_) | Op::Phi | Op::Jump => return false,
            _ if let Some(better) = is_plain(func, inst).then(|| combine(func, inst)).flatten() => better,
            _ => return false,
        },
    };
    cx.passed(func, inst, "Combined", || format!("rewrote `{}`", op.name()));
    cx.count("instructions rewritten", 1);
    if let Some(new) = better.as_inst().filter(|it| it.index() >= first_new) {
        func.take_name(new, inst);
    }
    let operands = func.operand_list(inst);
    func.replace(inst, better);
    operands.into_iter().for_each(|operand| func.remove_if_dead(operand));
    true
}

fn combine(func: &mut Function, inst: Inst) -> Option<Value> {
    match func.op(inst) {
        Op::Gep(_) => addresses::merge_offsets(func, inst),
        Op::ExtractValue(_) => members::rewrite_extraction(func, inst).or_else(|| choices::fold_into(func, inst)),
        Op::Call(_) => rules::apply(func, inst).or_else(|| library::rewrite(func, inst)),
        Op::Select => rules::apply(func, inst).or_else(|| addresses::select_offset(func, inst)),
        Op::Binary(_) | Op::ICmp(_) | Op::Cast(_) => move_constant_right(func, inst)
            .or_else(|| rules::apply(func, inst))
            .or_else(|| addresses::rewrite_arithmetic(func, inst))
            .or_else(|| choices::fold_into(func, inst)),
        _ => None,
    }
}

/// Whether it has no metadata that a rewrite would have to carry over.
fn is_plain(func: &Function, inst: Inst) -> bool {
    func.attachments(inst).iter().all(|it| it.0 == MdKind::LoopWitness.into() || it.0 == MdKind::Range.into())
}

fn move_constant_right(func: &mut Function, inst: Inst) -> Option<Value> {
    let op = match func.op(inst) {
        Op::Binary(op) if op.is_commutative() && !op.is_float() => Op::Binary(op),
        Op::ICmp(predicate) => Op::ICmp(predicate.swapped()),
        _ => return None,
    };
    let [left, right] = func.operand_array(inst);
    (left.is_constant() && !right.is_constant())
        .then(|| func.insert(inst, op, func.flags(inst), func.ty(inst), &[right, left]).into())
}

/// Adds an instruction before `at`, unless some value that exists will do.
fn build(func: &mut Function, at: Inst, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Value {
    simplify_op(func, op, flags, ty, operands).unwrap_or_else(|| func.insert(at, op, flags, ty, operands).into())
}
