//! Choosing which functions to follow in which module, at the least cost that still names each pass.
//!
//! LLVM walks the whole module for each function that it prints. So many functions of a large module are followed in
//! small modules of their own, each with what was inlined into it. That is exact if no pass looks beyond a function.
//! Otherwise a small module speaks for a loop only if the loop ends as doubtful there as in the real result. What
//! remains is followed in the whole module, as far as a budget goes.

use std::collections::BTreeSet;
use std::io;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::Audit;
use super::follow::{Input, Trace, sighting};
use super::suspects::{self, Functions, Inlinings, Sighting, Suspects};
use super::tracker::Tracker;
use super::verdict::Verdict;
use crate::cut::Cutter;
use crate::scan;

/// The number of functions times the module's bytes, up to which they are followed in the whole module.
const WHOLE_MODULE_BUDGET: usize = 100_000_000;
/// A run of the whole module costs as much as following this many functions in it.
const PLAIN_RUN_COST: usize = 12;

/// What one plain run of the stamped module has shown.
pub struct PlainRun {
    pub result: String,
    pub inlinings: Inlinings,
}

impl Audit<'_> {
    pub fn trace(&self, plain: &PlainRun) -> io::Result<Trace> {
        let PlainRun { result, inlinings } = plain;
        let Suspects { functions, with_requests, doubtful } =
            suspects::find(&self.stamped, &self.stamped.pins, result, inlinings);
        if self.pipeline.is_local() {
            return self.trace_apart(&functions, plain);
        } else if doubtful.is_empty() || self.cost(functions.len()) <= WHOLE_MODULE_BUDGET {
            return self.trace_whole(&functions, plain);
        }
        let Trace { mut verdicts, doubtful: seen_apart } = self.trace_apart(&functions, plain)?;
        verdicts.retain(|verdict| doubtful.contains(&sighting(verdict)));
        // A fault that comes before inlining is one finding for all copies.
        let is_copy = |(number, function): &Sighting| {
            let parts = inlinings.with_callees([function.clone()].into());
            verdicts.iter().any(|it| it.about == *number && parts.contains(&*it.blame.step.function))
        };
        // Going from the input straight to the result finds too much, but it clears many.
        let unclear = self.verdicts(Tracker::new(&self.stamped, &self.stamped.pins, &functions, false, false), result);
        let mut open: BTreeSet<Sighting> = unclear.iter().map(sighting).collect();
        open.retain(|it| doubtful.contains(it) && !seen_apart.contains(it) && !is_copy(it));

        let mut routes: Vec<_> = open.iter().map(|it| (self.functions_of([it.clone()], inlinings), it)).collect();
        routes.sort_by_key(|(route, _)| route.len());
        let (mut chosen, mut left_out) = (Functions::new(), BTreeSet::new());
        for (route, sighting) in routes {
            match &chosen | &route {
                more if self.cost(more.len() + PLAIN_RUN_COST) <= WHOLE_MODULE_BUDGET => chosen = more,
                _ => _ = left_out.insert(sighting.clone()),
            }
        }
        let is_news = |it: &Verdict| !self.stamped.loops[it.about].is_stamped || open.contains(&sighting(it));
        verdicts.extend(self.trace_whole(&(&chosen | &with_requests), plain)?.verdicts.into_iter().filter(is_news));
        Ok(Trace { verdicts, doubtful: left_out })
    }

    fn whole(&self) -> Input<'_> {
        Input { path: &self.path, pins: &self.stamped.pins, wants_doubts: false }
    }

    /// Of following so many functions in the whole module.
    fn cost(&self, functions: usize) -> usize {
        functions.saturating_mul(self.stamped.text.len())
    }

    fn trace_whole(&self, functions: &Functions, plain: &PlainRun) -> io::Result<Trace> {
        let count = if self.cost(functions.len()) > WHOLE_MODULE_BUDGET { rayon::current_num_threads() } else { 1 };
        let parts = suspects::share_out(functions, &plain.inlinings, &plain.result, count);
        in_parallel(&parts, |part| self.trace_in(self.whole(), part, &plain.inlinings))
    }

    fn trace_apart(&self, functions: &Functions, plain: &PlainRun) -> io::Result<Trace> {
        let (cutter, wants_doubts) = (Cutter::new(&self.stamped.text), !self.pipeline.is_local());
        let survivors: FxHashSet<&str> = open_to_others(&plain.result).collect();
        in_parallel(&suspects::share_out(functions, &plain.inlinings, &plain.result, usize::MAX), |part| {
            let with_callees = plain.inlinings.with_callees(part.clone());
            let Some(mut module) = cutter.as_ref().and_then(|cutter| cutter.keeping(&with_callees)) else {
                return self.trace_in(Input { wants_doubts, ..self.whole() }, part, &plain.inlinings);
            };
            // Their other users are gone, and LLVM must not make anything of that.
            let kept = open_to_others(&module).filter(|symbol| survivors.contains(symbol)).enumerate();
            let keep = |(index, symbol)| format!("@backedge.keep.{index} = constant ptr @{symbol}\n");
            module += &kept.map(keep).collect::<String>();
            let pins = &self.stamped.pin_within(&mut module);
            self.trace_in(Input { path: &self.session.file(&module)?, pins, wants_doubts }, part, &plain.inlinings)
        })
    }
}

/// The symbols of the functions that a module defines, and of its variables that can be written.
fn open_to_others(module: &str) -> impl Iterator<Item = &str> {
    // Others can be in an address space or a thread of their own, or be LLVM's lists.
    let is_plain = |line: &&str| line.contains("= internal global ") || line.contains("internal unnamed_addr global ");
    let variables = module.lines().filter_map(|line| line.strip_prefix('@')).filter(is_plain).map(scan::leading_name);
    scan::bodies(module).filter(|it| !it.define_line().contains(") addrspace(")).map(|it| it.symbol()).chain(variables)
}

/// Takes the parts in their order, which has the largest first.
fn in_parallel(parts: &[Functions], trace: impl Fn(&Functions) -> io::Result<Trace> + Sync) -> io::Result<Trace> {
    let each = |(index, part)| Ok((index, trace(part)?));
    let mut traces = parts.iter().enumerate().par_bridge().map(each).collect::<io::Result<Vec<_>>>()?;
    traces.sort_by_key(|&(index, _)| index);
    let mut all = Trace::default();
    for (_, Trace { verdicts, doubtful }) in traces {
        all.verdicts.extend(verdicts);
        all.doubtful.extend(doubtful);
    }
    Ok(all)
}
