//! The plug-in: how it is built and kept, the tools and modes that load it, and what happens when our side fails.

mod support;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use support::project::{APPLIED, JAMMED, Project, REFUSED, names_in};
use support::{Ran, cc_command, check_each, run, with_shared_cache};

const BACKEDGE: &str = env!("CARGO_BIN_EXE_backedge");

fn plugin(tool: &str) -> String {
    run(with_shared_cache(Command::new(BACKEDGE).args(["plugin", tool])), "").success().trim_end().to_owned()
}

/// A clang of its own, which logs its commands and, when asked for a plug-in, does `build`.
fn fake_clang(project: &Project, build: &str) {
    fs::create_dir_all(project.path("llvm/bin")).unwrap();
    // A script would be taken for a wrapper, which names the real clang by this folder.
    let resources = project.path("llvm/lib/clang/22");
    let cases = format!(
        "-print-resource-dir) echo '{}';; --version) echo clang version 22.1.0;; \
         *plugin.cpp*) echo >>'{}'; {build};; *) echo \"$*\";;",
        resources.display(),
        project.path("builds").display()
    );
    project.script("llvm/bin/clang", &format!("case \"$*\" in {cases} esac"));
}

fn add_headers(project: &Project) {
    fs::create_dir_all(project.path("llvm/include/llvm/Passes")).unwrap();
    project.write("llvm/include/llvm/Passes/PassBuilder.h", "");
}

fn cc_with_cache(project: &Project, cache: &str, line: &str) -> Ran {
    let mut command = cc_command();
    project.prepare(command.args(line.split(' '))).env("XDG_CACHE_HOME", project.path(cache));
    run(&mut command, "")
}

#[test]
fn without_headers_plain_clang_compiles_and_the_package_is_named() {
    let project = Project::new();
    fake_clang(&project, "exit 1");
    let ran = cc_with_cache(&project, "cache", "llvm/bin/clang -O2 -c jammed.c");
    assert_eq!((ran.status, &*ran.out), (0, "-O2 -c jammed.c\n"));
    assert!(ran.err.starts_with("backedge: warning: ") && ran.err.contains("install llvm-22-dev"), "{ran:?}");
    let strict = cc_with_cache(&project, "cache", "--strict llvm/bin/clang -O2 -c jammed.c");
    assert!(strict.status == 1 && strict.err.starts_with("backedge: error: "), "{strict:?}");
    let unoptimized = cc_with_cache(&project, "cache", "--strict llvm/bin/clang -c jammed.c");
    assert_eq!((unoptimized.status, &*unoptimized.err), (0, ""));
}

#[test]
fn a_failed_build_is_reported_each_time_and_tried_once() {
    let project = Project::new();
    fake_clang(&project, "echo 'error: no library' >&2; exit 1");
    add_headers(&project);
    for _ in 0..2 {
        let ran = cc_with_cache(&project, "cache", "llvm/bin/clang -O2 -c jammed.c");
        assert!(ran.status == 0 && ran.err.contains("does not compile") && ran.err.contains("no library"), "{ran:?}");
    }
    assert_eq!(project.read("builds"), b"\n");
}

#[test]
fn many_launchers_build_it_once_and_in_a_private_folder_if_there_is_no_cache() {
    let project = Project::new();
    fake_clang(&project, "sleep 0.3; touch backedge-plugin.so");
    add_headers(&project);
    // No folder can be made below a file, not even by root.
    let compile = || cc_with_cache(&project, "main.c", "--strict llvm/bin/clang -O2 -c jammed.c");
    std::thread::scope(|scope| {
        for launcher in [(); 6].map(|()| scope.spawn(compile)) {
            assert!(launcher.join().unwrap().success().contains("-fpass-plugin=backedge-plugin.so"));
        }
    });
    assert_eq!(project.read("builds"), b"\n");

    let folder = project.temporary.path().join(&names_in(project.temporary.path())[0]);
    fs::set_permissions(folder, fs::Permissions::from_mode(0o777)).unwrap();
    assert!(compile().err.contains("no folder to keep the plug-in in"), "a folder that others can write is used");
}

