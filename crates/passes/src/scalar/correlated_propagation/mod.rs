//! `correlated-propagation`: simplifies by what the branches and assumptions above an instruction say of its operands.
//!
//! One walk of the dominator tree gives each integer a range where it is defined, and narrows that at each use. It decides
//! comparisons, also through chains of them (`order`), removes cases of switches, makes divisions unsigned and narrow, and
//! marks arithmetic that cannot wrap. A range holds unless its value is poison, and so does all that is built on it.
//!
//! What comes round a back edge is known only as far as `range_of` sees. `indvars` does more for induction variables.

mod order;
mod ranges;

use backedge_analysis::conditions::Comparison;
use backedge_analysis::values::IntRange;
use backedge_ir::{BinaryOp, CastOp, Edge, EntityRef, Flags, Function, Inst, Int, Op, Type, Value};
use ranges::Ranges;

use crate::context::Context;

/// A wider division is much slower on most processors.
const NARROW_DIVISION: u32 = 32;

pub fn run(func: &mut Function, cx: &mut Context) {
    if func.next_block(func.entry()).is_none() {
        return;
    }
    let dominators = func.dominators();
    let (mut ranges, mut dead_cases, mut unused) = (Ranges::new(func, &dominators), Vec::new(), Vec::new());
    for &block in dominators.preorder() {
        ranges.enter(func, block);
        let mut next = Some(func.first_inst(block));
        while let Some(inst) = next {
            next = func.next(inst);
            let first_new = func.inst_capacity();
            if func.op(inst) == Op::Switch {
                dead_cases.extend(impossible_cases(func, &mut ranges, inst));
            } else if let Some(better) = improve(func, &mut ranges, inst) {
                cx.passed(func, inst, "Simplified", || {
                    format!("simplified `{}` by the ranges of its operands", func.op(inst).name())
                });
                cx.count("instructions simplified", 1);
                unused.extend(func.operands(inst));
                if let Some(new) = better.as_inst().filter(|it| it.index() >= first_new) {
                    ranges.hand_over(inst, new);
                    func.take_name(new, inst);
                }
                func.replace(inst, better);
            }
        }
    }
    unused.into_iter().for_each(|value| func.remove_if_dead(value));
    cx.count("cases removed", dead_cases.len());
    if !dead_cases.is_empty() {
        dead_cases.into_iter().rev().for_each(|case| func.remove_case(case));
        func.remove_unreachable_blocks();
    }
}

fn impossible_cases(func: &Function, ranges: &mut Ranges, switch: Inst) -> Vec<Edge> {
    let Some(range) = ranges.of(func, func.operand(switch, 0)).filter(|range| !range.is_full()) else {
        return Vec::new();
    };
    let is_impossible =
        |edge: &Edge| func.module.int(func.operand(switch, edge.index())).is_some_and(|case| !range.contains(case));
    func.out_edges(func.block_of(switch)).skip(1).filter(is_impossible).collect()
}

fn improve(func: &mut Function, ranges: &mut Ranges, inst: Inst) -> Option<Value> {
    let module = func.module;
    if let Some(truth) = ranges.learn_or_decide(func, inst) {
        return Some(truth.into());
    }
    match func.op(inst) {
        Op::ICmp(_) if func.ty(inst) == Type::I1 => {
            return ranges.compare(func, Comparison::of(func, inst.into(), true)?).map(Value::from);
        }
        Op::Binary(_) | Op::Cast(_) | Op::Select | Op::Phi | Op::Call(_) | Op::ExtractValue(_)
            if module.int_width(func.ty(inst)).is_some() => {}
        _ => return None,
    }
    let (range, operands) = ranges.define(func, inst);
    if let Some(only) =
        range.and_then(IntRange::as_single).filter(|_| func.is_removable(inst) && func.op(inst).call_site().is_none())
    {
        return Some(module.const_int(only));
    }
    match (func.op(inst), operands) {
        (Op::Binary(op), [Some(a), Some(b)]) => improve_arithmetic(func, inst, op, a, b),
        (Op::Call(_), _) => {
            let (preference, [a, b]) = (func.intrinsic(inst)?.preference()?, func.operand_array(inst));
            ranges.compare(func, Comparison::new(preference, a, b)).map(|takes_first| if takes_first { a } else { b })
        }
        (Op::ExtractValue(indices), _) => {
            let call = func.operand(inst, 0).as_inst()?;
            let ((op, signed), [a, b]) = (func.intrinsic(call)?.checked_operation()?, func.operand_array(call));
            // What is known here may not have been where the operation ran, but it speaks of the same values.
            ranges.of(func, a)?.never_overflows(op, signed, ranges.of(func, b)?).then_some(())?;
            let (flag, ty) = (if signed { Flags::NSW } else { Flags::NUW }, func.ty(a));
            Some(if module.indices(indices) == [1] {
                Value::FALSE
            } else {
                func.before(inst).add_inst(Op::Binary(op), flag, ty, &[a, b])
            })
        }
        _ => None,
    }
}

fn improve_arithmetic(func: &mut Function, inst: Inst, op: BinaryOp, a: IntRange, b: IntRange) -> Option<Value> {
    use BinaryOp::*;
    let ([left, right], ty) = (func.operand_array(inst), func.ty(inst));
    match op {
        Add | Sub | Mul => {
            for (signed, flag) in [(true, Flags::NSW), (false, Flags::NUW)] {
                if !func.flags(inst).contains(flag) && a.never_overflows(op, signed, b) {
                    func.add_proved_flags(inst, flag);
                }
            }
            None
        }
        And => {
            let mask = b.as_single().filter(|&mask| (mask & (mask + Int::one(mask.width()))).is_zero())?;
            (a.unsigned_max().unsigned() <= mask.unsigned()).then_some(left)
        }
        SDiv | SRem if a.is_non_negative() && b.is_non_negative() && func.attachments(inst).is_empty() => {
            let (unsigned, flags) = (if op == SDiv { UDiv } else { URem }, func.flags(inst));
            Some(func.before(inst).add_inst(Op::Binary(unsigned), flags, ty, &[left, right]))
        }
        UDiv | URem if a.width() > NARROW_DIVISION && !right.is_constant() && func.attachments(inst).is_empty() => {
            [a, b].iter().all(|it| it.unsigned_max().unsigned() >> NARROW_DIVISION == 0).then_some(())?;
            let mut builder = func.before(inst);
            let [left, right] = [left, right].map(|it| builder.cast(CastOp::Trunc, it, Type::I32));
            let narrow = builder.binary(op, left, right);
            Some(builder.cast(CastOp::ZExt, narrow, ty))
        }
        _ => None,
    }
}
