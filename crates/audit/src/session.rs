//! Running the variations of one compilation, within one time limit and one temporary folder.

use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use super::compilation::{Compilation, in_directory};
use backedge_toolchain::clang::Job;
use backedge_toolchain::process::{Scratch, read_all, supervise};

/// How much of a failed compiler's own messages is kept.
const MAX_MESSAGE_BYTES: usize = 16 << 10;

/// What a reader of standard error makes of a line.
pub enum Line {
    Taken,
    /// It is shown if the compiler fails.
    Message,
    /// The reader has all it needs, and the compiler is stopped.
    Last,
}

pub struct Session<'a> {
    pub compilation: &'a Compilation,
    scratch: Scratch,
    files: AtomicUsize,
    started: Instant,
    limit: Duration,
}

impl<'a> Session<'a> {
    pub fn new(compilation: &'a Compilation, limit: Duration) -> io::Result<Self> {
        Ok(Self { compilation, scratch: Scratch::new()?, files: AtomicUsize::new(0), started: Instant::now(), limit })
    }

    pub fn has_time(&self) -> bool {
        self.started.elapsed() <= self.limit
    }

    /// Writes a new temporary file.
    pub fn file(&self, contents: &str) -> io::Result<PathBuf> {
        let name = format!("{}.ll", self.files.fetch_add(1, Ordering::Relaxed));
        let path = std::path::absolute(self.scratch.path().join(name))?;
        std::fs::write(&path, contents).map(|()| path)
    }

    /// What a job prints. If it fails, the error holds its own message.
    pub fn output(&self, job: &Job) -> io::Result<String> {
        self.stream(job, |_| Line::Message)
    }

    /// The same, while `read` takes each line of standard error.
    pub fn stream(&self, job: &Job, mut read: impl FnMut(&str) -> Line + Send) -> io::Result<String> {
        let has_enough = AtomicBool::new(false);
        let read_lines = |stream: &mut dyn Read| -> io::Result<String> {
            let (mut stream, mut line, mut messages) =
                (BufReader::with_capacity(1 << 16, stream), vec![], String::new());
            while stream.read_until(b'\n', &mut line)? > 0 {
                let text = String::from_utf8_lossy(&line);
                match if has_enough.load(Ordering::Relaxed) { Line::Taken } else { read(&text) } {
                    Line::Message if messages.len() < MAX_MESSAGE_BYTES => messages += &text,
                    Line::Last => has_enough.store(true, Ordering::Relaxed),
                    _ => {}
                }
                line.clear();
            }
            Ok(messages)
        };
        let mut command = job.command();
        in_directory(&mut command, &self.compilation.directory).env("LLVM_DISABLE_SYMBOLIZATION", "1");
        let must_stop = || has_enough.load(Ordering::Relaxed) || !self.has_time();
        let ended = supervise(&mut command, &self.compilation.standard_input, read_all, read_lines, must_stop)?;
        match ended.status {
            _ if has_enough.into_inner() => Ok(String::new()),
            None => Err(io::Error::new(io::ErrorKind::TimedOut, format!("no result in {} s", self.limit.as_secs()))),
            Some(status) if status.success() => {
                Ok(String::from_utf8(ended.stdout?).unwrap_or_else(|it| String::from_utf8_lossy(it.as_bytes()).into()))
            }
            Some(status) => Err(failure(job, status, &ended.stderr?)),
        }
    }
}

fn failure(job: &Job, status: ExitStatus, messages: &str) -> io::Error {
    io::Error::other(format!("{} failed ({status})\n{}", job.program.display(), messages.trim_end()))
}
