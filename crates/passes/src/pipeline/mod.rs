//! Running passes. Timing, statistics, dumps and checks come from here, alike for all passes.

mod context;
mod module;
mod parse;
mod progress;
mod remarks;
mod run;
mod schedule;
mod verdicts;

use std::time::Duration;

use backedge_ir::Md;
pub use backedge_text::STACK_BYTES;
pub use context::Context;
pub use module::{Outcome, optimize_module};
pub use parse::{Pipeline, Step};
pub(crate) use progress::Progress;
pub use remarks::{Remark, RemarkKind};
pub use run::optimize_function;

/// Chooses passes by name.
pub type PassFilter = Box<dyn Fn(&str) -> bool + Sync>;

/// How a pipeline is run and watched.
#[derive(Default)]
pub struct Settings {
    pub verify_each: bool,
    /// Stamps the loops before each pass and checks the stamps after it.
    pub loopify_each: bool,
    pub print_before: Option<PassFilter>,
    pub print_after: Option<PassFilter>,
    pub time_passes: bool,
    pub statistics: bool,
    /// How many runs of a pass on a function take place, in the order of the module.
    pub bisect_limit: Option<usize>,
    /// The passes whose remarks are printed, for each [`RemarkKind`].
    pub printed_remarks: [Option<PassFilter>; 3],
    /// Keeps all remarks in the [`Report`].
    pub record_remarks: bool,
    /// Says what became of each request in the input.
    pub report_hints: bool,
    /// Unrolls loops that have no request by this count.
    pub unroll_count: Option<u32>,
    /// Jams nests that have no request, where that shares a load.
    pub allow_unroll_and_jam: bool,
    /// Jams nests that have no request by this count, shared loads or not.
    pub unroll_and_jam_count: Option<u32>,
    /// Leaves out printing the result.
    pub discard_output: bool,
}

/// What running the pipeline had to say, about one function or a whole module.
#[derive(Default)]
pub struct Report {
    /// For standard error.
    pub log: String,
    /// Whether the log holds an error.
    pub failed: bool,
    pub remarks: Vec<Remark>,
    /// Files that passes want written: the function's name, an extension, and the contents.
    pub files: Vec<(String, &'static str, String)>,
    /// A count for a pass and a description, with repeats.
    pub statistics: Vec<((&'static str, &'static str), usize)>,
    /// The time of each step of the pipeline, over all threads.
    pub times: Vec<Duration>,
    verdicts: verdicts::Verdicts,
}

impl Report {
    /// In the report of one function: how a request of the loop with this id was met, or why not, if a pass saw to it.
    pub fn verdict(&self, id: Md, request: Md) -> Option<Result<&str, &str>> {
        self.verdicts.get(Some(id), request)
    }

    /// Whether it would add nothing to the report of a module.
    fn is_empty(&self) -> bool {
        let lengths = [self.log.len(), self.remarks.len(), self.files.len(), self.statistics.len(), self.times.len()];
        !self.failed && lengths == [0; 5]
    }

    fn absorb(&mut self, other: Self) {
        self.log += &other.log;
        self.failed |= other.failed;
        self.remarks.extend(other.remarks);
        self.files.extend(other.files);
        self.statistics.extend(other.statistics);
        self.times.resize(self.times.len().max(other.times.len()), Duration::ZERO);
        self.times.iter_mut().zip(other.times).for_each(|(total, time)| *total += time);
    }
}
