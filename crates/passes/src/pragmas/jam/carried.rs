//! What one outer iteration hands to the next, and what it takes to know early whether the loop is left.

use backedge_analysis::safety::can_speculate;
use backedge_analysis::values::is_predictable;
use backedge_ir::{Edge, Function, Inst, Op, Value};
use rustc_hash::FxHashSet;

use super::nest::Nest;
use crate::context::Obstacle;

/// How each lane gets the values of the outer header's phis from the lane before.
pub struct Carried {
    /// For each phi, the segment from which on it is known.
    pub known_from: Vec<usize>,
    /// Instructions of later segments, such as `i + 1`, that are also computed at the end of the first. In order.
    pub computed_early: Vec<Inst>,
}

impl Carried {
    pub fn of(func: &Function, nest: &Nest) -> Result<Self, Obstacle> {
        let shape = &nest.shape;
        let segment = |inst: Inst| nest.segment_of(func.block_of(inst)).unwrap_or(0);
        let at = func.terminator(shape.header);
        let mut early = FxHashSet::default();
        let mut known_from = Vec::new();
        for next in shape.values_on(func, shape.back) {
            let later = slice(func, nest, [next], |inst| segment(inst) > 0);
            let can_be_early = |&inst: &Inst| {
                !matches!(func.op(inst), Op::Load(_)) && is_repeatable(func, inst) && can_speculate(func, inst, at)
            };
            if later.iter().all(can_be_early) {
                early.extend(later);
                known_from.push(0);
            } else {
                known_from.push(nest.inside(func, next).map_or(0, segment));
            }
        }
        // A sum over the outer loop is known late, which is soon enough if it is used late.
        let needed_in = |user: Inst, position| match nest.segment_of(func.use_block(user, position)) {
            _ if early.contains(&user) || shape.phis.contains(&user) => 0,
            segment => segment.unwrap_or(0),
        };
        for user in shape.blocks.iter().flat_map(|&block| func.insts(block)) {
            for (position, operand) in func.operands(user).enumerate() {
                let carried = shape.phis.iter().position(|&phi| operand == phi);
                if carried.is_some_and(|index| known_from[index] > needed_in(user, position)) {
                    return Err(Obstacle::CarriedThroughInnerLoop);
                }
            }
        }
        Ok(Self { known_from, computed_early: in_order(func, nest, &early) })
    }
}

/// What must be run for several iterations ahead, to learn whether any of them takes an early exit.
#[derive(Default)]
pub struct Probe {
    /// In order, with the branch of each such exit in its place.
    pub steps: Vec<Inst>,
    pub exits: Vec<Edge>,
}

impl Probe {
    pub fn of(func: &Function, nest: &Nest, exits: Vec<Edge>) -> Result<Self, Obstacle> {
        let shape = &nest.shape;
        let mut steps: FxHashSet<Inst> = FxHashSet::default();
        let mut wanted: Vec<Value> = exits.iter().map(|exit| func.terminator(exit.from).into()).collect();
        while !wanted.is_empty() {
            let found = slice(func, nest, std::mem::take(&mut wanted), |inst| !steps.contains(&inst));
            for inst in found {
                steps.insert(inst);
                if shape.phis.contains(&inst) {
                    wanted.push(func.phi_value(inst, shape.back));
                } else if func.op(inst) == Op::Phi {
                    return Err(Obstacle::ExitDependsOnInnerLoop);
                } else if !is_repeatable(func, inst) {
                    return Err(Obstacle::UnrepeatableExitTest);
                }
            }
        }
        let steps = in_order(func, nest, &steps).into_iter().filter(|inst| !shape.phis.contains(inst)).collect();
        Ok(Self { steps, exits })
    }
}

/// Whether a second copy is sure to give the same result.
fn is_repeatable(func: &Function, inst: Inst) -> bool {
    func.op(inst) != Op::Freeze && is_predictable(func, inst)
}

/// The instructions of the nest that these values are computed from, for as far as `follows` says, and up to any phi.
fn slice(
    func: &Function,
    nest: &Nest,
    values: impl IntoIterator<Item = Value>,
    follows: impl Fn(Inst) -> bool,
) -> Vec<Inst> {
    let (mut found, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), values.into_iter().collect::<Vec<_>>());
    while let Some(value) = pending.pop() {
        if let Some(inst) = nest.inside(func, value).filter(|&inst| follows(inst) && seen.insert(inst)) {
            found.push(inst);
            pending.extend(func.operands(inst).filter(|_| func.op(inst) != Op::Phi));
        }
    }
    found
}

fn in_order(func: &Function, nest: &Nest, set: &FxHashSet<Inst>) -> Vec<Inst> {
    nest.shape.blocks.iter().flat_map(|&block| func.insts(block)).filter(|inst| set.contains(inst)).collect()
}
