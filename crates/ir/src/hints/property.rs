//! What one property of a loop means. No other file knows their names.

use crate::{Md, MdOperand, Module};

const PREFIX: &str = "llvm.loop.";
const NO_HOISTING: &str = "llvm.licm.disable";

/// A transformation that can be asked for, and can name the properties of the loops that it leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Transform {
    Unroll,
    Jam,
    /// With interleaving.
    Vectorize,
    Distribute,
}

/// How often a loop is to be unrolled, or unrolled and jammed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Factor {
    /// Also written as a count of 0 or 1.
    Never,
    /// The compiler chooses.
    Any,
    /// At least two.
    Count(u64),
    Full,
}

/// One option of a loop pragma.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Request {
    Unroll(Factor),
    Jam(Factor),
    Vectorize(bool),
    Width {
        lanes: u64,
        scalable: bool,
    },
    Predicate(bool),
    Interleave(u64),
    Distribute(bool),
    NoHoisting,
    /// Any property that we do not know, by its name.
    Other(String),
}

/// A statement about a loop, with undefined behaviour if it is false.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promise {
    MustProgress,
    /// Its operands are access groups.
    ParallelAccesses,
}

/// What passes leave on a loop for each other. No user asked for it, or could mend it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bookkeeping {
    IsVectorized,
    /// The loop is not to be unrolled with a remainder.
    NoRuntimeUnrolling,
    /// How often the header runs, on average, each time that the loop is entered.
    EstimatedTripCount(u64),
    Other,
}

/// Which of the loops that a transformation leaves a follow-up is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    All,
    Unrolled,
    Remainder,
    Outer,
    Inner,
    RemainderOuter,
    RemainderInner,
    /// One of a transformation that only LLVM does.
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Property {
    /// As far as this one property tells. [`Hints::requests`](crate::Hints::requests) takes them all together.
    Request(Request),
    /// Whether the width that is asked for is a multiple of `vscale`.
    Scalable(bool),
    /// Properties for a loop that the transformation leaves.
    FollowUp(Option<Transform>, Role),
    /// A switch of the transformation that is set to false, which is as if it were not there.
    Unset(Transform),
    Bookkeeping(Bookkeeping),
    Promise(Promise),
    /// A source location.
    Note,
}

/// The rule by which a property is carried through edits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PropertyKind {
    /// It is always carried along. Any property that we do not know is one.
    Request,
    /// It is never recovered and never spreads.
    Promise,
    Note,
}

impl PropertyKind {
    pub fn of(module: &Module, property: MdOperand) -> Self {
        match property.node().and_then(|node| module.md_tag(node)) {
            Some(name) if Promise::named(name).is_some() => Self::Promise,
            Some(_) => Self::Request,
            None => Self::Note,
        }
    }
}

impl Promise {
    pub const fn name(self) -> &'static str {
        match self {
            Self::MustProgress => "llvm.loop.mustprogress",
            Self::ParallelAccesses => "llvm.loop.parallel_accesses",
        }
    }

    pub(super) fn named(name: &[u8]) -> Option<Self> {
        [Self::MustProgress, Self::ParallelAccesses].into_iter().find(|promise| promise.name().as_bytes() == name)
    }
}

impl Transform {
    fn stem(self) -> &'static str {
        match self {
            Self::Unroll => "unroll",
            Self::Jam => "unroll_and_jam",
            Self::Vectorize => "vectorize",
            Self::Distribute => "distribute",
        }
    }

    fn named(stem: &str) -> Option<Self> {
        [Self::Unroll, Self::Jam, Self::Vectorize, Self::Distribute].into_iter().find(|it| it.stem() == stem)
    }

    /// The request that forbids it.
    pub fn never(self) -> Request {
        match self {
            Self::Unroll => Request::Unroll(Factor::Never),
            Self::Jam => Request::Jam(Factor::Never),
            Self::Vectorize => Request::Vectorize(false),
            Self::Distribute => Request::Distribute(false),
        }
    }
}

impl Role {
    fn named(name: &str) -> Self {
        match name {
            "all" => Self::All,
            "unrolled" => Self::Unrolled,
            "remainder" => Self::Remainder,
            "outer" => Self::Outer,
            "inner" => Self::Inner,
            "remainder_outer" => Self::RemainderOuter,
            "remainder_inner" => Self::RemainderInner,
            _ => Self::Other,
        }
    }
}

impl Property {
    /// What the name of each of LLVM's properties starts with.
    pub const PREFIX: &str = PREFIX;

