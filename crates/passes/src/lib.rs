//! The passes of backedge. Each is a plain function of a function and a [`context::Context`].
//!
//! A pass may use `utils` and the analyses, but not the insides of another pass, nor the driver.

pub mod cfg;
pub mod context;
pub mod inspect;
pub mod ipo;
pub mod loops;
pub mod nests;
pub mod pragmas;
pub mod scalar;
mod utils;

pub use utils::loop_form;
pub use utils::loops::remainder::compute_trip_count;
