//! From instructions to statements. Each load, store and call becomes one, in order; pure operations become expressions.

use backedge_analysis::safety::can_speculate;
use backedge_ir::{Block, Edge, Inst, Intrinsic, Loop, Op, Type, Value};

use super::calls::{ErrnoUse, errno_use};
use super::forms::Form;
use super::paths::Path;
use super::region::Item;
use super::simplify::divides_scalar;
use super::{Lifter, Purpose};
use crate::model::{ArrayKind, Exit, Scope, SymbolKind};
use crate::obstacle::{Obstacle, Refusal};
use crate::poly::Poly;
use crate::tree::{Access, Expr, Node, Statement};

/// A larger expression is given a scalar of its own.
const MAX_EXPR_SIZE: usize = 24;
/// The same for one that has several uses.
const MAX_REPEATED_SIZE: usize = 4;
/// How many branches may be under way at one point of an iteration.
const MAX_OPEN_EDGES: usize = 64;

/// One iteration of a loop, or the whole region.
pub struct Body {
    pub nodes: Vec<Node>,
    /// The edges that leave it, back edges too.
    pub open: Vec<(Edge, Path)>,
    pub scope: Scope,
}

impl Lifter<'_, '_> {
    pub(super) fn lift_region(&mut self) -> Result<(Vec<Node>, Vec<Exit>), Refusal> {
        let Body { nodes, open, .. } =
            self.lift_body(self.region.parent, Scope::default(), Vec::new(), |_, _, _, _| Ok(()))?;
        let exit = |(edge, path): &(Edge, Path)| Exit {
            edge: *edge,
            condition: path.condition(),
            values: self.edge_values(*edge),
        };
        let exits: Vec<Exit> = open.iter().map(exit).collect();
        match exits.is_empty() && self.purpose != Purpose::Inspect {
            true => Err(Obstacle::NoExit.into()),
            false => Ok((nodes, exits)),
        }
    }

    /// `on_edges` sees the edges out of each block and inner loop, with the path to that, before they join the open ones.
    pub(super) fn lift_body(
        &mut self,
        level: Option<Loop>,
        scope: Scope,
        nodes: Vec<Node>,
        mut on_edges: impl FnMut(&mut Self, &mut Body, &Path, &mut Vec<(Edge, Path)>) -> Result<(), Refusal>,
    ) -> Result<Body, Refusal> {
        let (func, mut body) = (self.func, Body { nodes, open: Vec::new(), scope });
        for (position, item) in self.region.items(self.loops, level).into_iter().enumerate() {
            let block = match item {
                Item::Block(block) => block,
                Item::Loop(inner) => self.loops.header(inner),
            };
            let incoming: Vec<(Edge, Path)> = body.open.extract_if(.., |it| func.target(it.0) == block).collect();
            let path = match incoming.iter().map(|it| it.1.clone()).collect::<Vec<_>>() {
                _ if position == 0 => Path::default(),
                paths if paths.is_empty() => continue,
                paths => self.join(paths, block, &body.scope, &mut body.nodes),
            };
            let mut edges = match item {
                Item::Loop(inner) => self.lift_loop(inner, &path, &mut body)?,
                Item::Block(_) => {
                    if position > 0 {
                        self.lift_phis(block, &incoming, &path, &mut body);
                    }
                    func.body(block).try_for_each(|inst| self.lift_inst(inst, &path, &mut body))?;
                    let end = func.terminator(block);
                    if !func.op(end).is_plain_branch() && self.purpose != Purpose::Inspect {
                        return Err(Refusal::OpaqueCall(end));
                    }
                    self.branch(block, &path, &body.scope)
                }
            };
            on_edges(self, &mut body, &path, &mut edges)?;
            body.open.extend(edges);
            if body.open.len() > MAX_OPEN_EDGES {
                return Err(Obstacle::TooManyBranches { limit: MAX_OPEN_EDGES }.into());
            }
        }
        Ok(body)
    }

    pub(super) fn expr(&self, value: Value) -> Expr {
        value.as_inst().and_then(|inst| self.exprs.get(&inst).cloned()).unwrap_or(Expr::Outside(value))
    }

