//! From a loop of blocks to a loop of the tree: its bounds, the scalars that it carries, and its ways out.

use backedge_analysis::progress::loop_must_progress;
use backedge_ir::{Edge, Inst, Type, Value};

use super::counts::{Counting, ExitTest};
use super::paths::Path;
use super::statements::Body;
use super::{Lifter, Purpose};
use crate::model::{Scope, SymbolKind};
use crate::obstacle::{Obstacle, Refusal};
use crate::poly::Poly;
use crate::tree::{Access, Expr, Loop, Mode, Node};

/// A phi of a header that is no induction variable.
pub struct Carried {
    phi: Inst,
    scalar: Access,
    first_value: Value,
    /// The statement that assigns that.
    initialization: u32,
    path: Path,
}

/// What the edges out of a loop have in common.
struct Ways {
    id: backedge_ir::Loop,
    counting: Counting,
    /// The variables of the loops around it.
    outer: Vec<crate::poly::Symbol>,
    /// Whether the loop goes on, if an exit other than the counted one may say that it does not.
    proceeds: Option<Access>,
    /// Those exits, each with whether it was taken.
    taken: Vec<(Edge, Access)>,
}

impl Lifter<'_, '_> {
    /// Adds the loop to the body around it, and returns its exits.
    pub(super) fn lift_loop(
        &mut self,
        id: backedge_ir::Loop,
        path: &Path,
        around: &mut Body,
    ) -> Result<Vec<(Edge, Path)>, Refusal> {
        let (func, header, outside) = (self.func, self.loops.header(id), path.narrow(&around.scope));
        let mut counting = self.counting(id);
        let (variable, origin) = (counting.variable, func.terminator(header));
        let bounds = self.bounds(id, &mut counting, &outside).ok_or(Refusal::NotAffine(origin))?;
        if counting.test.is_none() && self.purpose != Purpose::Inspect && !loop_must_progress(func, self.loops, id) {
            return Err(Obstacle::InnerLoopMayNotEnd.into());
        }
        let (windows, predicate, mode) = (Vec::new(), path.predicate(), Mode::Sequential);
        let bounds = [path.when(), bounds].concat();
        let mut lifted = Loop {
            variable,
            bounds,
            mode,
            windows,
            predicate,
            proceeds: None,
            source: header,
            is_heir: true,
            is_short: false,
            body: Vec::new(),
        };
        let scope = around.scope.inside(&lifted);
        let top = self.lift_header_phis(id, &counting, &scope, path, around)?;

        let mut ways = Ways { id, counting, outer: around.scope.variables.clone(), proceeds: None, taken: Vec::new() };
        let mut body = self.lift_body(Some(id), scope, top, |lifter, body, path, edges| {
            lifter.take_exits(&mut ways, body, path, edges);
            Ok(())
        })?;
        for (back, path) in &body.open {
            for Carried { phi, scalar, .. } in self.carried.iter().filter(|it| func.block_of(it.phi) == header) {
                let next = self.expr(func.phi_value(*phi, *back));
                body.nodes.push(path.restrict(self.model.assignment(scalar.clone(), next)));
            }
        }

        let flags = ways.taken.iter().map(|it| (&it.1, false)).chain(ways.proceeds.iter().map(|it| (it, true)));
        for (flag, value) in flags {
            around.nodes.push(self.model.assignment(flag.clone(), Expr::Outside(value.into())).into());
        }
        (lifted.body, lifted.proceeds) = (body.nodes, ways.proceeds);
        around.nodes.push(lifted.into());
        let edges: Vec<Edge> = ways.taken.iter().map(|it| it.0).chain(ways.counting.test.map(|it| it.exit)).collect();
        let tests = ways.taken.into_iter().take(edges.len().saturating_sub(1)).map(|it| Expr::Read(it.1));
        Ok(edges.into_iter().zip(self.first_of(path, tests)).collect())
    }

