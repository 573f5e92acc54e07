//! The table of passes, and running them. Timing, statistics, dumps and checks come from here, alike for all passes.

mod dumps;
pub mod levels;
mod module;
mod parse;
mod program;
pub mod registry;
mod run;
mod schedule;
mod verdicts;

pub use backedge_passes::context::{Context, PassFilter, PassSettings, Remark, RemarkKind, Report};
pub use backedge_text::STACK_BYTES;
pub use module::{Outcome, optimize_module};
pub use parse::{Pipeline, Step};
pub use run::optimize_function_with;

/// How a pipeline is run and watched.
#[derive(Default)]
pub struct Settings {
    pub passes: PassSettings,
    pub verify_each: bool,
    /// Stamps the loops before each pass and checks the stamps after it.
    pub loopify_each: bool,
    pub print_before: Option<PassFilter>,
    pub print_after: Option<PassFilter>,
    /// Prints each function at the start, and after each pass that has changed it.
    pub print_changed: bool,
    /// The only functions that are printed, unless it is empty.
    pub printed_functions: Vec<String>,
    pub time_passes: bool,
    /// How many runs of a pass on a function take place, in the order of the module.
    pub bisect_limit: Option<usize>,
    /// Says what became of each request in the input.
    pub report_hints: bool,
    /// Leaves out printing the result.
    pub discard_output: bool,
}
