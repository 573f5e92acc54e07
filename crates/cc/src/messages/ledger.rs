//! The loops of the source file that have a pragma, and what has become of each of their requests.

use std::fmt;

use backedge_ir::{Factor, Request, Transform};

use crate::helper::protocol::Place;
use crate::helper::tags::is_work;

#[derive(Clone, Debug)]
pub struct Reason {
    pub text: String,
    /// Whether it would name variables and lines, if the module had them.
    pub wants_names: bool,
}

impl<T: Into<String>> From<T> for Reason {
    fn from(text: T) -> Self {
        Self { text: text.into(), wants_names: false }
    }
}

/// From the least worth telling to the most. A loop that has been copied gets the last that any copy has earned.
#[derive(Clone, Debug)]
pub enum Verdict {
    Gone,
    /// Refused, unless some copy of the loop fares better.
    Doubted(Reason),
    /// To where we cannot check it, for this reason.
    PassedOn(&'static str),
    Applied(String),
    /// Not met, for a reason that is worth no warning.
    Waived(&'static str),
    /// Not met, or only in part.
    Refused(Reason),
}

impl Verdict {
    pub const AT_LINK: &str = "ThinLTO leaves it to the link, where 'backedge cc' checks it with -fuse-ld=lld";

    fn rank(&self) -> u8 {
        match self {
            Self::Gone => 0,
            Self::Doubted(_) => 1,
            Self::PassedOn(_) => 2,
            Self::Applied(_) => 3,
            Self::Waived(_) => 4,
            Self::Refused(_) => 5,
        }
    }

    /// Why it gets a warning, if it does.
    pub fn reason(&self) -> Option<&Reason> {
        if let Self::Doubted(reason) | Self::Refused(reason) = self { Some(reason) } else { None }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Gone => f.write_str("gone with its loop"),
            Self::PassedOn(_) => f.write_str("passed on to LLVM"),
            Self::Applied(how) => write!(f, "applied: {how}"),
            Self::Waived(why) => write!(f, "refused: {why}"),
            Self::Doubted(why) | Self::Refused(why) => write!(f, "refused: {}", why.text),
        }
    }
}

pub struct Asked {
    pub request: Request,
    /// The pragma as it stands in the source.
    pub written: Option<String>,
    pub verdict: Verdict,
}

impl Asked {
    pub fn spelling(&self) -> String {
        self.written.clone().unwrap_or_else(|| self.request.to_string())
    }
}

#[derive(Default)]
pub struct SourceLoop {
    pub function: String,
    pub place: Option<Place>,
    pub asked: Vec<Asked>,
    /// Whether it held another loop in the source.
    pub was_nest: bool,
    /// Whether its inner loop is gone, so that what is said of its unrolling holds for its jam.
    pub is_jammed_by_unrolling: bool,
    /// What LLVM's vectorizer has made of some copy of it.
    pub vector_code: Option<String>,
    pub is_silenced: bool,
}

impl SourceLoop {
    pub fn new(function: String, place: Option<Place>, requests: Vec<Request>) -> Self {
        let asked =
            requests.into_iter().map(|request| Asked { request, written: None, verdict: Verdict::Gone }).collect();
        Self { function, place, asked, ..Self::default() }
    }

    pub fn record_each(&mut self, verdict: impl Fn(&Request) -> Option<Verdict>) {
        for asked in &mut self.asked {
            if let Some(verdict) = verdict(&asked.request).filter(|it| it.rank() > asked.verdict.rank()) {
                asked.verdict = verdict;
            }
        }
    }

    /// For the requests that want this transformation done.
    pub fn record_for(&mut self, transform: Transform, verdict: &Verdict) {
        let jam = (transform == Transform::Unroll && self.is_jammed_by_unrolling).then_some(Transform::Jam);
        let is_meant = |it: &Request| is_work(it) && (it.transform() == Some(transform) || it.transform() == jam);
        self.record_each(|request| is_meant(request).then(|| verdict.clone()));
    }

    /// For a loop that no pass will transform. That obeys the requests that only forbid something.
    pub fn leave_alone(&mut self, refusal: Verdict) {
        let obeyed = Verdict::Applied("left as it is".into());
        self.record_each(|request| Some(if request.only_forbids() { obeyed.clone() } else { refusal.clone() }));
    }

    pub fn unroll_count(&self) -> Option<u64> {
        self.asked
            .iter()
            .find_map(|it| if let Request::Unroll(Factor::Count(count)) = it.request { Some(count) } else { None })
    }
}
