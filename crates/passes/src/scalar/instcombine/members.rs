//! Taking aggregates apart, so that their members can be followed as plain values.

use backedge_analysis::values::range_of;
use backedge_ir::{Access, BinaryOp, Flags, Function, Inst, IntPredicate, MdKind, Op, Type, TypeData, Value};

use super::build;

/// A stored struct with more fields stays whole.
const MAX_FIELDS: usize = 4;

pub fn rewrite_extraction(func: &mut Function, inst: Inst) -> Option<Value> {
    let (module, Op::ExtractValue(indices)) = (func.module, func.op(inst)) else { return None };
    let (source, path) = (func.operand(inst, 0).as_inst()?, module.indices(indices));
    match func.op(source) {
        Op::InsertValue(other)
            if !path.starts_with(module.indices(other)) && !module.indices(other).starts_with(path) =>
        {
            let rest = func.operand(source, 0);
            Some(func.before(inst).extract_value(rest, path))
        }
        Op::Load(access)
            if access.is_simple() && func.use_count(source) <= MAX_FIELDS && has_only_access_facts(func, source) =>
        {
            let (&[field], ty) = (path, func.ty(inst)) else { return None };
            let (address, access) = field_address(func, source, func.ty(source), access, field)?;
            let load = func.before(source).load(ty, address, access);
            func.inherit_access_facts(load, source);
            Some(load.into())
        }
        _ => checked_part(func, inst, source, path == [1]),
    }
}

fn has_only_access_facts(func: &Function, access: Inst) -> bool {
    let kinds = [MdKind::AliasScope, MdKind::NoAlias, MdKind::LoopWitness, MdKind::NoUndef];
    func.attachments(access).iter().all(|it| kinds.iter().any(|&kind| it.0 == kind.into()))
}

/// Where a field of the struct that an access moves lies, computed before the access.
fn field_address(func: &mut Function, whole: Inst, ty: Type, access: Access, field: u32) -> Option<(Value, Access)> {
    let offset = func.module.member_offset(ty, field.into()).filter(|_| func.module.data_layout().is_known)?;
    let (base, _) = func.accessed(whole).filter(|_| !func.has_implicit_align(whole))?;
    let address = func.before(whole).offset_pointer(base, offset.try_into().ok()?, Flags::INBOUNDS);
    Some((address, Access::simple(access.align.at_offset(offset))))
}

/// The result or the overflow bit of a `*.with.overflow`, where plain arithmetic does as well.
fn checked_part(func: &mut Function, inst: Inst, call: Inst, wants_overflow: bool) -> Option<Value> {
    let ((op, signed), module) = (func.intrinsic(call)?.checked_operation()?, func.module);
    let ([a, b], ty) = (func.operand_array(call), func.ty(inst));
    let constant = module.int(b).filter(|_| op == BinaryOp::Add && !signed);
    let is_comparison = (op == BinaryOp::Sub && !signed) || constant.is_some();
    // Two instructions would each pick their own value for undef.
    let may_split =
        func.use_count(call) == 1 || [a, b].iter().all(|&it| backedge_analysis::values::is_well_defined(func, it));
    if wants_overflow {
        let (predicate, limit) =
            constant.map_or((IntPredicate::Ult, b), |it| (IntPredicate::Ugt, module.const_int(!it)));
        return (is_comparison && may_split)
            .then(|| build(func, inst, Op::ICmp(predicate), Flags::empty(), ty, &[a, limit]));
    }
    let fits = range_of(func, a)?.never_overflows(op, signed, range_of(func, b)?);
    let flags = if fits { if signed { Flags::NSW } else { Flags::NUW } } else { Flags::empty() };
    (fits || func.use_count(call) == 1 || (is_comparison && may_split))
        .then(|| build(func, inst, Op::Binary(op), flags, ty, &[a, b]))
}

/// Removes a store of poison, and splits one of a small struct that has just been put together.
pub fn rewrite_store(func: &mut Function, store: Inst) -> bool {
    let (module, [value, address]) = (func.module, func.operand_array(store));
    let is_built = matches!(func.definition(value), Some((_, Op::InsertValue(_))));
    let is_needless = value.is_poison() && !func.promises_initialization();
    let Some(access) = func.op(store).access().filter(|it| it.is_simple() && (is_built || is_needless)) else {
        return false;
    };
    if is_built {
        let ty = func.ty(value);
        let TypeData::Struct { fields, .. } = module.structure(ty) else { return false };
        // A store of the whole also makes its padding undefined.
        let is_packed = fields
            .iter()
            .map(|&field| module.store_size(field))
            .sum::<Option<u64>>()
            .is_some_and(|sum| Some(sum) == module.store_size(ty));
        if fields.len() > MAX_FIELDS
            || !is_packed
            || !has_only_access_facts(func, store)
            || !module.data_layout().is_known
            || func.has_implicit_align(store)
        {
            return false;
        }
        for field in 0..fields.len() as u32 {
            let (address, access) = field_address(func, store, ty, access, field).expect("the struct has a layout");
            let member = func.before(store).extract_value(value, &[field]);
            let part = func.before(store).store(member, address, access);
            func.inherit_access_facts(part, store);
        }
    }
    func.remove(store);
    [value, address].into_iter().for_each(|operand| func.remove_if_dead(operand));
    true
}
