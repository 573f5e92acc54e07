//! What a remark of one of LLVM's loop passes says that it has done.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Unrolled(u64),
    FullyUnrolled,
    /// Before LLVM 19, a remark on unrolling can name no loop. This one may then have been meant.
    PerhapsUnrolled,
    /// The trip count is known, but the loop was not unrolled that often.
    TooLargeToUnroll,
    Jammed(Option<u64>),
    Vectorized {
        lanes: u64,
        scalable: bool,
        interleaved: u64,
    },
    Distributed,
    /// Such as the reason for a refusal.
    Other,
}

impl Outcome {
    pub fn of(text: &str) -> Self {
        let after = |words: &str| {
            let rest = text.split_once(words)?.1.trim_start_matches("vscale x ");
            rest.split(|character: char| !character.is_ascii_digit()).next()?.parse().ok()
        };
        if let Some(factor) = after("unrolled loop by a factor of ") {
            Self::Unrolled(factor)
        } else if text.starts_with("completely unrolled loop") {
            Self::FullyUnrolled
        } else if text.starts_with("Unable to fully unroll") && text.contains("too large") {
            Self::TooLargeToUnroll
        } else if text.contains("unroll and jammed loop") {
            Self::Jammed(after("by a factor of "))
        } else if let Some(interleaved) = after("interleaved count: ") {
            let lanes = after("vectorization width: ").unwrap_or(1);
            Self::Vectorized { lanes, scalable: text.contains("vscale"), interleaved }
        } else if text.starts_with("distributed loop") {
            Self::Distributed
        } else {
            Self::Other
        }
    }
}
