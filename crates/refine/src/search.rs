//! The search for inputs that reach all of a function, on both sides.
//!
//! Fresh inputs take turns with variations of those that reached a new block or gave a comparison a new outcome. A
//! comparison is solved by its operands: a variable that has the value of one is moved by their distance, and any other
//! by the slope that a first move shows. Runs start short, and get more steps only where that would reach more.

use std::cmp::Ordering;
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use backedge_interp::embedding::{Fate, Kind};
use backedge_interp::{Program, vscale_range};
use backedge_ir::Block;
use fastrand::Rng;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::footprint::{Compared, Footprint, Site};
use crate::input::{Datum, Input};
use crate::invent::{Inventor, Mentions, Temper};
use crate::obstacle::Obstacles;
use crate::subject::{Case, Subject, Verdict, Witness};
use crate::trace::{End, Role, Trace, trace};
use crate::vary::Variable;

/// For a fresh input, and for one that is aimed at something.
const FIRST_LIMIT: u64 = 5_000;
const AIMED_LIMIT: u64 = 40_000;
/// By how much the limit rises at a time.
const GROWTH: u64 = 8;
const AVERAGE_STEPS: u64 = 1000;
/// How many of the first inputs are mild.
const MILD_INPUTS: usize = 3;
/// How often one outcome of one comparison is aimed at.
const ATTEMPTS: u8 = 3;
/// How many variables are moved in one attempt.
const MOVES: usize = 2;
/// Trip counts past 8 bits and past 16, which leave a remainder after any vector loop.
const LONG_TRIPS: [u64; 2] = [(1 << 8) + 3, (1 << 16) + 3];
/// How many variables are tried as trip counts.
const MAX_COUNTERS: usize = 4;
/// How many undefined runs are tried again with a call that never returns.
const MAX_STOPPED_RUNS: usize = 4;
/// Room for an index that counts down.
const ROOM_BEFORE: u64 = 1 << 15;

