//! What is known of a value from its definition alone: its bits, its range, and whether something simpler equals it.
//!
//! Nothing here asks for dominators or keeps any state, so all of it may be called in the middle of an edit. What is
//! said of a value holds unless the value is poison, and what is said of a vector holds for each lane.

mod bits;
mod defined;
mod fold;
mod known;
pub(crate) mod patterns;
mod pointers;
mod simplify;
#[cfg(test)]
mod tests;

pub use bits::KnownBits;
pub use defined::{is_predictable, is_well_defined};
pub use fold::{fold_load, library_name, read_constant};
pub use known::{declared_range, known_bits, range_from_operands, range_of};
pub use patterns::{logical_operands, negated_operand};
pub use simplify::{simplify, simplify_op};

pub use crate::ranges::IntRange;
