//! Around LLVM's vectorizer and its distribution of loops. The ids that they leave say what was done, and remarks say how.

use std::io;

use backedge_ir::{Hints, Request, Transform};
use backedge_toolchain::remarks::Outcome;

use super::own_passes::only_function;
use super::protocol::{BlockNumber, Command, Measure, Target};
use super::watching::Settled;
use super::{Heard, Session, tags};
use crate::messages::causes::{self, Scene};
use crate::messages::ledger::Verdict;

/// LLVM passes over larger numbers, and any that is no power of two, without a word.
const MAX_WIDTH: u64 = 64;
const MAX_INTERLEAVE: u64 = 16;
/// LLVM's largest budget for unrolling unasked is 1,200 instructions, and an iteration has several.
const MOST_UNROLLED_UNASKED: u64 = 400;

/// How many iterations one step of the vector loop is asked to take, if a width is named.
fn step(requests: &[Request]) -> Option<u64> {
    let width =
        requests.iter().find_map(|it| if let Request::Width { lanes, .. } = *it { Some(lanes) } else { None })?;
    let count = requests.iter().find_map(|it| if let Request::Interleave(count) = *it { Some(count) } else { None });
    (width.is_power_of_two() && width <= MAX_WIDTH).then(|| width.saturating_mul(count.unwrap_or(1)))
}

impl<'m> Session<'m> {
    /// Whether LLVM would unroll the loop away before it has seen to the width that is asked for.
    pub(super) fn must_wait_for_vectorizer(&mut self, hints: &Hints, source: usize) -> io::Result<bool> {
        let requests = hints.requests(self.shim.module);
        let Some(step) = step(&requests) else { return Ok(false) };
        let measures: Vec<Measure> = self.shim.ask(&Command::Measure { blocks: &[0] })?;
        let Some(trips) = measures.first().and_then(|measure| measure.most_trips) else { return Ok(false) };
        self.is_too_short(&requests, source, trips);
        Ok(trips > step && trips <= MOST_UNROLLED_UNASKED)
    }

    fn is_too_short(&mut self, requests: &[Request], source: usize, trips: u64) -> bool {
        let step = step(requests).filter(|&step| trips < step && !requests.contains(&Request::Predicate(true)));
        let reason = step.map(|step| format!("it runs fewer than the {step} iterations that one step would take"));
        reason
            .map(|reason| self.ledger[source].record_for(Transform::Vectorize, &Verdict::Doubted(reason.into())))
            .is_some()
    }

    /// Returns the headers of the loops for which LLVM would make vector code that never runs, and report success.
    pub(super) fn before_vectorizer(&mut self, func: &mut Settled<'m>) -> io::Result<Vec<BlockNumber>> {
        let module = self.shim.module;
        self.rewrite(func, |_, _, hints| tags::no_longer_waiting(module, hints, Transform::Distribute));
        let mut with_width = func.tagged();
        with_width.retain(|&(id, _)| step(&func.hints[id].requests(module)).is_some());
        let measures = self.measure(func, &with_width)?;
        let mut too_short = Vec::new();
        for ((id, source), measure) in with_width.into_iter().zip(measures) {
            if measure
                .most_trips
                .is_some_and(|trips| self.is_too_short(&func.hints[id].requests(module), source, trips))
            {
                too_short.push(func.graph.header(id).number);
            }
        }
        Ok(too_short)
    }

