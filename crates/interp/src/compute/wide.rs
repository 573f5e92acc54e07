//! Integers of more than 128 bits, which take several registers.

use backedge_ir::eval::Fault;
use backedge_ir::eval::wide::{self, Wide};
use backedge_ir::{BinaryOp, CastOp, Flags, Int, Op, Type};
use num_bigint::{BigInt, BigUint};

use super::{Lanes, Operation};
use crate::machine::Machine;
use crate::stop::{Run, undefined, unsupported};
use crate::value::{Scalar, State};

/// Multiplication and division take more than linear time.
const MAX_WIDTH: u32 = 1 << 14;

pub fn split_wide(bits: &BigUint, count: usize, out: &mut Vec<Scalar>) {
    let mut digits = bits.iter_u64_digits().map(u128::from);
    let mut digit = || digits.next().unwrap_or(0);
    out.extend((0..count).map(|_| Scalar::new(digit() | digit() << 64)));
}

fn join(operand: &Lanes, part: fn(&Scalar) -> u128) -> Wide {
    let bytes: Vec<u8> = operand.scalars.iter().flat_map(|limb| part(limb).to_le_bytes()).collect();
    Wide::new(operand.leaves.iter().map(|leaf| leaf.width).sum(), &BigUint::from_bytes_le(&bytes).into())
}

impl Machine<'_, '_> {
    pub fn is_wide(&self, ty: Type) -> bool {
        self.program.module.int_width(ty).is_some_and(|width| width > Int::MAX_WIDTH)
    }

    pub(super) fn wide(&mut self, op: Op, operation: &Operation, operands: &[Lanes], out: &mut Vec<Scalar>) -> Run {
        let fits = |ty| self.program.module.int_width(ty).filter(|&width| width <= MAX_WIDTH);
        let Some(width) = fits(operation.ty).filter(|_| fits(operands[0].ty).is_some()) else {
            return unsupported(format!("`{}` on an integer of this width", op.name()));
        };
        let (flags, limbs) = (operation.flags, || operands.iter().flat_map(|operand| operand.scalars));
        if matches!(op, Op::Binary(op) if op.can_trap()) {
            operands[1].scalars.iter().try_for_each(|limb| self.decisive(limb, "a divisor").map(drop))?;
        }
        if let Some(&poison) = limbs().find(|limb| limb.is_poison()) {
            out.resize(operation.leaves.len(), poison);
            return Ok(());
        }
        if let (Op::Binary(op @ (BinaryOp::And | BinaryOp::Or | BinaryOp::Xor)), [a, b], true) =
            (op, operands, flags.is_empty())
        {
            for (limb, &leaf) in operation.leaves.iter().enumerate() {
                out.push(self.binary(op, flags, leaf, a.scalars[limb], b.scalars[limb])?);
            }
            return Ok(());
        }
        let (a, b) = (join(&operands[0], |it| it.bits), join(&operands[operands.len() - 1], |it| it.bits));
        let work = |flags, a: &Wide| match op {
            Op::Binary(op) => wide::binary(op, flags, a, &b),
            Op::ICmp(predicate) => {
                wide::compare(predicate, flags, a, &b).map(|it| Wide::new(1, &BigInt::from(u8::from(it))))
            }
            Op::Cast(op) => wide::resize(op, flags, a, width),
            _ => Err(Fault::Undefined),
        };
        match work(flags, &a) {
            Ok(result) => split_wide(result.unsigned().magnitude(), operation.leaves.len(), out),
            Err(Fault::Poison) => {
                out.resize(operation.leaves.len(), self.poison("a flag was broken or an operand was out of range"))
            }
            Err(Fault::Undefined) => return undefined("a division by zero, or one that overflows"),
        }
        let state = limbs().fold(State::empty(), |all, limb| all | limb.state);
        let moves_bits = match op {
            Op::Binary(BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr) => {
                operands[1].scalars.iter().all(Scalar::is_plain)
            }
            _ => matches!(op, Op::Cast(CastOp::Trunc | CastOp::ZExt | CastOp::SExt)),
        };
        if !state.is_empty() && !out[0].is_poison() {
            let mut nondeterministic = Vec::new();
            let moved =
                moves_bits.then(|| work(Flags::empty(), &join(&operands[0], |it| it.nondeterministic)).ok()).flatten();
            split_wide(moved.map(|it| it.unsigned()).unwrap_or_default().magnitude(), out.len(), &mut nondeterministic);
            for (limb, nondeterministic) in out.iter_mut().zip(nondeterministic) {
                let mixed = Scalar::mixed(limb.bits, nondeterministic.bits, state);
                *limb = if moves_bits && flags.is_empty() { mixed } else { self.maybe_poison(mixed) };
            }
        }
        self.spend(u64::from(width / 64))
    }
}
