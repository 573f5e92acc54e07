//! The schedules that are worth scoring for a kernel, without those that its direction vectors rule out.

use super::cost::{Estimator, LaneCount, Schedule, Step};
use super::kernel::{Kernel, Loops, Reference, Stride};

const JAM_COUNTS: [f64; 5] = [2.0, 3.0, 4.0, 6.0, 8.0];
const VECTORS_PER_GROUP: [f64; 4] = [1.0, 2.0, 4.0, 8.0];
/// Up to this depth all orders are tried, and past it those that move one loop.
const MAX_PERMUTED: usize = 4;
/// The side of a square tile, and the length of a strip of one loop.
const SQUARE: f64 = 64.0;
const STRIP: f64 = 1024.0;
/// The length of a strip that is walked against the rows of some array, and so keeps a line for each iteration.
const CROSSING_STRIP: f64 = 512.0;
/// How many rows of each array the prefetchers follow well at once.
const MAX_STREAMED_ROWS: f64 = 4.0;

pub struct Search<'a> {
    pub estimator: Estimator<'a>,
    /// The direction vector of each dependence among the kernel's statements.
    pub directions: &'a [Vec<i8>],
    /// How many bytes of the stack one buffer may take.
    pub buffer_bytes: f64,
    /// The loops that are too short for lanes, for all that is known.
    pub short: Loops,
}

/// A schedule by its parts: tiles outside, then each variable once, then the lanes.
#[derive(Clone, Debug)]
pub struct Recipe {
    /// How many of the outermost loops stay outside the tiles.
    pub prefix: usize,
    pub tiles: Vec<Step>,
    pub order: Vec<usize>,
    pub jam: LaneCount,
    pub vector: LaneCount,
    pub packed: Vec<usize>,
}

impl Recipe {
    pub fn summary(&self) -> String {
        let deeds = [
            (!self.order.is_sorted()).then(|| "interchanged".into()),
            (!self.tiles.is_empty()).then(|| "tiled".into()),
            (!self.packed.is_empty()).then(|| "packed".into()),
            self.jam.map(|it| format!("jammed {} times", it.1)),
            self.vector.map(|it| format!("vectorized with {} lanes", it.1)),
        ];
        match &deeds.into_iter().flatten().collect::<Vec<String>>()[..] {
            [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
            only => only.concat(),
        }
    }

    pub fn unchanged(depth: usize) -> Self {
        Self { prefix: 0, tiles: Vec::new(), order: (0..depth).collect(), jam: None, vector: None, packed: Vec::new() }
    }

    pub fn schedule(&self) -> Schedule {
        let lanes = |depth| self.jam.into_iter().chain(self.vector).find(|it| it.0 == depth).map_or(1.0, |it| it.1);
        let mut steps: Vec<Step> = self.order.iter().map(|&depth| Step { depth, size: lanes(depth) }).collect();
        steps.splice(self.prefix..self.prefix, self.tiles.iter().copied());
        Schedule {
            steps,
            jam: self.jam,
            vector: self.vector,
            packed: self.packed.clone(),
            packed_at: self.prefix + self.tiles.len(),
        }
    }

    pub fn has_only_lanes(&self) -> bool {
        self.order.is_sorted() && self.tiles.is_empty()
    }

    /// The outermost of the kernel's loops that it changes.
    pub fn first_changed(&self) -> Option<usize> {
        let moved = self.order.iter().enumerate().find(|(place, depth)| place != *depth).map(|it| it.0);
        let lanes = self.jam.into_iter().chain(self.vector).map(|it| it.0);
        lanes.chain(moved).chain((!self.tiles.is_empty()).then_some(self.prefix)).min()
    }

    /// Whether it has tiles in which no cell is used twice, as in a transposition.
    pub fn tiles_only_for_lines(&self, kernel: &Kernel) -> bool {
        let innermost_two: Loops = self.order.iter().rev().take(2).map(|depth| 1 << depth).sum();
        let mut streams = kernel.references.iter().filter(|it| it.has_own_lines);
        (1..=2).contains(&self.tiles.len())
            && streams.all(|it| !it.is_scalar && it.varies & innermost_two == innermost_two)
    }

    /// A little more for each thing that makes the code larger, so that the plainer of two equals wins.
    fn handicap(&self) -> f64 {
        let reorders = self.order.iter().enumerate().any(|(place, &depth)| place != depth);
        let features =
            self.tiles.len() + self.packed.len() + usize::from(reorders) + usize::from(self.vector.is_some());
        1.0 + 0.01 * features as f64 + 0.01 * self.jam.map_or(0.0, |it| 2.0 + it.1 / 2.0)
    }
}

impl Search<'_> {
    /// With their costs, cheapest first.
    pub fn recipes(&self) -> Vec<(f64, Recipe)> {
        let (depth, mut all) = (self.estimator.extents.len(), Vec::new());
        let choices = || (0..depth).filter(|it| self.short >> it & 1 == 0).map(Some).chain([None]);
        for order in orders(depth) {
            for (vector, jam) in choices().flat_map(|vector| choices().map(move |jam| (vector, jam))) {
                let plain = Recipe {
                    order: order.clone(),
                    jam: jam.map(|it| (it, 2.0)),
                    vector: vector.map(|it| (it, 2.0)),
                    ..Recipe::unchanged(0)
                };
                let is_pointless = jam.is_some() && (jam == vector || jam == order.last().copied());
                if is_pointless
                    || (vector.is_some() && self.estimator.target.vector_bits == 0)
                    || !self.may_be_legal(&plain)
                {
                    continue;
                }
                let tilings = [plain.clone()]
                    .into_iter()
                    .chain(self.tilings(&plain).into_iter().filter(|it| self.may_be_legal(it)));
                all.extend(tilings.filter_map(|recipe| self.best_widths(recipe)));
            }
        }
        all.retain(|(_, recipe)| recipe.first_changed().is_some());
        all.sort_by(|a, b| a.0.total_cmp(&b.0));
        all.into_iter()
            .flat_map(|(cycles, recipe)| {
                self.as_strips(&recipe).into_iter().chain([recipe]).map(move |it| (cycles, it))
            })
            .collect()
    }

