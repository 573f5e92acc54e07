//! Giving an accumulator one name again, where SSA form and LLVM's passes have given it several.

use crate::dependence::{Site, conflict, sites};
use crate::model::{Model, Scope};
use crate::tree::{self, Access, Expr, Node, Statement};

/// The scalar that a node assigns whenever it runs, with the value.
fn assignment<'a>(model: &Model, node: &'a Node) -> Option<(&'a Access, &'a Expr)> {
    let statement = node.as_statement().filter(|it| is_unconditional(it))?;
    Some((statement.target.as_ref().filter(|it| model.is_temporary(it.array))?, &statement.value))
}

fn is_unconditional(statement: &Statement) -> bool {
    statement.when.is_empty() && statement.predicate.is_none()
}

fn uses(nodes: &[Node], scalar: &Access) -> usize {
    tree::accesses(nodes).iter().filter(|it| it.0.array == scalar.array).count()
}

fn rename(nodes: &mut [Node], scalar: &Access, new: &Access) {
    let mut replace = |access: &mut Access| {
        if access.array == scalar.array {
            *access = new.clone();
        }
    };
    nodes.iter_mut().for_each(|node| node.rewrite_accesses(&mut replace));
}

/// `b = a; …; a = b` becomes `…` with `a` for `b`, as for a sum over several loops.
pub fn coalesce_copies(model: &Model, depth: usize, nodes: &mut Vec<Node>) {
    let mut start = 0;
    while start < nodes.len() {
        let Some((end, inner, outer)) = copy_pair(model, nodes, start).filter(|it| it.1.subscripts.len() == depth)
        else {
            if let Node::Loop(inner) = &mut nodes[start] {
                coalesce_copies(model, depth + 1, &mut inner.body);
            }
            start += 1;
            continue;
        };
        rename(&mut nodes[start..end], &inner, &outer);
        nodes.remove(end);
        nodes.remove(start);
    }
}

/// Where the copy made at `start` is copied back, the copy, and the original.
fn copy_pair(model: &Model, nodes: &[Node], start: usize) -> Option<(usize, Access, Access)> {
    let (inner, Expr::Read(outer)) = assignment(model, &nodes[start])? else { return None };
    let end = (start + 1..nodes.len()).find(|&it| uses(&nodes[it..=it], outer) > 0)?;
    let is_back = assignment(model, &nodes[end])? == (outer, &Expr::Read(inner.clone()));
    let is_local =
        inner.subscripts.len() > outer.subscripts.len() && uses(nodes, inner) == uses(&nodes[start..=end], inner);
    (is_back && is_local && model.is_temporary(outer.array)).then(|| (end, inner.clone(), outer.clone()))
}

/// LLVM keeps a copy of `c[i]` in a register, and still stores to `c[i]` in each iteration. The copy goes again.
pub fn drop_mirrors(model: &mut Model, scope: &Scope, nodes: &mut Vec<Node>) {
    let mut start = 0;
    while start < nodes.len() {
        if let Some((end, scalar, cell)) = mirror(model, scope, nodes, start) {
            let when = nodes[start].as_statement().map_or(Vec::new(), |first| first.when.clone());
            let mut range: Vec<Node> = nodes.drain(start..=end).collect();
            super::simplify::retain(&mut range, &|it| {
                it.target.as_ref().is_none_or(|target| target.array != scalar.array)
            });
            rename(&mut range, &scalar, &cell);
            range.push(Statement { when, ..model.assignment(scalar, Expr::Read(cell)) }.into());
            nodes.splice(start..start, range);
            continue;
        }
        if let Node::Loop(inner) = &mut nodes[start] {
            drop_mirrors(model, &scope.inside(inner), &mut inner.body);
        }
        start += 1;
    }
}

