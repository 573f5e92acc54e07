//! Whether a product of symbolic terms is the same number in an address as it is on paper.

use backedge_ir::Block;

use super::Dependences;
use super::subscript::Subscript;
use crate::scev::{Expr, Interval, Sign};

/// An offset leaves this many bits free, so that a sum of several does not overflow.
const FREE_BITS: u32 = 3;
/// How far a size may be from the count of the loop that walks it.
const MAX_MARGIN: u128 = 16;

/// What is known of the sizes in one question.
pub(super) struct Headroom {
    /// One whose guards hold for both accesses.
    pub block: Block,
    /// The last iteration and the constant stride of each axis that is walked. Their product lies within one object.
    walks: Vec<(Expr, u128)>,
}

impl Headroom {
    pub fn new(nest: &Dependences, subscripts: [&Subscript; 2], block: Block) -> Self {
        let axes = subscripts.into_iter().flat_map(|it| &it.axes).filter(|axis| axis.is_walked);
        let walks =
            axes.filter_map(|it| Some((it.last?, nest.evolution.as_constant(it.stride)?.signed().unsigned_abs())));
        Self { block, walks: walks.collect() }
    }

    pub fn safe_offsets(width: u32) -> Interval {
        Sign::Signed.limits(width.saturating_sub(FREE_BITS).max(1))
    }

    /// Whether the unit can be multiplied by any of these factors without wrapping.
    pub fn allows(&self, nest: &mut Dependences, unit: Expr, factors: Interval) -> bool {
        let evolution = &mut *nest.evolution;
        let product = evolution.bounds_at(nest.func, unit, self.block).get(Sign::Signed).times(factors);
        let safe = Self::safe_offsets(evolution.width(unit));
        let is_walked = |&(last, stride): &(Expr, u128)| {
            let margin = evolution.sub(unit, last);
            factors.min.unsigned_abs().max(factors.max.unsigned_abs()) <= stride
                && evolution.as_constant(margin).is_some_and(|it| it.signed().unsigned_abs() <= MAX_MARGIN)
        };
        (safe.min <= product.min && product.max <= safe.max) || self.walks.iter().any(is_walked)
    }
}