    pub fn of(module: &Module, node: Md) -> Self {
        let Some(name) = module.md_tag(node) else { return Self::Note };
        if let Some(promise) = Promise::named(name) {
            return Self::Promise(promise);
        }
        let name = String::from_utf8_lossy(name);
        let number = module.md_int(node, 1).map(|value| u64::try_from(value.unsigned()).unwrap_or(u64::MAX));
        let known = name.strip_prefix(PREFIX).and_then(|short| Self::named(short, number));
        known.unwrap_or_else(|| match &*name {
            NO_HOISTING => Self::Request(Request::NoHoisting),
            _ => Self::Request(Request::Other(name.into_owned())),
        })
    }

    fn named(name: &str, number: Option<u64>) -> Option<Self> {
        let (stem, option) = name.split_once('.').unwrap_or((name, ""));
        let transform = Transform::named(stem);
        if let Some(role) = option.strip_prefix("followup") {
            return Some(Self::FollowUp(transform, Role::named(role.trim_start_matches('_'))));
        }
        // A switch with no value is on.
        let is_on = number != Some(0);
        let request = match (stem, option, number) {
            ("isvectorized", "", _) => return Some(Self::Bookkeeping(Bookkeeping::IsVectorized)),
            ("estimated_trip_count", "", Some(count)) => {
                return Some(Self::Bookkeeping(Bookkeeping::EstimatedTripCount(count)));
            }
            ("estimated_trip_count" | "isdistributed" | "itercount" | "peeled" | "unswitch", ..) => {
                return Some(Self::Bookkeeping(Bookkeeping::Other));
            }
            ("unroll", "runtime.disable", _) => return Some(Self::Bookkeeping(Bookkeeping::NoRuntimeUnrolling)),
            ("vectorize", "scalable.enable", _) => return Some(Self::Scalable(is_on)),
            ("unroll" | "unroll_and_jam", "disable" | "enable" | "full", Some(0)) => return transform.map(Self::Unset),
            ("unroll", ..) => Request::Unroll(factor(option, number)?),
            ("unroll_and_jam", ..) => Request::Jam(factor(option, number)?),
            ("vectorize", "enable", _) => Request::Vectorize(is_on),
            ("vectorize", "width", Some(lanes)) => Request::Width { lanes, scalable: false },
            ("vectorize", "predicate.enable", _) => Request::Predicate(is_on),
            ("interleave", "count", Some(count)) => Request::Interleave(count),
            ("distribute", "enable", _) => Request::Distribute(is_on),
            _ => return None,
        };
        Some(Self::Request(request))
    }

    /// The transformation that reads it.
    pub fn transform(&self) -> Option<Transform> {
        match *self {
            Self::Request(ref request) => request.transform(),
            Self::Scalable(_) => Some(Transform::Vectorize),
            Self::FollowUp(transform, _) => transform,
            Self::Unset(transform) => Some(transform),
            Self::Bookkeeping(Bookkeeping::NoRuntimeUnrolling) => Some(Transform::Unroll),
            Self::Bookkeeping(_) | Self::Promise(_) | Self::Note => None,
        }
    }

    /// Whether a user has written it, and can be told what has become of it.
    pub fn is_asked(&self) -> bool {
        matches!(self, Self::Request(_) | Self::Scalable(_) | Self::FollowUp(..))
    }

    /// Whether it is one of LLVM's own, which a follow-up takes the place of.
    pub(super) fn is_llvms(&self) -> bool {
        match self {
            Self::Request(Request::Other(name)) => name.starts_with(PREFIX),
            Self::Request(Request::NoHoisting) | Self::Note => false,
            _ => true,
        }
    }

    /// Whether it says how the user wants the loop compiled, so that no other shape may be chosen for it.
    pub fn is_pin(&self) -> bool {
        self.is_asked() && self.is_llvms()
    }

    /// Whether a transformation that nobody asked for could get in its way.
    pub(super) fn is_plan(&self) -> bool {
        match self {
            Self::Request(Request::Unroll(Factor::Never) | Request::Jam(Factor::Never)) => false,
            Self::Request(Request::Other(name)) if name.ends_with(".disable") => false,
            _ => self.is_pin(),
        }
    }

    pub(super) fn trip_count_node(module: &Module, count: u64) -> Md {
        let count = module.md_u32(u32::try_from(count).unwrap_or(u32::MAX));
        module.tuple([module.md_string(&format!("{PREFIX}estimated_trip_count")), count])
    }
}

