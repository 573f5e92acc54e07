//! Reading conditions off edges and assumptions.

use backedge_ir::{Block, DomTree, Edge, Function, Inst, Intrinsic, Op, Type, Value};

use super::{Condition, Conditions};
use crate::values::{logical_operands, negated_operand};

/// How many parts of one condition are taken apart.
const PART_BUDGET: usize = 8;
/// How many dominators of a block are looked at.
const DOMINATOR_BUDGET: usize = 24;
/// How many instructions at the end of each are searched for assumptions.
const ASSUMPTION_BUDGET: usize = 8;
/// No further dominator is looked at once this many conditions are known.
const CONDITION_BUDGET: usize = 16;

/// The condition that is true after an `llvm.assume` or a guard.
#[inline(always)]
pub fn assumed_condition(func: &Function, inst: Inst) -> Option<Value> {
    let assumes = matches!(func.op(inst), Op::Call(_))
        && (func.intrinsic(inst) == Some(Intrinsic::Assume)
            || (func.is_unknown_intrinsic(inst) && is_guard(func, inst)));
    assumes
        .then(|| func.operand(inst, 0))
        .filter(|&condition| func.ty(condition) == Type::I1 && func.ty(inst) == Type::VOID)
}

#[inline(never)]
fn is_guard(func: &Function, inst: Inst) -> bool {
    func.call(inst).is_some_and(|call| call.name() == b"llvm.experimental.guard")
}

impl Conditions {
    /// What follows from the truth of one boolean.
    #[inline]
    pub fn given(func: &Function, condition: Value, truth: bool) -> Self {
        let mut conditions = Self::default();
        conditions.add(func, condition, truth);
        conditions
    }

    /// What follows from having taken all these edges.
    #[inline]
    pub fn after(func: &Function, edges: impl IntoIterator<Item = Edge>) -> Self {
        let mut conditions = Self::default();
        edges.into_iter().for_each(|edge| conditions.add_edge(func, edge));
        conditions
    }

    /// What the only edge into the block says, if it has only one.
    #[inline]
    pub fn on_entry(func: &Function, block: Block) -> Self {
        Self::after(func, func.single_in_edge(block))
    }

    /// Adds what holds on entry to the block, by the assumptions above it and the edges that are `wanted`. For a loop's
    /// header, that is what holds before the loop. Blocks may have been deleted since `dominators` was computed.
    pub fn above(mut self, func: &Function, dominators: &DomTree, block: Block, wanted: impl Fn(Edge) -> bool) -> Self {
        for above in dominators.ancestors(block).take(DOMINATOR_BUDGET).filter(|&it| func.has_block(it)) {
            if self.0.len() >= CONDITION_BUDGET {
                break;
            }
            if above != block {
                let last = func.insts_backwards(above).take(ASSUMPTION_BUDGET);
                last.filter_map(|inst| assumed_condition(func, inst)).for_each(|it| self.add(func, it, true));
            }
            let entry = match *func.in_edges(above) {
                [only] => only,
                [entry, back] | [back, entry] if dominators.dominates(above, back.from) => entry,
                _ => continue,
            };
            if wanted(entry) {
                self.add_edge(func, entry);
            }
        }
        self
    }

    #[inline]
    fn add_edge(&mut self, func: &Function, edge: Edge) {
        let end = func.terminator(edge.from);
        match (func.op(end), edge.index()) {
            (Op::Branch, index) => self.add(func, func.operand(end, 0), index == 0),
            (Op::Switch, 0) => self.0.push(Condition::Default(end)),
            (Op::Switch, case) => self.0.push(Condition::Case(func.operand(end, 0), func.operand(end, case))),
            _ => {}
        }
    }

    fn add(&mut self, func: &Function, condition: Value, truth: bool) {
        let first = self.0.len();
        self.0.push(Condition::Truth(condition, truth));
        for next in first..first + PART_BUDGET {
            let Some(&Condition::Truth(condition, truth)) = self.0.get(next) else { break };
            if let Some(parts) = logical_operands(func, condition, truth) {
                self.0.extend(parts.map(|part| Condition::Truth(part, truth)));
            } else if let Some(operand) = negated_operand(func, condition) {
                self.0.push(Condition::Truth(operand, !truth));
            }
        }
    }
}
