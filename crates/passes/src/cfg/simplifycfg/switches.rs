//! Removing the cases of a switch that cannot be taken or change nothing, and turning what is left into a branch.
//!
//! ```text
//! switch x, other, [1: a, 2: a, 3: a, 7: other]    =>  br (x - 1) <u 3, a, other
//! ```

use backedge_analysis::values::{IntRange, KnownBits, known_bits, range_of};
use backedge_ir::{BinaryOp, Block, Edge, Function, Inst, Int, IntPredicate, Op, Terminator, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::context::Context;
use crate::utils::cfg::Change;
use crate::utils::cfg::graph::{Graph, is_bare};
use crate::utils::weights;

const CASES_REMOVED: Change = Change("CasesRemoved", "removed needless cases of a switch", "switches pruned");
const ARMS_MERGED: Change = Change("ArmsMerged", "merged equal arms of a switch", "switches with arms merged");
const TO_BRANCH: Change = Change("SwitchToBranch", "replaced a switch with a branch", "switches turned into branches");

/// The constant for which a switch takes an edge other than its default.
pub fn case_constant(func: &Function, edge: Edge) -> Value {
    func.operand(func.terminator(edge.from), edge.index())
}

fn leads_nowhere(func: &Function, edge: Edge) -> bool {
    func.op(func.first_inst(func.target(edge))) == Op::Unreachable
}

pub fn remove_needless_cases(graph: &mut Graph, cx: &mut Context, block: Block) -> bool {
    let func = &*graph.func;
    let (switch, default) = (func.terminator(block), Edge::new(block, 0));
    let possible = PossibleValues::of(func, func.operand(switch, 0));
    let is_possible = |edge| {
        possible.as_ref().zip(func.module.int(case_constant(func, edge))).is_none_or(|(it, int)| it.contains(int))
    };
    let (mut needless, mut default_weight, mut live_cases) = (Vec::new(), func.weight(default), 0);
    for edge in func.out_edges(block).skip(1) {
        if !is_possible(edge) || leads_nowhere(func, edge) {
            needless.push(edge);
        } else if func.target(edge) == func.target(default) {
            needless.push(edge);
            default_weight = default_weight.zip(func.weight(edge)).map(|(a, b)| a.saturating_add(b));
        } else {
            live_cases += 1;
        }
    }
    // Cases that cover every value leave the default dead, and one of them can take its place.
    let covers_all = needless.is_empty() && live_cases > 0 && possible.is_some_and(|it| it.number_at_most(live_cases));
    let heir = (covers_all && !leads_nowhere(func, default)).then(|| Edge::new(block, live_cases));
    if needless.is_empty() && heir.is_none() {
        return false;
    }
    CASES_REMOVED.report(cx, func, switch);
    graph.edit_successors(block, |func| {
        if let Some(heir) = heir {
            let route = func.route(heir);
            default_weight = route.weight;
            func.redirect(default, route);
            func.remove_case(heir);
        }
        func.set_weight(default, default_weight);
        needless.iter().rev().for_each(|&edge| func.remove_case(edge));
    });
    true
}

/// The values that an integer can have, as far as they are known.
struct PossibleValues {
    bits: KnownBits,
    range: IntRange,
}

impl PossibleValues {
    fn of(func: &Function, value: Value) -> Option<Self> {
        Some(Self { bits: known_bits(func, value)?, range: range_of(func, value)? })
    }

    fn contains(&self, int: Int) -> bool {
        (int & self.bits.zeros).is_zero() && (!int & self.bits.ones).is_zero() && self.range.contains(int)
    }

    /// Whether there are no more than `count` of them.
    fn number_at_most(&self, count: usize) -> bool {
        let open_bits = (!(self.bits.zeros | self.bits.ones)).unsigned().count_ones();
        let spans =
            [self.range.unsigned_max() - self.range.unsigned_min(), self.range.signed_max() - self.range.signed_min()];
        open_bits <= count.ilog2() || spans.iter().any(|span| span.unsigned() < count as u128)
    }
}

/// Lets cases share one of several empty arms that bring the same values to the same block.
pub fn merge_equal_arms(graph: &mut Graph, cx: &mut Context, block: Block) -> bool {
    let mut firsts: FxHashMap<(Block, bool, SmallVec<[Value; 4]>), Edge> = FxHashMap::default();
    let mut merged = false;
    for edge in graph.func.out_edges(block) {
        let arm = graph.func.target(edge);
        if !is_bare(graph.func, arm) || graph.func.jump_target(arm).is_none() || graph.is_header(arm) {
            continue;
        }
        let func = &mut *graph.func;
        let (onward, closes_loop) = (func.route(Edge::new(arm, 0)), func.closes_loop(Edge::new(arm, 0)));
        let first = *firsts.entry((onward.target(), closes_loop, onward.phi_values)).or_insert(edge);
        if func.target(first) != arm {
            let route = func.route(first);
            graph.redirect(edge, route);
            merged = true;
        }
    }
    if merged {
        ARMS_MERGED.report(cx, graph.func, graph.func.terminator(block));
    }
    merged
}

/// Replaces a switch that has two targets, if one test tells them apart. That is an equality unless `ranges` is set.
pub fn to_branch(graph: &mut Graph, cx: &mut Context, block: Block, ranges: bool) -> bool {
    let func = &mut *graph.func;
    let mut edges = func.out_edges(block).skip(usize::from(leads_nowhere(func, Edge::new(block, 0))));
    let Some(fallback) = edges.next() else { return false };
    let cases: SmallVec<[Edge; 8]> = edges.filter(|&edge| func.target(edge) != func.target(fallback)).collect();
    let Some(&first) = cases.first() else {
        TO_BRANCH.report(cx, func, func.terminator(block));
        graph.fold_to_edge(fallback);
        return true;
    };
    if (cases.len() > 1 && !ranges) || cases.iter().any(|&edge| func.target(edge) != func.target(first)) {
        return false;
    }
    // A branch on two equalities would be made a switch again.
    let test = CaseTest::new(func, cases.iter().map(|&edge| case_constant(func, edge)));
    let Some(test) = test.filter(|test| !matches!(test, CaseTest::Either(..))) else { return false };
    let switch = func.terminator(block);
    TO_BRANCH.report(cx, func, switch);
    let split = weights::of(func, block).map(|all| {
        let tested: u128 = cases.iter().map(|edge| all[edge.index()]).sum();
        [tested, all.iter().sum::<u128>() - tested]
    });
    let condition = test.build(func, switch, func.operand(switch, 0));
    let [if_true, if_false] = [first, fallback].map(|edge| func.route(edge));
    graph.set_terminator(block, Terminator::Branch { condition, if_true, if_false });
    weights::set(graph.func, block, split.as_ref().map(|weights| &weights[..]));
    true
}

/// A cheap test for a set of constants.
pub enum CaseTest {
    Equal(Value),
    Either(Value, Value),
    /// `value - first` is at most `span`.
    Range {
        first: Int,
        span: Int,
    },
    /// `value & mask` is `bits`.
    Mask {
        mask: Int,
        bits: Int,
    },
}

impl CaseTest {
    /// The constants are distinct, and there is at least one.
    pub fn new(func: &Function, constants: impl Iterator<Item = Value>) -> Option<Self> {
        let constants: SmallVec<[Value; 8]> = constants.collect();
        if let [only] = constants[..] {
            return Some(Self::Equal(only));
        }
        let ints: SmallVec<[Int; 8]> = constants.iter().map(|&it| func.module.int(it)).collect::<Option<_>>()?;
        let (first, last) = (*ints.iter().min_by_key(|it| it.signed())?, *ints.iter().max_by_key(|it| it.signed())?);
        let varying = ints.iter().fold(Int::zero(first.width()), |bits, &int| bits | (int ^ first));
        if 1usize.checked_shl(varying.unsigned().count_ones()) == Some(ints.len()) {
            Some(Self::Mask { mask: !varying, bits: first & !varying })
        } else if (last - first).unsigned() == ints.len() as u128 - 1 {
            Some(Self::Range { first, span: last - first })
        } else if let [a, b] = constants[..] {
            Some(Self::Either(a, b))
        } else {
            None
        }
    }

    pub fn build(self, func: &mut Function, at: Inst, value: Value) -> Value {
        let (module, mut builder) = (func.module, func.before(at));
        match self {
            Self::Equal(constant) => builder.icmp(IntPredicate::Eq, value, constant),
            Self::Either(a, b) => {
                let [a, b] = [a, b].map(|constant| builder.icmp(IntPredicate::Eq, value, constant));
                builder.binary(BinaryOp::Or, a, b)
            }
            Self::Range { first, span } => {
                let offset = match first.is_zero() {
                    true => value,
                    false => builder.binary(BinaryOp::Add, value, module.const_int(-first)),
                };
                builder.icmp(IntPredicate::Ule, offset, module.const_int(span))
            }
            Self::Mask { mask, bits } => {
                let masked = builder.binary(BinaryOp::And, value, module.const_int(mask));
                builder.icmp(IntPredicate::Eq, masked, module.const_int(bits))
            }
        }
    }
}
