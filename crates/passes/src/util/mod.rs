//! Edits that several passes share.

pub mod scoped;
pub mod ssa;
