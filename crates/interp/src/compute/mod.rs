//! Operations that only compute. The arithmetic is that of [`backedge_ir::eval`]; this adds poison, undef and lanes.

mod floats;
mod integers;
mod intrinsics;
mod pointers;
mod vectors;
mod wide;

use backedge_ir::{CastOp, Flags, Op, Type, TypeData};
pub use floats::Maths;
pub use vectors::has_stem;
pub use wide::split_wide;

use crate::machine::Machine;
use crate::shape::{Kind, Leaf};
use crate::stop::{Run, unsupported};
use crate::value::{Provenance, Scalar, State, mask};

/// An operand.
#[derive(Clone, Copy)]
pub struct Lanes<'a> {
    pub ty: Type,
    pub leaves: &'a [Leaf],
    pub scalars: &'a [Scalar],
}

impl Lanes<'_> {
    /// A scalar operand serves every lane.
    #[inline]
    fn lane(&self, index: usize) -> Scalar {
        self.scalars[if self.scalars.len() == 1 { 0 } else { index }]
    }

    pub fn leaf(&self) -> Leaf {
        self.leaves[0]
    }
}

/// The flags of an operation, and the type of its result.
pub struct Operation<'a> {
    pub flags: Flags,
    pub ty: Type,
    pub leaves: &'a [Leaf],
}

impl Machine<'_, '_> {
    pub fn compute(&mut self, op: Op, operation: &Operation, operands: &[Lanes], out: &mut Vec<Scalar>) -> Run {
        let (&Operation { flags, ty, leaves }, module) = (operation, self.program.module);
        match (op, operands) {
            (Op::ExtractValue(indices) | Op::InsertValue(indices), [whole, member @ ..]) => {
                let start = self.member_start(whole.ty, module.indices(indices))?;
                match member {
                    [member] => {
                        out.extend_from_slice(whole.scalars);
                        out[start..start + member.scalars.len()].copy_from_slice(member.scalars);
                    }
                    _ => out.extend_from_slice(&whole.scalars[start..start + leaves.len()]),
                }
            }
            (Op::Cast(CastOp::BitCast), [value]) if value.leaves == leaves => out.extend_from_slice(value.scalars),
            (Op::Cast(CastOp::BitCast), [value]) => repack(value.leaves, value.scalars, leaves, self.big_endian, out),
            (Op::Binary(_) | Op::Cast(_) | Op::ICmp(_), [first, ..]) if self.is_wide(ty) || self.is_wide(first.ty) => {
                self.wide(op, operation, operands, out)?;
            }
            (Op::ExtractElement, [vector, index]) => out.push(match self.element_index(vector, index)? {
                Ok(lane) => self.by_choice(&index.scalars[0], vector.scalars[lane]),
                Err(poison) => poison,
            }),
            (Op::InsertElement, [vector, element, index]) => {
                let lane = self.element_index(vector, index)?;
                let new = |at| lane.map(|lane| if at == lane { element.scalars[0] } else { vector.scalars[at] });
                out.extend(
                    (0..leaves.len())
                        .map(|at| new(at).map_or_else(|poison| poison, |it| self.by_choice(&index.scalars[0], it))),
                );
            }
            (Op::ShuffleVector, [left, right, picks]) => {
                for pick in picks.scalars {
                    let (at, count) = (pick.bits as usize, left.scalars.len());
                    let picked =
                        left.scalars.get(at).or_else(|| right.scalars.get(at - count)).filter(|_| pick.is_plain());
                    out.push(picked.copied().unwrap_or_else(|| self.poison("the mask leaves a lane out")));
                }
            }
            (Op::Gep(source), [base, indices @ ..]) => {
                for lane in 0..leaves.len() {
                    out.push(self.element_pointer(source, flags, base, indices, lane)?);
                }
            }
            _ if leaves.is_empty() && !matches!(op, Op::Select | Op::Freeze | Op::Phi) => {
                return unsupported(format!("`{}`", op.name()));
            }
            _ => {
                for (lane, &leaf) in leaves.iter().enumerate() {
                    out.push(self.compute_lane(op, flags, leaf, operands, lane)?);
                }
            }
        }
        Ok(())
    }

