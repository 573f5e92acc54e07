//! `loop-nest`: gives each nest the schedule that the cost model likes best, if that is a clear gain.

use backedge_ir::{AttachmentKind, Attr, Block, Function, Intrinsic, Loop, Transform, Type};
use backedge_nest::obstacle::{Obstacle, Refusal};
use backedge_nest::plan::{Freedom, Outcome, Target, plan};
use backedge_nest::print::Printer;
use backedge_nest::storage::MAX_STACK_BYTES;

use super::{Snapshot, location, remark, replace_all};
use crate::context::{Context, RemarkKind};
use crate::utils::emit::{Emittable, Emitted};

/// What is said of a nest once its size is known.
struct Account {
    summary: String,
    explanation: Option<String>,
}

pub fn run(func: &mut Function, cx: &mut Context) {
    let loops = func.loops();
    let (snapshot, target, mut refusals) = (Snapshot::new(func, &loops), target(func, cx), Vec::new());
    let plans = snapshot.outermost_first(|id| {
        (!snapshot.is_innermost(id)).then_some(())?;
        let outcome = target.clone().map_err(Refusal::from).and_then(|target| attempt(&snapshot, cx, &target, id));
        outcome.map_err(|refusal| refusals.push((id, refusal))).ok()
    });
    if cx.settings.explain_nests || cx.wants(RemarkKind::Missed) {
        report_refusals(&snapshot, cx, refusals, plans.iter().map(|it| it.0));
    }
    replace_all(func, &loops, plans, ".nest", |func, tree, account, emitted| {
        let header = tree.nest.blocks[0];
        cx.count("nests transformed", 1);
        remark(func, cx, header, RemarkKind::Passed, "Transformed", || account.summary.clone());
        if let Some(explanation) = account.explanation {
            let old_size: usize = tree.nest.blocks.iter().map(|&block| func.insts(block).count()).sum();
            let (new_size, stack) = (emitted.instruction_count, tree.storage.stack_bytes(func.module));
            let growth =
                format!("{new_size} instructions beside the {old_size} of the old nest, and {stack} bytes of stack");
            explain(func, cx, header, &format!("{}\n{explanation}  size: {growth}", account.summary));
        }
        keep_leftovers_small(func, emitted);
        if cx.settings.mark_nests && emitted.has_fallback {
            mark_extent(func, emitted);
        }
    });
}

fn target(func: &Function, cx: &Context) -> Result<Target, Obstacle> {
    if [Attr::OptSize, Attr::MinSize, Attr::Cold].into_iter().any(|attr| func.has_attr(attr)) {
        return Err(Obstacle::SizeMatters);
    } else if Attr::SANITIZERS.into_iter().any(|attr| func.has_attr(attr)) {
        return Err(Obstacle::Sanitized);
    }
    Target::of(func, cx.settings.processor).ok_or(Obstacle::UnknownTarget)
}

fn attempt(snapshot: &Snapshot, cx: &Context, target: &Target, id: Loop) -> Result<(Emittable, Account), Refusal> {
    let (func, nest) = (snapshot.func, snapshot.lift_unpinned(&[id], None)?);
    let Outcome::Planned(plan) = plan(func, target, &nest, Freedom::All { stack_bytes: MAX_STACK_BYTES })? else {
        return Err(Obstacle::NotProfitable.into());
    };
    let tree = Emittable::new(func, plan.nest)?;
    let explanation = cx.settings.explain_nests.then(|| {
        let printer = Printer { func, names: snapshot.names(), nest: &tree.nest, shows_leftovers: false };
        let tests: String = printer.guard(&tree.magnitudes).iter().map(|test| format!("  guard: {test}\n")).collect();
        printer.tree() + &tests
    });
    Ok((tree, Account { summary: format!("the nest is {}", plan.summary), explanation }))
}

/// Of a nest in which nothing has changed, only the outermost loop gives its reason.
fn report_refusals(
    snapshot: &Snapshot,
    cx: &mut Context,
    refusals: Vec<(Loop, Refusal)>,
    changed: impl Iterator<Item = Loop>,
) {
    let Snapshot { func, loops, .. } = *snapshot;
    let partly_changed: rustc_hash::FxHashSet<Loop> =
        changed.flat_map(|id| loops.enclosing(loops.header(id))).collect();
    for (id, refusal) in refusals {
        if partly_changed.contains(&id) || loops.parent(id).is_some_and(|parent| !partly_changed.contains(&parent)) {
            continue;
        }
        let (header, obstacle) = (loops.header(id), snapshot.explain(refusal));
        let message = format!("the nest is left as it is: {obstacle}");
        if cx.settings.explain_nests {
            explain(
                func,
                cx,
                header,
                &obstacle.advice().map_or(message.clone(), |advice| format!("{message}\n  try: {advice}")),
            );
        }
        remark(func, cx, header, RemarkKind::Missed, "NotTransformed", || message);
    }
}

fn explain(func: &Function, cx: &mut Context, header: Block, text: &str) {
    let place = location(func, header).map(|location| format!("{location}: ")).unwrap_or_default();
    let explanation = format!("{place}in function '{}': {text}\n", func.name());
    cx.report.log += &explanation;
    cx.report.explanations.push(explanation);
}

/// LLVM cannot tell how seldom they run, and would unroll and vectorize them.
fn keep_leftovers_small(func: &mut Function, emitted: &Emitted) {
    for new in emitted.loops.iter().filter(|it| it.is_innermost && (it.is_short || it.is_in_leftover)) {
        func.add_hint(new.header, Transform::Unroll.never().node(func.module));
        if new.is_short {
            func.add_hint(new.header, Transform::Vectorize.never().node(func.module));
        }
    }
}

/// The marks cost no code, and the plug-in's `outline.h` takes them off.
fn mark_extent(func: &mut Function, emitted: &Emitted) {
    let [first, last] = emitted.extent;
    for (at, kind) in [(func.first_inst(first), "backedge.nest.begin"), (func.terminator(last), "backedge.nest.end")] {
        let mark = func.before(at).intrinsic(Intrinsic::SideEffect, &[], Type::VOID, &[]);
        func.attach(mark, AttachmentKind::Unknown(func.module.symbol(kind.as_bytes())), Some(func.module.tuple([])));
    }
}
