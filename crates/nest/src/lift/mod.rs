//! Lifting: from the blocks of a loop nest to its [tree](crate::tree).
//!
//! 1. `region` finds what does not change in the nest, and takes the guards of inner loops to pass.
//! 2. `forms` and `counts` read integers and pointers as polynomials, and exit tests as bounds.
//! 3. `statements` turns branches into conditions, phis into scalars, and effects into statements.
//! 4. `arrays` delinearizes addresses, and `overlap` finds which arrays must be tested for overlap.
//! 5. `simplify` folds the scalars back into the statements that use them, and `accumulators` undoes copies.
//!
//! Whatever a step must take for granted, such as that an `int` does not wrap, is proved or joins the guard.

mod accumulators;
mod arrays;
mod assume;
mod calls;
mod counts;
mod forms;
mod loops;
mod overlap;
mod paths;
mod region;
mod reloads;
mod simplify;
mod statements;

use backedge_analysis::memory::AliasAnalysis;
use backedge_ir::{Edge, Function, Inst, LoopForest};
pub use calls::{ErrnoUse, errno_use};
use rustc_hash::FxHashMap;

use crate::model::{Guard, Model, Nest};
use crate::obstacle::{Obstacle, Refusal};
use crate::tree::{Access, Expr};

/// A nest with more instructions than this is not looked into.
pub const MAX_SIZE: usize = 5000;
pub const MAX_LOOPS: usize = 24;
pub const MAX_DEPTH: u32 = 8;
/// The number of pairs grows with the square of this.
pub const MAX_ACCESSES: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// To answer questions about the nest as it is. Nothing is assumed, each variable counts iterations from zero, and
    /// only loads and stores are looked at.
    Inspect,
    Transform,
    /// Also moves what one iteration of the outer loop hands to the next ahead of the inner loops, where it can.
    RunInLanes,
}

/// The function, with the analyses that all its nests share. Its loops must be in simplified and LCSSA form.
#[derive(Clone, Copy)]
pub struct Source<'a, 'm> {
    pub func: &'a Function<'m>,
    pub loops: &'a LoopForest,
    pub alias: &'a AliasAnalysis,
}

struct Lifter<'a, 'm> {
    func: &'a Function<'m>,
    loops: &'a LoopForest,
    alias: &'a AliasAnalysis,
    purpose: Purpose,
    region: region::Region,
    model: Model,
    guard: Guard,
    known: forms::Known,
    exprs: FxHashMap<Inst, Expr>,
    loads: FxHashMap<Inst, Access>,
    /// For each edge that has left a loop, what the phis of its target get.
    exit_values: FxHashMap<Edge, Vec<Expr>>,
    carried: Vec<loops::Carried>,
    /// The loops whose counts some form rests on.
    counts_in_use: Vec<backedge_ir::Loop>,
    literal_count: u32,
}

/// Lifts a loop, or several that follow each other, with all that is inside.
pub fn lift(source: Source, roots: &[backedge_ir::Loop], purpose: Purpose) -> Result<Nest, Refusal> {
    match lift_once(source, roots, purpose, purpose != Purpose::Inspect) {
        // It may yet be possible if that load is made in each iteration.
        Err(Refusal::Clobbered { .. }) => lift_once(source, roots, purpose, false),
        outcome => outcome,
    }
}

fn lift_once(
    source: Source,
    roots: &[backedge_ir::Loop],
    purpose: Purpose,
    trusts_loads: bool,
) -> Result<Nest, Refusal> {
    let Source { func, loops, alias } = source;
    let preheader = loops.preheader(func, roots[0]).ok_or(Obstacle::NotInSimpleForm)?;
    let region = region::Region::of(source, roots, purpose, trusts_loads)?;
    let mut model = Model::default();
    model.is_guarded = purpose != Purpose::Inspect;
    let (guard, known, exprs, loads, exit_values, carried, counts_in_use) = Default::default();
    let mut lifter = Lifter {
        func,
        loops,
        alias,
        purpose,
        region,
        model,
        guard,
        known,
        exprs,
        loads,
        exit_values,
        carried,
        counts_in_use,
        literal_count: 0,
    };
    match purpose {
        Purpose::Inspect => lifter.learn_dominating_conditions(loops.header(roots[0])),
        _ => lifter.learn_passing_guards(loops.header(roots[0])),
    }
    let (mut body, exits) = lifter.lift_region()?;
    if purpose != Purpose::Inspect {
        simplify::remove_dead_scalars(&lifter.model, &mut body, &exits);
    }
    lifter.delinearize(&mut body);
    lifter.separate_arrays(&body, &exits)?;
    lifter.note_parallel_loop(roots, &body);
    let Lifter { mut model, guard, region, .. } = lifter;
    if purpose == Purpose::RunInLanes {
        simplify::hoist_recurrences(&model, &mut body);
    }
    if purpose != Purpose::Inspect {
        simplify::forward_scalars(func, &model, &mut body, &exits);
        simplify::drop_implied_conditions(&model, &Default::default(), &mut body);
        accumulators::coalesce_copies(&model, 0, &mut body);
        accumulators::drop_mirrors(&mut model, &Default::default(), &mut body);
        simplify::remove_dead_scalars(&model, &mut body, &exits);
        simplify::forward_scalars(func, &model, &mut body, &exits);
    }
    Ok(Nest { model, body, guard, blocks: region.blocks, entry: Edge::new(preheader, 0), exits })
}
