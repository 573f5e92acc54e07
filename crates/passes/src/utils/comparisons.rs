//! The comparisons that are known to hold at the place that a walk of the dominator tree has reached.

use backedge_analysis::conditions::{Comparison, Conditions, assumed_condition};
use backedge_analysis::values::range_of;
use backedge_ir::{Block, DomTree, Function, Inst, IntPredicate, Op, Type, Value};
use smallvec::SmallVec;

use crate::utils::scoped::ScopedMap;

/// How many of the comparisons known of one value are consulted, nearest first.
const FACT_BUDGET: usize = 6;

/// Each comparison is filed under the [subjects](Comparison::subjects) that it speaks of.
pub struct Comparisons<'d>(ScopedMap<'d, Value, Comparison>);

impl<'d> Comparisons<'d> {
    pub fn new(dominators: &'d DomTree) -> Self {
        Self(ScopedMap::new(dominators, dominators.preorder().len() - 1))
    }

    pub fn enter(&mut self, func: &Function, block: Block) {
        self.learn(func, &Conditions::on_entry(func, block), block);
    }

    /// Learns from an instruction or, if it is a comparison, tries to decide it.
    #[inline]
    pub fn visit(&mut self, func: &Function, inst: Inst, block: Block) -> Option<bool> {
        match func.op(inst) {
            Op::ICmp(_) if func.ty(inst) == Type::I1 => {
                return self.decide(func, Comparison::of(func, inst.into(), true)?, block);
            }
            Op::Call(_) => self.learn(func, &Conditions::given(func, assumed_condition(func, inst)?, true), block),
            Op::Load(access) | Op::Store(access) if !access.volatile => {
                self.learn_non_null(func, func.accessed(inst)?.0, block)
            }
            _ => {}
        }
        None
    }

    fn learn(&mut self, func: &Function, conditions: &Conditions, block: Block) {
        for comparison in conditions.comparisons(func) {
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

    /// Those that speak of the value, or of one a constant away, nearest first.
    pub fn about(&mut self, func: &Function, value: Value, block: Block) -> SmallVec<[Comparison; FACT_BUDGET]> {
        let subject =
            Comparison { predicate: IntPredicate::Eq, left: value, right: Value::FALSE }.subjects(func).next();
        subject.map_or_else(SmallVec::new, |subject| self.0.all(&subject, block).take(FACT_BUDGET).collect())
    }

    fn decide(&mut self, func: &Function, asked: Comparison, block: Block) -> Option<bool> {
        let known = self.about(func, asked.left, block);
        asked.decide(func, known.iter().copied()).or_else(|| {
            let range = Comparison::range_given(func, asked.left, known.iter().copied())?;
            range.intersect(range_of(func, asked.left)?).compare(asked.predicate, range_of(func, asked.right)?)
        })
    }
}
