//! Versioning nests so that they can be jammed: a guard leaves their unusual runs to a fallback.
//!
//! - A guard of an inner loop that is the same in all iterations is tested once, before the nest.
//! - Bounds, strides and pointers that are loaded again and again are loaded once, and a check shows that the nest does
//!   not write them. The check takes them to be constant, which is sound because they are, up to and including the first
//!   write that would change one.
//! - A loop whose induction variable could wrap, as an `unsigned` below a `size_t` can, is entered only if its limit is small.
//! - Pointers into one row are compared by their distance.
//! - What an inner loop leaves in an induction variable is computed without it.
//!
//! Each step is taken for all nests before the next, so the function is analysed a fixed number of times.

mod hoist;
mod induction;

use backedge_analysis::dependence::{Access, Dependences};
use backedge_analysis::memory::AliasAnalysis;
use backedge_analysis::scev::ScalarEvolution;
use backedge_ir::{Block, Function, Inst, Loop, LoopForest};

use super::emit::leave_as_remainder;
use super::nest::Nest;
use super::order::Checks;
use crate::utils::loops::cloning::take_always;
use crate::utils::loops::rounds::Rounds;
use crate::utils::loops::versioning::Guard;

/// How many exits of each loop are looked at, each with a new analysis.
const EXIT_BUDGET: usize = 3;

struct Versioned {
    nest: Nest,
    guard: Guard,
    inner_loops_end: bool,
    /// The last comes first.
    steps: Vec<Step>,
    /// A write and a hoisted load, which the guard must show to be apart.
    pairs: Vec<(Access, Inst)>,
    is_simpler: bool,
}

enum Step {
    CountExit { exiting: Block },
    ComputeExitValues { header: Block },
}

/// Versions nests that do not hold each other. Their headers stay those of the loops to jam. Returns the headers of those
/// for which it has failed, and if there are any, the function must be thrown away.
pub fn version(func: &mut Function, rounds: &mut Rounds, headers: &[Block]) -> Vec<Block> {
    let loops = func.loops();
    let (mut nests, mut failed) = (Vec::new(), Vec::new());
    for &header in headers {
        match loops.headed_by(header).and_then(|id| Nest::of(func, &loops, id).ok()) {
            Some(nest) => nests.push(nest),
            None => failed.push(header),
        }
    }
    let ids: Vec<Loop> = nests.iter().map(|nest| nest.loops[0]).collect();
    rounds.edit(func, &loops, &ids, |func| {
        let mut all = add_guards(func, &loops, nests);
        compare_offsets(func, &mut all);
        hoist_invariants(func, &loops, &mut all);
        take_steps(func, &mut all);
        failed.extend(check_hoisted_loads(func, &mut all));
    });
    failed
}

fn add_guards(func: &mut Function, loops: &LoopForest, nests: Vec<Nest>) -> Vec<Versioned> {
    let mut evolution = ScalarEvolution::new(func);
    let ends: Vec<bool> = nests.iter().map(|nest| nest.inner_loops_end(func, &mut evolution)).collect();
    let add_guard = |(nest, inner_loops_end): (Nest, bool)| {
        let mut steps = Vec::new();
        for &id in nest.loops.iter().rev() {
            steps.extend(loops.exiting_blocks(func, id).take(EXIT_BUDGET).map(|exiting| Step::CountExit { exiting }));
            steps.extend((id != nest.loops[0]).then(|| Step::ComputeExitValues { header: loops.header(id) }));
        }
        steps.reverse();
        let (guard, fallback) = Guard::around(func, &nest.shape);
        let copy_of = |(old, is_innermost)| (fallback.body.block(old), is_innermost);
        leave_as_remainder(
            func,
            fallback.header,
            &nest.inner_loops(loops).into_iter().map(copy_of).collect::<Vec<_>>(),
        );
        Versioned { nest, guard, inner_loops_end, steps, pairs: Vec::new(), is_simpler: false }
    };
    nests.into_iter().zip(ends).map(add_guard).collect()
}

