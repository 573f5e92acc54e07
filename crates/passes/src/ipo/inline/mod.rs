//! `inline` and `always-inline`: replace calls with the bodies of their callees.
//!
//! The editor makes the copy, and sees to hints, facts and debug info. This pass chooses the calls, by the `cost` of what
//! would be left of the callee with these arguments, and keeps what `noalias` said as `scopes`.
//!
//! Callees have been optimized before their callers, so a call inside a copy has been weighed once already. It is weighed
//! again only where inlining has told something new of it. That, and the limits below, bound the work on recursive code
//! and on long chains of calls.

mod cost;
mod heat;
mod scopes;

use backedge_ir::{Attr, Function, InlineObstacle, InlinePlan, InlineTraits, Inst, Op, Type, Value};
use cost::Estimate;
use heat::Heat;
use scopes::ArgumentScopes;

use super::Callees;
use super::callees::Callee;
use crate::context::Context;

pub const OPTIONS: &[&str] = &["only-mandatory", "threshold="];

/// In the units of `cost`, where an instruction is five.
const DEFAULT_THRESHOLD: i64 = 225;
const HINTED_THRESHOLD: i64 = 325;
const COLD_THRESHOLD: i64 = 45;
const SIZE_THRESHOLD: i64 = 50;
const MIN_SIZE_THRESHOLD: i64 = 5;
/// What is added for the only call of a local function, which then goes.
const LAST_CALL_BONUS: i64 = 15_000;
/// A callee that holds this many levels of inlined code gets no such bonus. A chain would take quadratic time.
const MAX_BONUS_DEPTH: u32 = 12;
/// Past this many levels not even `alwaysinline` is obeyed.
const MAX_DEPTH: u32 = 500;
/// How often a call that inlining has brought may bring another.
const MAX_GENERATIONS: u8 = 6;
/// No function grows past this many instructions by our choice, or by the user's.
const MAX_CHOSEN_SIZE: usize = 30_000;
const MAX_DEMANDED_SIZE: usize = 2_000_000;
/// The bytes of stack that a callee may add to a function which is recursive.
const MAX_RECURSIVE_FRAME: u64 = 1024;

/// What is true of a callee at all its calls.
pub(super) struct Summary {
    traits: InlineTraits,
    /// `None` if it allocates as it runs, or asks where its frame is.
    frame_bytes: Option<u64>,
    scopes: Option<ArgumentScopes>,
}

impl Summary {
    fn of(func: &Function) -> Self {
        Self { traits: InlineTraits::of(func), frame_bytes: cost::frame_bytes(func), scopes: None }
    }
}

/// A guess, from before the function is optimized, at whether its callers will want it.
pub(super) fn may_be_inlined(func: &Function, uses: usize) -> bool {
    const SMALL: usize = 120;
    !func.has_attr(Attr::NoInline) && (func.inst_count() <= SMALL || (uses == 1 && func.global().is_local()))
}

#[derive(Clone, Copy)]
struct Site {
    call: Inst,
    heat: Heat,
    generation: u8,
}

enum Refusal {
    Obstacle(InlineObstacle),
    Costly { threshold: i64 },
    Frame,
    CallerTooLarge,
    TooDeep,
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Obstacle(obstacle) => obstacle.fmt(f),
            Self::Costly { threshold } => write!(f, "it costs more than {threshold}"),
            Self::Frame => f.write_str("its stack frame is large or not fixed"),
            Self::CallerTooLarge => f.write_str("the caller has grown too large"),
            Self::TooDeep => write!(f, "it holds {MAX_DEPTH} levels of inlined calls"),
        }
    }
}

pub fn run<'m>(func: &mut Function<'m>, callees: &Callees<'m>, cx: &mut Context) {
    let threshold = cx.number("threshold").map_or(DEFAULT_THRESHOLD, |it| it.min(1 << 30) as i64);
    inline_calls(func, callees, cx, Some(threshold).filter(|_| cx.flag("only-mandatory") != Some(true)));
}