#[test]
#[ignore = "needs clang 22"]
fn if_the_helper_fails_the_function_stays_as_llvm_had_it() {
    let project = Project::new();
    project.plain("clang-22 -O2 -w -c jammed.c -o plain.o").success();
    let load = format!("-fpass-plugin={}", plugin("clang-22"));
    let edited = |edit| format!("'{BACKEDGE}' \"$@\" | sed -u '/\"replace\"/{edit}'");
    for (helper, limit, complaint) in [
        ("kill -SEGV $$".into(), "60", "its helper has stopped"),
        ("exec sleep 60".into(), "1", "its helper has not answered for 1 s"),
        ("echo '{\"do\":\"dance\"}'; read -r _; read -r _".into(), "60", "unknown command"),
        (edited("s/fadd/fbad/"), "60", "LLVM rejects what backedge has made of the function"),
        (edited("s/ret void/br label %0/"), "60", "LLVM rejects what backedge has made of the function"),
    ] {
        project.script("helper", &helper);
        let mut clang = Command::new("clang-22");
        clang.args(["-O2", &load, "-c", "jammed.c"]).env("BACKEDGE_HELPER", "./helper").env("BACKEDGE_TIMEOUT", limit);
        let ran = project.run(&mut clang, "");
        assert!(ran.status == 0 && ran.err.contains("warning: ") && ran.err.contains(complaint), "{helper}: {ran:?}");
        // A refused jam lets LLVM go on as if there had been no pragma.
        let is_untouched = project.read("jammed.o") == project.read("plain.o");
        project.plain("clang-22 main.c jammed.o -o program").success();
        project.expect_right_sums("program");
        assert!(is_untouched || complaint.contains("rejects"), "{helper}");
    }
}

#[test]
#[ignore = "needs clang 19 and 22"]
fn a_function_comes_back_whole() {
    let print = |words: &[&str]| {
        let project = Project::new();
        project.write("bodies.cpp", include_str!("data/bodies.cpp"));
        let ran =
            project.cc(&format!("--strict --report-hints {} bodies.cpp -fverify-intermediate-code", words.join(" ")));
        assert_eq!(ran.status, 0, "{}", ran.err);
        (ran.err.matches(APPLIED).count(), project.plain("./a.out").success())
    };
    let (_, expected) = print(&["clang++-22", "-O0"]);
    check_each(
        &[["clang++-22", "-O2", "-g"], ["clang++-19", "-O3", "-g"], ["clang++-22", "-Os", "-fPIC"]],
        |setting| {
            let (jams, printed) = print(setting);
            if jams >= 4 && printed == expected { Ok(()) } else { Err(format!("{setting:?}: {jams} jams\n{printed}")) }
        },
    );
}

#[test]
#[ignore = "needs clang 19 and 22"]
fn each_mode_gets_its_jam_and_leaves_other_functions_alone() {
    const BYSTANDER: &str = "int bystander(int *a, int n) {\n  int s = 0;\n  for (;;) {\n    \
        for (int i = 0; i < n; i++) s += a[i] * 3;\n    if (a[s & 1]++) return s;\n  }\n}\n";
    const GPU: &str = "-nogpulib -nogpuinc --cuda-device-only";
    let modes = [
        "-O1",
        "-Oz",
        "-fopenmp",
        "-save-temps",
        "-fsanitize=address",
        "-D_FORTIFY_SOURCE=2 -fstack-protector-strong",
        "--target=aarch64-linux-gnu",
        "--target=riscv64-linux-gnu",
        "--target=wasm32",
        "--target=x86_64-pc-windows-msvc",
        "-xcl --target=amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -cl-std=CL2.0 -cl-no-stdinc",
        &format!("-xcuda --cuda-gpu-arch=sm_70 --cuda-feature=+ptx70 -include device.h {GPU}"),
        &format!("-xhip --offload-arch=gfx90a -include device.h {GPU}"),
    ];
    let jobs: Vec<String> =
        ["clang-19", "clang-22"].iter().flat_map(|it| modes.map(|mode| format!("{it} -O2 {mode}"))).collect();
    check_each(&jobs, |job| {
        let project = Project::new();
        project.write("device.h", "#pragma clang force_cuda_host_device begin\n");
        let end = if job.contains("device.h") { "#pragma clang force_cuda_host_device end\n" } else { "" };
        // On a GPU only kernels are kept by default.
        project.write("a.c", format!("__attribute__((used)) {BYSTANDER}__attribute__((used)) {JAMMED}{end}"));
        let line = format!("{job} -S a.c -o -");
        let before_the_jam = |code: String| {
            let first = code.split_once("-- Begin function").and_then(|(_, rest)| rest.split_once("-- End function"));
            first.map(|(text, _)| text.to_owned()).filter(|text| text.contains("bystander")).unwrap_or_default()
        };
        let (ours, plain) = (before_the_jam(project.jams(&line)), before_the_jam(project.plain(&line).success()));
        if ours == plain && ours.lines().count() > 20 {
            Ok(())
        } else {
            Err(format!("{job}: the other function differs"))
        }
    });
}

#[test]
#[ignore = "needs clang 19 and 22"]
fn a_coroutine_is_jammed_once_it_is_split() {
    let project = Project::new();
    let task = "#include <coroutine>\nstruct Task { struct promise_type {\n  Task get_return_object() { return {}; }\n  \
        std::suspend_never initial_suspend() { return {}; }\n  std::suspend_never final_suspend() noexcept { return {}; }\n  \
        void return_void() {}\n  void unhandled_exception() {}\n}; };\n\
        struct Wait : std::suspend_always { void await_suspend(std::coroutine_handle<>); };\nWait wait();\n";
    let body = JAMMED.replace("void rows", "Task rows").replacen("{\n", "{\n  co_await wait();\n", 1);
    project.write("task.cpp", format!("{task}{body}"));
    for clang in ["clang++-19", "clang++-22"] {
        project.jams(&format!("{clang} -std=c++20 -O2 -c task.cpp"));
    }
}

