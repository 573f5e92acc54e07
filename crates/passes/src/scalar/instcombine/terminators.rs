//! Letting a branch or a switch test the value that its operand was computed from.

use backedge_analysis::values::negated_operand;
use backedge_ir::{BinaryOp, CastOp, Edge, Function, Inst, Int, Op, Terminator, Value};

/// Returns whether it has changed.
pub fn rewrite(func: &mut Function, end: Inst) -> bool {
    let (block, tested) = (func.block_of(end), func.operand(end, 0));
    let terminator = match func.op(end) {
        Op::Branch => negated_operand(func, tested).map(|condition| {
            let [if_false, if_true] = [0, 1].map(|index| func.route(Edge::new(block, index)));
            Terminator::Branch { condition, if_true, if_false }
        }),
        _ => source_and_cases(func, end).map(|(value, constants)| {
            let cases = constants
                .into_iter()
                .zip(func.out_edges(block).skip(1))
                .map(|(int, edge)| (func.module.const_int(int), func.route(edge)))
                .collect();
            Terminator::Switch { value, default: func.route(Edge::new(block, 0)), cases }
        }),
    };
    terminator.map(|terminator| (func.set_terminator(block, terminator), func.remove_if_dead(tested))).is_some()
}

fn source_and_cases(func: &Function, switch: Inst) -> Option<(Value, Vec<Int>)> {
    let (module, (inst, op)) = (func.module, func.definition(func.operand(switch, 0))?);
    let source = matches!(op, Op::Binary(BinaryOp::Add) | Op::Cast(CastOp::ZExt | CastOp::SExt))
        .then(|| func.operand(inst, 0))?;
    let width = module.int_width(func.ty(source))?;
    let undo = |case| {
        let case = module.int(case)?;
        match op {
            Op::Cast(CastOp::ZExt) => Some(case.resize_unsigned(width)).filter(|it| it.unsigned() == case.unsigned()),
            Op::Cast(_) => Some(case.resize_signed(width)).filter(|it| it.signed() == case.signed()),
            _ => Some(case - module.int(func.operand(inst, 1))?),
        }
    };
    Some((source, func.operands(switch).skip(1).map(undo).collect::<Option<_>>()?))
}
