//! Each rule must refine its input, for all small widths and all values, poison included.

use std::collections::BTreeMap;

use backedge_ir::eval::Fault;
use backedge_ir::{BinaryOp, CastOp, Flags, Int};

use super::parse::{all_rules, parse};
use super::pattern::{Bindings, Kind, MAX_NAMES, Node, Operator, Query, Rule};

const MAX_WIDTH: u32 = 5;
/// Widths are tried as long as they give no more cases than this.
const MAX_CASES: u128 = 80_000;

/// `None` is poison.
type Variables = [Option<u128>; MAX_NAMES];

fn evaluate(node: &Node, bindings: &Bindings, variables: &Variables) -> Result<Int, Fault> {
    let width = bindings.widths[node.ty];
    let operator = match node.kind {
        Kind::Variable(name) => return variables[name].map(|it| Int::new(width, it)).ok_or(Fault::Poison),
        Kind::Operation(operator) => operator,
        _ => return Ok(bindings.evaluate(node).unwrap()),
    };
    let operands: Vec<_> = node.operands.iter().map(|it| evaluate(it, bindings, variables)).collect();
    match (operator, &operands[..]) {
        _ if operands.contains(&Err(Fault::Undefined)) => Err(Fault::Undefined),
        (Operator::Select, &[condition, a, b]) => {
            if condition?.is_one() {
                a
            } else {
                b
            }
        }
        (Operator::Binary(op), &[a, b]) if op.can_trap() => {
            // A dividend that is poison may be the one that overflows.
            let (divisor, worst) = (b.or(Err(Fault::Undefined))?, a.unwrap_or(Int::signed_min(width)));
            operator.evaluate(node.flags, width, &[worst, divisor]).and_then(|result| a.and(Ok(result)))
        }
        _ => operator.evaluate(node.flags, width, &operands.into_iter().collect::<Result<Vec<_>, _>>()?),
    }
}

/// An analysis may say anything of poison, except that it is defined.
fn may_hold(condition: &Node, bindings: &Bindings, variables: &Variables) -> bool {
    let Kind::Query(query) = condition.kind else { return bindings.evaluate(condition).is_some_and(Int::is_one) };
    let mask = condition.operands.get(1).map(|it| bindings.evaluate(it));
    match (query, evaluate(&condition.operands[0], bindings, variables)) {
        _ if mask == Some(None) => false,
        (Query::Defined, value) => value.is_ok(),
        (_, Err(_)) => true,
        (Query::NonNegative, Ok(value)) => !value.is_negative(),
        (Query::Clear, Ok(value)) => (value & mask.flatten().unwrap()).is_zero(),
    }
}

fn all_widths(rule: &Rule) -> impl Iterator<Item = Bindings> {
    let nodes = rule.before.all();
    let types = nodes.iter().map(|node| node.ty).max().unwrap();
    let assign = move |code: u32| {
        let mut bindings = Bindings::default();
        bindings.widths[0] = 1;
        (0..types).for_each(|ty| bindings.widths[ty + 1] = 1 + code / MAX_WIDTH.pow(ty as u32) % MAX_WIDTH);
        bindings
    };
    (0..MAX_WIDTH.pow(types as u32)).map(assign).filter(move |bindings| {
        nodes.iter().all(|node| match node.kind {
            Kind::Operation(Operator::Cast(CastOp::Trunc)) => {
                bindings.widths[node.ty] < bindings.widths[node.operands[0].ty]
            }
            Kind::Operation(Operator::Cast(_)) => bindings.widths[node.ty] > bindings.widths[node.operands[0].ty],
            _ => true,
        })
    })
}

fn check(rule: &Rule) -> Result<(), String> {
    let leaves = rule.before.all().into_iter().filter_map(|node| match node.kind {
        Kind::Variable(name) => Some((name, (node.ty, true))),
        Kind::Constant(name) => Some((name, (node.ty, false))),
        _ => None,
    });
    let (leaves, mut applied): (BTreeMap<_, _>, _) = (leaves.collect(), 0);
    for mut bindings in all_widths(rule) {
        let widths = bindings.widths;
        let choices = |&(ty, is_variable): &(usize, bool)| (1u128 << widths[ty]) + u128::from(is_variable);
        for case in (0..leaves.values().map(choices).product())
            .take_while(|_| leaves.values().map(choices).product::<u128>() <= MAX_CASES)
        {
            let (mut variables, mut rest) = (Variables::default(), case);
            for (&name, leaf) in &leaves {
                bindings.constants[name] = rest % choices(leaf);
                variables[name] = Some(bindings.constants[name]).filter(|it| it >> widths[leaf.0] == 0);
                rest /= choices(leaf);
            }
            if !rule.conditions.iter().all(|it| may_hold(it, &bindings, &variables))
                || !bindings.has_constants_for(&rule.after)
            {
                continue;
            }
            match [&rule.before, &rule.after].map(|node| evaluate(node, &bindings, &variables)) {
                [Err(Fault::Undefined), _] | [Err(Fault::Poison), Ok(_) | Err(Fault::Poison)] => {}
                [before, after] if before == after => applied += 1,
                results => {
                    return Err(format!(
                        "widths {widths:?} and values {:?} give {results:?}",
                        &variables[..leaves.len()]
                    ));
                }
            }
        }
    }
    if applied == 0 { Err("no case applies it".into()) } else { Ok(()) }
}

/// Undef may differ at each use, and older LLVMs know only some flags.
fn check_form(rule: &Rule) -> Result<(), String> {
    let nodes = rule.after.all();
    let is_repeated = |node: &&Node| {
        matches!(node.kind, Kind::Variable(_)) && nodes.iter().filter(|it| it.kind == node.kind).count() > 1
    };
    let has_odd_flag = |node: &&Node| {
        let allowed = match node.kind {
            Kind::Operation(Operator::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl)) => {
                Flags::NUW | Flags::NSW
            }
            Kind::Operation(Operator::Binary(BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::LShr | BinaryOp::AShr)) => {
                Flags::EXACT
            }
            _ => Flags::empty(),
        };
        !node.is_constant() && !allowed.contains(node.flags)
    };
    match () {
        () if nodes.iter().any(is_repeated) => Err("it uses a variable twice".into()),
        () if nodes.iter().any(has_odd_flag) => Err("it adds a flag that it may not".into()),
        () => Ok(()),
    }
}

#[test]
fn each_rule_refines_its_input() {
    let mut rules: Vec<Rule> = all_rules().collect();
    rules.dedup_by(|a, b| a.text == b.text);
    let fault =
        |rule: &Rule| Some(format!("{}\n    {}", rule.text, check_form(rule).and_then(|()| check(rule)).err()?));
    let faults: Vec<String> = rules.iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn wrong_rules_are_caught() {
    let wrong = [
        "(select c x false) => (and c x)",
        "(add:nsw (add:nsw x C) D) => (add:nsw x (add C D))",
        "(slt (add x C) D) => (slt x (sub D C))",
        "(select c x 0) => (udiv (select c x 0) (zext c))",
        "(zext (trunc x)) => (zext x)",
        "(add x C) => x if (ne C C)",
        "(shl x 1) => (add x x)",
    ];
    for text in wrong {
        assert!(check_form(&parse(text)).and_then(|()| check(&parse(text))).is_err(), "{text}");
    }
}
