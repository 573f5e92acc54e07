//! `backedge cc` as a stand-in for clang: its modes, messages, files and build tools.

mod support;

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use support::project::{APPLIED, JAMMED, MAIN, Project, REFUSED, names_in};
use support::{cc_command, run};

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
    project.write("wide", "\u{feff}-O2 -c jammed.c".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    project.jams("clang-22 @wide");
    project.write("fast.cfg", "-O2");
    project.jams("clang-22 --config=./fast.cfg -c jammed.c");
    let mut overridden = cc_command();
    overridden.args("--report-hints clang-22 -O0 -c jammed.c".split(' ')).env("CCC_OVERRIDE_OPTIONS", "#+-O2");
    assert!(project.run(&mut overridden, "").err.contains(APPLIED));
    let from_pipe = project.run(cc_command().args(["--report-hints", "clang-22", "@/dev/stdin"]), "-O2 -c jammed.c");
    assert!(from_pipe.err.starts_with("hint: jammed.c:3:3: "), "{from_pipe:?}");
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
        iterations is not known at compile time; give a count, as in '#pragma unroll 8' [-Wpass-failed]\n    \
        4 |   for (int i = 0; i < n; i++) s += a[i];\n      |   ^\n1 warning generated.\n";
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
    let for_editors = project.cc("clang-22 -O2 -fdiagnostics-format=msvc -c refused.c").err;
    assert!(for_editors.starts_with("refused.c(4,3): warning: '#pragma"), "{for_editors}");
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
