//! What a function does to the memory that its caller can see.

use backedge_analysis::memory::{Object, ObjectKind};
use backedge_ir::{
    Attr, AttrValue, Attribute, Attributes, Call, Function, GlobalKind, Inst, Intrinsic, MemoryAttribute,
    MemoryEffects, MemoryPlace, ReadWrite, Value, ValueKind,
};

use super::calls_itself;

const MEMORY_ATTRIBUTES: [Attr; 7] = [
    Attr::Memory,
    Attr::ReadNone,
    Attr::ReadOnly,
    Attr::WriteOnly,
    Attr::ArgMemOnly,
    Attr::InaccessibleMemOnly,
    Attr::InaccessibleMemOrArgMemOnly,
];

pub fn infer(func: &Function, attributes: &mut Attributes) {
    let (module, declared) = (func.module, func.module.memory_effects(attributes.function));
    let effects = of_body(func).intersection(declared);
    if effects == declared {
        return;
    }
    let mut memory = MemoryAttribute::everywhere(effects.other);
    for (place, access) in
        [(MemoryPlace::Arguments, effects.arguments), (MemoryPlace::Inaccessible, effects.inaccessible)]
    {
        if access != effects.other {
            memory.list(place, access);
        }
    }
    // The target's own state counts as inaccessible here, and LLVM 22 tells the two apart.
    if !effects.other.contains(effects.inaccessible) && may_touch_target_state(func) {
        [MemoryPlace::Target0, MemoryPlace::Target1].into_iter().for_each(|it| memory.list(it, effects.inaccessible));
    }
    let memory = Attribute::Known(Attr::Memory, AttrValue::Memory(memory));
    attributes.function =
        module.edit_attributes(attributes.function, |it| !it.is_any_of(&MEMORY_ATTRIBUTES), &[memory]);
    // LLVM refuses the licence to write beside the promise not to.
    for set in attributes.parameters.iter_mut().filter(|_| !effects.arguments.writes()) {
        *set = module.edit_attributes(*set, |it| !it.is_any_of(&[Attr::Writable]), &[]);
    }
}

/// Whether the function or one of its calls says so by name.
fn may_touch_target_state(func: &Function) -> bool {
    let says_so = |set| {
        let Some(AttrValue::Memory(memory)) = func.module.attr_value(set, Attr::Memory) else { return false };
        [MemoryPlace::Target0, MemoryPlace::Target1]
            .into_iter()
            .any(|it| memory.listed(it).is_some_and(|it| !it.is_empty()))
    };
    let of_call = |call: Call| {
        says_so(call.site.attributes.function) || call.target.is_some_and(|it| says_so(it.1.attributes.function))
    };
    says_so(func.header().attributes.function) || func.all_insts().filter_map(|inst| func.call(inst)).any(of_call)
}

fn of_body(func: &Function) -> MemoryEffects {
    let passes_in_place = |&set| func.module.has_any_attr(set, &[Attr::InAlloca, Attr::Preallocated]);
    let mut effects = MemoryEffects::NONE;
    if func.header().attributes.parameters.iter().any(passes_in_place) {
        effects.arguments = ReadWrite::all();
    }
    let mut own_calls = Vec::new();
    for inst in func.all_insts().filter(|&inst| !func.memory_access(inst).is_empty()) {
        match (func.op(inst).access(), func.call(inst)) {
            (Some(access), _) if access.is_unordered() => {
                touch(func, func.accessed(inst).expect("an access").0, func.memory_access(inst), &mut effects);
            }
            (_, Some(_)) if matches!(func.intrinsic(inst), Some(Intrinsic::Assume | Intrinsic::NoAliasScopeDecl)) => {}
            (_, Some(_)) if calls_itself(func, inst) => own_calls.push(inst),
            (_, Some(call)) if !func.is_volatile(inst) => {
                let own = call.memory_effects();
                // Other memory includes what an argument points to, if that has been captured.
                effects = effects.union(MemoryEffects { arguments: own.other, ..own });
                touch_arguments(func, inst, own.arguments, &mut effects);
            }
            _ => return MemoryEffects::ANY,
        }
        if effects == MemoryEffects::ANY {
            return effects;
        }
    }
    if !own_calls.is_empty() {
        let copies = func.header().attributes.parameters.iter().any(|&set| func.module.has_attr(set, Attr::ByVal));
        effects.arguments |= effects.other | if copies { ReadWrite::READ } else { ReadWrite::empty() };
    }
    own_calls.into_iter().for_each(|call| touch_arguments(func, call, effects.arguments, &mut effects));
    effects
}

fn touch_arguments(func: &Function, inst: Inst, access: ReadWrite, effects: &mut MemoryEffects) {
    let (module, call) = (func.module, func.call(inst).expect("a call"));
    for (position, argument) in func.operands(inst).enumerate().take(call.argument_count()) {
        let only_reads = (position == 1 && call.intrinsic().is_some_and(Intrinsic::is_copy))
            || call.argument_has(position, Attr::ReadOnly)
            || call.argument_has(position, Attr::ByVal);
        let (ty, access) = (func.ty(argument), if only_reads { access & ReadWrite::READ } else { access });
        if module.is_pointer(ty) {
            touch(func, argument, access, effects);
        } else if module.is_aggregate(ty) || module.is_pointer(module.scalar_type(ty)) {
            (effects.arguments, effects.other) = (effects.arguments | access, effects.other | access);
        }
    }
}

fn touch(func: &Function, pointer: Value, access: ReadWrite, effects: &mut MemoryEffects) {
    let module = func.module;
    let is_constant = |value| {
        module
            .as_global(value)
            .is_some_and(|id| matches!(module.global(id).kind, GlobalKind::Variable { constant: true, .. }))
    };
    for object in Object::all_under(func, pointer) {
        match (object.kind, object.value.kind()) {
            (ObjectKind::Stack, _) => {}
            (_, ValueKind::Argument(_)) => effects.arguments |= access,
            (ObjectKind::Global, _) if is_constant(object.value) => {}
            (ObjectKind::Global | ObjectKind::Allocation, _) => effects.other |= access,
            _ => (effects.arguments, effects.other) = (effects.arguments | access, effects.other | access),
        }
    }
}
