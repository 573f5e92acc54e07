//! Random loop nests, as a front end would emit them: with each variable in memory.

use std::fmt::Write;

use fastrand::Rng;

const MAX_DEPTH: usize = 3;
const ACCUMULATORS: usize = 2;
const ARRAYS: [&str; 3] = ["%a", "%b", "%c"];

pub const DECLARATIONS: &str =
    "target datalayout = \"e-m:e-i64:64-i128:128-n8:16:32:64-S128\"\ndeclare void @effect(i32)\n";

/// An induction variable.
#[derive(Clone)]
struct Counter {
    slot: String,
    width: u32,
}

/// How a loop counts. Neighbours often share one, so that they can be fused.
#[derive(Clone)]
struct Header {
    width: u32,
    start: String,
    step: i32,
    predicate: &'static str,
    bound: String,
    flags: &'static str,
    tests_first: bool,
}

struct Generator<'a> {
    random: &'a mut Rng,
    slots: String,
    code: String,
    names: usize,
    counters: Vec<Counter>,
    /// From 0 to 3: how odd the code is. Most passes act only on the plainest.
    oddness: u32,
    /// Whether arrays have rows of a fixed length, and not of `%m` elements.
    has_rows: bool,
    element: &'static str,
}

pub fn function(name: &str, random: &mut Rng) -> String {
    let (oddness, has_rows) = (random.u32(..4), random.u32(..3) > 0);
    let element = ["i32", "i32", "i32", "i8", "i64"][random.usize(..5)];
    let (slots, code, counters) = (String::new(), String::new(), Vec::new());
    let mut generator = Generator { random, slots, code, names: 0, counters, oddness, has_rows, element };
    for index in 0..ACCUMULATORS {
        _ = writeln!(generator.slots, "  %s{index} = alloca i32\n  store i32 {index}, ptr %s{index}");
    }
    generator.loops();
    let (mut sum, is_used) = ("0".to_owned(), generator.random.bool());
    generator.code += "  br label %exit\nexit:\n";
    for index in (0..ACCUMULATORS).filter(|&index| is_used || index == 0) {
        let value = generator.value(format!("load i32, ptr %s{index}"));
        sum = generator.value(format!("xor i32 {sum}, {value}"));
    }
    let alias = if generator.random.u32(..3) > 0 { " noalias" } else { "" };
    let parameters = format!("ptr{alias} %a, ptr{alias} %b, ptr{alias} %c, i32 noundef %n, i32 noundef %m, i32 %x");
    format!("define i32 @{name}({parameters}) {{\nentry:\n{}{}  ret i32 {sum}\n}}\n", generator.slots, generator.code)
}

