//! Source lines, names and spellings, from running the compiler again when there is something to say.
//!
//! Turning on the tracking of lines changes what the front end emits, so the user's own compilation never has it.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use backedge_toolchain::clang::{Job, Plan};
use backedge_toolchain::pragmas::{self, Statement};
use backedge_toolchain::process::{read_all, supervise};
use backedge_toolchain::response_files;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::dropped::OpenMp;
use super::ledger::{SourceLoop, Verdict};
use crate::helper::protocol::{Place, Start};
use crate::invocation::{Errand, Invocation};
use crate::plugin::FILE_NAME;

/// What the line with a second run's findings starts with.
const FINDINGS: &str = "backedge findings: ";
const HEARTBEAT: Duration = Duration::from_millis(250);

/// The flags that would cost lines, names or true paths, or that name a file which the first run has used up.
const IN_THE_WAY: [&str; 10] = [
    "-Rpass",
    "-discard-value-names",
    "-fcuda-include-gpubinary",
    "-fdebug-compilation-dir",
    "-fdebug-prefix-map",
    "-fdiagnostics-hotness-threshold",
    "-fembed-offload-object",
    "-fpass-plugin",
    "-fproc-stat-report",
    "-gno-column-info",
];

pub struct Context<'a> {
    pub invocation: &'a Invocation,
    pub start: &'a Start,
    /// Tells the first run that we are at work, and returns whether it is still there.
    pub is_alive: &'a mut dyn FnMut() -> bool,
}

/// What a second run has found out about one loop.
#[derive(Serialize, Deserialize)]
struct Finding {
    function: String,
    place: Option<Place>,
    /// For each request, why it was refused.
    reasons: Vec<Option<String>>,
}

/// What a second run prints.
pub fn findings(ledger: &[SourceLoop], has_reasons: bool) -> String {
    let finding = |source: &SourceLoop| Finding {
        function: source.function.clone(),
        place: source.place.clone(),
        reasons: source
            .asked
            .iter()
            .map(|it| Some(it.verdict.reason().filter(|_| has_reasons)?.text.clone()))
            .collect(),
    };
    let all: Vec<Finding> = ledger.iter().map(finding).collect();
    format!("\n{FINDINGS}{}\n", serde_json::to_string(&all).expect("it is plain data"))
}

/// Each step is taken at most once. If one fails, messages make do with what the first run knows.
#[derive(Default)]
pub struct SecondRun {
    job: Option<Option<Job>>,
    statements: Option<Vec<Statement>>,
    is_complete: bool,
}

impl SecondRun {
    pub fn openmp(&mut self, context: &Context) -> OpenMp {
        let job = self.job(context);
        OpenMp::under(|flag| job.is_some_and(|job| job.has(flag)))
    }

    pub fn statements(&mut self, context: &mut Context) -> &[Statement] {
        if self.statements.is_none() {
            let output = self.job(context).and_then(|job| run(&mut job.preprocessing().command(), context));
            self.statements = Some(pragmas::statements(&String::from_utf8_lossy(&output.unwrap_or_default().0)));
        }
        self.statements.as_deref().unwrap_or_default()
    }

    /// Adds positions, spellings and fuller reasons. The verdicts stay those of the first run.
    pub fn complete(&mut self, context: &mut Context, ledger: &mut [SourceLoop]) {
        if std::mem::replace(&mut self.is_complete, true) {
            return;
        }
        let mut reasons = ledger.iter().flat_map(|source| &source.asked).filter_map(|asked| asked.verdict.reason());
        let errand = if reasons.any(|reason| reason.wants_names) { Errand::Reasons } else { Errand::Positions };
        // The loops of one function are found in the same order each time.
        let mut by_function: FxHashMap<String, Vec<Finding>> = FxHashMap::default();
        for finding in self.find(context, errand).unwrap_or_default().into_iter().rev() {
            by_function.entry(finding.function.clone()).or_default().push(finding);
        }
        let mut by_line: FxHashMap<(&str, u64), Vec<&Statement>> = FxHashMap::default();
        for statement in self.statements(context) {
            let lines = statement.first_pragma_line..=statement.line;
            lines.for_each(|line| by_line.entry((&statement.file, line)).or_default().push(statement));
        }
        for source in ledger {
            if let Some(finding) = by_function.get_mut(&source.function).and_then(Vec::pop) {
                merge(source, finding);
            }
            let here = source.place.as_ref().and_then(|place| by_line.get(&(place.file.as_str(), place.line)));
            let here = here.cloned().unwrap_or_default();
            let written: Vec<String> = here.iter().flat_map(|statement| statement.pragmas.clone()).collect();
            source.asked.iter_mut().for_each(|asked| asked.written = pragmas::spelling(&asked.request, &written));
            source.is_silenced = here.iter().any(|statement| statement.is_silenced);
        }
    }

