//! One lane of integer arithmetic, and how poison and nondeterministic bits pass through any operation.

use backedge_ir::eval::{Fault, int};
use backedge_ir::{BinaryOp, CastOp, Flags, Int, IntPredicate};
use smallvec::SmallVec;

use crate::machine::Machine;
use crate::shape::{Kind, Leaf};
use crate::stop::{Run, undefined};
use crate::value::{Scalar, State, mask};

impl Machine<'_, '_> {
    /// Applies `work` to the bits of operands in any state, for a result of `width` bits.
    ///
    /// Unless the caller knows which bits of the result are `nondeterministic`, those are undef that are seen to change
    /// with an operand's. That may miss some, which is safe for a report of undef. In a run that tracks nondeterminism it
    /// is not, so there it may be poison.
    pub fn lane(
        &mut self,
        width: u32,
        can_poison: bool,
        operands: &[Scalar],
        nondeterministic: Option<u128>,
        work: impl Fn(&[u128]) -> Result<u128, Fault>,
    ) -> Run<Scalar> {
        if let Some(poison) = operands.iter().find(|operand| operand.is_poison()) {
            return Ok(*poison);
        }
        let mut inputs: SmallVec<[u128; 4]> = operands.iter().map(|operand| operand.bits).collect();
        let bits = match work(&inputs) {
            Ok(bits) => bits,
            Err(Fault::Poison) => return Ok(self.poison("a flag was broken or an operand was out of range")),
            Err(Fault::Undefined) => return undefined("a division by zero, or one that overflows"),
        };
        let state = operands.iter().fold(State::empty(), |all, operand| all | operand.state);
        if state.is_empty() {
            return Ok(Scalar::new(bits));
        }
        let is_guess = nondeterministic.is_none() && state.contains(State::UNDEF);
        let mut changing = 0;
        for (index, operand) in operands.iter().enumerate().filter(|(_, operand)| is_guess && operand.is_undef()) {
            for sample in [
                operand.bits ^ operand.nondeterministic,
                operand.bits | operand.nondeterministic,
                operand.bits & !operand.nondeterministic,
            ] {
                inputs[index] = sample;
                changing |= work(&inputs).map_or(0, |other| other ^ bits);
            }
            inputs[index] = operand.bits;
        }
        let mut result = Scalar::mixed(
            bits,
            if is_guess { changing } else { nondeterministic.unwrap_or(u128::MAX) & mask(width) },
            state,
        );
        result.state.set(
            State::MAYBE_POISON,
            self.tracks_nondeterminism && (can_poison || is_guess || result.state.contains(State::MAYBE_POISON)),
        );
        Ok(result)
    }

    pub fn binary(&mut self, op: BinaryOp, flags: Flags, leaf: Leaf, a: Scalar, b: Scalar) -> Run<Scalar> {
        use BinaryOp::*;
        if op.is_float() {
            return self.float_binary(op, flags, leaf, a, b);
        }
        let width = leaf.width;
        if op.can_trap() {
            self.check_division(op, width, &a, &b)?;
        }
        let work = |flags, a, b| int::binary(op, flags, Int::new(width, a), Int::new(width, b)).map(Int::unsigned);
        if let Some(Ok(bits)) = (a.is_plain() && b.is_plain()).then(|| work(flags, a.bits, b.bits)) {
            return Ok(Scalar::new(bits));
        }
        let is_shift = matches!(op, Shl | LShr | AShr);
        let (either, is_address) = (a.nondeterministic | b.nondeterministic, |it: &Scalar| {
            it.state == State::CHOSEN && it.provenance.is_known()
        });
        let nondeterministic = match op {
            _ if either == 0 => Some(0),
            Sub if is_address(&a)
                && is_address(&b)
                && a.provenance.same_object(b.provenance)
                && width == self.pointer.width =>
            {
                return self.binary(op, flags, leaf, Scalar::new(a.bits), Scalar::new(b.bits));
            }
            And => Some(either & (a.bits | a.nondeterministic) & (b.bits | b.nondeterministic)),
            Or => Some(either & (!a.bits | a.nondeterministic) & (!b.bits | b.nondeterministic)),
            Xor => Some(either),
            Shl | LShr | AShr if b.nondeterministic == 0 => work(Flags::empty(), a.nondeterministic, b.bits).ok(),
            Add | Sub if a.nondeterministic == mask(width) || b.nondeterministic == mask(width) => Some(u128::MAX),
            // Carries only go up.
            Add | Sub | Mul if !a.is_undef() && !b.is_undef() => Some(u128::MAX << either.trailing_zeros()),
            _ => None,
        };
        let can_poison = !flags.is_empty() || (is_shift && !b.is_plain());
        let mut result = self.lane(width, can_poison, &[a, b], nondeterministic, |it| work(flags, it[0], it[1]))?;
        match op {
            Add | Sub if is_address(&a) && b.is_plain() => result.provenance = a.provenance,
            Add if is_address(&b) && a.is_plain() => result.provenance = b.provenance,
            _ => {}
        }
        Ok(result)
    }

