//! Things that each hold in the blocks that some block dominates.

use backedge_ir::{Block, DomTree};
use smallvec::SmallVec;

/// How many entries are tried. They seldom nest, so the nearest nearly always decides.
const LOOKUP_BUDGET: usize = 4;

/// In the preorder of their blocks.
#[derive(Clone)]
pub struct Scoped<T>(SmallVec<[(Block, T); 1]>);

impl<T> Default for Scoped<T> {
    fn default() -> Self {
        Self(SmallVec::new())
    }
}

impl<T: Copy> Scoped<T> {
    pub fn insert(&mut self, dominators: &DomTree, block: Block, item: T) {
        self.0.insert(self.end_of(dominators, block), (block, item));
    }

    /// What holds in `block`, nearest first.
    #[inline]
    pub fn at(&self, dominators: &DomTree, block: Block) -> impl Iterator<Item = T> {
        let nearest = self.0[..self.end_of(dominators, block)].iter().rev().take(LOOKUP_BUDGET);
        nearest.filter(move |entry| dominators.dominates(entry.0, block)).map(|entry| entry.1)
    }

    #[inline]
    fn end_of(&self, dominators: &DomTree, block: Block) -> usize {
        let is_before = |entry: &(Block, T)| dominators.preorder_index(entry.0) <= dominators.preorder_index(block);
        if self.0.last().is_none_or(is_before) { self.0.len() } else { self.0.partition_point(is_before) }
    }
}
