//! `loop-unroll-and-jam`: runs several iterations of an outer loop through its inner loops together.
//!
//! ```text
//! for i in 0..n              for i in (0..n - 1).step_by(2)
//!   A(i)                       A(i); A(i+1)
//!   for j in 0..m     =>       for j in 0..m
//!     B(i, j)                    B(i, j); B(i+1, j)
//!   C(i)                       C(i); C(i+1)
//!                            the old nest, from that i on
//! ```
//!
//! Each outer iteration runs exactly its own instructions in its own order, so every result, floating-point sums
//! included, is the same bit for bit. Only the order between iterations changes. That is sound if the inner loops run
//! alike for all of them ([`nest`]), if each can start before the one before has ended ([`carried`]), and if no two
//! accesses that may overlap change places ([`order`]).
//!
//! The old nest stays behind the new one. It does the iterations that are left over, the group in which an early exit is
//! taken, and all of the work if a check at run time fails.
//!
//! A nest that was asked for and cannot be jammed as it stands gets a second try, behind a guard ([`version`]).

mod calls;
mod carried;
mod emit;
mod nest;
mod order;
mod version;

use backedge_analysis::dependence::Dependences;
use backedge_analysis::memory::AliasAnalysis;
use backedge_analysis::scev::ScalarEvolution;
use backedge_ir::{Block, Factor, Function, Loop, LoopForest, Op, Transform};
use carried::{Carried, Probe};
use emit::Jam;
use nest::Nest;
use order::Checks;
use rustc_hash::FxHashSet;

use crate::context::{Context, Deed, Obstacle, Verdict};
use crate::utils::loops::MAX_REQUESTED_SIZE;
use crate::utils::loops::remainder::{CountedExit, counted_exits};
use crate::utils::loops::rounds::Rounds;

/// The count where the choice is ours.
pub const DEFAULT_COUNT: u32 = 4;
/// The largest nest that is jammed unasked, in instructions.
const MAX_UNASKED_SIZE: u64 = 100;
/// How many copies of the function one round makes. The second has only the nests that the first could version and jam.
const TRIAL_BUDGET: usize = 3;

enum Plan {
    Jam(Box<Jam>),
    Retry(Retry),
}

struct Retry {
    header: Block,
    count: Option<u32>,
    /// Why the nest cannot be jammed as it stands.
    obstacle: Obstacle,
}

pub fn run(func: &mut Function, cx: &mut Context) {
    let mut rounds = Rounds::default();
    loop {
        let (loops, mut analyses) = (func.loops(), None);
        let plans = rounds.plan(&loops, |id| {
            let header = loops.header(id);
            let request = func.loop_hints(header).factor(func.module, Transform::Jam);
            let count = match request {
                Some(Factor::Never) => {
                    cx.answer_request(func, func.loop_hints(header), &Verdict::Applied(Deed::Withheld(Transform::Jam)));
                    return None;
                }
                Some(Factor::Count(count)) => Some(count.try_into().unwrap_or(u32::MAX)),
                Some(Factor::Any | Factor::Full) => Some(DEFAULT_COUNT),
                None if may_jam_unasked(func, cx, &loops, id) => cx.settings.unroll_and_jam_count,
                None => return None,
            };
            let (evolution, alias) =
                analyses.get_or_insert_with(|| (ScalarEvolution::new(func), AliasAnalysis::new(func)));
            match plan(func, evolution, alias, id, count) {
                Ok(jam) => {
                    let deed = Deed::Jammed { count: jam.count, is_guarded: jam.allowed.is_some() };
                    report(func, cx, header, Verdict::Applied(deed));
                    Some(Plan::Jam(jam.into()))
                }
                Err(obstacle) if request.is_some() && Nest::of(func, &loops, id).is_ok() => {
                    Some(Plan::Retry(Retry { header, count, obstacle }))
                }
                Err(obstacle) => {
                    report(func, cx, header, Verdict::Refused(Transform::Jam, obstacle));
                    None
                }
            }
        });
        if plans.is_empty() {
            return;
        }
        let (mut jams, mut retries) = (Vec::new(), Vec::new());
        for (_, plan) in plans {
            match plan {
                Plan::Jam(jam) => jams.push(*jam),
                Plan::Retry(retry) => retries.push(retry),
            }
        }
        emit_all(func, &mut rounds, &loops, &jams);
        // A neighbour's jam may have shown that a nest is never reached, or does not repeat.
        retries.retain(|retry| func.has_block(retry.header) && func.is_loop_header(retry.header));
        retry_all(func, cx, &mut rounds, retries);
    }
}

fn may_jam_unasked(func: &Function, cx: &Context, loops: &LoopForest, id: Loop) -> bool {
    let mut neighbours = loops.enclosing(loops.header(id)).chain(loops.children(id).iter().copied());
    (cx.settings.allow_unroll_and_jam || cx.settings.unroll_and_jam_count.is_some())
        && !loops.children(id).is_empty()
        && !neighbours.any(|id| func.loop_hints(loops.header(id)).has_plans(func.module))
}

fn emit_all(func: &mut Function, rounds: &mut Rounds, loops: &LoopForest, jams: &[Jam]) {
    let edited: Vec<Loop> = jams.iter().map(|jam| jam.nest.loops[0]).collect();
    if !edited.is_empty() {
        rounds.edit(func, loops, &edited, |func| jams.iter().for_each(|jam| jam.emit(func)));
    }
}

