//! Whether running lanes in lockstep keeps every pair of accesses that may overlap in its order.

use backedge_analysis::dependence::{ANY_DISTANCE, Answer, Condition, Dependences};
use backedge_analysis::scev::Interval;
use backedge_ir::{Inst, Op};

use super::carried::Probe;
use super::nest::Nest;

/// The number of pairs grows with the square of this.
const MAX_ACCESSES: usize = 256;
/// More checks than this would cost too much before each run of the nest.
const MAX_CONDITIONS: usize = 128;

pub enum Obstacle {
    /// The first of these runs in an earlier outer iteration, and may touch the bytes of the second.
    Conflict(Inst, Inst),
    TooMany,
}

pub struct Checks {
    pub conditions: Vec<Condition>,
    /// A store and another access that, if all conditions hold, touch no byte in common in the whole run of the nest.
    pub apart: Vec<(Inst, Inst)>,
}

/// What must hold at run time for `count` lanes to run in lockstep.
pub fn checks(dependences: &mut Dependences, nest: &Nest, probe: &Probe, count: u32) -> Result<Checks, Obstacle> {
    let func = dependences.func;
    if nest.accesses.len() > MAX_ACCESSES {
        return Err(Obstacle::TooMany);
    }
    let is_store = |inst| matches!(func.op(inst), Op::Store(_));
    let segment = |inst| nest.segment_of(func.block_of(inst));
    let later_lane = Interval { min: 1, max: i128::from(count) - 1 };
    let (mut all, mut apart): (Vec<Condition>, _) = (Vec::new(), Vec::new());
    for (index, &first) in nest.accesses.iter().enumerate() {
        for (position, &second) in
            nest.accesses.iter().enumerate().filter(|&(_, &second)| is_store(first) || is_store(second))
        {
            // The ways in which `second`, of a later lane, comes to run before `first`.
            let mut overtakings = Vec::new();
            let mut so_far = vec![later_lane];
            for _ in 1..dependences.common_loops(first, second).len() {
                overtakings.push([&so_far[..], &[Interval { min: ANY_DISTANCE.min, max: -1 }]].concat());
                so_far.push(Interval::point(0));
            }
            if probe.steps.contains(&second) {
                overtakings.push(vec![Interval { min: (position < index).into(), ..later_lane }]);
            } else if segment(second) < segment(first) {
                overtakings.push(so_far);
            }
            for distances in overtakings {
                let Answer::Independent(needed) = dependences.test(first, second, &distances) else {
                    return Err(Obstacle::Conflict(first, second));
                };
                if !needed.is_empty() && dependences.have_different_bases(first, second) {
                    apart.push(if is_store(first) { (first, second) } else { (second, first) });
                }
                for mut condition in needed {
                    condition.sort_unstable();
                    all.extend(Some(condition).filter(|condition| !all.contains(condition)));
                }
                if all.len() > MAX_CONDITIONS {
                    return Err(Obstacle::TooMany);
                }
            }
        }
    }
    apart.sort_unstable();
    apart.dedup();
    Ok(Checks { conditions: all, apart })
}
