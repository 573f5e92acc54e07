//! Whether running lanes in lockstep keeps every pair of accesses that may overlap in its order.

use backedge_analysis::dependence::{ANY_DISTANCE, Access, Answer, Condition, Dependences};
use backedge_analysis::scev::{Expr, Interval, ScalarEvolution};
use backedge_ir::{BinaryOp, Function, Inst, IntPredicate, Value};

use super::carried::Probe;
use super::nest::Nest;
use crate::context::{Mention, Obstacle};
use crate::utils::loops::remainder::compute_before;

/// More checks than this would cost too much before each run of the nest.
const MAX_CONDITIONS: usize = 128;

#[derive(Default)]
pub struct Checks {
    conditions: Vec<Condition>,
    /// A store and another access that, if all conditions hold, touch no byte in common in the whole run of the nest.
    pub apart: Vec<(Inst, Inst)>,
}

impl Checks {
    /// What must hold at run time for `count` lanes to run in lockstep.
    pub fn of(dependences: &mut Dependences, nest: &Nest, probe: &Probe, count: u32) -> Result<Self, Obstacle> {
        let (func, lockstep, mut checks) = (dependences.func, Lockstep { nest, probe, count }, Self::default());
        lockstep.check_calls(dependences)?;
        for &first in &nest.accesses {
            for &second in nest.accesses.iter().filter(|second| first.writes(func) || second.writes(func)) {
                for distances in lockstep.violations(dependences, first.inst, second.inst) {
                    // Scopes belong to an instruction, and would speak of both sides of a copy.
                    let is_plain = first.length(func).or(second.length(func)).is_none();
                    if checks.require(dependences, first, second, &distances)?
                        && is_plain
                        && dependences.have_different_bases(first, second)
                    {
                        let [store, other] = if first.writes(func) { [first, second] } else { [second, first] };
                        checks.apart.push((store.inst, other.inst));
                    }
                }
            }
        }
        checks.apart.sort_unstable();
        checks.apart.dedup();
        Ok(checks)
    }

    /// Adds the conditions under which the two do not overlap at these distances, and says whether there are any.
    pub fn require(
        &mut self,
        dependences: &mut Dependences,
        first: Access,
        second: Access,
        distances: &[Interval],
    ) -> Result<bool, Obstacle> {
        let func = dependences.func;
        let name = |access: Access| name(func, access.inst);
        let needed = match dependences.test(first, second, distances) {
            Answer::Independent(needed) => needed,
            answer => {
                let not_affine = if let Answer::Unknown(access) = answer { Some(name(access)) } else { None };
                return Err(Obstacle::Dependence { first: name(first), second: name(second), not_affine });
            }
        };
        let is_conditional = !needed.is_empty();
        for mut condition in needed {
            condition.sort_unstable();
            if !self.conditions.contains(&condition) {
                self.conditions.push(condition);
            }
        }
        match self.conditions.len() {
            ..=MAX_CONDITIONS => Ok(is_conditional),
            _ => Err(Obstacle::TooManyChecks { limit: MAX_CONDITIONS }),
        }
    }

    /// Computes whether all conditions hold. `Some(None)` if there are none.
    pub fn compute(&self, func: &mut Function, evolution: &mut ScalarEvolution, at: Inst) -> Option<Option<Value>> {
        let sides: Vec<Expr> = self.conditions.iter().flatten().flat_map(|&(left, right)| [left, right]).collect();
        let mut values = compute_before(func, evolution, &sides, at)?.into_iter();
        let mut builder = func.before(at);
        let mut all = None;
        for condition in &self.conditions {
            let mut any = None;
            for _ in condition {
                let holds = builder.icmp(IntPredicate::Sge, values.next()?, values.next()?);
                any = Some(any.map_or(holds, |any| builder.binary(BinaryOp::Or, any, holds)));
            }
            let any = any?;
            all = Some(all.map_or(any, |all| builder.binary(BinaryOp::And, all, any)));
        }
        Some(all)
    }
}

struct Lockstep<'a> {
    nest: &'a Nest,
    probe: &'a Probe,
    count: u32,
}

impl Lockstep<'_> {
    /// The distances at which a dependence would be violated: `second` used to run after `first`, and comes to run before it.
    fn violations(&self, dependences: &Dependences, first: Inst, second: Inst) -> Vec<Vec<Interval>> {
        let segment = |inst| self.nest.segment_of(dependences.func.block_of(inst));
        let later_lane = Interval { min: 1, max: i128::from(self.count) - 1 };
        let (mut violations, mut so_far) = (Vec::new(), vec![later_lane]);
        for _ in 1..dependences.common_loops(first, second).len() {
            violations.push([&so_far[..], &[Interval { min: ANY_DISTANCE.min, max: -1 }]].concat());
            so_far.push(Interval::point(0));
        }
        if self.probe.steps.contains(&second) {
            let mut insts = self.nest.shape.blocks.iter().flat_map(|&block| dependences.func.insts(block));
            let leads = insts.find(|&inst| inst == first || inst == second) == Some(second);
            violations.push(vec![Interval { min: leads.into(), ..later_lane }]);
        } else if segment(second) < segment(first) {
            violations.push(so_far);
        }
        violations
    }

    fn check_calls(&self, dependences: &Dependences) -> Result<(), Obstacle> {
        let Dependences { func, alias, nest, .. } = *dependences;
        let swap = |a, b| [(a, b), (b, a)].into_iter().any(|(a, b)| !self.violations(dependences, a, b).is_empty());
        for &call in &self.nest.calls {
            let calls = self.nest.calls.iter().filter(|&&it| call.conflicts_with_call(it)).map(|it| it.inst);
            let accesses = self.nest.accesses.iter().filter(|&&it| call.conflicts_with(func, alias, nest, it));
            if let Some(other) = calls.chain(accesses.map(|it| it.inst)).find(|&other| swap(call.inst, other)) {
                let (own, other_name) = (name(func, call.inst), name(func, other));
                return Err(match call.sets_errno() {
                    true if other == call.inst => Obstacle::ErrnoOrder(own),
                    true => Obstacle::TouchesErrno { call: own, other: other_name },
                    false => Obstacle::CallReads { call: own, writer: other_name },
                });
            }
        }
        Ok(())
    }
}

pub fn name(func: &Function, inst: Inst) -> Mention {
    let kind = match func.call(inst) {
        None => func.op(inst).name().into(),
        Some(call) if call.name().is_empty() => "call".into(),
        Some(call) => format!(
            "call of {}",
            call.intrinsic().map_or(&*String::from_utf8_lossy(call.name()), |it| it.name()).escape_debug()
        ),
    };
    let place = func.location(inst).and_then(|it| func.module.source_location(it)).filter(|place| place.line > 0);
    match (place, func.accessed(inst).map(|(address, _)| (address, func.value_name(address)))) {
        (Some(place), _) => format!("the {kind} at {place}"),
        (_, Some((_, Some(name)))) => format!("the {kind} through %{}", String::from_utf8_lossy(name.stem)),
        (_, Some((address, _))) => {
            format!("the {kind} through {}", backedge_text::LocalNames::new(func).value(func, address))
        }
        _ => format!("the {kind}"),
    }
}
