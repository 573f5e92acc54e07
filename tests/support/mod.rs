//! Running the product and LLVM's tools from tests.
#![allow(dead_code, reason = "each test binary uses its own part")]

pub mod affine_nests;
pub mod check;
pub mod generate;
pub mod pointer_nests;
pub mod project;

use std::io::Write;
use std::process::{Command, Stdio};

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.status, 0, "{}", self.err);
        self.out
    }
}

pub fn run(command: &mut Command, input: impl AsRef<[u8]>) -> Ran {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    let (mut pipe, input) = (child.stdin.take().unwrap(), input.as_ref());
    let output = std::thread::scope(|scope| {
        scope.spawn(move || _ = pipe.write_all(input));
        child.wait_with_output().unwrap()
    });
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Ran { status: output.status.code().unwrap_or(-1), out: text(&output.stdout), err: text(&output.stderr) }
}

pub fn opt_command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_backedge"));
    command.arg("opt");
    command
}

pub fn cc_command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_backedge"));
    with_shared_cache(&mut command).arg("cc");
    command
}

/// Each plug-in is built once for all tests, and not in the user's home.
pub fn with_shared_cache(command: &mut Command) -> &mut Command {
    command.env("XDG_CACHE_HOME", concat!(env!("CARGO_TARGET_TMPDIR"), "/cache"))
}

/// `backedge opt -S`, with every check on.
pub fn opt(arguments: &[&str], input: impl AsRef<[u8]>) -> Ran {
    run(opt_command().args(["-S", "-verify-each", "-loopify-each"]).args(arguments), input)
}

/// One of LLVM 22's tools, such as `opt` or `lli`.
pub fn llvm(tool: &str, arguments: &[&str], input: impl AsRef<[u8]>) -> Ran {
    run(Command::new(format!("{tool}-22")).args(arguments), input)
}

/// Runs `test` on each item, on all cores, and fails with the faults that it returns.
pub fn check_each<T: Sync>(items: &[T], test: impl Fn(&T) -> Result<(), String> + Sync) {
    assert!(!items.is_empty(), "there is nothing to test");
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let faults: Vec<String> = std::thread::scope(|scope| {
        let share = |first| {
            let test = &test;
            scope.spawn(move || {
                items.iter().skip(first).step_by(threads).filter_map(|it| test(it).err()).collect::<Vec<_>>()
            })
        };
        (0..threads).map(share).collect::<Vec<_>>().into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    assert!(faults.is_empty(), "{} of {} failed:\n{}", faults.len(), items.len(), faults.join("\n"));
}
