//! `loop-idiom`: turns the stores of a loop into one `memset` or `memcpy` before it.
//!
//! ```text
//! loop:  store 0, a[i]; rest    =>  memset(a, 0, n * size)
//!                                   loop:  rest
//! ```
//!
//! The store runs in each of a known number of iterations, moves by its own size, and nothing else in the loop may touch
//! its array, or write the one that it copies. So the order of the bytes cannot be seen. A loop that has a request, or lies
//! in one that has, is left as the user wrote it. `loop-deletion` removes what is left.

use backedge_analysis::memory::{AliasAnalysis, Extent, Iterations, Location, Tags, visible_access};
use backedge_analysis::scev::{Expr, ScalarEvolution, Sign};
use backedge_ir::{Align, Constant, Function, Inst, Intrinsic, Loop, MdKind, Op, Type, Value};

use crate::context::Context;
use crate::utils::loops::remainder::compute_before;

/// A loop that never has more iterations is better unrolled.
const FEW_ITERATIONS: u64 = 4;
/// One with more accesses than this is not looked at.
const MAX_ACCESSES: usize = 16;

/// Where the bytes come from.
enum Source {
    Byte(Value),
    Load(Inst),
}

pub fn run(func: &mut Function, cx: &mut Context) {
    let loops = func.loops();
    let is_candidate = |&id: &Loop| {
        let has_plans = |id| func.loop_hints(loops.header(id)).has_plans(func.module);
        let insts = || loops.blocks(id).iter().flat_map(|&block| func.insts(block));
        loops.children(id).is_empty()
            && !loops.holds_irreducible_cycle(id)
            && insts().any(|inst| source_of(func, inst).is_some())
            && insts().all(|inst| func.always_continues(inst) && !func.is_volatile(inst))
            && !loops.enclosing(loops.header(id)).any(has_plans)
    };
    let candidates: Vec<Loop> = loops.all().filter(is_candidate).collect();
    if candidates.is_empty() || !may_call_library(func) {
        return;
    }
    let (mut evolution, aliases) = (ScalarEvolution::new(func), AliasAnalysis::new(func));
    for id in candidates {
        let insts = loops.blocks(id).iter().flat_map(|&block| func.insts(block));
        let accesses: Vec<Inst> = insts.filter(|&inst| !visible_access(func, inst).is_empty()).collect();
        for &store in accesses.iter().filter(|_| accesses.len() <= MAX_ACCESSES) {
            if func.has_inst(store)
                && let Some(intrinsic) = replace(func, &mut evolution, &aliases, id, store, &accesses)
            {
                cx.passed(func, store, "Idiom", || format!("turned the stores into one `{}`", intrinsic.name()));
                cx.count("stores replaced", 1);
                let operands = func.operand_list(store);
                func.remove(store);
                operands.into_iter().for_each(|operand| func.remove_if_dead(operand));
            }
        }
    }
}

/// The function may be the library's own, which must not come to call itself.
fn may_call_library(func: &Function) -> bool {
    let has = |key| func.module.string_attr(func.header().attributes.function, key).is_some();
    func.module.data_layout().is_known
        && !["no-builtins", "no-builtin-memset", "no-builtin-memcpy"].into_iter().any(has)
        && !matches!(&*func.name(), "memset" | "memcpy" | "memmove" | "bzero")
}

fn is_plain_access(func: &Function, inst: Inst) -> bool {
    let kinds =
        [MdKind::Tbaa, MdKind::AliasScope, MdKind::NoAlias, MdKind::LoopWitness, MdKind::NoUndef, MdKind::AssignId];
    func.op(inst).access().is_some_and(|access| access.is_simple())
        && func.accessed(inst).is_some_and(|(address, _)| func.ty(address) == Type::PTR)
        && func.attachments(inst).iter().all(|it| kinds.iter().any(|&kind| it.0 == kind.into()))
}

