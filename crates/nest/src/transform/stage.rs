//! Keeping a copy of some cells for the time of one loop: scalar replacement, and packing.
//!
//! ```text
//! for k                          lanes i: t[i] = c[i]
//!   lanes i: c[i] += a[i][k]  => for k
//!                                  lanes i: t[i] += a[i][k]
//!                                lanes i: c[i] = t[i]
//! ```
//!
//! A cell is copied only if the loop is sure to touch it, so another thread may own the cells beside it.

use super::edit_loops;
use crate::dependence::{Overlap, Site, sites};
use crate::model::{ArrayKind, Model, Scope};
use crate::poly::{Poly, Symbol};
use crate::solver::project;
use crate::storage::Storage;
use crate::tree::{self, Access, Expr, Loop, Mode, Node};

/// Keeps in registers the cells that a loop reads or writes again and again.
pub fn replace_scalars(model: &mut Model, scope: &Scope, nodes: &mut Vec<Node>) {
    let storage = Storage::of(model, nodes, &[]);
    replace_within(model, &|array| storage.as_ref().is_ok_and(|it| it.is_in_memory(array)), scope, nodes);
}

fn replace_within(
    model: &mut Model,
    is_buffer: &impl Fn(crate::model::ArrayId) -> bool,
    scope: &Scope,
    nodes: &mut Vec<Node>,
) {
    let is_sequential = |it: &Loop| it.mode == Mode::Sequential;
    let replaced = edit_loops(scope, nodes, &is_sequential, &mut |scope, whole| {
        let (mut ahead, mut behind, mut whole) = (Vec::new(), Vec::new(), [Node::from(whole)]);
        let is_candidate = |site: &Site| !model.is_temporary(site.access.array) || is_buffer(site.access.array);
        let candidates: Vec<Access> =
            sites(&whole).into_iter().filter(is_candidate).map(|it| it.access.clone()).collect();
        for cell in candidates {
            let all = sites(&whole);
            let is_written = all.iter().any(|it| it.writes && it.access.is_same_cell(&cell));
            let Some(site) = all.iter().find(|it| it.writes == is_written && *it.access == cell) else { continue };
            let lanes: Vec<&Loop> = site.loops.iter().copied().filter(|it| cell.mentions(it.variable)).collect();
            // What is only read is not worth a register across the loops further in.
            let is_near = is_written || site.loops.iter().skip(1).all(|it| it.has_lanes());
            if !is_near || !lanes.iter().all(|it| it.has_lanes()) || !is_sole_name(model, scope, &all, site, &lanes) {
                continue;
            }
            let Some(loops) = loops_over(model, scope, &whole, site, &lanes) else { continue };
            // The copy exists only where this site runs, so no other may run without it.
            let is_covered = |other: &Site| {
                let known = other.scope_within(scope).constraints;
                loops.1.iter().all(|condition| model.implies(&known, condition))
            };
            if !all.iter().filter(|it| it.access.is_same_cell(&cell)).all(is_covered) {
                continue;
            }
            let is_read = all.iter().any(|it| !it.writes && it.access.is_same_cell(&cell));
            let copy = substitute_copy(model, &mut whole[0], &cell, &loops.0);
            ahead.extend(is_read.then(|| copying(model, &loops, copy.clone(), cell.clone())));
            behind.extend(is_written.then(|| copying(model, &loops, cell, copy)));
        }
        let [Node::Loop(mut whole)] = whole else { unreachable!("it is still a loop") };
        replace_within(model, is_buffer, &scope.inside(&whole), &mut whole.body);
        Ok([ahead, vec![whole.into()], behind].concat())
    });
    replaced.expect("it refuses nothing");
}

/// Whether all accesses that may touch the site's cells spell them alike, in the same lanes.
fn is_sole_name(model: &Model, scope: &Scope, all: &[Site], site: &Site, lanes: &[&Loop]) -> bool {
    let is_harmless = |other: &Site| {
        let is_other_read = !site.writes && !other.writes && !other.access.is_same_cell(site.access);
        let overlap = (!is_other_read).then(|| Overlap::regardless_of_promises(model, scope, site, other));
        let Some(overlap) = overlap.flatten() else { return true };
        let is_in_lane = |own: &&Loop| {
            let distance = overlap.distance(own.variable);
            other.loops.iter().any(|it| it.variable == own.variable && it.has_lanes() && it.windows == own.windows)
                && [&distance - 1, -distance - 1].into_iter().all(|apart| overlap.given(apart).is_none())
        };
        other.access.is_same_cell(site.access) && other.statement.is_some() && lanes.iter().all(is_in_lane)
    };
    site.access.is_affine() && !site.access.subscripts.is_empty() && all.iter().all(is_harmless)
}

