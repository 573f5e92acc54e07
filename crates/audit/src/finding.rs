//! What an audit finds.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use backedge_ir::SourceLocation;

/// The pass of a finding that is in the IR before any pass runs.
pub const FRONT_END: &str = "front-end";
/// The pass of a finding where nothing shows which it was.
pub const UNKNOWN: &str = "unknown";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    HintLost,
    HintMoved,
    HintRepeated,
    HintIgnored,
    Miscompile,
    InvalidIr,
}

impl Kind {
    pub fn is_about_hints(self) -> bool {
        self < Self::Miscompile
    }

    pub const ALL: &[Self] =
        &[Self::HintLost, Self::HintMoved, Self::HintRepeated, Self::HintIgnored, Self::Miscompile, Self::InvalidIr];

    /// What a pass does that has a fault in facts.
    pub(crate) fn deed(self) -> &'static str {
        if self == Self::InvalidIr {
            "crashes, or leaves IR that the verifier refuses"
        } else {
            "changes what the code does"
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::HintLost => "hint-lost",
            Self::HintMoved => "hint-moved",
            Self::HintRepeated => "hint-repeated",
            Self::HintIgnored => "hint-ignored",
            Self::Miscompile => "miscompile",
            Self::InvalidIr => "invalid-ir",
        }
    }

    pub fn summary(self) -> &'static str {
        match self {
            Self::HintLost => "A loop is still there, but LLVM no longer finds its hint on it.",
            Self::HintMoved => "A hint has come to stand on another loop.",
            Self::HintRepeated => "A loop was split into a nest, and both halves have its hint.",
            Self::HintIgnored => "A hint was never read, or was met only in part.",
            Self::Miscompile => "On some input, the code does what it could not do before the pass.",
            Self::InvalidIr => "A pass crashes, or leaves IR that the verifier refuses.",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// As the compiler names it, from the audit's own working directory.
    pub file: PathBuf,
    /// Counted from one. Zero if it is not known.
    pub line: u64,
    /// Counted from one, in bytes. Zero if it is not known.
    pub column: u64,
}

impl Place {
    /// The line of a file's text that has this offset.
    pub(super) fn in_text(file: PathBuf, text: &str, offset: Option<usize>) -> Self {
        let line = offset.map_or(0, |offset| memchr::memchr_iter(b'\n', &text.as_bytes()[..offset]).count() as u64 + 1);
        Self { file, line, column: line.min(1) }
    }
}

impl From<SourceLocation> for Place {
    fn from(SourceLocation { file, line, column }: SourceLocation) -> Self {
        Self { file: file.into(), line, column }
    }
}

/// A function on one side of the guilty pass.
#[derive(Clone, Debug)]
pub struct View {
    pub ir: Arc<str>,
    /// The label of the header of the loop that the finding is about.
    pub header: Option<String>,
    /// The labels of the blocks whose branches hold the hint.
    pub carriers: Vec<String>,
    /// The label of the block of the faulting instruction, and its line in `ir`, from zero.
    pub fault: Option<(String, usize)>,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub kind: Kind,
    /// By its name in `opt`, or `front-end`.
    pub pass: String,
    /// As in the IR.
    pub function: String,
    pub place: Place,
    /// In the user's words.
    pub hint: Option<String>,
    pub message: String,
    /// Further lines of evidence, and doubts.
    pub notes: Vec<String>,
    pub before: Option<View>,
    pub after: Option<View>,
    /// A module with a `RUN` line.
    pub reproducer: Option<String>,
}

impl Finding {
    /// Findings with the same key are one.
    pub(super) fn key(&self) -> impl Ord + '_ {
        // The built-in probes are named in angle brackets, and come after the user's files.
        let is_built_in = self.place.file.as_os_str().as_encoded_bytes().starts_with(b"<probes");
        (is_built_in, &self.place, &self.function, self.kind, &self.pass, &self.hint)
    }
}

/// A compilation that could not be audited.
#[derive(Debug)]
pub struct Failure {
    pub file: PathBuf,
    pub message: String,
}

/// What was left out of the check of one function.
#[derive(Clone, Debug)]
pub enum Omission {
    /// No input could be compared, for this reason.
    Unchecked(String),
    /// The labels of the blocks of the output that no input reached.
    Unreached(Vec<String>),
    /// Runs were stopped after this many steps, in code that no other run got through.
    CutShort(u64),
}

#[derive(Clone, Debug)]
pub struct Gap {
    /// In a lit test, that of the `RUN` line.
    pub place: Place,
    pub function: String,
    pub omission: Omission,
}

/// How many functions were run before and after, and how many could not be.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub checked: usize,
    pub unchecked: usize,
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        (self.checked, self.unchecked) = (self.checked + other.checked, self.unchecked + other.unchecked);
    }
}

#[derive(Debug, Default)]
pub struct Report {
    pub findings: Vec<Finding>,
    pub failures: Vec<Failure>,
    /// What limits the audit's reach, such as pragmas that the command leaves to the linker.
    pub notes: Vec<String>,
    /// How many compilations were audited.
    pub files: usize,
    /// How many loops' hints were followed.
    pub loops: usize,
    pub functions: Counts,
    pub gaps: Vec<Gap>,
    /// For lit tests: the functions on the `RUN` lines that name each pass.
    pub by_pass: BTreeMap<String, Counts>,
    /// How many findings were left out because the baseline has them.
    pub known: usize,
    /// Whether two modules were compared, and no pipeline was run.
    pub is_comparison: bool,
    pub is_hunt: bool,
}

impl Report {
    pub fn absorb(&mut self, other: Self) {
        self.findings.extend(other.findings);
        self.failures.extend(other.failures);
        self.notes.extend(other.notes);
        self.files += other.files;
        self.loops += other.loops;
        self.functions += other.functions;
        self.gaps.extend(other.gaps);
        for (pass, counts) in other.by_pass {
            *self.by_pass.entry(pass).or_default() += counts;
        }
    }

    /// Whether the pipeline has left IR in which hints can be followed.
    pub(super) fn has_result(&self) -> bool {
        self.findings.iter().all(|finding| finding.kind != Kind::InvalidIr)
    }

    /// Puts findings in the order of the source, each once: a header's functions are compiled many times.
    pub fn sort(&mut self) {
        self.findings.sort_by(|a, b| a.key().cmp(&b.key()));
        self.findings.dedup_by(|a, b| a.key() == b.key());
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.file.display())?;
        [self.line, self.column].iter().take_while(|&&number| number != 0).try_for_each(|number| write!(f, ":{number}"))
    }
}
