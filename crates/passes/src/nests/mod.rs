//! The passes on whole loop nests. Each lifts a nest to its tree, transforms that, and emits it beside the old nest.

pub mod auto;
pub mod distribute;
pub mod fusion;
pub mod lanes;
pub mod reorder;

use std::cell::OnceCell;

use backedge_analysis::memory::AliasAnalysis;
use backedge_ir::{Block, Function, Loop, LoopForest, Promise, Property, Transform};
use backedge_nest::Nest;
use backedge_nest::lift::{Purpose, Source, lift};
use backedge_nest::obstacle::{Obstacle, Refusal};
use backedge_text::LocalNames;

use crate::context::{Context, RemarkKind};
pub use crate::utils::emit::{Emittable, Emitted};
use crate::utils::loops::rounds::Rounds;

/// A function as it is before any nest is changed. All are planned on it.
pub struct Snapshot<'a, 'm> {
    pub func: &'a Function<'m>,
    pub loops: &'a LoopForest,
    alias: OnceCell<AliasAnalysis>,
    names: OnceCell<LocalNames>,
}

impl<'a, 'm> Snapshot<'a, 'm> {
    pub fn new(func: &'a Function<'m>, loops: &'a LoopForest) -> Self {
        Self { func, loops, alias: OnceCell::new(), names: OnceCell::new() }
    }

    pub fn lift(&self, roots: &[Loop], purpose: Purpose) -> Result<Nest, Refusal> {
        let alias = self.alias.get_or_init(|| AliasAnalysis::new(self.func));
        lift(Source { func: self.func, loops: self.loops, alias }, roots, purpose)
    }

    /// Like [`lift`](Self::lift), unless a loop has a request for anything but `served`.
    fn lift_unpinned(&self, roots: &[Loop], served: Option<Transform>) -> Result<Nest, Refusal> {
        let is_pin =
            |(_, property): (_, Property)| property.is_pin() && (served.is_none() || property.transform() != served);
        let is_pinned = |id| self.func.loop_hints(self.loops.header(id)).properties(self.func.module).any(is_pin);
        let nest = self.lift(roots, Purpose::Transform)?;
        let mut inside = nest.blocks.iter().filter_map(|&block| self.loops.headed_by(block));
        let has_plans = |id| self.func.loop_hints(self.loops.header(id)).has_plans(self.func.module);
        match inside.any(is_pinned) || self.loops.enclosing(nest.entry.from).any(has_plans) {
            true => Err(Obstacle::Pinned.into()),
            false => Ok(nest),
        }
    }

    pub fn names(&self) -> &LocalNames {
        self.names.get_or_init(|| LocalNames::new(self.func))
    }

    pub fn explain(&self, refusal: Refusal) -> Obstacle {
        refusal.explain(self.func, self.names())
    }

    fn is_innermost(&self, id: Loop) -> bool {
        self.loops.children(id).is_empty()
    }

    /// Offers `plan` each loop, from the outside in, but none inside a loop for which it has a plan.
    pub fn outermost_first<T>(&self, mut plan: impl FnMut(Loop) -> Option<T>) -> Vec<(Loop, T)> {
        let (mut pending, mut plans): (Vec<Loop>, _) =
            (self.loops.outermost().iter().rev().copied().collect(), Vec::new());
        while let Some(id) = pending.pop() {
            match plan(id) {
                Some(plan) => plans.push((id, plan)),
                None => pending.extend(self.loops.children(id).iter().rev()),
            }
        }
        plans
    }

    /// Says what has come of a transformation that no pragma asked for.
    fn report<T>(&self, cx: &mut Context, id: Loop, words: &Words, outcome: Result<T, Refusal>) -> Option<T> {
        let header = self.loops.header(id);
        match &outcome {
            Ok(_) => {
                cx.count(words.statistic, 1);
                remark(self.func, cx, header, RemarkKind::Passed, words.names[0], || words.done.into());
            }
            Err(refusal) => {
                let message = || format!("the loop is not {}: {}", words.done, self.explain(refusal.clone()));
                remark(self.func, cx, header, RemarkKind::Missed, words.names[1], message);
            }
        }
        outcome.ok()
    }
}

/// How a pass speaks of its work.
struct Words {
    done: &'static str,
    /// Of the remarks for success and for failure.
    names: [&'static str; 2],
    statistic: &'static str,
}

/// A remark at the statement of the loop with this header.
fn remark(
    func: &Function,
    cx: &mut Context,
    header: Block,
    kind: RemarkKind,
    name: &'static str,
    message: impl FnOnce() -> String,
) {
    if cx.wants(kind) {
        cx.remark(kind, func, location(func, header), name, message());
    }
}

fn location(func: &Function, header: Block) -> Option<backedge_ir::SourceLocation> {
    func.loop_hints(header).location(func.module).or_else(|| func.source_location(func.terminator(header)))
}

/// Emits each tree, and lets `finish` see to the hints of what it has become.
fn replace_all<T>(
    func: &mut Function,
    loops: &LoopForest,
    plans: Vec<(Loop, (Emittable, T))>,
    suffix: &'static str,
    mut finish: impl FnMut(&mut Function, &Emittable, T, &Emitted),
) {
    let blocks = plans.iter().flat_map(|plan| &plan.1.0.nest.blocks);
    let replaced: Vec<Loop> = blocks.filter_map(|&block| loops.headed_by(block)).collect();
    if replaced.is_empty() {
        return;
    }
    Rounds::default().edit(func, loops, &replaced, |func| {
        for (_, (tree, plan)) in plans {
            let emitted = tree.emit(func, suffix);
            for new in &emitted.loops {
                func.drop_promise(new.header, Promise::ParallelAccesses);
                func.set_estimated_trip_count(new.header, None);
            }
            finish(func, &tree, plan, &emitted);
        }
    });
}
