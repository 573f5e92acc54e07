//! What an instruction is, apart from its place in a function.

pub(crate) mod call;
pub(crate) mod call_traits;
pub(crate) mod intrinsic;
pub(crate) mod op;
