//! Running several iterations of a loop through its inner loops together: unroll-and-jam, and outer-loop vectorization.
//!
//! ```text
//! for i in 0..n            for g in 0..n / 4
//!   A                        lanes i in 4g..4g+4: A
//!   for j in 0..=i     =>    for j in 0..=4g                     what all lanes do
//!     B                        lanes i in 4g..4g+4: B
//!   C                        for i in 4g..4g+4
//!                              for j in 4g+1..=i: B              index-set splitting leaves the rest to each lane
//!                              C
//!                          for i in n / 4 * 4..n: as it was
//! ```
//!
//! Each lane runs its own statements in their own order, so sums are the same bit for bit.

use backedge_ir::{Function, Type};

use super::vector::is_vector_statement;
use super::{copy_body, note_shared_scalars};
use crate::dependence::{check_order, sites};
use crate::model::{ArrayId, Model, Scope};
use crate::obstacle::{Obstacle, Refusal};
use crate::poly::{Poly, Symbol};
use crate::tree::{self, Expr, Loop, Mode, Node, Window};

#[derive(Clone, Copy)]
pub struct Lanes<'a> {
    /// [`Mode::Unrolled`] or [`Mode::Vector`].
    pub mode: Mode,
    /// The size of a group, and then those of the groups that take what is left over.
    pub widths: &'a [i128],
}

/// Adds a loop over whole groups of iterations ahead of one for the rest.
pub fn run_in_lanes(
    func: &Function,
    model: &mut Model,
    scope: &Scope,
    mut original: Loop,
    lanes: Lanes,
) -> Result<Vec<Node>, Refusal> {
    // A loop that runs only its first or last iteration cannot be cut into the parts that the lanes do and do not share.
    let picks_by_lane = |it: &&Loop| {
        matches!(it.mode, Mode::First | Mode::Last) && it.bounds.iter().any(|bound| bound.mentions(original.variable))
    };
    if tree::loops(&original.body).iter().any(picks_by_lane) {
        return Err(Obstacle::VaryingGroups.into());
    }
    let variable = original.variable;
    let Some(position) =
        lanes.widths.iter().position(|&width| original.constant_extent().is_none_or(|most| most >= width))
    else {
        return Ok(vec![original.into()]);
    };
    if original.upper_bounds().next().is_none() {
        return Err(Obstacle::NoCountedExit.into());
    }
    let like = |original: &Loop, variable, bounds, mode, body| Loop {
        variable,
        bounds,
        mode,
        windows: Vec::new(),
        predicate: None,
        proceeds: None,
        is_heir: false,
        body,
        ..*original
    };
    let Some(start) = original.start() else {
        let first = model.variable_like(variable, "0");
        let bounds = original.bounds.iter().map(|bound| bound.substitute(variable, &first.into())).collect();
        let named = like(&original, first, bounds, Mode::First, Vec::new());
        original.bounds = original.upper_bounds().cloned().chain([Poly::from(variable) - first]).collect();
        let body = run_in_lanes(func, model, &scope.inside(&named), original, lanes)?;
        return Ok(vec![Loop { body, ..named }.into()]);
    };

    let (width, [count, group]) =
        (lanes.widths[position], ["n", "g"].map(|suffix| model.variable_like(variable, suffix)));
    let window = |index: Symbol| Window { base: Poly::from(index) * width + &start, size: width };
    let others = original.bounds.iter().filter(|bound| bound.slope(variable) <= 0);
    let bounds =
        others.map(|bound| bound.substitute(variable, &(window(count).base - 1))).chain([count.into()]).collect();
    let counted =
        Loop { predicate: original.predicate.take(), ..like(&original, count, bounds, Mode::Last, Vec::new()) };
    let groups =
        like(&original, group, vec![group.into(), Poly::from(count) - group - 1], Mode::Sequential, Vec::new());
    let groups = Loop { proceeds: original.proceeds.clone(), is_heir: original.is_heir, ..groups };
    let inside = scope.inside(&counted);

    let windows = |index| [&original.windows[..], &[window(index)]].concat();
    let mut point =
        like(&original, variable, window(group).constraints(variable).into(), lanes.mode, copy_body(model, &original));
    point.windows = windows(group);
    if let Some(proceeds) = &original.proceeds {
        stop_after_exit(model, &inside.inside(&groups), &mut point, Expr::Read(proceeds.clone()));
    }
    let in_groups = Sinker { func, model, point: point.around(Vec::new()) }.run(&inside.inside(&groups), point.body)?;

    let bounds = original.upper_bounds().cloned().chain([-window(count).base + variable]).collect();
    let rest = Loop { bounds, windows: windows(count), is_short: true, ..original };
    let narrower = Lanes { widths: &lanes.widths[position + 1..], ..lanes };
    let rest =
        if leaves_nothing(&counted, width) { Vec::new() } else { run_in_lanes(func, model, &inside, rest, narrower)? };
    Ok(vec![Loop { body: [vec![Loop { body: in_groups, ..groups }.into()], rest].concat(), ..counted }.into()])
}

