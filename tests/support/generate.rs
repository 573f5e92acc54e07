//! Random programs that are free of undefined behaviour, always end, and print a checksum for each function.
//!
//! Variables live in memory, as a front end leaves them. Control flow is structured, with a few jumps to anywhere, which
//! make loops with several latches, shared headers and irreducible cycles. Each such jump burns fuel.

use std::fmt::Write;

use fastrand::Rng;

const VARIABLES: usize = 5;
const RECORD_BYTES: usize = 16;
const CELLS: usize = 64;

/// These, unless `SEEDS=FIRST:END` names others.
pub fn seeds(usual: std::ops::Range<u64>) -> Vec<u64> {
    let Ok(range) = std::env::var("SEEDS") else { return usual.collect() };
    let (first, end) = range.split_once(':').unwrap();
    (first.parse().unwrap()..end.parse().unwrap()).collect()
}

pub fn program(seed: u64, functions: usize) -> String {
    let mut writer = Writer {
        rng: Rng::with_seed(seed),
        text: String::new(),
        next: 0,
        labels: Vec::new(),
        loops: Vec::new(),
        ids: String::new(),
    };
    let mut calls = String::new();
    for number in 0..functions {
        writer.function(number);
        for (x, y) in [(0, 0), (1, 7), (-3, 2), (12, -1), (5, 5)] {
            writeln!(calls, "  call void @check(ptr @f{number}, i32 {x}, i32 {y})").unwrap();
        }
    }
    format!(
        r#"target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
@cells = global [{CELLS} x i32] zeroinitializer, align 16
@trace = global i32 0
@format = private constant [10 x i8] c"%08x %08x\00"
declare i32 @printf(ptr, ...)
declare i32 @putchar(i32)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
define void @note(i32 %value) noinline {{
  %old = load i32, ptr @trace
  %scaled = mul i32 %old, 31
  %new = add i32 %scaled, %value
  store i32 %new, ptr @trace
  ret void
}}
define void @check(ptr %f, i32 %x, i32 %y) noinline optnone {{
entry:
  %second = getelementptr i32, ptr @cells, i32 3
  %result = call i32 %f(i32 %x, i32 %y, ptr @cells, ptr %second)
  br label %sum
sum:
  %i = phi i32 [ 0, %entry ], [ %next, %sum ]
  %at = getelementptr i32, ptr @cells, i32 %i
  %cell = load i32, ptr %at
  call void @note(i32 %cell)
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, {CELLS}
  br i1 %more, label %sum, label %done
done:
  %trace = load i32, ptr @trace
  call i32 (ptr, ...) @printf(ptr @format, i32 %result, i32 %trace)
  call i32 @putchar(i32 10)
  ret void
}}
{}define i32 @main() {{
{calls}  ret i32 0
}}
{}"#,
        writer.text, writer.ids
    )
}

struct Writer {
    rng: Rng,
    text: String,
    next: usize,
    /// The blocks that a wild jump may go to.
    labels: Vec<String>,
    /// For each open loop: its counter, and where `continue` and `break` go.
    loops: Vec<[String; 3]>,
    ids: String,
}

impl Writer {
    fn fresh(&mut self, stem: &str) -> String {
        self.next += 1;
        format!("{stem}{}", self.next)
    }

    fn line(&mut self, line: impl AsRef<str>) {
        writeln!(self.text, "  {}", line.as_ref()).unwrap();
    }

    fn value(&mut self, expression: impl AsRef<str>) -> String {
        let name = self.fresh("%v");
        self.line(format!("{name} = {}", expression.as_ref()));
        name
    }

