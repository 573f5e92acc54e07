//! How many times a loop takes its back edge. That is one less than the number of times that its header runs.

use backedge_ir::{Block, Function, Int, IntPredicate, Loop, Op, Value};

use super::comparison_count::Test;
use super::{Expr, Extremum, ScalarEvolution, Sign};
use crate::values::{logical_operands, negated_operand};

/// How many exits of one loop are counted.
const EXIT_BUDGET: usize = 32;
/// How many `and`s and `or`s deep a condition is taken apart.
const JUNCTION_DEPTH: u32 = 4;

/// How many times the back edge is taken, as an unsigned number, in a run without undefined behaviour. The loop may
/// still stop sooner by other means: a call that does not return, or, for the count of one exit, another exit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Count {
    /// An integer that is invariant in the loop. It may rest on the guards of the loop's header.
    pub exact: Option<Expr>,
    pub max: Option<u64>,
}

#[derive(Clone, Copy, Debug)]
pub struct Exit {
    /// The block of the loop that the exit leaves from.
    pub block: Block,
    pub count: Count,
}

#[derive(Clone, Default)]
pub(super) struct LoopCount {
    whole: Count,
    exits: Vec<Exit>,
}

impl ScalarEvolution {
    /// The count of the whole loop. It is exact only if that of every exit is.
    pub fn count(&mut self, func: &Function, id: Loop) -> Count {
        self.loop_count(func, id).map_or_else(Count::default, |counts| counts.whole)
    }

    /// The exiting blocks that are in no inner loop, in the order that they run.
    pub fn exits(&mut self, func: &Function, id: Loop) -> &[Exit] {
        self.loop_count(func, id).map_or(&[], |counts| &counts.exits)
    }

    /// The iteration, counted from zero, in which this block leaves the loop. It runs in every iteration until then.
    pub fn exit_count(&mut self, func: &Function, id: Loop, exiting: Block) -> Count {
        let mut counted = self.exits(func, id).iter().take(EXIT_BUDGET);
        counted.find(|exit| exit.block == exiting).map_or_else(Count::default, |exit| exit.count)
    }

    fn loop_count(&mut self, func: &Function, id: Loop) -> Option<&LoopCount> {
        if self.counts[id].is_none() {
            self.nested(|this| {
                let already_bounded = this.bounded.len();
                this.counts[id] = Some(LoopCount::default());
                this.counts[id] = Some(this.count_exits(func, id));
                this.findings += 1;
                // These were bounded while the count was still unknown.
                for expr in this.bounded.split_off(already_bounded.min(this.bounded.len())) {
                    if !this.is_invariant(expr, id) {
                        this.expressions[expr].bounds = None;
                    }
                }
            });
        }
        self.counts[id].as_ref()
    }

    fn count_exits(&mut self, func: &Function, id: Loop) -> LoopCount {
        let (loops, dominators, summary) = (self.loops.clone(), self.dominators.clone(), self.summaries[id]);
        let exiting = loops.own_blocks(id).filter(|&block| may_leave(func, block, |next| !loops.contains(id, next)));
        let mut exits: Vec<Exit> = exiting.map(|block| Exit { block, count: Count::default() }).collect();
        let is_only_way_out = exits.len() == 1 && !summary.has_deep_exit && summary.iterations_end;
        for exit in exits.iter_mut().take(EXIT_BUDGET) {
            if loops.back_edges(func, id).all(|edge| dominators.dominates(exit.block, edge.from)) {
                exit.count = self.count_exit(func, id, exit.block, is_only_way_out).unwrap_or_default();
            }
        }
        let whole = exits.iter().map(|exit| exit.count).reduce(|a, b| self.earlier(func, a, b)).unwrap_or_default();
        LoopCount { whole: Count { exact: whole.exact.filter(|_| !summary.has_deep_exit), ..whole }, exits }
    }

