//! `gvn`: replaces a value with an equal one that is already available.
//!
//! Blocks are visited along the dominator tree, each after the blocks that lead to it. An instruction gives way to what
//! it simplifies to, to a dominating instruction with the same operands (`expressions`), or, if it is a load, to what
//! the memory is known to hold (`loads`). Branches and assumptions add `equalities`. A value that is available on
//! all ways into its block but one is computed on that one too, and becomes a phi (`partial`); no path gets longer.
//!
//! Whatever stands in for an instruction keeps only the facts that hold for the users of both. It is pessimistic about
//! cycles: two phis of a loop are equal only if their operands already are.

mod bytes;
mod equalities;
mod expressions;
mod loads;
mod partial;
mod scoped;
mod search;

use std::cell::OnceCell;
use std::sync::Arc;

use backedge_analysis::memory::{AliasAnalysis, MemorySsa};
use backedge_analysis::safety::is_quiet;
use backedge_ir::{Block, DomTree, Edge, EntitySet, Function, Inst, Intrinsic, LoopForest, Op, Value};
use equalities::Equalities;
use expressions::Expressions;
use search::Searcher;

use crate::context::Context;
use crate::utils::dead_code::remove_dead_code;

pub const OPTIONS: &[&str] = &["pre", "load-pre", "split-backedge-load-pre", "memdep", "memoryssa"];

/// How often the function is gone through. It is gone through again only if a branch or a loop's phi has folded.
const ROUND_BUDGET: usize = 4;

/// One round over the function. Its analyses date from its start: edges are only removed or split, which leaves them
/// true.
struct Numbering<'a, 'm, 'c> {
    func: &'a mut Function<'m>,
    cx: &'a mut Context<'c>,
    dominators: Arc<DomTree>,
    loops: Arc<LoopForest>,
    aliases: AliasAnalysis,
    memory: OnceCell<MemorySsa>,
    expressions: Expressions,
    equalities: Equalities,
    searcher: Searcher,
    /// The instructions that are guaranteed to execute once their block is entered.
    anticipated: EntitySet<Inst>,
    finished: EntitySet<Block>,
    inserts_loads: bool,
    splits_back_edges: bool,
    has_folded_branch: bool,
}

pub fn run(func: &mut Function, cx: &mut Context) {
    for round in 1..=ROUND_BUDGET {
        cx.count("blocks merged", merge_blocks(func));
        let mut numbering = Numbering::new(func, cx);
        let has_more = numbering.visit_all() && round < ROUND_BUDGET;
        if !has_more && numbering.cx.flag("pre").unwrap_or(true) {
            numbering.remove_partial_redundancies();
        }
        if numbering.has_folded_branch {
            func.remove_unreachable_blocks();
        }
        if !has_more {
            break;
        }
        func.settle();
    }
    remove_dead_code(func);
}

fn merge_blocks(func: &mut Function) -> usize {
    if !func.blocks().any(|block| func.can_merge_into_predecessor(block)) {
        return 0;
    }
    let mut merged = 0;
    for &block in func.dominators().reverse_postorder() {
        if func.can_merge_into_predecessor(block) {
            func.merge_into_predecessor(block);
            merged += 1;
        }
    }
    merged
}

impl<'a, 'm, 'c> Numbering<'a, 'm, 'c> {
    fn new(func: &'a mut Function<'m>, cx: &'a mut Context<'c>) -> Self {
        Self {
            dominators: func.dominators(),
            loops: func.loops(),
            aliases: AliasAnalysis::new(func),
            memory: OnceCell::new(),
            expressions: Expressions::new(func),
            equalities: Equalities::new(func),
            searcher: Searcher::new(func),
            anticipated: EntitySet::with_capacity(func.inst_capacity()),
            finished: EntitySet::with_capacity(func.block_capacity()),
            inserts_loads: cx.flag("pre").unwrap_or(true) && cx.flag("load-pre").unwrap_or(true),
            splits_back_edges: cx.flag("split-backedge-load-pre").unwrap_or(false),
            has_folded_branch: false,
            func,
            cx,
        }
    }

