//! Around LLVM's unroller, which runs after its vectorizer. Ours gets only what that one leaves undone.

use std::io;

use backedge_ir::{Factor, Hints, Loop, Request, Transform};
use backedge_toolchain::remarks::Outcome;

use super::protocol::{Command, Measure, Remark};
use super::watching::Settled;
use super::{Heard, Session, tags};
use crate::messages::ledger::Verdict;

/// From this size on, LLVM unrolls only in part for a pragma with no count, and says nothing.
const LLVMS_LIMIT: u64 = 16 * 1024;
/// The most instructions that we have a loop turned into.
const OUR_LIMIT: u64 = 100_000;
/// Of a loop's size, this much is not repeated.
const LATCH_SIZE: u64 = 2;
/// A loop with no request is left as it is, since LLVM knows the target.
const ONLY_REQUESTS: &str = "loop-unroll<full-unroll-max=0>";

const UNKNOWN_COUNT: &str =
    "its number of iterations is not known at compile time; give a count, as in '#pragma unroll 8'";

impl<'m> Session<'m> {
    pub(super) fn measure(&mut self, func: &Settled, loops: &[(Loop, usize)]) -> io::Result<Vec<Measure>> {
        let blocks: Vec<usize> = loops.iter().map(|&(id, _)| func.graph.header_position(id)).collect();
        if blocks.is_empty() { Ok(Vec::new()) } else { self.shim.ask(&Command::Measure { blocks: &blocks }) }
    }

    fn is_vector_loop(&self, hints: &Hints, source: usize) -> bool {
        let source = &self.ledger[source];
        let must_stay_scalar = source.asked.iter().any(|asked| asked.request == Request::Vectorize(false));
        tags::is_vectorized(self.shim.module, hints) && !must_stay_scalar
    }

    /// Where LLVM is sure to get a full unrolling wrong, asks for it by a count, which LLVM never questions.
    pub(super) fn before_unroller(&mut self, func: &mut Settled<'m>) -> io::Result<()> {
        let module = self.shim.module;
        self.rewrite(func, |_, _, hints| tags::no_longer_waiting(module, hints, Transform::Vectorize));
        let mut candidates = func.tagged();
        candidates.retain(|&(id, source)| match func.hints[id].factor(module, Transform::Unroll) {
            Some(Factor::Any) => !self.is_vector_loop(&func.hints[id], source),
            factor => factor == Some(Factor::Full),
        });
        let mut counts = Vec::new();
        for (&(id, source), measure) in candidates.iter().zip(self.measure(func, &candidates)?) {
            let Some(trips) = measure.most_trips else { continue };
            let size = trips.saturating_mul(measure.size.saturating_sub(LATCH_SIZE).max(1)) + LATCH_SIZE;
            let is_full = func.hints[id].factor(module, Transform::Unroll) == Some(Factor::Full);
            let would_be_partial = if is_full { !measure.is_exact } else { measure.is_exact && size >= LLVMS_LIMIT };
            if would_be_partial && size <= OUR_LIMIT {
                counts.push((id, trips.max(2)));
            } else if would_be_partial && measure.is_exact {
                let reason =
                    format!("all of it would pass {OUR_LIMIT} instructions; give a count, as in '#pragma unroll 8'");
                self.ledger[source].record_for(Transform::Unroll, &Verdict::Refused(reason.into()));
            }
        }
        let count = |id| counts.iter().find(|it| it.0 == id).map(|it| it.1);
        self.rewrite(func, |id, _, hints| Some(tags::unrolled_by(module, hints, count(id)?)));
        Ok(())
    }

    pub(super) fn record_unrolling(&mut self, source: usize, remark: &Remark) {
        let source = &mut self.ledger[source];
        let is_other_count = |done| source.unroll_count().is_some_and(|it| it != done) && source.vector_code.is_none();
        let verdict = match Outcome::of(&remark.text) {
            // LLVM counts the header's runs, which can be one more than the body's.
            Outcome::FullyUnrolled => Verdict::Applied("unrolled fully".into()),
            Outcome::Unrolled(done) if is_other_count(done) => {
                let why = "threads must reach a call in it together, so the count has to divide its iterations";
                Verdict::Refused(format!("it is unrolled {done} times: {why}").into())
            }
            Outcome::Unrolled(done) => Verdict::Applied(format!("unrolled {done} times")),
            _ => return,
        };
        source.record_for(Transform::Unroll, &verdict);
    }

    pub(super) fn after_unroller(
        &mut self,
        mut func: Settled<'m>,
        heard: &[Heard],
        before: &[usize],
    ) -> io::Result<Settled<'m>> {
        let module = self.shim.module;
        heard.iter().for_each(|it| self.record_unrolling(it.source, &it.remark));
        let (mut undone, mut vector_loops) = (Vec::new(), Vec::new());
        for (id, source) in
            func.tagged().into_iter().filter(|it| tags::asks_for(module, &func.hints[it.0], Transform::Unroll))
        {
            if self.is_vector_loop(&func.hints[id], source) {
                let how = self.ledger[source].vector_code.clone().unwrap_or_else(|| "vectorized".into());
                self.ledger[source].record_for(Transform::Unroll, &Verdict::Applied(how));
                vector_loops.push(id);
            } else if func.hints[id].factor(module, Transform::Unroll) != Some(Factor::Full) {
                undone.push(source);
            }
        }
        // A threshold on hotness keeps remarks even from us.
        for &source in before.iter().filter(|source| !undone.contains(source)) {
            self.ledger[source].record_for(Transform::Unroll, &Verdict::Applied("unrolled".into()));
        }
        // A link with `-flto` would warn of a request that is left on a vector loop.
        let is_over = |id, hints: &Hints| {
            let is_full = hints.factor(module, Transform::Unroll) == Some(Factor::Full);
            vector_loops.contains(&id) || (is_full && !undone.is_empty())
        };
        let abandon = |hints: &Hints| tags::abandoned(module, hints, Transform::Unroll);
        self.rewrite(&mut func, |id, _, hints| is_over(id, hints).then(|| abandon(hints)));
        if !undone.is_empty() {
            func = self.unroll_ourselves(func, &undone)?;
        }
        for (_, source) in func.tagged() {
            let verdict =
                |it: &Request| (*it == Request::Unroll(Factor::Full)).then(|| Verdict::Refused(UNKNOWN_COUNT.into()));
            self.ledger[source].record_each(verdict);
        }
        Ok(func)
    }

    fn unroll_ourselves(&mut self, func: Settled<'m>, sources: &[usize]) -> io::Result<Settled<'m>> {
        match self.run_own_passes("", ONLY_REQUESTS)? {
            Ok(outcome) => {
                outcome.answers.iter().for_each(|it| self.ledger[it.source].record_for(it.transform, &it.verdict));
                if outcome.is_changed {
                    let graph = self.shim.graph()?;
                    return Ok(self.adopt(graph));
                }
            }
            Err(reason) => {
                let verdict = Verdict::Refused(reason.into());
                sources.iter().for_each(|&source| self.ledger[source].record_for(Transform::Unroll, &verdict));
            }
        }
        Ok(func)
    }
}