    /// Drops the loop's test if what it needs cannot be made sure of.
    fn bounds(&mut self, id: backedge_ir::Loop, counting: &mut Counting, outside: &Scope) -> Option<Vec<Poly>> {
        let variable = counting.variable;
        self.assume(outside, &counting.needs).then_some(())?;
        let lower = self.bounds_from(&(-&counting.start + variable), outside)?;
        let all = counting.test.as_ref().and_then(|ExitTest { stays, entry_needs, needs, .. }| {
            let upper = self.bounds_from(&stays.substitute(variable, &(Poly::from(variable) - 1)), outside)?;
            let all = [lower.clone(), upper].concat();
            let variables = [&outside.variables[..], &[variable]].concat();
            let inside = Scope { variables, constraints: [&outside.constraints[..], &all].concat() };
            (self.assume(outside, entry_needs) && self.assume(&inside, needs)).then_some(all)
        });
        if all.is_none() {
            (!self.counts_in_use.contains(&id)).then_some(())?;
            (counting.test, counting.last) = (None, None);
            self.known.loops.insert(id, counting.clone());
        }
        Some(all.unwrap_or(lower))
    }

    /// Returns the statements that start each iteration.
    fn lift_header_phis(
        &mut self,
        id: backedge_ir::Loop,
        counting: &Counting,
        scope: &Scope,
        path: &Path,
        around: &mut Body,
    ) -> Result<Vec<Node>, Refusal> {
        let (func, header, mut top) = (self.func, self.loops.header(id), Vec::new());
        let entry = self.loops.entry_edges(func, id).next().expect("the loop is in simple form");
        for phi in func.phis(header) {
            let index = counting
                .induction_variables
                .contains(&phi)
                .then(|| self.index_expr(phi.into(), header, scope))
                .flatten();
            let expr = index.unwrap_or_else(|| {
                let [scalar, current] =
                    [&around.scope, scope].map(|it| self.model.temporary(func.ty(phi), &it.variables, phi));
                let first_value = func.phi_value(phi, entry);
                let initialization = self.model.assignment(scalar.clone(), self.expr(first_value));
                self.carried.push(Carried {
                    phi,
                    scalar: scalar.clone(),
                    first_value,
                    initialization: initialization.id,
                    path: path.clone(),
                });
                around.nodes.push(path.restrict(initialization));
                top.push(self.model.assignment(current.clone(), Expr::Read(scalar)).into());
                Expr::Read(current)
            });
            self.exprs.insert(phi, expr);
        }
        Ok(top)
    }

    fn index_expr(&mut self, value: Value, block: backedge_ir::Block, scope: &Scope) -> Option<Expr> {
        let form = self.form_in(value, block).filter(|form| form.poly.symbols().all(|it| !self.is_derived(it)))?;
        // With several pointers it is not known which one gives the right to access memory.
        let pointers =
            form.poly.symbols().filter(|&it| matches!(self.model.symbols[it], SymbolKind::Pointer(_))).count();
        (pointers == 1 || !self.func.module.is_pointer(self.func.ty(value))).then_some(())?;
        self.assume(scope, &form.needs).then(|| Expr::Index(form.poly, self.func.ty(value)))
    }

    /// Takes the edges that leave the loop out of `edges`, and adds what must be remembered of them.
    fn take_exits(&mut self, ways: &mut Ways, body: &mut Body, path: &Path, edges: &mut Vec<(Edge, Path)>) {
        let (func, loops) = (self.func, self.loops);
        let exits: Vec<(Edge, Path)> = edges.extract_if(.., |it| !loops.contains(ways.id, func.target(it.0))).collect();
        for (edge, own_path) in exits {
            let origin = func.terminator(edge.from);
            if let Some(test) = ways.counting.test.clone().filter(|test| test.exit == edge) {
                let is_latch = func.successors(edge.from).any(|next| next == loops.header(ways.id));
                let values = func
                    .phis(func.target(edge))
                    .map(|phi| self.last_value(ways, phi, edge, is_latch, path, body))
                    .collect();
                self.exit_values.insert(edge, values);
                if is_latch {
                    edges.iter_mut().for_each(|stay| stay.1 = path.clone());
                } else if let Some(stays) = self.bounds_from(&test.stays, &body.scope) {
                    let [_, literal] = self.outcomes(Expr::Outside(Value::TRUE), [None, Some(stays)]);
                    edges.iter_mut().for_each(|stay| stay.1 = path.then(literal.clone()));
                }
                continue;
            }
            let proceeds =
                ways.proceeds.get_or_insert_with(|| self.model.temporary(Type::I1, &ways.outer, origin)).clone();
            let is_taken = self.model.temporary(Type::I1, &ways.outer, origin);
            let mut assignments =
                vec![(proceeds, Expr::Outside(Value::FALSE)), (is_taken.clone(), Expr::Outside(Value::TRUE))];
            let scalars: Vec<Access> =
                func.phis(func.target(edge)).map(|phi| self.model.temporary(func.ty(phi), &ways.outer, phi)).collect();
            assignments.extend(scalars.iter().cloned().zip(self.edge_values(edge)));
            body.nodes
                .extend(assignments.into_iter().map(|(to, value)| own_path.restrict(self.model.assignment(to, value))));
            self.exit_values.insert(edge, scalars.into_iter().map(Expr::Read).collect());
            ways.taken.push((edge, is_taken));
        }
    }

