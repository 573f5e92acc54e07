//! Looking for new faults in the loop passes of an optimizer.
//!
//! Each round makes a module, from random nests or from a mutated test, perhaps adds facts to it, and runs one command
//! on it. A round depends only on the seed and its number. Faults are grouped by their symptoms, and then shrunk.

mod mutate;
mod nests;
mod promises;
mod recipes;
mod shrink;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use backedge_driver::{Pipeline, Settings, optimize_module};
use backedge_refine::{Behaviour, Witness, decorate};
use backedge_text::{Team, read_module};
use backedge_toolchain::clang::Job;
use backedge_toolchain::process::capture;
use fastrand::Rng;
use indicatif::ProgressBar;
use rayon::prelude::*;
use recipes::Recipes;

use crate::compilation::{Compilation, Tool};
use crate::cut::cut_down;
use crate::facts::{Comparer, FactOptions, Outcome, Runs, transforms_in, view, with_main, with_program};
use crate::finding::{Counts, Finding, Kind, Place, Report};
use crate::session::Session;
use crate::{Options, in_pool, lit, opt_flags, reduce, scan};

const FUNCTIONS_PER_ROUND: usize = 6;
const MUTATIONS_PER_FUNCTION: usize = 4;
/// How many edits are tried for each that is to be valid.
const ATTEMPTS: usize = 12;
/// How many rounds run side by side before the time is looked at.
const BATCH: u64 = 16;
/// How many faults with the same symptom are shrunk, to see whether they need different facts.
const SHRUNK_PER_SYMPTOM: usize = 2;
/// A hunt gains more from many short runs than from few long ones.
const STEPS_DIVISOR: u64 = 50;
const COMMAND_TIME: Duration = Duration::from_secs(20);
/// What brings generated code into the forms that loop passes meet.
const PREPARATIONS: [&str; 3] = [
    "sroa,early-cse,simplifycfg,loop(loop-rotate),instsimplify,simplifycfg,adce,loop-simplify,lcssa",
    "sroa,early-cse,simplifycfg,loop-mssa(loop-rotate,licm),loop(indvars),gvn,simplifycfg,adce,loop-simplify,lcssa",
    "sroa,early-cse,adce,simplifycfg,loop-simplify,lcssa",
];

/// When a hunt stops: at whichever comes first. Shrinking what it has found comes on top.
#[derive(Clone, Copy)]
pub struct HuntLimits {
    pub time: Duration,
    pub rounds: u64,
}

/// A test to mutate.
struct Seed {
    path: PathBuf,
    module: String,
    commands: Vec<Vec<String>>,
}

struct Fault {
    origin: PathBuf,
    round: u64,
    flags: Vec<String>,
    module: String,
    sign: Sign,
}

enum Sign {
    Differs(Box<Witness>),
    Broken(String),
}

impl Sign {
    /// What is wrong, without the names and numbers of one case.
    fn symptom(&self) -> String {
        let text = match self {
            Self::Broken(message) => {
                let panic = message.lines().find(|line| line.contains("panicked at"));
                panic.or(message.lines().next()).unwrap_or_default().to_owned()
            }
            Self::Differs(witness) => match &witness.place {
                Some(place) => {
                    let what = witness.after.lines().next().filter(|it| it.contains("undefined")).unwrap_or("poison");
                    let operation = place.instruction.rsplit(" = ").next().and_then(|it| it.split(' ').next());
                    format!("{} in {}", what.split(" of ").next().unwrap_or(what), operation.unwrap_or_default())
                }
                None if witness.after.contains("poison") => "poison".into(),
                None => witness.after.split(' ').next().unwrap_or_default().into(),
            },
        };
        text.replace(|it: char| it.is_ascii_digit(), "")
    }
}

struct Hunt<'a> {
    /// With no flags.
    plain: Compilation,
    /// Whether the optimizer is `backedge opt`.
    is_own: bool,
    recipes: Recipes,
    seeds: Vec<Seed>,
    options: &'a Options,
}

