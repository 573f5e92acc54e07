//! Running the pipeline with dumps, at the least cost that still names each pass.
//!
//! LLVM walks the whole module for each function that it prints. So many functions of a large module are followed in
//! small modules of their own, each with what was inlined into it. That is exact if no pass looks beyond a function.
//! Otherwise a small module speaks for a loop only if the loop ends as doubtful there as in the real result. What
//! remains is followed in the whole module, as far as a budget goes.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::dumps::{DumpReader, Event};
use super::remarks::{Outcome, Remark};
use super::stamp::Pins;
use super::suspects::{self, Functions, Inlinings, Sighting, Suspects};
use super::tracker::Tracker;
use super::verdict::Verdict;
use super::{Audit, remarks};
use crate::audit::cut::Cutter;
use crate::audit::pipeline::Pass;
use crate::audit::scan;

/// Passes that are not known to touch a latch. Should one lose a hint after all, the closer look finds it.
const HARMLESS: &str = "aggressive-instcombine alignment-from-assumptions alloc-token annotation-remarks \
    annotation2metadata bdce called-value-propagation cg-profile constmerge constraint-elimination coro-early coro-elide \
    deadargelim div-rem-pairs drop-unnecessary-assumes dse early-cse ee-instrument elim-avail-extern float2int \
    forceattrs function-attrs globaldce globalopt indvars infer-alignment inferattrs inject-tli-mappings instcombine \
    instsimplify invalidate lcssa libcalls-shrinkwrap licm loop-idiom loop-instsimplify loop-sink lower-expect mem2reg \
    memcpyopt memprof-remove-attributes mldst-motion move-auto-init openmp-opt reassociate recompute-globalsaa \
    rel-lookup-table-converter require rpo-function-attrs slp-vectorizer speculative-execution sroa transform-warning \
    vector-combine";

/// The number of functions times the module's bytes, up to which they are followed in the whole module.
const WHOLE_MODULE_BUDGET: usize = 100_000_000;
/// A run of the whole module costs as much as following this many functions in it.
const PLAIN_RUN_COST: usize = 12;
/// In a larger module, even the closer look passes over harmless loop passes, which run once for each loop.
const LARGE_MODULE_BYTES: usize = 1_500_000;
/// A longer list of functions might not fit a command line.
const MAX_FILTER_BYTES: usize = 500_000;

/// What one plain run of the stamped module has shown.
pub struct PlainRun {
    pub result: String,
    pub inlinings: Inlinings,
}

/// The stamped module, or a part of it.
#[derive(Clone, Copy)]
struct Input<'a> {
    path: &'a Path,
    pins: &'a Pins,
}

#[derive(Default)]
pub struct Trace {
    pub verdicts: Vec<Verdict>,
    /// The loops that are in doubt at the end of a run; and for the whole audit, those that it could not follow.
    pub doubtful: BTreeSet<Sighting>,
}

