//! A tree as short pseudo-code, with its guard and its dependences.

use std::fmt::Write;

use backedge_ir::{BinaryOp, EntityRef, Function, Inst, Op, Value};
use backedge_text::LocalNames;

use crate::dependence::{Overlap, common_loops, sites};
use crate::model::{ArrayId, ArrayKind, GuardStep, Nest, Scope, Span, SymbolKind};
use crate::parameters::{Magnitudes, parameters_in};
use crate::poly::{Poly, Symbol};
use crate::tree::{Access, Expr, Loop, Mode, Node, Statement};

pub struct Printer<'a, 'm> {
    pub func: &'a Function<'m>,
    pub names: &'a LocalNames,
    pub nest: &'a Nest,
    /// Whether the loops for what is left of a tile are shown with their bodies.
    pub shows_leftovers: bool,
}

impl Printer<'_, '_> {
    pub fn tree(&self) -> String {
        let mut text = String::new();
        self.nodes(&self.nest.body, 1, &mut text);
        text
    }

    /// One line for each thing that the guard tests.
    pub fn guard(&self, magnitudes: &Magnitudes) -> Vec<String> {
        let Nest { model, body, exits, guard, .. } = self.nest;
        let parameters = parameters_in(model, body, exits, guard).into_iter().filter(|&it| model.is_parameter(it));
        let parameters: Vec<String> = parameters.map(|it| self.symbol(it)).collect();
        let range = (!parameters.is_empty()).then(|| format!("0 <= {} < 2^{}", parameters.join(", "), magnitudes.bits));
        let passing = guard
            .steps
            .iter()
            .any(|it| matches!(it, GuardStep::Require(_)))
            .then(|| "the inner loops are entered".to_owned());
        let conditions = guard
            .sizes
            .iter()
            .chain(&guard.conditions)
            .filter(|it| !magnitudes.is_sure(it))
            .map(|it| self.constraint(it));
        let disjoint =
            guard.disjoint.iter().map(|[a, b]| format!("{} and {} do not overlap", self.span(a), self.span(b)));
        range.into_iter().chain(passing).chain(conditions).chain(disjoint).collect()
    }

    /// One line for each pair of accesses to memory that depend on each other, with its whole direction vectors.
    pub fn dependences(&self) -> Vec<String> {
        let (model, scope, mut lines) = (&self.nest.model, Scope::default(), Vec::new());
        let all: Vec<_> =
            sites(&self.nest.body).into_iter().filter(|it| !model.is_temporary(it.access.array)).collect();
        for (first, second) in
            all.iter().flat_map(|a| all.iter().map(move |b| (a, b))).filter(|it| it.0.writes || it.1.writes)
        {
            let mut vectors = Overlap::of(model, &scope, first, second)
                .map_or(Vec::new(), |it| it.directions(&common_loops(first, second)));
            vectors.retain(|vector| {
                vector.iter().find(|&&sign| sign != 0).map_or(first.position < second.position, |&sign| sign > 0)
            });
            let spell = |vector: &Vec<i8>| {
                format!(
                    "({})",
                    vector.iter().map(|&sign| [">", "=", "<"][(sign + 1) as usize]).collect::<Vec<_>>().join(" ")
                )
            };
            let kind =
                ["anti", "flow", "output"][usize::from(first.writes) + usize::from(first.writes && second.writes)];
            let line = format!(
                "{kind} {} -> {}: {}",
                self.access(first.access),
                self.access(second.access),
                vectors.iter().map(spell).collect::<Vec<_>>().join(" ")
            );
            lines.extend(Some(line).filter(|line| !vectors.is_empty() && !lines.contains(line)));
        }
        lines
    }

    fn nodes(&self, nodes: &[Node], depth: usize, text: &mut String) {
        let margin = "  ".repeat(depth);
        for node in nodes {
            match node {
                Node::Statement(statement) => _ = writeln!(text, "{margin}{}", self.statement(statement)),
                Node::Loop(inner) => self.write_loop(inner, depth, text),
                Node::Lanes { lanes, condition, all, some } => {
                    _ = writeln!(text, "{margin}if {} for each {}", self.expr(condition), self.symbol(lanes.variable));
                    self.nodes(all, depth + 1, text);
                    _ = writeln!(text, "{margin}else");
                    self.nodes(some, depth + 1, text);
                }
            }
        }
    }

