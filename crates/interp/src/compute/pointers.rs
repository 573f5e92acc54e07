//! Pointer arithmetic, comparisons and casts. Where an object lies is nondeterministic, and a run may track that.

use backedge_ir::eval::int;
use backedge_ir::{BinaryOp, CastOp, Flags, Int, IntPredicate, Type, TypeData};
use backedge_text::describe_type;

use super::Lanes;
use crate::machine::Machine;
use crate::memory::{Allocation, Origin};
use crate::shape::{Kind, Leaf};
use crate::stop::{Run, unsupported};
use crate::value::{Provenance, Scalar, State, mask};

impl Machine<'_, '_> {
    /// One lane of a `getelementptr`.
    pub(super) fn element_pointer(
        &mut self,
        mut ty: Type,
        flags: Flags,
        base: &Lanes,
        indices: &[Lanes],
        lane: usize,
    ) -> Run<Scalar> {
        let (module, pointer, width) = (self.program.module, base.lane(lane), base.leaf().width);
        if let Some(poison) =
            [pointer].into_iter().chain(indices.iter().map(|it| it.lane(lane))).find(Scalar::is_poison)
        {
            return Ok(poison);
        }
        let mut wrapping = flags & Flags::NUW;
        wrapping.set(Flags::NSW, flags.contains(Flags::NUSW));
        let (mut address, mut total, mut state) = (pointer.int(width), Int::zero(width), pointer.state);
        let (mut lowest, mut highest, mut moves) = (address.unsigned(), address.unsigned(), false);
        for (position, index) in indices.iter().enumerate() {
            if self.is_wide(index.ty) {
                return unsupported("an index of more than 128 bits");
            }
            let (value, from) = (index.lane(lane), index.leaf().width);
            let (count, stride) = match *module.structure(ty) {
                TypeData::Struct { .. } if position > 0 => {
                    let offset = module.member_offset(ty, value.address());
                    ty = module.member_type(ty, value.address()).unwrap_or(ty);
                    (Ok(Int::one(width)), offset)
                }
                ref outer => {
                    let is_lane = position > 0 && matches!(outer, TypeData::Vector { .. });
                    let lane_stride = module.member_offset(ty, 1).filter(|_| is_lane);
                    ty = if position > 0 { element_type(outer).unwrap_or(ty) } else { ty };
                    let count = match from > width {
                        true => int::resize(CastOp::Trunc, wrapping, value.int(from), width),
                        false => Ok(value.int(from).resize_signed(width)),
                    };
                    (count, self.program.alloc_size(ty).filter(|&stride| !is_lane || lane_stride == Some(stride)))
                }
            };
            let Some(stride) = stride else {
                return unsupported(format!("an index into {}", describe_type(module, ty)));
            };
            let offset =
                count.and_then(|count| int::binary(BinaryOp::Mul, wrapping, count, Int::new(width, stride.into())));
            let Ok((offset, sum)) = offset.and_then(|it| Ok((it, int::binary(BinaryOp::Add, wrapping, total, it)?)))
            else {
                return Ok(self.poison("the offset overflows"));
            };
            let wraps = int::overflows(BinaryOp::Add, false, address, offset);
            if (flags.contains(Flags::NUW) && wraps) || (flags.contains(Flags::NUSW) && wraps != offset.is_negative()) {
                return Ok(self.poison("the address wraps"));
            }
            (address, total, moves) = (address + offset, sum, moves || value.bits != 0);
            (lowest, highest) = (lowest.min(address.unsigned()), highest.max(address.unsigned()));
            state |= if stride == 0 { value.state & State::MAYBE_POISON } else { value.state };
        }
        let mut result =
            Scalar { provenance: pointer.provenance, ..Scalar::mixed(address.unsigned(), mask(width), state) };
        result.nondeterministic = if state.is_empty() { 0 } else { result.nondeterministic };
        let object =
            self.memory.object(&pointer).filter(|it| !matches!(it.origin, Origin::External(_) | Origin::Function(_)));
        let is_inside = object.map(|it| it.offset_of(lowest as u64, (highest - lowest) as u64).is_some());
        let is_null = pointer.provenance == Provenance::NONE && pointer.bits == 0 && !self.null_is_valid();
        if flags.contains(Flags::INBOUNDS) && (lowest < highest) && (is_inside == Some(false) || is_null) {
            return Ok(self.poison("an `inbounds` address is outside its object"));
        }
        let is_sure = state.is_empty() && (!moves || is_inside == Some(true));
        Ok(if flags.is_empty() || is_sure { result } else { self.maybe_poison(result) })
    }

