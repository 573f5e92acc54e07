//! A fast loop optimizer for LLVM IR that keeps every loop hint and no false fact.
//!
//! ```
//! let source = "define i32 @f(i32 %x) {\n  %unused = add i32 %x, 1\n  ret i32 %x\n}\n";
//! let optimized = backedge::optimize(source, "dce")?;
//! assert!(!String::from_utf8_lossy(&optimized.ir).contains("%unused"));
//! # Ok::<(), backedge::Error>(())
//! ```

use std::num::NonZeroUsize;
use std::thread;

use backedge_passes::pipeline::{Pipeline, STACK_BYTES, Settings, optimize_module};
use backedge_text::{ParseError, Writer, read_module_on};

/// The result of [`optimize`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Optimized {
    /// The module, as text.
    pub ir: Vec<u8>,
    /// Warnings and the output of printing passes: what `backedge opt` writes to standard error.
    pub log: String,
}

/// Why [`optimize`] gave no result.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The list of passes is not valid.
    Pipeline(String),
    /// The input is not valid IR.
    #[non_exhaustive]
    Input {
        /// Counted from one.
        line: usize,
        /// Counted from one, in bytes.
        column: usize,
        /// What is wrong there.
        message: String,
    },
    /// A pass reported errors, which this log holds.
    Pass(String),
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Pipeline(message) | Self::Pass(message) => f.write_str(message.trim_end()),
            Self::Input { line, column, message } => write!(f, "{line}:{column}: {message}"),
        }
    }
}

impl std::error::Error for Error {}

/// Runs passes, written as for `-passes`, on a module in LLVM's text format. It uses all cores.
pub fn optimize(source: impl Into<Vec<u8>>, passes: &str) -> Result<Optimized, Error> {
    let pipeline: Pipeline = passes.parse().map_err(Error::Pipeline)?;
    let source = source.into();
    let located = |ParseError { line, column, message, .. }| Error::Input { line, column, message };
    let work = move || {
        let threads = thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        let module = read_module_on(source, threads).map_err(located)?;
        let writer = Writer::new(&module);
        let outcome = optimize_module(&module, &writer, &pipeline, &Settings::default(), threads).map_err(located)?;
        if outcome.report.failed {
            return Err(Error::Pass(outcome.report.log));
        }
        let mut ir = Vec::new();
        writer.join(&outcome.chunks, &mut ir).expect("writing to memory succeeds");
        Ok(Optimized { ir, log: outcome.report.log })
    };
    let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn(work).expect("the system can start a thread");
    worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
