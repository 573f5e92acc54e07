//! Reading a constant as it would lie in memory.

use backedge_ir::{CastOp, Constant, Function, Module, Type, TypeData, Value};
use num_bigint::{BigInt, BigUint, Sign};
use smallvec::SmallVec;

use super::scalar::pointer_cast;
use super::{MEMBER_BUDGET, Members};
use crate::values::pointers::Address;

/// No larger value is put together from bytes.
const BYTE_BUDGET: u64 = 256;

/// What a load of this type gives, if the address lies in a constant global.
pub fn fold_load(func: &Function, address: Value, ty: Type) -> Option<Value> {
    let module = func.module;
    // Steps in instructions are not followed: they fold to constants first.
    let Address { base, offset, .. } = Address::of(func, Some(address).filter(|it| it.is_constant())?);
    read_constant(
        module,
        module.global(module.as_global(base)?).constant_contents(module)?,
        offset.try_into().ok()?,
        ty,
    )
}

/// What a load of type `ty` gives, `offset` bytes into memory that holds `constant`. `None` if it reaches outside, or
/// needs part of an address or of a value that does not fill its bytes.
///
/// Recursion is bounded: the reader refuses types that nest too deeply.
pub fn read_constant(module: &Module, constant: Value, offset: u64, ty: Type) -> Option<Value> {
    let (data, own_type) = (module.constant(constant)?, module.constant_type(constant));
    if own_type == ty && offset == 0 {
        return Some(constant);
    }
    let size = module.store_size(ty).filter(|_| module.data_layout().is_known)?;
    let is_opaque = |ty| matches!(module.type_data(ty), TypeData::X86Amx | TypeData::X86Mmx);
    if offset.checked_add(size)? > module.store_size(own_type)? || is_opaque(ty) {
        return None;
    }
    match data {
        Constant::Undef => return Some(module.undef(ty)),
        Constant::Poison => return Some(module.poison(ty)),
        Constant::Zero => return Some(module.const_zero(ty)),
        _ => {}
    }
    if let Some((member, start)) = member_at(module, constant, offset)
        && offset - start + size <= module.store_size(module.constant_type(member))?
    {
        return read_constant(module, member, offset - start, ty);
    }
    if let Some(count) = module.member_count(ty) {
        let read = |index| {
            read_constant(module, constant, offset + module.member_offset(ty, index)?, module.member_type(ty, index)?)
        };
        let members: Members =
            (count <= MEMBER_BUDGET && size <= BYTE_BUDGET).then(|| (0..count).map(read).collect::<Option<_>>())??;
        return Some(module.const_aggregate(ty, &members));
    }
    if module.address_space(own_type).is_some_and(|space| module.data_layout().is_integral(space)) {
        let is_whole = module.int_width(ty).map(u64::from) == module.size_in_bits(own_type);
        return is_whole.then(|| pointer_cast(module, CastOp::PtrToInt, ty, constant))?;
    }
    from_bytes(module, constant, offset, ty)
}

/// The last member that starts at or before `offset`, and where it starts.
fn member_at(module: &Module, aggregate: Value, offset: u64) -> Option<(Value, u64)> {
    let ty = module.constant_type(aggregate);
    let index = match module.structure(ty) {
        TypeData::Struct { .. } => module.field_offsets(ty)?.partition_point(|&it| it <= offset).checked_sub(1)? as u64,
        TypeData::Array { .. } | TypeData::Vector { .. } => offset.checked_div(module.member_offset(ty, 1)?)?,
        _ => return None,
    };
    Some((module.const_member(aggregate, index)?, module.member_offset(ty, index)?))
}

fn fills_its_bytes(module: &Module, ty: Type) -> bool {
    module.size_in_bits(ty).is_some_and(|bits| bits % 8 == 0)
        && module.float_kind(ty) != Some(backedge_ir::FloatKind::PpcFp128)
}

fn from_bytes(module: &Module, constant: Value, offset: u64, ty: Type) -> Option<Value> {
    let size = module.store_size(ty).filter(|&size| size <= BYTE_BUDGET && fills_its_bytes(module, ty))?;
    let mut bytes: SmallVec<[u8; 16]> =
        (offset..offset + size).map(|at| byte_at(module, constant, at)).collect::<Option<_>>()?;
    if module.data_layout().big_endian {
        bytes.reverse();
    }
    let bits = BigUint::from_bytes_le(&bytes);
    match module.type_data(ty) {
        TypeData::Int(_) => Some(module.const_big(ty, &BigInt::from_biguint(Sign::Plus, bits))),
        TypeData::Float(_) => Some(module.const_float(ty, bits.try_into().ok()?)),
        _ => (bits.bits() == 0).then(|| module.const_zero(ty)),
    }
}

/// Padding, undef and poison may be read as anything, and are read as zero.
fn byte_at(module: &Module, constant: Value, offset: u64) -> Option<u8> {
    let ty = module.constant_type(constant);
    let size = module.store_size(ty)?;
    let significance = || {
        fills_its_bytes(module, ty)
            .then(|| 8 * if module.data_layout().big_endian { size - 1 - offset } else { offset })
    };
    match module.constant(constant)? {
        _ if offset >= size => Some(0),
        Constant::Zero | Constant::Undef | Constant::Poison => Some(0),
        Constant::Int(int) => Some((int.unsigned() >> significance()?) as u8),
        Constant::Float(bits) => Some((bits >> significance()?) as u8),
        Constant::WideInt(bits) => Some((bits >> significance()?).iter_u32_digits().next().unwrap_or(0) as u8),
        Constant::Bytes(bytes) => Some(module.bytes(*bytes)[offset as usize]),
        _ => member_at(module, constant, offset).and_then(|(member, start)| byte_at(module, member, offset - start)),
    }
}
