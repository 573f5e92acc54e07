//! What can be known of memory: which accesses may overlap, and which write may be the one that a read sees.
//!
//! [`AliasAnalysis`] answers for two accesses, and [`MemorySsa`] for all that lies between two instructions. Neither
//! borrows the function, so a pass may edit it between questions, within the limits that each states.

mod address;
mod alias;
mod escapes;
mod footprint;
mod frozen;
pub(crate) mod lifetime;
mod location;
mod objects;
mod scopes;
mod ssa;
#[cfg(test)]
mod tests;

pub use address::Address;
pub use alias::{AliasAnalysis, Iterations};
pub use footprint::visible_access;
pub use frozen::FrozenMemory;
pub use location::{Extent, Location, Tags};
pub use objects::{Object, ObjectKind};
pub use ssa::MemorySsa;
