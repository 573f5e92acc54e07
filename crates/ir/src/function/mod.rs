//! The body of a function, and how to read it. Only [`edit`] changes one.

mod edit;
mod names;
mod placement;
mod records;

use std::cell::{Cell, OnceCell};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use edit::assemble::{Assembler, NewInst, PhiError};
pub use edit::builder::Builder;
pub use edit::copy::{CodeCopy, CopyObstacle};
pub use edit::edges::{Edge, Route, Terminator};
pub use edit::inline::{InlineObstacle, InlinePlan, InlineTraits};
pub use edit::insts::ValueMap;
pub use edit::new_blocks::{NewBlock, NewLoop};
pub use names::Name;
pub use records::{Assignment, DebugLocation, DebugRecord, RecordId, RecordKind};

use crate::hints::HintTable;
use crate::instructions::call_traits::CallTraits;
use crate::{
    Attachment, AttachmentKind, Attachments, Attr, AttrSet, Block, CallSite, DomTree, Flags, FunctionHeader,
    FunctionType, Global, GlobalId, Identifier, Inst, LoopForest, Md, Module, Op, PrimaryMap, SecondaryMap, Type,
    Value, ValueKind,
};

/// What an instruction is.
#[derive(Clone)]
pub(crate) struct InstData {
    pub op: Op,
    pub flags: Flags,
    /// Unused room after the operands, which lets a phi or a switch grow in place.
    spare_operands: u8,
    /// The input gave no `align`, so the output gives none: the reader's data layout decides.
    pub implicit_align: bool,
    ty: Type,
    first_operand: u32,
    operand_count: u32,
    /// Operands of placed instructions that name this one, forwards included. Debug records do not count.
    uses: u32,
    /// Those of a call with a constant callee, once asked for. Whatever changes its site or callee must clear them.
    pub traits: Cell<CallTraits>,
}

impl InstData {
    pub fn call_site_mut(&mut self) -> Option<&mut CallSite> {
        self.traits.take();
        self.op.call_site_mut()
    }
}

/// Where an instruction sits.
#[derive(Clone, Copy, Default)]
struct Place {
    block: Option<Block>,
    previous: Option<Inst>,
    next: Option<Inst>,
}

/// What is said about an instruction.
#[derive(Clone, Copy, Default)]
pub(crate) struct Notes {
    pub location: Option<Md>,
    pub attachments: Attachments,
    name: Option<names::NameId>,
    /// The last of the debug records before the instruction, which form a ring.
    last_record: Option<RecordId>,
}

#[derive(Clone, Default)]
pub(crate) struct BlockData {
    first: Option<Inst>,
    last: Option<Inst>,
    previous: Option<Block>,
    next: Option<Block>,
    placed: bool,
    name: Option<names::NameId>,
    /// The label by which `blockaddress` knows the block.
    address_label: Option<Identifier>,
    pub successors: SmallVec<[edit::edges::Successor; 2]>,
    in_edges: SmallVec<[Edge; 2]>,
}

/// A function with its body.
///
/// Every placed block ends in a terminator at all times. Operands are always read with replacements applied.
#[derive(Clone)]
pub struct Function<'m> {
    pub module: &'m Module,
    pub id: GlobalId,
    /// The function's own metadata.
    pub own_attachments: Attachments,
    pub(crate) global: &'m Global,
    pub(crate) header: &'m FunctionHeader,
    /// The place of `global` among the module's revisions, while callers do not see it yet.
    pub(crate) unpublished: Option<u32>,
    /// The module's epoch when the traits of calls were last forgotten.
    pub(crate) epoch: u32,
    signature: &'m FunctionType,

    pub(crate) insts: PrimaryMap<Inst, InstData>,
    places: PrimaryMap<Inst, Place>,
    pub(crate) notes: PrimaryMap<Inst, Notes>,
    inst_count: usize,
    operand_pool: Vec<Cell<Value>>,
    pub(crate) blocks: PrimaryMap<Block, BlockData>,
    entry: Option<Block>,
    names: PrimaryMap<names::NameId, Name<'m>>,
    /// Whether an argument that the header leaves unnamed gets a name.
    names_arguments: bool,
    records: PrimaryMap<RecordId, records::RecordSlot>,
    /// For a phi that the input did not list in the order of its block's edges, that order.
    written_phi_orders: FxHashMap<Inst, SmallVec<[u32; 4]>>,
    pub(crate) hints: HintTable,

    /// The value that has replaced each instruction, and one more `None`, which stands for all other values.
    forwards: Vec<Cell<Option<Value>>>,
    /// The instructions that have been replaced since the last [`settle`](Self::settle).
    forwarded: Vec<Inst>,
    records_need_salvage: bool,
    pub(crate) version: u64,
    cfg_version: u64,
    /// The last version of the control flow that was seen to have no unreachable code.
    all_reached_at: Option<u64>,
    /// Boxed, since a cell among these fields would make the compiler read them all again after every store.
    shape: Box<Shape>,
}

