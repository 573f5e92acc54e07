//! The vectorizer's start, where our passes transform loop nests. Callees are inlined by now, and nothing is vector code.

use std::io;

use backedge_ir::{Factor, Hints, Loop, Module, Property, Request, Transform};
use backedge_passes::nests::lanes::DEFAULT_COUNT;

use super::graph::Graph;
use super::own_passes::Outcome;
use super::protocol::Command;
use super::watching::Settled;
use super::{Session, tags};
use crate::messages::ledger::Verdict;

struct Step {
    /// Its name in the driver's table.
    pass: &'static str,
    /// It runs where a loop with inner loops asks for this. With none, it runs on every function that has a nest.
    request: Option<Transform>,
}

/// What runs here, in this order.
const STEPS: &[Step] = &[
    Step { pass: "loop-unroll-and-jam", request: Some(Transform::Jam) },
    Step { pass: "loop-vectorize-outer", request: Some(Transform::Vectorize) },
    Step { pass: "loop-nest", request: None },
];

/// LLVM's passes for the copy that ours get. It has only just lowered `__builtin_constant_p` and `__builtin_object_size`.
/// Its `simplifycfg` is not among them, since nobody watches the copy's hints.
const PREPARATION: &str = "instcombine<no-verify-fixpoint>,loop-mssa(loop-simplifycfg,loop-rotate,licm)";
/// LLVM's passes for a function that ours have changed.
const CLEAN_UP: &str = "early-cse<memssa>,instcombine<no-verify-fixpoint>,loop-mssa(licm),gvn,\
    instcombine<no-verify-fixpoint>,simplifycfg";

impl<'m> Session<'m> {
    pub(super) fn transforms_unasked(&self) -> bool {
        self.invocation.options.auto.unwrap_or(self.start.level >= 3)
    }

    /// With `may_retry`, a link will have another look at what is refused now.
    pub(super) fn transform_nests(&mut self, graph: Graph<'m>, may_retry: bool) -> io::Result<()> {
        let module = self.shim.module;
        let mut func = self.repair(graph)?;
        self.bring_out_jams(&mut func, may_retry);
        let asks = |func: &Settled, id, transform| {
            func.graph.has_inner_loop(id) && tags::asks_for(module, &func.hints[id], transform)
        };
        let is_due = |step: &&Step| match step.request {
            Some(transform) => func.tagged().iter().any(|&(id, _)| asks(&func, id, transform)),
            None => {
                self.transforms_unasked()
                    && !may_retry
                    && func.graph.loops.all().any(|id| func.graph.has_inner_loop(id))
            }
        };
        let steps: Vec<&Step> = STEPS.iter().filter(is_due).collect();
        if !steps.is_empty() {
            func = self.simplify_latches(func, true)?;
            let passes: Vec<&str> = steps.iter().map(|step| step.pass).collect();
            match self.run_own_passes(PREPARATION, &passes.join(","))? {
                Ok(outcome) => func = self.take_outcome(func, outcome, may_retry)?,
                Err(_) if may_retry => {}
                Err(reason) => {
                    for transform in steps.iter().filter_map(|step| step.request) {
                        for (_, source) in func.tagged().into_iter().filter(|&(id, _)| asks(&func, id, transform)) {
                            self.ledger[source].record_for(transform, &Verdict::Refused(reason.as_str().into()));
                        }
                    }
                }
            }
        }
        if !may_retry {
            // LLVM holds other passes back for a jam that it will not do.
            let abandon = |hints: &Hints| tags::abandoned(module, hints, Transform::Jam);
            self.rewrite(&mut func, |_, _, hints| {
                tags::asks_for(module, hints, Transform::Jam).then(|| abandon(hints))
            });
        }
        Ok(())
    }

    fn take_outcome(&mut self, func: Settled<'m>, outcome: Outcome, may_retry: bool) -> io::Result<Settled<'m>> {
        for answer in outcome.answers.iter().filter(|it| !may_retry || matches!(it.verdict, Verdict::Applied(_))) {
            self.ledger[answer.source].record_for(answer.transform, &answer.verdict);
        }
        if !outcome.is_changed {
            return Ok(func);
        }
        let graph = self.shim.graph()?;
        self.adopt(graph);
        self.shim.order(&Command::Run { text: CLEAN_UP });
        let graph = self.shim.graph()?;
        self.repair(graph)
    }

    /// Leaves a jam request in the open on each nest that has one, and on nothing else.
    fn bring_out_jams(&mut self, func: &mut Settled<'m>, may_retry: bool) {
        let (module, loops, tagged) = (self.shim.module, func.graph.loops.clone(), func.tagged());
        let is_nest = |id: Loop| !loops.children(id).is_empty();
        let mut changes = Vec::new();
        for &(id, source) in &tagged {
            let Some((hints, factor)) = with_jam_in_the_open(module, &func.hints[id]) else { continue };
            if is_nest(id) {
                changes.extend((!hints.nodes().eq(func.hints[id].nodes())).then_some((id, hints)));
            } else if !may_retry {
                let has_nest_for_twin = tagged.iter().any(|&(other, of)| of == source && is_nest(other));
                changes.push((id, self.without_inner_loop(&hints, source, factor, has_nest_for_twin)));
            }
        }
        self.rewrite(func, |id, _, _| changes.iter().find(|change| change.0 == id).map(|change| change.1.clone()));
    }

    /// Where the inner loop has been unrolled away or has become a `memset`, to unroll the outer one is to jam it.
    fn without_inner_loop(&mut self, hints: &Hints, source: usize, factor: Factor, has_nest_for_twin: bool) -> Hints {
        let (module, source) = (self.shim.module, &mut self.ledger[source]);
        let others = tags::abandoned(module, hints, Transform::Jam);
        if has_nest_for_twin {
            // Unswitching has made this copy for the runs in which the inner loop is skipped.
            return others;
        }
        if !source.was_nest {
            source.record_for(Transform::Jam, &Verdict::Refused("it has no inner loop".into()));
            return others;
        }
        source.is_jammed_by_unrolling = true;
        let count = if let Factor::Count(count) = factor { count } else { DEFAULT_COUNT.into() };
        if tags::asks_for(module, &others, Transform::Unroll) {
            others
        } else {
            tags::unrolled_by(module, &others, count)
        }
    }
}

/// Clang lets a jam wait for the vectorizer and for distribution, which LLVM does to no outer loop.
fn with_jam_in_the_open(module: &Module, hints: &Hints) -> Option<(Hints, Factor)> {
    let jam = |node| match Property::of(module, node) {
        Property::Request(Request::Jam(factor)) if factor != Factor::Never => Some(factor),
        _ => None,
    };
    let factor = hints.all_requests(module).into_iter().find_map(jam)?;
    let release = |hints: Hints, transform| tags::no_longer_waiting(module, &hints, transform).unwrap_or(hints);
    Some(([Transform::Distribute, Transform::Vectorize].into_iter().fold(hints.clone(), release), factor))
}
