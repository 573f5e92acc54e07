//! `backedge audit`.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use backedge_audit::{self as audit, FactOptions, Options, Shard, UserCommand, report};
use clap::{ArgGroup, Args, ValueEnum};
use indicatif::{ProgressBar, ProgressStyle};

use super::Failure;
use super::output::write_whole;

const FOUND: u8 = 1;
const NOT_DONE: u8 = 2;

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
    /// Audit only part I of N of the database, counting from 1
    #[arg(long, value_name = "I/N", conflicts_with_all = ["command", "each_pass"])]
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
    /// Picks the inputs that functions are run on
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// If `main` takes more steps than this, run the functions one by one instead
    #[arg(long, value_name = "N", default_value_t = 2_000_000)]
    max_steps: u64,
    /// How findings are written to standard output
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Also write one page with each finding's control-flow graphs and IR
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Also write, for each finding, a small .ll file on which the guilty pass alone shows it
    #[arg(long, value_name = "DIR")]
    reproducers: Option<PathBuf>,
    /// Give up on a file after this long
    #[arg(long, value_name = "SECONDS", default_value = "900")]
    timeout: NonZeroU32,
    /// How many compilers to run at once [default: all cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
}

pub fn run(arguments: &AuditArguments) -> ExitCode {
    ExitCode::from(audit_and_report(arguments).unwrap_or_else(|failure| {
        _ = write!(io::stderr(), "{failure}");
        NOT_DONE
    }))
}

fn audit_and_report(arguments: &AuditArguments) -> Result<u8, Failure> {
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
    let options = Options {
        all_loops: arguments.all_loops || !arguments.each_pass.is_empty(),
        facts: FactOptions {
            for_clang: arguments.facts || arguments.add_facts,
            add_facts: arguments.add_facts,
            seed: arguments.seed,
            max_steps: arguments.max_steps,
        },
        views: arguments.html.is_some() || arguments.reproducers.is_some(),
        reproducers: arguments.reproducers.as_ref().map(|_| std::env::current_exe()).transpose()?,
        time_limit: Duration::from_secs(arguments.timeout.get().into()),
        jobs: arguments.jobs,
    };
    let style = ProgressStyle::with_template("{spinner} {elapsed} [{pos}/{len}] {wide_msg}").map_err(Failure::new)?;
    let progress = ProgressBar::new(commands.len() as u64).with_style(style);
    progress.enable_steady_tick(Duration::from_millis(200));
    let report = match arguments.each_pass.split_first() {
        Some((opt, files)) => audit::audit_each_pass(opt.as_os_str(), files, &options, &progress),
        None => audit::audit(&commands, &options, &progress),
    };
    progress.finish_and_clear();
    let report = report?;

    _ = write!(io::stderr(), "{}", report::failures(&report));
    if report.files == 0 && !report.failures.is_empty() {
        return Ok(NOT_DONE);
    }
    let text = match arguments.format {
        Format::Json => report::json(&report),
        Format::Sarif => report::sarif(&report),
        Format::Text => {
            let table = if options.all_loops { report::table(&report) } else { String::new() };
            format!("{}{}\n{table}", report::findings(&report), report::summary(&report))
        }
    };
    let write = |path: &Path, text: &str| write_whole(path, |out| out.write_all(text.as_bytes()));
    write(Path::new("-"), &text)?;
    if let Some(path) = &arguments.html {
        write(path, &report::html(&report))?;
    }
    for (finding, number) in report.findings.iter().zip(1..) {
        if let (Some(folder), Some(text)) = (&arguments.reproducers, &finding.reproducer) {
            let pass = finding.pass.replace(|it: char| !it.is_ascii_alphanumeric(), "-");
            write(&folder.join(format!("{number:03}-{}-{pass}.ll", finding.kind.name())), text)?;
        }
    }
    Ok(if report.failures.is_empty() { FOUND * u8::from(!report.findings.is_empty()) } else { NOT_DONE })
}
