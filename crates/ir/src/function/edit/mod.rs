//! The editor: the only code that changes a function.

pub(super) mod assemble;
mod blocks;
pub(super) mod builder;
pub(super) mod copy;
pub(super) mod edges;
pub(super) mod insts;
pub(super) mod new_blocks;
