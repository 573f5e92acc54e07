//! The temporaries of a tree: SSA values for those in registers, and stack buffers for the others.

use std::collections::BTreeMap;

use backedge_ir::{Align, AllocaRole, Flags, Op, SecondaryMap, Type, Value};
use backedge_nest::dependence::{Site, sites};
use backedge_nest::model::ArrayId;
use backedge_nest::poly::Poly;
use backedge_nest::storage::{Layout, Place};
use backedge_nest::tree::{Access, Loop};

use super::Emitter;

/// Larger buffers take the stack only while the new nest runs, so that the function's frame does not grow.
const MAX_FRAME_BYTES: u64 = 512;
const LINE_BYTES: u64 = 64;

/// A temporary, and the number of one of its registers.
pub type Register = (ArrayId, i128);

#[derive(Default)]
pub struct Scalars {
    /// One that is not here holds poison.
    pub registers: BTreeMap<Register, Value>,
    buffers: SecondaryMap<ArrayId, Option<Value>>,
}

impl<'a> Emitter<'a, '_, '_> {
    pub(super) fn layout(&self, array: ArrayId) -> Option<&'a Layout> {
        self.tree.storage.layouts[array].as_ref()
    }

    /// Returns the top of the stack as it was, if that has moved.
    pub(super) fn allocate_buffers(&mut self) -> Option<Value> {
        let (module, storage) = (self.code.func.module, &self.tree.storage);
        let (pointer, is_large) = (
            module.pointer_type(module.data_layout().alloca_address_space),
            storage.stack_bytes(module) > MAX_FRAME_BYTES,
        );
        let stack = is_large
            .then(|| self.code.pinned(|func, at| func.before(at).call_named("llvm.stacksave", pointer, &[])).into());
        for array in self.tree.nest.model.arrays.keys().filter(|&it| storage.is_in_memory(it)) {
            let (func, layout) = (&mut *self.code.func, storage.layouts[array].as_ref().expect("it has a buffer"));
            let at = if is_large { func.terminator(self.code.block) } else { func.first_inst(func.entry()) };
            let align = Align::covering(if is_large { LINE_BYTES } else { module.abi_align(layout.ty).bytes() });
            let op =
                Op::Alloca { allocated: module.array_type(layout.cells(), layout.ty), align, role: AllocaRole::Plain };
            let buffer = func.insert(at, op, Flags::empty(), pointer, &[module.const_signed(Type::I32, 1)]);
            func.set_location(buffer, None);
            self.scalars.buffers[array] = Some(buffer.into());
        }
        stack
    }

    pub(super) fn free_buffers(&mut self, stack: Option<Value>) {
        if let Some(stack) = stack {
            self.code.pinned(|func, at| func.before(at).call_named("llvm.stackrestore", Type::VOID, &[stack]));
        }
    }

    /// The buffer of a temporary that has one, and the offset of a cell in it.
    pub(super) fn buffer_cell(&self, access: &Access) -> Option<(Value, Poly)> {
        let (buffer, layout) = (self.scalars.buffers[access.array]?, self.layout(access.array)?);
        Some((buffer, cell_number(layout, access, None) * i128::from(self.code.func.module.alloc_size(layout.ty)?)))
    }

    /// The register that holds a cell, and the cell's lane if that is a vector.
    pub(super) fn register_of(&self, access: &Access) -> Option<(Register, Option<Value>)> {
        let layout = self.layout(access.array)?;
        let Place::Registers(vector) = layout.place else { return None };
        let known = |poly: Poly| self.in_lane(&poly).as_constant().expect("lanes choose the register");
        let lane = layout
            .dimensions
            .iter()
            .find(|it| Some(it.0) == vector)
            .map(|(position, window)| known(&access.subscripts[*position] - &window.base));
        Some((
            (access.array, known(cell_number(layout, access, vector))),
            lane.map(|lane| self.code.number(Type::I32, lane)),
        ))
    }

    pub(super) fn register(&self, register: Register) -> Value {
        self.scalars.registers.get(&register).copied().unwrap_or_else(|| {
            let (module, layout) = (self.code.func.module, self.layout(register.0).expect("it is a temporary"));
            let lanes = layout.dimensions.iter().find(|it| layout.place == Place::Registers(Some(it.0)));
            module.poison(lanes.map_or(layout.ty, |it| module.vector_type(it.1.size as u32, layout.ty)))
        })
    }

    /// Gives the header of a loop a phi for each register that an iteration may hand to the next, and returns those.
    pub(super) fn enter_iteration(&mut self, inner: &Loop) -> Vec<Register> {
        let mut carried = Vec::new();
        for Site { access, loops, .. } in sites(&inner.body).into_iter().filter(|it| it.writes) {
            let changes = |poly: &Poly| {
                loops.iter().copied().chain([inner]).any(|it| !it.has_lanes() && poly.mentions(it.variable))
            };
            let Some(layout @ Layout { place: Place::Registers(vector), .. }) = self.layout(access.array) else {
                continue;
            };
            let is_private =
                access.subscripts.iter().any(changes) || layout.dimensions.iter().any(|it| changes(&it.1.base));
            let count: i128 = layout.dimensions.iter().filter(|it| Some(it.0) != *vector).map(|it| it.1.size).product();
            for register in (0..count).map(|number| (access.array, number)) {
                if is_private {
                    self.scalars.registers.remove(&register);
                } else if !carried.contains(&register) {
                    carried.push(register);
                    let phi = self.code.phi(&[self.register(register)]);
                    self.code.func.name_after(phi, access.origin, self.code.suffix);
                    self.scalars.registers.insert(register, phi.into());
                }
            }
        }
        carried
    }

    /// Takes what a loop has carried out of it, and forgets what was private to it.
    pub(super) fn leave_loop(&mut self, carried: &[Register]) {
        self.scalars.registers.retain(|register, value| carried.contains(register) || self.code.is_in_reach(*value));
        for &register in carried {
            let phi = self.code.phi(&[self.register(register)]);
            self.scalars.registers.insert(register, phi.into());
        }
    }

    pub(super) fn merge_registers(&mut self, sides: [&BTreeMap<Register, Value>; 2]) {
        let mut merged = BTreeMap::new();
        for (&register, &value) in sides.into_iter().flatten() {
            let values = sides.map(|side| {
                side.get(&register).copied().unwrap_or(self.code.func.module.poison(self.code.func.ty(value)))
            });
            merged
                .entry(register)
                .or_insert_with(|| if values[0] == values[1] { value } else { self.code.phi(&values).into() });
        }
        self.scalars.registers = merged;
    }
}

/// The position of a cell among those of its temporary, leaving out one dimension.
fn cell_number(layout: &Layout, access: &Access, skipped: Option<usize>) -> Poly {
    let dimensions = layout.dimensions.iter().filter(|it| Some(it.0) != skipped);
    dimensions.fold(Poly::default(), |number, (position, window)| {
        number * window.size + &access.subscripts[*position] - &window.base
    })
}
