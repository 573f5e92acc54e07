//! What `audit` and `check` share: the flags of a report, its exit status, and the display of progress.

use std::io::{self, Write};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use backedge_audit::{Baseline, FactOptions, Kind, Options, Report, report};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use indicatif::{ProgressBar, ProgressStyle};

use super::Failure;
use super::output::write_whole;

const FOUND: u8 = 1;
const NOT_DONE: u8 = 2;
/// How often progress is written where there is no terminal to redraw it on.
const LOG_INTERVAL: Duration = Duration::from_secs(15);

#[derive(Args)]
pub struct GateArguments {
    /// Fail if any function was not run before and after
    #[arg(long)]
    pub require_checked: bool,
    /// Report only findings of these kinds
    #[arg(long, value_name = "KINDS", value_delimiter = ',', value_parser = kinds_of_finding())]
    only: Vec<Kind>,
    /// Report only findings that are not in this output of --format=json
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Picks the inputs that functions are run on
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// How long one run may take; more also gives each function more inputs
    #[arg(long, value_name = "N", default_value_t = FactOptions::USUAL_STEPS)]
    max_steps: u64,
    /// How findings are written to standard output
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Also write one page with each finding's control-flow graphs and IR
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Give up on a file after this long
    #[arg(long, value_name = "SECONDS", default_value = "900")]
    timeout: NonZeroU32,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
}

fn kinds_of_finding() -> impl TypedValueParser<Value = Kind> {
    PossibleValuesParser::new(Kind::ALL.iter().map(|kind| PossibleValue::new(kind.name()).help(kind.summary())))
        .try_map(|name| Kind::ALL.iter().copied().find(|kind| kind.name() == name).ok_or("no such kind"))
}

/// Status 1 means findings, so any failure gives 2.
pub fn exit_code(outcome: Result<u8, Failure>) -> ExitCode {
    ExitCode::from(outcome.unwrap_or_else(|failure| {
        _ = write!(io::stderr(), "{failure}");
        NOT_DONE
    }))
}

pub fn write(path: &Path, text: &str) -> Result<(), Failure> {
    write_whole(path, |out| out.write_all(text.as_bytes()))
}

fn with_progress<T>(work: impl FnOnce(&ProgressBar) -> T) -> Result<T, Failure> {
    let style = ProgressStyle::with_template("{spinner} {elapsed} [{pos}/{len}] {wide_msg}").map_err(Failure::new)?;
    let progress = &ProgressBar::new(1).with_style(style);
    progress.enable_steady_tick(Duration::from_millis(200));
    let (working, ended) = mpsc::channel::<()>();
    let log = move || {
        while progress.is_hidden() && ended.recv_timeout(LOG_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            let (seconds, length) = (progress.elapsed().as_secs(), progress.length().unwrap_or(0));
            _ = writeln!(io::stderr(), "{seconds}s [{}/{length}] {}", progress.position(), progress.message());
        }
    };
    Ok(std::thread::scope(|scope| {
        scope.spawn(log);
        let _working = working;
        let result = work(progress);
        progress.finish_and_clear();
        result
    }))
}

impl GateArguments {
    pub fn options(&self) -> Options {
        Options {
            all_loops: false,
            follows_hints: self.only.is_empty() || self.only.iter().any(|kind| kind.is_about_hints()),
            facts: FactOptions {
                for_clang: self.require_checked || self.only.iter().any(|kind| !kind.is_about_hints()),
                add_facts: false,
                seed: self.seed,
                max_steps: self.max_steps,
                reorders_loops: false,
            },
            views: self.html.is_some(),
            reproducers: None,
            time_limit: Duration::from_secs(self.timeout.get().into()),
            jobs: None,
        }
    }

    /// Does the work and writes its report. Returns that with the exit status.
    pub fn report(
        &self,
        has_table: bool,
        work: impl FnOnce(&ProgressBar) -> io::Result<Report>,
    ) -> Result<(Report, u8), Failure> {
        let baseline = self.baseline.as_deref().map(Baseline::read).transpose()?;
        let mut report = with_progress(work)??;
        report.findings.retain(|finding| self.only.is_empty() || self.only.contains(&finding.kind));
        if let Some(baseline) = baseline {
            baseline.excuse(&mut report);
        }
        _ = write!(io::stderr(), "{}", report::failures(&report));
        if report.files == 0 && !report.failures.is_empty() {
            return Ok((report, NOT_DONE));
        }
        let text = match self.format {
            Format::Json => report::json(&report),
            Format::Sarif => report::sarif(&report),
            Format::Text => {
                let table = if has_table { report::table(&report) } else { String::new() };
                format!("{}{}{}\n{table}", report::findings(&report), report::gaps(&report), report::summary(&report))
            }
        };
        write(Path::new("-"), &text)?;
        if let Some(path) = &self.html {
            write(path, &report::html(&report))?;
        }
        let is_incomplete = self.require_checked && report.functions.unchecked > 0;
        if is_incomplete {
            _ = writeln!(io::stderr(), "error: --require-checked: not every function was checked");
        }
        let status = match () {
            () if !report.failures.is_empty() => NOT_DONE,
            () if !report.findings.is_empty() => FOUND,
            () => NOT_DONE * u8::from(is_incomplete),
        };
        Ok((report, status))
    }
}
