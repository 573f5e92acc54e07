//! Turning a branch or a switch whose arms meet again into selects.
//!
//! ```text
//! head:  br c, then, join                =>  head:  x = a + 1
//! then:  x = a + 1; br join                         y = select c, x, a
//! join:  y = phi [x, then], [a, head]
//! ```
//!
//! The arms' instructions are safe to run on any path, so running them all and choosing afterwards gives the same
//! values. A select hides the poison of the arm that it does not choose.

use backedge_ir::{Block, Edge, Function, Inst, Intrinsic, Motion, Op, Operand, Route, Survivor, Terminator};
use smallvec::SmallVec;

use super::speculation::{self, Insts};
use super::switches::{CaseTest, case_constant};
use crate::context::Context;
use crate::utils::cfg::Change;
use crate::utils::cfg::graph::{Graph, branch_edges, is_bare};
use crate::utils::weights;

/// The cost of the instructions that may be speculated to remove one branch.
const SPECULATION_BUDGET: usize = 4;
/// How many selects may stand for one branch or switch.
const MAX_SELECTS: usize = 3;
/// How far back an earlier store to the same address is looked for.
const STORE_SEARCH_BUDGET: usize = 10;
const MAX_SWITCH_EDGES: usize = 16;

const FLATTENED: Change = Change("Flattened", "replaced a branch with selects", "branches turned into selects");
const SWITCH_FLATTENED: Change = Change("Flattened", "replaced a switch with selects", "switches turned into selects");

/// The edge on which control goes on after `edge`, if that leads to a block of its own that ends in a jump.
fn past_arm(graph: &Graph, edge: Edge) -> Option<Edge> {
    let (func, arm) = (&*graph.func, graph.func.target(edge));
    let is_arm = func.in_edges(arm).len() == 1 && func.jump_target(arm).is_some() && !func.has_phis(arm);
    (is_arm && arm != edge.from && !func.is_address_taken(arm)).then(|| Edge::new(arm, 0))
}

/// The edges on which the two sides of a triangle or a diamond reach the block where they meet.
fn meeting_edges(graph: &Graph, block: Block) -> Option<[Edge; 2]> {
    let [left, right] = branch_edges(block);
    let (past_left, past_right) = (past_arm(graph, left), past_arm(graph, right));
    let shapes = [past_left.zip(Some(right)), Some(left).zip(past_right), past_left.zip(past_right)];
    shapes.into_iter().flatten().find(|&(a, b)| graph.func.target(a) == graph.func.target(b)).map(<[Edge; 2]>::from)
}

pub fn flatten_branch(graph: &mut Graph, cx: &mut Context, block: Block) -> bool {
    let Some(edges) = meeting_edges(graph, block) else { return false };
    let plan = match Plan::new(graph.func, block, edges) {
        Ok(plan) => plan,
        Err(reason) => {
            cx.missed(graph.func, graph.func.terminator(block), "NotFlattened", || {
                format!("the branch stays: {reason}")
            });
            return false;
        }
    };
    let func = &mut *graph.func;
    let branch = func.terminator(block);
    FLATTENED.report(cx, func, branch);
    for &inst in &plan.speculated {
        func.move_before(inst, branch, Motion::Speculated);
    }
    if let Some((store, earlier)) = plan.store {
        let mut values = [func.operand(store, 0), func.operand(earlier, 0)];
        if func.block_of(store) != edges[0].from {
            values.reverse();
        }
        let value = speculation::select_like_branch(func, block, values[0], values[1]);
        func.merge_facts(store, earlier, Survivor::Moves);
        func.set_operand(store, 0, value, Operand::Different);
        func.move_before(store, branch, Motion::Speculated);
    }
    let route = join_routes(func, block, edges);
    graph.set_terminator(block, Terminator::Jump(route));
    plan.speculated.iter().rev().for_each(|&inst| graph.func.remove_if_dead(inst));
    true
}

/// One route for two edges to the same block, with selects on the condition of `block` where their values differ.
pub fn join_routes(func: &mut Function, block: Block, [if_true, if_false]: [Edge; 2]) -> Route {
    let mut route = func.route(if_true);
    for (value, phi) in route.phi_values.iter_mut().zip(func.phi_list(func.target(if_true))) {
        let (other, first_new) = (func.phi_value(phi, if_false), func.inst_capacity());
        if other != *value {
            *value = speculation::select_like_branch(func, block, *value, other);
        }
        if let Some(select) = value.as_inst().filter(|_| func.inst_capacity() > first_new) {
            func.name_after(select, phi, "");
        }
    }
    route
}

/// How many selects it takes to [join](join_routes) two edges.
pub fn selects_needed(func: &Function, [a, b]: [Edge; 2]) -> usize {
    let differs = |&phi: &Inst| {
        let (a, b) = (func.phi_value(phi, a), func.phi_value(phi, b));
        a != b && !a.is_poison() && !b.is_poison()
    };
    func.phis(func.target(a)).filter(differs).count()
}

struct Plan {
    speculated: Insts,
    /// A store that ends an arm, and the store before the branch whose value it can write again on the other path.
    store: Option<(Inst, Inst)>,
}

