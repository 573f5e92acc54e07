//! The forest of natural loops. A cycle with several entries is not a loop; it is only noted.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::{Block, DomTree, Edge, EntityRef, Function, PrimaryMap, Value};

id! {
    /// A loop of one [`LoopForest`]. A loop's id is lower than those of the loops inside it.
    #[derive(PartialOrd, Ord)]
    pub struct Loop;
}

struct LoopData {
    header: Block,
    parent: Option<Loop>,
    children: SmallVec<[Loop; 2]>,
    depth: u32,
    /// The range of `LoopForest::blocks` that the loop holds.
    first: u32,
    end: u32,
    holds_irreducible_cycle: bool,
}

#[derive(Clone, Copy)]
struct Membership {
    innermost: Option<Loop>,
    position: u32,
}

const OUTSIDE: Membership = Membership { innermost: None, position: u32::MAX };

/// A snapshot. A block that was added since is in no loop.
#[derive(Default)]
pub struct LoopForest {
    loops: PrimaryMap<Loop, LoopData>,
    outermost: Vec<Loop>,
    /// The blocks that are in loops, ordered so that each loop is one range.
    blocks: Vec<Block>,
    memberships: Vec<Membership>,
    has_irreducible_cycle: bool,
}

/// The [places](LoopForest::place) of a loop's blocks.
#[derive(Clone, Copy)]
pub struct LoopPlaces {
    first: u32,
    /// How many follow the first.
    span: u32,
}

impl LoopPlaces {
    pub const ANYWHERE: Self = Self { first: 0, span: u32::MAX };

    #[inline]
    pub fn contains(self, place: u32) -> bool {
        place.wrapping_sub(self.first) <= self.span
    }
}

impl LoopForest {
    pub(crate) fn compute(func: &Function, dominators: &DomTree) -> Self {
        let mut forest = Self::default();
        let mut side_entries = Vec::new();
        for &block in dominators.reverse_postorder() {
            let mut is_header = false;
            for source in func.predecessors(block) {
                if dominators.dominates(block, source) {
                    is_header = true;
                } else if dominators.is_reachable(source) && dominators.rank(source) > dominators.rank(block) {
                    side_entries.push((source, block));
                }
            }
            if is_header {
                let children = SmallVec::new();
                let (header, holds_irreducible_cycle) = (block, false);
                forest.loops.push(LoopData {
                    header,
                    parent: None,
                    children,
                    depth: 1,
                    first: 0,
                    end: 0,
                    holds_irreducible_cycle,
                });
            }
        }
        forest.has_irreducible_cycle = !side_entries.is_empty();
        if !forest.loops.is_empty() {
            forest.memberships = vec![OUTSIDE; func.block_capacity()];
            forest.find_bodies(func, dominators);
            forest.lay_out(dominators);
        }
        for (source, target) in side_entries {
            let mut holder = forest.enclosing(source).find(|&outer| forest.contains(outer, target));
            while let Some(current) = holder.filter(|&current| !forest.loops[current].holds_irreducible_cycle) {
                forest.loops[current].holds_irreducible_cycle = true;
                holder = forest.parent(current);
            }
        }
        forest
    }

    /// Walks back from the latches, inner loops first, stepping over each loop that has been found.
    fn find_bodies(&mut self, func: &Function, dominators: &DomTree) {
        let mut outermost_so_far: Vec<Loop> = self.loops.keys().collect();
        let mut pending = Vec::new();
        for current in self.loops.keys().rev() {
            let header = self.loops[current].header;
            self.memberships[header.index()].innermost = Some(current);
            pending.extend(func.predecessors(header).filter(|&source| dominators.dominates(header, source)));
            while let Some(mut block) = pending.pop() {
                match self.memberships[block.index()].innermost {
                    None => self.memberships[block.index()].innermost = Some(current),
                    Some(mut inner) => {
                        while outermost_so_far[inner.index()] != inner {
                            let above = outermost_so_far[outermost_so_far[inner.index()].index()];
                            inner = std::mem::replace(&mut outermost_so_far[inner.index()], above);
                        }
                        if inner == current {
                            continue;
                        }
                        (outermost_so_far[inner.index()], self.loops[inner].parent) = (current, Some(current));
                        block = self.loops[inner].header;
                    }
                }
                pending.extend(func.predecessors(block).filter(|&source| dominators.is_reachable(source)));
            }
        }
    }

