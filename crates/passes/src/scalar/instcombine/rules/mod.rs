//! Matching and applying the rules in `integers.rules`, which also explains their language.

mod parse;
mod pattern;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use backedge_analysis::values::{is_well_defined, known_bits, range_of};
use backedge_ir::{CastOp, Function, Inst, Int, Intrinsic, Op, Type, Value};
use pattern::{Bindings, Kind, MAX_NAMES, MAX_TYPES, Node, Operator, Query, Rule};
use smallvec::SmallVec;

/// The rules for each operator, in the order written.
static RULES: LazyLock<Vec<Vec<Rule>>> = LazyLock::new(|| {
    let mut table: Vec<Vec<Rule>> = (0..Operator::COUNT).map(|_| Vec::new()).collect();
    for rule in parse::all_rules() {
        let Kind::Operation(root) = rule.before.kind else { unreachable!("a rule starts with an operation") };
        table[root.index()].push(rule);
    }
    table
});

/// What the first rule that fits makes of the instruction.
pub fn apply(func: &mut Function, inst: Inst) -> Option<Value> {
    let operator = Operator::of(func, inst)?;
    // A rule's operands are nearly always told from these alone.
    let shapes =
        func.operands(inst).take(operator.arity()).enumerate().fold([0; 3], |mut shapes, (position, operand)| {
            shapes[position] = pattern::shape_of(func, operand);
            shapes
        });
    let (rule, found) = RULES[operator.index()]
        .iter()
        .filter(|rule| rule.admits(shapes))
        .find_map(|rule| Some((rule, Match::of(func, rule, inst)?)))?;
    Some(found.build(func, inst, &rule.after))
}

struct Match {
    values: [Value; MAX_NAMES],
    bound: u8,
    types: [Option<Type>; MAX_TYPES],
    bindings: Bindings,
    /// How many instructions die with the root.
    freed: usize,
}

impl Match {
    fn of(func: &Function, rule: &Rule, inst: Inst) -> Option<Self> {
        let mut found = Self {
            values: [Value::FALSE; MAX_NAMES],
            bound: 0,
            types: [None; MAX_TYPES],
            bindings: Bindings::default(),
            freed: 0,
        };
        found.types[0] = Some(Type::I1);
        found.bind(func, &rule.before, inst.into(), true)?;
        for (index, ty) in found.types.iter().enumerate().filter(|&(index, _)| rule.integer_types >> index & 1 == 1) {
            found.bindings.widths[index] = func.module.int_width((*ty)?).filter(|&width| width <= Int::MAX_WIDTH)?;
        }
        let holds = rule.added <= found.freed && rule.conditions.iter().all(|condition| found.holds(func, condition));
        (holds && found.bindings.has_constants_for(&rule.after)).then_some(found)
    }

    fn bind(&mut self, func: &Function, node: &Node, value: Value, dies: bool) -> Option<()> {
        let ty = func.ty(value);
        (*self.types[node.ty].get_or_insert(ty) == ty).then_some(())?;
        match node.kind {
            Kind::Literal(literal) => func.module.int(value).filter(|&int| literal.value(int.width()) == int).map(drop),
            Kind::Variable(name) | Kind::Constant(name) if self.bound >> name & 1 == 1 => {
                (self.values[name] == value).then_some(())
            }
            Kind::Variable(name) | Kind::Constant(name) => {
                if matches!(node.kind, Kind::Constant(_)) {
                    self.bindings.constants[name] = func.module.int(value)?.unsigned();
                }
                (self.values[name], self.bound) = (value, self.bound | 1 << name);
                (!value.is_undef_or_poison()).then_some(())
            }
            Kind::Operation(operator) => {
                let inst = value.as_inst().filter(|&inst| {
                    Operator::of(func, inst) == Some(operator) && func.flags(inst).contains(node.flags)
                })?;
                let is_sole_use = self.freed == 0 || func.use_count(inst) == 1;
                (is_sole_use || !node.has_one_use).then_some(())?;
                self.freed += usize::from(dies && is_sole_use);
                node.operands
                    .iter()
                    .zip(func.operands(inst))
                    .try_for_each(|(node, operand)| self.bind(func, node, operand, dies && is_sole_use))
            }
            Kind::Query(_) => unreachable!("it stands only in conditions"),
        }
    }

    fn holds(&self, func: &Function, condition: &Node) -> bool {
        let Kind::Query(query) = condition.kind else {
            return self.bindings.evaluate(condition).is_some_and(Int::is_one);
        };
        let Kind::Variable(name) = condition.operands[0].kind else { unreachable!("a query is about a variable") };
        let (value, constant) =
            (self.values[name], condition.operands.get(1).and_then(|it| self.bindings.evaluate(it)));
        match query {
            Query::Defined => is_well_defined(func, value),
            Query::NonNegative => range_of(func, value).is_some_and(|range| range.is_non_negative()),
            Query::Clear => {
                constant.zip(known_bits(func, value)).is_some_and(|(mask, bits)| (mask & !bits.zeros).is_zero())
            }
        }
    }

    fn build(&self, func: &mut Function, at: Inst, node: &Node) -> Value {
        let operator = match node.kind {
            Kind::Variable(name) => return self.values[name],
            Kind::Operation(operator) if !node.is_constant() => operator,
            _ => return func.module.const_int(self.bindings.evaluate(node).expect("it has been tried")),
        };
        let (module, ty) = (func.module, self.types[node.ty].expect("each type is matched"));
        let mut operands: SmallVec<[Value; 3]> = node.operands.iter().map(|it| self.build(func, at, it)).collect();
        let op = match operator {
            Operator::Binary(op) => Op::Binary(op),
            Operator::Compare(predicate) => Op::ICmp(predicate),
            Operator::Select => Op::Select,
            Operator::Cast(op) => match module.int_width(func.ty(operands[0])).cmp(&module.int_width(ty)) {
                std::cmp::Ordering::Equal => return operands[0],
                std::cmp::Ordering::Greater => Op::Cast(CastOp::Trunc),
                std::cmp::Ordering::Less => Op::Cast(if op == CastOp::SExt { op } else { CastOp::ZExt }),
            },
            Operator::Intrinsic(intrinsic) => {
                operands.extend(matches!(intrinsic, Intrinsic::Abs | Intrinsic::Cttz).then_some(Value::FALSE));
                return func.before(at).intrinsic(intrinsic, &[ty], ty, &operands).into();
            }
        };
        super::build(func, at, op, node.flags, ty, &operands)
    }
}
