//! Loads and stores of whole structs and arrays, which are first made into one access for each scalar in them.

use backedge_ir::{Access, Flags, Function, Inst, Module, Op, Type, Value};
use smallvec::SmallVec;

use super::objects::Objects;

/// An aggregate with more members than this, nested ones included, stays whole.
const MAX_MEMBERS: usize = 256;

struct Leaf {
    path: SmallVec<[u32; 4]>,
    offset: u64,
    ty: Type,
}

fn leaves(module: &Module, ty: Type) -> Option<Vec<Leaf>> {
    let (mut leaves, mut pending, mut budget) =
        (Vec::new(), vec![Leaf { path: SmallVec::new(), offset: 0, ty }], MAX_MEMBERS);
    while let Some(outer) = pending.pop() {
        if !module.is_aggregate(outer.ty) {
            leaves.push(outer);
            continue;
        }
        let count = module.member_count(outer.ty)?;
        budget = budget.checked_sub(usize::try_from(count).ok()?)?;
        for index in (0..count).rev() {
            let (offset, ty) =
                (outer.offset + module.member_offset(outer.ty, index)?, module.member_type(outer.ty, index)?);
            pending.push(Leaf { path: outer.path.iter().copied().chain([index as u32]).collect(), offset, ty });
        }
    }
    Some(leaves)
}

/// Replaces a simple load or store of an aggregate.
pub fn split_access(func: &mut Function, objects: &mut Objects, inst: Inst) {
    let module = func.module;
    let Some(((address, ty), access)) = func.accessed(inst).zip(func.op(inst).access()) else { return };
    let Some(leaves) = leaves(module, ty).filter(|_| access.is_simple()) else { return };
    let is_load = matches!(func.op(inst), Op::Load(_));
    let mut whole = if is_load { module.poison(ty) } else { func.operand(inst, 0) };
    for Leaf { path, offset, ty } in leaves {
        let access = Access::simple(access.align.at_offset(offset));
        let pointer = func.before(inst).offset_pointer(address, offset as i64, Flags::INBOUNDS);
        if let Some(step) = pointer.as_inst().filter(|_| pointer != address) {
            objects.visit(func, step);
        }
        let part = if is_load {
            let part = func.before(inst).load(ty, pointer, access);
            whole = func.before(inst).insert_value(whole, part.into(), &path);
            part
        } else {
            let member =
                known_member(func, whole, &path).unwrap_or_else(|| func.before(inst).extract_value(whole, &path));
            func.before(inst).store(member, pointer, access)
        };
        objects.visit(func, part);
    }
    if is_load { func.replace(inst, whole) } else { func.remove(inst) }
}

/// A member of a constant, or one that was just inserted.
fn known_member(func: &Function, mut aggregate: Value, path: &[u32]) -> Option<Value> {
    for _ in 0..MAX_MEMBERS {
        let Some((inst, Op::InsertValue(indices))) = func.definition(aggregate) else { break };
        let inserted = func.module.indices(indices);
        if path.starts_with(inserted) {
            return (path == inserted).then(|| func.operand(inst, 1));
        }
        aggregate = func.operand(inst, 0);
    }
    path.iter().try_fold(aggregate, |outer, &index| func.module.const_member(outer, index.into()))
}
