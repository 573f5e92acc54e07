//! What several passes share.

pub mod convert;
pub mod expander;
pub mod key;
pub mod loops;
pub mod scoped;
pub mod scopes;
pub mod ssa;
