//! `jump-threading`: lets an edge skip a branch whose outcome it decides.
//!
//! ```text
//! a:     br join                      =>  a:     work; br yes
//! b:     br join                          b:     br join
//! join:  c = phi [true, a], [x, b]        join:  work; br x, yes, no
//!        work; br c, yes, no
//! ```
//!
//! The block that ends in the branch is copied onto the edge, without the branch, so the path runs the same
//! instructions with the same operands and they keep all their facts. Phis join each value with its copy.
//!
//! A loop header is never copied. So a copy lies in the loops of the edge that it is on, no cycle gains an entry, and
//! an iteration starts where it did, which keeps `parallel_accesses` true. Where the skipped branch closes a loop, the
//! copy is a new latch, and its edge brings the loop's hints along.
//!
//! It copies one block at a time and does not unfold selects. A load decides a branch only through an access to the
//! same address just before the edge; removing partly redundant loads is left to `gvn`.

use backedge_ir::{Attr, Block, Function, Op};

use crate::context::{Context, RemarkKind};
use crate::utils::cfg::graph::Graph;
use crate::utils::cfg::{Decider, EscapeSearch, Threading, is_cheap_to_copy};

pub const OPTIONS: &[&str] = &[];

/// Each round has a fresh dominator tree, and follows up its own changes nearby.
const MAX_ROUNDS: usize = 3;
/// The cost of the instructions that may be copied to skip a branch. Twice as much may be spent on a switch.
const DUPLICATION_BUDGET: usize = 6;
const DUPLICATION_BUDGET_FOR_SIZE: usize = 2;

pub fn run(func: &mut Function, cx: &mut Context) {
    if func.next_block(func.entry()).is_none() {
        return;
    }
    let mut search = EscapeSearch::new(func);
    let mut graph = Graph::new(func);
    for _ in 0..MAX_ROUNDS {
        graph.begin_round();
        let mut decider = Decider::along_dominators(graph.func);
        let mut changed = false;
        while let Some(block) = graph.next_block() {
            let block = graph.tidy(block);
            if !matches!(graph.func.op(graph.func.terminator(block)), Op::Branch | Op::Switch) {
                graph.bypass_if_empty(block);
            } else if decider.fold(&mut graph, cx, block) || thread(&mut graph, cx, &mut decider, &mut search, block) {
                graph.revisit_around(block);
                changed = true;
            }
        }
        graph.end_round(cx);
        if !changed {
            break;
        }
    }
    graph.finish();
}

fn thread(graph: &mut Graph, cx: &mut Context, decider: &mut Decider, search: &mut EscapeSearch, block: Block) -> bool {
    let (func, branch) = (&*graph.func, graph.func.terminator(block));
    if func.in_edges(block).len() < 2 {
        return false;
    }
    let budget = match func.op(branch) {
        _ if func.has_attr(Attr::MinSize) => DUPLICATION_BUDGET_FOR_SIZE,
        Op::Switch => 2 * DUPLICATION_BUDGET,
        _ => DUPLICATION_BUDGET,
    };
    let obstacle = if graph.is_header(block) {
        Some("its block is the header of a loop")
    } else {
        (!is_cheap_to_copy(func, block, budget))
            .then_some("its block is too big to copy, or holds an instruction that cannot be copied")
    };
    if obstacle.is_some() && !cx.wants(RemarkKind::Missed) {
        return false;
    }
    let Some(threading) = Threading::find(graph, decider, block) else { return false };
    let escapes = match obstacle {
        Some(reason) => Err(reason),
        None => search.find(func, block).ok_or("the values of its block are used too far away"),
    };
    match &escapes {
        Ok(escapes) => {
            decider.stop_trusting(block);
            threading.apply(graph, cx, escapes);
        }
        Err(reason) => cx.missed(func, branch, "NotThreaded", || format!("an edge decides this branch, but {reason}")),
    }
    escapes.is_ok()
}
