//! `licm`: takes out of a loop the work that need not be in it.
//!
//! - What gives the same result in every iteration goes before the loop (`hoist`, helped by `reassociate`).
//! - What only the code after the loop uses goes into the exits (`sink`).
//! - A memory location that the loop reads and writes is promoted to a scalar (`promote`).
//!
//! Inner loops come first. Each loop looks only at its own blocks, and knows the loops inside by their `Summary`.
//! Control flow never changes, so a loop without a preheader is left alone.

mod hoist;
mod must_execute;
mod promote;
mod reassociate;
mod sink;
mod summary;

use std::cell::OnceCell;

use backedge_analysis::memory::{AliasAnalysis, FrozenMemory, Iterations};
use backedge_ir::{
    Attr, Block, DomTree, EntitySet, Function, Inst, Loop, LoopForest, Property, Request, SecondaryMap, Value,
};
use rustc_hash::FxHashSet;
use summary::Summary;

use crate::context::Context;

pub const OPTIONS: &[&str] = &["allowspeculation"];

/// How many loops one instruction may leave. Without a limit a deep nest would take quadratic time.
const MOVE_BUDGET: u8 = 32;

/// The state of the pass, while it works on one loop after another.
struct Motions<'a, 'm, 'c> {
    func: &'a mut Function<'m>,
    cx: &'a mut Context<'c>,
    loops: &'a LoopForest,
    dominators: &'a DomTree,
    aliases: AliasAnalysis,
    frozen: OnceCell<FrozenMemory>,
    marked_slots: OnceCell<FxHashSet<Value>>,
    summaries: SecondaryMap<Loop, Summary>,
    moves: SecondaryMap<Inst, u8>,
    /// The accesses that are guaranteed to execute once their loop is entered.
    guaranteed: EntitySet<Inst>,
    /// How many edges that the first iteration may take lead to each block. See [`must_execute`].
    arrivals: SecondaryMap<Block, u32>,
    may_speculate: bool,
    /// A coroutine may go on in another thread, and at some exits its frame is gone.
    is_coroutine: bool,
}

/// The loop being optimized.
struct Current {
    id: Loop,
    preheader: Block,
    summary: Summary,
    /// The exit blocks, if all are known, only this loop leads to them, and they can hold code.
    exits: Option<Vec<Block>>,
}

impl Current {
    fn iterations(&self) -> Iterations {
        Iterations::Of(self.id)
    }
}

pub fn run(func: &mut Function, cx: &mut Context) {
    let (loops, dominators) = (func.loops(), func.dominators());
    if loops.is_empty() {
        return;
    }
    let mut motions = Motions {
        loops: &loops,
        dominators: &dominators,
        aliases: AliasAnalysis::new(func),
        frozen: OnceCell::new(),
        marked_slots: OnceCell::new(),
        summaries: SecondaryMap::new(),
        moves: SecondaryMap::new(),
        guaranteed: EntitySet::new(),
        arrivals: SecondaryMap::new(),
        may_speculate: cx.flag("allowspeculation").unwrap_or(true),
        is_coroutine: func.has_attr(Attr::PresplitCoroutine),
        func,
        cx,
    };
    for id in loops.innermost_first() {
        motions.optimize(id);
    }
}

impl Motions<'_, '_, '_> {
    fn optimize(&mut self, id: Loop) {
        let mut summary = Summary::of(self.func, self.loops, self.dominators, id, &self.summaries);
        let is_disabled =
            self.func.loop_hints(self.loops.header(id)).has(self.func.module, &Property::Request(Request::NoHoisting));
        if let Some(preheader) = self.loops.preheader(self.func, id).filter(|_| !is_disabled) {
            let exits = summary.exit_blocks(self.func, self.loops, id).filter(|_| !self.is_coroutine);
            let mut current = Current { id, preheader, summary, exits };
            self.sink(&current);
            self.hoist(&current);
            self.promote(&current);
            summary = std::mem::take(&mut current.summary);
        }
        for &child in self.loops.children(id) {
            self.summaries[child] = Summary::default();
        }
        self.summaries[id] = summary;
    }

    fn is_invariant(&self, current: &Current, value: Value) -> bool {
        self.loops.is_invariant(self.func, current.id, value)
    }

    /// The instructions that touch memory and are still in the loop, in order. `None` if there are too many.
    fn accesses<'s>(&'s self, current: &'s Current) -> Option<impl Iterator<Item = (Inst, bool)> + Clone + 's> {
        let remains = |inst| self.func.has_inst(inst) && self.loops.contains(current.id, self.func.block_of(inst));
        Some(current.summary.accesses.as_ref()?.iter().copied().filter(move |&(inst, _)| remains(inst)))
    }

    /// A value of the loop as the code in one of its exits must name it.
    fn at_exit(&mut self, value: Value, exit: Block) -> Value {
        let home = value.as_inst().and_then(|inst| self.loops.innermost(self.func.block_of(inst)));
        if home.is_none_or(|id| self.loops.contains(id, exit)) {
            return value;
        }
        let phi = self.func.insert_uniform_phi(exit, value);
        self.func.name_after(phi, value, ".lcssa");
        phi.into()
    }
}
