//! Passes on values and memory, which leave loops as they are.

pub mod adce;
pub mod dce;
pub mod early_cse;
pub mod gvn;
pub mod instsimplify;
pub mod mem2reg;
pub mod sccp;
pub mod sroa;
