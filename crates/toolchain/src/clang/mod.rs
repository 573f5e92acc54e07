//! What we know of clang's driver.

mod job;
mod plan;

pub use job::Job;
pub use plan::Plan;
