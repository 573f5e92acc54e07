//! Running code in an environment that a client supplies.
//!
//! The interpreter asks an [`Environment`] for what the module leaves open, and tells it what happens. The client drives
//! the run, and reads and writes its memory, through an [`Execution`]. The other types here are what those two exchange.

mod coverage;
mod execution;
mod outside_call;

use backedge_ir::GlobalId;
pub use coverage::Comparison;
pub use execution::{Execution, Settings};
pub use outside_call::{Argument, Fate, OutsideCall, describe_callee};

pub use crate::code::{Contract, Limits as ValueLimits, Parameter, Restrictions, ValueFacts};
pub use crate::memory::{Allocation, Contents, Origin};
pub use crate::shape::{Kind, Leaf};
pub use crate::stop::{Births, Run, Stop, unsupported};
pub use crate::value::{Birth, Provenance, Scalar, State, mask};

/// All that lies outside a module. While one of these methods runs, the environment is told of nothing.
pub trait Environment {
    /// Whether it stands for the declared variable of this name.
    fn supplies(&self, name: &[u8]) -> bool;

    /// Does the work of a function that neither the module nor the interpreter has, or of one that lies in an [object of its own](Origin::Supplied).
    /// If the call returns, its value is left in `result`.
    fn call(&mut self, execution: &mut Execution, call: &OutsideCall, result: &mut Vec<Scalar>) -> Run<Fate>;

    /// A global has been given its address.
    fn global_placed(&mut self, id: GlobalId);

    /// A variable has got its first contents, which the environment may now overwrite.
    fn variable_initialized(&mut self, execution: &mut Execution, id: GlobalId);

    /// Bytes that were [left open](Contents::open) are about to be read for the first time. Returns their value, unless
    /// they are to stay as they are. Only a run that tracks nondeterminism asks.
    fn first_read(
        &mut self,
        execution: &mut Execution,
        origin: Origin,
        offset: usize,
        leaf: Leaf,
    ) -> Run<Option<Scalar>>;

    /// A volatile access has been made, to an object that is not on the stack.
    fn volatile_access(&mut self, execution: &mut Execution, pointer: Scalar, size: usize, writes: bool) -> Run;

    /// In a run that [is observed](Settings::is_observed): the current access or call has been reached, or has given these values.
    fn observe(&mut self, execution: &Execution, values: &[Scalar]);
}
