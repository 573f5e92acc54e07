//! Tidying a tree that has just been lifted, in which each load has a scalar of its own.

use backedge_ir::{BinaryOp, Function, Op};
use rustc_hash::FxHashMap;

use crate::dependence::{Site, conflict, sites};
use crate::model::{ArrayId, Exit, Model, Scope};
use crate::tree::{self, Expr, Node, Statement};

/// No statement grows past this by taking in another.
const MAX_STATEMENT_SIZE: usize = 96;
/// The largest expression that is repeated to get it out of the way of an inner loop.
const MAX_REPEATED_SIZE: usize = 16;

fn reads_of(exits: &[Exit]) -> impl Iterator<Item = ArrayId> {
    exits.iter().flat_map(|exit| exit.condition.iter().chain(&exit.values)).flat_map(Expr::reads).map(|read| read.array)
}

/// Removes the assignments to scalars that no effect depends on.
pub fn remove_dead_scalars(model: &Model, body: &mut Vec<Node>, exits: &[Exit]) {
    let tests = tree::loops(body).into_iter().flat_map(|inner| inner.tests()).map(|test| test.array);
    let mut live: Vec<ArrayId> = reads_of(exits).chain(tests).collect();
    let is_needed = |statement: &Statement, live: &[ArrayId]| {
        statement.effects.iter().any(|effect| effect.1)
            || statement.target.as_ref().is_some_and(|it| !model.is_temporary(it.array) || live.contains(&it.array))
    };
    let mut pending = tree::statements(body);
    while let needed @ [_, ..] = &pending.extract_if(.., |it| is_needed(it, &live)).collect::<Vec<_>>()[..] {
        live.extend(needed.iter().flat_map(|it| it.accesses()).filter(|it| !it.1).map(|it| it.0.array));
    }
    retain(body, &|statement| is_needed(statement, &live));
}

pub fn retain(nodes: &mut Vec<Node>, keep: &impl Fn(&Statement) -> bool) {
    nodes.retain_mut(|node| match node {
        Node::Loop(inner) => {
            retain(&mut inner.body, keep);
            !inner.body.is_empty()
        }
        _ => node.as_statement().is_none_or(keep),
    });
}

/// Moves what the outer loop carries, and what that is computed from, ahead of the inner loops that it does not depend on.
pub fn hoist_recurrences(model: &Model, body: &mut [Node]) {
    let Some(Node::Loop(outer)) = body.iter_mut().find(|node| node.as_loop().is_some()) else { return };
    let (scope, nodes) = (Scope::default().inside(outer), &mut outer.body);
    let Some(first_loop) = nodes.iter().position(|node| node.as_loop().is_some()) else { return };
    let (mut wanted, mut sources) = (Vec::new(), Vec::new());
    for statement in nodes[first_loop..].iter().rev().filter_map(Node::as_statement) {
        let Some(target) = statement.target.as_ref().filter(|it| model.is_temporary(it.array)) else { continue };
        if target.subscripts.is_empty() || sources.contains(&target.array) {
            wanted.push(statement.id);
            sources.extend(statement.accesses().iter().map(|it| it.0.array));
        }
    }
    let mut place = first_loop;
    for position in first_loop..nodes.len() {
        let is_wanted = nodes[position].as_statement().is_some_and(|it| wanted.contains(&it.id));
        if is_wanted && !conflict(model, &scope, &sites(&nodes[position..=position]), &sites(&nodes[place..position])) {
            nodes[place..=position].rotate_right(1);
            place += 1;
        }
    }
}

/// Whether it is a quotient of a scalar, such as a mean. Inside a loop that moves outward, it would be divided out each time.
pub fn divides_scalar(func: &Function, model: &Model, expr: &Expr) -> bool {
    matches!(*expr, Expr::Apply(inst, _) if func.op(inst) == Op::Binary(BinaryOp::FDiv))
        && expr.reads().iter().any(|it| model.is_temporary(it.array))
}

/// Replaces scalars that are assigned once with their expressions, where nothing that those read changes in between.
pub fn forward_scalars(func: &Function, model: &Model, body: &mut Vec<Node>, exits: &[Exit]) {
    let mut census: FxHashMap<ArrayId, [usize; 2]> = FxHashMap::default();
    let accesses = tree::accesses(body).into_iter().map(|(access, writes)| (access.array, writes));
    accesses
        .chain(reads_of(exits).map(|it| (it, false)))
        .for_each(|(array, writes)| census.entry(array).or_default()[usize::from(writes)] += 1);
    Forwarder { func, model, census }.within(&Scope::default(), body, false);
}

struct Forwarder<'a> {
    func: &'a Function<'a>,
    model: &'a Model,
    /// How often each array is read and written.
    census: FxHashMap<ArrayId, [usize; 2]>,
}

