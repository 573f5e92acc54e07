//! Debug records: where source variables live. They sit between instructions and are invisible to passes.
//!
//! Calls of `llvm.dbg.*` are read as records too, and written back as calls.

use smallvec::SmallVec;

use crate::{CallSite, Function, Inst, Md, Value, ValueMap};

id! {
    pub struct RecordId;
}

keywords! {
    pub enum RecordKind {
        Value = b"value",
        Declare = b"declare",
        DeclareValue = b"declare_value",
        Assign = b"assign",
        Label = b"label",
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum DebugLocation {
    Value(Value),
    /// A `!DIArgList`.
    List(SmallVec<[Value; 4]>),
    /// An empty node, which says that there is none.
    Node(Md),
}

impl DebugLocation {
    pub fn values(&self) -> &[Value] {
        match self {
            Self::Value(value) => std::slice::from_ref(value),
            Self::List(values) => values,
            Self::Node(_) => &[],
        }
    }

    pub(crate) fn values_mut(&mut self) -> &mut [Value] {
        match self {
            Self::Value(value) => std::slice::from_mut(value),
            Self::List(values) => values,
            Self::Node(_) => &mut [],
        }
    }
}

/// The extra operands of a `dbg_assign`.
#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    pub id: Md,
    pub address: DebugLocation,
    pub address_expression: Md,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DebugRecord {
    pub kind: RecordKind,
    /// The variable, or the label.
    pub variable: Md,
    /// For a label, these two repeat `variable` and mean nothing.
    pub location: DebugLocation,
    pub expression: Md,
    pub assignment: Option<Box<Assignment>>,
    /// The `DILocation`.
    pub source: Md,
    /// Set if the input wrote this as a call of an intrinsic.
    pub call: Option<CallSite>,
}

impl DebugRecord {
    pub(super) fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let address = self.assignment.iter_mut().flat_map(|assignment| assignment.address.values_mut());
        self.location.values_mut().iter_mut().chain(address)
    }
}

#[derive(Clone)]
pub(super) struct RecordSlot {
    /// `None` once removed.
    record: Option<DebugRecord>,
    next: RecordId,
}

impl Function<'_> {
    #[inline]
    pub fn has_records(&self) -> bool {
        !self.records.is_empty()
    }

    /// The records just before an instruction, in order. Their values are current only after [`settle`](Self::settle).
    pub fn records_before(&self, inst: Inst) -> impl Iterator<Item = (RecordId, &DebugRecord)> {
        let last = self.notes[inst].last_record;
        let first = last.map(|last| self.records[last].next);
        std::iter::successors(first, move |&id| (Some(id) != last).then(|| self.records[id].next))
            .filter_map(|id| Some((id, self.records[id].record.as_ref()?)))
    }

    /// All records of the function, in no useful order.
    pub fn all_records(&self) -> impl Iterator<Item = (RecordId, &DebugRecord)> {
        self.records.iter().filter_map(|(id, slot)| Some((id, slot.record.as_ref()?)))
    }

    /// Adds a record just before `at`, which is not a phi or an exception pad.
    pub fn insert_record(&mut self, at: Inst, record: DebugRecord) -> RecordId {
        let id = self.records.push(RecordSlot { record: Some(record), next: self.records.next_key() });
        self.notes[at].last_record = self.join_rings(self.notes[at].last_record, Some(id));
        id
    }

    /// Adds a record before `at` and before the records that it has.
    pub fn insert_record_first(&mut self, at: Inst, record: DebugRecord) -> RecordId {
        let id = self.records.push(RecordSlot { record: Some(record), next: self.records.next_key() });
        self.notes[at].last_record = self.join_rings(Some(id), self.notes[at].last_record);
        id
    }

    pub fn record(&self, id: RecordId) -> Option<&DebugRecord> {
        self.records[id].record.as_ref()
    }

    /// Replaces a record where it stands, or removes it.
    pub fn set_record(&mut self, id: RecordId, record: Option<DebugRecord>) {
        self.records[id].record = record;
        self.records_need_salvage = true;
    }

    /// Copies the records before `original` to before `at`, with their values mapped.
    pub fn duplicate_records(&mut self, original: Inst, at: Inst, map: &ValueMap) {
        if self.notes[original].last_record.is_none() {
            return;
        }
        let copies: Vec<DebugRecord> = self.records_before(original).map(|(_, record)| record.clone()).collect();
        for mut record in copies {
            self.mend_record(&mut record);
            record.values_mut().for_each(|value| *value = map.get(*value));
            self.insert_record(at, record);
        }
    }

    /// Moves the records before `from` to before `to`, ahead of those that it has.
    #[inline]
    pub fn hand_over_records(&mut self, from: Inst, to: Inst) {
        if self.has_records()
            && let Some(moving) = self.notes[from].last_record.take()
        {
            self.notes[to].last_record = self.join_rings(Some(moving), self.notes[to].last_record);
        }
    }

    pub fn drop_records(&mut self, inst: Inst) {
        let Some(last) = self.notes[inst].last_record.take() else { return };
        let mut id = last;
        loop {
            self.records[id].record = None;
            id = self.records[id].next;
            if id == last {
                break;
            }
        }
    }

    /// Joins two rings, each given by its last record.
    fn join_rings(&mut self, earlier: Option<RecordId>, later: Option<RecordId>) -> Option<RecordId> {
        if let (Some(earlier), Some(later)) = (earlier, later) {
            let first = self.records[earlier].next;
            self.records[earlier].next = std::mem::replace(&mut self.records[later].next, first);
        }
        later.or(earlier)
    }

    pub(super) fn map_records(&mut self, map: impl Fn(Value) -> Value) {
        for record in self.records.values_mut().filter_map(|slot| slot.record.as_mut()) {
            record.values_mut().for_each(|value| *value = map(*value));
        }
    }

    pub(super) fn mend_records(&mut self) {
        let mut records = std::mem::take(&mut self.records);
        for record in records.values_mut().filter_map(|slot| slot.record.as_mut()) {
            self.mend_record(record);
        }
        self.records = records;
    }

    /// Applies replacements. A value that is gone is computed from its operands if DWARF can, or else becomes undef.
    fn mend_record(&self, record: &mut DebugRecord) {
        let removed = |value: Value| value.as_inst().filter(|&inst| !self.has_inst(inst));
        record.values_mut().for_each(|value| *value = self.resolve(*value));
        while let DebugLocation::Value(value) = &mut record.location
            && let Some(inst) = removed(*value)
            && let Some((operand, expression)) = self.salvage(inst, record.expression, record.kind)
        {
            (*value, record.expression) = (operand, expression);
        }
        for value in record.values_mut().filter(|value| removed(**value).is_some()) {
            *value = self.module.poison(self.ty(*value));
        }
    }
}