    pub(super) fn after_vectorizer(
        &mut self,
        func: &Settled,
        heard: &[Heard],
        too_short: &[BlockNumber],
    ) -> io::Result<()> {
        let module = self.shim.module;
        for it in heard.iter().filter(|it| !too_short.contains(&it.header)) {
            if let Outcome::Vectorized { lanes, scalable, interleaved } = Outcome::of(&it.remark.text) {
                let source = &mut self.ledger[it.source];
                source.vector_code.get_or_insert_with(|| vector_code(lanes, scalable, interleaved));
                let said = heard.iter().filter(|other| other.header == it.header);
                let limit = said.filter_map(|other| causes::limit_on_vector_code(&other.remark)).next();
                source.record_each(|request| judge(request, lanes, scalable, interleaved, limit));
            }
        }
        let mut failures = Vec::new();
        for (id, source) in func.tagged() {
            let (hints, source_loop) = (&func.hints[id], &mut self.ledger[source]);
            if tags::asks_for(module, hints, Transform::Vectorize) && !too_short.contains(&func.graph.header(id).number)
            {
                failures.push((id, source));
            } else if tags::is_vectorized(module, hints) && heard.iter().all(|it| it.source != source) {
                // A threshold on hotness keeps remarks even from us.
                source_loop.record_for(Transform::Vectorize, &Verdict::Applied("vectorized".into()));
            }
        }
        if failures.is_empty() {
            return Ok(());
        }
        let target: Target = self.shim.ask(&Command::Target)?;
        let body = self.fetch_body("")?.ok();
        let mut body = body.as_ref().and_then(|module| only_function(module).ok());
        body.iter_mut().for_each(|body| body.lift_edge_data());
        for (id, source) in failures {
            let said = heard.iter().filter(|it| it.header == func.graph.header(id).number).map(|it| &it.remark);
            // The copy has the same blocks in the same order.
            let scene =
                body.as_ref().and_then(|body| Scene::at(body, func.graph.header_position(id), &self.invocation));
            let is_forced = func.hints[id].has(module, &backedge_ir::Property::Request(Request::Vectorize(true)));
            let verdict = match scene {
                _ if func.graph.has_inner_loop(id) => Verdict::Refused("LLVM vectorizes only innermost loops".into()),
                _ if target.vector_bits == 0 && is_forced => {
                    Verdict::Refused("the target has no vector registers".into())
                }
                Some(scene) => scene.refusal_by_vectorizer(&said.collect::<Vec<_>>(), is_forced),
                None => Verdict::Refused(causes::NO_REASON.into()),
            };
            self.ledger[source].record_for(Transform::Vectorize, &verdict);
        }
        Ok(())
    }

    /// `before` has the source of each loop that asked for it.
    pub(super) fn after_distribution(&mut self, func: &Settled, heard: &[Heard], before: &[usize]) {
        let tagged = func.tagged();
        for &source in before {
            let copies: Vec<_> = tagged.iter().filter(|it| it.1 == source).collect();
            let mut said = heard.iter().filter(|it| it.source == source).map(|it| &it.remark);
            let verdict = match said.find_map(causes::against_distribution) {
                Some(reason) => Verdict::Refused(reason.into()),
                None if copies.len() > before.iter().filter(|&&it| it == source).count() => {
                    Verdict::Applied("distributed".into())
                }
                None if copies.iter().any(|it| func.graph.has_inner_loop(it.0)) => {
                    Verdict::Refused("LLVM distributes only innermost loops".into())
                }
                None => Verdict::Refused(causes::NO_REASON.into()),
            };
            self.ledger[source].record_for(Transform::Distribute, &verdict);
        }
    }
}

fn width(lanes: u64, scalable: bool) -> String {
    if scalable { format!("vscale x {lanes}") } else { lanes.to_string() }
}

fn vector_code(lanes: u64, scalable: bool, interleaved: u64) -> String {
    match (lanes, scalable) {
        (1, false) => format!("interleaved {interleaved} times"),
        _ => format!("vectorized, {} wide", width(lanes, scalable)),
    }
}

/// Compares a request with the vector loop that LLVM has made. `limit` is why it has not made another, if it has said so.
fn judge(request: &Request, lanes: u64, scalable: bool, interleaved: u64, limit: Option<&str>) -> Option<Verdict> {
    let refused = |what: String, asked: u64, most: u64| {
        let why = match asked.is_power_of_two() && asked <= most {
            true => limit.unwrap_or(causes::NO_REASON).into(),
            false => format!("LLVM takes only powers of two up to {most}"),
        };
        Verdict::Refused(format!("{what}: {why}").into())
    };
    Some(match *request {
        Request::Width { lanes: asked, scalable: is_scalable } if (asked, is_scalable) != (lanes, scalable) => {
            refused(format!("the width is {}", width(lanes, scalable)), asked, MAX_WIDTH)
        }
        Request::Vectorize(true) | Request::Width { .. } => Verdict::Applied(vector_code(lanes, scalable, interleaved)),
        Request::Interleave(asked) if asked != interleaved => {
            refused(format!("the count is {interleaved}"), asked, MAX_INTERLEAVE)
        }
        Request::Interleave(2..) => Verdict::Applied(format!("interleaved {interleaved} times")),
        Request::Predicate(true) => Verdict::PassedOn("LLVM does not say whether it has done that"),
        _ => return None,
    })
}