impl Forwarder<'_> {
    /// `may_stop` says that a loop around the nodes has an early exit, after which lanes still test their conditions.
    fn within(&self, scope: &Scope, nodes: &mut Vec<Node>, may_stop: bool) {
        let mut position = 0;
        while position < nodes.len() {
            let Some((scalar, value)) = self.forwardable(scope, &nodes[position..], may_stop) else {
                if let Node::Loop(inner) = &mut nodes[position] {
                    let may_stop = may_stop || inner.proceeds.is_some();
                    self.within(&scope.inside(inner), &mut inner.body, may_stop);
                }
                position += 1;
                continue;
            };
            nodes.remove(position);
            let mut replace = |part: &mut Expr| {
                if matches!(part, Expr::Read(read) if read.array == scalar) {
                    *part = value.clone();
                }
            };
            for node in &mut nodes[position..] {
                node.rewrite(&mut |node| {
                    if let Node::Statement(statement) = node {
                        statement.exprs_mut().for_each(|expr| expr.rewrite(&mut replace));
                    }
                });
            }
        }
    }

    /// The scalar that the first node assigns and its value, if all its uses among the others can take that in.
    fn forwardable(&self, scope: &Scope, nodes: &[Node], may_stop: bool) -> Option<(ArrayId, Expr)> {
        let (definition, later) = (nodes[0].as_statement()?, &nodes[1..]);
        let (target, value) = (definition.target.as_ref()?, &definition.value);
        let is_private = self.model.is_temporary(target.array) && target.subscripts.len() == scope.variables.len();
        let is_frozen = matches!(*value, Expr::Apply(inst, _) if self.func.op(inst) == Op::Freeze);
        let [reads, writes] = self.census[&target.array];
        (is_private && writes == 1 && definition.effects.is_empty() && !is_frozen).then_some(())?;

        let count = |expr: &Expr| expr.reads().iter().filter(|read| read.array == target.array).count();
        let uses = |statement: &Statement| statement.exprs().map(count).sum::<usize>();
        let last = later
            .iter()
            .rposition(|node| tree::statements(std::slice::from_ref(node)).into_iter().any(|it| uses(it) > 0))?;
        let users: Vec<&Statement> = tree::statements(&later[..=last]).into_iter().filter(|it| uses(it) > 0).collect();
        // A condition is evaluated also where the definition has not run.
        let is_conditional = may_stop || definition.predicate.is_some() || !definition.when.is_empty();
        let tests_it = |it: &Statement| {
            it.predicate.iter().any(|it| count(it) > 0) || matches!(it.value, Expr::And(_) | Expr::Or(_) | Expr::Not(_))
        };
        let fits = |it: &&Statement| {
            it.value.size() + uses(it) * value.size() <= MAX_STATEMENT_SIZE && !(is_conditional && tests_it(it))
        };
        (users.iter().map(|it| uses(it)).sum::<usize>() == reads && users.iter().all(fits)).then_some(())?;
        let enters_loop = later[..=last]
            .iter()
            .any(|node| node.as_loop().is_some_and(|it| tree::statements(&it.body).into_iter().any(|it| uses(it) > 0)));
        let is_leaf = value.operands().is_empty();
        (reads == 1 || is_leaf || (enters_loop && value.size() <= MAX_REPEATED_SIZE)).then_some(())?;
        (!enters_loop || !divides_scalar(self.func, self.model, value)).then_some(())?;

        // The last user reads before it writes.
        let own = later[last].as_statement().map(|it| it.id);
        let between: Vec<Site> =
            sites(&later[..=last]).into_iter().filter(|it| it.writes && it.statement != own).collect();
        let sources: Vec<Site> = sites(&nodes[..1]).into_iter().filter(|it| !it.writes).collect();
        (!conflict(self.model, scope, &sources, &between)).then(|| (target.array, value.clone()))
    }
}

/// Drops the conditions and bounds that follow from others, and the statements and loops that never run.
pub fn drop_implied_conditions(model: &Model, scope: &Scope, nodes: &mut Vec<Node>) {
    nodes.retain_mut(|node| {
        let constraints = match node {
            Node::Loop(inner) => &mut inner.bounds,
            Node::Statement(statement) => &mut statement.when,
            Node::Lanes { .. } => return true,
        };
        if !constraints.is_empty() && !model.may_hold(&[], scope.constraints.iter().chain(&*constraints)) {
            return false;
        }
        *constraints = model.pruned(&scope.constraints, std::mem::take(constraints));
        let Node::Loop(inner) = node else { return true };
        drop_implied_conditions(model, &scope.inside(inner), &mut inner.body);
        !inner.body.is_empty()
    });
}
