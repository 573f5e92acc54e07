//! What memory is known to hold at the place that the walk has reached.
//!
//! A generation is a stretch of the walk without writes: each write and each join starts a new one. Two accesses in one
//! generation see the same memory. With `<memssa>`, so do two that have only unrelated writes between them.

use std::cell::OnceCell;

use backedge_analysis::memory::{AliasAnalysis, MemorySsa, visible_access};
use backedge_ir::{
    AtomicOrdering, Block, DomTree, Function, Inst, Intrinsic, MdKind, Op, ReadWrite, SecondaryMap, Type, Value,
};
use smallvec::SmallVec;

use super::access::Transfer;
use super::key::{call_key, can_stand_for};
use crate::utils::key::Key;
use crate::utils::scoped::ScopedMap;

/// How many stores that nothing has read are remembered.
const UNREAD_BUDGET: usize = 8;

pub enum Redundancy {
    None,
    /// The instruction does again what this load or call did.
    Repeats(Inst),
    /// The instruction loads this value, which was stored.
    Reads(Value),
    /// This store, which may be an earlier one, is needless.
    Store(Inst),
    Refused(&'static str),
}

/// Along any path down the dominator tree, generations only rise.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Generation(u32);

pub struct Memory<'d> {
    generation: Generation,
    newest: Generation,
    at_end: SecondaryMap<Block, Generation>,
    transfers: ScopedMap<'d, (Value, Type), (Transfer, Generation)>,
    calls: ScopedMap<'d, Key, (Inst, Generation)>,
    /// How many bytes at an address never change again, and since when.
    frozen: ScopedMap<'d, Value, (u64, Generation)>,
    /// Stores of this block that nothing can have seen yet.
    unread: SmallVec<[Transfer; UNREAD_BUDGET]>,
    /// Built when first needed, if at all.
    analyses: Option<OnceCell<(MemorySsa, AliasAnalysis)>>,
    has_tags: OnceCell<bool>,
}

impl<'d> Memory<'d> {
    pub fn new(func: &Function, dominators: &'d DomTree, uses_aliases: bool) -> Self {
        Self {
            generation: Generation::default(),
            newest: Generation::default(),
            at_end: func.block_table(),
            transfers: ScopedMap::new(dominators, func.inst_count() / 4),
            calls: ScopedMap::new(dominators, 0),
            frozen: ScopedMap::new(dominators, 0),
            unread: SmallVec::new(),
            analyses: uses_aliases.then(OnceCell::new),
            has_tags: OnceCell::new(),
        }
    }

    pub fn enter(&mut self, func: &Function, block: Block) {
        self.expose_stores();
        match func.single_in_edge(block) {
            Some(edge) => self.generation = self.at_end[edge.from],
            None => self.start_generation(),
        }
    }

    pub fn leave(&mut self, block: Block) {
        self.at_end[block] = self.generation;
    }

    /// From here on, the stores so far may have been seen.
    pub fn expose_stores(&mut self) {
        self.unread.clear();
    }

    fn start_generation(&mut self) {
        self.newest.0 += 1;
        self.generation = self.newest;
    }

    /// Takes note of an instruction that is not pure. The caller must remove what this finds redundant.
    pub fn visit(&mut self, func: &Function, inst: Inst, block: Block) -> Redundancy {
        if let Some(transfer) = Transfer::of(func, inst) {
            return self.visit_transfer(func, transfer, block);
        }
        let access = visible_access(func, inst);
        let key = self.call_key(func, inst);
        if let Some((earlier, generation)) = key.as_ref().and_then(|key| self.calls.get(key, block))
            && can_stand_for(func, earlier, inst)
            && (!access.writes() || leaves_tags_for(func, earlier, inst))
            && (generation == self.generation || (!access.writes() && self.is_untouched(func, earlier, inst)))
        {
            return Redundancy::Repeats(earlier);
        }
        if func.intrinsic(inst) == Some(Intrinsic::InvariantStart) {
            self.freeze(func, inst, block);
        } else if access.reads() || !func.always_continues(inst) {
            self.expose_stores();
        }
        // What follows a release fence may be done before it.
        if access.writes() && !matches!(func.op(inst), Op::Fence(AtomicOrdering::Release, _)) {
            self.start_generation();
        }
        if let Some(key) = key {
            self.calls.insert(key, block, (inst, self.generation));
        }
        Redundancy::None
    }

