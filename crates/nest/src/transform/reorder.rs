//! Interchange, distribution and fusion.
//!
//! ```text
//! for i            for i: A            interchange distributes the outer loop first,
//!   A        =>    for j               and finds the new bounds by Fourier-Motzkin elimination
//!   for j: B         for i: B
//!   C              for i: C
//! ```

use super::{edit_loops, note_shared_scalars, share_scalars_alike};
use crate::dependence::check_order;
use crate::model::{Model, Scope};
use crate::obstacle::{Obstacle, Refusal};
use crate::poly::{Poly, Symbol};
use crate::solver::project;
use crate::tree::{self, Loop, Node};

/// Puts the loops around a statement in this order, from the outside in. Those that are not named stay inside.
pub fn permute(
    model: &mut Model,
    scope: &Scope,
    nodes: &[Node],
    statement: u32,
    order: &[Symbol],
) -> Result<Vec<Node>, Refusal> {
    let mut after = nodes.to_vec();
    let variables = |nodes: &[Node]| -> Vec<Symbol> {
        tree::chain(nodes, statement).expect("the statement is in the tree").0.iter().map(|it| it.variable).collect()
    };
    if variables(nodes).starts_with(order) {
        return Ok(after);
    }
    for (depth, &wanted) in order.iter().enumerate() {
        let current = variables(&after);
        let position = current.iter().position(|&it| it == wanted).expect("the loop is around the statement");
        for &passed in current[depth..position].iter().rev() {
            let is_passed = |it: &Loop| it.variable == passed && tree::chain(&it.body, statement).is_some();
            edit_loops(scope, &mut after, &is_passed, &mut |scope, outer| interchange(model, scope, outer, statement))?;
        }
    }
    check_order(model, scope, nodes, &after)?;
    Ok(after)
}

/// Moves a loop inside the one of its children that holds the statement.
fn interchange(model: &mut Model, scope: &Scope, mut outer: Loop, statement: u32) -> Result<Vec<Node>, Refusal> {
    let mut before = std::mem::take(&mut outer.body);
    let position = before.iter().position(|node| tree::chain(std::slice::from_ref(node), statement).is_some());
    let behind = before.split_off(position.expect("a child holds the statement") + 1);
    let Some(Node::Loop(mut inner)) = before.pop() else { unreachable!("the statement is in an inner loop") };
    if !outer.is_counted() || !inner.is_counted() {
        return Err(Obstacle::NotCounted.into());
    }
    let pooled = [&outer.bounds[..], &inner.bounds].concat();
    let new_outer = model.pruned(&scope.constraints, project(&pooled, outer.variable).0);
    let own: Vec<Poly> = pooled.into_iter().filter(|it| it.mentions(outer.variable)).collect();
    let bounds = model.pruned(&[&scope.constraints[..], &new_outer].concat(), own);
    let sunk = Loop { bounds, ..outer.around(std::mem::take(&mut inner.body)) };
    let middle = Loop { bounds: new_outer, ..inner.around(vec![sunk.into()]).without_tiles_of(outer.variable) };
    let part = |body: Vec<Node>| (!body.is_empty()).then(|| outer.around(body));
    let parts: Vec<Node> = [part(before), Some(middle), part(behind)].into_iter().flatten().map(Node::from).collect();
    note_shared_scalars(model, outer.variable, &parts);
    Ok(parts)
}

/// Splits a loop into one for the first `count` nodes of its body and one for the others.
pub fn distribute(model: &mut Model, scope: &Scope, whole: &Loop, count: usize) -> Result<[Loop; 2], Refusal> {
    if !whole.is_counted() {
        return Err(Obstacle::NotCounted.into());
    }
    let parts = [&whole.body[..count], &whole.body[count..]].map(|body| whole.around(body.to_vec()));
    let after = parts.clone().map(Node::from);
    check_order(model, scope, &[whole.clone().into()], &after)?;
    note_shared_scalars(model, whole.variable, &after);
    Ok(parts)
}

/// Joins the first and the last of some nodes, two loops with the same number of iterations. What stands between them
/// moves ahead of both where it can, and else behind them.
pub fn fuse(model: &mut Model, scope: &Scope, nodes: &[Node]) -> Result<Vec<Node>, Refusal> {
    let [Node::Loop(first), between @ .., Node::Loop(second)] = nodes else { return Err(Obstacle::NotAdjacent.into()) };
    let shift = first
        .start()
        .zip(second.start())
        .filter(|_| first.is_counted() && second.is_counted())
        .ok_or(Obstacle::NotCounted)?;
    // A copy of one loop may lie inside the other, where renaming would mix up the two variables.
    if tree::loops(&second.body).iter().any(|it| it.variable == first.variable) {
        return Err(Obstacle::HoldsPartOfIt.into());
    }
    share_scalars_alike(model, second.variable, first.variable);
    let mut renamed = Node::from(second.clone());
    renamed.substitute(second.variable, &(shift.1 - shift.0 + first.variable));
    let Node::Loop(second) = renamed else { unreachable!("it is still a loop") };
    let covers =
        |a: &Loop, b: &Loop| a.bounds.iter().all(|it| model.implies(&[&scope.constraints[..], &b.bounds].concat(), it));
    if !covers(first, &second) || !covers(&second, first) {
        return Err(Obstacle::DifferentBounds.into());
    }
    let fused = Node::from(first.around([&first.body[..], &second.body].concat()));
    let before = [&nodes[..nodes.len() - 1], &[Loop { variable: first.variable, ..second }.into()]].concat();
    let (mut ahead, mut behind) = (Vec::new(), Vec::new());
    for node in between {
        let (passed, alone) = ([&nodes[..1], &behind].concat(), std::slice::from_ref(node));
        let [old, new] = [[&passed[..], alone].concat(), [alone, &passed[..]].concat()];
        if check_order(model, scope, &old, &new).is_ok() { &mut ahead } else { &mut behind }.push(node.clone());
    }
    let after = [ahead, vec![fused], behind].concat();
    check_order(model, scope, &before, &after)?;
    Ok(after)
}
