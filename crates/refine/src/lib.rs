//! Whether one module refines another, tested on seeded inputs.
//!
//! The run of the source tracks nondeterminism, so that it stands for all that the language allows on that input, or else
//! is thrown away. The target runs with one choice of its own. So a difference is a real one, but none is no proof.
//!
//! [`compare`] looks for inputs with both modules in view. [`observe`] looks at the source alone, once for many targets.

mod builtin;
mod coverage;
mod decorate;
mod driver;
mod endless;
mod footprint;
mod input;
mod invent;
mod known;
mod obstacle;
mod search;
mod subject;
mod trace;
mod unknown;
mod vary;
mod view;
mod world;

use std::sync::Arc;

use backedge_interp::Program;
pub use coverage::Coverage;
pub use decorate::{Decorated, decorate, print};
pub use driver::Driver;
use search::{Budget, Search};
use subject::{Case, Subject};
pub use subject::{Verdict, Witness};

/// How many inputs a module's changed functions get in all, and how many each gets at least and at most.
const INPUTS: usize = 3072;
const INPUTS_EACH: (usize, usize) = (12, 384);
/// How many compared runs are enough for `main`, and for a function that has not changed.
const FEW_RUNS: usize = 4;
/// However short a run must be, a function gets this many steps for all its inputs.
const LEAST_STEPS: u64 = 100_000;
/// For a whole module, as multiples of [`Effort::program_steps`]: the steps of runs that need to be long, and of those
/// that are made long.
const LONG_RUNS: u64 = 12;
const LONG_TRIPS: u64 = 1;

#[derive(Clone, Copy, Debug)]
pub struct Effort {
    pub seed: u64,
    /// How long one run may take. Above [`Self::USUAL_STEPS`], all other budgets grow with it.
    pub program_steps: u64,
}

impl Effort {
    pub const USUAL_STEPS: u64 = 2_000_000;

    /// How many inputs each of so many functions gets.
    fn inputs(self, functions: usize) -> usize {
        let usual = (INPUTS / functions.max(1)).clamp(INPUTS_EACH.0, INPUTS_EACH.1);
        (usual as u128 * u128::from(self.program_steps.max(Self::USUAL_STEPS)) / u128::from(Self::USUAL_STEPS))
            .min(u32::MAX.into()) as usize
    }
}

/// What one function of a source does on some inputs.
pub struct Behaviour {
    subject: Subject,
    cases: Vec<Arc<Case>>,
    /// Why the inputs that were thrown away proved nothing.
    obstacle: String,
}

/// The behaviour of `main`, and of each function that others can call.
pub fn observe<'a>(source: &'a Program, effort: Effort) -> impl Iterator<Item = Behaviour> + 'a {
    let (subjects, is_scalable) = (Subject::all(source), source.is_scalable());
    let inputs = effort.inputs(subjects.len()) / 2;
    subjects.into_iter().map(move |subject| {
        let (enough, longest) = if subject.is_program { (FEW_RUNS, effort.program_steps) } else { (usize::MAX, 0) };
        let budget = Budget {
            inputs,
            steps: u64::MAX,
            enough,
            longest: longest.max(effort.program_steps / 50),
            longest_trip: 0,
        };
        let found = Search::new((source, None), &subject, budget, effort.seed, is_scalable).run(&[]);
        Behaviour { subject, cases: found.cases, obstacle: found.obstacles.reason() }
    })
}

impl Behaviour {
    pub fn function(&self) -> &str {
        &self.subject.function
    }

    pub fn has_runs(&self) -> bool {
        !self.cases.is_empty()
    }

    /// Whether the target's function of the same name refines this one.
    pub fn check(&self, target: &Program) -> Verdict {
        let mut verdict = Verdict::Unchecked(self.obstacle.clone());
        for case in &self.cases {
            verdict = match (verdict, self.subject.hold(case, target, 0).0) {
                (_, differs @ Verdict::Differs(_)) => return differs,
                (Verdict::Refines, _) => Verdict::Refines,
                (_, latest) => latest,
            };
        }
        verdict
    }
}

/// What a comparison of two modules is told.
pub struct Plan<'a> {
    pub effort: Effort,
    /// Behaviours of the source, whose inputs are tried first.
    pub known: &'a [Behaviour],
    /// Whether a function, or anything that it uses, may differ. The others get only a few inputs.
    pub is_changed: &'a dyn Fn(&str) -> bool,
    /// Whether those others are run and counted at all.
    pub runs_unchanged: bool,
    /// Is told of each function before it is run, and says whether to go on.
    pub goes_on: &'a dyn Fn(&str) -> bool,
}

pub struct Comparison {
    /// At most one for each function.
    pub witnesses: Vec<Witness>,
    pub coverage: Coverage,
}

/// Runs `main`, and each function that others can call, in both modules.
pub fn compare(source: &Program, target: &Program, plan: &Plan) -> Comparison {
    let (Effort { seed, program_steps }, is_scalable) = (plan.effort, source.is_scalable() || target.is_scalable());
    let mut subjects = Subject::all(source);
    let mut coverage = Coverage::new(source);
    if !plan.runs_unchanged {
        subjects.retain(|it| (plan.is_changed)(&it.function));
        coverage.retain(plan.is_changed);
    }
    let inputs = plan.effort.inputs(subjects.iter().filter(|it| (plan.is_changed)(&it.function)).count());
    let [mut long_steps, mut trip_steps] = [LONG_RUNS, LONG_TRIPS].map(|runs| program_steps.saturating_mul(runs));
    let (mut witnesses, mut has_run_program) = (Vec::new(), false);
    for subject in &subjects {
        if has_run_program && subject.name == b"main" {
            continue;
        }
        if !(plan.goes_on)(&subject.function) {
            coverage.give_up(&subject.function);
            continue;
        }
        let is_deep = (plan.is_changed)(&subject.function) && !subject.is_program;
        let budget = Budget {
            inputs: if is_deep { inputs } else { inputs.min(2 * INPUTS_EACH.0) },
            steps: program_steps.max(LEAST_STEPS),
            enough: if is_deep { usize::MAX } else { FEW_RUNS },
            longest: program_steps.min(long_steps),
            longest_trip: if is_deep && trip_steps > 0 { program_steps } else { 0 },
        };
        let is_same =
            |it: &&Behaviour| (&it.subject.name, it.subject.is_program) == (&subject.name, subject.is_program);
        let known = plan.known.iter().find(is_same).map_or(&[][..], |behaviour| &behaviour.cases);
        let found = Search::new((source, Some(target)), subject, budget, seed, is_scalable).run(known);
        long_steps = long_steps.saturating_sub(found.long_steps + found.patient_steps);
        trip_steps = trip_steps.saturating_sub(found.trip_steps);
        has_run_program |= subject.is_program && (found.compared > 0 || found.cut_short_at.is_some());
        coverage.note_search(&subject.function, &found);
        witnesses.extend(found.witness);
    }
    Comparison { witnesses, coverage }
}
