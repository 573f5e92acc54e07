//! Folding a branch into the one before it, when both can lead to the same block: `if (a && b)` becomes one branch.
//!
//! ```text
//! head:    br a, second, no    =>  head:  b = x < y
//! second:  b = x < y                      br (select a, b, false), yes, no
//!          br b, yes, no
//! ```
//!
//! The second condition is speculated. The two are joined by a select, so it does no harm if it is poison where the
//! first one decides.

use backedge_ir::{Block, Edge, Function, Motion, Op, Terminator, Value, ValueMap};

use super::selects;
use super::speculation::{self, Insts};
use crate::context::Context;
use crate::utils::cfg::graph::{Graph, branch_edges};
use crate::utils::cfg::{Change, escaping_values};
use crate::utils::weights;

/// A block with more predecessors is not copied into them.
const MAX_PREDECESSORS: usize = 8;
/// How many selects may be added for the phis of the common destination.
const MAX_SELECTS: usize = 2;

const FOLDED: Change =
    Change("CommonDestination", "folded a branch into the one before it", "branches folded into a predecessor");

pub fn fold(graph: &mut Graph, cx: &mut Context, block: Block, bonus_insts: usize) -> bool {
    let func = &*graph.func;
    let entries = func.in_edges(block);
    if entries.len() > MAX_PREDECESSORS || func.has_phis(block) || graph.is_header(block) {
        return false;
    }
    let mut shapes = entries.iter().filter_map(|&entry| Some((entry, common_edges(func, entry)?))).peekable();
    let Some(body) = shapes.peek().and_then(|_| speculation::short_body(func, block)) else { return false };
    let condition = func.operand(func.terminator(block), 0);
    let bonus: usize = body.iter().filter(|&&it| condition != it).map(|&it| speculation::cost(func, it)).sum();
    if bonus * entries.len() > bonus_insts || (entries.len() > 1 && !escaping_values(func, block).is_empty()) {
        return false;
    }
    let suits = |&(entry, common): &(Edge, [Edge; 2])| {
        selects::selects_needed(func, common) <= if body.is_empty() { MAX_SELECTS } else { 0 }
            && (body.is_empty() || !weights::is_rare(func, entry))
            && speculation::all_safe(func, &body, func.terminator(entry.from))
    };
    let Some((entry, common)) = shapes.find(suits) else { return false };
    FOLDED.report(cx, func, func.terminator(block));
    fold_into(graph, entry, common, &body);
    true
}

fn opposite(edge: Edge) -> Edge {
    Edge::new(edge.from, 1 - edge.index())
}

/// The edges from both ends of `entry` to a block that they have in common.
fn common_edges(func: &Function, entry: Edge) -> Option<[Edge; 2]> {
    if func.op(func.terminator(entry.from)) != Op::Branch {
        return None;
    }
    let (first, block) = (opposite(entry), func.target(entry));
    let second = branch_edges(block).into_iter().find(|&edge| func.target(edge) == func.target(first))?;
    let closes = |edge| func.closes_loop(edge);
    let keeps_loops = closes(first) == closes(second) && !(closes(first) && closes(opposite(second)));
    (keeps_loops && entry.from != block).then_some([first, second])
}

fn fold_into(graph: &mut Graph, entry: Edge, [first, second]: [Edge; 2], body: &Insts) {
    if !body.is_empty() && graph.func.in_edges(second.from).len() > 1 {
        graph.doubt_records();
    }
    let func = &mut *graph.func;
    let (head, block, branch) = (entry.from, second.from, func.terminator(entry.from));
    let mut copies = ValueMap::default();
    for &inst in body {
        if func.in_edges(block).len() == 1 {
            func.move_before(inst, branch, Motion::Speculated);
        } else {
            func.duplicate(inst, branch, &mut copies, Motion::Speculated);
        }
    }
    let sides = if first.index() == 0 { [first, second] } else { [second, first] };
    let common = selects::join_routes(func, head, sides).map_values(|value| copies.get(value));
    let onward = func.route(opposite(second)).map_values(|value| copies.get(value));

    let (mut outer, inner) = (func.operand(branch, 0), copies.get(func.operand(func.terminator(block), 0)));
    if first.index() != second.index() {
        outer = speculation::negate(func, branch, outer);
    }
    let (condition, if_true, if_false) = match second.index() {
        0 => (speculation::select(func, branch, outer, Value::TRUE, inner), common, onward),
        _ => (speculation::select(func, branch, outer, inner, Value::FALSE), onward, common),
    };
    let combined = weights::of_both(func, [head, block]).map(|[outer, inner]| {
        let mut combined = [inner[0], inner[1]].map(|weight| weight * outer[entry.index()]);
        combined[second.index()] += outer[first.index()] * (inner[0] + inner[1]);
        combined
    });
    let onward_target = func.target(opposite(second));
    graph.set_terminator(head, Terminator::Branch { condition, if_true, if_false });
    weights::set(graph.func, head, combined.as_ref().map(|weights| &weights[..]));
    graph.func.remove_if_dead(graph.func.resolve(inner));
    graph.revisit(onward_target);
}