    fn start(&mut self, label: &str) {
        writeln!(self.text, "{label}:").unwrap();
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.rng.usize(..choices.len())]
    }

    fn function(&mut self, number: usize) {
        writeln!(self.text, "define i32 @f{number}(i32 %x, i32 %y, ptr %p, ptr %q) {{\nentry:").unwrap();
        let counters = (0..4).map(|depth| (format!("counter{depth}"), "0"));
        let variables = (0..VARIABLES).map(|index| (format!("var{index}"), ["%x", "%y", "1"][index % 3]));
        for (name, initial) in variables.chain(counters).chain([("fuel".into(), "9")]) {
            self.line(format!("%{name} = alloca i32\n  store i32 {initial}, ptr %{name}"));
        }
        for record in ["left", "right"] {
            self.line(format!("%{record} = alloca {{ i32, i16, i8, i8, i64 }}"));
            self.line(format!("call void @llvm.memset.p0.i64(ptr %{record}, i8 3, i64 {RECORD_BYTES}, i1 false)"));
        }
        self.labels.clear();
        self.statements(0);
        let result = self.expression(2);
        self.line(format!("ret i32 {result}\n}}"));
    }

    fn statements(&mut self, depth: usize) {
        for _ in 0..self.rng.usize(1..if depth == 0 { 7 } else { 4 }) {
            match self.rng.usize(..if depth < 4 { 16 } else { 9 }) {
                0..=3 => self.assignment(),
                4 => {
                    let value = self.expression(1);
                    self.line(format!("call void @note(i32 {value})"));
                }
                5 => self.record_operation(),
                6..=8 => self.jump(),
                9..=11 => self.conditional(depth),
                12 => self.switch(depth),
                _ => self.counted_loop(depth),
            }
        }
    }

    fn place(&mut self) -> String {
        if self.rng.usize(..3) > 0 {
            return format!("%var{}", self.rng.usize(..VARIABLES));
        }
        let (base, index) = (self.pick(&["%p", "%q", "@cells"]), self.expression(0));
        let masked = self.value(format!("and i32 {index}, 31"));
        self.value(format!("getelementptr inbounds i32, ptr {base}, i32 {masked}"))
    }

    fn record_part(&mut self, bytes: usize) -> String {
        let (record, offset) = (self.pick(&["%left", "%right"]), self.rng.usize(..=RECORD_BYTES - bytes));
        let offset = if self.rng.usize(..4) > 0 { offset / bytes * bytes } else { offset };
        self.value(format!("getelementptr inbounds i8, ptr {record}, i64 {offset}"))
    }

    fn expression(&mut self, depth: usize) -> String {
        match self.rng.usize(..if depth == 0 { 4 } else { 12 }) {
            0 => self.rng.i32(-2..6).to_string(),
            1 if !self.loops.is_empty() => {
                let counter = self.loops[self.rng.usize(..self.loops.len())][0].clone();
                self.value(format!("load i32, ptr {counter}"))
            }
            1..=3 => {
                let variable = self.rng.usize(..VARIABLES);
                self.value(format!("load i32, ptr %var{variable}"))
            }
            4 | 5 => {
                let place = self.place();
                self.value(format!("load i32, ptr {place}"))
            }
            6 => {
                let (bytes, cast) = [(1, "sext"), (2, "zext"), (8, "trunc")][self.rng.usize(..3)];
                let part = self.record_part(bytes);
                let bits = self.value(format!("load i{}, ptr {part}, align 1", 8 * bytes));
                self.value(format!("{cast} i{} {bits} to i32", 8 * bytes))
            }
            7 => {
                let (op, left, by) = (
                    self.pick(&["shl", "lshr", "ashr", "udiv", "srem"]),
                    self.expression(depth - 1),
                    self.rng.u32(1..5),
                );
                self.value(format!("{op} i32 {left}, {by}"))
            }
            8 => {
                let (condition, left, right) = (self.condition(), self.expression(0), self.expression(depth - 1));
                self.value(format!("select i1 {condition}, i32 {left}, i32 {right}"))
            }
            _ => {
                let (left, right) = (self.expression(depth - 1), self.expression(depth - 1));
                let op = self.pick(&["add", "add", "sub", "mul", "and", "or", "xor"]);
                self.value(format!("{op} i32 {left}, {right}"))
            }
        }
    }

    fn condition(&mut self) -> String {
        let depth = self.rng.usize(..3) / 2;
        let (left, right) = (self.expression(depth), self.expression(0));
        let predicate = self.pick(&["eq", "ne", "slt", "sge", "ult", "ugt"]);
        self.value(format!("icmp {predicate} i32 {left}, {right}"))
    }

    fn assignment(&mut self) {
        let depth = self.rng.usize(..3);
        let (value, place) = (self.expression(depth), self.place());
        self.line(format!("store i32 {value}, ptr {place}"));
    }

    fn record_operation(&mut self) {
        let bytes = [2, 4, 4, 8, 12][self.rng.usize(..5)];
        let to = self.record_part(bytes);
        let from = if self.rng.bool() { self.record_part(bytes) } else { "%p".into() };
        let value = self.expression(1);
        let line = match (self.rng.usize(..4), bytes) {
            (0, _) => format!(
                "call void @llvm.memset.p0.i64(ptr {to}, i8 {}, i64 {bytes}, i1 false)",
                self.value(format!("trunc i32 {value} to i8"))
            ),
            (1, 4) => format!(
                "store <2 x i16> {}, ptr {to}, align 1",
                self.value(format!("bitcast i32 {value} to <2 x i16>"))
            ),
            (_, 4) => format!("store i32 {value}, ptr {to}, align 1"),
            (1, _) => format!("call void @llvm.memcpy.p0.p0.i64(ptr %q, ptr {to}, i64 {bytes}, i1 false)"),
            _ => format!("call void @llvm.memmove.p0.p0.i64(ptr {to}, ptr {from}, i64 {bytes}, i1 false)"),
        };
        self.line(line);
    }

    fn jump(&mut self) {
        let (mut condition, onward) = (self.condition(), self.fresh("on"));
        let target = if !self.loops.is_empty() && self.rng.usize(..4) > 0 {
            self.loops[self.rng.usize(..self.loops.len())][self.rng.usize(1..3)].clone()
        } else if let Some(label) = self.rng.choice(&self.labels).cloned() {
            let fuel = self.value("load i32, ptr %fuel");
            let (rest, has_fuel) =
                (self.value(format!("sub i32 {fuel}, 1")), self.value(format!("icmp sgt i32 {fuel}, 0")));
            self.line(format!("store i32 {rest}, ptr %fuel"));
            condition = self.value(format!("and i1 {condition}, {has_fuel}"));
            label
        } else {
            onward.clone()
        };
        self.line(format!("br i1 {condition}, label %{target}, label %{onward}"));
        self.start(&onward);
        self.labels.push(onward);
    }

    fn arm(&mut self, label: &str, depth: usize, join: &str) {
        self.start(label);
        if self.rng.usize(..5) > 0 {
            self.statements(depth + 1);
        }
        self.line(format!("br label %{join}"));
    }

    fn conditional(&mut self, depth: usize) {
        let (condition, [then, otherwise, join]) =
            (self.condition(), ["then", "else", "join"].map(|stem| self.fresh(stem)));
        let has_else = self.rng.bool();
        self.line(format!("br i1 {condition}, label %{then}, label %{}", if has_else { &otherwise } else { &join }));
        self.arm(&then, depth, &join);
        if has_else {
            self.arm(&otherwise, depth, &join);
        }
        self.start(&join);
    }

    fn switch(&mut self, depth: usize) {
        let (value, labels) = (self.expression(1), ["case", "case", "join"].map(|stem| self.fresh(stem)));
        let cases: String = (0..4).map(|case| format!(" i32 {case}, label %{}", labels[self.rng.usize(..3)])).collect();
        self.line(format!("switch i32 {value}, label %{} [{cases} ]", labels[1]));
        let after_first = labels[self.rng.usize(1..3)].clone();
        self.arm(&labels[0], depth + 1, &after_first);
        self.arm(&labels[1], depth + 1, &labels[2]);
        self.start(&labels[2]);
    }

    fn counted_loop(&mut self, depth: usize) {
        let [test, body, step, done] = ["test", "body", "step", "done"].map(|stem| self.fresh(stem));
        let counter = format!("%counter{}", self.loops.len());
        let bound = match self.rng.bool() {
            true => self.rng.u32(..7).to_string(),
            false => {
                let unbounded = self.expression(0);
                self.value(format!("and i32 {unbounded}, 7"))
            }
        };
        // The bound is kept in memory, so that a jump into the loop finds one.
        let slot = self.fresh("@bound");
        writeln!(self.ids, "{slot} = internal global i32 2").unwrap();
        self.line(format!("store i32 {bound}, ptr {slot}\n  store i32 0, ptr {counter}\n  br label %{test}"));
        self.start(&test);
        let current = self.value(format!("load i32, ptr {counter}"));
        let bound = if bound.starts_with('%') { self.value(format!("load i32, ptr {slot}")) } else { bound };
        let more = self.value(format!("icmp slt i32 {current}, {bound}"));
        self.line(format!("br i1 {more}, label %{body}, label %{done}"));
        self.loops.push([counter.clone(), step.clone(), done.clone()]);
        let outer_labels = self.labels.len();
        self.arm(&body, depth, &step);
        self.loops.pop();
        if self.rng.usize(..8) > 0 {
            self.labels.truncate(outer_labels);
        }
        self.start(&step);
        let (current, stride) =
            (self.value(format!("load i32, ptr {counter}")), self.rng.u32(1..5).saturating_sub(2) + 1);
        let next = self.value(format!("add nsw i32 {current}, {stride}"));
        let (id, count) = (self.next, self.rng.u32(2..5));
        let request = self.pick(&["unroll.count", "unroll_and_jam.count", "interleave.count"]);
        writeln!(self.ids, "!{id} = distinct !{{!{id}, !{{!\"llvm.loop.{request}\", i32 {count}}}}}").unwrap();
        self.line(format!("store i32 {next}, ptr {counter}\n  br label %{test}, !llvm.loop !{id}"));
        self.start(&done);
    }
}
