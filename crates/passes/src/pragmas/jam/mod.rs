//! `loop-unroll-and-jam`: runs several iterations of an outer loop through its inner loops together.
//!
//! Each outer iteration runs exactly its own instructions in its own order, so every result, floating-point sums
//! included, is the same bit for bit. Only the order between iterations changes. That is sound if the inner loops run
//! alike for all of them ([`nest`]), if each can start before the one before has ended ([`carried`]), and if no two
//! accesses that may overlap change places ([`order`]).
//!
//! The old nest stays behind the new one. It does the iterations that are left over, the group in which an early exit is
//! taken, and all of the work if a check at run time fails.
//!
//! A nest that was asked for and cannot be jammed as it stands gets a second try, after [`specialize`].

mod calls;
mod carried;
mod emit;
mod nest;
mod order;
mod specialize;

use backedge_analysis::dependence::Dependences;
use backedge_analysis::memory::AliasAnalysis;
use backedge_analysis::scev::ScalarEvolution;
use backedge_ir::{Block, Function, Loop, Op};
use carried::{Carried, Probe};
use emit::Jam;
use nest::Nest;
use order::Checks;

use crate::context::Context;
use crate::pragmas::unroll::MAX_REQUESTED_SIZE;
use crate::pragmas::unroll::main_loop::{CountedExit, counted_exits};
use crate::pragmas::unroll::requests::{JAM, Request, has_plans};
use crate::pragmas::unroll::rounds::Rounds;

/// The count where the choice is ours.
pub const DEFAULT_COUNT: u32 = 4;
/// The largest nest that is jammed unasked, in instructions.
const MAX_UNASKED_SIZE: u64 = 100;
/// How many nests of one function get a second try, which takes a copy of the function.
const RETRY_BUDGET: u32 = 64;

enum Plan {
    Jam(Box<Jam>),
    /// With the count, and why the first try failed.
    Retry(Option<u32>, String),
}

pub fn run(func: &mut Function, cx: &mut Context) {
    let (mut rounds, mut retries) = (Rounds::default(), 0);
    loop {
        let loops = func.loops();
        let (mut analyses, is_asked_for_all) =
            (None, cx.settings.allow_unroll_and_jam || cx.settings.unroll_and_jam_count.is_some());
        let plans = rounds.plan(&loops, |id| {
            let (header, module) = (loops.header(id), func.module);
            let hints = func.loop_hints(header).clone();
            let request = JAM.request(module, &hints);
            let is_unplanned = |id| !has_plans(module, func.loop_hints(loops.header(id)));
            match request {
                Request::Disable => {
                    cx.answer_request(func, &hints, JAM.0, Ok("not jammed"));
                    return None;
                }
                Request::None if !is_asked_for_all || loops.children(id).is_empty() => return None,
                Request::None
                    if !loops.enclosing(header).chain(loops.children(id).iter().copied()).all(is_unplanned) =>
                {
                    return None;
                }
                _ => {}
            }
            let (evolution, alias) =
                analyses.get_or_insert_with(|| (ScalarEvolution::new(func), AliasAnalysis::new(func)));
            let count = match request {
                Request::Count(count) => Some(count),
                Request::None => cx.settings.unroll_and_jam_count,
                _ => Some(DEFAULT_COUNT),
            };
            match plan(func, evolution, alias, id, count) {
                Err(reason)
                    if request != Request::None && retries < RETRY_BUDGET && Nest::of(func, &loops, id).is_ok() =>
                {
                    retries += 1;
                    Some(Plan::Retry(count, reason))
                }
                plan => {
                    report(func, cx, header, plan.as_ref().map(|jam| (jam.count, jam.allowed.is_some())));
                    plan.ok().map(|jam| Plan::Jam(jam.into()))
                }
            }
        });
        if plans.is_empty() {
            return;
        }
        let jams = || plans.iter().filter_map(|(_, plan)| if let Plan::Jam(jam) = plan { Some(jam) } else { None });
        let edited: Vec<Loop> = jams().map(|jam| jam.nest.loops[0]).collect();
        if !edited.is_empty() {
            rounds.edit(func, &loops, &edited, |func| jams().for_each(|jam| jam.emit(func)));
        }
        for (id, plan) in &plans {
            if let Plan::Retry(count, reason) = plan {
                retry(func, cx, &mut rounds, loops.header(*id), *count, reason);
            }
        }
    }
}

