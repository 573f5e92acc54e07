//! Nests without pragmas under `backedge cc`.

mod support;

use std::process::Command;

use regex_lite::Regex;
use support::{cc_command, check_each, llvm, run};

const SOURCE: &str = "tests/data/auto.c";
const NESTS: usize = 6;
const PRODUCT: &str = "examples/product.c";

fn cc(words: &str) -> support::Ran {
    run(cc_command().args(words.split(' ')), "")
}

#[test]
#[ignore = "needs clang 19 and 22, lld and qemu-user"]
fn each_target_gets_the_same_bits() {
    let aarch64 = "clang-22 --target=aarch64-linux-gnu -nostdlib -static -fuse-ld=lld -DUNFUSED";
    let builds = [
        ("clang-19", "env"),
        ("clang-22 -g", "env"),
        ("clang-22 -march=x86-64-v3", "qemu-x86_64 -cpu max"),
        (aarch64, "qemu-aarch64"),
    ];
    check_each(&builds, |(compiler, runner)| {
        let folder = tempfile::tempdir().unwrap();
        let program = folder.path().join("auto");
        let built = cc(&format!("{compiler} -O3 -Rpass=loop-nest {SOURCE} -o {}", program.display()));
        let remarks: std::collections::BTreeSet<&str> = built
            .err
            .lines()
            .filter(|it| it.contains("remark: the nest is"))
            .filter_map(|it| it.split(':').nth(1))
            .collect();
        assert!(built.status == 0 && remarks.len() >= NESTS, "{compiler}: {}", built.err);
        let words: Vec<&str> = runner.split(' ').collect();
        let status = run(Command::new(words[0]).args(&words[1..]).arg(&program), "").status;
        if status == 0 { Ok(()) } else { Err(format!("{compiler}: it exits with {status}")) }
    });
}

/// The code generator splits the vectors for a processor that does not have them.
#[test]
#[ignore = "needs clang and LLVM 22"]
fn the_schedules_for_avx_512_give_the_same_bits() {
    let [narrow, wide] = [256, 512].map(|bits| {
        let flags = format!("-march=x86-64-v4 -mprefer-vector-width={bits} -DUNFUSED -Rpass=loop-nest");
        cc(&format!("clang-22 -O3 {flags} -S -emit-llvm {SOURCE} -o -"))
    });
    assert!(wide.err.contains("vectorized with") && wide.err != narrow.err, "{}", wide.err);
    narrow.success();
    let ir = wide.success();
    assert!(ir.contains("<32 x float>"));
    let portable = Regex::new(r#""target-(cpu|features)"="[^"]*""#).unwrap().replace_all(&ir, "");
    llvm("lli", &[], &*portable).success();
}

#[test]
#[ignore = "needs clang 22"]
fn flags_decide_whether_a_nest_is_transformed_and_vectorized() {
    let modes = [
        ("clang-22 -O3", [true, true]),
        ("--auto clang-22 -O2", [true, true]),
        ("clang-22 -O3 -fno-vectorize", [true, false]),
        ("clang-22 -O2", [false, false]),
        ("--no-auto clang-22 -O3", [false, false]),
        ("--auto clang-22 -Os", [false, false]),
        ("clang-22 -O3 -fsanitize=address", [false, false]),
    ];
    check_each(&modes, |(mode, expected)| {
        let ours = cc(&format!("{mode} -Rpass=loop-nest -S {PRODUCT} -o -"));
        let flags: Vec<&str> =
            mode.split(' ').skip_while(|&it| it != "clang-22").skip(1).chain(["-S", PRODUCT, "-o", "-"]).collect();
        assert_eq!(ours.out != llvm("clang", &flags, "").success(), expected[0], "{mode}");
        assert_eq!(["the nest is", "vectorized"].map(|it| ours.err.contains(it)), *expected, "{mode}");
        Ok(())
    });
}

#[test]
#[ignore = "needs clang 19 and 22"]
fn the_new_nest_has_a_frame_of_its_own() {
    let source = "inline void product(int n, double *a, double *b, double *c) {
        for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++)
          c[i * n + j] += a[i * n + k] * b[k * n + j];
      }
      auto kept = product;";
    for compiler in ["clang-19", "clang-22 -g"] {
        let words = format!("{compiler} -O3 -march=x86-64-v3 -S -emit-llvm -xc++ - -o -");
        let ir = run(cc_command().args(words.split(' ')), source).success();
        let [_, old, new] = ir.split("\ndefine ").collect::<Vec<_>>()[..] else { panic!("{ir}") };
        assert!(old.contains("call void @_Z7productiPdS_S_.nest(") && !old.contains("alloca"), "{old}");
        assert!(new.starts_with("internal ") && new.contains("comdat($_Z7productiPdS_S_)"), "{new}");
        assert!(new.contains("alloca") && !ir.contains("call void @llvm.sideeffect"), "{new}");
        llvm("opt", &["-disable-output"], &*ir).success();
    }
}

