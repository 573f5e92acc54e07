//! The library's facade. It wraps the types of the inner crates, so that those stay free to change.

pub mod builder;
pub mod editor;
pub mod error;
pub mod function;
pub mod loops;
pub mod memory;
pub mod module;
pub mod requests;
pub mod types;

/// Input may nest more deeply than the caller's stack allows.
fn on_large_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::grow(backedge_text::STACK_BYTES, work)
}