fn factor(option: &str, number: Option<u64>) -> Option<Factor> {
    Some(match (option, number) {
        ("disable", _) | ("count", Some(0 | 1)) => Factor::Never,
        ("count", Some(count)) => Factor::Count(count),
        ("enable", _) => Factor::Any,
        ("full", _) => Factor::Full,
        _ => return None,
    })
}

impl Request {
    pub fn transform(&self) -> Option<Transform> {
        match self {
            Self::Unroll(_) => Some(Transform::Unroll),
            Self::Jam(_) => Some(Transform::Jam),
            Self::Vectorize(_) | Self::Width { .. } | Self::Predicate(_) | Self::Interleave(_) => {
                Some(Transform::Vectorize)
            }
            Self::Distribute(_) => Some(Transform::Distribute),
            Self::NoHoisting | Self::Other(_) => None,
        }
    }

    pub fn unrolls(&self) -> bool {
        matches!(self, Self::Unroll(factor) if *factor != Factor::Never)
    }

    pub fn only_forbids(&self) -> bool {
        matches!(
            self,
            Self::Unroll(Factor::Never)
                | Self::Jam(Factor::Never)
                | Self::Vectorize(false)
                | Self::Predicate(false)
                | Self::Interleave(1)
                | Self::Distribute(false)
        )
    }

    /// The property that asks for it. That a width is scalable takes a second one.
    pub fn node(&self, module: &Module) -> Md {
        let number = |count: u64| Some(module.md_u32(u32::try_from(count).unwrap_or(u32::MAX)));
        let switch = |is_on: bool| Some(MdOperand::Constant(is_on.into()));
        let by_factor = |transform: Transform, factor| {
            let (option, value) = match factor {
                Factor::Never => ("disable", None),
                Factor::Any => ("enable", None),
                Factor::Full => ("full", None),
                Factor::Count(count) => ("count", number(count)),
            };
            (format!("{PREFIX}{}.{option}", transform.stem()), value)
        };
        let (name, value) = match *self {
            Self::Unroll(factor) => by_factor(Transform::Unroll, factor),
            Self::Jam(factor) => by_factor(Transform::Jam, factor),
            Self::Vectorize(is_on) => (format!("{PREFIX}vectorize.enable"), switch(is_on)),
            Self::Width { lanes, .. } => (format!("{PREFIX}vectorize.width"), number(lanes)),
            Self::Predicate(is_on) => (format!("{PREFIX}vectorize.predicate.enable"), switch(is_on)),
            Self::Interleave(count) => (format!("{PREFIX}interleave.count"), number(count)),
            Self::Distribute(is_on) => (format!("{PREFIX}distribute.enable"), switch(is_on)),
            Self::NoHoisting => (NO_HOISTING.into(), None),
            Self::Other(ref name) => (name.clone(), None),
        };
        module.tuple([module.md_string(&name)].into_iter().chain(value))
    }
}

/// The shortest pragma that asks for it.
impl std::fmt::Display for Request {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let switch = |enabled: bool| if enabled { "enable" } else { "disable" };
        let option = match *self {
            Self::Unroll(Factor::Never) => return f.write_str("#pragma nounroll"),
            Self::Unroll(Factor::Any) => return f.write_str("#pragma unroll"),
            Self::Unroll(Factor::Count(count)) => return write!(f, "#pragma unroll {count}"),
            Self::Jam(Factor::Never) => return f.write_str("#pragma nounroll_and_jam"),
            Self::Jam(Factor::Any | Factor::Full) => return f.write_str("#pragma unroll_and_jam"),
            Self::Jam(Factor::Count(count)) => return write!(f, "#pragma unroll_and_jam({count})"),
            Self::NoHoisting => return f.write_str(NO_HOISTING),
            Self::Other(ref name) => return write!(f, "{}", name.escape_debug()),
            Self::Unroll(Factor::Full) => "unroll(full)".into(),
            Self::Vectorize(enabled) => format!("vectorize({})", switch(enabled)),
            Self::Width { lanes, scalable: false } => format!("vectorize_width({lanes})"),
            Self::Width { lanes, scalable: true } => format!("vectorize_width({lanes}, scalable)"),
            Self::Predicate(enabled) => format!("vectorize_predicate({})", switch(enabled)),
            Self::Interleave(1) => "interleave(disable)".into(),
            Self::Interleave(count) => format!("interleave_count({count})"),
            Self::Distribute(enabled) => format!("distribute({})", switch(enabled)),
        };
        write!(f, "#pragma clang loop {option}")
    }
}
