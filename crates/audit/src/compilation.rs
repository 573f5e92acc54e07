//! One run of LLVM's optimizer on one file, taken from a user's command, without any of the files that it would write.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use super::opt_flags;
use backedge_toolchain::clang::{Job, Plan};
use backedge_toolchain::process::capture;
use backedge_toolchain::response_files;

/// Programs that only pass a command on to the compiler named next.
const LAUNCHERS: [&str; 4] = ["ccache", "sccache", "distcc", "icecc"];

/// A command as the user or a build system runs it.
#[derive(Clone, Debug)]
pub struct UserCommand {
    pub words: Vec<OsString>,
    /// Empty for the audit's own working directory.
    pub directory: PathBuf,
    /// The source file, if the command comes from a compilation database.
    pub file: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Clang,
    Opt,
}

#[derive(Clone)]
pub struct Compilation {
    pub tool: Tool,
    /// What `--version` prints.
    pub banner: String,
    /// For clang, a `-cc1` command. For opt, the flags without input and outputs.
    pub job: Job,
    /// From `directory`; `-` for `standard_input`.
    pub input: PathBuf,
    pub directory: PathBuf,
    pub standard_input: Arc<[u8]>,
}

impl UserCommand {
    /// What it would optimize, which is nothing if it only preprocesses, assembles or links.
    pub fn compilations(&self, limit: Duration) -> io::Result<Vec<Compilation>> {
        let (program, arguments) =
            without_launchers(&self.words).split_first().ok_or_else(|| io::Error::other("the command is empty"))?;
        let program = match program.as_encoded_bytes().contains(&b'/') {
            true => std::path::absolute(self.directory.join(program))?.into(),
            false => program.clone(),
        };
        let job = Job { program, arguments: arguments.to_vec() };
        let asked =
            capture(in_directory(Command::new(&job.program).arg("--version"), &self.directory), &[], Some(limit));
        let version =
            asked.map_err(|error| io::Error::other(format!("cannot run {}: {error}", job.program.display())))?;
        let banner = String::from_utf8_lossy(&version.stdout).into_owned();
        let compilation = |tool, job, input| {
            let (banner, directory) = (banner.clone(), self.directory.clone());
            Compilation { tool, banner, job, input, directory, standard_input: Arc::default() }
        };
        if banner.contains("LLVM version") && banner.contains("Default target") {
            let (job, input) = opt_flags::separate(job, &self.directory)?;
            return Ok(vec![compilation(Tool::Opt, job, input)]);
        }
        // Vendors rename clang, but every clang says this, and gcc does not.
        if !banner.contains("InstalledDir") {
            return Err(io::Error::other(format!("{} is neither clang nor opt", job.program.display())));
        }
        let jobs = if job.has("-cc1") { vec![job] } else { self.plan(job)? };
        let compile = |job: Job| {
            let input = job.input()?.into();
            Some(compilation(Tool::Clang, job.without_front_end_files(), input))
        };
        Ok(jobs.into_iter().filter(Job::generates_code).filter_map(compile).collect())
    }

    fn plan(&self, mut driver: Job) -> io::Result<Vec<Job>> {
        // Even in a dry run the driver removes the file of `-MJ`.
        let names_database = |words: &Vec<OsString>| words.iter().any(|it| it.as_encoded_bytes().starts_with(b"-MJ"));
        if let Some(words) = response_files::expand(&driver.arguments, &self.directory).ok().filter(names_database) {
            driver.arguments = words;
        }
        // Saved steps would each need the file that the last one writes.
        let driver = driver.without(&["-MJ", "-save-temps", "--save-temps", "-no-integrated-cpp", "-fembed-bitcode"]);
        let jobs = Plan::of(in_directory(&mut driver.command(), &self.directory))?.jobs;
        let is_made_here = |input| input != "-" && jobs.iter().any(|job| job.value("-o") == Some(input));
        if jobs.iter().any(|job| job.value("-x").is_some_and(|it| it == "pcm") && job.input().is_some_and(is_made_here))
        {
            return Err(io::Error::other("a module unit that clang compiles in two steps is not supported"));
        }
        Ok(jobs)
    }
}

impl Compilation {
    /// An `opt` with no flags, on standard input.
    pub fn of_opt(opt: &OsStr, limit: Duration) -> io::Result<Self> {
        let command = UserCommand { words: vec![opt.into(), "-".into()], directory: PathBuf::new(), file: None };
        let plain = command.compilations(limit)?.into_iter().find(|it| it.tool == Tool::Opt);
        plain.ok_or_else(|| io::Error::other(format!("{} is not opt", opt.display())))
    }

    /// The input, from the audit's own working directory.
    pub fn file(&self) -> PathBuf {
        self.directory.join(&self.input)
    }

    /// A file that debug info names, from the audit's own working directory.
    pub fn locate(&self, file: &Path) -> PathBuf {
        let (here, file) = (std::env::current_dir().unwrap_or_default(), self.directory.join(file));
        let is_input = here.join(self.file()) == here.join(&file);
        if is_input { self.file() } else { file.strip_prefix(&here).unwrap_or(&file).into() }
    }

    pub fn reads_standard_input(&self) -> bool {
        self.input == Path::new("-")
    }

