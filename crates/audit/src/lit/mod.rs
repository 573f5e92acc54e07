//! Auditing lit tests by their own `RUN` lines.

mod script;

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use backedge_toolchain::clang::Job;
use backedge_toolchain::process::capture;
use indicatif::ProgressBar;
use rayon::prelude::*;
use script::{Feed, OptCommand};

use crate::compilation::Compilation;
use crate::facts::{none_checked, transforms_in};
use crate::finding::{Place, Report};
use crate::session::Session;
use crate::{Options, audit_compilation, failed, in_pool, joined, opt_flags};

/// These only print, and only a build with assertions has them.
const DEBUG_FLAGS: [&str; 3] = ["debug", "debug-only", "stats"];
/// A test with one of these may be one that this `opt` is not meant to run.
const CONDITIONS: [&str; 3] = ["REQUIRES:", "UNSUPPORTED:", "XFAIL:"];

/// The files that are named, and the `.ll` files in the folders, in order.
pub fn test_files(paths: &[PathBuf]) -> io::Result<Vec<PathBuf>> {
    let (mut files, mut pending) = (Vec::new(), paths.iter().rev().cloned().collect::<Vec<_>>());
    while let Some(path) = pending.pop() {
        let located = |error| io::Error::other(format!("cannot read {}: {error}", path.display()));
        if !path.metadata().map_err(located)?.is_dir() {
            files.push(path);
            continue;
        }
        let mut inside = Vec::new();
        for entry in path.read_dir().map_err(located)? {
            // A link to a folder is not followed, as it may lead round in a circle. `Inputs` holds no tests.
            let (kind, path) = entry.and_then(|it| Ok((it.file_type()?, it.path()))).map_err(located)?;
            let is_test = path.extension().is_some_and(|it| it == "ll") && path.is_file();
            inside.extend((is_test || (kind.is_dir() && !path.ends_with("Inputs"))).then_some(path));
        }
        inside.sort_unstable();
        pending.extend(inside.into_iter().rev());
    }
    Ok(files)
}

/// `progress` counts files.
pub fn audit_lit(opt: &OsStr, paths: &[PathBuf], options: &Options, progress: &ProgressBar) -> io::Result<Report> {
    let (plain, files) = (Compilation::of_opt(opt, options.time_limit)?, test_files(paths)?);
    progress.set_length(files.len() as u64);
    let each = |path: &PathBuf| {
        let report = Test { plain: &plain, path, options }.audit(progress);
        progress.inc(1);
        report.unwrap_or_else(|error| failed(path.clone(), &error))
    };
    let report = in_pool(options, || joined(files.par_iter().with_max_len(1).map(each).collect()))?;
    match report.files == 0 && report.failures.is_empty() {
        true => Err(io::Error::other("no RUN line has an opt command that transforms code")),
        false => Ok(report),
    }
}

/// The flags of each `opt` command of a test that reads the test itself, and transforms it.
pub fn flags_of_commands(text: &str, path: &Path) -> Vec<Vec<String>> {
    let commands = script::opt_commands(text, path).into_iter().flatten();
    let direct = commands.filter(|it| matches!(&*it.input, Feed::File(name) if Path::new(name) == path));
    let jobs = direct.filter_map(|it| job_of("opt".as_ref(), &it.flags).ok()).filter(|job| !passes_of(job).is_empty());
    jobs.map(|job| job.arguments.iter().map(|word| word.to_string_lossy().into_owned()).collect()).collect()
}

/// Without the flags that write or print.
fn job_of(program: &OsStr, flags: &[String]) -> io::Result<Job> {
    let is_for_debugging =
        |flag: &str| DEBUG_FLAGS.contains(&flag.trim_start_matches('-').split('=').next().unwrap_or(""));
    let (mut arguments, mut flags) = (Vec::new(), flags.iter());
    while let Some(flag) = flags.next() {
        match flag.starts_with('-') && is_for_debugging(flag) {
            true if flag.ends_with("debug-only") => _ = flags.next(),
            true => {}
            false => arguments.push(flag.into()),
        }
    }
    arguments.push("-".into());
    Ok(opt_flags::separate(Job { program: program.into(), arguments }, Path::new(""))?.0)
}