    fn lay_out(&mut self, dominators: &DomTree) {
        let mut sizes = vec![0; self.loops.len()];
        for innermost in self.memberships.iter().filter_map(|membership| membership.innermost) {
            sizes[innermost.index()] += 1;
        }
        for (id, data) in self.loops.iter().rev() {
            if let Some(parent) = data.parent {
                sizes[parent.index()] += sizes[id.index()];
            }
        }
        for &block in dominators.reverse_postorder() {
            let Some(id) = self.memberships[block.index()].innermost else { continue };
            if self.loops[id].header == block {
                let (first, depth) = match self.loops[id].parent {
                    Some(parent) => {
                        let parent = &mut self.loops[parent];
                        parent.children.push(id);
                        parent.end += sizes[id.index()];
                        (parent.end - sizes[id.index()], parent.depth + 1)
                    }
                    None => {
                        self.outermost.push(id);
                        let first = self.blocks.len();
                        self.blocks.resize(first + sizes[id.index()] as usize, block);
                        (first as u32, 1)
                    }
                };
                let data = &mut self.loops[id];
                (data.first, data.end, data.depth) = (first, first, depth);
            }
            let end = &mut self.loops[id].end;
            (self.blocks[*end as usize], self.memberships[block.index()].position) = (block, *end);
            *end += 1;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.loops.is_empty()
    }

    pub fn len(&self) -> usize {
        self.loops.len()
    }

    /// All loops, in the reverse postorder of their headers, so each comes before those inside it.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        (0..self.loops.len()).map(Loop::new)
    }

    /// All loops, each after those inside it, and otherwise in the order of the program.
    pub fn innermost_first(&self) -> Vec<Loop> {
        let mut order: Vec<Loop> = self.all().collect();
        order.sort_by_key(|&id| (self.loops[id].end, std::cmp::Reverse(self.loops[id].depth)));
        order
    }

    pub fn outermost(&self) -> &[Loop] {
        &self.outermost
    }

    pub fn header(&self, id: Loop) -> Block {
        self.loops[id].header
    }

    pub fn parent(&self, id: Loop) -> Option<Loop> {
        self.loops[id].parent
    }

    pub fn children(&self, id: Loop) -> &[Loop] {
        &self.loops[id].children
    }

    /// One for an outermost loop.
    pub fn depth(&self, id: Loop) -> u32 {
        self.loops[id].depth
    }

    /// The loop's blocks, those of inner loops included: the header first, and definitions before their uses.
    pub fn blocks(&self, id: Loop) -> &[Block] {
        &self.blocks[self.loops[id].first as usize..self.loops[id].end as usize]
    }

    /// The loop's blocks that are in no inner loop. Takes no time for the blocks that it skips.
    pub fn own_blocks(&self, id: Loop) -> impl Iterator<Item = Block> {
        let (mut position, end) = (self.loops[id].first, self.loops[id].end);
        std::iter::from_fn(move || {
            while position < end {
                let block = self.blocks[position as usize];
                match self.innermost(block) {
                    Some(inner) if inner != id => position = self.loops[inner].end,
                    _ => {
                        position += 1;
                        return Some(block);
                    }
                }
            }
            None
        })
    }

