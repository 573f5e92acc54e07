//! Reading and writing memory, with every check that this needs.

use backedge_ir::{BinaryOp, Flags, IntPredicate, Intrinsic, Op, ReadWrite, RmwOp};

use super::Machine;
use crate::code::{Access, Operand};
use crate::compute::repack;
use crate::memory::{Allocation, Contents, Origin};
use crate::program::TagId;
use crate::shape::{Kind, Leaf, Shape};
use crate::stop::{Check, Run, broken, undefined, unsupported};
use crate::value::{Provenance, Scalar, State, mask};

/// Bytes that an access has been admitted to.
#[derive(Clone, Copy)]
pub struct Spot {
    pub slot: usize,
    pub offset: usize,
    pub size: usize,
}

impl Spot {
    #[inline]
    pub fn range(self) -> std::ops::Range<usize> {
        self.offset..self.offset + self.size
    }

    pub fn part(self, offset: u64, size: usize) -> Self {
        Self { offset: self.offset + offset as usize, size, ..self }
    }
}

impl Machine<'_, '_> {
    /// How many bytes of a bulk operation count as one step.
    pub const BYTES_PER_STEP: u64 = 64;

    /// Checks that the pointer may be used so, and takes note that it was.
    pub fn admit(&mut self, pointer: &Scalar, size: u64, access: &Access, mode: ReadWrite) -> Run<Spot> {
        let spot = match self.ordinary_spot(pointer, size, access, mode) {
            Some(spot) => spot,
            None => {
                let spot = self.locate(pointer, size, access, mode)?;
                self.hold(spot).map(|()| spot)?
            }
        };
        if self.tracks_nondeterminism {
            self.memory.slots[spot.slot].touch(spot.offset as u64, size);
        }
        if self.is_watched(spot, access) {
            self.check_promises(spot, pointer, access, mode)?;
        }
        if !self.has_tag(spot, access.tag, mode) || self.tracks_nondeterminism {
            self.check_tag(spot, access.tag, mode)?;
        }
        Ok(spot)
    }

    /// Pays for the bytes of a sparse allocation that are touched for the first time.
    pub(super) fn hold(&mut self, spot: Spot) -> Run {
        let held = self.memory.slots[spot.slot].contents.held();
        let needed = spot.range().end.saturating_sub(held) as u64;
        self.spend(needed / Self::BYTES_PER_STEP)?;
        self.memory.charge(needed)?;
        let allocation = &mut self.memory.slots[spot.slot];
        allocation.hold(spot.range().end);
        let spare = (allocation.contents.held() - held) as u64 - needed;
        self.memory.charge(spare)
    }

    #[inline(always)]
    fn ordinary_spot(&self, pointer: &Scalar, size: u64, access: &Access, mode: ReadWrite) -> Option<Spot> {
        let (allocation, address) = (self.memory.get(pointer.provenance)?, pointer.address());
        let is_ordinary = pointer.is_plain()
            && address & access.misalignment == 0
            && !(mode.writes() && (allocation.constant || allocation.dormant));
        let offset = allocation.offset_of(address, size).filter(|_| is_ordinary)?;
        let spot = Spot { slot: pointer.provenance.slot as usize, offset, size: size as usize };
        (spot.range().end <= allocation.contents.held()).then_some(spot)
    }

    #[inline(always)]
    fn is_watched(&self, spot: Spot, access: &Access) -> bool {
        self.promises.are_watching || access.rare.is_some() || !self.memory.slots[spot.slot].guards.is_empty()
    }

    /// [`admit`](Self::admit) for the pointer in a register, which is not copied if there is nothing to note.
    #[inline(always)]
    fn admit_register(&mut self, address: usize, leaf: Leaf, access: &Access, mode: ReadWrite) -> Run<Spot> {
        match self.ordinary_spot(&self.registers[address], leaf.bytes() as u64, access, mode) {
            Some(spot) if !self.is_watched(spot, access) && self.has_tag(spot, access.tag, mode) => Ok(spot),
            _ => self.admit(&{ self.registers[address] }, leaf.bytes() as u64, access, mode),
        }
    }

