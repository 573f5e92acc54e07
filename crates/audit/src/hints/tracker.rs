//! Following loops and their hints from dump to dump.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::dumps::Event;
use super::lineage::{Ancestor, Relation, ancestors};
use super::remarks::Remark;
use super::snapshot::{Blame, Id, Snapshot, Step};
use super::source::LoopNumber;
use super::stamp::{Pins, Stamped};
use super::suspects::Functions;
use super::verdict::{Ending, Fate, READING_PASSES};
use crate::finding::FRONT_END;
use crate::scan::{self, Body};

const FULL_UNROLLER: &str = "loop-unroll-full";

#[derive(Default)]
struct History {
    snapshot: Option<Snapshot>,
    /// The passes that have deleted one of its loops since the snapshot.
    deleters: Vec<Arc<str>>,
    remarks: BTreeMap<LoopNumber, Vec<Remark>>,
    /// The loops that remarks have named since the snapshot.
    lately_read: Vec<LoopNumber>,
}

pub struct Tracker<'s> {
    stamped: &'s Stamped,
    pins: &'s Pins,
    wanted: &'s Functions,
    /// Whether loop passes are dumped too. If so, an unseen change is that of a pass that deleted what it ran on.
    sees_all: bool,
    keeps_views: bool,
    base: u32,
    functions: FxHashMap<Arc<str>, History>,
    /// The function in which a block of each name was last seen.
    homes: FxHashMap<String, Arc<str>>,
    current: Option<Arc<str>>,
    /// Remarks do not name their function: the line for the pass that made them does.
    unplaced_remarks: Vec<Remark>,
    /// The latest pass to have reshaped a group of functions, for which LLVM names none.
    last_deleter: Option<Arc<str>>,
    fates: Vec<Fate>,
}

impl<'s> Tracker<'s> {
    /// Starts from the stamped input, of which it looks only at the `wanted` functions.
    pub fn new(stamped: &'s Stamped, pins: &'s Pins, wanted: &'s Functions, sees_all: bool, keeps_views: bool) -> Self {
        let mut tracker = Self {
            stamped,
            pins,
            wanted,
            sees_all,
            keeps_views,
            base: 0,
            functions: FxHashMap::default(),
            homes: FxHashMap::default(),
            current: None,
            unplaced_remarks: Vec::new(),
            last_deleter: None,
            fates: Vec::new(),
        };
        for (body, first) in stamped.functions().filter(|(body, _)| wanted.contains(&body.name)) {
            let mut snapshot = Snapshot::of(&body, &[], &mut 0);
            for (id, block) in snapshot.ids.iter_mut().zip(&snapshot.graph.blocks) {
                *id = block.id.map(|number| Id::Pinned(stamped.owner_of(number)));
            }
            let step = Step { pass: Some(FRONT_END.into()), function: body.name.into() };
            for cycle in 0..snapshot.standings.len() {
                snapshot.standings[cycle].origin = Some(first + cycle);
                tracker.update(&mut snapshot, cycle, None, &step, &[]);
            }
            tracker.store(step.function, snapshot);
        }
        tracker
    }

    pub fn handle(&mut self, event: Event) {
        match event {
            Event::Remark(remark) => self.unplaced_remarks.push(remark),
            Event::Ran { pass, functions } => {
                // A loop's unit names no function before LLVM 18, but a function pass has always run just before.
                if let [name] = functions
                    && !name.starts_with("loop %")
                    && !name.starts_with("Loop at depth ")
                    && !name.starts_with("Parallel Loop at depth ")
                {
                    self.current = self.functions.get_key_value(*name).map(|(name, _)| name.clone());
                }
                if let Some(snapshot) = self.place_remarks().and_then(|history| history.snapshot.as_mut())
                    && let Some(&reader) = READING_PASSES.iter().find(|&&reader| reader == &**pass)
                {
                    let in_place = snapshot.standings.iter_mut().filter(|it| it.carries == it.origin);
                    in_place.filter(|it| !it.read_by.contains(&reader)).for_each(|it| it.read_by.push(reader));
                }
            }
            Event::Invalidated(pass) => {
                self.last_deleter = Some(pass.clone()).filter(|pass| !pass.contains("loop"));
                self.place_remarks().into_iter().for_each(|history| history.deleters.push(pass.clone()));
            }
            Event::Before(ir) => scan::bodies(ir).for_each(|body| self.observe(&body, None)),
            Event::After { pass, ir } => scan::bodies(ir).for_each(|body| self.observe(&body, Some(pass))),
        }
    }