    /// Where square tiles only keep lines in the cache, lanes in both loops do most of that. A strip does the rest, and
    /// does not cut the rows too short for the prefetchers.
    fn as_strips(&self, recipe: &Recipe) -> Option<Recipe> {
        let ([_, _], &[.., outer, inner]) = (&recipe.tiles[..], &recipe.order[..]) else { return None };

        let has_lanes = recipe.jam.is_some_and(|it| it.0 == outer) && recipe.vector.is_some_and(|it| it.0 == inner);
        (recipe.tiles_only_for_lines(self.estimator.kernel) && has_lanes && recipe.packed.is_empty()).then(|| Recipe {
            tiles: vec![Step { depth: inner, size: CROSSING_STRIP }],
            jam: recipe.jam.map(|(depth, count)| (depth, count.min(MAX_STREAMED_ROWS))),
            ..recipe.clone()
        })
    }

    /// A tile size of zero stands for the width of the vector.
    fn tilings(&self, plain: &Recipe) -> Vec<Recipe> {
        let (order, kernel) = (&plain.order, self.estimator.kernel);
        let tiled = |tiles: &[(usize, f64)], packed: Vec<usize>| {
            let prefix = order
                .len()
                .saturating_sub(tiles.len().max(2))
                .min(order.iter().enumerate().take_while(|it| it.0 == *it.1).count());
            Recipe {
                prefix,
                tiles: tiles.iter().map(|&(depth, size)| Step { depth, size }).collect(),
                packed,
                ..plain.clone()
            }
        };
        // What is read with a far stride in the innermost loop or in the lanes, and varies with no loop but these.
        let packable = |loops: [usize; 2]| -> Vec<usize> {
            let is_packable = |&index: &usize| {
                let reference = &kernel.references[index];
                let is_far = [order[order.len() - 1]]
                    .into_iter()
                    .chain(plain.vector.map(|it| it.0))
                    .any(|it| matches!(reference.strides[it], Stride::Far(_)));
                let is_written =
                    kernel.references.iter().any(|it| it.writes && it.access.array == reference.access.array);
                let inner =
                    order[order.len().saturating_sub(3)..].iter().filter(|&&it| reference.varies >> it & 1 == 1);
                is_far
                    && !is_written
                    && !reference.is_scalar
                    && reference.has_own_lines
                    && reference.access.is_affine()
                    && inner.copied().eq(loops)
            };
            (0..kernel.references.len()).filter(is_packable).take(2).collect()
        };
        let mut tilings = Vec::new();
        if let [.., outer, inner] = order[..] {
            let square = [(outer.min(inner), SQUARE), (outer.max(inner), SQUARE)];
            tilings.extend([tiled(&[(inner, STRIP)], Vec::new()), tiled(&square, Vec::new())]);
            tilings.extend(
                Some(packable([outer, inner])).filter(|it| !it.is_empty()).map(|packed| tiled(&square, packed)),
            );
        }
        if let ([.., rows, columns, sum], Some(jam), Some(vector)) = (&order[..], plain.jam, plain.vector)
            && (jam.0, vector.0) == (*rows, *columns)
            && let packed @ [_, ..] = &packable([*columns, *sum])[..]
        {
            tilings.push(tiled(&[(*rows, 0.0), (*columns, 0.0), (*sum, 0.0)], packed.into()));
        }
        let is_cut = |tile: &Step| tile.size < self.estimator.extents[tile.depth];
        tilings.retain(|recipe| recipe.tiles.iter().all(is_cut) || self.lets_rows_be_streamed(recipe));
        tilings
    }

