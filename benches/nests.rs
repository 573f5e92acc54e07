//! Loop nests without pragmas under `backedge cc`, Polly and gcc, beside plain clang. Needs clang 22, Polly and gcc on
//! x86-64, and rewrites `docs/nests.svg`.

mod support;

use std::process::Command;

use support::chart::{self, Row};
use support::{command, geometric_mean, run};

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/support/nests.c");
const COMPILERS: [&str; 4] = ["clang-22", "backedge cc clang-22", "clang-22 -mllvm -polly", "gcc"];
const ROUNDS: usize = 2;

struct Outcome {
    name: String,
    hash: String,
    seconds: f64,
}

fn main() {
    std::env::set_current_dir(env!("CARGO_TARGET_TMPDIR")).expect("cargo has made it");
    let (sse2, avx2) = (measure("SSE2", "-march=x86-64"), measure("AVX2", "-march=x86-64-v3"));
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512f") {
        measure("AVX-512", "-march=x86-64-v4 -mprefer-vector-width=512");
    }
    let bars = |(wide, narrow): (&Row, &Row)| (wide.0.clone(), [wide.1[0], narrow.1[0], wide.1[1].max(wide.1[2])]);
    let rows: Vec<_> = avx2.iter().zip(&sse2).map(bars).collect();
    chart::draw(
        "nests",
        "Times as fast as clang -O3",
        ["AVX2", "SSE2", "the better of Polly and gcc, with AVX2"],
        &rows,
    );
}

/// Prints the ratios of all cases, and returns those of the large ones.
fn measure(title: &str, flags: &str) -> Vec<Row> {
    for (number, compiler) in COMPILERS.iter().enumerate() {
        run(command(&format!("{compiler} -O3 {flags} -o nests{number}")).args([SOURCE, "-lm"]));
    }
    let rounds: [[Vec<Outcome>; 4]; ROUNDS] = std::array::from_fn(|_| std::array::from_fn(outcomes));
    let best = |compiler: usize, case: usize| {
        rounds.iter().map(|round| round[compiler][case].seconds).fold(f64::MAX, f64::min)
    };
    let print =
        |name: &str, ratios: [f64; 3]| println!("{name:26} {}", ratios.map(|ratio| format!("{ratio:9.2}")).concat());
    println!("\n{title:26} {:>9}{:>9}{:>9}", "backedge", "Polly", "gcc");
    let mut rows = Vec::new();
    for (case, Outcome { name, hash, .. }) in rounds[0][0].iter().enumerate() {
        assert_eq!(*hash, rounds[0][1][case].hash, "{name} gives other results");
        let ratios = [1, 2, 3].map(|compiler| best(0, case) / best(compiler, case));
        print(name, ratios);
        rows.extend((!name.contains('/')).then(|| (name.clone(), ratios)));
    }
    print("mean of the large cases", [0, 1, 2].map(|column| geometric_mean(rows.iter().map(|row| row.1[column]))));
    rows
}

fn outcomes(compiler: usize) -> Vec<Outcome> {
    let output = Command::new(format!("./nests{compiler}")).output().expect("it has been built");
    assert!(output.status.success(), "what {} has built has failed", COMPILERS[compiler]);
    let outcome = |line: &str| {
        let [name, hash, seconds] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        Outcome { name: name.into(), hash: hash.into(), seconds: seconds.parse().expect("it is a number") }
    };
    String::from_utf8_lossy(&output.stdout).lines().map(outcome).collect()
}
