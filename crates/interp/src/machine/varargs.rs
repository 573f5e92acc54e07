//! Variable arguments. Clang expands `va_arg` itself, so a `va_list` must look as the target's does. Ours says that the
//! registers are used up and all arguments are in memory.

use super::{Machine, Spot};
use crate::code::{Access, Operand, Parameter};
use crate::memory::Origin;
use crate::shape::Leaf;
use crate::stop::{Run, undefined, unsupported};
use crate::value::Scalar;

/// The size of a `va_list`, and the offset in it of the pointer to the next argument.
const X86_64_LIST: (u64, u64) = (24, 8);
const AARCH64_LIST: (u64, u64) = (32, 0);
const POINTER_LIST: (u64, u64) = (8, 0);
/// The offsets that say on x86-64 that no integer register and no vector register is left.
const X86_64_USED_UP: [u128; 2] = [48, 176];
const SLOT: u64 = 8;

impl Machine<'_, '_> {
    pub(super) fn lay_out_arguments(
        &mut self,
        given: &[Operand],
        said: &[Parameter],
        scalars: &[Scalar],
    ) -> Run<Scalar> {
        let (module, mut end) = (self.program.module, 0u64);
        let place = |(operand, said): (&Operand, &Parameter)| {
            let natural = || (module.store_size(operand.ty).unwrap_or(0), module.abi_align(operand.ty).bytes());
            let (size, align) = said.by_value.unwrap_or_else(natural);
            let offset = end.next_multiple_of(align.max(SLOT));
            end = offset.saturating_add(size).min(1 << 62).next_multiple_of(SLOT);
            (offset, size)
        };
        let places: Vec<_> = given.iter().zip(said).map(place).collect();
        let (area, mut rest) = (self.memory.allocate(Origin::Stack, end, 64, true)?, scalars);
        for ((operand, said), (offset, size)) in given.iter().zip(said).zip(places) {
            let lanes = rest.split_off(..operand.count as usize).unwrap_or_default();
            match (said.by_value, lanes) {
                (Some(_), [pointer]) => self.copy(&area.plus(offset), pointer, size, false, &Access::PLAIN)?,
                _ => {
                    let spot =
                        Spot { slot: area.provenance.slot as usize, offset: offset as usize, size: size as usize };
                    self.write_all(spot, &*self.program.shape(operand.ty)?, lanes)?;
                }
            }
        }
        Ok(area)
    }

    fn list_form(&self, list: &Scalar) -> Run<(u64, u64)> {
        let triple = String::from_utf8_lossy(self.program.triple());
        let is = |part| triple.contains(part);
        let has_room = self.memory.object(list).is_some_and(|it| it.offset_of(list.address(), X86_64_LIST.0).is_some());
        match () {
            () if self.pointer.width != 64 || self.big_endian => unsupported("variable arguments on this target"),
            () if is("x86_64") && !is("windows") || triple.is_empty() && has_room => Ok(X86_64_LIST),
            () if is("aarch64") && is("linux") => Ok(AARCH64_LIST),
            () if triple.is_empty() || is("riscv64") || is("arm64-apple") => Ok(POINTER_LIST),
            () => unsupported("variable arguments on this target"),
        }
    }

    pub(super) fn va_start(&mut self, list: &Scalar) -> Run {
        let Some(area) = self.frame().variable_arguments else {
            return unsupported("va_start with no variable arguments");
        };
        let form = self.list_form(list)?;
        self.fill(list, &Scalar::new(0), form.0, &Access::PLAIN)?;
        for (offset, used) in [0, 4].into_iter().zip(X86_64_USED_UP).filter(|_| form == X86_64_LIST) {
            self.store(&list.plus(offset), Leaf::int(32), &Scalar::new(used), &Access::PLAIN)?;
        }
        self.store(&list.plus(form.1), self.pointer, &area, &Access::PLAIN)
    }

    pub(super) fn va_copy(&mut self, to: &Scalar, from: &Scalar) -> Run {
        self.copy(to, from, self.list_form(from)?.0, false, &Access::PLAIN)
    }

    /// The pointer to the next argument, from a `va_list` that has been passed to a function.
    pub fn passed_arguments(&mut self, list: &Scalar) -> Run<Scalar> {
        match self.list_form(list)? {
            _ if self.program.triple().is_empty() => unsupported("passing a va_list with no target triple"),
            POINTER_LIST => Ok(*list),
            (_, offset) => self.load(&list.plus(offset), self.pointer, &Access::PLAIN),
        }
    }

    pub fn next_argument(&mut self, next: &mut Scalar, leaf: Leaf) -> Run<Scalar> {
        let size = (leaf.bytes() as u64).next_power_of_two().max(SLOT);
        let place = next.plus(next.address().wrapping_neg() % size);
        if self.memory.object(&place).is_some_and(|area| area.offset_of(place.address(), size).is_none()) {
            return undefined("there are no more variable arguments");
        }
        *next = place.plus(size);
        self.load(&place, leaf, &Access::PLAIN)
    }

    pub(super) fn va_arg(&mut self) -> Run {
        let detail = self.detail();
        let &[leaf] = detail.result.leaves() else { return unsupported("va_arg of a vector or an aggregate") };
        let list = self.scalar(&detail.operands[0]);
        let field = list.plus(self.list_form(&list)?.1);
        let mut next = self.load(&field, self.pointer, &Access::PLAIN)?;
        self.registers[self.base + detail.result.at as usize] = self.next_argument(&mut next, leaf)?;
        self.store(&field, self.pointer, &next, &Access::PLAIN)
    }
}
