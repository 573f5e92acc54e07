//! Scalar evolution: integers and pointers as expressions in the iterations of loops, and how often loops run.
//!
//! An expression is total: its arithmetic wraps, and a leaf that is poison stands for some fixed number. A value equals
//! its expression *unless the value is poison*. That lets `sext (add nsw a, b)` be `sext a + sext b` with no flag on
//! the sum, so one instruction's `nsw` cannot leak to another that shares the expression. Only recurrences have flags,
//! and those are true of every run without undefined behaviour.
//!
//! Integers and indices of up to 64 bits are covered. Wider ones and vectors have no expression.

mod algebra;
mod bounds;
mod casts;
mod comparison_count;
mod expression;
mod guards;
mod predicates;
mod recurrences;
mod simulation;
mod summary;
#[cfg(test)]
mod tests;
mod translate;
mod trip_count;
mod undef;

use std::sync::Arc;

use backedge_ir::{Block, DomTree, Function, Inst, Loop, LoopForest, PrimaryMap, SecondaryMap, Value};
pub use expression::{Expr, Extremum, NoWrap, Node, Operands, Recurrence};
use hashbrown::HashTable;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
pub use trip_count::{Count, Exit};

pub use crate::ranges::{Bounds, Interval, Sign};

/// How deeply questions about values, ranges, guards and counts may nest. Past it the answer is "unknown".
const DEPTH_BUDGET: u32 = 48;

/// What has been worked out about one function. It is filled on demand, most precisely in the order of the program.
///
/// It holds snapshots of dominators and loops. Instructions may be added and replaced between questions. Once control
/// flow has changed, ask only about loops whose blocks are as they were, or start anew.
pub struct ScalarEvolution {
    dominators: Arc<DomTree>,
    loops: Arc<LoopForest>,
    summaries: SecondaryMap<Loop, summary::Summary>,

    expressions: PrimaryMap<Expr, expression::ExprData>,
    interned: HashTable<(u64, Expr)>,
    of_inst: SecondaryMap<Inst, Option<Expr>>,
    extended: FxHashMap<(Value, Sign, u32), Expr>,

    guards: Vec<guards::Guard>,
    guards_of: SecondaryMap<Block, Option<guards::Guards>>,
    counts: SecondaryMap<Loop, Option<trip_count::LoopCount>>,
    /// The expressions whose bounds are cached, oldest first.
    bounded: Vec<Expr>,
    /// Bounds under guards, each with what `findings` was then.
    guarded: IndexMap<(Expr, u32, bool), (Bounds, u32), FxBuildHasher>,
    /// Rises whenever a count or a recurrence has been worked out, which may tighten any bounds.
    findings: u32,
    depth: u32,
}

impl ScalarEvolution {
    /// Takes one scan of the code in loops. A loop's `mustprogress` is seen only if hints have been lifted.
    pub fn new(func: &Function) -> Self {
        let loops = func.loops();
        Self {
            dominators: func.dominators(),
            summaries: summary::summarize(func, &loops),
            loops,
            expressions: PrimaryMap::with_capacity(64),
            interned: HashTable::with_capacity(64),
            of_inst: func.inst_table(),
            extended: FxHashMap::default(),
            guards: Vec::new(),
            guards_of: func.block_table(),
            counts: SecondaryMap::new(),
            bounded: Vec::new(),
            guarded: IndexMap::default(),
            findings: 0,
            depth: 0,
        }
    }

    /// The forest that each [`Loop`] here belongs to.
    pub fn loops(&self) -> &Arc<LoopForest> {
        &self.loops
    }

    pub fn dominators(&self) -> &Arc<DomTree> {
        &self.dominators
    }

    /// Has the loop's own instructions translated anew, because what they use has been replaced by something plainer.
    pub fn forget_values(&mut self, func: &Function, id: Loop) {
        for inst in self.loops.own_blocks(id).flat_map(|block| func.insts(block)) {
            self.of_inst[inst] = None;
        }
    }

    /// Runs a nested question, if the budget allows.
    fn nested<T>(&mut self, question: impl FnOnce(&mut Self) -> T) -> Option<T> {
        (self.depth < DEPTH_BUDGET).then(|| {
            self.depth += 1;
            let answer = question(self);
            self.depth -= 1;
            answer
        })
    }
}
