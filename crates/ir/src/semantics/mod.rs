//! What operations compute, and what else running them can do.

mod effects;
pub mod eval;
mod sanitizers;
