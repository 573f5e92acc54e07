//! Choosing a schedule.
//!
//! The dearest kernel of a nest is given each candidate order, tiling and choice of lanes, and the
//! cost model ranks them. The best that can be carried out is applied to the tree, what that has split off is
//! planned in turn, and the result is measured against the nest as it was.

mod candidates;
mod cost;
mod kernel;
mod measure;
mod target;

use backedge_ir::Function;
use candidates::{Recipe, Search};
use cost::Estimator;
use kernel::{Kernel, Stride};
use measure::{Leaf, Meter, leaves};
pub use target::{Processor, Target};

use crate::dependence::{Overlap, sites};
use crate::model::{Model, Nest, Scope};
use crate::obstacle::{Obstacle, Refusal};
use crate::poly::{Poly, Symbol};
use crate::solver::project;
use crate::storage::{MAX_STACK_BYTES, Storage};
use crate::transform::{Lanes, edit_loops, pack, permute, replace_scalars, run_in_lanes, strip_mine};
use crate::tree::{self, Loop, Mode, Node};

/// How many times as fast a nest must be expected to get, and a part of one that is being changed anyway.
const MIN_GAIN: f64 = 1.3;
const MIN_FURTHER_GAIN: f64 = 1.1;
/// How many recipes are tried for one loop.
const RECIPE_BUDGET: usize = 12;
/// After this many questions to the solver about one nest, only one further recipe is tried.
const QUESTION_BUDGET: u32 = 6000;
/// The most nodes of expressions that a nest is turned into, with each unrolled copy counted.
pub const MAX_CODE_SIZE: usize = 6000;
/// A larger nest keeps the processor busy as it is, and would take long to plan.
const MAX_PLANNED_SIZE: usize = 500;
/// A nest with fewer runs of its dearest statement than this stays with the fallback.
const MIN_WORK: i128 = 1024;
/// The same where tiles gain only once the arrays have outgrown the first cache.
const MIN_STREAMED_WORK: i128 = 16_384;
/// The same for the iterations of a loop that has become the innermost, or whose reads are packed.
const MIN_EXTENT: i128 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Freedom {
    /// Interchange only, with any gain.
    Order,
    All {
        stack_bytes: u64,
    },
}

pub struct Plan {
    pub nest: Nest,
    /// What has been done, such as "tiled and jammed 4 times".
    pub summary: String,
}

/// What the planner says of a nest.
pub enum Outcome {
    Planned(Box<Plan>),
    /// The best that it has found leaves the outer loop as it is.
    LookInside,
}

pub fn plan(func: &Function, target: &Target, nest: &Nest, freedom: Freedom) -> Result<Outcome, Refusal> {
    if code_size(&nest.body) > MAX_PLANNED_SIZE {
        return Err(Obstacle::TooLarge { limit: MAX_PLANNED_SIZE as u64 }.into());
    }
    let meter = Meter::new(func, target, &nest.body);
    let mut planner = Planner { func, meter, freedom, sizes: Vec::new(), refusal: None };
    let position = nest.body.iter().position(|node| node.as_loop().is_some()).ok_or(Obstacle::NoInnerLoop)?;
    let (root, mut planned) = (nest.body[position].as_loop().expect("it is a loop"), nest.clone());
    let least_gain = if freedom == Freedom::Order { 1.02 } else { MIN_GAIN };
    let Some((recipe, nodes)) = planner.improve(&mut planned.model, &Scope::default(), root, least_gain, true) else {
        return Err(planner.refusal.unwrap_or(Obstacle::NotProfitable.into()));
    };
    if recipe.first_changed() != Some(0) {
        return Ok(Outcome::LookInside);
    }
    planned.body.splice(position..=position, nodes);
    if freedom != Freedom::Order {
        replace_scalars(&mut planned.model, &Scope::default(), &mut planned.body);
        if !planned.model.may_hold(&[], &planner.sizes) {
            return Err(Obstacle::NotProfitable.into());
        }
        planned.guard.sizes = planned.model.pruned(&[], planner.sizes);
    }
    Ok(Outcome::Planned(Plan { nest: planned, summary: recipe.summary() }.into()))
}

/// How many times as long the second tree is expected to take as the first, from which it has been made.
pub fn slowdown(func: &Function, target: &Target, before: &Nest, after: &Nest) -> f64 {
    let meter = Meter::new(func, target, &before.body);
    meter.cycles(&after.model, &after.body) / meter.cycles(&before.model, &before.body)
}

