//! The kernels of a tree with their schedules, and so the cycles of the whole.

use backedge_ir::Function;
use rustc_hash::FxHashMap;

use super::cost::{Estimator, Schedule, Step};
use super::kernel::Kernel;
use super::target::Target;
use crate::model::Model;
use crate::poly::Symbol;
use crate::tree::{self, Loop, Mode, Node, Statement};

/// The iterations that a loop is taken to have when nothing is known, and that a whole nest is.
const USUAL_EXTENT: f64 = 1024.0;
const USUAL_WORK_BITS: f64 = 30.0;
/// The same for the window of a filter in one dimension, and in several.
const USUAL_WINDOWS: [f64; 2] = [64.0, 4.0];

/// The statements that stand in the same loops.
pub struct Leaf<'a> {
    pub loops: Vec<&'a Loop>,
    pub statements: Vec<&'a Statement>,
}

/// All but what runs only for the leftovers of tiles.
pub fn leaves(nodes: &[Node]) -> Vec<Leaf<'_>> {
    let mut leaves: Vec<Leaf> = Vec::new();
    for statement in tree::statements(nodes) {
        let (loops, _) = tree::chain(nodes, statement.id).expect("it is in the tree");
        let is_same = |a: &Loop, b: &Loop| {
            std::ptr::eq(a, b)
                || (a.has_lanes() && (a.variable, &a.windows, a.mode) == (b.variable, &b.windows, b.mode))
        };
        let is_leftover = |it: &&Loop| {
            it.is_short
                && (it.mode == Mode::Last
                    || it.windows.last().is_none_or(|window| it.bounds != window.constraints(it.variable)))
        };
        match leaves
            .iter_mut()
            .find(|leaf| leaf.loops.len() == loops.len() && leaf.loops.iter().zip(&loops).all(|(a, b)| is_same(a, b)))
        {
            _ if loops.iter().any(is_leftover) => {}
            Some(leaf) => leaf.statements.push(statement),
            None => leaves.push(Leaf { loops, statements: vec![statement] }),
        }
    }
    leaves
}

pub struct Meter<'a, 'm> {
    pub func: &'a Function<'m>,
    pub target: &'a Target,
    /// How many values each variable of the nest as it was lifted is taken to have.
    extents: FxHashMap<Symbol, f64>,
}

impl<'a, 'm> Meter<'a, 'm> {
    pub fn new(func: &'a Function<'m>, target: &'a Target, body: &[Node]) -> Self {
        let (all, mut extents) = (leaves(body), FxHashMap::default());
        let depth = all.iter().map(|leaf| leaf.loops.len()).max().unwrap_or(0).max(1);
        let usual = USUAL_EXTENT.min((1_u64 << (USUAL_WORK_BITS / depth as f64).max(6.0) as u32) as f64);
        for inner in tree::loops(body) {
            let is_window = all.iter().any(|leaf| slides(leaf, inner));
            let guess = if is_window { USUAL_WINDOWS[usize::from(depth > 3)] } else { usual };
            extents.insert(inner.variable, inner.constant_extent().map_or(guess, |most| most.max(1) as f64));
        }
        Self { func, target, extents }
    }

    /// The leaf's kernel, with the extents of its variables in one run of the outermost loop.
    pub fn kernel(&self, model: &Model, leaf: &Leaf) -> (Kernel, Vec<f64>) {
        let own: Vec<&Loop> = leaf.loops.iter().copied().filter(|it| self.extents.contains_key(&it.variable)).collect();
        let is_outside = |symbol| !leaf.loops.iter().any(|it| it.variable == symbol);
        let extent = |inner: &&Loop| {
            let tiles = inner.windows.iter().filter(|window| window.base.symbols().all(is_outside));
            tiles.map(|window| window.size as f64).fold(self.extents[&inner.variable], f64::min)
        };
        (
            Kernel::of(self.func, model, own.iter().map(|it| it.variable).collect(), &leaf.statements),
            own.iter().map(extent).collect(),
        )
    }

    pub fn leaf_cycles(&self, model: &Model, leaf: &Leaf) -> f64 {
        let ((kernel, extents), mut schedule) = (self.kernel(model, leaf), Schedule::default());
        let depth_of = |variable| kernel.variables.iter().position(|&it| it == variable);
        for inner in leaf.loops.iter().filter(|it| !matches!(it.mode, Mode::First | Mode::Last)) {
            let lanes = depth_of(inner.variable).zip(inner.windows.last().map(|window| window.size as f64));
            let tiled = leaf.loops.iter().find_map(|point| {
                let window = point.windows.iter().find(|window| window.base.slope(inner.variable) == window.size)?;
                Some(Step { depth: depth_of(point.variable)?, size: window.size as f64 })
            });
            match (inner.mode, depth_of(inner.variable)) {
                (Mode::Vector, _) => schedule.vector = lanes,
                (Mode::Unrolled, _) => schedule.jam = lanes,
                (_, Some(depth)) => schedule.steps.push(Step { depth, size: 1.0 }),
                (_, None) => schedule.steps.extend(tiled),
            }
        }
        Estimator { target: self.target, kernel: &kernel, extents: &extents }.cycles(&schedule)
            * extents.iter().product::<f64>()
    }

    pub fn cycles(&self, model: &Model, nodes: &[Node]) -> f64 {
        leaves(nodes).iter().map(|leaf| self.leaf_cycles(model, leaf)).sum()
    }
}

/// Whether the loop sums over a window that an outer loop slides along, as in `out[i] += in[i + k]`.
fn slides(leaf: &Leaf, inner: &Loop) -> bool {
    let is_sum =
        leaf.statements.iter().any(|it| it.target.as_ref().is_some_and(|target| !target.mentions(inner.variable)));
    let outer = || leaf.loops.iter().take_while(|it| !std::ptr::eq(**it, inner));
    let is_added = |access: &crate::tree::Access| {
        let step = access.offset.coefficient(inner.variable);
        !step.is_zero()
            && outer().map(|it| access.offset.coefficient(it.variable)).any(|other| other == step || other == -&step)
    };
    is_sum
        && outer().count() < leaf.loops.len()
        && leaf.statements.iter().any(|it| it.accesses().iter().any(|it| is_added(it.0)))
}
