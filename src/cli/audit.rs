//! `backedge audit`.

use std::ffi::OsString;
use std::fs;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use backedge_audit::{self as audit, HuntLimits, Options, Shard, UserCommand};
use clap::{ArgGroup, Args};

use super::Failure;
use super::gate::{GateArguments, write};

const HUNT_SECONDS: u64 = 60;
const NOT_HUNTING: [&str; 4] = ["command", "compile_commands", "each_pass", "lit"];

#[derive(Args)]
#[command(group = ArgGroup::new("what").required(true))]
pub struct AuditArguments {
    /// A clang or opt command, such as `clang -O2 -c kernel.c`. Its output files are not written
    #[arg(last = true, group = "what")]
    command: Vec<OsString>,
    /// Audit every command of a compilation database
    #[arg(long, value_name = "FILE", group = "what")]
    compile_commands: Option<PathBuf>,
    /// Put each function and loop pass of this opt through built-in probes and the files, for hints and facts
    #[arg(long, num_args = 1.., value_names = ["OPT", "FILES"], group = "what")]
    each_pass: Vec<PathBuf>,
    /// Run each opt command in the RUN lines of these lit tests, or folders of them, with this opt
    #[arg(long, num_args = 2.., value_names = ["OPT", "PATHS"], group = "what")]
    lit: Vec<PathBuf>,
    /// Look for new faults in the loop passes of this opt, or of backedge, with random nests and mutations of these tests
    #[arg(long, num_args = 1.., value_names = ["OPT", "PATHS"], group = "what")]
    hunt: Vec<PathBuf>,
    /// How long to hunt [default: 60, or no limit with --hunt-rounds]
    #[arg(long, value_name = "SECONDS", conflicts_with_all = NOT_HUNTING)]
    hunt_time: Option<u64>,
    /// Stop the hunt after this many modules, which makes its result the same on any machine
    #[arg(long, value_name = "N", conflicts_with_all = NOT_HUNTING)]
    hunt_rounds: Option<u64>,
    /// Audit only part I of N of the database, counting from 1
    #[arg(long, value_name = "I/N", conflicts_with_all = ["command", "each_pass", "lit", "hunt"])]
    shard: Option<Shard>,
    /// Stamp every loop and follow the stamps too, to test passes on code without pragmas
    #[arg(long)]
    all_loops: bool,
    /// Run clang's code before and after its passes too, as is done for opt
    #[arg(long)]
    facts: bool,
    /// Also try the code with the strongest facts added that a run of it allows; implies --facts
    #[arg(long)]
    add_facts: bool,
    #[command(flatten)]
    gate: GateArguments,
    /// Also write, for each finding, a small .ll file on which the guilty pass alone shows it
    #[arg(long, value_name = "DIR")]
    reproducers: Option<PathBuf>,
    /// How many compilers to run at once [default: all cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

pub fn run(arguments: &AuditArguments) -> Result<u8, Failure> {
    let mut commands = match &arguments.compile_commands {
        Some(database) => audit::read_database(database)?,
        None => vec![UserCommand { words: arguments.command.clone(), directory: PathBuf::new(), file: None }],
    };
    if let Some(shard) = arguments.shard {
        commands = shard.of(commands);
    }
    if let Some(folder) = &arguments.reproducers {
        fs::create_dir_all(folder)
            .map_err(|error| Failure::new(format!("cannot make {}: {error}", folder.display())))?;
    }
    let mut options = Options {
        all_loops: arguments.all_loops || !arguments.each_pass.is_empty(),
        reproducers: arguments.reproducers.as_ref().map(|_| std::env::current_exe()).transpose()?,
        jobs: arguments.jobs,
        ..arguments.gate.options()
    };
    options.views |= arguments.reproducers.is_some();
    options.facts.for_clang |= arguments.facts || arguments.add_facts;
    options.facts.add_facts = arguments.add_facts;
    let has_table = options.all_loops || !arguments.lit.is_empty() || !arguments.hunt.is_empty();
    let (report, status) = arguments.gate.report(has_table, |progress| {
        if let Some((opt, files)) = arguments.each_pass.split_first() {
            audit::audit_each_pass(opt.as_os_str(), files, &options, progress)
        } else if let Some((opt, paths)) = arguments.lit.split_first() {
            audit::audit_lit(opt.as_os_str(), paths, &options, progress)
        } else if let Some((opt, paths)) = arguments.hunt.split_first() {
            let seconds = arguments.hunt_time.unwrap_or(arguments.hunt_rounds.map_or(HUNT_SECONDS, |_| u64::MAX));
            let (time, rounds) = (Duration::from_secs(seconds), arguments.hunt_rounds.unwrap_or(u64::MAX));
            audit::hunt(opt.as_os_str(), paths, HuntLimits { time, rounds }, &options, progress)
        } else {
            progress.set_length(commands.len() as u64);
            audit::audit(&commands, &options, progress)
        }
    })?;
    for (finding, number) in report.findings.iter().zip(1..) {
        if let (Some(folder), Some(text)) = (&arguments.reproducers, &finding.reproducer) {
            let pass = finding.pass.replace(|it: char| !it.is_ascii_alphanumeric(), "-");
            write(&folder.join(format!("{number:03}-{}-{pass}.ll", finding.kind.name())), text)?;
        }
    }
    Ok(status)
}