/// The widths of the groups in which a request with no width is vectorized.
pub fn vector_widths(func: &Function, target: Option<Target>, nest: &Nest) -> Vec<i128> {
    let widest =
        leaves(&nest.body).iter().map(|leaf| Kernel::of(func, &nest.model, Vec::new(), &leaf.statements).widest).max();
    let lanes = target.map_or(128, |it| it.vector_bits) / widest.unwrap_or(32).next_power_of_two();
    [4 * lanes, lanes].into_iter().filter(|&width| width >= 2).map(|width| width.min(64).into()).collect()
}

struct Planner<'a, 'm> {
    func: &'a Function<'m>,
    meter: Meter<'a, 'm>,
    freedom: Freedom,

    /// What the nest's sizes must be for the gain to come about.
    sizes: Vec<Poly>,
    /// What has stood in the way of the best recipe.
    refusal: Option<Refusal>,
}

impl Planner<'_, '_> {
    /// The best replacement for a loop. Only then does the model change.
    fn improve(
        &mut self,
        model: &mut Model,
        scope: &Scope,
        root: &Loop,
        least_gain: f64,
        is_whole: bool,
    ) -> Option<(Recipe, Vec<Node>)> {
        let before = [Node::from(root.clone())];
        let (old_cycles, all) = (self.meter.cycles(model, &before), leaves(&before));
        let leaf =
            all.iter().map(|leaf| (self.meter.leaf_cycles(model, leaf), leaf)).max_by(|a, b| a.0.total_cmp(&b.0))?.1;
        let (kernel, extents) = self.meter.kernel(model, leaf);
        // How often a loop is skipped is not known, and lanes that disagree on it run one by one.
        (kernel.variables.len() == leaf.loops.len() && leaf.loops.iter().all(|it| it.predicate.is_none()))
            .then_some(())?;
        // LLVM has single instructions for sums of narrow products and differences.
        if kernel.is_dense_reduction() && kernel.references.iter().any(|it| it.bits < kernel.widest) {
            return None;
        }
        let stack_bytes = if let Freedom::All { stack_bytes } = self.freedom { stack_bytes } else { MAX_STACK_BYTES };
        let (estimator, buffer_bytes) =
            (Estimator { target: self.meter.target, kernel: &kernel, extents: &extents }, stack_bytes as f64 * 0.45);
        let limit = estimator.cycles(&Recipe::unchanged(extents.len()).schedule()) / least_gain;
        let is_short =
            |depth: usize| extents[depth] < MIN_EXTENT as f64 && leaf.loops[depth].constant_extent().is_none();
        let short = (0..extents.len()).map(|depth| u32::from(is_short(depth)) << depth).sum();
        let directions = self.directions(model, scope, &before, leaf);
        let mut recipes = Search { estimator, directions: &directions, buffer_bytes, short }.recipes();
        let is_plain = |it: &Recipe| it.tiles.is_empty() && it.jam.is_none() && it.vector.is_none();
        recipes.retain(|(cycles, recipe)| *cycles < limit && (self.freedom != Freedom::Order || is_plain(recipe)));
        // The main kernel lays the temporaries out, and has left the loops of a part in the order that suits them.
        if !is_whole && kernel.references.iter().all(|it| it.is_scalar) {
            recipes.retain(|(_, recipe)| recipe.order.is_sorted());
        }

        let mut failed_orders: Vec<(Vec<usize>, usize)> = Vec::new();
        let (mut tried, mut has_last_try) = (0, is_whole);
        for (_, recipe) in recipes {
            let key = (recipe.order.clone(), recipe.tiles.len());
            let is_spent = tried >= RECIPE_BUDGET || model.question_count() > QUESTION_BUDGET;
            // Lanes alone are the likeliest to be legal, so the best such recipe gets a try past the budget.
            let is_last_try = is_spent && recipe.has_only_lanes() && std::mem::take(&mut has_last_try);
            if failed_orders.contains(&key) || (is_spent && !is_last_try) {
                continue;
            }
            tried += 1;
            let mut trial = model.clone();
            let reordered = self
                .reorder(&mut trial, scope, &before, leaf, &kernel, &recipe)
                .inspect_err(|_| failed_orders.push(key));
            let outcome = reordered.and_then(|nodes| self.finish(&mut trial, scope, nodes, leaf, &kernel, &recipe));
            let outcome = outcome.and_then(|nodes| self.check_size(&trial, scope, nodes, stack_bytes, is_whole));
            match outcome.map(|nodes| (old_cycles / self.meter.cycles(&trial, &nodes), nodes)) {
                Ok((gain, nodes)) if gain >= least_gain => {
                    if is_whole {
                        self.sizes = least_sizes(&trial, leaf, &kernel, &recipe);
                    }
                    *model = trial;
                    return Some((recipe, nodes));
                }
                Ok(_) => {}
                Err(refusal) => _ = self.refusal.get_or_insert(refusal),
            }
        }
        None
    }

