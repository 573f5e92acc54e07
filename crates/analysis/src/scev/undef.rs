//! Whether what is known of an expression covers every choice of undef.
//!
//! An expression takes each leaf for one number, but each use of undef may see another: `(u + i) - u` has the
//! expression and the bounds of `i`, and may yet be anything. Replacing such a value with its expression only picks one
//! of its results. Trusting the bounds while the value stays, as a no-wrap flag does, would turn the other results into
//! poison.

use backedge_ir::{Function, Inst, Op, Value};
use smallvec::SmallVec;

use super::{Node, ScalarEvolution};
use crate::values::is_well_defined;

/// How many definitions are looked at.
const DEFINITION_BUDGET: u32 = 64;

struct Search {
    /// The leaves met so far that may be undef, and the open phis that have been come round to.
    used: SmallVec<[Value; 8]>,
    /// The phis whose operands are being searched.
    open_phis: SmallVec<[Inst; 4]>,
    budget: u32,
}

impl ScalarEvolution {
    /// Whether the bounds of the value's expression hold for each result that the value may have. They do if no leaf
    /// that may be undef is used twice in computing it.
    pub fn bounds_cover_undef(&mut self, func: &Function, value: Value) -> bool {
        let mut search = Search { used: SmallVec::new(), open_phis: SmallVec::new(), budget: DEFINITION_BUDGET };
        self.uses_leaves_once(func, value, &mut search)
    }

    fn uses_leaves_once(&mut self, func: &Function, value: Value, search: &mut Search) -> bool {
        let Some(budget) = search.budget.checked_sub(1) else { return false };
        search.budget = budget;
        let Some(inst) = value.as_inst().filter(|_| !self.is_leaf(func, value)) else {
            return is_well_defined(func, value) || search.use_once(value);
        };
        if search.open_phis.contains(&inst) {
            return search.use_once(value);
        }
        let is_phi = func.op(inst) == Op::Phi;
        if is_phi {
            search.open_phis.push(inst);
        }
        let holds = func.operands(inst).all(|operand| self.uses_leaves_once(func, operand, search));
        if is_phi {
            search.open_phis.pop();
            search.used.retain(|&mut it| it != value);
        }
        holds
    }

    fn is_leaf(&mut self, func: &Function, value: Value) -> bool {
        self.of(func, value).is_some_and(|expr| *self.node(expr) == Node::Unknown(value))
    }
}

impl Search {
    fn use_once(&mut self, value: Value) -> bool {
        let is_first = !self.used.contains(&value);
        self.used.push(value);
        is_first
    }
}
