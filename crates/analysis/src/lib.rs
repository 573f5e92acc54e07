//! Analyses that read IR and never edit it. Dominators and loops are in `backedge-ir`, because the editor needs them.

mod uses;

pub use uses::{Use, UseIndex};