impl Generator<'_> {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    /// True up to `percent` times in a hundred, for the oddest code.
    fn dares(&mut self, percent: u32) -> bool {
        self.random.u32(..300) < percent * self.oddness
    }

    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn line(&mut self, instruction: String) {
        _ = writeln!(self.code, "  {instruction}");
    }

    fn value(&mut self, instruction: String) -> String {
        let name = self.name("%v");
        self.line(format!("{name} = {instruction}"));
        name
    }

    fn resized(&mut self, value: String, from: u32, to: u32) -> String {
        let widening = if self.dares(30) { "zext" } else { "sext" };
        match from.cmp(&to) {
            std::cmp::Ordering::Less => self.value(format!("{widening} i{from} {value} to i{to}")),
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.value(format!("trunc i{from} {value} to i{to}")),
        }
    }

    fn counter(&mut self, depth: usize, width: u32) -> String {
        let Some(Counter { slot, width: own }) = self.counters.get(depth).cloned() else { return "1".into() };
        let value = self.value(format!("load i{own}, ptr {slot}"));
        self.resized(value, own, width)
    }

    fn any_counter(&mut self, width: u32) -> String {
        let depth = self.random.usize(..self.counters.len().max(1));
        self.counter(depth, width)
    }

    fn limit(&mut self, width: u32) -> String {
        match self.random.u32(..6) {
            _ if !self.counters.is_empty() && self.dares(25) => self.any_counter(width),
            0..3 => self.pick(&[2, 3, 4, 5, 7, 8, 8, 9, 17]).to_string(),
            _ => {
                let name = if self.counters.is_empty() { "%n" } else { self.pick(&["%n", "%m", "%m"]) };
                self.resized(name.into(), 32, width)
            }
        }
    }

    fn header(&mut self) -> Header {
        let width = if self.dares(25) { self.pick(&[8, 16]) } else { self.pick(&[32, 64, 64]) };
        let low = if self.dares(15) { self.limit(width) } else { self.pick(&[0, 0, 0, 1]).to_string() };
        let (high, size) = (self.limit(width), if self.dares(30) { self.pick(&[2, 3]) } else { 1 });
        let flags = if self.dares(40) { "" } else { "nsw" };
        let tests_first = self.random.bool();
        match self.dares(35) {
            true => {
                let predicate = self.pick(&["sgt", "sge", "ugt", "ne"]);
                Header { width, start: high, step: -size, predicate, bound: low, flags, tests_first }
            }
            false => {
                let predicate = self.pick(&["slt", "slt", "ult", "ne", "sle"]);
                let flags = if flags.is_empty() { "" } else { self.pick(&["nsw", "nuw nsw"]) };
                Header { width, start: low, step: size, predicate, bound: high, flags, tests_first }
            }
        }
    }

    /// One loop, or two neighbours. Recursion is bounded by [`MAX_DEPTH`].
    fn loops(&mut self) {
        let header = self.header();
        self.counted_loop(&header);
        if self.random.u32(..if self.counters.is_empty() { 4 } else { 12 }) == 0 {
            let header = if self.dares(30) { self.header() } else { header };
            self.counted_loop(&header);
        }
    }

    fn counted_loop(&mut self, header: &Header) {
        let Header { width, start, step, predicate, bound, flags, tests_first } = header;
        let (slot, [top, body, done]) = (self.name("%i"), ["top", "body", "done"].map(|stem| self.name(stem)));
        _ = writeln!(self.slots, "  {slot} = alloca i{width}");
        self.line(format!("store i{width} {start}, ptr {slot}\n  br label %{top}\n{top}:"));
        self.counters.push(Counter { slot: slot.clone(), width: *width });
        let depth = self.counters.len() - 1;
        let test = |generator: &mut Self, next: &str, other: &str| {
            let now = generator.counter(depth, *width);
            let more = generator.value(format!("icmp {predicate} i{width} {now}, {bound}"));
            generator.line(format!("br i1 {more}, label %{next}, label %{done}\n{other}:"));
        };
        if *tests_first {
            test(self, &body, &body);
        }
        let is_nest = self.counters.len() < MAX_DEPTH && self.random.usize(..2 + 6 * depth) == 0;
        for part in 0..3 {
            match (is_nest, part) {
                (true, 1) => self.loops(),
                (true, _) if self.dares(35) => self.statement(&done),
                (false, _) if part == 0 || self.random.u32(..5) < 2 => self.statement(&done),
                _ => {}
            }
        }
        let now = self.counter(depth, *width);
        let next = self.value(format!("add {flags} i{width} {now}, {step}"));
        self.line(format!("store i{width} {next}, ptr {slot}"));
        if *tests_first {
            self.line(format!("br label %{top}\n{done}:"));
        } else {
            test(self, &top, &done);
        }
        self.counters.pop();
    }

    fn subscript(&mut self, depth: usize) -> String {
        let mut index = if self.dares(10) { self.pick(&["0", "1", "3"]).into() } else { self.counter(depth, 64) };
        for (op, operands, odds) in [("mul nsw", &[2, 2, 3, -1][..], 10), ("add nsw", &[1, 1, -1, 2, 4], 3)] {
            if self.random.u32(..odds) == 0 {
                let operand = self.pick(operands);
                index = self.value(format!("{op} i64 {index}, {operand}"));
            }
        }
        index
    }

    fn address(&mut self) -> String {
        let (array, last, ty) = (self.pick(&ARRAYS), self.counters.len() - 1, self.element);
        let flags = if self.dares(20) { "" } else { "inbounds" };
        let mut depths = [self.random.usize(..last.max(1)), last];
        self.random.shuffle(&mut depths);
        let column = self.subscript(depths[1]);
        if last == 0 || self.random.u32(..5) == 0 {
            return self.value(format!("getelementptr {flags} {ty}, ptr {array}, i64 {column}"));
        }
        let row = self.subscript(depths[0]);
        if self.has_rows {
            return self.value(format!("getelementptr {flags} [20 x {ty}], ptr {array}, i64 {row}, i64 {column}"));
        }
        let length = self.resized("%m".into(), 32, 64);
        let start = self.value(format!("mul nsw i64 {row}, {length}"));
        let index = self.value(format!("add nsw i64 {start}, {column}"));
        self.value(format!("getelementptr {flags} {ty}, ptr {array}, i64 {index}"))
    }

    fn element_width(&self) -> u32 {
        self.element[1..].parse().unwrap_or(32)
    }

    fn expression(&mut self, depth: u32) -> String {
        match self.random.u32(..if depth == 0 { 8 } else { 12 }) {
            0..4 => {
                let (address, volatile) = (self.address(), if self.dares(3) { "volatile " } else { "" });
                let value = self.value(format!("load {volatile}{}, ptr {address}", self.element));
                self.resized(value, self.element_width(), 32)
            }
            4 => self.any_counter(32),
            5 => self.pick(&["%x", "%n", "0", "1", "7", "-1"]).into(),
            6 if self.dares(60) => {
                let slot = self.random.usize(..ACCUMULATORS);
                self.value(format!("load i32, ptr %s{slot}"))
            }
            6 | 7 => self.pick(&["%x", "0", "3"]).into(),
            _ => {
                let ops = ["add", "add nsw", "mul", "sub nsw", "xor", "and", "mul nsw", "sdiv", "urem", "shl"];
                let ops = if self.dares(40) { &ops[..] } else { &ops[..5] };
                let (op, a, b) = (self.pick(ops), self.expression(depth - 1), self.expression(depth - 1));
                self.value(format!("{op} i32 {a}, {b}"))
            }
        }
    }

    fn condition(&mut self) -> String {
        let a = if self.random.bool() { self.any_counter(32) } else { self.expression(0) };
        let (predicate, b) =
            (self.pick(&["slt", "ult", "sgt", "eq", "ne"]), self.pick(&["%x", "%m", "%n", "0", "3", "5"]));
        self.value(format!("icmp {predicate} i32 {a}, {b}"))
    }

    fn statement(&mut self, done: &str) {
        if !self.dares(40) {
            return self.assignment();
        }
        let (condition, [then, rest]) = (self.condition(), ["then", "rest"].map(|stem| self.name(stem)));
        self.line(format!("br i1 {condition}, label %{then}, label %{rest}\n{then}:"));
        self.assignment();
        let next = if self.dares(35) { self.pick(&[done, "exit"]) } else { &rest };
        self.line(format!("br label %{next}\n{rest}:"));
    }

    fn assignment(&mut self) {
        let (value, slot) = (self.expression(1), self.random.usize(..ACCUMULATORS));
        let new = match self.random.u32(..10) {
            _ if self.dares(6) => return self.line(format!("call void @effect(i32 {value})")),
            0..6 => {
                let (value, address) = (self.resized(value, 32, self.element_width()), self.address());
                return self.line(format!("store {} {value}, ptr {address}", self.element));
            }
            6 => value,
            7 => {
                let (old, condition) = (self.value(format!("load i32, ptr %s{slot}")), self.condition());
                let condition =
                    if self.random.bool() { self.value(format!("icmp sgt i32 {value}, {old}")) } else { condition };
                self.value(format!("select i1 {condition}, i32 {value}, i32 {old}"))
            }
            _ => {
                let op = self.pick(&["add", "add nsw", "add nuw", "mul", "xor", "sub", "or"]);
                let old = self.value(format!("load i32, ptr %s{slot}"));
                self.value(format!("{op} i32 {old}, {value}"))
            }
        };
        self.line(format!("store i32 {new}, ptr %s{slot}"));
    }
}
