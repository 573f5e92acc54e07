//! A whole module's way through the pipeline: each function is read, optimized and printed by one thread.

use std::cmp::Reverse;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use backedge_ir::Module;
use backedge_text::{Chunk, ParseError, Part, STACK_BYTES, Writer, read_function};

use super::run::Runner;
use super::{Pipeline, Report, Settings};

/// The size of function that takes about as long as a part of declarations or metadata.
const TYPICAL_ITEMS_BYTES: usize = 30_000;

type Processed = Result<(Chunk, Report), ParseError>;

pub struct Outcome {
    /// For [`Writer::join`]. They are not complete if the report has failed.
    pub chunks: Vec<Chunk>,
    pub report: Report,
}

/// The result, and which error is the first, do not depend on the number of threads.
pub fn optimize_module(
    module: &Module,
    writer: &Writer,
    pipeline: &Pipeline,
    settings: &Settings,
    threads: NonZeroUsize,
) -> Result<Outcome, ParseError> {
    let runner = Runner { pipeline, settings, writer };
    let mut functions = 0;
    let number = |(index, part)| {
        let number = functions;
        functions += usize::from(matches!(part, Part::Function(_)));
        (index, part, number)
    };
    let mut jobs: Vec<(usize, Part, usize)> = writer.parts().into_iter().enumerate().map(number).collect();
    // The largest go first, so that none is left to run alone at the end.
    jobs.sort_by_cached_key(|(_, part, _)| match *part {
        Part::Function(id) => {
            Reverse(module.global(id).header().and_then(|it| it.body).map_or(0, |it| it.range().len()))
        }
        Part::Items(_) => Reverse(TYPICAL_ITEMS_BYTES),
    });

    let process = |part: &Part, number: usize| match *part {
        Part::Items(ref range) => Ok((writer.print_items(range.clone())?, Report::default())),
        Part::Function(id) => {
            let mut func = read_function(module, id)?;
            let report = runner.run(&mut func, number);
            let is_wanted = !report.failed && !settings.discard_output;
            Ok((if is_wanted { writer.print_function(&func) } else { Chunk::default() }, report))
        }
    };
    let next_job = AtomicUsize::new(0);
    let work = || -> Vec<(usize, Processed)> {
        let claimed = std::iter::from_fn(|| jobs.get(next_job.fetch_add(1, Ordering::Relaxed)));
        claimed.map(|(index, part, number)| (*index, process(part, *number))).collect()
    };
    let mut results = thread::scope(|scope| {
        // If the system refuses a thread, the rest take its share.
        let spawn = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).ok();
        let others: Vec<_> = (1..threads.get().min(jobs.len())).filter_map(spawn).collect();
        let mut results = work();
        for other in others {
            results.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_by_cached_key(|(index, _)| *index);

    let mut outcome = Outcome { chunks: Vec::with_capacity(results.len()), report: Report::default() };
    for (_, result) in results {
        let (chunk, report) = result?;
        outcome.chunks.push(chunk);
        outcome.report.absorb(report);
    }
    Ok(outcome)
}
