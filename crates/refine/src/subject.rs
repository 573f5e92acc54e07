//! A function that is checked, and the verdict on one input.

use std::fmt;
use std::sync::Arc;

use backedge_interp::embedding::describe_callee;
use backedge_interp::{Limits, Place, Program};
use backedge_ir::{GlobalKind, Item, Linkage};

use crate::input::Input;
use crate::trace::{End, Entry, Role, Trace, trace};
use crate::view::{Difference, Name};
use crate::{Behaviour, builtin, known};

const MEMORY: u64 = 256 << 20;
/// A run that is held to another may take this many times its steps, and this many more.
const SLACK: (u64, u64) = (8, 20_000);

/// A function, in terms that hold in any module.
#[derive(Clone)]
pub struct Subject {
    pub function: String,
    pub name: Vec<u8>,
    /// Whether this is `main`, run as a program.
    pub is_program: bool,
    unknown: Arc<[Vec<u8>]>,
}

/// An input, and a conclusive run of the source on it.
pub struct Case {
    pub input: Input,
    pub model: Trace,
}

impl Case {
    /// How many steps a run that is held to this one usually gets.
    pub fn allowance(&self) -> u64 {
        self.model.steps.saturating_mul(SLACK.0).saturating_add(SLACK.1)
    }
}

pub enum Verdict {
    /// On every input that could be compared.
    Refines,
    Differs(Box<Witness>),
    /// No input could be compared, for this reason.
    Unchecked(String),
}

#[derive(Clone)]
pub struct Witness {
    /// The call, with what else the input has.
    pub input: String,
    /// These two complete "it".
    pub before: String,
    pub after: String,
    /// In the target: where the poison at fault was born, or else where it has undefined behaviour.
    pub place: Option<Place>,
    /// The byte that differs, if one does.
    pub(crate) cell: Option<(Name, usize)>,
    /// How many steps the target took to show it.
    steps: u64,
    pub(crate) subject: Subject,
    pub(crate) case: Arc<Case>,
}

impl fmt::Display for Witness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "input: {}\nbefore: it {}\nafter: it {}", self.input, self.before, self.after)
    }
}

impl Witness {
    /// The function that is called.
    pub fn function(&self) -> &str {
        &self.subject.function
    }

    /// What another source does on the input, if that is defined.
    pub fn as_behaviour_of(&self, source: &Program) -> Option<Behaviour> {
        let model = self.subject.replay(&self.case, source, Role::Source).filter(Trace::is_conclusive)?;
        let cases = vec![Arc::new(Case { input: self.case.input.clone(), model })];
        Some(Behaviour { subject: self.subject.clone(), cases, obstacle: String::new() })
    }

    /// Tries the input on another target.
    pub fn recheck(&self, target: &Program) -> Option<Self> {
        let (verdict, _) = self.subject.hold(&self.case, target, self.steps.saturating_mul(2));
        if let Verdict::Differs(witness) = verdict { Some(*witness) } else { None }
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

impl Subject {
    /// `main` as a program if there is one, and then each function that other modules can call.
    ///
    /// A pass may change an internal function to suit its callers, so that is checked only through them.
    pub fn all(source: &Program) -> Vec<Self> {
        let (module, unknown) = (source.module(), unknown_globals(source));
        let subject = |position: usize, is_program| {
            let func = &source.functions()[position];
            let name = module.global_name_bytes(func.id).to_vec();
            Self { function: func.name().into_owned(), name, is_program, unknown: unknown.clone() }
        };
        let is_entry = |&position: &usize| {
            let id = source.functions()[position].id;
            let linkage = module.global(id).linkage;
            !matches!(linkage, Linkage::Internal | Linkage::Private | Linkage::AvailableExternally)
                && !module.global_name_bytes(id).is_empty()
        };
        let functions = (0..source.functions().len()).filter(is_entry).map(|position| subject(position, false));
        source.definition_named(b"main").map(|main| subject(main, true)).into_iter().chain(functions).collect()
    }

    pub fn entry(&self, program: &Program, steps: u64) -> Option<Entry<'_>> {
        let (position, limits) = (program.definition_named(&self.name)?, Limits { steps, memory: MEMORY });
        Some(Entry { position, is_program: self.is_program, unknown: &self.unknown, limits })
    }

    /// Runs a case's input again.
    pub fn replay<'a>(&'a self, case: &'a Case, program: &'a Program, role: Role<'a>) -> Option<Trace> {
        Some(trace(program, self.entry(program, case.allowance())?, &case.input, role).0)
    }

    /// Holds the target's function of the same name to a case, with at least `steps`. Also returns its run.
    pub fn hold(&self, case: &Arc<Case>, target: &Program, steps: u64) -> (Verdict, Option<Trace>) {
        let Case { input, model } = &**case;
        let Some(entry) = self.entry(target, steps.max(case.allowance())) else {
            return (Verdict::Unchecked("it has been deleted".into()), None);
        };
        let (mut run, _) = trace(target, entry, input, Role::Target(model));
        let fails_alike = matches!(model.end, End::Deoptimized) && model.event_count() == run.event_count();
        if matches!(run.end, End::Deoptimized) && !fails_alike {
            run.end = End::Open("a guard fails earlier, as any may".into());
        }
        let difference = model.difference(&run, input);
        let unmatched = builtin::unmatched(&model.builtin_calls, &run.builtin_calls, difference.is_some());
        let verdict = match (difference, &run.end) {
            (None, End::Open(reason)) => Verdict::Unchecked(format!("afterwards, {reason}")),
            (None, End::TooLong) => Verdict::Unchecked("afterwards, it runs many times as long".into()),
            _ if let Some(call) = unmatched => Verdict::Unchecked(format!(
                "the calls of {} change, and it is not modelled",
                describe_callee(&call.name)
            )),
            (Some(difference), _) => Verdict::Differs(Box::new(self.witness(case, difference, &run, target))),
            (None, _) => Verdict::Refines,
        };
        (verdict, Some(run))
    }

    fn witness(&self, case: &Arc<Case>, difference: Difference, run: &Trace, target: &Program) -> Witness {
        let Difference { source: before, target: mut after, poison, cell, .. } = difference;
        let origin = poison.and_then(|birth| run.births.origin(target, birth));
        after.extend(origin.iter().map(|origin| format!("\n{origin}")));
        let place = match &run.end {
            End::Undefined(report) => report.poison.clone().and_then(|it| it.place).or(report.stack.first().cloned()),
            _ => origin.and_then(|origin| origin.place),
        };
        let input = format!("@{}{}", self.function, case.input);
        Witness { input, before, after, place, cell, steps: run.steps, subject: self.clone(), case: case.clone() }
    }
}