#[test]
#[ignore = "needs clang 19 and 22"]
fn a_nest_leaves_its_callers_frame_alone() {
    check_each(&["clang-19", "clang-22"], |compiler| {
        let folder = tempfile::tempdir().unwrap();
        let program = folder.path().join("frames");
        let built = cc(&format!("{compiler} -O3 -Rpass=loop-nest tests/data/frames.c -o {}", program.display()));
        assert!(built.err.matches("remark: the nest is").count() >= 2, "{}", built.err);
        let status = run(&mut Command::new(program), "").status;
        if status == 0 { Ok(()) } else { Err(format!("{compiler}: it exits with {status}")) }
    });
}

/// Clang promises `parallel_accesses` for both loops, although their iterations share `scratch`.
#[test]
#[ignore = "needs clang 22"]
fn lanes_do_not_share_what_openmp_makes_private() {
    for (pragma, scratch) in [("parallel for schedule(dynamic, 64)", "b"), ("simd private(own)", "own")] {
        let source = format!(
            "void f(int n, float *a, float *b, float *c) {{ float own[96];\n#pragma omp {pragma}
            for (int i = 0; i < n; i++) {{
              for (int j = 0; j < n; j++) {scratch}[j] = a[j * n + i];
              float sum = 0;
              for (int j = 0; j < n; j++) sum += {scratch}[n - 1 - j] * a[j];
              c[i] = sum;
            }} }}"
        );
        let words = "clang-22 -O3 -fopenmp -Rpass=loop-nest|loop-vectorize-outer -c -xc - -o /dev/null";
        let said = run(cc_command().args(words.split(' ')), source);
        assert!(said.status == 0 && !said.err.contains(" lanes"), "{pragma}: {}", said.err);
    }
}

#[test]
#[ignore = "needs clang 22"]
fn what_is_split_off_inside_a_tile_is_planned_too() {
    let schedule = |body: &str| {
        let source = format!(
            "float sqrtf(float); void f(int n, int m, float *a, float *b, float *c) {{ for (int j = 0; j < m; j++) {body} }}"
        );
        let words = "--explain clang-22 -O3 -march=x86-64-v3 -fno-discard-value-names -c -xc - -o /dev/null";
        run(cc_command().args(words.split(' ')), source).err
    };
    let variances = schedule(
        "{ float sum = 0, squares = 0;
           for (int i = 0; i < n; i++) sum += a[i * m + j];
           sum /= n;
           for (int i = 0; i < n; i++) squares += (a[i * m + j] - sum) * (a[i * m + j] - sum);
           b[j] = sum, c[j] = squares; }",
    );
    let reads: Vec<&str> = variances.lines().filter(|line| line.contains("a[j][i]")).collect();
    assert!(variances.contains("interchanged, tiled") && reads.len() == 2, "{variances}");
    assert!(reads.iter().all(|line| !line.contains("for j") && !line.contains(" / ")), "{variances}");

    let distances = schedule(
        "for (int i = 0; i < n; i++) {
           float sum = 0;
           for (int k = 0; k < n; k++) sum += (a[j * n + k] - b[i * n + k]) * (a[j * n + k] - b[i * n + k]);
           c[j * n + i] = sqrtf(sum); }",
    );
    let root = distances.lines().find(|line| line.contains("sqrtf"));
    assert!(distances.contains("tiled") && root.is_some_and(|line| line.contains("vector")), "{distances}");
}

#[test]
#[ignore = "needs clang 22"]
fn explanations_show_the_schedule_or_the_obstacle() {
    let explained = cc(&format!("--explain clang-22 -O3 -g -c {PRODUCT} -o /dev/null")).err;
    for part in ["product.c:6:3: in function 'product': the nest is", "vector j in", "do not overlap", "bytes of stack"]
    {
        assert!(explained.contains(part), "{part}: {explained}");
    }
    let calling =
        "void g(int, int); void f(int n) { for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) g(i, j); }";
    let refused = run(
        cc_command().args("--explain clang-22 -O3 -Rpass-missed=loop-nest -c -xc - -o /dev/null".split(' ')),
        calling,
    )
    .err;
    assert!(
        refused.contains("remark: the nest is left as it is: the call of g") && refused.contains("try: move the call"),
        "{refused}"
    );
}
