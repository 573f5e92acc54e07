//! `backedge opt` beside `opt` on real programs. Needs clang and LLVM 22, and rewrites `docs/speed.svg`.

mod support;

use std::fs;

use support::programs::{BZIP2, FRONT_END, LUA, RUST_FRONT_END, SQLITE, ZLIB, ZSTD, enter_workshop};
use support::{chart, command, geometric_mean, race, run};

const PASSES: &str = "sroa,early-cse<memssa>,simplifycfg,instsimplify,jump-threading,loop-mssa(loop-rotate,licm),\
    loop(indvars,loop-deletion),gvn,adce,simplifycfg";
const COLUMNS: [&str; 4] = ["all cores", "one core", "opt's bitcode", "memory"];

fn main() {
    enter_workshop();
    println!(
        "-passes='{PASSES}'\nSpeed and peak memory as ratios to opt -S; `opt's bitcode` is our speed against that path"
    );
    println!("{:14} {:>6} {:>9} {}", "", "MB", "opt, s", COLUMNS.map(|name| format!("{name:>14}")).concat());
    let rows: Vec<(String, [f64; 4])> = make_inputs().into_iter().map(|name| (name.clone(), measure(&name))).collect();
    let means = std::array::from_fn(|column| geometric_mean(rows.iter().map(|row| row.1[column])));
    println!("{:31} {}", "geometric mean", columns(means));
    let bars: Vec<_> = rows.into_iter().map(|(name, [all, one, bitcode, _])| (name, [all, one, bitcode])).collect();
    chart::draw(
        "speed",
        "Times as fast as opt 22",
        ["all cores", "one core", "all cores, against opt's bitcode path"],
        &bars,
    );
}

/// Writes `NAME.ll` for each input, and returns the names.
fn make_inputs() -> Vec<String> {
    let mut names: Vec<String> =
        [BZIP2, LUA, SQLITE, ZLIB, ZSTD].iter().map(|program| program.link(program.name, "", None)).collect();
    names.push(LUA.link("lua-g", "-g", None));
    run(&mut command("opt-22 -O2 -S lua.ll -o lua-O2.ll"));
    run(&mut command(&format!("clang++-22 -std=c++17 {FRONT_END} -S containers.cpp")));
    run(&mut command(&format!(
        "rustc {RUST_FRONT_END} --crate-type=lib vendor/regex-syntax/src/lib.rs -o regex-syntax.ll"
    )));
    names.extend(["lua-O2", "containers", "regex-syntax"].map(String::from));
    names
}

fn measure(name: &str) -> [f64; 4] {
    run(&mut command(&format!("llvm-as-22 {name}.ll -o in.bc")));
    let text = format!("-passes={PASSES} -S {name}.ll -o out");
    let lines = [
        format!("backedge opt {text}"),
        format!("backedge opt -j1 {text}"),
        format!("opt-22 {text}"),
        format!("opt-22 -passes={PASSES} -disable-verify in.bc -o out"),
    ];
    let [ours, alone, peer, best] = race(lines.map(|line| command(&line)));
    let (time, memory) = (ours.seconds, ours.peak_bytes / peer.peak_bytes);
    let ratios = [peer.seconds / time, peer.seconds / alone.seconds, best.seconds / time, memory];
    let megabytes = fs::metadata(format!("{name}.ll")).expect("the input is there").len() as f64 / 1e6;
    println!("{name:14} {megabytes:6.1} {:9.2} {}", peer.seconds, columns(ratios));
    ratios
}

fn columns(ratios: [f64; 4]) -> String {
    ratios.map(|ratio| format!("{ratio:14.2}")).concat()
}
