//! `backedge opt -O2` in place of `opt -O2`, through the same `llc`. Needs clang and LLVM 22.

mod support;

use std::fs;
use std::process::Command;

use support::programs::{BZIP2, FRONT_END, LUA, MAINS, RUST_FRONT_END, SQLITE, ZLIB, enter_workshop};
use support::{command, geometric_mean, race, run};

const COLUMNS: [&str; 5] = ["speed", "on one core", "total time", "run time", "size"];

fn main() {
    enter_workshop();
    println!(
        "Ratios to opt -O2. `total time` is that of optimizing and of llc -O2; `run time` and `size` are the program's"
    );
    println!("{:12} {:>7} {}", "", "opt, s", COLUMNS.map(|name| format!("{name:>13}")).concat());
    let rows: Vec<[f64; 5]> = make_inputs().iter().map(|name| measure(name)).collect();
    let means = std::array::from_fn(|column| geometric_mean(rows.iter().map(|row| row[column])));
    println!("{:20} {}", "geometric mean", columns(means));
}

/// Writes `NAME.ll` for each program, and returns the names.
fn make_inputs() -> Vec<&'static str> {
    let libraries = [BZIP2, LUA, SQLITE, ZLIB];
    for library in &libraries {
        library.link(library.name, "", Some(format!("{MAINS}/{}.c", library.name).into()));
    }
    run(command(&format!("clang++-22 -std=c++17 {FRONT_END} -S")).arg(format!("{MAINS}/containers.cpp")));
    run(command(&format!("rustc {RUST_FRONT_END} -Cprefer-dynamic")).arg(format!("{MAINS}/graphs.rs")));
    libraries.iter().map(|library| library.name).chain(["containers", "graphs"]).collect()
}

/// Makes a program of `STEM.ll`, and returns the time that `llc` took.
fn build(stem: &str) -> f64 {
    let cost = run(&mut command(&format!("llc-22 -O2 -relocation-model=pic -filetype=obj {stem}.ll")));
    let printed = Command::new("rustc").args(["--print", "target-libdir"]).output().expect("rustc runs").stdout;
    let folder = String::from_utf8_lossy(&printed).trim().to_owned();
    let files = fs::read_dir(&folder).expect("Rust has a library").flatten().map(|entry| entry.path());
    let shared = files.filter(|path| path.extension().is_some_and(|it| it == "so"));
    run(command(&format!("clang++-22 {stem}.o -o {stem} -Wl,--as-needed"))
        .args(shared)
        .arg(format!("-Wl,-rpath,{folder}")));
    cost.seconds
}

fn measure(name: &str) -> [f64; 5] {
    let lines = ["backedge opt -o ours.ll", "backedge opt -j1 -o ours.ll", "opt-22 -o theirs.ll"];
    let [ours, alone, peer] =
        race(lines.map(|line| command(&format!("{line} -S -O2 {name}.ll")))).map(|cost| cost.seconds);
    let total = (ours + build("ours")) / (peer + build("theirs"));
    let [our_run, their_run] = race(["./ours", "./theirs"].map(command)).map(|cost| cost.processor_seconds);
    let [our_size, their_size] = ["ours", "theirs"].map(|it| fs::metadata(it).expect("it has been built").len() as f64);
    let ratios = [peer / ours, peer / alone, total, our_run / their_run, our_size / their_size];
    println!("{name:12} {peer:7.2} {}", columns(ratios));
    ratios
}

fn columns(ratios: [f64; 5]) -> String {
    ratios.map(|ratio| format!("{ratio:13.2}")).concat()
}