#[test]
#[ignore = "needs clang 22, with its runtimes and llvm-profdata"]
fn an_instrumented_build_passes_and_its_profile_fits() {
    let project = Project::new();
    for mode in ["--coverage", "-fprofile-instr-generate -fcoverage-mapping", "-fprofile-generate=counts"] {
        project.cc(&format!("--strict clang-22 -O2 {mode} main.c jammed.c -o program")).success();
        project.expect_right_sums("program");
    }
    project.plain("llvm-profdata-22 merge counts -o all.profdata").success();
    project.jams("clang-22 -O2 -Werror -fprofile-use=all.profdata -c jammed.c");
}

#[test]
#[ignore = "needs clang and lld 19 and 22, and the linker plug-in of 22"]
fn thin_lto_has_its_last_word_at_the_link() {
    check_each(&["clang-19", "clang-22"], |clang| {
        let project = Project::new();
        fs::create_dir(project.path("private")).unwrap();
        project.write("private/loops.h", REFUSED);
        project.write("cell.c", "float cell(const float *a, int k) { return a[k]; }\n");
        let nest = JAMMED.replace("a[i * m + j]", "cell(a, i * m + j)");
        project.write("a.c", format!("#include \"private/loops.h\"\nfloat cell(const float *, int);\n{nest}"));
        let compiled = project.cc(&format!("--strict {clang} -O2 -flto=thin -c a.c cell.c main.c"));
        assert!(
            compiled.status == 0 && compiled.err.contains("a.c:5:3: note: '#pragma unroll_and_jam(2)' is not checked")
        );
        assert!(!project.plain("llvm-dis-22 a.o -o -").success().contains("private/"));

        let link = format!("{clang} -O2 -flto=thin -fuse-ld=lld a.o cell.o main.o -Wl,-E -o program");
        let linked = project.cc(&format!("--report-hints {link}"));
        let warning = "loops.h:4:3: warning: '#pragma clang loop unroll(full)' is not obeyed";
        assert!(linked.status == 0 && linked.err.contains(warning) && linked.err.contains(APPLIED), "{linked:?}");
        project.expect_right_sums("program");
        assert_eq!(project.cc(&format!("--strict {link}")).status, 1);
        Ok(())
    });
    let project = Project::new();
    let ran = project.cc("--strict clang-22 -O2 -flto=thin main.c jammed.c");
    assert!(ran.status == 0 && ran.err.contains("leaves to the link are not checked"), "{ran:?}");
}

#[test]
#[ignore = "needs clang, opt, lld and flang 22, and a rustc with LLVM 22"]
fn other_tools_can_load_it() {
    let (project, path) = (Project::new(), plugin("clang-22"));
    assert_eq!(["opt-22", "ld.lld-22", "flang-22", "rustc"].map(plugin), [&*path; 4]);
    let says_jammed = |line: &str| {
        let ran = project.plain(line);
        assert!(ran.status == 0 && ran.err.contains("jammed 2 iterations"), "{line}: {ran:?}");
    };
    says_jammed(&format!("clang-22 -O2 -fpass-plugin={path} -Rpass=jam -c jammed.c"));
    project.plain("clang-22 -O2 -Xclang -disable-llvm-passes -S -emit-llvm jammed.c").success();
    says_jammed(&format!("opt-22 -load-pass-plugin {path} -O2 -pass-remarks=jam -disable-output jammed.ll"));

    let rows = "subroutine rows(n, a, y)\n  real :: a(n, n), y(n)\n  !dir$ unroll_and_jam 2\n  do i = 1, n\n    \
        do j = 1, n\n      y(i) = y(i) + a(j, i)\n    end do\n  end do\nend\n";
    project.write("rows.f90", rows);
    says_jammed(&format!("flang-22 -O2 -fpass-plugin={path} -Rpass=jam -c rows.f90"));

    // Rust has no loop pragmas, so it shows that it has started the helper by failing to.
    project.write("sum.rs", "#[unsafe(no_mangle)]\npub fn sum(all: &[u32]) -> u32 { all.iter().sum() }\n");
    let rustc = format!("RUSTC_BOOTSTRAP=1 rustc -O --crate-type=lib -Cremark=all -Zllvm-plugins={path} sum.rs");
    let complains = |line: &str| {
        let ran = project.plain(line);
        assert_eq!(ran.status, 0, "{}", ran.err);
        ran.err.contains("backedge leaves")
    };
    assert!(!complains(&rustc) && complains(&format!("BACKEDGE_HELPER=./none {rustc}")));
}