    fn find(&mut self, context: &mut Context, errand: Errand) -> Option<Vec<Finding>> {
        // Any request for remarks turns lines on, and no pass has this name. Paths stay as written under this folder.
        let flags = ["-w", "-Rpass=^-$", "-fdebug-compilation-dir=.", &format!("-fpass-plugin={FILE_NAME}")];
        let mut command = self.job(context)?.printing_ir().with(flags).command();
        Invocation { errand: Some(errand), ..context.invocation.clone() }.hand_to(&mut command);
        let (_, said) = run(&mut command, context)?;
        serde_json::from_str(String::from_utf8_lossy(&said).lines().find_map(|line| line.strip_prefix(FINDINGS))?).ok()
    }

    fn job(&mut self, context: &Context) -> Option<&Job> {
        self.job.get_or_insert_with(|| find_job(context.invocation, context.start)).as_ref()
    }
}

fn merge(source: &mut SourceLoop, finding: Finding) {
    source.place = finding.place.or(source.place.take());
    for (asked, fuller) in source.asked.iter_mut().zip(finding.reasons) {
        if let (Verdict::Refused(reason), Some(fuller)) = (&mut asked.verdict, fuller)
            && reason.wants_names
        {
            reason.text = fuller;
        }
    }
}

/// The front end's job that has made the module, with none of its outputs.
fn find_job(invocation: &Invocation, start: &Start) -> Option<Job> {
    let (compiler, arguments) = invocation.command.split_first()?;
    let plan = Plan::of(Command::new(compiler).args(for_dry_run(arguments))).ok()?;
    // A pipe has been used up, and IR has no pragmas.
    let can_run_again = |job: &&Job| {
        let is_readable = |input| input == "-" || input == "/dev/stdin" || Path::new(input).is_file();
        job.generates_code() && job.value("-x").is_some_and(|it| it != "ir") && job.input().is_some_and(is_readable)
    };
    let jobs: Vec<&Job> = plan.jobs.iter().filter(can_run_again).collect();
    let likeness = |job: &&&Job| {
        let (input, source) = (Path::new(job.input().unwrap_or_default()), Path::new(&start.source));
        let architecture = |triple: &str| triple.split('-').next().map(str::to_owned);
        let triple = job.value("-triple").unwrap_or_default().to_string_lossy();
        (input == source, input.file_stem() == source.file_stem(), architecture(&triple) == architecture(&start.triple))
    };
    Some(jobs.iter().rev().max_by_key(likeness)?.without_front_end_files().without(&IN_THE_WAY))
}

/// Without `-save-temps`, which would cut the job in parts, and `-MJ`, whose file even a dry run removes.
fn for_dry_run(arguments: &[OsString]) -> Vec<OsString> {
    let mut words = response_files::expand(arguments, Path::new("")).unwrap_or_else(|_| arguments.to_vec());
    let mut is_value = false;
    words.retain(|word| {
        let text = word.to_string_lossy();
        let is_unwanted = ["-MJ", "-save-temps", "--save-temps"].iter().any(|flag| text.starts_with(flag));
        !std::mem::replace(&mut is_value, text == "-MJ") && !is_unwanted
    });
    words
}

/// What the command prints on standard output and standard error.
fn run(command: &mut Command, context: &mut Context) -> Option<(Vec<u8>, Vec<u8>)> {
    let input = context.invocation.stdin.as_ref().and_then(|copy| fs::read(copy).ok()).unwrap_or_default();
    let mut last_beat = Instant::now();
    let must_stop = || {
        let is_due = last_beat.elapsed() > HEARTBEAT;
        last_beat = if is_due { Instant::now() } else { last_beat };
        is_due && !(context.is_alive)()
    };
    let ended = supervise(command, &input, read_all, read_all, must_stop).ok()?;
    Some((ended.stdout.ok()?, ended.stderr.ok()?))
}