#[derive(Clone, Copy)]
pub struct Budget {
    pub inputs: usize,
    /// For all of those together.
    pub steps: u64,
    /// The search ends once this many have been compared, and have reached all blocks of the function.
    pub enough: usize,
    /// The steps of the longest run, for code that no shorter one gets through.
    pub longest: u64,
    /// The steps of a run with a trip count past 16 bits.
    pub longest_trip: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Side {
    Source,
    Target,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Feature {
    Block(Side, usize, Block),
    Outcome(Side, Site, Ordering),
}

fn features(side: Side, footprint: &Footprint) -> impl Iterator<Item = Feature> {
    let blocks = footprint.blocks.iter().map(move |&(position, block)| Feature::Block(side, position, block));
    blocks.chain(footprint.comparisons.iter().map(move |it| Feature::Outcome(side, it.site, it.order())))
}

/// A move of one variable that is meant to bring the operands of a comparison to a distance.
struct Aim {
    parent: Rc<Input>,
    variable: Variable,
    delta: i128,
    side: Side,
    from: Compared,
    wanted: i128,
}

enum Trial {
    Varied(Input),
    /// It gets no more steps than a fresh input.
    Wild(Input),
    Aimed(Aim),
    /// It leaves no room for variations.
    Tight(Input),
}

/// What a search has come to.
#[derive(Default)]
pub struct Found {
    /// Kept only if there is no target.
    pub cases: Vec<Arc<Case>>,
    pub compared: usize,
    pub witness: Option<Witness>,
    pub obstacles: Obstacles,
    /// By runs that were compared: the positions of the source's functions, and the target's blocks.
    pub entered: Vec<usize>,
    pub reached: Vec<(usize, Block)>,
    /// The limit at which runs were cut short that had reached code that no other did.
    pub cut_short_at: Option<u64>,
    /// An input on which the target, unlike the source, may never end. The function does not count as checked then.
    pub outlasting: Option<String>,
    /// What went to runs of the target that were given more than their usual steps.
    pub patient_steps: u64,
    /// What went to runs of each of the budget's long kinds.
    pub long_steps: u64,
    pub trip_steps: u64,
}

pub struct Search<'a, 's, 't> {
    source: &'a Program<'s>,
    target: Option<&'a Program<'t>>,
    subject: &'a Subject,
    position: usize,
    budget: Budget,
    mentions: Rc<Mentions>,
    vscales: Vec<u32>,
    random: Rng,
    limit: u64,
    spent: u64,
    fresh_inputs: usize,
    stopped_runs: usize,
    takes_input: bool,
    /// By runs that were compared, and by others.
    covered: FxHashSet<Feature>,
    glimpsed: FxHashSet<Feature>,
    attempts: FxHashMap<Feature, u8>,
    corpus: Vec<Arc<Case>>,
    /// Those that solve comparisons, and the others.
    queues: [VecDeque<Trial>; 2],
    /// Inputs that ran out of steps, each with the blocks that it had reached.
    unfinished: Vec<(Input, Vec<Feature>)>,
    found: Found,
}

/// The values of `vscale` to try a function with.
fn vscales(source: &Program, position: usize) -> Vec<u32> {
    let range = vscale_range(&source.functions()[position]);
    // RISC-V's vectors have at least 128 bits, which is twice its unit.
    let least = (*range.start()).max(if source.triple().starts_with(b"riscv") { 2 } else { 1 });
    let allowed = [1, 2, 4, 8, 16].into_iter().filter(|vscale| *vscale >= least && range.contains(vscale));
    allowed.take(3).collect()
}

impl<'a, 's, 't> Search<'a, 's, 't> {
    pub fn new(
        (source, target): (&'a Program<'s>, Option<&'a Program<'t>>),
        subject: &'a Subject,
        budget: Budget,
        seed: u64,
        is_scalable: bool,
    ) -> Self {
        let position = source.definition_named(&subject.name).expect("a subject is defined in its source");
        Self {
            source,
            target,
            subject,
            position,
            budget,
            mentions: Rc::new(Mentions::of(source, position)),
            vscales: if is_scalable { vscales(source, position) } else { Vec::new() },
            random: Rng::with_seed(seed),
            limit: if subject.is_program { budget.longest } else { FIRST_LIMIT },
            spent: 0,
            fresh_inputs: 0,
            stopped_runs: 0,
            takes_input: false,
            covered: FxHashSet::default(),
            glimpsed: FxHashSet::default(),
            attempts: FxHashMap::default(),
            corpus: Vec::new(),
            queues: Default::default(),
            unfinished: Vec::new(),
            found: Found::default(),
        }
    }

    /// `known` are tried first.
    pub fn run(mut self, known: &[Arc<Case>]) -> Found {
        for case in known {
            self.compare(case.clone(), true);
        }
        self.round((self.budget.inputs as u64 * AVERAGE_STEPS).min(self.budget.steps));
        let before = self.spent;
        self.lengthen();
        self.found.long_steps = self.spent - before;
        let before = self.spent;
        self.try_long_trips();
        self.found.trip_steps = self.spent - before;
        self.found
    }

    fn is_done(&self) -> bool {
        let is_reached = |block| self.covered.contains(&Feature::Block(Side::Source, self.position, block));
        let is_covered = || self.subject.is_program || self.source.functions()[self.position].blocks().all(is_reached);
        self.found.witness.is_some() || (self.found.compared >= self.budget.enough && is_covered())
    }

    /// Tries inputs until they or the steps are used up.
    fn round(&mut self, steps: u64) {
        let end = self.spent.saturating_add(steps);
        for turn in 0..self.budget.inputs {
            if self.is_done() || self.spent > end {
                return;
            }
            let is_fresh = turn < MILD_INPUTS || turn % 3 == 0;
            let queued = || [turn % 3 / 2, 1 - turn % 3 / 2].into_iter().find(|&it| !self.queues[it].is_empty());
            let trial = match (!is_fresh).then(queued).flatten() {
                Some(queue) => self.queues[queue].pop_front(),
                None if is_fresh => None,
                None => self.random_variation().map(Trial::Wild),
            };
            match trial {
                Some(trial) => self.try_variation(trial),
                None if self.try_fresh() => {}
                None => return,
            }
        }
    }

