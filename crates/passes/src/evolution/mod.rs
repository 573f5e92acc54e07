//! Scalar evolution for people and for passes: its expressions as text, and as instructions.

mod expander;
mod print;

pub use expander::Expander;
pub use print::{describe_expression, print};
