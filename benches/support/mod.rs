//! What the benchmarks share: real programs, and a fair race.
#![allow(dead_code, reason = "each benchmark uses its own part")]

pub mod chart;
pub mod programs;

use std::process::{Command, Stdio};
use std::time::Instant;

use wait4::Wait4;

pub const BACKEDGE: &str = env!("CARGO_BIN_EXE_backedge");
const ROUNDS: usize = 3;

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub seconds: f64,
    /// Of all threads and children.
    pub processor_seconds: f64,
    pub peak_bytes: f64,
}

pub fn run(command: &mut Command) -> Cost {
    let started = Instant::now();
    let child = command.stdout(Stdio::null()).spawn();
    let used = child.and_then(|mut child| child.wait4()).unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(used.status.success(), "{command:?} has failed");
    Cost {
        seconds: started.elapsed().as_secs_f64(),
        processor_seconds: (used.rusage.utime + used.rusage.stime).as_secs_f64(),
        peak_bytes: used.rusage.maxrss as f64,
    }
}

/// The median cost of each command. They take turns, so that a busy moment hurts all alike.
pub fn race<const N: usize>(mut commands: [Command; N]) -> [Cost; N] {
    let rounds: [[Cost; N]; ROUNDS] = std::array::from_fn(|_| commands.each_mut().map(run));
    std::array::from_fn(|index| {
        let mut costs = rounds.map(|round| round[index]);
        costs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        costs[ROUNDS / 2]
    })
}

pub fn geometric_mean(ratios: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = ratios.len() as f64;
    (ratios.map(f64::ln).sum::<f64>() / count).exp()
}

/// A command from words with no spaces in them.
pub fn command(line: &str) -> Command {
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().expect("a command has a program").replace("backedge", BACKEDGE));
    command.args(words);
    command
}
