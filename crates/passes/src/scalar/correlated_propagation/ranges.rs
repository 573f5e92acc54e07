//! The range of each integer at the place that the walk has reached.

use std::cell::RefCell;

use backedge_analysis::conditions::{Comparison, Conditions};
use backedge_analysis::values::{IntRange, declared_range, range_from_operands, range_of};
use backedge_ir::{Block, DomTree, Function, Inst, Int, Op, SecondaryMap, Value};

use crate::utils::comparisons::Comparisons;

const MAX_PHI_OPERANDS: usize = 8;

pub struct Ranges<'d> {
    dominators: &'d DomTree,
    pub(super) comparisons: Comparisons<'d>,
    pub(super) block: Block,
    /// Where in `known` each instruction's range is, unless it is full.
    places: SecondaryMap<Inst, Option<u32>>,
    known: Vec<IntRange>,
}

impl<'d> Ranges<'d> {
    pub fn new(func: &Function, dominators: &'d DomTree) -> Self {
        Self {
            dominators,
            comparisons: Comparisons::new(dominators),
            block: func.entry(),
            places: func.inst_table(),
            known: Vec::new(),
        }
    }

    pub fn enter(&mut self, func: &Function, block: Block) {
        self.block = block;
        self.comparisons.enter(func, block);
    }

    /// Learns from an assumption or an access, or decides a comparison by those of the same value.
    pub fn learn_or_decide(&mut self, func: &Function, inst: Inst) -> Option<bool> {
        self.comparisons.visit(func, inst, self.block)
    }

    /// The range wherever the value is available.
    fn at_definition(&self, func: &Function, value: Value) -> Option<IntRange> {
        let width = func.module.int_width(func.ty(value)).filter(|&width| width <= Int::MAX_WIDTH)?;
        let known = match value.as_inst().and_then(|inst| self.places[inst]) {
            Some(place) => Some(self.known[place as usize]),
            None if value.is_constant() => func.module.int(value).map(IntRange::single),
            None => declared_range(func, value),
        };
        known.or(Some(IntRange::full(width)))
    }

    pub fn of(&mut self, func: &Function, value: Value) -> Option<IntRange> {
        let own = self.at_definition(func, value)?;
        let known = self.comparisons.about(func, value, self.block);
        Some(self.narrowed(func, value, own, known.into_iter()))
    }

    fn narrowed(
        &self,
        func: &Function,
        value: Value,
        own: IntRange,
        known: impl Iterator<Item = Comparison>,
    ) -> IntRange {
        known.fold(own, |range, known| {
            let known = if known.right == value { known.swapped() } else { known };
            let allowed = match known.left == value {
                true => {
                    self.at_definition(func, known.right).map(|other| IntRange::allowed_region(known.predicate, other))
                }
                false => Comparison::range_given(func, value, [known].into_iter()),
            };
            // Code that cannot run has an empty range, from which anything would follow.
            allowed.map(|allowed| range.intersect(allowed)).filter(|it| !it.is_empty()).unwrap_or(range)
        })
    }

    /// Works out the range of an instruction, and returns it with those of its first two operands, if they were needed.
    pub fn define(&mut self, func: &Function, inst: Inst) -> (Option<IntRange>, [Option<IntRange>; 2]) {
        let (this, operands) = (RefCell::new(&mut *self), RefCell::new([None; 2]));
        let range = match func.op(inst) {
            Op::Phi => this.borrow().of_phi(func, inst),
            _ => range_from_operands(func, inst, |value| {
                let range = this.borrow_mut().of(func, value);
                for (slot, _) in operands.borrow_mut().iter_mut().zip(func.operands(inst)).filter(|it| it.1 == value) {
                    *slot = range;
                }
                range
            }),
        };
        if let Some(range) = range.filter(|range| !range.is_full() && !range.is_empty()) {
            self.places[inst] = Some(self.known.len() as u32);
            self.known.push(range);
        }
        (range, operands.into_inner())
    }

    pub fn hand_over(&mut self, old: Inst, new: Inst) {
        self.places[new] = self.places[old];
    }

    fn of_phi(&self, func: &Function, phi: Inst) -> Option<IntRange> {
        let block = func.block_of(phi);
        if func.operand_count(phi) > MAX_PHI_OPERANDS {
            return None;
        }
        if func.predecessors(block).any(|source| self.dominators.rank(source) >= self.dominators.rank(block)) {
            return range_of(func, phi.into());
        }
        let mut all: Option<IntRange> = None;
        for (edge, value) in func.incoming(phi) {
            let mut range = self.at_definition(func, value)?;
            if !value.is_constant() {
                let conditions = Conditions::after(func, func.single_in_edge(edge.from).into_iter().chain([edge]));
                range = self.narrowed(
                    func,
                    value,
                    range,
                    conditions.comparisons(func).filter(|it| it.left == value || it.right == value),
                );
            }
            all = Some(Some(all.map_or(range, |all| all.union(range))).filter(|all| !all.is_full())?);
        }
        all
    }

    pub fn compare(&mut self, func: &Function, asked: Comparison) -> Option<bool> {
        let (left, right) = (self.of(func, asked.left)?, self.of(func, asked.right)?);
        left.compare(asked.predicate, right).or_else(|| self.compare_by_order(func, asked))
    }
}
