//! Each check against a program that breaks its promise, and against a twin that keeps it.

use backedge_interp::{Check, Ending, Limits, Program, run};
use backedge_text::read_module;

const PRELUDE: &str = r#"
@cell = global i32 7, align 4
@pair = global [2 x i32] [i32 1, i32 2], align 4
@slot = global ptr null, align 8
@fixed = constant i32 7
@format = constant [3 x i8] c"%d\00"
declare i32 @printf(ptr, ...)
declare ptr @malloc(i64)
declare void @free(ptr)
define void @two(ptr noalias %a, ptr %b) {
  store i32 1, ptr %a
  %v = load i32, ptr %b
  ret void
}
define void @set(ptr %p) {
  store i32 1, ptr %p
  ret void
}
define void @reset() {
  store i32 0, ptr @cell
  ret void
}
define ptr @local() {
  %p = alloca i32
  ret ptr %p
}
!0 = !{}
!1 = !{i32 0, i32 8}
!2 = !{i32 0, i32 7}
!3 = !{!"root"}
!4 = !{!{!"a", !3, i64 0}, !{!"a", !3, i64 0}, i64 0}
!5 = !{!{!"b", !3, i64 0}, !{!"b", !3, i64 0}, i64 0}
!6 = distinct !{!6}
!7 = distinct !{!7, !6}
!8 = !{!7}
!9 = distinct !{}
!10 = distinct !{!10, !{!"llvm.loop.parallel_accesses", !9}}
!11 = distinct !{!11, !{!"llvm.loop.mustprogress"}}
"#;

/// A body for `main`, with `;` between lines. `«wrong|right»` marks where the two programs differ.
const CASES: &[(Option<Check>, &str, &str)] = &[
    (
        Some(Check::Flags),
        "a flag was broken",
        "%c = icmp samesign ult ptr inttoptr (i64 «-1|2» to ptr), inttoptr (i64 1 to ptr); %x = zext i1 %c to i32; USE(%x)",
    ),
    (Some(Check::Flags), "a flag was broken", "%x = add «nsw|nuw» i32 2147483647, 1; USE(%x)"),
    (
        Some(Check::Flags),
        "a flag was broken",
        "%f = fdiv «ninf|nnan» float 1.0, 0.0; %x = bitcast float %f to i32; USE(%x)",
    ),
    (Some(Check::Flags), "a flag was broken", "%w = shl «nuw|nsw» i200 -1, 70; %x = trunc i200 %w to i32; USE(%x)"),
    (
        Some(Check::Flags),
        "a flag was broken",
        "%v = sub nuw <2 x i32> <i32 0, i32 1>, <i32 1, i32 1>; %x = extractelement <2 x i32> %v, i32 «0|1»; USE(%x)",
    ),
    (
        Some(Check::Inbounds),
        "outside its object",
        "%p = getelementptr inbounds i8, ptr @cell, i64 «5|4»; %x = ptrtoint ptr %p to i32; USE(%x)",
    ),
    (Some(Check::Range), "outside its range", "%x = load i32, ptr @cell, !range «!2|!1»; USE(%x)"),
    (
        Some(Check::Range),
        "outside its range",
        "%x = load i32, ptr @cell, !range «!2|!1»; store i32 %x, ptr @pair; %y = load i32, ptr @pair; USE(%y)",
    ),
    (Some(Check::NonNull), "was null", "%p = load ptr, ptr @slot, !nonnull !0«, !noundef !0|»"),
    (Some(Check::NoUndef), "noundef", "%p = alloca i32; store «i16|i32» 0, ptr %p; %x = load i32, ptr %p, !noundef !0"),
    (Some(Check::Dereferenceable), "for 5 bytes", "call void @set(ptr dereferenceable(«5|4») @cell)"),
    (Some(Check::Align), "alignment of 8", "%x = load i32, ptr @cell, align «8|4»"),
    (Some(Check::Assume), "is false", "call void @llvm.assume(i1 «false|true»)"),
    (Some(Check::Undef), "uninitialized", "%p = alloca i32; %x = load i32, ptr %p; %y = and i32 %x, «1|0»; USE(%y)"),
    (Some(Check::Undef), "uninitialized", "%x = zext i8 undef to i32; %y = «mul i32 %x, 3|freeze i32 %x»; USE(%y)"),
    (Some(Check::Tbaa), "stored as \"a\"", "store i32 1, ptr @cell, !tbaa !4; %x = load i32, ptr @cell, !tbaa «!5|!4»"),
    (Some(Check::Invariant), "invariant", "%x = load i32, ptr @cell, !invariant.load !0; store i32 «8|7», ptr @cell"),
    (Some(Check::Invariant), "has changed", "store i32 «8|7», ptr @cell; %x = load i32, ptr @cell, !invariant.load !0"),
    (
        Some(Check::Invariant),
        "!invariant.group",
        "%x = load i32, ptr @cell, !invariant.group !0; store i32 8, ptr @cell; \
         %p = «bitcast ptr @cell to ptr|call ptr @llvm.launder.invariant.group.p0(ptr @cell)»; \
         %y = load i32, ptr %p, !invariant.group !0",
    ),
    (Some(Check::NoAlias), "`noalias` argument", "call void @two(ptr @cell, ptr «@cell|@pair»)"),
    (
        Some(Check::NoAlias),
        "!alias.scope",
        "call void @llvm.experimental.noalias.scope.decl(metadata !8); store i32 1, ptr @cell, !alias.scope !8; \
         «|call void @llvm.experimental.noalias.scope.decl(metadata !8)»; %x = load i32, ptr @cell, !noalias !8",
    ),
    (Some(Check::Effects), "`memory`", "call void @reset() memory(«read|write»)"),
    (Some(Check::Effects), "`readonly`", "call void @set(ptr «readonly|writeonly» @cell)"),
    (Some(Check::Effects), "`memory`", "call void @set(ptr @cell) memory(argmem: «read|write»)"),
    (
        Some(Check::Parallel),
        "earlier iteration",
        "br label %l; l:; %i = phi i64 [0, %0], [1, %l]; %p = getelementptr i32, ptr @pair, i64 «0|%i»; \
         store i32 0, ptr %p, !llvm.access.group !9; %c = icmp eq i64 %i, 0; br i1 %c, label %l, label %e, !llvm.loop !10; e:",
    ),
    (
        Some(Check::MustProgress),
        "repeats its state",
        "br label %l; l:; %x = load i32, ptr @cell; %y = xor i32 %x, 1; store «|volatile» i32 %y, ptr @cell; \
         br label %l, !llvm.loop !11; e:",
    ),
    (None, "is outside @cell", "%p = getelementptr i8, ptr @cell, i64 «4|3»; %x = load i8, ptr %p"),
    (None, "null pointer", "store i32 0, ptr «null|@cell»"),
    (None, "is constant", "store i32 7, ptr «@fixed|@cell»"),
    (None, "has returned", "%p = call ptr @local(); %q = alloca i32; store i32 0, ptr «%p|%q»"),
    (None, "freed already", "%p = call ptr @malloc(i64 4); call void @free(ptr %p); call void @free(ptr «%p|null»)"),
    (
        None,
        "outside its lifetime",
        "%p = alloca i32; call void @llvm.lifetime.start.p0(ptr %p); «call void @llvm.lifetime.end.p0(ptr %p)|»; \
         store i32 0, ptr %p",
    ),
    (
        None,
        "is outside @cell",
        "%a = ptrtoint ptr @cell to i64; %b = ptrtoint ptr @pair to i64; %d = sub i64 %b, %a; \
         %p = «getelementptr i8, ptr @cell, i64 %d|inttoptr i64 %b to ptr»; store i32 0, ptr %p",
    ),
    (
        None,
        "overlap",
        "call void @llvm.«memcpy|memmove».p0.p0.i64(ptr @pair, ptr getelementptr (i8, ptr @pair, i64 2), i64 4, i1 false)",
    ),
    (None, "division", "%x = sdiv i32 -2147483648, «-1|1»"),
    (None, "another type", "call i32 (ptr, ...) @printf(ptr @format, «double 1.0|i32 1»)"),
];

