//! Copying a block onto the edges that decide its branch.

use backedge_analysis::values::simplify;
use backedge_ir::{Block, CastOp, Edge, Function, Inst, Intrinsic, Motion, Op, Terminator, Value, ValueMap};
use smallvec::SmallVec;

use super::escapes::Escape;
use super::graph::{Graph, MAX_FAN};
use super::{Change, Decider};
use crate::context::Context;
use crate::utils::ssa::SsaBuilder;
use crate::utils::weights;

/// A block with more instructions, phis included, is not copied however cheap they are.
const MAX_LENGTH: usize = 64;
const CALL_COST: usize = 4;

const THREADED: Change = Change("Threaded", "let the edges that decide this branch skip it", "branches threaded");

/// Whether the block can be copied, without its branch, within a budget in which an addition costs one.
pub fn is_cheap_to_copy(func: &Function, block: Block, budget: usize) -> bool {
    let (end, mut total) = (func.terminator(block), 0);
    for (position, inst) in func.insts(block).enumerate() {
        total += match func.op(inst) {
            _ if position == MAX_LENGTH || total > budget => return false,
            Op::Phi | Op::Branch | Op::Switch => 0,
            _ if !func.can_duplicate(inst) => return false,
            Op::Call(_) => match func.intrinsic(inst) {
                // Its scopes would have to be copied too.
                Some(Intrinsic::NoAliasScopeDecl) => return false,
                Some(_) => 1,
                None => CALL_COST,
            },
            Op::Freeze | Op::Cast(CastOp::BitCast) => 0,
            _ => usize::from(func.operand(end, 0) != inst || func.use_count(inst) > 1),
        };
    }
    true
}

/// Edges into a block after which it is guaranteed to leave by `exit`.
pub struct Threading {
    entries: SmallVec<[Edge; 4]>,
    exit: Edge,
}

impl Threading {
    /// Gathers the edges that lead to the same block as the first that decides anything.
    pub fn find(graph: &Graph, decider: &Decider, block: Block) -> Option<Self> {
        let func = &*graph.func;
        if !(2..=MAX_FAN).contains(&func.in_edges(block).len()) || func.successor_count(block) > MAX_FAN {
            return None;
        }
        // Only a cycle that has just become a loop brings a block's own values back to it unnoticed.
        let is_own = |value: Value| value.as_inst().is_some_and(|inst| func.block_of(inst) == block);
        let can_move = |&entry: &Edge| {
            func.can_redirect(entry)
                && !func.closes_loop(entry)
                && !func.phis(block).any(|phi| is_own(func.phi_value(phi, entry)))
        };
        let entries = func.in_edges(block).iter().copied().filter(can_move);
        let mut decided = entries.filter_map(|entry| Some((entry, decider.way_after(func, entry)?)));
        let (first, exit) = decided.next()?;
        let others = decided.filter(|&(_, way)| func.target(way) == func.target(exit)).map(|(entry, _)| entry);
        Some(Self { entries: [first].into_iter().chain(others).collect(), exit })
    }

    /// `escapes` must list all uses of the block's values beyond it and its edges.
    pub fn apply(self, graph: &mut Graph, cx: &mut Context, escapes: &[Escape]) {
        let (func, block) = (&mut *graph.func, self.exit.from);
        THREADED.report(cx, func, func.terminator(block));
        if self.entries.len() == func.in_edges(block).len() {
            return graph.fold_to_edge(self.exit);
        }
        self.update_weights(func);
        let copy = match self.entries[..] {
            [entry] => func.split_edge(entry, ".thread"),
            _ => func.split_predecessors(block, &self.entries, ".thread"),
        };
        let (copies, added) = copy_body(func, Edge::new(copy, 0));
        let route = func.route(self.exit).map_values(|value| copies.get(value));
        func.set_terminator(copy, Terminator::Jump(route));
        func.set_location(func.terminator(copy), func.location(func.terminator(block)));
        for escape in escapes {
            let mut ssa = SsaBuilder::new(graph.func, escape.value);
            ssa.define(block, escape.value);
            ssa.define(copy, copies.get(escape.value));
            for &user in &escape.users {
                for position in 0..graph.func.operand_count(user) {
                    if graph.func.operand(user, position) == escape.value
                        && graph.func.use_block(user, position) != block
                    {
                        ssa.rewrite_use(graph.func, user, position);
                    }
                }
            }
            ssa.phis.iter().for_each(|&phi| graph.revisit(graph.func.block_of(phi)));
        }
        added.iter().rev().for_each(|&inst| graph.func.remove_if_dead(inst));
        graph.doubt_records();
        graph.revisit(copy);
        graph.revisit(graph.func.target(self.exit));
    }

    /// Takes the threaded edges' share from the weight of the exit. If nothing says how large that is, measured weights
    /// no longer describe the branch, and go.
    fn update_weights(&self, func: &mut Function) {
        let block = self.exit.from;
        let Some(old) = weights::of(func, block) else { return };
        let total: u128 = old.iter().sum();
        match self.share_of_entries(func, total) {
            Some((threaded, all)) => {
                let (scale, taken) = if all == total { (1, threaded) } else { (all, threaded * total) };
                let mut new: weights::Weights = old.iter().map(|weight| weight * scale).collect();
                new[self.exit.index()] = new[self.exit.index()].saturating_sub(taken);
                weights::set(func, block, Some(&new));
            }
            None if weights::are_expected(func, block) => {}
            None => weights::set(func, block, None),
        }
    }

    /// The weight of the threaded edges and of all edges into the block, if those can be compared: they are counts that
    /// add up to the block's own `total`, or they all stem from one branch.
    fn share_of_entries(&self, func: &Function, total: u128) -> Option<(u128, u128)> {
        let weighed = |edge: Edge| match func.jump_target(edge.from) {
            Some(_) => func.single_in_edge(edge.from),
            None => Some(edge),
        };
        let sum =
            |edges: &[Edge]| edges.iter().map(|&it| func.weight(weighed(it)?).map(u128::from)).sum::<Option<u128>>();
        let in_edges = func.in_edges(self.exit.from);
        let (threaded, all) = (sum(&self.entries)?, sum(in_edges).filter(|&all| all > 0)?);
        let branch = |edge| weighed(edge).map(|it| it.from);
        (all == total || in_edges.iter().all(|&edge| branch(edge) == branch(in_edges[0]))).then_some((threaded, all))
    }
}

/// Copies the body of the edge's target to the end of its source. Returns what stands for each value, and the copies.
fn copy_body(func: &mut Function, entry: Edge) -> (ValueMap, SmallVec<[Inst; 8]>) {
    let (block, at) = (func.target(entry), func.terminator(entry.from));
    let (mut copies, mut added) = (ValueMap::default(), SmallVec::new());
    for inst in func.inst_list(block) {
        if func.op(inst) == Op::Phi {
            copies.insert(inst, func.phi_value(inst, entry));
        } else if func.op(inst).is_terminator() {
            func.duplicate_records(inst, at, &copies);
        } else {
            let copy = func.duplicate(inst, at, &mut copies, Motion::Equivalent);
            func.duplicate_records(inst, copy, &copies);
            copies.insert(inst, simplify(func, copy).unwrap_or(copy.into()));
            added.push(copy);
        }
    }
    (copies, added)
}
