//! Allocation. It fails only for a size that no machine has; past the limit on memory, the run stops instead.

use super::{Family, OWN_STATE, Request};
use crate::code::Access;
use crate::machine::Machine;
use crate::memory::Origin;
use crate::stop::{Run, undefined, unsupported};
use crate::value::Scalar;

const ALIGNMENT: u64 = 16;
const NO_MEMORY: u32 = 12;

pub const ROUTINES: &[Family] = &[
    ("malloc", "pl", |machine, request| machine.heap(request.size(0), ALIGNMENT, true)),
    ("_Znwm _Znam", "pz", |machine, request| {
        let pointer = machine.heap(request.size(0), ALIGNMENT, true)?;
        if pointer.bits == 0 { unsupported("an operator new that throws") } else { Ok(pointer) }
    }),
    ("calloc", "pll", |machine, request| {
        machine.heap(request.size(0).saturating_mul(request.size(1)), ALIGNMENT, false)
    }),
    ("aligned_alloc memalign", "pzz", |machine, request| machine.heap(request.size(1), request.size(0), true)),
    ("posix_memalign", "ipzz", |machine, request| {
        let pointer = machine.heap(request.size(2), request.size(1), true)?;
        if pointer.bits == 0 {
            return Ok(Scalar::new(NO_MEMORY.into()));
        }
        machine.store(&request.arguments[0], machine.pointer, &pointer, &Access::PLAIN).map(|()| Scalar::new(0))
    }),
    ("realloc", "ppz", reallocate),
    ("free _ZdlPv _ZdaPv", "vp", |machine, request| machine.free(&request.arguments[0])),
    ("_ZdlPvm _ZdaPvm", "vpz", |machine, request| machine.free(&request.arguments[0])),
];

fn reallocate(machine: &mut Machine, request: &Request) -> Run<Scalar> {
    let (old, size) = (&request.arguments[0], request.size(1));
    if machine.memory.object(old).is_some_and(|object| matches!(object.origin, Origin::Supplied(_))) {
        return unsupported("reallocating an object of the input");
    }
    let old_size = machine.heap_slot(old)?.map(|slot| machine.memory.slots[slot as usize].size());
    if old_size.is_some() && size == 0 {
        machine.doubt("it reallocates to a size of zero")?;
        return machine.free(old);
    }
    let new = machine.heap(size, ALIGNMENT, true)?;
    if new.bits != 0 {
        machine.copy(&new, old, size.min(old_size.unwrap_or(0)), false, &Access::PLAIN)?;
        machine.free(old)?;
    }
    Ok(new)
}

impl Machine<'_, '_> {
    pub(super) fn heap(&mut self, size: u64, align: u64, undef: bool) -> Run<Scalar> {
        self.note_progress();
        self.check_outside_effects(OWN_STATE, false)?;
        if !align.is_power_of_two() || align > 1 << 30 {
            return unsupported(format!("an allocation with the alignment {align}"));
        }
        if size >= 1 << (self.pointer.width - 1) {
            self.doubt("an allocation fails, which an optimized one need not")?;
            return self.set_errno(NO_MEMORY).map(|()| Scalar::new(0));
        }
        self.spend(size / Self::BYTES_PER_STEP)?;
        self.memory.allocate(Origin::Heap, size, align.max(ALIGNMENT), undef)
    }

    /// `None` for the null pointer.
    fn heap_slot(&self, pointer: &Scalar) -> Run<Option<u32>> {
        let provenance = self.memory.resolve(pointer);
        match self.memory.get(provenance) {
            _ if pointer.bits == 0 => Ok(None),
            Some(object) if object.origin == Origin::Heap && object.base == pointer.address() => {
                Ok(Some(provenance.slot))
            }
            // The environment does not say where its allocations start.
            Some(object) if matches!(object.origin, Origin::Supplied(_)) => Ok(Some(provenance.slot)),
            None if provenance.is_known() => undefined("memory is freed that has been freed already"),
            _ => undefined("a pointer is freed that no allocation has returned"),
        }
    }

    pub(super) fn free(&mut self, pointer: &Scalar) -> Run<Scalar> {
        if let Some(slot) = self.heap_slot(pointer)? {
            self.note_progress();
            self.check_outside_effects(OWN_STATE, true)?;
            if !self.memory.slots[slot as usize].guards.is_empty() {
                self.doubt("it frees an argument that it has made promises of")?;
            }
            self.memory.free(slot);
        }
        Ok(Scalar::new(0))
    }
}
