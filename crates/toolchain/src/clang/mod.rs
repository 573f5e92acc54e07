//! What we know of clang's driver.

mod job;
mod plan;
mod remarks;

pub use job::Job;
pub use plan::Plan;
pub use remarks::Remark;
