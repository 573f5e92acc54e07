//! Analyses that read IR and never edit it. Dominators and loops are in `backedge-ir`, because the editor needs them.

pub mod call_graph;
pub mod conditions;
pub mod memory;
pub mod numbers;
pub mod progress;
pub mod ranges;
pub mod references;
pub mod safety;
pub mod scev;
mod uses;
pub mod values;

pub use uses::{Use, UseIndex};
