//! An address as a start and a stride for each loop.

use backedge_ir::{Block, IntPredicate, Loop, Value};
use smallvec::smallvec;

use super::linear::Linearizer;
use super::{ANY_DISTANCE, Access, Condition, Dependences};
use crate::scev::{Expr, Extremum, Interval, Sign};

/// A stride is at most this part of the address space, in bits. Past it, wrapping would take few iterations.
const STRIDE_HEADROOM_BITS: u32 = 16;

pub(super) struct Subscript {
    /// The address in the first iteration of every loop.
    pub start: Expr,
    pub size: i128,
    /// One for each loop around the access, from the nest inwards, and then those that belong to no loop.
    pub axes: Vec<Axis>,
    /// What must hold for all this to be true.
    pub assumptions: Vec<Condition>,
}

/// The iterations of a loop, the bytes of a fill or a copy, or the values of an index that follows no rule.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub id: Option<Loop>,
    /// One whose guards hold wherever the access runs.
    pub block: Block,
    pub stride: Expr,
    /// The numbers that the iterations can have.
    pub iterations: Interval,
    /// A bound on them that is invariant in the nest, and that may be far tighter.
    pub last: Option<Expr>,
    /// Whether the access is made at every number up to `last`. The stride times that is then a real distance.
    pub is_walked: bool,
}

impl Subscript {
    pub fn of(nest: &mut Dependences, access: Access) -> Option<Self> {
        let (func, module) = (nest.func, nest.func.module);
        let address = nest.evolution.of(func, access.pointer(func)).filter(|_| module.data_layout().is_known)?;
        let (loops, block) = (nest.loops_around(access.inst), func.block_of(access.inst));
        let mut linearizer =
            Linearizer { nest, loops: &loops, block, assumptions: Vec::new(), axes: Vec::new(), is_in_phi: false };
        let address = linearizer.rewrite(address)?;
        let Linearizer { assumptions, axes, .. } = linearizer;
        let mut subscript = Self { assumptions, size: 1, ..Self::along(nest, address, &loops)? };
        for axis in &mut subscript.axes {
            axis.is_walked = axis.id.is_some_and(|id| runs_until(nest, block, id, axis.last));
        }
        subscript.axes.extend(axes);
        match access.length(func) {
            Some(length) => subscript.axes.push(bytes(nest, length, address, block)?),
            None => subscript.size = module.store_size(func.accessed(access.inst)?.1)?.into(),
        }
        let most_bits = nest.evolution.width(address).saturating_sub(STRIDE_HEADROOM_BITS);
        let is_modest = |axis: &Axis| nest.evolution.factors(axis.stride).0.signed().unsigned_abs() >> most_bits == 0;
        subscript.axes.iter().all(is_modest).then_some(subscript)
    }

    /// Takes apart an expression that is affine in these loops. It has no size.
    pub fn along(nest: &mut Dependences, mut start: Expr, loops: &[Loop]) -> Option<Self> {
        let (width, mut axes) = (nest.evolution.width(start), Vec::new());
        for &id in loops.iter().rev() {
            let stride = match nest.evolution.as_affine(start, id) {
                Some(recurrence) => {
                    start = recurrence.start;
                    recurrence.step
                }
                None => nest.evolution.constant_like(start, 0),
            };
            nest.evolution.is_invariant(stride, nest.nest).then_some(())?;
            let most = nest.evolution.count(nest.func, id).max.map_or(ANY_DISTANCE.max, i128::from);
            axes.push(Axis {
                id: Some(id),
                block: nest.evolution.loops().header(id),
                stride,
                iterations: Interval { min: 0, max: most },
                last: last_iteration(nest, id, width),
                is_walked: false,
            });
        }
        axes.reverse();
        nest.evolution.is_invariant(start, nest.nest).then_some(Self { start, size: 0, axes, assumptions: Vec::new() })
    }

    fn moving_axes(&self, nest: &Dependences) -> Vec<Axis> {
        self.axes
            .iter()
            .copied()
            .filter(|axis| nest.evolution.as_constant(axis.stride).is_none_or(|it| !it.is_zero()))
            .collect()
    }

