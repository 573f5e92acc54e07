//! `adce`: takes everything to be dead until an effect is found to depend on it, and so removes dead cycles and
//! branches.
//!
//! ```text
//! entry:  br c, then, join                      =>  entry:  br join
//! then:   x = a + b; br join
//! join:   unused = phi [x, then], [0, entry]        join:   ret
//!         ret
//! ```
//!
//! An instruction is live if it has an effect or a live one uses it. A block is live if it holds a live instruction or
//! gives a live phi its value. A branch is live if its ways lead to different next live blocks, which is control
//! dependence; any other branch may take whichever way it likes.
//!
//! Both ends of every edge that closes a cycle are live from the start. So no loop is removed or changes its shape,
//! one that runs for ever still does, and what lies between live blocks has no cycle. That is why one sweep against
//! the flow finds each block's next live one, with no need for a tree of post-dominators.

use backedge_ir::{Block, DomTree, Edge, EntitySet, Function, Inst, Op, SecondaryMap, Value};

use crate::context::Context;

pub const OPTIONS: &[&str] = &[];

/// How many sweeps are made before all branches are kept. A sweep calls for another only where a condition that it
/// makes live depends on a later part of a loop.
const SWEEP_BUDGET: usize = 8;

pub fn run(func: &mut Function, cx: &mut Context) {
    let dominators = func.dominators();
    let mut liveness = Liveness::of_effects(func, &dominators);
    let dead_branches = (0..SWEEP_BUDGET).find_map(|_| liveness.sweep(func, &dominators)).unwrap_or_else(|| {
        let at = func.terminator(func.entry());
        cx.missed(func, at, "TooManySweeps", || {
            "kept all branches: their conditions depend on each other too deeply".into()
        });
        func.blocks().for_each(|block| liveness.mark(func, func.terminator(block)));
        Vec::new()
    });
    let is_dead = |&inst: &Inst| !liveness.insts.contains(inst) && !func.op(inst).is_terminator();
    let mut dead: Vec<Inst> = func.all_insts().filter(is_dead).collect();
    cx.count("instructions removed", dead.len());
    cx.count("branches removed", dead_branches.len());
    for &edge in &dead_branches {
        cx.passed(func, func.terminator(edge.from), "DeadBranch", || {
            "removed a branch that no effect depends on".into()
        });
        func.fold_to_edge(edge);
    }
    dead.retain(|&inst| func.has_inst(inst));
    func.remove_all(&dead);
    if !dead_branches.is_empty() {
        func.remove_unreachable_blocks();
    }
}

struct Liveness {
    insts: EntitySet<Inst>,
    blocks: EntitySet<Block>,
    /// The blocks that have a live phi.
    joins: EntitySet<Block>,
    pending: Vec<Inst>,
}

impl Liveness {
    fn of_effects(func: &Function, dominators: &DomTree) -> Self {
        let mut liveness = Self {
            insts: EntitySet::with_capacity(func.inst_capacity()),
            blocks: EntitySet::with_capacity(func.block_capacity()),
            joins: EntitySet::with_capacity(func.block_capacity()),
            pending: Vec::with_capacity(32),
        };
        for block in func.blocks() {
            for target in func.successors(block).filter(|&it| dominators.rank(it) <= dominators.rank(block)) {
                liveness.blocks.insert(target);
                liveness.mark(func, func.terminator(block));
            }
            for inst in func.insts(block).filter(|&it| !func.op(it).is_plain_branch() && !func.is_removable(it)) {
                liveness.mark(func, inst);
            }
        }
        liveness
    }

    fn mark(&mut self, func: &Function, inst: Inst) {
        self.pending.extend(self.insts.insert(inst).then_some(inst));
        while let Some(inst) = self.pending.pop() {
            let block = func.block_of(inst);
            self.blocks.insert(block);
            if matches!(func.op(inst), Op::Phi) && self.joins.insert(block) {
                func.predecessors(block).for_each(|source| _ = self.blocks.insert(source));
            }
            self.pending.extend(func.operands(inst).filter_map(Value::as_inst).filter(|&it| self.insts.insert(it)));
        }
    }

    /// Marks the branches that live blocks depend on. Returns the edge to keep of each dead one, or `None` if a block
    /// came alive after the sweep had passed it.
    fn sweep(&mut self, func: &Function, dominators: &DomTree) -> Option<Vec<Edge>> {
        // For each block that was dead when it was passed, the live block that all its ways lead to.
        let mut leads_to: SecondaryMap<Block, Option<Block>> = func.block_table();
        let (mut passed_dead, mut dead_branches) = (Vec::new(), Vec::new());
        for &block in dominators.reverse_postorder().iter().rev() {
            let end = func.terminator(block);
            if self.insts.contains(end) {
                continue;
            }
            let mut goals = func.successors(block).map(|next| leads_to[next].unwrap_or(next));
            let Some(goal) = goals.next().filter(|&first| goals.all(|other| other == first)) else {
                self.mark(func, end);
                continue;
            };
            if func.op(end) != Op::Jump {
                let direct = func.out_edges(block).find(|&edge| func.target(edge) == goal);
                dead_branches.push(direct.unwrap_or(Edge::new(block, 0)));
            }
            if !self.blocks.contains(block) {
                leads_to[block] = Some(goal);
                passed_dead.push(block);
            }
        }
        passed_dead.iter().all(|&block| !self.blocks.contains(block)).then_some(dead_branches)
    }
}
