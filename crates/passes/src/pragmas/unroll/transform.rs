//! The three ways to unroll. All copy whole iterations with their exits, and then drop the exits that cannot be taken.

use backedge_ir::{Edge, Function, Op, Route, Terminator};

use super::main_loop::{CountedExit, MainLoop};
use super::requests::UNROLL;
use super::shape::{Shape, other_edge, take_always};

/// An exit by a two-way branch that every iteration passes, and the one iteration, counted from zero, that takes it.
pub type KnownExit = (Edge, u64);

/// Replaces the loop with copies of all the iterations that it can have. The old blocks are left unreachable.
pub fn fully(func: &mut Function, shape: &Shape, iterations: u64, exits: &[KnownExit]) {
    let chain = shape.chain(func, &shape.values_on(func, shape.entry), iterations, shape.entry.from);
    func.redirect(shape.entry, Route::forward(chain[0].entry, &[]));
    let last = chain[chain.len() - 1].back;
    if func.op(func.terminator(last.from)) == Op::Branch && exits.iter().all(|exit| exit.0.from != shape.back.from) {
        func.fold_to_edge(other_edge(last));
    } else {
        let never = func.split_edge(last, ".never");
        func.set_terminator(never, Terminator::Unreachable);
    }
    for (iteration, number) in chain.iter().zip(0..) {
        for &(exit, taken_in) in exits {
            let edge = iteration.edge(exit);
            func.fold_to_edge(if number == taken_in { edge } else { other_edge(edge) });
        }
    }
}

/// Makes the body `count` iterations long. Each keeps the exits that it may take, so no remainder is needed.
pub fn in_place(func: &mut Function, shape: &Shape, count: u32, exits: &[KnownExit]) {
    let (count, after) = (u64::from(count), shape.blocks[shape.blocks.len() - 1]);
    let chain = shape.chain(func, &shape.values_on(func, shape.back), count - 1, after);
    func.redirect(shape.back, Route::forward(chain[0].entry, &[]));
    for &(exit, taken_in) in exits {
        let copies = [exit].into_iter().chain(chain.iter().map(|iteration| iteration.edge(exit)));
        for (edge, _) in copies.zip(0..).filter(|&(_, position)| position != taken_in % count) {
            func.fold_to_edge(other_edge(edge));
        }
    }
    func.set_loop_hints(shape.header, UNROLL.done(func.module, &shape.hints, "unrolled"));
}

/// Adds a loop of `count` iterations at a time without the counted exit, and leaves the rest to the old loop.
pub fn with_remainder(func: &mut Function, shape: &Shape, count: u32, exit: CountedExit) {
    let main = MainLoop::begin(func, shape, exit, count, None);
    let chain = shape.chain(func, &main.values, count.into(), main.header);
    func.set_terminator(main.header, Terminator::Jump(Route::forward(chain[0].entry, &[])));
    for (iteration, _) in chain.iter().zip(1..).filter(|&(_, number)| main.drops_exit(number == count)) {
        take_always(func, other_edge(iteration.edge(exit.edge)));
    }
    main.finish(func, shape, chain[chain.len() - 1].back, UNROLL.done(func.module, &shape.hints, "unrolled"));
    func.set_loop_hints(shape.header, UNROLL.done(func.module, &shape.hints, "remainder"));
}
