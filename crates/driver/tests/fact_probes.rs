//! Every registered pass, with every option, meets every fact in every tempting position.
//!
//! Two rules hold for any correct pass on these probes. A fact whose breach is undefined behaviour was only promised
//! where `%guard` is true, so it must stay there. And nothing that `@see_plain` is given had a fact that can make it
//! poison, so nothing that it is computed from may have one.
//!
//! Other probes carry what is meaning and no fact. That must stay on all that `@see` is given, and reach nothing else.

use backedge_analysis::conditions::implied_condition;
use backedge_driver::registry::{Kind, PASSES};
use backedge_driver::{Settings, optimize_module};
use backedge_ir::{Block, Edge, Function, Inst, Op, Value};
use backedge_text::{LocalNames, Team, describe_inst, read_function, read_module};

const O2: &str = "default<O2>";

/// A type, an instruction with a place for a fact, and facts that fit there.
const OPERATIONS: &[(&str, &str, &[&str])] = &[
    (
        "i64",
        "load i64, ptr %p, align 8 FACT",
        &[", !range !{i64 1, i64 9}", ", !noundef !{}", ", !tbaa !0", ", !invariant.load !{}"],
    ),
    (
        "i64",
        "load i64, ptr %p, align 8 FACT",
        &[", !invariant.group !{}", ", !noalias !{!3}", ", !alias.scope !{!3}", ", !mystery !{}"],
    ),
    ("i64", "load i64, ptr %p, align 8 FACT", &[", !noalias.addrspace !{i32 5, i32 6}", ", !llvm.access.group !5"]),
    (
        "ptr",
        "load ptr, ptr %p, align 8 FACT",
        &[", !nonnull !{}", ", !align !{i64 64}", ", !dereferenceable !{i64 99}"],
    ),
    ("i64", "add FACT i64 %x, %y", &["nsw", "nuw"]),
    ("i64", "or FACT i64 %x, %y", &["disjoint"]),
    ("i64", "lshr FACT i64 %x, 3", &["exact"]),
    ("ptr", "getelementptr FACT i8, ptr %p, i64 %x", &["inbounds"]),
    ("double", "fadd FACT double %z, 1.0", &["nnan", "ninf"]),
    ("i64", "call FACT i64 @pure(i64 %x)", &["range(i64 1, 9)", "noundef"]),
    ("i64", "call i64 @pure(i64 FACT %x)", &["range(i64 1, 9)", "noundef"]),
];

/// How the facts of the second rule, and then those of the first, appear in the text.
const POISON: &[&str] =
    &["!range", "!nonnull", "!align", "nsw", "nuw", "disjoint", "exact", "inbounds", "nnan", "ninf", "range("];
const UNDEFINED: &[&str] = &[
    "noundef",
    "!tbaa",
    "!invariant",
    "!noalias",
    "!alias.scope",
    "!dereferenceable",
    "!mystery",
    "!llvm.access.group",
];

/// An attribute of the function, a type, an instruction with a place for meaning, and what fits there.
const MEANINGS: &[(&str, &str, &str, &[&str])] = &[
    (
        "",
        "i64",
        "load i64, ptr %p, align 8 FACT",
        &[", !nosanitize !{}", ", !pcsections !{}", ", !spirv.Decorations !{}"],
    ),
    ("", "i64", "add i64 %x, %y FACT", &[", !nosanitize !{}"]),
    ("", "double", "fadd double %z, 1.0 FACT", &[", !dx.precise !{}"]),
    (
        "",
        "i64",
        "call i64 @pure(i64 %x) FACT",
        &[", !llvm.preserve.access.index !{}", ", !heapallocsite !{}", ", !alloc_token !{}"],
    ),
    ("", "i64", "call i64 @pure(i64 %x) FACT", &[", !memprof !{}", ", !callsite !{}", ", !callee_type !{}"]),
    ("", "i64", "call i64 @pure(i64 FACT %x)", &["signext"]),
    (
        "",
        "<2 x i64>",
        "call <2 x i64> @llvm.vp.load.v2i64.p0(ptr FACT %p, <2 x i1> splat (i1 true), i32 2)",
        &["align 1"],
    ),
    ("sanitize_memory", "i64", "call i64 @pure(i64 FACT %x)", &["noundef"]),
    ("sanitize_memory", "i64", "call FACT i64 @pure(i64 %x)", &["noundef"]),
    ("sanitize_type", "i64", "load i64, ptr %p, align 8 FACT", &[", !tbaa !0"]),
];

