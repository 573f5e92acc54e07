//! `break-crit-edges`: puts a block on each edge that leaves a block with several ways out and enters one with several
//! ways in. The editor gives a back edge's hints to the new latch.
//!
//! ```text
//! a:  br c, join, other    =>  a:            br c, a.crit_edge, other
//! b:  br join                  a.crit_edge:  br join
//!                              b:            br join
//! ```
//!
//! Edges of `indirectbr` and edges that unwind cannot be split, and stay.

use backedge_ir::{Edge, Function};

use crate::context::Context;

pub fn run(func: &mut Function, cx: &mut Context) {
    let forks = func.blocks().filter(|&block| func.successor_count(block) > 1);
    let is_critical = |&edge: &Edge| func.in_edges(func.target(edge)).len() > 1 && func.can_redirect(edge);
    let critical: Vec<Edge> = forks.flat_map(|block| func.out_edges(block).rev()).filter(is_critical).collect();
    cx.count("edges split", critical.len());
    for edge in critical {
        func.split_edge(edge, ".crit_edge");
    }
}
