//! The comparisons that are known to hold at the place that a walk of the dominator tree has reached.

use backedge_analysis::values::{Comparison, IntRange, consequences, range_of};
use backedge_ir::{Block, DomTree, Function, Inst, IntPredicate, Intrinsic, Op, Type, Value};

use crate::utils::scoped::ScopedMap;

/// How many of the comparisons known of one value are consulted, nearest first.
const FACT_BUDGET: usize = 6;

/// The condition of the branch that is the only way into the block, with its truth there.
#[inline]
pub fn entry_condition(func: &Function, block: Block) -> Option<(Value, bool)> {
    let edge = func.single_in_edge(block)?;
    let branch = func.terminator(edge.from);
    matches!(func.op(branch), Op::Branch).then(|| (func.operand(branch, 0), edge.index() == 0))
}

/// The condition that is true after an `llvm.assume` or a guard.
#[inline(always)]
pub fn assumed_condition(func: &Function, inst: Inst) -> Option<Value> {
    let assumes = matches!(func.op(inst), Op::Call(_))
        && (func.intrinsic(inst) == Some(Intrinsic::Assume)
            || (func.is_unknown_intrinsic(inst) && is_guard(func, inst)));
    assumes
        .then(|| func.operand(inst, 0))
        .filter(|&condition| func.ty(condition) == Type::I1 && func.ty(inst) == Type::VOID)
}

#[inline(never)]
fn is_guard(func: &Function, inst: Inst) -> bool {
    func.call(inst).is_some_and(|call| call.name() == b"llvm.experimental.guard")
}

/// Each comparison is filed under the [subjects](Comparison::subjects) that it speaks of.
pub struct Conditions<'d>(ScopedMap<'d, Value, Comparison>);

impl<'d> Conditions<'d> {
    pub fn new(dominators: &'d DomTree) -> Self {
        Self(ScopedMap::new(dominators, dominators.preorder().len() - 1))
    }

    pub fn enter(&mut self, func: &Function, block: Block) {
        if let Some((condition, truth)) = entry_condition(func, block) {
            self.learn(func, condition, truth, block);
        }
    }

    /// Learns from an instruction or, if it is a comparison, tries to decide it.
    #[inline]
    pub fn visit(&mut self, func: &Function, inst: Inst, block: Block) -> Option<bool> {
        match func.op(inst) {
            Op::ICmp(_) if func.ty(inst) == Type::I1 => {
                return self.decide(func, Comparison::of(func, inst.into(), true)?, block);
            }
            Op::Call(_) => self.learn(func, assumed_condition(func, inst)?, true, block),
            Op::Load(access) | Op::Store(access) if !access.volatile => {
                self.learn_non_null(func, func.accessed(inst)?.0, block)
            }
            _ => {}
        }
        None
    }

    fn learn(&mut self, func: &Function, condition: Value, truth: bool, block: Block) {
        for (part, truth) in consequences(func, condition, truth) {
            let Some(comparison) = Comparison::of(func, part, truth) else { continue };
            comparison.subjects(func).for_each(|subject| self.0.insert(subject, block, comparison));
        }
    }

    fn learn_non_null(&mut self, func: &Function, address: Value, block: Block) {
        // Only a pointer that has another use can be compared with null.
        let is_worth_it = match func.definition(address) {
            Some((inst, op)) => func.use_count(inst) > 1 && !matches!(op, Op::Gep(_) | Op::Alloca { .. }),
            None => !address.is_constant(),
        };
        if is_worth_it && !func.null_is_valid(func.ty(address)) {
            let fact = Comparison::new(IntPredicate::Ne, address, func.module.const_zero(func.ty(address)));
            self.0.find_or_insert(address, block, fact, |newest| newest == fact);
        }
    }

    fn decide(&mut self, func: &Function, asked: Comparison, block: Block) -> Option<bool> {
        let mut range: Option<IntRange> = None;
        for known in self.0.all(&asked.subjects(func).next()?, block).take(FACT_BUDGET) {
            if let Some(truth) = known.implies(func, asked) {
                return Some(truth);
            }
            range = range.into_iter().chain(known.range_for(func, asked.left)).reduce(IntRange::intersect);
        }
        range?.intersect(range_of(func, asked.left)?).compare(asked.predicate, range_of(func, asked.right)?)
    }
}
