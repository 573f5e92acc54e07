//! A new loop in front of an old one, which does its iterations in whole groups. The old loop does what is left, so it is
//! both the remainder and the fallback.
//!
//! ```text
//! preheader:               preheader:  br (count >= group && allowed), main, resume
//!   br loop                main:       a group of iterations, without the counted exit
//! loop:            =>                  br (another group), main, resume
//!   …                      resume:     br loop
//!   br …, loop, exit       loop:       as it was
//! ```

use backedge_analysis::scev::{Expr, ScalarEvolution};
use backedge_ir::{
    BinaryOp, Block, CastOp, Edge, Function, Inst, IntPredicate, Loop, NewLoop, Op, Operand, Route, Terminator, Type,
    Value,
};

use super::cloning::{SimpleLoop, other_edge};
use super::profile::Chance;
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
    pub fn prepare(func: &mut Function, evolution: &mut ScalarEvolution, id: Loop, old: &SimpleLoop) -> Option<Self> {
        let (edge, count) = counted_exits(func, evolution, id).pop()?;
        let count = compute_before(func, evolution, &[count], func.terminator(old.entry.from))?[0];
        // The count may be a value of an earlier loop. A use here gets it its LCSSA phi before that loop is copied.
        Some(Self { edge, count: if count.is_constant() { count } else { func.at_end(old.entry.from).freeze(count) } })
    }
}

/// The exits by a two-way branch that have an exact count, in the order that an iteration meets them.
pub fn counted_exits(func: &Function, evolution: &mut ScalarEvolution, id: Loop) -> Vec<(Edge, Expr)> {
    let loops = evolution.loops().clone();
    let counted = evolution.exits(func, id).iter().filter(|exit| func.op(func.terminator(exit.block)) == Op::Branch);
    let edge_out = |block| func.out_edges(block).find(|&edge| !loops.contains(id, func.target(edge)));
    counted.filter_map(|exit| Some((edge_out(exit.block)?, exit.count.exact?))).collect()
}

/// Computes in the loop's preheader how often its back edge will be taken.
pub fn compute_trip_count(func: &mut Function, id: Loop) -> Option<Value> {
    let mut evolution = ScalarEvolution::new(func);
    let (count, preheader) = (evolution.count(func, id).exact?, evolution.loops().preheader(func, id)?);
    compute_before(func, &mut evolution, &[count], func.terminator(preheader))?.pop()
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
    new: NewLoop,
    /// What the old header's phis are at the start of a group.
    pub values: Vec<Value>,
    /// To the old loop's new preheader.
    resume: Route,
    /// How many iterations are still to come, beyond those that this group needs.
    spare: Inst,
    group: u32,
    exit: CountedExit,
    /// Whether the counted exit is the last thing in an iteration, so that it may end a group.
    exits_at_latch: bool,
}

impl MainLoop {
    /// Adds the header, which is entered if there is at least one group.
    pub fn begin(func: &mut Function, old: &SimpleLoop, exit: CountedExit, group: u32) -> Self {
        let (module, preheader, initial) = (func.module, old.entry.from, old.values_on(func, old.entry));
        let resume = func.split_edge(old.entry, ".resume");
        for (&phi, &value) in old.phis.iter().zip(&initial).rev() {
            let resumed = func.insert_uniform_phi(resume, value);
            func.name_after(resumed, phi, ".resume");
            func.set_operand(phi, func.phi_slot(Edge::new(resume, 0)), resumed.into(), Operand::Equal);
        }
        let resume = func.route(old.entry);

        let exits_at_latch = exit.edge.from == old.back.from;
        let mut builder = func.at_end(preheader);
        let mut count = exit.count;
        if module.int_width(builder.func.ty(count)) < Some(32) {
            count = builder.cast(CastOp::ZExt, count, Type::I32);
        }
        let (ty, back_edges_needed) = (builder.func.ty(count), group - u32::from(exits_at_latch));
        let needed = module.const_signed(ty, back_edges_needed.into());
        let (condition, first_spare) =
            (builder.icmp(IntPredicate::Uge, count, needed), builder.binary(BinaryOp::Sub, count, needed));

        let new = func.new_loop(preheader, old.header, ".main");
        let spare = func.insert_phi(new.header(), ty, &[]);
        func.name_after(spare, old.phis.first().copied().unwrap_or(spare), ".spare");
        let values = old.copy_phis(func, new.header(), ".main");
        let if_true = new.entry(&[&initial[..], &[first_spare]].concat());
        func.set_terminator(preheader, Terminator::Branch { condition, if_true, if_false: resume.clone() });
        if let Some(stays) = Chance::of(func, other_edge(exit.edge)) {
            stays.in_a_row(back_edges_needed).give_to(func, Edge::new(preheader, 0));
        }
        Self { new, values, resume, spare, group, exit, exits_at_latch }
    }

