//! Taking members out of aggregates and vectors, and putting them in.

use backedge_ir::{BinaryOp, Flags, Indices, Op, Type, Value};
use smallvec::SmallVec;

use super::Simplifier;
use crate::values::patterns::Patterns;
use crate::values::{fold, is_well_defined, range_of};

/// How many insertions and shuffles are passed on the way to a member.
const CHAIN_BUDGET: usize = 32;

impl Simplifier<'_> {
    pub(super) fn extract_value(self, mut aggregate: Value, path: &[u32]) -> Option<Value> {
        let (func, module) = (self.func, self.module);
        for _ in 0..CHAIN_BUDGET {
            match func.definition(aggregate) {
                Some((inst, Op::InsertValue(indices))) => match module.indices(indices) {
                    other if other == path => return Some(func.operand(inst, 1)),
                    other if other.starts_with(path) => return None,
                    other if path.starts_with(other) => {
                        return self.deeper()?.extract_value(func.operand(inst, 1), &path[other.len()..]);
                    }
                    _ => aggregate = func.operand(inst, 0),
                },
                Some(_) => return self.part_of_checked(aggregate, path == [1]),
                None => return path.iter().try_fold(aggregate, |it, &index| module.const_member(it, index.into())),
            }
        }
        None
    }

    /// The result or the overflow bit of a `*.with.overflow`.
    fn part_of_checked(self, pair: Value, wants_overflow: bool) -> Option<Value> {
        let func = self.func;
        let (call, intrinsic) = func.intrinsic_of(pair)?;
        let ((op, signed), [a, b]) = (intrinsic.checked_operation()?, func.operand_array(call));
        if !wants_overflow {
            return self.try_binary(op, a, b);
        }
        let fits =
            (op == BinaryOp::Sub && a == b) || range_of(func, a)?.never_overflows(op, signed, range_of(func, b)?);
        fits.then(|| self.truth(self.module.shaped_like(func.ty(a), Type::I1), false))
    }

    pub(super) fn insert_value(self, aggregate: Value, member: Value, indices: Indices) -> Option<Value> {
        let (func, module) = (self.func, self.module);
        if member.is_poison() {
            return Some(aggregate);
        }
        let source = self.extracted_from(member, indices).filter(|&it| func.ty(it) == func.ty(aggregate))?;
        // Walks back over members that came from the same place, to where the aggregate was started.
        let (mut start, mut filled) = (aggregate, SmallVec::<[Indices; 4]>::from_slice(&[indices]));
        while let Some((inst, Op::InsertValue(at))) = func.definition(start).filter(|_| start != source) {
            if self.extracted_from(func.operand(inst, 1), at) != Some(source) || filled.len() == CHAIN_BUDGET {
                return None;
            }
            filled.push(at);
            start = func.operand(inst, 0);
        }
        let is_filled = |index| filled.iter().any(|&at| module.indices(at) == [index as u32]);
        let is_same = start == source
            || start.is_poison()
            || (0..module.member_count(func.ty(source))?).all(is_filled)
            || (start.is_undef_or_poison() && is_well_defined(func, source));
        is_same.then_some(source)
    }

    fn extracted_from(self, member: Value, indices: Indices) -> Option<Value> {
        let (inst, op) = self.func.definition(member)?;
        (op == Op::ExtractValue(indices)).then(|| self.func.operand(inst, 0))
    }

    pub(super) fn extract_element(self, mut vector: Value, index: Value) -> Option<Value> {
        let (func, module) = (self.func, self.module);
        let Some(mut lane) = module.int(index).and_then(|it| it.to_u64()) else {
            return match func.definition(vector) {
                Some((inst, Op::InsertElement)) if func.operand(inst, 2) == index => Some(func.operand(inst, 1)),
                _ => module.splat_element(vector),
            };
        };
        for _ in 0..CHAIN_BUDGET {
            match func.definition(vector) {
                Some((inst, Op::InsertElement)) => {
                    let [rest, element, at] = func.operand_array(inst);
                    if module.int(at)?.to_u64()? == lane {
                        return Some(element);
                    }
                    vector = rest;
                }
                Some((inst, Op::ShuffleVector)) => {
                    let [left, right, mask] = func.operand_array(inst);
                    let (picked, count) =
                        (module.int(module.const_member(mask, lane)?)?.to_u64()?, module.member_count(func.ty(left))?);
                    (vector, lane) = if picked < count { (left, picked) } else { (right, picked - count) };
                }
                _ => return module.const_member(vector, lane),
            }
        }
        None
    }

    pub(super) fn insert_element(self, vector: Value, element: Value, index: Value) -> Option<Value> {
        let is_own = matches!(self.func.definition(element),
            Some((inst, Op::ExtractElement)) if self.func.operand_array(inst) == [vector, index]);
        (is_own || element.is_poison()).then_some(vector)
    }

    /// A shuffle that leaves every lane of one operand where it is, or that takes only from a constant.
    pub(super) fn shuffle(self, ty: Type, left: Value, right: Value, mask: Value) -> Option<Value> {
        let (func, module) = (self.func, self.module);
        let (count, lanes) =
            (module.member_count(func.ty(left))?, module.member_count(ty).filter(|&it| it <= fold::MEMBER_BUDGET)?);
        let picked = |lane| module.int(module.const_member(mask, lane)?)?.to_u64();
        if left.is_constant() && (0..lanes).all(|lane| picked(lane).is_some_and(|it| it < count)) {
            return fold::fold(func, Op::ShuffleVector, Flags::empty(), ty, &[left, left, mask]);
        }
        let is_kept = |first: u64| count == lanes && (0..lanes).all(|lane| picked(lane) == Some(first + lane));
        if is_kept(0) { Some(left) } else { is_kept(count).then_some(right) }
    }
}
