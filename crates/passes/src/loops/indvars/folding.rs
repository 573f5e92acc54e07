//! What the range of an induction variable decides: exits, comparisons, divisions and no-wrap flags.

use backedge_analysis::scev::{Exit, Expr, Interval, ScalarEvolution, Sign};
use backedge_ir::{
    BinaryOp, Block, Edge, EntitySet, Flags, Function, Inst, IntPredicate, Loop, LoopForest, Op, Operand, Value,
};

use super::InductionVariable;
use crate::context::Context;

/// How many exits of a loop are compared with each other.
const EXIT_BUDGET: usize = 8;

/// Decides each exit that is taken at once, or that another always comes before. Returns whether there was one.
pub fn fold_exits(func: &mut Function, evolution: &mut ScalarEvolution, id: Loop, cx: &mut Context) -> bool {
    let version = func.version();
    let exits: Vec<Exit> =
        evolution.exits(func, id).iter().filter(|exit| exit.count.max.is_some()).take(EXIT_BUDGET).copied().collect();
    for (position, exit) in exits.iter().enumerate() {
        let end = func.terminator(exit.block);
        if func.op(end) != Op::Branch || func.operand(end, 0).is_constant() {
            continue;
        }
        let mut others = exits.iter().enumerate().filter(|other| other.0 != position);
        let is_taken = if exit.count.max == Some(0) {
            true
        } else if others.any(|(place, other)| comes_first(func, evolution, id, *other, *exit, place < position)) {
            false
        } else {
            continue;
        };
        let leaves_if = !evolution.loops().contains(id, func.target(Edge::new(exit.block, 0)));
        let condition = func.operand(end, 0);
        func.set_operand(end, 0, Value::from(is_taken == leaves_if), Operand::Equal);
        func.remove_if_dead(condition);
        let outcome = if is_taken { "always" } else { "never" };
        cx.passed(func, end, "ExitFolded", || format!("this exit is {outcome} taken"));
        cx.count("exits folded", 1);
    }
    func.version() != version
}

fn comes_first(
    func: &Function,
    evolution: &mut ScalarEvolution,
    id: Loop,
    first: Exit,
    second: Exit,
    wins_ties: bool,
) -> bool {
    let Some(later) = second.count.exact else { return false };
    let (header, predicate) =
        (evolution.loops().header(id), if wins_ties { IntPredicate::Ule } else { IntPredicate::Ult });
    let least = evolution.bounds_at(func, later, header).unsigned.min;
    first.count.max.is_some_and(|max| predicate.accepts(i128::from(max).cmp(&least)))
        || first.count.exact.is_some_and(|sooner| {
            let width = evolution.width(sooner).max(evolution.width(later));
            let [sooner, later] =
                [sooner, later].map(|it| evolution.resize_at(func, it, Sign::Unsigned, width, header));
            evolution.is_known(func, predicate, sooner, later, header)
        })
}

/// The induction variables and what plain arithmetic makes of them. It spares the analysis most of the code in loops.
pub fn derived_from_ivs(func: &Function, loops: &LoopForest) -> EntitySet<Inst> {
    let mut derived = EntitySet::with_capacity(func.inst_capacity());
    for inst in loops.outermost().iter().flat_map(|&id| loops.blocks(id)).flat_map(|&block| func.insts(block)) {
        let is_derived = match func.op(inst) {
            Op::Phi => InductionVariable::of(func, inst).is_some(),
            Op::Binary(_) | Op::Cast(_) | Op::Gep(_) | Op::ICmp(_) => {
                func.operands(inst).filter_map(Value::as_inst).any(|operand| derived.contains(operand))
            }
            _ => false,
        };
        if is_derived {
            derived.insert(inst);
        }
    }
    derived
}

