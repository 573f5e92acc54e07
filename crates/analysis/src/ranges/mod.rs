//! The range domain, for values and for scalar evolution alike.
//!
//! [`IntRange`] says what a comparison, a division or a flag makes of a set of machine integers. One range cannot hold
//! both "below the signed maximum" and "not zero", which proofs of no-wrap need at once. So scalar evolution keeps
//! [`Bounds`], a range's hull in each [`Sign`], as [`Interval`]s of exact integers.

mod bounds;
mod int_range;
mod interval;
mod sign;

pub use bounds::Bounds;
pub use int_range::IntRange;
pub use interval::Interval;
pub use sign::Sign;
