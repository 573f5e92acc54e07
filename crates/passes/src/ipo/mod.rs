//! Passes that see more than one function.
//!
//! A module pass gets the whole [`Program`]. A bottom-up pass gets one function, and may read the [`Callees`] that are done.

mod callees;
pub mod function_attrs;
pub mod globaldce;
pub mod globalopt;
pub mod inline;
pub mod ipsccp;

use backedge_ir::{Function, Module};
pub use callees::Callees;

/// A module with the bodies of all its functions, in order.
pub struct Program<'m> {
    pub module: &'m Module,
    pub functions: Vec<Function<'m>>,
}
