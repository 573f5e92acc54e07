//! Keeping what the callee's `noalias` arguments said, as a no-alias scope for each.
//!
//! An access that is certainly based on some of them lies in their scopes. One that is certainly not based on an argument
//! excludes its scope. The promise held for one call, so a copy that may run again declares its scopes anew each time.

use backedge_analysis::memory::{AliasAnalysis, Object, ObjectKind, visible_access};
use backedge_ir::{Attr, Function, Inst, Md, MdKind, MdOperand, Value, ValueKind};
use rustc_hash::FxHashMap;

/// One bit for each of the first arguments.
type Arguments = u32;

#[derive(Clone, Copy, Default)]
struct Membership {
    inside: Arguments,
    outside: Arguments,
}

#[derive(Default)]
pub struct ArgumentScopes {
    /// Those whose scope tells a write from another access.
    useful: Arguments,
    accesses: FxHashMap<Inst, Membership>,
}

impl ArgumentScopes {
    pub fn of(callee: &Function) -> Self {
        let module = callee.module;
        let positions = || 0..callee.signature().parameters.len().min(Arguments::BITS as usize);
        let those = |test: &dyn Fn(usize) -> bool| {
            positions().filter(|&it| test(it)).fold(0, |all: Arguments, it| all | 1 << it)
        };
        let has = |position, attr| module.has_attr(callee.argument_attributes(position), attr);
        let restricted = those(&|it| has(it, Attr::NoAlias) && !has(it, Attr::ByVal));
        let touching: Vec<Inst> = match restricted {
            0 => return Self::default(),
            _ => callee.all_insts().filter(|&it| is_access(callee, it)).collect(),
        };
        if touching.len() < 2 || touching.iter().all(|&it| !callee.memory_access(it).writes()) {
            return Self::default();
        }
        let aliases = AliasAnalysis::new(callee);
        let escaping = those(&|it| restricted >> it & 1 == 1 && aliases.ever_escapes(callee, Value::argument(it)));
        let (mut scopes, mut any, mut written) = (Self::default(), Membership::default(), Membership::default());
        for inst in touching {
            let membership = membership(callee, inst, restricted, escaping);
            for sum in
                [Some(&mut any), callee.memory_access(inst).writes().then_some(&mut written)].into_iter().flatten()
            {
                (sum.inside, sum.outside) = (sum.inside | membership.inside, sum.outside | membership.outside);
            }
            scopes.accesses.insert(inst, membership);
        }
        scopes.useful = (written.inside & any.outside) | (any.inside & written.outside);
        scopes
    }

    /// The scopes for one copy, each with its argument's bit.
    pub fn declare(&self, func: &mut Function, call: Inst, may_repeat: bool) -> Vec<(Arguments, Md)> {
        let module = func.module;
        let domain = std::cell::LazyCell::new(|| module.distinct_tuple([MdOperand::This]));
        let bits = (0..Arguments::BITS).map(|it| 1 << it).filter(|bit| self.useful & bit != 0);
        let scopes: Vec<_> =
            bits.map(|bit| (bit, module.distinct_tuple([MdOperand::This, MdOperand::Node(*domain)]))).collect();
        scopes.iter().filter(|_| may_repeat).for_each(|&(_, scope)| func.declare_scope(call, scope));
        scopes
    }

    pub fn attach(&self, func: &mut Function, scopes: &[(Arguments, Md)], copies: &[(Inst, Inst)]) {
        let module = func.module;
        for &(original, copy) in copies.iter().filter(|_| !scopes.is_empty()) {
            let Some(&Membership { inside, outside }) = self.accesses.get(&original) else { continue };
            // It must lie in the scope of each argument that it may be based on, or in none.
            let inside = if inside & !self.useful == 0 { inside } else { 0 };
            for (kind, arguments) in [(MdKind::AliasScope, inside), (MdKind::NoAlias, outside & self.useful)] {
                if arguments != 0 {
                    let list =
                        module.tuple(scopes.iter().filter(|it| it.0 & arguments != 0).map(|it| MdOperand::Node(it.1)));
                    func.attach(copy, kind, Some(module.join_lists(kind, func.attached(copy, kind), list)));
                }
            }
        }
    }
}

/// An ordered or volatile access does more than touch its own bytes.
fn is_access(func: &Function, inst: Inst) -> bool {
    match func.op(inst).access() {
        Some(access) => access.is_unordered(),
        None => {
            func.call(inst).is_some_and(|call| !call.intrinsic().is_some_and(|it| it.is_lifetime_marker()))
                && !visible_access(func, inst).is_empty()
                && !func.is_volatile(inst)
        }
    }
}

fn membership(func: &Function, inst: Inst, restricted: Arguments, escaping: Arguments) -> Membership {
    let module = func.module;
    // The arguments that it may be based on, and whether it touches anything else.
    let (mut based, mut strays) = (0, false);
    let mut reach = |pointer: Value| {
        for object in Object::all_under(func, pointer) {
            match (object.value.kind(), object.kind) {
                (ValueKind::Argument(position @ ..32), _) if restricted >> position & 1 == 1 => based |= 1 << position,
                (_, ObjectKind::Unknown) => (based, strays) = (restricted, true),
                (_, ObjectKind::Foreign) => (based, strays) = (based | escaping, true),
                _ => strays = true,
            }
        }
    };
    match func.call(inst) {
        None => reach(func.accessed(inst).expect("an access").0),
        Some(call) => {
            let arguments = func.operands(inst).take(func.operand_count(inst) - 1);
            arguments.clone().filter(|&it| module.is_pointer(func.ty(it))).for_each(reach);
            let hides_pointers =
                arguments.map(|it| func.ty(it)).any(|ty| module.is_aggregate(ty) || module.is_vector(ty));
            let effects = call.memory_effects();
            if hides_pointers || !(effects.other | effects.inaccessible).is_empty() {
                (based, strays) = (based | escaping, true);
            }
        }
    }
    Membership { inside: if strays { 0 } else { based }, outside: restricted & !based }
}
