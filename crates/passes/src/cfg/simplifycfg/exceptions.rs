//! Removing unwinding edges that are never taken, and cleanups that do nothing before unwinding goes on.
//!
//! ```text
//! a:    invoke f() to next, unwind pad    =>  a:  call f(); br next
//! pad:  e = landingpad cleanup
//!       resume e
//! ```

use backedge_ir::{Attr, Block, Edge, Function, GlobalProperty, Inst, Intrinsic, Op, Value};
use smallvec::SmallVec;

use crate::context::Context;
use crate::utils::cfg::Change;
use crate::utils::cfg::graph::Graph;

/// How many predecessors of a block are searched for a landing pad like another.
const PAD_SEARCH_BUDGET: usize = 64;

const TO_CALL: Change = Change("InvokeToCall", "replaced an invoke with a call", "invokes turned into calls");
const PADS_MERGED: Change = Change("PadsMerged", "merged two equal landing pads", "landing pads merged");

/// Turns the block's `invoke` into a call if its callee does not unwind.
pub fn remove_needless_unwinding(graph: &mut Graph, cx: &mut Context, block: Block) {
    let (func, invoke) = (&*graph.func, graph.func.terminator(block));
    let has_landing_pad =
        || matches!(func.op(func.first_non_phi(func.target(Edge::new(block, 1)))), Op::LandingPad { .. });
    if func.call(invoke).is_some_and(|call| call.has(Attr::NoUnwind)) && has_landing_pad() && !catches_faults(func) {
        to_call(graph, cx, block);
        graph.func.remove_if_dead(invoke);
    }
}

/// Whether the personality also catches hardware faults, of which `nounwind` says nothing.
fn catches_faults(func: &Function) -> bool {
    let module = func.module;
    func.global().properties.iter().any(|property| {
        let &GlobalProperty::Constant(_, value) = property else { return false };
        let name = module.as_global(value).map(|id| module.global_name_bytes(id));
        matches!(name, Some(b"__C_specific_handler" | b"_except_handler3" | b"_except_handler4"))
    })
}

fn to_call(graph: &mut Graph, cx: &mut Context, block: Block) {
    let invoke = graph.func.terminator(block);
    TO_CALL.report(cx, graph.func, invoke);
    graph.edit_successors(block, |func| func.invoke_to_call(invoke));
}

/// Lets exceptions pass the pads that only hand them to this block's `resume` or `cleanupret`.
pub fn remove_empty_cleanup(graph: &mut Graph, cx: &mut Context, block: Block) -> bool {
    let func = &*graph.func;
    let (first, resumed) = (func.first_non_phi(block), func.operand(func.terminator(block), 0));
    let mut pads: SmallVec<[Block; 2]> = SmallVec::new();
    if func.successor_count(block) > 0 {
        return false;
    } else if is_idle_pad(func, block, resumed) {
        pads.push(block);
    } else if does_nothing_from(func, first) {
        let hands_over = |edge: &&Edge| {
            func.jump_target(edge.from).is_some() && is_idle_pad(func, edge.from, func.translate(resumed, **edge))
        };
        pads.extend(func.in_edges(block).iter().filter(hands_over).map(|edge| edge.from));
    }
    let is_invoke = |&from: &Block| matches!(func.op(func.terminator(from)), Op::Invoke(_));
    let invokers: Vec<Block> = pads.iter().flat_map(|&pad| func.predecessors(pad)).filter(is_invoke).collect();
    invokers.iter().for_each(|&invoker| to_call(graph, cx, invoker));
    !invokers.is_empty()
}

/// Whether the block opens with `pad`, which catches nothing, and has no other work.
fn is_idle_pad(func: &Function, block: Block, pad: Value) -> bool {
    let first = func.first_non_phi(block);
    let only_cleans = match func.op(first) {
        Op::LandingPad { .. } => func.operand_count(first) == 0,
        op => op == Op::CleanupPad && func.use_count(first) == 1,
    };
    pad == first && only_cleans && func.next(first).is_some_and(|next| does_nothing_from(func, next))
}

/// Leaving the function ends all lifetimes anyway.
fn does_nothing_from(func: &Function, first: Inst) -> bool {
    std::iter::successors(Some(first), |&inst| func.next(inst))
        .all(|inst| func.op(inst).is_terminator() || func.intrinsic(inst) == Some(Intrinsic::LifetimeEnd))
}

/// If the block is an unused landing pad and a jump, sends its invokes to another that is just the same.
pub fn merge_equal_pads(graph: &mut Graph, cx: &mut Context, block: Block) -> bool {
    let func = &*graph.func;
    let lone_pad = |block| {
        let pad = func.first_inst(block);
        let is_alone = || func.next(pad).is_some_and(|next| func.op(next) == Op::Jump) && !graph.is_header(block);
        (matches!(func.op(pad), Op::LandingPad { .. }) && func.use_count(pad) == 0 && is_alone()).then_some(pad)
    };
    let Some(pad) = lone_pad(block) else { return false };
    let onward = Edge::new(block, 0);
    let is_twin = |edge: &&Edge| {
        lone_pad(edge.from).is_some_and(|it| {
            it != pad
                && func.op(it) == func.op(pad)
                && func.ty(it) == func.ty(pad)
                && func.operands(it).eq(func.operands(pad))
        }) && func.closes_loop(**edge) == func.closes_loop(onward)
            && func.phis(func.target(onward)).all(|phi| func.phi_value(phi, **edge) == func.phi_value(phi, onward))
    };
    let Some(&twin) = func.in_edges(func.target(onward)).iter().take(PAD_SEARCH_BUDGET).find(is_twin) else {
        return false;
    };
    let Some(&into_twin) = func.in_edges(twin.from).first() else { return false };
    PADS_MERGED.report(cx, func, pad);
    let route = graph.func.route(into_twin);
    for edge in graph.func.in_edges(block).to_vec() {
        graph.redirect(edge, route.clone());
    }
    true
}