    /// A division is undefined if any value that its operands may take makes it so.
    fn check_division(&self, op: BinaryOp, width: u32, a: &Scalar, b: &Scalar) -> Run {
        let may_be = |value: &Scalar, int: Int| {
            value.state.intersects(State::POISON | State::MAYBE_POISON)
                || (value.bits ^ int.unsigned()) & !value.nondeterministic == 0
        };
        if may_be(b, Int::zero(width)) {
            self.decisive(b, "a divisor")?;
        }
        if matches!(op, BinaryOp::SDiv | BinaryOp::SRem)
            && may_be(b, Int::all_ones(width))
            && may_be(a, Int::signed_min(width))
        {
            self.decisive(a, "a value that is divided by -1")?;
            self.decisive(b, "a divisor")?;
        }
        if b.bits == 0 { undefined("a division by zero") } else { Ok(()) }
    }

    pub fn compare(&mut self, predicate: IntPredicate, flags: Flags, leaf: Leaf, a: Scalar, b: Scalar) -> Run<Scalar> {
        let width = leaf.width;
        if leaf.kind == Kind::Pointer && self.tracks_nondeterminism && !self.order_is_certain(predicate, &a, &b) {
            let [a, b] =
                [a, b].map(|it| Scalar { nondeterministic: mask(width), state: it.state | State::CHOSEN, ..it });
            return self.compare(predicate, flags, Leaf::int(width), a, b);
        }
        // The least and the greatest that a value may be, in an order that is unsigned.
        let sign = if predicate.is_signed() { Int::signed_min(width).unsigned() } else { 0 };
        let [(a_low, a_high), (b_low, b_high)] =
            [a, b].map(|it| ((it.bits ^ sign) & !it.nondeterministic, (it.bits ^ sign) | it.nondeterministic));
        let either = a.nondeterministic | b.nondeterministic;
        let is_decided = match predicate.is_equality() {
            true => either == 0 || (a.bits ^ b.bits) & !either != 0,
            false => predicate.accepts(a_low.cmp(&b_high)) == predicate.accepts(a_high.cmp(&b_low)),
        };
        self.lane(1, !flags.is_empty(), &[a, b], Some((!is_decided).into()), |it| {
            int::compare(predicate, flags, Int::new(width, it[0]), Int::new(width, it[1])).map(u128::from)
        })
    }

    pub fn resize(&mut self, op: CastOp, flags: Flags, from: u32, to: u32, value: Scalar) -> Run<Scalar> {
        let work = |flags, bits| int::resize(op, flags, Int::new(from, bits), to).map(Int::unsigned);
        if let Some(Ok(bits)) = value.is_plain().then(|| work(flags, value.bits)) {
            return Ok(Scalar::new(bits));
        }
        self.lane(to, !flags.is_empty(), &[value], work(Flags::empty(), value.nondeterministic).ok(), |it| {
            work(flags, it[0])
        })
    }
}