    fn compute_lane(&mut self, op: Op, flags: Flags, leaf: Leaf, operands: &[Lanes], lane: usize) -> Run<Scalar> {
        match (op, operands) {
            (Op::Binary(op), [a, b]) => self.binary(op, flags, leaf, a.lane(lane), b.lane(lane)),
            (Op::ICmp(predicate), [a, b]) => self.compare(predicate, flags, a.leaf(), a.lane(lane), b.lane(lane)),
            (Op::FCmp(predicate), [a, b]) => {
                self.compare_floats(predicate, flags, a.leaf(), a.lane(lane), b.lane(lane))
            }
            (Op::FNeg, [a]) => {
                let a = a.lane(lane);
                self.pass_float(flags, leaf, Scalar { bits: a.bits ^ 1 << (leaf.width - 1), ..a })
            }
            (Op::Cast(op), [a]) => match (a.leaf().kind, leaf.kind) {
                (Kind::Int, Kind::Int) => self.resize(op, flags, a.leaf().width, leaf.width, a.lane(lane)),
                (Kind::Pointer, _) | (_, Kind::Pointer) => self.cast_pointer(a.leaf(), leaf, a.lane(lane)),
                _ => self.cast_float(op, flags, a.leaf(), leaf, a.lane(lane)),
            },
            (Op::Select, [condition, a, b]) => {
                let (condition, a, b) = (condition.lane(lane), a.scalars[lane], b.scalars[lane]);
                let (taken, other) = if condition.bits != 0 { (a, b) } else { (b, a) };
                let mut picked = self.select(&condition, taken, &other, leaf.width);
                if self.tracks_nondeterminism && !other.is_poison() && self.pass_float(flags, leaf, other)?.is_poison()
                {
                    picked = self.maybe_poison(picked);
                }
                self.pass_float(flags, leaf, picked)
            }
            (Op::Phi, [value]) => self.pass_float(flags, leaf, value.scalars[lane]),
            (Op::Freeze, [value]) => Ok(self.freeze(value.scalars[lane], leaf)),
            _ => unsupported(format!("`{}`", op.name())),
        }
    }

    fn select(&self, condition: &Scalar, taken: Scalar, other: &Scalar, width: u32) -> Scalar {
        match condition.state {
            _ if condition.is_poison() => *condition,
            State::CHOSEN if taken == *other => taken,
            State::CHOSEN if ((taken.state | other.state) - State::CHOSEN).is_empty() => {
                self.chosen(taken.bits, mask(width))
            }
            _ => self.by_choice(condition, taken),
        }
    }

    /// A value that was picked by `choice`, which may be nondeterministic.
    fn by_choice(&self, choice: &Scalar, picked: Scalar) -> Scalar {
        if choice.is_plain() { picked } else { self.maybe_poison(picked) }
    }

    fn freeze(&mut self, value: Scalar, leaf: Leaf) -> Scalar {
        if (value.state - State::CHOSEN).is_empty() {
            return value;
        }
        let value = if value.is_poison() { self.undef(leaf.width) } else { value };
        let nondeterministic =
            if value.state.contains(State::MAYBE_POISON) { mask(leaf.width) } else { value.nondeterministic };
        let provenance =
            if leaf.kind == Kind::Pointer && value.provenance.is_known() { value.provenance } else { Provenance::NONE };
        Scalar { provenance, ..self.chosen(value.bits, nondeterministic) }
    }

    /// The lane that an index names, or else poison.
    fn element_index(&mut self, vector: &Lanes, index: &Lanes) -> Run<Result<usize, Scalar>> {
        let [index] = index.scalars else { return unsupported("an index of more than 128 bits") };
        Ok(match usize::try_from(index.bits) {
            _ if index.is_poison() => Err(*index),
            Ok(lane) if lane < vector.scalars.len() => Ok(lane),
            _ => Err(self.poison("the index is past the end of the vector")),
        })
    }

    /// How many scalars of an aggregate come before a member.
    fn member_start(&self, mut ty: Type, indices: &[u32]) -> Run<usize> {
        let (module, mut start) = (self.program.module, 0);
        let count = |ty| self.program.shape(ty).map(|shape| shape.leaves.len());
        for &index in indices {
            let member = |index| module.member_type(ty, index).unwrap_or(Type::VOID);
            start += match module.structure(ty) {
                TypeData::Array { element, .. } => count(*element)? * index as usize,
                _ => (0..index.into()).map(|earlier| count(member(earlier))).sum::<Run<usize>>()?,
            };
            ty = member(index.into());
        }
        Ok(start)
    }
}

/// The same bits in other lanes, as for a `bitcast`. A lane is poison if any that it takes bits from is.
pub fn repack(from: &[Leaf], values: &[Scalar], to: &[Leaf], big_endian: bool, out: &mut Vec<Scalar>) {
    // From the least significant lane up.
    let order = |index: usize, count: usize| if big_endian { count - 1 - index } else { index };
    let (start, mut source, mut used) = (out.len(), 0, 0);
    for index in 0..to.len() {
        let width = to[order(index, to.len())].width;
        let (mut bits, mut nondeterministic, mut state, mut poison, mut filled) = (0, 0, State::empty(), None, 0);
        while filled < width && source < from.len() {
            let (value, source_width) = (&values[order(source, from.len())], from[order(source, from.len())].width);
            let taken = (width - filled).min(source_width - used);
            let part = Scalar::mixed(
                value.bits >> used & mask(taken),
                value.nondeterministic >> used & mask(taken),
                value.state,
            );
            (bits, nondeterministic, state) =
                (bits | part.bits << filled, nondeterministic | part.nondeterministic << filled, state | part.state);
            poison = poison.or(value.is_poison().then_some(*value));
            (filled, used) = (filled + taken, (used + taken) % source_width);
            source += usize::from(used == 0);
        }
        out.push(poison.unwrap_or(Scalar::mixed(bits, nondeterministic, state)));
    }
    if big_endian {
        out[start..].reverse();
    }
}
