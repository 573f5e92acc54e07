//! Finding which way a branch or a switch goes, always or after one edge.
//!
//! An answer may be wrong where the condition is undef or poison, since branching on that is undefined behaviour.

use std::cell::LazyCell;
use std::sync::Arc;

use backedge_analysis::conditions::{Comparison, Conditions};
use backedge_analysis::values::{is_predictable, simplify, simplify_op};
use backedge_ir::{BinaryOp, Block, DomTree, Edge, EntitySet, Function, Inst, Op, Type, Value};
use smallvec::SmallVec;

use super::Change;
use super::graph::Graph;
use crate::context::Context;

/// How many blocks are walked back for conditions that hold.
const SINGLE_EDGE_BUDGET: usize = 4;
const DOMINATOR_BUDGET: usize = 12;
/// How deep a condition is followed through the instructions of its block.
const DEPTH_BUDGET: u32 = 4;
/// How many instructions are searched, on each side of an edge, for the value that a load reads.
const LOAD_SEARCH_BUDGET: usize = 8;

const FOLDED: Change = Change("BranchFolded", "removed a branch that always goes the same way", "branches folded");

pub struct Decider {
    /// A snapshot. The edits made since can give a block more dominators, and take away only those in `bypassed`.
    dominators: Option<Arc<DomTree>>,
    bypassed: EntitySet<Block>,
}

impl Decider {
    /// Learns from branches only as far back as each block has one edge in.
    pub fn along_single_edges() -> Self {
        Self { dominators: None, bypassed: EntitySet::new() }
    }

    pub fn along_dominators(func: &Function) -> Self {
        Self { dominators: Some(func.dominators()), bypassed: EntitySet::new() }
    }

    /// Notes that some paths now go round the block.
    pub fn stop_trusting(&mut self, block: Block) {
        self.bypassed.insert(block);
    }

    /// Edges that every path to the block has taken, nearest first.
    fn guards(&self, func: &Function, block: Block) -> impl Iterator<Item = Edge> {
        let before = move |&block: &Block| match func.single_in_edge(block) {
            Some(edge) => Some(edge.from),
            None => {
                let mut ancestors = self.dominators.as_ref()?.ancestors(block).skip(1).take(DOMINATOR_BUDGET);
                ancestors.find(|&it| func.has_block(it) && !self.bypassed.contains(it))
            }
        };
        let budget = if self.dominators.is_some() { DOMINATOR_BUDGET } else { SINGLE_EDGE_BUDGET };
        std::iter::successors(Some(block), before).take(budget).filter_map(|block| func.single_in_edge(block))
    }

    /// Replaces the block's branch or switch with a jump, if it always goes the same way.
    pub fn fold(&self, graph: &mut Graph, cx: &mut Context, block: Block) -> bool {
        let Some(edge) = self.only_way(graph.func, block) else { return false };
        FOLDED.report(cx, graph.func, graph.func.terminator(block));
        graph.fold_to_edge(edge);
        true
    }

    fn only_way(&self, func: &Function, block: Block) -> Option<Edge> {
        let first = Edge::new(block, 0);
        if func.successors(block).all(|target| target == func.target(first)) {
            return Some(first);
        }
        let condition = folded(func, condition_of(func, block));
        if condition.is_constant() || is_news(func, condition, block) {
            return chosen_edge(func, block, condition);
        }
        chosen_edge(func, block, Conditions::after(func, self.guards(func, block)).constant(func, condition)?)
    }

    /// The edge by which control leaves the target of `entry` after coming in that way.
    pub fn way_after(&self, func: &Function, entry: Edge) -> Option<Edge> {
        let block = func.target(entry);
        let known = LazyCell::new(|| Conditions::after(func, [entry].into_iter().chain(self.guards(func, entry.from))));
        let evaluator = OnEdge { func, entry, known: &|| &*known };
        let value = evaluator.value(condition_of(func, block), DEPTH_BUDGET)?;
        chosen_edge(func, block, value).or_else(|| chosen_edge(func, block, known.constant(func, value)?))
    }
}

/// What the block branches on. A `freeze` that only the branch sees may pick whatever suits, so it is looked through.
fn condition_of(func: &Function, block: Block) -> Value {
    let condition = func.operand(func.terminator(block), 0);
    match func.definition(condition) {
        Some((freeze, Op::Freeze)) if func.use_count(freeze) == 1 && func.block_of(freeze) == block => {
            func.operand(freeze, 0)
        }
        _ => condition,
    }
}

/// Simplifies a condition whose operands have become constants or equal. Deeper reasons are for `instsimplify`.
fn folded(func: &Function, condition: Value) -> Value {
    let is_promising = |&inst: &Inst| match func.op(inst) {
        Op::ICmp(_) | Op::FCmp(_) => {
            func.operand(inst, 0).is_constant() || func.operand(inst, 0) == func.operand(inst, 1)
        }
        Op::Binary(_) | Op::Select | Op::Cast(_) | Op::Freeze => func.operands(inst).any(Value::is_constant),
        _ => false,
    };
    condition.as_inst().filter(is_promising).and_then(|inst| simplify(func, inst)).unwrap_or(condition)
}

