//! Random loops over narrow integers, each run for all its arguments and held against what the analysis says.

use std::rc::Rc;

use backedge_ir::eval::int;
use backedge_ir::{Attr, Block, CastOp, Edge, EntityRef, Function, Inst, Int, IntPredicate, Op, Value, ValueKind};
use backedge_text::{read_function, read_module};
use rustc_hash::FxHashMap;

use super::{Expr, Node, ScalarEvolution, Sign};

const WIDTH: u32 = 4;
const SEEDS: u64 = 600;

fn random_function(rng: &mut fastrand::Rng) -> String {
    let mut pick = |choices: &[&str]| choices[rng.usize(..choices.len())].to_owned();
    let predicates: Vec<&str> = IntPredicate::ALL.iter().map(|predicate| predicate.name()).collect();
    let invariants = ["%a", "%a", "%b", "%b", "%c", "0", "1", "7", "-8", "-1", "5"];
    let flags = ["", "", "nsw", "nuw", "nsw nuw"];
    let mut test = |name: &str, ivs: &[&str]| {
        let (left, right, predicate) = (pick(ivs), pick(&invariants), pick(&predicates));
        match &*pick(&["plain", "plain", "plain", "swapped", "sext", "zext", "moving"]) {
            "plain" => format!("{name} = icmp {predicate} i4 {left}, {right}"),
            "swapped" => format!("{name} = icmp {predicate} i4 {right}, {left}"),
            "moving" => format!("{name} = icmp {predicate} i4 {left}, {}", pick(ivs)),
            cast => format!(
                "{name}.l = {cast} i4 {left} to i6\n{name}.r = {} i4 {right} to i6\n{name} = icmp {predicate} i6 {name}.l, {name}.r",
                pick(&[cast, cast, "sext"])
            ),
        }
    };
    let ivs = ["%i", "%i", "%i.next", "%i.next", "%j", "%shifted"];
    let tests = [test("%guard", &["%a", "%b"]), test("%first", &ivs), test("%second", &ivs)].join("\n");
    let (guard, tests) = tests.split_at(tests.find("%first").unwrap());
    let steps = ["1", "1", "1", "-1", "-1", "2", "-2", "3", "4", "-3", "%b", "%b"];
    format!(
        "define void @f(i4 %a, i4 %b) {} {{
        entry:
          %c = add {} i4 %b, {}
          {guard}
          br i1 {}, label %header, label %exit
        header:
          %i = phi i4 [ {}, %entry ], [ %i.next, %latch ]
          %j = phi i4 [ {}, %entry ], [ %j.next, %latch ]
          %i.next = {} {} i4 %i, {}
          %j.next = add {} i4 %j, {}
          %shifted = {} {} i4 %i, {}
          %signed = sext i4 %shifted to i8
          %unsigned = zext i4 %i.next to i8
          {tests}
          %both = {}
          br i1 {}, label %latch, label %exit
        latch:
          br i1 {}
        exit:
          ret void
        }}",
        pick(&["", "mustprogress"]),
        pick(&flags),
        pick(&["1", "-1", "2"]),
        pick(&["%guard", "%guard", "true"]),
        pick(&invariants),
        pick(&invariants),
        pick(&["add", "add", "sub"]),
        pick(&flags),
        pick(&steps),
        pick(&flags),
        pick(&["1", "-1", "2", "%i"]),
        pick(&["add", "add", "mul", "sub"]),
        pick(&flags),
        pick(&["1", "2", "-1", "%a"]),
        pick(&["and i1 %first, %second", "or i1 %first, %second"]),
        pick(&["%first", "true"]),
        pick(&[
            "true, label %header, label %exit",
            "%second, label %header, label %exit",
            "%second, label %exit, label %header",
            "%both, label %header, label %exit",
        ]),
    )
}

/// The value of each instruction, by its number. Poison is `None`.
type Values = [Option<Int>; 32];

/// The value of an expression in each iteration.
type Series = Rc<[Option<Int>]>;

