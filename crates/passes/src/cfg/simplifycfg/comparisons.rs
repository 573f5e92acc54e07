//! Making one switch of several comparisons of one value with constants.
//!
//! ```text
//! a:  br x == 1, one, b         =>  a:  switch x, other, [1: one, 5: five]
//! b:  br x == 5, five, other
//! ```
//!
//! Each value reaches the block that it reached before. If the value is poison, the first comparison was already
//! undefined behaviour. MemorySanitizer checks all bits of a switch's value, and only those that decide a comparison, so
//! under it comparisons stay.

use backedge_analysis::values::logical_operands;
use backedge_ir::{BinaryOp, Block, Edge, Function, Int, IntPredicate, Op, Route, Terminator, Value};
use smallvec::SmallVec;

use crate::context::Context;
use crate::utils::cfg::Change;
use crate::utils::cfg::graph::{Graph, branch_edges};
use crate::utils::weights;

/// No switch is built with more cases. A longer chain becomes several.
const MAX_CASES: usize = 128;
/// How many predecessors are searched for a comparison of the same value.
const MAX_PREDECESSORS: usize = 8;
/// A test for a range of at most this many values is spelled out as cases.
const MAX_RANGE: u128 = 8;

const MERGED: Change = Change("ComparisonMerged", "merged a comparison into the one before it", "comparisons merged");
const CHAIN: Change = Change("ChainToSwitch", "replaced a chain of comparisons with a switch", "chains made switches");

/// A switch, or a branch on the equality of an integer with a constant.
struct Comparison {
    default: Edge,
    cases: SmallVec<[(Value, Edge); 4]>,
}

/// The value that the block's terminator compares with constants.
fn compared_value(func: &Function, block: Block) -> Option<Value> {
    let end = func.terminator(block);
    match func.op(end) {
        Op::Switch => (func.successor_count(block) <= MAX_CASES).then(|| func.operand(end, 0)),
        Op::Branch => {
            let (compare, Op::ICmp(predicate)) = func.definition(func.operand(end, 0))? else { return None };
            (predicate.is_equality() && func.use_count(compare) == 1 && !func.checks_initialization()).then_some(())?;
            func.module.int(func.operand(compare, 1)).map(|_| func.operand(compare, 0))
        }
        _ => None,
    }
}

impl Comparison {
    /// The block must have a [`compared_value`].
    fn of(func: &Function, block: Block) -> Self {
        let end = func.terminator(block);
        match func.definition(func.operand(end, 0)).filter(|_| func.op(end) == Op::Branch) {
            Some((compare, op)) => {
                let equal = usize::from(op == Op::ICmp(IntPredicate::Ne));
                let case = (func.operand(compare, 1), Edge::new(block, equal));
                Self { default: Edge::new(block, 1 - equal), cases: SmallVec::from_slice(&[case]) }
            }
            None => {
                let cases = func.operands(end).zip(func.out_edges(block)).skip(1).collect();
                Self { default: Edge::new(block, 0), cases }
            }
        }
    }

    fn case(&self, constant: Value) -> Option<Edge> {
        self.cases.iter().find(|case| case.0 == constant).map(|case| case.1)
    }
}

/// If the block does nothing but compare a value that a predecessor has just compared, lets that one do both.
pub fn merge_with_predecessor(graph: &mut Graph, cx: &mut Context, block: Block) -> bool {
    let func = &*graph.func;
    let Some(value) = compared_value(func, block) else { return false };
    let (first, end) = (func.first_inst(block), func.terminator(block));
    let only_compares =
        first == end || (func.op(end) == Op::Branch && func.operand(end, 0) == first && func.next(first) == Some(end));
    let compares_too = |&head: &Block| head != block && compared_value(func, head) == Some(value);
    let heads: SmallVec<[Block; 2]> = func.predecessors(block).take(MAX_PREDECESSORS).filter(compares_too).collect();
    let merged = heads.into_iter().any(|head| {
        (only_compares && !graph.is_header(block) && merge(graph, head, block, value)) || prune(graph, head, block)
    });
    if merged {
        MERGED.report(cx, graph.func, end);
    }
    merged
}

/// Removes the cases of a switch that its only predecessor rules out.
fn prune(graph: &mut Graph, head: Block, block: Block) -> bool {
    let func = &*graph.func;
    if func.op(func.terminator(block)) != Op::Switch || func.predecessors(block).any(|other| other != head) {
        return false;
    }
    let (outer, inner) = (Comparison::of(func, head), Comparison::of(func, block));
    let is_ruled_out = |case: &&(Value, Edge)| func.target(outer.case(case.0).unwrap_or(outer.default)) != block;
    let dead: SmallVec<[Edge; 4]> = inner.cases.iter().filter(is_ruled_out).map(|case| case.1).collect();
    if !dead.is_empty() {
        graph.edit_successors(block, |func| dead.iter().rev().for_each(|&edge| func.remove_case(edge)));
    }
    !dead.is_empty()
}

