//! The order in which the parts of a module are worked on, and which go through the pipeline together.

use std::cmp::Reverse;
use std::num::NonZeroUsize;

use backedge_ir::{Item, Module};
use backedge_text::{Part, Writer};

/// How much text makes a batch. More would save little, and what is made of it would outgrow a core's cache.
const BATCH_BYTES: usize = 1 << 18;
/// The text of a function that takes about as long as a declaration, or a node of metadata.
const ITEM_BYTES: usize = 16;
/// What a function costs besides its text.
const FUNCTION_BYTES: usize = 256;
/// A function that has more than this part of a thread's share goes first, so that it is not left to run alone.
const LARGE_SHARE: usize = 32;

pub(super) struct Job {
    /// The part's place in the output.
    pub place: usize,
    pub part: Part,
    /// How many functions come before it.
    pub number: usize,
    bytes: usize,
}

/// The large functions, and then all else in order, so that most text can be written at once and its memory used again.
pub(super) fn jobs(module: &Module, writer: &Writer, threads: NonZeroUsize) -> Vec<Job> {
    let mut functions = 0;
    let job = |(place, part)| {
        let count = |item: &Item| if let Item::Metadata(run) = item { run.len() } else { 1 };
        let bytes = match part {
            Part::Function(id) => {
                FUNCTION_BYTES + module.global(id).header().and_then(|it| it.body).map_or(0, |it| it.range().len())
            }
            Part::Items(ref range) => ITEM_BYTES * module.items[range.clone()].iter().map(count).sum::<usize>(),
        };
        let number = functions;
        functions += usize::from(matches!(part, Part::Function(_)));
        Job { place, part, number, bytes }
    };
    let mut jobs: Vec<Job> = writer.parts().into_iter().enumerate().map(job).collect();
    let large = total_bytes(&jobs) / threads / LARGE_SHARE;
    jobs.sort_by_key(|job| Reverse(job.bytes.max(large)));
    jobs
}

/// Batches shrink towards the end, so that all threads finish together.
pub(super) fn batches(mut jobs: &[Job], threads: NonZeroUsize) -> Vec<&[Job]> {
    let (mut batches, mut bytes_left) = (Vec::new(), total_bytes(jobs));
    while let Some(first) = jobs.first() {
        let (limit, mut bytes) = (BATCH_BYTES.min(bytes_left / threads / 4), first.bytes);
        let fits = |job: &&Job| {
            bytes += job.bytes;
            bytes <= limit
        };
        let batch;
        (batch, jobs) = jobs.split_at(1 + jobs[1..].iter().take_while(fits).count());
        bytes_left -= total_bytes(batch);
        batches.push(batch);
    }
    batches
}

fn total_bytes(jobs: &[Job]) -> usize {
    jobs.iter().map(|job| job.bytes).sum()
}