    fn directions(&self, model: &Model, scope: &Scope, nodes: &[Node], leaf: &Leaf) -> Vec<Vec<i8>> {
        let mut own = sites(nodes);
        own.retain(|site| leaf.statements.iter().any(|it| site.statement == Some(it.id)));
        let pairs = own.iter().flat_map(|a| own.iter().map(move |b| (a, b))).filter(|(a, b)| a.writes || b.writes);
        let mut vectors: Vec<Vec<i8>> = pairs
            .filter_map(|(a, b)| Overlap::of(model, scope, a, b))
            .flat_map(|it| it.directions(&leaf.loops))
            .collect();
        vectors.retain(|vector| vector.iter().find(|&&sign| sign != 0) == Some(&1));
        vectors.sort_unstable();
        vectors.dedup();
        vectors
    }

    /// Tiles, interchanges and packs.
    fn reorder(
        &self,
        model: &mut Model,
        scope: &Scope,
        before: &[Node],
        leaf: &Leaf,
        kernel: &Kernel,
        recipe: &Recipe,
    ) -> Result<Vec<Node>, Refusal> {
        let (mut nodes, statement, mut tiles) = (before.to_vec(), leaf.statements[0].id, Vec::new());
        let around =
            |variable: Symbol| move |it: &Loop| it.variable == variable && tree::chain(&it.body, statement).is_some();
        for tile in &recipe.tiles {
            let movable = [&kernel.variables[recipe.prefix..tile.depth.max(recipe.prefix)], &tiles].concat();
            edit_loops(scope, &mut nodes, &around(kernel.variables[tile.depth]), &mut |scope, point| {
                let tiled = strip_mine(model, scope, &movable, point, tile.size as i128)?;
                tiles.push(tiled.variable);
                Ok(vec![tiled.into()])
            })?;
        }
        let mut order: Vec<Symbol> = recipe.order.iter().map(|&depth| kernel.variables[depth]).collect();
        let points = order.split_off(recipe.prefix);
        let mut nodes = permute(model, scope, &nodes, statement, &[&order[..], &tiles, &points].concat())?;
        // No choice of lanes would bound a scalar that has been expanded across a whole loop.
        Storage::inside(model, &scope.variables, &nodes, &[])?;
        for reference in recipe.packed.iter().map(|&index| &kernel.references[index]) {
            let depths =
                || recipe.order[recipe.prefix..].iter().copied().filter(|&depth| reference.varies >> depth & 1 == 1);
            let sorted_by = |is_last: &dyn Fn(usize) -> bool| -> Vec<Symbol> {
                depths()
                    .filter(|&it| !is_last(it))
                    .chain(depths().filter(|&it| is_last(it)))
                    .map(|it| kernel.variables[it])
                    .collect()
            };
            let layout = sorted_by(&|depth| recipe.vector.is_some_and(|it| it.0 == depth));
            let filling = sorted_by(&|depth| matches!(reference.strides[depth], Stride::Near(_)));
            edit_loops(scope, &mut nodes, &around(points[0]), &mut |scope, whole| {
                Ok(pack(model, scope, whole, &reference.access, &layout, &filling))
            })?;
        }
        Ok(nodes)
    }

    /// Plans the parts that have been split off, and forms the lanes of the main one.
    fn finish(
        &mut self,
        model: &mut Model,
        scope: &Scope,
        mut nodes: Vec<Node>,
        leaf: &Leaf,
        kernel: &Kernel,
        recipe: &Recipe,
    ) -> Result<Vec<Node>, Refusal> {
        let statement = leaf.statements[0].id;
        let mut lanes: Vec<(Symbol, Mode, Vec<i128>)> = Vec::new();
        for &depth in &recipe.order {
            let variable = kernel.variables[depth];
            lanes
                .extend(recipe.jam.filter(|it| it.0 == depth).map(|it| (variable, Mode::Unrolled, vec![it.1 as i128])));
            lanes.extend(
                recipe
                    .vector
                    .filter(|it| it.0 == depth)
                    .map(|it| (variable, Mode::Vector, self.cascade(kernel, it.1 as i128))),
            );
        }
        let is_main = |it: &Loop| tree::chain(&it.body, statement).is_some();
        let is_in_lanes = |it: &Loop| lanes.first().is_some_and(|first| first.0 == it.variable);
        edit_loops(scope, &mut nodes, &|it| !is_main(it) || is_in_lanes(it), &mut |scope, part| {
            if !is_main(&part) {
                return Ok(self
                    .improve(model, scope, &part, MIN_FURTHER_GAIN, false)
                    .map_or(vec![part.into()], |it| it.1));
            }
            let mut nodes = vec![part.into()];
            for (variable, mode, widths) in &lanes {
                let is_wanted = |it: &Loop| it.variable == *variable && it.mode == Mode::Sequential && !it.is_short;
                edit_loops(scope, &mut nodes, &is_wanted, &mut |scope, each| {
                    run_in_lanes(self.func, model, scope, each, Lanes { mode: *mode, widths })
                })?;
            }
            Ok(nodes)
        })?;
        Ok(nodes)
    }