    fn earlier(&mut self, func: &Function, a: Count, b: Count) -> Count {
        let max = a.max.into_iter().chain(b.max).min();
        let exact = a.exact.zip(b.exact).map(|(a, b)| {
            let width = self.width(a).max(self.width(b));
            let [a, b] = [a, b].map(|count| self.resize(func, count, Sign::Unsigned, width));
            self.extremum(Extremum::Min(Sign::Unsigned), a, b)
        });
        Count { exact: exact.filter(|&exact| !self.is_too_large(exact)), max }
    }

    fn count_exit(&mut self, func: &Function, id: Loop, block: Block, is_only_way_out: bool) -> Option<Count> {
        let end = func.terminator(block);
        let mut exit_edges = func.out_edges(block).filter(|&edge| !self.loops.contains(id, func.target(edge)));
        let edge = exit_edges.next().filter(|_| exit_edges.next().is_none())?;
        drop(exit_edges);
        let count = match func.op(end) {
            Op::Branch => {
                let (condition, leaves_if) = (func.operand(end, 0), edge.index() == 0);
                self.count_condition(func, id, condition, leaves_if, is_only_way_out, JUNCTION_DEPTH)
            }
            Op::Switch if edge.index() > 0 => {
                let sides = [func.operand(end, 0), func.operand(end, edge.index())];
                self.count_test(func, Test { id, stays_if: IntPredicate::Ne, sides, is_only_way_out })?
            }
            _ => return None,
        };
        let guards = self.guards_at(func, self.loops.header(id));
        let exact = count.exact.filter(|&exact| !self.is_too_large(exact));
        let bound = exact.map(|exact| self.bounds_under(func, exact, guards).unsigned.max as u64);
        let max = count.max.into_iter().chain(bound).min();
        Some(if max == Some(0) && exact.is_none() { self.known_count(0) } else { Count { exact, max } })
    }

    fn count_condition(
        &mut self,
        func: &Function,
        id: Loop,
        condition: Value,
        leaves_if: bool,
        is_only_way_out: bool,
        depth: u32,
    ) -> Count {
        let mut part = |condition, leaves_if, is_only_way_out| match depth.checked_sub(1) {
            Some(depth) => self.count_condition(func, id, condition, leaves_if, is_only_way_out, depth),
            None => Count::default(),
        };
        let junction = [true, false].into_iter().find_map(|it| Some((it, logical_operands(func, condition, it)?)));
        let count = if let Some((is_conjunction, parts)) = junction {
            match parts {
                [other, neutral] | [neutral, other] if neutral == Value::from(is_conjunction) => {
                    part(other, leaves_if, is_only_way_out)
                }
                // The loop leaves as soon as either part says so.
                _ if is_conjunction != leaves_if => {
                    let [a, b] = parts.map(|it| part(it, leaves_if, false));
                    self.earlier(func, a, b)
                }
                _ => Count::default(),
            }
        } else if let Some(inner) = negated_operand(func, condition) {
            part(inner, !leaves_if, is_only_way_out)
        } else if let Some((test, Op::ICmp(predicate))) = func.definition(condition) {
            let stays_if = if leaves_if { predicate.inverse() } else { predicate };
            let test = Test { id, stays_if, sides: func.operand_array(test), is_only_way_out };
            self.count_test(func, test).unwrap_or_default()
        } else {
            Count::default()
        };
        let simulated = count.exact.is_none().then(|| self.simulate(func, id, condition, leaves_if)).flatten();
        simulated.map_or(count, |iterations| self.known_count(iterations))
    }

    fn known_count(&mut self, count: u32) -> Count {
        Count { exact: Some(self.constant(Int::new(32, count.into()))), max: Some(count.into()) }
    }
}

/// Whether the block has an edge to such a target that its condition does not plainly rule out.
fn may_leave(func: &Function, block: Block, is_outside: impl Fn(Block) -> bool) -> bool {
    let end = func.terminator(block);
    let is_ruled_out = |index| func.op(end) == Op::Branch && func.operand(end, 0) == Value::from(index == 1);
    func.successors(block).enumerate().any(|(index, next)| is_outside(next) && !is_ruled_out(index))
}
