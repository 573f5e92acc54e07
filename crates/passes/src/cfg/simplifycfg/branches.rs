//! Branches whose outcome is known, for all their predecessors or for some.
//!
//! ```text
//! a:  br x < 5, b, other                       =>  a:  br x < 5, b, other
//! b:  br x < 9, yes, no                            b:  br yes
//!
//! switch (select c, 1, 2), [1: one, 2: two]        br c, one, two
//! ```

use backedge_ir::{Block, Constant, Edge, Function, MdKind, Op, Terminator, Value};
use rustc_hash::FxHashSet;

use crate::context::Context;
use crate::utils::cfg::graph::Graph;
use crate::utils::cfg::{Change, Decider, Threading, chosen_edge, escaping_values, is_cheap_to_copy};

/// The cost of the instructions that may be copied to skip a branch. Bigger blocks are for `jump-threading`.
const DUPLICATION_BUDGET: usize = 4;

const UNFOLDED: Change = Change("SelectUnfolded", "branched on the condition of a select", "selects unfolded");
const PRUNED: Change = Change("IndirectPruned", "removed targets of an indirect branch", "indirect branches pruned");

pub fn fold_decided(graph: &mut Graph, cx: &mut Context, block: Block) -> bool {
    Decider::along_single_edges().fold(graph, cx, block)
}

/// Lets the edges that decide a small block's branch go round it, if that needs no new phis further on.
pub fn thread(graph: &mut Graph, cx: &mut Context, block: Block) -> bool {
    let func = &*graph.func;
    let is_tested_here = func.operand(func.terminator(block), 0).as_inst().is_some_and(|it| func.block_of(it) == block);
    if func.in_edges(block).len() < 2 || graph.is_header(block) || (is_tested_here && !func.has_phis(block)) {
        return false;
    }
    let is_cheap = is_cheap_to_copy(func, block, DUPLICATION_BUDGET);
    let Some(threading) = is_cheap.then(|| Threading::find(graph, &Decider::along_single_edges(), block)).flatten()
    else {
        return false;
    };
    if !escaping_values(func, block).is_empty() {
        return false;
    }
    threading.apply(graph, cx, &[]);
    true
}

/// Turns a switch or an `indirectbr` on a select of two constants into a branch on its condition.
pub fn unfold_select(graph: &mut Graph, cx: &mut Context, block: Block) -> bool {
    let func = &mut *graph.func;
    let Some((select, Op::Select)) = func.definition(func.operand(func.terminator(block), 0)) else { return false };
    let [condition, on_true, on_false] = func.operand_array(select);
    let Some((on_true, on_false)) = edge_for(func, block, on_true).zip(edge_for(func, block, on_false)) else {
        return false;
    };
    UNFOLDED.report(cx, func, select);
    let [mut if_true, mut if_false] = [on_true, on_false].map(|edge| func.route(edge));
    let profile = func.attached(select, MdKind::Prof).and_then(|node| func.module.branch_weights(node));
    if let (None, Some(&[likely, unlikely])) = (if_true.weight, profile.as_deref()) {
        (if_true.weight, if_false.weight) = (Some(likely), Some(unlikely));
    }
    graph.set_terminator(block, Terminator::Branch { condition, if_true, if_false });
    true
}

/// The edge that a switch or an `indirectbr` takes for this operand, if it is a constant.
fn edge_for(func: &Function, block: Block, value: Value) -> Option<Edge> {
    if func.op(func.terminator(block)) == Op::Switch {
        return chosen_edge(func, block, value);
    }
    let &Constant::BlockAddress { function, label } = func.module.constant(value)? else { return None };
    func.out_edges(block).find(|&edge| function == func.id && func.address_label(func.target(edge)) == Some(label))
}

/// Removes the targets of an `indirectbr` that are repeated or have no address, and makes it direct if one is left.
pub fn prune_indirect(graph: &mut Graph, cx: &mut Context, block: Block) -> bool {
    let func = &*graph.func;
    let mut seen = FxHashSet::default();
    // With weights, a repeated target carries a share of them.
    let is_needed = |&edge: &Edge| {
        func.is_address_taken(func.target(edge)) && (seen.insert(func.target(edge)) || func.weight(edge).is_some())
    };
    let (needed, needless): (Vec<Edge>, Vec<Edge>) = func.out_edges(block).partition(is_needed);
    let end = func.terminator(block);
    match (edge_for(func, block, func.operand(end, 0)), &needed[..]) {
        (Some(edge), _) | (_, &[edge]) => graph.fold_to_edge(edge),
        (_, []) => graph.set_terminator(block, Terminator::Unreachable),
        _ if needless.is_empty() => return false,
        _ => graph.edit_successors(block, |func| needless.iter().rev().for_each(|&edge| func.remove_case(edge))),
    }
    PRUNED.report(cx, graph.func, end);
    true
}
