//! Why a run stops early, and how that is told.

use std::fmt;

use backedge_ir::SourceLocation;

use crate::value::Birth;

macro_rules! checks {
    ($($variant:ident $name:literal $meaning:literal,)*) => {
        /// A kind of check that can be turned off, for programs that break it knowingly.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Check {
            $(#[doc = $meaning] $variant,)*
        }

        impl Check {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn meaning(self) -> &'static str {
                match self { $(Self::$variant => $meaning,)* }
            }
        }
    };
}

checks! {
    Align "align" "The alignment of accesses and of pointers",
    Assume "assume" "llvm.assume",
    Dereferenceable "dereferenceable" "dereferenceable and dereferenceable_or_null",
    Effects "effects" "What a function says it does not do: memory, readonly, readnone, nofree, noreturn, nounwind",
    Flags "flags" "nsw, nuw, exact, disjoint, nneg, samesign, nnan and ninf",
    Inbounds "inbounds" "The flags of getelementptr",
    Invariant "invariant" "!invariant.load, !invariant.group and llvm.invariant.start",
    MustProgress "mustprogress" "mustprogress and willreturn",
    NoAlias "noalias" "noalias arguments and alias scopes",
    NonNull "nonnull" "nonnull",
    NoUndef "noundef" "noundef",
    Parallel "parallel" "llvm.loop.parallel_accesses",
    Range "range" "range and nofpclass",
    Tbaa "tbaa" "!tbaa and !tbaa.struct",
    Undef "undef" "Uses of undef and of uninitialized memory, which then hold arbitrary bits",
}

/// Boxed, to keep results small on the paths that succeed.
pub(crate) type Run<T = ()> = Result<T, Box<Stop>>;

#[derive(Debug)]
pub(crate) enum Stop {
    Exit(i32),
    Abort,
    OutOfSteps,
    /// The state has repeated, and nothing promises that it would not.
    Spins,
    Undefined {
        check: Option<Check>,
        message: String,
        poison: Option<Birth>,
    },
    Unsupported(String),
    /// In a wary run: what follows depends on a choice, or is undefined by some reading of the language.
    Doubt(&'static str),
    /// An exception has left the outermost function.
    Unwound,
    Output(std::io::Error),
}

#[cold]
pub(crate) fn undefined<T>(message: impl Into<String>) -> Run<T> {
    Err(Box::new(Stop::Undefined { check: None, message: message.into(), poison: None }))
}

#[cold]
pub(crate) fn broken<T>(check: Check, message: impl Into<String>) -> Run<T> {
    Err(Box::new(Stop::Undefined { check: Some(check), message: message.into(), poison: None }))
}

#[cold]
pub(crate) fn unsupported<T>(what: impl Into<String>) -> Run<T> {
    Err(Box::new(Stop::Unsupported(what.into())))
}

/// An instruction, as text.
#[derive(Clone, Debug)]
pub struct Place {
    pub function: String,
    pub instruction: String,
    pub source: Option<SourceLocation>,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "@{}", self.function)?;
        if let Some(source) = &self.source {
            write!(f, " ({source})")?;
        }
        write!(f, ": {}", self.instruction)
    }
}

/// What stopped a run, and where.
#[derive(Clone, Debug)]
pub struct Report {
    pub message: String,
    pub check: Option<Check>,
    /// Why the poison at fault was born, and where.
    pub poison: Option<(String, Option<Place>)>,
    /// The instruction, and then the innermost calls that led to it.
    pub stack: Vec<Place>,
    pub calls_left_out: usize,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        for (depth, place) in self.stack.iter().enumerate() {
            write!(f, "\n  {} {place}", if depth == 0 { "in" } else { "called from" })?;
        }
        if self.calls_left_out > 0 {
            write!(f, "\n  and {} more calls", self.calls_left_out)?;
        }
        if let Some((cause, place)) = &self.poison {
            write!(f, "\nthe poison was born because {cause}")?;
            place.iter().try_for_each(|place| write!(f, "\n  in {place}"))?;
        }
        Ok(())
    }
}
