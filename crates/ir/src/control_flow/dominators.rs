//! The dominator tree, by Lengauer and Tarjan's simple algorithm, with a reverse postorder of the blocks.

use crate::{Block, Edge, EntityRef, Function};

const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Node {
    parent: Option<Block>,
    /// The place in `reverse_postorder`, or `NONE` for a block that cannot be reached.
    rank: u32,
    /// The range of `preorder` that this block dominates.
    first: u32,
    end: u32,
    depth: u32,
}

const UNREACHABLE: Node = Node { parent: None, rank: NONE, first: NONE, end: 0, depth: 0 };

/// A snapshot. A block that was added since counts as unreachable, and is neither dominated nor a dominator.
pub struct DomTree {
    nodes: Vec<Node>,
    reverse_postorder: Vec<Block>,
    preorder: Vec<Block>,
}

impl DomTree {
    pub(crate) fn compute(func: &Function) -> Self {
        let entry = func.entry();
        if func.successor_count(entry) == 0 {
            let mut nodes = vec![UNREACHABLE; func.block_capacity()];
            nodes[entry.index()] = Node { parent: None, rank: 0, first: 0, end: 1, depth: 0 };
            return Self { nodes, reverse_postorder: vec![entry], preorder: vec![entry] };
        }
        let search = DepthFirstSearch::run(func);
        let dominators = search.immediate_dominators(func);
        let mut reverse_postorder = search.postorder;
        reverse_postorder.reverse();

        let mut nodes = vec![UNREACHABLE; func.block_capacity()];
        let mut sizes = vec![1; search.blocks.len()];
        for number in (1..search.blocks.len()).rev() {
            sizes[dominators[number] as usize] += sizes[number];
        }
        // Taking blocks in reverse postorder puts each after its dominator, and siblings in that order too.
        let mut preorder = vec![func.entry(); reverse_postorder.len()];
        for (rank, &block) in reverse_postorder.iter().enumerate() {
            let number = search.numbers[block.index()] as usize;
            let parent = (number > 0).then(|| search.blocks[dominators[number] as usize]);
            let (first, depth) = parent.map_or((0, 0), |parent| {
                let parent = &mut nodes[parent.index()];
                parent.end += sizes[number];
                (parent.end - sizes[number], parent.depth + 1)
            });
            nodes[block.index()] = Node { parent, rank: rank as u32, first, end: first + 1, depth };
            preorder[first as usize] = block;
        }
        Self { nodes, reverse_postorder, preorder }
    }

    #[inline]
    fn node(&self, block: Block) -> &Node {
        self.nodes.get(block.index()).unwrap_or(&UNREACHABLE)
    }

    /// The reachable blocks, each before its successors except along edges that close cycles.
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.reverse_postorder
    }

    /// The reachable blocks, each directly followed by all that it dominates. Siblings are in reverse postorder.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// The block's place in [`reverse_postorder`](Self::reverse_postorder); the greatest number if it has none.
    #[inline]
    pub fn rank(&self, block: Block) -> u32 {
        self.node(block).rank
    }

    /// The block's place in [`preorder`](Self::preorder).
    #[inline]
    pub fn preorder_index(&self, block: Block) -> u32 {
        self.node(block).first
    }

    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.rank(block) != NONE
    }

    /// The immediate dominator.
    #[inline]
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.node(block).parent
    }

    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.node(block).depth
    }

    /// The block and then its dominators, nearest first.
    pub fn ancestors(&self, block: Block) -> impl Iterator<Item = Block> {
        std::iter::successors(Some(block), |&block| self.parent(block))
    }

    pub fn children(&self, block: Block) -> impl Iterator<Item = Block> {
        let node = self.node(block);
        let at = move |index: u32| (index < node.end).then(|| self.preorder[index as usize]);
        std::iter::successors(at(node.first.saturating_add(1)), move |&child| at(self.node(child).end))
    }

    /// All that the block dominates, itself first.
    pub fn subtree(&self, block: Block) -> &[Block] {
        let node = self.node(block);
        self.preorder.get(node.first as usize..node.end as usize).unwrap_or_default()
    }

    /// Whether every path to `block` passes `dominator`. A block dominates itself.
    #[inline]
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let node = self.node(dominator);
        (node.first..node.end).contains(&self.node(block).first)
    }

    #[inline]
    pub fn strictly_dominates(&self, dominator: Block, block: Block) -> bool {
        dominator != block && self.dominates(dominator, block)
    }

    /// Whether every path to `block` takes this edge.
    pub fn edge_dominates(&self, func: &Function, edge: Edge, block: Block) -> bool {
        let target = func.target(edge);
        let enters_only_after = |other: &Edge| self.dominates(target, other.from) || !self.is_reachable(other.from);
        self.dominates(target, block)
            && func.in_edges(target).iter().all(|other| *other == edge || enters_only_after(other))
    }
}

