//! Computing after a loop what it leaves in a value, where that is free or lets an induction variable or the whole loop
//! go.

use backedge_analysis::progress::keeps_loop_alive;
use backedge_analysis::scev::{Expr, ScalarEvolution};
use backedge_ir::{Edge, Function, Inst, Loop, LoopForest, Op, Operand, SecondaryMap, Value};

use super::InductionVariable;
use crate::context::Context;
use crate::utils::expander::Expander;

/// What a value may cost if an induction variable goes for it.
const IV_COST: u32 = 4;
/// What a value may cost if the loop goes for it.
const LOOP_COST: u32 = 24;

#[derive(Default)]
pub struct Rewriter {
    /// Known for the loops that have been visited, so inner loops must come first.
    is_idle: SecondaryMap<Loop, bool>,
}

/// What one phi gets along one exit edge.
struct ExitValue {
    phi: Inst,
    edge: Edge,
    expr: Expr,
    /// Where it would be computed.
    at: Inst,
    cost: u32,
}

impl Rewriter {
    /// Returns whether it computed any.
    pub fn rewrite(
        &mut self,
        func: &mut Function,
        evolution: &mut ScalarEvolution,
        id: Loop,
        cx: &mut Context,
    ) -> bool {
        let loops = evolution.loops().clone();
        self.is_idle[id] = loops.children(id).iter().all(|&child| self.is_idle[child])
            && !loops.own_blocks(id).flat_map(|block| func.insts(block)).any(|inst| keeps_loop_alive(func, inst));
        let exits: Vec<Edge> = (loops.own_blocks(id).flat_map(|block| func.out_edges(block)))
            .filter(|&edge| !loops.contains(id, func.target(edge)))
            .collect();
        let mut values = Vec::new();
        let mut can_go = self.is_idle[id] && exits.len() == 1;
        for edge in exits {
            let at = place_for(func, &loops, id, edge);
            for phi in func.phis(func.target(edge)) {
                if func.use_count(phi) > 0 && !loops.is_invariant(func, id, func.phi_value(phi, edge)) {
                    let value = at.and_then(|at| exit_value(func, evolution, id, phi, edge, at));
                    let value = value.filter(|value| value.cost <= LOOP_COST);
                    can_go &= value.is_some();
                    values.extend(value);
                }
            }
        }
        let mut replaced = Vec::new();
        for value in values {
            let old = func.phi_value(value.phi, value.edge);
            if !can_go && value.cost > if frees_iv(func, old) { IV_COST } else { 0 } {
                cx.missed(func, func.terminator(value.edge.from), "ExitValueCostly", || {
                    "a value could be computed after the loop, but that would save nothing".into()
                });
                continue;
            }
            cx.passed(func, func.terminator(value.edge.from), "ExitValue", || {
                "computed a value without its loop".into()
            });
            cx.count("exit values computed", 1);
            replaced.push(value.apply(func, evolution));
        }
        replaced.iter().for_each(|&old| func.remove_if_dead(old));
        !replaced.is_empty()
    }
}

/// Where the values that leave by this edge would be computed.
fn place_for(func: &Function, loops: &LoopForest, id: Loop, edge: Edge) -> Option<Inst> {
    let exit = func.target(edge);
    match func.single_in_edge(exit) {
        // A pad may use a phi, and nothing can be put between the two.
        Some(_) if matches!(func.op(func.first_non_phi(exit)), Op::CleanupPad | Op::CatchPad) => None,
        Some(_) => func.first_insertion_point(exit),
        // Two edges from one block would have to agree.
        None if func.op(func.terminator(edge.from)) != Op::Branch => None,
        None => Some(func.terminator(loops.preheader(func, id)?)),
    }
}

fn exit_value(
    func: &Function,
    evolution: &mut ScalarEvolution,
    id: Loop,
    phi: Inst,
    edge: Edge,
    at: Inst,
) -> Option<ExitValue> {
    let inside = evolution.of(func, func.phi_value(phi, edge))?;
    let expr = evolution.after_loop(func, inside, id, edge.from)?;
    Expander::can_expand(evolution, func, expr, at).then(|| ExitValue {
        phi,
        edge,
        expr,
        at,
        cost: Expander::cost(evolution, expr),
    })
}

/// Whether the value belongs to an induction variable that has only this use.
fn frees_iv(func: &Function, value: Value) -> bool {
    let Some(inst) = value.as_inst() else { return false };
    let mut phis = func.operands(inst).filter_map(Value::as_inst).chain([inst]).filter(|&it| func.op(it) == Op::Phi);
    phis.any(|phi| {
        InductionVariable::of(func, phi)
            .is_some_and(|it| (it.phi == inst || it.next == inst) && it.other_uses(func) == 1)
    })
}

impl ExitValue {
    /// Returns the value that the phi had.
    fn apply(self, func: &mut Function, evolution: &mut ScalarEvolution) -> Value {
        let Self { phi, edge, expr, at, .. } = self;
        let (old, end) = (func.phi_value(phi, edge), func.terminator(edge.from));
        // The result is used only if this exit is taken, and then its condition was not poison.
        let mut expander = Expander::before(at);
        if matches!(func.op(end), Op::Branch | Op::Switch) {
            expander.trust(func, func.operand(end, 0));
        }
        expander.trust_as(evolution, func, old, expr);
        let new = expander.expand(evolution, func, expr);
        if func.operand_count(phi) == 1 {
            func.replace(phi, new);
        } else {
            func.set_operand(phi, func.phi_slot(edge), new, Operand::Equal);
        }
        old
    }
}
