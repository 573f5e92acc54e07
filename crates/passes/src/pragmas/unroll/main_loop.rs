//! A new loop in front of an old one, which does its iterations in whole groups. The old loop does what is left, so it is
//! both the remainder and the fallback.

use backedge_analysis::scev::{Expr, ScalarEvolution};
use backedge_ir::{
    BinaryOp, Block, CastOp, Edge, Function, Hints, Inst, IntPredicate, Loop, Op, Route, Terminator, Type, Value,
};

use super::shape::{Shape, other_edge};
use crate::utils::expander::Expander;

/// An exit that is tested in every iteration, by a two-way branch, and taken after a known number of them.
#[derive(Clone, Copy)]
pub struct CountedExit {
    pub edge: Edge,
    /// How often the back edge is taken before it, computed in the preheader.
    pub count: Value,
}

impl CountedExit {
    /// The last of the loop's [`counted_exits`], if its count can be computed.
    pub fn prepare(func: &mut Function, evolution: &mut ScalarEvolution, id: Loop, shape: &Shape) -> Option<Self> {
        let (edge, count) = counted_exits(func, evolution, id).pop()?;
        let count = compute_before(func, evolution, &[count], func.terminator(shape.entry.from))?[0];
        // The count may be a value of an earlier loop. A use here gets it its LCSSA phi before that loop is copied.
        Some(Self {
            edge,
            count: if count.is_constant() { count } else { func.at_end(shape.entry.from).freeze(count) },
        })
    }
}

/// The exits by a two-way branch that have an exact count, in the order that an iteration meets them.
pub fn counted_exits(func: &Function, evolution: &mut ScalarEvolution, id: Loop) -> Vec<(Edge, Expr)> {
    let loops = evolution.loops().clone();
    let counted = evolution.exits(func, id).iter().filter(|exit| func.op(func.terminator(exit.block)) == Op::Branch);
    let edge_out = |block| func.out_edges(block).find(|&edge| !loops.contains(id, func.target(edge)));
    counted.filter_map(|exit| Some((edge_out(exit.block)?, exit.count.exact?))).collect()
}

/// Computes all the expressions before `at`, or none of them if any is not safe there.
pub fn compute_before(
    func: &mut Function,
    evolution: &mut ScalarEvolution,
    exprs: &[Expr],
    at: Inst,
) -> Option<Vec<Value>> {
    let mut expander = Expander::before(at);
    let is_possible = exprs.iter().all(|&expr| Expander::can_expand(evolution, func, expr, at));
    is_possible.then(|| exprs.iter().map(|&expr| expander.expand(evolution, func, expr)).collect())
}

pub struct MainLoop {
    /// Holds the phis, and ends in `unreachable` until the caller leads it on.
    pub header: Block,
    /// What the old header's phis are at the start of a group.
    pub values: Vec<Value>,
    /// The old loop's new preheader.
    resume: Block,
    /// How many iterations are still to come, beyond those that this group needs.
    spare: Inst,
    group: Value,
    /// Whether the counted exit is the last thing in an iteration, so that it may end a group.
    exits_at_latch: bool,
    /// Whether the number of iterations is known to be a multiple of the group.
    leaves_nothing: bool,
}

impl MainLoop {
    /// Adds the header, which is entered if there is at least one group and `allowed`, if given, is true.
    pub fn begin(func: &mut Function, shape: &Shape, exit: CountedExit, group: u32, allowed: Option<Value>) -> Self {
        let (module, preheader, initial) = (func.module, shape.entry.from, shape.values_on(func, shape.entry));
        let resume = func.split_edge(shape.entry, ".resume");
        for (&phi, &value) in shape.phis.iter().zip(&initial).rev() {
            let resumed = func.insert_uniform_phi(resume, value);
            func.name_after(resumed, phi, ".resume");
            func.set_operand(phi, func.phi_slot(Edge::new(resume, 0)), resumed.into());
        }

        let exits_at_latch = exit.edge.from == shape.back.from;
        let mut builder = func.at_end(preheader);
        let mut count = exit.count;
        if module.int_width(builder.func.ty(count)) < Some(32) {
            count = builder.cast(CastOp::ZExt, count, Type::I32);
        }
        let ty = builder.func.ty(count);
        let needed = module.const_signed(ty, (group - u32::from(exits_at_latch)).into());
        let (mut condition, first_spare) =
            (builder.icmp(IntPredicate::Uge, count, needed), builder.binary(BinaryOp::Sub, count, needed));
        if let Some(allowed) = allowed {
            condition = builder.binary(BinaryOp::And, condition, allowed);
        }

        let header = func.new_block(preheader, shape.header, ".main");
        let spare = func.insert_phi(header, ty, &[]);
        func.name_after(spare, shape.phis.first().copied().unwrap_or(spare), ".spare");
        let twin = |&phi: &Inst| {
            let twin = func.insert_phi(header, func.ty(phi), &[]);
            func.name_after(twin, phi, ".main");
            twin.into()
        };
        let mut values: Vec<Value> = shape.phis.iter().rev().map(twin).collect();
        values.reverse();
        let if_true = Route::forward(header, &[&initial[..], &[first_spare]].concat());
        func.set_terminator(
            preheader,
            Terminator::Branch { condition, if_true, if_false: Route::forward(resume, &initial) },
        );
        let leaves_nothing =
            module.int(exit.count).is_some_and(|count| (count.unsigned() + 1).is_multiple_of(group.into()));
        Self {
            leaves_nothing,
            header,
            values,
            resume,
            spare,
            group: module.const_signed(ty, group.into()),
            exits_at_latch,
        }
    }

    /// The way to the old loop from a group that has had no effect yet.
    pub fn give_up(&self) -> Route {
        Route::forward(self.resume, &self.values)
    }

    /// Closes the loop. `back` is the edge from the group's last iteration to the old header. The counted exit has been
    /// taken out of all iterations, but if it is at the latch, not out of the last.
    pub fn finish(&self, func: &mut Function, shape: &Shape, back: Edge, hints: Hints) {
        let next = shape.values_on(func, back);
        let (latch, rest) = if self.exits_at_latch {
            // The test runs once, after the last group, to tell whether anything is left.
            let rest = func.split_block(func.terminator(back.from), ".rest");
            func.redirect(Edge::new(rest, back.index()), Route::forward(self.resume, &next));
            (back.from, Route::forward(rest, &[]))
        } else {
            (func.split_edge(back, ".latch"), Route::forward(self.resume, &next))
        };
        let mut builder = func.at_end(latch);
        let condition = builder.icmp(IntPredicate::Uge, self.spare.into(), self.group);
        let spare = builder.binary(BinaryOp::Sub, self.spare.into(), self.group);
        let if_true = Route::forward(self.header, &[&next[..], &[spare]].concat());
        func.set_terminator(latch, Terminator::Branch { condition, if_true, if_false: rest });
        func.declare_loop(&[Edge::new(latch, 0)], hints.for_copy());
        if self.exits_at_latch && self.leaves_nothing {
            func.fold_to_edge(other_edge(Edge::new(func.target(Edge::new(latch, 1)), back.index())));
        }
    }

    /// Whether the counted exit is to be taken out of this iteration of a group.
    pub fn drops_exit(&self, is_last: bool) -> bool {
        !is_last || !self.exits_at_latch
    }
}