impl Audit<'_> {
    pub fn trace(&self, plain: &PlainRun) -> io::Result<Trace> {
        let PlainRun { result, inlinings } = plain;
        let Suspects { functions, with_requests, doubtful } =
            suspects::find(&self.stamped, &self.stamped.pins, result, inlinings);
        let complete = |trace: Trace| Trace { verdicts: trace.verdicts, ..Trace::default() };
        if self.pipeline.is_local() {
            return self.trace_apart(&functions, plain).map(complete);
        } else if doubtful.is_empty() || self.cost(functions.len()) <= WHOLE_MODULE_BUDGET {
            return self.trace_whole(&functions, plain).map(complete);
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
        Input { path: &self.path, pins: &self.stamped.pins }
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
        let cutter = Cutter::new(&self.stamped.text);
        let survivors: FxHashSet<&str> = open_to_others(&plain.result).collect();
        in_parallel(&suspects::share_out(functions, &plain.inlinings, &plain.result, usize::MAX), |part| {
            let with_callees = plain.inlinings.with_callees(part.clone());
            let Some(mut module) = cutter.as_ref().and_then(|cutter| cutter.keeping(&with_callees)) else {
                return self.trace_in(self.whole(), part, &plain.inlinings);
            };
            // Their other users are gone, and LLVM must not make anything of that.
            let kept = open_to_others(&module).filter(|symbol| survivors.contains(symbol)).enumerate();
            let keep = |(index, symbol)| format!("@backedge.keep.{index} = constant ptr @{symbol}\n");
            module += &kept.map(keep).collect::<String>();
            let pins = &self.stamped.pin_within(&mut module);
            self.trace_in(Input { path: &self.session.file(&module)?, pins }, part, &plain.inlinings)
        })
    }

    /// Looks around the passes that often change control flow, and then closer where a fault lies between two of them.
    fn trace_in(&self, module: Input, functions: &Functions, inlinings: &Inlinings) -> io::Result<Trace> {
        if self.pipeline.passes.is_empty() {
            return self.look_closely(module, functions);
        }
        let has_requests = self.stamped.loops.iter().any(|source| !source.requests.is_empty());
        // Only requests need a line for each pass that changes nothing, and LLVM writes those a byte at a time.
        let mut flags = vec![if has_requests { "-print-changed" } else { "-print-changed=quiet" }.to_owned()];
        flags.extend(self.pass_filter(|pass| !pass.is_loop_pass && !is_harmless(pass)));
        let Trace { mut verdicts, doubtful } = self.follow(module, functions, flags, false)?;
        let unexplained: Vec<Verdict> = verdicts.extract_if(.., |it| it.blame.step.pass.is_none()).collect();
        if !unexplained.is_empty() {
            let functions = self.functions_of(unexplained.iter().map(sighting), inlinings);
            let mut closer = match self.look_closely(module, &functions) {
                Err(error) if error.kind() == io::ErrorKind::TimedOut => Vec::new(),
                closer => closer?.verdicts,
            };
            for verdict in unexplained {
                let same = closer.iter().position(|it| (it.about, &it.seen_in) == (verdict.about, &verdict.seen_in));
                verdicts.push(same.map_or(verdict, |index| closer.remove(index)));
            }
        }
        Ok(Trace { verdicts, doubtful })
    }

    fn look_closely(&self, module: Input, functions: &Functions) -> io::Result<Trace> {
        let mut flags = vec!["-print-changed".to_owned()];
        if std::fs::metadata(module.path)?.len() as usize > LARGE_MODULE_BYTES {
            flags.extend(self.pass_filter(|pass| !pass.is_loop_pass || !is_harmless(pass)));
        }
        let with = |scope: &str| self.follow(module, functions, [&flags[..], &[scope.into()]].concat(), true);
        // A loop pass dumps only its loop, and before LLVM 20 the next larger scope is the whole module.
        match self.session.compilation.major_version() {
            Some(20..) => with("-print-loop-func-scope").or_else(|_| with("-print-module-scope")),
            _ => with("-print-module-scope"),
        }
    }

    fn follow(
        &self,
        module: Input,
        functions: &Functions,
        mut flags: Vec<String>,
        is_close: bool,
    ) -> io::Result<Trace> {
        let compilation = self.session.compilation;
        flags.push("-print-before-changed".into());
        flags.extend(function_filter(functions));
        let remarks = ["", "-missed", "-analysis"].map(|kind| compilation.remarks_flag(kind, remarks::READERS));
        let mut tracker = Tracker::new(&self.stamped, module.pins, functions, is_close, self.options.views);
        let (mut reader, mut handle) = (DumpReader::new(&self.pipeline), |event: Event| tracker.handle(event));
        let job = compilation.optimizing(module.path, flags).with(remarks);
        let result = self.session.stream(&job, |line| reader.read(line, &mut handle))?;
        reader.finish(&mut handle);
        let doubtful = suspects::find(&self.stamped, module.pins, &result, &Inlinings::default()).doubtful;
        let doubtful = doubtful.into_iter().filter(|(_, function)| functions.contains(function)).collect();
        Ok(Trace { verdicts: self.verdicts(tracker, &result), doubtful })
    }

    fn verdicts(&self, tracker: Tracker, result: &str) -> Vec<Verdict> {
        let mut fates = tracker.finish(result);
        if self.session.compilation.major_version().is_some_and(|major| major < 19) {
            let doubt = |about| Remark { about, outcome: Outcome::PerhapsUnrolled, text: String::new() };
            fates.iter_mut().for_each(|fate| fate.remarks.extend(fate.standing.origin.map(doubt)));
        }
        fates.iter().flat_map(|fate| fate.verdicts(&self.stamped.loops)).collect()
    }

    /// The functions that these loops have been in.
    fn functions_of(&self, sightings: impl IntoIterator<Item = Sighting>, inlinings: &Inlinings) -> Functions {
        let from_origin = |(number, end): Sighting| (self.stamped.loops[number].function.clone(), end);
        let (origins, ends) = sightings.into_iter().map(from_origin).unzip();
        inlinings.between(origins, ends)
    }

    fn pass_filter(&self, is_watched: impl Fn(&&Pass) -> bool) -> BTreeSet<String> {
        self.pipeline.passes.iter().filter(is_watched).map(|pass| format!("-filter-passes={}", pass.name)).collect()
    }
}

fn is_harmless(pass: &Pass) -> bool {
    HARMLESS.split(' ').any(|name| name == pass.name)
}

fn sighting(verdict: &Verdict) -> Sighting {
    (verdict.about, verdict.seen_in.to_string())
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

/// Nothing if LLVM's filter cannot name them all, so that it dumps every function.
pub fn function_filter(functions: &Functions) -> Vec<String> {
    // The filter also applies to the result, which would lack its metadata without the star.
    let names = functions.iter().map(String::as_str).chain(["*"]);
    let flags: Vec<String> = names.map(|name| format!("-filter-print-funcs={name}")).collect();
    let is_unnamed =
        |name: &String| name.contains([',', '\0', '\u{fffd}']) || name.bytes().all(|it| it.is_ascii_digit());
    let fits = flags.iter().map(String::len).sum::<usize>() < MAX_FILTER_BYTES;
    if fits && !functions.iter().any(is_unnamed) { flags } else { Vec::new() }
}
