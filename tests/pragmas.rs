//! `backedge cc` on `tests/data/pragmas.c`, whose comments say what the final code must show.

mod support;

use std::process::Command;

use backedge_ir::{Function, Hints, MdKind};
use backedge_text::{LocalNames, describe_inst, read_function, read_module};
use regex_lite::Regex;
use support::{cc_command, check_each, run};

const FILE: &str = "tests/data/pragmas.c";

fn holds(expectation: &str, func: &Function, warnings: &[&str]) -> bool {
    let (loops, names) = (func.loops(), LocalNames::new(func));
    let code: String = func.all_insts().map(|inst| describe_inst(func, &names, inst)).collect();
    match expectation.splitn(3, ' ').collect::<Vec<_>>()[..] {
        ["copies", count, pattern] => {
            let pattern = Regex::new(pattern).unwrap();
            let copies = |id| {
                let insts = loops.blocks(id).iter().flat_map(|&block| func.insts(block));
                insts.filter(|&inst| pattern.is_match(&describe_inst(func, &names, inst))).count()
            };
            loops.all().map(copies).max() == count.parse().ok()
        }
        ["scalar"] => !code.contains(" x i32>"),
        ["width", lanes] => {
            code.contains(" x i32>") && !code.replace(&format!("<{lanes} x i32>"), "").contains(" x i32>")
        }
        ["no-loop"] => loops.is_empty(),
        ["no-promise"] => {
            let ids = func.all_insts().filter_map(|inst| func.attached(inst, MdKind::Loop));
            !ids.filter_map(|id| Hints::from_id(func.module, id)).any(|hints| hints.must_progress(func.module))
        }
        ["warns", ..] => matches!(warnings, [only] if only.contains(&expectation[6..])),
        _ => panic!("unknown expectation {expectation}"),
    }
}

#[test]
#[ignore = "needs clang 19 and 22"]
fn each_pragma_is_obeyed_or_gets_a_warning_at_its_loop() {
    let lines: Vec<&str> = include_str!("data/pragmas.c").lines().collect();
    let expectation = |line: &&'static str| line.strip_prefix("// EXPECT ")?.split_once(": ");
    let expectations: Vec<(&str, &str)> = lines.iter().filter_map(expectation).collect();
    let settings = [["clang-22", "-O2", "-g0"], ["clang-22", "-O3", "-g"], ["clang-19", "-O2", "-g"]];
    check_each(&settings, |setting| {
        let ran = run(
            cc_command().args(setting).args(["-fverify-intermediate-code", "-S", "-emit-llvm", FILE, "-o", "-"]),
            "",
        );
        let module = read_module(ran.out.into_bytes()).unwrap();
        let owner = |warning: &str| {
            let line: usize = warning.split(':').nth(1).unwrap().parse().unwrap();
            assert!(Regex::new("for|while|do").unwrap().is_match(lines[line - 1]), "{warning}");
            lines[..line].iter().rev().find_map(expectation).unwrap().0
        };
        let warnings: Vec<&str> = ran.err.lines().filter(|line| line.contains("warning:")).collect();
        let fails = |&&(name, expected): &&(&str, &str)| {
            let id = module.definitions().find(|&id| module.global_name_bytes(id) == name.as_bytes()).unwrap();
            let own: Vec<&str> = warnings.iter().copied().filter(|warning| owner(warning) == name).collect();
            let may_warn = expectations.iter().any(|other| other.0 == name && other.1.starts_with("warns"));
            !holds(expected, &read_function(&module, id).unwrap(), &own) || (!may_warn && !own.is_empty())
        };
        let failed: Vec<_> = expectations.iter().filter(fails).collect();
        if failed.is_empty() && ran.status == 0 { Ok(()) } else { Err(format!("{setting:?}: {failed:?}\n{}", ran.err)) }
    });
}

#[test]
#[ignore = "needs clang 19 and 22"]
fn programs_print_what_they_print_unoptimized() {
    let jobs = [(FILE, "clang-22", "-O2"), (FILE, "clang-19", "-Os"), ("tests/data/nests.c", "clang-22", "-O3")];
    check_each(&jobs, |&(file, clang, level)| {
        let folder = tempfile::tempdir().unwrap();
        let program = folder.path().join("program");
        let [plain, ours] = ["-O0", level].map(|level| {
            let built = run(cc_command().args(["--report-hints", clang, level, file, "-lm", "-o"]).arg(&program), "");
            assert_eq!((built.status, built.err.contains("applied: ")), (0, level != "-O0"), "{}", built.err);
            run(&mut Command::new(&program), "").success()
        });
        if plain == ours { Ok(()) } else { Err(format!("{file} {clang} {level}:\n{ours}\nand not\n{plain}")) }
    });
}