    /// False if the function takes nothing from its input, so that one run is all there is.
    fn try_fresh(&mut self) -> bool {
        let number = self.fresh_inputs;
        self.fresh_inputs += 1;
        let temper = match number % 16 {
            _ if number < MILD_INPUTS => Temper::Mild,
            4 | 10 => Temper::Mild,
            7 | 13 => Temper::Cancelling,
            _ => Temper::Varied(self.random.u32(..4)),
        };
        let vscale = self.vscales.get(number % self.vscales.len().max(1)).copied();
        let blank = Input { seed: self.random.u64(..), vscale, ..Input::default() };
        let mut inventor = Inventor::new(blank.seed, self.mentions.clone(), temper);
        if number % 16 == 10 || (self.found.compared == 0 && number >= 2 && number.is_multiple_of(2)) {
            inventor.room_before = ROOM_BEFORE;
        }
        self.try_input(blank, inventor, self.limit, true);
        self.takes_input || number + 1 < self.vscales.len()
    }

    fn try_variation(&mut self, trial: Trial) {
        let limit = self.limit.max(AIMED_LIMIT);
        match trial {
            Trial::Varied(input) => drop(self.try_again(input, limit, true)),
            Trial::Wild(input) => drop(self.try_again(input, self.limit, true)),
            Trial::Tight(input) => drop(self.try_again(input, limit, false)),
            Trial::Aimed(aim) => {
                let seen = self.try_again(aim.parent.moved(aim.variable, aim.delta), limit, true);
                let now = seen.iter().find(|(side, it)| (*side, it.site) == (aim.side, aim.from.site));
                let slope = now.map_or(0, |(_, now)| now.distance().wrapping_sub(aim.from.distance()));
                let delta = aim.wanted.wrapping_sub(aim.from.distance()).checked_mul(aim.delta);
                if let Some(delta) = delta.and_then(|it| it.checked_div(slope)).filter(|&it| it != aim.delta && it != 0)
                {
                    self.queues[0].push_front(Trial::Varied(aim.parent.moved(aim.variable, delta)));
                }
            }
        }
    }

    /// Tries an input that has been run in some form. Its calls may now be others, so their answers are made anew.
    fn try_again(&mut self, mut input: Input, limit: u64, can_vary: bool) -> Vec<(Side, Compared)> {
        let temper = if self.random.u32(..4) == 0 { Temper::Varied(0) } else { Temper::Mild };
        let mut inventor = Inventor::new(self.random.u64(..), self.mentions.clone(), temper);
        inventor.recalled = std::mem::take(&mut input.answers);
        self.try_input(input, inventor, limit, can_vary)
    }

    /// Returns what both sides compared.
    fn try_input(&mut self, input: Input, inventor: Inventor, limit: u64, can_vary: bool) -> Vec<(Side, Compared)> {
        let entry = self.subject.entry(self.source, limit).expect("a subject is defined in its source");
        let (mut model, grown) = trace(self.source, entry, &input, Role::Inventing(inventor));
        let input = grown.unwrap_or(input);
        self.spent += model.steps.min(limit);
        self.takes_input |= !input.arguments.is_empty()
            || !input.answers.is_empty()
            || !model.builtin_calls.is_empty()
            || input.objects.iter().any(|it| !it.cells.is_empty());
        if model.is_belated && model.is_conclusive() {
            model = trace(self.source, entry, &input, Role::Source).0;
        }
        if model.is_conclusive() {
            return self.compare(Arc::new(Case { input, model }), can_vary);
        }
        self.found.obstacles.note(&model.end, self.source);
        if let End::Invalid(..) = model.end {
            self.stop_before_undefined(&input, limit);
        }
        let seen: Vec<_> = model.footprint.comparisons.iter().map(|&it| (Side::Source, it)).collect();
        let unknown = features(Side::Source, &model.footprint).filter(|it| !self.covered.contains(it));
        let unknown: Vec<Feature> = unknown.collect();
        if let End::TooLong = model.end {
            let blocks: Vec<Feature> = unknown.iter().copied().filter(|it| matches!(it, Feature::Block(..))).collect();
            self.unfinished.extend((!blocks.is_empty()).then(|| (input.clone(), blocks)));
        }
        let (input, known) = (Rc::new(input), self.glimpsed.len());
        self.glimpsed.extend(unknown);
        if can_vary && (self.glimpsed.len() > known || self.found.compared == 0) {
            self.aim_at(&input, &seen);
        }
        seen
    }

