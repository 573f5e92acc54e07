//! What a loop's pragmas ask for.

use backedge_ir as ir;

/// One option of a loop pragma.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Request {
    /// `#pragma unroll` and `nounroll`
    Unroll(Factor),
    /// `#pragma unroll_and_jam` and `nounroll_and_jam`
    UnrollAndJam(Factor),
    /// `vectorize(enable)` or `vectorize(disable)`
    Vectorize(bool),
    /// `vectorize_width`, with a fixed number of lanes.
    VectorWidth(u64),
    /// `interleave_count`
    Interleave(u64),
    /// `distribute(enable)` or `distribute(disable)`
    Distribute(bool),
    /// Any other, as a pragma would say it, or else by the name of its property.
    Other(String),
}

/// How often a loop is to be unrolled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Factor {
    /// Not at all.
    Never,
    /// As the compiler chooses.
    Any,
    /// This many times, which is at least two.
    Count(u64),
    /// Until no loop is left.
    Full,
}

impl Request {
    pub(super) fn of(request: ir::Request) -> Self {
        let factor = |factor| match factor {
            ir::Factor::Never => Factor::Never,
            ir::Factor::Any => Factor::Any,
            ir::Factor::Count(count) => Factor::Count(count),
            ir::Factor::Full => Factor::Full,
        };
        match request {
            ir::Request::Unroll(asked) => Self::Unroll(factor(asked)),
            ir::Request::Jam(asked) => Self::UnrollAndJam(factor(asked)),
            ir::Request::Vectorize(is_on) => Self::Vectorize(is_on),
            ir::Request::Width { lanes, scalable: false } => Self::VectorWidth(lanes),
            ir::Request::Interleave(count) => Self::Interleave(count),
            ir::Request::Distribute(is_on) => Self::Distribute(is_on),
            other => Self::Other(other.to_string()),
        }
    }
}
