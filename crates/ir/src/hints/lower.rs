//! Writing hints and weights back onto the branches, where LLVM looks for them.

use smallvec::SmallVec;

use super::{LoopTag, Stray};
use crate::{Block, Edge, Function, Md, MdKind, MdOperand, Module, Op, SecondaryMap};

impl Module {
    /// The weights in a `!prof` node of the kind `branch_weights`.
    pub fn branch_weights(&self, node: Md) -> Option<SmallVec<[u32; 4]>> {
        let operands = self.md_operands(node);
        let first = operands.iter().take_while(|operand| matches!(operand, MdOperand::String(_))).count();
        let weights =
            (first..operands.len()).map(|position| u32::try_from(self.md_int(node, position)?.unsigned()).ok());
        (self.md_tag(node)? == b"branch_weights").then(|| weights.collect())?
    }

    /// A `!prof` node with these weights. It keeps the note of `model` on where they came from.
    pub fn branch_weights_node(&self, weights: &[u32], model: Option<Md>) -> Md {
        let origin = model.and_then(|model| self.md_operands(model).get(1).copied());
        let head = [self.md_string("branch_weights")]
            .into_iter()
            .chain(origin.filter(|it| matches!(it, MdOperand::String(_))));
        self.tuple(head.chain(weights.iter().map(|&weight| self.md_u32(weight))))
    }
}

impl Function<'_> {
    /// Ends all editing: settles, and writes each loop's hints on all its latches and each branch's weights on it.
    pub fn lower_edge_data(&mut self) {
        self.settle();
        if !self.hints.on_edges {
            return;
        }
        let branches: Vec<Block> = self.blocks().filter(|&block| self.op(self.terminator(block)) != Op::Jump).collect();
        for block in branches {
            self.lower_weights(block);
            self.separate_back_edges(block);
        }
        let unowned = std::mem::take(&mut self.hints.unowned);
        if self.hints.lifted_at == self.cfg_version() {
            for (end, id) in unowned {
                self.set_attachment(end, MdKind::Loop, Some(id));
            }
        }
        let mut ids: SecondaryMap<LoopTag, Option<Md>> = SecondaryMap::new();
        let mut next = Some(self.entry()).filter(|_| self.hints.has_cycles);
        while let Some(block) = next {
            next = self.next_block(block);
            for edge in self.out_edges(block) {
                let Some(tag) = self.successor_mut(edge).tag.take() else { continue };
                ids[tag] = ids[tag].or_else(|| self.hints.loops[tag].to_id(self.module));
                if ids[tag].is_some() {
                    self.set_attachment(self.terminator(block), MdKind::Loop, ids[tag]);
                }
            }
        }
        self.hints.loops.clear();
        self.hints.on_edges = false;
    }

    fn lower_weights(&mut self, block: Block) {
        let end = self.terminator(block);
        if !matches!(self.op(end), Op::Branch | Op::Switch | Op::IndirectBr) {
            return;
        }
        let old_node = self.attached(end, MdKind::Prof);
        let old = old_node.and_then(|node| self.module.branch_weights(node));
        let new: Option<SmallVec<[u32; 4]>> = self.out_edges(block).map(|edge| self.weight(edge)).collect();
        let new = new.filter(|weights| !weights.is_empty());
        if old != new {
            self.set_attachment(end, MdKind::Prof, new.map(|new| self.module.branch_weights_node(&new, old_node)));
        }
    }

    /// Where one branch closes several loops, gives all but the innermost a latch of their own.
    fn separate_back_edges(&mut self, block: Block) {
        let tagged = self.out_edges(block).filter_map(|edge| Some((edge, self.successor(edge).tag?)));
        let mut tagged: SmallVec<[(Edge, LoopTag); 4]> = tagged.collect();
        if tagged.iter().all(|&(_, tag)| tag == tagged[0].1)
            || tagged.iter().all(|&(_, tag)| self.hints.loops[tag].is_empty())
        {
            return;
        }
        // Tags are given out in the order of headers, outer first. An edge that cannot be split must keep the branch.
        tagged.sort_by_key(|&(edge, tag)| (!self.can_redirect(edge), crate::EntityRef::index(tag)));
        let keeper = tagged[tagged.len() - 1].1;
        for &(edge, tag) in tagged.iter().filter(|&&(_, tag)| tag != keeper) {
            if self.can_redirect(edge) {
                self.split_edge(edge, ".backedge");
                continue;
            }
            for tag in [tag, keeper] {
                if let Some(id) = std::mem::take(&mut self.hints.loops[tag]).to_id(self.module) {
                    self.warn_of(id, Stray::SharedBranch);
                }
            }
        }
    }
}
