//! The shape of a nest, as segments that several outer iterations can run in lockstep.
//!
//! A *segment* is code with one way in, one way out and no loop. Each *lane*, which is one outer iteration, runs a
//! segment whole before the next lane does, so branches inside it may go differently in each. The branches between
//! segments, which enter and leave inner loops, are taken once for all lanes, and so must be *uniform*: the same in
//! every outer iteration.

use backedge_analysis::dependence::Access;
use backedge_analysis::memory::{AliasAnalysis, Iterations};
use backedge_analysis::progress::loop_must_progress;
use backedge_analysis::scev::ScalarEvolution;
use backedge_ir::{Block, Edge, Function, Inst, Intrinsic, Loop, LoopForest, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::Call;
use super::order::name;
use crate::context::Obstacle;
use crate::utils::loops::cloning::SimpleLoop;

/// A nest with more instructions than this is not looked into.
const MAX_SIZE: u64 = 5000;
/// The most loops in a nest, its outer loop included.
const MAX_LOOPS: usize = 8;
/// The number of pairs grows with the square of this.
const MAX_ACCESSES: usize = 256;

pub struct Nest {
    pub shape: SimpleLoop,
    /// Each comes before those inside it.
    pub loops: Vec<Loop>,
    /// The edges that leave the outer loop, in the order that an iteration meets them.
    pub exits: Vec<Edge>,
    /// In order. Each has its entry first and its way out last.
    pub segments: Vec<Vec<Block>>,
    segment_of: FxHashMap<Block, usize>,
    varying: FxHashSet<Inst>,
    pub accesses: Vec<Access>,
    /// The other calls that touch memory.
    pub calls: Vec<Call>,
}

impl Nest {
    pub fn of(func: &Function, forest: &LoopForest, outer: Loop) -> Result<Self, Obstacle> {
        let (mut loops, mut visited) = (vec![outer], 0);
        while let Some(&id) = loops.get(visited).filter(|_| loops.len() <= MAX_LOOPS) {
            loops.extend(forest.children(id).iter().take(MAX_LOOPS));
            visited += 1;
        }
        match loops.len() {
            1 => return Err(Obstacle::NoInnerLoop),
            count if count > MAX_LOOPS => return Err(Obstacle::TooManyLoops { limit: MAX_LOOPS }),
            _ if forest.holds_irreducible_cycle(outer) => return Err(Obstacle::IrreducibleCycle),
            _ => {}
        }
        let shape = SimpleLoop::of(func, forest, outer)?;
        if shape.size > MAX_SIZE {
            return Err(Obstacle::TooLarge { limit: MAX_SIZE });
        }
        let (exits, (accesses, calls)) = (exits(func, forest, outer, &shape)?, effects(func, &shape)?);
        let (segments, segment_of, varying) = Default::default();
        let mut nest = Self { shape, loops, exits, segments, segment_of, varying, accesses, calls };
        nest.find_segments(func, forest);
        Ok(nest)
    }

    /// Finds what is uniform, which the branches between segments must be.
    pub fn keep_in_step(
        &mut self,
        func: &Function,
        evolution: &mut ScalarEvolution,
        alias: &AliasAnalysis,
    ) -> Result<(), Obstacle> {
        self.find_varying(func, alias);
        let (forest, outer) = (evolution.loops().clone(), self.loops[0]);
        for end in self.segment_ends() {
            if self.is_exiting(end) || self.is_uniform(func.terminator(end)) {
                continue;
            }
            let left = forest.innermost(end).filter(|&id| id != outer && forest.is_exiting(func, id, end));
            let inner = left.ok_or(Obstacle::VaryingInnerGuard)?;
            // Lanes that each walk to the end of their own row still get there together.
            let count = evolution.exit_count(func, inner, end).exact;
            if func.op(func.terminator(end)) != Op::Branch || !count.is_some_and(|it| evolution.is_invariant(it, outer))
            {
                return Err(Obstacle::VaryingInnerBounds);
            }
        }
        Ok(())
    }

    pub fn inner_loops_end(&self, func: &Function, evolution: &mut ScalarEvolution) -> bool {
        self.loops[1..]
            .iter()
            .all(|&id| evolution.count(func, id).max.is_some() || loop_must_progress(func, evolution.loops(), id))
    }

    /// The header of each inner loop, and whether it is innermost.
    pub fn inner_loops(&self, forest: &LoopForest) -> Vec<(Block, bool)> {
        self.loops[1..].iter().map(|&id| (forest.header(id), forest.children(id).is_empty())).collect()
    }

    pub fn segment_ends(&self) -> impl Iterator<Item = Block> {
        self.segments.iter().map(|segment| segment[segment.len() - 1])
    }

    pub fn is_exiting(&self, block: Block) -> bool {
        self.exits.iter().any(|exit| exit.from == block)
    }

    /// The place of the block's segment, if it is in the nest.
    pub fn segment_of(&self, block: Block) -> Option<usize> {
        self.segment_of.get(&block).copied()
    }

    /// The instruction, if the value is computed in the nest.
    pub fn inside(&self, func: &Function, value: Value) -> Option<Inst> {
        value.as_inst().filter(|&inst| self.segment_of.contains_key(&func.block_of(inst)))
    }

    pub fn is_uniform(&self, inst: Inst) -> bool {
        !self.varying.contains(&inst)
    }

    fn find_segments(&mut self, func: &Function, forest: &LoopForest) {
        for &start in &self.shape.blocks {
            if self.segment_of.contains_key(&start) {
                continue;
            }
            let mut segment = vec![start];
            while let Some(region) = self.region_after(func, forest, segment[segment.len() - 1]) {
                segment.extend(region);
            }
            self.segment_of.extend(segment.iter().map(|&block| (block, self.segments.len())));
            self.segments.push(segment);
        }
    }

    /// The blocks after `fork`, up to where its ways all meet again, if they do so without entering or leaving a loop.
    fn region_after(&self, func: &Function, forest: &LoopForest, fork: Block) -> Option<Vec<Block>> {
        let dominators = func.dominators();
        let (mut region, mut open): (Vec<Block>, Vec<Block>) = (Vec::new(), Vec::new());
        let mut current = fork;
        loop {
            for next in func.out_edges(current).filter(|edge| !self.exits.contains(edge)).map(|edge| func.target(edge))
            {
                if forest.innermost(next) != forest.innermost(fork) || forest.headed_by(next).is_some() {
                    return None;
                }
                open.extend(Some(next).filter(|next| !open.contains(next)));
            }
            current = open.swap_remove((0..open.len()).min_by_key(|&index| dominators.rank(open[index]))?);
            if !func.predecessors(current).all(|source| source == fork || region.contains(&source)) {
                return None;
            }
            region.push(current);
            if open.is_empty() {
                return Some(region);
            }
        }
    }

    fn find_varying(&mut self, func: &Function, alias: &AliasAnalysis) {
        let effects = || self.accesses.iter().map(|it| it.inst).chain(self.calls.iter().map(|it| it.inst));
        let is_source = |inst: Inst, block: Block| match func.op(inst) {
            Op::Phi => block == self.shape.header || self.segments[self.segment_of[&block]][0] != block,
            Op::Load(_) => effects().any(|it| alias.may_clobber(func, it, inst, Iterations::Of(self.loops[0]))),
            Op::Freeze | Op::Call(_) if func.intrinsic(inst).is_none() => true,
            _ => !func.memory_access(inst).is_empty(),
        };
        let insts = || self.shape.blocks.iter().flat_map(|&block| func.insts(block));
        let mut varying: FxHashSet<Inst> = insts().filter(|&inst| is_source(inst, func.block_of(inst))).collect();
        loop {
            let before = varying.len();
            for inst in insts() {
                if func.operands(inst).filter_map(Value::as_inst).any(|operand| varying.contains(&operand)) {
                    varying.insert(inst);
                }
            }
            if varying.len() == before {
                break;
            }
        }
        self.varying = varying;
    }
}

fn exits(func: &Function, forest: &LoopForest, outer: Loop, shape: &SimpleLoop) -> Result<Vec<Edge>, Obstacle> {
    let (exits, dominators): (Vec<Edge>, _) = (forest.exit_edges(func, outer).collect(), func.dominators());
    if exits.is_empty() {
        return Err(Obstacle::NoExit);
    }
    for (index, exit) in exits.iter().enumerate() {
        if exits[..index].iter().any(|other| other.from == exit.from && func.target(*other) == func.target(*exit)) {
            return Err(Obstacle::RepeatedExitEdge);
        }
    }
    for exit in &exits {
        if forest.innermost(exit.from) != Some(outer) {
            return Err(Obstacle::ExitFromInnerLoop);
        } else if func.op(func.terminator(exit.from)) != Op::Branch {
            return Err(Obstacle::MultiwayExit);
        } else if !dominators.dominates(exit.from, shape.back.from) {
            return Err(Obstacle::ConditionalExit);
        }
    }
    Ok(exits)
}

/// All that touches memory, if nothing else in the nest has an effect whose order could matter.
fn effects(func: &Function, shape: &SimpleLoop) -> Result<(Vec<Access>, Vec<Call>), Obstacle> {
    if shape.is_convergent {
        return Err(Obstacle::ConvergentCall);
    }
    let (mut accesses, mut calls) = (Vec::new(), Vec::new());
    for inst in shape.blocks.iter().flat_map(|&block| func.insts(block)) {
        let own = Access::all_of(func, inst);
        match (func.op(inst), func.intrinsic(inst)) {
            _ if !own.is_empty() => accesses.extend(own),
            (Op::Call(_), Some(Intrinsic::Assume | Intrinsic::NoAliasScopeDecl | Intrinsic::PseudoProbe)) => {}
            (op, _)
                if op.is_plain_branch() || (func.memory_access(inst).is_empty() && !func.has_side_effects(inst)) => {}
            (_, Some(it)) if it.is_lifetime_marker() => {
                return Err(Obstacle::SharedLocal);
            }
            (Op::Call(_), _) if let Some(call) = Call::of(func, inst) => calls.push(call),
            (Op::Call(_) | Op::Invoke(_), _) if !func.is_volatile(inst) => {
                return Err(Obstacle::OpaqueCall(name(func, inst)));
            }
            _ => return Err(Obstacle::OrderedAccess),
        }
    }
    match accesses.len() + calls.len() {
        ..=MAX_ACCESSES => Ok((accesses, calls)),
        _ => Err(Obstacle::TooManyAccesses),
    }
}