/// Loops like `kept`, in that order, with the conditions under which they visit just the cells that the site touches.
fn loops_over(
    model: &Model,
    scope: &Scope,
    nodes: &[Node],
    site: &Site,
    kept: &[&Loop],
) -> Option<(Vec<Loop>, Vec<Poly>)> {
    let (_, statement) = tree::chain(nodes, site.statement?)?;
    let is_plain = |it: &&Loop| it.is_counted() && !matches!(it.mode, Mode::First | Mode::Last);
    let is_unconditional = statement.predicate.is_none() && site.loops.iter().all(is_plain) && !site.is_behind_choice();
    (is_unconditional && statement.effects.is_empty()).then_some(())?;
    let mut domain: Vec<Poly> = site.domain().cloned().collect();
    for dropped in site.loops.iter().rev().filter(|it| !kept.iter().any(|own| own.variable == it.variable)) {
        let (projected, is_exact) = project(&domain, dropped.variable);
        domain = is_exact.then_some(projected)?;
    }
    let mut loops = Vec::new();
    for (depth, original) in kept.iter().enumerate().rev() {
        let bounds: Vec<Poly> = domain.iter().filter(|it| it.mentions(original.variable)).cloned().collect();
        domain = project(&domain, original.variable).0;
        let is_whole = bounds.iter().all(|it| model.implies(&[&scope.constraints[..], &original.bounds].concat(), it));
        let is_outside =
            |it: Symbol| it == original.variable || model.is_parameter(it) || scope.variables.contains(&it);
        if original.has_lanes() && !(is_whole && original.bounds.iter().flat_map(Poly::symbols).all(is_outside)) {
            return None;
        }
        let bounds =
            if original.has_lanes() { original.bounds.clone() } else { model.pruned(&scope.constraints, bounds) };
        let stays_around = |it: &Symbol| kept[..depth].iter().any(|own| own.variable == *it);
        let projected = site.loops.iter().map(|it| it.variable).filter(|it| !stays_around(it));
        let copy = projected.fold(original.around(Vec::new()), Loop::without_tiles_of);
        loops.insert(0, Loop { bounds, is_heir: false, ..copy });
    }
    Some((loops, model.pruned(&scope.constraints, domain)))
}

/// Makes the node use a new scalar, which is private to these loops, in place of the cell.
fn substitute_copy(model: &mut Model, node: &mut Node, cell: &Access, loops: &[Loop]) -> Access {
    let variables: Vec<Symbol> = loops.iter().map(|it| it.variable).collect();
    let copy = model.temporary(cell.ty, &variables, cell.origin);
    model.arrays[copy.array].kind = ArrayKind::Temporary { ty: cell.ty, shared_over: variables };
    node.rewrite_accesses(&mut |access| {
        if access.is_same_cell(cell) {
            *access = copy.clone();
        }
    });
    copy
}

fn copying(model: &mut Model, (loops, when): &(Vec<Loop>, Vec<Poly>), to: Access, from: Access) -> Node {
    let mut statement = model.assignment(to, Expr::Read(from));
    statement.when = if loops.is_empty() { when.clone() } else { Vec::new() };
    let mut node = loops.iter().rev().fold(Node::from(statement), |body, each| each.around(vec![body]).into());
    if let Node::Loop(outermost) = &mut node {
        outermost.bounds.extend(when.iter().cloned());
    }
    node
}

/// Copies what a loop reads through one access into a buffer ahead of it. The buffer is laid out in the order of `layout`,
/// which has all the variables that the access mentions, and is filled in the order of `filling`.
pub fn pack(
    model: &mut Model,
    scope: &Scope,
    whole: Loop,
    cell: &Access,
    layout: &[Symbol],
    filling: &[Symbol],
) -> Vec<Node> {
    let mut nodes = vec![Node::from(whole)];
    let all = sites(&nodes);
    let packing = all.iter().find(|it| it.access.is_same_cell(cell)).and_then(|site| {
        let is_constant =
            all.iter().all(|it| !it.writes || Overlap::regardless_of_promises(model, scope, site, it).is_none());
        // Another statement may read the same cells in other iterations.
        let is_alone = all.iter().all(|it| !it.access.is_same_cell(cell) || it.statement == site.statement);
        let named = |order: &[Symbol]| {
            order
                .iter()
                .map(|&it| site.loops.iter().copied().find(|own| own.variable == it))
                .collect::<Option<Vec<_>>>()
        };
        let (layout, filling) = (named(layout)?, named(filling).filter(|_| is_constant && is_alone)?);
        Some((
            layout.into_iter().map(|it| it.around(Vec::new())).collect::<Vec<_>>(),
            loops_over(model, scope, &nodes, site, &filling)?,
        ))
    });
    if let Some((layout, loops)) = packing {
        let copy = substitute_copy(model, &mut nodes[0], cell, &layout);
        nodes.insert(0, copying(model, &loops, copy, cell.clone()));
    }
    nodes
}
