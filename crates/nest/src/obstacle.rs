//! Why a loop is not transformed.

use std::fmt;

use backedge_analysis::memory::Object;
use backedge_ir::{CopyObstacle, Function, Inst, Op};
use backedge_text::LocalNames;

use crate::dependence::Violation;
use crate::lift::errno_use;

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

    TooDeep {
        limit: u32,
    },
    TooManyBranches {
        limit: usize,
    },
    TooWide,
    Pinned,
    SizeMatters,
    Sanitized,
    UnknownTarget,
    NotAdjacent,
    UsedAfterBoth,
    DifferentBounds,
    HoldsPartOfIt,
    VaryingGroups,
    EmptyLoop,
    NotCounted,
    NothingToSplit,
    NotVectorizable,
    SlowerThanInnerVectors,
    /// A scalar would need a cell for each iteration of a loop whose length is not bounded.
    UnboundedScalar(Mention),
    TooMuchStack {
        limit: u64,
    },
    NotAffine(Mention),
    Clobbered {
        load: Mention,
        writer: Mention,
    },
    NoExit,
    InnerLoopMayNotEnd,
    VaryingInnerBounds,
    CarriedThroughInnerLoop(Mention),
    ExitDependsOnInnerLoop,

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

impl Obstacle {
    /// What the programmer can change.
    pub fn advice(&self) -> Option<&'static str> {
        Some(match self {
            Self::Pinned => "remove the pragma, and let the whole nest be scheduled",
            Self::OpaqueCall(_) | Self::CallReads { .. } => {
                "move the call out of the nest, let it be inlined, or declare it __attribute__((const))"
            }
            Self::ErrnoOrder(_) | Self::TouchesErrno { .. } => "compile with -fno-math-errno",
            Self::Dependence { not_affine: Some(_), .. } | Self::TooManyChecks { .. } => {
                "declare the pointers restrict, if the arrays never overlap"
            }
            Self::Dependence { .. } => "write the results to another array, if the algorithm allows it",
            Self::Clobbered { .. } => "copy the bound or the pointer into a local variable ahead of the nest",
            Self::NotAffine(_) | Self::NotCounted | Self::VaryingInnerBounds => {
                "count each loop by a constant step, up to a bound that the nest does not change"
            }
            Self::SharedLocal => "keep the loop's local variables scalars whose address is not taken",
            Self::TooLarge { .. } | Self::TooManyLoops { .. } | Self::TooManyAccesses => {
                "split the nest into smaller ones"
            }
            _ => return None,
        })
    }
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
            Self::NotProfitable => write!(f, "no other schedule is expected to be clearly faster"),
            Self::NoInnerLoop => write!(f, "it has no inner loop"),
            Self::TooManyLoops { limit } => write!(f, "the nest has more than {limit} loops"),
            Self::TooLarge { limit } => write!(f, "it has more than {limit} instructions"),
            Self::TooManyAccesses => write!(f, "it has too many accesses to check"),
            Self::TooManyChecks { limit } => write!(f, "its accesses would need more than {limit} checks at run time"),
            Self::TooDeep { limit } => write!(f, "the nest is more than {limit} loops deep"),
            Self::TooManyBranches { limit } => write!(f, "it has more than {limit} branches under way at once"),
            Self::TooWide => write!(f, "its bounds could overflow the target's integers"),
            Self::Pinned => write!(f, "a loop in it or around it has a pragma of its own"),
            Self::SizeMatters => write!(f, "its function is cold or optimized for size"),
            Self::Sanitized => write!(f, "its function runs under a sanitizer"),
            Self::UnknownTarget => write!(f, "the cost model knows only x86-64 and AArch64"),
            Self::UsedAfterBoth => write!(f, "a value from between the loops is used after them"),
            Self::NotAdjacent => write!(f, "the next loop does not follow it directly"),
            Self::DifferentBounds => write!(f, "the next loop has other bounds"),
            Self::NotCounted => write!(f, "a loop of the nest has no affine bounds, or runs only on some condition"),
            Self::HoldsPartOfIt => write!(f, "a part of it has been moved into the next loop"),
            Self::VaryingGroups => {
                write!(f, "an inner loop runs in groups whose number differs between its iterations")
            }
            Self::EmptyLoop => write!(f, "a loop of the nest never runs"),
            Self::NothingToSplit => write!(f, "its statements all depend on each other"),
            Self::SlowerThanInnerVectors => write!(
                f,
                "that would be much slower, as its lanes lie far apart in memory; move the pragma to the inner loop"
            ),
            Self::NotVectorizable => write!(f, "its innermost statements cannot run as vector code"),
            Self::UnboundedScalar(value) => write!(f, "{value} would have to be kept for any number of iterations"),
            Self::TooMuchStack { limit } => write!(f, "it would need more than {limit} bytes of stack"),
            Self::NotAffine(branch) => write!(f, "the induction variable that {branch} tests is not affine"),
            Self::Clobbered { load, writer } => {
                write!(f, "{writer} may change a bound or an address that {load} reads")
            }
            Self::NoExit => write!(f, "it has no exit"),
            Self::InnerLoopMayNotEnd => write!(f, "a loop of the nest may never end, as it has no counted exit"),
            Self::VaryingInnerBounds => {
                write!(f, "an inner loop has no affine bounds, and may end sooner in one iteration than in the next")
            }
            Self::CarriedThroughInnerLoop(value) => {
                write!(f, "an iteration needs {value}, which the one before computes in or after its inner loop")
            }
            Self::ExitDependsOnInnerLoop => write!(f, "an early exit depends on the inner loop"),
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

