//! When the address of each local object first becomes known to code that was not given it.
//!
//! Instructions are numbered so that none can run before one with a lower number: all of an outermost loop share one.
//! One scan in that order marks each captured pointer, and all that it is based on.

use backedge_ir::{
    Attr, Call, CaptureParts, Captures, CastOp, EntityRef, Function, Inst, Intrinsic, Op, ReadWrite, Type, Value,
    ValueKind,
};

use super::objects::carried_operands;

const NEVER: u32 = u32::MAX;

/// The first moments from which others may read, and write, through a pointer.
#[derive(Clone, Copy)]
struct Escape {
    read: u32,
    write: u32,
}

pub(super) struct Escapes {
    moments: Vec<u32>,
    /// For each argument, and then for each instruction.
    escapes: Vec<Escape>,
    argument_count: usize,
}

impl Escapes {
    pub fn compute(func: &Function) -> Self {
        let (dominators, loops) = (func.dominators(), func.loops());
        let argument_count = func.signature().parameters.len();
        let mut this = Self {
            moments: vec![NEVER - 1; func.inst_capacity()],
            escapes: vec![Escape { read: NEVER, write: NEVER }; argument_count + func.inst_capacity()],
            argument_count,
        };
        let is_ordered = !loops.has_irreducible_cycle() && !func.calls_returns_twice();
        let (mut moment, mut pending) = (0, Vec::new());
        for block in dominators.reverse_postorder() {
            let (blocks, step) = match loops.innermost(*block) {
                None => (std::slice::from_ref(block), u32::from(is_ordered)),
                Some(id) if loops.header(id) == *block && loops.parent(id).is_none() => (loops.blocks(id), 0),
                Some(_) => continue,
            };
            blocks.iter().flat_map(|&block| func.insts(block)).for_each(|inst| {
                this.moments[inst.index()] = moment;
                for_each_capture(func, inst, |pointer, access| this.mark(func, pointer, access, moment, &mut pending));
                moment += step;
            });
            moment += u32::from(is_ordered);
        }
        this
    }

    fn slot(&self, value: Value) -> Option<usize> {
        match value.kind() {
            ValueKind::Argument(position) => Some(position),
            ValueKind::Inst(inst) => Some(self.argument_count + inst.index()),
            ValueKind::Constant => None,
        }
    }

    fn mark(&mut self, func: &Function, pointer: Value, access: ReadWrite, moment: u32, pending: &mut Vec<Value>) {
        pending.push(pointer);
        while let Some(value) = pending.pop() {
            let Some(escape) = self.slot(value).map(|slot| &mut self.escapes[slot]) else { continue };
            if (if access.writes() { escape.write } else { escape.read }) != NEVER {
                continue;
            }
            escape.read = escape.read.min(moment);
            escape.write = if access.writes() { moment } else { NEVER };
            if let Some(inst) = value.as_inst() {
                pending.extend(carried_operands(func, inst).map(|position| func.operand(inst, position)));
            }
        }
    }

    /// What others may do to a local object by the time that `at` has run; with no `at`, ever.
    pub fn granted(&self, object: Value, at: Option<Inst>) -> ReadWrite {
        let Some(escape) = self.slot(object).and_then(|slot| self.escapes.get(slot)) else { return ReadWrite::all() };
        match at.and_then(|at| self.moments.get(at.index()).copied()).unwrap_or(NEVER - 1) {
            moment if escape.write <= moment => ReadWrite::all(),
            moment if escape.read <= moment => ReadWrite::READ,
            _ => ReadWrite::empty(),
        }
    }
}

/// Reports each pointer that the instruction hands on, with what may then be done through it.
fn for_each_capture(func: &Function, inst: Inst, mut report: impl FnMut(Value, ReadWrite)) {
    let op = func.op(inst);
    let positions = match op {
        Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Jump | Op::Branch | Op::Switch | Op::Return => return,
        Op::Cast(CastOp::PtrToAddr) => return,
        _ if op.access().is_some_and(|access| access.volatile) => 0..func.operand_count(inst),
        Op::Load(_) => return,
        Op::Store(_) => 0..1,
        Op::CmpXchg { .. } | Op::AtomicRmw(..) => 1..func.operand_count(inst),
        _ if !carried_operands(func, inst).is_empty() => return,
        _ => 0..func.operand_count(inst),
    };
    let call = std::cell::LazyCell::new(|| func.call(inst));
    for position in positions {
        let value = func.operand(inst, position);
        if !value.is_constant() && func.module.is_pointer(func.ty(value)) {
            let access = call.map_or(ReadWrite::all(), |call| captured_by_call(func, inst, &call, position));
            if !access.is_empty() {
                report(value, access);
            }
        }
    }
}

fn captured_by_call(func: &Function, inst: Inst, call: &Call, position: usize) -> ReadWrite {
    let module = func.module;
    let keeps_nothing = match call.intrinsic() {
        Some(Intrinsic::MaskedStore) => position == 1,
        Some(_) => !func.is_volatile(inst),
        None if position >= call.argument_count() => position + 1 == func.operand_count(inst),
        None if call.argument_has(position, Attr::Returned) => return ReadWrite::all(),
        None => {
            call.argument_has(position, Attr::ByVal)
                || (func.ty(inst) == Type::VOID && !func.memory_access(inst).writes() && func.always_continues(inst))
        }
    };
    let allowed = |set| {
        let Captures { by_result, otherwise } = module.captures(set);
        match by_result | otherwise {
            parts if parts.contains(CaptureParts::PROVENANCE) => ReadWrite::all(),
            parts if parts.contains(CaptureParts::READ_PROVENANCE) => ReadWrite::READ,
            _ => ReadWrite::empty(),
        }
    };
    let [own, declared] = call.argument_attributes(position);
    if keeps_nothing { ReadWrite::empty() } else { allowed(own) & allowed(declared) }
}
