//! `backedge audit` on loop hints, against real compilers.

mod support;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use support::{Ran, check_each, run};
use tempfile::TempDir;

/// simplifycfg turns the latch into a switch, and drops its `!llvm.loop`. The loop's header is on line 4.
const LOSES: &str = r#"define void @scan(ptr %start) {
entry:
  br label %loop
loop:
  %p = phi ptr [ %start, %entry ], [ %next, %loop ]
  %c = load i32, ptr %p
  store i32 0, ptr %p
  %next = getelementptr i32, ptr %p, i64 1
  %a = icmp ne i32 %c, 0
  %b = icmp ne i32 %c, 10
  %d = icmp ne i32 %c, 59
  %ab = and i1 %a, %b
  %go = and i1 %ab, %d
  br i1 %go, label %loop, label %done, !llvm.loop !0
done:
  ret void
}
define i32 @bystander(i32 %x) {
  ret i32 %x
}
!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.count", i32 4}
"#;

const LOSES_IN_C: &str = "int scan(int *a) {\n  int s = 0, c;\n#pragma unroll 4\n  \
                          do s = s * 31 + (c = *a++); while (c != 0 && c != 10 && c != 59);\n  return s;\n}\n";

fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

fn audit_with(folder: &Path, words: &[&str], input: &str) -> Ran {
    run(Command::new(env!("CARGO_BIN_EXE_backedge")).current_dir(folder).arg("audit").args(words), input)
}

fn audit(folder: impl AsRef<Path>, line: &str) -> Ran {
    audit_with(folder.as_ref(), &line.split_whitespace().collect::<Vec<_>>(), "")
}

#[track_caller]
fn findings(ran: &Ran) -> Vec<Value> {
    let report: Value = serde_json::from_str(&ran.out).unwrap_or_else(|_| panic!("{ran:?}"));
    assert_eq!(report["version"], 1);
    report["findings"].as_array().unwrap().clone()
}

#[test]
#[ignore = "needs clang-22"]
fn finds_what_the_sources_say_and_nothing_else() {
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data");
    check_each(&[("audit.c", "-g0"), ("audit.c", "-g"), ("audit.cpp", "-g0")], |(file, debug)| {
        let source = fs::read_to_string(data.join(file)).unwrap();
        let expected =
            source.lines().zip(1..).filter_map(|(it, line)| Some(format!("{line} {}", it.split_once("// FINDS ")?.1)));
        let ran = audit(&data, &format!("--format=json -- clang-22 -O2 {debug} -Werror -c {file}"));
        let describe = |it: &Value| format!("{} {} {}", it["line"], it["kind"], it["pass"]).replace('"', "");
        let is_right = findings(&ran).iter().map(describe).eq(expected) && !ran.out.contains("not confirmed");
        if is_right && ran.status == 1 { Ok(()) } else { Err(format!("{file} {debug}:\n{}", ran.out)) }
    });
}

#[test]
#[ignore = "needs clang-22"]
fn shows_the_source_and_writes_none_of_the_commands_files() {
    let folder = folder_with(&[("scan.c", LOSES_IN_C)]);
    let ran =
        audit(&folder, "-- clang-22 -O2 -MD -save-temps -fsave-optimization-record -gsplit-dwarf -g scan.c -o scan");
    assert!(
        ran.out.starts_with("scan.c:4:3: warning: in function 'scan': '#pragma unroll 4' is lost in simplifycfg"),
        "{ran:?}"
    );
    assert!(ran.out.contains("\n    4 |   do s = "), "{ran:?}");
    assert_eq!((ran.status, fs::read_dir(&folder).unwrap().count()), (1, 1));
}

