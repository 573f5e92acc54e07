//! The table of what has been computed, by operation and operands.

use backedge_analysis::memory::MemorySsa;
use backedge_ir::{Attr, Block, Function, Inst, Op, Survivor, Value};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::Numbering;
use super::scoped::Scoped;
use crate::utils::key::Key;

/// The key that `inst` would have with these operands. `None` if it is not a mere function of them and of memory.
pub fn key_of(func: &Function, inst: Inst, operands: SmallVec<[Value; 4]>) -> Option<Key> {
    match func.op(inst) {
        Op::Call(_) => is_function_of_inputs(func, inst).then(|| Key::of_call(func, inst, operands)),
        _ => Key::of_operation(func, inst, || operands).map(|key| key.without_overflow_check(func)),
    }
}

/// Like [`key_of`], with the operands that `inst` has.
#[inline]
pub fn own_key(func: &Function, inst: Inst) -> Option<Key> {
    match func.op(inst) {
        Op::Call(_) if func.memory_access(inst).writes() => None,
        Op::Call(_) | Op::ExtractValue(_) => key_of(func, inst, func.operand_list(inst)),
        _ => Key::of(func, inst),
    }
}

fn is_function_of_inputs(func: &Function, inst: Inst) -> bool {
    func.call(inst).is_some_and(|call| {
        // A coroutine may go on in another thread, where even a call that touches no memory gives something else.
        let stays_in_thread = call.intrinsic().is_some_and(|it| it.behaviour() == backedge_ir::Behaviour::Speculatable)
            || !func.has_attr(Attr::PresplitCoroutine);
        !func.memory_access(inst).writes() && stays_in_thread && !call.has(Attr::StrictFp) && func.can_duplicate(inst)
    })
}

pub struct Expressions(IndexMap<Key, Scoped<Inst>, FxBuildHasher>);

impl Expressions {
    pub fn new(func: &Function) -> Self {
        Self(IndexMap::with_capacity_and_hasher(func.inst_count() / 2, Default::default()))
    }
}

impl Numbering<'_, '_, '_> {
    /// Replaces `inst` with an equal instruction that dominates it, and says so, or else enters it in the table.
    pub(super) fn number(&mut self, inst: Inst) -> bool {
        let (func, block) = (&*self.func, self.func.block_of(inst));
        let Some(key) = own_key(func, inst) else { return false };
        let opposite = key.inverse().and_then(|inverse| self.leader(&inverse, block, inst));
        if let Some(truth) = opposite.and_then(|opposite| self.known_truth(opposite.into(), block)) {
            self.cx.count("instructions simplified", 1);
            self.func.replace(inst, !truth);
            return true;
        }
        let sees_same_memory = |leader| {
            reads_nothing(func, inst)
                || !self.memory.get_or_init(|| MemorySsa::new(func)).is_clobbered_between(
                    func,
                    &self.aliases,
                    leader,
                    inst,
                )
        };
        let entries = self.expressions.0.entry(key).or_default();
        let leader = entries.at(&self.dominators, block).find(|&it| func.has_inst(it) && can_stand_for(func, it, inst));
        match leader.filter(|&leader| sees_same_memory(leader)) {
            Some(leader) => {
                self.cx.count("instructions replaced", 1);
                self.weaken_for(leader, inst);
                self.func.replace(inst, leader);
                true
            }
            None => {
                entries.insert(&self.dominators, block, inst);
                false
            }
        }
    }

    /// Enters an instruction that was added at the end of a block, if all before it there have been visited.
    pub(super) fn enter_copy(&mut self, copy: Inst) {
        let block = self.func.block_of(copy);
        let key = own_key(self.func, copy);
        if let Some(key) = key.filter(|_| self.finished.contains(block)) {
            self.expressions.0.entry(key).or_default().insert(&self.dominators, block, copy);
        }
    }

    /// An instruction with this key that is available at the end of `block`, and may stand for `inst` if memory allows.
    /// It may have been replaced since.
    pub(super) fn leader(&self, key: &Key, block: Block, inst: Inst) -> Option<Inst> {
        let func = &*self.func;
        let is_usable = |&leader: &Inst| func.has_inst(leader) || replacement_for(func, leader, inst).is_some();
        let entries = self.expressions.0.get(key)?;
        entries.at(&self.dominators, self.origin(block)).filter(is_usable).find(|&it| can_stand_for(func, it, inst))
    }

    pub(super) fn weaken_for(&mut self, leader: Inst, inst: Inst) {
        if !has_no_more_facts(self.func, leader, inst) {
            self.func.merge_facts(leader, inst, Survivor::StaysPut);
        }
    }
}

fn reads_nothing(func: &Function, inst: Inst) -> bool {
    func.op(inst).call_site().is_none() || func.memory_access(inst).is_empty()
}

fn can_stand_for(func: &Function, leader: Inst, inst: Inst) -> bool {
    leader != inst
        && match func.op(inst).call_site() {
            None => func.same_meaning(leader, inst),
            Some(_) => func.same_operation(leader, inst),
        }
}

/// What has replaced `removed`, if it may stand for `inst` too. Its facts can be weakened no further.
pub fn replacement_for(func: &Function, removed: Inst, inst: Inst) -> Option<Value> {
    let value = func.resolve(removed.into());
    (value.as_inst().is_none_or(|it| func.has_inst(it)) && has_no_more_facts(func, removed, inst)).then_some(value)
}

fn has_no_more_facts(func: &Function, leader: Inst, inst: Inst) -> bool {
    func.flags(inst).contains(func.flags(leader))
        && func.op(leader).call_site() == func.op(inst).call_site()
        && func.attachments(leader).iter().all(|attachment| func.attachments(inst).contains(attachment))
}