struct DepthFirstSearch {
    /// The blocks in the order that they were first seen, which numbers them.
    blocks: Vec<Block>,
    numbers: Vec<u32>,
    parents: Vec<u32>,
    postorder: Vec<Block>,
}

impl DepthFirstSearch {
    fn run(func: &Function) -> Self {
        let capacity = func.block_capacity();
        let mut search = Self {
            blocks: Vec::with_capacity(capacity),
            numbers: vec![NONE; capacity],
            parents: Vec::with_capacity(capacity),
            postorder: Vec::with_capacity(capacity),
        };
        search.visit(func.entry(), 0);
        // Successors are taken last first, so that the reverse postorder follows the text where it can.
        let mut stack = Vec::with_capacity(capacity.min(64));
        stack.push((func.entry(), func.successors(func.entry())));
        while let Some((block, successors)) = stack.last_mut() {
            match successors.rfind(|next| search.numbers[next.index()] == NONE) {
                Some(next) => {
                    search.visit(next, search.numbers[block.index()]);
                    stack.push((next, func.successors(next)));
                }
                None => {
                    search.postorder.push(*block);
                    stack.pop();
                }
            }
        }
        search
    }

    fn visit(&mut self, block: Block, parent: u32) {
        self.numbers[block.index()] = self.blocks.len() as u32;
        self.blocks.push(block);
        self.parents.push(parent);
    }

    /// The number of each block's immediate dominator.
    fn immediate_dominators(&self, func: &Function) -> Vec<u32> {
        let count = self.blocks.len();
        let vertex = |number| Vertex { semi: number, best: number, ancestor: NONE, bucket: NONE, next_in_bucket: NONE };
        let mut forest = Forest { vertices: (0..count as u32).map(vertex).collect(), path: Vec::new() };
        let mut dominators = vec![0; count];
        for number in (1..count).rev() {
            let parent = self.parents[number];
            let mut semi = parent;
            for source in func.predecessors(self.blocks[number]).map(|block| self.numbers[block.index()]) {
                if source <= number as u32 {
                    semi = semi.min(source);
                } else if source != NONE {
                    let best = forest.evaluate(source);
                    semi = semi.min(forest.vertices[best].semi);
                }
            }
            (forest.vertices[number].semi, forest.vertices[number].ancestor) = (semi, parent);
            if semi == parent {
                dominators[number] = parent;
            } else {
                let bucket = &mut forest.vertices[semi as usize].bucket;
                forest.vertices[number].next_in_bucket = std::mem::replace(bucket, number as u32);
            }

            let mut waiting = std::mem::replace(&mut forest.vertices[parent as usize].bucket, NONE);
            while waiting != NONE {
                let best = forest.evaluate(waiting);
                dominators[waiting as usize] = if forest.vertices[best].semi < parent { best as u32 } else { parent };
                waiting = forest.vertices[waiting as usize].next_in_bucket;
            }
        }
        for number in 1..count {
            if dominators[number] != forest.vertices[number].semi {
                dominators[number] = dominators[dominators[number] as usize];
            }
        }
        dominators
    }
}

#[derive(Clone, Copy)]
struct Vertex {
    semi: u32,
    /// The vertex with the least semidominator on the path up to `ancestor`.
    best: u32,
    ancestor: u32,
    bucket: u32,
    next_in_bucket: u32,
}

struct Forest {
    vertices: Vec<Vertex>,
    path: Vec<usize>,
}

impl Forest {
    /// The vertex with the least semidominator between `start` and the root of its tree, compressing the path.
    fn evaluate(&mut self, start: u32) -> usize {
        let vertices = &mut self.vertices;
        let mut current = start as usize;
        while vertices[current].ancestor != NONE && vertices[vertices[current].ancestor as usize].ancestor != NONE {
            self.path.push(current);
            current = vertices[current].ancestor as usize;
        }
        while let Some(below) = self.path.pop() {
            let above = vertices[vertices[below].ancestor as usize];
            if vertices[above.best as usize].semi < vertices[vertices[below].best as usize].semi {
                vertices[below].best = above.best;
            }
            vertices[below].ancestor = above.ancestor;
        }
        vertices[start as usize].best as usize
    }
}