    #[inline]
    fn membership(&self, block: Block) -> Membership {
        self.memberships.get(block.index()).copied().unwrap_or(OUTSIDE)
    }

    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.membership(block).innermost
    }

    /// The loops around a block, innermost first.
    pub fn enclosing(&self, block: Block) -> impl Iterator<Item = Loop> {
        std::iter::successors(self.innermost(block), |&id| self.parent(id))
    }

    /// The loop whose header this is.
    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.innermost(block).filter(|&id| self.header(id) == block)
    }

    #[inline]
    pub fn contains(&self, id: Loop, block: Block) -> bool {
        (self.loops[id].first..self.loops[id].end).contains(&self.place(block))
    }

    /// Where a block stands in an order in which each loop's blocks are consecutive.
    #[inline]
    pub fn place(&self, block: Block) -> u32 {
        self.membership(block).position
    }

    #[inline]
    pub fn places(&self, id: Loop) -> LoopPlaces {
        LoopPlaces { first: self.loops[id].first, span: self.loops[id].end - self.loops[id].first - 1 }
    }

    /// Whether `inner` is `outer` or lies inside it.
    pub fn contains_loop(&self, outer: Loop, inner: Loop) -> bool {
        self.contains(outer, self.header(inner))
    }

    /// Whether the value is computed outside the loop.
    #[inline]
    pub fn is_invariant(&self, func: &Function, id: Loop, value: Value) -> bool {
        value.as_inst().is_none_or(|inst| !self.contains(id, func.block_of(inst)))
    }

    /// Whether the function has a cycle with several entries.
    pub fn has_irreducible_cycle(&self) -> bool {
        self.has_irreducible_cycle
    }

    /// Whether such a cycle lies inside this loop, where it may run for ever.
    pub fn holds_irreducible_cycle(&self, id: Loop) -> bool {
        self.loops[id].holds_irreducible_cycle
    }

    pub fn back_edges(&self, func: &Function, id: Loop) -> impl Iterator<Item = Edge> {
        func.in_edges(self.header(id)).iter().copied().filter(move |edge| self.contains(id, edge.from))
    }

    pub fn entry_edges(&self, func: &Function, id: Loop) -> impl Iterator<Item = Edge> {
        func.in_edges(self.header(id)).iter().copied().filter(move |edge| !self.contains(id, edge.from))
    }

    /// The blocks that back edges leave from, each once.
    pub fn latches(&self, func: &Function, id: Loop) -> Vec<Block> {
        unique(self.back_edges(func, id).map(|edge| edge.from))
    }

    /// The loop's back edge, if it has only one.
    pub fn back_edge(&self, func: &Function, id: Loop) -> Option<Edge> {
        only(self.back_edges(func, id))
    }

    /// The block that does nothing after its body but enter the loop, if all entries come through one.
    pub fn preheader(&self, func: &Function, id: Loop) -> Option<Block> {
        only(self.entry_edges(func, id)).map(|edge| edge.from).filter(|&block| func.jump_target(block).is_some())
    }

    /// Every edge that leaves the loop. Two edges to one block are two exit edges.
    pub fn exit_edges(&self, func: &Function, id: Loop) -> impl Iterator<Item = Edge> {
        let edges = self.blocks(id).iter().flat_map(|&block| func.out_edges(block));
        edges.filter(move |&edge| !self.contains(id, func.target(edge)))
    }

    /// The blocks of the loop that have an exit edge, each once.
    pub fn exiting_blocks(&self, func: &Function, id: Loop) -> impl Iterator<Item = Block> {
        self.blocks(id).iter().copied().filter(move |&block| self.is_exiting(func, id, block))
    }

    pub fn is_exiting(&self, func: &Function, id: Loop, block: Block) -> bool {
        func.successors(block).any(|next| !self.contains(id, next))
    }

    /// The target of each exit edge, with repeats.
    pub fn exit_blocks(&self, func: &Function, id: Loop) -> impl Iterator<Item = Block> {
        self.exit_edges(func, id).map(|edge| func.target(edge))
    }

    pub fn unique_exit_blocks(&self, func: &Function, id: Loop) -> Vec<Block> {
        unique(self.exit_blocks(func, id))
    }
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

fn unique(blocks: impl Iterator<Item = Block>) -> Vec<Block> {
    const SHORT: usize = 16;
    let (mut list, mut later) = (Vec::new(), FxHashSet::default());
    for block in blocks {
        if !list.iter().take(SHORT).any(|&seen| seen == block) && (list.len() < SHORT || later.insert(block)) {
            list.push(block);
        }
    }
    list
}