/// `progress` counts rounds.
pub fn hunt(
    opt: &OsStr,
    paths: &[PathBuf],
    limits: HuntLimits,
    options: &Options,
    progress: &ProgressBar,
) -> io::Result<Report> {
    let (hunt, started) = (Hunt::new(opt, paths, options)?, Instant::now());
    in_pool(options, || {
        let (mut report, mut rounds) = (Report { files: hunt.seeds.len(), ..Report::default() }, 0);
        let mut groups: BTreeMap<(String, String), Vec<Fault>> = BTreeMap::new();
        while rounds < limits.rounds && started.elapsed() < limits.time {
            let batch = rounds..limits.rounds.min(rounds + BATCH);
            rounds = batch.end;
            for (passes, counts, faults) in batch.into_par_iter().filter_map(|it| hunt.round(it)).collect::<Vec<_>>() {
                report.functions += counts;
                *report.by_pass.entry(passes.clone()).or_default() += counts;
                faults
                    .into_iter()
                    .for_each(|it| groups.entry((passes.clone(), it.sign.symptom())).or_default().push(it));
            }
            groups
                .values_mut()
                .for_each(|group| group.iter_mut().skip(SHRUNK_PER_SYMPTOM).for_each(|it| it.module = String::new()));
            progress.set_length(rounds);
            progress.set_position(rounds);
            progress.set_message(format!("{} functions checked, {} symptoms", report.functions.checked, groups.len()));
        }
        let findings = |((passes, _), group): (&(String, String), &Vec<Fault>)| {
            progress.set_message(format!("shrinking a fault of {passes}"));
            let mut shrunk: Vec<_> = group.iter().take(SHRUNK_PER_SYMPTOM).map(|fault| hunt.shrunk(fault)).collect();
            shrunk.dedup_by_key(|fault| shrink::facts_in(&fault.module));
            shrunk.iter().map(|fault| hunt.finding(fault, passes, group.len())).collect::<Vec<_>>()
        };
        report.findings = groups.par_iter().flat_map_iter(findings).collect();
        report.notes.push(format!("hunted for {rounds} rounds from the seed {}", options.facts.seed));
        report.is_hunt = true;
        report
    })
}

fn names_target(flags: &[String]) -> bool {
    flags.iter().any(|flag| flag.contains("mtriple"))
}

/// The module after some of backedge's own passes.
fn transformed(module: &str, passes: &str) -> Option<String> {
    let (module, pipeline, mut text) = (read_module(module.into()).ok()?, passes.parse::<Pipeline>().ok()?, Vec::new());
    let done = optimize_module(&module, &pipeline, &Settings::default(), &Team::ALONE, &mut text).ok()?;
    String::from_utf8(text).ok().filter(|_| !done.report.failed)
}

impl<'a> Hunt<'a> {
    fn new(opt: &OsStr, paths: &[PathBuf], options: &'a Options) -> io::Result<Self> {
        let ask = |words: &[&str]| {
            let asked = capture(Command::new(opt).args(words), &[], Some(options.time_limit));
            let asked = asked.map_err(|error| io::Error::other(format!("cannot run {}: {error}", opt.display())))?;
            io::Result::Ok(String::from_utf8_lossy(&asked.stdout).into_owned())
        };
        let banner = ask(&["--version"])?;
        let is_own = banner.starts_with("backedge");
        let (plain, recipes) = if is_own {
            let (job, input) =
                (Job { program: opt.into(), arguments: vec!["opt".into(), "-verify-each".into()] }, "-".into());
            let plain = Compilation {
                tool: Tool::Opt,
                banner,
                job,
                input,
                directory: PathBuf::new(),
                standard_input: [].into(),
            };
            (plain, Recipes::known_to(&ask(&["opt", "--print-passes"])?, &ask(&["opt", "--help"])?))
        } else {
            (
                Compilation::of_opt(opt, options.time_limit)?,
                Recipes::known_to(&ask(&["--print-passes"])?, &ask(&["--help-hidden"])?),
            )
        };
        let mut seeds = Vec::new();
        for path in lit::test_files(paths)? {
            let text = String::from_utf8_lossy(&std::fs::read(&path)?).into_owned();
            let commands = if is_own { Vec::new() } else { lit::flags_of_commands(&text, &path) };
            let module = transformed(&text, "verify").filter(|module| scan::bodies(module).next().is_some());
            seeds.extend(module.map(|module| Seed { path, module, commands }));
        }
        match seeds.is_empty() && !paths.is_empty() {
            true => Err(io::Error::other("none of the files is valid IR with a function")),
            false => Ok(Self { plain, is_own, recipes, seeds, options }),
        }
    }