struct Run<'a> {
    func: &'a Function<'a>,
    arguments: [Int; 2],
    iterations: Vec<Values>,
    left_from: Option<Block>,
    series: FxHashMap<Expr, Series>,
}

impl<'a> Run<'a> {
    /// `None` if the behaviour is undefined.
    fn new(func: &'a Function<'a>, arguments: [Int; 2], header: Block) -> Option<Self> {
        let mut run = Self { func, arguments, iterations: Vec::new(), left_from: None, series: FxHashMap::default() };
        let (mut values, mut block, mut came_by) = (Values::default(), func.entry(), None);
        while func.successor_count(block) > 0 {
            let before = values;
            for inst in func.insts(block) {
                values[inst.index()] = run.execute(inst, came_by, &before, &values);
            }
            if block == header {
                // Values that have come round once will do so for ever.
                let repeats = run.iterations.contains(&values);
                run.iterations.push(values);
                if repeats {
                    return (!func.has_attr(Attr::MustProgress)).then_some(run);
                }
            }
            let edge = Edge::new(block, run.read(func.operand(func.terminator(block), 0), &values)?.is_zero().into());
            (block, came_by) = (func.target(edge), Some(edge));
        }
        run.left_from = came_by.map(|edge| edge.from);
        Some(run)
    }

    fn read(&self, value: Value, values: &Values) -> Option<Int> {
        match value.kind() {
            ValueKind::Inst(inst) => values[inst.index()],
            ValueKind::Argument(position) => Some(self.arguments[position]),
            ValueKind::Constant => self.func.module.int(value),
        }
    }

    /// Phis read the values from `before` their block.
    fn execute(&self, inst: Inst, came_by: Option<Edge>, before: &Values, values: &Values) -> Option<Int> {
        let (func, flags) = (self.func, self.func.flags(inst));
        let operand = |position| self.read(func.operand(inst, position), values);
        match func.op(inst) {
            Op::Phi => self.read(func.phi_value(inst, came_by?), before),
            Op::Binary(op) => int::binary(op, flags, operand(0)?, operand(1)?).ok(),
            Op::ICmp(predicate) => Some(Int::new(1, operand(0)?.compare(predicate, operand(1)?).into())),
            Op::Cast(op) => int::resize(op, flags, operand(0)?, func.module.int_width(func.ty(inst))?).ok(),
            _ => None,
        }
    }

    fn evaluate(&mut self, evolution: &ScalarEvolution, expr: Expr) -> Series {
        if let Some(known) = self.series.get(&expr) {
            return known.clone();
        }
        let (node, width) = (evolution.node(expr), evolution.width(expr));
        let operands: Vec<Series> = node.operands().into_iter().map(|it| self.evaluate(evolution, it)).collect();
        let mut series: Vec<Option<Int>> = Vec::new();
        for (at, values) in self.iterations.iter().enumerate() {
            let fold = |combine: &dyn Fn(Int, Int) -> Int| {
                operands[1..].iter().try_fold(operands[0][at]?, |total, it| Some(combine(total, it[at]?)))
            };
            series.push(match *node {
                Node::Constant(int) => Some(int),
                Node::Unknown(value) => self.read(value, values),
                Node::Add(_) => fold(&|a, b| a + b),
                Node::Mul(_) => fold(&|a, b| a * b),
                Node::UDiv(_) => fold(&|a, b| Int::new(width, a.unsigned() / b.unsigned().max(1))),
                Node::Extremum(kind, _) => fold(&|a, b| if a.compare(kind.predicate(), b) { a } else { b }),
                Node::Cast(CastOp::SExt, _) => operands[0][at].map(|it| it.resize_signed(width)),
                Node::Cast(..) => operands[0][at].map(|it| it.resize_unsigned(width)),
                Node::Recurrence(_) if at == 0 => operands[0][0],
                Node::Recurrence(_) => series[at - 1].zip(operands[1][at - 1]).map(|(last, step)| last + step),
            });
        }
        self.series.entry(expr).or_insert(series.into()).clone()
    }
}