pub fn run_always<'m>(func: &mut Function<'m>, callees: &Callees<'m>, cx: &mut Context) {
    inline_calls(func, callees, cx, None);
}

/// With no threshold, only the calls that must be.
fn inline_calls<'m>(func: &mut Function<'m>, callees: &Callees<'m>, cx: &mut Context, threshold: Option<i64>) {
    let is_candidate = |func: &Function, inst| {
        let call = func.call(inst).filter(|call| call.target.is_some_and(|(_, header)| header.body.is_some()));
        call.is_some_and(|call| threshold.is_some() || call.has(Attr::AlwaysInline))
    };
    let calls: Vec<Inst> = func.all_insts().filter(|&inst| is_candidate(func, inst)).collect();
    if calls.is_empty() {
        return;
    }
    let (heats, cfg_version) = (Heat::of_blocks(func), func.cfg_version());
    // The last comes first, so that each split of a block moves only what lies between two calls.
    let mut sites: Vec<Site> =
        calls.into_iter().map(|call| Site { call, heat: heats[func.block_of(call)], generation: 0 }).collect();
    let mut exception_type = func.exception_type();
    while let Some(site) = sites.pop() {
        let Some(call) = func.has_inst(site.call).then(|| func.call(site.call)).flatten() else { continue };
        let Some(mut callee) = call.target.and_then(|(id, _)| callees.get(id)) else { continue };
        let name = || func.module.identifier_text(func.module.global_name(call.target.expect("it is known").0));
        let must = call.has(Attr::AlwaysInline) && !func.module.has_attr(call.site.attributes.function, Attr::NoInline);
        match decide(func, site, exception_type, &mut callee, callees, threshold.filter(|_| !must), must) {
            Ok(estimate) => {
                cx.passed(func, site.call, "Inlined", || {
                    format!("inlined '{}', at a cost of {}", name(), estimate.cost)
                });
                cx.count("calls inlined", 1);
                callees.deepen(func, callees.depth(&callee.func) + 1);
                exception_type = exception_type.or(callee.summary.as_ref().and_then(|it| it.traits.exception_type()));
                let brought = apply(func, site, &mut callee, estimate);
                sites.extend(
                    brought.into_iter().filter(|it| it.generation <= MAX_GENERATIONS && is_candidate(func, it.call)),
                );
            }
            // The pass that runs last has the last word.
            Err(refusal) if must && threshold.is_none() => {
                let message = format!("'{}' is marked `alwaysinline` and is not inlined: {refusal}", name());
                cx.warn(func, func.source_location(site.call).as_ref(), message);
            }
            Err(refusal) => {
                cx.missed(func, site.call, "NotInlined", || format!("'{}' is not inlined: {refusal}", name()))
            }
        }
    }
    if func.cfg_version() != cfg_version {
        func.remove_unreachable_blocks();
    }
}

