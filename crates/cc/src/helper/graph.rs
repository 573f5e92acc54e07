//! A function's control flow, as a function of our own that has nothing but branches.

use std::sync::Arc;

use backedge_ir::{
    Assembler, Attachments, Block, EntityRef, Flags, Function, Hints, Loop, LoopForest, MdKind, Module, NewInst, Op,
    Type,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::protocol::{BlockNumber, Flow};
use super::shim::Shim;

/// The module in which all graphs and loop ids live.
pub fn empty_module() -> Module {
    backedge_text::read_module(b"define void @flow() {\n  unreachable\n}\n".to_vec()).expect("the text is valid")
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phis {
    None,
    Some,
    /// One has itself for an operand. LLVM makes a nest of a loop with such a header and several latches.
    SelfFeeding,
}

pub struct BlockInfo {
    pub number: BlockNumber,
    pub hints: Option<Hints>,
    pub mark: Option<Hints>,
    pub phis: Phis,
}

pub struct Graph<'m> {
    pub function: String,
    pub must_progress: bool,
    pub is_optimized: bool,
    pub skeleton: Function<'m>,
    pub loops: Arc<LoopForest>,
    /// By position, which is also the index of a block of the skeleton.
    pub blocks: Vec<BlockInfo>,
}

impl<'m> Graph<'m> {
    pub fn new(shim: &Shim<'m>, Flow { function, must_progress, is_optimized, words }: Flow) -> Self {
        let (mut blocks, mut successors, mut rest) = (Vec::new(), Vec::new(), &words[..]);
        while let [number, id, mark, phis, count, ref tail @ ..] = *rest {
            let phis = [Phis::None, Phis::Some, Phis::SelfFeeding][phis as usize];
            blocks.push(BlockInfo { number, hints: shim.hints(id), mark: shim.hints(mark), phis });
            successors.push(&tail[..count as usize]);
            rest = &tail[count as usize..];
        }
        let id = shim.module.definitions().next().expect("the module has its one function");
        let mut assembler = Assembler::new(shim.module, id, blocks.len());
        let by_number: FxHashMap<_, _> = blocks.iter().map(|it| (it.number, assembler.reserve_block())).collect();
        for (block, successors) in blocks.iter().zip(successors) {
            assembler.start_block(by_number[&block.number], None);
            let id = block.hints.as_ref().and_then(Hints::origin);
            let branch = NewInst {
                op: Op::IndirectBr,
                flags: Flags::empty(),
                implicit_align: false,
                ty: Type::VOID,
                operands: &[],
                blocks: &successors.iter().map(|number| by_number[number]).collect::<Vec<_>>(),
                name: None,
                location: None,
                attachments: shim.module.with_attachment(Attachments::default(), MdKind::Loop, id),
            };
            assembler.append(None, &branch);
        }
        let skeleton = assembler.finish().expect("there are no phis");
        Self { function, must_progress, is_optimized, loops: skeleton.loops(), skeleton, blocks }
    }

    pub fn info(&self, block: Block) -> &BlockInfo {
        &self.blocks[block.index()]
    }

    pub fn header(&self, id: Loop) -> &BlockInfo {
        self.info(self.loops.header(id))
    }

    pub fn header_position(&self, id: Loop) -> usize {
        self.loops.header(id).index()
    }

    pub fn latches(&self, id: Loop) -> Vec<Block> {
        self.loops.latches(&self.skeleton, id)
    }

    /// The latches whose branch closes no other loop, and so can speak for this one.
    pub fn own_latches(&self, id: Loop) -> Vec<Block> {
        self.latches(id).into_iter().filter(|&latch| self.closed_by(latch).all(|closed| closed == id)).collect()
    }

    pub fn closed_by(&self, block: Block) -> impl Iterator<Item = Loop> {
        let headed = self.skeleton.successors(block).filter_map(|next| self.loops.headed_by(next));
        headed.filter(move |&id| self.loops.contains(id, block))
    }

    pub fn has_inner_loop(&self, id: Loop) -> bool {
        !self.loops.children(id).is_empty()
    }

    /// Whether the block is on a cycle that is no loop.
    pub fn is_in_irreducible_cycle(&self, start: Block) -> bool {
        let around = self.loops.innermost(start);
        if !around.map_or(self.loops.has_irreducible_cycle(), |id| self.loops.holds_irreducible_cycle(id)) {
            return false;
        }
        let is_inside =
            |block| around.is_none_or(|id| block != self.loops.header(id) && self.loops.contains(id, block));
        let (mut seen, mut pending) = (FxHashSet::default(), vec![start]);
        while let Some(block) = pending.pop() {
            pending.extend(self.skeleton.successors(block).filter(|&next| is_inside(next) && seen.insert(next)));
        }
        seen.contains(&start)
    }

    /// The skeleton with each id given to the loop that it was meant for, also where it stands on no latch.
    pub fn lifted(&self) -> Function<'m> {
        let mut func = self.skeleton.clone();
        func.lift_edge_data();
        func
    }
}

pub fn positions(blocks: impl IntoIterator<Item = Block>) -> Vec<usize> {
    blocks.into_iter().map(Block::index).collect()
}
