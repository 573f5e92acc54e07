//! Why a run stops early, and how that is told.

use std::fmt;

use backedge_ir::SourceLocation;
use rustc_hash::FxHashMap;

use crate::program::Program;
use crate::value::{Birth, Scalar};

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
    Effects "effects" "What a function says it does not do: memory, readonly, readnone, noreturn",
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
pub type Run<T = ()> = Result<T, Box<Stop>>;

#[derive(Debug)]
pub enum Stop {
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
    /// Only if nondeterminism is tracked: what follows depends on a choice, or is undefined by some reading of the language.
    Doubt(&'static str),
    /// An exception has left the outermost function.
    Unwound,
    /// A function of the environment does not return.
    Left,
    /// `longjmp` has been called, with this buffer and this value. No client sees it.
    Jumps(Box<[Scalar; 2]>),
    /// A guard has failed, and the run would go on in code that is not here.
    Deoptimized,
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
pub fn unsupported<T>(what: impl Into<String>) -> Run<T> {
    Err(Box::new(Stop::Unsupported(what.into())))
}

/// An instruction, as text.
#[derive(Clone, Debug)]
pub struct Place {
    pub function: String,
    /// With its `%`.
    pub block: String,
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

/// Why poison was born, and where.
#[derive(Clone, Debug)]
pub struct PoisonOrigin {
    cause: &'static str,
    pub place: Option<Place>,
}

impl fmt::Display for PoisonOrigin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the poison was born because {}", self.cause)?;
        self.place.iter().try_for_each(|place| write!(f, "\n  in {place}"))
    }
}

/// The function, the step and the cause of each birth of poison after that of the constant.
#[derive(Default)]
pub struct Births {
    list: Vec<(usize, usize, &'static str)>,
    ids: FxHashMap<(usize, usize, &'static str), Birth>,
}

impl Births {
    pub(crate) const REORDERED: &str = "`nnan` or `ninf` was broken";

    pub(crate) fn add(&mut self, position: usize, step: usize, cause: &'static str) -> Birth {
        *self.ids.entry((position, step, cause)).or_insert_with_key(|&key| {
            self.list.push(key);
            Birth::try_from(self.list.len()).unwrap_or(Birth::MAX)
        })
    }

    /// Those where arithmetic that may have been reordered has broken its `nnan` or `ninf`.
    pub(crate) fn by_reordering(&self) -> Vec<Birth> {
        self.list.iter().zip(1..Birth::MAX).filter(|(it, _)| it.2 == Self::REORDERED).map(|(_, birth)| birth).collect()
    }

    pub fn origin(&self, program: &Program, birth: Birth) -> Option<PoisonOrigin> {
        let Some(index) = usize::from(birth).checked_sub(1) else {
            return Some(PoisonOrigin { cause: "the constant poison was used", place: None });
        };
        let &(position, step, cause) = self.list.get(index).filter(|_| birth != Birth::MAX)?;
        Some(PoisonOrigin { cause, place: program.place(position, step) })
    }
}

/// What stopped a run, and where.
#[derive(Clone, Debug)]
pub struct Report {
    pub message: String,
    pub check: Option<Check>,
    pub poison: Option<PoisonOrigin>,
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
        self.poison.iter().try_for_each(|origin| write!(f, "\n{origin}"))
    }
}