fn decide(
    func: &Function,
    site: Site,
    exception_type: Option<Type>,
    callee: &mut Callee,
    callees: &Callees,
    threshold: Option<i64>,
    must: bool,
) -> Result<Estimate, Refusal> {
    let (body, call) = (&callee.func, func.call(site.call).expect("a call"));
    if !must && (threshold.is_none() || call.has(Attr::NoInline)) {
        return Err(Refusal::Obstacle(InlineObstacle::NoInline));
    }
    let summary = callee.summary.get_or_insert_with(|| Summary::of(body));
    if let Some(obstacle) = func.obstacle_at_call(site.call, (body, &summary.traits), exception_type, must) {
        return Err(Refusal::Obstacle(obstacle));
    }
    if site.heat.unwinds_to_header && matches!(func.op(site.call), Op::Invoke(_)) {
        return Err(Refusal::Obstacle(InlineObstacle::PadHeadsLoop));
    }
    if callees.depth(body) >= MAX_DEPTH {
        return Err(Refusal::TooDeep);
    }
    let is_trivial = body.inst_count() <= call.argument_count() + 2;
    if func.inst_count() + body.inst_count() > if must { MAX_DEMANDED_SIZE } else { MAX_CHOSEN_SIZE } && !is_trivial {
        return Err(Refusal::CallerTooLarge);
    }
    let Some(base) = threshold else {
        return Ok(cost::estimate(func, site.call, body, i64::MAX / 2).expect("nothing costs that much"));
    };
    if summary.frame_bytes.is_none_or(|bytes| bytes > MAX_RECURSIVE_FRAME && callees.is_recursive(func)) {
        return Err(Refusal::Frame);
    }
    let is_copied_on = func.has_attr(Attr::AlwaysInline) && callees.uses(func) > 1;
    let is_last_call = body.global().is_local() && callees.uses(body) == 1 && site.generation == 0 && !is_copied_on;
    let bonus = if is_last_call && callees.depth(body) < MAX_BONUS_DEPTH { LAST_CALL_BONUS } else { 0 };
    let threshold = threshold_at(func, site, body, base) + bonus;
    cost::estimate(func, site.call, body, threshold).ok_or(Refusal::Costly { threshold })
}

fn threshold_at(func: &Function, site: Site, callee: &Function, base: i64) -> i64 {
    match () {
        () if site.heat.is_doomed => 0,
        () if func.has_attr(Attr::MinSize) => base.min(MIN_SIZE_THRESHOLD),
        () if site.heat.is_cold || callee.has_attr(Attr::Cold) => base.min(COLD_THRESHOLD),
        () if func.has_attr(Attr::OptSize) => base.min(SIZE_THRESHOLD),
        () if base < DEFAULT_THRESHOLD => base,
        () => {
            let own = if callee.has_attr(Attr::InlineHint) { base.max(HINTED_THRESHOLD) } else { base };
            if site.heat.may_repeat { own * 3 / 2 } else { own }
        }
    }
}

/// Returns the calls in the copy of which more is known than was in the callee.
fn apply<'m>(func: &mut Function<'m>, site: Site, callee: &mut Callee<'m>, estimate: Estimate) -> Vec<Site> {
    let (body, summary) = (&callee.func, callee.summary.as_mut().expect("it has been weighed"));
    let scopes = summary.scopes.get_or_insert_with(|| ArgumentScopes::of(body));
    let declared = scopes.declare(func, site.call, site.heat.may_repeat);
    let plan = InlinePlan { decided: estimate.decided, may_repeat: site.heat.may_repeat };
    let copies = func.inline_call(site.call, body, &plan);
    scopes.attach(func, &declared, &copies);
    for &(original, copy) in copies.iter().filter(|_| !estimate.constants.is_empty()) {
        // The branches that were left out rest on these, and an instruction that stayed might give another result.
        if let Some(&constant) = estimate.constants.get(&original) {
            func.replace(copy, constant);
        }
    }
    let is_telling =
        |value: Value| value.is_constant() || matches!(func.definition(value), Some((_, Op::Alloca { .. })));
    let has_news = |&&(original, copy): &&(Inst, Inst)| {
        let is_new = |(old, new): (Value, Value)| {
            is_telling(new) && !old.is_constant() && !matches!(body.definition(old), Some((_, Op::Alloca { .. })))
        };
        body.op(original).call_site().is_some()
            && func.has_inst(copy)
            && body.operands(original).zip(func.operands(copy)).any(is_new)
    };
    let heats = std::cell::LazyCell::new(|| Heat::of_blocks(body));
    let as_site = |&(original, call): &(Inst, Inst)| Site {
        call,
        heat: site.heat.within(heats[body.block_of(original)]),
        generation: site.generation + 1,
    };
    copies.iter().filter(has_news).filter(|it| func.intrinsic(it.1).is_none()).map(as_site).collect()
}
