//! Hoisting what all successors of a branch begin with, and sinking what all predecessors of a block end with.
//!
//! ```text
//! head:  br c, a, b                           =>  head:  first; br c, a, b
//! a:     first; left; store x, p; br join         a:     left; br join
//! b:     first; right; store y, p; br join        b:     right; br join
//! join:                                           join:  store (phi [x, a], [y, b]), p
//! ```
//!
//! Every path still runs the instruction once, in the same order. The survivor keeps the facts that all copies had.

use backedge_ir::{Block, Edge, Function, Inst, Motion, Op, Operand, Route, Survivor, Terminator, Value, ValueMap};
use smallvec::SmallVec;

use super::selects;
use crate::context::Context;
use crate::utils::cfg::Change;
use crate::utils::cfg::graph::Graph;
use crate::utils::weights;

/// How many blocks are compared with each other.
const MAX_ARMS: usize = 16;

const HOISTED: Change = Change("Hoisted", "hoisted an instruction out of all arms", "common instructions hoisted");
const SUNK: Change = Change("Sunk", "sank an instruction out of all arms", "common instructions sunk");

/// One instruction from each arm.
type Row = SmallVec<[Inst; 2]>;

/// Whether one instruction could stand for the whole row, given the right operands.
fn is_one_operation(func: &Function, row: &Row) -> bool {
    let is_movable = |inst| func.op(inst) != Op::Phi && !func.op(inst).is_terminator() && func.can_duplicate(inst);
    row.iter().all(|&inst| is_movable(inst) && (inst == row[0] || func.same_operation(row[0], inst)))
}

/// Hoists the common start of the block's successors. Unless `always` is set, they must be the same to their ends.
pub fn hoist(graph: &mut Graph, cx: &mut Context, block: Block, always: bool) -> bool {
    let func = &mut *graph.func;
    let is_own_arm = |arm| arm != block && func.in_edges(arm).len() == 1;
    if func.successor_count(block) > MAX_ARMS || !func.successors(block).all(is_own_arm) {
        return false;
    }
    let kind_of_start = |index| std::mem::discriminant(&func.op(func.first_inst(func.target(Edge::new(block, index)))));
    if func.successor_count(block) == 2 && kind_of_start(0) != kind_of_start(1) {
        return false;
    }
    let arms: SmallVec<[Block; 2]> =
        func.successors(block).filter(|&arm| func.op(func.first_inst(arm)) != Op::Unreachable).collect();
    if arms.len() < 2 || arms.iter().any(|&arm| func.ends_in_pinned_call(arm)) {
        return false;
    }
    let mut leaders = ValueMap::default();
    let (mut rows, mut row): (Vec<Row>, Row) = (Vec::new(), arms.iter().map(|&arm| func.first_inst(arm)).collect());
    let same_operands = |row: &Row, leaders: &ValueMap| {
        row[1..].iter().all(|&inst| func.operands(inst).map(|value| leaders.get(value)).eq(func.operands(row[0])))
    };
    while same_operands(&row, &leaders) && is_one_operation(func, &row) {
        row[1..].iter().for_each(|&inst| leaders.insert(inst, row[0]));
        let next = row.iter().map(|&inst| func.next(inst).expect("a terminator ends the search")).collect();
        rows.push(std::mem::replace(&mut row, next));
    }
    let ends_alike = row.iter().zip(&arms).all(|(&end, &arm)| {
        func.op(end).is_plain_branch()
            && func.op(end) == func.op(row[0])
            && func.successors(arm).eq(func.successors(arms[0]))
    }) && same_operands(&row, &leaders);
    if !always && !ends_alike {
        return false;
    }
    for row in &rows {
        HOISTED.report(cx, func, row[0]);
        row[1..].iter().for_each(|&other| func.merge_into(row[0], other, Survivor::Moves));
        func.forget_call_count(row[0]);
        func.move_before(row[0], func.terminator(block), Motion::Equivalent);
    }
    if !rows.is_empty() {
        arms.iter().for_each(|&arm| graph.revisit(arm));
    }
    (ends_alike && hoist_branch(graph, block)) || !rows.is_empty()
}

/// Replaces a branch whose two successors hold nothing but one and the same branch.
fn hoist_branch(graph: &mut Graph, block: Block) -> bool {
    let func = &mut *graph.func;
    let [left, right] = func.successors(block).collect::<SmallVec<[Block; 2]>>()[..] else { return false };
    let is_branch = |block| func.op(func.terminator(block)) == Op::Branch;
    if !is_branch(block) || !is_branch(left) || func.target(Edge::new(left, 0)) == func.target(Edge::new(left, 1)) {
        return false;
    }
    let [if_true, if_false]: [Route; 2] =
        [0, 1].map(|index| selects::join_routes(func, block, [left, right].map(|arm| Edge::new(arm, index))));
    let combined = weights::mixture(func, block);
    let condition = func.operand(func.terminator(left), 0);
    graph.set_terminator(block, Terminator::Branch { condition, if_true, if_false });
    weights::set(graph.func, block, combined.as_ref().map(|weights| &weights[..]));
    true
}

