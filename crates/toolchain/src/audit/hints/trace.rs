//! Running the pipeline with dumps, at the least cost that still names each pass.
//!
//! LLVM walks the whole module for each function that it prints. So many functions of a large module are followed in
//! small modules of their own, each with what was inlined into it. That is exact if no pass looks beyond a function.
//! Otherwise a fault counts only if the real result has it too, and what remains is followed in the whole module.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use rayon::prelude::*;

use super::dumps::{DumpReader, Event};
use super::suspects::{self, Functions, Inlinings, Suspects};
use super::tracker::Tracker;
use super::verdict::Verdict;
use super::{Audit, remarks};
use crate::audit::cut::cut_down;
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
/// In a larger module, even the closer look passes over harmless loop passes, which run once for each loop.
const LARGE_MODULE_BYTES: usize = 1_500_000;
/// A longer list of functions might not fit a command line.
const MAX_FILTER_BYTES: usize = 500_000;

/// What one plain run of the stamped module has shown.
pub struct PlainRun {
    pub result: String,
    pub inlinings: Inlinings,
}

impl Audit<'_> {
    pub fn trace(&self, plain: &PlainRun) -> io::Result<Vec<Verdict>> {
        let PlainRun { result, inlinings } = plain;
        let Suspects { functions, with_requests, doubtful } = suspects::find(&self.stamped, result, inlinings);
        if self.pipeline.is_local() {
            return self.trace_apart(&functions, plain);
        } else if functions.len().saturating_mul(self.stamped.text.len()) <= WHOLE_MODULE_BUDGET {
            return self.trace_whole(&functions, plain);
        }
        let is_stamp = |verdict: &Verdict| self.stamped.loops[verdict.about].is_stamped;
        let key = |verdict: &Verdict| (verdict.about, verdict.seen_in.to_string());
        let mut verdicts = if doubtful.is_empty() { Vec::new() } else { self.trace_apart(&functions, plain)? };
        verdicts.retain(|verdict| is_stamp(verdict) && doubtful.contains(&key(verdict)));
        let explained: BTreeSet<_> = verdicts.iter().map(key).collect();
        let is_open = |verdict: &Verdict| !explained.contains(&key(verdict));

        let mut open = self.verdicts(Tracker::new(&self.stamped, &functions, false, false), result);
        open.retain(|verdict| is_stamp(verdict) && is_open(verdict));
        let rest = self.trace_whole(&(&self.functions_of(&open, inlinings) | &with_requests), plain)?;
        verdicts.extend(rest.into_iter().filter(is_open));
        Ok(verdicts)
    }

    fn trace_whole(&self, functions: &Functions, plain: &PlainRun) -> io::Result<Vec<Verdict>> {
        let is_costly = functions.len().saturating_mul(self.stamped.text.len()) > WHOLE_MODULE_BUDGET;
        let count = if is_costly { rayon::current_num_threads() } else { 1 };
        let parts = suspects::share_out(functions, &plain.inlinings, &plain.result, count);
        in_parallel(&parts, |part| self.trace_in(&self.path, part, &plain.inlinings))
    }

    fn trace_apart(&self, functions: &Functions, plain: &PlainRun) -> io::Result<Vec<Verdict>> {
        let survivors: Functions = scan::bodies(&plain.result).map(|body| body.name).collect();
        in_parallel(&suspects::share_out(functions, &plain.inlinings, &plain.result, usize::MAX), |part| {
            let Some(mut module) = cut_down(&self.stamped.text, &plain.inlinings.with_callees(part.clone())) else {
                return self.trace_in(&self.path, part, &plain.inlinings);
            };
            // Their callers are gone, and they must not go too.
            let kept = scan::bodies(&module).filter(|body| survivors.contains(&body.name)).enumerate();
            let keep =
                |(index, body): (_, scan::Body)| format!("@backedge.keep.{index} = constant ptr @{}\n", body.symbol());
            module += &kept.map(keep).collect::<String>();
            self.trace_in(&self.session.file(&module)?, part, &plain.inlinings)
        })
    }

    /// Looks around the passes that often change control flow, and then closer where a fault lies between two of them.
    fn trace_in(&self, module: &Path, functions: &Functions, inlinings: &Inlinings) -> io::Result<Vec<Verdict>> {
        if self.pipeline.passes.is_empty() {
            return self.look_closely(module, functions);
        }
        let has_requests = self.stamped.loops.iter().any(|source| !source.requests.is_empty());
        // Only requests need a line for each pass that changes nothing, and LLVM writes those a byte at a time.
        let mut flags = vec![if has_requests { "-print-changed" } else { "-print-changed=quiet" }.to_owned()];
        flags.extend(self.pass_filter(|pass| !pass.is_loop_pass && !is_harmless(pass)));
        let mut verdicts = self.follow(module, functions, flags, false)?;
        let unexplained: Vec<Verdict> = verdicts.extract_if(.., |it| it.blame.step.pass.is_none()).collect();
        if !unexplained.is_empty() {
            let mut closer = match self.look_closely(module, &self.functions_of(&unexplained, inlinings)) {
                Err(error) if error.kind() == io::ErrorKind::TimedOut => Vec::new(),
                closer => closer?,
            };
            for verdict in unexplained {
                let same = closer.iter().position(|it| (it.about, &it.seen_in) == (verdict.about, &verdict.seen_in));
                verdicts.push(same.map_or(verdict, |index| closer.remove(index)));
            }
        }
        Ok(verdicts)
    }

    fn look_closely(&self, module: &Path, functions: &Functions) -> io::Result<Vec<Verdict>> {
        let mut flags = vec!["-print-changed".to_owned()];
        if std::fs::metadata(module)?.len() as usize > LARGE_MODULE_BYTES {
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
        module: &Path,
        functions: &Functions,
        mut flags: Vec<String>,
        is_close: bool,
    ) -> io::Result<Vec<Verdict>> {
        let compilation = self.session.compilation;
        flags.push("-print-before-changed".into());
        flags.extend(function_filter(functions));
        let remarks = ["", "-missed", "-analysis"].map(|kind| compilation.remarks_flag(kind, remarks::READERS));
        let mut tracker = Tracker::new(&self.stamped, functions, is_close, self.options.views);
        let (mut reader, mut handle) = (DumpReader::new(&self.pipeline), |event: Event| tracker.handle(event));
        let job = compilation.optimizing(module, flags).with(remarks);
        let result = self.session.stream(&job, |line| reader.read(line, &mut handle))?;
        reader.finish(&mut handle);
        Ok(self.verdicts(tracker, &result))
    }

    fn verdicts(&self, tracker: Tracker, result: &str) -> Vec<Verdict> {
        tracker.finish(result).iter().flat_map(|fate| fate.verdicts(&self.stamped.loops)).collect()
    }

    /// The functions that the loops of these verdicts have been in.
    fn functions_of(&self, verdicts: &[Verdict], inlinings: &Inlinings) -> Functions {
        let origins = verdicts.iter().map(|verdict| self.stamped.loops[verdict.about].function.clone());
        inlinings.between(origins.collect(), verdicts.iter().map(|verdict| verdict.seen_in.to_string()).collect())
    }

    fn pass_filter(&self, is_watched: impl Fn(&&Pass) -> bool) -> BTreeSet<String> {
        self.pipeline.passes.iter().filter(is_watched).map(|pass| format!("-filter-passes={}", pass.name)).collect()
    }
}

fn is_harmless(pass: &Pass) -> bool {
    HARMLESS.split(' ').any(|name| name == pass.name)
}

fn in_parallel(
    parts: &[Functions],
    trace: impl Fn(&Functions) -> io::Result<Vec<Verdict>> + Sync,
) -> io::Result<Vec<Verdict>> {
    let traces: io::Result<Vec<_>> = parts.par_iter().with_max_len(1).map(&trace).collect();
    Ok(traces?.into_iter().flatten().collect())
}

/// Nothing if LLVM's filter cannot name them all, so that it dumps every function.
pub fn function_filter(functions: &Functions) -> Vec<String> {
    let flags: Vec<String> = functions.iter().map(|name| format!("-filter-print-funcs={name}")).collect();
    let is_unnamed =
        |name: &String| name.contains([',', '\0', '\u{fffd}']) || name.bytes().all(|it| it.is_ascii_digit());
    let fits = flags.iter().map(String::len).sum::<usize>() < MAX_FILTER_BYTES;
    if fits && !functions.iter().any(is_unnamed) { flags } else { Vec::new() }
}
