//! What `cc` and `audit` both need to run an outside `clang` or `opt`, and to read what it says.

pub mod clang;
pub mod excerpt;
pub mod pragmas;
pub mod process;
pub mod remarks;
pub mod response_files;
