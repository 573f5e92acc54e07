//! The `backedge` command.

mod cli;

use std::io::Write;
use std::process::ExitCode;

use backedge_passes::pipeline::STACK_BYTES;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| match cli::run() {
        // To end here spares the thread the tidying of its memory.
        Ok(status) if status == ExitCode::SUCCESS => std::process::exit(0),
        other => other,
    });
    match worker.map_err(cli::Failure::from).map(std::thread::JoinHandle::join) {
        Ok(Ok(Ok(status))) => return status,
        Ok(Ok(Err(failure))) | Err(failure) => _ = write!(std::io::stderr(), "{failure}"),
        // The panic has been printed.
        Ok(Err(_)) => return ExitCode::from(101),
    }
    ExitCode::FAILURE
}
