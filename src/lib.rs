//! A fast loop optimizer for LLVM IR that keeps every loop hint and no false fact.
//!
//! ```
//! let source = "define i32 @f(i32 %x) {\n  %unused = add i32 %x, 1\n  ret i32 %x\n}\n";
//! let optimized = backedge::optimize(source, "dce")?;
//! assert!(!String::from_utf8_lossy(&optimized.ir).contains("%unused"));
//! # Ok::<(), backedge::Error>(())
//! ```
//!
//! For more, read a [`Module`]. Ask each [`Function`] for its [loops](Loop), [trip counts](TripCount) and
//! [dependences](Dependence), and run a [`Pipeline`] that has passes of your own. Those make their changes through an
//! [`Editor`], which carries loop hints, phis and branch weights along. `examples/count_iterations.rs` does all of this,
//! and `examples/reduce_strength.rs` transforms loops with a [`Builder`].
#![deny(missing_docs)]

mod library;

pub use library::builder::Builder;
pub use library::editor::Editor;
pub use library::error::Error;
pub use library::function::{Block, Edge, Function, Instruction, Value};
pub use library::loops::{Dependence, Distance, Loop, TripCount};
pub use library::memory::Aliases;
pub use library::module::{Module, Optimized, Pipeline};
pub use library::requests::{Factor, Request};
pub use library::types::{Type, TypeKind};

/// Runs passes, written as for `-passes`, on a module in LLVM's text format. It uses all cores.
pub fn optimize(source: impl Into<Vec<u8>>, passes: &str) -> Result<Optimized, Error> {
    let pipeline = Pipeline::new().then(passes)?;
    Module::read(source)?.optimize(&pipeline)
}
