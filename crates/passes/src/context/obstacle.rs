//! Why a loop is not transformed.

use std::fmt;

use backedge_ir::CopyObstacle;

/// An instruction as a message names it, such as "the load at a.c:3:9".
pub type Mention = String;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    Uncopyable(CopyObstacle),
    NotInSimpleForm,
    IrreducibleCycle,
    /// This many copies of a body of this size, which may be the fewest that could do.
    TooManyCopies {
        count: u64,
        size: u64,
        limit: u64,
    },
    TooLargeToUnrollFully {
        limit: u64,
    },
    UnknownTripCount {
        most: Option<u64>,
    },
    NoCountedExit,
    SingleIteration,
    NotProfitable,

    NoInnerLoop,
    TooManyLoops {
        limit: usize,
    },
    TooLarge {
        limit: u64,
    },
    TooManyAccesses,
    TooManyChecks {
        limit: usize,
    },
    UncomputableCheck,

    NoExit,
    RepeatedExitEdge,
    ExitFromInnerLoop,
    MultiwayExit,
    ConditionalExit,
    ExitDependsOnInnerLoop,
    UnrepeatableExitTest,
    InnerLoopMayNotEnd,
    VaryingInnerGuard,
    VaryingInnerBounds,
    CarriedThroughInnerLoop,

    ConvergentCall,
    SharedLocal,
    OrderedAccess,
    OpaqueCall(Mention),
    /// The transformation would violate a dependence that may exist.
    Dependence {
        first: Mention,
        second: Mention,
        not_affine: Option<Mention>,
    },
    ErrnoOrder(Mention),
    TouchesErrno {
        call: Mention,
        other: Mention,
    },
    CallReads {
        call: Mention,
        writer: Mention,
    },
}

impl From<CopyObstacle> for Obstacle {
    fn from(obstacle: CopyObstacle) -> Self {
        Self::Uncopyable(obstacle)
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Uncopyable(obstacle) => obstacle.fmt(f),
            Self::NotInSimpleForm => write!(f, "it cannot be given a preheader and one latch"),
            Self::IrreducibleCycle => write!(f, "it holds an irreducible cycle"),
            Self::TooManyCopies { count, size, limit } => {
                write!(f, "{count} copies of its {size} instructions would pass the limit of {limit}")
            }
            Self::TooLargeToUnrollFully { limit } => write!(f, "all of it would pass {limit} instructions"),
            Self::UnknownTripCount { most: None } => write!(f, "no bound on its number of iterations is known"),
            Self::UnknownTripCount { most: Some(most) } => {
                write!(f, "its number of iterations is not known, and may be as large as {most}")
            }
            Self::NoCountedExit => write!(f, "none of its exits has a count that is known before it starts"),
            Self::SingleIteration => write!(f, "there is only one iteration to jam"),
            Self::NotProfitable => write!(f, "it is large, or its iterations share no load"),
            Self::NoInnerLoop => write!(f, "it has no inner loop"),
            Self::TooManyLoops { limit } => write!(f, "the nest has more than {limit} loops"),
            Self::TooLarge { limit } => write!(f, "it has more than {limit} instructions"),
            Self::TooManyAccesses => write!(f, "it has too many accesses to check"),
            Self::TooManyChecks { limit } => write!(f, "its accesses would need more than {limit} checks at run time"),
            Self::UncomputableCheck => write!(f, "the check that its accesses need cannot be computed before it"),
            Self::NoExit => write!(f, "it has no exit"),
            Self::RepeatedExitEdge => write!(f, "it has two edges from one block to the same exit"),
            Self::ExitFromInnerLoop => write!(f, "an exit leaves it from inside the inner loop"),
            Self::MultiwayExit => write!(f, "an exit is not a two-way branch"),
            Self::ConditionalExit => write!(f, "an exit is not tested in every iteration"),
            Self::ExitDependsOnInnerLoop => write!(f, "an early exit depends on the inner loop, or on a branch"),
            Self::UnrepeatableExitTest => {
                write!(f, "the test of an early exit may give another answer when it is made twice")
            }
            Self::InnerLoopMayNotEnd => write!(f, "an inner loop may never end"),
            Self::VaryingInnerGuard => write!(f, "whether an inner loop runs depends on the outer index, or on memory"),
            Self::VaryingInnerBounds => {
                write!(f, "the bounds of an inner loop depend on the outer index, or on memory")
            }
            Self::CarriedThroughInnerLoop => {
                write!(f, "an iteration starts from a value that the one before computes in or after its inner loop")
            }
            Self::ConvergentCall => write!(f, "it has a convergent call"),
            Self::SharedLocal => write!(f, "its iterations would share a local variable that lives in memory"),
            Self::OrderedAccess => write!(f, "it has a volatile or atomic access"),
            Self::OpaqueCall(call) => write!(f, "{call} may write memory or not return"),
            Self::Dependence { first, second, not_affine } => {
                write!(f, "{first} and, in a later iteration, {second} may touch the same memory")?;
                not_affine.iter().try_for_each(|access| write!(f, ", and the address of {access} is not affine"))
            }
            Self::ErrnoOrder(call) => write!(f, "the order in which {call} sets errno would change"),
            Self::TouchesErrno { call, other } => write!(f, "{call} may set errno, which {other} may touch"),
            Self::CallReads { call, writer } => write!(f, "{call} may read memory that {writer} writes"),
        }
    }
}