#[test]
#[ignore = "needs clang-22"]
fn sees_through_launchers_and_leaves_the_entry_of_a_database() {
    let folder = folder_with(&[("scan.c", LOSES_IN_C), ("scan.json", "{}"), ("flags", "-MJ scan.json")]);
    for start in
        ["backedge clang-22 -MJ scan.json", "ccache backedge cc --strict clang-22 @flags", "clang-22 -fembed-bitcode"]
    {
        let ran = audit(&folder, &format!("-- {start} -O2 -c scan.c"));
        assert!(ran.status == 1 && ran.out.contains("is lost in simplifycfg"), "{ran:?}");
        assert_eq!(fs::read(folder.path().join("scan.json")).unwrap(), b"{}");
    }
}

#[test]
#[ignore = "needs clang-22"]
fn the_ban_on_unrolling_at_o1_is_no_pragma() {
    for (pragma, status) in [("", 0), ("#pragma nounroll", 1)] {
        let folder = folder_with(&[("scan.c", &LOSES_IN_C.replace("#pragma unroll 4", pragma))]);
        assert_eq!(audit(&folder, "-- clang-22 -O1 -c scan.c").status, status);
    }
}

#[test]
#[ignore = "needs opt-16 and opt-22"]
fn audits_each_opt_from_a_file_or_a_pipe() {
    let folder = folder_with(&[("in.ll", LOSES)]);
    for (opt, input) in [("opt-16", "in.ll"), ("opt-22", "in.ll"), ("opt-22", "-")] {
        let ran = audit_with(
            folder.path(),
            &["--format=json", "--", opt, "-passes=sroa,simplifycfg", input, "-o", "out"],
            LOSES,
        );
        let expected = json!({
            "kind": "hint-lost", "pass": "simplifycfg", "function": "scan", "file": input, "line": 4,
            "hint": "#pragma unroll 4",
            "message": "'#pragma unroll 4' is lost in simplifycfg: the loop's latch has no !llvm.loop",
        });
        assert_eq!((findings(&ran), ran.status), (vec![expected], 1));
    }
    assert!(!folder.path().join("out").exists());
    assert_eq!(audit(&folder, "-- opt-22 -passes=sroa in.ll").status, 0);
}

#[test]
#[ignore = "needs opt-22"]
fn all_loops_stamps_a_loop_without_a_hint_and_ends_with_a_table() {
    let folder = folder_with(&[("in.ll", &LOSES.replace(", !llvm.loop !0", ""))]);
    assert_eq!(audit(&folder, "-- opt-22 -passes=simplifycfg in.ll").status, 0);
    let ran = audit(&folder, "--all-loops -- opt-22 -passes=simplifycfg in.ll");
    assert!(ran.out.ends_with("pass         hint-lost\nsimplifycfg          1\n"), "{ran:?}");
}

#[test]
#[ignore = "needs opt-22"]
fn a_stamp_that_the_vectorizer_keeps_is_no_finding() {
    let source = "define void @f(ptr %a, i64 %n) {\nentry:\n  br label %loop\nloop:\n  \
                  %i = phi i64 [ 0, %entry ], [ %next, %loop ]\n  %p = getelementptr i32, ptr %a, i64 %i\n  \
                  store i32 1, ptr %p\n  %next = add i64 %i, 1\n  %more = icmp ne i64 %next, %n\n  \
                  br i1 %more, label %loop, label %done\ndone:\n  ret void\n}\n";
    let command = "--all-loops -- opt-22 -passes=loop-vectorize -force-vector-width=4 in.ll";
    let ran = audit(folder_with(&[("in.ll", source)]), command);
    assert!(ran.status == 0 && ran.out.contains("1 loop"), "{ran:?}");

    // Nor is it one in a function that is followed pass by pass for another loop's sake.
    let second = "done:\n  br label %again\nagain:\n  %v = load volatile i1, ptr %a\n  \
                  br i1 %v, label %again, label %end, !llvm.loop !0\nend:\n  ret void\n}\n\
                  !0 = distinct !{!0, !1}\n!1 = !{!\"llvm.loop.unroll.disable\"}\n";
    let ran = audit(folder_with(&[("in.ll", &source.replace("done:\n  ret void\n}\n", second))]), command);
    assert!(ran.status == 0 && ran.out.contains("2 loops"), "{ran:?}");
}

