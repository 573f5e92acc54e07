//! Random affine nests over three matrices, as a front end would write them, and a `main` that prints their checksums.

use std::fmt::Write;

use fastrand::Rng;

/// The side of each matrix. No index reaches it.
const SIDE: usize = 16;
const RUNS: usize = 6;

struct Writer {
    random: Rng,
    text: String,
    count: usize,
    /// `float` or `i32`.
    element: &'static str,
    /// The slots of the variables of the loops around.
    variables: Vec<String>,
    /// The slots of the accumulators that may be used.
    sums: Vec<String>,
    /// Where `continue` leads in each loop around.
    latches: Vec<String>,
    slots: String,
}

impl Writer {
    fn name(&mut self, stem: &str) -> String {
        self.count += 1;
        format!("{stem}{}", self.count)
    }

    fn line(&mut self, line: String) {
        writeln!(self.text, "  {line}").unwrap();
    }

    fn value(&mut self, operation: String) -> String {
        let name = self.name("%v");
        self.line(format!("{name} = {operation}"));
        name
    }

    fn slot(&mut self, ty: &str, first: &str) -> String {
        let name = self.name("%slot");
        writeln!(self.slots, "  {name} = alloca {ty}").unwrap();
        self.line(format!("store {ty} {first}, ptr {name}"));
        name
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.random.usize(..options.len())].clone()
    }

    /// One of the variables, or zero outside all loops.
    fn variable(&mut self) -> String {
        let Some(slot) = self.random.choice(self.variables.clone()) else { return "0".into() };
        self.value(format!("load i32, ptr {slot}"))
    }

    fn subscript(&mut self) -> String {
        let (variable, offset) = (self.variable(), self.pick(&[1, 1, 1, 1, 0, 2]));
        match self.random.u8(..12) {
            0 => self.value(format!("sub nsw i32 {}, {variable}", SIDE - 2)),
            _ => self.value(format!("add nsw i32 {variable}, {offset}")),
        }
    }

    fn address(&mut self, arrays: &[&str]) -> String {
        let (array, row, column) = (self.pick(arrays), self.subscript(), self.subscript());
        let start = self.value(format!("mul nsw i32 {row}, %side"));
        let index = self.value(format!("add nsw i32 {start}, {column}"));
        let wide = self.value(format!("sext i32 {index} to i64"));
        self.value(format!("getelementptr inbounds {}, ptr %{array}, i64 {wide}", self.element))
    }

    fn expression(&mut self, depth: u32) -> String {
        let ty = self.element;
        match self.random.u8(if depth == 0 { 0..6 } else { 0..12 }) {
            0 if ty == "i32" => self.variable(),
            1 if !self.sums.is_empty() => {
                let slot = self.pick(&self.sums.clone());
                self.value(format!("load {ty}, ptr {slot}"))
            }
            0..6 => {
                let address = self.address(&["a", "a", "a", "a", "b", "b", "b", "c"]);
                self.value(format!("load {ty}, ptr {address}"))
            }
            _ => {
                let (left, right) = (self.expression(depth - 1), self.expression(depth - 1));
                let operation = self.pick(if ty == "i32" { &["add", "mul", "xor"] } else { &["fadd", "fsub", "fadd"] });
                self.value(format!("{operation} {ty} {left}, {right}"))
            }
        }
    }

    /// The result depends on the order of the updates.
    fn update(&mut self, address: &str) {
        let (ty, value) = (self.element, self.expression(2));
        let [scale, add] = if ty == "i32" { ["mul i32 3", "add"] } else { ["fmul float 0.375", "fadd"] };
        let old = self.value(format!("load {ty}, ptr {address}"));
        let scaled = self.value(format!("{scale}, {old}"));
        let new = if self.random.u8(..5) == 0 { value } else { self.value(format!("{add} {ty} {scaled}, {value}")) };
        self.line(format!("store {ty} {new}, ptr {address}"));
    }

    fn condition(&mut self) -> String {
        if self.random.bool() {
            let (mut left, right, predicate) =
                (self.variable(), self.subscript(), self.pick(&["slt", "sge", "ne", "eq"]));
            if self.random.u8(..3) == 0 {
                left = self.value(format!("add nsw i32 {left}, %shift"));
            }
            return self.value(format!("icmp {predicate} i32 {left}, {right}"));
        }
        let (left, right) = (self.expression(0), self.expression(0));
        self.value(format!(
            "{} {} {left}, {right}",
            if self.element == "i32" { "icmp slt" } else { "fcmp olt" },
            self.element
        ))
    }

    fn statement(&mut self) {
        let skip = (self.random.u8(..7) == 0).then(|| {
            let (condition, then, skip) = (self.condition(), self.name("then"), self.name("skip"));
            self.line(format!("br i1 {condition}, label %{then}, label %{skip}\n{then}:"));
            skip
        });
        let target = match self.sums.last() {
            Some(sum) if self.random.u8(..4) > 0 => sum.clone(),
            _ => self.address(&["c", "c", "c", "b"]),
        };
        self.update(&target);
        skip.into_iter().for_each(|skip| self.line(format!("br label %{skip}\n{skip}:")));
    }

    /// The first value and the end of a rectangle, a triangle or a band.
    fn range(&mut self) -> (String, String) {
        let (outer, mut size) = (self.variable(), self.pick(&["%n", "%n", "%m", "%m", "5"]).to_owned());
        if self.random.u8(..12) == 0 {
            // A bound that the nest itself may overwrite.
            let cell = self.value("load i32, ptr %b".into());
            size = self.value(format!("and i32 {cell}, 7"));
        }
        match self.random.u8(if self.variables.is_empty() { 0..6 } else { 0..10 }) {
            0 => ("1".into(), size),
            1..6 => ("0".into(), size),
            6 => (outer, size),
            7 => ("0".into(), outer),
            8 => ("0".into(), self.value(format!("add nsw i32 {outer}, 1"))),
            _ => {
                let [low, high] = [-2, 3].map(|reach| self.value(format!("add nsw i32 {outer}, {reach}")));
                let first = self.value(format!("call i32 @llvm.smax.i32(i32 {low}, i32 0)"));
                (first, self.value(format!("call i32 @llvm.smin.i32(i32 {high}, i32 {size})")))
            }
        }
    }

    fn repeat(&mut self, depth: u32) {
        let ((first, end), is_rising) = (self.range(), self.random.u8(..6) > 0);
        let last = self.value(format!("add nsw i32 {end}, -1"));
        let (start, test, step) = if is_rising { (first, ("slt", end), 1) } else { (last, ("sge", first), -1) };
        let slot = self.slot("i32", &start);
        let [head, body, latch, done] = ["head", "body", "latch", "done"].map(|it| self.name(it));
        self.line(format!("br label %{head}\n{head}:"));
        let variable = self.value(format!("load i32, ptr {slot}"));
        let stays = self.value(format!("icmp {} i32 {variable}, {}", test.0, test.1));
        self.line(format!("br i1 {stays}, label %{body}, label %{done}\n{body}:"));
        self.variables.push(slot.clone());
        if self.random.u8(..16) == 0 {
            let (leaves, rest) = (self.condition(), self.name("rest"));
            self.line(format!("br i1 {leaves}, label %{done}, label %{rest}\n{rest}:"));
        }
        self.latches.push(latch.clone());
        self.body(depth - 1);
        self.latches.pop();
        self.variables.pop();
        self.line(format!("br label %{latch}\n{latch}:"));
        let next = self.value(format!("add nsw i32 {variable}, {step}"));
        self.line(format!("store i32 {next}, ptr {slot}\n  br label %{head}\n{done}:"));
    }

    fn maybe_continue(&mut self) {
        let Some(latch) = self.latches.last().cloned() else { return };
        let (skips, rest) = (self.condition(), self.name("rest"));
        self.line(format!("br i1 {skips}, label %{latch}, label %{rest}\n{rest}:"));
    }

    fn body(&mut self, depth: u32) {
        if depth == 0 {
            return (0..self.pick(&[1, 1, 2])).for_each(|_| self.statement());
        }
        let has_sum = self.random.u8(..3) == 0;
        if has_sum {
            let first = self.expression(0);
            let sum = self.slot(self.element, &first);
            self.sums.push(sum);
        }
        for position in 0..3 {
            match self.random.u8(..8) {
                _ if position == 1 => self.repeat(depth),
                0 => self.repeat(1),
                1 => self.statement(),
                2 if self.random.u8(..3) == 0 => self.maybe_continue(),
                _ => {}
            }
        }
        if let Some(sum) = has_sum.then(|| self.sums.pop()).flatten() {
            let (value, address) = (self.value(format!("load {}, ptr {sum}", self.element)), self.address(&["c"]));
            self.line(format!("store {} {value}, ptr {address}", self.element));
        }
    }
}