/// Whether the groups are sure to take all iterations.
fn leaves_nothing(counted: &Loop, width: i128) -> bool {
    counted.upper_bounds().all(|bound| bound.slope(counted.variable) == -width && bound.content() == width)
}

/// Makes the body of a loop with an early exit do nothing in the lanes after the one that takes it.
fn stop_after_exit(model: &mut Model, scope: &Scope, point: &mut Loop, proceeds: Expr) {
    let origin = proceeds.reads()[0].origin;
    let is_alive = model.temporary(Type::I1, &scope.inside(point).variables, origin);
    for node in &mut point.body {
        let predicate = match node {
            Node::Loop(Loop { predicate, .. }) => predicate,
            Node::Statement(statement) => &mut statement.predicate,
            Node::Lanes { .. } => unreachable!("lanes are formed from the outside in"),
        };
        *predicate = Some(predicate.take().into_iter().fold(Expr::Read(is_alive.clone()), Expr::and));
    }
    point.body.insert(0, model.assignment(is_alive, proceeds).into());
}

/// Moves the loop over the lanes of one group in to the statements.
struct Sinker<'a, 'm> {
    func: &'a Function<'m>,
    model: &'a mut Model,
    point: Loop,
}

impl Sinker<'_, '_> {
    fn run(&mut self, scope: &Scope, body: Vec<Node>) -> Result<Vec<Node>, Refusal> {
        let body = self.split_index_sets(&scope.inside(&self.point), body)?;
        let before = [self.in_turn(body.clone())];
        let varying = self.varying_scalars(&body);
        let after = self.sink(scope, body, &varying)?;
        check_order(self.model, scope, &before, &after)?;
        note_shared_scalars(self.model, self.point.variable, &after);
        Ok(after)
    }

    /// One lane after another.
    fn in_turn(&self, body: Vec<Node>) -> Node {
        Loop { mode: Mode::Sequential, is_short: true, ..self.point.around(body) }.into()
    }

    fn window(&self) -> &Window {
        self.point.windows.last().expect("lanes have a window")
    }

    /// Splits each inner loop whose bounds differ between the lanes into what comes before the range that all share, that
    /// range, and what comes after.
    fn split_index_sets(&mut self, scope: &Scope, nodes: Vec<Node>) -> Result<Vec<Node>, Refusal> {
        let (lane, mut split) = (self.point.variable, Vec::new());
        for node in nodes {
            let mut shared = match node {
                Node::Loop(inner) if !inner.is_short => inner,
                other => {
                    split.push(other);
                    continue;
                }
            };
            let (variable, mut behind) = (shared.variable, Vec::new());
            // Conditions come first, and lower bounds before upper ones, so that the parts are in order.
            let next = |it: &Loop| {
                let varying = it.bounds.iter().enumerate().filter(|it| it.1.mentions(lane));
                varying.min_by_key(|it| [2, 0, 1][(it.1.slope(variable).signum() + 1) as usize]).map(|it| it.0)
            };
            while let Some(position) = next(&shared) {
                let (bound, window) = (shared.bounds[position].clone(), self.window());
                let in_all_lanes =
                    bound.substitute(lane, &(&window.base + if bound.slope(lane) > 0 { 0 } else { window.size - 1 }));
                let bounds = [&shared.bounds[..], &[in_all_lanes.complement()]].concat();
                if self.model.may_hold(&[], scope.constraints.iter().chain(&bounds)) {
                    let (bounds, body) =
                        (self.model.pruned(&scope.constraints, bounds), copy_body(self.model, &shared));
                    let own = Loop { bounds, is_short: true, ..shared.around(body) };
                    if bound.slope(variable) < 0 { behind.insert(0, own.into()) } else { split.push(own.into()) }
                }
                shared.bounds[position] = in_all_lanes;
            }
            shared.body = self.split_index_sets(&scope.inside(&shared), std::mem::take(&mut shared.body))?;
            split.extend([shared.into()].into_iter().chain(behind));
        }
        Ok(split)
    }