    /// What became of each cycle, given the module that the pipeline ends with.
    pub fn finish(mut self, result: &str) -> Vec<Fate> {
        let marked = std::cell::LazyCell::new(|| super::stamp::markers(result));
        scan::bodies(result).for_each(|body| self.observe(&body, None));
        for body in scan::bodies(result) {
            let Some((function, History { snapshot: Some(mut snapshot), remarks, .. })) =
                self.functions.remove_entry(body.name.as_str())
            else {
                continue;
            };
            for cycle in 0..snapshot.standings.len() {
                let (id, standing) = (snapshot.graph.id_of(cycle), &mut snapshot.standings[cycle]);
                // Only now can we see whether a pass that made a new id has kept what the old one held.
                if standing.carries.is_some_and(|it| self.stamped.loops[it].is_stamped)
                    && standing.carries == standing.origin
                    && standing.rewritten.is_some()
                    && id.is_some_and(|id| !marked.contains_key(&id))
                {
                    (standing.carries, standing.lost) = (None, standing.rewritten.clone());
                }
            }
            let fates = (0..snapshot.standings.len()).filter_map(|cycle| {
                Fate::of(&snapshot, cycle, &function, Ending::Survived, &remarks, self.keeps_views)
            });
            self.fates.extend(fates);
        }
        self.fates
    }

    fn place_remarks(&mut self) -> Option<&mut History> {
        let remarks = std::mem::take(&mut self.unplaced_remarks);
        let history = self.functions.get_mut(self.current.as_ref()?)?;
        for remark in remarks {
            history.lately_read.push(remark.about);
            history.remarks.entry(remark.about).or_default().push(remark);
        }
        Some(history)
    }

    /// Takes in a function as `pass` has left it, or as passes that were not dumped have.
    fn observe(&mut self, body: &Body, pass: Option<&Arc<str>>) {
        if !self.wanted.contains(&body.name) {
            return;
        }
        let function: Arc<str> = body.name.as_str().into();
        let history = self.functions.entry(function.clone()).or_default();
        let deleters = std::mem::take(&mut history.deleters);
        if history.snapshot.as_ref().is_some_and(|snapshot| &*snapshot.ir == body.text) {
            return;
        }
        let lately_read = std::mem::take(&mut history.lately_read);
        let unseen = deleters.last().or(self.last_deleter.as_ref()).filter(|_| self.sees_all);
        let step = Step { pass: pass.or(unseen).cloned(), function: function.clone() };

        let mut new = Snapshot::of(body, self.pins, &mut self.base);
        let history = &self.functions[&function];
        let old = history.snapshot.as_ref();
        let lineage = ancestors(old, &new, |label| self.functions.get(self.homes.get(label)?)?.snapshot.as_ref());
        let mut has_heir = vec![false; old.map_or(0, |old| old.standings.len())];
        for (cycle, &ancestor) in lineage.iter().enumerate() {
            if let Some(ancestor) = ancestor {
                new.standings[cycle] = ancestor.snapshot.standings[ancestor.cycle].clone();
                if old.is_some_and(|old| std::ptr::eq(old, ancestor.snapshot)) {
                    has_heir[ancestor.cycle] = true;
                }
            }
            self.update(&mut new, cycle, ancestor, &step, &lately_read);
        }

        let mut fates = Vec::new();
        for (old, cycle) in old.into_iter().flat_map(|old| (0..has_heir.len()).map(move |cycle| (old, cycle))) {
            let is_unroller = |pass: &&Arc<str>| pass.starts_with("loop-unroll");
            let unroller = pass.filter(is_unroller).or(deleters.iter().find(|pass| &***pass == FULL_UNROLLER));
            let is_certain = deleters.iter().all(|pass| &**pass == FULL_UNROLLER);
            let ending = match (unroller, old.standings[cycle].carries.or(old.standings[cycle].origin)) {
                _ if has_heir[cycle] => continue,
                (Some(pass), Some(hint)) if is_certain || lately_read.contains(&hint) || self.sees_all => {
                    let step = Step { pass: Some(pass.clone()), ..step.clone() };
                    Ending::Unrolled(self.blame(&step, "", hint, Some((old, cycle)), (&new, None)))
                }
                _ => Ending::Deleted,
            };
            fates.extend(Fate::of(old, cycle, &function, ending, &history.remarks, self.keeps_views));
        }
        self.fates.extend(fates);
        self.store(function, new);
    }

