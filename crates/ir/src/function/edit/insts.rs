//! Adding, changing and removing instructions other than terminators. To move or merge one, see [`crate::facts`].

use std::cell::Cell;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::function::{InstData, Notes, Place};
use crate::{
    Align, AttachmentKind, Attr, AttrValue, Attribute, Block, Flags, Function, Inst, Md, MdKind, Op, Type, Value,
};

/// What stands for each instruction in a copy of some code. A value with no entry stands for itself.
#[derive(Clone, Default)]
pub struct ValueMap(FxHashMap<Inst, Value>);

impl ValueMap {
    pub fn insert(&mut self, original: Inst, copy: impl Into<Value>) {
        self.0.insert(original, copy.into());
    }

    pub fn get(&self, value: impl Into<Value>) -> Value {
        let value = value.into();
        value.as_inst().and_then(|inst| self.0.get(&inst).copied()).unwrap_or(value)
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}

impl Function<'_> {
    /// Adds an instruction before `at`, with the same source location. [`before`](Self::before) is more convenient.
    pub fn insert(&mut self, at: Inst, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Inst {
        debug_assert!(!op.is_terminator() && op != Op::Phi);
        let inst = self.allocate_inst(op, flags, ty);
        self.set_all_operands(inst, operands);
        self.notes[inst].location = self.location(at);
        self.link_inst(inst, self.block_of(at), Some(at));
        inst
    }

    /// Adds a phi, first in its block, with a value for each of the block's [`in_edges`](Self::in_edges).
    pub fn insert_phi(&mut self, block: Block, ty: Type, values: &[Value]) -> Inst {
        debug_assert_eq!(values.len(), self.in_edges(block).len());
        let phi = self.allocate_inst(Op::Phi, Flags::empty(), ty);
        self.set_all_operands(phi, values);
        self.link_inst(phi, block, Some(self.first_inst(block)));
        phi
    }

    /// Adds a phi that has `value` on every edge, to be filled in with [`fill_phi`](Self::fill_phi).
    pub fn insert_uniform_phi(&mut self, block: Block, value: Value) -> Inst {
        let values: SmallVec<[Value; 8]> = SmallVec::from_elem(value, self.in_edges(block).len());
        self.insert_phi(block, self.ty(value), &values)
    }

    pub(crate) fn copy_notes(&mut self, original: Inst, copy: Inst) {
        self.insts[copy].implicit_align = self.insts[original].implicit_align;
        self.notes[copy].location = self.notes[original].location;
        self.notes[copy].attachments = self.notes[original].attachments;
        self.name_after(copy, original, "");
    }

    /// Only the table of facts may call this, and weakens what it must.
    pub(crate) fn store_operand(&mut self, inst: Inst, position: usize, value: Value) {
        let (old, value) = (self.operand(inst, position), self.resolve(value));
        self.release(old);
        self.retain(value);
        self.operand_pool[self.insts[inst].first_operand as usize + position].set(value);
        self.insts[inst].traits.take();
        self.version += 1;
    }

    /// Makes all users of `inst` use `value`, in constant time, and removes `inst`.
    ///
    /// `value` must be poison only where `inst` is. If it is another instruction that merely computes the same thing,
    /// its facts may be stronger: use [`merge_into`](Self::merge_into) or [`reuse_for`](Self::reuse_for).
    pub fn replace(&mut self, inst: Inst, value: impl Into<Value>) {
        self.replace_uses(inst, value);
        self.remove(inst);
    }

    /// Like [`replace`](Self::replace), but `inst` stays, for its effects. It cannot be used again in this pass.
    pub fn replace_uses(&mut self, inst: Inst, value: impl Into<Value>) {
        let mut value = self.resolve(value.into());
        debug_assert_eq!(self.ty(inst), self.ty(value));
        if self.forward(inst.into()).get().is_some() {
            return;
        }
        if value == inst {
            // Only code that never runs can be defined by itself.
            value = self.module.poison(self.ty(inst));
        }
        let uses = std::mem::take(&mut self.insts[inst].uses);
        if let Some(replacement) = value.as_inst() {
            self.insts[replacement].uses += uses;
        }
        self.forward(inst.into()).set(Some(value));
        self.forwarded.push(inst);
        self.version += 1;
    }

    /// Removes an instruction that nothing uses.
    pub fn remove(&mut self, inst: Inst) {
        debug_assert_eq!(self.use_count(inst), 0, "{:?} is still used", self.op(inst));
        let next = self.next(inst).expect("a terminator is replaced, not removed");
        self.hand_over_records(inst, next);
        self.release_operands(inst);
        self.unlink_inst(inst);
    }

    /// Removes instructions that only use each other, such as a dead cycle of phis.
    pub fn remove_all(&mut self, insts: &[Inst]) {
        for &inst in insts {
            self.hand_over_records(inst, self.next(inst).expect("a terminator is replaced, not removed"));
            self.release_operands(inst);
            self.unlink_inst(inst);
        }
        debug_assert!(insts.iter().all(|&inst| self.use_count(inst) == 0));
    }

    /// If the value is a dead instruction, removes it, and then whatever that leaves dead.
    pub fn remove_if_dead(&mut self, value: impl Into<Value>) {
        let mut pending: SmallVec<[Inst; 8]> = value.into().as_inst().into_iter().collect();
        while let Some(inst) = pending.pop() {
            if self.has_inst(inst) && self.is_dead(inst) {
                pending.extend(self.operands(inst).filter_map(Value::as_inst));
                self.remove(inst);
            }
        }
    }

    pub fn set_location(&mut self, inst: Inst, location: Option<Md>) {
        self.notes[inst].location = location;
    }

    /// Sets or removes one attachment. A fact that is set must have been proved. Loop hints and branch weights are
    /// data of edges, and are not set here.
    pub fn attach(&mut self, inst: Inst, kind: impl Into<AttachmentKind>, node: Option<Md>) {
        let kind = kind.into();
        assert_ne!(kind, MdKind::Loop.into(), "hints are data of edges");
        self.set_attachment(inst, kind, node);
    }

    pub(crate) fn set_attachment(&mut self, inst: Inst, kind: impl Into<AttachmentKind>, node: Option<Md>) {
        let attachments = &mut self.notes[inst].attachments;
        let old = std::mem::replace(attachments, self.module.with_attachment(*attachments, kind, node));
        self.version += u64::from(old != *attachments);
    }

    /// Adds flags that have been proved to hold wherever the instruction runs.
    pub fn add_proved_flags(&mut self, inst: Inst, flags: Flags) {
        self.version += u64::from(!self.flags(inst).contains(flags));
        self.insts[inst].flags |= flags;
    }

    /// Sets the alignment of an access, which must have been proved, or of an `alloca`.
    pub fn set_align(&mut self, inst: Inst, new: Align) {
        let data = &mut self.insts[inst];
        match &mut data.op {
            Op::Alloca { align, .. } => *align = new,
            op => op.access_mut().expect("an access to memory").align = new,
        }
        data.implicit_align = false;
        self.version += 1;
    }

    /// Gives the first arguments of a new call their `align` attributes, which must have been proved.
    pub fn set_argument_aligns(&mut self, call: Inst, aligns: &[Option<Align>]) {
        let (module, site) = (self.module, self.insts[call].call_site_mut().expect("a call"));
        let mut data = module.call_site(*site).clone();
        for (set, align) in data.attributes.parameters.iter_mut().zip(aligns) {
            let attribute = align.map(|align| Attribute::Known(Attr::Align, AttrValue::Int(align.bytes())));
            *set = module.intern_attributes(attribute.as_slice());
        }
        *site = module.intern_call_site(&data);
    }

    /// Marks a call that has been proved to leave this function's stack alone.
    pub fn mark_tail_call(&mut self, call: Inst) {
        let (module, site) = (self.module, self.insts[call].call_site_mut().expect("a call"));
        *site = module
            .intern_call_site(&crate::CallSiteData { tail: Some(crate::Tail::May), ..module.call_site(*site).clone() });
        self.version += 1;
    }

    /// Makes all users of each argument use its replacement, if it has one. That must equal it wherever they run.
    pub fn replace_arguments(&mut self, replacements: &[Option<Value>]) {
        let replacement = |value: Value| match value.kind() {
            crate::ValueKind::Argument(position) => replacements[position],
            _ => None,
        };
        for inst in self.all_insts().collect::<Vec<_>>() {
            for position in 0..self.operand_count(inst) {
                if let Some(new) = replacement(self.operand(inst, position)) {
                    self.store_operand(inst, position, new);
                }
            }
        }
        self.map_records(|value| replacement(value).unwrap_or(value));
    }

    /// Ends a batch of edits: lets replaced instructions be used again, mends debug records, and checks hints against the
    /// loops. The pipeline calls this after every pass.
    pub fn settle(&mut self) {
        self.release_replaced();
        self.reconcile_hints();
    }

    /// The part of [`settle`](Self::settle) that concerns values.
    pub fn release_replaced(&mut self) {
        // What has been removed keeps its forward, and its users are mended as they are read.
        if self.forwarded.iter().any(|&inst| self.has_inst(inst)) {
            self.operand_pool.iter().for_each(|stored| _ = self.current(stored));
        }
        if std::mem::take(&mut self.records_need_salvage) || !self.forwarded.is_empty() {
            self.mend_records();
        }
        while let Some(inst) = self.forwarded.pop() {
            if self.has_inst(inst) {
                self.forward(inst.into()).set(None);
            }
        }
    }

    #[inline]
    pub(super) fn allocate_inst(&mut self, op: Op, flags: Flags, ty: Type) -> Inst {
        self.places.push(Place::default());
        self.forwards.push(Cell::new(None));
        self.notes.push(Notes::default());
        self.insts.push(InstData {
            op,
            flags,
            spare_operands: 0,
            implicit_align: false,
            ty,
            first_operand: 0,
            operand_count: 0,
            uses: 0,
            traits: Cell::default(),
        })
    }

    /// Gives new operands to an instruction that holds none.
    #[inline]
    pub(super) fn set_all_operands(&mut self, inst: Inst, operands: &[Value]) {
        let data = &mut self.insts[inst];
        (data.first_operand, data.operand_count) = (self.operand_pool.len() as u32, operands.len() as u32);
        (data.spare_operands, data.traits) = (0, Cell::default());
        for &operand in operands {
            let operand = self.resolve(operand);
            self.retain(operand);
            self.operand_pool.push(Cell::new(operand));
        }
    }

    pub(super) fn push_operand(&mut self, inst: Inst, value: Value) {
        let value = self.resolve(value);
        self.retain(value);
        let data = &mut self.insts[inst];
        let (first, count) = (data.first_operand as usize, data.operand_count as usize);
        // The room is a power of two when `spare_operands` is at its maximum, so that long lists grow by doubling.
        if data.spare_operands == u8::MAX && count.is_power_of_two() {
            data.spare_operands = 0;
        }
        match data.spare_operands {
            0 => {
                let room = (count + 1).next_power_of_two().max(4);
                data.first_operand = self.operand_pool.len() as u32;
                data.spare_operands = if room > 128 { u8::MAX } else { (room - count - 1) as u8 };
                self.operand_pool.extend_from_within(first..first + count);
                self.operand_pool.resize(data.first_operand as usize + room, Cell::new(value));
            }
            u8::MAX => {}
            _ => data.spare_operands -= 1,
        }
        self.operand_pool[data.first_operand as usize + count].set(value);
        data.operand_count += 1;
    }

    pub(super) fn swap_remove_operand(&mut self, inst: Inst, position: usize) {
        self.release(self.operand(inst, position));
        let data = &mut self.insts[inst];
        data.operand_count -= 1;
        if data.spare_operands < u8::MAX - 1 {
            data.spare_operands += 1;
        } else if data.operand_count.is_power_of_two() {
            // This count would pass for a full list, and the next push would copy it.
            data.spare_operands = (data.operand_count / 2).min(u32::from(u8::MAX - 1)) as u8;
        }
        let first = data.first_operand as usize;
        self.operand_pool[first + position].set(self.operand_pool[first + data.operand_count as usize].get());
    }

    /// Stops the operands from counting as uses. They can still be read, to salvage debug records.
    pub(super) fn release_operands(&mut self, inst: Inst) {
        let InstData { first_operand, operand_count, .. } = self.insts[inst];
        for position in first_operand..first_operand + operand_count {
            self.release(self.current(&self.operand_pool[position as usize]));
        }
        self.records_need_salvage = true;
    }

    #[inline]
    pub(super) fn retain(&mut self, value: Value) {
        if let Some(inst) = value.as_inst() {
            self.insts[inst].uses += 1;
        }
    }

    #[inline]
    fn release(&mut self, value: Value) {
        if let Some(inst) = value.as_inst() {
            self.insts[inst].uses -= 1;
        }
    }

    /// Moves an instruction as it is. Only the table of facts may call this, having weakened what it must.
    pub(crate) fn relocate(&mut self, inst: Inst, at: Inst) {
        if inst != at {
            self.hand_over_records(inst, self.next(inst).expect("a terminator cannot move"));
            self.unlink_inst(inst);
            self.link_inst(inst, self.block_of(at), Some(at));
        }
    }
}
