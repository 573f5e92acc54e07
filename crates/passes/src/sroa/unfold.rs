//! Loads through a phi or a select of addresses, which become a phi or a select of loads so that each address is known.

use backedge_analysis::UseIndex;
use backedge_analysis::safety::can_read;
use backedge_analysis::values::simplify;
use backedge_ir::{Function, Inst, Op, Value, ValueMap};

/// How far into its block a load through a phi may stand.
const SCAN_BUDGET: usize = 64;
/// A wider phi would need too many loads.
const MAX_INCOMING: usize = 32;

/// Returns whether any merge of addresses has gone or moved on.
pub fn unfold_merges(func: &mut Function, merges: &[Inst]) -> bool {
    if merges.is_empty() {
        return false;
    }
    let (uses, before) = (UseIndex::new(func), func.version());
    for &merge in merges {
        if !func.has_inst(merge) {
            continue;
        }
        if let Some(value) = simplify(func, merge) {
            func.replace(merge, value);
            continue;
        }
        let users: Vec<Inst> = uses.of(merge).iter().map(|it| it.user).filter(|&user| func.has_inst(user)).collect();
        if users.len() == func.use_count(merge) && users.iter().all(|&user| can_unfold(func, merge, user)) {
            users.into_iter().for_each(|user| unfold(func, merge, user));
            func.remove(merge);
        }
    }
    func.version() != before
}

fn can_unfold(func: &Function, merge: Inst, user: Inst) -> bool {
    let is_select = func.op(merge) == Op::Select;
    let has_room = |(edge, address): (backedge_ir::Edge, Value)| {
        let end = func.terminator(edge.from);
        address != end
            && !func.op(end).is_exception_pad()
            && func.out_edges(edge.from).filter(|&it| func.target(it) == func.target(edge)).count() == 1
    };
    if !is_select && (func.operand_count(merge) > MAX_INCOMING || !func.incoming(merge).all(has_room)) {
        return false;
    }
    match func.op(user) {
        // An address that a loop advances would be unfolded for ever.
        Op::Gep(_) => {
            func.operands(user).skip(1).all(Value::is_constant)
                && (is_select || !func.is_loop_header(func.block_of(merge)))
        }
        Op::Load(access) if access.is_simple() && func.module.can_merge_values_of(func.ty(user)) => {
            let Some(size) = func.module.store_size(func.ty(user)) else { return false };
            if is_select {
                return func.operands(merge).skip(1).all(|address| can_read(func, address, size, access.align, user));
            }
            let mut before =
                func.insts(func.block_of(merge)).take(SCAN_BUDGET).take_while(|&inst| !func.has_side_effects(inst));
            before.any(|inst| inst == user)
                && func.incoming(merge).all(|(edge, address)| {
                    let end = func.terminator(edge.from);
                    func.op(end) == Op::Jump
                        || (func.op(end).is_plain_branch() && can_read(func, address, size, access.align, end))
                })
        }
        _ => false,
    }
}

fn unfold(func: &mut Function, merge: Inst, user: Inst) {
    let copy_for = |func: &mut Function, address: Value, at: Inst| -> Value {
        let mut map = ValueMap::default();
        map.insert(merge, address);
        let copy = func.duplicate(user, at, &mut map);
        func.speculate(copy);
        func.leave_loop(copy);
        copy.into()
    };
    let unfolded = if func.op(merge) == Op::Select {
        let [condition, if_true, if_false] = func.operand_array(merge);
        let arms = [if_true, if_false].map(|address| copy_for(func, address, user));
        func.insert(user, Op::Select, backedge_ir::Flags::empty(), func.ty(user), &[condition, arms[0], arms[1]])
    } else {
        let incoming: Vec<_> = func.incoming(merge).collect();
        let values: Vec<Value> =
            incoming.iter().map(|&(edge, address)| copy_for(func, address, func.terminator(edge.from))).collect();
        func.insert_phi(func.block_of(merge), func.ty(user), &values)
    };
    func.take_name(unfolded, user);
    func.replace(user, unfolded);
}