/// If the scalar that is assigned at `start` equals a cell up to the end of some loop: that loop, the scalar and the cell.
fn mirror(model: &Model, scope: &Scope, nodes: &[Node], start: usize) -> Option<(usize, Access, Access)> {
    let first = nodes[start].as_statement().filter(|it| it.predicate.is_none())?;
    let scalar = first
        .target
        .as_ref()
        .filter(|it| model.is_temporary(it.array) && it.subscripts.len() == scope.variables.len())?;
    let assigns =
        |node: &Node| tree::accesses(std::slice::from_ref(node)).iter().any(|it| it.1 && it.0.array == scalar.array);
    let end = nodes
        .iter()
        .rposition(assigns)
        .filter(|&end| nodes[end].as_loop().is_some() && uses(&nodes[..start], scalar) == 0)?;
    // The loop may be skipped along with the first assignment.
    let is_after_first = |site: &Site| {
        let known = site.scope_within(scope).constraints;
        first.when.iter().all(|condition| model.implies(&known, condition))
    };
    sites(&nodes[start..=end]).iter().filter(|it| it.access.array == scalar.array).all(is_after_first).then_some(())?;
    let is_fixed =
        |cell: &Access| cell.offset.symbols().all(|it| model.is_parameter(it) || scope.variables.contains(&it));
    let stores = sites(&nodes[end..=end]).into_iter().filter(|it| it.writes && !model.is_temporary(it.access.array));
    let cell =
        stores.filter(|it| it.access.ty == scalar.ty && it.access.is_affine() && is_fixed(it.access)).find(|cell| {
            let mut cell = cell.clone();
            (cell.loops, cell.when) = (Vec::new(), &[]);
            let mut tracker = Tracker { model, scalar, first: first.id, cell, equal: Vec::new(), is_in_step: false };
            tracker.follow(scope, &nodes[..=end]).is_some() && tracker.is_in_step
        })?;
    Some((end, scalar.clone(), cell.access.clone()))
}

/// Follows the code, to show that a scalar equals a cell wherever it is read.
struct Tracker<'a> {
    model: &'a Model,
    scalar: &'a Access,
    /// The statement that first assigns it.
    first: u32,
    cell: Site<'a>,
    /// Expressions in other scalars that equal the cell.
    equal: Vec<Expr>,
    is_in_step: bool,
}

impl Tracker<'_> {
    fn follow(&mut self, scope: &Scope, nodes: &[Node]) -> Option<()> {
        for node in nodes {
            match node {
                Node::Loop(inner) => {
                    let was_in_step = self.is_in_step;
                    inner.tests().all(|test| test.array != self.scalar.array).then_some(())?;
                    self.equal.clear();
                    self.follow(&scope.inside(inner), &inner.body)?;
                    self.equal.clear();
                    (self.is_in_step == was_in_step).then_some(())?;
                }
                _ => self.step(scope, node.as_statement()?, std::slice::from_ref(node))?,
            }
        }
        Some(())
    }

    fn step(&mut self, scope: &Scope, statement: &Statement, node: &[Node]) -> Option<()> {
        let (value, cell) = (&statement.value, self.cell.access);
        (self.is_in_step || statement.accesses().iter().all(|it| it.1 || it.0.array != self.scalar.array))
            .then_some(())?;
        let is_cell = self.equal.contains(value) || matches!(value, Expr::Read(read) if read.is_same_cell(cell));
        let writes: Vec<Site> = sites(node).into_iter().filter(|it| it.writes).collect();
        if conflict(self.model, scope, &writes, std::slice::from_ref(&self.cell)) {
            (self.equal, self.is_in_step) = (Vec::new(), false);
        }
        let Some(target) = &statement.target else { return Some(()) };
        self.equal.retain(|known| known.reads().iter().all(|read| read.array != target.array));
        if target.array == self.scalar.array {
            self.is_in_step =
                (is_cell && (is_unconditional(statement) || statement.id == self.first)).then_some(true)?;
        } else if is_unconditional(statement) && target.is_same_cell(cell) {
            let is_steady =
                value.reads().iter().all(|read| self.model.is_temporary(read.array)) && statement.effects.is_empty();
            self.equal.extend(is_steady.then(|| value.clone()));
        } else if is_unconditional(statement) && is_cell && self.model.is_temporary(target.array) {
            self.equal.push(Expr::Read(target.clone()));
        }
        Some(())
    }
}
