//! `dse`: removes stores, copies and fills whose bytes nothing can read.
//!
//! From each write it follows every path, until the bytes have been overwritten or their stack slot has ended. One read on
//! the way keeps the write. So does anything that may leave the function, unless the bytes are on its stack.
//!
//! A write goes whole or stays whole, and a volatile or atomic one stays. Only for a fixed place on the stack does the
//! search go round a loop.

use backedge_analysis::UseIndex;
use backedge_analysis::memory::{AliasAnalysis, Iterations, Location, ObjectKind, visible_access};
use backedge_ir::{Block, DomTree, Function, Inst, Intrinsic, Op};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::context::Context;
use crate::utils::slots::SlotUses;

/// How many instructions one search may pass.
const STEP_BUDGET: usize = 300;
const BLOCK_BUDGET: usize = 32;

pub fn run(func: &mut Function, cx: &mut Context) {
    if func.calls_returns_twice() {
        return;
    }
    remove_unread_slots(func, cx);
    let writes: Vec<Inst> = func.all_insts().filter(|&inst| is_plain_write(func, inst)).collect();
    if writes.is_empty() {
        return;
    }
    let (aliases, dominators) = (AliasAnalysis::new(func), func.dominators());
    // Off the stack, only a write through the same base can make one dead.
    let mut counts = FxHashMap::default();
    writes.iter().for_each(|&write| *counts.entry(aliases.location(func, write).address().base).or_insert(0) += 1);
    let mut unused = Vec::new();
    for write in writes {
        let location = aliases.location(func, write);
        let search = Search::new(func, &aliases, &dominators, &location);
        if (search.is_on_stack || counts[&location.address().base] > 1) && search.finds_no_read_after(write) {
            cx.passed(func, write, "DeadStore", || "removed a write that nothing reads".into());
            cx.count("writes removed", 1);
            unused.extend(func.operands(write));
            func.remove(write);
        }
    }
    unused.into_iter().for_each(|value| func.remove_if_dead(value));
}

fn is_plain_write(func: &Function, inst: Inst) -> bool {
    match func.op(inst) {
        Op::Store(access) => access.is_simple(),
        Op::Call(_) => {
            func.intrinsic(inst).is_some_and(|it| it.is_copy() || it.is_fill())
                && func.memory_access(inst).writes()
                && func
                    .call(inst)
                    .is_some_and(|call| call.site.bundles.is_empty() && call.memory_effects().arguments.writes())
                && !func.is_volatile(inst)
        }
        _ => false,
    }
}

fn remove_unread_slots(func: &mut Function, cx: &mut Context) {
    let slots: Vec<Inst> =
        func.insts(func.entry()).filter(|&inst| matches!(func.op(inst), Op::Alloca { .. })).collect();
    let index = if slots.is_empty() { return } else { UseIndex::new(func) };
    for slot in slots {
        let Some(uses) =
            func.has_inst(slot).then(|| SlotUses::of(func, &index, slot)).flatten().filter(|it| it.others.is_empty())
        else {
            continue;
        };
        cx.count("writes removed", uses.writes.len());
        let users = [uses.writes, uses.starts, uses.ends].concat();
        let operands: Vec<_> = users.iter().flat_map(|&user| func.operands(user)).collect();
        func.remove_all(&users);
        operands.into_iter().for_each(|operand| func.remove_if_dead(operand));
    }
}

/// A bit for each byte that has not been overwritten. A write of more bytes than bits has them all, until all are.
type Bytes = u128;

struct Search<'a> {
    func: &'a Function<'a>,
    aliases: &'a AliasAnalysis,
    dominators: &'a DomTree,
    location: &'a Location,
    is_on_stack: bool,
    iterations: Iterations,
}

