//! The library, as a program that depends on it sees it.

use backedge::{Editor, Error, Factor, Module, Pipeline, Request, Type, TypeKind};

const SHIFT: &str = r#"
define void @shift(ptr %a, ptr dereferenceable(4) align 4 %scale) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %factor = load i32, ptr %scale, align 4, !noundef !{}
  %from = getelementptr inbounds i32, ptr %a, i64 %i
  %old = load i32, ptr %from
  %same = add i32 %old, 0
  %to = getelementptr inbounds i32, ptr %from, i64 3
  store i32 %same, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, 100
  br i1 %more, label %loop, label %done, !llvm.loop !0
done:
  ret void
}
!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.count", i32 4}
"#;

fn edited(pass: impl Fn(&mut Editor) + Send + Sync + 'static) -> Result<String, Error> {
    let optimized = Module::read(SHIFT)?.optimize(&Pipeline::new().then_run("mine", pass))?;
    Ok(String::from_utf8(optimized.ir).unwrap())
}

#[test]
fn loops_counts_and_dependences_can_be_asked_for() {
    let module = Module::read(SHIFT).unwrap();
    let function = module.functions().unwrap().remove(0);
    let [only] = &function.loops()[..] else { panic!("there is one loop") };
    assert_eq!((only.depth, function.blocks_of(only)), (1, vec![function.blocks()[1]]));
    let (header, entry) = (function.blocks()[1], function.blocks()[0]);
    assert_eq!(function.ends(function.edges_into(header)[0]), (entry, header));
    let test = function.operands(function.terminator(header))[0].as_instruction().unwrap();
    assert_eq!(function.opcode(test), "icmp");
    assert_eq!(only.hints, [r#"!{!"llvm.loop.unroll.count", i32 4}"#]);
    assert_eq!((only.trip_count.constant, only.trip_count.most), (Some(99), Some(99)));
    let dependences = function.dependences(only);
    let of_old = dependences.iter().find(|it| function.describe(it.first).starts_with("%old")).unwrap();
    assert_eq!((function.opcode(of_old.second), of_old.distances[0].constant), ("store", Some(-3)));
    assert!(of_old.distances[0].may_be_negative && !of_old.distances[0].may_be_zero);
}

#[test]
fn a_hint_follows_the_back_edge_through_a_pass_that_ignores_it() {
    let ir = edited(|function| {
        let back_edge = function.loops()[0].back_edges[0];
        let (latch, seven) = (function.split_edge(back_edge).unwrap(), function.integer(8, 7));
        let call = function.insert_call(function.terminator(latch), "tick", &[seven]).unwrap();
        let tail = function.split_block(call).unwrap();
        assert!(function.merge_into_predecessor(tail) && !function.merge_into_predecessor(latch));
    });
    let ir = ir.unwrap();
    assert!(ir.contains("call void @tick(i8 7)\n  br label %loop, !llvm.loop !0\n"), "{ir}");
    assert!(ir.matches("!llvm.loop").count() == 1 && ir.contains("declare void @tick(i8)"), "{ir}");
}

#[test]
fn edits_weaken_facts_and_refuse_what_is_unsafe() {
    let ir = edited(|function| {
        let (blocks, exit) = (function.blocks(), function.edges_from(function.blocks()[1])[1]);
        let [phi, factor, _, old, same, ..] = function.instructions(blocks[1])[..] else { unreachable!() };
        let before_loop = function.terminator(blocks[0]);
        assert!(function.hoist(factor, before_loop) && !function.hoist(old, before_loop));
        assert_eq!(function.as_integer(function.operands(same)[1]), Some(0));
        assert!(!function.replace_uses(same, phi.into()) && function.replace_uses(same, old.into()));
        function.remove_if_dead(same);
        assert!(function.split_block(phi).is_none() && function.always_take(exit) && function.loops().is_empty());
    });
    let ir = ir.unwrap();
    assert!(
        ir.contains("entry:\n  %factor = load i32, ptr %scale, align 4\n") && ir.contains("store i32 %old"),
        "{ir}"
    );
    assert!(!ir.contains(", !llvm.loop") && !ir.contains("%same"), "{ir}");
}

#[test]
fn a_value_that_is_equal_by_other_operands_loses_its_flags() {
    let source = "define i8 @f(i8 %x) {\n  %y = xor i8 %x, -128\n  %kept = add nsw i8 %x, %x\n  \
        %other = add nsw i8 %y, %y\n  ret i8 %other\n}\n";
    let pipeline = Pipeline::new().then_run("mine", |function| {
        let [_, kept, other, _] = function.instructions(function.blocks()[0])[..] else { unreachable!() };
        assert!(function.replace_uses(other, kept.into()));
    });
    let ir = String::from_utf8(Module::read(source).unwrap().optimize(&pipeline).unwrap().ir).unwrap();
    assert!(ir.contains("%kept = add i8 %x, %x") && ir.contains("ret i8 %kept"), "{ir}");
}

#[test]
fn a_faulty_pass_is_named_with_its_function() {
    let use_before_definition = |function: &mut Editor| {
        let (blocks, to) = (function.blocks(), function.instructions(function.blocks()[1])[5]);
        function.hoist(to, function.terminator(blocks[0]));
    };
    for (result, fault) in
        [(edited(use_before_definition), "left invalid IR"), (edited(|_| panic!("on purpose")), "crashed")]
    {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(&format!("in function 'shift': the pass 'mine' {fault}")), "{message}");
    }
    assert!(matches!(Module::read("define"), Err(Error::Input { line: 1, .. })));
    assert!(matches!(Pipeline::new().then("no-such-pass"), Err(Error::Pipeline(_))));
}

#[test]
fn deep_input_needs_no_large_stack_of_the_caller() {
    let deep = |open: &str, middle: &str| format!("{}{middle}{}", open.repeat(990), "}".repeat(990));
    let source = format!(
        "define void @f(ptr %p) {{\n  br label %loop\nloop:\n  store {} poison, ptr %p\n  br label %loop, !llvm.loop !0\n}}\n\
        !0 = distinct !{{!0, !{{!\"deep\", {}}}}}\n",
        deep("{", "i8"),
        deep("!{", "")
    );
    let look = move || {
        let module = Module::read(source).unwrap();
        let function = module.functions().unwrap().remove(0);
        let only = function.loops().remove(0);
        (function.describe(function.dependences(&only)[0].first).len(), only.hints.len())
    };
    let (length, hints) = std::thread::Builder::new().stack_size(128 << 10).spawn(look).unwrap().join().unwrap();
    assert!(length > 2 * 990 && hints == 1);
}

#[test]
fn a_loop_tells_its_shape_and_its_requests() {
    let module = Module::read(SHIFT).unwrap();
    let function = module.functions().unwrap().remove(0);
    let (only, blocks) = (function.loops().remove(0), function.blocks());
    assert_eq!((only.parent, only.preheader), (None, Some(blocks[0])));
    assert_eq!(only.exits.iter().map(|&exit| function.ends(exit)).collect::<Vec<_>>(), [(blocks[1], blocks[2])]);
    assert_eq!((&only.requests[..], only.must_progress), (&[Request::Unroll(Factor::Count(4))][..], false));

    let [phi, factor, from, old, _, _, store, next, more, _] = function.instructions(blocks[1])[..] else { panic!() };
    assert_eq!((function.users(phi), function.predicate(more)), (vec![from, next], Some("ult")));
    assert_eq!(function.kind_of(function.type_of(old)), TypeKind::Integer(32));
    assert_eq!(function.accessed(factor), Some((function.arguments()[1], function.integer_type(32))));
    assert!(function.is_invariant(&only, function.arguments()[0]) && !function.is_invariant(&only, next.into()));
    let aliases = function.aliases();
    assert!(aliases.may_overlap(old, store) && aliases.may_clobber(store, old) && !aliases.may_clobber(factor, old));
}

#[test]
fn a_pass_builds_arithmetic_memory_phis_and_branches() {
    let text = edited(|function| {
        let only = function.loops().remove(0);
        let [_, _, from, old, .., end] = function.instructions(only.header)[..] else { panic!() };
        let (count, zero) = (function.compute_trip_count(&only).unwrap(), function.integer(32, 0));
        let total = function.add_phi(only.header, zero);
        let mut builder = function.before(end).unwrap();
        let sum = builder.binary("add", total.into(), old.into());
        let is_negative = builder.compare("slt", sum, zero);
        function.set_incoming(total, only.back_edges[0], sum);
        let rare = function.branch_before(end, is_negative).unwrap();
        let at = function.terminator(rare);
        let mut builder = function.before(at).unwrap();
        builder.store(sum, from.into(), 4);
        let call = builder.call("report", Type::VOID, &[count]);
        assert_eq!(function.callee(call).as_deref(), Some("report"));
    })
    .unwrap();
    for wanted in [
        "phi i32 [ 0, %entry ], [ %",
        "icmp slt i32",
        "call void @report(i64 99)",
        "label %loop, label %done, !llvm.loop !0",
    ] {
        assert!(text.contains(wanted), "{wanted} in {text}");
    }
}

#[test]
fn a_jump_like_a_back_edge_has_the_hints() {
    let text = edited(|function| {
        let only = function.loops().remove(0);
        let end = function.terminator(only.header);
        let again = function.branch_before(end, function.operands(end)[0]).unwrap();
        let back = function.loops().remove(0).back_edges[0];
        assert!(function.jump_like(again, back));
    });
    assert_eq!(text.unwrap().matches("!llvm.loop !0").count(), 2);
}

#[test]
fn operands_that_do_not_fit_fail_the_pass() {
    let result = edited(|function| {
        let (at, operands) = (function.terminator(function.blocks()[0]), function.arguments());
        function.before(at).unwrap().binary("add", operands[0], operands[1]);
    });
    assert!(matches!(result, Err(Error::Pass(log)) if log.contains("this operation takes integers")));
}