/// Prints a line for each seed, and then how many runs have set `%entered`.
pub fn program(seeds: &[u64]) -> String {
    let (mut functions, mut calls) = (String::new(), String::new());
    for &seed in seeds {
        let mut random = Rng::with_seed(seed);
        let (element, depth) = (["float", "i32"][random.usize(..2)], random.u32(2..4));
        let (text, variables, sums, latches, slots) = Default::default();
        let mut writer = Writer { random, text, count: 0, element, variables, sums, latches, slots };
        writer.body(depth);
        let Writer { mut random, text, slots, .. } = writer;
        let parameters = "i32 %n, i32 %m, i32 %side, ptr %a, ptr %b, ptr %c, ptr %entered, i32 %shift";
        writeln!(
            functions,
            "define void @nest{seed}({parameters}) mustprogress {{\nentry:\n{slots}{text}  ret void\n}}"
        )
        .unwrap();
        writeln!(calls, "  call void @fill(i1 {})", element == "float").unwrap();
        for run in 0..RUNS {
            let [n, m] =
                [(); 2].map(|()| random.usize(if run == 0 { 0..3 } else { 2..if depth == 3 { 10 } else { 12 } }));
            // The last runs have rows that run into each other, and matrices that overlap.
            let side = if run == RUNS - 2 { random.usize(..SIDE) } else { SIDE };
            let gap = if run == RUNS - 1 { random.usize(..SIDE * SIDE) } else { SIDE * SIDE };
            let [a, b, c] = [0, 1, 2].map(|it| format!("ptr getelementptr (i32, ptr @cells, i64 {})", it * gap));
            let shift = random.i32(if run == 1 { -6..0 } else { 0..3 });
            writeln!(calls, "  call void @nest{seed}(i32 {n}, i32 {m}, i32 {side}, {a}, {b}, {c}, ptr @entered, i32 {shift})\n  call void @count()").unwrap();
        }
        writeln!(calls, "  call void @show(i64 {seed})").unwrap();
    }
    format!(
        "{}\n{functions}\ndefine i32 @main() {{\n{calls}  call void @show_count()\n  ret i32 0\n}}\n",
        include_str!("../data/matrices.ll")
    )
}