impl Plan {
    fn new(func: &Function, block: Block, edges: [Edge; 2]) -> Result<Self, &'static str> {
        const TOO_COSTLY: &str = "its arms cost too much to run always";
        let mut plan = Self { speculated: Insts::new(), store: None };
        for (edge, entry) in edges.into_iter().zip(branch_edges(block)).filter(|(edge, _)| edge.from != block) {
            let mut body = speculation::short_body(func, edge.from).ok_or(TOO_COSTLY)?;
            // An assumption can always be forgotten, and goes with its block.
            body.retain(|inst| func.intrinsic(*inst) != Some(Intrinsic::Assume));
            if !body.is_empty() && weights::is_rare(func, entry) {
                return Err("its weights say that it is well predicted");
            }
            if let (None, Some(&last)) = (plan.store, body.last())
                && let Some(earlier) = earlier_store(func, last, block)
            {
                plan.store = Some((last, earlier));
                body.pop();
            }
            plan.speculated.extend(body);
        }
        let selects = selects_needed(func, edges) + usize::from(plan.store.is_some());
        let cost: usize = plan.speculated.iter().map(|&inst| speculation::cost(func, inst)).sum();
        if cost > SPECULATION_BUDGET || selects > MAX_SELECTS {
            return Err(TOO_COSTLY);
        }
        if !speculation::all_safe(func, &plan.speculated, func.terminator(block)) {
            return Err("an arm has an effect, or may be undefined on the other path");
        }
        Ok(plan)
    }
}

/// The last effect in `block`, if it is a store just like `store`. Repeating it adds no fault and no race.
fn earlier_store(func: &Function, store: Inst, block: Block) -> Option<Inst> {
    let Op::Store(access) = func.op(store) else { return None };
    let earlier =
        func.insts_backwards(block).skip(1).take(STORE_SEARCH_BUDGET).find(|&it| func.has_side_effects(it))?;
    let is_alike = func.same_operation(store, earlier) && func.accessed(store) == func.accessed(earlier);
    (access.is_simple() && is_alike && func.operand_can_vary(store, 0)).then_some(earlier)
}

/// The cases of a switch that bring the same values to the block where all meet.
struct Outcome {
    arrival: Edge,
    cases: SmallVec<[Edge; 4]>,
}

/// Replaces a switch that only picks one of a few values.
pub fn flatten_switch(graph: &mut Graph, cx: &mut Context, block: Block) -> bool {
    let Some(outcomes) = outcomes(graph, block) else { return false };
    let func = &mut *graph.func;
    let switch = func.terminator(block);
    let Some((fallback, tested)) = outcomes.split_first() else { return false };
    let selects: usize = tested.iter().map(|it| selects_needed(func, [it.arrival, fallback.arrival]).max(1)).sum();
    let test = |outcome: &Outcome| CaseTest::new(func, outcome.cases.iter().map(|&edge| case_constant(func, edge)));
    let tests: Option<SmallVec<[CaseTest; 2]>> = tested.iter().map(test).collect();
    let Some(tests) = tests.filter(|_| selects < MAX_SELECTS) else { return false };

    SWITCH_FLATTENED.report(cx, func, switch);
    let mut route = func.route(fallback.arrival);
    for (outcome, test) in tested.iter().zip(tests).rev() {
        let condition = test.build(func, switch, func.operand(switch, 0));
        for (value, chosen) in route.phi_values.iter_mut().zip(func.route(outcome.arrival).phi_values) {
            *value = speculation::select(func, switch, condition, chosen, *value);
        }
        if !route.phi_values.contains(&condition) {
            func.remove_if_dead(condition);
        }
    }
    graph.set_terminator(block, Terminator::Jump(route));
    true
}

/// The outcomes of a switch whose arms are all empty. The first is the default's, unless that is unreachable.
fn outcomes(graph: &Graph, block: Block) -> Option<SmallVec<[Outcome; 4]>> {
    let func = &*graph.func;
    if func.successor_count(block) > MAX_SWITCH_EDGES {
        return None;
    }
    let mut outcomes: SmallVec<[Outcome; 4]> = SmallVec::new();
    for edge in func.out_edges(block) {
        let arm = func.target(edge);
        let arrival = match func.op(func.first_inst(arm)) {
            Op::Unreachable => continue,
            Op::Jump if is_bare(func, arm) && !graph.is_header(arm) => Edge::new(arm, 0),
            _ => edge,
        };
        let join = func.target(arrival);
        let differs = |other| func.target(other) != join || func.closes_loop(other) != func.closes_loop(arrival);
        if outcomes.first().is_some_and(|first| differs(first.arrival)) {
            return None;
        }
        let is_same =
            |other: Edge| func.phis(join).all(|phi| func.phi_value(phi, other) == func.phi_value(phi, arrival));
        match outcomes.iter_mut().find(|outcome| is_same(outcome.arrival)) {
            Some(outcome) => outcome.cases.push(edge),
            None => outcomes.push(Outcome { arrival, cases: SmallVec::from_slice(&[edge]) }),
        }
    }
    Some(outcomes)
}
