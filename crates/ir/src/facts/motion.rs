//! Moving and copying instructions, and changing their operands. Each says what is different afterwards, and loses the
//! facts that the table ties to that.

use smallvec::SmallVec;

use super::table::{self, Class};
use crate::{Function, Inst, MdKind, Op, Value, ValueMap};

/// When and where a moved or copied instruction runs, compared with the original.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    /// Only if it would have run, with the same operands and memory, and in the same iteration. It keeps every fact.
    Equivalent,
    /// Only if it would have run, but in another loop or another iteration.
    AcrossLoops,
    /// Also where it would not have run. The caller has proved it safe there without the help of its own facts, and
    /// that includes the alignment of an access.
    Speculated,
    SpeculatedAcrossLoops,
}

impl Motion {
    pub fn new(is_speculated: bool, crosses_loops: bool) -> Self {
        match (is_speculated, crosses_loops) {
            (false, false) => Self::Equivalent,
            (false, true) => Self::AcrossLoops,
            (true, false) => Self::Speculated,
            (true, true) => Self::SpeculatedAcrossLoops,
        }
    }
}

/// What a new operand is to the old one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// The same value wherever the instruction runs, and poison only where the old one is. All facts still hold.
    Equal,
    /// Any other. The instruction loses every fact that spoke of the old one.
    Different,
}

impl Function<'_> {
    /// Moves `inst` to before `at`.
    pub fn move_before(&mut self, inst: Inst, at: Inst, motion: Motion) {
        self.weaken_for(inst, motion);
        self.relocate(inst, at);
    }

    /// Copies `inst` to before `at`, with its operands mapped, and enters the copy in `map`.
    pub fn duplicate(&mut self, inst: Inst, at: Inst, map: &mut ValueMap, motion: Motion) -> Inst {
        self.forget_call_count(inst);
        let operands: SmallVec<[Value; 8]> = self.operands(inst).map(|value| map.get(value)).collect();
        let copy = self.insert(at, self.op(inst), self.flags(inst), self.ty(inst), &operands);
        self.copy_notes(inst, copy);
        self.weaken_for(copy, motion);
        map.insert(inst, copy);
        copy
    }

    #[inline]
    pub fn set_operand(&mut self, inst: Inst, position: usize, value: Value, relation: Operand) {
        self.store_operand(inst, position, value);
        if relation == Operand::Different {
            self.insts[inst].flags -= table::POISON_FLAGS;
            self.drop_classes(inst, &[Class::Poison, Class::Undefined, Class::Unknown], true);
        }
    }

    /// Gives a new phi, which has no facts yet, its value for one edge.
    #[inline]
    pub fn fill_phi(&mut self, phi: Inst, slot: usize, value: Value) {
        assert!(matches!(self.op(phi), Op::Phi) && self.flags(phi).is_empty(), "not a phi without facts");
        self.store_operand(phi, slot, value);
    }

    /// Drops the `!prof` of a call that will run a different number of times.
    #[inline]
    pub fn forget_call_count(&mut self, inst: Inst) {
        if matches!(self.op(inst), Op::Call(_)) && self.attached(inst, MdKind::Prof).is_some() {
            self.set_attachment(inst, MdKind::Prof, None);
        }
    }

    #[inline]
    fn weaken_for(&mut self, inst: Inst, motion: Motion) {
        if matches!(motion, Motion::AcrossLoops | Motion::SpeculatedAcrossLoops) {
            self.retain_metadata(inst, |(kind, _)| kind != MdKind::LoopWitness.into());
        }
        if matches!(motion, Motion::Speculated | Motion::SpeculatedAcrossLoops) {
            self.drop_classes(inst, &[Class::Undefined, Class::Unknown], true);
        }
        if motion != Motion::Equivalent {
            // A speculated access runs in iterations where it may have a dependence.
            self.retain_metadata(inst, |(kind, _)| !table::is_tied_to_loop(kind));
            self.drop_line(inst);
            self.forget_call_count(inst);
        }
    }
}
