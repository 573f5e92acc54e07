//! The flags of `backedge opt`, and what it does to files.

mod support;

use std::fs;
use std::process::Command;

use support::{llvm, opt, opt_command, run};

const SOURCE: &str = "define i32 @f(i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  %kept = load i32, ptr %slot
  ret i32 %kept
}
define void @\"../g\"(ptr %p) {
  %slot = alloca i32
  store ptr %slot, ptr %p
  ret void
}
";

#[test]
fn passes_can_be_asked_for_in_all_of_opts_ways() {
    let ways: [&[&str]; 9] = [
        &["-passes=sroa"],
        &["--passes", "mem2reg"],
        &["-p", "function(sroa<preserve-cfg>)", "-j", "2"],
        &["-p=module(function<eager-inv>(sroa,loop(loop-rotate),loop-mssa(licm)),verify)"],
        &["-passes=licm,sroa", "-j1", "-"],
        &["-passes=default<O2>"],
        &["-O1"],
        &["--O2"],
        &["-O3"],
    ];
    ways.iter().for_each(|flags| assert!(opt(flags, SOURCE).success().contains("ret i32 %x"), "{flags:?}"));
}

#[test]
fn a_wrong_command_says_what_is_wrong() {
    for (flag, message) in [
        ("-passes=simplifycgf", "the nearest is 'simplifycfg'"),
        ("-passes=loop(sroa)", "cannot stand inside loop"),
        ("-passes=function(sroa", "lacks a ')'"),
        ("-passes=sroa,,dce", "an empty place"),
        ("-passes=sroa<quickly>", "not an option of 'sroa'"),
        ("-print-after=sora", "the nearest is 'sroa'"),
        ("-verify-eahc", "--verify-each"),
        ("no-such-file.ll", "cannot read no-such-file.ll"),
    ] {
        let ran = opt(&[flag], SOURCE);
        assert!(ran.status == 1 && ran.err.contains(message), "{flag}: {ran:?}");
    }
}

#[test]
fn reports_go_to_standard_error() {
    for (flag, message) in [
        ("-print-before=sroa", "; *** IR Dump Before sroa on f ***\ndefine i32 @f(i32 %x) {\n  %slot = alloca"),
        ("-print-after-all", "; *** IR Dump After dce on f ***\ndefine i32 @f(i32 %x) {\n  ret i32 %x"),
        ("-stats", "1 sroa                 allocas promoted"),
        ("-time-passes", "%  dce\n"),
        ("-opt-bisect-limit=3", "BISECT: running pass (3) sroa on ../g\nBISECT: NOT running pass (4) dce on ../g"),
        ("-pass-remarks-missed=sr.a", "remark: in function '../g': slot stays in memory"),
    ] {
        let ran = opt(&["-passes=sroa,dce", "-disable-output", flag], SOURCE);
        assert!(ran.status == 0 && ran.out.is_empty() && ran.err.contains(message), "{flag}: {ran:?}");
    }
    assert!(opt(&["-passes=sroa", "-opt-bisect-limit=0"], SOURCE).success().contains("ret i32 %kept"));
    assert!(opt(&["-print-passes"], "").success().contains("  repair-loop-hints "));
}

#[test]
fn files_that_passes_write_stay_in_the_current_folder() {
    let folder = tempfile::tempdir().unwrap();
    let flags = ["-passes=sroa,dot-cfg", "-disable-output", "-pass-remarks-output=remarks.yaml"];
    run(opt_command().args(flags).current_dir(&folder), SOURCE).success();
    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    assert!(
        read(".f.dot").starts_with("digraph \"CFG for 'f' function\" {")
            && read("..._g.dot").contains("store ptr %slot")
    );
    assert!(
        read("remarks.yaml")
            .contains("--- !Missed\nPass:            sroa\nName:            AllocaEscapes\nFunction:        '../g'")
    );
}

#[test]
fn an_output_file_is_replaced_whole_or_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.ll");
    let name = path.to_str().unwrap();
    fs::write(&path, SOURCE).unwrap();
    assert_eq!(opt(&["-o", name], format!("{SOURCE}define void @h() {{ ret i8 0 }}")).status, 1);
    assert_eq!(fs::read_to_string(&path).unwrap(), SOURCE);
    opt(&["-passes=sroa", name, "-o", name], "").success();
    assert!(fs::read_to_string(&path).unwrap().contains("ret i32 %x"));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn text_that_was_written_before_a_late_error_is_never_seen() {
    let folder = tempfile::tempdir().unwrap();
    let [input, output] = ["in.ll", "out.ll"].map(|name| folder.path().join(name).to_str().unwrap().to_owned());
    let function = |n| format!("define i32 @f{n}(i32 %x) {{ ; {:200}\n  ret i32 %x\n}}\n", "");
    let table = "@table = constant ptr blockaddress(@last, %7)\n";
    let head = format!("{table}{}", (0..8000).map(function).collect::<String>());
    let last = |result| format!("{head}define void @last() {{\n  br label %7\n7:\n  ret {result}\n}}\n");

    fs::write(&input, last("void")).unwrap();
    opt(&["-j3", &input, "-o", &output], "").success();
    let whole = fs::read_to_string(&output).unwrap();
    assert!(whole.contains("blockaddress(@last, %1)") && whole == opt(&["-j1"], last("void")).success());

    fs::write(&input, last("i8 0")).unwrap();
    assert_eq!(opt(&["-j3", &input, "-o", &output], "").status, 1);
    assert!(fs::read_to_string(&output).unwrap() == whole && fs::read_dir(&folder).unwrap().count() == 2);
    let piped = opt(&["-j3", &input], "");
    assert_eq!((piped.status, piped.out.len()), (1, 0));
}

