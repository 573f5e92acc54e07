//! Reading: every construct, files as people save them, and bad input.

mod support;

use std::process::Command;

use support::{check_each, llvm, opt, run};

const EVERY_CONSTRUCT: &str = include_str!("data/every_construct.ll");

fn without_comments(text: &str) -> String {
    text.lines().map(|line| line.split("; preds").next().unwrap().trim_end()).collect::<Vec<_>>().join("\n")
}

#[test]
fn every_construct_comes_back_as_written() {
    assert_eq!(without_comments(&opt(&[], EVERY_CONSTRUCT).success()), without_comments(EVERY_CONSTRUCT));
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_sees_the_same_module_and_accepts_it_optimized() {
    let canonical = |text: &str| llvm("opt", &["-S"], text).success();
    assert_eq!(canonical(&opt(&[], EVERY_CONSTRUCT).success()), canonical(EVERY_CONSTRUCT));
    canonical(&opt(&["-O2"], EVERY_CONSTRUCT).success());
}

#[test]
#[ignore = "needs LLVM 16"]
fn llvm_16_reads_what_came_from_it() {
    let old_opt = |text: &str| run(Command::new("opt-16").arg("-S"), text).success();
    for seed in 0..8 {
        old_opt(&opt(&["-O2"], old_opt(&support::generate::program(seed, 8))).success());
    }
}

#[test]
fn files_as_editors_save_them_give_the_same_bytes() {
    let clean = opt(&[], EVERY_CONSTRUCT).success();
    let saved: [Vec<u8>; 5] = [
        EVERY_CONSTRUCT.replace('\n', "\r\n").into(),
        format!("\u{feff}{EVERY_CONSTRUCT}").into(),
        [b"; caf\xe9 \"{ blockaddress(@x, %y)\n", EVERY_CONSTRUCT.as_bytes()].concat(),
        EVERY_CONSTRUCT.replace("\n  ", " ; } \" \n\t").replace("null, !", "null, /* ) } */\n !").trim_end().into(),
        EVERY_CONSTRUCT.replace("\n}\n\n", " } ").replace("\n  ", " ").into(),
    ];
    saved.iter().for_each(|text| assert_eq!(opt(&[], text).success(), clean));
}

/// Puts `comment` beside each space, comma and parenthesis that is outside strings.
fn with_comments(text: &str, comment: &str) -> String {
    let commented = |code: &str| {
        let spaced = code.replace('(', "\0(\0").replace(')', "\0)").replace(',', "\0,");
        spaced.replace(' ', " \0").replace('\0', comment)
    };
    let pieces = text.split('"').enumerate();
    pieces.map(|(at, it)| if at % 2 == 0 { commented(it) } else { it.into() }).collect::<Vec<_>>().join("\"")
}

const COMMENTS: [&str; 2] = ["/* none: ), \" */", "; none: ), \"\r\n"];

#[test]
fn comments_between_any_tokens_change_nothing() {
    let clean = without_comments(EVERY_CONSTRUCT);
    for (comment, arguments) in COMMENTS.into_iter().flat_map(|it| [(it, &[][..]), (it, &["-O2"])]) {
        assert_eq!(opt(arguments, with_comments(&clean, comment)).success(), opt(arguments, &clean).success());
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_also_allows_comments_between_any_tokens() {
    let clean = without_comments(EVERY_CONSTRUCT);
    let canonical = |text: &str| llvm("opt", &["-S"], text).success();
    COMMENTS.iter().for_each(|comment| assert_eq!(canonical(&with_comments(&clean, comment)), canonical(&clean)));
}

#[test]
fn comment_hides_no_effect_of_a_call() {
    let body = "  store i8 1, ptr %p\n  call void @set(ptr %p)\n  %v = load i8, ptr %p\n  ret i8 %v\n";
    let text = format!(
        "declare void @set(ptr nocapture) memory(/* only */ argmem: write)\ndefine i8 @f(ptr noalias %p) {{\n{body}}}"
    );
    assert!(opt(&["-passes=gvn"], text).success().contains("ret i8 %v"));
}

#[test]
fn unknown_attributes_pass_through() {
    let text = "declare future(a, (b)) i8 @f(i8 newer %x) newest(\"x)\")\ndefine void @g() {\n call i8 @f(i8 newer 1) newest\n ret void\n}";
    let out = opt(&["-O2"], text).success();
    assert!(
        out.contains("declare future(a, (b)) i8 @f(i8 newer) newest(\"x)\")") && out.contains("@f(i8 newer 1) newest"),
        "{out}"
    );
}

/// LLVM drops such debug information with a warning.
#[test]
fn a_value_with_an_unknown_word_passes_through_and_promises_nothing() {
    let declarations = [
        r#"declare ptr @make() allockind("alloc,zeroed,cursed")"#,
        "declare void @keep(ptr captures(shadow)) memory(none)",
        "declare void @touch() memory(mystery_mem: write)",
    ];
    let text = declarations.join("\n")
        + "\ndefine i8 @f() {\n%slot = alloca i8\n%p = call ptr @make()\n%a = load i8, ptr %p\nstore i8 1, ptr %slot
        call void @keep(ptr %slot)\ncall void @touch()\n%b = load i8, ptr %slot\n%c = add i8 %a, %b\nret i8 %c\n}";
    let optimized = opt(&["-passes=gvn"], text).success();
    assert!(declarations.iter().all(|line| optimized.contains(line)), "{optimized}");
    assert!(optimized.contains("add i8 %a, %b"), "{optimized}");
}

#[test]
fn locations_that_are_none_can_be_merged() {
    let arm = |name: &str, node: u32| format!("{name}:\n  call void @f(i1 true), !dbg !{node}\n  ret void\n");
    let body = format!("  br i1 %which, label %one, label %other\n{}{}", arm("one", 0), arm("other", 1));
    let text = format!("define void @f(i1 %which) {{\n{body}}}\n!0 = !{{i32 1}}\n!1 = !{{i32 2}}\n");
    let merged = opt(&["-passes=simplifycfg<hoist-common-insts>"], text).success();
    assert_eq!(opt(&[], merged).success().matches("call void").count(), 1);
}

#[test]
fn empty_input_is_an_empty_module() {
    assert_eq!(opt(&["-O2"], "").success(), "");
}

#[test]
fn bad_input_gets_its_place_and_cause() {
    let body = |lines: &str| format!("define i8 @f(i16 %a) {{\n{lines}\n}}");
    let deep =
        |open: &str, inside: &str, close: &str| format!("{}{inside}{}", open.repeat(100_000), close.repeat(100_000));
    let chain: String = (0..2000).map(|n| format!("%t{n} = type {{ %t{} }}\n", n + 1)).collect();
    let cases = [
        (body("  ret i8 %a"), "2:10: error: %a has type i16, not i8"),
        (body("  ret i16 %a"), "2:3: error: this is not the function's result type"),
        (body("  ret i8 %b"), "2:10: error: %b is not defined"),
        (
            body("  %b = add i8 %c, 1\n  %c = add i8 1, 1\n  ret i8 %b"),
            "2:3: error: this uses a value before its definition",
        ),
        (
            body("  br label %l\nl:\n  %p = phi i8 [ 0, %l ]\n  br label %l"),
            "4:3: error: a phi needs exactly one entry",
        ),
        (body("  %b = add i16 %a, 1"), "3:1: error: the block before this has no terminator"),
        (body("  %b = zext i16 %a to i8\n  ret i8 %b"), "2:3: error: this cast cannot join these types"),
        (body("  %b = sdiv nsw i16 4, %a\n  ret i8 0"), "2:3: error: this operation cannot have this flag"),
        (
            body(
                "  invoke void null() to label %l unwind label %pad\nl:\n  br label %pad\npad:\n  %p = phi i8 [ 0, %0 ], [ 1, %l ]\n  landingpad i8 cleanup\n  ret i8 %p",
            ),
            "4:3: error: exception pads are entered by unwinding",
        ),
        (body("  call void @g()\n  ret i8 0"), "2:13: error: @g is not defined"),
        (body("  ret i8 0, !dbg !7"), "2:18: error: the metadata !7 is not defined"),
        ("!0 = !DIFile(filename: \"a\" directory: \"b\")".into(), "1:28: error: expected `)`"),
        ("define void @f() {\n  ret void\n".into(), "1:18: error: this `{` is never closed"),
        ("declare void @f(ptr align(3))".into(), "1:27: error: an alignment is a power of two"),
        ("target datalayout = \"E-i8:64\"".into(), "1:21: error: `i8:64` is not valid in a data layout"),
        ("%t = type { %t }".into(), "1:1: error: this type contains itself"),
        (chain + "%t2000 = type {}", "1:1: error: this type contains itself, or nests more than 1000 deep"),
        (format!("@g = external global {}", deep("{", "i8", "}")), "nests more than 1000 deep"),
        (format!("!0 = {}", deep("!{", "", "}")), "nests more than 1000 deep"),
        (format!("@g = global i8 {}", deep("add (i8 1, i8 ", "1", ")")), "nests more than 1000 deep"),
        ("int main(void) {}".into(), "1:1: error: expected LLVM IR"),
    ];
    for (text, message) in cases {
        let ran = opt(&["-O2"], &text);
        assert!(ran.status == 1 && ran.err.contains(message) && ran.out.is_empty(), "wanted {message}, got {ran:?}");
    }
    assert!(opt(&[], b"\xff\xfed\0e\0").err.contains("UTF-16"));
    assert!(opt(&[], body("  ret i8 %a")).err.contains("2 |   ret i8 %a"));
}

#[test]
fn damaged_input_never_crashes() {
    check_each(&(0..400).collect::<Vec<u64>>(), |&seed| {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut words: Vec<&str> = EVERY_CONSTRUCT.split_inclusive([' ', '\n', '(']).collect();
        let (at, other) = (rng.usize(..words.len()), rng.usize(..words.len()));
        match seed % 4 {
            0 => words.truncate(at),
            1 => drop(words.remove(at)),
            2 => words[at] = words[other],
            _ => words.insert(at, words[other]),
        }
        let ran = opt(&["-O2"], words.concat());
        let is_located = ran.status == 1 && ran.err.starts_with("<stdin>:");
        if ran.status == 0 || is_located { Ok(()) } else { Err(format!("seed {seed}: {}", ran.err)) }
    });
}

#[test]
fn a_thread_that_reads_ahead_of_a_type_leaves_it_its_size() {
    let padding: String = (0..12_000).map(|n| format!("@pad{n} = global i32 0\n")).collect();
    let uses = "@t = global i64 0\n@p = global ptr getelementptr (%T, ptr @t, i64 1)\n\
        define i32 @f(i32 %x) {\n  %a = alloca %T\n  store i32 %x, ptr %a\n  %y = load i32, ptr %a\n  ret i32 %y\n}\n";
    let text = format!("@first = global i8 0\n%T = type {{ i32, i32 }}\n{padding}{uses}");
    assert!(opt(&["-j2", "-passes=sroa"], text).success().contains("ret i32 %x"));
}

#[test]
fn threads_that_start_in_the_wrong_place_change_nothing() {
    let functions =
        |first: usize| (first..first + 3000).map(|n| format!("define i32 @f{n}() {{\n  ret i32 {n}, !note !{n}\n}}\n"));
    let nodes =
        |first: usize| (first..first + 3000).map(|n| format!("!{n} = !DINote(line: {n}, name: \"n\", next: !0)\n"));
    let part = |first| functions(first).chain(nodes(first)).collect::<String>();
    let lookalike = format!("module asm \"\n{}\"\n", part(50_000).replace('"', "'"));
    for (middle, status) in
        [("", 0), (&lookalike, 0), ("%late = type { i8 }\n@g = global %late { i8 1 }\n", 0), ("?", 1)]
    {
        let text =
            [&part(0), middle, &part(3000), &middle.replace("late", "later").replace("@g", "@h"), &part(6000)].concat();
        let [one, five] = ["-j1", "-j5"].map(|jobs| opt(&[jobs], &text));
        assert!(one.status == status && (&one.out, &one.err) == (&five.out, &five.err), "{}{}", one.err, five.err);
    }
}

/// A comment at the end of each line keeps the reader from learning templates.
fn assert_read_alike_without_templates(text: &str) -> support::Ran {
    let [plain, commented] = [text, &text.replace('\n', " ;\n")].map(|text| opt(&["-j1"], text));
    let place_and_cause = |ran: &support::Ran| ran.err.lines().next().map(str::to_owned);
    assert_eq!((&plain.out, place_and_cause(&plain)), (&commented.out, place_and_cause(&commented)), "{text}");
    plain
}

#[test]
fn a_line_like_an_earlier_one_is_read_as_if_it_were_the_first() {
    let twice = |earlier: &str, later: &str| {
        let function = |name, lines| format!("define i8 @{name}(ptr %p, i8 %b, i16 %h) {{\n{lines}\n  ret i8 0\n}}\n");
        let rest = "declare void @g(...)\n%T = type { i8, i8 }\n%U = type { i8 }\n!0 = !{}\n!1 = !{i8 1}\n; the end of the file\n";
        assert_read_alike_without_templates(&format!("{}{}{rest}", function("a", earlier), function("b", later)))
    };
    let (load, call) = ("  %v = load i8, ptr %p", "  call void (...) @g()");
    let field = "  %v = getelementptr %T, ptr %p, i32 0, i32 1";
    let read = [
        (load, "  %v = load i8, ptr %p\n  , align 4", "load i8, ptr %p, align 4"),
        (call, "  call void (...) @g()\n  nounwind", "@g() nounwind"),
        (call, "  call void (...) @g()\n  [ \"x\"(i8 %b) ]", "@g() [ \"x\"(i8 %b) ]"),
        ("  %v = inttoptr i8 %b to ptr", "  %v = inttoptr i8 %b to ptr\n  addrspace(1)", "to ptr addrspace(1)"),
        ("  store i8 %b, ptr %p, !dbg !0", "  store i8 %b, ptr %p, !dbg !1", "!dbg !1"),
        ("  store i8 %b, ptr %p, !dbg !0", "  store i8 %b, ptr %p, !dbg !{i8 2}", "!{i8 2}"),
        ("  fence acquire, !x distinct !{}", "  fence acquire, !x distinct !{}", "!3 = distinct"),
        ("  call void %p(ptr %p)", "  %q = alloca i8\n  call void %q(ptr %p)", "call void %q(ptr %p)"),
        ("  %v = sub i8 1, %b", "  %\"a b\" = sub i8 1, %b\n  %v = sub i8 1, %\"a b\"", "%v = sub i8 1, %\"a b\""),
        ("  call void asm \"%b\", \"\"()", "  call void asm \"%h\", \"\"()", "\"%h\""),
    ];
    for (earlier, later, wanted) in read {
        assert!(twice(earlier, later).success().contains(wanted), "{later}");
    }
    let refused = [
        (load, "  %v = load i8, ptr %h", "%h has type i16, not ptr"),
        (load, "  %v = load i8, ptr %w", "%w is not defined"),
        (load, "  %b = load i8, ptr %p", "%b is already in use"),
        (field, "  %v = getelementptr %U, ptr %p, i32 0, i32 1", "these indices do not fit"),
        ("  store i8 %b, ptr %p, !dbg !0", "  store i8 %b, ptr %p, !dbg !2", "!2 is not defined"),
        ("  %v = add i8 %b, 1", "  %v = add i8 %v, 1", "before its definition"),
    ];
    for (earlier, later, wanted) in refused {
        assert!(twice(earlier, later).err.contains(wanted), "{later}");
    }
    // Wherever a piece of the template ends, no number may follow a location that is written in place.
    for length in 0..32 {
        let line = format!("  store i8 %b, ptr %p, !dbg !DILocation(name: \"{}\")", "x".repeat(length));
        assert_eq!(twice(&format!("{line}\n{line}\n{line}"), &format!("{line}1")).status, 1, "{line}");
    }
}

#[test]
fn damaged_programs_are_read_alike_with_and_without_templates() {
    check_each(&(0..120).collect::<Vec<u64>>(), |&seed| {
        let (mut rng, program) = (fastrand::Rng::with_seed(seed), support::generate::program(seed, 4));
        let mut words: Vec<&str> = program.split_inclusive([' ', '\n']).collect();
        let (at, other) = (rng.usize(words.len() / 2..words.len()), rng.usize(..words.len()));
        words[at] = words[if seed % 8 == 0 { at } else { other }];
        let ran = assert_read_alike_without_templates(&words.concat());
        if ran.status == 0 || seed % 8 != 0 { Ok(()) } else { Err(ran.err) }
    });
}
