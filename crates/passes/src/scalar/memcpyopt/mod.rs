//! `memcpyopt`: removes copies into and out of temporaries.
//!
//! ```text
//! copy a to t; copy t to b    =>  copy a to t; copy a to b    and `dse` may remove the first
//! fill t; copy t to b         =>  fill t; fill b
//! ```
//!
//! A copy of a whole stack slot into another may also let the two be one (`slots`). A copy stays a copy of bytes: as a load
//! and a store it would spread poison from one byte to the rest.

mod slots;

use backedge_analysis::memory::{AliasAnalysis, Extent, Iterations, Location, Tags, visible_access};
use backedge_ir::{Align, Flags, Function, Inst, Intrinsic, MdKind};
use smallvec::SmallVec;

use crate::context::Context;

/// How many instructions before a copy are searched for what wrote its source.
const SEARCH_BUDGET: usize = 96;

pub fn run(func: &mut Function, cx: &mut Context) {
    let copies = plain_copies(func);
    if copies.is_empty() || !func.module.data_layout().is_known || func.calls_returns_twice() {
        return;
    }
    slots::merge(func, cx, &copies);
    let aliases = AliasAnalysis::new(func);
    for copy in copies {
        if func.has_inst(copy) && forward(func, &aliases, copy).is_some() {
            cx.passed(func, copy, "Forwarded", || "the copy now takes its bytes from where they came from".into());
            cx.count("copies forwarded", 1);
            func.remove(copy);
        }
    }
}

fn is_plain_transfer(func: &Function, inst: Inst) -> bool {
    let is_bare = || {
        func.call(inst).is_some_and(|call| call.site.bundles.is_empty())
            && func.attached(inst, MdKind::NoSanitize).is_none()
    };
    matches!(func.intrinsic(inst), Some(Intrinsic::MemCpy | Intrinsic::MemMove | Intrinsic::MemSet))
        && !func.is_volatile(inst)
        && is_bare()
}

fn plain_copies(func: &Function) -> Vec<Inst> {
    let dominators = func.dominators();
    let insts = dominators.reverse_postorder().iter().flat_map(|&block| func.insts(block));
    insts
        .filter(|&inst| func.intrinsic(inst).is_some_and(Intrinsic::is_copy) && is_plain_transfer(func, inst))
        .collect()
}

fn length(func: &Function, transfer: Inst) -> Option<u64> {
    func.module.int(func.operand(transfer, 2))?.to_u64()
}

fn align(func: &Function, transfer: Inst, position: usize) -> Option<Align> {
    func.module.attr_align(func.call(transfer)?.site.attributes.parameter(position))
}

/// Adds what can take the copy's place.
fn forward(func: &mut Function, aliases: &AliasAnalysis, copy: Inst) -> Option<()> {
    let ([to, from, count], size) = (func.operand_array(copy), length(func, copy)?);
    let place = |func: &Function, pointer, size| Location::at(func, pointer, Extent::Bytes(size), Tags::default());
    let writes =
        |func: &Function, inst, location: &Location| aliases.effect_on(func, inst, location, Iterations::Same).writes();
    let before = |&inst: &Inst| {
        func.previous(inst).or_else(|| Some(func.terminator(func.single_in_edge(func.block_of(inst))?.from)))
    };
    let earlier = std::iter::successors(before(&copy), before)
        .take(SEARCH_BUDGET)
        .filter(|&it| visible_access(func, it).writes());

    let (source, mut between) = (place(func, from, size), SmallVec::<[Inst; 8]>::new());
    let writer = earlier
        .inspect(|&it| between.push(it))
        .find(|&it| writes(func, it, &source))
        .filter(|&it| is_plain_transfer(func, it))?;
    let ([written, origin], whole) = (func.operand_array(writer), length(func, writer)?);
    let offset = source.address().distance_from(place(func, written, whole).address())?;
    u64::try_from(offset).ok()?.checked_add(size).filter(|&end| end <= whole)?;
    let to_align = align(func, copy, 0);
    if func.intrinsic(writer) == Some(Intrinsic::MemSet) {
        func.before(copy).transfer(Intrinsic::MemSet, [to, origin, count], [to_align, None]);
        return Some(());
    }
    // The writer itself counts too: a `memmove` may have changed its own source.
    let original = place(func, origin, whole);
    let is_intact = between
        .iter()
        .all(|&it| (it == writer && func.intrinsic(it) == Some(Intrinsic::MemCpy)) || !writes(func, it, &original));
    is_intact.then_some(())?;
    let target = place(func, to, size);
    if target.address().distance_from(original.address()) == Some(offset) {
        return Some(());
    }
    // A `memmove` is slower, unless it is so short that it is done in registers.
    const SHORT: u64 = 64;
    let may_overlap = aliases.may_overlap(func, &target, &original, Iterations::Same);
    let intrinsic = if may_overlap { (size <= SHORT).then_some(Intrinsic::MemMove)? } else { Intrinsic::MemCpy };
    let from_align = align(func, writer, 1).map(|it| it.at_offset(offset as u64));
    let from = func.before(copy).offset_pointer(origin, offset, Flags::INBOUNDS);
    func.before(copy).transfer(intrinsic, [to, from, count], [to_align, from_align]);
    Some(())
}
