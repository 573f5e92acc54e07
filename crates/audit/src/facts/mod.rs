//! Finding the passes that keep a false fact: the code runs before and after the pipeline, and must be refined.

mod bisect;
mod each_pass;
mod passes;
mod reproducer;

use std::io;

use backedge_interp::Program;
use backedge_ir::SourceLocation;
use backedge_refine::{Behaviour, Coverage, Effort, Verdict, Witness, decorate, observe};
use backedge_text::{ParseError, read_module};
use bisect::{Blame, Outcome, Runs};
pub use each_pass::audit_each_pass;

use super::compilation::Compilation;
use super::finding::{Finding, Kind, Place, Report, UNKNOWN, View};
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
    /// How long `main` may run before the functions are tried one by one.
    pub max_steps: u64,
}

/// A module for the pipeline, and what it does beforehand.
struct Probe {
    text: String,
    is_decorated: bool,
    behaviours: Vec<Behaviour>,
}

/// What the pipeline is tried on.
struct Subject {
    /// The first is the input itself.
    probes: Vec<Probe>,
    /// Nothing is checked yet. The error is why the input cannot be run at all.
    coverage: Result<Coverage, ParseError>,
}

fn with_program<T>(text: &str, work: impl FnOnce(Program) -> T) -> Result<T, ParseError> {
    let module = read_module(text.into())?;
    Program::new(&module, &[]).map(work)
}

impl Subject {
    fn new(input: &str, options: FactOptions) -> Self {
        let effort = |round| Effort { seed: options.seed.wrapping_add(round), program_steps: options.max_steps };
        let mut probes = vec![Probe { text: input.into(), is_decorated: false, behaviours: Vec::new() }];
        let coverage = with_program(input, |source| {
            probes[0].behaviours = observe(&source, effort(0)).collect();
            Coverage::new(&source)
        });
        let decorated = |round| {
            let decorated = with_program(input, |source| decorate(source, effort(round))).ok()?.ok()?;
            let text = String::from_utf8_lossy(&decorated.text).into_owned();
            let behaviours = with_program(&text, |source| decorated.observe(&source).collect()).ok()?;
            Some(Probe { text, is_decorated: true, behaviours })
        };
        probes.extend((0..DECORATIONS).filter(|_| options.add_facts).filter_map(decorated));
        Self { probes, coverage }
    }

    /// Counts the functions that can be checked when the input has become `result`.
    fn count(&self, verdicts: &Result<Vec<Verdict>, ParseError>) -> Report {
        let (probe, mut report) = (&self.probes[0], Report::default());
        match (&self.coverage, verdicts) {
            (Ok(blank), Ok(verdicts)) => {
                let mut coverage = blank.clone();
                probe.behaviours.iter().zip(verdicts).for_each(|(behaviour, it)| coverage.note(behaviour, it));
                report.checked_functions = coverage.checked();
                report.unchecked_functions.extend(coverage.unchecked().map(str::to_owned));
            }
            (Err(error), _) | (_, Err(error)) => {
                let reason = format!("backedge cannot read the IR: {}", error.message);
                report.unchecked_functions.extend(scan::bodies(&probe.text).map(|_| reason.clone()));
            }
        }
        report
    }
}

impl Probe {
    fn verdicts(&self, result: &str) -> Result<Vec<Verdict>, ParseError> {
        with_program(result, |target| self.behaviours.iter().map(|behaviour| behaviour.check(&target)).collect())
    }
}

