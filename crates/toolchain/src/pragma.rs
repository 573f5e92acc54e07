//! The requests in a loop's hints, as the programmer wrote them.

use std::fmt;

use backedge_ir::{Hints, Md, Module};

/// How often a loop is to be unrolled, or unrolled and jammed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Factor {
    Never,
    /// The compiler chooses.
    Any,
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
    /// Any other property, by its name.
    Other(String),
}

impl Request {
    /// What a loop asks for, including what waits in its follow-ups, without what clang adds by itself.
    pub fn all_of(module: &Module, hints: &Hints) -> Vec<Self> {
        let properties = hints.all_requests(module);
        let is_on = |name: &str| {
            let mut named = properties.iter().filter(|&&it| module.md_tag(it) == Some(name.as_bytes()));
            named.any(|&it| module.md_int(it, 1).is_some_and(|value| value.unsigned() != 0))
        };
        let scalable = is_on("llvm.loop.vectorize.scalable.enable");
        let mut requests = Vec::new();
        for request in properties.iter().filter_map(|&property| Self::of(module, property, scalable)) {
            if !requests.contains(&request) {
                requests.push(request);
            }
        }
        let (is_unrolled, has_width) =
            (requests.iter().any(Self::unrolls), requests.iter().any(|it| matches!(it, Self::Width { .. })));
        requests.retain(|request| match request {
            Self::Unroll(Factor::Never) => !is_unrolled,
            Self::Vectorize(true) => !has_width,
            _ => true,
        });
        requests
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

    /// What one property asks for, if it is more than a detail of another or a note of what has been done.
    pub fn of(module: &Module, property: Md, scalable: bool) -> Option<Self> {
        let name = String::from_utf8_lossy(module.md_tag(property)?);
        let number = module.md_int(property, 1).and_then(|value| u64::try_from(value.unsigned()).ok());
        Some(match (name.strip_prefix("llvm.loop.").unwrap_or(&name), number) {
            ("isvectorized" | "vectorize.scalable.enable" | "unroll.runtime.disable", _) => return None,
            ("unroll.disable", _) | ("unroll.count", Some(1)) => Self::Unroll(Factor::Never),
            ("unroll.enable", _) => Self::Unroll(Factor::Any),
            ("unroll.full", _) => Self::Unroll(Factor::Full),
            ("unroll.count", Some(count)) => Self::Unroll(Factor::Count(count)),
            ("unroll_and_jam.disable", _) | ("unroll_and_jam.count", Some(1)) => Self::Jam(Factor::Never),
            ("unroll_and_jam.enable", _) => Self::Jam(Factor::Any),
            ("unroll_and_jam.count", Some(count)) => Self::Jam(Factor::Count(count)),
            ("vectorize.enable", Some(enabled)) => Self::Vectorize(enabled != 0),
            ("vectorize.width", Some(1)) if !scalable => Self::Vectorize(false),
            ("vectorize.width", Some(lanes)) => Self::Width { lanes, scalable },
            ("vectorize.predicate.enable", Some(enabled)) => Self::Predicate(enabled != 0),
            ("interleave.count", Some(count)) => Self::Interleave(count),
            ("distribute.enable", Some(enabled)) => Self::Distribute(enabled != 0),
            _ => Self::Other(name.into_owned()),
        })
    }
}

/// The shortest pragma that asks for it.
impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let switch = |enabled: bool| if enabled { "enable" } else { "disable" };
        let option = match *self {
            Self::Unroll(Factor::Never) => return f.write_str("#pragma nounroll"),
            Self::Unroll(Factor::Any) => return f.write_str("#pragma unroll"),
            Self::Unroll(Factor::Count(count)) => return write!(f, "#pragma unroll {count}"),
            Self::Jam(Factor::Never) => return f.write_str("#pragma nounroll_and_jam"),
            Self::Jam(Factor::Any | Factor::Full) => return f.write_str("#pragma unroll_and_jam"),
            Self::Jam(Factor::Count(count)) => return write!(f, "#pragma unroll_and_jam({count})"),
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
