//! An address as a start and a stride for each loop.

use backedge_ir::{Inst, IntPredicate, Loop};
use smallvec::smallvec;

use super::{Condition, Dependences};
use crate::scev::{Expr, Extremum, Interval, Sign};

/// A stride is at most this part of the address space, in bits. Past it, wrapping would take few iterations.
const STRIDE_HEADROOM_BITS: u32 = 16;

pub(super) struct Subscript {
    /// The address in the first iteration of every loop.
    pub start: Expr,
    pub space: u32,
    pub size: i128,
    /// One for each loop around the access, from the nest inwards.
    pub axes: Vec<Axis>,
}

#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub id: Loop,
    pub stride: Expr,
    /// The numbers that the loop's iterations can have.
    pub iterations: Interval,
    /// A bound on them that is invariant in the nest, and that may be far tighter.
    pub last: Option<Expr>,
}

impl Subscript {
    pub fn of(nest: &mut Dependences, access: Inst) -> Option<Self> {
        let (func, module) = (nest.func, nest.func.module);
        let (address, ty) = func.accessed(access).filter(|_| module.data_layout().is_known)?;
        let (mut start, mut axes) = (nest.evolution.of(func, address)?, Vec::new());
        let width = nest.evolution.width(start);
        for id in nest.loops_around(access).into_iter().rev() {
            let stride = match nest.evolution.as_affine(start, id) {
                Some(recurrence) => {
                    start = recurrence.start;
                    recurrence.step
                }
                None => nest.evolution.constant_like(start, 0),
            };
            let is_huge = |factor: backedge_ir::Int| {
                factor.signed().unsigned_abs() >> width.saturating_sub(STRIDE_HEADROOM_BITS) != 0
            };
            if !nest.evolution.is_invariant(stride, nest.nest) || is_huge(nest.evolution.factors(stride).0) {
                return None;
            }
            let most = nest.evolution.count(func, id).max.map_or(super::ANY_DISTANCE.max, i128::from);
            axes.push(Axis {
                id,
                stride,
                iterations: Interval { min: 0, max: most },
                last: last_iteration(nest, id, width),
            });
        }
        axes.reverse();
        let (space, size) = (module.address_space(func.ty(address))?, module.store_size(ty)?.into());
        nest.evolution.is_invariant(start, nest.nest).then_some(Self { start, space, size, axes })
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
            let (span, header) = (nest.evolution.mul(axis.stride, axis.last?), nest.evolution.loops().header(axis.id));
            let [below, above] = match nest.is_known(IntPredicate::Sge, axis.stride, zero, header) {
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
            let header = nest.evolution.loops().header(axis.id);
            let bounded = [(axis.stride, -most_stride, most_stride)]
                .into_iter()
                .chain(axis.last.map(|last| (last, 0, most_count)));
            for (expr, least, most) in bounded {
                let [least, most] = [least, most].map(|limit| nest.evolution.constant_like(expr, limit));
                let unproved = [(expr, least), (most, expr)]
                    .into_iter()
                    .filter(|&(a, b)| !nest.is_known(IntPredicate::Sge, a, b, header));
                conditions.extend(unproved.map(|pair| smallvec![pair]));
            }
        }
        conditions
    }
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
