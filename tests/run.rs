//! `backedge run`, as its users call it.

mod support;

use std::process::Command;

use support::generate::{program, seeds};
use support::{Ran, check_each, llvm, run};

const PRINTS: &str = "@text = constant [3 x i8] c\"%d\\00\"\ndeclare i32 @printf(ptr, ...)\n";

fn interpret(arguments: &[&str], source: impl AsRef<[u8]>) -> Ran {
    run(Command::new(env!("CARGO_BIN_EXE_backedge")).args(["run", "-"]).args(arguments), source)
}

/// Prints 7 with no newline, and then runs `body`.
fn main_with(body: &str, others: &str) -> String {
    format!("{PRINTS}{others}\ndefine i32 @main() {{\ncall i32 (ptr, ...) @printf(ptr @text, i32 7)\n{body}\n}}")
}

#[test]
fn each_ending_has_its_status_and_output_is_flushed() {
    let counts = "br label %l\nl:\n%i = phi i64 [0, %0], [%n, %l]\n%n = add i64 %i, 1\nbr label %l";
    let cases = [
        ("ret i32 259", "", 3, ""),
        ("call void @exit(i32 9)\nunreachable", "declare void @exit(i32)", 9, ""),
        ("call void @abort()\nunreachable", "declare void @abort()", 134, "aborted"),
        (counts, "", 124, "after 5000 steps"),
        ("br label %l\nl:\nbr label %l", "", 124, "would never end"),
        ("unreachable", "", 125, "`unreachable`"),
        ("call void @other()\nret i32 0", "declare void @other()", 126, "@other, which is not defined"),
        ("%p = alloca i8, i64 -1\nret i32 0", "", 126, "more than 1024 MiB"),
    ];
    for (body, others, status, words) in cases {
        let ran = interpret(&["--max-steps=5000"], main_with(body, others));
        assert!(ran.status == status && ran.out == "7" && ran.err.contains(words), "{body}: {ran:?}");
    }
}

#[test]
fn a_report_shows_the_instruction_the_calls_and_where_poison_was_born() {
    let callee = "define void @test(i32 %v) {\n%c = icmp eq i32 %v, 0\nbr i1 %c, label %e, label %e\ne:\nret void\n}";
    let source = main_with("%x = sub nuw i32 0, 1\ncall void @test(i32 %x)\nret i32 0", callee);
    let expected = "error: undefined behaviour: the condition of a branch is poison
  in @test: br i1 %c, label %e, label %e
  called from @main: call void @test(i32 %x)
the poison was born because a flag was broken or an operand was out of range
  in @main: %x = sub nuw i32 0, 1
";
    assert_eq!(interpret(&[], &source).err, expected);
    assert_eq!(interpret(&["--ignore=tbaa,flags"], &source).success(), "7");
}

#[test]
fn a_global_counts_as_state_whenever_it_is_first_touched() {
    // Only after a wait does `tick` call the one function that names the counter.
    let others = |wait| {
        format!(
            "@ready = global i1 false\n@jobs = global i32 0\ndefine i1 @work() {{\n%old = load i32, ptr @jobs\n\
            %new = add i32 %old, 1\nstore i32 %new, ptr @jobs\n%done = icmp eq i32 %new, 10\nret i1 %done\n}}\n\
            define i1 @tick() {{\n%ready = load i1, ptr @ready\nbr i1 %ready, label %go, label %wait\n\
            wait:\n%i = phi i32 [0, %0], [%n, %wait]\n%n = add i32 %i, 1\n%more = icmp ult i32 %n, {wait}\n\
            store i1 true, ptr @ready\nbr i1 %more, label %wait, label %back\nback:\nret i1 false\n\
            go:\n%done = call i1 @work()\nret i1 %done\n}}"
        )
    };
    let body = "br label %l\nl:\n%done = call i1 @tick()\nbr i1 %done, label %e, label %l\ne:\nret i32 0";
    for wait in (20..200).step_by(10) {
        assert_eq!(interpret(&[], main_with(body, &others(wait))).success(), "7", "{wait}");
    }
}

