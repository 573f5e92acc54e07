//! Whether one module refines another, tested on seeded inputs.
//!
//! The run of the source tracks nondeterminism, so that it stands for all that the language allows on that input, or else
//! is thrown away. The target runs with one choice of its own. So a difference is a real one, but none is no proof.

mod decorate;
mod input;
mod invent;
mod known;
mod trace;
mod unknown;
mod view;
mod world;

use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use backedge_interp::{Limits, Place, Program};
use backedge_ir::{GlobalKind, Item, Linkage};
pub use decorate::{Decorated, decorate};
use input::Input;
use invent::{Inventor, Mentions};
use trace::{End, Entry, Role, Trace, trace};
use view::Difference;

/// How many inputs a module's functions get in all, and how many each gets at least and at most.
const INPUTS: usize = 2048;
const INPUTS_EACH: (usize, usize) = (8, 128);
const PROGRAM_INPUTS: usize = 8;
/// For one run of the source, and for its runs on average.
const FUNCTION_LIMITS: Limits = Limits { steps: 20_000, memory: 16 << 20 };
const AVERAGE_STEPS: u64 = 2000;
const PROGRAM_MEMORY: u64 = 256 << 20;
/// How many times as many steps the target may take.
const SLACK: u64 = 8;

#[derive(Clone, Copy, Debug)]
pub struct Effort {
    pub seed: u64,
    /// How long `main` may run before the functions are tried one by one.
    pub program_steps: u64,
}

/// What one function of a source does on some inputs.
pub struct Behaviour {
    pub function: String,
    name: Vec<u8>,
    is_program: bool,
    limits: Limits,
    unknown: Arc<[Vec<u8>]>,
    cases: Vec<(Input, Trace)>,
    /// Why the first input that was thrown away proved nothing.
    obstacle: String,
}

pub enum Verdict {
    /// On every input that could be compared.
    Refines,
    Differs(Witness),
    /// No input could be compared, for this reason.
    Unchecked(String),
}

#[derive(Clone, Debug)]
pub struct Witness {
    /// The call, with what else the input has.
    pub input: String,
    /// These two complete "it".
    pub before: String,
    pub after: String,
    /// In the target: where the poison at fault was born, or else where it has undefined behaviour.
    pub place: Option<Place>,
    case: usize,
}

impl fmt::Display for Witness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "input: {}\nbefore: it {}\nafter: it {}", self.input, self.before, self.after)
    }
}

/// The functions and variables that the source leaves to the world, in order. One that a pass declares is not the world's.
fn unknown_globals(source: &Program) -> Arc<[Vec<u8>]> {
    let (module, mut names) = (source.module(), Vec::new());
    for item in &module.items {
        let Item::Global(id) = *item else { continue };
        let name = module.global_name_bytes(id);
        let is_unknown = (source.is_unknown_function(id) && !known::is_known_to_llvm(name))
            || matches!(module.global(id).kind, GlobalKind::Variable { initializer: None, .. });
        names.extend((is_unknown && !name.is_empty()).then(|| name.to_vec()));
    }
    names.sort_unstable();
    names.into()
}

/// The behaviour of `main`; or if that cannot be had, that of each function that others can call.
///
/// A pass may change an internal function to suit its callers, so that is checked only through them.
pub fn observe<'a>(source: &'a Program, effort: Effort) -> impl Iterator<Item = Behaviour> + 'a {
    let unknown = unknown_globals(source);
    let blank = move |position: usize, is_program, limits| {
        let func = &source.functions()[position];
        let (function, name) = (func.name().into_owned(), source.module().global_name_bytes(func.id).to_vec());
        Behaviour {
            function,
            name,
            is_program,
            limits,
            unknown: unknown.clone(),
            cases: Vec::new(),
            obstacle: String::new(),
        }
    };
    let limits = Limits { steps: effort.program_steps, memory: PROGRAM_MEMORY };
    let main = source.definition_named(b"main").map(|main| blank(main, true, limits));
    let program = main
        .map(|it| it.with_cases(source, PROGRAM_INPUTS, limits.steps, effort.seed))
        .filter(|it| !it.cases.is_empty());
    let is_entry = |&position: &usize| {
        let id = source.functions()[position].id;
        let is_private = matches!(
            source.module().global(id).linkage,
            Linkage::Internal | Linkage::Private | Linkage::AvailableExternally
        );
        !is_private && !source.module().global_name_bytes(id).is_empty()
    };
    let entries: Vec<usize> = (0..source.functions().len()).filter(|_| program.is_none()).filter(is_entry).collect();
    let inputs = (INPUTS / entries.len().max(1)).clamp(INPUTS_EACH.0, INPUTS_EACH.1);
    let each = move |position| {
        blank(position, false, FUNCTION_LIMITS).with_cases(source, inputs, inputs as u64 * AVERAGE_STEPS, effort.seed)
    };
    program.into_iter().chain(entries.into_iter().map(each))
}

