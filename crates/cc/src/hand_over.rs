//! Making the loops that still have requests ready for LLVM's last step.

use backedge_analysis::scev::ScalarEvolution;
use backedge_ir::{
    Block, Factor, Function, Hints, Intrinsic, Loop, Md, MdOperand, Module, Op, Promise, Property, Request, Transform,
    Type,
};

use super::source_loops::{Shield, SourceLoop, SourceLoops, Verdict, untag};

/// Holds what our own passes must not see.
const HELD_BACK: &str = "backedge.held_back";
/// LLVM's largest budget for unrolling unasked is 1,200 instructions, and an iteration has several.
const MOST_UNROLLED_UNASKED: u64 = 400;

/// Whether LLVM is asked to make something of the loop, and so must get to see it.
fn has_work_for_llvm(source: &SourceLoop) -> bool {
    source.asked.iter().any(|asked| {
        matches!(
            asked.request,
            Request::Vectorize(true) | Request::Width { .. } | Request::Interleave(2..) | Request::Distribute(true)
        )
    })
}

/// A loop that is to be vectorized and unrolled is vectorized first, so its unrolling is left to LLVM. So is that of a
/// loop that must stay scalar, whose copies LLVM would otherwise pack into vectors.
pub fn holding_back(module: &Module, source: &SourceLoop, properties: Vec<Md>) -> Vec<Md> {
    let comes_later = |&property: &Md| {
        let unrolls = matches!(
            Property::of(module, property),
            Property::Request(Request::Unroll(Factor::Any | Factor::Count(_)))
        );
        unrolls && (has_work_for_llvm(source) || source.asked.iter().any(|it| it.request == Request::Vectorize(false)))
    };
    let (later, mut now): (Vec<Md>, Vec<Md>) = properties.into_iter().partition(comes_later);
    now.extend(later.into_iter().map(|it| module.tuple([module.md_string(HELD_BACK), MdOperand::Node(it)])));
    now
}

pub fn prepare(func: &mut Function, loops: &mut SourceLoops) {
    func.lift_edge_data();
    let (module, forest) = (func.module, func.loops());
    let (mut evolution, mut fragile, mut fences) = (ScalarEvolution::new(func), Vec::new(), Vec::new());
    for id in forest.all() {
        let header = forest.header(id);
        let Some((number, hints)) = untag(module, func.loop_hints(header)) else { continue };
        let source = &mut loops.hinted[number];
        let mut hints = fit_to_length(module, source, &hints, evolution.count(func, id).max);
        if source.is_near_endless_loop && has_work_for_llvm(source) {
            // The vectorizer may need the promise. It cannot spread if nothing is folded into the loop's latch.
            fences.extend(forest.unique_exit_blocks(func, id));
        } else if source.is_near_endless_loop {
            hints = hints.without_promise(module, Promise::MustProgress);
        }

        let remaining = hints.requests(module);
        source.is_innermost |= forest.children(id).is_empty();
        source.asked.iter_mut().for_each(|asked| asked.is_handed_over |= remaining.contains(&asked.request));
        if !remaining.is_empty() {
            let latches = |id: Loop| forest.latches(func, id);
            let of_parent = |parent| latches(parent).into_iter().chain([forest.header(parent)]);
            fragile.extend(latches(id).into_iter().chain(forest.parent(id).into_iter().flat_map(of_parent)));
        }
        func.overrule_hints(header, hints);
    }
    for at in fences.into_iter().filter_map(|block| func.first_insertion_point(block)).collect::<Vec<_>>() {
        func.before(at).intrinsic(Intrinsic::SideEffect, &[], Type::VOID, &[]);
    }
    fragile.into_iter().for_each(|block| keep_from_folding(func, block));
}

/// The hints for a loop that takes its back edge at most this often.
fn fit_to_length(module: &Module, source: &mut SourceLoop, hints: &Hints, most: Option<u64>) -> Hints {
    let most = most.filter(|&most| most < MOST_UNROLLED_UNASKED);
    source.is_short |= most.is_some();
    let is_too_short = most.is_some_and(|most| refuse_if_wider(source, most + 1));
    let hints = hints.without(module, |it| is_too_short && it.transform() == Some(Transform::Vectorize));
    final_hints(module, source, &hints, most.is_some() && !is_too_short)
}

/// LLVM would make a vector loop that never runs, and report success.
fn refuse_if_wider(source: &mut SourceLoop, iterations: u64) -> bool {
    let factor = |request: &Request| match *request {
        Request::Width { lanes: factor, .. } | Request::Interleave(factor) => factor,
        Request::Predicate(true) => 0,
        _ => 1,
    };
    let needed = source.asked.iter().fold(1_u64, |all, asked| all.saturating_mul(factor(&asked.request)));
    for asked in source.asked.iter_mut().filter(|asked| needed > iterations && factor(&asked.request) > 1) {
        asked.record(Verdict::Refused(format!("it runs at most {iterations} times, and one step would take {needed}")));
    }
    needed > iterations
}

fn final_hints(module: &Module, source: &mut SourceLoop, hints: &Hints, is_short: bool) -> Hints {
    let is_refused_unroll = source
        .asked
        .iter()
        .any(|asked| matches!((&asked.request, &asked.verdict), (Request::Unroll(_), Verdict::Refused(_))));
    // What we have refused, LLVM would do by halves or hold other passes back for.
    let is_dropped = |property: &Property| match property {
        Property::Request(Request::Other(name)) => name == HELD_BACK,
        Property::Request(request) if request.unrolls() => is_refused_unroll,
        _ => property.transform() == Some(Transform::Jam),
    };
    let held_back = hints.find(module, HELD_BACK).and_then(|it| module.md_operands(it)[1].node());
    let mut hints = held_back.into_iter().fold(hints.without(module, is_dropped), Hints::with);
    let needs_shield = is_short && has_work_for_llvm(source) && source.shield != Shield::InVain;
    if needs_shield && !hints.properties(module).any(|it| it.1.transform() == Some(Transform::Unroll)) {
        source.shield = Shield::Raised;
        hints = hints.with(Transform::Unroll.never().node(module));
    }
    hints
}

/// LLVM folds an empty latch or header into its neighbours, and then two loops share a branch or one is split in two.
/// This call keeps it from being empty, stops no vectorizer, and gives no code.
fn keep_from_folding(func: &mut Function, block: Block) {
    if func.op(func.first_non_phi(block)) == Op::Jump {
        func.at_end(block).intrinsic(Intrinsic::SideEffect, &[], Type::VOID, &[]);
    }
}