#[test]
#[ignore = "needs opt-16"]
fn unrolling_that_llvm_16_reports_without_a_place_is_no_finding() {
    let source = "define void @f(ptr %a, i64 %n) {\nentry:\n  br label %loop\nloop:\n  \
                  %i = phi i64 [ 0, %entry ], [ %next, %loop ]\n  store volatile i64 %i, ptr %a\n  \
                  %next = add i64 %i, 1\n  %more = icmp ne i64 %next, %n\n  \
                  br i1 %more, label %loop, label %done, !llvm.loop !0\ndone:\n  ret void\n}\n\
                  !0 = distinct !{!0, !1}\n!1 = !{!\"llvm.loop.unroll.count\", i32 4}\n";
    audit(folder_with(&[("in.ll", source)]), "-- opt-16 -passes=loop-unroll in.ll").success();
}

#[test]
#[ignore = "needs opt-22"]
fn an_outer_loop_that_is_vectorized_without_a_place_is_no_finding() {
    let line =
        "--only=hint-ignored -- opt-22 -passes=loop-vectorize tests/data/llvm_faults/vectorize_outer_volatile.ll";
    assert_eq!(audit(".", line).status, 1);
    audit(".", &format!("{line} -enable-vplan-native-path -force-vector-width=4")).success();
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_hint_that_comes_back_is_no_finding() {
    // Only one of two latches has the hint, until loop-simplify merges them.
    let source = "declare i1 @g()\ndefine void @f() {\nentry:\n  br label %loop\nloop:\n  %a = call i1 @g()\n  \
                  br i1 %a, label %loop, label %second\nsecond:\n  %b = call i1 @g()\n  \
                  br i1 %b, label %loop, label %done, !llvm.loop !0\ndone:\n  ret void\n}\n\
                  !0 = distinct !{!0, !1}\n!1 = !{!\"llvm.loop.unroll.disable\"}\n";
    let folder = folder_with(&[("in.ll", source)]);
    let statuses =
        ["sroa", "sroa,loop-simplify"].map(|it| audit(&folder, &format!("-- opt-22 -passes={it} in.ll")).status);
    assert_eq!(statuses, [1, 0]);
}

#[test]
#[ignore = "needs opt-22"]
fn hostile_names_stay_text() {
    let hostile = LOSES.replace("@scan", r#"@"<script>a,b\22\1B[0m</script>""#).replace("%loop", r#"%"<img src=x>""#);
    let hostile = hostile.replace("\nloop:", "\n\"<img src=x>\":").replace("%next", r#"%"</pre><b>""#);
    let folder = folder_with(&[("<i> x.ll", &hostile)]);
    let command = ["--", "opt-22", "-passes=simplifycfg", "<i> x.ll"];
    let ran = audit_with(folder.path(), &[&["--html", "page.html"], &command[..]].concat(), "");
    let page = fs::read_to_string(folder.path().join("page.html")).unwrap();
    assert!(ran.status == 1 && !ran.out.contains('\x1b'), "{ran:?}");
    assert!(["<script", "<img", "<b>", "<i>", "://"].iter().all(|markup| !page.contains(markup)), "{page}");
    assert!(
        ["&lt;script&gt;", "Before simplifycfg", "latch without it", "<del>"].iter().all(|it| page.contains(it)),
        "{page}"
    );

    let sarif = audit_with(folder.path(), &[&["--format=sarif"], &command[..]].concat(), "");
    let sarif: Value = serde_json::from_str(&sarif.out).unwrap();
    let location = &sarif["runs"][0]["results"][0]["locations"][0];
    assert_eq!(
        location["physicalLocation"],
        json!({"artifactLocation": {"uri": "%3Ci%3E%20x.ll"}, "region": {"startLine": 4}})
    );
    assert_eq!(location["logicalLocations"][0]["decoratedName"], "<script>a,b\"\x1b[0m</script>");
}

#[test]
#[ignore = "needs opt-22 and llvm-reduce-22"]
fn a_reproducer_is_cut_down_and_shows_the_fault_by_its_run_line() {
    let folder = folder_with(&[("in.ll", LOSES)]);
    let ran = audit(&folder, "--reproducers out -- opt-22 -passes=sroa,simplifycfg in.ll");
    let text = fs::read_to_string(folder.path().join("out/001-hint-lost-simplifycfg.ll"))
        .unwrap_or_else(|_| panic!("{ran:?}"));
    assert!(text.contains("!llvm.loop") && !text.contains("bystander"), "{text}");
    let run_line = text.lines().next().unwrap().replace("; RUN: opt", "opt-22").replace("%s", "-");
    let result = run(Command::new("sh").args(["-c", &run_line]), &text).success();
    assert!(result.contains("switch") && !result.contains("!llvm.loop"), "{result}");
}

#[test]
#[ignore = "needs clang-22"]
fn a_database_is_sharded_and_audited_past_files_that_fail_or_hang() {
    let entry =
        |compiler, file| json!({"directory": ".", "file": file, "command": format!("{compiler} -O2 -c '{file}'")});
    let database = json!([entry("clang-22", "b c.c"), entry("./hangs", "c.c"), entry("clang-22", "a.c")]).to_string();
    let files =
        [("a.c", "int f( {"), ("b c.c", LOSES_IN_C), ("hangs", "#!/bin/sh\nsleep 600\n"), ("db.json", &database)];
    let folder = folder_with(&files);
    fs::set_permissions(folder.path().join("hangs"), fs::Permissions::from_mode(0o755)).unwrap();
    let ran = audit(&folder, "--format=json --timeout 15 --compile-commands db.json");
    assert_eq!((ran.status, findings(&ran).len()), (2, 1));
    assert!(ran.err.contains("a.c:1:8: error: expected") && ran.err.contains("timed out"), "{ran:?}");
    assert_eq!(audit(&folder, "--shard 2/3 --compile-commands db.json").status, 1);
}

#[test]
#[ignore = "needs opt-22 and clang-22"]
fn a_command_that_the_compiler_rejects_is_not_a_clean_audit() {
    let folder = folder_with(&[("in.ll", LOSES), ("empty.ll", ""), ("bad.ll", "define"), ("a.c", "")]);
    let commands = [
        ("opt-22 -passes=nonsense in.ll", "unknown pass name"),
        ("opt-22 -passes=nonsense empty.ll", "unknown pass name"),
        ("opt-22 -passes=sroa bad.ll", "bad.ll:1:7: error"),
        ("opt-22 -passes=sroa missing.ll", "missing.ll"),
        ("clang-22 -c missing.c", "no such file"),
        ("clang-22 -E a.c", "nothing to audit"),
    ];
    for (command, message) in commands {
        let ran = audit(&folder, &format!("-- {command}"));
        assert!(ran.status == 2 && ran.out.is_empty() && ran.err.contains(message), "{command}: {ran:?}");
    }
}

#[test]
fn mistakes_in_the_audits_own_command_exit_with_two() {
    let folder = folder_with(&[("bad.json", "[{")]);
    let lines = [
        ("", "required"),
        ("--shard 3/2 --compile-commands bad.json", "from 1 to N"),
        ("--compile-commands bad.json", "bad.json: EOF"),
        ("-- no-such-compiler a.c", "cannot run no-such-compiler"),
        ("-- true a.c", "neither clang nor opt"),
    ];
    for (line, message) in lines {
        let ran = audit(&folder, line);
        assert!(ran.status == 2 && ran.err.contains(message), "{line}: {ran:?}");
    }
}
