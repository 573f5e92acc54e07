//! The two forms that loop passes find their loops in, and must leave them in.

mod lcssa;
mod simplified;

pub use lcssa::close_loops;
pub use simplified::simplify_loops;