fn ending(body: &str, ignored: &[Check]) -> Ending {
    let body = body.replace("USE(", "call i32 (ptr, ...) @printf(ptr @format, i32 ").replace("; ", "\n");
    let module = read_module(format!("{PRELUDE}define i32 @main() {{\n{body}\nret i32 0\n}}").into()).unwrap();
    let (program, limits) = (Program::new(&module, ignored).unwrap(), Limits { steps: 100_000, memory: 1 << 20 });
    run(&program, &[], limits, 0, &mut std::io::empty(), &mut |_, _| Ok(())).unwrap().unwrap()
}

fn side(body: &str, side: usize) -> String {
    let pick = |(index, part): (usize, &'_ str)| part.split('|').nth(side * (index % 2)).unwrap().to_owned();
    body.split(['«', '»']).enumerate().map(pick).collect()
}

#[test]
fn each_breach_is_named_and_its_twin_is_let_be() {
    for &(check, words, body) in CASES {
        let (wrong, right) = (ending(&side(body, 0), &[]), ending(&side(body, 1), &[]));
        assert!(matches!(&wrong, Ending::Undefined(report) if report.to_string().contains(words)), "{body}: {wrong:?}");
        let runs_on = check == Some(Check::MustProgress) && matches!(right, Ending::OutOfSteps(_));
        assert!(runs_on || matches!(right, Ending::Exited(0)), "{body}: {right:?}");
    }
}

#[test]
fn ignoring_a_kind_turns_off_that_check_and_no_other() {
    for &check in Check::ALL {
        assert!(CASES.iter().any(|case| case.0 == Some(check)), "nothing tests {check:?}");
        for &(own, _, body) in CASES {
            // These two are undefined only by way of `noundef` and undef.
            let is_needed =
                matches!((own, check), (Some(Check::NonNull), Check::NoUndef) | (Some(Check::NoUndef), Check::Undef));
            let is_undefined = matches!(ending(&side(body, 0), &[check]), Ending::Undefined(_));
            assert_eq!(is_undefined, own != Some(check) && !is_needed, "{check:?}: {body}");
        }
    }
}
