//! A whole module's way through the pipeline: each function is read, optimized and printed by one thread.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;

use backedge_ir::Module;
use backedge_text::{Chunk, Joiner, ParseError, Part, STACK_BYTES, Writer, read_function};

use super::run::Runner;
use super::schedule::{self, Job};
use super::{Pipeline, Report, Settings};

pub struct Outcome {
    /// If it has failed, what was written is not a module.
    pub report: Report,
    pub written: io::Result<()>,
}

/// Writes the optimized module to `out`, while it is still at work. After any error that text must be thrown away.
///
/// The result, and which error is the first, do not depend on the number of threads.
pub fn optimize_module(
    module: &Module,
    pipeline: &Pipeline,
    settings: &Settings,
    threads: NonZeroUsize,
    out: &mut (dyn Write + Send),
) -> Result<Outcome, ParseError> {
    let writer = &Writer::new(module);
    let runner = Runner { pipeline, settings, writer };
    let jobs = schedule::jobs(module, writer, threads);
    let (batches, next_batch) = (schedule::batches(&jobs, threads), AtomicUsize::new(0));
    let output = Mutex::new((Joiner::new(writer, out), Ok(())));
    let work = || {
        let mut results = Results::default();
        while let Some(batch) = batches.get(next_batch.fetch_add(1, Ordering::Relaxed)) {
            let chunks = process(module, &runner, batch, &mut results);
            let (joiner, written) = &mut *output.lock().unwrap_or_else(PoisonError::into_inner);
            if written.is_ok() {
                *written = chunks.into_iter().try_for_each(|(place, chunk)| joiner.add(place, chunk));
            }
        }
        results
    };
    let mut results = thread::scope(|scope| {
        // If the system refuses a thread, the rest take its share.
        let spawn = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).ok();
        let others: Vec<_> = (1..threads.get().min(batches.len())).filter_map(spawn).collect();
        let mut results = work();
        for other in others {
            results.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_by_cached_key(|(place, _)| *place);

    let mut report = Report::default();
    for (_, result) in results {
        report.absorb(result?);
    }
    let (joiner, written) = output.into_inner().unwrap_or_else(PoisonError::into_inner);
    Ok(Outcome { report, written: written.and_then(|()| joiner.finish()) })
}

/// What parts had to say, each with its place.
type Results = Vec<(usize, Result<Report, ParseError>)>;

fn process(module: &Module, runner: &Runner, batch: &[Job], results: &mut Results) -> Vec<(usize, Chunk)> {
    let (mut functions, mut chunks) = (Vec::with_capacity(batch.len()), Vec::with_capacity(batch.len()));
    for job in batch {
        let read = match job.part {
            Part::Items(ref range) => runner.writer.print_items(range.clone()).map(|it| chunks.push((job.place, it))),
            Part::Function(id) => read_function(module, id).map(|func| functions.push((func, job))),
        };
        results.extend(read.err().map(|error| (job.place, Err(error))));
    }
    let reports = runner.run(&mut functions.iter_mut().map(|(func, job)| (func, job.number)).collect::<Vec<_>>());
    for ((func, job), report) in functions.into_iter().zip(reports) {
        let is_wanted = !report.failed && !runner.settings.discard_output;
        chunks.push((job.place, if is_wanted { runner.writer.print_function(&func) } else { Chunk::default() }));
        results.extend((!report.is_empty()).then_some((job.place, Ok(report))));
    }
    chunks
}
