//! Faults that only some inputs show, each beside a twin that has none.

use backedge_interp::Program;
use backedge_refine::{Effort, Plan, compare};
use backedge_text::read_module;

/// The witness if there is one, and else why `@f` was not checked.
fn outcome(source: &str, target: &str) -> Result<Option<String>, String> {
    let [source, target] = [source, target].map(|text| read_module(text.replace("; ", "\n").into()).unwrap());
    let [source, target] = [&source, &target].map(|module| Program::new(module, &[]).unwrap());
    let effort = Effort { seed: 0, program_steps: Effort::USUAL_STEPS };
    let plan = Plan { effort, known: &[], is_changed: &|_| true, runs_unchanged: true, goes_on: &|_| true };
    let comparison = compare(&source, &target, &plan);
    let reason = comparison.coverage.unchecked().next().map(|(_, reason)| reason.to_owned());
    reason.map_or(Ok(comparison.witnesses.first().map(ToString::to_string)), Err)
}

/// The module refines itself, but not once `right` has become `wrong`. The witness has these words.
#[track_caller]
fn assert_caught(module: &str, right: &str, wrong: &str, words: &str) {
    assert_eq!(outcome(module, module), Ok(None));
    let found = outcome(module, &module.replace(right, wrong));
    assert!(matches!(&found, Ok(Some(witness)) if witness.contains(words)), "{found:?}");
}

/// A loop over `%i` from 0 to `%n`, with `%p` and `%q` at element `%i` of `%a` and `%b`.
fn counted(body: &str) -> String {
    format!(
        "define void @f(ptr %a, ptr %b, i64 noundef %n) {{; e:; br label %l; l:; %i = phi i64 [0, %e], [%next, %l]; \
         %p = getelementptr i32, ptr %a, i64 %i; %q = getelementptr i32, ptr %b, i64 %i; {body}; \
         %next = add i64 %i, 1; %more = icmp slt i64 %next, %n; br i1 %more, label %l, label %x; x:; ret void; }}"
    )
}

#[test]
fn comparisons_in_the_target_are_solved() {
    let module = "define i32 @f(i32 noundef %x, ptr %p) {; %y = load i32, ptr %p, !noundef !{}; ret i32 0; }";
    for (test, words) in [
        ("%c = icmp eq i32 %x, 123456", "i32 123456"),
        ("%t = mul i32 %y, 12; %u = add i32 %t, 5; %c = icmp eq i32 %u, 1200005", "i32 100000 at object1"),
    ] {
        assert_caught(module, "ret i32 0", &format!("{test}; %r = zext i1 %c to i32; ret i32 %r"), words);
    }
}

#[test]
fn trip_counts_go_past_sixteen_bits_and_zeros_show() {
    let narrow = "%j = and i64 %i, 65535; %r = getelementptr i32, ptr %a, i64 %j; store i32 0, ptr %r";
    assert_caught(&counted("store i32 0, ptr %p"), "store i32 0, ptr %p", narrow, "i64 65539");
}

#[test]
fn objects_are_no_larger_than_the_source_needs() {
    let module = counted("%v = load i32, ptr %p");
    assert_caught(&module, "%v = load i32", "%v = load [2 x i32]", "is outside object");
    let module = "define void @f(ptr dereferenceable(56) %p) {; %v = load [56 x i8], ptr %p; ret void; }";
    assert_eq!(outcome(&module.replace("56 x", "1 x"), module), Ok(None));
    assert_caught(module, "56 x", "57 x", "object1 has 56 bytes");
}

#[test]
fn pointers_overlap_by_one_element_or_are_equal_with_another_provenance() {
    let module = counted("%v = load i32, ptr %q; store i32 %v, ptr %p");
    let wrong = "%last = add i64 %n, -1; %end = getelementptr i32, ptr %b, i64 %last; %d = ptrtoint ptr %end to i64; \
                 %s = ptrtoint ptr %a to i64; %gap = xor i64 %d, %s; %far = lshr i64 %n, 2; %low = icmp eq i64 %far, 0; \
                 %w = select i1 %low, i64 1, i64 %gap; %z = udiv i64 1, %w; ret void";
    assert_caught(&module, "ret void", wrong, "division by zero");
    let module = "define void @f(ptr %p, ptr %q) {; %c = icmp eq ptr %p, %q; call void @llvm.assume(i1 %c); \
                  store i8 1, ptr %q; ret void; }";
    assert_caught(module, "1, ptr %q", "1, ptr %p", "based on object");
}

