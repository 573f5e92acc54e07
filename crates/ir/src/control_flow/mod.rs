//! The analyses of control flow that the editor itself needs.

pub(crate) mod dominators;
pub(crate) mod loops;