    /// The source is defined after all if the last call before its undefined behaviour never returns. The target must then
    /// get as far as that call.
    fn stop_before_undefined(&mut self, input: &Input, limit: u64) {
        let Some(last) =
            input.answers.iter().rposition(|it| it.can_stay).filter(|_| self.stopped_runs < MAX_STOPPED_RUNS)
        else {
            return;
        };
        self.stopped_runs += 1;
        let mut input = input.clone();
        input.answers.truncate(last + 1);
        let answer = &mut input.answers[last];
        (answer.fate, answer.writes, answer.changes) = (Fate::NeverReturns, Vec::new(), Vec::new());
        let entry = self.subject.entry(self.source, limit).expect("a subject is defined in its source");
        let (model, _) = trace(self.source, entry, &input, Role::Source);
        if model.is_conclusive() {
            self.compare(Arc::new(Case { input, model }), false);
        }
    }

    /// A target that takes far longer than the source may never end, so it gets the steps of the longest run.
    fn hold(&mut self, case: &Arc<Case>, target: &Program) -> (Verdict, Option<Trace>) {
        let is_unfinished = |(verdict, run): &(Verdict, Option<Trace>)| {
            matches!(verdict, Verdict::Unchecked(_)) && run.as_ref().is_some_and(|run| matches!(run.end, End::TooLong))
        };
        let held = self.subject.hold(case, target, 0);
        if !is_unfinished(&held) || self.found.patient_steps >= self.budget.longest {
            return held;
        }
        let steps = self.budget.longest.max(case.allowance());
        let held = self.subject.hold(case, target, steps);
        self.found.patient_steps += held.1.as_ref().map_or(0, |run| run.steps);
        if is_unfinished(&held) {
            let (function, input, before) = (&self.subject.function, &case.input, case.model.steps);
            self.found.outlasting =
                Some(format!("@{function}{input} took {before} steps, and afterwards has not ended after {steps}"));
        }
        held
    }

    /// Holds the target to a case, and keeps it if it has reached anything new.
    fn compare(&mut self, case: Arc<Case>, can_vary: bool) -> Vec<(Side, Compared)> {
        let (verdict, run) = self.target.map_or((Verdict::Refines, None), |target| self.hold(&case, target));
        let sides = [(Side::Source, Some(&case.model)), (Side::Target, run.as_ref())];
        let sides = || sides.into_iter().filter_map(|(side, run)| Some((side, &run?.footprint)));
        let seen: Vec<_> = sides().flat_map(|(side, it)| it.comparisons.iter().map(move |&it| (side, it))).collect();
        match verdict {
            Verdict::Unchecked(reason) => {
                self.found.obstacles.note_afterwards(reason);
                self.spent += run.map_or(0, |run| run.steps / 4);
                return seen;
            }
            Verdict::Differs(witness) => _ = self.found.witness.get_or_insert(*witness),
            Verdict::Refines => {}
        }
        self.found.compared += 1;
        self.found.cases.extend(self.target.is_none().then(|| case.clone()));
        let known = self.covered.len();
        for feature in sides().flat_map(|(side, it)| features(side, it)).filter(|&it| self.covered.insert(it)) {
            match feature {
                Feature::Block(Side::Target, position, block) => self.found.reached.push((position, block)),
                Feature::Block(_, position, block) if block == self.source.functions()[position].entry() => {
                    self.found.entered.push(position);
                }
                _ => {}
            }
        }
        if can_vary && self.covered.len() > known {
            let (input, footprint) = (&case.input, &case.model.footprint);
            self.aim_at(&Rc::new(input.clone()), &seen);
            self.queues[1].extend(input.tightened(footprint).map(Trial::Tight));
            self.queues[1].extend(input.overlaps(footprint).into_iter().map(Trial::Varied));
            self.queues[1].extend(input.poisoned(footprint).map(Trial::Tight));
            if self.corpus.is_empty() {
                self.queues[1].extend(input.extremes().map(Trial::Wild));
            }
            self.corpus.push(case);
        }
        seen
    }

