//! Following the first iteration of a nest, to move in front of it what its addresses and loops depend on.

use backedge_analysis::dependence::Access;
use backedge_analysis::memory::{AliasAnalysis, Iterations};
use backedge_analysis::safety::can_speculate;
use backedge_ir::{Block, DomTree, Edge, Function, Inst, Loop, LoopForest, Motion, Op, Survivor, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::pragmas::jam::nest::Nest;
use crate::utils::loops::versioning::Guard;

/// How many of the instructions that have just been moved are searched for one that is the same.
const TWIN_BUDGET: usize = 64;

pub struct Hoisted {
    pub has_load: bool,
    /// The edges that the guard has tested for, which are now always taken.
    pub decided: Vec<Edge>,
    /// Each write, with each load that has been moved and that it may change.
    pub pairs: Vec<(Access, Inst)>,
}

/// `loops` and `dominators` need only be true within the nest.
pub fn run(
    func: &mut Function,
    (loops, dominators): (&LoopForest, &DomTree),
    nest: &Nest,
    writers: FxHashMap<Inst, Vec<Access>>,
    guard: &mut Guard,
    inner_loops_end: bool,
) -> Hoisted {
    let ((passed, moved, doubtful, decided, pairs), guaranteed) = (Default::default(), Some(nest.shape.header));
    let mut hoister =
        Hoister { loops, nest, writers, inner_loops_end, guard, guaranteed, passed, moved, doubtful, decided, pairs };
    hoister.run(func, dominators);
    let Hoister { moved, decided, pairs, .. } = hoister;
    Hoisted { has_load: moved.iter().any(|&inst| matches!(func.op(inst), Op::Load(_))), decided, pairs }
}

/// For each load that a call cannot change, the accesses that may.
pub fn writers_of_loads(func: &Function, alias: &AliasAnalysis, nest: &Nest, id: Loop) -> FxHashMap<Inst, Vec<Access>> {
    let loads = nest.accesses.iter().filter(|load| matches!(func.op(load.inst), Op::Load(_)));
    let writers = |load| {
        let changes = |it: &Access| it.writes(func) && alias.may_clobber(func, it.inst, load, Iterations::Of(id));
        nest.accesses.iter().copied().filter(changes).collect()
    };
    loads
        .filter(|&&load| !nest.calls.iter().any(|call| call.conflicts_with(func, alias, id, load)))
        .map(|load| (load.inst, writers(load.inst)))
        .collect()
}

struct Hoister<'a> {
    loops: &'a LoopForest,
    nest: &'a Nest,
    writers: FxHashMap<Inst, Vec<Access>>,
    inner_loops_end: bool,
    guard: &'a mut Guard,
    /// The next block that the nest is guaranteed to execute if the guard passes, whatever it writes.
    guaranteed: Option<Block>,
    passed: FxHashSet<Inst>,
    moved: Vec<Inst>,
    /// What has been moved ahead of a write that may change it. Before the check, it is only a guess.
    doubtful: FxHashSet<Value>,
    /// The edges that are now always taken.
    decided: Vec<Edge>,
    /// A write and a load that has been moved, which the check must show to be apart.
    pairs: Vec<(Access, Inst)>,
}

impl Hoister<'_> {
    fn run(&mut self, func: &mut Function, dominators: &DomTree) {
        let (nest, wanted) = (self.nest, self.wanted(func));
        for segment in &nest.segments {
            let (last, mut is_guaranteed) = (segment[segment.len() - 1], self.guaranteed == Some(segment[0]));
            for &block in segment {
                for inst in func.inst_list(block) {
                    if wanted.contains(&inst) {
                        self.hoist(func, inst, is_guaranteed && dominators.dominates(block, last));
                    }
                    self.passed.insert(inst);
                }
                is_guaranteed &= !nest.is_exiting(block);
            }
            let holds_loop = |&edge: &Edge| {
                let mut headers = nest.loops[1..].iter().map(|&id| self.loops.header(id));
                !func.closes_loop(edge)
                    && func.single_in_edge(func.target(edge)).is_some()
                    && headers.any(|header| dominators.dominates(func.target(edge), header))
            };
            let next = match func.out_edges(last).filter(holds_loop).collect::<Vec<_>>()[..] {
                [edge] if self.is_guard(func, last) => self.hoist_guard(func, edge, is_guaranteed),
                _ => self.way_on(func, last),
            };
            if self.guaranteed == Some(segment[0]) {
                self.guaranteed = next.filter(|_| is_guaranteed);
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

    fn hoist(&mut self, func: &mut Function, inst: Inst, is_guaranteed: bool) {
        let (at, writers) = (self.guard.end(func), self.writers.get(&inst));
        let mut is_doubtful = func.operands(inst).any(|operand| self.doubtful.contains(&operand));
        if func.operands(inst).any(|operand| self.nest.inside(func, operand).is_some())
            || (matches!(func.op(inst), Op::Load(_)) && writers.is_none())
        {
            return;
        }
        let is_twin = |&it: &Inst| func.same_operation(it, inst) && func.operands(it).eq(func.operands(inst));
        let twin = self.moved.iter().rev().take(TWIN_BUDGET).copied().find(is_twin);
        // Nothing in the nest allocates, so an address that it is guaranteed to read can be read before it.
        if !(twin.is_some() || (writers.is_some() && is_guaranteed && !is_doubtful) || can_speculate(func, inst, at)) {
            return;
        }
        match twin {
            Some(twin) => func.merge_into(twin, inst, Survivor::Moves),
            None => {
                func.move_before(inst, at, Motion::SpeculatedAcrossLoops);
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
    fn hoist_guard(&mut self, func: &mut Function, edge: Edge, is_guaranteed: bool) -> Option<Block> {
        let condition = func.operand(func.terminator(edge.from), 0);
        let is_true = !self.doubtful.contains(&condition);
        let condition =
            if is_guaranteed && is_true { condition } else { func.at_end(self.guard.block).freeze(condition) };
        self.guard.require(func, condition, edge.index() == 0);
        self.decided.push(edge);
        is_true.then(|| func.target(edge))
    }

    /// The block further on that is guaranteed to be reached from this one.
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
