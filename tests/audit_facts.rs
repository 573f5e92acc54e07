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

    let interpret = |module: &str| run(Command::new(env!("CARGO_BIN_EXE_backedge")).args(["run", "-"]), module);
    let optimized = run(Command::new("opt-16").args(["-S", "-passes=early-cse"]), &reproducer).success();
    assert_eq!((interpret(&reproducer).status, interpret(&optimized).status), (0, 125), "{reproducer}");
    assert_eq!(support::llvm("lli", &[], &reproducer).success(), interpret(&reproducer).out);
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

#[test]
#[ignore = "needs LLVM 16"]
fn lit_tests_are_run_by_their_own_lines_and_counted_by_pass() {
    let folder = tempfile::tempdir().unwrap();
    let lines = "; RUN: opt < %s -S \\\n; RUN:   -passes=early-cse -debug-only=early-cse | FileCheck %s\n\
                 ; RUN: sed s/i32.2/i32\\ 3/ %s | opt -passes=dce -o %t\n; RUN: opt -passes='print<loops>' %s\n";
    std::fs::create_dir(folder.path().join("inner")).unwrap();
    std::fs::write(folder.path().join("inner/a.ll"), format!("{lines}{TWO_LOADS}")).unwrap();
    let lit = |flags: &str| audit(&format!("{flags}--lit opt-16 {}", folder.path().display()), "");
    let table = "pass       checked  unchecked  miscompile\nearly-cse        1          1           1\ndce              1          1           0\n";
    assert_finds(
        &lit(""),
        &["a.ll:5:1: warning", "found by the RUN line at", "a.ll:3: 'undefined' was not checked", table],
    );

    let known = folder.path().join("known.json");
    std::fs::write(&known, lit("--format=json ").out).unwrap();
    lit(&format!("--baseline={} ", known.display())).success();
    lit("--only=hint-lost ").success();
    std::fs::write(folder.path().join("b.ll"), "; RUN: opt -passes=no-such-pass %s\n").unwrap();
    assert!(matches!(lit(""), Ran { status: 2, err, .. } if err.contains("b.ll: line 1")));
}

#[test]
#[ignore = "needs LLVM 16"]
fn a_hunt_finds_and_shrinks_a_fault_that_its_seed_does_not_show() {
    let folder = tempfile::tempdir().unwrap();
    let plain = TWO_LOADS.replace(", !range !{i32 2, i32 6}", "");
    let function = plain.split_inclusive("}\n").next().unwrap();
    let copies: String = (0..6).map(|number| function.replace("@f", &format!("@f{number}"))).collect();
    std::fs::write(folder.path().join("a.ll"), format!("; RUN: opt -passes=early-cse %s\n{copies}")).unwrap();
    let ran =
        audit(&format!("--hunt-rounds=32 --reproducers={0}/found --hunt opt-16 {0}", folder.path().display()), "");
    assert_finds(&ran, &["early-cse changes", "found in round"]);
    let found = std::fs::read_dir(folder.path().join("found")).unwrap().flatten().map(|it| it.path());
    let found = found.filter(|it| it.to_string_lossy().ends_with("early-cse.ll")).min().unwrap();
    assert_finds(&audit(&format!("-- opt-16 -passes=early-cse {}", found.display()), ""), &["[miscompile]"]);
}

#[test]
fn a_short_hunt_finds_nothing_in_our_own_passes() {
    let report =
        audit(&format!("--format=json --hunt-rounds=16 --hunt {}", env!("CARGO_BIN_EXE_backedge")), "").success();
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    assert!(report["functions"]["checked"].as_u64() > Some(10), "{report}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn lines_that_debugify_makes_up_are_no_places() {
    let file = "tests/data/llvm_faults/vectorize_falling_nuw.ll";
    let ran = audit(&format!("-- opt-22 -passes=debugify,loop-vectorize -force-vector-width=4 {file}"), "");
    assert!(ran.status == 1 && ran.out.starts_with(file), "{ran:?}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_hunt_reads_a_test_under_the_layout_of_its_target() {
    // With no layout, the load would claim an alignment of 4.
    let test = "; RUN: opt -mtriple=x86_64 -passes=loop-rotate %s\n\
        define i64 @f(ptr %p) {\n  %v = load i64, ptr %p\n  ret i64 %v\n}\n";
    let file = tempfile::NamedTempFile::with_suffix(".ll").unwrap();
    std::fs::write(&file, test).unwrap();
    let ran = audit(&format!("--hunt-rounds=32 --hunt opt-22 {}", file.path().display()), "");
    assert!(ran.status < 2 && ran.out.contains("loop-rotate") && !ran.out.contains("alignment"), "{ran:?}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn each_known_fault_of_llvm_22_is_found_and_is_in_the_manual() {
    let ran = audit("--only=miscompile,invalid-ir --lit opt-22 tests/data/llvm_faults", "");
    for entry in std::fs::read_dir("tests/data/llvm_faults").unwrap().flatten() {
        let name = entry.file_name().into_string().unwrap();
        assert_finds(&ran, &[&format!("found by the RUN line at tests/data/llvm_faults/{name}:1")]);
        assert_eq!(include_str!("../docs/audit-facts.md").matches(&name).count(), 1, "{name}");
    }
}
