//! `loop-fusion`: joins loops that follow each other and have the same number of iterations, and then the loops in them.

use backedge_ir::{Function, Inst, Loop};
use backedge_nest::model::Scope;
use backedge_nest::obstacle::{Obstacle, Refusal};
use backedge_nest::transform::fuse;
use backedge_nest::tree::Node;
use backedge_nest::{Model, Nest};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Snapshot, Words, replace_all};
use crate::context::Context;
use crate::utils::emit::Emittable;

/// How many loops are joined into one.
const MAX_FUSED: usize = 8;
const WORDS: Words = Words { done: "fused with the next", names: ["Fused", "NotFused"], statistic: "loops fused" };

pub fn run(func: &mut Function, cx: &mut Context) {
    let loops = func.loops();
    let (snapshot, mut plans, mut levels) = (Snapshot::new(func, &loops), Vec::new(), vec![loops.outermost()]);
    while let Some(level) = levels.pop() {
        let mut siblings = level.to_vec();
        siblings.sort_by_key(|&id| func.dominators().rank(loops.header(id)));
        let mut rest = &siblings[..];
        while let [first, ..] = *rest {
            let longer = |count: usize| {
                Some((snapshot.report(cx, rest[count - 2], &WORDS, attempt(&snapshot, &rest[..count]))?, count))
            };
            let (tree, count) = (2..=rest.len().min(MAX_FUSED)).map_while(longer).last().unzip();
            match tree {
                Some(tree) => plans.push((first, (tree, ()))),
                None => levels.push(loops.children(first)),
            }
            rest = &rest[count.unwrap_or(1)..];
        }
    }
    replace_all(func, &loops, plans, ".fused", |_, _, (), _| {});
}

fn attempt(snapshot: &Snapshot, roots: &[Loop]) -> Result<Emittable, Refusal> {
    let mut nest = snapshot.lift_unpinned(roots, None)?;
    if has_open_value(snapshot.func, &nest) {
        return Err(Obstacle::UsedAfterBoth.into());
    }
    // Each root is fused with those before it, or the whole attempt fails.
    let mut is_fused = Err(Obstacle::NotAdjacent.into());
    while let Some(outcome) = fuse_pair(&mut nest.model, &Scope::default(), &mut nest.body, 0) {
        is_fused = Ok(outcome?);
    }
    is_fused.and_then(|()| {
        fuse_inside(&mut nest.model, &Scope::default(), &mut nest.body);
        Emittable::new(snapshot.func, nest)
    })
}

/// Whether code after the loops uses a value from between them, other than through a phi of an exit.
fn has_open_value(func: &Function, nest: &Nest) -> bool {
    let (inside, mut uses): (FxHashSet<_>, FxHashMap<Inst, usize>) =
        (nest.blocks.iter().copied().collect(), FxHashMap::default());
    let insts = || nest.blocks.iter().flat_map(|&block| func.insts(block));
    let exits = nest
        .blocks
        .iter()
        .flat_map(|&block| func.out_edges(block))
        .filter(|&edge| !inside.contains(&func.target(edge)));
    let handed_out = exits.flat_map(|edge| func.phis(func.target(edge)).map(move |phi| func.phi_value(phi, edge)));
    insts()
        .flat_map(|inst| func.operands(inst))
        .chain(handed_out)
        .filter_map(|it| it.as_inst())
        .for_each(|it| *uses.entry(it).or_default() += 1);
    insts().any(|inst| func.use_count(inst) > uses.get(&inst).copied().unwrap_or(0))
}

/// Fuses the loop with this number among the nodes and the next one, if there is one.
fn fuse_pair(model: &mut Model, scope: &Scope, nodes: &mut Vec<Node>, number: usize) -> Option<Result<(), Refusal>> {
    let mut positions = (0..nodes.len()).filter(|&it| nodes[it].as_loop().is_some()).skip(number);
    let range = positions.next()?..=positions.next()?;
    Some(fuse(model, scope, &nodes[range.clone()]).map(|fused| _ = nodes.splice(range, fused)))
}

fn fuse_inside(model: &mut Model, scope: &Scope, nodes: &mut [Node]) {
    for node in nodes {
        let Node::Loop(outer) = node else { continue };
        let (scope, mut number) = (scope.inside(outer), 0);
        while let Some(outcome) = fuse_pair(model, &scope, &mut outer.body, number) {
            number += usize::from(outcome.is_err());
        }
        fuse_inside(model, &scope, &mut outer.body);
    }
}
