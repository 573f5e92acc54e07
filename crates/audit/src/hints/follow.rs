//! Running the pipeline with dumps, to see what each pass does to the loops of some functions.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use super::dumps::{DumpReader, Event};
use super::remarks::{Outcome, Remark};
use super::stamp::Pins;
use super::suspects::{self, Functions, Inlinings, Sighting};
use super::tracker::Tracker;
use super::verdict::Verdict;
use super::{Audit, remarks};
use crate::pipeline::Pass;

/// Passes that are not known to touch a latch. Should one lose a hint after all, the closer look finds it.
const HARMLESS: &str = "aggressive-instcombine alignment-from-assumptions alloc-token annotation-remarks \
    annotation2metadata bdce called-value-propagation cg-profile constmerge constraint-elimination coro-early coro-elide \
    deadargelim div-rem-pairs drop-unnecessary-assumes dse early-cse ee-instrument elim-avail-extern float2int \
    forceattrs function-attrs globaldce globalopt indvars infer-alignment inferattrs inject-tli-mappings instcombine \
    instsimplify invalidate lcssa libcalls-shrinkwrap licm loop-idiom loop-instsimplify loop-sink lower-expect mem2reg \
    memcpyopt memprof-remove-attributes mldst-motion move-auto-init openmp-opt reassociate recompute-globalsaa \
    rel-lookup-table-converter require rpo-function-attrs slp-vectorizer speculative-execution sroa transform-warning \
    vector-combine";

/// In a larger module, even the closer look passes over harmless loop passes, which run once for each loop.
const LARGE_MODULE_BYTES: usize = 1_500_000;
/// A longer list of functions might not fit a command line.
const MAX_FILTER_BYTES: usize = 500_000;

/// The stamped module, or a part of it.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub path: &'a Path,
    pub pins: &'a Pins,
    /// Whether to fill in [`Trace::doubtful`].
    pub wants_doubts: bool,
}

#[derive(Default)]
pub struct Trace {
    pub verdicts: Vec<Verdict>,
    /// The loops that are in doubt at the end of a run; and for the whole audit, those that it could not follow.
    pub doubtful: BTreeSet<Sighting>,
}

impl Audit<'_> {
    /// Looks around the passes that often change control flow, and then closer where a fault lies between two of them.
    pub fn trace_in(&self, module: Input, functions: &Functions, inlinings: &Inlinings) -> io::Result<Trace> {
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
            let mut closer = match self.look_closely(Input { wants_doubts: false, ..module }, &functions) {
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
        let doubts =
            module.wants_doubts.then(|| suspects::find(&self.stamped, module.pins, &result, &Inlinings::default()));
        let doubtful = doubts
            .into_iter()
            .flat_map(|it| it.doubtful)
            .filter(|(_, function)| functions.contains(function))
            .collect();
        Ok(Trace { verdicts: self.verdicts(tracker, &result), doubtful })
    }

    pub fn verdicts(&self, tracker: Tracker, result: &str) -> Vec<Verdict> {
        let mut fates = tracker.finish(result);
        if self.session.compilation.major_version().is_some_and(|major| major < 19) {
            let doubt = |about| Remark { about, outcome: Outcome::PerhapsUnrolled, text: String::new() };
            fates.iter_mut().for_each(|fate| fate.remarks.extend(fate.standing.origin.map(doubt)));
        }
        fates.iter().flat_map(|fate| fate.verdicts(&self.stamped.loops)).collect()
    }

    /// The functions that these loops have been in.
    pub fn functions_of(&self, sightings: impl IntoIterator<Item = Sighting>, inlinings: &Inlinings) -> Functions {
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

pub fn sighting(verdict: &Verdict) -> Sighting {
    (verdict.about, verdict.seen_in.to_string())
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
