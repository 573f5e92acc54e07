//! Folds operations on random constants, and has LLVM run the program before and after.

mod support;

use fastrand::Rng;
use support::{check_each, llvm, opt};

const PROGRAMS: u64 = 8;
const OPERATIONS: usize = 400;

/// A type with the numbers of its exponent and fraction bits.
const FLOATS: [(&str, u32, u32); 3] = [("float", 8, 23), ("double", 11, 52), ("fp128", 15, 112)];

struct Generator(Rng);

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())]
    }

    /// A number that fits in `width` signed bits, and is often near zero or an end.
    fn int(&mut self, width: u32) -> i128 {
        let spare = 128 - width.min(128);
        match self.0.u8(..4) {
            0 => self.0.i128(-2..3) << spare >> spare,
            1 => self.pick(&[i128::MIN, i128::MAX]) >> spare,
            _ => self.0.i128(..) >> self.0.u32(spare..128),
        }
    }

    fn int_operation(&mut self) -> (String, String) {
        let width = self.pick(&[2, 7, 8, 16, 32, 33, 64, 100, 128, 200]);
        let (ty, a, b) = (format!("i{width}"), self.int(width), self.int(width));
        let call = |name: &str, rest: &str| format!("call {ty} @llvm.{name}.{ty}({ty} {a}{rest})");
        let text = match self.0.u8(..if width > 128 { 6 } else { 10 }) {
            0 => format!("{} {ty} {a}, {b}", self.pick(&["add", "sub", "mul", "and", "or", "xor"])),
            1 => format!(
                "{} {ty} {a}, {}",
                self.pick(&["udiv", "sdiv", "urem", "srem"]),
                if b == 0 || b == -1 { 1 } else { b }
            ),
            2 => format!("{} {ty} {a}, {}", self.pick(&["shl", "lshr", "ashr"]), self.0.u32(..width)),
            3 => {
                return ("i1".into(), format!("icmp {} {ty} {a}, {b}", self.pick(&["eq", "ugt", "ule", "slt", "sge"])));
            }
            4 => return ("i1".into(), format!("trunc {ty} {a} to i1")),
            5 => return ("i256".into(), format!("{} {ty} {a} to i256", self.pick(&["zext", "sext"]))),
            6 => {
                let name = self.pick(&["smax", "smin", "umax", "umin", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat"]);
                call(name, &format!(", {ty} {b}"))
            }
            7 => call(self.pick(&["abs", "ctlz", "cttz"]), ", i1 false"),
            8 => {
                call(self.pick(&["ctpop", "bitreverse", if width.is_multiple_of(16) { "bswap" } else { "ctpop" }]), "")
            }
            _ => call(self.pick(&["fshl", "fshr"]), &format!(", {ty} {b}, {ty} {}", self.int(width))),
        };
        (ty, text)
    }

    /// Defines `name` as a float that is not a NaN, and is often of a modest size.
    fn float(&mut self, name: &str, (ty, exponent_bits, fraction_bits): (&str, u32, u32), text: &mut String) {
        let top = (1u128 << exponent_bits) - 1;
        let exponent = match self.0.u8(..8) {
            0 => self.pick(&[0, 1, top - 1, top]),
            _ => top / 2 - 4 + self.0.u128(..40),
        };
        let fraction = self.0.u128(..1 << fraction_bits) & (u128::MAX << self.0.u32(..=fraction_bits));
        let sign = self.0.u128(..2) << exponent_bits;
        let bits = (sign | exponent) << fraction_bits | if exponent == top { 0 } else { fraction };
        *text += &format!("  {name} = bitcast i{} {bits} to {ty}\n", 1 + exponent_bits + fraction_bits);
    }

    fn float_operation(&mut self, number: usize, text: &mut String) -> (String, String) {
        // LLVM cannot run every operation on the widest format.
        let choice = self.0.u8(..7);
        let format = self.pick(&FLOATS[..if choice < 4 { 3 } else { 2 }]);
        let (ty, width, a, b) = (format.0, 1 + format.1 + format.2, format!("%a{number}"), format!("%b{number}"));
        self.float(&a, format, text);
        self.float(&b, format, text);
        let operation = match choice {
            0 => format!("{} {ty} {a}, {b}", self.pick(&["fadd", "fsub", "fmul", "fdiv"])),
            1 => format!("{} i64 {} to {ty}", self.pick(&["sitofp", "uitofp"]), self.int(64)),
            2 => return ("i1".into(), format!("fcmp {} {ty} {a}, {b}", self.pick(&["oeq", "olt", "uge", "one"]))),
            3 => {
                self.float(&format!("%c{number}"), FLOATS[1], text);
                match ty {
                    "double" => format!("fneg double %c{number}"),
                    _ => format!("{} double %c{number} to {ty}", if ty == "float" { "fptrunc" } else { "fpext" }),
                }
            }
            4 => format!(
                "call {ty} @llvm.{}.f{width}({ty} {a})",
                self.pick(&["floor", "ceil", "trunc", "round", "rint", "fabs"])
            ),
            5 => format!("frem {ty} {a}, {b}"),
            _ => {
                let (name, to) = (self.pick(&["fptosi", "fptoui"]), self.pick(&["i8", "i32", "i64"]));
                return (to.into(), format!("call {to} @llvm.{name}.sat.{to}.f{width}({ty} {a})"));
            }
        };
        // Which NaN comes out is left open.
        *text += &format!(
            "  %f{number} = {operation}\n  %n{number} = fcmp uno {ty} %f{number}, %f{number}\n  \
             %i{number} = bitcast {ty} %f{number} to i{width}\n"
        );
        (format!("i{width}"), format!("select i1 %n{number}, i{width} -1, i{width} %i{number}"))
    }
}

fn program(seed: u64) -> String {
    let mut generator = Generator(Rng::with_seed(seed));
    let mut text = "target datalayout = \"e-i64:64-n8:16:32:64\"\n@format = constant [6 x i8] c\"%llx\\0A\\00\"\n\
                    declare i32 @printf(ptr, ...)\ndefine i32 @main() {\n"
        .to_owned();
    for number in 0..OPERATIONS {
        let (ty, operation) =
            if number % 3 == 0 { generator.float_operation(number, &mut text) } else { generator.int_operation() };
        text += &format!("  %r{number} = {operation}\n  %w{number} = zext {ty} %r{number} to i320\n");
        for word in 0..ty[1..].parse::<u32>().unwrap().div_ceil(64) {
            text += &format!(
                "  %s{number}.{word} = lshr i320 %w{number}, {}\n  %t{number}.{word} = trunc i320 %s{number}.{word} to i64\n  \
                 call i32 (ptr, ...) @printf(ptr @format, i64 %t{number}.{word})\n",
                word * 64
            );
        }
    }
    text + "  ret i32 0\n}\n"
}

#[test]
#[ignore = "needs LLVM 22"]
fn folding_gives_what_llvm_computes() {
    check_each(&(0..PROGRAMS).collect::<Vec<_>>(), |&seed| {
        let before = program(seed);
        let after = opt(&["-passes=instsimplify"], &before).success();
        if let Some(line) = after.lines().find(|line| line.starts_with("  %") && !line.contains("@printf")) {
            return Err(format!("seed {seed}: not folded: {line}"));
        }
        let [expected, found] = [&before, &after].map(|text| llvm("lli", &["-O0"], text).success());
        let prints = before.lines().filter(|line| line.contains("@printf(ptr @format"));
        match expected.lines().zip(found.lines()).zip(prints).find(|((expected, found), _)| expected != found) {
            Some(((expected, found), print)) => Err(format!("seed {seed}: {found} and not {expected} at{print}")),
            None if expected != found => Err(format!("seed {seed}: the outputs differ in length")),
            None => Ok(()),
        }
    });
}
