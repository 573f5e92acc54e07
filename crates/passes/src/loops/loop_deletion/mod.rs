//! `loop-deletion`: removes loops that do nothing or are never entered, and back edges that are never taken.
//!
//! ```text
//! entry:  br head                        =>  entry:  br exit
//! head:   no effect; br c, head, exit
//!
//! head:   work; br false, head, exit         head:   work; br exit
//! ```
//!
//! A loop does nothing if it has no effect, is guaranteed to end, and always leaves for one place with the same values.
//! It is guaranteed to end if it has a greatest trip count or `mustprogress` of its own, and the same is true of each
//! loop inside; or if its function has `mustprogress`. A loop's hints are on its back edge, and go with it.
//!
//! Breaking a back edge can drop blocks out of all enclosing loops, which then have new exits. So all loops are planned
//! from one analysis and edited together, and LCSSA form is mended once for the batch.

mod first_iteration;
mod idle;

use backedge_analysis::scev::ScalarEvolution;
use backedge_ir::{Block, Edge, Function, Loop, Op, SecondaryMap, Terminator, Value};
use idle::{Bypass, Idleness};

use crate::context::Context;
use crate::utils::loop_form;

/// One batch can expose more to do. This many are run.
const MAX_ROUNDS: usize = 3;

enum Edit {
    /// The edges into the preheader, none of which is ever taken.
    CutOff(Vec<Edge>),
    Bypass(Bypass),
    BreakBackEdge {
        latch: Block,
        header: Block,
    },
}

pub fn run(func: &mut Function, cx: &mut Context) {
    for round in 0..MAX_ROUNDS {
        if func.loops().is_empty() {
            return;
        }
        let edits = plan(func, cx, round == 0);
        if edits.is_empty() {
            return;
        }
        for edit in edits {
            match edit {
                Edit::CutOff(edges) => edges.into_iter().for_each(|edge| remove_branch_edge(func, edge)),
                Edit::Bypass(bypass) => bypass.apply(func),
                Edit::BreakBackEdge { latch, header } => break_back_edge(func, latch, header),
            }
        }
        func.remove_unreachable_blocks();
        func.settle();
        loop_form::simplify_loops(func);
        loop_form::close_loops(func);
    }
}

fn plan(func: &Function, cx: &mut Context, explains: bool) -> Vec<Edit> {
    let (loops, mut evolution) = (func.loops(), cx.progress.take_evolution(func));
    let mut runs_once: SecondaryMap<Loop, bool> = SecondaryMap::new();
    for id in loops.all() {
        runs_once[id] = never_repeats(func, &mut evolution, id);
    }
    let mut idleness = Idleness::new(func, &mut evolution, &runs_once);
    let (mut edits, mut is_gone) = (Vec::new(), SecondaryMap::<Loop, bool>::new());
    for id in loops.all() {
        if loops.parent(id).is_some_and(|parent| is_gone[parent]) {
            is_gone[id] = true;
            continue;
        }
        let (header, entries) = (loops.header(id), loops.preheader(func, id).map_or(&[][..], |it| func.in_edges(it)));
        let at = func.terminator(header);
        let deletion = if !entries.is_empty() && entries.iter().all(|&edge| is_ruled_out(func, edge)) {
            Ok((Edit::CutOff(entries.to_vec()), "it is never entered"))
        } else {
            idleness.plan_bypass(func, &loops, id).map(|bypass| (Edit::Bypass(bypass), "it does nothing"))
        };
        match (deletion, loops.back_edge(func, id)) {
            (Ok((edit, reason)), _) => {
                cx.passed(func, at, "Deleted", || format!("deleted the loop, because {reason}"));
                cx.count("loops deleted", 1);
                is_gone[id] = true;
                edits.push(edit);
            }
            (_, Some(edge)) if runs_once[id] && func.can_redirect(edge) => {
                cx.passed(func, at, "BackEdgeBroken", || "removed the back edge, which is never taken".into());
                cx.count("back edges broken", 1);
                edits.push(Edit::BreakBackEdge { latch: edge.from, header });
            }
            (Err(reason), _) if explains => cx.missed(func, at, "NotDeleted", || format!("kept the loop: {reason}")),
            _ => {}
        }
    }
    edits
}

fn never_repeats(func: &Function, evolution: &mut ScalarEvolution, id: Loop) -> bool {
    first_iteration::always_leaves(func, evolution, id).unwrap_or_else(|| evolution.count(func, id).max == Some(0))
}

fn is_ruled_out(func: &Function, edge: Edge) -> bool {
    let end = func.terminator(edge.from);
    func.op(end) == Op::Branch && func.operand(end, 0) == Value::from(edge.index() == 1)
}

/// Another edit of the batch may have folded the branch already.
fn remove_branch_edge(func: &mut Function, edge: Edge) {
    if func.op(func.terminator(edge.from)) == Op::Branch {
        func.fold_to_edge(Edge::new(edge.from, 1 - edge.index()));
    }
}

fn break_back_edge(func: &mut Function, latch: Block, header: Block) {
    let Some(edge) = func.out_edges(latch).find(|&edge| func.target(edge) == header) else { return };
    match func.op(func.terminator(latch)) {
        Op::Branch => remove_branch_edge(func, edge),
        Op::Switch if edge.index() > 0 => func.remove_case(edge),
        op => {
            let dead_end = if op == Op::Jump { latch } else { func.split_edge(edge, ".unreachable") };
            func.set_terminator(dead_end, Terminator::Unreachable);
        }
    }
    func.fold_single_entry_phis(header);
}
