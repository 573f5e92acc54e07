//! Running the user's own command, and stopping it if it turns out to have a request.
//!
//! A pragma can come from any header or macro, and count only in a template that is used, so only the IR tells. Clang is
//! asked to leave a copy of it before its first pass. That changes no code, and costs far less than a second process.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::process::Output;

use memchr::memmem;
use rustc_hash::FxHashMap;

use super::Launch;
use backedge_toolchain::process::{Scratch, read_all, supervise};

const PROPERTY: &[u8] = b"!{!\"llvm.loop.";
/// Enough to hold any property's name, which may lie across the end of what has been written so far.
const OVERLAP: u64 = 128;

/// What the command did, unless it has a request, this clang cannot tell, or it has crashed.
pub fn run_unless_it_has_requests(launch: &Launch, scratch: &Scratch) -> io::Result<Option<Output>> {
    let mut dumps = Dumps { folder: scratch.path().join("dumps"), read: FxHashMap::default(), launch };
    let mut directory = OsString::from("-ir-dump-directory=");
    directory.push(&dumps.folder);
    let to_llvm = |option| ["-Xclang".into(), "-mllvm".into(), "-Xclang".into(), option];
    let mut flags = vec!["--start-no-unused-arguments".into()];
    flags.extend(["-print-before=annotation2metadata".into(), directory].into_iter().flat_map(to_llvm));
    flags.push("--end-no-unused-arguments".into());

    let mut driver = launch.driver(&flags);
    driver.env("TMPDIR", scratch.path());
    let ended = supervise(&mut driver, &launch.stdin, read_all, read_all, || dumps.have_request())?;
    let (stdout, stderr) = (ended.stdout?, ended.stderr?);
    // The option came with clang 18.
    let is_too_old = memmem::find(&stderr, b"Unknown command line argument '-ir-dump-directory").is_some();
    // What it has written to report its crash lies in our folder, and would go with that.
    let has_crashed = memmem::find(&stderr, b"PLEASE ATTACH THE FOLLOWING FILES").is_some();
    Ok(ended.status.filter(|_| !is_too_old && !has_crashed && !dumps.have_request()).map(|status| Output {
        status,
        stdout,
        stderr,
    }))
}

struct Dumps<'a> {
    folder: PathBuf,
    /// How much of each file has been searched.
    read: FxHashMap<PathBuf, u64>,
    launch: &'a Launch<'a>,
}

impl Dumps<'_> {
    fn have_request(&mut self) -> bool {
        // The folder appears with the first dump. One that cannot be read may hold anything.
        let mut files = fs::read_dir(&self.folder).into_iter().flatten();
        files.any(|file| file.and_then(|file| self.has_new_request(file.path())).unwrap_or(true))
    }

    fn has_new_request(&mut self, path: PathBuf) -> io::Result<bool> {
        let (mut file, mut text) = (File::open(&path)?, Vec::new());
        let read = self.read.entry(path).or_default();
        *read = file.seek(SeekFrom::Start(read.saturating_sub(OVERLAP)))? + file.read_to_end(&mut text)? as u64;
        let name = |start: usize| Some(&text[start..start + memchr::memchr(b'"', &text[start..])?]);
        Ok(memmem::find_iter(&text, PROPERTY).filter_map(|at| name(at + PROPERTY.len())).any(|name| match name {
            b"mustprogress" | b"parallel_accesses" | b"align" => false,
            b"unroll.disable" => self.launch.triage.unrolls,
            _ => true,
        }))
    }
}