fn passes_of(job: &Job) -> Vec<String> {
    opt_flags::pipeline(job).map(|pipeline| transforms_in(&pipeline)).unwrap_or_default()
}

struct Test<'a> {
    plain: &'a Compilation,
    path: &'a Path,
    options: &'a Options,
}

impl Test<'_> {
    fn audit(&self, progress: &ProgressBar) -> io::Result<Report> {
        let text = String::from_utf8_lossy(&std::fs::read(self.path)?).into_owned();
        let (mut report, mut has_run) = (Report::default(), false);
        for command in script::opt_commands(&text, self.path) {
            match command {
                Err(line) => report.notes.push(format!("{}:{line}: this RUN line cannot be read", self.path.display())),
                Ok(command) => {
                    let audited = self.audit_command(&command, &text, progress)?;
                    has_run |= audited.is_some();
                    report.absorb(audited.unwrap_or_default());
                }
            }
        }
        Ok(Report { files: has_run.into(), ..report })
    }

    /// `None` if it transforms nothing.
    fn audit_command(&self, command: &OptCommand, text: &str, progress: &ProgressBar) -> io::Result<Option<Report>> {
        let job = job_of(&self.plain.job.program, &command.flags)?;
        let (passes, place) = (passes_of(&job), Place { file: self.path.into(), line: command.line, column: 0 });
        if passes.is_empty() {
            return Ok(None);
        }
        let flags = shell_words::join(job.arguments.iter().map(|word| word.to_string_lossy()));
        let audited =
            self.compilation(job, &command.input).and_then(|it| audit_compilation(it, self.options, progress));
        let mut report = audited.unwrap_or_else(|error| {
            let reason = error.to_string().lines().take(2).collect::<Vec<_>>().join(": ");
            let mut report = none_checked(self.path, text, &format!("the RUN line cannot be run: {reason}"));
            let is_excused =
                error.kind() == io::ErrorKind::Unsupported || CONDITIONS.iter().any(|it| text.contains(it));
            if !is_excused {
                report.absorb(failed(self.path.into(), &io::Error::other(format!("line {}: {error}", command.line))));
            }
            report
        });
        for finding in &mut report.findings {
            finding.notes.push(format!("found by the RUN line at {place}: opt {flags}"));
            if finding.place.file == Path::new("-") {
                finding.place.file = self.path.into();
            }
        }
        report.gaps.iter_mut().for_each(|gap| gap.place = place.clone());
        report.by_pass = passes.into_iter().map(|pass| (pass, report.functions)).collect();
        Ok(Some(report))
    }

    fn compilation(&self, job: Job, input: &Feed) -> io::Result<Compilation> {
        Ok(match input {
            Feed::File(path) => Compilation { job, input: path.into(), ..self.plain.clone() },
            _ => Compilation { job, standard_input: self.contents(input)?.into(), ..self.plain.clone() },
        })
    }

    fn contents(&self, feed: &Feed) -> io::Result<Vec<u8>> {
        match feed {
            Feed::File(path) => std::fs::read(path),
            Feed::Edited(words, input) => {
                // In its sandbox, sed neither runs commands nor writes files.
                let mut sed = Command::new("sed");
                let ran =
                    capture(sed.arg("--sandbox").args(words), &self.contents(input)?, Some(self.options.time_limit))?;
                if ran.status.success() { Ok(ran.stdout) } else { Err(io::Error::other("sed has failed")) }
            }
            Feed::Optimized(flags, input) => {
                let earlier = self.compilation(job_of(&self.plain.job.program, flags)?, input)?;
                Session::new(&earlier, self.options.time_limit)?.output(&earlier.unchanged()).map(String::into_bytes)
            }
            Feed::Unknown(program) => {
                Err(io::Error::new(io::ErrorKind::Unsupported, format!("its input comes from {program}")))
            }
        }
    }
}