    /// What a phi gets when the loop is left by its counted exit.
    fn last_value(&mut self, ways: &Ways, phi: Inst, exit: Edge, is_latch: bool, path: &Path, body: &mut Body) -> Expr {
        let (func, value, header) = (self.func, self.func.phi_value(phi, exit), self.loops.header(ways.id));
        if self.loops.is_invariant(func, ways.id, value) {
            return self.expr(value);
        }
        let back = self.loops.back_edge(func, ways.id).expect("the loop is in simple form");
        let is_next =
            |it: &&Carried| is_latch && func.block_of(it.phi) == header && func.phi_value(it.phi, back) == value;
        if let Some(carried) = self.carried.iter().find(is_next) {
            return Expr::Read(carried.scalar.clone());
        }
        let is_in_parent = self.loops.innermost(func.target(exit)) == self.loops.parent(ways.id);
        if let Some(index) = is_in_parent.then(|| self.index_expr(value, func.target(exit), &body.scope)).flatten() {
            return index;
        }
        let scalar = self.model.temporary(func.ty(phi), &ways.outer, phi);
        body.nodes.push(path.restrict(self.model.assignment(scalar.clone(), self.expr(value))));
        Expr::Read(scalar)
    }

    /// A phi that joins what a loop has carried with its first value, for when the loop is skipped, is that scalar itself.
    pub(super) fn carried_through_guard(
        &self,
        phi: Inst,
        incoming: &[(Edge, Path)],
        values: &[&Expr],
        path: &Path,
        body: &mut Body,
    ) -> Option<Expr> {
        let (func, dominators) = (self.func, self.func.dominators());
        [(0, 1), (1, 0)].into_iter().filter(|_| values.len() == 2).find_map(|(through, around): (usize, usize)| {
            let carried =
                self.carried.iter().find(|it| matches!(values[through], Expr::Read(read) if *read == it.scalar))?;
            let (skip, header) = (incoming[around].0, func.block_of(carried.phi));
            let follows_loop =
                |edge: Edge| self.loops.headed_by(header).is_some_and(|id| self.may_follow(id, edge.from));
            let is_same = func.phi_value(phi, skip) == carried.first_value
                && dominators.dominates(header, incoming[through].0.from);
            // The first value is assigned ahead of the loop, where only a part of the way to the loop can be tested.
            (is_same && !follows_loop(skip) && path.leads_to(&carried.path)).then_some(())?;
            let node =
                body.nodes.iter_mut().find(|it| it.as_statement().is_some_and(|it| it.id == carried.initialization))?;
            *node = path.restrict(node.as_statement()?.clone());
            Some(values[through].clone())
        })
    }

    /// Whether the block may run after the loop, in one iteration of the loop around both.
    fn may_follow(&self, id: backedge_ir::Loop, block: backedge_ir::Block) -> bool {
        let (func, mut reached) = (self.func, vec![self.loops.header(id)]);
        for &each in &self.region.blocks {
            if func.in_edges(each).iter().any(|&edge| !func.closes_loop(edge) && reached.contains(&edge.from)) {
                reached.push(each);
            }
        }
        reached.contains(&block)
    }
}
