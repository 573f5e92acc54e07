//! Building a function in the order of its text, where values and blocks are used before they are defined.

use std::cell::Cell;

use smallvec::SmallVec;

use super::edges::Successor;
use crate::function::{BlockData, Name};
use crate::hints::HintTable;
use crate::{
    Attachments, Block, DebugRecord, Edge, Flags, Function, GlobalId, Identifier, Inst, Md, Module, Op, PrimaryMap,
    SecondaryMap, Type, Value,
};

/// An instruction as it was written.
pub struct NewInst<'a, 'm> {
    pub op: Op,
    pub flags: Flags,
    pub implicit_align: bool,
    pub ty: Type,
    pub operands: &'a [Value],
    /// A terminator's successors, or the block that goes with each operand of a phi.
    pub blocks: &'a [Block],
    pub name: Option<&'m [u8]>,
    pub location: Option<Md>,
    pub attachments: Attachments,
}

/// A phi whose entries are not exactly the edges into its block.
#[derive(Debug)]
pub struct PhiError {
    pub phi: Inst,
    pub message: &'static str,
}

pub struct Assembler<'m> {
    func: Function<'m>,
    current: Option<Block>,
    pending_records: Vec<DebugRecord>,
    /// Each phi, with the start of its blocks in `phi_blocks`.
    phis: Vec<(Inst, usize)>,
    phi_blocks: Vec<Block>,
}

impl<'m> Assembler<'m> {
    /// Starts the body of a defined function, with room for about `size` instructions.
    pub fn new(module: &'m Module, id: GlobalId, size: usize) -> Self {
        let global = module.global(id);
        let mut forwards = Vec::with_capacity(size + 1);
        forwards.push(Cell::new(None));
        let func = Function {
            module,
            id,
            own_attachments: global.attachments,
            global,
            unpublished: None,
            epoch: module.epoch(),
            header: global.header().expect("a function"),
            signature: module.signature(global.value_type),
            insts: PrimaryMap::with_capacity(size),
            places: PrimaryMap::with_capacity(size),
            notes: PrimaryMap::with_capacity(size),
            inst_count: 0,
            operand_pool: Vec::with_capacity(2 * size),
            blocks: PrimaryMap::with_capacity(size / 5 + 2),
            entry: None,
            names: PrimaryMap::new(),
            names_arguments: false,
            records: PrimaryMap::new(),
            written_phi_orders: Default::default(),
            hints: HintTable::default(),
            forwards,
            forwarded: Vec::with_capacity(size / 2),
            records_need_salvage: false,
            version: 0,
            cfg_version: 0,
            all_reached_at: None,
            shape: Box::default(),
        };
        Self { func, current: None, pending_records: Vec::new(), phis: Vec::new(), phi_blocks: Vec::new() }
    }

    /// What has been built so far. Only types, and whether something is placed, may be asked of it.
    #[inline]
    pub fn function(&self) -> &Function<'m> {
        &self.func
    }

    /// An id for a value of this type that will be [appended](Self::append) later.
    #[inline]
    pub fn reserve_inst(&mut self, ty: Type) -> Inst {
        self.func.allocate_inst(Op::Unreachable, Flags::empty(), ty)
    }

    pub fn reserve_block(&mut self) -> Block {
        self.func.blocks.push(BlockData::default())
    }

    pub fn start_block(&mut self, block: Block, name: Option<&'m [u8]>) {
        self.func.link_block(block, self.current.replace(block));
        self.func.blocks[block].name = name.map(|stem| self.func.names.push(Name { stem, suffix: None }));
    }

    pub fn mark_address_taken(&mut self, block: Block, label: Identifier) {
        self.func.blocks[block].address_label = Some(label);
    }

    /// Adds a record before the next instruction that can have one.
    pub fn add_record(&mut self, record: DebugRecord) {
        self.pending_records.push(record);
    }

    /// Adds an instruction at the end of the current block, under the id that was reserved for it, if one was.
    #[inline]
    pub fn append(&mut self, reserved: Option<Inst>, new: &NewInst<'_, 'm>) -> Inst {
        let (func, block) = (&mut self.func, self.current.expect("a block has been started"));
        let inst = reserved.unwrap_or_else(|| func.allocate_inst(new.op, new.flags, new.ty));
        let data = &mut func.insts[inst];
        (data.op, data.flags, data.implicit_align) = (new.op, new.flags, new.implicit_align);
        // Nothing has been replaced yet, so the operands stand as they are.
        (data.first_operand, data.operand_count) = (func.operand_pool.len() as u32, new.operands.len() as u32);
        for &operand in new.operands {
            func.retain(operand);
            func.operand_pool.push(Cell::new(operand));
        }
        func.link_inst(inst, block, None);
        let notes = &mut func.notes[inst];
        (notes.location, notes.attachments) = (new.location, new.attachments);
        notes.name = new.name.map(|stem| func.names.push(Name { stem, suffix: None }));
        if matches!(new.op, Op::Phi) {
            self.phis.push((inst, self.phi_blocks.len()));
            self.phi_blocks.extend(new.blocks);
            return inst;
        }
        for (index, &to) in new.blocks.iter().enumerate() {
            let slot = func.blocks[to].in_edges.len() as u32;
            func.blocks[to].in_edges.push(Edge::new(block, index));
            func.blocks[block].successors.push(Successor { to, slot, tag: None, weight: None });
        }
        if !self.pending_records.is_empty() && (new.op.is_terminator() || !new.op.is_exception_pad()) {
            for record in self.pending_records.drain(..) {
                func.insert_record(inst, record);
            }
        }
        inst
    }

    /// Puts each phi's operands in the order of its block's edges. Everything reserved must have been placed.
    pub fn finish(mut self) -> Result<Function<'m>, PhiError> {
        // Edges from one block are neighbours among the in-edges, so one cursor for each predecessor finds them all.
        let mut next_slot: SecondaryMap<Block, u32> = SecondaryMap::new();
        for &(phi, start) in &self.phis {
            let func = &mut self.func;
            let written = &self.phi_blocks[start..][..func.operand_count(phi)];
            let edges = func.in_edges(func.block_of(phi));
            if written.len() != edges.len() {
                return Err(PhiError { phi, message: "a phi needs exactly one entry for each edge into its block" });
            }
            if written.iter().zip(edges).all(|(&block, edge)| block == edge.from) {
                continue;
            }
            for (slot, edge) in edges.iter().enumerate().rev() {
                next_slot[edge.from] = slot as u32;
            }
            let mut order: SmallVec<[u32; 4]> = SmallVec::with_capacity(written.len());
            for &block in written {
                if edges.get(next_slot[block] as usize).is_none_or(|edge| edge.from != block) {
                    return Err(PhiError { phi, message: "the blocks of this phi are not its block's predecessors" });
                }
                order.push(next_slot[block]);
                next_slot[block] += 1;
            }
            let first = func.insts[phi].first_operand as usize;
            for (value, &slot) in func.operand_list(phi).into_iter().zip(&order) {
                func.operand_pool[first + slot as usize].set(value);
            }
            func.written_phi_orders.insert(phi, order);
        }
        Ok(self.func)
    }
}
