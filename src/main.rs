//! The `backedge` command.

mod cli;

use std::io::Write;
use std::process::ExitCode;

use backedge_driver::STACK_BYTES;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    stacker::grow(STACK_BYTES, cli::run).unwrap_or_else(|failure| {
        _ = write!(std::io::stderr(), "{failure}");
        ExitCode::FAILURE
    })
}