/// Versions the nests in a copy of the function, which is kept only if all of them can then be jammed.
fn retry_all(func: &mut Function, cx: &mut Context, rounds: &mut Rounds, mut retries: Vec<Retry>) {
    for _ in 0..TRIAL_BUDGET {
        if retries.is_empty() {
            return;
        }
        let mut trial = func.clone();
        let headers: Vec<Block> = retries.iter().map(|retry| retry.header).collect();
        let unversioned: FxHashSet<Block> = version::version(&mut trial, rounds, &headers).into_iter().collect();
        let (loops, mut evolution, alias) = (trial.loops(), ScalarEvolution::new(&trial), AliasAnalysis::new(&trial));
        let mut jams = Vec::new();
        retries.retain(|retry| {
            let id = loops.headed_by(retry.header).filter(|_| !unversioned.contains(&retry.header));
            let id = id.ok_or_else(|| retry.obstacle.clone());
            let outcome = id.and_then(|id| plan(&mut trial, &mut evolution, &alias, id, retry.count));
            let refuse = |obstacle| report(func, cx, retry.header, Verdict::Refused(Transform::Jam, obstacle));
            outcome.map(|jam| jams.push(jam)).map_err(refuse).is_ok()
        });
        if jams.len() == headers.len() {
            for (jam, header) in jams.iter().zip(headers) {
                report(func, cx, header, Verdict::Applied(Deed::Jammed { count: jam.count, is_guarded: true }));
            }
            emit_all(&mut trial, rounds, &loops, &jams);
            *func = trial;
            return;
        }
    }
    retries.into_iter().for_each(|it| report(func, cx, it.header, Verdict::Refused(Transform::Jam, it.obstacle)));
}

fn report(func: &Function, cx: &mut Context, header: Block, verdict: Verdict) {
    let (hints, at) = (func.loop_hints(header), func.terminator(header));
    if hints.factor(func.module, Transform::Jam).is_some() {
        cx.answer_request(func, hints, &verdict);
    }
    if verdict.is_met() {
        cx.count("nests jammed", 1);
        cx.passed(func, at, "Jammed", || verdict.to_string())
    } else {
        cx.missed(func, at, "NotJammed", || verdict.to_string())
    }
}

/// Adds the count and the checks to the preheader, and changes nothing else. With no `count`, the nest must look worth it.
fn plan(
    func: &mut Function,
    evolution: &mut ScalarEvolution,
    alias: &AliasAnalysis,
    id: Loop,
    count: Option<u32>,
) -> Result<Jam, Obstacle> {
    let loops = evolution.loops().clone();
    let mut nest = Nest::of(func, &loops, id)?;
    nest.keep_in_step(func, evolution, alias)?;
    if count.is_none() && (nest.shape.size > MAX_UNASKED_SIZE || !shares_a_load(func, evolution, &nest)) {
        return Err(Obstacle::NotProfitable);
    }
    let most =
        evolution.count(func, id).max.map_or(u32::MAX, |most| most.saturating_add(1).try_into().unwrap_or(u32::MAX));
    let count = count.unwrap_or(DEFAULT_COUNT).min(most);
    if count < 2 {
        return Err(Obstacle::SingleIteration);
    } else if u64::from(count) * nest.shape.size > MAX_REQUESTED_SIZE {
        return Err(Obstacle::TooManyCopies { count: count.into(), size: nest.shape.size, limit: MAX_REQUESTED_SIZE });
    } else if !nest.inner_loops_end(func, evolution) {
        return Err(Obstacle::InnerLoopMayNotEnd);
    }
    let (counted, _) = counted_exits(func, evolution, id).pop().ok_or(Obstacle::NoCountedExit)?;
    let probe = Probe::of(func, &nest, nest.exits.iter().copied().filter(|&exit| exit != counted).collect())?;
    let carried = Carried::of(func, &nest)?;
    let checks = Checks::of(&mut Dependences { func, evolution, alias, nest: id }, &nest, &probe, count)?;
    let at = func.terminator(nest.shape.entry.from);
    let allowed = checks.compute(func, evolution, at).ok_or(Obstacle::UncomputableCheck)?;
    let exit = CountedExit::prepare(func, evolution, id, &nest.shape).ok_or(Obstacle::NoCountedExit)?;
    let inner_loops = nest.inner_loops(&loops);
    Ok(Jam { nest, carried, probe, count, exit, allowed, apart: checks.apart, inner_loops })
}

/// Whether the deepest loop loads from addresses that are the same in every outer iteration.
fn shares_a_load(func: &Function, evolution: &mut ScalarEvolution, nest: &Nest) -> bool {
    let (outer, inner) = (nest.loops[0], nest.loops[nest.loops.len() - 1]);
    nest.accesses.iter().map(|access| access.inst).filter(|&inst| matches!(func.op(inst), Op::Load(_))).any(|load| {
        let walk = evolution.of(func, func.operand(load, 0)).and_then(|address| evolution.as_affine(address, inner));
        walk.is_some_and(|walk| evolution.is_invariant(walk.start, outer) && evolution.is_invariant(walk.step, outer))
    })
}
