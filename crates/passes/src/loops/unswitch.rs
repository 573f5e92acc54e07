//! `simple-loop-unswitch`: moves a branch on a condition that the loop does not change out of the loop.
//!
//! ```text
//! trivial                                  nontrivial
//! head:  br c, exit, body                  head:  A; br c, B, C
//!   =>   br c, exit, head                    =>   br freeze c, head, copy
//! head:  br body                           head:  A; B          copy:  A; C
//! ```
//!
//! A trivial branch leaves the loop before the first iteration has had any effect, so testing it earlier skips nothing. For
//! any other the loop is copied, and each copy keeps the hints. That branch may never have run, so its condition is frozen.
//! Only small innermost loops are copied, once, and only with the option `nontrivial`.

use backedge_analysis::values::is_well_defined;
use backedge_ir::{Attr, Block, Edge, Function, Loop, LoopForest, Op, Terminator, Value};

use crate::context::Context;
use crate::utils::loops::cloning::{SimpleLoop, other_edge};
use crate::utils::loops::rounds::Rounds;

pub const OPTIONS: &[&str] = &["nontrivial", "trivial"];

/// The most instructions in a loop that is copied.
const MAX_COPIED_SIZE: u64 = 60;
/// How many blocks from the header on are searched for trivial branches.
const MAX_TRIVIAL_BLOCKS: usize = 16;

enum Plan {
    Trivial { entry: Edge, exits: Vec<Edge> },
    Copy { shape: SimpleLoop, block: Block },
}

pub fn run(func: &mut Function, cx: &mut Context) {
    let may_copy = cx.flag("nontrivial") == Some(true)
        && !func.has_attr(Attr::OptSize)
        && !func.has_attr(Attr::MinSize)
        && !func.checks_initialization();
    let (may_move, mut rounds) = (cx.flag("trivial") != Some(false), Rounds::default());
    while !func.loops().is_empty() {
        let loops = func.loops();
        let plans = rounds.plan(&loops, |id| {
            may_move
                .then(|| plan_trivial(func, &loops, id))
                .flatten()
                .or_else(|| may_copy.then(|| plan_copy(func, &loops, id))?)
        });
        if plans.is_empty() {
            return;
        }
        let edited: Vec<Loop> = plans.iter().map(|plan| plan.0).collect();
        cx.count("loops unswitched", plans.len());
        edited.iter().for_each(|&id| {
            cx.passed(func, func.terminator(loops.header(id)), "Unswitched", || "moved a branch out of the loop".into())
        });
        rounds.edit(func, &loops, &edited, |func| {
            for (_, plan) in &plans {
                match *plan {
                    Plan::Trivial { entry, ref exits } => {
                        _ = exits.iter().fold(entry, |entry, &exit| move_exit(func, entry, exit))
                    }
                    Plan::Copy { ref shape, block } => copy_loop(func, shape, block),
                }
            }
        });
    }
}

fn invariant_condition(func: &Function, loops: &LoopForest, id: Loop, block: Block) -> Option<Value> {
    let end = func.terminator(block);
    (func.op(end) == Op::Branch)
        .then(|| func.operand(end, 0))
        .filter(|&it| !it.is_constant() && loops.is_invariant(func, id, it))
}

fn plan_trivial(func: &Function, loops: &LoopForest, id: Loop) -> Option<Plan> {
    let (entry, header) = (Edge::new(loops.preheader(func, id)?, 0), loops.header(id));
    let (mut block, mut exits) = (header, Vec::new());
    let can_skip = |inst| {
        !func.has_side_effects(inst)
            && !func.is_convergent(inst)
            && !matches!(func.op(inst), Op::Alloca { .. })
            && !func.module.is_token_like(func.ty(inst))
    };
    for _ in 0..MAX_TRIVIAL_BLOCKS {
        let leaves = |&edge: &Edge| !loops.contains(id, func.target(edge)) && !func.closes_loop(edge);
        let is_known_early = |&exit: &Edge| {
            func.phis(func.target(exit))
                .all(|phi| loops.is_invariant(func, id, func.translate(func.phi_value(phi, exit), entry)))
        };
        let onward = match invariant_condition(func, loops, id, block).and_then(|_| func.out_edges(block).find(leaves))
        {
            _ if !func.body(block).all(can_skip) => break,
            Some(exit) if is_known_early(&exit) => other_edge(*exits.push_mut(exit)),
            None if func.jump_target(block).is_some() => Edge::new(block, 0),
            _ => break,
        };
        block = func.target(onward);
        if func.closes_loop(onward) || loops.innermost(block) != Some(id) || func.in_edges(block).len() > 1 {
            break;
        }
    }
    (!exits.is_empty()).then_some(Plan::Trivial { entry, exits })
}

/// Returns the edge that enters the loop afterwards.
fn move_exit(func: &mut Function, entry: Edge, exit: Edge) -> Edge {
    let condition = func.operand(func.terminator(exit.from), 0);
    let leave = func.route(exit).map_values(|value| func.translate(value, entry)).with_weight(None);
    let preheader = func.split_edge(entry, ".unswitched");
    let stay = func.route(entry).with_weight(None);
    let (if_true, if_false) = if exit.index() == 0 { (leave, stay) } else { (stay, leave) };
    func.set_terminator(entry.from, Terminator::Branch { condition, if_true, if_false });
    func.fold_to_edge(other_edge(exit));
    Edge::new(preheader, 0)
}

fn plan_copy(func: &Function, loops: &LoopForest, id: Loop) -> Option<Plan> {
    let has_plans = |id| func.loop_hints(loops.header(id)).has_plans(func.module);
    if !loops.children(id).is_empty()
        || loops.holds_irreducible_cycle(id)
        || loops.enclosing(loops.header(id)).any(has_plans)
    {
        return None;
    }
    let stays = |&block: &Block| !loops.is_exiting(func, id, block) || loops.latches(func, id) != [block];
    let block = loops
        .blocks(id)
        .iter()
        .copied()
        .filter(|&block| invariant_condition(func, loops, id, block).is_some())
        .find(stays)?;
    let shape =
        SimpleLoop::of(func, loops, id).ok().filter(|shape| shape.size <= MAX_COPIED_SIZE && !shape.is_convergent)?;
    Some(Plan::Copy { shape, block })
}

fn copy_loop(func: &mut Function, old: &SimpleLoop, block: Block) {
    let (condition, last) = (func.operand(func.terminator(block), 0), old.blocks[old.blocks.len() - 1]);
    let new = func.new_loop(last, old.header, ".unswitched");
    let phis = old.copy_phis(func, new.header(), ".unswitched");
    let iteration = old.copy_iteration(func, &phis, new.header());
    func.set_terminator(new.header(), Terminator::Jump(iteration.entry.route(&[])));
    func.redirect(iteration.back, new.back_edge(&old.values_on(func, iteration.back)));

    let condition =
        if is_well_defined(func, condition) { condition } else { func.at_end(old.entry.from).freeze(condition) };
    let (if_true, if_false) = (func.route(old.entry), new.entry(&old.values_on(func, old.entry)));
    func.set_terminator(old.entry.from, Terminator::Branch { condition, if_true, if_false });
    func.fold_to_edge(Edge::new(block, 0));
    func.fold_to_edge(iteration.edge(Edge::new(block, 1)));
}