fn source_of(func: &Function, store: Inst) -> Option<Source> {
    let module = func.module;
    let value =
        (matches!(func.op(store), Op::Store(_)) && is_plain_access(func, store)).then(|| func.operand(store, 0))?;
    let ty = func.ty(value);
    let bits = module.size_in_bits(ty).filter(|&bits| bits % 8 == 0 && bits > 0 && !module.is_aggregate(ty))?;
    module
        .address_space(module.scalar_type(ty))
        .is_none_or(|space| module.data_layout().is_integral(space))
        .then_some(())?;
    match (func.definition(value), module.constant(value)) {
        (Some((load, Op::Load(_))), _)
            if is_plain_access(func, load) && func.block_of(load) == func.block_of(store) =>
        {
            Some(Source::Load(load))
        }
        _ if module.is_zero(value) => Some(Source::Byte(module.const_zero(Type::I8))),
        _ if ty == Type::I8 => Some(Source::Byte(value)),
        (_, Some(Constant::Int(int))) => {
            let bytes = &int.unsigned().to_le_bytes()[..bits as usize / 8];
            bytes
                .iter()
                .all(|&byte| byte == bytes[0])
                .then(|| Source::Byte(module.const_signed(Type::I8, bytes[0].into())))
        }
        _ => None,
    }
}

/// Adds the call that does the work of the store.
fn replace(
    func: &mut Function,
    evolution: &mut ScalarEvolution,
    aliases: &AliasAnalysis,
    id: Loop,
    store: Inst,
    accesses: &[Inst],
) -> Option<Intrinsic> {
    let (module, loops, source) = (func.module, evolution.loops().clone(), source_of(func, store)?);
    let (preheader, latch) = (loops.preheader(func, id)?, loops.back_edge(func, id)?.from);
    (loops.exiting_blocks(func, id).eq([latch]) && evolution.dominators().dominates(func.block_of(store), latch))
        .then_some(())?;
    let size = i128::from(module.store_size(func.ty(func.operand(store, 0)))?);
    let (to, step) = walk_of(func, evolution, id, store).filter(|it| it.1.abs() == size)?;
    let from = match source {
        Source::Byte(byte) => loops.is_invariant(func, id, byte).then_some(None)?,
        Source::Load(load) => Some((load, walk_of(func, evolution, id, load).filter(|it| it.1 == step)?.0)),
    };
    let array = |access| Some(Location::at(func, func.accessed(access)?.0, Extent::Anywhere, Tags::default()));
    let (written, read) = (array(store)?, from.and_then(|(load, _)| array(load)));
    let effect = |inst, location| aliases.effect_on(func, inst, location, Iterations::Of(id));
    let interferes = |&inst: &Inst| {
        (inst != store && !effect(inst, &written).is_empty())
            || read.as_ref().is_some_and(|read| effect(inst, read).writes())
    };
    (!accesses.iter().filter(|&&inst| func.has_inst(inst)).any(interferes)).then_some(())?;

    let count = evolution.count(func, id);
    let repeats = count.exact.filter(|&it| {
        count.max.is_none_or(|max| max >= FEW_ITERATIONS) && evolution.width(it) <= evolution.width(to)
    })?;
    let repeats = evolution.resize(func, repeats, Sign::Unsigned, evolution.width(to));
    let (iterations, travel) = (evolution.offset(repeats, 1), evolution.scale(repeats, step.min(0)));
    let mut exprs = vec![evolution.scale(iterations, size)];
    exprs.extend([to].into_iter().chain(from.map(|it| it.1)).map(|start| evolution.add(start, travel)));
    let at = func.terminator(preheader);
    let values = compute_before(func, evolution, &exprs, at)?;
    let align = |access: Inst| {
        func.op(access).access().map(|it| it.align).filter(|_| !func.has_implicit_align(access)).or(Some(Align::ONE))
    };
    let (intrinsic, second, aligns) = match source {
        Source::Byte(byte) => (Intrinsic::MemSet, byte, [align(store), None]),
        Source::Load(load) => (Intrinsic::MemCpy, values[2], [align(store), align(load)]),
    };
    let call = func.before(at).transfer(intrinsic, [values[1], second, values[0]], aligns);
    func.set_location(call, func.location(store));
    Some(intrinsic)
}

/// The first address of an access that moves by a constant, and that constant.
fn walk_of(func: &Function, evolution: &mut ScalarEvolution, id: Loop, access: Inst) -> Option<(Expr, i128)> {
    let address = evolution.of(func, func.accessed(access)?.0)?;
    let recurrence = evolution.as_affine(address, id)?;
    Some((recurrence.start, evolution.as_constant(recurrence.step)?.signed()))
}
