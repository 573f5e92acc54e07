//! Putting loops in simplified form: a preheader, a single latch, and dedicated exits.

use backedge_ir::{Block, Edge, Function, Loop, LoopForest, Op};
use smallvec::SmallVec;

pub fn simplify_loops(func: &mut Function) {
    let loops = func.loops();
    if loops.is_empty() {
        return;
    }
    let leaves_its_loop = |source, block| loops.innermost(source).is_some_and(|id| !loops.contains(id, block));
    let is_shared_exit = |&block: &Block| {
        let first = func.predecessors(block).next().map(|source| loops.innermost(source));
        func.predecessors(block).any(|source| Some(loops.innermost(source)) != first)
            && func.predecessors(block).any(|source| leaves_its_loop(source, block))
    };
    for exit in func.blocks().filter(is_shared_exit).collect::<Vec<_>>() {
        dedicate_exit(func, &loops, exit);
    }
    for header in loops.all().map(|id| loops.header(id)) {
        let (mut back_edges, mut entries): (SmallVec<[Edge; 2]>, SmallVec<[Edge; 2]>) =
            func.in_edges(header).iter().copied().partition(|&edge| func.closes_loop(edge));
        if !matches!(*entries, [only] if func.jump_target(only.from).is_some()) {
            funnel(func, header, &mut entries, ".preheader");
        }
        if back_edges.len() > 1 {
            funnel(func, header, &mut back_edges, ".backedge");
        }
    }
}

fn funnel(func: &mut Function, block: Block, edges: &mut [Edge], suffix: &'static str) {
    edges.sort_unstable();
    if edges.iter().all(|&edge| func.can_redirect(edge)) {
        func.split_predecessors(block, edges, suffix);
    }
}

/// Gives the edges from each loop a block of their own. That block is outside the loops around that loop which do not
/// hold `exit`, so it is a dedicated exit of those too.
fn dedicate_exit(func: &mut Function, loops: &LoopForest, exit: Block) {
    let left_loop =
        |edge: &Edge| -> Option<Loop> { loops.innermost(edge.from).filter(|&id| !loops.contains(id, exit)) };
    let mut edges = func.in_edges(exit).to_vec();
    edges.sort_unstable_by_key(|edge| (left_loop(edge), *edge));
    if matches!(func.op(func.first_non_phi(exit)), Op::LandingPad { .. }) && !func.is_loop_header(exit) {
        let groups: Vec<&[Edge]> = edges.chunk_by(|a, b| left_loop(a) == left_loop(b)).collect();
        func.split_landing_pad(exit, &groups, ".loopexit");
        return;
    }
    for group in edges.chunk_by_mut(|a, b| left_loop(a) == left_loop(b)).filter(|group| left_loop(&group[0]).is_some())
    {
        funnel(func, exit, group, ".loopexit");
    }
}
