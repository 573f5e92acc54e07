//! What has become of requests.

use std::fmt;

use backedge_ir::{Hints, Md, Module, Transform};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Obstacle;

/// What a pass has done with a loop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Applied(Deed),
    Refused(Transform, Obstacle),
    /// Less was done than was asked for.
    Shortfall(Deed, Obstacle),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deed {
    /// The request was to leave the loop alone.
    Withheld(Transform),
    UnrolledFully {
        iterations: u64,
    },
    Unrolled {
        count: u32,
        has_remainder: bool,
    },
    Jammed {
        count: u32,
        is_guarded: bool,
    },
    Distributed,
    /// An outer loop.
    Vectorized {
        width: u32,
        is_guarded: bool,
    },
}

impl Verdict {
    pub fn is_met(&self) -> bool {
        matches!(self, Self::Applied(_))
    }

    pub fn transform(&self) -> Transform {
        match *self {
            Self::Refused(transform, _) => transform,
            Self::Applied(deed) | Self::Shortfall(deed, _) => match deed {
                Deed::Withheld(transform) => transform,
                Deed::UnrolledFully { .. } | Deed::Unrolled { .. } => Transform::Unroll,
                Deed::Jammed { .. } => Transform::Jam,
                Deed::Distributed => Transform::Distribute,
                Deed::Vectorized { .. } => Transform::Vectorize,
            },
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Applied(deed) => deed.fmt(f),
            Self::Refused(transform, obstacle) => write!(f, "the loop is {}: {obstacle}", Deed::Withheld(*transform)),
            Self::Shortfall(deed, obstacle) => write!(f, "the loop is only {deed}, as {obstacle}"),
        }
    }
}

impl fmt::Display for Deed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let guard = |is_guarded| if is_guarded { ", behind a check at run time" } else { "" };
        match *self {
            Self::Withheld(Transform::Unroll) => f.write_str("not unrolled"),
            Self::Withheld(Transform::Jam) => f.write_str("not jammed"),
            Self::Withheld(Transform::Vectorize) => f.write_str("not vectorized"),
            Self::Withheld(Transform::Distribute) => f.write_str("not distributed"),
            Self::Distributed => f.write_str("distributed"),
            Self::UnrolledFully { iterations } => write!(f, "unrolled fully, {iterations} times"),
            Self::Unrolled { count, has_remainder: false } => write!(f, "unrolled {count} times"),
            Self::Unrolled { count, has_remainder: true } => write!(f, "unrolled {count} times, with a remainder loop"),
            Self::Jammed { count, is_guarded } => write!(f, "jammed {count} iterations{}", guard(is_guarded)),
            Self::Vectorized { width, is_guarded } => write!(f, "vectorized with {width} lanes{}", guard(is_guarded)),
        }
    }
}

/// What has become of each property of each loop id of the input.
#[derive(Default)]
pub struct Verdicts {
    said: FxHashMap<(Option<Md>, Md), Verdict>,
    /// Those that are still on a loop at the end.
    pub survivors: FxHashSet<(Option<Md>, Md)>,
}

impl Verdicts {
    pub(super) fn record(&mut self, module: &Module, hints: &Hints, verdict: &Verdict) {
        let origin = hints.origin();
        for (request, _) in hints.properties(module).filter(|it| it.1.transform() == Some(verdict.transform())) {
            self.say((origin, request), verdict.clone());
        }
    }

    /// One copy of a loop that was refused matters more than others that were not.
    fn say(&mut self, request: (Option<Md>, Md), verdict: Verdict) {
        if self.said.get(&request).is_none_or(Verdict::is_met) {
            self.said.insert(request, verdict);
        }
    }

    /// Adds those of another function, which may hold copies of the same loops.
    pub fn absorb(&mut self, other: Self) {
        other.said.into_iter().for_each(|(request, verdict)| self.say(request, verdict));
        self.survivors.extend(other.survivors);
    }

    /// The verdict on a request of the loop that had this id, if a pass has seen to it.
    pub fn get(&self, origin: Option<Md>, request: Md) -> Option<&Verdict> {
        self.said.get(&(origin, request))
    }
}
