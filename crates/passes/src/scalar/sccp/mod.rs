//! `sccp`: sparse conditional propagation of constants and ranges, after Wegman and Zadeck.
//!
//! The `solver` assumes that no edge runs and no value exists until it is shown otherwise, and stops when its
//! assumptions explain everything that can run. Values that are one constant are then replaced, and edges that cannot
//! run are removed. It does not follow values through memory or calls, and does not narrow a value below a branch.

mod solver;

use backedge_ir::{Block, Edge, Function, Inst, Op, Value};
use solver::Solver;

use crate::context::Context;

pub const OPTIONS: &[&str] = &[];

pub fn run(func: &mut Function, cx: &mut Context) {
    let solution = Solver::solve(func);
    let blocks: Vec<Block> = func.blocks().filter(|&block| solution.runs(block)).collect();
    for &block in &blocks {
        for inst in func.inst_list(block) {
            let Some(constant) = solution.constant(inst) else { continue };
            cx.passed(func, inst, "Constant", || format!("replaced `{}` with a constant", func.op(inst).name()));
            cx.count("values replaced", 1);
            replace(func, inst, constant);
        }
    }
    let cfg_version = func.cfg_version();
    for block in blocks {
        let (taken, untaken): (Vec<Edge>, Vec<Edge>) = func.out_edges(block).partition(|&edge| solution.takes(edge));
        if untaken.is_empty() {
            continue;
        }
        cx.passed(func, func.terminator(block), "DeadEdge", || "removed a way that the branch never takes".into());
        cx.count("edges removed", untaken.len());
        match taken[..] {
            [only] => func.fold_to_edge(only),
            _ => untaken.into_iter().rev().for_each(|case| func.remove_case(case)),
        }
    }
    if cfg_version != func.cfg_version() {
        func.remove_unreachable_blocks();
    }
}

/// A call with effects stays, and one that must be followed by its `ret` keeps that use.
fn replace(func: &mut Function, inst: Inst, constant: Value) {
    if func.is_removable(inst) {
        func.replace(inst, constant);
    } else if matches!(func.op(inst), Op::Call(_)) && !func.ends_in_pinned_call(func.block_of(inst)) {
        func.replace_uses(inst, constant);
    }
}