#[test]
fn globals_and_arguments_meet_and_calls_return_their_arguments() {
    let module = "@g = global i8 0; define i8 @f(ptr %p) {; store i8 1, ptr @g; store i8 2, ptr %p; %r = load i8, ptr @g; ret i8 %r; }";
    assert_caught(module, "ret i8 %r", "ret i8 1", "@f(ptr @g)");
    let module = "@g = global ptr null; define i8 @f(ptr %p) {; %q = load ptr, ptr @g; store i8 1, ptr %q; store i8 2, ptr %p; \
                  %r = load i8, ptr %q; ret i8 %r; }";
    assert_caught(module, "ret i8 %r", "ret i8 1", "at @g");
    let module = "declare ptr @pick(ptr) memory(none) nounwind willreturn; define i8 @f() {; %a = alloca i8; store i8 7, ptr %a; \
                  %p = call ptr @pick(ptr %a); %r = load i8, ptr %p; ret i8 %r; }";
    assert_caught(module, "store i8 7", "store i8 8", "returns ptr argument 1");
}

#[test]
fn a_large_global_costs_only_what_is_touched() {
    let module = "@g = global [4000000000 x i8] zeroinitializer; define void @f() {; store i8 1, ptr @g; ret void; }";
    assert_caught(module, "i8 1", "i8 2", "at @g");
}

#[test]
fn volatile_accesses_and_guards_are_events() {
    let module = "define void @f(ptr %p) {; store volatile i8 1, ptr %p; store volatile i8 2, ptr %p; ret void; }";
    assert_caught(module, "store volatile i8 1, ptr %p; ", "", "makes a volatile store of 1 bytes");
    let module = "declare void @llvm.experimental.guard(i1, ...); define void @f(i1 noundef %c) {; \
                  call void (i1, ...) @llvm.experimental.guard(i1 %c) [\"deopt\"()]; ret void; }";
    assert_caught(module, "guard(i1 %c)", "guard(i1 true)", "before: it deoptimizes");
    assert_eq!(outcome(&module.replace("guard(i1 %c)", "guard(i1 true)"), module), Ok(None));
}

#[test]
fn what_is_not_modelled_is_called_but_a_change_in_it_is_no_fault() {
    let module = "declare i32 @llvm.x86.rdpid(); define i32 @f() {; %v = call i32 @llvm.x86.rdpid(); %r = add i32 %v, 1; ret i32 %r; }";
    assert_caught(module, "%v, 1", "%v, 2", "returns");
    let folded = outcome(module, &module.replace("call i32 @llvm.x86.rdpid()", "add i32 5, 5"));
    assert!(matches!(&folded, Err(reason) if reason.contains("@llvm.x86.rdpid change")), "{folded:?}");
}

#[test]
fn scalable_vectors_run_under_each_vscale_that_is_allowed() {
    let module = "define i32 @f() {; %s = call <vscale x 2 x i32> @llvm.stepvector.nxv2i32(); \
                  %r = call i32 @llvm.vector.reduce.umax.nxv2i32(<vscale x 2 x i32> %s); ret i32 %r; }";
    assert_caught(module, "ret i32 %r", "ret i32 1", "vscale 2");
    let fixed = module.replace("@f()", "@f() vscale_range(4,4)");
    assert_eq!(outcome(&fixed, &fixed.replace("ret i32 %r", "ret i32 7")), Ok(None));
}