    /// Brings the standing that a cycle has inherited up to date.
    fn update(&self, new: &mut Snapshot, cycle: usize, ancestor: Option<Ancestor>, step: &Step, read: &[LoopNumber]) {
        let (mut standing, id) = (new.standings[cycle].clone(), new.id_of(cycle));
        let before = ancestor.map(|ancestor| (ancestor.snapshot, ancestor.cycle));
        let carried = standing.carries;
        standing.carries = match id {
            Some(Id::Pinned(owner)) => owner,
            // A pass can put a loop in order and act on its hint in one run.
            Some(Id::Derived) => carried.or(standing.origin.filter(|origin| read.contains(origin))),
            None => None,
        };
        new.standings[cycle].carries = standing.carries;
        standing.origin = standing.origin.or(standing.carries);
        let blame = |detail, hint| Some(self.blame(step, detail, hint, before, (new, Some(cycle))));

        if let (Some(Relation::InnerHalf), Some(origin)) = (ancestor.map(|it| it.relation), standing.origin) {
            // If two loops were merged and are now taken apart again, this is the inner one.
            match carried.filter(|&carried| carried != origin && standing.carries == Some(carried)) {
                Some(inner) => standing.origin = Some(inner),
                None => standing.split = blame("", origin),
            }
        }
        if !new.graph.ancestors(cycle).any(|outer| new.standings[outer].origin == standing.origin) {
            standing.split = None;
        }
        let is_followed = |number: &LoopNumber| self.stamped.loops[*number].is_followed();
        match standing.origin.filter(is_followed).filter(|&origin| standing.carries != Some(origin)) {
            Some(origin) => standing.lost = standing.lost.or_else(|| blame(new.why_without(cycle, origin), origin)),
            None => standing.lost = None,
        }
        match standing.carries.filter(is_followed).filter(|&hint| standing.origin != Some(hint)) {
            Some(hint) if carried != Some(hint) => standing.foreign = blame("", hint),
            Some(_) => {}
            None => standing.foreign = None,
        }
        match (id, standing.carries) {
            (Some(Id::Derived), Some(hint)) if standing.rewritten.is_none() => {
                standing.rewritten = blame("the loop's new id lacks it", hint);
            }
            (Some(Id::Pinned(_)), _) => standing.rewritten = None,
            _ => {}
        }
        new.standings[cycle] = standing;
    }

    fn blame(
        &self,
        step: &Step,
        detail: &'static str,
        hint: LoopNumber,
        before: Option<(&Snapshot, usize)>,
        after: (&Snapshot, Option<usize>),
    ) -> Arc<Blame> {
        let before = before.filter(|_| self.keeps_views).map(|(snapshot, cycle)| snapshot.view(Some(cycle), hint));
        let after = self.keeps_views.then(|| after.0.view(after.1, hint));
        Arc::new(Blame { step: step.clone(), detail, before, after })
    }

    fn store(&mut self, function: Arc<str>, snapshot: Snapshot) {
        for block in snapshot.graph.blocks.iter().filter(|block| block.cycle.is_some()) {
            match self.homes.get_mut(&block.label) {
                Some(home) => home.clone_from(&function),
                None => _ = self.homes.insert(block.label.clone(), function.clone()),
            }
        }
        self.functions.entry(function).or_default().snapshot = Some(snapshot);
    }
}
