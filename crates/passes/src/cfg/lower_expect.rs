//! `lower-expect`: turns `llvm.expect` into the weights of the branch or switch that it decides, and removes it.
//!
//! The expected value is followed through casts, negations and comparisons with constants. Weights that are there already
//! come from a profile, and stay.

use backedge_analysis::values::simplify_op;
use backedge_ir::{Constant, Function, Inst, Intrinsic, Op, Value};

use crate::context::Context;
use crate::utils::weights::{self, Weights};

/// How many times as often the expected edge is taken as another, which is also LLVM's figure.
const LIKELY: u128 = 2000;
const MAX_STEPS: u32 = 4;

pub fn run(func: &mut Function, cx: &mut Context) {
    let calls: Vec<Inst> = func.all_insts().filter(|&inst| is_expectation(func, inst)).collect();
    if calls.is_empty() {
        return;
    }
    for block in func.blocks().collect::<Vec<_>>() {
        let end = func.terminator(block);
        let chooses = matches!(func.op(end), Op::Branch | Op::Switch) && weights::of(func, block).is_none();
        let Some((value, call)) = chooses.then(|| expected(func, func.operand(end, 0), MAX_STEPS)).flatten() else {
            continue;
        };
        let Some(likely) = func.edge_taken_for(block, value) else { continue };
        let (own, other) = shares(func, call, func.successor_count(block));
        let all: Weights = func.out_edges(block).map(|edge| if edge == likely { own } else { other }).collect();
        weights::set(func, block, Some(&all));
        cx.count("branches weighted", 1);
    }
    calls.into_iter().for_each(|call| func.replace(call, func.operand(call, 0)));
}

fn is_expectation(func: &Function, inst: Inst) -> bool {
    matches!(func.intrinsic(inst), Some(Intrinsic::Expect | Intrinsic::ExpectWithProbability))
        && func.is_removable(inst)
}

/// The constant that a value is expected to be, and the call that says so.
fn expected(func: &Function, value: Value, steps: u32) -> Option<(Value, Inst)> {
    let (inst, op) = func.definition(value)?;
    if is_expectation(func, inst) {
        return Some((func.operand(inst, 1), inst));
    }
    let mut operands = matches!(op, Op::Cast(_) | Op::ICmp(_) | Op::Binary(_)).then(|| func.operand_list(inst))?;
    let call;
    (operands[0], call) = expected(func, operands[0], steps.checked_sub(1)?)?;
    Some((simplify_op(func, op, func.flags(inst), func.ty(inst), &operands)?, call))
}

/// The weight of the expected edge, and that of each other.
fn shares(func: &Function, call: Inst, edges: usize) -> (u128, u128) {
    let given = (func.intrinsic(call) == Some(Intrinsic::ExpectWithProbability))
        .then(|| func.module.constant(func.operand(call, 2)));
    let Some(Some(&Constant::Float(bits))) = given else { return (LIKELY, 1) };
    let chance = f64::from_bits(bits as u64).clamp(0.0, 1.0);
    let weight = |chance: f64| (chance * f64::from(i32::MAX - 1)) as u128 + 1;
    (weight(chance), weight((1.0 - chance) / (edges - 1).max(1) as f64))
}