    /// Whether its one strip bounds a scalar of each column, so that an array that is read just once can be walked by
    /// rows. That has a use even if the strip is as long as the loop is guessed to be.
    fn lets_rows_be_streamed(&self, recipe: &Recipe) -> bool {
        let ([strip], &[.., rows, columns]) = (&recipe.tiles[..], &recipe.order[..]) else { return false };
        let (references, all_loops) = (&self.estimator.kernel.references, (1 << recipe.order.len()) - 1);
        let is_expanded = |it: &Reference| it.is_scalar && it.varies >> columns & 1 == 1;
        let is_streamed = |it: &Reference| {
            it.varies == all_loops
                && matches!((it.strides[rows], it.strides[columns]), (Stride::Far(_), Stride::Near(_)))
        };
        strip.size <= self.estimator.extents[columns]
            && references.iter().any(is_expanded)
            && references.iter().any(is_streamed)
    }

    fn best_widths(&self, recipe: Recipe) -> Option<(f64, Recipe)> {
        let Estimator { target, kernel, extents } = self.estimator;
        let lanes = f64::from(target.vector_bits / kernel.widest.next_power_of_two());
        let counts = |count: LaneCount, options: &[f64], unit: f64| -> Vec<LaneCount> {
            let Some((depth, _)) = count else { return vec![None] };
            options
                .iter()
                .map(|it| it * unit)
                .filter(|&it| it >= 2.0 && it <= extents[depth].min(64.0))
                .map(|it| Some((depth, it)))
                .collect()
        };
        let (jams, vectors) = (counts(recipe.jam, &JAM_COUNTS, 1.0), counts(recipe.vector, &VECTORS_PER_GROUP, lanes));
        let sized = jams.iter().flat_map(|&jam| vectors.iter().map(move |&vector| (jam, vector)));
        let rated = sized.map(|(jam, vector)| self.with_tile_sizes(Recipe { jam, vector, ..recipe.clone() }));
        let rated = rated.filter(|it| self.estimator.buffer_bytes(&it.schedule()) <= 1.2 * self.buffer_bytes);
        rated.map(|it| (self.estimator.cycles(&it.schedule()) * it.handicap(), it)).min_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// For a register tile: half of the first level for the packed panel, and a buffer's worth of rows of sums.
    fn with_tile_sizes(&self, mut recipe: Recipe) -> Recipe {
        let (jam, width) = (recipe.jam.map_or(1.0, |it| it.1), recipe.vector.map_or(1.0, |it| it.1));
        let row_bytes = width * f64::from(self.estimator.kernel.widest / 8);
        if let [rows, columns, sum] = &mut recipe.tiles[..] {
            let panel_bytes =
                (self.estimator.target.l1_bytes as f64 / 2.0).min(self.buffer_bytes) / recipe.packed.len() as f64;
            (rows.size, columns.size) = (((self.buffer_bytes / row_bytes / jam).floor() * jam).max(jam), width);
            sum.size = (panel_bytes / row_bytes).floor().max(1.0);
        }
        for tile in recipe.tiles.iter_mut().filter(|tile| recipe.jam.is_some_and(|it| it.0 == tile.depth)) {
            tile.size = (tile.size / jam).floor() * jam;
        }
        recipe
    }

    /// Whether each dependence still points forward. A loop over tiles or groups may or may not carry one.
    fn may_be_legal(&self, recipe: &Recipe) -> bool {
        let steps = recipe.schedule().steps;
        let is_kept = |vector: &Vec<i8>| {
            let decisive =
                steps.iter().find(|step| vector[step.depth] < 0 || (vector[step.depth] > 0 && step.size == 1.0));
            let jammed = recipe.jam.map(|it| vector[it.0]).filter(|&sign| sign != 0);
            match decisive.map(|step| vector[step.depth]).or(jammed) {
                Some(sign) => sign > 0,
                None => recipe.vector.is_none_or(|it| vector[it.0] == 0),
            }
        };
        self.directions.iter().all(is_kept)
    }
}

fn orders(depth: usize) -> Vec<Vec<usize>> {
    let moved = |order: &[usize], from: usize, to: usize| {
        let mut order = order.to_vec();
        let it = order.remove(from);
        order.insert(to, it);
        order
    };
    let mut orders = vec![(0..depth).collect::<Vec<_>>()];
    if depth <= MAX_PERMUTED {
        for from in 1..depth {
            orders = orders.iter().flat_map(|order| (0..=from).rev().map(|to| moved(order, from, to))).collect();
        }
    } else {
        orders.extend((0..depth - 1).map(|from| moved(&orders[0], from, depth - 1)).collect::<Vec<_>>());
    }
    orders
}
