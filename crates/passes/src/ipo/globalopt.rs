//! `globalopt`: makes a constant of each local variable that is never changed, and drops the stores to one that is never
//! read.
//!
//! It takes a variable only if its address goes nowhere but into offsets, plain loads and stores, and copies, so that
//! those are all that can touch it.

use backedge_analysis::references::{globals_in, globals_named_by};
use backedge_ir::{Attr, Constant, Function, GlobalId, GlobalKind, Inst, Module, Op, SecondaryMap, Value};
use rustc_hash::FxHashMap;

use super::Program;
use crate::context::Context;

#[derive(Clone, Default)]
struct Uses {
    escapes: bool,
    is_read: bool,
    is_changed: bool,
    /// A stored pointer may be all that tells a leak checker that its memory is in use.
    may_hold_pointer: bool,
    /// The stores, copies and fills, each with its function's place.
    writes: Vec<(usize, Inst)>,
}

pub fn run(program: &mut Program, cx: &mut Context) {
    let module = program.module;
    let mut all: FxHashMap<GlobalId, Uses> =
        module.all_globals().filter(|&id| is_candidate(module, id)).map(|id| (id, Uses::default())).collect();
    if all.is_empty() {
        return;
    }
    for id in module.all_globals() {
        globals_named_by(module, id, &mut |named| _ = all.remove(&named));
    }
    for (place, func) in program.functions.iter().enumerate() {
        scan(func, place, &mut all);
    }
    for id in module.all_globals() {
        let Some(uses) = all.remove(&id).filter(|uses| !uses.escapes) else { continue };
        if uses.is_changed && (uses.is_read || uses.may_hold_pointer) {
            continue;
        }
        cx.count("stores removed", uses.writes.len());
        uses.writes.iter().for_each(|&(place, write)| program.functions[place].remove(write));
        if !uses.is_changed {
            cx.count("variables made constant", 1);
            module.revise_global(id, |global| {
                if let GlobalKind::Variable { constant, .. } = &mut global.kind {
                    *constant = true;
                }
            });
        }
    }
}

fn is_candidate(module: &Module, id: GlobalId) -> bool {
    let global = module.global(id);
    matches!(
        global.kind,
        GlobalKind::Variable { constant: false, externally_initialized: false, initializer: Some(_), .. }
    ) && global.is_local()
        && global.thread_local.is_none()
        && global.address_space == 0
        && global.text_property(module, "section").is_none()
        && !module.global_name_bytes(id).starts_with(b"llvm.")
}

/// The global that a constant is an offset from.
fn base_of(module: &Module, mut constant: Value) -> Option<GlobalId> {
    while let Some(Constant::Expression(expression)) = module.constant(constant) {
        let is_offset =
            matches!(expression.op, Op::Gep(_)) && expression.operands[1..].iter().all(|&it| module.int(it).is_some());
        constant = is_offset.then_some(expression.operands[0])?;
    }
    module.as_global(constant)
}

fn scan(func: &Function, place: usize, all: &mut FxHashMap<GlobalId, Uses>) {
    let (module, dominators) = (func.module, func.dominators());
    let is_untouchable = func.has_attr(Attr::OptNone);
    let mut bases: SecondaryMap<Inst, Option<GlobalId>> = SecondaryMap::new();
    let unreachable = func.blocks().filter(|&block| !dominators.is_reachable(block));
    let insts = dominators.reverse_postorder().iter().copied().chain(unreachable).flat_map(|block| func.insts(block));
    // A phi may name an address that is computed further down.
    let (phis, others): (Vec<Inst>, Vec<Inst>) = insts.partition(|&inst| func.op(inst) == Op::Phi);
    for inst in others.into_iter().chain(phis) {
        for (position, operand) in func.operands(inst).enumerate().filter(|(_, it)| it.small_number().is_none()) {
            let Some(id) = operand.as_inst().map_or_else(|| base_of(module, operand), |it| bases[it]) else {
                globals_in(module, operand, &mut |id| _ = all.remove(&id));
                continue;
            };
            let Some(uses) = all.get_mut(&id) else { continue };
            let transfer = func.intrinsic(inst).filter(|it| (it.is_copy() || it.is_fill()) && !func.is_volatile(inst));
            match (func.op(inst), position) {
                _ if is_untouchable => uses.escapes = true,
                (Op::Gep(_), 0) if module.is_pointer(func.ty(inst)) => bases[inst] = Some(id),
                (Op::ICmp(_), _) => {}
                (Op::Load(access), _) if access.is_simple() => uses.is_read = true,
                (Op::Store(access), 1) if access.is_simple() => {
                    let (stored, is_whole) = (func.operand(inst, 0), module.as_global(operand).is_some());
                    let is_initial = matches!(module.global(id).kind, GlobalKind::Variable { initializer, .. } if initializer == Some(stored));
                    uses.is_changed |= !(is_whole && is_initial);
                    uses.may_hold_pointer |= !stored.is_constant()
                        && module.int_width(func.ty(stored)).is_none()
                        && module.float_kind(func.ty(stored)).is_none();
                    uses.writes.push((place, inst));
                }
                (Op::Call(_), 0) if transfer.is_some() => {
                    (uses.is_changed, uses.may_hold_pointer) =
                        (true, uses.may_hold_pointer || transfer.is_some_and(|it| it.is_copy()));
                    uses.writes.push((place, inst));
                }
                (Op::Call(_), 1) if transfer.is_some() => uses.is_read = true,
                _ => uses.escapes = true,
            }
        }
    }
}
