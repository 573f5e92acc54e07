//! Loop nests in C, through `-O2` as clang's front end leaves them, and through the launcher.

mod support;

use std::process::Command;

use support::generate::seeds;
use support::pointer_nests;
use support::{cc_command, check_each, llvm, opt, run};

const SOURCE: &str = "tests/data/nests.c";

/// These have one array or write none, so their guards test only sizes.
const ALWAYS_ENTERED: [&str; 1] = ["jam_sum_of_sums"];

/// Checks that each nest is jammed or refused as its name says.
fn check_verdicts(messages: &str) {
    let verdicts: Vec<&str> = messages.lines().filter(|line| line.starts_with("hint:")).collect();
    assert_eq!(verdicts.len(), include_str!("data/nests.c").matches("JAM for").count(), "{messages}");
    for verdict in verdicts {
        let expected = if verdict.contains("'jam_") { "applied: jammed 4" } else { "refused" };
        assert!(verdict.contains(expected), "{verdict}");
    }
}

/// Each nest's name and the hash of its results.
fn results(output: &str) -> Vec<Vec<&str>> {
    output.lines().map(|line| line.split(' ').take(2).collect()).collect()
}

/// Has each jammed nest set `entered`. Only those have values with this suffix.
fn noting_entries(ir: &str) -> String {
    let mut is_jammed = false;
    let note = |line: &str| {
        is_jammed |= line.split_once(" = phi").is_some_and(|(name, _)| name.contains(".jam"));
        let is_end = line.starts_with("  br ") && std::mem::take(&mut is_jammed);
        format!("{}{line}\n", if is_end { "  store volatile i32 1, ptr @entered\n" } else { "" })
    };
    ir.lines().map(note).collect()
}

#[test]
#[ignore = "needs clang and LLVM 22"]
fn nests_are_jammed_where_that_is_legal_and_give_the_same_bits() {
    check_each(&["-g0", "-g"], |&debug| {
        let flags = ["-O2", "-fno-discard-value-names", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm"];
        let source = llvm("clang", &[&flags[..], &[debug, "-o", "-", SOURCE]].concat(), "").success();
        let optimized = opt(&["-O2", "--report-hints"], &source);
        check_verdicts(&optimized.err);
        assert_eq!(optimized.err.contains("hint: tests/data/nests.c:"), debug == "-g");
        let expected = llvm("lli", &["-O0"], source).success();
        let output = llvm("lli", &["-O0"], noting_entries(&optimized.out)).success();
        assert_eq!(results(&output), results(&expected));
        // A check must let some runs through and, since the arrays overlap in some, hold others back.
        for line in output.lines().filter(|line| line.starts_with("jam_")) {
            let [name, _, fallen_back, entered] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
            assert!(entered != "0" && (fallen_back != "0" || ALWAYS_ENTERED.contains(&name)), "{line}");
        }
        Ok(())
    });
}

/// The interpreter stops at a scope or a flag that is false.
#[test]
fn scopes_hold_whether_or_not_the_check_passes() {
    let source = include_str!("cases/loop-unroll-and-jam/checks_become_scopes.ll");
    let jammed = opt(&["-passes=loop-unroll-and-jam"], source).success();
    let interpret = |ir: &str| run(Command::new(env!("CARGO_BIN_EXE_backedge")).args(["run", "-"]), ir);
    assert_eq!(interpret(&jammed).success(), interpret(source).success());
    let unchecked = interpret(&jammed.replace("icmp uge", "icmp ne"));
    assert!(unchecked.status != 0 && unchecked.err.contains("alias"), "{}", unchecked.err);
}

/// LLVM has been over the nests first, and afterwards trusts every scope and flag.
#[test]
#[ignore = "needs clang 19 and 22"]
fn the_launcher_jams_the_same_nests() {
    check_each(&["clang-19", "clang-22"], |clang| {
        let folder = tempfile::tempdir().unwrap();
        let program = folder.path().join("nests");
        let [(_, expected), (messages, output)] = ["-O0", "-O2"].map(|level| {
            let flags = ["--report-hints", clang, level, "-ffp-contract=off", SOURCE, "-lm", "-o"];
            let compiled = run(cc_command().args(flags).arg(&program), "");
            assert_eq!(compiled.status, 0, "{}", compiled.err);
            (compiled.err, run(&mut Command::new(&program), "").success())
        });
        check_verdicts(&messages);
        assert_eq!(results(&output), results(&expected));
        Ok(())
    });
}

/// `SEEDS=0:5000` runs more.
#[test]
#[ignore = "needs clang and LLVM 22"]
fn random_nests_over_pointers_keep_their_checksums() {
    let seeds = seeds(0..150);
    check_each(&seeds.chunks(50).collect::<Vec<_>>(), |seeds| {
        let flags = ["-xc++", "-O2", "-fno-strict-aliasing", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm"];
        let source = llvm("clang", &[&flags[..], &["-o", "-", "-"]].concat(), pointer_nests::program(seeds)).success();
        let expected = llvm("lli", &["-O0"], &source).success();
        for before in [
            "always-inline",
            "always-inline,function(sroa,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(loop-rotate,licm),indvars)",
        ] {
            let optimized = opt(&["-O2", "--report-hints"], llvm("opt", &["-S", "-passes", before], &source).success());
            let (jammed, messages) = (optimized.err.matches("applied: jammed").count(), optimized.err.clone());
            if optimized.status != 0 || jammed * 5 < seeds.len() {
                return Err(format!("seeds from {}, after {before}: {jammed} are jammed\n{messages}", seeds[0]));
            }
            // LLVM's own optimizer trusts every scope and flag that was kept.
            let trusted = llvm("opt", &["-S", "-passes=early-cse<memssa>,gvn,dse"], &optimized.out).success();
            for output in [&optimized.out, &trusted].map(|ir| llvm("lli", &["-O0"], ir).out) {
                if let Some(line) = expected.lines().find(|&line| !output.lines().any(|it| it == line)) {
                    return Err(format!("after {before}, this seed and checksum are missing: {line}"));
                }
            }
        }
        Ok(())
    });
}
