//! `loop-unroll` and `loop-unroll-full`.
//!
//! Each copy of the body is one whole iteration, with its exits, so the program runs the same instructions in the same
//! order. An exit is dropped from a copy only where its count shows that it is not taken there. Iterations keep their
//! bounds, so `parallel_accesses` still holds, and each copy gets no-alias scopes of its own.
//!
//! A request is met exactly or refused with a warning. Without one, only small loops with a constant count are unrolled,
//! and never a loop that has other plans.

mod plan;
mod transform;

use std::cell::OnceCell;

use backedge_analysis::scev::ScalarEvolution;
use backedge_ir::{Factor, Function, Loop, Transform};
use plan::{MAX_ENABLED_SIZE, Method, Planner, Policy};

use crate::context::{Context, Deed, Obstacle, Verdict};
use crate::utils::loops::cloning::SimpleLoop;
use crate::utils::loops::rounds::Rounds;

pub const OPTIONS: &[&str] =
    &["O0", "O1", "O2", "O3", "full-unroll-max=", "partial", "peeling", "profile-peeling", "runtime", "upperbound"];

pub fn run(func: &mut Function, cx: &mut Context) {
    let policy = Policy {
        only_fully: false,
        forced_count: cx.settings.unroll_count,
        partial: cx.flag("partial") == Some(true),
        runtime: cx.flag("runtime") == Some(true),
        by_upper_bound: cx.flag("upperbound") == Some(true),
        most_full_iterations: cx.number("full-unroll-max").unwrap_or(u64::MAX),
    };
    unroll(func, cx, &policy);
}

pub fn run_full(func: &mut Function, cx: &mut Context) {
    unroll(func, cx, &Policy { only_fully: true, most_full_iterations: u64::MAX, ..Policy::default() });
}

fn unroll(func: &mut Function, cx: &mut Context, policy: &Policy) {
    let mut rounds = Rounds::default();
    while !func.loops().is_empty() {
        let (loops, mut evolution) = (func.loops(), ScalarEvolution::new(func));
        let sizes = &OnceCell::new();
        let plans =
            rounds.plan(&loops, |id| decide(Planner { func, evolution: &mut evolution, policy, sizes, id }, cx));
        if plans.is_empty() {
            return;
        }
        let edited: Vec<Loop> = plans.iter().map(|plan| plan.0).collect();
        rounds.edit(func, &loops, &edited, |func| {
            for (_, (shape, method)) in &plans {
                match *method {
                    Method::Fully { iterations, ref exits } => transform::fully(func, shape, iterations, exits),
                    Method::InPlace { count, ref exits } => transform::in_place(func, shape, count, exits),
                    Method::WithRemainder { count, exit } => transform::with_remainder(func, shape, count, exit),
                }
            }
        });
    }
}

fn decide(mut planner: Planner, cx: &mut Context) -> Option<(SimpleLoop, Method)> {
    let (func, header) = (&*planner.func, planner.evolution.loops().header(planner.id));
    let (hints, at) = (func.loop_hints(header).clone(), func.terminator(header));
    let request = hints.factor(func.module, Transform::Unroll);
    if request == Some(Factor::Never) {
        cx.answer_request(func, &hints, &Verdict::Applied(Deed::Withheld(Transform::Unroll)));
        return None;
    }
    let outcome = planner.plan(request);
    let Planner { func, policy, .. } = planner;
    match outcome {
        Ok(plan) => {
            let method = &plan.as_ref()?.1;
            // With no count, a pragma asks for a loop with a constant number of iterations to be unrolled fully.
            let verdict = match method {
                Method::InPlace { exits, .. } if request == Some(Factor::Any) && !exits.is_empty() => {
                    Verdict::Shortfall(method.deed(), Obstacle::TooLargeToUnrollFully { limit: MAX_ENABLED_SIZE })
                }
                _ => Verdict::Applied(method.deed()),
            };
            cx.answer_request(func, &hints, &verdict);
            cx.passed(func, at, "Unrolled", || method.deed().to_string());
            cx.count("loops unrolled", 1);
            plan
        }
        Err(obstacle) => {
            let verdict = Verdict::Refused(Transform::Unroll, obstacle);
            if request.is_some() && !policy.only_fully {
                cx.answer_request(func, &hints, &verdict);
            }
            cx.missed(func, at, "NotUnrolled", || verdict.to_string());
            None
        }
    }
}