/// Whether no earlier branch can speak of what this tests: the block itself loads or calls for it, or nothing else uses
/// it.
fn is_news(func: &Function, condition: Value, block: Block) -> bool {
    let test = func.definition(condition).filter(|(_, op)| matches!(op, Op::ICmp(_) | Op::Cast(_)));
    let Some((tested, op)) = func.definition(test.map_or(condition, |(test, _)| func.operand(test, 0))) else {
        return false;
    };
    let is_only_test =
        matches!(test, Some((test, Op::ICmp(_))) if func.use_count(test) == 1) && func.use_count(tested) == 1;
    match op {
        Op::Load(_) | Op::Call(_) => is_only_test || func.block_of(tested) == block,
        // A comparison of a sum also speaks of its terms.
        op => is_only_test && !matches!(op, Op::Binary(BinaryOp::Add | BinaryOp::Sub)),
    }
}

/// The edge that a branch or a switch takes for this operand, if it is a plain constant.
pub fn chosen_edge(func: &Function, block: Block, value: Value) -> Option<Edge> {
    let end = func.terminator(block);
    if value.is_undef_or_poison() {
        // If it is frozen, some value is picked, and the cases may leave none for the default.
        let skips_default = func.op(end) == Op::Switch && func.successor_count(block) > 1;
        return func.out_edges(block).skip(usize::from(skips_default)).min_by_key(|&edge| func.closes_loop(edge));
    }
    func.edge_taken_for(block, value)
}

/// Works out the values of a block in terms of those that exist before an edge into it.
struct OnEdge<'a> {
    func: &'a Function<'a>,
    entry: Edge,
    known: &'a dyn Fn() -> &'a Conditions,
}

impl OnEdge<'_> {
    fn own_inst(&self, value: Value) -> Option<Inst> {
        value.as_inst().filter(|&inst| self.func.block_of(inst) == self.func.target(self.entry))
    }

    /// What a load reads, if the same address was accessed just before the edge and nothing is written in between.
    fn loaded(&self, load: Inst) -> Option<Value> {
        let func = self.func;
        let address = func.translate(func.operand(load, 0), self.entry);
        let writes = |inst| func.memory_access(inst).writes();
        let mut before = std::iter::successors(func.previous(load), |&inst| func.previous(inst));
        let is_undisturbed = !before.by_ref().take(LOAD_SEARCH_BUDGET).any(writes)
            && before.next().is_none_or(|inst| func.op(inst) == Op::Phi);
        if self.own_inst(address).is_some() || !is_undisturbed {
            return None;
        }
        let is_same = |inst| func.accessed(inst) == Some((address, func.ty(load)));
        let mut earlier = func.insts_backwards(self.entry.from).take(LOAD_SEARCH_BUDGET);
        let source = earlier.find(|&inst| is_same(inst) || writes(inst)).filter(|&inst| is_same(inst))?;
        let value = match func.op(source) {
            Op::Store(access) if access.is_simple() => func.operand(source, 0),
            // Its facts could make it poison where the later load is not.
            Op::Load(access) if access.is_simple() && !func.has_poison_facts(source) => source.into(),
            _ => return None,
        };
        self.own_inst(value).is_none().then_some(value)
    }

    fn value(&self, value: Value, depth: u32) -> Option<Value> {
        let func = self.func;
        let value = func.translate(value, self.entry);
        let Some(inst) = self.own_inst(value) else {
            let is_open = !value.is_constant() && func.ty(value) == Type::I1;
            return Some(is_open.then(|| (self.known)().constant(func, value)).flatten().unwrap_or(value));
        };
        let (op, ty, depth) = (func.op(inst), func.ty(inst), depth.checked_sub(1)?);
        if let Op::Load(access) = op {
            return access.is_simple().then(|| self.loaded(inst)).flatten();
        }
        if !matches!(op, Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Select | Op::ExtractValue(_)) {
            return None;
        }
        let operands: SmallVec<[Option<Value>; 3]> = func.operands(inst).map(|it| self.value(it, depth)).collect();
        let (yes, no) = (Some(Value::TRUE), Some(Value::FALSE));
        match (op, &operands[..]) {
            (Op::Binary(BinaryOp::And), parts) if parts.contains(&no) => return no,
            (Op::Binary(BinaryOp::Or), parts) if parts.contains(&yes) => return yes,
            (Op::Select, &[condition, a, b]) if condition == yes || (a == b && a.is_some()) => return a,
            (Op::Select, &[condition, _, b]) if condition == no => return b,
            _ => {}
        }
        let operands: SmallVec<[Value; 3]> = operands.into_iter().collect::<Option<_>>()?;
        let is_new = func.operands(inst).ne(operands.iter().copied());
        let simpler = (is_new && is_predictable(func, inst))
            .then(|| simplify_op(func, op, func.flags(inst), ty, &operands))
            .flatten();
        match (op, &operands[..]) {
            (Op::ICmp(predicate), &[left, right]) if simpler.is_none() && ty == Type::I1 => {
                (self.known)().compare(func, Comparison::new(predicate, left, right)).map(Value::from)
            }
            _ => simpler,
        }
    }
}
