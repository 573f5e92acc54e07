//! Counting iterations by running them, for a condition that depends only on constants and on phis that start as such.

use backedge_ir::{Function, Inst, Loop, Op, Value};
use smallvec::SmallVec;

use super::ScalarEvolution;
use crate::values::{fold_load, is_predictable, is_well_defined, simplify_op};

const ITERATION_BUDGET: u32 = 100;
/// How many instructions the condition may depend on.
const SLICE_BUDGET: usize = 24;

type Known = SmallVec<[(Inst, Value); 8]>;

impl ScalarEvolution {
    /// The first iteration in which the condition has the truth `wanted`.
    pub(super) fn simulate(&self, func: &Function, id: Loop, condition: Value, wanted: bool) -> Option<u32> {
        let (entry, back) = (self.loops.entry_edges(func, id).next()?, self.loops.back_edge(func, id)?);
        let (mut slice, mut phis) = (SmallVec::<[Inst; 8]>::from_iter(condition.as_inst()), Known::new());
        let mut scanned = 0;
        while let Some(&inst) = slice.get(scanned) {
            scanned += 1;
            let inputs = match func.op(inst) {
                _ if func.has_side_effects(inst) || !is_predictable(func, inst) => return None,
                Op::Phi if func.block_of(inst) == self.loops.header(id) && func.operand_count(inst) == 2 => {
                    phis.push((inst, Some(func.phi_value(inst, entry)).filter(|&it| is_definite(func, it))?));
                    smallvec::smallvec![func.phi_value(inst, back)]
                }
                Op::Phi | Op::Freeze => return None,
                _ => func.operand_list(inst),
            };
            for input in inputs.into_iter().filter(|input| !input.is_constant()) {
                let input = input.as_inst().filter(|_| slice.len() < SLICE_BUDGET)?;
                if !slice.contains(&input) {
                    slice.push(input);
                }
            }
        }
        for iteration in 0..ITERATION_BUDGET {
            let mut known = phis.clone();
            // It may also come to a constant expression, which is neither true nor false.
            if func.module.int(evaluate(func, condition, &mut known)?)?.is_zero() != wanted {
                return Some(iteration);
            }
            let next = |&(phi, _): &(Inst, Value)| Some((phi, evaluate(func, func.phi_value(phi, back), &mut known)?));
            phis = phis.iter().map(next).collect::<Option<Known>>().filter(|next| *next != phis)?;
        }
        None
    }
}

fn is_definite(func: &Function, value: Value) -> bool {
    value.is_constant() && (is_well_defined(func, value) || is_address(func, value))
}

fn is_address(func: &Function, constant: Value) -> bool {
    func.module.is_pointer(func.ty(constant)) && !constant.is_undef_or_poison()
}

/// Recursion is bounded by the size of the slice.
fn evaluate(func: &Function, value: Value, known: &mut Known) -> Option<Value> {
    let Some(inst) = value.as_inst() else { return is_definite(func, value).then_some(value) };
    if let Some(&(_, result)) = known.iter().find(|entry| entry.0 == inst) {
        return Some(result);
    }
    let operands: SmallVec<[Value; 4]> =
        func.operands(inst).map(|it| evaluate(func, it, known)).collect::<Option<_>>()?;
    let result = match func.op(inst) {
        Op::Load(_) => fold_load(func, operands[0], func.ty(inst)),
        op => simplify_op(func, op, func.flags(inst), func.ty(inst), &operands),
    };
    let result = result.filter(|&it| is_definite(func, it))?;
    known.push((inst, result));
    Some(result)
}