    fn command(&self, flags: &[String]) -> Compilation {
        Compilation { job: self.plain.job.clone().with(flags), ..self.plain.clone() }
    }

    fn comparer(&self, command: &Compilation) -> Comparer<'static> {
        let max_steps = self.options.facts.max_steps / STEPS_DIVISOR;
        let options = FactOptions { max_steps, reorders_loops: command.forces_vectors(), ..self.options.facts };
        Comparer { options, file: Path::new(""), runs_unchanged: false, goes_on: &|_| true }
    }

    /// `None` if the optimizer refuses the command or takes too long. Only functions that it changes are counted.
    fn run(&self, flags: &[String], module: &str, known: &[Behaviour]) -> Option<(Counts, Vec<Sign>)> {
        let command = self.command(flags);
        let session = Session::new(&command, COMMAND_TIME).ok()?;
        let result = match Runs::new(&session, module).ok()?.all() {
            Ok(Outcome::Ir(result)) => result,
            Ok(Outcome::Broken(message)) => return Some((Counts::default(), vec![Sign::Broken(message)])),
            // The module is valid by our own reader, and the flags are ours.
            Err(error) if self.is_own => return Some((Counts::default(), vec![Sign::Broken(error.to_string())])),
            Err(_) => return None,
        };
        let (witnesses, report) = self.comparer(&command).compare(module, &result, known);
        Some((report.functions, witnesses.into_iter().map(|it| Sign::Differs(Box::new(it))).collect()))
    }

    /// The data layout that the optimizer infers for a module that has none. Sizes and alignments follow from it.
    fn missing_layout(&self, flags: &[String], module: &str) -> Option<String> {
        let line =
            |text: &str, start| text.lines().find(|line| line.starts_with(start)).map(|line| format!("{line}\n"));
        let triple = line(module, "target triple");
        let has_target = triple.is_some() || names_target(flags);
        (has_target && !self.is_own && line(module, "target datalayout").is_none()).then_some(())?;
        let command = self.command(flags);
        let session = Session::new(&command, COMMAND_TIME).ok()?;
        line(Runs::new(&session, &triple.unwrap_or_default()).ok()?.all().ok()?.ir()?, "target datalayout")
    }

    /// Returns the passes that it ran.
    fn round(&self, round: u64) -> Option<(String, Counts, Vec<Fault>)> {
        let mut random =
            Rng::with_seed(Rng::with_seed(self.options.facts.seed).u64(..) ^ round.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let mut flags = self.recipes.pick(&mut random);
        let (origin, mut module, mutations) = match random.choice(&self.seeds).filter(|_| random.bool()) {
            Some(seed) => {
                let functions =
                    random.choose_multiple(scan::bodies(&seed.module).map(|it| it.name), FUNCTIONS_PER_ROUND);
                let command = random.choice(&seed.commands).filter(|_| random.u32(..3) > 0);
                let mutations = random.usize(1..=MUTATIONS_PER_FUNCTION) * functions.len();
                let mut module = cut_down(&seed.module, &functions.into_iter().collect())?;
                match command {
                    Some(command) => flags.clone_from(command),
                    // A back end may crash on the layout of another target, which is no fault of a pass.
                    None if names_target(&flags) => {
                        module = module.split_inclusive('\n').filter(|line| !line.starts_with("target ")).collect();
                    }
                    None => {}
                }
                (seed.path.clone(), module, mutations)
            }
            None => {
                let functions =
                    (0..FUNCTIONS_PER_ROUND).map(|it| nests::function(&format!("nest{round}.{it}"), &mut random));
                let text = nests::DECLARATIONS.to_owned() + &functions.collect::<String>();
                let module = transformed(&text, random.choice(PREPARATIONS)?)?;
                ("<nests>".into(), module, random.usize(..2) * FUNCTIONS_PER_ROUND)
            }
        };
        module.insert_str(0, &self.missing_layout(&flags, &module).unwrap_or_default());
        for _ in 0..mutations {
            let mut edits = (0..ATTEMPTS).filter_map(|_| mutate::mutated(&module, &mut random));
            module = edits.find(|it| with_program(it, |_| ()).is_ok()).unwrap_or(module);
        }
        let (command, mut known) = (self.command(&flags), Vec::new());
        if random.u32(..3) == 0 {
            let comparer = self.comparer(&command);
            let decorated =
                comparer.with_source(&module, |source| decorate(source, comparer.effort(round))).ok()?.ok()?;
            module = promises::strengthened(&decorated, &mut random);
            known = comparer.with_source(&module, |source| decorated.observe(&source).collect()).ok()?;
        }
        let (counts, signs) = self.run(&flags, &module, &known)?;
        let fault = |sign| Fault { origin: origin.clone(), round, flags: flags.clone(), module: module.clone(), sign };
        Some((
            transforms_in(&opt_flags::pipeline(&command.job)?).join(","),
            counts,
            signs.into_iter().map(fault).collect(),
        ))
    }

    fn shrunk(&self, fault: &Fault) -> Fault {
        let symptom = fault.sign.symptom();
        let sign_in = |module: &str| {
            // Added facts may allow little but the input that they were made for.
            let known = match &fault.sign {
                Sign::Differs(witness) => with_program(module, |source| witness.as_behaviour_of(&source)).ok()?,
                Sign::Broken(_) => None,
            };
            self.run(&fault.flags, module, known.as_slice())?.1.into_iter().find(|sign| sign.symptom() == symptom)
        };
        let alone = scan::bodies(&fault.module).filter(|body| match &fault.sign {
            Sign::Differs(witness) => witness.function() == body.name,
            Sign::Broken(_) => true,
        });
        let mut alone = alone.filter_map(|body| cut_down(&fault.module, &BTreeSet::from([body.name])));
        let module = alone.find(|module| sign_in(module).is_some()).unwrap_or_else(|| fault.module.clone());
        let tidy = |module: &str| {
            let tidied = transformed(module, "instsimplify,simplifycfg,adce")?;
            cut_down(&tidied, &scan::bodies(&tidied).map(|body| body.name).collect())
        };
        let module = shrink::shrunk(module, tidy, |module| sign_in(module).is_some());
        let (module, sign) = match (sign_in(&module), &fault.sign) {
            (Some(sign), _) => (module, sign),
            (None, Sign::Differs(witness)) => (fault.module.clone(), Sign::Differs(witness.clone())),
            (None, Sign::Broken(message)) => (fault.module.clone(), Sign::Broken(message.clone())),
        };
        Fault { origin: fault.origin.clone(), flags: fault.flags.clone(), round: fault.round, module, sign }
    }

    fn finding(&self, fault: &Fault, passes: &str, sightings: usize) -> Finding {
        let first = || scan::bodies(&fault.module).next().map(|body| body.name).unwrap_or_default();
        let (kind, function, text, place) = match &fault.sign {
            Sign::Differs(it) => (Kind::Miscompile, it.function().to_owned(), it.to_string(), it.place.as_ref()),
            Sign::Broken(message) => (Kind::InvalidIr, first(), message.clone(), None),
        };
        let (command, flags) = (self.command(&fault.flags), shell_words::join(&fault.flags));
        let mut notes: Vec<String> = text.lines().map(str::to_owned).collect();
        notes.push(format!("found in round {} with {flags}; sightings of this symptom: {sightings}", fault.round));
        let after = || {
            let session = Session::new(&command, COMMAND_TIME).ok()?;
            view(Runs::new(&session, &fault.module).ok()?.all().ok()?.ir()?, &function, place)
        };
        let mut finding = Finding {
            kind,
            pass: passes.into(),
            place: Place { file: fault.origin.clone(), ..Place::default() },
            hint: None,
            message: format!("{passes} {}", kind.deed()),
            before: self.options.views.then(|| view(&fault.module, &function, None)).flatten(),
            after: self.options.views.then(after).flatten(),
            function,
            notes,
            reproducer: None,
        };
        if self.options.reproducers.is_some() {
            let (mut evidence, facts) = (finding.notes.clone(), self.comparer(&command).options);
            let program = with_main(&command, &fault.module, facts, COMMAND_TIME, &mut evidence).ok().flatten();
            let module = program.as_ref().unwrap_or(&fault.module);
            finding.reproducer = Some(reduce::with_heading(module, &flags, &finding, &evidence));
        }
        finding
    }
}
