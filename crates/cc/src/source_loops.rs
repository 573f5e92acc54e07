//! The loops of the source file that have a pragma, and what has become of each of its requests.

use std::path::PathBuf;

use backedge_ir::{Hints, Md, Module, Property, PropertyKind, Request, SourceLocation};
use rustc_hash::{FxHashMap, FxHashSet};

/// From the least worth telling to the most. A loop that has been copied gets the last that any copy has earned.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Gone,
    /// Where we cannot see it, as at link time.
    PassedOn,
    Applied(String),
    /// Not met, or only in part.
    Refused(String),
}

#[derive(Clone)]
pub struct Asked {
    pub request: Request,
    pub verdict: Verdict,
    /// Whether some copy of the loop still had this request when LLVM's last step began.
    pub is_handed_over: bool,
}

impl Asked {
    pub fn record(&mut self, verdict: Verdict) {
        if self.verdict == Verdict::Gone || (verdict > self.verdict && !matches!(self.verdict, Verdict::Refused(_))) {
            self.verdict = verdict;
        }
    }
}

/// Where a loop statement starts and ends.
#[derive(Clone)]
pub struct Extent {
    pub start: SourceLocation,
    pub end: SourceLocation,
    /// What the file's name is relative to.
    pub directory: PathBuf,
}

impl Extent {
    pub fn of(module: &Module, hints: &Hints) -> Option<Self> {
        let mut notes = hints.of_kind(module, PropertyKind::Note);
        let first = notes.next()?;
        let start = module.source_location(first)?;
        let end = notes.next().and_then(|end| module.source_location(end)).unwrap_or_else(|| start.clone());
        Some(Self { start, end, directory: module.source_directory(first)?.into() })
    }

    pub fn contains(&self, place: &SourceLocation) -> bool {
        let position = |place: &SourceLocation| (place.line, place.column);
        place.file == self.start.file && (position(&self.start)..=position(&self.end)).contains(&position(place))
    }
}

/// LLVM unrolls a short loop away before its vectorizer runs, so we forbid that where the vectorizer is asked for.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Shield {
    #[default]
    NotNeeded,
    Raised,
    /// LLVM has done nothing with the loop, which should then be unrolled after all.
    InVain,
}

#[derive(Clone, Default)]
pub struct SourceLoop {
    pub function: String,
    pub extent: Option<Extent>,
    pub asked: Vec<Asked>,
    /// Whether its `mustprogress` could spread to a loop that may run for ever.
    pub is_near_endless_loop: bool,
    /// Whether it held another loop in the source.
    pub was_nest: bool,
    /// The column under which LLVM's remarks will name this loop and no other.
    pub remark_column: u64,
    /// Whether some copy of it was handed over with no loop inside.
    pub is_innermost: bool,
    /// Whether some copy of it was handed over with few iterations.
    pub is_short: bool,
    pub shield: Shield,
}

impl SourceLoop {
    /// For a loop that no pass will transform. That obeys the requests that only forbid something.
    pub fn leave_alone(&mut self, reason: &str) {
        for asked in &mut self.asked {
            asked.record(match asked.request.only_forbids() {
                true => Verdict::Applied("left as it is".into()),
                false => Verdict::Refused(reason.into()),
            });
        }
    }
}

#[derive(Clone, Default)]
pub struct SourceLoops {
    /// A marker names its loop by its place here.
    pub hinted: Vec<SourceLoop>,
    /// Where the other loops start.
    pub others: FxHashSet<SourceLocation>,
    /// Whether the front end has said how the module is split for link-time optimization.
    pub has_split_flag: bool,
}

impl SourceLoops {
    pub fn add(&mut self, function: String, extent: Option<Extent>, requests: Vec<Request>) -> &mut SourceLoop {
        let ask = |request| Asked { request, verdict: Verdict::Gone, is_handed_over: false };
        let asked = requests.into_iter().map(ask).collect();
        self.hinted.push_mut(SourceLoop { function, extent, asked, ..SourceLoop::default() })
    }

    /// All loops of one macro or template start at one place. Moves the hinted ones to columns of their own.
    pub fn choose_remark_columns(&mut self) {
        let mut taken = self.others.clone();
        let mut next_column: FxHashMap<SourceLocation, u64> = FxHashMap::default();
        for source in &mut self.hinted {
            let Some(Extent { start, .. }) = &source.extent else { continue };
            let column = next_column.entry(start.clone()).or_insert(start.column);
            while !taken.insert(SourceLocation { column: *column, ..start.clone() }) {
                *column += 1;
            }
            source.remark_column = *column;
        }
    }
}

const TAG: &str = "backedge.source_loop";

/// The property by which a loop, and each copy of it, is known while our passes run.
pub fn tag(module: &Module, number: usize) -> Md {
    module.tuple([module.md_string(TAG), module.md_u32(number as u32)])
}

/// The number in a loop's tag, and its hints without it.
pub fn untag(module: &Module, hints: &Hints) -> Option<(usize, Hints)> {
    let number = module.md_int(hints.find(module, TAG)?, 1)?.unsigned() as usize;
    Some((number, hints.without(module, |it| matches!(it, Property::Request(Request::Other(name)) if name == TAG))))
}
