//! Functions of extreme shapes, through each pass.

mod support;

use backedge_driver::registry::{Kind, PASSES};
use backedge_driver::{Settings, optimize_module};
use backedge_text::{Team, read_module};

/// So small that a pass that recursed for each block or loop would overflow it.
const STACK_BYTES: usize = 192 << 10;
const DEPTH: usize = 1000;
const LENGTH: usize = 3000;

/// Loops that count and touch memory, each with a hint. The innermost one's value leaves them all.
fn nest() -> String {
    let mut text = "define i64 @f(ptr %p, i64 %n) {\nhead0:\n br label %head1\n".to_owned();
    for (outer, n) in (0..DEPTH).zip(1..) {
        text += &format!(
            "head{n}:\n %i{n} = phi i64 [0, %head{outer}], [%next{n}, %latch{n}]
            %at{n} = getelementptr inbounds i64, ptr %p, i64 %i{n}
            %old{n} = load i64, ptr %at{n}\n store i64 %i{n}, ptr %at{n}\n br label %head{}\n",
            n + 1
        );
    }
    text += &format!("head{}:\n br label %latch{DEPTH}\n", DEPTH + 1);
    for (outer, n) in (0..DEPTH).zip(1..) {
        text += &format!(
            "latch{n}:\n %next{n} = add nsw i64 %i{n}, 1\n %more{n} = icmp slt i64 %next{n}, %n
            br i1 %more{n}, label %head{n}, label %latch{outer}, !llvm.loop !{n}\n"
        );
    }
    text += &format!("latch0:\n ret i64 %old{DEPTH}\n}}\n!0 = !{{!\"llvm.loop.vectorize.width\", i32 2}}\n");
    text + &(1..=DEPTH).map(|n| format!("!{n} = distinct !{{!{n}, !0}}\n")).collect::<String>()
}

/// Copies of `link`, which makes `%vNEXT` of `%vTHIS`.
fn chain(link: &str) -> String {
    let block = |n: usize| {
        let block = format!("bTHIS:\n{link}\n br label %bNEXT\n");
        block.replace("THIS", &n.to_string()).replace("NEXT", &(n + 1).to_string())
    };
    let blocks: String = (0..LENGTH).map(block).collect();
    format!(
        "define i64 @f(ptr %p, i64 %v0) {{\n %slot = alloca i64\n br label %b0\n{blocks}b{LENGTH}:\n ret i64 %v{LENGTH}\n}}"
    )
}

/// One loop that is left after each of `count` calls, if `test` says so of `%vTHIS`, one of twenty running sums.
fn many_exits(count: usize, test: &str, exit_of: fn(usize) -> usize) -> String {
    const SUMS: usize = 20;
    let mut text = "declare i32 @g(i32)\ndefine i32 @f(i32 %n) {\nentry:\n br label %head\nhead:\n".to_owned();
    text += "%i = phi i32 [0, %entry], [%next, %latch]\n";
    text.extend((0..SUMS).map(|n| format!("%v{n} = phi i32 [0, %entry], [%v{}, %latch]\n", count + n)));
    text += &format!("br label %b{SUMS}\n");
    let mut results = std::collections::BTreeMap::<usize, Vec<String>>::new();
    for n in SUMS..count + SUMS {
        let (test, exit) = (test.replace("THIS", &n.to_string()), exit_of(n));
        text += &format!(
            "b{n}:\n %g{n} = call i32 @g(i32 {n})\n %v{n} = add nsw i32 %v{}, %g{n}
            {test}\n br i1 %leaves{n}, label %exit{exit}, label %b{}\n",
            n - SUMS,
            n + 1
        );
        results.entry(exit).or_default().push(format!("[%v{n}, %b{n}]"));
    }
    for (exit, values) in results {
        text += &format!(
            "exit{exit}:\n %r{exit} = phi i32 {}\n %s{exit} = call i32 @g(i32 %r{exit})\n ret i32 %s{exit}\n",
            values.join(", ")
        );
    }
    text + &format!(
        "b{}:\n br label %latch\nlatch:\n %next = add nsw i32 %i, 1\n %more = icmp slt i32 %next, %n
        br i1 %more, label %head, label %done\ndone:\n ret i32 0\n}}\n",
        count + SUMS
    )
}