    /// It holds the phis, and ends in `unreachable` until the caller leads it on.
    pub fn header(&self) -> Block {
        self.new.header()
    }

    /// Whether the counted exit is to be taken out of this iteration of a group.
    pub fn drops_exit(&self, is_last: bool) -> bool {
        !is_last || !self.exits_at_latch
    }

    /// Closes the loop. `back` is the edge from the group's last iteration to the old header. The counted exit has been
    /// taken out of all iterations, but if it is at the latch, not out of the last.
    pub fn finish(&self, func: &mut Function, old: &SimpleLoop, back: Edge) {
        let next = old.values_on(func, back);
        let resume = self.resume.clone().with_values(&next);
        let (latch, after_groups, to_remainder) = if self.exits_at_latch {
            // The test runs once, after the last group, to tell whether anything is left.
            let to_remainder = Edge::new(func.split_block(func.terminator(back.from), ".rest"), back.index());
            func.redirect(to_remainder, resume);
            (back.from, func.route(Edge::new(back.from, 0)), Some(to_remainder))
        } else {
            (func.split_edge(back, ".latch"), resume, None)
        };
        let group = func.module.const_signed(func.ty(self.spare), self.group.into());
        let mut builder = func.at_end(latch);
        let condition = builder.icmp(IntPredicate::Uge, self.spare.into(), group);
        let spare = builder.binary(BinaryOp::Sub, self.spare.into(), group);
        let if_true = self.new.back_edge(&[&next[..], &[spare]].concat());
        func.set_terminator(latch, Terminator::Branch { condition, if_true, if_false: after_groups });
        self.share_out_profile(func, old, Edge::new(latch, 0), to_remainder);

        let is_multiple = |count: backedge_ir::Int| (count.unsigned() + 1).is_multiple_of(self.group.into());
        if let Some(edge) = to_remainder.filter(|_| func.module.int(self.exit.count).is_some_and(is_multiple)) {
            func.fold_to_edge(other_edge(edge));
        }
    }

    /// Divides the old loop's iterations between the two.
    fn share_out_profile(&self, func: &mut Function, old: &SimpleLoop, back: Edge, to_remainder: Option<Edge>) {
        let stay = other_edge(self.exit.edge);
        if let Some(stays) = Chance::of(func, stay) {
            stays.in_a_row(self.group).give_to(func, back);
            stays.within(self.group - u32::from(self.exits_at_latch)).give_to(func, stay);
            to_remainder.into_iter().for_each(|edge| stays.of_remainder(self.group).give_to(func, edge));
        }
        if let Some(trips) = func.loop_hints(old.header).estimated_trip_count(func.module) {
            // An exit before the latch is always left to the old loop, whose header runs once more for it.
            let groups = trips.saturating_sub((!self.exits_at_latch).into()) / u64::from(self.group);
            func.set_estimated_trip_count(self.header(), Some(groups));
            func.set_estimated_trip_count(old.header, Some(trips - groups * u64::from(self.group)));
        }
    }
}
