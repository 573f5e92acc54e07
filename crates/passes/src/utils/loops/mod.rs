//! The toolkit of the passes that restructure loops: cloning and remainder loops, and doing that in rounds.

pub mod cloning;
pub mod profile;
pub mod remainder;
pub mod rounds;

/// The most instructions that a request may turn one loop into.
pub const MAX_REQUESTED_SIZE: u64 = 250_000;
