//! Loads and stores. In straight-line code the lanes share what they load, and a store that is overwritten goes.

use backedge_ir::{Align, Constant, Inst, Intrinsic, Md, MdKind, MdOperand, Type, Value};
use backedge_nest::model::{ArrayId, ArrayKind};
use backedge_nest::poly::Poly;
use backedge_nest::tree::{self, Access};
use rustc_hash::FxHashMap;

use super::Emitter;

/// How many of the latest cells are remembered.
const CELL_BUDGET: usize = 48;

#[derive(Default)]
pub struct Memory {
    known: Vec<Known>,
    count: u32,
    /// For each array, the scope list of its stores and the list of the scopes that it is apart from.
    scopes: FxHashMap<ArrayId, [Option<Md>; 2]>,
}

#[derive(Clone, PartialEq)]
struct Cell {
    array: ArrayId,
    /// The last is in bytes. There are none if the address is not affine.
    subscripts: Vec<Poly>,
    ty: Type,
}

struct Known {
    number: u32,
    cell: Cell,
    value: Value,
    /// The store that has put it there, if nothing can have read that.
    unread_store: Option<Inst>,
}

impl Memory {
    pub fn forget(&mut self) {
        self.known.clear();
    }

    /// For the start of one side of a branch. Its result is for [`join`](Self::join).
    pub fn fork(&mut self) -> u32 {
        self.known.iter_mut().for_each(|it| it.unread_store = None);
        self.count
    }

    pub fn join(&mut self, count: u32) {
        self.known.retain(|it| it.number < count);
    }

    fn remember(&mut self, cell: Cell, value: Value, unread_store: Option<Inst>) {
        if self.known.len() == CELL_BUDGET {
            self.known.remove(0);
        }
        if !cell.subscripts.is_empty() {
            self.known.push(Known { number: self.count, cell, value, unread_store });
            self.count += 1;
        }
    }
}

