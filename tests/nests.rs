//! Loop nests in C, as clang's front end leaves them, through `-O2`.

mod support;

use support::{llvm, opt};

#[test]
#[ignore = "needs clang and LLVM 22"]
fn nests_are_jammed_where_that_is_legal_and_give_the_same_bits() {
    for debug in ["-g0", "-g"] {
        let flags =
            [debug, "-O2", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-o", "-", "tests/data/nests.c"];
        let source = llvm("clang", &flags, "").success();
        let optimized = opt(&["-O2", "--report-hints"], &source);
        let verdicts: Vec<&str> = optimized.err.lines().filter(|line| line.starts_with("hint:")).collect();
        assert_eq!(verdicts.len(), 10, "{}", optimized.err);
        for verdict in verdicts {
            assert!(
                verdict.contains(if verdict.contains("'jam_") { "applied: jammed 4" } else { "refused" }),
                "{verdict}"
            );
            assert_eq!(verdict.contains("nests.c:"), debug == "-g", "{verdict}");
        }
        assert_eq!(llvm("lli", &["-O0"], optimized.out).success(), llvm("lli", &["-O0"], source).success());
    }
}