fn merge(graph: &mut Graph, head: Block, block: Block, value: Value) -> bool {
    let func = &mut *graph.func;
    let (outer, inner) = (Comparison::of(func, head), Comparison::of(func, block));
    let known = weights::of_both(func, [head, block]);
    let weight = |side: usize, edge: Edge| known.as_ref().map_or(0, |weights| weights[side][edge.index()]);

    // What enters by the default is shared among the edges that it can still take.
    let mut open: SmallVec<[(Value, Edge); 4]> = SmallVec::new();
    let enters_by_default = func.target(outer.default) == block;
    if enters_by_default {
        open.extend(inner.cases.iter().copied().filter(|case| outer.case(case.0).is_none()));
    }
    let total = open.iter().map(|case| weight(1, case.1)).sum::<u128>() + weight(1, inner.default);
    let scale = if enters_by_default { total.max(1) } else { 1 };
    let shared = |edge| (edge, weight(0, outer.default) * weight(1, edge));

    let mut constants: SmallVec<[Value; 8]> = SmallVec::new();
    let mut edges: SmallVec<[(Edge, u128); 8]> = SmallVec::new();
    edges.push(if enters_by_default { shared(inner.default) } else { (outer.default, weight(0, outer.default)) });
    for &(constant, edge) in &outer.cases {
        let last = if func.target(edge) == block { inner.case(constant).unwrap_or(inner.default) } else { edge };
        constants.push(constant);
        edges.push((last, weight(0, edge) * scale));
    }
    constants.extend(open.iter().map(|case| case.0));
    edges.extend(open.iter().map(|case| shared(case.1)));

    let mut closed = edges.iter().filter(|it| func.closes_loop(it.0)).map(|it| func.target(it.0));
    let closes_two_loops = closed.next().is_some_and(|first| closed.any(|other| other != first));
    if closes_two_loops || constants.len() > MAX_CASES {
        return false;
    }
    let routes: Vec<Route> = edges.iter().map(|it| func.route(it.0)).collect();
    if !routes.iter().all(|route| func.agrees_with_other_edges(head, route.target(), &route.phi_values)) {
        return false;
    }
    let combined: weights::Weights = edges.iter().map(|it| it.1).collect();
    let mut routes = routes.into_iter();
    let default = routes.next().expect("the default comes first");
    graph.set_terminator(
        head,
        Terminator::Switch { value, default, cases: constants.into_iter().zip(routes).collect() },
    );
    weights::set(graph.func, head, known.map(|_| &combined[..]));
    graph.func.out_edges(head).for_each(|edge| graph.revisit(graph.func.target(edge)));
    true
}

/// Turns a branch on `x == 1 || x == 5 || …`, or on `x != 1 && x != 5 && …`, into a switch.
pub fn chain_to_switch(graph: &mut Graph, cx: &mut Context, block: Block) -> bool {
    let func = &mut *graph.func;
    let branch = func.terminator(block);
    let condition = func.operand(branch, 0);
    let chain = |truth: bool| {
        logical_operands(func, condition, !truth).and_then(|_| Some((truth, chain(func, condition, truth)?)))
    };
    let Some((truth, (value, constants))) = chain(true).or_else(|| chain(false)) else { return false };
    if func.checks_initialization() {
        return false;
    }
    let [mut listed, mut other] = branch_edges(block);
    if !truth {
        std::mem::swap(&mut listed, &mut other);
    }
    CHAIN.report(cx, func, branch);
    let spread: Option<weights::Weights> = weights::of(func, block).map(|old| {
        let default = old[other.index()] * constants.len() as u128;
        [default].into_iter().chain(constants.iter().map(|_| old[listed.index()])).collect()
    });
    let (default, route) = (func.route(other), func.route(listed));
    let cases = constants.iter().map(|&int| (func.module.const_int(int), route.clone())).collect();
    graph.set_terminator(block, Terminator::Switch { value, default, cases });
    weights::set(graph.func, block, spread.as_deref());
    true
}

/// A value, and all the constants for which it makes the condition `truth`, in order.
fn chain(func: &Function, condition: Value, truth: bool) -> Option<(Value, SmallVec<[Int; 4]>)> {
    let (mut subject, mut constants) = (None, SmallVec::<[Int; 4]>::new());
    let mut pending: SmallVec<[Value; 8]> = SmallVec::from_slice(&[condition]);
    for _ in 0..MAX_CASES {
        let Some(next) = pending.pop() else { break };
        if let Some(operands) = logical_operands(func, next, !truth) {
            pending.extend(operands);
            continue;
        }
        let (value, first, count) = tested_range(func, next, truth)?;
        if *subject.get_or_insert(value) != value {
            return None;
        }
        constants.extend((0..count).map(|step| first + Int::new(first.width(), step)));
    }
    constants.sort_unstable_by_key(|int| int.unsigned());
    constants.dedup();
    subject.filter(|_| pending.is_empty() && (1..=MAX_CASES).contains(&constants.len())).zip(Some(constants))
}

/// A value, and the start and length of the short range in which it makes the condition `truth`.
fn tested_range(func: &Function, condition: Value, truth: bool) -> Option<(Value, Int, u128)> {
    let (compare, Op::ICmp(predicate)) = func.definition(condition)? else { return None };
    let (value, bound) = (func.operand(compare, 0), func.module.int(func.operand(compare, 1))?);
    let count = match if truth { predicate } else { predicate.inverse() } {
        IntPredicate::Eq => return Some((value, bound, 1)),
        IntPredicate::Ult => bound.unsigned(),
        IntPredicate::Ule => bound.unsigned().saturating_add(1),
        _ => return None,
    };
    let (value, first) = match func.definition(value) {
        Some((add, Op::Binary(BinaryOp::Add))) => (func.operand(add, 0), -func.module.int(func.operand(add, 1))?),
        _ => (value, Int::zero(bound.width())),
    };
    (count <= MAX_RANGE).then_some((value, first, count))
}
