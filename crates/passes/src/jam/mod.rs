//! `loop-unroll-and-jam`: runs several iterations of an outer loop through its inner loops together.
//!
//! Each outer iteration runs exactly its own instructions in its own order, so every result, floating-point sums
//! included, is the same bit for bit. Only the order between iterations changes. That is sound if the inner loops run
//! alike for all of them ([`nest`]), if each can start before the one before has ended ([`carried`]), and if no two
//! accesses that may overlap change places ([`order`]).
//!
//! The old nest stays behind the new one. It does the iterations that are left over, the group in which an early exit is
//! taken, and all of the work if a check at run time fails.

mod carried;
mod emit;
mod nest;
mod order;

use backedge_analysis::dependence::{Condition, Dependences};
use backedge_analysis::memory::AliasAnalysis;
use backedge_analysis::scev::{Expr, ScalarEvolution};
use backedge_ir::{BinaryOp, Function, Inst, IntPredicate, Loop, Op, Value};
use carried::{Carried, Probe};
use emit::Jam;
use nest::Nest;
use order::{Checks, Obstacle};

use crate::pipeline::Context;
use crate::unroll::MAX_REQUESTED_SIZE;
use crate::unroll::main_loop::{CountedExit, compute_before, counted_exits};
use crate::unroll::requests::{JAM, Request, has_plans};
use crate::unroll::rounds::Rounds;

/// The count where the choice is ours.
pub const DEFAULT_COUNT: u32 = 4;
/// The largest nest that is jammed unasked, in instructions.
const MAX_UNASKED_SIZE: u64 = 100;

pub fn run(func: &mut Function, cx: &mut Context) {
    let mut rounds = Rounds::default();
    loop {
        let loops = func.loops();
        let (mut analyses, is_asked_for_all) =
            (None, cx.settings.allow_unroll_and_jam || cx.settings.unroll_and_jam_count.is_some());
        let plans = rounds.plan(&loops, |id| {
            let (header, module) = (loops.header(id), func.module);
            let (hints, at) = (func.loop_hints(header).clone(), func.terminator(header));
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
            let plan = plan(func, evolution, alias, id, count);
            let message = match &plan {
                Ok(jam) if jam.allowed.is_some() => {
                    format!("jammed {} iterations, behind a check at run time", jam.count)
                }
                Ok(jam) => format!("jammed {} iterations", jam.count),
                Err(reason) => format!("the loop is not jammed: {reason}"),
            };
            if request != Request::None {
                cx.answer_request(func, &hints, JAM.0, if plan.is_ok() { Ok(&message) } else { Err(&message) });
            }
            if plan.is_ok() {
                cx.passed(func, at, "Jammed", || message)
            } else {
                cx.missed(func, at, "NotJammed", || message)
            }
            plan.ok()
        });
        if plans.is_empty() {
            return;
        }
        cx.count("nests jammed", plans.len());
        let edited: Vec<Loop> = plans.iter().map(|plan| plan.0).collect();
        rounds.edit(func, &loops, &edited, |func| plans.iter().for_each(|(_, jam)| jam.emit(func)));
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
    let nest = Nest::of(func, &loops, id)?;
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
    } else if !nest.loops[1..]
        .iter()
        .all(|&inner| evolution.count(func, inner).max.is_some() || evolution.must_progress(func, inner))
    {
        return Err("an inner loop may never end".into());
    }
    const UNCOUNTED: &str = "none of its exits has a count that is known before it starts";
    let (counted, _) = counted_exits(func, evolution, id).pop().ok_or(UNCOUNTED)?;
    let probe = Probe::of(func, &nest, nest.exits.iter().copied().filter(|&exit| exit != counted).collect())?;
    let carried = Carried::of(func, &nest)?;
    let checks = order::checks(&mut Dependences { func, evolution, alias, nest: id }, &nest, &probe, count);
    let Checks { conditions, apart } = checks.map_err(|obstacle| match obstacle {
        Obstacle::TooMany => "it has too many accesses to check".into(),
        Obstacle::Conflict(first, second) => {
            format!(
                "{} and, in a later iteration, {} may touch the same memory",
                name_access(func, first),
                name_access(func, second)
            )
        }
    })?;
    let at = func.terminator(nest.shape.entry.from);
    let allowed = check(func, evolution, &conditions, at)
        .ok_or("the check that its accesses need cannot be computed before it")?;
    let exit = CountedExit::prepare(func, evolution, id, &nest.shape).ok_or(UNCOUNTED)?;
    let inner_headers = nest.loops[1..].iter().map(|&inner| loops.header(inner)).collect();
    Ok(Jam { nest, carried, probe, count, exit, allowed, apart, inner_headers })
}

/// Whether the innermost loop loads from addresses that are the same in every outer iteration.
fn shares_a_load(func: &Function, evolution: &mut ScalarEvolution, nest: &Nest) -> bool {
    let (outer, inner) = (nest.loops[0], nest.loops[nest.loops.len() - 1]);
    nest.accesses.iter().filter(|&&access| matches!(func.op(access), Op::Load(_))).any(|&load| {
        let walk = evolution.of(func, func.operand(load, 0)).and_then(|address| evolution.as_affine(address, inner));
        walk.is_some_and(|walk| evolution.is_invariant(walk.start, outer) && evolution.is_invariant(walk.step, outer))
    })
}

/// Computes whether all conditions hold. `Some(None)` if there are none.
fn check(
    func: &mut Function,
    evolution: &mut ScalarEvolution,
    conditions: &[Condition],
    at: Inst,
) -> Option<Option<Value>> {
    let sides: Vec<Expr> = conditions.iter().flatten().flat_map(|&(left, right)| [left, right]).collect();
    let mut values = compute_before(func, evolution, &sides, at)?.into_iter();
    let mut builder = func.before(at);
    let mut all = None;
    for condition in conditions {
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

fn name_access(func: &Function, access: Inst) -> String {
    let (address, _) = func.accessed(access).expect("a load or a store");
    let place =
        func.location(access).and_then(|location| func.module.source_location(location)).filter(|place| place.line > 0);
    let kind = func.op(access).name();
    match (place, func.value_name(address)) {
        (Some(place), _) => format!("the {kind} at {place}"),
        (_, Some(name)) => format!("the {kind} through %{}", String::from_utf8_lossy(name.stem)),
        _ => format!("the {kind} through {}", backedge_text::LocalNames::new(func).value(func, address)),
    }
}