fn compare_offsets(func: &mut Function, all: &mut [Versioned]) {
    let mut evolution = ScalarEvolution::new(func);
    for versioned in all {
        for end in versioned.nest.segment_ends() {
            versioned.is_simpler |= induction::compare_offsets(func, &mut evolution, end).is_some();
        }
    }
}

fn hoist_invariants(func: &mut Function, loops: &LoopForest, all: &mut [Versioned]) {
    let (alias, dominators, current) = (AliasAnalysis::new(func), func.dominators(), func.loops());
    let writers_of = |Versioned { nest, .. }: &Versioned| {
        let id = current.headed_by(nest.shape.header).expect("a guard leaves its loop as it is");
        hoist::writers_of_loads(func, &alias, nest, id)
    };
    let (writers, mut decided): (Vec<_>, _) = (all.iter().map(writers_of).collect(), Vec::new());
    for (Versioned { nest, guard, inner_loops_end, pairs, is_simpler, .. }, writers) in all.iter_mut().zip(writers) {
        let hoisted = hoist::run(func, (loops, &dominators), nest, writers, guard, *inner_loops_end);
        *is_simpler |= hoisted.has_load || !hoisted.decided.is_empty();
        *pairs = hoisted.pairs;
        decided.extend(hoisted.decided);
    }
    decided.into_iter().for_each(|edge| take_always(func, edge));
    func.remove_unreachable_blocks();
}

/// Each step may need what the one before has found, so each gets a new analysis.
fn take_steps(func: &mut Function, all: &mut [Versioned]) {
    while all.iter().any(|versioned| !versioned.steps.is_empty()) {
        let mut evolution = ScalarEvolution::new(func);
        for Versioned { nest, guard, steps, is_simpler, .. } in &mut *all {
            *is_simpler |= match steps.pop() {
                Some(Step::CountExit { exiting }) => {
                    induction::count_exit(func, &mut evolution, exiting, nest.shape.header, guard).is_some()
                }
                Some(Step::ComputeExitValues { header }) => {
                    induction::compute_exit_values(func, &mut evolution, header)
                }
                None => false,
            };
        }
    }
}

/// Completes the guards, and returns the headers of the nests that have gained nothing or cannot be checked.
fn check_hoisted_loads(func: &mut Function, all: &mut [Versioned]) -> Vec<Block> {
    let (mut evolution, alias) = (ScalarEvolution::new(func), AliasAnalysis::new(func));
    let loops = evolution.loops().clone();
    for &id in all.iter().flat_map(|it| loops.headed_by(it.nest.shape.header)).collect::<Vec<_>>().iter() {
        loops.blocks(id).iter().filter_map(|&it| loops.headed_by(it)).for_each(|it| evolution.allow_interruption(it));
    }
    let mut check = |versioned: &Versioned| {
        let nest = loops.headed_by(versioned.nest.shape.header).filter(|_| versioned.is_simpler)?;
        let (mut checks, at) = (Checks::default(), versioned.guard.end(func));
        let mut dependences = Dependences { func, evolution: &mut evolution, alias: &alias, nest };
        for &(writer, load) in versioned.pairs.iter().filter(|it| func.has_inst(it.0.inst) && func.has_inst(it.1)) {
            checks.require(&mut dependences, writer, load.into(), &[]).ok()?;
        }
        checks.compute(func, &mut evolution, at)
    };
    let (outcomes, mut failed): (Vec<_>, _) = (all.iter().map(&mut check).collect(), Vec::new());
    for (versioned, outcome) in all.iter_mut().zip(outcomes) {
        match outcome {
            Some(allowed) => allowed.into_iter().for_each(|allowed| versioned.guard.require(func, allowed, true)),
            None => failed.push(versioned.nest.shape.header),
        }
    }
    failed
}