    /// Whether two pointers compare the same wherever objects are placed.
    pub fn order_is_certain(&self, predicate: IntPredicate, a: &Scalar, b: &Scalar) -> bool {
        let holder = |pointer: &Scalar, size| {
            self.memory.get(pointer.provenance).filter(|it| it.offset_of(pointer.address(), size).is_some())
        };
        let is_distinct = |pointer: &Scalar| match self.memory.get(pointer.provenance) {
            Some(&Allocation { origin: Origin::Function(id), base, .. }) => {
                base == pointer.address() && self.program.module.global(id).unnamed_addr.is_none()
            }
            _ => holder(pointer, 1).is_some_and(|it| !it.dormant && !self.may_be_merged(it)),
        };
        match (a.provenance.is_known(), b.provenance.is_known()) {
            _ if !self.is_placed_freely(a) && !self.is_placed_freely(b) => true,
            _ if a.provenance.same_object(b.provenance) => {
                predicate.is_equality() || (!predicate.is_signed() && holder(a, 0).is_some() && holder(b, 0).is_some())
            }
            (true, true) => predicate.is_equality() && is_distinct(a) && is_distinct(b),
            (true, false) => !predicate.is_signed() && b.bits == 0 && holder(a, 0).is_some(),
            (false, _) => !predicate.is_signed() && a.bits == 0 && holder(b, 0).is_some(),
        }
    }

    fn may_be_merged(&self, object: &Allocation) -> bool {
        matches!(object.origin, Origin::Global(id) if object.constant && self.program.module.global(id).unnamed_addr.is_some())
    }

    /// A pointer as an integer of the same width.
    pub fn address_of(&self, pointer: Scalar, width: u32) -> Scalar {
        if !pointer.provenance.is_known() || !pointer.is_plain() {
            let is_placed = self.tracks_nondeterminism && self.is_placed_freely(&pointer);
            return Scalar {
                provenance: Provenance::NONE,
                ..if is_placed { self.maybe_poison(pointer) } else { pointer }
            };
        }
        let known = if self.is_placed_freely(&pointer) {
            self.memory.get(pointer.provenance).map_or(0, |object| object.align - 1)
        } else {
            u64::MAX
        };
        let provenance = Provenance { guard: Provenance::ANY_GUARD, ..pointer.provenance };
        Scalar { provenance, ..self.chosen(pointer.bits, mask(width) & !u128::from(known)) }
    }

    pub(super) fn cast_pointer(&mut self, from: Leaf, to: Leaf, value: Scalar) -> Run<Scalar> {
        if value.is_poison() {
            return Ok(value);
        }
        if (from.kind, to.kind) == (Kind::Pointer, Kind::Pointer) {
            let is_same = from.width == to.width && value.provenance.is_known();
            return if is_same { Ok(value) } else { unsupported("an addrspacecast of null, or to another width") };
        }
        if self.tracks_nondeterminism && from.kind == Kind::Pointer {
            self.check_capture(&value, None)?;
        }
        let value = if from.kind == Kind::Pointer { self.address_of(value, from.width) } else { value };
        let op = if to.width < from.width { CastOp::Trunc } else { CastOp::ZExt };
        let value =
            if from.width == to.width { value } else { self.resize(op, Flags::empty(), from.width, to.width, value)? };
        Ok(match to.kind {
            Kind::Pointer if value.state == State::CHOSEN && value.provenance.is_known() => {
                let pointer = Scalar::pointer(value.address(), value.provenance);
                // Outside its object it may point into any other.
                let is_inside =
                    self.memory.object(&pointer).is_some_and(|it| it.offset_of(pointer.address(), 0).is_some());
                if is_inside { pointer } else { value }
            }
            Kind::Pointer => Scalar { provenance: Provenance::of_address(value.bits), ..value },
            _ => value,
        })
    }
}

fn element_type(outer: &TypeData) -> Option<Type> {
    if let TypeData::Array { element, .. } | TypeData::Vector { element, .. } = *outer { Some(element) } else { None }
}