fn through_each_pass(source: &str) {
    let passes = PASSES.iter().filter(|pass| pass.kind >= Kind::Function).map(|pass| pass.name);

    support::check_each(&passes.chain(["default<O2>"]).collect::<Vec<_>>(), |passes| {
        let module = read_module(source.into()).unwrap();
        let optimize = || {
            let (pipeline, settings) = (passes.parse().unwrap(), Settings { verify_each: true, ..Settings::default() });
            optimize_module(&module, &pipeline, &settings, &Team::ALONE, &mut std::io::sink()).unwrap().report
        };
        let thread = std::thread::Builder::new().name((*passes).into()).stack_size(STACK_BYTES);
        let report = std::thread::scope(|scope| thread.spawn_scoped(scope, optimize).unwrap().join().unwrap());
        if report.failed { Err(report.log) } else { Ok(()) }
    });
}

#[test]
fn loops_nest_deeply() {
    through_each_pass(&nest());
}

#[test]
fn a_value_runs_through_a_long_chain() {
    through_each_pass(&chain("%vNEXT = mul i64 %vTHIS, %v0"));
}

#[test]
fn memory_runs_through_a_long_chain_of_diamonds() {
    through_each_pass(&chain(
        "%cTHIS = icmp ult i64 %vTHIS, NEXT\n br i1 %cTHIS, label %leftTHIS, label %rightTHIS
        leftTHIS:\n store i64 %vTHIS, ptr %slot\n br label %joinTHIS
        rightTHIS:\n store i64 %vTHIS, ptr %p\n br label %joinTHIS
        joinTHIS:\n %vNEXT = load i64, ptr %slot",
    ));
}

const SUM_MEETS_IV: &str = "%leavesTHIS = icmp eq i32 %vTHIS, %i";

#[test]
fn a_loop_has_many_counted_exits_into_one_block() {
    let test = "%limitTHIS = add i32 %n, THIS\n %leavesTHIS = icmp eq i32 %limitTHIS, %i";
    through_each_pass(&many_exits(LENGTH, test, |_| 0));
}

#[test]
fn a_loop_with_many_exits_takes_little_memory() {
    use wait4::Wait4;
    const MAX_BYTES: u64 = 250 << 20;
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("exits.ll"), many_exits(LENGTH, SUM_MEETS_IV, |n| n)).unwrap();
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_backedge"));
    command.current_dir(&folder).args(["opt", "-O2", "-S", "exits.ll", "-o", "after.ll"]);
    let ended = command.spawn().unwrap().wait4().unwrap();
    assert!(ended.status.success());
    assert!(ended.rusage.maxrss < MAX_BYTES, "{} bytes", ended.rusage.maxrss);
}

/// Functions that each call the next ones, and the last of which call the first if `is_cyclic`.
fn call_chain(attributes: &str, calls: usize, is_cyclic: bool) -> String {
    let function = |n: usize| {
        let callees = (1..=calls).map(|step| n + step).filter(|&next| is_cyclic || next < LENGTH);
        let calls: String = callees.map(|next| format!("call void @f{}(ptr %p)\n", next % LENGTH)).collect();
        let linkage = if n == 0 { "" } else { "internal" };
        format!(
            "define {linkage} void @f{n}(ptr %p) {attributes} {{\n store volatile i32 {n}, ptr %p\n{calls} ret void\n}}\n"
        )
    };
    (0..LENGTH).map(function).collect()
}

#[test]
fn inlining_is_bounded_on_long_chains_and_cycles() {
    for (calls, is_cyclic) in [(1, false), (1, true), (2, true)] {
        let source = call_chain("", calls, is_cyclic);
        let optimized = support::opt(&["-passes=inline,globaldce"], &source).success();
        assert!(optimized.matches("define").count() < LENGTH || calls > 1);
        assert!(optimized.len() < 20 * source.len(), "{} bytes of {}", optimized.len(), source.len());
    }
}