#[test]
#[cfg(target_os = "linux")]
fn devices_are_written_to_and_not_replaced() {
    assert_eq!(opt(&["-o", "/dev/null"], SOURCE).success(), "");
    assert!(opt(&["-o", "/dev/stdout"], SOURCE).success().contains("define i32 @f"));
    let full = opt(&["-o", "/dev/full"], SOURCE);
    assert!(full.status == 1 && full.err.contains("cannot write /dev/full"), "{full:?}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_stream_by_another_name_keeps_its_place_in_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let script =
        r#"cat > in.ll; ("$0" opt -S in.ll -o /dev/stdout; "$0" opt -S in.ll -o /dev/fd/2; echo end) > log 2>&1"#;
    run(Command::new("sh").args(["-ec", script, env!("CARGO_BIN_EXE_backedge")]).current_dir(&folder), SOURCE)
        .success();
    let (log, text) = (fs::read_to_string(folder.path().join("log")).unwrap(), opt(&["-o", "-"], SOURCE).success());
    assert_eq!(log.matches("define").count(), 2 * text.matches("define").count());
    assert!(log.ends_with("\nend\n") && !log.starts_with("end"), "{log}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_redirected_log_and_a_dangling_link_survive() {
    let folder = tempfile::tempdir().unwrap();
    let script = r#"cat > in.ll; (echo before >&2; "$0" opt -S in.ll -o /dev/stderr; echo after >&2) 2>> log
        ln -s made.ll link.ll; "$0" opt -S in.ll -o link.ll; ln -s loop loop; ! "$0" opt -S in.ll -o loop"#;
    let ran =
        run(Command::new("sh").args(["-ec", script, env!("CARGO_BIN_EXE_backedge")]).current_dir(&folder), SOURCE);
    assert!(ran.status == 0 && ran.err.contains("cannot write loop"), "{ran:?}");
    let [log, made] = ["log", "made.ll"].map(|name| fs::read_to_string(folder.path().join(name)).unwrap());
    assert_eq!(log, format!("before\n{made}after\n"));
    assert!(made.contains("define") && folder.path().join("link.ll").is_symlink());
}

#[test]
fn bitcode_without_llvm_says_what_is_missing() {
    let without_llvm = |flags: &[&str], input: &[u8]| run(opt_command().args(flags).env("PATH", "/nonexistent"), input);
    assert!(without_llvm(&[], SOURCE.as_bytes()).err.contains("needs LLVM's llvm-as"));
    assert!(without_llvm(&["-S"], b"BC\xc0\xde....").err.contains("needs LLVM's llvm-dis"));
}

#[test]
#[ignore = "needs LLVM 16 and 22"]
fn bitcode_comes_back_for_the_llvm_that_wrote_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("module.bc");
    for version in [16, 22] {
        run(Command::new(format!("llvm-as-{version}")).arg("-o").arg(&path), SOURCE).success();
        run(opt_command().args(["-passes=sroa", "-o"]).args([&path, &path]), "").success();
        let text = run(Command::new(format!("llvm-dis-{version}")).arg(&path).args(["-o", "-"]), "").success();
        assert!(llvm("opt", &["-S"], text).success().contains("ret i32 %x"));
    }
}

#[test]
fn a_file_that_cannot_be_written_whole_leaves_nothing_behind() {
    let folder = tempfile::tempdir().unwrap();
    let mut limited = std::process::Command::new("sh");
    limited.args(["-c", "ulimit -f 1; exec \"$0\" opt -S -o out.ll", env!("CARGO_BIN_EXE_backedge")]);
    let ran = run(limited.current_dir(&folder), include_str!("data/every_construct.ll"));
    assert_ne!(ran.status, 0);
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn shells_get_completions_for_every_command() {
    let script =
        run(std::process::Command::new(env!("CARGO_BIN_EXE_backedge")).args(["completions", "bash"]), "").success();
    assert!(["--passes", "--strict", "--max-steps", "--all-loops"].iter().all(|flag| script.contains(flag)));
}
