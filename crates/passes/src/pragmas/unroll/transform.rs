//! The three ways to unroll. All copy whole iterations with their exits, and then drop the exits that cannot be taken.
//!
//! ```text
//! loop: A(i)           fully         in place                       with a remainder
//!   br c, loop, exit   A(0)          loop: A(i);   br c, more, exit   main: A(i); A(i+1)
//!                      A(1)          more: A(i+1); br c, loop, exit         br (two more), main, loop
//!                      br exit                                        loop: as it was
//! ```

use backedge_ir::{Edge, Function, Op, Role, Terminator, Transform};

use crate::utils::loops::cloning::{SimpleLoop, other_edge, take_always};
use crate::utils::loops::profile::Chance;
use crate::utils::loops::remainder::{CountedExit, MainLoop};

/// An exit by a two-way branch that every iteration passes, and the one iteration, counted from zero, that takes it.
pub type KnownExit = (Edge, u64);

/// Replaces the loop with copies of all the iterations that it can have. The old blocks are left unreachable.
pub fn fully(func: &mut Function, old: &SimpleLoop, iterations: u64, exits: &[KnownExit]) {
    let chain = old.chain(func, &old.values_on(func, old.entry), iterations, old.entry.from);
    func.redirect(old.entry, chain[0].entry.route(&[]));
    let last = chain[chain.len() - 1].back;
    if func.op(func.terminator(last.from)) == Op::Branch && exits.iter().all(|exit| exit.0.from != old.back.from) {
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
pub fn in_place(func: &mut Function, old: &SimpleLoop, count: u32, exits: &[KnownExit]) {
    let (group, after) = (u64::from(count), old.blocks[old.blocks.len() - 1]);
    let chain = old.chain(func, &old.values_on(func, old.back), group - 1, after);
    func.redirect(old.back, chain[0].entry.route(&[]));
    for &(exit, taken_in) in exits {
        let copies = [exit].into_iter().chain(chain.iter().map(|iteration| iteration.edge(exit)));
        for (stay, position) in copies.map(other_edge).zip(0..) {
            if position != taken_in % group {
                func.fold_to_edge(stay);
            } else if let Some(stays) = Chance::of(func, stay) {
                stays.in_a_row(count).give_to(func, stay);
            }
        }
    }
    func.mark_transformed(old.header, Transform::Unroll, Role::Unrolled);
    let trips = func.loop_hints(old.header).estimated_trip_count(func.module);
    func.set_estimated_trip_count(old.header, trips.map(|trips| trips.div_ceil(group)));
}

/// Adds a loop of `count` iterations at a time without the counted exit, and leaves the rest to the old loop.
pub fn with_remainder(func: &mut Function, old: &SimpleLoop, count: u32, exit: CountedExit) {
    let main = MainLoop::begin(func, old, exit, count);
    let chain = old.chain(func, &main.values, count.into(), main.header());
    func.set_terminator(main.header(), Terminator::Jump(chain[0].entry.route(&[])));
    for (iteration, _) in chain.iter().zip(1..).filter(|&(_, number)| main.drops_exit(number == count)) {
        take_always(func, other_edge(iteration.edge(exit.edge)));
    }
    main.finish(func, old, chain[chain.len() - 1].back);
    func.mark_transformed(main.header(), Transform::Unroll, Role::Unrolled);
    func.mark_transformed(old.header, Transform::Unroll, Role::Remainder);
}
