//! Removing the blocks and phis that decide nothing. Every path keeps its instructions.
//!
//! ```text
//! a:      br c, empty, other    =>  a:      br c, b, other
//! empty:  br b
//! other:  first; br next            other:  first; second
//! next:   second
//! ```

use backedge_ir::{Block, Edge, Function, Inst, Op, Survivor, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::graph::{Graph, MAX_FAN};

/// Up to this many phis are compared in pairs, which beats a table.
const FEW_PHIS: usize = 12;

impl Graph<'_, '_> {
    /// Removes the block's needless phis and merges the straight line that it is part of. Returns the merged block.
    pub fn tidy(&mut self, start: Block) -> Block {
        let mut head = start;
        while self.func.can_merge_into_predecessor(head) {
            head = self.func.in_edges(head)[0].from;
            if head == start {
                return start;
            }
        }
        self.remove_needless_phis(head);
        let before = self.blocks_removed;
        while let Some(next) = self.func.jump_target(head)
            && self.func.can_merge_into_predecessor(next)
        {
            self.calls_for_round |= self.func.phis(next).any(|phi| self.func.operand(phi, 0).is_constant());
            self.func.merge_into_predecessor(next);
            self.blocks_removed += 1;
        }
        if self.blocks_removed != before {
            self.revisit_predecessors(head);
            self.func.out_edges(head).take(2).for_each(|edge| self.revisit(self.func.target(edge)));
        }
        head
    }

    fn remove_needless_phis(&mut self, block: Block) {
        let func = &mut *self.func;
        if !func.has_phis(block) {
            return;
        }
        let mut seen: FxHashMap<SmallVec<[Value; 4]>, Inst> = FxHashMap::default();
        let phis = func.phi_list(block);
        let mut twin_of = |func: &Function, position: usize, phi: Inst| match phis.len() {
            ..=FEW_PHIS => phis[..position]
                .iter()
                .copied()
                .find(|&it| func.has_inst(it) && func.operands(it).eq(func.operands(phi))),
            _ => Some(*seen.entry(func.operand_list(phi)).or_insert(phi)).filter(|&it| it != phi && func.has_inst(it)),
        };
        for (position, &phi) in phis.iter().enumerate() {
            if !func.has_inst(phi) {
                continue;
            }
            if func.use_count(phi) == 0 {
                func.remove_if_dead(phi);
            } else if func.operand_count(phi) == 0 {
                // It has no value, and no operand to tell it from a phi of another type.
                func.replace(phi, func.module.poison(func.ty(phi)));
            } else if let Some(value) = func.only_value(phi, |_| false) {
                self.calls_for_round |= value.is_constant();
                func.replace(phi, value);
            } else if let Some(twin) = twin_of(func, position, phi) {
                func.merge_into(twin, phi, Survivor::StaysPut);
            }
        }
    }

    /// If the block only jumps on, sends its predecessors straight there, as far as the phis allow.
    pub fn bypass_if_empty(&mut self, block: Block) -> bool {
        let onward_if_empty = |func: &Function, block| {
            func.jump_target(block).filter(|_| func.first_non_phi(block) == func.terminator(block))
        };
        let Some(mut next) = onward_if_empty(self.func, block) else { return false };
        // A chain of empty blocks is taken from its far end, so that no edge moves more than once.
        let mut chain: SmallVec<[Block; 4]> = SmallVec::new();
        while let Some(after) = onward_if_empty(self.func, next)
            && next != block
            && self.chained.insert(next)
        {
            chain.push(std::mem::replace(&mut next, after));
        }
        for &later in chain.iter().rev() {
            self.bypass(later);
        }
        self.bypass(block)
    }

    fn bypass(&mut self, block: Block) -> bool {
        let func = &*self.func;
        let Some(target) = func.has_block(block).then(|| func.jump_target(block)).flatten() else { return false };
        let (onward, edges) = (Edge::new(block, 0), func.in_edges(block));
        // A preheader or a latch that joins several edges is part of its loop's form.
        let shapes_loop = self.is_header(block) || (self.is_header(target) && edges.len() > 1);
        if edges.is_empty() || shapes_loop || func.is_address_taken(block) || !phis_only_feed_target(func, onward) {
            return false;
        }
        let (free, stuck): (SmallVec<[Edge; 8]>, SmallVec<[Edge; 8]>) =
            edges.iter().copied().partition(|&edge| self.can_bypass(edge, onward));
        // Moving only some edges pays if it rids the block of its phis.
        let pays = stuck.is_empty() || (func.has_phis(block) && stuck.iter().all(|edge| edge.from == stuck[0].from));
        if free.is_empty() || !pays {
            return false;
        }
        for edge in free {
            let route = self.func.route_through(edge, onward).expect("the block is no header");
            self.redirect(edge, route);
        }
        true
    }

    fn can_bypass(&self, edge: Edge, onward: Edge) -> bool {
        let (func, target) = (&*self.func, self.func.target(onward));
        if !func.can_redirect(edge) || (func.closes_loop(onward) && self.closes_other_loop(edge.from, target)) {
            return false;
        }
        if !func.has_phis(target) {
            return true;
        }
        if func.successor_count(edge.from).min(func.in_edges(target).len()) > MAX_FAN {
            return false;
        }
        let values: SmallVec<[Value; 4]> =
            func.phis(target).map(|phi| func.translate(func.phi_value(phi, onward), edge)).collect();
        func.agrees_with_other_edges(edge.from, target, &values)
    }
}

fn phis_only_feed_target(func: &Function, onward: Edge) -> bool {
    let uses: usize = func.phis(onward.from).map(|phi| func.use_count(phi)).sum();
    let is_own_phi =
        |value| matches!(func.definition(value), Some((phi, Op::Phi)) if func.block_of(phi) == onward.from);
    uses == 0 || uses == func.phis(func.target(onward)).filter(|&phi| is_own_phi(func.phi_value(phi, onward))).count()
}
