//! `print<scalar-evolution>`, in LLVM's notation: `{start,+,step}<%header>` is a recurrence.

use backedge_analysis::scev::{Count, Expr, Extremum, Node, ScalarEvolution, Sign};
use backedge_ir::{Function, Inst, Loop, Op};
use backedge_text::{LocalNames, describe_inst, describe_type};

use crate::context::Context;

pub fn print(func: &mut Function, cx: &mut Context) {
    // Finding the owner of each hint takes it off its branch, so that is done to a copy.
    let mut func = func.clone();
    func.lift_edge_data();
    let mut printer = Printer { func: &func, evolution: ScalarEvolution::new(&func), names: LocalNames::new(&func) };
    cx.print(format!("Scalar evolution for function '{}':", func.name()));
    for &block in func.dominators().reverse_postorder() {
        for inst in func.insts(block).filter(|&inst| !matches!(func.op(inst), Op::ICmp(_) | Op::FCmp(_))) {
            printer.print_value(inst, cx);
        }
    }
    for id in func.loops().all() {
        printer.print_loop(id, cx);
    }
}

struct Printer<'a> {
    func: &'a Function<'a>,
    evolution: ScalarEvolution,
    names: LocalNames,
}

impl Printer<'_> {
    fn print_value(&mut self, inst: Inst, cx: &mut Context) {
        let func = self.func;
        let Some(expr) = self.evolution.of(func, inst) else { return };
        let mut line = format!("    --> {}", self.text(expr));
        let bounds = self.evolution.bounds(func, expr);
        for (sign, letter) in [(Sign::Unsigned, 'U'), (Sign::Signed, 'S')] {
            if bounds.get(sign) != sign.limits(self.evolution.width(expr)) {
                line += &format!(" {letter}: [{},{}]", bounds.get(sign).min, bounds.get(sign).max);
            }
        }
        if let Some(id) = self.evolution.loops().innermost(func.block_of(inst))
            && let Some(count) = self.evolution.count(func, id).exact
            && let Some(last) = self.evolution.at_iteration(func, expr, id, count)
        {
            line += &format!(" Exits: {}", self.text(last));
        }
        cx.print(format!("  {}\n{line}", describe_inst(func, &self.names, inst)));
    }

    fn print_loop(&mut self, id: Loop, cx: &mut Context) {
        let (header, count) = (self.evolution.loops().header(id), self.evolution.count(self.func, id));
        let text = self.count_text(count);
        cx.print(format!("  Loop {}: backedge-taken count {text}", self.names.block(header)));
        let exits = self.evolution.exits(self.func, id).to_vec();
        for exit in exits.iter().filter(|_| exits.len() > 1) {
            let text = self.count_text(exit.count);
            cx.print(format!("    exit from {}: count {text}", self.names.block(exit.block)));
        }
    }

    fn count_text(&mut self, count: Count) -> String {
        let exact = count.exact.map_or("unknown".into(), |exact| match self.evolution.as_constant(exact) {
            Some(int) => int.unsigned().to_string(),
            None => self.text(exact),
        });
        format!("is {exact}{}", count.max.map(|max| format!(", at most {max}")).unwrap_or_default())
    }

    fn text(&mut self, expr: Expr) -> String {
        describe_expression(self.func, &mut self.evolution, &self.names, expr)
    }
}

pub fn describe_expression(func: &Function, evolution: &mut ScalarEvolution, names: &LocalNames, expr: Expr) -> String {
    let node = evolution.node(expr).clone();
    let operands: Vec<String> =
        node.operands().into_iter().map(|operand| describe_expression(func, evolution, names, operand)).collect();
    let operator = match node {
        Node::Constant(int) => return int.signed().to_string(),
        Node::Unknown(value) => return names.value(func, value),
        Node::Cast(op, operand) => {
            let [from, to] = [operand, expr].map(|it| describe_type(func.module, evolution.ty(func, it)));
            return format!("({} {from} {} to {to})", op.name(), operands[0]);
        }
        Node::Recurrence(recurrence) => {
            let no_wrap = evolution.no_wrap(func, expr);
            let rises = evolution.bounds(func, recurrence.step).is_non_negative();
            let unsigned = if !no_wrap.unsigned {
                ""
            } else if rises {
                "<nuw>"
            } else {
                "<nusw>"
            };
            let signed = if no_wrap.signed { "<nsw>" } else { "" };
            let header = names.block(evolution.loops().header(recurrence.id));
            return format!("{{{}}}{unsigned}{signed}<{header}>", operands.join(",+,"));
        }
        Node::Add(_) => " + ",
        Node::Mul(_) => " * ",
        Node::UDiv(_) => " /u ",
        Node::Extremum(Extremum::Min(Sign::Signed), _) => " smin ",
        Node::Extremum(Extremum::Max(Sign::Signed), _) => " smax ",
        Node::Extremum(Extremum::Min(Sign::Unsigned), _) => " umin ",
        Node::Extremum(Extremum::Max(Sign::Unsigned), _) => " umax ",
    };
    format!("({})", operands.join(operator))
}
