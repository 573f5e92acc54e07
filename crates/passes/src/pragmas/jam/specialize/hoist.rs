//! Following the first iteration of a nest, to move in front of it what its addresses and loops depend on.

use backedge_analysis::dependence::Access;
use backedge_analysis::memory::{AliasAnalysis, Iterations};
use backedge_analysis::safety::can_speculate;
use backedge_ir::{Block, Edge, Function, Inst, LoopForest, Motion, Op, Survivor, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Front;
use crate::pragmas::jam::nest::Nest;
use crate::pragmas::unroll::shape::take_always;

/// How many of the instructions that have just been moved are searched for one that is the same.
const TWIN_BUDGET: usize = 64;

/// Returns each write with each load that has been moved and that it may change, or `None` if nothing has been gained.
pub fn run(
    func: &mut Function,
    loops: &LoopForest,
    nest: &Nest,
    front: &mut Front,
    inner_loops_end: bool,
) -> Option<Vec<(Access, Inst)>> {
    let (writers, sure) = (writers_of_loads(func, nest), Some(nest.shape.header));
    let (passed, moved, doubtful, guards, pairs) = Default::default();
    let mut hoister =
        Hoister { loops, nest, writers, inner_loops_end, front, sure, passed, moved, doubtful, guards, pairs };
    hoister.run(func);
    let Hoister { moved, guards, pairs, .. } = hoister;
    guards.iter().for_each(|&guard| take_always(func, guard));
    func.remove_unreachable_blocks();
    (!guards.is_empty() || moved.iter().any(|&inst| matches!(func.op(inst), Op::Load(_)))).then_some(pairs)
}

/// For each load that a call cannot change, the accesses that may.
fn writers_of_loads(func: &Function, nest: &Nest) -> FxHashMap<Inst, Vec<Access>> {
    let (alias, id) = (AliasAnalysis::new(func), nest.loops[0]);
    let loads = nest.accesses.iter().filter(|load| matches!(func.op(load.inst), Op::Load(_)));
    let writers = |load| {
        let changes = |it: &Access| it.writes(func) && alias.may_clobber(func, it.inst, load, Iterations::Of(id));
        nest.accesses.iter().copied().filter(changes).collect()
    };
    loads
        .filter(|&&load| !nest.calls.iter().any(|call| call.conflicts_with(func, &alias, id, load)))
        .map(|load| (load.inst, writers(load.inst)))
        .collect()
}

struct Hoister<'a> {
    loops: &'a LoopForest,
    nest: &'a Nest,
    writers: FxHashMap<Inst, Vec<Access>>,
    inner_loops_end: bool,
    front: &'a mut Front,
    /// The next block that the nest is sure to reach if control gets through the front, whatever it writes.
    sure: Option<Block>,
    passed: FxHashSet<Inst>,
    moved: Vec<Inst>,
    /// What has been moved ahead of a write that may change it. Before the check, it is only a guess.
    doubtful: FxHashSet<Value>,
    /// The edges that are now always taken.
    guards: Vec<Edge>,
    /// A write and a load that has been moved, which the check must show to be apart.
    pairs: Vec<(Access, Inst)>,
}

