//! The loop that takes [quick steps](Quick), in which most of a run's time goes.

use backedge_ir::{BinaryOp, ReadWrite};

use super::Machine;
use crate::code::{Address, Code, Edge, Interval, Quick, Register, Test, Transfer, Wrapping};
use crate::memory::Allocation;
use crate::program::{Program, TagId};
use crate::promises::{Promises, Scrutiny};
use crate::value::{Provenance, Scalar, State, mask};

/// What quick steps work on. `None`, from any method, means that the step is unusual, and that nothing has changed.
struct Runner<'a, 'p, 'm> {
    edges: &'a [Edge],
    program: &'a Program<'m>,
    promises: &'a Promises<'p>,
    registers: &'a mut [Scalar],
    objects: &'a mut [Allocation],
    steps_taken: u64,
    alarm: u64,
    run: u64,
    of_loads: Scrutiny,
    of_stores: Scrutiny,
    is_exact: bool,
}

enum Flow {
    Next,
    /// The position of a quick step.
    To(usize),
}

impl Machine<'_, '_> {
    /// Starts at this quick step, and goes on until `self.step` is one that cannot be taken quickly.
    #[inline(never)]
    pub(super) fn run_quickly(&mut self, code: &Code, position: usize) {
        let mut runner = Runner {
            edges: &code.edges,
            program: self.program,
            promises: &self.promises,
            registers: &mut self.registers[self.base..],
            objects: &mut self.memory.slots,
            steps_taken: self.steps_taken,
            alarm: self.promises.alarm,
            run: self.number,
            of_loads: self.promises.of_loads,
            of_stores: self.promises.of_stores,
            is_exact: !self.tracks_nondeterminism,
        };
        let steps = &code.quick.steps[..];
        let mut rest = steps[position..].iter();
        while let Some(step) = rest.next()
            && let Some(flow) = runner.take_step(step)
        {
            if let Flow::To(position) = flow {
                rest = steps[position..].iter();
            }
        }
        let position = steps.len() - rest.len() - 1;
        (self.step, self.steps_taken) = (code.quick.origins[position] as usize, runner.steps_taken);
    }
}

impl Wrapping {
    /// The result, from that of an operation on operands that lie in the highest bits.
    #[inline(always)]
    fn result(self, (bits, wraps_unsigned): (u64, bool), wraps_signed: bool) -> Option<u64> {
        (!(wraps_signed & self.signed | wraps_unsigned & self.unsigned)).then_some(bits >> (self.spare & 63))
    }

    #[inline(always)]
    fn raised(self, bits: u64) -> u64 {
        bits << (self.spare & 63)
    }

    #[inline(always)]
    fn shift(self, amount: u64) -> Option<u32> {
        (amount < u64::from(64 - self.spare)).then_some(amount as u32)
    }
}

/// `None` for a NaN, whose bits are the shared arithmetic's to choose.
macro_rules! float_binary {
    ($float:ident, $op:expr, $operands:expr) => {{
        let (a, b) = $operands;
        let (a, b) = ($float::from_bits(a as _), $float::from_bits(b as _));
        let result = match $op {
            BinaryOp::FAdd => a + b,
            BinaryOp::FSub => a - b,
            BinaryOp::FMul => a * b,
            _ => a / b,
        };
        (!result.is_nan()).then(|| u64::from(result.to_bits()))
    }};
}

