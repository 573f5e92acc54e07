//! `mem2reg`: turns each `alloca` that is only loaded and stored, whole and as one type, into SSA values.
//!
//! Nothing else can see such memory, so each load is the last store on the way to it, or undef. Facts on the loads are
//! dropped with them. Volatile and atomic accesses keep their `alloca`; `sroa` handles parts and mixed types.

mod frontiers;
mod promote;
pub mod variables;

use backedge_ir::{AllocaRole, Function, Inst, Op, SecondaryMap, Type};
pub use promote::promote;

use crate::pipeline::Context;

/// Promoting a slot that held another's address can free that one too. This many levels are followed.
const MAX_ROUNDS: usize = 16;

pub fn run(func: &mut Function, cx: &mut Context) {
    for _ in 0..MAX_ROUNDS {
        let (allocas, may_free_more) = promotable(func);
        cx.count("allocas promoted", allocas.len());
        promote(func, &allocas);
        if allocas.is_empty() || !may_free_more {
            break;
        }
    }
}

/// The type of an `alloca` that reserves one value, once for the whole function.
pub fn static_type(func: &Function, inst: Inst) -> Option<Type> {
    let Op::Alloca { allocated, role: AllocaRole::Plain, .. } = func.op(inst) else { return None };
    (func.block_of(inst) == func.entry() && func.module.int(func.operand(inst, 0))?.is_one()).then_some(allocated)
}

/// The allocas that can be promoted, and whether any other has its address stored.
pub fn promotable(func: &Function) -> (Vec<Inst>, bool) {
    let mut allocas: Vec<Inst> = func.insts(func.entry()).filter(|&inst| static_type(func, inst).is_some()).collect();
    if allocas.is_empty() {
        return (allocas, false);
    }
    // For each alloca, the one type that it is accessed as and the number of its harmless uses.
    let mut seen: SecondaryMap<Inst, (Option<Type>, u32)> = func.inst_table();
    let as_alloca = |value| func.definition(value).filter(|(_, op)| matches!(op, Op::Alloca { .. })).map(|it| it.0);
    let mut stores_an_address = false;
    for inst in func.all_insts() {
        match func.op(inst) {
            op @ (Op::Load(access) | Op::Store(access)) => {
                stores_an_address |= matches!(op, Op::Store(_)) && as_alloca(func.operand(inst, 0)).is_some();
                let (address, ty) = func.accessed(inst).expect("a load or a store");
                if let Some((common, uses)) = as_alloca(address).map(|alloca| &mut seen[alloca]) {
                    *uses += u32::from(access.is_simple() && *common.get_or_insert(ty) == ty);
                }
            }
            Op::Call(_) => {
                if let Some(alloca) = marked_by(func, inst).and_then(as_alloca) {
                    seen[alloca].1 += 1;
                }
            }
            _ => {}
        }
    }
    allocas.retain(|&alloca| {
        let (ty, uses) = seen[alloca];
        uses as usize == func.use_count(alloca)
            && ty.is_none_or(|ty| func.module.can_merge_values_of(ty) || Some(ty) == static_type(func, alloca))
    });
    (allocas, stores_an_address)
}

/// The pointer whose lifetime this call starts or ends.
pub fn marked_by(func: &Function, inst: Inst) -> Option<backedge_ir::Value> {
    let pointer = func.operand(inst, func.operand_count(inst).checked_sub(2)?);
    (!pointer.is_constant() && func.intrinsic(inst)?.is_lifetime_marker()).then_some(pointer)
}
