//! `backedge check`, as its users call it.

mod support;

use std::process::Command;

use serde_json::{Value, json};
use support::{Ran, run};

const TRIPLE: &str = "define i32 @triple(i32 %x) {\n  %r = mul i32 %x, 3\n  ret i32 %r\n}\n";
const NULL: &str = "define void @null() {\n  store i8 0, ptr null\n  ret void\n}\n";

/// `before.ll` and `after.ll` are in a folder of their own, with `known.json` and afterwards `page.html`.
fn check_with(flags: &str, files: [&str; 3]) -> (Ran, String) {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in ["before.ll", "after.ll", "known.json"].iter().zip(files) {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_backedge"));
    command.args(["check", "before.ll", "after.ll"]).args(flags.split_whitespace()).current_dir(folder.path());
    (run(&mut command, ""), std::fs::read_to_string(folder.path().join("page.html")).unwrap_or_default())
}

fn check(flags: &str, before: &str, after: &str) -> Ran {
    check_with(flags, [before, after, ""]).0
}

fn report(flags: &str, before: &str, after: &str) -> Value {
    serde_json::from_str(&check(&format!("--format=json {flags}"), before, after).out).unwrap()
}

#[test]
fn the_status_tells_a_refinement_from_a_fault_and_from_a_failure() {
    let shifted = TRIPLE.replace("%r = mul i32 %x, 3", "%d = shl i32 %x, 1\n  %r = add i32 %d, %x");
    assert_eq!(check("", TRIPLE, &shifted).success(), "0 findings\nran 1 function before and after\n");
    let wrong = check("", TRIPLE, &TRIPLE.replace("mul", "mul nsw"));
    let words =
        ["after.ll:1:1: warning: in function 'triple'", "input: @triple(i32 ", "after: it returns (i32 poison)"];
    assert!(wrong.status == 1 && words.iter().all(|it| wrong.out.contains(it)), "{wrong:?}");
    for (ran, words) in [
        (check("", TRIPLE, "define"), "after.ll:1:"),
        (check("", NULL, NULL), "no function could be checked"),
        (check("--no-such-flag", TRIPLE, TRIPLE), "--no-such-flag"),
        (check("--baseline=known.json", TRIPLE, TRIPLE), "cannot read the baseline"),
    ] {
        assert!(ran.status == 2 && ran.err.contains(words), "{ran:?}");
    }
}

#[test]
fn what_was_not_checked_is_named_and_can_be_made_to_fail() {
    let never = "define i1 @never(i8 noundef %x) {\n  %a = and i8 %x, 1\n  %c = icmp eq i8 %a, 2\n\
                 br i1 %c, label %dead, label %live\ndead:\n  ret i1 true\nlive:\n  ret i1 false\n}\n";
    let module = [never, NULL].concat();
    let text = check("", &module, &module).success();
    let lines =
        ["'null' was not checked: the source is undefined", "in @null: store i8 0, ptr null", "no input reached %dead"];
    assert!(lines.iter().all(|it| text.contains(it)), "{text}");
    let report = report("", &module, &module);
    assert_eq!(report["functions"], json!({ "checked": 1, "unchecked": 1 }));
    assert_eq!(
        (&report["unchecked"][0]["function"], &report["unreached"][0]["blocks"]),
        (&json!("null"), &json!(["%dead"]))
    );
    assert_eq!(check("--require-checked", &module, &module).status, 2);
    check("--require-checked", never, never).success();
}

#[test]
fn a_run_that_is_cut_short_says_so_and_more_steps_mend_that() {
    let long = "define i32 @long() {\n  br label %l\nl:\n  %i = phi i32 [0, %0], [%n, %l]\n  %n = add i32 %i, 1\n\
                %c = icmp ult i32 %n, 30000\n  br i1 %c, label %l, label %x\nx:\n  ret i32 %n\n}\n";
    let short = report("--max-steps=50000", long, long);
    assert_eq!((&short["cut_short"][0]["steps"], &short["functions"]["checked"]), (&json!(50000), &json!(0)));
    assert_eq!(check("", long, &long.replace("ret i32 %n", "ret i32 %i")).status, 1);
}

#[test]
fn a_main_that_ends_hides_no_other_function() {
    let module = format!("{TRIPLE}define i32 @main() {{\n  ret i32 0\n}}\n");
    assert_eq!(report("", &module, &module.replace("mul", "sub"))["findings"][0]["function"], "triple");
}

#[test]
fn a_baseline_excuses_only_what_it_has_and_kinds_can_be_chosen() {
    let (before, wrong) = (TRIPLE.to_owned() + &TRIPLE.replace("triple", "other"), TRIPLE.replace("mul", "sub"));
    let one = wrong.clone() + &TRIPLE.replace("triple", "other");
    let known = check("--format=json", &before, &one).out;
    let (moved, _) = check_with("--baseline=known.json", [&before, &format!("\n\n{one}"), &known]);
    assert!(moved.success().contains("1 that the baseline has"));
    let (new, _) = check_with("--baseline=known.json", [&before, &before.replace("mul", "sub"), &known]);
    assert!(new.status == 1 && new.out.contains("'other'") && !new.out.contains("'triple'"), "{new:?}");
    check("--only=hint-lost,invalid-ir", TRIPLE, &wrong).success();
    assert_eq!(check("--only=miscompile", TRIPLE, &wrong).status, 1);
}

#[test]
fn the_page_marks_the_fault_draws_the_loop_and_prints_metadata_whole() {
    let before = "define void @f(ptr %p, ptr %q) {\ne:\n  br label %l\nl:\n  store i8 1, ptr %p, !alias.scope !2\n\
                  %v = load i8, ptr %q\n  %c = icmp eq i8 %v, 77\n  br i1 %c, label %l, label %x\nx:\n  ret void\n}\n\
                  !0 = !{!\"domain\"}\n!1 = !{!\"scope\", !0}\n!2 = !{!1}\n";
    let (ran, page) =
        check_with("--html=page.html", [before, &before.replace("ptr %q\n", "ptr %q, !noalias !2\n"), ""]);
    let metadata = "!alias.scope !{!{!&quot;scope&quot;, !{!&quot;domain&quot;}}}";
    let marks = ["<ins class=\"fault\">+  %v = load", "class=\"inside fault\"", "<path class=\"back\"", metadata];
    assert!(ran.status == 1 && marks.iter().all(|it| page.contains(it)), "{page}");
}
