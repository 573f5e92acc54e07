//! A control-flow graph under edit, with the blocks that are worth another look.
//!
//! Edits made through it delete the blocks that they orphan and queue the neighbours, so that work grows with the
//! changes and not with the function. Only an irreducible cycle that is cut off stays until the round ends.

use std::collections::VecDeque;

use backedge_ir::{Block, DebugLocation, Edge, EntitySet, Function, Route, Terminator, Value};
use smallvec::SmallVec;

use crate::context::Context;

/// A rule that searches all edges into or out of a block gives up on one with more than this.
pub const MAX_FAN: usize = 512;
/// How many predecessors are queued after a change. Any others wait for the next round.
const MAX_REVISITED: usize = 8;
/// How many visits a round may make, for each block that it starts with.
const VISITS_PER_BLOCK: usize = 32;

pub struct Graph<'f, 'm> {
    pub func: &'f mut Function<'m>,
    queue: VecDeque<Block>,
    queued: EntitySet<Block>,
    visits_left: usize,
    headers: EntitySet<Block>,
    has_irreducible_cycle: bool,
    doubts_records: bool,
    /// The empty blocks that this round has followed a chain through.
    pub(super) chained: EntitySet<Block>,
    pub(super) blocks_removed: usize,
    /// Whether this round has found a constant, whose users may be anywhere, or has left a block unvisited.
    pub calls_for_round: bool,
}

impl<'f, 'm> Graph<'f, 'm> {
    pub fn new(func: &'f mut Function<'m>) -> Self {
        let branches = func.blocks().any(|block| func.successor_count(block) > 1);
        Self {
            queue: VecDeque::with_capacity(func.block_capacity()),
            queued: EntitySet::with_capacity(func.block_capacity()),
            visits_left: 0,
            headers: EntitySet::new(),
            has_irreducible_cycle: branches && func.loops().has_irreducible_cycle(),
            doubts_records: false,
            chained: EntitySet::new(),
            blocks_removed: 0,
            calls_for_round: false,
            func,
        }
    }

    /// Queues every block, in the order of the text.
    pub fn begin_round(&mut self) {
        // An irreducible cycle has no marked back edges, and may have become a loop since the last round.
        let order = self.has_irreducible_cycle.then(|| {
            self.func.settle();
            self.func.dominators()
        });
        let func = &*self.func;
        let goes_back = |edge: Edge| match &order {
            Some(order) => order.rank(edge.from) >= order.rank(func.target(edge)),
            None => func.closes_loop(edge),
        };
        self.calls_for_round = self.has_irreducible_cycle;
        self.headers.clear();
        self.chained.clear();
        self.queue.clear();
        for block in func.blocks() {
            self.queue.push_back(block);
            self.queued.insert(block);
            if func.in_edges(block).iter().any(|&edge| goes_back(edge)) {
                self.headers.insert(block);
            }
        }
        self.visits_left = self.queue.len() * VISITS_PER_BLOCK;
    }

    pub fn end_round(&mut self, cx: &mut Context) {
        if self.has_irreducible_cycle {
            self.func.remove_unreachable_blocks();
        }
        cx.count("blocks removed", std::mem::take(&mut self.blocks_removed));
    }

    /// Notes that code was copied or sunk, so that a debug record may name a value which some path to it lacks.
    pub fn doubt_records(&mut self) {
        self.doubts_records = true;
    }

    /// Ends the edits. A variable has no location where only some paths have computed its value.
    pub fn finish(&mut self) {
        let func = &mut *self.func;
        if !self.doubts_records || !func.has_records() {
            return;
        }
        func.settle();
        let dominators = func.dominators();
        let mut stale = Vec::new();
        for at in func.all_insts() {
            let is_missing = |value: &&Value| {
                value.as_inst().is_some_and(|inst| !dominators.dominates(func.block_of(inst), func.block_of(at)))
            };
            for (id, record) in func.records_before(at) {
                if let Some(&value) = record.location.values().iter().find(is_missing) {
                    let (mut record, poison) = (record.clone(), func.module.poison(func.ty(value)));
                    match &mut record.location {
                        DebugLocation::List(values) => values.fill(poison),
                        location => *location = DebugLocation::Value(poison),
                    }
                    stale.push((id, record));
                }
            }
        }
        stale.into_iter().for_each(|(id, record)| func.set_record(id, Some(record)));
    }

