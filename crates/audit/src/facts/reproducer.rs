//! A small module on which the guilty pass alone has been seen to show the fault.

use std::io;
use std::time::Duration;

use backedge_interp::{Ending, Limits, Program};
use backedge_refine::Driver;

use super::FactOptions;
use super::bisect::{Outcome, Runs};
use super::comparison::{Comparer, with_program};
use crate::compilation::Compilation;
use crate::finding::Finding;
use crate::pipeline::Pipeline;
use crate::session::Session;
use crate::{Options, reduce, scan};

const MEMORY: u64 = 256 << 20;
/// How much of a program's output a comment shows.
const SHOWN_BYTES: usize = 60;
/// Not every witness can be written as code, so a few seeds are tried.
const SEEDS: u64 = 4;

/// `given` is the module that the pass was given.
pub fn reproducer(
    compilation: &Compilation,
    pipeline: &Pipeline,
    finding: &Finding,
    given: &str,
    options: &Options,
    shows_fault: impl Fn(&Outcome) -> bool,
) -> io::Result<String> {
    let (session, opt) = (Session::new(compilation, options.time_limit)?, compilation.plain_opt()?);
    for pass in pipeline.passes.iter().filter(|pass| pass.name == finding.pass) {
        let job = opt.job.clone().with([format!("-passes={}", pass.alone)]);
        let alone = Compilation { job, input: session.file(given)?, ..opt.clone() };
        if shows_fault(&Runs::new(&Session::new(&alone, options.time_limit)?, given)?.all()?) {
            let reduced = reduce::reduce(&session, &alone, finding, options)?;
            let (alone, finding) = reduced.as_ref().map_or((&alone, finding), |(alone, again)| (alone, again));
            let (mut notes, mut alone) = (finding.notes.clone(), alone.clone());
            let facts = FactOptions { reorders_loops: alone.forces_vectors(), ..options.facts };
            let before = session.output(&alone.front_end())?;
            if let Some(program) = with_main(&alone, &before, facts, options.time_limit, &mut notes)? {
                alone.input = session.file(&program)?;
            }
            return reduce::write_up(&session, &alone, finding, &notes);
        }
    }
    Err(io::Error::other(format!("{} alone does not show the fault", finding.pass)))
}

/// The module with a `main` that has been seen to show the command's miscompile. What that does is added to `notes`.
pub fn with_main(
    command: &Compilation,
    before: &str,
    facts: FactOptions,
    time_limit: Duration,
    notes: &mut Vec<String>,
) -> io::Result<Option<String>> {
    let session = Session::new(command, time_limit)?;
    let Ok(Outcome::Ir(after)) = Runs::new(&session, before)?.all() else { return Ok(None) };
    for seed in (0..SEEDS).map(|round| facts.seed.wrapping_add(round)) {
        let facts = FactOptions { seed, ..facts };
        let comparer = Comparer { options: facts, file: &command.input, runs_unchanged: false, goes_on: &|_| true };
        for witness in comparer.compare(before, &after, &[]).0 {
            let driver = with_program(before, |source| witness.driver(&source)).ok().flatten();
            let Some(program) = driver.map(|driver| joined(before, &driver)) else { continue };
            let Ok(Outcome::Ir(result)) = Runs::new(&session, &program)?.all() else { continue };
            let [first, second] = [&program, &result].map(|text| with_program(text, |it| run(&it, facts.max_steps)));
            if let (Ok(Some((true, first))), Ok(Some((_, second)))) = (first, second)
                && first != second
            {
                notes.push(format!("Under `backedge run`, @main {}.", first.describe()));
                notes.push(format!("After the pass, it {}.", second.describe()));
                return Ok(Some(program));
            }
        }
    }
    notes.push("No @main that shows it could be written.".into());
    Ok(None)
}

/// The module with definitions for what it only declares. They are weak, so that no pass looks into them.
fn joined(module: &str, driver: &Driver) -> String {
    let defined = |line: &str| {
        let symbol = scan::leading_name(line.split_once('@')?.1);
        let find =
            |all: &[(String, String)]| all.iter().find(|it| it.0 == scan::unquote(symbol)).map(|it| it.1.clone());
        match line.strip_prefix("declare ") {
            Some(header) => {
                Some(format!("define weak {} {}", header.trim_start_matches("extern_weak "), find(&driver.bodies)?))
            }
            None if line.starts_with(&format!("@{symbol} = external ")) => {
                Some(format!("@{symbol} = {}", find(&driver.variables)?))
            }
            None => None,
        }
    };
    module.lines().map(|line| defined(line).unwrap_or_else(|| line.into()) + "\n").collect::<String>() + &driver.text
}

#[derive(PartialEq)]
struct Conduct {
    output: Vec<u8>,
    end: String,
}

impl Conduct {
    fn describe(&self) -> String {
        let last = &self.output[self.output.len().saturating_sub(SHOWN_BYTES)..];
        let dots = if last.len() < self.output.len() { "..." } else { "" };
        format!("prints \"{dots}{}\" and {}", last.escape_ascii(), self.end)
    }
}

/// Whether the program is defined, and what it does. `None` if that cannot be told.
fn run(program: &Program, steps: u64) -> Option<(bool, Conduct)> {
    let (mut output, limits) = (Vec::new(), Limits { steps: steps.saturating_mul(8), memory: MEMORY });
    let mut collect = |_, bytes: &[u8]| io::Write::write_all(&mut output, bytes);
    let (is_defined, end) =
        match backedge_interp::run(program, &[], limits, 0, &mut io::empty(), &mut collect).ok()?? {
            Ending::Exited(_) => (true, "ends".into()),
            Ending::Aborted(_) => (true, "aborts".into()),
            Ending::Endless(_) => (true, "never ends".into()),
            Ending::Undefined(report) => (false, format!("has undefined behaviour: {}", report.message)),
            Ending::OutOfSteps(_) | Ending::Unsupported(_) => return None,
        };
    Some((is_defined, Conduct { output, end }))
}