/// `input` is what [`Compilation::front_end`] prints.
pub fn audit(session: &Session, input: &str, options: &Options, stage: &(dyn Fn(&str) + Sync)) -> io::Result<Report> {
    stage("running the code");
    let (subject, mut report) = (Subject::new(input, options.facts), Report::default());
    for probe in &subject.probes {
        stage("comparing it with the optimized code");
        let check = Check { runs: Runs::new(session, &probe.text)?, probe, options, earlier: &report.findings };
        let outcome = check.runs.all()?;
        let none =
            || probe.behaviours.iter().map(|_| Verdict::Unchecked("the pipeline gave no result".into())).collect();
        let verdicts = outcome.ir().map_or_else(|| Ok(none()), |result| probe.verdicts(result));
        let counts = if probe.is_decorated { Report::default() } else { subject.count(&verdicts) };
        let findings = check.findings(outcome, verdicts.unwrap_or_default())?;
        report.absorb(Report { findings, ..counts });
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
    fn findings(&self, outcome: Outcome, verdicts: Vec<Verdict>) -> io::Result<Vec<Finding>> {
        if let Outcome::Broken(message) = outcome {
            let is_broken = |outcome: &Outcome, faults: &[&String]| match outcome {
                Outcome::Broken(message) => vec![Some(message.clone()); faults.len()],
                Outcome::Ir(_) => vec![None; faults.len()],
            };
            let finding = |(blame, message): (Blame, String)| {
                let lines = message.lines().map(str::to_owned).collect();
                self.finding(Kind::InvalidIr, &blame, None, "crashes, or leaves IR that the verifier refuses", lines)
            };
            return self.runs.bisect(vec![message], is_broken)?.into_iter().map(finding).collect();
        }
        let differing = self.probe.behaviours.iter().zip(verdicts).filter_map(|pair| match pair {
            (behaviour, Verdict::Differs(witness)) => Some((behaviour, witness)),
            _ => None,
        });
        let blamed = self.runs.bisect(differing.collect(), |outcome, faults| {
            let recheck = |target: Program| {
                faults
                    .iter()
                    .map(|&&(behaviour, ref witness)| Some((behaviour, behaviour.recheck(witness, &target)?)))
                    .collect()
            };
            outcome.ir().and_then(|ir| with_program(ir, recheck).ok()).unwrap_or_else(|| vec![None; faults.len()])
        })?;
        let finding = |(blame, (behaviour, witness)): (Blame, (&Behaviour, Witness))| {
            let lines = witness.to_string().lines().map(str::to_owned).collect();
            self.finding(Kind::Miscompile, &blame, Some((behaviour, &witness)), "changes what the code does", lines)
        };
        blamed.into_iter().map(finding).collect()
    }

    fn finding(
        &self,
        kind: Kind,
        blame: &Blame,
        seen: Option<(&Behaviour, &Witness)>,
        deed: &str,
        mut notes: Vec<String>,
    ) -> io::Result<Finding> {
        let (session, text) = (self.runs.session, &self.probe.text);
        let pipeline = Pipeline::of(session)?;
        let pass = blame.pass.as_ref().map(|class| pipeline.name_of(class));
        // Bisection does not see a pass that cannot be skipped.
        let pass = pass.or_else(|| pipeline.only_pass()).unwrap_or(UNKNOWN.into());
        let faulty = seen.and_then(|(_, witness)| witness.place.as_ref());
        let candidates = [blame.function.as_ref(), faulty.map(|it| &it.function), seen.map(|it| &it.0.function)];
        let function = candidates.into_iter().flatten().next().cloned().unwrap_or_default();
        let source =
            faulty.filter(|it| it.function == function).and_then(|it| it.source.clone()).filter(|it| it.line > 0);
        let source = source.or_else(|| with_program(text, |program| program.source_of(&function)).ok()?);
        if self.probe.is_decorated {
            notes.push("this is with added facts; --reproducers writes the IR that has them".into());
        }

        let [before, after] = match blame.step.checked_sub(1).filter(|_| self.options.views) {
            Some(previous) => [Some(self.runs.first(previous)?), Some(self.runs.first(blame.step)?)],
            None => [None, None],
        };
        let view = |outcome: &Option<Outcome>| {
            let body = scan::bodies(outcome.as_ref()?.ir()?).find(|body| body.name == function)?;
            Some(View { ir: body.text.into(), header: None, carriers: Vec::new() })
        };
        let (place, message) = (
            place(session.compilation, source, &function),
            format!("{} {deed}", if pass == UNKNOWN { "a pass that cannot be skipped" } else { &pass }),
        );
        let (views, hint) = ((view(&before), view(&after)), None);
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
                (Some((behaviour, witness)), Some(ir)) => {
                    with_program(ir, |it| behaviour.recheck(witness, &it).is_some()).unwrap_or(false)
                }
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
