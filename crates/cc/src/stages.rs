//! One compilation in five steps, three of them clang's.
//!
//! 1. Clang's front end gives IR.
//! 2. We take the requests off the loops and leave [`markers`](super::markers).
//! 3. LLVM simplifies and inlines, but unrolls nothing.
//! 4. We put the requests back, unroll and jam, and [hand over](super::hand_over) the rest.
//! 5. Clang runs as the user asked, on that IR. Its remarks show what it did with each loop.

use std::ffi::OsStr;
use std::fs;
use std::path::{Component, Path, PathBuf};

use memchr::memmem;
use rustc_hash::FxHashSet;
use serde_json::json;

use super::messages::Messages;
use super::severity::DiagnosticPragmas;
use super::source_loops::{Shield, SourceLoops, Verdict};
use super::{Launch, Retreat, Transcript, rewrite, verdicts};
use backedge_toolchain::clang::{Job, Remark};
use backedge_toolchain::process::{Scratch, capture};

/// What step 3 keeps of the user's flags. IR carries the rest, as it must for link-time optimization, and whatever adds
/// code must run only once.
const SIMPLIFIER_FLAGS: [&str; 12] = [
    "-O",
    "-R",
    "-cc1",
    "-disable-free",
    "-disable-llvm-verifier",
    "-fcolor-diagnostics",
    "-mfloat-abi",
    "-mllvm",
    "-mrelocation-model",
    "-target-",
    "-triple",
    "-tune-cpu",
];

/// ThinLTO stops before the vectorizer. A load that is carried round a loop could not be shared by jammed iterations.
const SIMPLIFY_ONLY: [&str; 4] = ["-flto=thin", "-fno-unroll-loops", "-mllvm", "-enable-load-in-loop-pre=false"];

/// The flags of `clang -cc1` that need to see the front end's own IR, with what the user calls them.
const UNSUPPORTED: [(&str, &str); 10] = [
    ("-coverage-notes-file", "--coverage"),
    ("-fcuda-is-device", "code for a GPU"),
    ("-fembed-bitcode=", "-fembed-bitcode=marker"),
    ("-fmemory-profile-use", "-fmemory-profile-use"),
    ("-fopenmp-is-target-device", "code for a GPU"),
    ("-fprofile-instrument=", "profiling"),
    ("-fprofile-instrument-use", "-fprofile-use"),
    ("-fprofile-sample-use", "-fprofile-sample-use"),
    ("-fpseudo-probe-for-profiling", "-fpseudo-probe-for-profiling"),
    ("-save-temps=", "-save-temps"),
];

/// The passes whose remarks give the verdicts. The empty name is that of the reasons why a request was not met.
const LOOP_PASSES: &str = "^(loop-vectorize|loop-unroll|loop-distribute|transform-warning)?$";

/// With this many shields, one is likely to be in vain. So the first run stops short of generating code.
const SHIELDS_FOR_TRIAL: usize = 4;

/// It hides all remarks, as there is no profile.
const HOTNESS_THRESHOLD: &str = "-fdiagnostics-hotness-threshold";

/// Standard output and standard error.
type Printed = (Vec<u8>, Vec<u8>);

pub struct Stages<'a> {
    pub launch: &'a Launch<'a>,
    pub scratch: &'a Scratch,
    pub transcript: &'a mut Transcript,
}