#[test]
#[ignore = "needs clang and LLVM 22"]
fn debug_info_changes_no_code_and_is_there_only_if_asked_for() {
    let folder = tempfile::tempdir().unwrap();
    let object = folder.path().join("a.o");
    let [plain, debug] = ["-g0", "-g"].map(|debug| {
        run(cc_command().args(["clang-22", "-O2", "-c", debug, FILE, "-o"]).arg(&object), "").success();
        ["-d", "-h"].map(|part| run(Command::new("llvm-objdump-22").arg(part).arg(&object), "").success())
    });
    assert_eq!(plain[0], debug[0]);
    assert!(!plain[1].contains(".debug") && debug[1].contains(".debug_line"));
    let ir = run(cc_command().args(["clang-22", "-O2", "-S", "-emit-llvm", FILE, "-o", "-"]), "").success();
    assert!(ir.starts_with(&format!("; ModuleID = '{FILE}'")));
    assert_eq!(Regex::new(r#"!DI.*|[@!"]backedge.*|.*LTO.*"#).unwrap().find(&ir), None);
}

#[test]
#[ignore = "needs clang 19 and 22"]
fn a_warning_names_the_cause_in_the_programs_own_words() {
    let numbered = include_str!("data/messages.cpp").lines().zip(1..);
    let expected: Vec<(usize, &str)> =
        numbered.filter_map(|(text, line)| Some((line, text.split_once("// SAYS ")?.1))).collect();
    check_each(&[["clang++-22", "-g0"], ["clang++-19", "-g"]], |setting| {
        let flags = ["-O2", "-fopenmp-simd", "-S", "-o", "-", "tests/data/messages.cpp"];
        let said = run(cc_command().args(setting).args(flags), "").err;
        let warnings: Vec<&str> = said.lines().filter(|line| line.contains(": warning: ")).collect();
        let is_said = |&(line, text): &(usize, &str)| {
            let is_here =
                |warning: &str| (1..=2).any(|below| warning.starts_with(&format!("{}:{}:", flags[5], line + below)));
            warnings.iter().any(|warning| is_here(warning) && warning.contains(text))
        };
        let missing: Vec<_> = expected.iter().filter(|it| !is_said(it)).collect();
        if missing.is_empty() && warnings.len() == expected.len() {
            Ok(())
        } else {
            Err(format!("{missing:?}\n{said}"))
        }
    });
}

#[test]
#[ignore = "needs clang 22"]
fn a_flag_that_is_the_cause_is_named() {
    for flag in ["-Og", "-ftrapv", "-frounding-math", "-fsanitize=signed-integer-overflow"] {
        let ran =
            run(cc_command().args(["clang-22", "-O2", flag, "-S", "-o", "-", "-xc", "-"]), support::project::JAMMED);
        assert!(ran.err.contains(&format!("is not obeyed on this loop: {flag} ")), "{}", ran.err);
    }
}

#[test]
#[ignore = "needs clang 19 and 22"]
fn where_clang_obeys_the_code_is_clangs() {
    let pragmas = ["unroll 4", "unroll", "nounroll", "clang loop vectorize(enable)", "clang loop interleave_count(2)"];
    let bodies = ["a[i] += b[i]", "s += b[i] * b[i]", "a[i] = b[i] > 0 ? b[i] : s", "s = b[i] > s ? b[i] : s"];
    let function = |(number, (pragma, body))| {
        format!(
            "int f{number}(int *a, int *b, int n) {{\nint s = 0;\n#pragma {pragma}\nfor (int i = 0; i < n; i++) {body};\nreturn s;\n}}\n"
        )
    };
    let source: String =
        pragmas.iter().flat_map(|it| bodies.map(|body| (it, body))).enumerate().map(function).collect();
    check_each(&[["clang-22", "-O2"], ["clang-22", "-O1"], ["clang-19", "-O3"]], |&[clang, level]| {
        let flags = [level, "-w", "-S", "-o", "-", "-xc", "-"];
        let ours = run(cc_command().arg(clang).args(flags), &source).success();
        if ours == run(Command::new(clang).args(flags), &source).success() {
            Ok(())
        } else {
            Err(format!("{clang} {level}"))
        }
    });
}
