//! Copies of single iterations of a loop.

use backedge_ir::{Block, CodeCopy, Edge, Function, Inst, Loop, LoopForest, NewBlock, Route, Terminator, Value};

use crate::context::Obstacle;

/// A loop with a preheader and one back edge, taken down before any edit.
pub struct SimpleLoop {
    pub header: Block,
    pub entry: Edge,
    pub back: Edge,
    pub blocks: Vec<Block>,
    pub phis: Vec<Inst>,
    /// The number of instructions, apart from the header's phis.
    pub size: u64,
    pub is_convergent: bool,
}

/// A copy of the loop's body whose back edge still leads to the loop's own header.
pub struct Iteration {
    pub entry: NewBlock,
    pub back: Edge,
    pub copy: CodeCopy,
}

impl Iteration {
    /// The copy of an edge of the loop.
    pub fn edge(&self, original: Edge) -> Edge {
        Edge::new(self.copy.block(original.from), original.index())
    }
}

impl SimpleLoop {
    pub fn of(func: &Function, loops: &LoopForest, id: Loop) -> Result<Self, Obstacle> {
        let (header, blocks) = (loops.header(id), loops.blocks(id));
        if let Some(obstacle) = func.copy_obstacle(blocks) {
            return Err(obstacle.into());
        }
        let ends = loops.preheader(func, id).zip(loops.back_edge(func, id));
        let (preheader, back) = ends.filter(|&(_, back)| func.can_redirect(back)).ok_or(Obstacle::NotInSimpleForm)?;
        if func.successors(back.from).any(|next| next != header && loops.contains(id, next)) {
            return Err(Obstacle::IrreducibleCycle);
        }
        let (phis, insts) = (func.phi_list(header).to_vec(), || blocks.iter().flat_map(|&block| func.insts(block)));
        Ok(Self {
            header,
            entry: Edge::new(preheader, 0),
            back,
            blocks: blocks.to_vec(),
            size: (insts().count() - phis.len()) as u64,
            is_convergent: insts().any(|inst| func.is_convergent(inst)),
            phis,
        })
    }

    /// What the header's phis get along an edge into it.
    pub fn values_on(&self, func: &Function, edge: Edge) -> Vec<Value> {
        self.phis.iter().map(|&phi| func.phi_value(phi, edge)).collect()
    }

    /// Gives a block that has no edges in yet a phi for each of the header's, ahead of those that it has.
    pub fn copy_phis(&self, func: &mut Function, block: Block, suffix: &'static str) -> Vec<Value> {
        let twin = |&phi: &Inst| {
            let twin = func.insert_phi(block, func.ty(phi), &[]);
            func.name_after(twin, phi, suffix);
            twin.into()
        };
        let mut twins: Vec<Value> = self.phis.iter().rev().map(twin).collect();
        twins.reverse();
        twins
    }

    /// Adds a copy of the body in which the header's phis have these values, and writes it after `after`.
    pub fn copy_iteration(&self, func: &mut Function, values: &[Value], after: Block) -> Iteration {
        assert!(func.phis(self.header).eq(self.phis.iter().copied()), "the loop has changed since it was taken down");
        let mut copy = CodeCopy::default();
        self.phis.iter().zip(values).for_each(|(&phi, &value)| copy.values.insert(phi, value));
        let entry = func.copy_region(&self.blocks, self.back.from, after, &mut copy);
        let latch = copy.block(self.back.from);
        Iteration { entry, back: self.copy_latch_branch(func, latch, &mut copy), copy }
    }

    /// Ends `latch` as the loop's own latch ends, and returns its edge to the loop's header.
    pub fn copy_latch_branch(&self, func: &mut Function, latch: Block, copy: &mut CodeCopy) -> Edge {
        let edges = func.out_edges(self.back.from);
        let routes: Vec<Route> =
            edges.map(|edge| func.route(edge).map_values(|value| copy.values.get(value))).collect();
        func.copy_terminator(self.back.from, latch, &routes, &mut copy.values);
        func.rename_scopes(func.terminator(latch), copy);
        Edge::new(latch, self.back.index())
    }

    /// Adds `count` iterations, each entered from the back edge of the one before, and the first with `values`.
    pub fn chain(&self, func: &mut Function, values: &[Value], count: u64, mut after: Block) -> Vec<Iteration> {
        let mut iterations: Vec<Iteration> = Vec::new();
        for _ in 0..count {
            let previous = iterations.last().map(|last| last.back);
            let carried = previous.map(|back| self.values_on(func, back));
            let iteration = self.copy_iteration(func, carried.as_deref().unwrap_or(values), after);
            if let Some(back) = previous {
                func.redirect(back, iteration.entry.route(&[]));
            }
            after = iteration.copy.block(self.blocks[self.blocks.len() - 1]);
            iterations.push(iteration);
        }
        iterations
    }
}

/// Makes a branch take this edge always. Its condition is left for later, since more copies may yet use its operands.
pub fn take_always(func: &mut Function, edge: Edge) {
    let route = func.route(edge);
    func.set_terminator(edge.from, Terminator::Jump(route));
}

/// The other edge of a two-way branch.
pub fn other_edge(edge: Edge) -> Edge {
    Edge::new(edge.from, 1 - edge.index())
}