impl Behaviour {
    fn with_cases(mut self, source: &Program, inputs: usize, budget: u64, seed: u64) -> Self {
        let unknown = self.unknown.clone();
        let Some(entry) = self.entry(source) else { return self };
        let entry =
            Entry { unknown: &unknown, position: entry.position, is_program: entry.is_program, limits: entry.limits };
        let (mentions, mut seeds, mut steps) =
            (Rc::new(Mentions::of(source, entry.position)), fastrand::Rng::with_seed(seed), 0);
        for _ in 0..inputs {
            let blank = Input { seed: seeds.u64(..), ..Input::default() };
            let (first, grown) =
                trace(source, entry, &blank, Role::Inventing(Inventor::new(blank.seed, mentions.clone())));
            steps += first.steps;
            let is_fixed = grown.is_none();
            match grown {
                // The first run saw parts of the input before they had their values.
                Some(input) if first.is_conclusive() => self.add(trace(source, entry, &input, Role::Source).0, input),
                input => self.add(first, input.unwrap_or(blank)),
            }
            if is_fixed || steps > budget {
                break;
            }
        }
        self
    }

    fn add(&mut self, trace: Trace, input: Input) {
        match trace.end {
            End::Open(reason) if !self.obstacle.starts_with("not supported") => self.obstacle = reason,
            End::Undefined(_) if self.obstacle.is_empty() => {
                self.obstacle = "the source is undefined on the inputs that were tried".into()
            }
            End::Open(_) | End::Undefined(_) => {}
            _ => self.cases.push((input, trace)),
        }
    }

    fn entry(&self, program: &Program) -> Option<Entry<'_>> {
        let position = program.definition_named(&self.name)?;
        Some(Entry { position, is_program: self.is_program, unknown: &self.unknown, limits: self.limits })
    }

    fn run_case(&self, case: usize, target: &Program) -> Verdict {
        let Some(entry) = self.entry(target) else { return Verdict::Unchecked("it has been deleted".into()) };
        let (input, model) = &self.cases[case];
        let limits = Limits {
            steps: model.steps.saturating_mul(SLACK).saturating_add(FUNCTION_LIMITS.steps),
            memory: entry.limits.memory * 2,
        };
        let (run, _) = trace(target, Entry { limits, ..entry }, input, Role::Target(model));
        match (model.difference(&run, input), run.end) {
            (Some(Difference { source: before, target: mut after, poison, .. }), end) => {
                let origin = poison.and_then(|birth| run.births.origin(target, birth));
                after.extend(origin.iter().map(|origin| format!("\n{origin}")));
                let place = match end {
                    End::Undefined(Some(report)) => {
                        report.poison.and_then(|it| it.place).or(report.stack.into_iter().next())
                    }
                    _ => origin.and_then(|origin| origin.place),
                };
                Verdict::Differs(Witness { input: format!("@{}{input}", self.function), before, after, place, case })
            }
            (None, End::Open(reason)) => Verdict::Unchecked(format!("afterwards, {reason}")),
            (None, _) => Verdict::Refines,
        }
    }

    /// Whether the target's function of the same name refines this one.
    pub fn check(&self, target: &Program) -> Verdict {
        let mut verdict = Verdict::Unchecked(self.obstacle.clone());
        for case in 0..self.cases.len() {
            verdict = match (verdict, self.run_case(case, target)) {
                (_, differs @ Verdict::Differs(_)) => return differs,
                (Verdict::Refines, _) => Verdict::Refines,
                (_, latest) => latest,
            };
        }
        verdict
    }

    /// Tries a witness's input on another target.
    pub fn recheck(&self, witness: &Witness, target: &Program) -> Option<Witness> {
        if let Verdict::Differs(witness) = self.run_case(witness.case, target) { Some(witness) } else { None }
    }
}

/// Which functions of a source have been checked. One counts if some run that was compared entered it.
#[derive(Clone)]
pub struct Coverage(BTreeMap<String, Option<String>>);

impl Coverage {
    pub fn new(source: &Program) -> Self {
        Self(
            source
                .functions()
                .iter()
                .map(|func| (func.name().into_owned(), Some("no run that was compared calls it".into())))
                .collect(),
        )
    }

    pub fn note(&mut self, behaviour: &Behaviour, verdict: &Verdict) {
        match (verdict, self.0.get_mut(&behaviour.function)) {
            (Verdict::Unchecked(reason), Some(Some(known))) => known.clone_from(reason),
            (Verdict::Unchecked(_), _) => {}
            _ => self
                .0
                .extend(behaviour.cases.iter().flat_map(|(_, trace)| &trace.entered).map(|name| (name.clone(), None))),
        }
    }

    pub fn is_checked(&self, function: &str) -> bool {
        self.0.get(function).is_some_and(Option::is_none)
    }

    pub fn checked(&self) -> usize {
        self.0.values().filter(|reason| reason.is_none()).count()
    }

    /// For each function that has not been checked, the reason.
    pub fn unchecked(&self) -> impl Iterator<Item = &str> {
        self.0.values().filter_map(Option::as_deref)
    }
}