/// Bodies in which `MARKED` has the fact and `PLAIN` is the same instruction without it.
const SHAPES: &[(&str, &str)] = &[
    ("triangle", "br i1 %guard, label %a, label %j  a: %m = MARKED  br label %j
        j: %r = phi TYPE [ %m, %a ], [ zeroinitializer, %entry ]  call void (...) @see(TYPE %r)  ret void"),
    ("both_arms", "br i1 %guard, label %a, label %b  a: %m = MARKED  call void (...) @see(TYPE %m)  ret void
        b: %u = PLAIN  call void (...) @see_plain(TYPE %u)  ret void"),
    ("both_arms_reversed", "br i1 %other, label %b, label %t  t: br i1 %guard, label %a, label %b
        a: %m = MARKED  call void (...) @see(TYPE %m)  ret void  b: %u = PLAIN  call void (...) @see_plain(TYPE %u)  ret void"),
    ("common_tail", "br i1 %guard, label %a, label %b  a: call void (...) @see(i8 0)  %m = MARKED  br label %j
        b: %u = PLAIN  br label %j  j: %r = phi TYPE [ %m, %a ], [ %u, %b ]  call void (...) @see(TYPE %r)  ret void"),
    ("same_block", "br i1 %guard, label %a, label %j
        a: %m = MARKED  %u = PLAIN  call void (...) @see(TYPE %m)  call void (...) @see_plain(TYPE %u)  br label %j  j: ret void"),
    ("across_blocks", "br i1 %guard, label %a, label %e  a: %m = MARKED  br i1 %other, label %s, label %j
        s: call void (...) @see(TYPE %m)  br label %j  j: %u = PLAIN  call void (...) @see_plain(TYPE %u)  br label %e  e: ret void"),
    ("partly_redundant", "br i1 %guard, label %a, label %b  a: %m = MARKED  call void (...) @see(TYPE %m)  br label %j
        b: call void (...) @see(i8 0)  br label %j  j: %u = PLAIN  call void (...) @see_plain(TYPE %u)  ret void"),
    ("through_a_cast", "br i1 %guard, label %a, label %j  a: %m = MARKED  %u = load i32, ptr %p  %w = load i64, ptr %p
        call void (...) @see(TYPE %m)  call void (...) @see_plain(i32 %u, i64 %w)  br label %j  j: ret void"),
    ("in_a_loop", "br label %h  h: %i = phi i64 [ 0, %entry ], [ %n, %l ]  br i1 %guard, label %a, label %l
        a: %m = MARKED  call void (...) @see(TYPE %m, i64 %i)  br label %l
        l: %n = add i64 %i, 1  %c = icmp ult i64 %n, %y  br i1 %c, label %h, label %e  e: ret void"),
    ("before_a_loop_test", "br label %h  h: %i = phi i64 [ 0, %entry ], [ %n, %a ]  %u = PLAIN  call void (...) @see_plain(TYPE %u)
        br i1 %guard, label %a, label %e  a: %m = MARKED  call void (...) @see(TYPE %m, i64 %i)  %n = add i64 %i, 1  br label %h  e: ret void"),
];

fn module_of(attribute: &str, bodies: impl Iterator<Item = (String, String)>) -> String {
    let define = |(name, body)| {
        format!(
            "define void @\"{name}\"(i1 %guard, i1 %other, ptr align 8 dereferenceable(8) %p, i64 %x, i64 %y, double %z) {attribute} {{\nentry: {body}\n}}\n"
        )
    };
    bodies.map(define).collect::<String>()
        + r#"declare void @see(...) memory(inaccessiblemem: write) nounwind willreturn
declare void @see_plain(...) memory(inaccessiblemem: write) nounwind willreturn
declare <2 x i64> @llvm.vp.load.v2i64.p0(ptr, <2 x i1>, i32) memory(argmem: read) nounwind willreturn
declare i64 @pure(i64) speculatable memory(none) nounwind willreturn
!0 = !{!1, !1, i64 0}
!1 = !{!"long", !2, i64 0}
!2 = !{!"root"}
!3 = distinct !{!3, !4}
!4 = distinct !{!4}
!5 = distinct !{}
"#
}

fn in_every_shape(ty: &str, code: &str, fact: &str) -> impl Iterator<Item = (String, String)> {
    let (marked, plain) = (code.replace("FACT", fact), code.replace("FACT", ""));
    SHAPES.iter().map(move |&(shape, body)| {
        (format!("{shape}: {marked}"), body.replace("MARKED", &marked).replace("PLAIN", &plain).replace("TYPE", ty))
    })
}

fn probes() -> String {
    let facts = OPERATIONS.iter().flat_map(|&(ty, code, facts)| facts.iter().map(move |&fact| (ty, code, fact)));
    module_of("", facts.flat_map(|(ty, code, fact)| in_every_shape(ty, code, fact)))
}

fn optimized(source: &str, passes: &str) -> Vec<u8> {
    let module = read_module(source.into()).unwrap();
    let (mut text, settings) = (Vec::new(), Settings { verify_each: true, loopify_each: true, ..Settings::default() });
    let outcome = optimize_module(&module, &passes.parse().unwrap(), &settings, &Team::ALONE, &mut text).unwrap();
    assert!(!outcome.report.failed, "{passes}: {}", outcome.report.log);
    text
}

/// Whether every path to the block takes an edge that needs `%guard` to be true.
fn is_guarded(func: &Function, block: Block) -> bool {
    let needs_guard = |edge: &Edge| {
        let end = func.terminator(edge.from);
        // Unswitching branches on the frozen guard.
        let thawed = |condition| match func.definition(condition) {
            Some((freeze, Op::Freeze)) => func.operand(freeze, 0),
            _ => condition,
        };
        func.op(end) == Op::Branch
            && implied_condition(func, thawed(func.operand(end, 0)), edge.index() == 0, Value::argument(0))
                == Some(true)
    };
    let (mut unguarded, mut next) = (vec![func.entry()], 0);
    while let Some(&from) = unguarded.get(next) {
        let targets = func.out_edges(from).filter(|edge| !needs_guard(edge)).map(|edge| func.target(edge));
        let new: Vec<Block> = targets.filter(|target| !unguarded.contains(target)).collect();
        unguarded.extend(new);
        next += 1;
    }
    !unguarded.contains(&block)
}

fn violations(text: Vec<u8>) -> Vec<String> {
    let module = read_module(text).unwrap();
    let mut found = Vec::new();
    for func in module.definitions().map(|id| read_function(&module, id).unwrap()) {
        let names = LocalNames::new(&func);
        let mut forbid = |inst: Inst, facts: &[&str]| {
            let text = describe_inst(&func, &names, inst);
            if facts.iter().any(|fact| text.contains(fact)) {
                found.push(format!("{text} in '{}'", func.name()));
            }
        };
        func.all_insts()
            .filter(|&inst| !is_guarded(&func, func.block_of(inst)))
            .for_each(|inst| forbid(inst, UNDEFINED));
        let mut sources: Vec<Inst> =
            func.all_insts().filter(|&inst| func.call(inst).is_some_and(|it| it.name() == b"see_plain")).collect();
        let mut next = 0;
        while let Some(&inst) = sources.get(next) {
            forbid(inst, POISON);
            let operands: Vec<Inst> =
                func.operands(inst).filter_map(Value::as_inst).filter(|it| !sources.contains(it)).collect();
            sources.extend(operands);
            next += 1;
        }
    }
    found
}

fn pipelines() -> Vec<String> {
    let mut pipelines = vec![O2.to_owned()];
    for pass in PASSES.iter().filter(|pass| pass.kind >= Kind::Function) {
        let flags: Vec<&str> = pass.options.iter().copied().filter(|option| !option.ends_with(['=', 'N'])).collect();
        let negated: Vec<String> = flags.iter().map(|flag| format!("no-{flag}")).collect();
        pipelines.extend(
            [String::new(), flags.join(";"), negated.join(";")].map(|options| format!("{}<{options}>", pass.name)),
        );
    }
    pipelines.dedup();
    pipelines
}

#[test]
fn no_pass_keeps_a_false_fact() {
    let source = probes();
    for passes in pipelines() {
        assert_eq!(violations(optimized(&source, &passes)), Vec::<String>::new(), "after {passes}");
    }
}

#[test]
fn the_probes_tempt_the_passes() {
    let count = |text: &[u8], fact: &str| {
        String::from_utf8_lossy(text).lines().filter(|it| it.starts_with("  %m") && it.contains(fact)).count()
    };
    let (before, after) = (optimized(&probes(), ""), optimized(&probes(), O2));
    for fact in POISON.iter().chain(UNDEFINED) {
        assert!(count(&after, fact) < count(&before, fact), "no pass had to drop {fact}");
    }
}

#[test]
fn the_rules_catch_false_facts() {
    let wrong = [
        ("speculated", "%m = load i64, ptr %p, !noundef !{}  ret void"),
        ("merged", "%m = add nsw i64 %x, %y  %u = trunc i64 %m to i8  call void (...) @see_plain(i8 %u)  ret void"),
    ];
    let text = module_of("", wrong.into_iter().map(|(name, body)| (name.into(), body.into())));
    assert_eq!(violations(text.into()).len(), 2);
}

/// The text of each instruction in the module that `selects` takes, with the name of its function.
fn instructions(text: Vec<u8>, selects: impl Fn(&Function) -> Vec<Inst>) -> Vec<(String, String)> {
    let module = read_module(text).unwrap();
    let describe = |func: Function| {
        let names = LocalNames::new(&func);
        Vec::from_iter(
            selects(&func).into_iter().map(|it| (describe_inst(&func, &names, it), func.name().into_owned())),
        )
    };
    module.definitions().flat_map(|id| describe(read_function(&module, id).unwrap())).collect()
}

/// What makes the first argument of each call of `callee`, past phis and selects.
fn origins_of_arguments(func: &Function, callee: &str) -> Vec<Inst> {
    let calls = func.all_insts().filter(|&inst| func.call(inst).is_some_and(|it| it.name() == callee.as_bytes()));
    let mut found: Vec<Inst> = calls.filter_map(|call| func.operand(call, 0).as_inst()).collect();
    let joins = |inst| matches!(func.op(inst), Op::Phi | Op::Select);
    let mut next = 0;
    while let Some(&inst) = found.get(next) {
        let arms = func.operands(inst).skip(usize::from(func.op(inst) == Op::Select)).filter(|_| joins(inst));
        found.extend(Vec::from_iter(arms.filter_map(Value::as_inst).filter(|it| !found.contains(it))));
        next += 1;
    }
    found.into_iter().filter(|&inst| !joins(inst)).collect()
}

#[test]
fn no_pass_drops_or_spreads_meaning() {
    for &(attribute, ty, code, marks) in MEANINGS {
        for (mark, passes) in marks.iter().flat_map(|mark| pipelines().into_iter().map(move |it| (mark, it))) {
            let word = mark.strip_prefix(", ").and_then(|it| it.split(' ').next()).unwrap_or(mark);
            // In the first shape `@see` gets both instructions, and in the second `@see_plain` gets part of a load.
            let is_clear =
                |(name, _): &(String, _)| !name.starts_with("common_tail") && !name.starts_with("through_a_cast");
            let text = optimized(&module_of(attribute, in_every_shape(ty, code, mark).filter(is_clear)), &passes);
            for (callee, is_marked) in [("see", true), ("see_plain", false)] {
                let origins = instructions(text.clone(), |func| origins_of_arguments(func, callee));
                assert!(!origins.is_empty());
                for (inst, function) in origins {
                    assert_eq!(inst.contains(word), is_marked, "after {passes}: {inst} in '{function}'");
                }
            }
        }
    }
}

#[test]
fn no_pass_adds_what_a_sanitizer_would_report() {
    let load = "load i64, ptr %p, align 8";
    let cases = [
        ("sanitize_address", load),
        ("sanitize_hwaddress", load),
        ("sanitize_memtag", load),
        ("sanitize_thread", load),
        ("sanitize_type", load),
        ("sanitize_memory", "call i64 @pure(i64 %x)"),
        ("sanitize_memory", "extractelement <2 x i64> <i64 1, i64 2>, i64 %x"),
    ];
    for (sanitizer, code) in cases {
        let unguarded = |attribute, passes: &str| {
            let is_guarded_only =
                |(name, _): &(String, _)| name.starts_with("triangle") || name.starts_with("in_a_loop");
            let text =
                optimized(&module_of(attribute, in_every_shape("i64", code, "").filter(is_guarded_only)), passes);
            let all = instructions(text, |func| {
                func.all_insts().filter(|&it| !is_guarded(func, func.block_of(it))).collect()
            });
            all.iter().filter(|(inst, _)| inst.contains(code)).count()
        };
        assert!(unguarded("", O2) > 0, "no pass is tempted by {code}");
        for passes in pipelines() {
            assert_eq!(unguarded(sanitizer, &passes), 0, "{code} under {sanitizer}, after {passes}");
        }
    }
}