/// Returns whether it replaced anything.
pub fn fold_users(
    func: &mut Function,
    evolution: &mut ScalarEvolution,
    id: Loop,
    derived: &EntitySet<Inst>,
    cx: &mut Context,
) -> bool {
    let (loops, mut has_replaced) = (evolution.loops().clone(), false);
    let own = loops.own_blocks(id).flat_map(|block| func.insts(block));
    for inst in own.filter(|&inst| derived.contains(inst)).collect::<Vec<_>>() {
        use BinaryOp::{Add, Mul, SDiv, SRem, Sub, UDiv, URem};
        let is_wanted = matches!(func.op(inst), Op::ICmp(_) | Op::Binary(Add | Sub | Mul | SDiv | SRem | UDiv | URem));
        if !is_wanted || !func.has_inst(inst) {
            continue;
        }
        let (operands, block) = (func.operand_array(inst), func.block_of(inst));
        let [Some(left), Some(right)] = operands.map(|operand| evolution.of(func, operand)) else { continue };
        if evolution.as_recurrence(left).is_none() && evolution.as_recurrence(right).is_none() {
            continue;
        }
        let (replacement, description) = match func.op(inst) {
            Op::ICmp(_) if is_counted_exit(func, evolution, id, inst) => continue,
            Op::ICmp(predicate) => {
                (evolution.decide(func, predicate, operands, block).map(Value::from), "comparisons folded")
            }
            Op::Binary(op) if op.can_trap() => {
                (simplify_division(func, evolution, inst, op, [left, right]), "divisions simplified")
            }
            Op::Binary(op) => {
                let flags = proved_flags(func, evolution, op, [left, right], block, func.flags(inst));
                if !flags.is_empty() && bounds_cover_undef(func, evolution, operands) {
                    cx.count("no-wrap flags proved", flags.iter().count());
                    func.add_proved_flags(inst, flags);
                }
                continue;
            }
            _ => continue,
        };
        if let Some(replacement) = replacement {
            cx.passed(func, inst, "Folded", || {
                format!("simplified `{}` by the range of an induction variable", func.op(inst).name())
            });
            cx.count(description, 1);
            func.replace(inst, replacement);
            operands.into_iter().for_each(|operand| func.remove_if_dead(operand));
            has_replaced = true;
        }
    }
    has_replaced
}

/// Whether this comparison is that of an exit with a count, of which [`fold_exits`] has said all.
fn is_counted_exit(func: &Function, evolution: &mut ScalarEvolution, id: Loop, comparison: Inst) -> bool {
    let mut counted = evolution.exits(func, id).iter().take(EXIT_BUDGET).filter(|exit| exit.count.exact.is_some());
    counted.any(|exit| func.operands(func.terminator(exit.block)).next() == Some(comparison.into()))
}

fn bounds_cover_undef(func: &Function, evolution: &mut ScalarEvolution, operands: [Value; 2]) -> bool {
    operands.into_iter().all(|operand| evolution.bounds_cover_undef(func, operand))
}

fn simplify_division(
    func: &mut Function,
    evolution: &mut ScalarEvolution,
    inst: Inst,
    op: BinaryOp,
    sides: [Expr; 2],
) -> Option<Value> {
    let (block, operands) = (func.block_of(inst), func.operand_array::<2>(inst));
    let unsigned = if matches!(op, BinaryOp::SDiv | BinaryOp::UDiv) { BinaryOp::UDiv } else { BinaryOp::URem };
    if op != unsigned && !sides.into_iter().all(|side| evolution.bounds_at(func, side, block).is_non_negative()) {
        return None;
    }
    if !bounds_cover_undef(func, evolution, operands) {
        return None;
    }
    if evolution.is_known(func, IntPredicate::Ult, sides[0], sides[1], block) {
        return Some(if unsigned == BinaryOp::URem { operands[0] } else { func.module.const_zero(func.ty(inst)) });
    }
    (op != unsigned).then(|| {
        let simpler = func.insert(inst, Op::Binary(unsigned), func.flags(inst), func.ty(inst), &operands);
        func.name_after(simpler, inst, "");
        simpler.into()
    })
}

/// The no-wrap flags that hold for an addition, subtraction or multiplication, besides those that it has.
fn proved_flags(
    func: &Function,
    evolution: &mut ScalarEvolution,
    op: BinaryOp,
    sides: [Expr; 2],
    block: Block,
    present: Flags,
) -> Flags {
    if present.contains(Flags::NSW | Flags::NUW) {
        return Flags::empty();
    }
    let combine = match op {
        BinaryOp::Add => Interval::plus,
        BinaryOp::Sub => Interval::minus,
        _ => Interval::times,
    };
    let [left, right] = sides.map(|side| evolution.bounds_at(func, side, block));
    let holds = |&sign: &Sign| combine(left.get(sign), right.get(sign)).fits(sign, evolution.width(sides[0]));
    Sign::BOTH.into_iter().filter(holds).map(Sign::flag).collect::<Flags>() - present
}
