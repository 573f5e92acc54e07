//! Merging the induction variables of a loop that start alike and take the same step.

use std::collections::hash_map::Entry;

use backedge_ir::{Function, LoopForest, Op, Survivor, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::InductionVariable;
use crate::context::Context;

/// The start, the operation of the step, and its operands, of which the induction variable itself is `None`.
type Shape = (Value, Op, SmallVec<[Option<Value>; 2]>);

/// Returns whether it merged any.
pub fn merge_ivs(func: &mut Function, loops: &LoopForest, cx: &mut Context) -> bool {
    let version = func.version();
    for header in loops.all().map(|id| loops.header(id)) {
        if func.phis(header).nth(1).is_none() {
            continue;
        }
        let mut seen: FxHashMap<Shape, InductionVariable> = FxHashMap::default();
        for phi in func.phi_list(header) {
            let Some(iv) = InductionVariable::of(func, phi) else { continue };
            let operands = func.operands(iv.next).map(|operand| (operand != phi).then_some(operand)).collect();
            match seen.entry((iv.start(func), func.op(iv.next), operands)) {
                Entry::Vacant(entry) => {
                    entry.insert(iv);
                }
                Entry::Occupied(entry) => {
                    let kept = *entry.get();
                    cx.passed(func, iv.next, "IVMerged", || "merged an induction variable with its twin".into());
                    cx.count("induction variables merged", 1);
                    func.merge_facts(kept.next, iv.next, Survivor::StaysPut);
                    func.merge_into(kept.phi, phi, Survivor::StaysPut);
                    // Neither step need come before the other, so one that has other users stays.
                    if func.is_dead(iv.next) {
                        func.remove(iv.next);
                    }
                }
            }
        }
    }
    func.version() != version
}