    pub fn next_block(&mut self) -> Option<Block> {
        loop {
            let block = self.queue.pop_front()?;
            self.queued.remove(block);
            if self.func.has_block(block) && self.is_entered(block) {
                self.calls_for_round |= self.visits_left == 0;
                self.visits_left = self.visits_left.checked_sub(1)?;
                return Some(block);
            }
        }
    }

    fn is_entered(&self, block: Block) -> bool {
        block == self.func.entry() || self.func.in_edges(block).iter().any(|&edge| !self.func.closes_loop(edge))
    }

    /// Whether the block headed a loop, or was an entry of an irreducible cycle, when the round began.
    pub fn is_header(&self, block: Block) -> bool {
        self.headers.contains(block)
    }

    pub fn revisit(&mut self, block: Block) {
        if self.queued.insert(block) {
            self.queue.push_back(block);
        }
    }

    /// Queues a block that has changed to be visited next, and its predecessors for later.
    pub fn revisit_around(&mut self, block: Block) {
        if self.func.has_block(block) {
            self.revisit_predecessors(block);
            self.queued.insert(block);
            self.queue.push_front(block);
        }
    }

    pub fn revisit_predecessors(&mut self, block: Block) {
        self.calls_for_round |= self.func.in_edges(block).len() > MAX_REVISITED;
        for position in 0..self.func.in_edges(block).len().min(MAX_REVISITED) {
            self.revisit(self.func.in_edges(block)[position].from);
        }
    }

    /// Whether giving `from` a back edge to `header` would make its branch close two loops.
    pub fn closes_other_loop(&self, from: Block, header: Block) -> bool {
        let func = &*self.func;
        func.successor_count(from) > MAX_FAN
            || func.out_edges(from).any(|edge| func.closes_loop(edge) && func.target(edge) != header)
    }

    /// Replaces a terminator, and removes the condition and the blocks that only the old one needed.
    pub fn set_terminator(&mut self, block: Block, terminator: Terminator) {
        let condition = self.func.operands(self.func.terminator(block)).next();
        self.edit_successors(block, |func| func.set_terminator(block, terminator));
        if let Some(condition) = condition {
            self.func.remove_if_dead(self.func.resolve(condition));
        }
    }

    pub fn fold_to_edge(&mut self, edge: Edge) {
        let route = self.func.route(edge);
        self.set_terminator(edge.from, Terminator::Jump(route));
    }

    pub fn redirect(&mut self, edge: Edge, route: Route) {
        let old = self.func.target(edge);
        self.revisit(edge.from);
        self.revisit(route.target());
        self.func.redirect(edge, route);
        self.lose_edges_to([old]);
    }

    /// Runs an edit that may take any successor from the block.
    pub fn edit_successors(&mut self, block: Block, edit: impl FnOnce(&mut Function)) {
        let old: SmallVec<[Block; 4]> = self.func.successors(block).collect();
        edit(self.func);
        self.revisit(block);
        self.lose_edges_to(old);
    }

    /// Follows up the loss of an edge into each of these blocks.
    fn lose_edges_to(&mut self, blocks: impl IntoIterator<Item = Block>) {
        let mut pending: SmallVec<[Block; 8]> = blocks.into_iter().collect();
        pending.reverse();
        while let Some(block) = pending.pop() {
            if !self.func.has_block(block) {
                continue;
            }
            match self.func.in_edges(block).len() {
                0 => {
                    pending.extend(self.func.successors(block));
                    self.func.delete_blocks(&[block]);
                    self.blocks_removed += 1;
                }
                // Only its own loop leads to this header. Cutting it off orphans the rest, and in the end itself.
                _ if self.is_header(block) && self.func.successor_count(block) > 0 && !self.is_entered(block) => {
                    pending.extend(self.func.successors(block));
                    self.func.cut_off_at(self.func.first_inst(block));
                }
                1 => {
                    self.revisit(block);
                    self.revisit_predecessors(block);
                }
                _ => self.revisit(block),
            }
        }
    }
}

/// Whether the block holds nothing but its terminator.
pub fn is_bare(func: &Function, block: Block) -> bool {
    func.first_inst(block) == func.terminator(block)
}

/// The block's edges for a condition that is true, and for one that is false.
pub fn branch_edges(block: Block) -> [Edge; 2] {
    [Edge::new(block, 0), Edge::new(block, 1)]
}
