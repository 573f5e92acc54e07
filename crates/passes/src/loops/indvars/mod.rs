//! `indvars`: simplifies what is computed from the induction variables of loops.
//!
//! It merges induction variables that are the same, folds comparisons and exits whose outcome is known, proves no-wrap
//! flags, computes after a loop what the loop would have left in a value, and widens induction variables that are
//! extended. Each value gives way only to one that equals it wherever it is not poison. Control flow stays as it is: a
//! branch that is decided gets a constant condition, and a loop that has become idle is left to `loop-deletion`.

mod congruent;
mod exit_values;
mod folding;
mod widening;

use backedge_analysis::scev::ScalarEvolution;
use backedge_ir::{Function, Inst, Loop, LoopForest, Op, SecondaryMap, Value};

use crate::context::Context;
use crate::utils::loop_form;

pub const OPTIONS: &[&str] = &["widen"];

pub fn run(func: &mut Function, cx: &mut Context) {
    let loops = func.loops();
    if loops.is_empty() {
        return;
    }
    // Merging weakens flags, which would falsify what the analysis has concluded from them.
    congruent::merge_ivs(func, &loops, cx);

    let mut evolution = ScalarEvolution::new(func);
    let mut exit_values = exit_values::Rewriter::default();
    let mut has_exit_values: SecondaryMap<Loop, bool> = SecondaryMap::new();
    let derived = folding::derived_from_ivs(func, &loops);
    let mut has_folded = false;
    for id in loops.innermost_first() {
        if loops.children(id).iter().any(|&child| has_exit_values[child]) {
            evolution.forget_values(func, id);
        }
        has_folded |= folding::fold_exits(func, &mut evolution, id, cx);
        has_folded |= folding::fold_users(func, &mut evolution, id, &derived, cx);
        has_exit_values[id] = exit_values.rewrite(func, &mut evolution, id, cx);
    }
    let has_merged = cx.flag("widen") != Some(false)
        && widening::widen_ivs(func, &mut evolution, cx)
        && congruent::merge_ivs(func, &loops, cx);
    remove_dead_ivs(func, &loops);
    if loops.all().any(|id| has_exit_values[id]) {
        loop_form::close_loops(func);
    } else if !has_merged && !has_folded {
        // After a fold, what the analysis could not count may have become countable.
        cx.progress.keep_evolution(func, evolution);
    }
}

/// A phi of a header, and the one instruction that computes its next value from it.
#[derive(Clone, Copy)]
struct InductionVariable {
    phi: Inst,
    next: Inst,
    /// The operand of the phi that enters the loop.
    entry_slot: usize,
}

impl InductionVariable {
    fn of(func: &Function, phi: Inst) -> Option<Self> {
        let &[a, b] = func.in_edges(func.block_of(phi)) else { return None };
        let entry_slot = (func.closes_loop(a) != func.closes_loop(b)).then(|| usize::from(func.closes_loop(a)))?;
        let (next, op) = func.definition(func.operand(phi, 1 - entry_slot))?;
        let is_step = matches!(op, Op::Binary(_) | Op::Gep(_));
        (is_step && func.operands(next).any(|operand| operand == phi)).then_some(Self { phi, next, entry_slot })
    }

    fn start(self, func: &Function) -> Value {
        func.operand(self.phi, self.entry_slot)
    }

    /// How many uses the two have besides each other.
    fn other_uses(self, func: &Function) -> usize {
        func.use_count(self.phi) + func.use_count(self.next) - 2
    }
}

fn remove_dead_ivs(func: &mut Function, loops: &LoopForest) {
    for id in loops.all().rev() {
        for phi in func.phi_list(loops.header(id)) {
            let iv = func.has_inst(phi).then(|| InductionVariable::of(func, phi)).flatten();
            if let Some(iv) = iv.filter(|iv| iv.other_uses(func) == 0) {
                let inputs: Vec<_> = func.operands(iv.next).chain([iv.start(func)]).collect();
                func.remove_all(&[iv.phi, iv.next]);
                inputs.into_iter().for_each(|input| func.remove_if_dead(input));
            }
        }
    }
}
