//! The order of blocks in a function and of instructions in a block.

use std::iter::successors;

use smallvec::SmallVec;

use super::Place;
use crate::{Block, Function, Inst, Op};

impl Function<'_> {
    pub fn entry(&self) -> Block {
        self.entry.expect("a body has a block")
    }

    /// The blocks in the order of the text.
    pub fn blocks(&self) -> impl Iterator<Item = Block> {
        successors(self.entry, |&block| self.blocks[block].next)
    }

    pub fn next_block(&self, block: Block) -> Option<Block> {
        self.blocks[block].next
    }

    pub fn previous_block(&self, block: Block) -> Option<Block> {
        self.blocks[block].previous
    }

    /// False once the block has been deleted.
    #[inline]
    pub fn has_block(&self, block: Block) -> bool {
        self.blocks[block].placed
    }

    /// False once the instruction has been removed.
    #[inline]
    pub fn has_inst(&self, inst: Inst) -> bool {
        self.places[inst].block.is_some()
    }

    #[inline]
    pub fn block_of(&self, inst: Inst) -> Block {
        self.places[inst].block.expect("the instruction has been removed")
    }

    #[inline]
    pub fn next(&self, inst: Inst) -> Option<Inst> {
        self.places[inst].next
    }

    #[inline]
    pub fn previous(&self, inst: Inst) -> Option<Inst> {
        self.places[inst].previous
    }

    #[inline]
    pub fn first_inst(&self, block: Block) -> Inst {
        self.blocks[block].first.expect("a block has a terminator")
    }

    #[inline]
    pub fn terminator(&self, block: Block) -> Inst {
        self.blocks[block].last.expect("a block has a terminator")
    }

    #[inline]
    pub fn insts(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        successors(self.blocks[block].first, |&inst| self.next(inst))
    }

    #[inline]
    pub fn insts_backwards(&self, block: Block) -> impl Iterator<Item = Inst> {
        successors(self.blocks[block].last, |&inst| self.previous(inst))
    }

    /// A copy of the block's instructions, to walk while editing.
    pub fn inst_list(&self, block: Block) -> SmallVec<[Inst; 32]> {
        self.insts(block).collect()
    }

    #[inline]
    pub fn all_insts(&self) -> impl Iterator<Item = Inst> {
        let after = |&inst: &Inst| self.next(inst).or_else(|| self.blocks[self.next_block(self.block_of(inst))?].first);
        successors(self.blocks[self.entry()].first, after)
    }

    #[inline]
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        self.insts(block).take_while(|&inst| matches!(self.op(inst), Op::Phi))
    }

    pub fn phi_list(&self, block: Block) -> SmallVec<[Inst; 8]> {
        self.phis(block).collect()
    }

    pub fn has_phis(&self, block: Block) -> bool {
        matches!(self.op(self.first_inst(block)), Op::Phi)
    }

    /// The instructions between the phis and the terminator.
    pub fn body(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        let end = self.terminator(block);
        successors(Some(self.first_non_phi(block)), |&inst| self.next(inst)).take_while(move |&inst| inst != end)
    }

    pub fn first_non_phi(&self, block: Block) -> Inst {
        self.insts(block).find(|&inst| !matches!(self.op(inst), Op::Phi)).expect("a block has a terminator")
    }

    /// The first instruction that new code may go before. A `catchswitch` block has none.
    pub fn first_insertion_point(&self, block: Block) -> Option<Inst> {
        let first = self.first_non_phi(block);
        if self.op(first).is_exception_pad() { self.next(first) } else { Some(first) }
    }

    /// Whether only unwinding may enter the block.
    pub fn is_exception_pad(&self, block: Block) -> bool {
        self.op(self.first_non_phi(block)).is_exception_pad()
    }

    /// Places `inst` before `next`, or at the end of the block.
    #[inline]
    pub(super) fn link_inst(&mut self, inst: Inst, block: Block, next: Option<Inst>) {
        let previous = match next {
            Some(next) => self.places[next].previous.replace(inst),
            None => self.blocks[block].last.replace(inst),
        };
        match previous {
            Some(previous) => self.places[previous].next = Some(inst),
            None => self.blocks[block].first = Some(inst),
        }
        self.places[inst] = Place { block: Some(block), previous, next };
        self.inst_count += 1;
        self.version += 1;
    }

    #[inline]
    pub(super) fn unlink_inst(&mut self, inst: Inst) {
        let Place { block, previous, next } = std::mem::take(&mut self.places[inst]);
        let block = &mut self.blocks[block.expect("the instruction has been removed")];
        match previous {
            Some(previous) => self.places[previous].next = next,
            None => block.first = next,
        }
        match next {
            Some(next) => self.places[next].previous = previous,
            None => block.last = previous,
        }
        self.inst_count -= 1;
        self.version += 1;
    }

    /// Moves `first` and all that follows it to the end of `block`, with their debug records.
    pub(super) fn move_tail(&mut self, first: Inst, block: Block) {
        let mut moving = Some(first);
        while let Some(inst) = moving {
            moving = self.next(inst);
            self.unlink_inst(inst);
            self.link_inst(inst, block, None);
        }
    }

    pub(super) fn link_block(&mut self, block: Block, after: Option<Block>) {
        let next = match after {
            Some(after) => self.blocks[after].next.replace(block),
            None => self.entry.replace(block),
        };
        if let Some(next) = next {
            self.blocks[next].previous = Some(block);
        }
        let data = &mut self.blocks[block];
        (data.previous, data.next, data.placed) = (after, next, true);
    }

    pub(super) fn unlink_block(&mut self, block: Block) {
        let data = &mut self.blocks[block];
        data.placed = false;
        let (previous, next) = (data.previous.expect("the entry block stays"), data.next);
        self.blocks[previous].next = next;
        if let Some(next) = next {
            self.blocks[next].previous = Some(previous);
        }
    }
}
