//! The types that operations give, and the offsets that `getelementptr` computes.

use smallvec::SmallVec;

use crate::{CastOp, Function, Inst, Int, Module, Op, Type, TypeData, Value};

/// The offset of a `getelementptr` from its base, in bytes, wrapped to the width of an index.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GepOffset {
    pub constant: i64,
    /// Each variable index, which is sign-extended or truncated to the index width, with its stride.
    pub scaled: SmallVec<[(Value, i64); 2]>,
}

impl Module {
    /// The type that one index of a `getelementptr` after the first leads into.
    pub fn gep_step(&self, ty: Type, index: Value) -> Option<Type> {
        match *self.structure(ty) {
            TypeData::Array { element, .. } | TypeData::Vector { element, .. } => Some(element),
            TypeData::Struct { ref fields, .. }
                if let Some(field) = index.small_number().filter(|_| self.constant_type(index) == Type::I32) =>
            {
                fields.get(field as usize).copied()
            }
            _ => self.member_type(ty, self.splat_int(index).filter(|index| index.width() == 32)?.to_u64()?),
        }
    }

    /// The result type of a `getelementptr` whose base and indices have these types.
    pub fn gep_type(&self, base: Type, indices: impl IntoIterator<Item = Type>) -> Type {
        match indices.into_iter().find(|&index| self.is_vector(index)) {
            Some(vector) if !self.is_vector(base) => self.shaped_like(vector, base),
            _ => base,
        }
    }

    /// The offset of the commonest kinds of `getelementptr`: a field of a struct, and a few elements on. It is small
    /// and never negative.
    #[inline]
    pub fn short_gep_offset(
        &self,
        source: Type,
        result: Type,
        mut indices: impl Iterator<Item = Value>,
    ) -> Option<u32> {
        let offset = match (indices.next()?.small_number()?, indices.next(), indices.next()) {
            (count, None, _) if source == Type::I8 => count,
            (count, None, _) => self.alloc_size(source)?.checked_mul(count)?,
            (0, Some(field), None) => *self.field_offsets(source)?.get(field.small_number()? as usize)?,
            _ => return None,
        };
        let is_wide = result == Type::PTR && (32..=64).contains(&self.data_layout().index_bits(0));
        (is_wide && offset < 1 << 31).then_some(offset as u32)
    }

    /// `None` for a vector of pointers, a scalable type or an index wider than 64 bits.
    pub fn gep_offset(
        &self,
        source: Type,
        result: Type,
        indices: impl Iterator<Item = Value> + Clone,
    ) -> Option<GepOffset> {
        if let Some(offset) = self.short_gep_offset(source, result, indices.clone()) {
            return Some(GepOffset { constant: offset.into(), scaled: SmallVec::new() });
        }
        let width = Some(self.data_layout().index_bits(self.address_space(result)?)).filter(|&width| width <= 64)?;
        let (mut offset, mut ty) = (GepOffset::default(), source);
        for (position, index) in indices.enumerate() {
            let outer = ty;
            if position > 0 {
                ty = self.gep_step(outer, index)?;
            }
            let bytes = match (self.int(index), self.structure(outer)) {
                (Some(field), TypeData::Struct { .. }) if position > 0 => self.member_offset(outer, field.to_u64()?)?,
                (Some(index), _) if index.is_zero() => 0,
                (_, TypeData::Vector { .. }) if position > 0 && self.member_offset(outer, 1) != self.alloc_size(ty) => {
                    return None;
                }
                (Some(index), _) => self.alloc_size(ty)?.wrapping_mul(index.signed() as u64),
                (None, _) => {
                    offset.scaled.push((index, self.alloc_size(ty)? as i64));
                    0
                }
            };
            offset.constant = offset.constant.wrapping_add(bytes as i64);
        }
        offset.constant = Int::from_signed(width, offset.constant.into()).signed() as i64;
        Some(offset)
    }

    pub fn is_valid_cast(&self, op: CastOp, from: Type, to: Type) -> bool {
        use TypeData::{Float, Int, Pointer};
        let same_shape = self.vector_shape(from) == self.vector_shape(to);
        match (op, self.type_data(self.scalar_type(from)), self.type_data(self.scalar_type(to))) {
            (CastOp::Trunc, Int(a), Int(b)) => same_shape && a > b,
            (CastOp::ZExt | CastOp::SExt, Int(a), Int(b)) => same_shape && a < b,
            (CastOp::FpTrunc, Float(a), Float(b)) => same_shape && a.bits() > b.bits(),
            (CastOp::FpExt, Float(a), Float(b)) => same_shape && a.bits() < b.bits(),
            (CastOp::FpToUi | CastOp::FpToSi, Float(_), Int(_))
            | (CastOp::UiToFp | CastOp::SiToFp, Int(_), Float(_))
            | (CastOp::PtrToInt | CastOp::PtrToAddr, Pointer(_), Int(_))
            | (CastOp::IntToPtr, Int(_), Pointer(_)) => same_shape,
            (CastOp::AddrSpaceCast, Pointer(a), Pointer(b)) => same_shape && a != b,
            (CastOp::BitCast, Pointer(a), Pointer(b)) => {
                let lanes = |ty| self.vector_shape(ty).unwrap_or((1, false));
                a == b && lanes(from) == lanes(to)
            }
            (CastOp::BitCast, Pointer(_), _) | (CastOp::BitCast, _, Pointer(_)) => false,
            (CastOp::BitCast, ..) => {
                let size = |ty| {
                    let (lanes, scalable) = self.vector_shape(ty).unwrap_or((1, false));
                    Some((self.size_in_bits(self.scalar_type(ty))? * u64::from(lanes), scalable))
                };
                !self.is_aggregate(from) && !self.is_aggregate(to) && size(from) == size(to)
            }
            _ => false,
        }
    }
}

impl Function<'_> {
    /// The offset that this instruction adds to its first operand, if it is a `getelementptr`.
    pub fn gep_offset(&self, inst: Inst) -> Option<GepOffset> {
        let Op::Gep(source) = self.op(inst) else { return None };
        self.module.gep_offset(source, self.ty(inst), self.operands(inst).skip(1))
    }
}
