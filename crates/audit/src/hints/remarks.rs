//! What LLVM's passes say that they have done with a loop.

use super::source::LoopNumber;
use super::stamp::MARKER_FILE;

/// The passes whose remarks are asked for.
pub const READERS: &str = "loop-unroll|loop-vectorize|loop-distribute";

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

#[derive(Clone, Debug)]
pub struct Remark {
    pub about: LoopNumber,
    pub outcome: Outcome,
    pub text: String,
}

impl Remark {
    /// Reads a line such as `remark: backedge.loop:3:0: unrolled loop by a factor of 4`.
    pub fn parse(line: &str) -> Option<Self> {
        let (_, rest) = line.split_once("remark: ")?;
        let (number, rest) = rest.strip_prefix(MARKER_FILE)?.strip_prefix(':')?.split_once(':')?;
        let text = rest.split_once(": ")?.1.trim_end();
        let text = text.rsplit_once(" [-R").map_or(text, |(text, _)| text);
        Some(Self { about: number.parse::<usize>().ok()?.checked_sub(1)?, outcome: outcome(text), text: text.into() })
    }
}

fn outcome(text: &str) -> Outcome {
    let after = |words: &str| {
        let rest = text.split_once(words)?.1.trim_start_matches("vscale x ");
        rest.split(|character: char| !character.is_ascii_digit()).next()?.parse().ok()
    };
    if let Some(factor) = after("unrolled loop by a factor of ") {
        Outcome::Unrolled(factor)
    } else if text.starts_with("completely unrolled loop") {
        Outcome::FullyUnrolled
    } else if text.starts_with("Unable to fully unroll") && text.contains("too large") {
        Outcome::TooLargeToUnroll
    } else if text.contains("unroll and jammed loop") {
        Outcome::Jammed(after("by a factor of "))
    } else if let Some(interleaved) = after("interleaved count: ") {
        let lanes = after("vectorization width: ").unwrap_or(1);
        Outcome::Vectorized { lanes, scalable: text.contains("vscale"), interleaved }
    } else if text.starts_with("distributed loop") {
        Outcome::Distributed
    } else {
        Outcome::Other
    }
}

/// The callee and the caller in a remark of the inliner.
pub fn inlining(line: &str) -> Option<(&str, &str)> {
    let (before, after) = line.split_once("' inlined into '")?;
    Some((before.split_once(" '")?.1, after.split('\'').next()?))
}
