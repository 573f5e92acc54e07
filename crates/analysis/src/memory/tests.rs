//! Random pairs of addresses, with 8-bit pointers and 4-bit variables, against trying every value.

use std::fmt::Write;

use backedge_ir::Op;
use fastrand::Rng;

use super::{AliasAnalysis, Iterations};

/// An access of `size` bytes at `base + start + stride * extend(variable op constant)`.
struct Access {
    variable: usize,
    op: &'static str,
    flag: &'static str,
    constant: i32,
    is_signed: bool,
    stride: i32,
    start: i32,
    in_bounds: bool,
    size: i32,
}

impl Access {
    fn random(rng: &mut Rng) -> Self {
        Self {
            variable: rng.usize(..3) / 2,
            op: ["add", "sub", "mul", "shl"][rng.usize(..4)],
            flag: ["", "nsw", "nuw"][rng.usize(..3)],
            constant: rng.i32(0..16),
            is_signed: rng.bool(),
            stride: [1, 2, 3, 4, 6, 12, 24, 64][rng.usize(..8)],
            start: rng.i32(-8..9),
            in_bounds: rng.bool(),
            size: rng.i32(1..3),
        }
    }

    fn write(&self, name: char, text: &mut String) -> std::fmt::Result {
        let Self { variable, op, flag, constant, stride, start, size, .. } = self;
        let (extend, bounds) =
            (if self.is_signed { "sext" } else { "zext" }, if self.in_bounds { "inbounds" } else { "" });
        writeln!(text, "%{name}0 = {op} {flag} i4 %x{variable}, {constant}\n%{name}1 = {extend} i4 %{name}0 to i8")?;
        writeln!(text, "%{name}2 = getelementptr {bounds} i8, ptr %p, i8 {start}")?;
        writeln!(text, "%{name}3 = getelementptr {bounds} [{stride} x i8], ptr %{name}2, i8 %{name}1")?;
        writeln!(text, "store i{} 0, ptr %{name}3", 8 * size)
    }

    /// The offset from a base in the middle of the largest object. `None` if the address is poison.
    fn offset(&self, variables: [i32; 2]) -> Option<i32> {
        let signed = |bits: i32| bits << 28 >> 28;
        let apply = |left: i32, right: i32| match self.op {
            "add" => Some(left + right),
            "sub" => Some(left - right),
            "mul" => Some(left * right),
            _ => (self.constant < 4).then(|| left << self.constant),
        };
        let value = variables[self.variable];
        let (plain, with_sign) = (apply(value, self.constant)?, apply(signed(value), signed(self.constant))?);
        let is_poison =
            (self.flag == "nuw" && plain != plain & 15) || (self.flag == "nsw" && with_sign != signed(plain));
        let offset = self.start + self.stride * if self.is_signed { signed(plain) } else { plain & 15 };
        (!is_poison && (!self.in_bounds || (-64..62).contains(&offset))).then_some(offset)
    }

    fn meets(&self, own: [i32; 2], other: &Self, theirs: [i32; 2]) -> bool {
        let distance = self.offset(own).zip(other.offset(theirs)).map(|(a, b)| i32::from((a - b) as i8));
        distance.is_some_and(|distance| -self.size < distance && distance < other.size)
    }
}

#[test]
fn accesses_that_are_said_to_be_apart_never_meet() {
    let (mut rng, mut proofs) = (Rng::with_seed(1), 0);
    for _ in 0..1000 {
        let (a, mut b) = (Access::random(&mut rng), Access::random(&mut rng));
        if rng.bool() {
            b = Access { start: b.start, constant: b.constant, size: b.size, ..a };
        }
        let mut text =
            "target datalayout = \"p:8:8\"\ndefine void @f(ptr %p, i4 %x1) {\nbr label %loop\nloop:\n".to_owned();
        text += "%x0 = load volatile i4, ptr %p\n";
        a.write('a', &mut text).and_then(|()| b.write('b', &mut text)).unwrap();
        text += "br label %loop\n}\n";

        let module = backedge_text::read_module(text.clone().into_bytes()).unwrap();
        let func = backedge_text::read_function(&module, module.definitions().next().unwrap()).unwrap();
        let aliases = AliasAnalysis::new(&func);
        let stores = func.all_insts().filter(|&inst| matches!(func.op(inst), Op::Store(_)));
        let locations: Vec<_> = stores.map(|store| aliases.location(&func, store)).collect();
        for iterations in [Iterations::Same, Iterations::Any] {
            if !aliases.may_overlap(&func, &locations[0], &locations[1], iterations) {
                proofs += 1;
                for [first, second, fixed] in (0..4096).map(|bits| [bits & 15, bits >> 4 & 15, bits >> 8]) {
                    let second = if iterations == Iterations::Same { first } else { second };
                    assert!(!a.meets([first, fixed], &b, [second, fixed]), "{iterations:?}\n{text}");
                }
            }
        }
    }
    assert!(proofs > 300, "only {proofs} pairs were proved apart");
}