/// The analyses of the control flow as it is now.
#[derive(Clone, Default)]
struct Shape {
    dominators: OnceCell<Arc<DomTree>>,
    loops: OnceCell<Arc<LoopForest>>,
}

impl<'m> Function<'m> {
    pub fn name(&self) -> std::borrow::Cow<'m, str> {
        self.module.identifier_text(self.module.global_name(self.id))
    }

    /// Its linkage and properties, with any changes that have not been published.
    pub fn global(&self) -> &'m Global {
        self.global
    }

    pub fn header(&self) -> &'m FunctionHeader {
        self.header
    }

    pub fn signature(&self) -> &'m FunctionType {
        self.signature
    }

    pub fn has_attr(&self, attr: Attr) -> bool {
        self.module.has_attr(self.header.attributes.function, attr)
    }

    pub fn argument_attributes(&self, position: usize) -> AttrSet {
        self.header.attributes.parameter(position)
    }

    /// Whether an argument is `initializes`. The first write through it must not then become a volatile or atomic one.
    pub fn promises_initialization(&self) -> bool {
        let mut positions = 0..self.signature.parameters.len();
        positions.any(|position| self.module.has_attr(self.argument_attributes(position), Attr::Initializes))
    }

    /// A number that every edit raises.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// A number that every edit of control flow raises.
    pub fn cfg_version(&self) -> u64 {
        self.cfg_version
    }

    /// The dominator tree, computed at most once between edits of control flow.
    ///
    /// The result is a snapshot that outlives such edits. Asking again after each one makes a pass quadratic.
    pub fn dominators(&self) -> Arc<DomTree> {
        self.shape.dominators.get_or_init(|| Arc::new(DomTree::compute(self))).clone()
    }

    /// The natural loops: a snapshot, like [`dominators`](Self::dominators).
    pub fn loops(&self) -> Arc<LoopForest> {
        self.shape.loops.get_or_init(|| Arc::new(LoopForest::compute(self, &self.dominators()))).clone()
    }

    /// One more than the highest instruction id so far, for sizing tables.
    pub fn inst_capacity(&self) -> usize {
        self.insts.len()
    }

    pub fn block_capacity(&self) -> usize {
        self.blocks.len()
    }

    /// How many instructions are placed.
    pub fn inst_count(&self) -> usize {
        self.inst_count
    }

    /// A table with an entry for each instruction so far. One that had to grow would do so entry by entry.
    pub fn inst_table<V: Clone + Default>(&self) -> SecondaryMap<Inst, V> {
        let mut table = SecondaryMap::new();
        table.resize(self.inst_capacity());
        table
    }

    pub fn block_table<V: Clone + Default>(&self) -> SecondaryMap<Block, V> {
        let mut table = SecondaryMap::new();
        table.resize(self.block_capacity());
        table
    }

    #[inline]
    pub fn op(&self, inst: Inst) -> Op {
        self.insts[inst].op
    }

    /// The instruction that computes a value, with its operation.
    #[inline]
    pub fn definition(&self, value: Value) -> Option<(Inst, Op)> {
        value.as_inst().map(|inst| (inst, self.op(inst)))
    }

    #[inline]
    pub fn flags(&self, inst: Inst) -> Flags {
        self.insts[inst].flags
    }

    /// Whether the input left this instruction's alignment to the data layout.
    pub fn has_implicit_align(&self, inst: Inst) -> bool {
        self.insts[inst].implicit_align
    }

    #[inline]
    pub fn ty(&self, value: impl Into<Value>) -> Type {
        let value = value.into();
        match value.kind() {
            ValueKind::Inst(inst) => self.insts[inst].ty,
            ValueKind::Argument(position) => self.signature.parameters[position],
            ValueKind::Constant => self.module.constant_type(value),
        }
    }

    #[inline]
    pub fn operand_count(&self, inst: Inst) -> usize {
        self.insts[inst].operand_count as usize
    }

    #[inline(always)]
    pub fn operand(&self, inst: Inst, position: usize) -> Value {
        self.current(&self.stored_operands(inst)[position])
    }

    #[inline]
    pub fn operands(&self, inst: Inst) -> impl ExactSizeIterator<Item = Value> + DoubleEndedIterator + Clone {
        self.stored_operands(inst).iter().map(|stored| self.current(stored))
    }

    /// The first `N` operands.
    #[inline(always)]
    pub fn operand_array<const N: usize>(&self, inst: Inst) -> [Value; N] {
        let stored = &self.stored_operands(inst)[..N];
        std::array::from_fn(|position| self.current(&stored[position]))
    }

    /// A copy of the operands, to keep across edits.
    #[inline]
    pub fn operand_list(&self, inst: Inst) -> SmallVec<[Value; 4]> {
        match self.stored_operands(inst) {
            [a] => SmallVec::from_buf_and_len([self.current(a); 4], 1),
            [a, b] => SmallVec::from_buf_and_len([self.current(a), self.current(b), a.get(), a.get()], 2),
            [a, b, c] => SmallVec::from_buf_and_len([self.current(a), self.current(b), self.current(c), a.get()], 3),
            _ => self.operands(inst).collect(),
        }
    }

    /// How many operands name this instruction. Debug records do not count.
    #[inline]
    pub fn use_count(&self, inst: Inst) -> usize {
        self.insts[inst].uses as usize
    }

    /// What stands for `value` now. Needed only for a value that a pass has kept across a replacement.
    #[inline(always)]
    pub fn resolve(&self, value: Value) -> Value {
        if self.forward(value).get().is_some() { self.follow_forwards(value) } else { value }
    }

    /// It takes no branch on the kind of value, which the processor could not predict.
    #[inline(always)]
    fn forward(&self, value: Value) -> &Cell<Option<Value>> {
        &self.forwards[value.inst_index_or_more().min(self.forwards.len().wrapping_sub(1))]
    }

    #[cold]
    #[inline(never)]
    fn follow_forwards(&self, mut value: Value) -> Value {
        while let Some(next) = self.forward(value).get() {
            // Halving the path keeps long chains of replacements cheap.
            let further = self.forward(next).get().unwrap_or(next);
            self.forward(value).set(Some(further));
            value = further;
        }
        value
    }

    #[inline(always)]
    fn current(&self, stored: &Cell<Value>) -> Value {
        if self.forward(stored.get()).get().is_some() {
            stored.set(self.follow_forwards(stored.get()));
        }
        stored.get()
    }

    #[inline]
    fn stored_operands(&self, inst: Inst) -> &[Cell<Value>] {
        let data = &self.insts[inst];
        &self.operand_pool[data.first_operand as usize..][..data.operand_count as usize]
    }

    /// The `!dbg` location.
    #[inline]
    pub fn location(&self, inst: Inst) -> Option<Md> {
        self.notes[inst].location
    }

    #[inline]
    pub fn attachments(&self, inst: Inst) -> &'m [Attachment] {
        self.module.attachments(self.notes[inst].attachments)
    }

    #[inline]
    pub fn attached(&self, inst: Inst, kind: impl Into<AttachmentKind>) -> Option<Md> {
        self.module.attached(self.notes[inst].attachments, kind)
    }

    /// The order in which to list a phi's operands, if the input had one of its own.
    pub fn written_phi_order(&self, phi: Inst) -> Option<&[u32]> {
        self.written_phi_orders.get(&phi).map(|order| &order[..]).filter(|order| order.len() == self.operand_count(phi))
    }

    /// The label by which some `blockaddress` names this block. Such a block is never deleted or merged away.
    pub fn address_label(&self, block: Block) -> Option<Identifier> {
        self.blocks[block].address_label
    }

    pub fn is_address_taken(&self, block: Block) -> bool {
        self.address_label(block).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instructions_stay_small() {
        assert_eq!(size_of::<Option<Value>>(), 4);
        assert_eq!(size_of::<InstData>(), 32);
        assert_eq!(size_of::<Place>(), 12);
        assert_eq!(size_of::<Notes>(), 16);
    }
}