    /// The scalars that may differ between the lanes.
    fn varying_scalars(&self, body: &[Node]) -> Vec<ArrayId> {
        let (all, lane, model) = (sites(body), self.point.variable, &*self.model);
        let is_written = |array: ArrayId| {
            all.iter().any(|it| {
                it.writes && (it.access.array == array || model.arrays[array].may_overlap.contains(&it.access.array))
            })
        };
        let mut varying: Vec<ArrayId> = Vec::new();
        loop {
            let varies = |expr: &Expr| {
                let mut found = false;
                expr.visit(&mut |part| {
                    found |= match part {
                        Expr::Index(poly, _) | Expr::Holds(poly) => poly.mentions(lane),
                        // One that is not private to the lane, or is not assigned here, may be anything.
                        Expr::Read(read) if model.is_temporary(read.array) => {
                            varying.contains(&read.array) || read.mentions(lane) != is_written(read.array)
                        }
                        Expr::Read(read) => read.offset.mentions(lane) || is_written(read.array),
                        Expr::Apply(inst, _) => {
                            self.func.op(*inst) == backedge_ir::Op::Freeze || !self.func.memory_access(*inst).is_empty()
                        }
                        _ => false,
                    }
                });
                found
            };
            let is_new = |site: &&crate::dependence::Site| {
                let Some((_, statement)) = site.statement.filter(|_| site.writes).and_then(|id| tree::chain(body, id))
                else {
                    return false;
                };
                let is_controlled = |it: &&Loop| {
                    it.bounds.iter().any(|it| it.mentions(lane))
                        || it.tests().any(|test| varies(&Expr::Read(test.clone())))
                };
                !varying.contains(&site.access.array)
                    && (statement.exprs().any(varies)
                        || statement.when.iter().any(|it| it.mentions(lane))
                        || site.loops.iter().any(is_controlled))
            };
            match all.iter().find(is_new) {
                Some(site) => varying.push(site.access.array),
                None => return varying,
            }
        }
    }

    fn sink(&mut self, scope: &Scope, nodes: Vec<Node>, varying: &[ArrayId]) -> Result<Vec<Node>, Refusal> {
        let (mut sunk, mut run) = (Vec::new(), Vec::new());
        for node in nodes {
            match node {
                Node::Loop(inner) if !inner.is_short && (!inner.has_lanes() || self.point.mode == Mode::Vector) => {
                    sunk.extend(self.wrap(scope, std::mem::take(&mut run)));
                    sunk.push(self.sink_through(scope, inner, varying)?);
                }
                other => run.push(other),
            }
        }
        sunk.extend(self.wrap(scope, run));
        Ok(sunk)
    }

    fn sink_through(&mut self, scope: &Scope, inner: Loop, varying: &[ArrayId]) -> Result<Node, Refusal> {
        let (lane, mut shared) = (self.point.variable, inner.clone());
        if let Some(proceeds) = &mut shared.proceeds {
            if varying.contains(&proceeds.array) {
                return Err(Obstacle::VaryingInnerBounds.into());
            }
            proceeds.subscripts.iter_mut().for_each(|it| *it = it.substitute(lane, &self.window().base));
        }
        let condition = shared.predicate.take_if(|it| it.mentions(lane));
        shared.body = self.sink(&scope.inside(&shared), std::mem::take(&mut shared.body), varying)?;
        let Some(condition) = condition else { return Ok(shared.into()) };
        // Both sides keep the statements' numbers, so that the check sees them as they were.
        let some = vec![self.in_turn(vec![Loop { is_short: true, ..inner }.into()])];
        Ok(Node::Lanes {
            lanes: Loop { mode: Mode::Unrolled, ..self.point.around(Vec::new()) },
            condition,
            all: vec![shared.into()],
            some,
        })
    }

    /// The loops over the lanes for a run of nodes in which the lanes need not keep in step.
    fn wrap(&mut self, scope: &Scope, mut run: Vec<Node>) -> Vec<Node> {
        let has_short_loop = tree::loops(&run).iter().any(|it| !it.has_lanes());
        match self.point.mode {
            _ if run.is_empty() => Vec::new(),
            Mode::Vector => {
                let is_scalar = |node: &Node| {
                    !node
                        .as_statement()
                        .is_some_and(|it| is_vector_statement(self.func, self.model, scope, &self.point, it))
                };
                let scalar = run.iter().position(is_scalar).zip(run.iter().rposition(is_scalar));
                let behind = scalar.map(|(_, last)| run.split_off(last + 1)).unwrap_or_default();
                let between = scalar.map(|(first, _)| self.in_turn(run.split_off(first)));
                let vector = |node| Node::from(self.point.around(vec![node]));
                run.into_iter().map(vector).chain(between).chain(behind.into_iter().map(vector)).collect()
            }
            _ if has_short_loop => vec![self.in_turn(run)],
            _ => vec![self.point.around(run).into()],
        }
    }
}
