//! Child processes and temporary folders that do not outlive us, even when we are interrupted.

use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

/// How long a child may take to remove its own files, once it has been asked to stop.
const GRACE: Duration = Duration::from_secs(1);
/// How often a running child's supervisor is asked whether to stop it.
const POLL: Duration = Duration::from_millis(4);

/// What an interruption must clear away.
struct Live {
    groups: Vec<Pid>,
    folders: Vec<PathBuf>,
    files: Vec<PathBuf>,
}

static LIVE: Mutex<Live> = Mutex::new(Live { groups: Vec::new(), folders: Vec::new(), files: Vec::new() });

fn live() -> MutexGuard<'static, Live> {
    static WATCH: Once = Once::new();
    WATCH.call_once(|| {
        let ignored = ignored_signals();
        let fatal =
            [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ].into_iter().filter(|signal| ignored >> (signal - 1) & 1 == 0);
        let mut signals = Signals::new(fatal).expect("these signals can be caught");
        thread::spawn(move || signals.forever().for_each(clear_away));
    });
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A bit for each signal that must stay ignored, as under `nohup`. Only Linux can tell without unsafe code.
fn ignored_signals() -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.unwrap_or(0)
}

fn clear_away(signal: i32) {
    // The lock is held to the end, so nothing new starts and nobody reports the children's deaths as failures.
    let live = live();
    live.groups.iter().for_each(|&group| stop_group(group));
    for folder in &live.folders {
        _ = fs::remove_dir_all(folder);
    }
    for file in &live.files {
        _ = fs::remove_file(file);
    }
    _ = signal_hook::low_level::emulate_default_handler(signal);
}

/// Asks first, as clang removes its half-written output then.
fn stop_group(leader: Pid) {
    _ = kill_process_group(leader, Signal::TERM);
    let (asked, peek) = (Instant::now(), WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT);
    while matches!(waitid(WaitId::Pid(leader), peek), Ok(None)) {
        if asked.elapsed() > GRACE {
            _ = kill_process_group(leader, Signal::KILL);
            return;
        }
        thread::sleep(Duration::from_millis(1));
    }
}

/// Makes a file that an interruption will remove, if it is still there under this name.
pub fn create_temporary(path: &Path) -> io::Result<fs::File> {
    let mut live = live();
    fs::File::create_new(path).inspect(|_| live.files.push(path.to_owned()))
}

/// A temporary folder.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> io::Result<Self> {
        let mut live = live();
        let folder = tempfile::Builder::new().prefix("backedge-").tempdir()?;
        live.folders.push(folder.path().to_owned());
        Ok(Self(folder))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let mut live = live();
        _ = fs::remove_dir_all(self.path());
        live.folders.retain(|folder| folder != self.path());
    }
}

/// A child in a process group of its own, so that what it starts is stopped with it.
struct Running(Child);

impl Running {
    fn start(command: &mut Command) -> io::Result<Self> {
        let mut live = live();
        let child = command.process_group(0).spawn()?;
        live.groups.push(Pid::from_child(&child));
        Ok(Self(child))
    }

    fn finish(mut self) -> io::Result<ExitStatus> {
        let status = self.0.wait();
        live().groups.retain(|&group| group != Pid::from_child(&self.0));
        status
    }
}

/// How a supervised command ended.
pub struct Ended<Out, Err> {
    /// `None` if the supervisor stopped it.
    pub status: Option<ExitStatus>,
    pub stdout: Out,
    pub stderr: Err,
}

/// Runs a command on `input`, with a thread to read each of its streams. It is stopped as soon as `must_stop` says so.
pub fn supervise<Out: Send, Err: Send>(
    command: &mut Command,
    input: &[u8],
    read_stdout: impl FnOnce(&mut dyn Read) -> Out + Send,
    read_stderr: impl FnOnce(&mut dyn Read) -> Err + Send,
    mut must_stop: impl FnMut() -> bool,
) -> io::Result<Ended<Out, Err>> {
    let mut running = Running::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    let (leader, child) = (Pid::from_child(&running.0), &mut running.0);
    let (Some(mut stdin), Some(mut stdout), Some(mut stderr)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        unreachable!("all three streams are piped")
    };
    thread::scope(|scope| {
        // If the child stops reading, its exit status and message say why.
        scope.spawn(move || _ = stdin.write_all(input));
        let stdout = scope.spawn(move || read_stdout(&mut stdout));
        let stderr = scope.spawn(move || read_stderr(&mut stderr));
        let (exited, exit) = mpsc::channel();
        scope.spawn(move || _ = exited.send(running.finish()));
        let status = loop {
            match exit.recv_timeout(POLL) {
                Ok(status) => break Some(status?),
                Err(RecvTimeoutError::Timeout) if !must_stop() => {}
                Err(_) => {
                    stop_group(leader);
                    break None;
                }
            }
        };
        let resume = |panic| -> ! { std::panic::resume_unwind(panic) };
        let stdout = stdout.join().unwrap_or_else(|panic| resume(panic));
        Ok(Ended { status, stdout, stderr: stderr.join().unwrap_or_else(|panic| resume(panic)) })
    })
}

/// All that is left in a stream.
pub fn read_all(stream: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes).map(|_| bytes)
}

/// Runs a command to its end and collects what it prints. Past `limit` the error is of the kind `TimedOut`.
pub fn capture(command: &mut Command, input: &[u8], limit: Option<Duration>) -> io::Result<Output> {
    let started = Instant::now();
    let ended = supervise(command, input, read_all, read_all, || limit.is_some_and(|limit| started.elapsed() > limit))?;
    Ok(Output { status: ended.status.ok_or(io::ErrorKind::TimedOut)?, stdout: ended.stdout?, stderr: ended.stderr? })
}