    /// A call that only reads, or that only writes and so writes the same each time.
    fn call_key(&self, func: &Function, inst: Inst) -> Option<Key> {
        let Op::Call(_) = func.op(inst) else { return None };
        let access = func.memory_access(inst);
        let can_repeat = access == ReadWrite::READ || (access == ReadWrite::WRITE && func.ty(inst) == Type::VOID);
        can_repeat.then(|| call_key(func, inst))?
    }

    /// An `llvm.invariant.start` whose result is unused has no end.
    fn freeze(&mut self, func: &Function, start: Inst, block: Block) {
        let [size, address] = func.operand_array(start);
        match func.module.int(size).and_then(|it| it.to_u64()).filter(|_| func.use_count(start) == 0) {
            Some(size) => _ = self.frozen.find_or_insert(address, block, (size, self.generation), |it| it.0 >= size),
            None => self.expose_stores(),
        }
    }

    fn visit_transfer(&mut self, func: &Function, transfer: Transfer, block: Block) -> Redundancy {
        let place = (transfer.address, transfer.ty);
        let mut outcome = Redundancy::None;
        if let Some((earlier, generation)) = self.transfers.get(&place, block)
            && earlier.has_value_of(func, transfer)
        {
            let has_tags =
                || *self.has_tags.get_or_init(|| func.all_insts().any(|it| func.attached(it, MdKind::Tbaa).is_some()));
            if transfer.stored.is_some() && !earlier.keeps_tag_for(func, transfer, has_tags) {
                outcome = Redundancy::Refused("kept a store of the value in memory, since it may change the !tbaa tag");
            } else if self.still_holds(func, earlier, generation, transfer, block) {
                return match (earlier.stored, transfer.stored) {
                    (_, Some(_)) => Redundancy::Store(transfer.inst),
                    (Some(value), None) => Redundancy::Reads(value),
                    (None, None) => Redundancy::Repeats(earlier.inst),
                };
            } else {
                outcome = Redundancy::Refused("kept a repeated access, since memory may have changed in between");
            }
        }
        if transfer.stored.is_some() || !transfer.is_unordered {
            self.start_generation();
        }
        if transfer.stored.is_some() && transfer.is_unordered {
            let may_come_first = !(transfer.is_atomic && func.promises_initialization());
            if let Some(at) = self.unread.iter().position(|&it| may_come_first && transfer.covers(func.module, it)) {
                outcome = Redundancy::Store(self.unread.remove(at).inst);
            } else if self.unread.len() == UNREAD_BUDGET {
                self.unread.remove(0);
            }
            self.unread.push(transfer);
        } else {
            self.expose_stores();
        }
        self.transfers.insert(place, block, (transfer, self.generation));
        outcome
    }

    fn still_holds(
        &mut self,
        func: &Function,
        earlier: Transfer,
        since: Generation,
        later: Transfer,
        block: Block,
    ) -> bool {
        let is_invariant = |it: Transfer| func.attached(it.inst, MdKind::InvariantLoad).is_some();
        let freezes = |(size, from)| from <= since && func.module.store_size(later.ty).is_some_and(|it| it <= size);
        since == self.generation
            || is_invariant(earlier)
            || is_invariant(later)
            || (!self.frozen.is_empty() && self.frozen.get(&later.address, block).is_some_and(freezes))
            || (!(later.is_masked() && later.stored.is_some()) && self.is_untouched(func, earlier.inst, later.inst))
    }

    fn is_untouched(&self, func: &Function, earlier: Inst, later: Inst) -> bool {
        self.analyses.as_ref().is_some_and(|analyses| {
            let (ssa, aliases) = analyses.get_or_init(|| (MemorySsa::new(func), AliasAnalysis::new(func)));
            !ssa.is_clobbered_between(func, aliases, earlier, later)
        })
    }
}

/// Whether the bytes that `earlier` wrote can be read by every load that could read them after `later`.
fn leaves_tags_for(func: &Function, earlier: Inst, later: Inst) -> bool {
    [MdKind::Tbaa, MdKind::TbaaStruct].into_iter().all(|kind| {
        let tag = func.attached(earlier, kind);
        tag.is_none() || tag == func.attached(later, kind)
    })
}
