//! Running a loop's first iteration on symbols, to see which edges it can take.

use backedge_analysis::scev::ScalarEvolution;
use backedge_analysis::values::{is_predictable, simplify_op};
use backedge_ir::{Block, Edge, Function, Inst, Loop, LoopForest, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// A loop with more blocks than this is not tried.
const BLOCK_BUDGET: usize = 64;
/// How many operations deep a condition is evaluated.
const DEPTH_BUDGET: u32 = 12;

/// Whether the first iteration cannot take a back edge. `None` if that was not shown, but a trip count still might.
pub fn always_leaves(func: &Function, evolution: &mut ScalarEvolution, id: Loop) -> Option<bool> {
    let loops = evolution.loops().clone();
    if loops.blocks(id).len() > BLOCK_BUDGET || loops.holds_irreducible_cycle(id) {
        return None;
    }
    let live = loops.entry_edges(func, id).collect();
    let mut iteration = FirstIteration { func, evolution, loops: &loops, id, live, values: FxHashMap::default() };
    // Each block comes after all that lead to it, back edges aside.
    for &block in loops.blocks(id) {
        if func.in_edges(block).iter().any(|edge| iteration.live.contains(edge)) {
            iteration.follow(block);
        }
    }
    if !loops.back_edges(func, id).any(|edge| iteration.live.contains(&edge)) {
        return Some(true);
    }
    let mut exiting = loops.own_blocks(id).filter(|&block| loops.is_exiting(func, id, block));
    exiting.all(|block| iteration.has_said_all(block)).then_some(false)
}

struct FirstIteration<'a> {
    func: &'a Function<'a>,
    evolution: &'a mut ScalarEvolution,
    loops: &'a LoopForest,
    id: Loop,
    live: FxHashSet<Edge>,
    values: FxHashMap<Inst, Value>,
}

impl FirstIteration<'_> {
    fn follow(&mut self, block: Block) {
        let (func, end) = (self.func, self.func.terminator(block));
        let chooses = matches!(func.op(end), Op::Branch | Op::Switch);
        match chooses.then(|| self.value(func.operand(end, 0), DEPTH_BUDGET)) {
            // To branch on it is undefined behaviour.
            Some(chooser) if chooser.is_undef_or_poison() => {}
            Some(chooser) if let Some(taken) = func.edge_taken_for(block, chooser) => _ = self.live.insert(taken),
            _ => self.live.extend(func.out_edges(block)),
        }
    }

    /// Whether the block's test has been put to scalar evolution with the values that it starts with, or depends on memory.
    fn has_said_all(&mut self, block: Block) -> bool {
        let (func, end) = (self.func, self.func.terminator(block));
        if !func.op(end).is_plain_branch() {
            return true;
        }
        let chooser = self.value(func.operand(end, 0), DEPTH_BUDGET);
        let Some((test, Op::ICmp(_))) = func.definition(chooser) else { return chooser.is_constant() };
        let sides = func.operand_array::<2>(test).map(|side| self.value(side, DEPTH_BUDGET));
        let is_fixed = |&side: &Value| self.loops.is_invariant(func, self.id, side);
        let is_read = |side: &Value| !is_fixed(side) && matches!(func.definition(*side), Some((_, Op::Load(_))));
        !is_fixed(&chooser) && (sides.iter().all(is_fixed) || sides.iter().any(is_read))
    }

    /// Something simpler that the value equals in this iteration, or else the value itself.
    fn value(&mut self, value: Value, depth: u32) -> Value {
        let is_inside = |&inst: &Inst| depth > 0 && self.loops.contains(self.id, self.func.block_of(inst));
        let Some(inst) = value.as_inst().filter(is_inside) else { return value };
        if let Some(&known) = self.values.get(&inst) {
            return known;
        }
        let result = self.evaluate(inst, depth - 1).unwrap_or(value);
        self.values.insert(inst, result);
        result
    }

    fn evaluate(&mut self, inst: Inst, depth: u32) -> Option<Value> {
        let (func, header) = (self.func, self.loops.header(self.id));
        let (op, block) = (func.op(inst), func.block_of(inst));
        if !is_predictable(func, inst) {
            return None;
        }
        if op == Op::Phi {
            if self.loops.headed_by(block).is_some_and(|id| id != self.id) {
                return None;
            }
            // A back edge that is already live must not count for the header: it starts the second iteration.
            let is_taken =
                |edge: Edge| self.live.contains(&edge) && !(block == header && self.loops.contains(self.id, edge.from));
            let mut inputs = func.incoming(inst).filter(|it| is_taken(it.0) && !it.1.is_poison());
            let first = inputs.next().map_or(func.module.poison(func.ty(inst)), |it| it.1);
            let is_only_one = inputs.all(|it| it.1 == first);
            drop(inputs);
            return is_only_one.then(|| self.value(first, depth));
        }
        if !matches!(op, Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Select | Op::Gep(_)) {
            return None;
        }
        let operands: SmallVec<[Value; 4]> = func.operands(inst).map(|operand| self.value(operand, depth)).collect();
        let is_new = !func.operands(inst).eq(operands.iter().copied()) || operands.iter().all(|it| it.is_constant());
        if let Some(simpler) =
            is_new.then(|| simplify_op(func, op, func.flags(inst), func.ty(inst), &operands)).flatten()
        {
            return Some(simpler);
        }
        let Op::ICmp(predicate) = op else { return None };
        let is_invariant = operands.iter().all(|&operand| self.loops.is_invariant(func, self.id, operand));
        is_invariant
            .then(|| self.evolution.decide(func, predicate, [operands[0], operands[1]], header))?
            .map(Value::from)
    }
}