/// An obstacle whose instructions have not been named yet. Most refusals are never shown.
#[derive(Clone, Debug)]
pub enum Refusal {
    Plain(Obstacle),
    OpaqueCall(Inst),
    NotAffine(Inst),
    UnboundedScalar(Inst),
    Clobbered { load: Inst, writer: Inst },
    Violation(Violation),
}

impl From<Obstacle> for Refusal {
    fn from(obstacle: Obstacle) -> Self {
        Self::Plain(obstacle)
    }
}

impl From<Violation> for Refusal {
    fn from(violation: Violation) -> Self {
        Self::Violation(violation)
    }
}

impl Refusal {
    pub fn explain(self, func: &Function, names: &LocalNames) -> Obstacle {
        let name = |inst| mention(func, names, inst);
        let is_plain_call =
            |inst| func.call(inst).is_some_and(|call| call.intrinsic().is_none_or(|it| !it.is_copy() && !it.is_fill()));
        match self {
            Self::Plain(obstacle) => obstacle,
            Self::OpaqueCall(call) => Obstacle::OpaqueCall(name(call)),
            Self::NotAffine(branch) => Obstacle::NotAffine(name(branch)),
            Self::UnboundedScalar(value) => Obstacle::UnboundedScalar(name(value)),
            Self::Clobbered { load, writer } => Obstacle::Clobbered { load: name(load), writer: name(writer) },
            Self::Violation(Violation { first, is_scalar: true, .. }) if func.op(first).is_terminator() => {
                Obstacle::ExitDependsOnInnerLoop
            }
            Self::Violation(Violation { first, is_scalar: true, .. }) => Obstacle::CarriedThroughInnerLoop(name(first)),
            Self::Violation(Violation { first, second, not_affine, .. }) => {
                let (call, other) = if is_plain_call(first) { (first, second) } else { (second, first) };
                match errno_use(func, call) {
                    Some(_) if call == other => Obstacle::ErrnoOrder(name(call)),
                    Some(_) => Obstacle::TouchesErrno { call: name(call), other: name(other) },
                    None if is_plain_call(call) => Obstacle::CallReads { call: name(call), writer: name(other) },
                    None => Obstacle::Dependence {
                        first: name(first),
                        second: name(second),
                        not_affine: not_affine.map(name),
                    },
                }
            }
        }
    }
}

fn mention(func: &Function, names: &LocalNames, inst: Inst) -> Mention {
    let object = func.accessed(inst).and_then(|(address, _)| match Object::all_under(func, address)[..] {
        [only] if func.value_name(only.value).is_some() || only.value.is_constant() => Some(only.value),
        _ => None,
    });
    let own_name = |value| names.value(func, value).trim_start_matches(['%', '@']).to_owned();
    let kind = match (func.call(inst), object) {
        (Some(call), _) if call.name().is_empty() => "call".into(),
        (Some(call), _) => format!(
            "call of {}",
            call.intrinsic().map_or(&*String::from_utf8_lossy(call.name()), |it| it.name()).escape_debug()
        ),
        (_, Some(object)) if matches!(func.op(inst), Op::Store(_)) => format!("store to '{}'", own_name(object)),
        (_, Some(object)) => format!("load from '{}'", own_name(object)),
        _ if func.op(inst).is_terminator() => "branch".into(),
        _ if func.accessed(inst).is_some() => func.op(inst).name().into(),
        _ if let Some(name) = func.value_name(inst).filter(|it| it.stem.first().is_some_and(|&it| it != b'.')) => {
            format!(
                "variable '{}'",
                String::from_utf8_lossy(name.stem).split('.').next().unwrap_or_default().escape_debug()
            )
        }
        _ => "value".into(),
    };
    // A phi has no line, but what it gets from its loop has.
    let sources = func.operands(inst).filter_map(|it| it.as_inst()).filter(|_| func.op(inst) == Op::Phi);
    let place = [inst]
        .into_iter()
        .chain(sources.rev())
        .filter_map(|it| func.module.source_location(func.location(it)?))
        .find(|it| it.line > 0);
    match (place, func.accessed(inst)) {
        (Some(place), _) => format!("the {kind} at {place}"),
        (_, Some((address, _))) if object.is_none() => format!("the {kind} through {}", names.value(func, address)),
        _ if kind == "value" => format!("the value {}", names.value(func, inst)),
        _ => format!("the {kind}"),
    }
}
