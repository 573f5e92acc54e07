//! The intrinsics that only compute.

use backedge_ir::eval::{Fault, int};
use backedge_ir::{BinaryOp, CastOp, Flags, FloatKind, Int, Intrinsic};
use smallvec::SmallVec;

use super::{Lanes, Maths, Operation};
use crate::machine::Machine;
use crate::shape::{Kind, Leaf};
use crate::stop::{Run, unsupported};
use crate::value::{Scalar, mask};

/// One lane of an intrinsic of two integers, if they and the result are ordinary.
fn plain_lane(intrinsic: Intrinsic, operands: &[Lanes], lane: usize, result: Leaf) -> Option<Int> {
    let int = |operand: &Lanes| {
        let (leaf, value) = (operand.leaf(), operand.lane(lane));
        (leaf.kind == Kind::Int && value.is_plain()).then(|| value.int(leaf.width))
    };
    let [a, b] = operands else { return None };
    int::intrinsic(intrinsic, &[int(a)?, int(b)?], result.width)?.ok()
}

impl Machine<'_, '_> {
    pub fn pure_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        operation: &Operation,
        operands: &[Lanes],
        out: &mut Vec<Scalar>,
    ) -> Run {
        let (flags, count) = (operation.flags, operands.first().map_or(0, |first| first.scalars.len()));
        if count == 0 || operands.iter().any(|it| self.is_wide(it.ty) || ![1, count].contains(&it.scalars.len())) {
            return unsupported(format!("llvm.{} on these types", intrinsic.name()));
        }
        let (first, leaves) = (&operands[0], operands.iter().map(Lanes::leaf).collect::<SmallVec<[_; 4]>>());
        let width = leaves[0].width;
        if let Some((op, signed)) = intrinsic.checked_operation() {
            for lane in 0..count {
                out.push(self.binary(op, flags, leaves[0], first.lane(lane), operands[1].lane(lane))?);
            }
            for lane in 0..count {
                let overflows =
                    |it: &[u128]| Ok(int::overflows(op, signed, Int::new(width, it[0]), Int::new(width, it[1])).into());
                out.push(self.lane(1, false, &[first.lane(lane), operands[1].lane(lane)], None, overflows)?);
            }
        } else if int::reduce(intrinsic, &[Int::zero(1)]).is_some() {
            let reduce = |it: &[u128]| int::reduce(intrinsic, &[Int::new(width, it[0]), Int::new(width, it[1])]);
            let step = |all, lane: &Scalar| {
                self.lane(width, false, &[all, *lane], None, |it| reduce(it).map(Int::unsigned).ok_or(Fault::Poison))
            };
            out.push(first.scalars[1..].iter().try_fold(first.scalars[0], step)?);
        } else {
            for (lane, &leaf) in operation.leaves.iter().enumerate().take(count) {
                if let Some(result) = plain_lane(intrinsic, operands, lane, leaf) {
                    out.push(result.into());
                    continue;
                }
                let scalars: SmallVec<[_; 4]> = operands.iter().map(|operand| operand.lane(lane)).collect();
                out.push(self.lane_intrinsic(intrinsic, flags, &leaves, &scalars, leaf)?);
            }
        }
        Ok(())
    }

    pub fn lane_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        flags: Flags,
        leaves: &[Leaf],
        operands: &[Scalar],
        result: Leaf,
    ) -> Run<Scalar> {
        use Intrinsic::*;
        let work = |inputs: &[u128]| {
            let ints: SmallVec<[Int; 4]> =
                leaves.iter().zip(inputs).map(|(leaf, &bits)| Int::new(leaf.width, bits)).collect();
            int::intrinsic(intrinsic, &ints, result.width).map(|outcome| outcome.map(Int::unsigned))
        };
        let of = |part: fn(&Scalar) -> u128| operands.iter().map(part).collect::<SmallVec<[u128; 4]>>();
        match (intrinsic, leaves[0].kind, operands) {
            (Expect | ExpectWithProbability, ..) => Ok(operands[0]),
            (Powi, Kind::Float(FloatKind::Float | FloatKind::Double), &[base, exponent])
                if let Some(pow) = Maths::named("pow") =>
            {
                let exponent = self.cast_float(CastOp::SiToFp, Flags::empty(), leaves[1], result, exponent)?;
                self.maths(pow, flags, result, &[base, exponent])
            }
            (Powi, ..) => unsupported("llvm.powi of this type"),
            (_, Kind::Float(_), _) => self.float_intrinsic(intrinsic, flags, leaves[0], operands, result),
            (PtrMask, Kind::Pointer, &[pointer, kept]) => {
                let address = self.address_of(pointer, result.width);
                let cleared = Scalar { bits: !kept.bits & mask(result.width), ..kept };
                let lost = self.binary(BinaryOp::And, flags, Leaf::int(result.width), address, cleared)?;
                let moved = self.lane(result.width, false, &[pointer, lost], None, |it| Ok(it[0] ^ it[1]))?;
                Ok(Scalar { provenance: pointer.provenance, ..moved })
            }
            _ if work(&of(|it| it.bits)).is_none() => unsupported(format!("llvm.{}", intrinsic.name())),
            _ => {
                let nondeterministic = match (intrinsic, operands) {
                    (ByteSwap | BitReverse, _) => work(&of(|it| it.nondeterministic)),
                    (Fshl | Fshr, [high, low, amount]) if amount.is_plain() => {
                        work(&[high.nondeterministic, low.nondeterministic, amount.bits])
                    }
                    _ => None,
                };
                let can_poison = matches!(intrinsic, Abs | Ctlz | Cttz | SShlSat | UShlSat);
                self.lane(result.width, can_poison, operands, nondeterministic.and_then(Result::ok), |it| {
                    work(it).unwrap_or(Err(Fault::Poison))
                })
            }
        }
    }

    /// An intrinsic that the optimizer does not know, by its name after `llvm.`. False if it is not modelled.
    pub fn named_intrinsic(
        &mut self,
        name: &str,
        operation: &Operation,
        operands: &[Lanes],
        out: &mut Vec<Scalar>,
    ) -> Run<bool> {
        let (flags, count, stem) =
            (operation.flags, operation.leaves.len(), name.split('.').next().unwrap_or_default());
        let is_lanewise = operands.iter().all(|it| it.scalars.len() == count && !self.is_wide(it.ty));
        let reduction = name.strip_prefix("vector.reduce.").and_then(|rest| rest.split('.').next());
        match (reduction, operands, operation.leaves) {
            (Some(op @ ("fadd" | "fmul")), [start, vector], &[leaf]) if start.leaves == [leaf] => {
                let op = if op == "fadd" { BinaryOp::FAdd } else { BinaryOp::FMul };
                let step = |all, lane: &Scalar| self.float_binary(op, flags, leaf, all, *lane);
                out.push(vector.scalars.iter().try_fold(start.scalars[0], step)?);
            }
            (Some(op @ ("fmax" | "fmin" | "fmaximum" | "fminimum")), [vector], &[leaf])
                if vector.leaves.first() == Some(&leaf) =>
            {
                let name = if op.len() == 4 { format!("{}num", &op[1..]) } else { op[1..].into() };
                let Some(intrinsic) = Intrinsic::from_name(name.as_bytes()) else {
                    return unsupported(format!("llvm.{name}"));
                };
                let step = |all, lane: &Scalar| self.float_intrinsic(intrinsic, flags, leaf, &[all, *lane], leaf);
                out.push(vector.scalars[1..].iter().try_fold(vector.scalars[0], step)?);
            }
            (_, [value], _) if name.starts_with("ssa.copy") || stem == "arithmetic" => {
                out.extend_from_slice(value.scalars)
            }
            // The sign of each lane, which hash tables and compressors gather with SSE2.
            (_, [vector], &[leaf]) if stem == "x86" && name.contains("movmsk") && vector.scalars.len() <= 32 => {
                let sign = vector.leaf().width - 1;
                let gather = |lanes: &[u128]| lanes.iter().rev().fold(0, |all, bits| all << 1 | bits >> sign & 1);
                let free: SmallVec<[u128; 32]> = vector.scalars.iter().map(|it| it.nondeterministic).collect();
                out.push(self.lane(leaf.width, false, vector.scalars, Some(gather(&free)), |it| Ok(gather(it)))?);
            }
            (_, [first, ..], _) if is_lanewise && count > 0 => {
                for (lane, &leaf) in operation.leaves.iter().enumerate() {
                    let scalars: SmallVec<[_; 2]> = operands.iter().map(|operand| operand.lane(lane)).collect();
                    out.push(match (stem, Maths::named(stem), &scalars[..]) {
                        (_, Some(maths), _) => self.maths(maths, flags, leaf, &scalars)?,
                        ("ldexp", _, &[value, exponent]) if operands[1].leaf() == Leaf::int(32) => {
                            self.scale(flags, leaf, value, exponent)?
                        }
                        ("lround" | "llround" | "lrint" | "llrint", _, &[value]) => {
                            self.round_to_int(stem, first.leaf(), leaf, value)?
                        }
                        _ => return Ok(false),
                    });
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// `lround` and its kin, by their names. Out of range they give some integer, not poison.
    pub fn round_to_int(&mut self, name: &str, from: Leaf, to: Leaf, value: Scalar) -> Run<Scalar> {
        let rounding = if name.contains("round") { Intrinsic::Round } else { Intrinsic::Rint };
        let whole = self.float_intrinsic(rounding, Flags::empty(), from, &[value], from)?;
        let int = self.cast_float(CastOp::FpToSi, Flags::empty(), from, to, whole)?;
        Ok(if int.is_poison() && !value.is_poison() { self.chosen(1 << (to.width - 1), mask(to.width)) } else { int })
    }
}
