//! Passes that put loops in form and optimize them unasked.

pub mod indvars;
pub mod lcssa;
pub mod licm;
pub mod loop_deletion;
pub mod loop_idiom;
pub mod loop_rotate;
pub mod loop_simplify;
pub mod unswitch;