    #[cold]
    fn locate(&self, pointer: &Scalar, size: u64, access: &Access, mode: ReadWrite) -> Run<Spot> {
        self.decisive(pointer, "the address of an access")?;
        let (provenance, address) = (self.memory.resolve(pointer), pointer.address());
        let what = format_args!("a {} of {size} bytes", if mode.writes() { "write" } else { "read" });
        let Some(allocation) = self.memory.get(provenance) else {
            // Instrumentation reaches its shadow memory by an integer, and that lies in the environment.
            let is_foreign = self.environment.is_some() && provenance == Provenance::WILD;
            let may_be_device = is_foreign || access.rare.as_ref().is_some_and(|rare| rare.volatile);
            return match provenance.is_known() {
                true => undefined(format!("{what} in memory that has been freed, or whose function has returned")),
                false if may_be_device || self.null_is_valid() => {
                    unsupported(format!("{what} at the address {address:#x}"))
                }
                false if address == 0 => undefined(format!("{what} through a null pointer")),
                false => undefined(format!("{what} at the address {address:#x}, through a pointer to no object")),
            };
        };
        if let Origin::External(_) | Origin::Stream(_) | Origin::Function(_) = allocation.origin {
            return unsupported(format!("{what} in {}, whose contents are not known", self.describe(allocation)));
        }
        let Some(offset) = allocation.offset_of(address, size) else {
            let (offset, object) = (address.wrapping_sub(allocation.base) as i64, self.describe(allocation));
            return undefined(format!(
                "{what} at offset {offset} is outside {object}, which has {}",
                allocation.size()
            ));
        };
        if address & access.misalignment != 0 {
            let (claimed, actual) = (access.misalignment + 1, 1u64 << address.trailing_zeros());
            return broken(Check::Align, format!("{what} claims an alignment of {claimed}, but has only {actual}"));
        }
        if mode.writes() && (allocation.constant || allocation.dormant) {
            let fault = if allocation.constant { "which is constant" } else { "outside its lifetime" };
            return undefined(format!("{what} to {}, {fault}", self.describe(allocation)));
        }
        Ok(Spot { slot: provenance.slot as usize, offset, size: size as usize })
    }

    /// Whether address zero may hold an object for some pointer that this step uses or makes.
    pub fn null_is_valid(&self) -> bool {
        if self.frames.is_empty() {
            return false;
        }
        let (func, detail) = (self.func(), self.detail());
        let is_pointer = |operand: &&Operand| func.module.is_pointer(func.module.scalar_type(operand.ty));
        detail.operands.iter().chain([&detail.result]).filter(is_pointer).any(|operand| func.null_is_valid(operand.ty))
    }

    pub fn describe(&self, allocation: &Allocation) -> String {
        match allocation.origin {
            Origin::Global(id) | Origin::External(id) | Origin::Function(id) => self.program.name_of(id),
            Origin::Stack => "an object on the stack".into(),
            Origin::Heap => "an object on the heap".into(),
            Origin::Supplied(index) => format!("object{}", index + 1),
            Origin::Label(..) => "the address of a block".into(),
            Origin::Library | Origin::Stream(_) | Origin::Nothing => "an object of the C library".into(),
        }
    }

