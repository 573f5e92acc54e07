//! Deciding, from what became of a cycle, whether there is something to report.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::obedience::{self, Shortfall};
use super::remarks::{Outcome, Remark};
use super::snapshot::{Blame, Snapshot, Standing, Step};
use super::source::{LoopNumber, SourceLoop};
use crate::finding::{FRONT_END, Kind, View};
use backedge_ir::Request;

/// The passes that act on requests, and the one that ends their last chance.
pub const READING_PASSES: [&str; 5] =
    ["loop-unroll", "loop-unroll-and-jam", "loop-vectorize", "loop-distribute", "transform-warning"];

pub enum Ending {
    Survived,
    Unrolled(Arc<Blame>),
    /// It was dead, or became part of another.
    Deleted,
}

/// A cycle as it was last seen.
pub struct Fate {
    pub function: Arc<str>,
    pub standing: Standing,
    pub ending: Ending,
    /// What LLVM said of the loops with its hint in this function.
    pub remarks: Vec<Remark>,
    /// The split that made an inner half which has this cycle's hint.
    inner_half: Option<Arc<Blame>>,
    /// Whether its hint is on some other loop.
    has_moved: bool,
    view: Option<View>,
}

pub struct Verdict {
    pub kind: Kind,
    pub about: LoopNumber,
    pub blame: Arc<Blame>,
    /// What follows the hint's name in the message.
    pub predicate: String,
    /// The function of the result in which the fault shows.
    pub seen_in: Arc<str>,
}

impl Fate {
    pub fn of(
        snapshot: &Snapshot,
        cycle: usize,
        function: &Arc<str>,
        ending: Ending,
        remarks: &BTreeMap<LoopNumber, Vec<Remark>>,
        keeps_view: bool,
    ) -> Option<Self> {
        let standing = snapshot.standings[cycle].clone();
        let origin = standing.origin?;
        let holders = || snapshot.standings.iter().enumerate().filter(|(_, other)| other.carries == Some(origin));
        let mut inside = holders().filter(|&(other, _)| snapshot.graph.ancestors(other).any(|outer| outer == cycle));
        Some(Self {
            function: function.clone(),
            inner_half: inside.find_map(|(_, half)| half.split.clone()),
            has_moved: standing.lost.is_some() && holders().any(|(_, other)| other.foreign.is_some()),
            remarks: remarks.get(&origin).cloned().unwrap_or_default(),
            view: keeps_view.then(|| snapshot.view(Some(cycle), origin)),
            standing,
            ending,
        })
    }

    pub fn has(&self, outcome: &Outcome) -> bool {
        self.remarks.iter().any(|remark| remark.outcome == *outcome)
    }

    pub fn verdicts(&self, loops: &[SourceLoop]) -> Vec<Verdict> {
        let (standing, mut verdicts) = (&self.standing, Vec::new());
        let Some(origin) = standing.origin else { return verdicts };
        let mut report = |kind, about, blame: &Arc<Blame>, predicate| {
            verdicts.push(Verdict { kind, about, blame: blame.clone(), predicate, seen_in: self.function.clone() });
        };
        let pass = |blame: &Blame| match blame.step.pass.as_deref() {
            Some(FRONT_END) => "the front end".to_owned(),
            pass => pass.unwrap_or("a pass").to_owned(),
        };
        let survived = matches!(self.ending, Ending::Survived);
        if let (Some(blame), Some(hint)) = (&standing.foreign, standing.carries)
            && (survived
                || matches!(self.ending, Ending::Unrolled(_)) && loops[hint].requests.iter().any(Request::unrolls))
        {
            let place = loops[origin].place.as_ref();
            let other = place.map_or("another loop".into(), |place| format!("the loop at line {}", place.line));
            report(Kind::HintMoved, hint, blame, format!("is put on {other} by {}", pass(blame)));
        }
        let source = &loops[origin];
        // The outer half of a split loop answers for both.
        if !source.is_followed() || standing.split.is_some() {
            return verdicts;
        }
        let is_wanted = |request: &Request| {
            !obedience::reader(request).is_some_and(|reader| standing.read_by.contains(&reader))
                && match self.ending {
                    Ending::Survived => true,
                    Ending::Unrolled(_) => obedience::minds_unrolling(request, &source.requests),
                    Ending::Deleted => false,
                }
        };
        let matters = source.is_stamped && survived || source.requests.iter().any(is_wanted);
        match (&standing.lost, &self.inner_half) {
            (Some(_), Some(split)) if matters => {
                let predicate = format!("is left on the inner half alone when {} splits the loop in two", pass(split));
                report(Kind::HintMoved, origin, split, predicate);
            }
            (Some(blame), None) if matters && !self.has_moved => {
                report(Kind::HintLost, origin, blame, format!("is lost in {}: {}", pass(blame), blame.detail));
            }
            // Forbidding something on both halves is what forbidding it on the whole means.
            (None, Some(split))
                if survived && (source.is_stamped || !source.requests.iter().all(Request::only_forbids)) =>
            {
                let predicate = format!("is put on both halves when {} splits the loop in two", pass(split));
                report(Kind::HintRepeated, origin, split, predicate);
            }
            _ => {
                if let Some(Shortfall { pass, blame, text }) = obedience::shortfall(self, &source.requests) {
                    report(Kind::HintIgnored, origin, &blame.unwrap_or_else(|| self.unmoved(pass)), text);
                }
            }
        }
        verdicts
    }

    /// For a pass that has left the loop as it was.
    fn unmoved(&self, pass: &str) -> Arc<Blame> {
        let step = Step { pass: Some(pass.into()), function: self.function.clone() };
        Arc::new(Blame { step, detail: "", before: None, after: self.view.clone() })
    }
}
