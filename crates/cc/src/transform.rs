//! Putting a function's requests back on its loops, and carrying out those that are ours.

use backedge_analysis::scev::ScalarEvolution;
use backedge_driver::{Pipeline, optimize_function};
use backedge_ir::{Factor, Function, Hints, Md, Module, Property, PropertyKind, Request, Transform};
use backedge_passes::context::Verdict as PassVerdict;
use backedge_text::Writer;

use super::markers::{self, Fate, Marker};
use super::source_loops::{Asked, SourceLoops, Verdict, tag, untag};
use super::{Retreat, hand_over};

/// This does to each loop's control flow what LLVM would, since LLVM may drop hints in doing so.
const FIRST_PASSES: &str = "jump-threading,simplifycfg,loop-mssa(loop-rotate,licm),jump-threading,simplifycfg,\
    loop(indvars,loop-deletion)";

/// Unrolling a loop fully can make the bounds of those inside it constant, hence the repeats.
const FULL_UNROLLING: &str = "loop-unroll-full,sroa,early-cse<memssa>,simplifycfg,\
    loop(loop-deletion,loop-unroll-full),instsimplify,loop(loop-deletion,loop-unroll-full),simplifycfg";

/// The most instructions that a loop with no pragma is turned into for the sake of one inside it.
const MAX_OPENED_SIZE: u64 = 1000;

/// A loop with no request is left for LLVM, which knows the target.
const LAST_PASSES: &str =
    "loop(loop-unroll-and-jam,loop-unroll<full-unroll-max=0>),early-cse<memssa>,simplifycfg,loop-simplify";

pub fn run(func: &mut Function, writer: &Writer, loops: &mut SourceLoops) -> Result<(), Retreat> {
    let markers = markers::take_all(func);
    if !markers.is_empty() {
        markers.into_iter().for_each(|marker| restore(func, marker, loops));
        run_passes(FIRST_PASSES, func, writer, loops)?;
        open_short_outer_loops(func, loops);
        run_passes(FULL_UNROLLING, func, writer, loops)?;
        unroll_emptied_nests(func, loops);
        run_passes(LAST_PASSES, func, writer, loops)?;
        hand_over::prepare(func, loops);
    }
    func.lower_edge_data();
    Ok(())
}

fn restore(func: &mut Function, marker: Marker, loops: &mut SourceLoops) {
    let (module, source) = (func.module, &mut loops.hinted[marker.number]);
    match marker.fate {
        Fate::Gone => {}
        Fate::Lost => source.leave_alone("LLVM has changed it into something that is not one loop"),
        Fate::Alive { header, properties, start } => {
            let start = start.map(|start| module.at_column(start, source.remark_column));
            let properties = hand_over::holding_back(module, source, properties);
            let all = start.into_iter().chain(properties).chain([tag(module, marker.number)]);
            func.overrule_hints(header, all.fold(Hints::EMPTY, Hints::with));
        }
    }
}

/// LLVM would unroll a short loop whose index may bound a loop that asks to be unrolled fully, and so meet that request.
fn open_short_outer_loops(func: &mut Function, loops: &SourceLoops) {
    func.lift_edge_data();
    let (module, forest, mut evolution) = (func.module, func.loops(), ScalarEvolution::new(func));
    for inner in forest.all() {
        let Some((number, _)) = untag(module, func.loop_hints(forest.header(inner))) else { continue };
        let wants_all = |asked: &Asked| matches!(asked.request, Request::Unroll(Factor::Any | Factor::Full));
        if !loops.hinted[number].asked.iter().any(wants_all) {
            continue;
        }
        let count = evolution.count(func, inner).exact;
        for outer in forest.enclosing(forest.header(inner)).skip(1) {
            let (header, trips) = (forest.header(outer), evolution.count(func, outer).max);
            let size = forest.blocks(outer).iter().flat_map(|&block| func.insts(block)).take(MAX_OPENED_SIZE as usize);
            let is_small = trips.is_some_and(|trips| trips.saturating_mul(size.count() as u64) < MAX_OPENED_SIZE);
            let may_bound_it = count.is_none_or(|count| !evolution.is_invariant(count, outer));
            if is_small && may_bound_it && !func.loop_hints(header).has_request(module) {
                let request = Request::Unroll(Factor::Full).node(module);
                func.overrule_hints(header, func.loop_hints(header).clone().with(request));
            }
        }
    }
}

/// Where the inner loop has been unrolled away or has become a `memset`, to unroll the outer one is to jam it.
fn unroll_emptied_nests(func: &mut Function, loops: &SourceLoops) {
    func.lift_edge_data();
    let (module, forest) = (func.module, func.loops());
    for header in forest.all().filter(|&id| forest.children(id).is_empty()).map(|id| forest.header(id)) {
        let hints = func.loop_hints(header);
        let Some(source) = untag(module, hints).map(|(number, _)| &loops.hinted[number]) else { continue };
        let count = match source.asked.iter().map(|asked| &asked.request).collect::<Vec<_>>()[..] {
            [Request::Jam(Factor::Count(count))] => *count,
            [Request::Jam(Factor::Any)] => backedge_passes::pragmas::jam::DEFAULT_COUNT.into(),
            _ => continue,
        };
        if source.was_nest {
            let others = hints.without(module, |it| matches!(it.transform(), Some(Transform::Unroll | Transform::Jam)));
            let request = Request::Unroll(Factor::Count(count)).node(module);
            func.overrule_hints(header, others.with(request));
        }
    }
}

/// Runs the passes, and records what they say of each request.
fn run_passes(passes: &str, func: &mut Function, writer: &Writer, loops: &mut SourceLoops) -> Result<(), Retreat> {
    // A verdict is about a loop's id, so each loop must have one.
    func.lower_edge_data();
    func.lift_edge_data();
    let (module, forest) = (func.module, func.loops());
    let tagged = forest.all().filter_map(|id| untag(module, func.loop_hints(forest.header(id))));
    let tagged: Vec<(usize, Hints)> = tagged.collect();

    let report = optimize_function(func, writer, &passes.parse::<Pipeline>().map_err(Retreat)?);
    if report.failed {
        return Err(Retreat(report.log.lines().last().unwrap_or_default().to_owned()));
    }
    for (number, hints) in tagged {
        for property in hints.of_kind(module, PropertyKind::Request) {
            if let Some(outcome) = report.verdicts.get(hints.origin(), property) {
                record(module, loops, number, property, outcome);
            }
        }
    }
    Ok(())
}

fn record(module: &Module, loops: &mut SourceLoops, number: usize, property: Md, outcome: &PassVerdict) {
    let verdict = match outcome {
        PassVerdict::Applied(deed) => Verdict::Applied(deed.to_string()),
        // Our warning says what was not done, so only the reason is wanted.
        PassVerdict::Refused(_, obstacle) => Verdict::Refused(obstacle.to_string()),
        PassVerdict::Shortfall(..) => Verdict::Refused(outcome.to_string()),
    };
    let Property::Request(request) = Property::of(module, property) else { return };
    let stands_for_jam = matches!(request, Request::Unroll(Factor::Count(_)));
    match &mut loops.hinted[number].asked[..] {
        [only] if stands_for_jam => only.record(verdict),
        all => all.iter_mut().filter(|it| it.request == request).for_each(|it| it.record(verdict.clone())),
    }
}
