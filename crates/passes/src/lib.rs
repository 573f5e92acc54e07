//! The passes of backedge, and the pipeline that runs them. Each pass is a plain function, listed in [`registry`].

mod break_crit_edges;
mod dce;
mod inspect;
mod lcssa;
mod loop_simplify;
mod loopify;
pub mod pipeline;
pub mod registry;
mod util;
