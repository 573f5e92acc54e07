//! What a function does with each of its pointer arguments.

use backedge_ir::{
    Attr, AttrValue, Attribute, Attributes, CaptureParts, Captures, Function, Inst, Intrinsic, Op, SecondaryMap, Value,
    ValueKind,
};
use smallvec::SmallVec;

use super::calls_itself;

/// One bit for each of the first arguments.
type Arguments = u64;

/// A longer chain of phis that lead round back edges makes us give up.
const MAX_SWEEPS: usize = 8;

#[derive(Default)]
struct Uses {
    read: Arguments,
    written: Arguments,
    /// Its address is compared, or handed to a callee that may.
    compared: Arguments,
    /// Other code may come to use it.
    captured: Arguments,
}

pub fn infer(func: &Function, attributes: &mut Attributes, knows_captures: bool) {
    let (module, parameters) = (func.module, &func.signature().parameters);
    let Some(origins) = parameters.iter().any(|&ty| module.is_pointer(ty)).then(|| origins(func)).flatten() else {
        return;
    };
    let mut uses = Uses::default();
    for inst in func.all_insts().filter(|&inst| carried(func, inst).is_empty()) {
        for (position, operand) in func.operands(inst).enumerate() {
            let arguments = origin(&origins, operand);
            if arguments != 0 && module.is_pointer(func.ty(operand)) {
                uses.note(func, inst, position, arguments);
            }
        }
    }
    let pointers = attributes
        .parameters
        .iter_mut()
        .zip(parameters)
        .zip(0..Arguments::BITS)
        .filter(|it| module.is_pointer(*it.0.1));
    for ((set, _), position) in pointers {
        let is = |arguments: Arguments| arguments >> position & 1 == 1;
        if is(uses.captured) || module.has_any_attr(*set, &[Attr::InAlloca, Attr::Preallocated, Attr::SwiftError]) {
            continue;
        }
        let mut added: SmallVec<[Attribute; 2]> = SmallVec::new();
        if !module.has_any_attr(*set, &[Attr::Captures, Attr::NoCapture]) {
            let parts = if is(uses.compared) { CaptureParts::ADDRESS } else { CaptureParts::empty() };
            added.extend(match knows_captures {
                true => Some(Attribute::Known(
                    Attr::Captures,
                    AttrValue::Captures(Captures { by_result: parts, otherwise: parts }),
                )),
                false => parts.is_empty().then_some(Attribute::flag(Attr::NoCapture)),
            });
        }
        if !is(uses.written)
            && !module.has_any_attr(*set, &[Attr::ReadOnly, Attr::ReadNone, Attr::WriteOnly, Attr::Writable])
        {
            added.push(Attribute::flag(if is(uses.read) { Attr::ReadOnly } else { Attr::ReadNone }));
        }
        *set = module.edit_attributes(*set, |_| true, &added);
    }
}

/// The operands that the result is a pointer into.
fn carried(func: &Function, inst: Inst) -> std::ops::Range<usize> {
    match func.op(inst) {
        Op::Gep(_) | Op::Phi | Op::Select if !func.module.is_pointer(func.ty(inst)) => 0..0,
        Op::Gep(_) => 0..1,
        Op::Select => 1..3,
        Op::Phi => 0..func.operand_count(inst),
        _ => 0..0,
    }
}

fn origin(origins: &SecondaryMap<Inst, Arguments>, value: Value) -> Arguments {
    match value.kind() {
        ValueKind::Argument(position) => Arguments::checked_shl(1, position as u32).unwrap_or(0),
        ValueKind::Inst(inst) => origins[inst],
        ValueKind::Constant => 0,
    }
}

/// The arguments that each pointer may be based on.
fn origins(func: &Function) -> Option<SecondaryMap<Inst, Arguments>> {
    let dominators = func.dominators();
    let insts = dominators.reverse_postorder().iter().flat_map(|&block| func.insts(block));
    let pointers: Vec<Inst> = insts.filter(|&inst| !carried(func, inst).is_empty()).collect();
    let mut origins = func.inst_table();
    for _ in 0..MAX_SWEEPS {
        let mut has_changed = false;
        for &inst in &pointers {
            let all = carried(func, inst).fold(0, |all, position| all | origin(&origins, func.operand(inst, position)));
            has_changed |= std::mem::replace(&mut origins[inst], all) != all;
        }
        if !has_changed || !func.may_have_loops() {
            return Some(origins);
        }
    }
    None
}

impl Uses {
    fn note(&mut self, func: &Function, user: Inst, position: usize, arguments: Arguments) {
        match func.op(user) {
            _ if func.is_volatile(user) => self.captured |= arguments,
            Op::Load(_) => self.read |= arguments,
            Op::Store(_) if position == 1 => self.written |= arguments,
            Op::ICmp(_) => self.compared |= arguments,
            _ if func.call(user).is_some_and(|call| position < call.argument_count()) => {
                self.note_call(func, user, position, arguments)
            }
            _ => self.captured |= arguments,
        }
    }

    fn note_call(&mut self, func: &Function, user: Inst, position: usize, arguments: Arguments) {
        let (module, call) = (func.module, func.call(user).expect("a call"));
        let has = |attr| call.argument_has(position, attr);
        match call.intrinsic() {
            _ if has(Attr::ByVal) => return self.read |= arguments,
            Some(intrinsic) if intrinsic.is_copy() && position == 1 => return self.read |= arguments,
            Some(intrinsic) if intrinsic.is_copy() || intrinsic.is_fill() || intrinsic.is_lifetime_marker() => {
                return self.written |= arguments;
            }
            Some(Intrinsic::ObjectSize) => return,
            None if calls_itself(func, user) && Arguments::checked_shl(1, position as u32) == Some(arguments) => return,
            _ => {}
        }
        let [own, declared] = call.argument_attributes(position).map(|set| module.captures(set));
        let parts = (own.by_result | own.otherwise) & (declared.by_result | declared.otherwise);
        let access = call.memory_effects().arguments;
        let those = |holds: bool| if holds { arguments } else { 0 };
        self.captured |= those(parts.intersects(CaptureParts::PROVENANCE) || has(Attr::Returned));
        self.compared |= those(!parts.is_empty());
        self.read |= those(access.reads() && !has(Attr::ReadNone));
        self.written |= those(access.writes() && !has(Attr::ReadNone) && !has(Attr::ReadOnly));
    }
}
