//! What each value and block of a function is called in the output.

use backedge_ir::{Block, EntityRef, Function, Name, Type, Value, ValueKind};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::spelling::{push_name, push_number, push_prefix};

/// LLVM cuts longer names short, and then finds that they clash.
const MAX_NAME_BYTES: usize = 1000;

/// A name up to this long is copied by one move of this size, and not by a call.
const SHORT_BYTES: usize = 16;

/// A snapshot. Names from the input are kept, derived names are made unique, and all else is numbered in order.
pub struct LocalNames {
    text: Vec<u8>,
    /// Ranges of `text`: for the arguments, then the instructions, then the blocks.
    ranges: Vec<(u32, u32)>,
    first_inst: usize,
    first_block: usize,
}

impl LocalNames {
    pub fn new(func: &Function) -> Self {
        let first_inst = func.signature().parameters.len();
        let first_block = first_inst + func.inst_capacity();
        let ranges = vec![(0, 0); first_block + func.block_capacity()];
        let mut names =
            Self { text: Vec::with_capacity(6 * func.inst_count() + 4 * SHORT_BYTES), ranges, first_inst, first_block };
        let (mut next_number, mut named) = (0u32, Vec::with_capacity(16));
        let mut add = |slot: usize, name| match name {
            Some(name) => named.push((slot, name)),
            None => {
                names.set(slot, |text| push_number(text, next_number));
                next_number += 1;
            }
        };
        (0..first_inst).for_each(|position| add(position, func.value_name(Value::argument(position))));
        for block in func.blocks() {
            add(first_block + block.index(), func.block_name(block));
            for inst in func.insts(block).filter(|&inst| func.ty(inst) != Type::VOID) {
                add(first_inst + inst.index(), func.value_name(inst));
            }
        }
        names.add_named(&named);
        names.text.extend([0; SHORT_BYTES]);
        names
    }

    fn add_named(&mut self, named: &[(usize, Name)]) {
        let originals = named.iter().filter(|(_, name)| name.suffix.is_none());
        originals.clone().for_each(|&(slot, name)| self.set(slot, |text| push_name(text, name.stem)));
        if originals.clone().count() == named.len() {
            return;
        }
        let mut stems = FxHashSet::with_capacity_and_hasher(named.len(), Default::default());
        stems.extend(originals.map(|(_, name)| name.stem));
        // For each derived name in use, how many numbers have been tried after it.
        let mut derived: FxHashMap<Vec<u8>, u32> = FxHashMap::default();
        for &(slot, name) in named {
            let Some(suffix) = name.suffix else { continue };
            let base = [&name.stem[..name.stem.len().min(MAX_NAME_BYTES)], suffix.as_bytes()].concat();
            let (mut candidate, mut tried) = (base.clone(), derived.get(&base).copied().unwrap_or(0));
            while stems.contains(&candidate[..]) || derived.contains_key(&candidate) {
                tried += 1;
                candidate.truncate(base.len());
                candidate.push(b'.');
                candidate.extend(itoa::Buffer::new().format(tried).as_bytes());
            }
            self.set(slot, |text| push_name(text, &candidate));
            if tried > 0 {
                derived.insert(candidate, 0);
            }
            derived.insert(base, tried);
        }
    }

    #[inline]
    fn set(&mut self, slot: usize, write: impl FnOnce(&mut Vec<u8>)) {
        let start = self.text.len() as u32;
        self.text.push(b'%');
        write(&mut self.text);
        self.ranges[slot] = (start, self.text.len() as u32);
    }

    #[inline]
    fn get(&self, slot: usize) -> &[u8] {
        let (start, end) = self.ranges[slot];
        &self.text[start as usize..end as usize]
    }

    #[inline(always)]
    fn push(&self, slot: usize, out: &mut Vec<u8>) {
        let (start, end) = self.ranges[slot];
        let (text, length) = (&self.text[start as usize..], (end - start) as usize);
        match text.first_chunk::<SHORT_BYTES>() {
            Some(padded) if length <= SHORT_BYTES => push_prefix(out, padded, length),
            _ => out.extend_from_slice(&text[..length]),
        }
    }

    #[inline]
    fn slot(&self, local: Value) -> usize {
        match local.kind() {
            ValueKind::Inst(inst) => self.first_inst + inst.index(),
            ValueKind::Argument(position) => position,
            ValueKind::Constant => unreachable!("a constant has no name"),
        }
    }

    /// Appends the name of an argument or an instruction, with its `%`.
    #[inline]
    pub(super) fn push_value(&self, local: Value, out: &mut Vec<u8>) {
        self.push(self.slot(local), out);
    }

    #[inline]
    pub(super) fn push_block(&self, block: Block, out: &mut Vec<u8>) {
        self.push(self.first_block + block.index(), out);
    }

    #[inline]
    pub(super) fn of_block(&self, block: Block) -> &[u8] {
        self.get(self.first_block + block.index())
    }

    /// A value as an operand is written, for a message.
    pub fn value(&self, func: &Function, value: impl Into<Value>) -> String {
        match value.into() {
            constant if constant.is_constant() => super::describe_constant(func.module, constant),
            local => String::from_utf8_lossy(self.get(self.slot(local))).into_owned(),
        }
    }

    /// A block's label with its `%`, for a message.
    pub fn block(&self, block: Block) -> String {
        String::from_utf8_lossy(self.of_block(block)).into_owned()
    }
}