/// Specializes the nest in a copy of the function, which is kept only if the nest can then be jammed.
fn retry(func: &mut Function, cx: &mut Context, rounds: &mut Rounds, header: Block, count: Option<u32>, reason: &str) {
    // Its neighbours' jams may have shown that it is never reached.
    if !func.has_block(header) {
        return;
    }
    let mut trial = func.clone();
    let specialized = specialize::specialize(&mut trial, rounds, header).filter(|()| trial.has_block(header));
    let loops = trial.loops();
    let outcome = specialized.and_then(|()| loops.headed_by(header)).ok_or(reason.to_owned()).and_then(|id| {
        let (mut evolution, alias) = (ScalarEvolution::new(&trial), AliasAnalysis::new(&trial));
        plan(&mut trial, &mut evolution, &alias, id, count)
    });
    report(func, cx, header, outcome.as_ref().map(|jam| (jam.count, true)));
    if let Ok(jam) = outcome {
        rounds.edit(&mut trial, &loops, &jam.nest.loops[..1], |func| jam.emit(func));
        *func = trial;
    }
}

/// The outcome is the count and whether there is a check, or the reason for a refusal.
fn report(func: &Function, cx: &mut Context, header: Block, outcome: Result<(u32, bool), &String>) {
    let (hints, at) = (func.loop_hints(header), func.terminator(header));
    let message = match outcome {
        Ok((count, true)) => format!("jammed {count} iterations, behind a check at run time"),
        Ok((count, false)) => format!("jammed {count} iterations"),
        Err(reason) => format!("the loop is not jammed: {reason}"),
    };
    if JAM.request(func.module, hints) != Request::None {
        cx.answer_request(func, hints, JAM.0, if outcome.is_ok() { Ok(&message) } else { Err(&message) });
    }
    if outcome.is_ok() {
        cx.count("nests jammed", 1);
        cx.passed(func, at, "Jammed", || message)
    } else {
        cx.missed(func, at, "NotJammed", || message)
    }
}

/// Adds the count and the checks to the preheader, and changes nothing else. With no `count`, the nest must look worth it.
fn plan(
    func: &mut Function,
    evolution: &mut ScalarEvolution,
    alias: &AliasAnalysis,
    id: Loop,
    count: Option<u32>,
) -> Result<Jam, String> {
    let loops = evolution.loops().clone();
    let mut nest = Nest::of(func, &loops, id)?;
    nest.keep_in_step(func, evolution, alias)?;
    if count.is_none() && (nest.shape.size > MAX_UNASKED_SIZE || !shares_a_load(func, evolution, &nest)) {
        return Err("it is large, or its iterations share no load".into());
    }
    let most =
        evolution.count(func, id).max.map_or(u32::MAX, |most| most.saturating_add(1).try_into().unwrap_or(u32::MAX));
    let count = count.unwrap_or(DEFAULT_COUNT).min(most);
    if count < 2 {
        return Err("there is only one iteration to jam".into());
    } else if u64::from(count) * nest.shape.size > MAX_REQUESTED_SIZE {
        return Err(format!(
            "{count} copies of its {} instructions would pass the limit of {MAX_REQUESTED_SIZE}",
            nest.shape.size
        ));
    } else if !nest.inner_loops_end(func, evolution) {
        return Err("an inner loop may never end".into());
    }
    const UNCOUNTED: &str = "none of its exits has a count that is known before it starts";
    let (counted, _) = counted_exits(func, evolution, id).pop().ok_or(UNCOUNTED)?;
    let probe = Probe::of(func, &nest, nest.exits.iter().copied().filter(|&exit| exit != counted).collect())?;
    let carried = Carried::of(func, &nest)?;
    let checks = Checks::of(&mut Dependences { func, evolution, alias, nest: id }, &nest, &probe, count)?;
    let at = func.terminator(nest.shape.entry.from);
    let allowed =
        checks.compute(func, evolution, at).ok_or("the check that its accesses need cannot be computed before it")?;
    let exit = CountedExit::prepare(func, evolution, id, &nest.shape).ok_or(UNCOUNTED)?;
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