    fn write_loop(&self, inner: &Loop, depth: usize, text: &mut String) {
        let (margin, name) = ("  ".repeat(depth), self.symbol(inner.variable));
        let [start, end] = [true, false].map(|is_lower| self.limit(inner, is_lower));
        let mut head = match inner.mode {
            Mode::Sequential => format!("for {name} in {start}..{end}"),
            Mode::Unrolled => format!("unrolled {name} in {start}..+{}", inner.windows.last().map_or(0, |it| it.size)),
            Mode::Vector => format!("vector {name} in {start}..+{}", inner.windows.last().map_or(0, |it| it.size)),
            Mode::First => format!("{name} = {start}"),
            Mode::Last => format!("{name} = {}", self.last(inner)),
        };
        let conditions = inner.bounds.iter().filter(|it| !it.mentions(inner.variable)).map(|it| self.constraint(it));
        head.extend(conditions.chain(inner.predicate.iter().map(|it| self.expr(it))).map(|it| format!(" if {it}")));
        head.extend(inner.proceeds.iter().map(|it| format!(" while {}", self.access(it))));
        match &inner.body[..] {
            _ if inner.is_short && !self.shows_leftovers => _ = writeln!(text, "{margin}{head}: what is left over"),
            [Node::Statement(only)] => _ = writeln!(text, "{margin}{head}: {}", self.statement(only)),
            body => {
                _ = writeln!(text, "{margin}{head}");
                self.nodes(body, depth + usize::from(!matches!(inner.mode, Mode::First | Mode::Last)), text);
            }
        }
    }

    /// The first value of the variable, or the first that it does not take.
    fn limit(&self, inner: &Loop, is_lower: bool) -> String {
        let value = |bound: &Poly| {
            let (slope, rest) = (bound.slope(inner.variable).abs(), bound.without(inner.variable));
            self.fraction(&if is_lower { -rest + (slope - 1) } else { rest + slope }, slope)
        };
        match is_lower {
            true => extremum("max", inner.lower_bounds().map(value).collect()),
            false => extremum("min", inner.upper_bounds().map(value).collect()),
        }
    }

    fn last(&self, inner: &Loop) -> String {
        extremum(
            "min",
            inner
                .upper_bounds()
                .map(|it| self.fraction(&it.without(inner.variable), -it.slope(inner.variable)))
                .collect(),
        )
    }

    fn fraction(&self, dividend: &Poly, divisor: i128) -> String {
        match dividend.as_constant() {
            _ if divisor == 1 => self.poly(dividend),
            Some(number) => number.div_euclid(divisor).to_string(),
            None => format!("{}/{divisor}", self.factor(dividend)),
        }
    }

    fn statement(&self, statement: &Statement) -> String {
        let conditions = statement
            .when
            .iter()
            .map(|it| self.constraint(it))
            .chain(statement.predicate.iter().map(|it| self.expr(it)));
        let (conditions, value): (String, _) =
            (conditions.map(|it| format!("if {it}: ")).collect(), self.expr(&statement.value));
        let target: String = statement.target.iter().map(|it| self.access(it) + " = ").collect();
        format!("{conditions}{target}{value}")
    }

    fn expr(&self, expr: &Expr) -> String {
        match expr {
            Expr::Outside(value) => self.value(*value),
            Expr::Index(poly, _) => self.poly(poly),
            Expr::Read(access) => self.access(access),
            Expr::Apply(inst, operands) => self.application(*inst, operands),
            Expr::Not(only) => format!("not {}", self.operand(only)),
            Expr::And(pair) => format!("{} and {}", self.operand(&pair[0]), self.operand(&pair[1])),
            Expr::Or(pair) => format!("{} or {}", self.operand(&pair[0]), self.operand(&pair[1])),
            Expr::Holds(constraint) => self.constraint(constraint),
            Expr::Equals(value, case) => format!("{} == {}", self.operand(value), self.value(*case)),
        }
    }

    fn operand(&self, expr: &Expr) -> String {
        let (text, mut depth) = (self.expr(expr), 0);
        let is_loose = text.chars().any(|it| {
            depth += i32::from("([".contains(it)) - i32::from(")]".contains(it));
            it == ' ' && depth == 0
        });
        if is_loose { format!("({text})") } else { text }
    }

    fn application(&self, inst: Inst, operands: &[Expr]) -> String {
        use BinaryOp::*;
        let part = |position: usize| self.operand(&operands[position]);
        let comparison = |accepts: [bool; 3]| match accepts {
            [true, false, true] => "!=".into(),
            [false, true, false] => "==".into(),
            _ => {
                ["<", ">", "="].into_iter().zip([0, 2, 1]).filter(|it| accepts[it.1]).map(|it| it.0).collect::<String>()
            }
        };
        let orders = [std::cmp::Ordering::Less, std::cmp::Ordering::Equal, std::cmp::Ordering::Greater];
        let sign: String = match (self.func.op(inst), self.func.call(inst)) {
            (Op::Binary(Add | FAdd), _) => "+".into(),
            (Op::Binary(Sub | FSub), _) => "-".into(),
            (Op::Binary(Mul | FMul), _) => "*".into(),
            (Op::Binary(SDiv | UDiv | FDiv), _) => "/".into(),
            (Op::ICmp(predicate), _) => comparison(orders.map(|it| predicate.accepts(it))),
            (Op::FCmp(predicate), _) => comparison(orders.map(|it| predicate.accepts(Some(it)))),
            (Op::Cast(_) | Op::Freeze, _) => return self.expr(&operands[0]),
            (Op::FNeg, _) => return format!("-{}", part(0)),
            (Op::Select, _) => return format!("{} ? {} : {}", part(0), part(1), part(2)),
            (_, Some(call)) if call.intrinsic() == Some(backedge_ir::Intrinsic::FMulAdd) => {
                return format!("{} * {} + {}", part(0), part(1), part(2));
            }
            (op, call) => {
                let count = call.as_ref().map_or(operands.len(), |call| call.argument_count());
                let name = call.map_or(op.name().into(), |it| {
                    it.intrinsic().map_or(String::from_utf8_lossy(it.name()), |it| it.name().into())
                });
                return format!(
                    "{}({})",
                    name.escape_debug(),
                    operands[..count].iter().map(|it| self.expr(it)).collect::<Vec<_>>().join(", ")
                );
            }
        };
        format!("{} {sign} {}", part(0), part(1))
    }