    /// A group of several vectors leaves its rest to groups of a quarter of that.
    fn cascade(&self, kernel: &Kernel, width: i128) -> Vec<i128> {
        let least = i128::from(128 / kernel.widest.next_power_of_two()).max(2);
        std::iter::successors(Some(width), |&width| Some((width / 4).max(least)).filter(|&it| it < width)).collect()
    }

    fn check_size(
        &self,
        model: &Model,
        scope: &Scope,
        nodes: Vec<Node>,
        stack_bytes: u64,
        is_whole: bool,
    ) -> Result<Vec<Node>, Refusal> {
        let storage = Storage::inside(model, &scope.variables, &nodes, &[])?;
        if is_whole {
            storage.within(self.func.module, stack_bytes)?;
        }
        let size = code_size(&nodes);
        if size > MAX_CODE_SIZE { Err(Obstacle::TooLarge { limit: MAX_CODE_SIZE as u64 }.into()) } else { Ok(nodes) }
    }
}

/// About how many instructions the nodes become.
pub fn code_size(nodes: &[Node]) -> usize {
    let size = |node: &Node| match node {
        Node::Statement(statement) => 2 + statement.exprs().map(tree::Expr::size).sum::<usize>(),
        Node::Loop(inner) if inner.mode == Mode::Unrolled => {
            code_size(&inner.body).saturating_mul(inner.constant_extent().unwrap_or(1) as usize)
        }
        Node::Loop(inner) => 6 + code_size(&inner.body),
        Node::Lanes { all, some, .. } => code_size(all) + code_size(some),
    };
    nodes.iter().map(size).fold(0, usize::saturating_add)
}

/// Constraints on the parameters under which the loops are long enough for the recipe to pay.
fn least_sizes(model: &Model, leaf: &Leaf, kernel: &Kernel, recipe: &Recipe) -> Vec<Poly> {
    let domain: Vec<Poly> = leaf.loops.iter().flat_map(|it| it.bounds.clone()).collect();
    let (mut sizes, mut work) = (Vec::new(), Poly::from(1));
    for (depth, own) in leaf.loops.iter().enumerate() {
        let others = leaf.loops.iter().rev().filter(|it| it.variable != own.variable);
        let hull = Loop {
            bounds: model.pruned(&[], others.fold(domain.clone(), |rest, it| project(&rest, it.variable).0)),
            ..own.around(Vec::new())
        };
        let is_unit = |bound: &&Poly| bound.slope(own.variable).abs() == 1;
        let Some((lower, upper)) = hull.lower_bounds().find(is_unit).zip(hull.upper_bounds().find(is_unit)) else {
            continue;
        };
        let has_moved_in = recipe.order.last() == Some(&depth) && depth + 1 != leaf.loops.len();
        let is_packed_for = !recipe.packed.is_empty() && recipe.tiles.iter().any(|tile| tile.depth == depth);
        let of_lanes = [recipe.jam, recipe.vector.map(|it| (it.0, it.1.min(8.0).max(it.1 / 4.0)))]
            .into_iter()
            .flatten()
            .find(|it| it.0 == depth);
        let least =
            of_lanes.map_or(1, |it| it.1 as i128).max(if has_moved_in || is_packed_for { MIN_EXTENT } else { 1 });
        // What LLVM already runs as vector code is beaten only where the leftovers are few.
        let least = if least > 1 && kernel.is_dense_reduction() { least.max(8 * MIN_EXTENT) } else { least };
        let extent = lower + upper + 1;
        sizes.extend((least > 1).then(|| &extent - least));
        work = work * extent;
    }
    let least_work = if recipe.tiles_only_for_lines(kernel) { MIN_STREAMED_WORK } else { MIN_WORK };
    sizes.extend(Some(work - least_work).filter(|it| it.as_constant().is_none()));
    sizes
}
