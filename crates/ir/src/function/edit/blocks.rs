//! Splitting, merging, copying and deleting blocks. Phis, weights and hints follow.

use smallvec::SmallVec;

use super::edges::Successor;
use crate::function::BlockData;
use crate::{Block, Edge, Flags, Function, Inst, MdKind, Motion, Op, Route, Terminator, Type, Value, ValueMap};

impl Function<'_> {
    pub(super) fn new_bare_block(&mut self, after: Block, model: Block, suffix: &'static str) -> Block {
        self.begin_cfg_edit();
        let block = self.blocks.push(BlockData::default());
        self.link_block(block, Some(after));
        self.name_block_after(block, model, suffix);
        block
    }

    /// Puts a new block on an edge that [can be redirected](Self::can_redirect). Hints go to the half that enters the
    /// header, and the weight stays with the other.
    pub fn split_edge(&mut self, edge: Edge, suffix: &'static str) -> Block {
        debug_assert!(self.can_redirect(edge));
        let middle = self.new_block(edge.from, self.target(edge), suffix).block();
        let (jump, old) = (self.terminator(middle), *self.successor(edge));
        self.insts[jump].op = Op::Jump;
        self.notes[jump].location = self.location(self.terminator(edge.from));
        *self.successor_mut(edge) = Successor { to: middle, slot: 0, tag: None, weight: old.weight };
        self.blocks[middle].in_edges.push(edge);
        self.blocks[middle].successors.push(Successor { weight: None, ..old });
        self.blocks[old.to].in_edges[old.slot as usize] = Edge::new(middle, 0);
        middle
    }

    /// Leads some edges into `block` through one new block, with phis where their values differ.
    ///
    /// If they are back edges, the new block is a latch and has their hints. They must not mix back edges with others.
    pub fn split_predecessors(&mut self, block: Block, edges: &[Edge], suffix: &'static str) -> Block {
        let onward = self.route(edges[0]);
        debug_assert!(edges.iter().all(|&edge| self.closes_loop(edge) == self.closes_loop(edges[0])));
        let last_source = edges[edges.len() - 1].from;
        let after = if onward.tag.is_some() { Some(last_source) } else { self.previous_block(block) };
        let middle = self.new_block(after.expect("the entry block has no edges in"), block, suffix).block();
        let location = self.location(self.terminator(last_source));
        self.set_location(self.terminator(middle), location);

        let phis = self.phi_list(block);
        let columns: Vec<SmallVec<[Value; 4]>> =
            phis.iter().map(|&phi| edges.iter().map(|&edge| self.phi_value(phi, edge)).collect()).collect();
        for &edge in edges {
            self.redirect(edge, Route::forward(middle, &[]));
        }
        let mut onward = onward;
        for (position, values) in columns.iter().enumerate().rev() {
            if values.iter().any(|&value| value != values[0]) {
                let merged = self.insert_phi(middle, self.ty(phis[position]), values);
                self.name_after(merged, phis[position], suffix);
                onward.phi_values[position] = merged.into();
            }
        }
        self.set_terminator(middle, Terminator::Jump(onward));
        middle
    }

    /// Gives each group of the edges into a landing pad a pad of its own, and makes `block` an ordinary block that joins
    /// them. The groups must cover all its edges.
    pub fn split_landing_pad(&mut self, block: Block, groups: &[&[Edge]], suffix: &'static str) -> Vec<Block> {
        let pad = self.first_non_phi(block);
        let mut copies = ValueMap::default();
        let mut pads = Vec::new();
        let mut results: SmallVec<[Value; 2]> = SmallVec::new();
        for edges in groups {
            let middle = self.split_predecessors(block, edges, suffix);
            results.push(self.duplicate(pad, self.terminator(middle), &mut copies, Motion::Equivalent).into());
            pads.push(middle);
        }
        let joined = self.insert_uniform_phi(block, results[0]);
        for (&middle, &result) in pads.iter().zip(&results) {
            self.fill_phi(joined, self.phi_slot(Edge::new(middle, 0)), result);
        }
        self.replace(pad, joined);
        self.remove_if_dead(joined);
        pads
    }

    /// Moves `at` and all that follows into a new block, which the old one jumps to.
    pub fn split_block(&mut self, at: Inst, suffix: &'static str) -> Block {
        debug_assert!(self.op(at) != Op::Phi && !self.op(at).is_exception_pad());
        let head = self.block_of(at);
        let tail = self.new_bare_block(head, head, suffix);
        self.move_tail(at, tail);
        self.move_out_edges(head, tail);
        let jump = self.allocate_inst(Op::Unreachable, Flags::empty(), Type::VOID);
        self.link_inst(jump, head, None);
        self.notes[jump].location = self.location(at);
        self.set_terminator(head, Terminator::Jump(Route::forward(tail, &[])));
        tail
    }

    /// Whether the block's only way in is a jump from another block, and nothing else needs it to exist.
    pub fn can_merge_into_predecessor(&self, block: Block) -> bool {
        self.single_in_edge(block).is_some_and(|edge| edge.from != block && self.jump_target(edge.from).is_some())
            && !self.is_address_taken(block)
    }

    /// Appends the block to its predecessor, in time that grows with the block. So merge a chain from its head.
    pub fn merge_into_predecessor(&mut self, block: Block) -> Block {
        debug_assert!(self.can_merge_into_predecessor(block));
        self.begin_cfg_edit();
        let predecessor = self.in_edges(block)[0].from;
        self.fold_single_entry_phis(block);
        self.disconnect_all(predecessor);
        let (jump, first) = (self.terminator(predecessor), self.first_inst(block));
        self.hand_over_records(jump, first);
        self.unlink_inst(jump);
        self.move_tail(first, predecessor);
        self.move_out_edges(block, predecessor);
        self.unlink_block(block);
        predecessor
    }

    /// Replaces the phis of a block that has one edge in.
    pub fn fold_single_entry_phis(&mut self, block: Block) {
        while self.in_edges(block).len() == 1 && self.has_phis(block) {
            let phi = self.first_inst(block);
            self.replace(phi, self.operand(phi, 0));
        }
    }

    /// Replaces `at` and all that follows it in its block with `unreachable`.
    pub fn cut_off_at(&mut self, at: Inst) {
        let block = self.block_of(at);
        let doomed: SmallVec<[Inst; 16]> = std::iter::successors(Some(at), |&inst| self.next(inst)).collect();
        for &inst in &doomed {
            self.abandon_uses(inst);
        }
        self.set_terminator(block, Terminator::Unreachable);
        self.remove_all(&doomed[..doomed.len() - 1]);
    }

    /// Deletes blocks that no other block leads to. One whose address is taken stays, holding only `unreachable`.
    pub fn delete_blocks(&mut self, blocks: &[Block]) {
        self.begin_cfg_edit();
        for &block in blocks {
            self.disconnect_all(block);
        }
        for &block in blocks {
            debug_assert!(self.in_edges(block).is_empty());
            while let Some(inst) = self.blocks[block].first {
                self.drop_records(inst);
                self.release_operands(inst);
                self.abandon_uses(inst);
                self.unlink_inst(inst);
            }
            if self.is_address_taken(block) {
                let end = self.allocate_inst(Op::Unreachable, Flags::empty(), Type::VOID);
                self.link_inst(end, block, None);
            } else {
                self.unlink_block(block);
            }
        }
    }

    /// Deletes all code that the entry does not lead to, and the entry's phis, which have no values. Returns whether there
    /// was any.
    pub fn remove_unreachable_blocks(&mut self) -> bool {
        if self.all_reached_at == Some(self.cfg_version) {
            return false;
        }
        let reached = match self.shape.dominators.get() {
            Some(dominators) => Err(dominators.clone()),
            None => Ok(self.reachable_blocks()),
        };
        let is_reached = |block| match &reached {
            Ok(set) => set.contains(block),
            Err(dominators) => dominators.is_reachable(block),
        };
        let is_stub = |block| self.is_address_taken(block) && self.op(self.first_inst(block)) == Op::Unreachable;
        let dead: Vec<Block> = self.blocks().filter(|&block| !is_reached(block) && !is_stub(block)).collect();
        if !dead.is_empty() {
            self.delete_blocks(&dead);
        }
        let empty_phis = self.phi_list(self.entry());
        for &phi in &empty_phis {
            self.abandon_uses(phi);
            self.remove(phi);
        }
        self.all_reached_at = Some(self.cfg_version);
        !dead.is_empty() || !empty_phis.is_empty()
    }

    fn reachable_blocks(&self) -> crate::EntitySet<Block> {
        let mut reached = crate::EntitySet::with_capacity(self.block_capacity());
        let mut pending = vec![self.entry()];
        reached.insert(self.entry());
        while let Some(block) = pending.pop() {
            pending.extend(self.successors(block).filter(|&next| reached.insert(next)));
        }
        reached
    }

    /// Gives the remaining users of an instruction that will never run something harmless to use.
    fn abandon_uses(&mut self, inst: Inst) {
        if self.use_count(inst) > 0 {
            let (module, ty) = (self.module, self.ty(inst));
            self.replace_uses(inst, if ty == Type::TOKEN { module.const_zero(ty) } else { module.poison(ty) });
        }
    }

    /// Gives `block` a copy of the terminator of `original`, with values mapped, along `routes`.
    pub fn copy_terminator(&mut self, original: Block, block: Block, routes: &[Route], map: &mut ValueMap) {
        self.begin_cfg_edit();
        let model = self.terminator(original);
        debug_assert_eq!(routes.len(), self.successor_count(original));
        let operands: SmallVec<[Value; 4]> = self.operands(model).map(|value| map.get(value)).collect();
        self.rebuild_terminator(block, self.op(model), &operands, &[]);
        let copy = self.terminator(block);
        (self.insts[copy].ty, self.insts[copy].flags) = (self.ty(model), self.flags(model));
        self.copy_notes(model, copy);
        self.set_attachment(copy, MdKind::Loop, None);
        self.duplicate_records(model, copy, map);
        map.insert(model, copy);
        for (index, route) in routes.iter().enumerate() {
            // `routes` may name the original's result too, where a phi has carried it round from an earlier run.
            let mut route = route.clone();
            if self.use_count(model) > 0 {
                let own = self.route(Edge::new(original, index)).phi_values;
                let slots = route.phi_values.iter_mut().zip(own).filter(|&(_, own)| own == model);
                slots.for_each(|(slot, _)| *slot = copy.into());
            }
            let successor = self.connect(Edge::new(block, index), &route);
            self.blocks[block].successors.push(successor);
        }
    }
}
