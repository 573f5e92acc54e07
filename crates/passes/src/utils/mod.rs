//! What several passes share.

pub mod cfg;
pub mod comparisons;
pub mod convert;
pub mod dead_code;
pub mod emit;
pub mod expander;
pub mod key;
pub mod loop_form;
pub mod loops;
pub mod mem2reg;
pub mod scoped;
pub mod scopes;
pub mod slots;
pub mod ssa;
pub mod weights;
