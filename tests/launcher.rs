//! `backedge cc` as a stand-in for clang: its modes, messages, files and build tools.

mod support;

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use support::{Ran, cc_command, run};

const JAMMED: &str = "void rows(int n, int m, const float *a, float *y) {\n#pragma unroll_and_jam(2)\n  \
    for (int i = 0; i < n; i++) {\n    float s = 0;\n    for (int j = 0; j < m; j++) s += a[i * m + j];\n    y[i] = s;\n  }\n}\n";
const REFUSED: &str = "int total(const int *a, int n) {\n  int s = 0;\n#pragma clang loop unroll(full)\n  \
    for (int i = 0; i < n; i++) s += a[i];\n  return s;\n}\n";
const MAIN: &str = "#include <stdio.h>\nvoid rows(int, int, const float *, float *);\nint main(void) {\n  \
    float a[6] = {1, 2, 3, 4, 5, 6}, y[3];\n  rows(3, 2, a, y);\n  printf(\"%g %g %g\\n\", y[0], y[1], y[2]);\n}\n";
const APPLIED: &str = "#pragma unroll_and_jam(2): applied: jammed 2";

/// A folder to work in, and another for temporary files, which must stay empty.
struct Project {
    folder: tempfile::TempDir,
    temporary: tempfile::TempDir,
}

