//! What LLVM's passes say that they have done with a loop.

pub use backedge_toolchain::remarks::Outcome;

use super::source::LoopNumber;
use super::stamp::MARKER_FILE;

/// The passes whose remarks are asked for.
pub const READERS: &str = "loop-unroll|loop-vectorize|loop-distribute";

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
        Some(Self {
            about: number.parse::<usize>().ok()?.checked_sub(1)?,
            outcome: Outcome::of(text),
            text: text.into(),
        })
    }
}

/// The callee and the caller in a remark of the inliner.
pub fn inlining(line: &str) -> Option<(&str, &str)> {
    let (before, after) = line.split_once("' inlined into '")?;
    Some((before.split_once(" '")?.1, after.split('\'').next()?))
}
