//! Dominance frontiers: where the values that two paths bring can first meet.

use backedge_ir::{Block, DomTree, Function, SecondaryMap};
use smallvec::SmallVec;

pub struct Frontiers {
    of: SecondaryMap<Block, SmallVec<[Block; 2]>>,
    /// The number of the last query whose answer held each block.
    reached_in: SecondaryMap<Block, u32>,
    queries: u32,
}

impl Frontiers {
    pub fn new(func: &Function, dominators: &DomTree) -> Self {
        let mut of: SecondaryMap<Block, SmallVec<[Block; 2]>> = func.block_table();
        for &join in dominators.reverse_postorder().iter().filter(|&&block| func.in_edges(block).len() > 1) {
            for source in func.predecessors(join) {
                for block in dominators.ancestors(source).take_while(|&block| Some(block) != dominators.parent(join)) {
                    if of[block].last() == Some(&join) {
                        break;
                    }
                    of[block].push(join);
                }
            }
        }
        Self { of, reached_in: func.block_table(), queries: 0 }
    }

    /// The frontier of these blocks, and of its own blocks in turn.
    pub fn iterated(&mut self, blocks: impl Iterator<Item = Block>) -> Vec<Block> {
        self.queries += 1;
        let (mut joins, mut pending): (Vec<Block>, SmallVec<[Block; 16]>) = (Vec::new(), blocks.collect());
        while let Some(block) = pending.pop() {
            for &join in &self.of[block] {
                if std::mem::replace(&mut self.reached_in[join], self.queries) != self.queries {
                    joins.push(join);
                    pending.push(join);
                }
            }
        }
        joins
    }
}
