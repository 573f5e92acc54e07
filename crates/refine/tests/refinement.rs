//! Pairs of functions of which one does or does not refine the other.

use backedge_interp::Program;
use backedge_refine::{Effort, Verdict, observe};
use backedge_text::read_module;

const PRELUDE: &str = r#"
@shared = global i32 0
@text = constant [3 x i8] c"a\0A\00"
@line = constant [2 x i8] c"a\00"
declare void @effect(i32)
declare void @look(ptr)
declare i32 @pure(i32) memory(none) nounwind willreturn
declare i32 @printf(ptr, ...)
declare i32 @puts(ptr)
declare ptr @malloc(i64)
declare void @free(ptr)
!0 = !{i32 0, i32 4}
!1 = !{i32 0, i32 5}
"#;

/// The bodies have `%x`, `%y`, `%c`, `%d`, `%p` and `%q`, and `;` between lines.
fn verdict(source: &str, target: &str) -> Verdict {
    let [source, target] = [source, target].map(|body| {
        let body = body.replace("; ", "\n");
        let function = format!("define i32 @f(i32 %x, i32 %y, i1 %c, double %d, ptr %p, ptr %q) {{\n{body}\n}}");
        read_module((PRELUDE.to_owned() + &function).into()).unwrap()
    });
    let [source, target] = [&source, &target].map(|module| Program::new(module, &[]).unwrap());
    observe(&source, Effort { seed: 0, program_steps: 0 }).next().unwrap().check(&target)
}

#[test]
fn a_strict_refinement_holds_one_way_only() {
    let pairs = [
        ("%r = add nsw i32 %x, %y; ret i32 %r", "%r = add i32 %x, %y; ret i32 %r"),
        ("ret i32 %x", "%r = freeze i32 %x; ret i32 %r"),
        ("%r = freeze i32 poison; ret i32 %r", "ret i32 5"),
        ("%r = load i32, ptr %p, !range !0; ret i32 %r", "%r = load i32, ptr %p, !range !1; ret i32 %r"),
        ("%v = load i32, ptr %p; ret i32 0", "ret i32 0"),
        (
            "%v = udiv i32 1, %x; call void @effect(i32 0); ret i32 0",
            "call void @effect(i32 0); %v = udiv i32 1, %x; ret i32 0",
        ),
        ("call void @effect(i32 poison); ret i32 0", "call void @effect(i32 3); ret i32 0"),
        (
            "%a = alloca i32; call void @look(ptr %a); ret i32 0",
            "%a = alloca i32; store i32 1, ptr %a; call void @look(ptr %a); ret i32 0",
        ),
    ];
    for (general, specific) in pairs {
        assert!(matches!(verdict(general, specific), Verdict::Refines), "{general}");
        assert!(matches!(verdict(specific, general), Verdict::Differs(_)), "{specific}");
    }
}

#[test]
fn other_output_memory_calls_or_an_end_are_differences() {
    let cases = [
        (
            "store i32 1, ptr %p; %r = load i32, ptr %q; ret i32 %r",
            "%r = load i32, ptr %q; store i32 1, ptr %p; ret i32 %r",
            "returns",
        ),
        ("store i32 1, ptr @shared; ret i32 0", "ret i32 0", "at @shared"),
        (
            "store i32 1, ptr %p; call void @effect(i32 0); store i32 2, ptr %p; ret i32 0",
            "call void @effect(i32 0); store i32 2, ptr %p; ret i32 0",
            "calls @effect",
        ),
        (
            "%a = load i32, ptr %p; call void @look(ptr %p); %r = load i32, ptr %p; ret i32 %r",
            "%r = load i32, ptr %p; call void @look(ptr %p); ret i32 %r",
            "call 1 of @look",
        ),
        (
            "call void @effect(i32 1); call void @effect(i32 1); ret i32 0",
            "call void @effect(i32 1); ret i32 0",
            "calls @effect(i32 1)",
        ),
        ("call i32 @puts(ptr @line); ret i32 0", "call i32 @puts(ptr @text); ret i32 0", "prints"),
        ("br label %l; l:; br i1 %c, label %l, label %e; e:; ret i32 0", "ret i32 0", "never ends"),
    ];
    for (source, target, words) in cases {
        let Verdict::Differs(witness) = verdict(source, target) else { panic!("{source}") };
        assert!(witness.to_string().contains(words), "{witness}");
    }
}

#[test]
fn free_choices_raise_no_alarm() {
    let pairs = [
        ("%r = mul i32 undef, 3; ret i32 %r", "ret i32 0"),
        (
            "%a = alloca i32; %r = ptrtoint ptr %a to i32; ret i32 %r",
            "%b = alloca i64; %a = alloca i32; %r = ptrtoint ptr %a to i32; ret i32 %r",
        ),
        (
            "%e = fdiv double 0.0, 0.0; store double %e, ptr %p; ret i32 0",
            "store double 0xFFF8000000000000, ptr %p; ret i32 0",
        ),
        (
            "%e = fadd fast double %d, 1.0e30; %f = fsub fast double %e, 1.0e30; store double %f, ptr %p; ret i32 0",
            "store double %d, ptr %p; ret i32 0",
        ),
        ("%a = call ptr @malloc(i64 4); call void @free(ptr %a); ret i32 0", "ret i32 0"),
        (
            "%a = call i32 @pure(i32 %x); %b = call i32 @pure(i32 %x); %r = add i32 %a, %b; ret i32 %r",
            "%a = call i32 @pure(i32 %x); %r = shl i32 %a, 1; ret i32 %r",
        ),
        ("call i32 (ptr, ...) @printf(ptr @text); ret i32 0", "call i32 @puts(ptr @line); ret i32 0"),
    ];
    for (source, target) in pairs {
        assert!(matches!(verdict(source, target), Verdict::Refines), "{source}");
    }
}

#[test]
fn a_source_that_is_undefined_or_takes_a_free_course_proves_nothing() {
    for source in ["unreachable", "%f = freeze i1 poison; br i1 %f, label %a, label %b; a:; ret i32 1; b:; ret i32 2"] {
        assert!(matches!(verdict(source, "ret i32 3"), Verdict::Unchecked(_)), "{source}");
    }
}
