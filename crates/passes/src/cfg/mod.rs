//! Passes that simplify control flow.

pub mod break_crit_edges;
pub mod jump_threading;
pub mod simplifycfg;
