//! What `backedge cc` adds to the time that clang takes. Needs clang 22 and its headers.

mod support;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use support::programs::{BZIP2, ZLIB, enter_workshop};
use support::{Cost, command, race, run};

/// A request on every `for` loop that follows.
const REQUESTS: &str = "#define for _Pragma(\"unroll 2\") for\n";
/// One function with a request.
const ONE_REQUEST: &str =
    "void clear_odd(int *a, int n) {\n#pragma unroll 2\nfor (int i = 1; i < n; i += 2) a[i] = 0;\n}\n";

fn main() {
    enter_workshop();
    run(&mut with_own_cache("backedge plugin clang-22"));
    let mut programs = Vec::from([BZIP2, ZLIB].map(|program| (program.name, program.files())));
    programs.push(("C++", vec![PathBuf::from("containers.cpp")]));
    println!("Time against plain clang with the same pragmas, and in brackets processor time");
    println!("{:8} {:>14} {:>14} {:>14} {:>14}", "", "no request", "the same, -g", "one request", "on each `for`");
    for (name, files) in programs {
        let kinds = [("", "", ""), ("-g", "", ""), ("", "", ONE_REQUEST), ("", REQUESTS, "")];
        let ratios = kinds.map(|(flags, before, after)| {
            let costs: Vec<[Cost; 2]> = files.iter().map(|file| compile(file, flags, before, after)).collect();
            let ratio = |part: fn(&Cost) -> f64| {
                let total = |side: usize| costs.iter().map(|pair| part(&pair[side])).sum::<f64>();
                total(0) / total(1)
            };
            format!("{:.2} ({:.2})", ratio(|cost| cost.seconds), ratio(|cost| cost.processor_seconds))
        });
        println!("{name:8} {:>14} {:>14} {:>14} {:>14}", ratios[0], ratios[1], ratios[2], ratios[3]);
    }
}

/// Compiles the file with some text around it, through the launcher and without.
fn compile(file: &Path, flags: &str, before: &str, after: &str) -> [Cost; 2] {
    let unit = Path::new("unit").with_extension(file.extension().unwrap_or_default());
    fs::write(&unit, format!("{before}#include \"{}\"\n{after}", file.display())).expect("the file can be written");
    let line = |compiler| format!("{compiler} -O2 -w {flags} -c {}", unit.display());
    race(["backedge cc --strict clang-22", "clang-22"].map(|compiler| with_own_cache(&line(compiler))))
}

fn with_own_cache(line: &str) -> Command {
    let mut command = command(line);
    command.env("XDG_CACHE_HOME", concat!(env!("CARGO_TARGET_TMPDIR"), "/cache"));
    command
}
