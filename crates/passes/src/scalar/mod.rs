//! Passes on values and memory, which leave loops as they are.

pub mod adce;
pub mod correlated_propagation;
pub mod dce;
pub mod dse;
pub mod early_cse;
pub mod gvn;
pub mod instcombine;
pub mod instsimplify;
pub mod mem2reg;
pub mod memcpyopt;
pub mod reassociate;
pub mod sccp;
pub mod sroa;
