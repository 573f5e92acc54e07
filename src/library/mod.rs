//! The library's facade. It wraps the types of the inner crates, so that those stay free to change.

pub mod editor;
pub mod error;
pub mod function;
pub mod loops;
pub mod module;