impl Stages<'_> {
    /// Does one job of the driver's plan.
    pub fn run(&mut self, job: &Job) -> Result<(), Retreat> {
        let has_input = job.input().is_none_or(|input| input == "-" || Path::new(input).exists());
        if self.transcript.status != 0 && !(job.has("-cc1") && has_input) {
            return Ok(job.remove_output()?);
        }
        let is_skipped = job.has("-disable-llvm-passes") && job.after("-save-temps=").is_none();
        if job.generates_code() && !is_skipped && job.value("-x").is_some_and(|language| language != "ir") {
            let (ir, diagnostics) = self.output_of(&job.front_end(), &self.launch.stdin, "the front end")?;
            if let Some((marked, loops)) = rewrite::mark(ir, job.unrolls())? {
                return self.compile(job, &marked, loops, diagnostics);
            }
        }
        let (stdout, stderr) = self.output_of(job, &self.launch.stdin, &job.program.to_string_lossy())?;
        self.transcript.stdout.extend(stdout);
        self.transcript.stderr.extend(stderr);
        Ok(())
    }

    fn compile(
        &mut self,
        job: &Job,
        marked: &[u8],
        mut loops: SourceLoops,
        diagnostics: Vec<u8>,
    ) -> Result<(), Retreat> {
        if let Some((_, mode)) = UNSUPPORTED.iter().find(|(flag, _)| job.after(flag).is_some()) {
            return Err(Retreat(format!("{mode} is not supported")));
        }
        let is_kept = |flag: &str| SIMPLIFIER_FLAGS.iter().any(|start| flag.starts_with(start));
        let simplifier = job.filtered(|flag| flag[0].to_str().is_some_and(is_kept));
        let simplifier = simplifier.with(SIMPLIFY_ONLY).with(["-w", "-emit-llvm", "-o", "-", "-x", "ir", "-"]);
        let (simplified, early_remarks) = self.output_of(&simplifier, marked, "LLVM's simplification")?;

        let finisher = job.without(&["-Werror"]).with(["-Wno-pass-failed", "-Wno-unknown-warning-option"]);
        let (stdout, late_remarks) = self.last_steps(&finisher, simplified, &mut loops)?;
        let early: FxHashSet<&[u8]> = early_remarks.split_inclusive(|&byte| byte == b'\n').collect();
        let late = late_remarks.split_inclusive(|&byte| byte == b'\n').filter(|line| !early.contains(line));
        self.transcript.stdout.extend(stdout);
        let diagnostics = match memmem::find(&late_remarks, b"warning: ") {
            None => diagnostics.iter().chain(&early_remarks).chain(late.flatten()).copied().collect(),
            Some(_) => self.plain_diagnostics(job, &late_remarks)?,
        };
        self.transcript.stderr.extend(diagnostics);
        self.tell_verdicts(job, &loops)
    }

    /// Only with the source at hand can the back end place a warning, or know that it has been silenced.
    fn plain_diagnostics(&self, job: &Job, own: &[u8]) -> Result<Vec<u8>, Retreat> {
        let (_, plain) = self.output_of(&job.printing().with(["-Wno-pass-failed"]), &self.launch.stdin, "clang")?;
        let large_frames = |text| memmem::find_iter(text, b"stack frame size").count();
        if large_frames(own) > large_frames(&plain) {
            return Err(Retreat("with them, a function would pass the limit of -Wframe-larger-than".into()));
        }
        Ok(plain)
    }

    /// Steps 4 and 5, which are done again if a loop was shielded from unrolling in vain.
    fn last_steps(&self, job: &Job, simplified: Vec<u8>, loops: &mut SourceLoops) -> Result<Printed, Retreat> {
        let ir = rewrite::transform(simplified.clone(), loops)?;
        let count = |loops: &SourceLoops, shield| loops.hinted.iter().filter(|it| it.shield == shield).count();
        let is_trial = count(loops, Shield::Raised) >= SHIELDS_FOR_TRIAL || !shows_remarks(job);
        let mut first = if is_trial { job.printing_ir().without(&[HOTNESS_THRESHOLD]) } else { job.clone() };
        if !first.has("-opt-record-file") {
            let own_record = self.scratch.path().join("remarks.yaml");
            first = first.with(["-opt-record-passes", LOOP_PASSES, "-opt-record-file"]).with([own_record]);
        }
        let printed = if is_trial { self.output_on_ir(&first, &ir)? } else { self.finish(&first, &ir)? };
        let remarks = Remark::read_all(&fs::read(first.value("-opt-record-file").unwrap_or_default())?);
        let remarks = remarks.map_err(|error| Retreat(format!("LLVM's remarks cannot be read: {error}")))?;
        verdicts::record_from_remarks(loops, remarks, job.after("-flto=").is_some());
        match count(loops, Shield::InVain) {
            0 if !is_trial => Ok(printed),
            0 => self.finish(job, &ir),
            _ => self.finish(job, &rewrite::transform(simplified, &mut loops.clone())?),
        }
    }

    fn tell_verdicts(&mut self, job: &Job, loops: &SourceLoops) -> Result<(), Retreat> {
        let mut messages = Messages { job, options: self.launch.options, pragmas: DiagnosticPragmas::default() };
        if loops.hinted.iter().flat_map(|it| &it.asked).any(|asked| matches!(asked.verdict, Verdict::Refused(_))) {
            let preprocessor = job.printing_ir().without_front_end_files().with(["-E"]);
            let (preprocessed, _) =
                self.output_of(&preprocessor.without(&["-emit-llvm"]), &self.launch.stdin, "clang")?;
            messages.pragmas = DiagnosticPragmas::read(&String::from_utf8_lossy(&preprocessed));
        }
        let earlier = std::mem::take(&mut self.transcript.status);
        messages.write(loops, self.transcript);
        if self.transcript.status != 0 {
            self.transcript.stdout.clear();
            job.remove_output()?;
        }
        self.transcript.status |= earlier;
        Ok(())
    }

    /// The last step, which writes the user's output.
    fn finish(&self, job: &Job, ir: &[u8]) -> Result<Printed, Retreat> {
        // The source positions that we have added never reach an object, but they would be seen in IR.
        let shows_positions = (job.has("-emit-llvm") || job.has("-emit-llvm-bc")) && job.after("-flto=").is_none();
        if !shows_positions || ["-debug-info-kind=", "-Rpass"].iter().any(|flag| job.after(flag).is_some()) {
            return self.output_on_ir(job, ir);
        }
        let printer = job.filtered(|flag| !["-emit-llvm", "-emit-llvm-bc", "-o"].iter().any(|name| flag[0] == *name));
        let (optimized, stderr) = self.output_on_ir(&printer.with(["-emit-llvm", "-o", "-"]), ir)?;
        let writer = job.without(&["-opt-record-"]).with(["-disable-llvm-passes", "-w"]);
        Ok((self.output_on_ir(&writer, &rewrite::disown_debug_info(optimized)?)?.0, stderr))
    }

    fn output_on_ir(&self, job: &Job, ir: &[u8]) -> Result<Printed, Retreat> {
        const STEP: &str = "LLVM's last step";
        // Assembly in the source may include the source itself, and must then find the real one.
        let name = job.input().and_then(|name| name.to_str()).filter(|_| memmem::find(ir, b".incbin").is_none());
        let (file, overlay) = (self.scratch.path().join("module.ll"), self.scratch.path().join("overlay.json"));
        let Some((name, path)) = name.filter(|&name| name != "-").zip(file.to_str()) else {
            return self.output_of(&job.on_ir("-"), ir, STEP);
        };
        // A module is named after its file, and sanitizers report that name. So the IR poses as the source.
        // Clang looks a file up by its whole path, which starts with `PWD` if that is the working directory.
        let folders = std::env::var_os("PWD").map(PathBuf::from).into_iter().chain(std::env::current_dir());
        let names = folders.map(|folder| without_dots(&folder.join(name))).filter(|name| name.is_absolute());
        let roots =
            names.map(|name| json!({"type": "file", "name": name.to_string_lossy(), "external-contents": path}));
        let roots: Vec<_> = roots.collect();
        fs::write(&overlay, json!({"version": 0, "use-external-names": false, "roots": roots}).to_string())?;
        fs::write(&file, ir)?;
        self.output_of(&job.on_ir(name).with(["-ivfsoverlay"]).with([overlay]), &[], STEP)
    }

    /// Runs a job that must succeed.
    fn output_of(&self, job: &Job, input: &[u8], name: &str) -> Result<Printed, Retreat> {
        let output = capture(job.command().env("TMPDIR", self.scratch.path()), input, None)?;
        if output.status.success() {
            return Ok((output.stdout, output.stderr));
        }
        let said = String::from_utf8_lossy(&output.stderr);
        let cause = said.lines().find(|line| line.contains("error")).or(said.lines().next());
        Err(Retreat(format!("{name} failed: {}", cause.map_or(output.status.to_string(), str::to_owned))))
    }
}

/// Whether all of the job's remarks can be read back from a record, its own or ours.
fn shows_remarks(job: &Job) -> bool {
    let is_stream = |name: &OsStr| name == "-" || fs::metadata(name).is_ok_and(|it| !it.is_file());
    job.value("-opt-record-format").is_none_or(|format| format == "yaml")
        && !job.value("-opt-record-file").is_some_and(is_stream)
        && !job.has("-opt-record-passes")
        && job.after(HOTNESS_THRESHOLD).is_none()
}

fn without_dots(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut plain, part| {
        if part == Component::ParentDir {
            _ = plain.pop()
        } else {
            plain.push(part)
        }
        plain
    })
}
