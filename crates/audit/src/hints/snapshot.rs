//! A function at one moment of the pipeline: which source loop each of its cycles is, and whose hint it has.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::source::LoopNumber;
use super::stamp::BASE;
use crate::finding::View;
use crate::graph::Graph;
use crate::scan::{self, Body};

/// What an id on a branch is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Id {
    /// One of the input's, with the loop that it was meant for.
    Pinned(Option<LoopNumber>),
    /// One that a pass has made. A dump does not show what it holds.
    Derived,
}

/// One run of a pass that has changed a function.
#[derive(Clone, Debug)]
pub struct Step {
    /// `None` for one of the passes that were not watched.
    pub pass: Option<Arc<str>>,
    pub function: Arc<str>,
}

/// The step at which something happened to a loop, and the evidence.
#[derive(Debug)]
pub struct Blame {
    pub step: Step,
    /// What went wrong, as the end of a sentence.
    pub detail: &'static str,
    pub before: Option<View>,
    pub after: Option<View>,
}

/// What is known of a cycle. It is handed on from each snapshot to the next.
#[derive(Clone, Default)]
pub struct Standing {
    /// The source loop that it is, or is a copy or a half of.
    pub origin: Option<LoopNumber>,
    /// The source loop whose hint LLVM would read on it.
    pub carries: Option<LoopNumber>,
    /// Since when it has not had its own hint.
    pub lost: Option<Arc<Blame>>,
    /// Since when it has had another loop's.
    pub foreign: Option<Arc<Blame>>,
    /// Since when it has been the inner half of a loop that was split.
    pub split: Option<Arc<Blame>>,
    /// When a pass last replaced one of the input's ids on it.
    pub rewritten: Option<Arc<Blame>>,
    /// The passes that act on requests and have run while it had its own hint.
    pub read_by: Vec<&'static str>,
}

pub struct Snapshot {
    pub ir: Arc<str>,
    pub graph: Graph,
    /// For each block.
    pub ids: Vec<Option<Id>>,
    /// For each cycle.
    pub standings: Vec<Standing>,
    /// Blocks by their labels, but for numbers, which change from dump to dump.
    pub labelled: FxHashMap<String, usize>,
}

impl Snapshot {
    /// With nothing known of its cycles yet. `base` is the number of the base node in the latest dump that showed it.
    pub fn of(body: &Body, pins: &[Option<LoopNumber>], base: &mut u32) -> Self {
        *base = scan::attachment(body.define_line(), BASE).map_or(*base, |(number, _)| number);
        let graph = Graph::of(body);
        let identify = |number: u32| {
            let pin = number.checked_sub(*base + 1).and_then(|index| pins.get(index as usize));
            pin.map_or(Id::Derived, |&owner| Id::Pinned(owner))
        };
        let ids = graph.blocks.iter().map(|block| block.id.map(identify)).collect();
        let labels = graph.blocks.iter().map(|block| block.label.clone()).zip(0..);
        let labelled = labels.filter(|(label, _)| !label.bytes().all(|byte| byte.is_ascii_digit())).collect();
        Self { ir: body.text.into(), standings: vec![Standing::default(); graph.cycles.len()], graph, ids, labelled }
    }

    /// The id that LLVM would read for this cycle.
    pub fn id_of(&self, cycle: usize) -> Option<Id> {
        self.graph.id_of(cycle).and(self.ids[*self.graph.cycles[cycle].latches.first()?])
    }

    /// The blocks whose branches have this loop's hint.
    pub fn carriers(&self, hint: LoopNumber) -> impl Iterator<Item = usize> {
        (0..self.ids.len()).filter(move |&block| match self.ids[block] {
            Some(Id::Derived) => {
                self.graph.blocks[block].cycle.is_some_and(|it| self.standings[it].carries == Some(hint))
            }
            id => id == Some(Id::Pinned(Some(hint))),
        })
    }

    /// Why a cycle does not count as having this hint.
    pub fn why_without(&self, cycle: usize, hint: LoopNumber) -> &'static str {
        let (latches, carriers) = (&self.graph.cycles[cycle].latches, self.carriers(hint).collect::<Vec<_>>());
        if latches.is_empty() {
            "the cycle has several entries, so LLVM sees no loop"
        } else if latches.iter().any(|latch| carriers.contains(latch)) {
            "only some of the loop's latches have it, and LLVM needs it on all"
        } else if latches.iter().any(|&latch| self.ids[latch].is_some()) {
            "the loop's latch has other metadata in its place"
        } else if carriers.iter().any(|&block| self.graph.contains(cycle, block)) {
            "it is left on a branch that is no latch of the loop"
        } else {
            "the loop's latch has no !llvm.loop"
        }
    }

    pub fn view(&self, cycle: Option<usize>, hint: LoopNumber) -> View {
        let label = |block: usize| self.graph.blocks[block].label.clone();
        let header = cycle.map(|cycle| label(self.graph.cycles[cycle].header));
        View { ir: self.ir.clone(), header, carriers: self.carriers(hint).map(label).collect(), fault: None }
    }
}