impl Runner<'_, '_, '_> {
    #[inline(always)]
    fn take_step(&mut self, step: &Quick) -> Option<Flow> {
        match *step {
            Quick::None => return None,
            Quick::Move { to, from } => self.copy(to, from),
            Quick::MovePlain { to, from } => self.plain(from).is_some().then(|| self.copy(to, from))?,
            Quick::Reset { to, width } if self.program.tracks_undef => {
                self.put(to, Scalar::mixed(0, mask(width), State::UNDEF))
            }
            Quick::Reset { to, .. } => self.set(to, 0),
            Quick::Add { to, a, b, wrapping } => {
                let (a, b) = self.pair(a, b).map(|(a, b)| (wrapping.raised(a), wrapping.raised(b)))?;
                self.set(to, wrapping.result(a.overflowing_add(b), (a as i64).overflowing_add(b as i64).1)?)
            }
            Quick::Sub { to, a, b, wrapping } => {
                let (a, b) = self.pair(a, b).map(|(a, b)| (wrapping.raised(a), wrapping.raised(b)))?;
                self.set(to, wrapping.result(a.overflowing_sub(b), (a as i64).overflowing_sub(b as i64).1)?)
            }
            Quick::Mul { to, a, b, wrapping } => {
                let (a, b) = self.pair(a, b).map(|(a, b)| (wrapping.raised(a), b))?;
                let signed = wrapping.raised(b) as i64 >> (wrapping.spare & 63);
                self.set(to, wrapping.result(a.overflowing_mul(b), (a as i64).overflowing_mul(signed).1)?)
            }
            Quick::Shl { to, a, b, wrapping } => {
                let (a, b) = self.pair(a, b)?;
                let (a, amount) = (wrapping.raised(a), wrapping.shift(b)?);
                let bits = a << amount;
                self.set(to, wrapping.result((bits, bits >> amount != a), bits as i64 >> amount != a as i64)?)
            }
            Quick::Shr { to, a, b, wrapping } => {
                let (a, b) = self.pair(a, b)?;
                let (raised, amount) = (wrapping.raised(a), wrapping.shift(b)?);
                let bits = if wrapping.signed { (raised as i64 >> amount) as u64 } else { raised >> amount };
                self.set(to, wrapping.result((bits, a.trailing_zeros() < amount), false)?)
            }
            Quick::And { to, a, b } => self.set(to, self.pair(a, b).map(|(a, b)| a & b)?),
            Quick::Or { to, a, b, is_disjoint } => {
                self.set(to, self.pair(a, b).filter(|(a, b)| !is_disjoint || a & b == 0).map(|(a, b)| a | b)?)
            }
            Quick::Xor { to, a, b } => self.set(to, self.pair(a, b).map(|(a, b)| a ^ b)?),
            Quick::Double { op, to, a, b } => self.set(to, float_binary!(f64, op, self.pair(a, b)?)?),
            Quick::Single { op, to, a, b } => self.set(to, float_binary!(f32, op, self.pair(a, b)?)?),
            Quick::MultiplyAddDouble { to, operands: [a, b, c] } => {
                let product = float_binary!(f64, BinaryOp::FMul, self.pair(a, b).filter(|_| self.is_exact)?)?;
                self.set(to, float_binary!(f64, BinaryOp::FAdd, (product, self.plain(c)?.address()))?)
            }
            Quick::Widen { to, a } => self.set(to, self.plain(a)?.address()),
            Quick::Mask { to, a, kept, forbidden } => {
                self.set(to, Some(self.plain(a)?.address()).filter(|bits| bits & forbidden == 0)? & kept)
            }
            Quick::Extend { to, a, spare, kept } => self.set(to, self.signed(a, spare)? as u64 & kept),
            Quick::Compare { to, ref test } => self.set(to, self.test(test)?.into()),
            Quick::CompareAndBranch { ref test, edges } => return self.branch(self.test(test)?, edges),
            Quick::Within { to, ref range } => self.set(to, self.is_within(range)?.into()),
            Quick::BranchIfWithin { ref range, edges } => return self.branch(self.is_within(range)?, edges),
            Quick::BranchIfEqual { a, b, edges } => return self.branch(self.pair(a, b).map(|(a, b)| a == b)?, edges),
            Quick::BranchIfLess { a, b, bias, edges } => {
                return self.branch(self.pair(a, b).map(|(a, b)| a ^ bias < b ^ bias)?, edges);
            }
            Quick::AddConstant { to, ref usual, addend, spare } => {
                self.is_within(usual)?.then_some(())?;
                self.set(
                    to,
                    self.plain(usual.a)?.address().wrapping_add_signed(addend.into()) & u64::MAX >> (spare & 63),
                )
            }
            Quick::AddressOf { to, a } => {
                let pointer = self.plain(a).filter(|it| self.is_exact && it.provenance.is_known())?;
                self.set_pointer(
                    to,
                    pointer.address(),
                    Provenance { guard: Provenance::ANY_GUARD, ..pointer.provenance },
                )
            }
            Quick::Extreme { to, ref test } => {
                let (a, b) = self.pair(test.a, test.b).filter(|_| self.is_exact)?;
                self.set(to, if self.test(test)? { a } else { b })
            }
            Quick::Select { to, condition, a, b } => {
                let picked = if self.plain(condition)?.address() != 0 { a } else { b };
                self.copy(to, picked)
            }
            Quick::Offset { to, ref address } => self.offset(to, address),
            Quick::Load1(ref transfer) => self.load::<1>(transfer),
            Quick::Load2(ref transfer) => self.load::<2>(transfer),
            Quick::Load4(ref transfer) => self.load::<4>(transfer),
            Quick::Load8(ref transfer) => self.load::<8>(transfer),
            Quick::Store1(ref transfer) => self.store::<1>(transfer),
            Quick::Store2(ref transfer) => self.store::<2>(transfer),
            Quick::Store4(ref transfer) => self.store::<4>(transfer),
            Quick::Store8(ref transfer) => self.store::<8>(transfer),
            Quick::Jump(edge) => return self.take_edge(edge),
            Quick::Branch { condition, edges } => {
                return self.branch(self.plain(condition)?.address() != 0, edges);
            }
        }?;
        Some(Flow::Next)
    }

    #[inline(always)]
    fn plain(&self, register: Register) -> Option<&Scalar> {
        self.registers.get(register as usize).filter(|value| value.is_plain())
    }

    #[inline(always)]
    fn pair(&self, a: Register, b: Register) -> Option<(u64, u64)> {
        Some((self.plain(a)?.address(), self.plain(b)?.address()))
    }

    #[inline(always)]
    fn signed(&self, register: Register, spare: u8) -> Option<i64> {
        Some((self.plain(register)?.address() << (spare & 63)) as i64 >> (spare & 63))
    }

    #[inline(always)]
    fn put(&mut self, to: Register, value: Scalar) -> Option<()> {
        self.registers.get_mut(to as usize).map(|register| *register = value)
    }

    #[inline(always)]
    fn set(&mut self, to: Register, bits: u64) -> Option<()> {
        self.set_pointer(to, bits, Provenance::NONE)
    }

    /// Writes only what differs between ordinary values.
    #[inline(always)]
    fn set_pointer(&mut self, to: Register, bits: u64, provenance: Provenance) -> Option<()> {
        let register = self.registers.get_mut(to as usize)?;
        if !register.is_plain() {
            clear(register);
        }
        (register.bits, register.provenance) = (bits.into(), provenance);
        Some(())
    }

    /// Field by field where it can, as a processor stalls on a wide read of what it has just written in parts.
    #[inline(always)]
    fn copy(&mut self, to: Register, from: Register) -> Option<()> {
        let value = self.registers.get(from as usize)?;
        match u64::try_from(value.bits) {
            Ok(bits) if value.is_plain() => self.set_pointer(to, bits, value.provenance),
            _ => copy_whole(self.registers, to, from),
        }
    }

    #[inline(always)]
    fn test(&self, test: &Test) -> Option<bool> {
        let (a, b) = self.pair(test.a, test.b).filter(|_| self.is_exact || !test.is_of_pointers)?;
        ((a ^ b) & test.sign == 0).then_some(())?;
        let (a, b) = (a ^ test.bias, b ^ test.bias);
        Some(test.accepted >> (u8::from(a >= b) + u8::from(a > b)) & 1 != 0)
    }

    #[inline(always)]
    fn is_within(&self, range: &Interval) -> Option<bool> {
        Some((self.plain(range.a)?.address() ^ range.bias).wrapping_sub(range.low) <= range.span)
    }

    /// The base of an address, and what is added to it.
    #[inline(always)]
    fn parts(&self, address: &Address) -> Option<(&Scalar, i64)> {
        let mut offset = i64::from(address.stride);
        if address.is_indexed {
            offset = self.signed(address.index, address.spare)?.checked_mul(offset)?;
            (offset >= 0 || !address.must_rise).then_some(())?;
        }
        Some((self.plain(address.base)?, offset))
    }

    #[inline(always)]
    fn offset(&mut self, to: Register, address: &Address) -> Option<()> {
        let (base, offset) = self.parts(address)?;
        let next = base.address().wrapping_add_signed(offset);
        if address.must_stay_inside {
            let object = self.objects.get(base.provenance.slot as usize)?;
            let is_inside = |address: u64| address.wrapping_sub(object.base) <= object.size();
            let is_live = object.generation == base.provenance.generation;
            (is_live && is_inside(base.address()) && is_inside(next)).then_some(())?;
        }
        self.set_pointer(to, next, base.provenance)
    }

    #[inline(always)]
    fn branch(&mut self, truth: bool, [then, otherwise]: [u32; 2]) -> Option<Flow> {
        if truth {
            return self.take_edge(then);
        }
        // This keeps it a branch of the host's, which is predicted. As a selection, it would hold up all later steps.
        std::hint::black_box(());
        self.take_edge(otherwise)
    }

    #[inline(always)]
    fn take_edge(&mut self, edge: u32) -> Option<Flow> {
        let edge = self.edges.get(edge as usize)?;
        let steps_taken = self.steps_taken + u64::from(edge.cost);
        if edge.is_watched || (steps_taken >= self.alarm && edge.retreats) {
            return None;
        }
        self.steps_taken = steps_taken;
        edge.taken_in.set(self.run);
        for &(to, from) in &edge.moves {
            self.copy(to, from).expect("the registers of a phi lie in the window");
        }
        Some(Flow::To(edge.quick_step as usize))
    }

    /// The slot of the object of an access, and the offset there, which may lie past the end.
    #[inline(always)]
    fn locate(&self, transfer: &Transfer, mode: ReadWrite, scrutiny: Scrutiny) -> Option<(usize, usize)> {
        let (base, offset) = self.parts(&transfer.address)?;
        let slot = base.provenance.slot as usize;
        let object = self.objects.get(slot).filter(|it| it.generation == base.provenance.generation)?;
        // With or without flags, a base that lies outside its object is unusual.
        let start = Some(base.address().wrapping_sub(object.base)).filter(|&it| it <= object.size())?;
        let at = u32::try_from(start.wrapping_add_signed(offset)).ok()?;
        let is_aligned = (object.base as u32).wrapping_add(at) & transfer.misalignment == 0;

        is_aligned.then_some(())?;
        if scrutiny != Scrutiny::None || !object.guards.is_empty() {
            std::hint::cold_path();
            self.promises.allow(object, slot, mode, scrutiny).then_some(())?;
        }
        Some((slot, at as usize))
    }

    #[inline(always)]
    fn load<const N: usize>(&mut self, transfer: &Transfer) -> Option<()> {
        let (slot, at) = self.locate(transfer, ReadWrite::READ, self.of_loads)?;
        let object = self.objects.get(slot)?;
        let value = object.contents.read_sized::<N>(at, N >= 4 && transfer.is_pointer)?;
        if let Some(tags) = object.tags.get(at..at + N)
            && *tags != [transfer.compatible.get(); N]
            && *tags != [transfer.tag; N]
            && transfer.tag != 0
            && !learn_compatible(self.program, tags, transfer)
        {
            return None;
        }
        self.set_pointer(transfer.value, value.address(), value.provenance)
    }

    #[inline(always)]
    fn store<const N: usize>(&mut self, transfer: &Transfer) -> Option<()> {
        let (slot, at) = self.locate(transfer, ReadWrite::WRITE, self.of_stores)?;
        let value = self.registers.get(transfer.value as usize).filter(|it| it.is_plain())?;
        let object = self.objects.get_mut(slot).filter(|it| !it.constant && !it.dormant)?;
        (at + N <= object.contents.held()).then_some(())?;
        match object.tags.get_mut(at..at + N).and_then(<[_]>::first_chunk_mut) {
            Some(tags) => *tags = [transfer.tag; N],
            None if transfer.tag == 0 => {}
            None => return None,
        }
        object.contents.write_sized::<N>(at, value);
        Some(())
    }
}

#[cold]
#[inline(never)]
fn clear(register: &mut Scalar) {
    *register = Scalar::new(0);
}

#[inline(never)]
fn copy_whole(registers: &mut [Scalar], to: Register, from: Register) -> Option<()> {
    *registers.get_mut(to as usize)? = *registers.get(from as usize)?;
    Some(())
}

#[cold]
fn learn_compatible(program: &Program, tags: &[TagId], transfer: &Transfer) -> bool {
    let are_compatible = tags.iter().all(|&tag| program.tags_are_compatible(tag, transfer.tag));
    if are_compatible {
        transfer.compatible.set(tags[0]);
    }
    are_compatible
}