#[test]
fn an_array_of_varying_length_in_a_loop_takes_its_room_once() {
    let body = "br label %l\nl:\n%i = phi i32 [0, %0], [%n, %l]\n%saved = call ptr @llvm.stacksave.p0()\n\
        %array = alloca i8, i32 8\ncall void @llvm.stackrestore.p0(ptr %saved)\n%n = add i32 %i, 1\n\
        %more = icmp ult i32 %n, 50000\nbr i1 %more, label %l, label %e\ne:\nret i32 0";
    assert_eq!(interpret(&["--max-memory=1"], main_with(body, "")).success(), "7");
}

#[test]
fn a_power_takes_its_exponent_at_its_own_width() {
    let body = "%half = call double @llvm.powi.f64.i16(double 2.0, i16 -1)\n%scaled = fmul double %half, 10.0\n\
        %status = fptoui double %scaled to i32\nret i32 %status";
    assert_eq!(interpret(&[], main_with(body, "")).status, 5);
}

#[test]
fn endless_recursion_meets_the_cap_on_memory_and_not_the_end_of_our_stack() {
    let ran = interpret(&["--max-memory=64"], "define i32 @main() {\n%r = call i32 @main()\nret i32 %r\n}");
    assert!(ran.status == 126 && ran.err.contains("64 MiB") && ran.err.contains("more calls"), "{ran:?}");
}

