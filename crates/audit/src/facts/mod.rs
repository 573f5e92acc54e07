//! Finding the passes that keep a false fact: the code runs before and after the pipeline, and must be refined.

mod bisect;
mod changes;
mod check;
mod comparison;
mod each_pass;
mod passes;
mod reproducer;
mod view;

use std::io;

use backedge_interp::Program;
use backedge_ir::SourceLocation;
use backedge_refine::{Behaviour, Witness, decorate};
use bisect::Blame;
pub use bisect::{Outcome, Runs};
pub use check::{Checked, check};
pub use comparison::{Comparer, none_checked, with_program};
pub use each_pass::audit_each_pass;
pub use passes::transforms_in;
pub use reproducer::with_main;
pub use view::view;

use super::compilation::Compilation;
use super::finding::{Finding, Kind, Place, Report, UNKNOWN};
use super::pipeline::Pipeline;
use super::session::Session;
use super::{Options, scan};

/// How many sets of facts `--add-facts` tries, each from other runs.
const DECORATIONS: u64 = 4;

#[derive(Clone, Copy)]
pub struct FactOptions {
    /// Whether clang commands are checked too, and not only those of opt.
    pub for_clang: bool,
    pub add_facts: bool,
    pub seed: u64,
    /// How long one run may take. All other budgets grow with it.
    pub max_steps: u64,
    /// Whether the floating-point sums and products of any loop may be reordered.
    pub reorders_loops: bool,
}

impl FactOptions {
    pub const USUAL_STEPS: u64 = backedge_refine::Effort::USUAL_STEPS;
}

/// A module for the pipeline.
struct Probe {
    text: String,
    is_decorated: bool,
    /// The runs that it was decorated for.
    behaviours: Vec<Behaviour>,
}

/// What the pipeline is tried on. The first is the input itself.
fn probes(input: &str, comparer: &Comparer) -> Vec<Probe> {
    let decorated = |round| {
        let decorated = comparer.with_source(input, |source| decorate(source, comparer.effort(round))).ok()?.ok()?;
        let text = String::from_utf8_lossy(&decorated.text).into_owned();
        let behaviours = comparer.with_source(&text, |source| decorated.observe(&source).collect()).ok()?;
        Some(Probe { text, is_decorated: true, behaviours })
    };
    let plain = Probe { text: input.into(), is_decorated: false, behaviours: Vec::new() };
    [plain].into_iter().chain((0..DECORATIONS).filter(|_| comparer.options.add_facts).filter_map(decorated)).collect()
}

/// `input` is what [`Compilation::front_end`] prints.
pub fn audit(session: &Session, input: &str, options: &Options, stage: &(dyn Fn(&str) + Sync)) -> io::Result<Report> {
    let goes_on = |function: &str| {
        stage(&format!("running {function}"));
        session.has_time()
    };
    let (file, mut report) = (session.compilation.file(), Report::default());
    let facts = FactOptions { reorders_loops: session.compilation.forces_vectors(), ..options.facts };
    let comparer = Comparer { options: facts, file: &file, runs_unchanged: true, goes_on: &goes_on };
    for probe in &probes(input, &comparer) {
        stage("optimizing");
        let check = Check { runs: Runs::new(session, &probe.text)?, probe, options, earlier: &report.findings };
        let (outcome, comparer) = (check.runs.all()?, Comparer { runs_unchanged: !probe.is_decorated, ..comparer });
        let (witnesses, counts) = match outcome.ir() {
            Some(result) => comparer.compare(&probe.text, result, &probe.behaviours),
            None => (Vec::new(), none_checked(&file, &probe.text, "the pipeline gave no result")),
        };
        let findings = check.findings(outcome, witnesses)?;
        report.absorb(Report { findings, ..if probe.is_decorated { Report::default() } else { counts } });
    }
    Ok(report)
}

struct Check<'a> {
    runs: Runs<'a>,
    probe: &'a Probe,
    options: &'a Options,
    /// What other probes of the same input have shown.
    earlier: &'a [Finding],
}