    /// The lowest address that the access touches in the whole nest, and the one past the highest, as integers.
    pub fn range(&self, nest: &mut Dependences) -> Option<[Expr; 2]> {
        let start = nest.evolution.address(self.start);
        let (mut low, mut high, zero) =
            (start, nest.evolution.offset(start, self.size), nest.evolution.constant_like(start, 0));
        for axis in self.moving_axes(nest) {
            let span = nest.evolution.mul(axis.stride, axis.last?);
            let [below, above] = match nest.is_known(IntPredicate::Sge, axis.stride, zero, axis.block) {
                true => [zero, span],
                false => {
                    [Extremum::Min, Extremum::Max].map(|end| nest.evolution.extremum(end(Sign::Signed), span, zero))
                }
            };
            (low, high) = (nest.evolution.add(low, below), nest.evolution.add(high, above));
        }
        Some([low, high])
    }

    /// Conditions under which no sum of strides times counts can overflow.
    pub fn limits(&self, nest: &mut Dependences) -> Vec<Condition> {
        let half = nest.evolution.width(self.start) / 2;
        let mut conditions = Vec::new();
        for axis in self.moving_axes(nest) {
            // A small stride leaves more room for the count.
            let stride_bits =
                nest.evolution.as_constant(axis.stride).map_or(half - 4, |it| it.signed().unsigned_abs().ilog2() + 1);
            let (most_stride, most_count) = (1 << stride_bits, 1 << (2 * half).saturating_sub(6 + stride_bits));
            let bounded = [(axis.stride, -most_stride, most_stride)]
                .into_iter()
                .chain(axis.last.map(|last| (last, 0, most_count)));
            for (expr, least, most) in bounded {
                let [least, most] = [least, most].map(|limit| nest.evolution.constant_like(expr, limit));
                let unproved = [(expr, least), (most, expr)]
                    .into_iter()
                    .filter(|&(a, b)| !nest.is_known(IntPredicate::Sge, a, b, axis.block));
                conditions.extend(unproved.map(|pair| smallvec![pair]));
            }
        }
        conditions
    }
}

/// The bytes of a fill or a copy.
fn bytes(nest: &mut Dependences, length: Value, address: Expr, block: Block) -> Option<Axis> {
    let (func, evolution) = (nest.func, &mut *nest.evolution);
    let length = evolution.of(func, length).filter(|&length| evolution.is_invariant(length, nest.nest))?;
    let length = evolution.resize_at(func, length, Sign::Unsigned, evolution.width(address), block);
    let most = evolution.bounds(func, length).get(Sign::Unsigned).max.max(1) - 1;
    let (stride, last) = (evolution.constant_like(address, 1), Some(evolution.offset(length, -1)));
    Some(Axis { id: None, block, stride, iterations: Interval { min: 0, max: most }, last, is_walked: true })
}

/// Whether the block runs in every iteration of the loop up to `last`.
fn runs_until(nest: &mut Dependences, block: Block, id: Loop, last: Option<Expr>) -> bool {
    let (func, evolution) = (nest.func, &mut *nest.evolution);
    let (header, back_edge) = (evolution.loops().header(id), evolution.loops().back_edge(func, id));
    let (Some(last), Some(exact)) = (last, evolution.count(func, id).exact) else { return false };
    back_edge.is_some_and(|edge| evolution.dominators().dominates(block, edge.from))
        && evolution.iterations_end(id)
        && evolution.resize_at(func, exact, Sign::Unsigned, evolution.width(last), header) == last
}

/// Any exit that has a count bounds the loop.
fn last_iteration(nest: &mut Dependences, id: Loop, width: u32) -> Option<Expr> {
    let (func, evolution) = (nest.func, &mut *nest.evolution);
    let (whole, header) = (evolution.count(func, id), evolution.loops().header(id));
    let counts: Vec<Expr> =
        whole.exact.into_iter().chain(evolution.exits(func, id).iter().filter_map(|exit| exit.count.exact)).collect();
    match counts.into_iter().find(|&count| evolution.is_invariant(count, nest.nest) && evolution.width(count) <= width)
    {
        Some(count) => Some(evolution.resize_at(func, count, Sign::Unsigned, width, header)),
        None => whole
            .max
            .filter(|&most| most < 1 << 16)
            .map(|most| evolution.constant(backedge_ir::Int::new(width, most.into()))),
    }
}
