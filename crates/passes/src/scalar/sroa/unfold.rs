//! Loads through a phi or a select of addresses, which become a phi or a select of loads so that each address is known.
//!
//! ```text
//! p = select c, a, b    =>  x = select c, (load a), (load b)
//! x = load p
//!
//! p = select c, a, b               br (freeze c), then, else
//! store x, p                then:  store x, a; br join
//!                           else:  store x, b; br join
//! ```

use backedge_analysis::UseIndex;
use backedge_analysis::safety::can_read;
use backedge_analysis::values::{is_well_defined, simplify};
use backedge_ir::{Edge, Function, Inst, Motion, Op, Terminator, Value, ValueMap};

/// How far into its block a load through a phi may stand.
const SCAN_BUDGET: usize = 64;
/// Splitting a block moves its rest. Past this many instructions that could make the pass quadratic.
const MAX_MOVED_BY_BRANCH: usize = 1024;
/// A wider phi would need too many loads.
const MAX_INCOMING: usize = 32;

/// Returns whether any merge of addresses has gone or moved on.
pub fn unfold_merges(func: &mut Function, merges: &[Inst], may_branch: bool) -> bool {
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
        let is_handled = |&user: &Inst| can_unfold(func, merge, user) || (may_branch && can_branch(func, merge, user));
        if users.len() == func.use_count(merge) && users.iter().all(is_handled) {
            let is_plain: Vec<bool> = users.iter().map(|&user| can_unfold(func, merge, user)).collect();
            for (user, is_plain) in users.into_iter().zip(is_plain) {
                if is_plain { unfold(func, merge, user) } else { branch(func, merge, user) }
            }
            func.remove(merge);
        }
    }
    func.settle();
    func.version() != before
}

fn can_unfold(func: &Function, merge: Inst, user: Inst) -> bool {
    let is_select = func.op(merge) == Op::Select;
    let has_room = |(edge, address): (Edge, Value)| {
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
        func.duplicate(user, at, &mut map, Motion::SpeculatedAcrossLoops).into()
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

fn can_branch(func: &Function, merge: Inst, user: Inst) -> bool {
    let is_simple_access = matches!(func.op(user), Op::Load(access) | Op::Store(access) if access.is_simple());
    // What must not be copied is tied to its block too: an `alloca` to the entry, a convergence token to its header.
    let mut moved = std::iter::successors(Some(user), |&inst| func.next(inst));
    func.op(merge) == Op::Select
        && is_simple_access
        // The `freeze` of the condition would hide an uninitialized one.
        && !func.checks_initialization()
        && func.operands(user).position(|operand| operand == merge) == Some(func.operand_count(user) - 1)
        && moved.by_ref().take(MAX_MOVED_BY_BRANCH).all(|inst| func.can_duplicate(inst))
        && moved.next().is_none()
}

/// Makes the access once on each side of a branch.
fn branch(func: &mut Function, select: Inst, user: Inst) {
    let ([condition, if_true, if_false], head) = (func.operand_array(select), func.block_of(user));
    let join = func.split_block(user, ".join");
    let (onward, mut results) = (func.route(Edge::new(head, 0)), Vec::new());
    let [if_true, if_false] = [(if_true, ".then"), (if_false, ".else")].map(|(address, suffix)| {
        let (arm, mut map) =
            (func.new_block(func.previous_block(join).unwrap_or(head), head, suffix), ValueMap::default());
        map.insert(select, address);
        results.push((arm.block(), func.duplicate(user, func.terminator(arm.block()), &mut map, Motion::Equivalent)));
        func.set_terminator(arm.block(), Terminator::Jump(onward.clone()));
        arm.route(&[])
    });
    // A select may choose freely on undef, but a branch may not.
    let condition = if is_well_defined(func, condition) { condition } else { func.at_end(head).freeze(condition) };
    func.set_terminator(head, Terminator::Branch { condition, if_true, if_false });
    if func.use_count(user) > 0 {
        let phi = func.insert_uniform_phi(join, results[0].1.into());
        func.fill_phi(phi, func.phi_slot(Edge::new(results[1].0, 0)), results[1].1.into());
        func.take_name(phi, user);
        func.replace_uses(user, phi);
    }
    func.remove(user);
}