/// Sinks the common end of the block's predecessors, which must all jump to it.
pub fn sink(graph: &mut Graph, cx: &mut Context, block: Block) -> bool {
    let (is_header, func) = (graph.is_header(block), &mut *graph.func);
    let all_jump = || func.predecessors(block).all(|arm| func.jump_target(arm).is_some());
    if is_header || !(2..=MAX_ARMS).contains(&func.in_edges(block).len()) || !all_jump() {
        return false;
    }
    let mut changed = false;
    while let Some(row) = [last_inst, last_store].into_iter().find_map(|last| {
        let row: Row = func.predecessors(block).map(|arm| last(func, arm)).collect::<Option<_>>()?;
        sink_row(func, block, &row).then_some(row)
    }) {
        SUNK.report(cx, func, row[0]);
        changed = true;
    }
    if changed {
        graph.doubt_records();
    }
    changed
}

fn last_inst(func: &Function, arm: Block) -> Option<Inst> {
    func.previous(func.terminator(arm))
}

/// A store that only a little arithmetic follows, which it can pass.
fn last_store(func: &Function, arm: Block) -> Option<Inst> {
    const MAX_PASSED: usize = 4;
    let is_arithmetic = |&inst: &Inst| matches!(func.op(inst), Op::Binary(_) | Op::Gep(_) | Op::Cast(_) | Op::ICmp(_));
    let found = func.insts_backwards(arm).skip(1).take(MAX_PASSED + 1).find(|inst| !is_arithmetic(inst))?;
    matches!(func.op(found), Op::Store(access) if access.is_simple()).then_some(found)
}

fn sink_row(func: &mut Function, block: Block, row: &Row) -> bool {
    if !is_one_operation(func, row) {
        return false;
    }
    let joins = |func: &Function, phi, values: &[Value]| func.operands(phi).eq(values.iter().copied());
    // A phi with flags may be poison where the values that it joins are not.
    let find_phi = |func: &Function, values: &[Value]| {
        func.phis(block).find(|&phi| joins(func, phi, values) && func.flags(phi).is_empty())
    };
    let results: SmallVec<[Value; 2]> = row.iter().map(|&inst| inst.into()).collect();
    let result = func.phis(block).find(|&phi| joins(func, phi, &results));
    if row.iter().any(|&inst| func.use_count(inst) != usize::from(result.is_some())) {
        return false;
    }
    let column = |position| row.iter().map(|&inst| func.operand(inst, position)).collect::<SmallVec<[Value; 2]>>();
    let varying: SmallVec<[_; 2]> = (0..func.operand_count(row[0]))
        .map(|position| (position, column(position)))
        .filter(|(_, values)| values.iter().any(|&value| value != values[0]))
        .collect();
    let may_vary = |(position, values): &(usize, SmallVec<[Value; 2]>)| {
        values.iter().all(|&value| func.ty(value) == func.ty(values[0]))
            && row
                .iter()
                .all(|&inst| func.operand_can_vary(inst, *position) && !is_worth_knowing(func, inst, *position))
    };
    let new_phis = varying.iter().filter(|(_, values)| find_phi(func, values).is_none()).count();
    if new_phis > 1 || !varying.iter().all(may_vary) {
        return false;
    }
    let survivor = row[0];
    row[1..].iter().for_each(|&other| func.merge_facts(survivor, other, Survivor::Moves));
    for (position, values) in varying {
        let phi = find_phi(func, &values).unwrap_or_else(|| func.insert_phi(block, func.ty(values[0]), &values));
        func.set_operand(survivor, position, phi.into(), Operand::Equal);
    }
    func.forget_call_count(survivor);
    func.move_before(survivor, func.first_non_phi(block), Motion::Equivalent);
    if let Some(result) = result {
        func.replace(result, survivor);
    }
    row[1..].iter().for_each(|&other| func.remove(other));
    true
}

/// Whether a phi in place of this operand would make the code worse: a callee, a constant divisor, or a stack slot.
fn is_worth_knowing(func: &Function, inst: Inst, position: usize) -> bool {
    let operand = func.operand(inst, position);
    match func.op(inst) {
        Op::Call(_) => position + 1 == func.operand_count(inst),
        Op::Binary(op) => op.can_trap() && position == 1 && operand.is_constant(),
        _ => matches!(func.definition(operand), Some((_, Op::Alloca { .. }))),
    }
}