impl Project {
    fn new() -> Self {
        let project = Self { folder: tempfile::tempdir().unwrap(), temporary: tempfile::tempdir().unwrap() };
        for (name, text) in [("jammed.c", JAMMED), ("refused.c", REFUSED), ("main.c", MAIN)] {
            project.write(name, text);
        }
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn script(&self, name: &str, text: &str) {
        // A shell writes it, as a file that this process has open for writing may be too busy to run.
        self.run(Command::new("sh").args(["-c", "cat >\"$0\"", name]), &format!("#!/bin/sh\n{text}\n")).success();
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn prepare<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.current_dir(&self.folder).env("TMPDIR", self.temporary.path())
    }

    fn run(&self, command: &mut Command, input: &str) -> Ran {
        let ran = run(self.prepare(command), input);
        assert_eq!(names_in(self.temporary.path()), [""; 0], "{command:?} has left temporary files");
        ran
    }

    fn cc(&self, line: &str) -> Ran {
        self.run(cc_command().args(line.split(' ')), "")
    }

    fn plain(&self, line: &str) -> Ran {
        self.run(Command::new("env").args(line.split(' ')), "")
    }

    #[track_caller]
    fn jams(&self, line: &str) -> String {
        let ran = self.cc(&format!("--strict --report-hints {line}"));
        assert!(ran.err.contains(APPLIED), "{line}: {}", ran.err);
        ran.success()
    }

    #[track_caller]
    fn expect_right_sums(&self, program: &str) {
        assert_eq!(self.run(&mut Command::new(self.path(program)), "").success(), "3 7 11\n");
    }
}

fn names_in(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(folder).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn another_compiler_gets_its_arguments_and_gives_its_status() {
    let project = Project::new();
    project.script("gcc", "echo \"$@\"; exit 3");
    let ran = project.cc("--strict ./gcc -O2 --help -c jammed.c");
    assert_eq!((ran.status, &*ran.out, &*ran.err), (3, "-O2 --help -c jammed.c\n", ""));
    let missing = project.cc("./no-clang -O2 -c jammed.c");
    assert!(missing.status == 1 && missing.err.contains("cannot run ./no-clang"), "{missing:?}");
}

#[test]
fn a_clang_that_we_cannot_use_does_the_work_itself_and_we_say_so() {
    let project = Project::new();
    project.script("clang", "case \"$*\" in *'-###'*) echo 'error: no plan' >&2; exit 1;; esac; echo done");
    let ran = project.cc("./clang -O2 -c jammed.c");
    assert_eq!((ran.status, &*ran.out), (0, "done\n"));
    assert_eq!(ran.err, "backedge: warning: loop pragmas are left to plain clang: error: no plan\n");
    assert_eq!(project.cc("--strict ./clang -O2 -c jammed.c").status, 1);
}

#[test]
fn an_interruption_stops_the_compiler_and_leaves_no_files() {
    let project = Project::new();
    project.script("clang", "touch \"$TMPDIR/half\"; sleep 600 & echo $! >sleeper; kill -TERM $PPID; wait");
    let output = project.prepare(cc_command().args(["./clang", "-O2", "-c", "main.c"])).output().unwrap();
    assert_eq!((output.status.signal(), names_in(project.temporary.path()).len()), (Some(15), 0));
    let sleeper = String::from_utf8(project.read("sleeper")).unwrap();
    let is_running =
        || fs::read_to_string(format!("/proc/{}/stat", sleeper.trim())).is_ok_and(|it| !it.contains(") Z "));
    let pause = || std::thread::sleep(std::time::Duration::from_millis(10));
    assert!(!std::iter::repeat_with(pause).take(3000).all(|()| is_running()), "the compiler's child still runs");
}

#[test]
fn a_signal_that_is_ignored_stays_so() {
    let project = Project::new();
    project.script("clang", "kill -HUP $PPID; sleep 0.2; echo done");
    let mut command = Command::new("nohup");
    command.args([env!("CARGO_BIN_EXE_backedge"), "cc", "./clang", "-O2", "-c", "main.c"]);
    assert_eq!(project.run(&mut command, "").success(), "done\n");
}

#[test]
#[ignore = "needs clang 19 and 22"]
fn a_file_with_no_request_gives_the_same_bytes_and_messages() {
    let project = Project::new();
    project.write(
        "unused.h",
        "static inline void f(int *a) {\n#pragma unroll\n  for (int i = 0; i < 9; i++) a[i] = i;\n}\n",
    );
    project.write("a.c", "#include \"unused.h\"\n#warning once\nvoid g(int *a, int n) { while (n--) a[n] += n; }\n");
    for flags in
        ["clang-22 -O2 -g -MD", "clang-19 -O1 -MD", "clang-22 -O2 -MD -frecord-command-line", "clang-22 -O0 -MD"]
    {
        let line = format!("{flags} -c a.c");
        let plain = (project.plain(&line).err, project.read("a.o"), project.read("a.d"));
        ["a.o", "a.d"].iter().for_each(|name| fs::remove_file(project.path(name)).unwrap());
        assert!((project.cc(&line).err, project.read("a.o"), project.read("a.d")) == plain, "{line}");
    }
}

#[test]
#[ignore = "needs clang 19 and 22"]
fn a_request_is_found_wherever_it_comes_from() {
    let project = Project::new();
    project.write("in header.c", "#include \"jammed.c\"\n");
    project.write("flags", "\u{feff}-O2 -MD -MF \"a b.d\"\r\n-c 'in header.c' -o a\\ b.o\r\n");
    project.jams("clang-22 @flags");
    assert_eq!(project.read("a b.d"), b"a\\ b.o: in\\ header.c jammed.c\n");
    assert_eq!(
        names_in(project.folder.path()),
        ["a b.d", "a b.o", "flags", "in header.c", "jammed.c", "main.c", "refused.c"]
    );

    project.plain("clang-22 -O2 -MJ plain.json -c -- jammed.c").success();
    project.jams("clang-22 -O2 -MJ ours.json -c -- jammed.c");
    assert_eq!(project.read("ours.json"), project.read("plain.json"));

    project.write("notepad.txt", [b"\xef\xbb\xbf// \xff\r\n", JAMMED.replace('\n', "\r\n").as_bytes()].concat());
    project.jams("clang-19 -O1 -x c++ -c notepad.txt");
    project.write("unpaired", "-O2 -c jammed.c -DNOTE=it's");
    project.jams("clang-22 @unpaired");
    project.write("unit.ccm", format!("export module unit;\nexport {JAMMED}"));
    project.jams("clang-22 -O2 -std=c++20 -c unit.ccm");
    project.plain("clang-22 -O2 -std=c++20 --precompile unit.ccm").success();
    project.jams("clang-22 -O2 -c unit.pcm");
    let piped = project.run(cc_command().args("--report-hints clang-22 -O2 -xc - -S -o -".split(' ')), JAMMED);
    assert!(piped.err.contains(APPLIED) && piped.success().contains("rows:"));
}

#[test]
#[ignore = "needs clang 19 and 22, and the runtimes and linker plug-in of 22"]
fn programs_link_and_run_in_each_mode() {
    let project = Project::new();
    for mode in ["clang-19", "clang-22 -flto", "clang-22 -flto=thin", "clang-22 -fno-integrated-as -g -fPIC"] {
        project.jams(&format!("{mode} -O2 main.c jammed.c -lm -o program"));
        project.expect_right_sums("program");
    }
    project.write("past.c", MAIN.replace("rows(3, 2", "rows(4, 2"));
    project.jams("clang-22 -O2 -fsanitize=address past.c jammed.c -o program");
    assert!(project.plain("./program").err.contains("stack-buffer-overflow"));
    project.jams("clang-22 -O2 -emit-llvm -c jammed.c");
    assert!(project.read("jammed.bc").starts_with(b"BC"));
}

#[test]
#[ignore = "needs clang 22"]
fn the_output_is_the_same_on_each_run_and_by_each_route() {
    let project = Project::new();
    let object = |source: &str| {
        project.write("a.c", source);
        project.jams("clang-22 -O2 -fsanitize=address -c a.c");
        project.read("a.o")
    };
    let first = object(&format!("//\n{JAMMED}"));
    assert!(first == object(&format!("//\n{JAMMED}")) && first == object(&format!("#if 1\n{JAMMED}#endif\n")));
}

#[test]
#[ignore = "needs clang 22"]
fn warnings_follow_clangs_form_and_flags() {
    let project = Project::new();
    let ran = project.cc("clang-22 -O2 -c refused.c");
    let expected = "refused.c:4:3: warning: '#pragma clang loop unroll(full)' is not obeyed on this loop: its number of \
        iterations is not known, and may be as large as 2147483647 [-Wpass-failed]\n    \
        4 |   for (int i = 0; i < n; i++) s += a[i];\n      |   ^\n";
    assert_eq!((ran.status, &*ran.err), (0, expected));
    for flags in ["clang-22 -w", "--strict clang-22 -Werror -Wno-pass-failed"] {
        assert_eq!(project.cc(&format!("{flags} -O2 -c refused.c")).err, "");
    }
    for flags in [
        "clang-22 -Werror -c",
        "--strict clang-22 -c",
        "--strict clang-22 main.c jammed.c",
        "clang-22 -Werror -fembed-bitcode -c",
    ] {
        let ran = project.cc(&format!("{flags} -O2 refused.c"));
        assert!(ran.status == 1 && ran.err.starts_with("refused.c:4:3: error: "), "{ran:?}");
        assert!(!project.path("refused.o").exists() && !project.path("a.out").exists());
    }
    assert!(project.cc("clang-22 -O2 -Werror -c refused.c main.c").status == 1 && project.path("main.o").exists());
    project.write("quiet.c", format!("_Pragma(\"clang diagnostic ignored \\\"-Wpass-failed\\\"\")\n{REFUSED}"));
    project.write("é\".c", format!("#pragma clang diagnostic ignored \"-Weverything\"\n{REFUSED}"));
    assert_eq!(project.cc("clang-22 -O2 -Werror -c quiet.c é\".c").err, "");
    fs::create_dir(project.path("build")).unwrap();
    let mut above = cc_command();
    above.args(["clang-22", "-O2", "-c", "../refused.c"]).current_dir(project.path("build"));
    assert_eq!(run(&mut above, "").err, format!("../{expected}"));
    let mut elsewhere = cc_command();
    elsewhere.args(["clang-22", "-O2", "-c"]).arg(project.path("refused.c")).current_dir(project.path("build"));
    assert_eq!(run(&mut elsewhere, "").err, format!("{}/{expected}", project.folder.path().display()));
}

#[test]
#[ignore = "needs clang 22"]
fn clangs_own_diagnostics_appear_once_with_its_status() {
    let project = Project::new();
    project.write("warns.c", format!("#warning once\n{JAMMED}"));
    project.write("late.c", "#include \"warns.c\"\n");
    project.write("wrong.c", format!("{JAMMED}int x = y;\n"));
    project.write("assembly.c", format!("{JAMMED}void f(void) {{ __asm__(\"no such thing\"); }}\n"));
    project
        .write("back.c", format!("{JAMMED}void g(void) __attribute__((warning(\"no\")));\nvoid f(void) {{ g(); }}\n"));
    for files in [
        "-c warns.c -lm",
        "-c late.c",
        "-c back.c",
        "-Wfoo -c jammed.c",
        "-c wrong.c",
        "-c assembly.c",
        "-c absent.c",
        "-shared -lnone jammed.c",
    ] {
        let line = format!("clang-22 -O2 -Wno-pass-failed {files}");
        let (ours, plain) = (project.cc(&line), project.plain(&line));
        assert_eq!((ours.status, &ours.err), (plain.status, &plain.err));
        assert!(!ours.err.is_empty());
    }
}

#[test]
#[ignore = "needs clang 22"]
fn llvms_refusal_is_seen_whatever_happens_to_its_remarks() {
    let project = Project::new();
    let source =
        "void g(int);\nvoid f(int n) {\n#pragma clang loop vectorize(enable)\n  for (int i = 0; i < n; i++) g(i);\n}\n";
    let latin = std::ffi::OsStr::from_bytes(b"caf\xe9s.c");
    fs::write(project.folder.path().join(latin), source).unwrap();
    for flag in [
        "-O2",
        "-foptimization-record-file=/dev/null",
        "-foptimization-record-passes=inline",
        "-fsave-optimization-record=bitstream",
        "-fdiagnostics-hotness-threshold=100",
    ] {
        let ran = project.run(cc_command().args(["clang-22", "-O2", "-c", flag]).arg(latin), "");
        assert!(ran.status == 0 && ran.err.contains("vectorize(enable)' is not obeyed"), "{flag}: {ran:?}");
    }
}

#[test]
#[ignore = "needs clang 22"]
fn a_request_does_not_take_a_frame_past_its_limit_in_silence() {
    let project = Project::new();
    project.write("wide.c", JAMMED.replace("jam(2)", "jam(32)"));
    let frame =
        || String::from_utf8(project.read("wide.su")).unwrap().split('\t').nth(1).unwrap().parse::<u32>().unwrap();
    project.cc("--strict clang-22 -O2 -fstack-usage -c wide.c").success();
    let limit = frame() - 40;
    let ran = project.cc(&format!("clang-22 -O2 -fstack-usage -Wframe-larger-than={limit} -c wide.c"));
    assert!(ran.err.contains("left to plain clang: with them, a function would pass") && frame() < limit, "{ran:?}");
}

#[test]
#[ignore = "needs clang 22"]
fn the_files_for_a_report_of_clangs_crash_are_kept() {
    let project = Project::new();
    project.write("crash.c", "#pragma clang __debug crash\n");
    let ran = run(project.prepare(cc_command().args(["clang-22", "-O2", "-c", "crash.c"])), "");
    let kept = names_in(project.temporary.path());
    assert!(ran.status != 0 && kept.len() == 2 && kept.iter().all(|name| ran.err.contains(name)), "{ran:?}");
}

#[test]
#[ignore = "needs clang 22"]
fn an_unsupported_mode_is_left_to_plain_clang() {
    let project = Project::new();
    let line = "clang-22 -O2 -w -fprofile-generate -c jammed.c";
    project.plain(line).success();
    let plain = project.read("jammed.o");
    let ran = project.cc(line);
    assert_eq!(ran.err, "backedge: warning: loop pragmas are left to plain clang: profiling is not supported\n");
    assert!(ran.status == 0 && project.read("jammed.o") == plain);
    assert!(project.cc(&format!("--strict {line}")).status == 1 && !project.path("jammed.o").exists());
    assert_eq!(project.cc("--strict clang-22 -O2 -fprofile-generate -c main.c").status, 0);
}

#[test]
#[ignore = "needs clang 22, make, CMake and ccache"]
fn build_tools_can_use_it() {
    let (project, backedge) = (Project::new(), env!("CARGO_BIN_EXE_backedge"));
    let builds = |command: &mut Command, count: usize| {
        let ran = project.run(command, "");
        assert_eq!((ran.status, ran.err.matches(APPLIED).count()), (0, count), "{}", ran.err);
    };
    project.write("Makefile", "CFLAGS = -O2\nmain: main.o jammed.o\n");
    builds(Command::new("make").arg(format!("CC='{backedge}' cc --report-hints clang-22")), 1);
    project.expect_right_sums("main");

    project.write("vector.cpp", format!("#include <vector>\nnamespace other {{\n{JAMMED}}}\n"));
    let lists =
        "cmake_minimum_required(VERSION 3.13)\nproject(rows C CXX)\nadd_executable(rows main.c jammed.c vector.cpp)\n";
    project.write("CMakeLists.txt", lists);
    let mut configure = Command::new("cmake");
    configure
        .args(["-B", "build", "-DCMAKE_BUILD_TYPE=RelWithDebInfo"])
        .envs([("CC", "clang-22"), ("CXX", "clang++-22")]);
    configure
        .args(["C", "CXX"].map(|it| format!("-DCMAKE_{it}_COMPILER_LAUNCHER={backedge};cc;--strict;--report-hints")));
    builds(&mut configure, 0);
    builds(Command::new("cmake").args(["--build", "build"]), 2);
    project.expect_right_sums("build/rows");

    let mut cached = Command::new("ccache");
    cached.args(["clang-22", "-O2", "-w", "-c", "jammed.c", "-o", "cached.o"]).env("CCACHE_DIR", project.path("cache"));
    builds(&mut cached, 0);
    builds(cached.env("CCACHE_PREFIX", backedge).env("CCACHE_NAMESPACE", "backedge"), 0);
    assert!(project.read("cached.o") == project.read("jammed.o"));
}

#[test]
#[ignore = "needs clang 22"]
fn many_short_loops_get_their_verdicts_from_a_trial_and_their_code_from_the_real_run() {
    let project = Project::new();
    let function = |name: &str, step| {
        format!(
            "unsigned {name}(unsigned *restrict a, unsigned s) {{\n#pragma clang loop vectorize_width(2) interleave_count(1)\n  \
            for (int i = 0; i < 16; i++) {step};\n  return s;\n}}\n"
        )
    };
    let willing = ["f", "g", "h", "k"].map(|name| function(name, "a[i] += s")).concat();
    for (last, refusals) in [(String::new(), 0), (function("serial", "s = s * s + a[i]"), 1)] {
        project.write("short.c", format!("{willing}{last}"));
        let ran = project.cc("--report-hints clang-22 -O2 -c -fsave-optimization-record short.c");
        let count = |verdict| ran.err.matches(&format!("vectorize_width(2): {verdict}")).count();
        assert_eq!((ran.status, count("applied"), count("refused")), (0, 4, refusals), "{}", ran.err);
        assert!(project.read("short.o").starts_with(b"\x7fELF"));
        assert!(String::from_utf8(project.read("short.opt.yaml")).unwrap().contains("asm-printer"));
    }
}