/// Returns whether the loop has an exact count.
fn check(func: &Function, context: &str) -> bool {
    let mut evolution = ScalarEvolution::new(func);
    let id = func.loops().outermost()[0];
    let header = func.loops().header(id);
    let (count, exits) = (evolution.count(func, id), evolution.exits(func, id).to_vec());
    let mut claims = Vec::new();
    for inst in func.body(header).chain(func.phis(header)) {
        let expr = evolution.of(func, inst).unwrap();
        let Op::ICmp(predicate) = func.op(inst) else {
            let after: Vec<_> =
                exits.iter().map(|it| (it.block, evolution.after_loop(func, expr, id, it.block))).collect();
            claims.push((inst, expr, evolution.bounds_at(func, expr, header), evolution.no_wrap(func, expr), after));
            continue;
        };
        let decided = evolution.decide(func, predicate, func.operand_array(inst), header);
        let expr = decided.map_or(expr, |truth| evolution.constant(Int::new(1, truth.into())));
        claims.push((inst, expr, evolution.bounds(func, expr), evolution.no_wrap(func, expr), Vec::new()));
    }
    for bits in 0..1 << (2 * WIDTH) {
        let arguments = [Int::new(WIDTH, bits), Int::new(WIDTH, bits >> WIDTH)];
        let Some(mut run) = Run::new(func, arguments, header).filter(|run| !run.iterations.is_empty()) else {
            continue;
        };
        let last = run.iterations.len() - 1;
        let fail = |what: &str| -> ! { panic!("{what} is wrong for {arguments:?} in\n{context}") };
        let left_from = run.left_from;
        let exits = exits.iter().map(|exit| (exit.count, left_from == Some(exit.block)));
        for (count, is_reached) in exits.chain([(count, true)]) {
            let exact = count.exact.and_then(|it| run.evaluate(&evolution, it)[0]).map(|it| it.unsigned() as usize);
            let is_met = |exact| exact == last || (exact > last && !is_reached);
            let is_bounded = exact.is_some() || count.max.is_some();
            if !exact.is_none_or(is_met)
                || count.max.is_some_and(|max| last as u64 > max)
                || (is_bounded && left_from.is_none())
            {
                fail("a count");
            }
        }
        for (inst, expr, bounds, no_wrap, after) in &claims {
            let series = run.evaluate(&evolution, *expr);
            let step = evolution.as_recurrence(*expr).and_then(|it| run.evaluate(&evolution, it.step)[0]);
            for (iteration, values) in run.iterations.iter().enumerate() {
                let Some(value) = series[iteration] else { continue };
                if values[inst.index()].is_some_and(|actual| actual != value) {
                    fail(&format!("the expression of {inst:?}"));
                }
                for sign in Sign::BOTH {
                    let (number, bounds) = (sign.read(value), bounds.get(sign));
                    if number < bounds.min || number > bounds.max {
                        fail(&format!("a bound of {inst:?}"));
                    }
                    if no_wrap.holds(sign)
                        && let (Some(start), Some(step)) = (series[0], step)
                        && sign.read(start) + step.signed() * iteration as i128 != number
                    {
                        fail(&format!("a flag of {inst:?}"));
                    }
                }
            }
            let claimed =
                after.iter().find(|it| Some(it.0) == left_from).and_then(|it| run.evaluate(&evolution, it.1?)[0]);
            if claimed.zip(run.iterations[last][inst.index()]).is_some_and(|(claimed, actual)| claimed != actual) {
                fail(&format!("the last value of {inst:?}"));
            }
        }
    }
    count.exact.is_some()
}

#[test]
fn claims_hold_in_every_run() {
    let mut counted = 0;
    for seed in 0..SEEDS {
        let text = random_function(&mut fastrand::Rng::with_seed(seed));
        let module = read_module(text.clone().into()).unwrap();
        let func = read_function(&module, module.definitions().next().unwrap()).unwrap();
        counted += u64::from(check(&func, &text));
    }
    assert!(counted > SEEDS / 5, "only {counted} loops were counted");
}
