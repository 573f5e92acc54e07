//! A module's way through a pipeline of function passes: each function is read, optimized and printed by one thread, and
//! then forgotten.

use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};

use backedge_ir::Module;
use backedge_text::{BodyReader, Chunk, Joiner, ParseError, Part, Team, Writer};

use super::run::Runner;
use super::schedule::{self, Job};
use super::{Pipeline, Report, Settings, program};

pub struct Outcome {
    /// If it has failed, what was written is not a module.
    pub report: Report,
    pub written: io::Result<()>,
}

/// Writes the optimized module to `out`, while it is still at work. After any error that text must be thrown away.
///
/// The result, and which error is the first, do not depend on the number of threads. Module passes change `module`, so it
/// serves for one such pipeline only.
pub fn optimize_module(
    module: &Module,
    pipeline: &Pipeline,
    settings: &Settings,
    team: &Team,
    out: &mut (dyn Write + Send),
) -> Result<Outcome, ParseError> {
    let writer = &Writer::new(module);
    let runner = Runner { pipeline, settings, writer };
    if pipeline.steps.iter().any(|step| step.pass.sees_module()) {
        return program::optimize(module, &runner, team, out);
    }
    let jobs = schedule::jobs(module, writer, team.size());
    let output = Mutex::new((Joiner::new(writer, out), Ok(())));
    let results = team.map_with(
        || BodyReader::new(module),
        schedule::batches(&jobs, team.size()).into_iter(),
        |reader, batch| {
            let (chunks, results) = process(reader, &runner, batch);
            let (joiner, written) = &mut *output.lock().unwrap_or_else(PoisonError::into_inner);
            if written.is_ok() {
                *written = chunks.into_iter().try_for_each(|(place, chunk)| joiner.add(place, chunk));
            }
            results
        },
    );
    let mut results: Results = results.into_iter().flatten().collect();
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

fn process(reader: &mut BodyReader, runner: &Runner, batch: &[Job]) -> (Vec<(usize, Chunk)>, Results) {
    let mut results = Results::new();
    let (mut functions, mut chunks) = (Vec::with_capacity(batch.len()), Vec::with_capacity(batch.len()));
    for job in batch {
        let read = match job.part {
            Part::Items(ref range) => runner.writer.print_items(range.clone()).map(|it| chunks.push((job.place, it))),
            Part::Function(id) => reader.read(id).map(|func| functions.push((func, job))),
        };
        results.extend(read.err().map(|error| (job.place, Err(error))));
    }
    let reports = runner.run(&mut functions.iter_mut().map(|(func, job)| (func, job.number)).collect::<Vec<_>>());
    for ((func, job), report) in functions.into_iter().zip(reports) {
        let is_wanted = !report.failed && !runner.settings.discard_output;
        chunks.push((job.place, if is_wanted { runner.writer.print_function(&func) } else { Chunk::default() }));
        results.extend((!report.is_empty()).then_some((job.place, Ok(report))));
    }
    (chunks, results)
}
