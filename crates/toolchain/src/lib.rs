//! Everything that runs or reads an outside `clang` or `opt`.

pub mod audit;
pub mod cc;
pub mod clang;
pub mod excerpt;
pub mod pragma;
pub mod process;
mod response_files;
