//! Making a nest plain enough to jam, by leaving its unusual runs to a copy of it.
//!
//! - A guard of an inner loop that is the same in all iterations is tested once, before the nest.
//! - Bounds, strides and pointers that are loaded again and again are loaded once, and a check shows that the nest does
//!   not write them. The check takes them to be constant, which is sound because they are, up to and including the first
//!   write that would change one.
//! - A loop whose counter could wrap, as an `unsigned` below a `size_t` can, is entered only if its limit is small.
//! - Pointers into one row are compared by their distance.
//! - What an inner loop leaves in a counter or a pointer is computed without it.

mod counters;
mod hoist;

use backedge_analysis::dependence::Dependences;
use backedge_analysis::memory::AliasAnalysis;
use backedge_analysis::scev::ScalarEvolution;
use backedge_ir::{Block, Edge, Function, Inst, LoopForest, Route, Terminator, Value};

use super::emit::leave_as_remainder;
use super::nest::Nest;
use super::order::Checks;
use crate::pragmas::unroll::rounds::Rounds;

/// How many exits of each loop are looked at, each with a new analysis.
const EXIT_BUDGET: usize = 3;

/// The loop with this header stays the one to jam. After `None`, the function must be thrown away.
pub fn specialize(func: &mut Function, rounds: &mut Rounds, header: Block) -> Option<()> {
    let (loops, mut outcome) = (func.loops(), None);
    let id = loops.headed_by(header)?;
    let nest = Nest::of(func, &loops, id).ok()?;
    rounds.edit(func, &loops, &[id], |func| outcome = edit(func, &loops, &nest));
    outcome
}

fn edit(func: &mut Function, loops: &LoopForest, nest: &Nest) -> Option<()> {
    let (mut evolution, mut is_changed) = (ScalarEvolution::new(func), false);
    let inner_loops_end = nest.inner_loops_end(func, &mut evolution);
    for end in nest.segment_ends() {
        is_changed |= counters::compare_offsets(func, &mut evolution, end).is_some();
    }
    let exiting: Vec<Vec<Block>> =
        nest.loops.iter().map(|&id| loops.exiting_blocks(func, id).take(EXIT_BUDGET).collect()).collect();
    let mut front = Front { block: nest.shape.entry.from, fallback: add_fallback(func, loops, nest) };
    // This keeps the copy until the real tests come.
    front.require(func, Value::TRUE, true);
    let pairs = hoist::run(func, loops, nest, &mut front, inner_loops_end);
    is_changed |= pairs.is_some();
    for (&id, exiting) in nest.loops.iter().zip(exiting).rev() {
        for &block in &exiting {
            is_changed |= counters::count_exit(func, block, nest.shape.header, &mut front).is_some();
        }
        is_changed |= id != nest.loops[0] && counters::compute_exit_values(func, loops.header(id));
    }

    let (mut evolution, alias, mut checks) = (ScalarEvolution::new(func), AliasAnalysis::new(func), Checks::default());
    let loops = evolution.loops().clone();
    let id = loops.headed_by(nest.shape.header).filter(|_| is_changed)?;
    loops.all().filter(|&it| loops.contains_loop(id, it)).for_each(|it| evolution.allow_interruption(it));
    let mut dependences = Dependences { func, evolution: &mut evolution, alias: &alias, nest: id };
    for &(writer, load) in pairs.iter().flatten().filter(|pair| func.has_inst(pair.0.inst) && func.has_inst(pair.1)) {
        checks.require(&mut dependences, writer, load.into(), &[]).ok()?;
    }
    if let Some(allowed) = checks.compute(func, &mut evolution, front.end(func))? {
        front.require(func, allowed, true);
    }
    Some(())
}

/// Copies the nest, and returns the preheader of the copy, which nothing enters yet.
fn add_fallback(func: &mut Function, loops: &LoopForest, nest: &Nest) -> Block {
    let shape = &nest.shape;
    let preheader = func.new_block(shape.blocks[shape.blocks.len() - 1], shape.header, ".fallback");
    let header = func.new_block(preheader, shape.header, ".plain");
    let mut phis: Vec<Value> =
        shape.phis.iter().rev().map(|&it| func.insert_phi(header, func.ty(it), &[]).into()).collect();
    phis.reverse();
    func.set_terminator(preheader, Terminator::Jump(Route::forward(header, &shape.values_on(func, shape.entry))));
    let iteration = shape.copy_iteration(func, &phis, header);
    func.set_terminator(header, Terminator::Jump(Route::forward(iteration.entry, &[])));
    let back = Route::forward(header, &shape.values_on(func, iteration.back)).with_weight(func.weight(shape.back));
    func.redirect(iteration.back, back);
    func.declare_loop(&[iteration.back], shape.hints.for_copy());
    let inner_loops =
        nest.inner_loops(loops).into_iter().map(|(old, is_innermost)| (iteration.copy.block(old), is_innermost));
    leave_as_remainder(func, header, &inner_loops.collect::<Vec<_>>());
    preheader
}

/// The tests between the old preheader and the nest.
struct Front {
    /// The nest's preheader, which comes after all of them.
    block: Block,
    fallback: Block,
}

impl Front {
    fn end(&self, func: &Function) -> Inst {
        func.terminator(self.block)
    }

    /// Leaves the work to the copy unless the condition has this value.
    fn require(&mut self, func: &mut Function, condition: Value, value: bool) {
        let next = func.split_edge(Edge::new(self.block, 0), ".usual");
        let targets = if value { [next, self.fallback] } else { [self.fallback, next] };
        let [if_true, if_false] = targets.map(|target| Route::forward(target, &[]));
        func.set_terminator(self.block, Terminator::Branch { condition, if_true, if_false });
        self.block = next;
    }
}