    /// Returns whether another round may find more.
    fn visit_all(&mut self) -> bool {
        let dominators = self.dominators.clone();
        for &block in dominators.preorder() {
            let is_back_edge = |&edge: &Edge| dominators.dominates(block, self.origin(edge.from));
            let mut entries = self.func.in_edges(block).iter().copied().filter(|edge| !is_back_edge(edge));
            match (entries.next(), entries.next()) {
                (None, _) if block != self.func.entry() => {
                    self.func.cut_off_at(self.func.first_non_phi(block));
                    continue;
                }
                (Some(edge), None) => self.learn_from_edge(edge),
                _ => {}
            }
            self.visit_block(block);
            self.finished.insert(block);
        }
        // Only now are the operands that come along back edges final.
        let mut has_folded_phi = false;
        for id in self.loops.all() {
            for phi in self.func.phi_list(self.loops.header(id)) {
                has_folded_phi |= self.visit_phi(phi);
            }
        }
        has_folded_phi || self.has_folded_branch
    }

    fn visit_block(&mut self, block: Block) {
        let (mut next, mut is_anticipated) = (Some(self.func.first_inst(block)), true);
        while let Some(inst) = next {
            next = self.func.next(inst);
            if matches!(self.func.op(inst), Op::Phi) {
                self.visit_phi(inst);
                continue;
            }
            if is_anticipated {
                self.anticipated.insert(inst);
                is_anticipated = is_quiet(self.func, inst);
            }
            self.substitute_operands(inst);
            self.aliases.forget(inst);
            match self.func.op(inst) {
                Op::Branch | Op::Switch => self.fold_branch(inst),
                op if op.is_terminator() || op.is_exception_pad() => {}
                Op::Load(access) if access.is_unordered() => self.visit_load(inst),
                Op::Call(_) if self.func.intrinsic(inst) == Some(Intrinsic::Assume) => {
                    self.learn_condition(block, self.func.operand(inst, 0), true);
                }
                _ => _ = self.simplify(inst) || self.number(inst),
            }
        }
    }

    /// Returns whether the phi has been replaced.
    fn visit_phi(&mut self, phi: Inst) -> bool {
        self.simplify(phi)
            || self.drop_undefined_inputs(phi)
            || self.number(phi)
            || (self.substitute_incoming(phi) && self.simplify(phi))
    }

    fn simplify(&mut self, inst: Inst) -> bool {
        let Some(value) = self.cx.progress.simplify(self.func, inst).filter(|_| self.func.is_removable(inst)) else {
            return false;
        };
        self.cx.count("instructions simplified", 1);
        self.func.replace(inst, value);
        true
    }

    /// Replaces a phi of poison and one other value, if that value dominates it.
    fn drop_undefined_inputs(&mut self, phi: Inst) -> bool {
        let func = &*self.func;
        let only = func.only_value(phi, Value::is_poison).and_then(Value::as_inst);
        let dominates = |&inst: &Inst| {
            !func.op(inst).is_terminator()
                && self.dominators.strictly_dominates(func.block_of(inst), func.block_of(phi))
        };
        only.filter(dominates).map(|value| self.func.replace(phi, value)).is_some()
    }

    fn fold_branch(&mut self, end: Inst) {
        let Some(edge) = self.func.edge_taken_for(self.func.block_of(end), self.func.operand(end, 0)) else { return };
        self.cx.count("branches folded", 1);
        self.func.fold_to_edge(edge);
        self.has_folded_branch = true;
    }

    /// The block itself or, for one that this round has put on an edge, the block that the edge left.
    fn origin(&self, mut block: Block) -> Block {
        while !self.dominators.is_reachable(block)
            && let Some(edge) = self.func.single_in_edge(block).filter(|edge| edge.from < block)
        {
            block = edge.from;
        }
        block
    }
}
