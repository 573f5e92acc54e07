//! Which accesses to memory may meet.

use backedge_analysis::memory::{AliasAnalysis, Iterations, Location};

use super::function::{Function, Instruction, Value};
use super::types::Type;

/// Answers questions about a function's accesses. It borrows the function, so no edit can make it stale.
pub struct Aliases<'f, 'm> {
    function: &'f Function<'m>,
    analysis: AliasAnalysis,
}

impl<'m> Function<'m> {
    /// The address that a load, a store or an atomic update uses, and the type that it moves.
    pub fn accessed(&self, instruction: Instruction) -> Option<(Value, Type)> {
        self.0.accessed(instruction.0).map(|(address, ty)| (Value(address), Type(ty)))
    }

    /// Whether the program could tell that it had not run, were its result unused.
    pub fn has_side_effects(&self, instruction: Instruction) -> bool {
        self.0.has_side_effects(instruction.0)
    }

    /// Keep it for many questions: it remembers what it works out.
    pub fn aliases(&self) -> Aliases<'_, 'm> {
        Aliases { function: self, analysis: AliasAnalysis::new(&self.0) }
    }
}

impl Aliases<'_, '_> {
    /// Whether two accesses may touch the same byte, in any iterations of their loops. It is true of anything that is no
    /// load, store or atomic update.
    pub fn may_overlap(&self, a: Instruction, b: Instruction) -> bool {
        let func = &self.function.0;
        let places = Location::of(func, a.0).zip(Location::of(func, b.0));
        places.is_none_or(|(a, b)| self.analysis.may_overlap(func, &a, &b, Iterations::Any))
    }

    /// Whether `reader`, which may be a call, can see anything that `writer` has written earlier.
    pub fn may_clobber(&self, writer: Instruction, reader: Instruction) -> bool {
        self.analysis.may_clobber(&self.function.0, writer.0, reader.0, Iterations::Any)
    }
}
