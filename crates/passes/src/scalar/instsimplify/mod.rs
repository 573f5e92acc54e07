//! `instsimplify`: replaces each instruction that equals a constant or a value that exists, and removes what dies.
//!
//! The rules are those of [`simplify`], each of which gives a refinement. This pass adds what needs dominators: a
//! comparison that the branches, assumptions and accesses above it decide, and a phi that is one value or undef. It
//! adds no instruction and leaves control flow alone.

use backedge_analysis::values::{is_well_defined, simplify};
use backedge_ir::{DomTree, Function, Inst, Op, Value};

use crate::context::Context;
use crate::utils::comparisons::Comparisons;

pub const OPTIONS: &[&str] = &[];

/// How often the function is walked. Only a change that comes round a back edge calls for another walk.
const ROUND_BUDGET: usize = 4;

pub fn run(func: &mut Function, cx: &mut Context) {
    let dominators = func.dominators();
    for _ in 0..ROUND_BUDGET {
        let (version, phis) = (func.version(), walk(func, &dominators, cx));
        let can_simplify = |&phi: &Inst| {
            func.has_inst(phi) && simplify(func, phi).or_else(|| dominating_value(func, &dominators, phi)).is_some()
        };
        if version == func.version() || !phis.iter().any(can_simplify) {
            break;
        }
    }
}

/// Returns the phis that stay.
fn walk(func: &mut Function, dominators: &DomTree, cx: &mut Context) -> Vec<Inst> {
    let mut comparisons = Comparisons::new(dominators);
    let (mut phis, mut maybe_dead) = (Vec::new(), Vec::new());
    for &block in dominators.preorder() {
        comparisons.enter(func, block);
        let mut next = Some(func.first_inst(block));
        while let Some(inst) = next {
            next = func.next(inst);
            if func.is_dead(inst) {
                maybe_dead.push(inst);
                continue;
            }
            let simpler = match func.op(inst) {
                Op::Phi => cx.progress.simplify(func, inst).or_else(|| dominating_value(func, dominators, inst)),
                _ => cx.progress.simplify(func, inst).or_else(|| comparisons.visit(func, inst, block).map(Value::from)),
            };
            if let Some(simpler) = simpler {
                cx.passed(func, inst, "Simplified", || {
                    format!("replaced `{}` with a simpler value", func.op(inst).name())
                });
                cx.count("instructions simplified", 1);
                maybe_dead.extend(func.operands(inst).filter_map(Value::as_inst));
                func.replace(inst, simpler);
            } else if matches!(func.op(inst), Op::Phi) {
                phis.push(inst);
            }
        }
    }
    for inst in maybe_dead {
        func.remove_if_dead(inst);
    }
    phis
}

/// The one value that a phi has besides undef, for which it may stand only if it is not poison.
fn dominating_value(func: &Function, dominators: &DomTree, phi: Inst) -> Option<Value> {
    let only = func.only_value(phi, Value::is_undef_or_poison)?;
    let definition = only.as_inst().filter(|&it| !func.op(it).is_terminator())?;
    let has_undef = func.operands(phi).any(|it| it.is_undef_or_poison() && !it.is_poison());
    let is_available = dominators.strictly_dominates(func.block_of(definition), func.block_of(phi));
    (is_available && (!has_undef || is_well_defined(func, only))).then_some(only)
}
