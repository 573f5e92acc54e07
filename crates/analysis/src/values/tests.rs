//! Checks every claim about the values of small random functions by running them on all inputs, poison included.

use backedge_ir::eval::{Fault, int};
use backedge_ir::{BinaryOp, EntityRef, Function, Inst, Int, IntPredicate, Op, Type, Value, ValueKind};
use fastrand::Rng;

use super::*;
use crate::conditions::{Conditions, implied_condition};

const FUNCTIONS: u64 = 3000;

/// The names of the values so far, of `i1`, `i3` and `i5`.
struct Generator {
    random: Rng,
    names: [Vec<String>; 3],
}

const WIDTHS: [u32; 3] = [1, 3, 5];

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn operand(&mut self, kind: usize) -> String {
        let names = &self.names[kind];
        match self.random.u8(..10) {
            1..=7 if !names.is_empty() => {
                names[self.random.usize(..names.len()).max(self.random.usize(..names.len()))].clone()
            }
            _ if kind == 0 => self.random.bool().to_string(),
            _ => self.pick(&[0, 0, 1, -1, -1, 2, 3, -4]).to_string(),
        }
    }

    /// The text of an instruction, and the kind of its result.
    fn instruction(&mut self) -> (String, usize) {
        let kind = self.pick(&[0, 1, 1, 1, 2]);
        let (ty, a, b) = (format!("i{}", WIDTHS[kind]), self.operand(kind), self.operand(kind));
        match self.random.u8(..12) {
            0..=2 => (format!("{} {ty} {a}, {b}", self.pick(&["and", "or", "xor", "add", "sub", "or disjoint"])), kind),
            3 | 4 => {
                let op = self.pick(&BinaryOp::ALL[..10]);
                let flags = match op {
                    BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl => self.pick(&["", "nsw", "nuw"]),
                    BinaryOp::URem | BinaryOp::SRem => "",
                    _ => self.pick(&["", "exact"]),
                };
                (format!("{} {flags} {ty} {a}, {b}", op.name()), kind)
            }
            5..=7 => (
                format!(
                    "icmp {} {} {ty} {a}, {b}",
                    self.pick(&["", "", "samesign"]),
                    self.pick(IntPredicate::ALL).name()
                ),
                0,
            ),
            8 | 9 => (format!("select i1 {}, {ty} {a}, {ty} {b}", self.operand(0)), kind),
            10 => {
                let to = (kind + self.random.usize(1..3)) % 3;
                let ops = if to < kind { ["trunc", "trunc nuw", "trunc nsw"] } else { ["zext", "zext nneg", "sext"] };
                (format!("{} {ty} {a} to i{}", self.pick(&ops), WIDTHS[to]), to)
            }
            _ => {
                match self.pick(&["smax", "smin", "umax", "umin", "sadd.sat", "usub.sat", "ssub.sat", "abs", "ctlz"]) {
                    name @ ("abs" | "ctlz") => {
                        (format!("call {ty} @llvm.{name}.{ty}({ty} {a}, i1 {})", self.random.bool()), kind)
                    }
                    name => (format!("call {ty} @llvm.{name}.{ty}({ty} {a}, {ty} {b})"), kind),
                }
            }
        }
    }
}

fn random_function(seed: u64) -> String {
    let names = [vec!["%c".into()], vec!["%a".into(), "%b".into()], Vec::new()];
    let mut generator = Generator { random: Rng::with_seed(seed), names };
    let mut text = "define void @f(i3 %a, i3 %b, i1 %c) {\n".to_owned();
    for number in 0..12 {
        let (instruction, kind) = generator.instruction();
        text += &format!("  %v{number} = {instruction}\n");
        generator.names[kind].push(format!("%v{number}"));
    }
    text + "  ret void\n}\n"
}

/// `None` is poison. An instruction with undefined behaviour gives poison too, which makes the test only stricter.
struct Run<'a> {
    func: &'a Function<'a>,
    arguments: [Option<Int>; 3],
    results: Vec<Option<Int>>,
}

impl Run<'_> {
    fn get(&self, value: Value) -> Option<Int> {
        match value.kind() {
            ValueKind::Inst(inst) => self.results[inst.index()],
            ValueKind::Argument(position) => self.arguments[position],
            ValueKind::Constant => self.func.module.int(value),
        }
    }

    fn evaluate(&self, inst: Inst) -> Result<Int, Fault> {
        let (func, flags) = (self.func, self.func.flags(inst));
        let operand = |position| self.get(func.operand(inst, position)).ok_or(Fault::Poison);
        let width = func.module.int_width(func.ty(inst)).unwrap();
        match func.op(inst) {
            Op::Binary(op) => int::binary(op, flags, operand(0)?, operand(1)?),
            Op::ICmp(predicate) => Ok(Int::new(1, int::compare(predicate, flags, operand(0)?, operand(1)?)?.into())),
            Op::Cast(op) => int::resize(op, flags, operand(0)?, width),
            Op::Select => operand(if operand(0)?.is_one() { 1 } else { 2 }),
            _ => int::intrinsic(func.intrinsic(inst).unwrap(), &[operand(0)?, operand(1)?], width).unwrap(),
        }
    }
}

fn all_runs<'a>(func: &'a Function<'a>) -> Vec<Run<'a>> {
    let inputs = |width: u32| (0..1 << width).map(move |bits| Some(Int::new(width, bits))).chain([None]);
    let run = |arguments| {
        let mut run = Run { func, arguments, results: Vec::new() };
        func.body(func.entry()).for_each(|inst| run.results.push(run.evaluate(inst).ok()));
        run
    };
    inputs(3).flat_map(|a| inputs(3).flat_map(move |b| inputs(1).map(move |c| [a, b, c]))).map(run).collect()
}

#[test]
fn every_claim_holds_on_every_input() {
    for text in (0..FUNCTIONS).map(random_function) {
        let module = backedge_text::read_module(text.clone().into_bytes()).unwrap();
        let func = &backedge_text::read_function(&module, module.definitions().next().unwrap()).unwrap();
        let (runs, insts) = (all_runs(func), func.body(func.entry()));
        for inst in insts.clone() {
            let value = Value::from(inst);
            let claim = |what: &str, holds: &dyn Fn(&Run, Int) -> bool| {
                let broken = runs.iter().find(|run| run.get(value).is_some_and(|result| !holds(run, result)));
                assert!(broken.is_none(), "{what} of {inst:?} on {:?}:\n{text}", broken.unwrap().arguments);
            };
            let (simpler, non_zero) = (simplify(func, inst), known::is_non_zero(func, value));
            let (range, bits) = (range_of(func, value).unwrap(), known_bits(func, value).unwrap());
            claim("simpler value", &|run, result| simpler.is_none_or(|it| run.get(it) == Some(result)));
            claim("range", &|_, result| range.contains(result) && !(non_zero && result.is_zero()));
            claim("bits", &|_, result| !bits.contradicts(KnownBits::constant(result)));

            let conditions = insts.clone().filter(|&it| func.ty(it) == Type::I1).map(Value::from);
            for (known, truth) in conditions.flat_map(|it| [(it, true), (it, false)]) {
                let implied = implied_condition(func, known, truth, value);
                let given = Conditions::given(func, known, truth).range(func, value);
                claim(&format!("given that {known:?} is {truth}, value"), &|run, result| {
                    run.get(known).map(Int::is_one) != Some(truth)
                        || (implied.is_none_or(|it| it == result.is_one())
                            && given.is_none_or(|it| it.contains(result)))
                });
            }
        }
    }
}
