//! LLVM's text format, as versions 16 to 22 write it.
//!
//! [`read_module`] reads all but the bodies of functions and the insides of metadata, which it only steps over. Each
//! body is then read with [`read_function`] and printed with [`Writer`], on any thread and in any order.

mod attribute_values;
mod error;
mod floats;
mod keywords;
mod read;
mod spelling;
mod team;
mod write;

pub use error::ParseError;
pub use read::{
    BodyReader, MAX_NESTING, MAX_SOURCE_BYTES, read_function, read_module, read_module_for, read_module_on,
};
pub use spelling::unescape;
pub use team::{STACK_BYTES, Team};
pub use write::{
    Chunk, Joiner, LocalNames, Part, Writer, describe_constant, describe_inst, describe_node, describe_type,
};
