//! `backedge audit` on facts, against faults that LLVM 16 has and LLVM 22 has mended.

mod support;

use std::process::Command;

use support::{Ran, run};

/// The first load breaks its range, harmlessly. It must lose the range if it is to serve for the second.
const TWO_LOADS: &str = "\
define i32 @f(ptr %p, i1 %narrow) {
  %tight = load i32, ptr %p, !range !{i32 2, i32 6}
  %plain = load i32, ptr %p
  %out = select i1 %narrow, i32 %tight, i32 %plain
  ret i32 %out
}
define void @undefined() {
  unreachable
}
";

fn audit(arguments: &str, input: &str) -> Ran {
    run(Command::new(env!("CARGO_BIN_EXE_backedge")).arg("audit").args(arguments.split(' ')), input)
}

#[track_caller]
fn assert_finds(ran: &Ran, words: &[&str]) {
    assert!(ran.status == 1 && words.iter().all(|words| ran.out.contains(words)), "{}{}", ran.out, ran.err);
}

#[test]
#[ignore = "needs LLVM 16 and 22"]
fn a_miscompile_has_its_pass_its_witness_and_the_counts() {
    let ran = audit("-- opt-16 -passes=sroa,dce,early-cse,simplifycfg", TWO_LOADS);
    let witness = ["input: @f(ptr object1, i1 false)", "after: it returns (i32 poison)", "in @f: %tight = load"];
    assert_finds(&ran, &witness);
    assert_finds(
        &ran,
        &["-:1:1: warning: in function 'f': early-cse changes", "ran 1 function before and after; 1 could not"],
    );
    let ran = audit("--format=json -- opt-16 -passes=early-cse", TWO_LOADS);
    assert_finds(&ran, &["\"kind\": \"miscompile\"", "\"pass\": \"early-cse\"", "\"checked\": 1", "\"unchecked\": 1"]);
    audit("-- opt-22 -O2", TWO_LOADS).success();
}

#[test]
#[ignore = "needs LLVM 16 and 22"]
fn added_facts_turn_plain_ir_into_a_probe() {
    let plain = TWO_LOADS.replace(", !range !{i32 2, i32 6}", "");
    let folder = tempfile::tempdir().unwrap();
    audit("-- opt-16 -passes=early-cse", &plain).success();
    audit("--add-facts -- opt-22 -passes=early-cse", &plain).success();
    let flags = format!("--add-facts --reproducers {} -- opt-16 -passes=dce,early-cse", folder.path().display());
    assert_finds(&audit(&flags, &plain), &["[miscompile]", "with added facts"]);
    let reproducer = std::fs::read_to_string(folder.path().join("001-miscompile-early-cse.ll")).unwrap();
    assert!(reproducer.starts_with("; RUN: opt -S '-passes=function(early-cse"), "{reproducer}");
    assert!(!reproducer.contains("@undefined"), "it is not reduced:\n{reproducer}");
    assert_finds(&audit("-- opt-16 -passes=early-cse", &reproducer), &["[miscompile]"]);
}

#[test]
#[ignore = "needs LLVM 16 and 22"]
fn a_broken_module_is_a_finding_and_a_refused_command_is_not() {
    let source = include_str!("../crates/audit/src/facts/probes/exceptions.ll");
    let ran = audit("-- opt-16 -passes=sroa,loop(loop-deletion),dce", source);
    assert_finds(&ran, &["in function 'dead_invoke': loop-deletion crashes", "[invalid-ir]", "LandingPadInst"]);
    for passes in ["loop(licm)", "no-such-pass"] {
        assert_eq!(audit(&format!("-- opt-22 -passes={passes}"), source).status, 2, "{passes}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn clang_is_checked_on_request() {
    // The inner loop's promise to end spreads to the outer one, which C allows to run for ever.
    let source = "int f(int key, int width) {\n  for (int at = 0;;) {\n    if (at == key) return 1;\n    at = (at + 2) & 7;\n\
                  int j = 0;\n    do j++; while (j < width);\n  }\n}\n";
    let command = "-- clang-22 -O2 -c -xc - -o /dev/null";
    assert!(!audit(command, source).success().contains("before and after"));
    assert_finds(
        &audit(&format!("--facts {command}"), source),
        &["in function 'f': simplifycfg changes", "never ends"],
    );

    let folder = tempfile::tempdir().unwrap();
    let [file, build] = ["f.c", "build"].map(|name| folder.path().join(name));
    std::fs::write(&file, source).and_then(|()| std::fs::create_dir(&build)).unwrap();
    let mut elsewhere = Command::new(env!("CARGO_BIN_EXE_backedge"));
    elsewhere.args(["audit", "--facts", "--", "clang-22", "-O2", "-c"]).arg(&file).current_dir(build);
    assert!(run(&mut elsewhere, "").out.starts_with(&format!("{}:", file.display())));
}

#[test]
#[ignore = "needs LLVM 16"]
fn each_pass_finds_the_faults_of_llvm_16_by_itself() {
    let ran = audit("--each-pass opt-16", "");
    let faults = ["gvn changes", "early-cse changes", "licm changes", "loop-deletion crashes", "[hint-"];
    assert_finds(&ran, &faults);
    assert!(ran.out.contains("miscompile  invalid-ir\n") && !ran.out.contains("\nsroa "), "{}", ran.out);
}