impl Hoister<'_> {
    fn run(&mut self, func: &mut Function) {
        let (nest, dominators) = (self.nest, func.dominators());
        let wanted = self.wanted(func);
        for segment in &nest.segments {
            let (last, mut is_sure) = (segment[segment.len() - 1], self.sure == Some(segment[0]));
            for &block in segment {
                for inst in func.inst_list(block) {
                    if wanted.contains(&inst) {
                        self.hoist(func, inst, is_sure && dominators.dominates(block, last));
                    }
                    self.passed.insert(inst);
                }
                is_sure &= !nest.is_exiting(block);
            }
            let holds_loop = |&edge: &Edge| {
                let mut headers = nest.loops[1..].iter().map(|&id| self.loops.header(id));
                !func.closes_loop(edge)
                    && func.single_in_edge(func.target(edge)).is_some()
                    && headers.any(|header| dominators.dominates(func.target(edge), header))
            };
            let next = match func.out_edges(last).filter(holds_loop).collect::<Vec<_>>()[..] {
                [edge] if self.is_guard(func, last) => self.hoist_guard(func, edge, is_sure),
                _ => self.way_on(func, last),
            };
            if self.sure == Some(segment[0]) {
                self.sure = next.filter(|_| is_sure);
            }
        }
    }

    /// All that addresses, lengths and the branches of loops are computed from.
    fn wanted(&self, func: &Function) -> FxHashSet<Inst> {
        let nest = self.nest;
        let ends = nest.segment_ends().chain(nest.exits.iter().map(|exit| exit.from));
        let mut pending: Vec<Value> = ends.flat_map(|end| func.operands(func.terminator(end))).collect();
        pending.extend(nest.accesses.iter().flat_map(|it| it.length(func).into_iter().chain([it.pointer(func)])));
        let mut wanted = FxHashSet::default();
        while let Some(value) = pending.pop() {
            if let Some(inst) = nest.inside(func, value).filter(|&inst| wanted.insert(inst)) {
                pending.extend(func.operands(inst));
            }
        }
        wanted
    }

    fn hoist(&mut self, func: &mut Function, inst: Inst, is_sure: bool) {
        let (at, writers) = (self.front.end(func), self.writers.get(&inst));
        let mut is_doubtful = func.operands(inst).any(|operand| self.doubtful.contains(&operand));
        if func.operands(inst).any(|operand| self.nest.inside(func, operand).is_some())
            || (matches!(func.op(inst), Op::Load(_)) && writers.is_none())
        {
            return;
        }
        let is_twin = |&it: &Inst| func.same_operation(it, inst) && func.operands(it).eq(func.operands(inst));
        let twin = self.moved.iter().rev().take(TWIN_BUDGET).copied().find(is_twin);
        // Nothing in the nest allocates, so an address that it is sure to read can be read before it.
        if !(twin.is_some() || (writers.is_some() && is_sure && !is_doubtful) || can_speculate(func, inst, at)) {
            return;
        }
        match twin {
            Some(twin) => func.merge_into(twin, inst, Survivor::Moves),
            None => {
                func.move_across_loops(inst, at, Motion::Speculated);
                self.moved.push(inst);
            }
        }
        let moved = twin.unwrap_or(inst);
        for &writer in writers.into_iter().flatten() {
            is_doubtful |= self.passed.contains(&writer.inst);
            self.pairs.push((writer, moved));
        }
        if is_doubtful {
            self.doubtful.insert(moved.into());
        }
    }

    fn is_guard(&self, func: &Function, block: Block) -> bool {
        let (end, home) = (func.terminator(block), self.loops.innermost(block));
        func.op(end) == Op::Branch
            && self.nest.inside(func, func.operand(end, 0)).is_none()
            && home.is_some_and(|id| !self.loops.is_exiting(func, id, block))
    }

    /// Returns where the edge leads, if the test tells the truth even before the check.
    fn hoist_guard(&mut self, func: &mut Function, edge: Edge, is_sure: bool) -> Option<Block> {
        let condition = func.operand(func.terminator(edge.from), 0);
        let is_true = !self.doubtful.contains(&condition);
        let condition = if is_sure && is_true { condition } else { func.at_end(self.front.block).freeze(condition) };
        self.front.require(func, condition, edge.index() == 0);
        self.guards.push(edge);
        is_true.then(|| func.target(edge))
    }

    /// The block further on that is sure to be reached from this one.
    fn way_on(&self, func: &Function, block: Block) -> Option<Block> {
        let id = self.loops.innermost(block)?;
        if self.loops.back_edge(func, id).is_none_or(|back| back.from != block) {
            return func.jump_target(block);
        }
        match self.loops.exit_edges(func, id).collect::<Vec<_>>()[..] {
            [exit] if self.inner_loops_end => Some(func.target(exit)),
            _ => None,
        }
    }
}