#[test]
fn a_licence_to_reorder_excuses_rounding_but_no_lost_term_and_no_new_poison() {
    let sum = |flags: &str, order: [&str; 3], hint: &str| {
        let [a, b, c] = order;
        format!(
            "define float @f(float %x, float %y, float %z) {{; br label %l; l:; %s = fadd {flags} float {a}, {b}; \
             %r = fadd {flags} float %s, {c}; br i1 false, label %l, label %e, !llvm.loop !0; e:; ret float %r; }}; \
             !0 = distinct !{{!0, !{{!\"llvm.loop.vectorize.enable\", i1 {hint}}}}}"
        )
    };
    let reordered =
        |flags, hint| outcome(&sum(flags, ["%x", "%y", "%z"], hint), &sum(flags, ["%x", "%z", "%y"], "false"));
    for (flags, hint) in [("", "true"), ("reassoc nsz", "false"), ("fast", "false")] {
        assert_eq!(reordered(flags, hint), Ok(None), "{flags}");
    }
    assert!(reordered("", "false").unwrap().is_some());
    assert!(reordered("reassoc ninf", "false").unwrap().unwrap().contains("`ninf` was broken"));
    assert_caught(&sum("fast", ["%x", "%y", "%z"], "true"), "%s, %z", "%s, %y", "returns");
}

/// Scalars take the interpreter's quick steps, and vectors the arithmetic that it shares with the optimizer.
#[test]
fn each_quick_step_agrees_with_the_same_operation_on_one_lane() {
    let binary =
        ["add", "add nsw", "add nuw", "sub nsw", "sub nuw", "mul nsw", "mul nuw", "shl", "shl nsw", "shl nuw", "lshr"];
    let more =
        ["lshr exact", "ashr", "ashr exact", "or disjoint", "xor", "icmp slt", "icmp sge", "icmp ule", "icmp ne"];
    let casts = ["sext", "zext", "zext nneg", "trunc", "trunc nsw", "trunc nuw"];
    for (op, width) in binary.iter().chain(&more).chain(&casts).flat_map(|op| [5, 32, 64].map(|width| (op, width))) {
        let result = match &op[..3] {
            "icm" => 1,
            "tru" => 3,
            _ if casts.contains(op) => (width + 8).min(64) + u32::from(width == 64),
            _ => width,
        };
        let form = |wrap: fn(u32) -> String| {
            let (from, to) = (wrap(width), wrap(result));
            let rest = if casts.contains(op) { format!(" to {to}") } else { ", %b".into() };
            format!(
                "define i{result} @f(i{width} %x, i{width} %y) {{; %a = bitcast i{width} %x to {from}; \
                 %b = bitcast i{width} %y to {from}; %v = {op} {from} %a{rest}; %r = bitcast {to} %v to i{result}; ret i{result} %r; }}"
            )
        };
        let (scalar, vector) = (form(|width| format!("i{width}")), form(|width| format!("<1 x i{width}>")));
        assert_eq!((outcome(&scalar, &vector), outcome(&vector, &scalar)), (Ok(None), Ok(None)), "{op} i{width}");
    }
}

#[test]
fn a_loop_that_counts_for_ever_is_a_fault_or_is_not_checked() {
    let module = counted("");
    assert_caught(&module, "br i1 %more", "br i1 true", "never ends");
    let slow = outcome(&module, &module.replace("icmp slt i64 %next, %n", "icmp ne i64 %next, 0"));
    assert!(matches!(&slow, Err(reason) if reason.contains("has not ended")), "{slow:?}");
}

#[test]
fn an_alloca_with_no_alignment_may_be_given_the_least() {
    let module = "define void @f() {; %p = alloca i32; store i32 0, ptr %p, align 8; ret void; }";
    let found = outcome(module, &module.replace("alloca i32", "alloca i32, align 4"));
    assert!(matches!(&found, Err(reason) if reason.contains("alignment")), "{found:?}");
}

#[test]
fn a_call_without_its_functions_byval_is_not_compared() {
    let module = "declare void @take(ptr byval(i32)); define void @f() {; %p = alloca i32; store i32 1, ptr %p; \
                  call void @take(ptr byval(i32) %p); ret void; }";
    assert_caught(module, "store i32 1", "store i32 2", "calls @take");
    let bare = module.replace("byval(i32) %p", "%p");
    assert!(matches!(outcome(&bare, &bare), Err(reason) if reason.contains("byval")));
}