    #[inline(always)]
    pub(super) fn load_register(&mut self, to: usize, address: usize, leaf: Leaf, access: &Access) -> Run {
        let spot = self.admit_register(address, leaf, access, ReadWrite::READ)?;
        let plain = self.memory.slots[spot.slot].contents.read_plain(spot.offset, leaf);
        match plain {
            Some(value)
                if !self.big_endian
                    && !self.tracks_nondeterminism
                    && access.value.limits.is_none()
                    && access.rare.is_none() =>
            {
                self.registers[to] = value;
            }
            _ => {
                let mut value = [self.read(spot, leaf)?];
                self.check_group(access, &{ self.registers[address] }, &value)?;
                self.apply_facts(&[&access.value], &[leaf], &mut value, "the loaded value")?;
                self.show_to_environment(&value);
                self.registers[to] = value[0];
                self.note_volatile(access, spot, ReadWrite::READ)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn store_register(&mut self, value: usize, address: usize, leaf: Leaf, access: &Access) -> Run {
        let spot = self.admit_register(address, leaf, access, ReadWrite::WRITE)?;
        if self.promises.are_watching_writes || access.rare.is_some() {
            let (pointer, value) = (self.registers[address], self.registers[value]);
            self.check_group(access, &pointer, &[value])?;
            self.write(spot, leaf, &value)?;
            return self.note_volatile(access, spot, ReadWrite::WRITE);
        }
        self.memory.slots[spot.slot].contents.write(spot.offset, leaf, &self.registers[value], self.big_endian);
        Ok(())
    }

    /// Tells the environment of an access that has been made, if it is volatile. Those on the stack are left out: LLVM
    /// splits such objects, and the accesses with them.
    fn note_volatile(&mut self, access: &Access, spot: Spot, mode: ReadWrite) -> Run {
        let object = &self.memory.slots[spot.slot];
        if !access.rare.as_ref().is_some_and(|rare| rare.volatile) || object.origin == Origin::Stack {
            return Ok(());
        }
        let provenance = Provenance { slot: spot.slot as u32, generation: object.generation, guard: 0 };
        let pointer = Scalar::pointer(object.base + spot.offset as u64, provenance);
        self.ask(|environment, execution| environment.volatile_access(execution, pointer, spot.size, mode.writes()))
            .unwrap_or(Ok(()))
    }

    /// Lets the environment give a value to bytes that it has left open.
    fn settle_open_bytes(&mut self, spot: Spot, leaf: Leaf) -> Run {
        let allocation = &mut self.memory.slots[spot.slot];
        if !allocation.contents.close(spot.range()) {
            return Ok(());
        }
        let origin = allocation.origin;
        let answer = self.ask(|environment, execution| environment.first_read(execution, origin, spot.offset, leaf));
        if let Some(value) = answer.transpose()?.flatten() {
            self.memory.slots[spot.slot].contents.write(spot.offset, leaf, &value, self.big_endian);
        }
        Ok(())
    }

    /// Reads at a spot that has been admitted.
    pub fn read(&mut self, spot: Spot, leaf: Leaf) -> Run<Scalar> {
        if self.tracks_nondeterminism {
            self.settle_open_bytes(spot, leaf)?;
        }
        let allocation = &self.memory.slots[spot.slot];
        if allocation.dormant {
            return Ok(self.poison("an object on the stack was read outside its lifetime"));
        }
        if let Some(value) = allocation.contents.read_plain(spot.offset, leaf).filter(|_| !self.big_endian) {
            return Ok(value);
        }
        let (mut value, holds_address) = allocation.contents.read(spot.offset, leaf, self.big_endian);
        if self.tracks_nondeterminism && !leaf.width.is_multiple_of(8) {
            let (whole, _) =
                allocation.contents.read(spot.offset, Leaf::int(leaf.width.next_multiple_of(8)), self.big_endian);
            if whole.bits > mask(leaf.width) {
                self.doubt("it loads an integer of an odd width from bytes that do not fit it")?;
            }
        }
        if value.is_undef() {
            value = self.rechoose(value);
        }
        Ok(match leaf.kind {
            Kind::Pointer if value.provenance.is_known() => value,
            _ if value.provenance.is_known() => self.address_of(value, leaf.width),
            _ if holds_address && self.tracks_nondeterminism => self.maybe_poison(value),
            Kind::Pointer => Scalar { provenance: Provenance::of_address(value.bits), ..value },
            _ => value,
        })
    }

    /// Writes at a spot that has been admitted.
    pub fn write(&mut self, spot: Spot, leaf: Leaf, value: &Scalar) -> Run {
        let (mut value, big_endian) = (*value, self.big_endian);
        if self.tracks_nondeterminism {
            self.check_capture(&value, Some(spot))?;
            if !leaf.width.is_multiple_of(8) && !value.is_poison() {
                let padding = mask(leaf.width.next_multiple_of(8)) & !mask(leaf.width);
                value = Scalar::mixed(value.bits, value.nondeterministic | padding, value.state | State::CHOSEN);
            }
        }
        self.modify(spot, |contents| contents.write(spot.offset, leaf, &value, big_endian))
    }

    /// Every change to a live allocation but the plainest store comes through here.
    pub fn modify(&mut self, spot: Spot, change: impl FnOnce(&mut Contents)) -> Run {
        if !self.promises.are_watching_writes || !self.promises.need_old_bytes() {
            change(&mut self.memory.slots[spot.slot].contents);
            return Ok(());
        }
        let (contents, mut before) =
            (&mut self.memory.slots[spot.slot].contents, std::mem::take(&mut self.promises.old_bytes));
        contents.extract(spot.range(), &mut before);
        change(contents);
        self.note_write(spot, &before);
        let outcome = self.check_change(spot, &before);
        self.promises.old_bytes = before;
        outcome
    }

    pub fn load(&mut self, pointer: &Scalar, leaf: Leaf, access: &Access) -> Run<Scalar> {
        let spot = self.admit(pointer, leaf.bytes() as u64, access, ReadWrite::READ)?;
        self.read(spot, leaf)
    }

    pub fn store(&mut self, pointer: &Scalar, leaf: Leaf, value: &Scalar, access: &Access) -> Run {
        let spot = self.admit(pointer, leaf.bytes() as u64, access, ReadWrite::WRITE)?;
        self.write(spot, leaf, value)
    }

    /// A vector whose lanes do not fill whole bytes lies in memory as the integer that it casts to.
    fn packed_form(&self, shape: &Shape) -> Run<std::rc::Rc<Shape>> {
        let first = shape.leaves[0];
        let fits = |(lane, (&leaf, &offset)): (u64, _)| leaf == first && offset == lane * u64::from(first.width) / 8;
        if !(0..).zip(shape.leaves.iter().zip(&shape.offsets)).all(fits) {
            return unsupported("an aggregate in memory that holds a vector of odd lanes");
        }
        self.program.shape(self.program.module.int_type(first.width * shape.leaves.len() as u32))
    }

    fn read_all(&mut self, spot: Spot, shape: &Shape, out: &mut Vec<Scalar>) -> Run {
        if shape.packed {
            let (form, mut whole) = (self.packed_form(shape)?, Vec::new());
            self.read_all(spot, &form, &mut whole)?;
            repack(&form.leaves, &whole, &shape.leaves, self.big_endian, out);
            return Ok(());
        }
        for (&leaf, &offset) in shape.leaves.iter().zip(&shape.offsets) {
            out.push(self.read(spot.part(offset, leaf.bytes()), leaf)?);
        }
        Ok(())
    }

    pub fn write_all(&mut self, spot: Spot, shape: &Shape, values: &[Scalar]) -> Run {
        if shape.packed {
            let (form, mut whole) = (self.packed_form(shape)?, Vec::new());
            if values.iter().any(Scalar::is_poison) && !values.iter().all(Scalar::is_poison) {
                return unsupported("poison in part of a byte in memory");
            }
            repack(&shape.leaves, values, &form.leaves, self.big_endian, &mut whole);
            return self.write_all(spot, &form, &whole);
        }
        let mut parts = shape.leaves.iter().zip(&shape.offsets).zip(values);
        parts.try_for_each(|((&leaf, &offset), value)| self.write(spot.part(offset, leaf.bytes()), leaf, value))
    }

    /// A load or store of a vector or an aggregate, or an atomic update.
    pub(super) fn memory_operation(&mut self, access: &Access) -> Run {
        let (module, detail, op) = (self.program.module, self.detail(), self.func().op(self.detail().inst));
        let (address, value, mode) = match op {
            Op::Load(_) => (0, &detail.result, ReadWrite::READ),
            Op::Store(_) => (1, &detail.operands[0], ReadWrite::WRITE),
            _ => (0, &detail.operands[1], ReadWrite::all()),
        };
        let (pointer, size) = (self.scalar(&detail.operands[address]), self.program.store_size(value.ty).unwrap_or(0));
        let (shape, padded) = (self.program.shape(value.ty)?, module.is_aggregate(value.ty));
        if size == 0 {
            return self.doubt("it accesses no bytes");
        }
        let spot = self.admit(&pointer, size, access, mode)?;
        self.produce(|machine, operands, out| match op {
            Op::Load(_) => {
                machine.read_all(spot, &shape, out)?;
                machine.check_group(access, &pointer, out)?;
                machine.apply_facts(&[&access.value], &shape.leaves, out, "the loaded value")?;
                machine.show_to_environment(out);
                Ok(())
            }
            Op::Store(_) => {
                machine.check_group(access, &pointer, operands[0].scalars)?;
                if padded && shape.leaves.iter().map(|leaf| leaf.bytes()).sum::<usize>() < spot.size {
                    machine
                        .modify(spot, |contents| contents.fill(spot.range(), &Scalar::mixed(0, 0xff, State::UNDEF)))?;
                }
                machine.write_all(spot, &shape, operands[0].scalars)
            }
            Op::AtomicRmw(operation, _) => {
                machine.read_all(spot, &shape, out)?;
                let lanes = out.iter().zip(operands[1].scalars).zip(&shape.leaves);
                let new = lanes.map(|((&old, &given), &leaf)| machine.update(operation, leaf, old, given));
                let new = new.collect::<Run<Vec<_>>>()?;
                machine.write_all(spot, &shape, &new)
            }
            _ => {
                let &[leaf] = &shape.leaves[..] else { return unsupported("a cmpxchg of this type") };
                let old = machine.read(spot, leaf)?;
                let same = machine.compare(IntPredicate::Eq, Flags::empty(), leaf, old, operands[1].scalars[0])?;
                let succeeds = machine.decisive(&same, "a value that cmpxchg compares")? != 0;
                out.extend([old, succeeds.into()]);
                if succeeds { machine.write(spot, leaf, &operands[2].scalars[0]) } else { Ok(()) }
            }
        })?;
        self.note_volatile(access, spot, mode)
    }

    fn update(&mut self, operation: RmwOp, leaf: Leaf, old: Scalar, given: Scalar) -> Run<Scalar> {
        let (none, width) = (Flags::empty(), leaf.width);
        let binary = |machine: &mut Self, op| machine.binary(op, none, leaf, old, given);
        let intrinsic = |machine: &mut Self, it| machine.lane_intrinsic(it, none, &[leaf, leaf], &[old, given], leaf);
        let counter = |machine: &mut Self, next: fn(u128, u128) -> u128| {
            machine.lane(width, false, &[old, given], None, |it| Ok(next(it[0], it[1]) & mask(width)))
        };
        match operation {
            RmwOp::Xchg => Ok(given),
            RmwOp::Add => binary(self, BinaryOp::Add),
            RmwOp::Sub => binary(self, BinaryOp::Sub),
            RmwOp::And => binary(self, BinaryOp::And),
            RmwOp::Or => binary(self, BinaryOp::Or),
            RmwOp::Xor => binary(self, BinaryOp::Xor),
            RmwOp::FAdd => binary(self, BinaryOp::FAdd),
            RmwOp::FSub => binary(self, BinaryOp::FSub),
            RmwOp::Max => intrinsic(self, Intrinsic::SMax),
            RmwOp::Min => intrinsic(self, Intrinsic::SMin),
            RmwOp::UMax => intrinsic(self, Intrinsic::UMax),
            RmwOp::UMin => intrinsic(self, Intrinsic::UMin),
            RmwOp::USubSat => intrinsic(self, Intrinsic::USubSat),
            RmwOp::FMax => intrinsic(self, Intrinsic::MaxNum),
            RmwOp::FMin => intrinsic(self, Intrinsic::MinNum),
            RmwOp::FMaximum => intrinsic(self, Intrinsic::Maximum),
            RmwOp::FMinimum => intrinsic(self, Intrinsic::Minimum),
            RmwOp::Nand => counter(self, |old, given| !(old & given)),
            RmwOp::UIncWrap => counter(self, |old, given| if old >= given { 0 } else { old + 1 }),
            RmwOp::UDecWrap => counter(self, |old, given| if old == 0 || old > given { given } else { old - 1 }),
            RmwOp::USubCond => counter(self, |old, given| old.checked_sub(given).unwrap_or(old)),
        }
    }

    /// `memmove`, or `memcpy` if the two may not overlap in part.
    pub fn copy(&mut self, to: &Scalar, from: &Scalar, size: u64, may_overlap: bool, access: &Access) -> Run {
        if size == 0 {
            return Ok(());
        }
        let fields: &[(u64, u64, TagId)] = access.rare.as_ref().map_or(&[], |rare| &rare.fields);
        let fields = fields.iter().filter(|field| field.0.checked_add(field.1).is_some_and(|end| end <= size));
        let source = self.admit(from, size, access, ReadWrite::READ)?;
        fields
            .clone()
            .try_for_each(|&(at, size, tag)| self.check_tag(source.part(at, size as usize), tag, ReadWrite::READ))?;
        let target = self.admit(to, size, access, ReadWrite::WRITE)?;
        fields
            .clone()
            .try_for_each(|&(at, size, tag)| self.check_tag(target.part(at, size as usize), tag, ReadWrite::WRITE))?;
        if !may_overlap && (1..size).contains(&to.address().abs_diff(from.address())) {
            return undefined("the source and the destination of a copy overlap");
        }
        if self.memory.slots[source.slot].dormant {
            let poison = self.read(source, Leaf::int(8))?;
            return self.modify(target, |contents| contents.fill(target.range(), &poison));
        }
        if self.tracks_nondeterminism {
            self.memory.slots[source.slot].contents.close(source.range());
        }
        let mut bytes = std::mem::take(&mut self.spare_bytes);
        self.memory.slots[source.slot].contents.extract(source.range(), &mut bytes);
        self.modify(target, |contents| contents.paste(target.offset, &bytes, 0..source.size))?;
        self.spare_bytes = bytes;
        self.note_volatile(access, source, ReadWrite::READ)?;
        self.note_volatile(access, target, ReadWrite::WRITE)?;
        self.spend(size / Self::BYTES_PER_STEP)
    }

    pub fn fill(&mut self, to: &Scalar, byte: &Scalar, size: u64, access: &Access) -> Run {
        if size > 0 {
            let spot = self.admit(to, size, access, ReadWrite::WRITE)?;
            self.modify(spot, |contents| contents.fill(spot.range(), byte))?;
            self.note_volatile(access, spot, ReadWrite::WRITE)?;
        }
        self.spend(size / Self::BYTES_PER_STEP)
    }
}
