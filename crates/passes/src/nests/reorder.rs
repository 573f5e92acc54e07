//! `loop-interchange` and `loop-tile<N>`.

use backedge_ir::{Function, Loop};
use backedge_nest::Nest;
use backedge_nest::model::Scope;
use backedge_nest::obstacle::{Obstacle, Refusal};
use backedge_nest::plan::{Freedom, Outcome, Target, plan};
use backedge_nest::poly::Symbol;
use backedge_nest::transform::{edit_loops, permute, strip_mine};
use backedge_nest::tree;

use super::{Snapshot, Words, replace_all};
use crate::context::Context;
use crate::utils::emit::Emittable;

pub const TILE_OPTIONS: &[&str] = &["N"];
const DEFAULT_TILE_SIZE: u64 = 32;
const MAX_TILE_SIZE: u64 = 1 << 20;

const INTERCHANGE: Words =
    Words { done: "interchanged", names: ["Interchanged", "NotInterchanged"], statistic: "nests interchanged" };
const TILING: Words = Words { done: "tiled", names: ["Tiled", "NotTiled"], statistic: "nests tiled" };

/// Gives each nest the order that the cost model likes best.
pub fn interchange(func: &mut Function, cx: &mut Context) {
    let target = Target::of(func, cx.settings.processor).unwrap_or(Target::PLAIN);
    transform_nests(func, cx, &INTERCHANGE, |func, nest| match plan(func, &target, &nest, Freedom::Order)? {
        Outcome::Planned(plan) => Ok(plan.nest),
        Outcome::LookInside => Err(Obstacle::NotProfitable.into()),
    });
}

/// Tiles all the loops around the deepest statement of each nest.
pub fn tile(func: &mut Function, cx: &mut Context) {
    let size = cx.options.last().and_then(|it| it.parse().ok()).unwrap_or(DEFAULT_TILE_SIZE).min(MAX_TILE_SIZE);
    transform_nests(func, cx, &TILING, |_, mut nest| {
        let chains = tree::statements(&nest.body).into_iter().filter_map(|it| tree::chain(&nest.body, it.id));
        let (loops, deepest) =
            chains.max_by_key(|it| it.0.len()).filter(|it| it.0.len() > 1).ok_or(Obstacle::NoInnerLoop)?;
        let (points, statement): (Vec<Symbol>, _) = (loops.iter().map(|it| it.variable).collect(), deepest.id);
        let mut tiles = Vec::new();
        for (depth, &variable) in points.iter().enumerate() {
            let is_point = |it: &tree::Loop| it.variable == variable;
            edit_loops(&Scope::default(), &mut nest.body, &is_point, &mut |scope, point| {
                let movable: Vec<Symbol> =
                    scope.variables.iter().copied().filter(|it| points[..depth].contains(it)).collect();
                let tiled = strip_mine(&mut nest.model, scope, &movable, point, size.into())?;
                tiles.push(tiled.variable);
                Ok(vec![tiled.into()])
            })?;
        }
        nest.body = permute(&mut nest.model, &Scope::default(), &nest.body, statement, &tiles)?;
        Ok(nest)
    });
}

fn transform_nests(
    func: &mut Function,
    cx: &mut Context,
    words: &Words,
    transform: impl Fn(&Function, Nest) -> Result<Nest, Refusal>,
) {
    let loops = func.loops();
    let snapshot = Snapshot::new(func, &loops);
    let attempt =
        |id: Loop| Emittable::new(snapshot.func, transform(snapshot.func, snapshot.lift_unpinned(&[id], None)?)?);
    let plans = snapshot.outermost_first(|id| {
        (!snapshot.is_innermost(id)).then_some(())?;
        Some((snapshot.report(cx, id, words, attempt(id))?, ()))
    });
    replace_all(func, &loops, plans, ".nest", |_, _, (), _| {});
}
