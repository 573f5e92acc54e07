//! The passes of backedge, and the pipeline that runs them. Each pass is a plain function, listed in [`registry`].

mod adce;
mod break_crit_edges;
mod dce;
mod early_cse;
mod evolution;
mod gvn;
mod indvars;
mod inspect;
mod instsimplify;
mod jam;
mod jump_threading;
mod lcssa;
mod licm;
mod loop_deletion;
mod loop_rotate;
mod loop_simplify;
mod loopify;
mod mem2reg;
pub mod pipeline;
mod print_dependences;
pub mod registry;
mod sccp;
mod simplifycfg;
mod sroa;
mod unroll;
mod util;

pub use evolution::describe_expression;
pub use jam::DEFAULT_COUNT as DEFAULT_JAM_COUNT;
