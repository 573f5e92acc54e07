//! A function's loops, how often they run, and which of their accesses meet.

use backedge_analysis::memory::AliasAnalysis;
use backedge_analysis::progress::loop_must_progress;
use backedge_analysis::scev::ScalarEvolution;
use backedge_ir::PropertyKind;
use backedge_nest::lift::Source;
use backedge_nest::query::{self, Level};
use backedge_passes::inspect::dependences::in_loop_form;
use backedge_passes::inspect::scalar_evolution::describe_expression;
use backedge_text::{LocalNames, describe_node};

use super::function::{Block, Edge, Function, Instruction, Value};
use super::on_large_stack;
use super::requests::Request;

/// A natural loop, as it was when [`Function::loops`] was called.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loop {
    /// The one block by which it is entered.
    pub header: Block,
    /// The edges from inside it to its header.
    pub back_edges: Vec<Edge>,
    /// The header of the loop directly around it.
    pub parent: Option<Block>,
    /// The block whose jump is the only way into it, if there is one.
    pub preheader: Option<Block>,
    /// The edges that leave it.
    pub exits: Vec<Edge>,
    /// What its pragmas ask for.
    pub requests: Vec<Request>,
    /// Whether it may be taken to end if it has no effect.
    pub must_progress: bool,
    /// One for a loop that is in no other.
    pub depth: u32,
    /// Its requests and promises, such as `!{!"llvm.loop.unroll.count", i32 4}`.
    pub hints: Vec<String>,
    /// How often it repeats.
    pub trip_count: TripCount,
}

/// How many times a loop goes back to its header each time that it is entered. The header runs once more than that.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TripCount {
    /// The number, if it is a constant.
    pub constant: Option<u64>,
    /// The number as `print<scalar-evolution>` writes it, if it is known before the loop starts.
    pub expression: Option<String>,
    /// A number that it never passes.
    pub most: Option<u64>,
}

/// Two accesses that may touch the same bytes. At least one is a store.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Dependence {
    /// The one that comes first in an iteration.
    pub first: Instruction,
    /// The other, or the same store again.
    pub second: Instruction,
    /// One for each loop around both, from the one that was asked about inwards.
    pub distances: Vec<Distance>,
}

/// The iteration of the second access of a [`Dependence`] less that of the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Distance {
    /// The difference, if it is always the same.
    pub constant: Option<i128>,
    /// Whether the second can be in a later iteration.
    pub may_be_positive: bool,
    /// Whether both can be in the same iteration.
    pub may_be_zero: bool,
    /// Whether the second can be in an earlier iteration.
    pub may_be_negative: bool,
}

impl Function<'_> {
    /// Each loop comes before those inside it.
    pub fn loops(&self) -> Vec<Loop> {
        let (func, module, forest) = (&self.0, self.0.module, self.0.loops());
        let (mut evolution, names) = (ScalarEvolution::new(func), LocalNames::new(func));
        let describe = |id| {
            let (header, count) = (forest.header(id), evolution.count(func, id));
            let hints =
                [PropertyKind::Request, PropertyKind::Promise].map(|it| func.loop_hints(header).of_kind(module, it));
            Loop {
                header: Block(header),
                back_edges: forest.back_edges(func, id).map(Edge).collect(),
                parent: forest.parent(id).map(|parent| Block(forest.header(parent))),
                preheader: forest.preheader(func, id).map(Block),
                exits: forest.exit_edges(func, id).map(Edge).collect(),
                requests: func.loop_hints(header).requests(module).into_iter().map(Request::of).collect(),
                must_progress: loop_must_progress(func, &forest, id),
                depth: forest.depth(id),
                hints: hints.into_iter().flatten().map(|property| describe_node(module, property)).collect(),
                trip_count: TripCount {
                    constant: count.exact.and_then(|exact| evolution.as_constant(exact)?.to_u64()),
                    expression: count.exact.map(|exact| describe_expression(func, &mut evolution, &names, exact)),
                    most: count.max,
                },
            }
        };
        on_large_stack(|| forest.all().map(describe).collect())
    }

    /// The blocks of a loop, with those of the loops inside it. The header is first.
    pub fn blocks_of(&self, of: &Loop) -> Vec<Block> {
        let forest = self.0.loops();
        forest.headed_by(of.header.0).into_iter().flat_map(|id| forest.blocks(id)).copied().map(Block).collect()
    }

    /// Whether a value is computed outside the loop.
    pub fn is_invariant(&self, of: &Loop, value: Value) -> bool {
        let forest = self.0.loops();
        forest.headed_by(of.header.0).is_none_or(|id| forest.is_invariant(&self.0, id, value.0))
    }

    /// The dependences among the loads and stores of one run of a loop. Calls and atomic updates are not looked at.
    ///
    /// What cannot be shown not to meet is listed. The time grows with the square of the number of accesses.
    pub fn dependences(&self, of: &Loop) -> Vec<Dependence> {
        let distance = |Level { directions: [may_be_positive, may_be_zero, may_be_negative], distance }| Distance {
            constant: distance,
            may_be_positive,
            may_be_zero,
            may_be_negative,
        };
        let dependence = |(first, second, found): (_, _, Option<query::Dependence>)| {
            let distances = found?.levels.into_iter().map(distance).collect();
            Some(Dependence { first: Instruction(first), second: Instruction(second), distances })
        };
        let func = in_loop_form(&self.0);
        on_large_stack(move || {
            let (loops, alias) = (func.loops(), AliasAnalysis::new(&func));
            let source = Source { func: &func, loops: &loops, alias: &alias };
            let all = loops.headed_by(of.header.0).into_iter().flat_map(|nest| query::dependences(source, nest));
            all.filter_map(dependence).collect()
        })
    }
}
