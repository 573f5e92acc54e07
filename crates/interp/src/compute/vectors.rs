//! The intrinsics that make masks and move lanes, of which most stand in for what a scalable vector cannot spell.

use backedge_ir::{Int, Type};

use super::{Lanes, Operation};
use crate::machine::Machine;
use crate::stop::{Run, unsupported};
use crate::value::{Scalar, mask};

/// Whether this is the name of an intrinsic, with or without its types.
pub fn has_stem(name: &str, stem: &str) -> bool {
    name.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

impl Machine<'_, '_> {
    /// By the name after `llvm.`. False if it is none of these.
    pub fn vector_intrinsic(
        &mut self,
        name: &str,
        operation: &Operation,
        operands: &[Lanes],
        out: &mut Vec<Scalar>,
    ) -> Run<bool> {
        let (name, count) = (name.trim_start_matches("experimental."), operation.leaves.len());
        let (is, width) = (|stem| has_stem(name, stem), operation.leaves.first().map_or(0, |leaf| leaf.width));
        let factor = |stem| name.strip_prefix(stem)?.split('.').next()?.parse::<usize>().ok().filter(|&it| it > 0);
        match operands {
            [] if is("stepvector") => out.extend((0..count as u128).map(|lane| Scalar::new(lane & mask(width)))),
            [vector] if is("vector.reverse") => out.extend(vector.scalars.iter().rev()),
            [base, limit] if is("get.active.lane.mask") => {
                for lane in 0..count as u128 {
                    let is_active = |it: &[u128]| Ok((it[0].saturating_add(lane) < it[1]).into());
                    out.push(self.lane(1, false, &[base.scalars[0], limit.scalars[0]], None, is_active)?);
                }
            }
            [left, right, offset] if is("vector.splice") => {
                let offset = self.number(offset)?.signed();
                let from_end = offset < 0 || is("vector.splice.right");
                let start = if from_end { count as i128 - offset.abs() } else { offset };
                out.extend(left.scalars.iter().chain(right.scalars).skip(start as usize).take(count));
            }
            [vector, index] if is("vector.extract") => {
                let start = self.first_lane(index, operation.ty)?;
                let part = vector.scalars.get(start..).and_then(|rest| rest.get(..count));
                self.extend_or_poison(part, count, out);
            }
            [vector, part, index] if is("vector.insert") => {
                let (start, mut lanes) = (self.first_lane(index, part.ty)?, vector.scalars.to_vec());
                let place = lanes.get_mut(start..).and_then(|rest| rest.get_mut(..part.scalars.len()));
                let fits = place.map(|place| place.copy_from_slice(part.scalars)).is_some();
                self.extend_or_poison(fits.then_some(&lanes), count, out);
            }
            [first, ..] if factor("vector.interleave").is_some() => {
                out.extend((0..first.scalars.len()).flat_map(|lane| operands.iter().map(move |it| it.lane(lane))));
            }
            [vector] if let Some(factor) = factor("vector.deinterleave") => {
                out.extend((0..factor).flat_map(|member| vector.scalars.iter().skip(member).step_by(factor)));
            }
            [remaining, lanes, scalable] if is("get.vector.length") => {
                let scale = if scalable.scalars[0].bits == 0 { 1 } else { self.program.vscale() };
                let most = self.number(lanes)?.unsigned() * u128::from(scale);
                out.push(self.lane(width, false, remaining.scalars, None, |it| Ok(it[0].min(most)))?);
            }
            [vector, zero_is_poison] if is("cttz.elts") => {
                let mut zeros = 0;
                while zeros < vector.scalars.len() && vector.scalars[zeros] == Scalar::new(0) {
                    zeros += 1;
                }
                out.push(match vector.scalars.get(zeros) {
                    None if zero_is_poison.scalars[0].bits != 0 => self.poison("no lane is set"),
                    None => Int::new(width, zeros as u128).into(),
                    Some(&first) => self.lane(width, false, &[first], None, |_| Ok(zeros as u128 & mask(width)))?,
                });
            }
            [enabled, a, b, length] if is("vp.merge") || is("vp.select") => {
                let length = self.number(length)?.unsigned() as usize;
                for (lane, leaf) in operation.leaves.iter().enumerate() {
                    let condition = if lane < length { enabled.lane(lane) } else { false.into() };
                    let (taken, other) = if condition.bits != 0 { (a, b) } else { (b, a) };
                    out.push(self.select(&condition, taken.lane(lane), &other.lane(lane), leaf.width));
                }
            }
            [vector, _, length] if is("vp.reverse") => {
                let length = (self.number(length)?.unsigned() as usize).min(count);
                out.extend(vector.scalars[..length].iter().rev());
                out.resize(count, self.poison("a lane is past the vector length"));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn number(&self, operand: &Lanes) -> Run<Int> {
        let [value] = operand.scalars else { return unsupported("an index of this type") };
        Ok(Int::new(operand.leaf().width, self.decisive(value, "an index or a length")?))
    }

    /// The index of a scalable part of a vector counts in multiples of `vscale`.
    fn first_lane(&self, index: &Lanes, part: Type) -> Run<usize> {
        let scale = if self.program.at_vscale(part) == part { 1 } else { self.program.vscale() };
        Ok((self.number(index)?.unsigned() as usize).saturating_mul(scale as usize))
    }

    fn extend_or_poison(&mut self, lanes: Option<&[Scalar]>, count: usize, out: &mut Vec<Scalar>) {
        match lanes {
            Some(lanes) => out.extend_from_slice(lanes),
            None => out.resize(count, self.poison("the index is past the end of the vector")),
        }
    }
}
