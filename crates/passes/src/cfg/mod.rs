//! Passes that simplify control flow.

pub mod break_crit_edges;
pub mod jump_threading;
pub mod lower_expect;
pub mod simplifycfg;
pub mod tailcallelim;