    /// Plans variations of an input for the outcomes that its comparisons have not had yet.
    fn aim_at(&mut self, input: &Rc<Input>, seen: &[(Side, Compared)]) {
        let variables = input.variables();
        for &(side, from) in seen {
            for order in [Ordering::Equal, Ordering::Less, Ordering::Greater] {
                let feature = Feature::Outcome(side, from.site, order);
                let is_possible = order != from.order() && !(from.is_equality && order == Ordering::Greater);
                let attempts = self.attempts.entry(feature).or_default();
                if !is_possible || self.covered.contains(&feature) || *attempts >= ATTEMPTS {
                    continue;
                }
                *attempts += 1;
                if let Some([a, b]) = from.places.filter(|[a, b]| a.0 != b.0) {
                    let joined = input.joined(a, b).or_else(|| input.joined(b, a));
                    let strays = [input.strayed(a, b), input.strayed(b, a)].into_iter().filter(|_| from.is_equality);
                    let equal = [joined].into_iter().chain(strays).flatten().filter(|_| order.is_eq());
                    self.queues[0].extend(equal.map(Trial::Varied));
                    continue;
                }
                let wanted = order as i128;
                let direct = |&variable: &Variable| {
                    Some((variable, wanted.wrapping_sub(from.distance()).wrapping_mul(input.bearing(variable, &from)?)))
                };
                let mut moves: Vec<_> = variables.iter().filter_map(direct).collect();
                if moves.is_empty() || *attempts == ATTEMPTS {
                    moves = variables.iter().map(|&variable| (variable, 8)).collect();
                }
                let is_suited =
                    |it: &(Variable, i128)| (input.get(it.0).0.kind == Kind::Pointer) == from.places.is_some();
                if moves.iter().any(is_suited) {
                    moves.retain(is_suited);
                }
                // Arguments are the likeliest.
                self.random.shuffle(&mut moves);
                moves.sort_by_key(|it| !matches!(it.0, Variable::Argument(_)) && *attempts != 2);
                let aim = |(variable, delta)| {
                    Trial::Aimed(Aim { parent: input.clone(), variable, delta, side, from, wanted })
                };
                self.queues[0].extend(moves.into_iter().take(MOVES).map(aim));
            }
        }
    }

    fn random_variation(&mut self) -> Option<Input> {
        let case = self.random.choice(&self.corpus)?;
        let (input, random) = (&case.input, &mut self.random);
        let variables = input.variables();
        let arguments = variables.iter().take_while(|it| matches!(it, Variable::Argument(_))).count();
        let among = if arguments > 0 && random.bool() { &variables[..arguments] } else { &variables };
        let variable = *random.choice(among)?;
        let (leaf, datum) = input.get(variable);
        Some(match (random.u32(..8), datum) {
            (0, _) => {
                let mut emptied = input.clone();
                emptied.objects.iter_mut().for_each(|object| object.cells.clear());
                emptied
            }
            (1..5, Datum::Pointer { object, offset }) if !input.objects.is_empty() => {
                let other = random.usize(..input.objects.len());
                let there = input.objects[other].start + (random.u64(..20) << random.u32(..4));
                input.joined((object, offset), (other, there))?
            }
            (_, Datum::Pointer { .. }) => input.moved(variable, random.i128(-2..6) << random.u32(..4)),
            // Around the widths of vectors, and their multiples.
            (1..5, _) => input.counting(variable, (random.u64(1..4) << random.u32(1..7)) + random.u64(..3) - 1),
            (5, _) => input.moved(variable, random.i128(-2..3)),
            _ => {
                let mut inventor = Inventor::new(random.u64(..), self.mentions.clone(), Temper::Varied(3));
                input.with(variable, inventor.value(&mut Input::default(), leaf, &[], false))
            }
        })
    }

