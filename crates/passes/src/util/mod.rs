//! What several passes share.

pub mod convert;
pub mod key;
pub mod scoped;
pub mod ssa;
