//! `tailcallelim`: marks the calls that a code generator may turn into jumps, and turns tail recursion into a loop.
//!
//! ```text
//! f(x):  work; r = call f(y); ret r    =>  f(x):  br again
//!                                          again: x' = phi [x, entry], [y, again]
//!                                                 work; br again
//! ```
//!
//! A call is marked if it cannot reach this function's stack. Recursion is removed only from a function with no stack
//! slots, since each round would need fresh ones. No-alias scopes held for one call, and are dropped. The new loop has no
//! hints.

use backedge_analysis::memory::{AliasAnalysis, Object, ObjectKind};
use backedge_ir::{Attr, Edge, Function, Inst, Intrinsic, Op, Terminator, Value, ValueKind};
use smallvec::SmallVec;

use crate::context::Context;

pub fn run(func: &mut Function, cx: &mut Context) {
    let calls: Vec<Inst> = func.blocks().filter_map(|block| last_call(func, func.terminator(block))).collect();
    let is_forbidden =
        || func.module.string_attr(func.header().attributes.function, "disable-tail-calls") == Some(b"true");
    // The arguments of a variadic function lie on its stack too.
    if calls.is_empty()
        || is_forbidden()
        || func.signature().variadic
        || func.calls_returns_twice()
        || func.has_attr(Attr::PresplitCoroutine)
    {
        return;
    }
    let is_copied = |&position: &usize| {
        func.module.has_any_attr(func.argument_attributes(position), &[Attr::ByVal, Attr::InAlloca, Attr::Preallocated])
    };
    let allocas = func.all_insts().filter(|&inst| matches!(func.op(inst), Op::Alloca { .. })).map(Value::from);
    let slots: Vec<Value> =
        (0..func.signature().parameters.len()).filter(is_copied).map(Value::argument).chain(allocas).collect();
    if !slots.is_empty() {
        let aliases = AliasAnalysis::new(func);
        if slots.iter().any(|&slot| aliases.ever_escapes(func, slot)) {
            return;
        }
    }
    let can_loop = slots.is_empty()
        && !func.is_address_taken(func.entry())
        && (0..func.signature().parameters.len()).all(|it| can_vary(func, it));
    let (recursive, others): (Vec<Inst>, Vec<Inst>) =
        calls.into_iter().partition(|&call| can_loop && is_tail_recursion(func, call));
    for call in others {
        if func.call(call).is_some_and(|it| it.site.tail.is_none())
            && (slots.is_empty() || !func.operands(call).any(|it| may_be_slot(func, it)))
        {
            cx.count("calls marked", 1);
            func.mark_tail_call(call);
        }
    }
    if !recursive.is_empty() {
        recursive.iter().for_each(|&call| {
            cx.passed(func, call, "RecursionEliminated", || "turned the recursion into a loop".into())
        });
        cx.count("recursive calls removed", recursive.len());
        make_loop(func, &recursive);
    }
}

/// The call with which a block ends, if it then returns or jumps.
fn last_call(func: &Function, end: Inst) -> Option<Inst> {
    let earlier = std::iter::successors(func.previous(end), |&inst| func.previous(inst));
    let last = earlier.take(8).find(|&inst| func.intrinsic(inst) != Some(Intrinsic::LifetimeEnd))?;
    let call = func.call(last).filter(|_| matches!(func.op(end), Op::Return | Op::Jump))?;
    let is_real = !call.is_inline_assembly()
        && (!call.is_any_intrinsic() || call.intrinsic().is_some_and(|it| it.is_copy() || it.is_fill()));
    (is_real && call.site.bundles.is_empty()).then_some(last)
}

fn may_be_slot(func: &Function, value: Value) -> bool {
    let is_slot = |object: &Object| match (object.kind, object.value.kind()) {
        (_, ValueKind::Argument(position)) => func
            .module
            .has_any_attr(func.argument_attributes(position), &[Attr::ByVal, Attr::InAlloca, Attr::Preallocated]),
        (kind, _) => matches!(kind, ObjectKind::Stack | ObjectKind::Unknown),
    };
    func.module.is_pointer(func.ty(value)) && Object::all_under(func, value).iter().any(is_slot)
}

fn can_vary(func: &Function, position: usize) -> bool {
    let argument = Value::argument(position);
    func.module.can_merge_values_of(func.ty(argument)) && !func.is_swift_error(argument)
}

fn is_tail_recursion(func: &Function, inst: Inst) -> bool {
    let (call, block) = (func.call(inst).expect("a call"), func.block_of(inst));
    let is_own = call.target.is_some_and(|(id, _)| id == func.id)
        && call.site.calling_convention == func.header().calling_convention;
    let (end, edge) = match func.jump_target(block) {
        Some(next) => (func.first_non_phi(next), Some(Edge::new(block, 0))),
        None => (func.terminator(block), None),
    };
    let result = || func.operands(end).next().map(|result| edge.map_or(result, |edge| func.translate(result, edge)));
    is_own
        && !func.global().is_interposable(func.module)
        && call.site.tail != Some(backedge_ir::Tail::Never)
        && !func.is_convergent(inst)
        && func.next(inst) == Some(func.terminator(block))
        && func.op(end) == Op::Return
        && result().is_none_or(|result| result == inst)
}

fn make_loop(func: &mut Function, calls: &[Inst]) {
    let (entry, count) = (func.entry(), func.signature().parameters.len());
    func.all_insts().collect::<Vec<_>>().into_iter().for_each(|inst| func.leave_scopes(inst));
    func.split_block(func.first_inst(entry), ".body");
    let again = func.new_auxiliary_loop(entry, entry, ".again");
    let varies =
        |&position: &usize| calls.iter().any(|&call| func.operand(call, position) != Value::argument(position));
    let positions: SmallVec<[usize; 8]> = (0..count).filter(varies).collect();
    let mut phis = vec![None; count];
    for &position in positions.iter().rev() {
        let phi = func.insert_phi(again.header(), func.ty(Value::argument(position)), &[]);
        func.name_after(phi, Value::argument(position), ".again");
        phis[position] = Some(phi.into());
    }
    func.replace_arguments(&phis);
    let onward = func.route(Edge::new(entry, 0));
    func.set_terminator(again.header(), Terminator::Jump(onward));
    func.redirect(
        Edge::new(entry, 0),
        again.entry(&positions.iter().map(|&it| Value::argument(it)).collect::<Vec<_>>()),
    );
    for &call in calls {
        let values: SmallVec<[Value; 8]> = positions.iter().map(|&position| func.operand(call, position)).collect();
        func.set_terminator(func.block_of(call), Terminator::Jump(again.back_edge(&values)));
        // Only a block that nothing enters any more can still name it.
        if func.use_count(call) > 0 {
            func.replace_uses(call, func.module.poison(func.ty(call)));
        }
        func.remove(call);
    }
    func.remove_unreachable_blocks();
}