    /// What the phis of the edge's target get.
    pub(super) fn edge_values(&self, edge: Edge) -> Vec<Expr> {
        let own =
            || self.func.phis(self.func.target(edge)).map(|phi| self.expr(self.func.phi_value(phi, edge))).collect();
        self.exit_values.get(&edge).cloned().unwrap_or_else(own)
    }

    fn lift_phis(&mut self, block: Block, incoming: &[(Edge, Path)], path: &Path, body: &mut Body) {
        let rows: Vec<Vec<Expr>> = incoming.iter().map(|it| self.edge_values(it.0)).collect();
        for (column, phi) in self.func.phis(block).enumerate() {
            let values: Vec<&Expr> = rows.iter().map(|row| &row[column]).collect();
            let expr = if values.iter().all(|&value| value == values[0]) {
                values[0].clone()
            } else if let Some(carried) = self.carried_through_guard(phi, incoming, &values, path, body) {
                carried
            } else {
                let scalar = self.model.temporary(self.func.ty(phi), &body.scope.variables, phi);
                for ((_, path), value) in incoming.iter().zip(values) {
                    body.nodes.push(path.restrict(self.model.assignment(scalar.clone(), value.clone())));
                }
                Expr::Read(scalar)
            };
            self.exprs.insert(phi, expr);
        }
    }

    fn lift_inst(&mut self, inst: Inst, path: &Path, body: &mut Body) -> Result<(), Refusal> {
        let (func, scope) = (self.func, path.narrow(&body.scope));
        let apply = |lifter: &Self| Expr::Apply(inst, func.operands(inst).map(|it| lifter.expr(it)).collect());
        let is_inspection = self.purpose == Purpose::Inspect;
        let (value, target, effects) = match (func.op(inst), func.intrinsic(inst)) {
            (Op::Load(access), _) if access.is_simple() || is_inspection => {
                let read = self.access(inst, func.operand(inst, 0), func.ty(inst), &scope);
                self.loads.insert(inst, read.clone());
                (Expr::Read(read), None, Vec::new())
            }
            (Op::Store(access), _) if access.is_simple() || is_inspection => {
                let [value, address] = func.operand_array(inst);
                (self.expr(value), Some(self.access(inst, address, func.ty(value), &scope)), Vec::new())
            }
            _ if is_inspection => return Ok(()),
            (
                _,
                Some(Intrinsic::Assume | Intrinsic::NoAliasScopeDecl | Intrinsic::PseudoProbe | Intrinsic::DoNothing),
            ) => return Ok(()),
            (_, Some(it)) if it.is_lifetime_marker() => return Err(Obstacle::SharedLocal.into()),
            _ if func.is_convergent(inst) => return Err(Obstacle::ConvergentCall.into()),
            _ if func.is_volatile(inst) => return Err(Obstacle::OrderedAccess.into()),
            (_, Some(it)) if it.is_fill() || it.is_copy() => {
                let sides = [(1, false), (0, true)].into_iter().filter(|side| side.1 || it.is_copy());
                let effects = sides
                    .map(|(position, writes)| (self.range(inst, func.operand(inst, position), &scope), writes))
                    .collect();
                (apply(self), None, effects)
            }
            _ if func.memory_access(inst).is_empty() && !func.has_side_effects(inst) => {
                let expr = apply(self);
                let limit = if func.use_count(inst) > 1 { MAX_REPEATED_SIZE } else { MAX_EXPR_SIZE };
                let is_cheap = expr.size() <= limit && !divides_scalar(func, &self.model, &expr);
                if func.op(inst) != Op::Freeze && is_cheap && can_speculate(func, inst, inst) {
                    self.exprs.insert(inst, expr);
                    return Ok(());
                }
                (expr, None, Vec::new())
            }
            (Op::Call(_), _) => {
                let kind = match errno_use(func, inst) {
                    Some(ErrnoUse::Either) => ArrayKind::Unknown,
                    Some(_) => ArrayKind::Errno,
                    None if func.always_continues(inst) && !func.memory_access(inst).writes() => ArrayKind::Unknown,
                    None => return Err(Refusal::OpaqueCall(inst)),
                };
                (apply(self), None, vec![(self.anywhere(inst, kind), func.memory_access(inst).writes())])
            }
            _ => return Err(Obstacle::OrderedAccess.into()),
        };
        let result = (func.ty(inst) != Type::VOID).then(|| self.model.temporary(func.ty(inst), &scope.variables, inst));
        self.exprs.extend(result.clone().map(|scalar| (inst, Expr::Read(scalar))));
        let id = self.model.statement_id();
        body.nodes.push(path.restrict(Statement {
            id,
            when: Vec::new(),
            predicate: None,
            target: target.or(result),
            value,
            effects,
        }));
        Ok(())
    }

