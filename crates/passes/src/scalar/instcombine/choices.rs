//! An operation on a phi or a select, done on each of its choices where it folds there.
//!
//! ```text
//! p = phi [0, a], [zext c, b]; t = trunc p    =>  t = phi [false, a], [c, b]
//! ```

use backedge_analysis::values::simplify_op;
use backedge_ir::{Edge, Flags, Function, Inst, MdKind, Op, Value};
use smallvec::SmallVec;

const MAX_CHOICES: usize = 64;

pub fn fold_into(func: &mut Function, inst: Inst) -> Option<Value> {
    let (op, ty, mut operands) = (func.op(inst), func.ty(inst), func.operand_list(inst));
    let (chooser, kind @ (Op::Phi | Op::Select)) = func.definition(operands[0])? else { return None };
    let is_free = matches!(op, Op::ExtractValue(_));
    if !operands[1..].iter().all(|it| it.is_constant())
        || matches!(op, Op::Binary(op) if op.can_trap() || op.is_float())
    {
        return None;
    }
    let mut on = |func: &Function, choice| {
        operands[0] = choice;
        simplify_op(func, op, Flags::empty(), ty, &operands)
    };
    if kind == Op::Select {
        let [condition, a, b] = func.operand_array(chooser);
        let is_worth_it = is_free || func.use_count(chooser) == 1 || matches!(op, Op::ICmp(_));
        let (a, b) =
            (is_worth_it && func.ty(condition) == backedge_ir::Type::I1).then(|| (on(func, a), on(func, b)))?;
        let [a, b] = match (a, b, op) {
            (Some(a), Some(b), _) => [a, b],
            // This leaves a plain `and` or `or` of two conditions.
            (Some(known), None, Op::ICmp(_)) | (None, Some(known), Op::ICmp(_))
                if known.is_constant() && func.use_count(chooser) == 1 =>
            {
                let position = if a.is_none() { 1 } else { 2 };
                let other = func
                    .insert(inst, op, Flags::empty(), ty, &[func.operand(chooser, position), func.operand(inst, 1)])
                    .into();
                [a.unwrap_or(other), b.unwrap_or(other)]
            }
            _ => return None,
        };
        let select = func.before(inst).select(condition, a, b);
        let weights = func.attached(chooser, MdKind::Prof).filter(|_| ty != backedge_ir::Type::I1);
        func.attach(select.as_inst()?, MdKind::Prof, weights);
        return Some(select);
    }
    let block = func.block_of(chooser);
    let is_worth_it = is_free || (func.use_count(chooser) == 1 && !func.is_loop_header(block));
    if !is_worth_it || func.operand_count(chooser) > MAX_CHOICES {
        return None;
    }
    let mut choices: SmallVec<[(Edge, Value, Option<Value>); 4]> = SmallVec::new();
    let mut unfolded = 0;
    for (edge, value) in func.incoming(chooser) {
        let folded = on(func, value);
        unfolded += usize::from(folded.is_none());
        // It must not come to run more often, or to be folded round a cycle for ever.
        let can_move = || {
            let is_plain = matches!(func.definition(value), Some((_, op)) if op != Op::Phi && !op.is_terminator())
                || value.as_inst().is_none();
            is_plain
                && func.jump_target(edge.from).is_some()
                && !func.closes_loop(edge)
                && (is_free || func.block_of(inst) == block)
        };
        if folded.is_none() && ((unfolded > 1 && !is_free) || !can_move()) {
            return None;
        }
        choices.push((edge, value, folded));
    }
    if unfolded == choices.len() {
        return None;
    }
    let compute = |(edge, value, folded): (Edge, Value, Option<Value>)| {
        operands[0] = value;
        folded.unwrap_or_else(|| func.at_end(edge.from).add_inst(op, Flags::empty(), ty, &operands))
    };
    let values: SmallVec<[Value; 4]> = choices.into_iter().map(compute).collect();
    Some(func.insert_phi(block, ty, &values).into())
}
