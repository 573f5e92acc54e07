//! Dominating conditions: what holds at a place because of the branches, switches and assumptions on every way there.
//!
//! [`Conditions`] is the one collector. A search from one block gathers all that is [above](Conditions::above) it. A
//! walk of the dominator tree takes what is new [on entry](Conditions::on_entry) to each block, and files it as suits
//! its own questions. An answer may be wrong for a value that is poison.

mod collect;
mod comparison;
mod decide;

use backedge_ir::{Function, Inst, IntPredicate, Value};
pub use collect::assumed_condition;
pub use comparison::Comparison;
pub(crate) use comparison::outcomes;
pub use decide::implied_condition;
use smallvec::SmallVec;

#[derive(Clone, Copy)]
enum Condition {
    /// A boolean has this truth.
    Truth(Value, bool),
    /// The operand of a switch equals the constant of a case.
    Case(Value, Value),
    /// This switch took its default.
    Default(Inst),
}

/// Conditions that hold together, nearest first, taken apart through `and`, `or` and `not`.
#[derive(Default)]
pub struct Conditions(SmallVec<[Condition; 8]>);

impl Conditions {
    /// The booleans whose truth is known.
    #[inline]
    pub fn truths(&self) -> impl Iterator<Item = (Value, bool)> {
        self.0.iter().filter_map(|&condition| match condition {
            Condition::Truth(value, truth) => Some((value, truth)),
            Condition::Case(..) | Condition::Default(_) => None,
        })
    }

    /// The comparisons of integers and pointers that hold.
    #[inline]
    pub fn comparisons(&self, func: &Function) -> impl Iterator<Item = Comparison> {
        self.0.iter().filter_map(|&condition| match condition {
            Condition::Truth(value, truth) => Comparison::of(func, value, truth),
            Condition::Case(value, constant) => Some(Comparison::new(IntPredicate::Eq, value, constant)),
            Condition::Default(_) => None,
        })
    }
}
