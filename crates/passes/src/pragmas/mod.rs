//! Passes that carry out the requests on loops, and that check on their hints.

pub mod loopify;
pub mod unroll;
