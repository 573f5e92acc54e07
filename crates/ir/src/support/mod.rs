//! Containers and macros that know nothing of the IR.

#[macro_use]
pub(crate) mod macros;

pub(crate) mod entity_set;
pub(crate) mod intern;