    /// An access to any cell of a new array.
    fn anywhere(&mut self, origin: Inst, kind: ArrayKind) -> Access {
        let (array, (subscripts, offset, ranges)) = (self.model.add_array(kind), Default::default());
        Access { array, subscripts, offset, ranges, size: 1, pointer: None, ty: Type::I8, origin }
    }

    /// Each access has an array of its own until [`delinearize`](Self::delinearize) groups them.
    fn access(&mut self, origin: Inst, address: Value, ty: Type, scope: &Scope) -> Access {
        let (func, pointer) = (self.func, Some(self.expr(address).into()));
        let size = func.module.store_size(ty).filter(|_| func.module.data_layout().is_known);
        let split = self.form_in(address, func.block_of(origin)).zip(size).and_then(|(form, size)| {
            let is_pointer = |&it: &_| matches!(self.model.symbols[it], SymbolKind::Pointer(_));
            let [symbol] = form.poly.symbols().filter(is_pointer).collect::<Vec<_>>()[..] else { return None };
            let SymbolKind::Pointer(base) = self.model.symbols[symbol] else { return None };
            (form.poly.slope(symbol) == 1 && self.assume(scope, &form.needs))
                .then(|| (base, Form { poly: form.poly.without(symbol), ..form }, size))
        });
        let Some((base, Form { poly: offset, is_unsigned: is_in_bounds, .. }, size)) = split else {
            return Access { pointer, ty, ..self.anywhere(origin, ArrayKind::Unknown) };
        };
        let ranges = self.ranges_in(&offset);
        let pointer = pointer.filter(|_| offset.symbols().any(|it| self.is_derived(it)));
        Access {
            offset,
            ranges,
            size: size.into(),
            pointer,
            ty,
            ..self.anywhere(origin, ArrayKind::Memory { base, is_in_bounds })
        }
    }

    /// The bytes that a fill or a copy touches through one pointer.
    fn range(&mut self, call: Inst, address: Value, scope: &Scope) -> Access {
        let (start, length) = (self.access(call, address, Type::I8, scope), self.func.operand(call, 2));
        let form = self.form_in(length, self.func.block_of(call)).filter(|it| self.model.is_affine(&it.poly));
        let width = self.width_of(length).unwrap_or(64);
        let fits = |lifter: &mut Self, form: &Form| {
            lifter.assume(
                scope,
                &[form.needs.clone(), vec![form.poly.clone(), -&form.poly + ((1 << width) - 1)]].concat(),
            )
        };
        let Some(form) = form.filter(|form| start.pointer.is_none() && fits(self, form)) else {
            return self.anywhere(call, ArrayKind::Unknown);
        };
        let byte = self.model.symbol(SymbolKind::Opaque(length, Some([Poly::default(), form.poly - 1])));
        let offset = &start.offset + byte;
        Access { ranges: self.ranges_in(&offset), offset, ..start }
    }

    fn ranges_in(&self, offset: &Poly) -> Vec<Poly> {
        let range = |symbol| match &self.model.symbols[symbol] {
            SymbolKind::Opaque(_, Some([least, most])) => vec![-least + symbol, most - symbol],
            _ => Vec::new(),
        };
        offset.symbols().flat_map(range).collect()
    }
}