    /// The input as the user has it, or nothing if it cannot be read.
    pub fn input_text(&self) -> String {
        let file = Some(self.file()).filter(|file| file.is_file());
        let bytes = file.and_then(|file| std::fs::read(file).ok()).unwrap_or_else(|| self.standard_input.to_vec());
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Whether a flag stands for a hint to vectorize on every loop, which lets LLVM reorder floating-point sums.
    pub fn forces_vectors(&self) -> bool {
        let words: Vec<_> = self.job.arguments.iter().map(|word| word.to_string_lossy()).collect();
        let value = |flag: &str| {
            let at = words.iter().rposition(|word| word.trim_start_matches('-').split('=').next() == Some(flag))?;
            words[at].split_once('=').map(|(_, value)| value).or(words.get(at + 1).map(|word| &**word))
        };
        value("force-vector-width").and_then(|width| width.parse::<u32>().ok()).is_some_and(|width| width > 1)
            && !matches!(value("hints-allow-reordering"), Some("false" | "0"))
    }

    pub fn major_version(&self) -> Option<u32> {
        self.banner.split_once("version ")?.1.split('.').next()?.parse().ok()
    }

    /// Another program of the same LLVM, such as `llvm-reduce`, if it is installed.
    pub fn sibling(&self, name: &str) -> Option<PathBuf> {
        let beside = which::which(&self.job.program).ok().and_then(|path| path.canonicalize().ok());
        let beside = beside.and_then(|path| which::which(path.with_file_name(name)).ok());
        beside.or_else(|| which::which(format!("{name}-{}", self.major_version()?)).ok())
    }

    /// The `opt` of the same LLVM, with the user's flags for LLVM and no passes.
    pub fn plain_opt(&self) -> io::Result<Self> {
        let job = match self.tool {
            Tool::Opt => opt_flags::without_pipeline(&self.job),
            Tool::Clang => {
                let program =
                    self.sibling("opt").ok_or_else(|| io::Error::other("this clang's opt is not installed"))?;
                let flags = self.job.flags().filter(|flag| flag[0] == "-mllvm").filter_map(|flag| flag.get(1));
                Job {
                    program: program.into(),
                    arguments: flags.filter(|it| !opt_flags::reports(it)).cloned().collect(),
                }
            }
        };
        Ok(Self { tool: Tool::Opt, job, standard_input: [].into(), ..self.clone() })
    }

    /// The user's pipeline on the IR in `path`, printing the result, with more of LLVM's own flags.
    pub fn optimizing(&self, path: &Path, llvm_flags: impl IntoIterator<Item = impl Into<OsString>>) -> Job {
        match self.tool {
            Tool::Opt => self.job.clone().with(llvm_flags).with(["-S".as_ref(), path.as_os_str()]),
            Tool::Clang => {
                let flags = llvm_flags.into_iter().flat_map(|flag| ["-mllvm".into(), flag.into()]);
                self.quiet_job().on_ir(path).without(&["-Rpass", "-discard-value-names"]).with(flags)
            }
        }
    }

    /// The user's command on the user's input, printing the result.
    pub fn unchanged(&self) -> Job {
        match self.tool {
            Tool::Opt => self.optimizing(&self.input, [""; 0]),
            Tool::Clang => self.quiet_job(),
        }
    }

    /// Prints the IR that the pipeline starts from, with names for its blocks, and source positions if it can have any.
    pub fn front_end(&self) -> Job {
        match self.tool {
            Tool::Opt => {
                let flags = ["-S".as_ref(), "-passes=instnamer".as_ref(), self.input.as_os_str()];
                opt_flags::for_reading(&self.job).with(flags)
            }
            Tool::Clang => self.job.front_end().without(&["-discard-value-names", "-emit-llvm-uselists"]),
        }
    }

    /// Makes a job print the remarks of the passes that match. `kind` is empty, `-missed` or `-analysis`.
    pub fn remarks_flag(&self, kind: &str, passes: &str) -> String {
        match self.tool {
            Tool::Opt => format!("-pass-remarks{kind}={passes}"),
            Tool::Clang => format!("-Rpass{kind}={passes}"),
        }
    }

    /// With `-Werror`, a pragma that is not obeyed would end the very run that is to find out why.
    fn quiet_job(&self) -> Job {
        let is_ours = |flag: &[OsString]| flag[0] == "-mllvm" && flag.get(1).is_some_and(|it| opt_flags::reports(it));
        let job = self.job.printing_ir().without(&["-fcolor-diagnostics", "-fmessage-length", "-fdiagnostics-"]);
        job.filtered(|flag| !is_ours(flag)).with(["-w", "-Wno-pass-failed"])
    }
}

fn without_launchers(words: &[OsString]) -> &[OsString] {
    match words {
        [first, rest @ ..] if stem(first) == "backedge" => {
            let rest = rest.strip_prefix(&["cc".into()]).unwrap_or(rest);
            without_launchers(
                &rest[rest.iter().take_while(|word| word.as_encoded_bytes().starts_with(b"--")).count()..],
            )
        }
        [first, rest @ ..] if LAUNCHERS.iter().any(|name| stem(first) == *name) => without_launchers(rest),
        _ => words,
    }
}

pub fn in_directory<'c>(command: &'c mut Command, directory: &Path) -> &'c mut Command {
    if directory.as_os_str().is_empty() { command } else { command.current_dir(directory) }
}

fn stem(program: &OsStr) -> &OsStr {
    Path::new(program).file_stem().unwrap_or_default()
}
