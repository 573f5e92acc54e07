//! Reading a module, and running passes on it.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::thread;

use backedge_driver::{Settings, Step, optimize_module};
use backedge_text::{Team, read_function, read_module_on};

use super::editor::Editor;
use super::error::Error;
use super::function::Function;
use super::on_large_stack;

/// A module of LLVM IR. The body of a function is read and verified only when it is needed.
pub struct Module(Box<backedge_ir::Module>);

impl Module {
    /// Reads the text that LLVM 16 to 22 write.
    pub fn read(source: impl Into<Vec<u8>>) -> Result<Self, Error> {
        let source = source.into();
        let team = team_for(&source);
        on_large_stack(|| read_module_on(source, &team).map(Box::new)).map(Self).map_err(Error::in_input)
    }

    /// The functions that the module defines, in order.
    pub fn functions(&self) -> Result<Vec<Function<'_>>, Error> {
        let read = |id| read_function(&self.0, id).map(Function::new).map_err(Error::in_input);
        on_large_stack(|| self.0.definitions().map(read).collect())
    }

    /// Runs the pipeline, on all cores, and prints the module.
    pub fn optimize(self, pipeline: &Pipeline) -> Result<Optimized, Error> {
        on_large_stack(|| {
            let (team, mut ir) = (team_for(self.0.source()), Vec::new());
            let outcome = optimize_module(&self.0, &pipeline.0, &Settings::default(), &team, &mut ir);
            let outcome = outcome.map_err(Error::in_input)?;
            if outcome.report.failed {
                return Err(Error::Pass(outcome.report.log));
            }
            outcome.written.expect("writing to memory succeeds");
            Ok(Optimized { ir, log: outcome.report.log })
        })
    }
}

/// What a pipeline has made of a module.
#[derive(Debug)]
#[non_exhaustive]
pub struct Optimized {
    /// The module, as text.
    pub ir: Vec<u8>,
    /// Warnings and the output of printing passes: what `backedge opt` writes to standard error.
    pub log: String,
}

/// Passes to run, in order.
#[derive(Clone, Default)]
pub struct Pipeline(backedge_driver::Pipeline);

impl Pipeline {
    /// One with no passes, which only verifies and prints.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds passes of backedge, written as for `-passes`.
    pub fn then(mut self, passes: &str) -> Result<Self, Error> {
        self.0.steps.extend(passes.parse::<backedge_driver::Pipeline>().map_err(Error::Pipeline)?.steps);
        Ok(self)
    }

    /// Adds a pass of your own. It is called for each function that is not `optnone`, from several threads at once.
    ///
    /// Unreachable code has been removed by then. If the pass panics or leaves invalid IR, the result is an
    /// [`Error::Pass`] that has this name and the function's.
    #[must_use]
    pub fn then_run(mut self, name: &'static str, pass: impl Fn(&mut Editor) + Send + Sync + 'static) -> Self {
        let run = move |func: &mut backedge_ir::Function| {
            let mut editor = Editor(Function(func.clone()));
            pass(&mut editor);
            *func = editor.0.0;
        };
        self.0.steps.push(Step::foreign(name, Arc::new(run)));
        self
    }
}

fn team_for(source: &[u8]) -> Team {
    Team::new(thread::available_parallelism().unwrap_or(NonZeroUsize::MIN), source.len())
}
