//! Edits that several passes share.

pub mod convert;
pub mod scoped;
pub mod ssa;