impl Check<'_> {
    fn findings(&self, outcome: Outcome, witnesses: Vec<Witness>) -> io::Result<Vec<Finding>> {
        if let Outcome::Broken(message) = outcome {
            let is_broken = |outcome: &Outcome, faults: &[&String]| match outcome {
                Outcome::Broken(message) => vec![Some(message.clone()); faults.len()],
                Outcome::Ir(_) => vec![None; faults.len()],
            };
            let finding = |(blame, message): (Blame, String)| {
                let lines = message.lines().map(str::to_owned).collect();
                self.finding(Kind::InvalidIr, &blame, None, lines)
            };
            return self.runs.bisect(vec![message], is_broken)?.into_iter().map(finding).collect();
        }
        let blamed = self.runs.bisect(witnesses, |outcome, faults| {
            let recheck = |target: Program| faults.iter().map(|witness| witness.recheck(&target)).collect();
            outcome.ir().and_then(|ir| with_program(ir, recheck).ok()).unwrap_or_else(|| vec![None; faults.len()])
        })?;
        let finding = |(blame, witness): (Blame, Witness)| {
            let lines = witness.to_string().lines().map(str::to_owned).collect();
            self.finding(Kind::Miscompile, &blame, Some(&witness), lines)
        };
        blamed.into_iter().map(finding).collect()
    }

    fn finding(
        &self,
        kind: Kind,
        blame: &Blame,
        seen: Option<&Witness>,
        mut notes: Vec<String>,
    ) -> io::Result<Finding> {
        let (session, text) = (self.runs.session, &self.probe.text);
        let pipeline = Pipeline::of(session)?;
        let pass = blame.pass.as_ref().map(|class| pipeline.name_of(class));
        // Bisection does not see a pass that cannot be skipped.
        let pass = pass.or_else(|| pipeline.only_pass()).unwrap_or(UNKNOWN.into());
        let faulty = seen.and_then(|witness| witness.place.as_ref());
        let candidates = [blame.function.as_deref(), faulty.map(|it| &*it.function), seen.map(Witness::function)];
        let function = candidates.into_iter().flatten().next().unwrap_or_default().to_owned();
        let line =
            faulty.filter(|it| it.function == function).and_then(|it| it.source.clone()).filter(|it| it.line > 0);
        // If the input has no debug info for the function, a line is one that `debugify` has made up.
        let source = with_program(text, |program| program.source_of(&function)).ok().flatten();
        let source = source.map(|start| line.unwrap_or(start));
        if self.probe.is_decorated {
            notes.push("this is with added facts; --reproducers writes the IR that has them".into());
        }

        let [before, after] = match blame.step.checked_sub(1).filter(|_| self.options.views) {
            Some(previous) => [Some(self.runs.first(previous)?), Some(self.runs.first(blame.step)?)],
            None => [None, None],
        };
        let show = |outcome: &Option<Outcome>, fault| view(outcome.as_ref()?.ir()?, &function, fault);
        let (place, message) = (
            place(session.compilation, source, &function),
            format!("{} {}", if pass == UNKNOWN { "a pass that cannot be skipped" } else { &pass }, kind.deed()),
        );
        let (views, hint) = ((show(&before, None), show(&after, faulty)), None);
        let mut finding = Finding {
            kind,
            pass,
            function,
            place,
            hint,
            message,
            notes,
            before: views.0,
            after: views.1,
            reproducer: None,
        };
        let needs_reproducer =
            self.options.reproducers.is_some() && self.earlier.iter().all(|it| it.key() != finding.key());
        if let Some(given) = before.as_ref().and_then(Outcome::ir).filter(|_| needs_reproducer) {
            let shows_fault = |outcome: &Outcome| match (seen, outcome.ir()) {
                (Some(witness), Some(ir)) => with_program(ir, |it| witness.recheck(&it).is_some()).unwrap_or(false),
                (seen, ir) => seen.is_none() && ir.is_none(),
            };
            match reproducer::reproducer(session.compilation, &pipeline, &finding, given, self.options, shows_fault) {
                Ok(text) => finding.reproducer = Some(text),
                Err(error) => finding.notes.push(format!("no reproducer: {error}")),
            }
        }
        Ok(finding)
    }
}

/// Without debug info, the line of the function in the input, if that is IR as text.
fn place(compilation: &Compilation, source: Option<SourceLocation>, function: &str) -> Place {
    if let Some(source) = source {
        return Place { file: compilation.locate(source.file.as_ref()), ..source.into() };
    }
    let input = compilation.input_text();
    let offset = scan::bodies(&input).find(|body| body.name == function).map(|body| body.offset);
    Place::in_text(compilation.file(), &input, offset)
}