#[test]
fn arguments_reach_main_and_bad_input_is_located() {
    let counts = "define i32 @main(i32 %count, ptr %words) {\nret i32 %count\n}";
    assert_eq!(interpret(&["--", "a", "-b"], counts).status, 3);
    for (source, words) in [("define i32 @main() {\nret i8 0\n}", "<stdin>:2:"), ("", "does not define @main")] {
        let ran = interpret(&[], source);
        assert!(ran.status == 1 && ran.err.contains(words), "{ran:?}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn programs_do_what_they_do_under_lli() {
    let compile = |flags: &&[&str]| {
        llvm("clang", &[&["-S", "-emit-llvm", "-o-", "tests/data/library.c"], *flags].concat(), "").success()
    };
    let levels: [&[&str]; 3] = [&["-O0"], &["-O2", "-Xclang", "-disable-llvm-passes"], &["-O2"]];
    let random = seeds(0..6).into_iter().map(|seed| program(seed, 3));
    let random = random.flat_map(|source| [llvm("opt", &["-S", "-O3"], &source).success(), source]);
    check_each(&levels.iter().map(compile).chain(random).collect::<Vec<_>>(), |source| {
        let (ours, theirs) = (interpret(&[], source), llvm("lli", &["-O0"], source));
        match (ours.status, &ours.out) == (theirs.status, &theirs.out) {
            true => Ok(()),
            false => Err(format!("{}{}\nand under lli:\n{}", ours.out, ours.err, theirs.out)),
        }
    });
}

/// Runs a module from a file, so that standard input is the program's.
fn interpret_file(source: &str, input: &str) -> Ran {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, source).unwrap();
    run(Command::new(env!("CARGO_BIN_EXE_backedge")).arg("run").arg(file.path()), input)
}

#[test]
#[ignore = "needs LLVM 22"]
fn exceptions_input_clocks_and_mutexes_work() {
    let wanted =
        "~local\nint 42\n~local\nsecond 2\n~both\n~local\nstandard\n~local\ntext\n4 word 2.5 the rest\n~global\n";
    for level in ["-O0", "-O1"] {
        let source = llvm("clang++", &[level, "-S", "-emit-llvm", "-o-", "tests/data/system.cpp"], "").success();
        assert_eq!(interpret_file(&source, "1, 5,-2 word 2.5\nthe rest\n").success(), wanted, "{level}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn containers_do_what_they_do_natively() {
    let program = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    llvm("clang++", &["tests/data/containers.cpp", "-o", program.to_str().unwrap()], "").success();
    let source = llvm("clang++", &["-O2", "-S", "-emit-llvm", "-o-", "tests/data/containers.cpp"], "").success();
    assert_eq!(interpret(&[], source).success(), run(&mut Command::new(&program), "").success());
}

#[test]
fn known_assembly_runs_and_other_assembly_stops() {
    let choose = |condition: &str| {
        let code = format!("cmp $1, $2\\0Acmov{condition} $3, $0");
        format!("%r = call i32 asm \"{code}\", \"=r,r,r,r,0\"(i32 1, i32 2, i32 30, i32 40)\nret i32 %r")
    };
    let features = "%all = call {i32, i32} asm \"cpuid\", \"={ax},={cx},{ax}\"(i32 1)\n\
        %r = extractvalue {i32, i32} %all, 1\nret i32 %r";
    for (body, status) in [(&*choose("a"), 30), (&choose("b"), 40), (&choose("g"), 126), (features, 0)] {
        assert_eq!(interpret(&[], main_with(body, "")).status, status, "{body}");
    }
}

#[test]
fn the_signs_of_lanes_are_gathered() {
    let body = "%r = call i32 @llvm.x86.sse.movmsk.ps(<4 x float> <float -1.0, float -0.0, float 2.0, float -3.0>)\nret i32 %r";
    assert_eq!(interpret(&[], main_with(body, "declare i32 @llvm.x86.sse.movmsk.ps(<4 x float>)")).status, 0b1011);
}

#[test]
fn no_file_is_found_and_none_can_be_made() {
    let open = |flags| format!("%r = call i32 (ptr, i32, ...) @open64(ptr @text, i32 {flags})\nret i32 %r");
    let status = |flags| interpret(&[], main_with(&open(flags), "declare i32 @open64(ptr, i32, ...)")).status;
    assert_eq!([0, 0o101].map(status), [255, 126]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_rust_program_that_holds_its_library_prints_and_catches_a_panic() {
    let source = "fn main() {\n std::panic::set_hook(Box::new(|_| {}));\n\
        let all = std::collections::HashMap::from([(1, 0.25)]);\n\
        println!(\"{:.3} {}\", all[&1], std::panic::catch_unwind(|| all[&2]).is_err()) }";
    // Only a build that links takes the library in.
    let folder = tempfile::tempdir().unwrap();
    run(
        Command::new("rustc").args(["-O", "-Clto", "--emit=llvm-ir,link", "-", "--out-dir"]).arg(folder.path()),
        source,
    )
    .success();
    let compiled = std::fs::read(folder.path().join("rust_out.ll")).unwrap();
    assert_eq!(interpret(&[], compiled).success(), "0.250 true\n");
}

#[test]
fn a_rust_program_starts_and_allocates() {
    let source = "fn main() -> std::process::ExitCode {\n let all: Vec<u8> = std::hint::black_box((1..5).collect());\n\
                  all.iter().sum::<u8>().into() }";
    let compiled = run(Command::new("rustc").args(["-O", "--emit=llvm-ir", "-o-", "-"]), source).success();
    let ran = interpret(&[], compiled);
    assert_eq!(ran.status, 10, "{}", ran.err);
}

#[test]
fn a_variable_that_is_kept_in_a_register_is_still_checked() {
    let [start, end] = ["start", "end"].map(|marker| format!("call void @llvm.lifetime.{marker}.p0(ptr %v)"));
    let (store, result) = ("store i32 3, ptr %v", "%r = load i32, ptr %v\nret i32 %r");
    let cases = [
        (format!("{start}\n{store}\n%r = load i32, ptr %v\nstore i32 4, ptr %v\n{end}\nret i32 %r"), 3, ""),
        (format!("%x = add i32 1, 1\nstore i32 %x, ptr %v\n{store}\nret i32 %x"), 2, ""),
        (result.into(), 125, "uninitialized"),
        (format!("{start}\n{store}\n{end}\n{start}\n{result}"), 125, "uninitialized"),
        (format!("{start}\n{store}\n{end}\n{result}"), 125, "outside its lifetime"),
        (format!("{start}\nbr label %l\nl:\n{store}\n{end}\nbr label %l"), 125, "outside its lifetime"),
        (format!("{store}\n%r = load i32, ptr %v, !range !{{i32 0, i32 2}}\nret i32 %r"), 125, "outside its range"),
    ];
    for (body, status, words) in cases {
        let ran = interpret(&[], main_with(&format!("%v = alloca i32\n{body}"), ""));
        assert!(ran.status == status && ran.err.contains(words), "{body}: {ran:?}");
    }
}