    fn access(&self, access: &Access) -> String {
        let (name, mut subscripts) = (self.array(access.array), access.subscripts.clone());
        match &self.nest.model.arrays[access.array].kind {
            ArrayKind::Temporary { shared_over, .. } => {
                subscripts.retain(|it| it.as_symbol().is_some_and(|it| shared_over.contains(&it)))
            }
            _ if subscripts.is_empty() => return format!("{name}[?]"),
            _ => {
                let bytes = subscripts.pop().expect("there is one");
                subscripts.push(bytes.div_exact(&access.size.into()).unwrap_or(bytes));
            }
        }
        subscripts.iter().fold(name, |text, it| format!("{text}[{}]", self.poly(it)))
    }

    fn array(&self, array: ArrayId) -> String {
        match self.nest.model.arrays[array].kind {
            ArrayKind::Memory { base, .. } => self.value(base),
            ArrayKind::Unknown => "memory".into(),
            ArrayKind::Errno => "errno".into(),
            ArrayKind::Temporary { .. } => format!("t{}", array.index()),
        }
    }

    fn span(&self, span: &Span) -> String {
        format!("{}[bytes {}..{}]", self.array(span.array), self.poly(&span.start), self.poly(&span.end))
    }

    fn constraint(&self, constraint: &Poly) -> String {
        let rising = constraint
            .terms()
            .iter()
            .filter(|term| term.1 > 0)
            .fold(Poly::default(), |sum, it| sum + Poly::term(it.0.clone(), it.1));
        format!("{} >= {}", self.poly(&rising), self.poly(&(&rising - constraint)))
    }

    fn factor(&self, poly: &Poly) -> String {
        if poly.terms().len() > 1 { format!("({})", self.poly(poly)) } else { self.poly(poly) }
    }

    fn poly(&self, poly: &Poly) -> String {
        let mut terms = poly.terms().to_vec();
        terms.sort_by_key(|(monomial, number)| (monomial.is_empty(), *number < 0));
        let mut text = String::new();
        for (monomial, number) in terms {
            let sign = [["", "-"], [" + ", " - "]][usize::from(!text.is_empty())][usize::from(number < 0)];
            let number = (number.abs() != 1 || monomial.is_empty()).then(|| number.abs().to_string());
            text = text
                + sign
                + &number.into_iter().chain(monomial.iter().map(|&it| self.symbol(it))).collect::<Vec<_>>().join("*");
        }
        if text.is_empty() { "0".into() } else { text }
    }

    fn symbol(&self, symbol: Symbol) -> String {
        match &self.nest.model.symbols[symbol] {
            SymbolKind::Index(name) => name.clone(),
            SymbolKind::Integer(value) | SymbolKind::Pointer(value) => self.value(*value),
            SymbolKind::Quotient(dividend, divisor) if divisor.as_constant() == Some(1) => self.factor(dividend),
            SymbolKind::Quotient(dividend, divisor) => format!("({}/{})", self.factor(dividend), self.factor(divisor)),
            SymbolKind::Distance(to, from) => format!("({} - {})", self.value(*to), self.value(*from)),
            SymbolKind::Opaque(..) | SymbolKind::Extremum(..) => "?".into(),
        }
    }

    fn value(&self, value: Value) -> String {
        let text = self.names.value(self.func, value);
        let is_numbered = !value.is_constant() && self.func.value_name(value).is_none();
        let float = text.parse::<f64>().ok().filter(|_| text.contains('e'));
        if is_numbered {
            text
        } else {
            float.map_or_else(|| text.trim_start_matches(['%', '@']).into(), |it| it.to_string())
        }
    }
}

fn extremum(name: &str, values: Vec<String>) -> String {
    if values.len() <= 1 { values.concat() } else { format!("{name}({})", values.join(", ")) }
}
