//! The loop that takes [quick steps](Quick), in which most of a run's time goes.

use backedge_ir::BinaryOp;

use super::Machine;
use crate::code::{Bounds, Code, Quick, Register, Test, Transfer, Wrapping};
use crate::memory::{Allocation, Memory};
use crate::program::{Program, TagId};
use crate::value::{Provenance, Scalar, State, mask};

/// What quick steps work on. `None`, from any method, means that the step is unusual, and that nothing has changed.
struct Runner<'a, 'm> {
    code: &'a Code,
    program: &'a Program<'m>,
    registers: &'a mut [Scalar],
    memory: &'a mut Memory,
    step: usize,
    steps_taken: u64,
    alarm: u64,
    run: u64,
    /// Whether no check must hear of each load, and of each store.
    loads_freely: bool,
    stores_freely: bool,
    is_exact: bool,
}

impl Machine<'_, '_> {
    /// Goes on until `self.step` is one that cannot be taken quickly.
    #[inline(never)]
    pub(super) fn run_quickly(&mut self, code: &Code) {
        let mut runner = Runner {
            code,
            program: self.program,
            registers: &mut self.registers[self.base..],
            memory: &mut self.memory,
            step: self.step,
            steps_taken: self.steps_taken,
            alarm: self.promises.alarm,
            run: self.number,
            loads_freely: !self.promises.are_watching,
            stores_freely: !self.promises.are_watching && !self.promises.are_watching_writes,
            is_exact: !self.tracks_nondeterminism,
        };
        while let Some(next) = runner.take_step() {
            runner.step = next;
        }
        (self.step, self.steps_taken) = (runner.step, runner.steps_taken);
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

impl Runner<'_, '_> {
    /// Returns the next step.
    #[inline(always)]
    fn take_step(&mut self) -> Option<usize> {
        match *self.code.quick.get(self.step)? {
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
            Quick::Mask { to, a, kept, forbidden } => {
                self.set(to, Some(self.plain(a)?.address()).filter(|bits| bits & forbidden == 0)? & kept)
            }
            Quick::Extend { to, a, spare, kept } => self.set(to, self.signed(a, spare)? as u64 & kept),
            Quick::Compare { to, ref test } => self.set(to, self.test(test)?.into()),
            Quick::CompareAndBranch { to, ref test, edges } => {
                let truth = self.test(test)?;
                self.set(to, truth.into())?;
                self.step += 1;
                return self.take_edge(edges + u32::from(!truth));
            }
            Quick::Select { to, condition, a, b } => {
                let picked = if self.plain(condition)?.address() != 0 { a } else { b };
                self.copy(to, picked)
            }
            Quick::Field { to, base, offset, bounds } => self.offset(to, base, offset as i64, bounds),
            Quick::Element { to, base, index, spare, stride, bounds } => {
                self.offset(to, base, self.signed(index, spare)?.checked_mul(stride)?, bounds)
            }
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
                return self.take_edge(edges + u32::from(self.plain(condition)?.address() == 0));
            }
        }?;
        Some(self.step + 1)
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
        let (a, b) = (a ^ test.bias, b ^ test.bias);
        Some(test.accepted >> (u8::from(a >= b) + u8::from(a > b)) & 1 != 0)
    }

    #[inline(always)]
    fn offset(&mut self, to: Register, base: Register, offset: i64, bounds: Bounds) -> Option<()> {
        let pointer = self.plain(base)?;
        let (address, provenance) = (pointer.address(), pointer.provenance);
        let next = address.wrapping_add_signed(offset);
        if bounds.must_stay_inside {
            let object = self.memory.get(provenance)?;
            let is_inside = |address: u64| address.wrapping_sub(object.base) <= object.size();
            (is_inside(address) && is_inside(next) && (offset >= 0 || !bounds.must_rise)).then_some(())?;
        }
        self.set_pointer(to, next, provenance)
    }

    #[inline(always)]
    fn take_edge(&mut self, edge: u32) -> Option<usize> {
        let edge = self.code.edges.get(edge as usize)?;
        let steps_taken = self.steps_taken + u64::from(edge.cost);
        if edge.is_watched || (steps_taken >= self.alarm && edge.retreats) {
            return None;
        }
        self.steps_taken = steps_taken;
        edge.taken_in.set(self.run);
        for &(to, from) in &edge.moves {
            self.copy(to, from).expect("the registers of a phi lie in the window");
        }
        Some(edge.step as usize)
    }

    #[inline(always)]
    fn load<const N: usize>(&mut self, transfer: &Transfer) -> Option<()> {
        let pointer = self.plain(transfer.address).filter(|_| self.loads_freely)?;
        let object = self.memory.get(pointer.provenance)?;
        let at = offset_in(object, pointer, transfer)?;
        let value = object.contents.read_sized::<N>(at, N >= 4 && transfer.is_pointer)?;
        if let Some(tags) = object.tags.get(at..at + N).filter(|_| transfer.tag != 0)
            && *tags != [transfer.tag; N]
            && *tags != [transfer.compatible.get(); N]
            && !learn_compatible(self.program, tags, transfer)
        {
            return None;
        }
        self.set_pointer(transfer.value, value.address(), value.provenance)
    }

    #[inline(always)]
    fn store<const N: usize>(&mut self, transfer: &Transfer) -> Option<()> {
        let pointer = self.registers.get(transfer.address as usize).filter(|it| it.is_plain() && self.stores_freely)?;
        let value = self.registers.get(transfer.value as usize).filter(|it| it.is_plain())?;
        let object = self.memory.get_mut(pointer.provenance).filter(|it| !it.constant && !it.dormant)?;
        let at = offset_in(object, pointer, transfer).filter(|&at| at + N <= object.contents.held())?;
        match object.tags.get_mut(at..at + N) {
            Some(tags) => tags.copy_from_slice(&[transfer.tag; N]),
            None if transfer.tag == 0 => {}
            None => return None,
        }
        object.contents.write_sized::<N>(at, value);
        Some(())
    }
}

/// If the address is aligned, and no promise of an argument bears on the object. It may lie past the end.
#[inline(always)]
fn offset_in(object: &Allocation, pointer: &Scalar, transfer: &Transfer) -> Option<usize> {
    let offset = u32::try_from(pointer.address().wrapping_sub(object.base)).ok()?;
    (pointer.address() as u32 & transfer.misalignment == 0 && object.guards.is_empty()).then_some(offset as usize)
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
