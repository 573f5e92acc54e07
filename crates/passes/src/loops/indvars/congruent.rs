//! Merging the counters of a loop that start alike and take the same step.

use std::collections::hash_map::Entry;

use backedge_ir::{Function, LoopForest, Op, Survivor, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Counter;
use crate::context::Context;

/// The start, the operation of the step, and its operands, of which the counter itself is `None`.
type Shape = (Value, Op, SmallVec<[Option<Value>; 2]>);

/// Returns whether it merged any.
pub fn merge_counters(func: &mut Function, loops: &LoopForest, cx: &mut Context) -> bool {
    let version = func.version();
    for header in loops.all().map(|id| loops.header(id)) {
        if func.phis(header).nth(1).is_none() {
            continue;
        }
        let mut seen: FxHashMap<Shape, Counter> = FxHashMap::default();
        for phi in func.phi_list(header) {
            let Some(counter) = Counter::of(func, phi) else { continue };
            let operands = func.operands(counter.next).map(|operand| (operand != phi).then_some(operand)).collect();
            match seen.entry((counter.start(func), func.op(counter.next), operands)) {
                Entry::Vacant(entry) => {
                    entry.insert(counter);
                }
                Entry::Occupied(entry) => {
                    let kept = *entry.get();
                    cx.passed(func, counter.next, "CounterMerged", || "merged a counter with its twin".into());
                    cx.count("counters merged", 1);
                    func.merge_facts(kept.next, counter.next, Survivor::StaysPut);
                    func.merge_into(kept.phi, phi, Survivor::StaysPut);
                    // Neither step need come before the other, so one that has other users stays.
                    if func.is_dead(counter.next) {
                        func.remove(counter.next);
                    }
                }
            }
        }
    }
    func.version() != version
}
