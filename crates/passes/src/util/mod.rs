//! Edits that several passes share.

pub mod ssa;
