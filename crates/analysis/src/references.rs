//! Which globals a constant, a global or a function names.

use backedge_ir::{Constant, Function, GlobalId, GlobalKind, GlobalProperty, Inst, Module, Value};
use smallvec::SmallVec;

/// Reports each global that a constant holds the address of, with repeats. Metadata does not count.
#[inline]
pub fn globals_in(module: &Module, constant: Value, report: &mut impl FnMut(GlobalId)) {
    if constant.is_constant() && constant.small_number().is_none() {
        search(module, constant, report);
    }
}

fn search(module: &Module, constant: Value, report: &mut impl FnMut(GlobalId)) {
    let mut pending: SmallVec<[Value; 8]> = SmallVec::from_slice(&[constant]);
    while let Some(constant) = pending.pop() {
        match module.constant(constant) {
            Some(&(Constant::Global(id) | Constant::DsoLocalEquivalent(id) | Constant::NoCfi(id))) => report(id),
            Some(&Constant::BlockAddress { function, .. }) => report(function),
            Some(Constant::Aggregate(parts) | Constant::PointerAuthentication(parts)) => {
                pending.extend_from_slice(parts)
            }
            Some(Constant::Expression(expression)) => pending.extend_from_slice(&expression.operands),
            Some(&Constant::Splat(element)) => pending.push(element),
            _ => {}
        }
    }
}

/// Those in a global's initializer, target or properties, but not in its body.
pub fn globals_named_by(module: &Module, id: GlobalId, report: &mut impl FnMut(GlobalId)) {
    let global = module.global(id);
    if let GlobalKind::Variable { initializer: Some(value), .. } | GlobalKind::Alias(value) | GlobalKind::IFunc(value) =
        global.kind
    {
        globals_in(module, value, report);
    }
    for property in &global.properties {
        if let GlobalProperty::Constant(_, value) = *property {
            globals_in(module, value, report);
        }
    }
}

/// Reports each global that the body names, with the call if that is all the instruction does with it.
pub fn globals_used_in(func: &Function, mut report: impl FnMut(GlobalId, Option<Inst>)) {
    for inst in func.all_insts() {
        let called = func.call(inst).and_then(|call| call.target);
        if let Some((id, _)) = called {
            report(id, Some(inst));
        }
        for operand in func.operands(inst).take(func.operand_count(inst) - usize::from(called.is_some())) {
            globals_in(func.module, operand, &mut |id| report(id, None));
        }
    }
}

/// Whether the constant is the same in every thread, and so may be written wherever its value is wanted.
pub fn is_same_everywhere(module: &Module, constant: Value) -> bool {
    let mut is_same = constant.is_constant()
        && !constant.is_undef_or_poison()
        && module.can_merge_values_of(module.constant_type(constant));
    globals_in(module, constant, &mut |id| {
        let global = module.global(id);
        is_same &=
            global.thread_local.is_none() && global.qualifiers.iter().all(|&it| module.bytes(it) != b"dllimport");
    });
    is_same
}
