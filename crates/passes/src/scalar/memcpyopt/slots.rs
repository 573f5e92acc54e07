//! Making one stack slot of two, where one is copied whole into the other and is then done with.
//!
//! ```text
//! build in a; copy a to b; use b    =>  build in a; use a
//! ```
//!
//! Neither address is kept or compared, the copy comes before each access to `b`, and `a` is not touched between the copy
//! and any of those. Facts that told the two apart are dropped.

use backedge_analysis::UseIndex;
use backedge_ir::{AllocaRole, Block, EntitySet, Function, Inst, MdKind, Op, SecondaryMap};
use rustc_hash::FxHashSet;

use super::length;
use crate::context::Context;
use crate::utils::slots::SlotUses;

/// How many blocks after a copy are searched for an access to its source.
const BLOCK_BUDGET: usize = 200;
/// A slot that is named more often is not looked at, as each of its copies would go over all its uses.
const USE_BUDGET: usize = 256;

pub fn merge(func: &mut Function, cx: &mut Context, copies: &[Inst]) {
    let is_whole = |&copy: &Inst| {
        func.operands(copy).take(2).all(|it| {
            it.as_inst().and_then(|it| size_of_slot(func, it)).is_some_and(|size| Some(size) == length(func, copy))
        })
    };
    let copies: Vec<Inst> = copies.iter().copied().filter(is_whole).collect();
    if copies.is_empty() {
        return;
    }
    let (index, dominators) = (UseIndex::new(func), func.dominators());
    let mut positions: SecondaryMap<Inst, u32> = func.inst_table();
    func.all_insts().zip(0..).for_each(|(inst, position)| positions[inst] = position);
    let precedes = |func: &Function, a: Inst, b: Inst| match (func.block_of(a), func.block_of(b)) {
        (first, second) if first == second => positions[a] < positions[b],
        (first, second) => dominators.dominates(first, second),
    };
    // The index does not know the uses that a slot has taken over.
    let mut merged = EntitySet::new();
    for copy in copies {
        let [Some(to), Some(from)] = func.operand_array(copy).map(|it| it.as_inst()) else { continue };
        if to == from || [to, from].iter().any(|&slot| merged.contains(slot) || func.use_count(slot) > USE_BUDGET) {
            continue;
        }
        let Some((target, source)) = SlotUses::of(func, &index, to).zip(SlotUses::of(func, &index, from)) else {
            continue;
        };
        let old_life: Vec<Inst> =
            source.accesses().chain(source.starts.iter().copied()).filter(|&it| it != copy).collect();
        let is_started = source.starts.is_empty() || source.starts.iter().any(|&start| precedes(func, start, copy));
        // In a loop, the source may begin anew just before the copy does.
        let leads_to_copy = |&inst: &Inst| func.block_of(inst) == func.block_of(copy) && precedes(func, inst, copy);
        let is_renewed = !source.starts.is_empty()
            && old_life.iter().all(leads_to_copy)
            && source.accesses().all(|it| source.starts.iter().any(|&start| precedes(func, start, it)));
        let is_later_in_block = |&inst: &Inst| func.block_of(inst) == func.block_of(copy) && precedes(func, copy, inst);
        let is_done_with =
            || !old_life.iter().any(is_later_in_block) && !may_reach(func, func.block_of(copy), &old_life);
        if !is_started
            || !func.same_meaning(from, to)
            || may_pun(func, &source, &target)
            || !target.accesses().all(|it| it == copy || precedes(func, copy, it))
            || !(is_renewed || is_done_with())
        {
            continue;
        }
        cx.passed(func, copy, "SlotsMerged", || "removed the copy, and made one stack slot of its two".into());
        cx.count("slots merged", 1);
        for access in target.accesses().chain(source.accesses()) {
            func.leave_scopes(access);
            [MdKind::Tbaa, MdKind::InvariantGroup, MdKind::InvariantLoad, MdKind::AccessGroup]
                .into_iter()
                .for_each(|kind| func.attach(access, kind, None));
        }
        func.remove_all(&[&target.starts[..], &target.ends, &source.ends, &[copy]].concat());
        let align =
            |slot| if let Op::Alloca { align, .. } = func.op(slot) { align } else { unreachable!("it is a slot") };
        func.set_align(from, align(from).max(align(to)));
        if positions[to] < positions[from] {
            func.move_before(from, to, backedge_ir::Motion::Equivalent);
        }
        func.replace(to, from);
        merged.insert(from);
    }
}

/// The copy may be what lets one callee read as an integer what another has written as a float. We cannot drop their tags.
fn may_pun(func: &Function, source: &SlotUses, target: &SlotUses) -> bool {
    let has_calls =
        |uses: &SlotUses| uses.others.iter().any(|&it| func.call(it).is_some() && func.intrinsic(it).is_none());
    has_calls(source) && has_calls(target) && func.module.has_type_tags()
}

fn size_of_slot(func: &Function, slot: Inst) -> Option<u64> {
    let is_plain = matches!(func.op(slot), Op::Alloca { role: AllocaRole::Plain, .. })
        && func.is_static_alloca(slot)
        && func.ty(slot) == backedge_ir::Type::PTR;
    func.alloca_bytes(slot).filter(|_| is_plain && !func.checks_every_load())
}

/// Whether one of the instructions may run once the block has been left.
fn may_reach(func: &Function, start: Block, insts: &[Inst]) -> bool {
    let goals: FxHashSet<Block> = insts.iter().map(|&inst| func.block_of(inst)).chain([start]).collect();
    let (mut seen, mut pending) = (FxHashSet::default(), vec![start]);
    while let Some(block) = pending.pop() {
        for next in func.successors(block) {
            if goals.contains(&next) || seen.len() > BLOCK_BUDGET {
                return true;
            }
            pending.extend(seen.insert(next).then_some(next));
        }
    }
    false
}