impl<'a> Search<'a> {
    fn new(
        func: &'a Function<'a>,
        aliases: &'a AliasAnalysis,
        dominators: &'a DomTree,
        location: &'a Location,
    ) -> Self {
        let (address, objects) = (location.address(), location.objects());
        let is_on_stack = !objects.is_empty() && objects.iter().all(|object| object.kind == ObjectKind::Stack);
        let is_fixed =
            address.has_constant_offset() && address.base.as_inst().is_some_and(|base| func.is_static_alloca(base));
        Self {
            func,
            aliases,
            dominators,
            location,
            is_on_stack,
            iterations: if is_fixed { Iterations::Any } else { Iterations::Same },
        }
    }

    fn finds_no_read_after(&self, write: Inst) -> bool {
        let func = self.func;
        let all = self.location.extent.bytes().map_or(Bytes::MAX, |size| low_bits(size.into()));
        let mut paths: SmallVec<[(Inst, Bytes); 4]> =
            SmallVec::from_slice(&[(func.next(write).expect("it is no terminator"), all)]);
        let (mut seen, mut budget) = (SmallVec::<[(Block, Bytes); 16]>::new(), STEP_BUDGET);
        'paths: while let Some((first, mut live)) = paths.pop() {
            for inst in std::iter::successors(Some(first), |&inst| func.next(inst)) {
                budget = if budget == 0 { return false } else { budget - 1 };
                match self.pass(inst, live) {
                    None => return false,
                    Some(0) => continue 'paths,
                    Some(left) => live = left,
                }
            }
            let block = func.block_of(first);
            for next in func.successors(block) {
                let goes_round = self.dominators.rank(next) <= self.dominators.rank(block);
                if (goes_round && self.iterations == Iterations::Same) || seen.len() == BLOCK_BUDGET {
                    return false;
                }
                if !seen.iter().any(|&(other, bytes)| other == next && live & !bytes == 0) {
                    seen.push((next, live));
                    paths.push((func.first_inst(next), live));
                }
            }
        }
        true
    }

    /// The bytes that may still be read after the instruction. `None` if it may read them.
    #[inline]
    fn pass(&self, inst: Inst, live: Bytes) -> Option<Bytes> {
        let (func, access) = (self.func, visible_access(self.func, inst));
        if !self.is_on_stack && !func.always_continues(inst) {
            return None;
        }
        if access.is_empty() {
            return Some(live);
        }
        if let Some(marker) = func.intrinsic(inst).filter(|it| it.is_lifetime_marker()) {
            let slot = func.operand(inst, func.operand_count(inst) - 2);
            let ends = marker == Intrinsic::LifetimeEnd
                && marks_whole_slot(func, inst)
                && self.is_on_stack
                && self.location.objects().iter().all(|it| it.value == slot);
            return Some(if ends { 0 } else { live });
        }
        if access.reads() && self.aliases.effect_on(func, inst, self.location, self.iterations).reads() {
            return None;
        }
        Some(if is_plain_write(func, inst) { live & !self.overwritten_by(inst).unwrap_or(0) } else { live })
    }

    fn overwritten_by(&self, write: Inst) -> Option<Bytes> {
        let other = self.aliases.location(self.func, write);
        let start = i128::from(other.address().distance_from(self.location.address())?);
        let (end, size) = (start + i128::from(other.extent.bytes()?), i128::from(self.location.extent.bytes()?));
        match start <= 0 && end >= size {
            true => Some(Bytes::MAX),
            false => (size <= Bytes::BITS.into()).then(|| low_bits(end) & !low_bits(start)),
        }
    }
}

fn low_bits(count: i128) -> Bytes {
    !Bytes::MAX.unbounded_shl(count.clamp(0, Bytes::BITS.into()) as u32)
}

/// Before LLVM 22 a lifetime marker has a size, which may cover only a part.
fn marks_whole_slot(func: &Function, marker: Inst) -> bool {
    let [size, slot] = func.operand_array(marker);
    func.operand_count(marker) == 2
        || func.module.int(size).and_then(|it| it.to_u64()).is_some_and(|size| {
            size == u64::MAX || slot.as_inst().and_then(|it| func.alloca_bytes(it)).is_some_and(|all| size >= all)
        })
}
