//! The library, as a program that depends on it sees it.

use backedge::{Editor, Error, Module, Pipeline};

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