    /// The first input that ran out of steps in code that no compared run has reached.
    fn unfinished_input(&mut self) -> Option<Input> {
        self.unfinished.retain(|(_, blocks)| blocks.iter().any(|block| !self.covered.contains(block)));
        self.unfinished.first().map(|(input, _)| input.clone())
    }

    /// Raises the limit on steps while that may reach more.
    fn lengthen(&mut self) {
        while let Some(input) = self.unfinished_input().filter(|_| !self.is_done()) {
            if self.limit >= self.budget.longest {
                self.found.cut_short_at = Some(self.limit);
                return;
            }
            self.limit = (self.limit.max(AIMED_LIMIT / GROWTH) * GROWTH).min(self.budget.longest);
            let (compared, waiting, spent) = (self.found.compared, self.unfinished.len(), self.spent);
            self.try_again(input, self.limit, true);
            // If it has ended in another way, more steps will not help it or its like.
            if self.unfinished.len() == waiting {
                let (_, blocks) = self.unfinished.remove(0);
                self.unfinished.retain(|(_, others)| others.iter().any(|block| !blocks.contains(block)));
            }
            if self.found.compared > compared {
                let affordable = self.budget.longest / 4;
                if self.spent - spent < affordable {
                    self.round(affordable.min(4 * (self.spent - spent)));
                }
            }
        }
    }

    /// Finds a variable that the number of steps grows with, and gives it a value that 16 bits do not hold.
    fn try_long_trips(&mut self) {
        let has_loop = |&position: &usize| !self.source.functions()[position].loops().is_empty();
        let longest = self.corpus.iter().filter(|it| it.model.steps < FIRST_LIMIT).max_by_key(|it| it.model.steps);
        let Some(case) =
            longest.cloned().filter(|_| self.budget.longest_trip > 0 && self.found.entered.iter().any(has_loop))
        else {
            return;
        };
        let (input, comparisons) = (&case.input, &case.model.footprint.comparisons);
        let is_compared = |&variable: &Variable| comparisons.iter().any(|it| input.bearing(variable, it).is_some());
        let is_wide = |&variable: &Variable| input.get(variable).0.width > 8;
        let is_number = |it: &Variable| matches!(it, Variable::Argument(_)) && input.get(*it).0.kind == Kind::Int;
        let (likely, others): (Vec<_>, Vec<_>) = input.variables().into_iter().filter(is_wide).partition(is_compared);
        for variable in likely.into_iter().chain(others.into_iter().filter(is_number)).take(MAX_COUNTERS) {
            let (compared, spent) = (self.found.compared, self.spent);
            self.try_again(input.counting(variable, LONG_TRIPS[0]), AIMED_LIMIT, false);
            let steps = self.spent - spent;
            if self.is_done() || self.found.compared == compared || steps < 2 * LONG_TRIPS[0] {
                continue;
            }
            if steps * LONG_TRIPS[1] / LONG_TRIPS[0] <= self.budget.longest_trip {
                let count = if input.get(variable).0.width > 17 { LONG_TRIPS[1] } else { LONG_TRIPS[1] / 2 + 2 };
                let noisy = Input { seed: input.seed | 1, ..input.counting(variable, count) };
                self.try_again(noisy, self.budget.longest_trip, false);
            }
            return;
        }
    }
}
