//! The shape of a nest, as segments that several outer iterations can run in lockstep.
//!
//! A *segment* is code with one way in, one way out and no loop. Each *lane*, which is one outer iteration, runs a segment
//! whole before the next lane does, so branches inside it may go differently in each. The branches between segments, which
//! enter and leave inner loops, are taken once for all lanes, and so must be *uniform*: the same in every outer iteration.

use backedge_ir::{Block, Edge, Function, Inst, Intrinsic, Loop, LoopForest, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::unroll::shape::Shape;

/// A nest with more instructions than this is not looked into.
const MAX_SIZE: u64 = 5000;
/// The greatest depth of a nest, its outer loop included.
const MAX_DEPTH: usize = 8;

pub struct Nest {
    pub shape: Shape,
    /// From the outer loop to the innermost.
    pub loops: Vec<Loop>,
    /// The edges that leave the outer loop, in the order that an iteration meets them.
    pub exits: Vec<Edge>,
    /// In order. Each has its entry first and its way out last.
    pub segments: Vec<Vec<Block>>,
    segment_of: FxHashMap<Block, usize>,
    varying: FxHashSet<Inst>,
    /// The loads and stores.
    pub accesses: Vec<Inst>,
}

impl Nest {
    pub fn of(func: &Function, forest: &LoopForest, outer: Loop) -> Result<Self, String> {
        let loops: Vec<Loop> = std::iter::successors(Some(outer), |&id| forest.children(id).first().copied())
            .take(MAX_DEPTH + 1)
            .collect();
        match loops.len() {
            1 => return Err("it has no inner loop".into()),
            depth if depth > MAX_DEPTH => return Err(format!("the nest is more than {MAX_DEPTH} loops deep")),
            _ if loops.iter().any(|&id| forest.children(id).len() > 1) => {
                return Err("it has several inner loops".into());
            }
            _ if forest.holds_irreducible_cycle(outer) => return Err("it holds a cycle with several entries".into()),
            _ => {}
        }
        let shape = Shape::of(func, forest, outer)?;
        if shape.size > MAX_SIZE {
            return Err(format!("it has more than {MAX_SIZE} instructions"));
        }
        let (exits, accesses) = (exits(func, forest, outer, &shape)?, accesses(func, &shape)?);
        let (segments, segment_of, varying) = Default::default();
        let mut nest = Self { shape, loops, exits, segments, segment_of, varying, accesses };
        nest.find_segments(func, forest);
        nest.find_varying(func);
        for &end in nest.segments.iter().filter_map(|segment| segment.last()) {
            let branch = func.terminator(end);
            if !nest.is_exiting(end) && nest.varying.contains(&branch) {
                return Err(match nest.loops[1..].iter().any(|&inner| forest.contains(inner, end)) {
                    true => "the bounds of an inner loop depend on the outer index, or on memory",
                    false => "whether the inner loop runs depends on the outer index, or on memory",
                }
                .into());
            }
        }
        Ok(nest)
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

    fn find_varying(&mut self, func: &Function) {
        let is_source = |inst: Inst, block: Block| match func.op(inst) {
            Op::Phi => block == self.shape.header || self.segments[self.segment_of[&block]][0] != block,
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

fn exits(func: &Function, forest: &LoopForest, outer: Loop, shape: &Shape) -> Result<Vec<Edge>, &'static str> {
    let (exits, dominators): (Vec<Edge>, _) = (forest.exit_edges(func, outer).collect(), func.dominators());
    if exits.is_empty() {
        return Err("it has no exit");
    }
    for (index, exit) in exits.iter().enumerate() {
        if exits[..index].iter().any(|other| other.from == exit.from && func.target(*other) == func.target(*exit)) {
            return Err("it has two edges from one block to the same exit");
        }
    }
    for exit in &exits {
        if forest.innermost(exit.from) != Some(outer) {
            return Err("an exit leaves it from inside the inner loop");
        } else if func.op(func.terminator(exit.from)) != Op::Branch {
            return Err("an exit is not a two-way branch");
        } else if !dominators.dominates(exit.from, shape.back.from) {
            return Err("an exit is not tested in every iteration");
        }
    }
    Ok(exits)
}

/// The loads and stores, if nothing else in the nest has an effect whose order could matter.
fn accesses(func: &Function, shape: &Shape) -> Result<Vec<Inst>, &'static str> {
    if shape.is_convergent {
        return Err("it has a convergent call");
    }
    let mut accesses = Vec::new();
    for inst in shape.blocks.iter().flat_map(|&block| func.insts(block)) {
        match func.op(inst) {
            Op::Load(access) | Op::Store(access) if access.is_simple() => accesses.push(inst),
            Op::Call(_)
                if matches!(
                    func.intrinsic(inst),
                    Some(Intrinsic::Assume | Intrinsic::NoAliasScopeDecl | Intrinsic::PseudoProbe)
                ) => {}
            op if op.is_plain_branch() || (func.memory_access(inst).is_empty() && !func.has_side_effects(inst)) => {}
            Op::Call(_) | Op::Invoke(_) => return Err("it has a call that may touch memory or not return"),
            _ => return Err("it has a volatile or atomic access"),
        }
    }
    Ok(accesses)
}