impl Emitter<'_, '_, '_> {
    /// Writes down which arrays are apart for this run of the nest, for the passes that follow.
    pub(super) fn declare_scopes(&mut self) {
        let (module, model) = (self.code.func.module, &self.tree.nest.model);
        let mut accesses = tree::accesses(&self.tree.nest.body);
        accesses.retain(|it| matches!(model.arrays[it.0.array].kind, ArrayKind::Memory { .. }));
        accesses.sort_by_key(|it| (it.0.array, !it.1));
        accesses.dedup_by_key(|it| it.0.array);
        let domain = MdOperand::Node(module.distinct_tuple([MdOperand::This, module.md_string("nest")]));
        let written = accesses.iter().filter(|it| it.1 && accesses.len() > 1);
        let scopes: Vec<(ArrayId, MdOperand)> =
            written.map(|it| (it.0.array, MdOperand::Node(module.distinct_tuple([MdOperand::This, domain])))).collect();
        for array in accesses.iter().map(|it| it.0.array) {
            let own = scopes.iter().find(|it| it.0 == array).map(|it| module.tuple([it.1]));
            let apart = scopes.iter().filter(|it| it.0 != array && !model.arrays[array].may_overlap.contains(&it.0));
            let apart: Vec<MdOperand> = apart.map(|it| it.1).collect();
            self.memory.scopes.insert(array, [own, (!apart.is_empty()).then(|| module.tuple(apart))]);
            if let Some(list) = own {
                let list = module.intern_constant(Type::METADATA, &Constant::Metadata(MdOperand::Node(list)));
                self.code.pinned(|func, at| {
                    func.before(at).intrinsic(Intrinsic::NoAliasScopeDecl, &[], Type::VOID, &[list])
                });
            }
        }
    }

    /// The pointer and the offset from it, if the address is affine.
    pub(super) fn place_of(&self, access: &Access) -> Option<(Value, Poly)> {
        match self.tree.nest.model.arrays[access.array].kind {
            ArrayKind::Memory { base, .. } if access.pointer.is_none() => {
                Some((self.invariants.get(base), access.offset.clone()))
            }
            _ => self.buffer_cell(access),
        }
    }

    fn address_of(&mut self, access: &Access) -> Value {
        match self.place_of(access) {
            Some((base, offset)) => self.address(base, &offset),
            None => self.scalar(access.pointer.as_deref().expect("an address that is not affine has an expression")),
        }
    }

    /// Loads a value of type `ty`, which may be a vector that starts at the cell.
    pub(super) fn load(&mut self, access: &Access, ty: Type) -> Value {
        let cell = self.cell(access, ty);
        if let Some(known) = self.memory.known.iter().find(|it| it.cell == cell) {
            return known.value;
        }
        let (address, align) = (self.address_of(access), self.align_of(access));
        let mut known = std::mem::take(&mut self.memory.known);
        known.iter_mut().for_each(|it| _ = it.unread_store.take_if(|_| self.may_overlap(&it.cell, &cell)));
        self.memory.known = known;
        let load = self.code.pinned(|func, at| func.before(at).load(ty, address, backedge_ir::Access::simple(align)));
        self.annotate(load, access, false);
        self.memory.remember(cell, load.into(), None);
        load.into()
    }

    pub(super) fn store(&mut self, access: &Access, value: Value) {
        let (cell, address, align) =
            (self.cell(access, self.code.func.ty(value)), self.address_of(access), self.align_of(access));
        let mut known = std::mem::take(&mut self.memory.known);
        if let Some(overwritten) = known.iter().find(|it| it.cell == cell).and_then(|it| it.unread_store) {
            self.code.func.remove(overwritten);
        }
        known.retain(|it| it.cell != cell && !self.may_overlap(&it.cell, &cell));
        self.memory.known = known;
        let store =
            self.code.pinned(|func, at| func.before(at).store(value, address, backedge_ir::Access::simple(align)));
        self.annotate(store, access, true);
        self.memory.remember(cell, value, Some(store));
    }

    fn cell(&self, access: &Access, ty: Type) -> Cell {
        let subscripts = match self.buffer_cell(access) {
            Some((_, offset)) => vec![self.in_lane(&offset)],
            None if access.is_affine() => access.subscripts.iter().map(|it| self.in_lane(it)).collect(),
            None => Vec::new(),
        };
        Cell { array: access.array, subscripts, ty }
    }

    fn may_overlap(&self, first: &Cell, second: &Cell) -> bool {
        let (module, model) = (self.code.func.module, &self.tree.nest.model);
        if first.array != second.array {
            return model.arrays[first.array].may_overlap.contains(&second.array);
        }
        let mut distances: Vec<Poly> = first.subscripts.iter().zip(&second.subscripts).map(|(a, b)| b - a).collect();
        let sizes = module.store_size(first.ty).zip(module.store_size(second.ty));
        let Some((bytes, (own_size, other_size))) = distances.pop().zip(sizes) else { return true };
        let meeting = [-&bytes + i128::from(own_size - 1), bytes + i128::from(other_size - 1)];
        let is_plainly_apart = distances.iter().filter_map(Poly::as_constant).any(|it| it != 0)
            || meeting.iter().filter_map(Poly::as_constant).any(|it| it < 0);
        !is_plainly_apart && model.may_hold(&distances, self.known.iter().chain(&meeting))
    }

    fn align_of(&self, access: &Access) -> Align {
        let (func, module) = (&*self.code.func, self.code.func.module);
        match func.op(access.origin).access() {
            Some(original) if self.layout(access.array).is_none() => original.align,
            _ => module.abi_align(access.ty),
        }
    }

    fn annotate(&mut self, inst: Inst, access: &Access, writes: bool) {
        if self.layout(access.array).is_some() {
            return;
        }
        let (func, [own, apart]) =
            (&mut *self.code.func, self.memory.scopes.get(&access.array).copied().unwrap_or_default());
        func.inherit_meaning(inst, access.origin);
        func.attach(inst, MdKind::Tbaa, self.tree.nest.model.arrays[access.array].type_tag);
        func.attach(inst, MdKind::NonTemporal, func.attached(access.origin, MdKind::NonTemporal));
        func.attach(inst, MdKind::AliasScope, own.filter(|_| writes));
        func.attach(inst, MdKind::NoAlias, apart);
        func.set_location(inst, func.location(access.origin));
    }
}
