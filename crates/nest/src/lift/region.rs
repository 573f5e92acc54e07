//! The blocks of a nest: which of them run if the guards of inner loops pass, and which values never change.

use backedge_analysis::memory::Iterations;
use backedge_analysis::safety::can_speculate_after;
use backedge_ir::{Block, Edge, Function, Inst, Loop, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::reloads::is_reloaded;
use super::{MAX_ACCESSES, MAX_DEPTH, MAX_LOOPS, MAX_SIZE, Purpose, Source};
use crate::model::GuardStep;
use crate::obstacle::Obstacle;

/// How many of the latest invariants are searched for one that is the same.
const TWIN_BUDGET: usize = 64;
/// How many blocks may lie between two loops that are lifted together.
const MAX_GAP: usize = 16;

pub struct Region {
    /// Definitions come before uses, and each loop is one run.
    pub blocks: Vec<Block>,
    inside: FxHashSet<Block>,
    /// The loop around the region.
    pub parent: Option<Loop>,
    pub iterations: Iterations,
    live_edges: FxHashSet<Edge>,
    /// For each instruction that always gives one value and can run ahead of the nest, the first that gives that value.
    invariants: FxHashMap<Inst, Value>,
    /// Each of those first ones, and each guard that is taken to pass, in order.
    pub steps: Vec<GuardStep>,
    /// The writes that may change each invariant load, for all that alias analysis can tell.
    pub clobbers: FxHashMap<Inst, Vec<Inst>>,
}

/// A block of a loop's own, or a loop inside it.
pub enum Item {
    Block(Block),
    Loop(Loop),
}

impl Region {
    pub fn of(source: Source, roots: &[Loop], purpose: Purpose, trusts_loads: bool) -> Result<Self, Obstacle> {
        let Source { func, loops, .. } = source;
        let blocks = blocks_of(source, roots)?;
        let insts = || blocks.iter().flat_map(|&block| func.insts(block));
        if insts().nth(MAX_SIZE).is_some() {
            return Err(Obstacle::TooLarge { limit: MAX_SIZE as u64 });
        }
        let inner: Vec<Loop> = blocks.iter().filter_map(|&block| loops.headed_by(block)).collect();
        if inner.len() > MAX_LOOPS {
            return Err(Obstacle::TooManyLoops { limit: MAX_LOOPS });
        } else if inner.iter().any(|&id| loops.depth(id) - loops.depth(roots[0]) >= MAX_DEPTH) {
            return Err(Obstacle::TooDeep { limit: MAX_DEPTH });
        } else if roots.iter().any(|&id| loops.holds_irreducible_cycle(id)) {
            return Err(Obstacle::IrreducibleCycle);
        } else if inner.iter().any(|&id| loops.back_edge(func, id).zip(loops.preheader(func, id)).is_none()) {
            return Err(Obstacle::NotInSimpleForm);
        } else if insts().filter(|&inst| !func.memory_access(inst).is_empty()).count() > MAX_ACCESSES {
            return Err(Obstacle::TooManyAccesses);
        } else if let Some(obstacle) = func.copy_obstacle(&blocks).filter(|_| purpose != Purpose::Inspect) {
            return Err(obstacle.into());
        }
        let writers = insts().filter(|&inst| func.memory_access(inst).writes()).collect();
        let (live_edges, invariants, steps, clobbers) = Default::default();
        let iterations = if let [root] = *roots { Iterations::Of(root) } else { Iterations::Any };
        let (inside, parent) = (blocks.iter().copied().collect(), loops.parent(roots[0]));
        let region = Self { blocks, inside, parent, iterations, live_edges, invariants, steps, clobbers };
        let (passed, doubtful) = Default::default();
        let mut scan = Scan {
            source,
            region,
            purpose,
            trusts_loads,
            writers,
            passed,
            doubtful,
            is_on_doubtful_path: false,
            has_guessed_wrong: false,
        };
        scan.level(parent, true);
        if scan.has_guessed_wrong { Self::of(source, roots, purpose, false) } else { Ok(scan.region) }
    }

    pub fn contains(&self, block: Block) -> bool {
        self.inside.contains(&block)
    }

    pub fn is_live(&self, edge: Edge) -> bool {
        self.live_edges.contains(&edge)
    }

    /// The value that stands for this one ahead of the nest, if it never changes.
    pub fn invariant(&self, func: &Function, value: Value) -> Option<Value> {
        match value.as_inst().filter(|&inst| self.contains(func.block_of(inst))) {
            Some(inst) => self.invariants.get(&inst).copied(),
            None => Some(value),
        }
    }

    pub fn twins(&self, func: &Function) -> Vec<(Inst, Value)> {
        let insts = self.blocks.iter().flat_map(|&block| func.insts(block));
        insts.filter_map(|inst| Some((inst, *self.invariants.get(&inst).filter(|&&it| it != inst)?))).collect()
    }

    /// What a loop holds, or with the region's parent what the region does.
    pub fn items(&self, loops: &backedge_ir::LoopForest, level: Option<Loop>) -> Vec<Item> {
        let blocks = level.filter(|_| level != self.parent).map_or(&self.blocks[..], |id| loops.blocks(id));
        let item = |&block: &Block| match loops.innermost(block) {
            own if own == level => Some(Item::Block(block)),
            _ => loops.headed_by(block).filter(|&inner| loops.parent(inner) == level).map(Item::Loop),
        };
        blocks.iter().filter_map(item).collect()
    }
}

/// The blocks of the loops and those between them, which only the first header may be entered from outside.
fn blocks_of(Source { func, loops, .. }: Source, roots: &[Loop]) -> Result<Vec<Block>, Obstacle> {
    if loops.blocks(roots[0]).len() > MAX_SIZE {
        return Err(Obstacle::TooLarge { limit: MAX_SIZE as u64 });
    }
    let mut blocks = loops.blocks(roots[0]).to_vec();
    for pair in roots.windows(2) {
        let (mut between, mut pending) = (Vec::new(), Vec::from_iter(loops.preheader(func, pair[1])));
        while let Some(block) = pending.pop() {
            if loops.contains(pair[0], block) || between.contains(&block) {
                continue;
            }
            let is_between = loops.innermost(block) == loops.parent(pair[0])
                && func.dominators().strictly_dominates(loops.header(pair[0]), block);
            if !is_between || between.len() == MAX_GAP {
                return Err(Obstacle::NotAdjacent);
            }
            between.push(block);
            pending.extend(func.predecessors(block));
        }
        between.sort_by_key(|&block| func.dominators().rank(block));
        blocks.extend(between.into_iter().chain(loops.blocks(pair[1]).iter().copied()));
    }
    Ok(blocks)
}

/// Follows the first iteration.
struct Scan<'a, 'm> {
    source: Source<'a, 'm>,
    region: Region,
    purpose: Purpose,
    /// Whether a load may count as invariant on the condition that the guard shows it apart from the writes.
    trusts_loads: bool,
    writers: Vec<Inst>,
    passed: FxHashSet<Inst>,
    /// What would be loaded ahead of a write that may change it. Until the guard has passed, it is only a guess.
    doubtful: FxHashSet<Value>,
    is_on_doubtful_path: bool,
    /// Whether a phi that was taken not to change does.
    has_guessed_wrong: bool,
}

impl Scan<'_, '_> {
    /// Returns the live edges that leave the level.
    fn level(&mut self, level: Option<Loop>, is_guaranteed: bool) -> Vec<Edge> {
        let Source { func, loops, .. } = self.source;
        let mut open: Vec<Edge> = Vec::new();
        for (position, item) in self.region.items(loops, level).into_iter().enumerate() {
            let block = match item {
                Item::Block(block) => block,
                Item::Loop(inner) => loops.header(inner),
            };
            let before = open.len();
            open.retain(|&edge| func.target(edge) != block);
            if position > 0 && open.len() == before {
                continue;
            }
            let is_guaranteed = is_guaranteed && open.is_empty();
            match item {
                Item::Loop(inner) => {
                    open.extend(self.level(Some(inner), is_guaranteed));
                    self.confirm_reloads(inner);
                    self.doubt_last_values(inner);
                }
                Item::Block(block) => open.extend(self.block(block, is_guaranteed)),
            }
        }
        open.retain(|&edge| {
            level.is_none_or(|id| func.target(edge) != loops.header(id)) || level == self.region.parent
        });
        open
    }

    fn confirm_reloads(&mut self, id: Loop) {
        let Source { func, loops, .. } = self.source;
        let back = loops.back_edge(func, id).expect("the loop is in simple form");
        for phi in func.phis(loops.header(id)) {
            match [phi.into(), func.phi_value(phi, back)].map(|it| self.region.invariant(func, it)) {
                [Some(first), Some(later)] if first != later => self.region.steps.push(GuardStep::Equal(first, later)),
                [Some(_), None] => self.has_guessed_wrong = true,
                _ => {}
            }
        }
    }

    /// After a loop, what it has loaded is what its last iteration has, and its writes have come before that.
    fn doubt_last_values(&mut self, id: Loop) {
        let Source { func, loops, .. } = self.source;
        for inst in loops.blocks(id).iter().flat_map(|&block| func.insts(block)) {
            let Some(first) = self.region.invariants.get(&inst) else { continue };
            let is_clobbered =
                first.as_inst().and_then(|it| self.region.clobbers.get(&it)).is_some_and(|it| !it.is_empty());
            let is_reload = func.op(inst) == Op::Phi && func.is_loop_header(func.block_of(inst));
            if is_clobbered || is_reload || self.has_doubtful_operand(inst) {
                self.doubtful.insert(inst.into());
            }
        }
        // A branch that is taken to pass has been seen to do so only in the first iteration.
        let may_turn = |step: &GuardStep| {
            matches!(*step, GuardStep::Require(edge)
                if loops.contains(id, edge.from) && self.has_doubtful_operand(func.terminator(edge.from)))
        };
        self.is_on_doubtful_path |= self.region.steps.iter().any(may_turn);
    }

    fn has_doubtful_operand(&self, inst: Inst) -> bool {
        self.source.func.operands(inst).any(|it| self.doubtful.contains(&it))
    }

    fn block(&mut self, block: Block, is_guaranteed: bool) -> Vec<Edge> {
        let func = self.source.func;
        for inst in func.insts(block) {
            self.note_if_invariant(inst, is_guaranteed && !self.is_on_doubtful_path);
            self.passed.insert(inst);
        }
        let edges = match self.passing_edge(block) {
            Some(edge) => {
                self.is_on_doubtful_path |= self.has_doubtful_operand(func.terminator(block));
                self.region.steps.push(GuardStep::Require(edge));
                vec![edge]
            }
            None => func.out_edges(block).collect(),
        };
        self.region.live_edges.extend(&edges);
        edges
    }

    /// Of a branch that never changes its mind, the edge to the more deeply nested work, if one has any.
    fn passing_edge(&self, block: Block) -> Option<Edge> {
        let (Source { func, loops, .. }, end) = (self.source, self.source.func.terminator(block));
        (func.op(end) == Op::Branch && self.purpose != Purpose::Inspect).then_some(())?;
        self.region.invariant(func, func.operand(end, 0))?;
        let dominators = func.dominators();
        let work = |edge: Edge| {
            let is_behind = |&&it: &&Block| !func.closes_loop(edge) && dominators.edge_dominates(func, edge, it);
            let behind: Vec<Block> = self.region.blocks.iter().filter(is_behind).copied().collect();
            let depth = behind.iter().filter_map(|&it| loops.headed_by(it)).map(|id| loops.depth(id)).max()?;
            Some((depth, behind.iter().flat_map(|&it| func.insts(it)).count(), edge))
        };
        Some(func.out_edges(block).filter_map(work).max()?.2)
    }

    fn note_if_invariant(&mut self, inst: Inst, is_guaranteed: bool) -> Option<()> {
        let (Source { func, loops, alias }, region) = (self.source, &self.region);
        if func.op(inst) == Op::Phi {
            if let Some(id) = loops.headed_by(func.block_of(inst)) {
                let entry =
                    loops.entry_edges(func, id).next().filter(|_| self.trusts_loads && is_reloaded(func, inst))?;
                let first = region.invariant(func, func.phi_value(inst, entry))?;
                self.doubtful.extend(self.doubtful.contains(&func.phi_value(inst, entry)).then_some(Value::from(inst)));
                self.region.invariants.insert(inst, first);
                return Some(());
            }
            let mut values =
                func.incoming(inst).filter(|it| region.is_live(it.0)).map(|it| region.invariant(func, it.1));
            let value = values.next()?.filter(|&first| values.all(|other| other == Some(first)))?;
            drop(values);
            self.doubtful.extend(self.has_doubtful_operand(inst).then_some(Value::from(inst)));
            self.region.invariants.insert(inst, value);
            return Some(());
        }
        (self.purpose != Purpose::Inspect && func.op(inst) != Op::Freeze).then_some(())?;
        let operands: Vec<Value> = func.operands(inst).map(|it| region.invariant(func, it)).collect::<Option<_>>()?;
        let is_doubtful = self.has_doubtful_operand(inst);
        let is_load = matches!(func.op(inst), Op::Load(access) if access.is_simple());
        let changes = |&it: &Inst| is_load && alias.may_clobber(func, it, inst, region.iterations);
        let clobbers: Vec<Inst> = self.writers.iter().copied().filter(changes).collect();
        (self.trusts_loads || clobbers.is_empty()).then_some(())?;
        let is_guess = is_doubtful || clobbers.iter().any(|it| self.passed.contains(it));
        self.doubtful.extend(is_guess.then_some(Value::from(inst)));

        let computed =
            || region.steps.iter().filter_map(|it| if let GuardStep::Compute(inst) = *it { Some(inst) } else { None });
        let is_twin = |&it: &Inst| {
            func.same_operation(it, inst)
                && (func.flags(it), func.attachments(it)) == (func.flags(inst), func.attachments(inst))
                && func.operands(it).map(|it| region.invariant(func, it)).eq(operands.iter().copied().map(Some))
        };
        if let Some(twin) = computed().rev().take(TWIN_BUDGET).find(is_twin) {
            self.region.invariants.insert(inst, twin.into());
            return Some(());
        }
        let at = func.terminator(loops.preheader(func, loops.headed_by(region.blocks[0])?)?);
        let may_only_trap = is_load || matches!(func.op(inst), Op::Binary(_));
        let is_safe = (may_only_trap && is_guaranteed && !is_doubtful)
            || can_speculate_after(func, inst, at, &computed().collect::<Vec<_>>());
        is_safe.then_some(())?;

        self.region.clobbers.insert(inst, clobbers);
        self.region.steps.push(GuardStep::Compute(inst));
        self.region.invariants.insert(inst, inst.into());
        Some(())
    }
}
