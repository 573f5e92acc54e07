//! Turning stack slots into SSA values, for `mem2reg` and `sroa`.

mod frontiers;
mod promote;
pub mod variables;

use backedge_ir::{AllocaRole, Function, Inst, Op, SecondaryMap, Type, Value};
pub use promote::promote;

/// The type of an `alloca` that reserves one value, once for the whole function.
#[inline]
pub fn static_type(func: &Function, inst: Inst) -> Option<Type> {
    let Op::Alloca { allocated, role: AllocaRole::Plain, .. } = func.op(inst) else { return None };
    (func.block_of(inst) == func.entry() && func.module.int(func.operand(inst, 0))?.is_one()).then_some(allocated)
}

#[inline]
pub fn as_alloca(func: &Function, value: Value) -> Option<Inst> {
    value.as_inst().filter(|&inst| matches!(func.op(inst), Op::Alloca { .. }))
}

/// A load, a store or a lifetime marker whose address is an `alloca` itself.
#[derive(Clone, Copy)]
pub struct Access {
    alloca: Inst,
    inst: Inst,
}

/// In the order of the text. There are none if the entry block has no `alloca`.
pub fn accesses(func: &Function) -> Vec<Access> {
    let uses = func.insts(func.entry()).filter_map(|inst| as_alloca(func, inst.into())).map(|it| func.use_count(it));
    let mut accesses = Vec::with_capacity(uses.sum());
    if accesses.capacity() == 0 {
        return accesses;
    }
    for block in func.blocks() {
        for inst in func.insts(block) {
            let address = match func.op(inst) {
                Op::Load(_) => Some(func.operand(inst, 0)),
                Op::Store(_) => Some(func.operand(inst, 1)),
                Op::Call(_) => marked_by(func, inst),
                _ => None,
            };
            if let Some(alloca) = address.and_then(|address| as_alloca(func, address)) {
                accesses.push(Access { alloca, inst });
            }
        }
    }
    accesses
}

pub fn promotable(func: &Function, accesses: &[Access]) -> Vec<Inst> {
    let mut allocas: Vec<Inst> = func.insts(func.entry()).filter(|&inst| static_type(func, inst).is_some()).collect();
    if allocas.is_empty() {
        return allocas;
    }
    // For each alloca, the one type that it is accessed as and the number of its harmless uses.
    let mut seen: SecondaryMap<Inst, (Option<Type>, u32)> = func.inst_table();
    for &Access { alloca, inst } in accesses {
        let (common, uses) = &mut seen[alloca];
        let mut fits = |ty| *common.get_or_insert(ty) == ty;
        *uses += u32::from(match func.op(inst) {
            Op::Load(access) => access.is_simple() && fits(func.ty(inst)),
            Op::Store(access) => access.is_simple() && fits(func.ty(func.operand(inst, 0))),
            _ => true,
        });
    }
    allocas.retain(|&alloca| {
        let (ty, uses) = seen[alloca];
        uses as usize == func.use_count(alloca)
            && ty.is_none_or(|ty| func.module.can_merge_values_of(ty) || Some(ty) == static_type(func, alloca))
    });
    allocas
}

/// The pointer whose lifetime this call starts or ends.
fn marked_by(func: &Function, inst: Inst) -> Option<Value> {
    let pointer = func.operand(inst, func.operand_count(inst).checked_sub(2)?);
    (!pointer.is_constant() && func.intrinsic(inst)?.is_lifetime_marker()).then_some(pointer)
}
