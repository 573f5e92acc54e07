//! Whether an object that was allocated at one place still is at another.
//!
//! Front ends put `dereferenceable` on C++ references and on `this`, whose object the function may go on to delete. So it
//! is believed where the pointer is defined, and from there only for as long as nothing can have freed the object.

use backedge_ir::{Attr, Block, Flags, Function, Inst, Op, Value};
use smallvec::SmallVec;

/// How many instructions and blocks are searched for one that may free the object.
const INST_BUDGET: usize = 512;
const BLOCK_BUDGET: usize = 64;
/// How many steps are taken from an address towards the pointer that it is based on.
const ADDRESS_BUDGET: usize = 4;

/// Whether the instruction may free memory, or let another thread do so.
pub fn may_free(func: &Function, inst: Inst) -> bool {
    match func.op(inst) {
        Op::Fence(..) => true,
        op if let Some(access) = op.access() => !access.is_unordered(),
        _ => func.call(inst).is_some_and(|call| {
            call.name().starts_with(b"llvm.stackrestore")
                || (call.intrinsic().is_none()
                    && func.memory_access(inst).writes()
                    && !(call.has(Attr::NoFree) && call.has(Attr::NoSync)))
        }),
    }
}

/// Whether the attributes say that an argument's object is not freed while the function runs.
pub fn outlives_call(func: &Function, position: usize) -> bool {
    let has_any = |attrs: &[Attr]| func.module.has_any_attr(func.argument_attributes(position), attrs);
    has_any(&[Attr::ByVal, Attr::ByRef, Attr::StructRet, Attr::InAlloca])
        || (has_any(&[Attr::NoAlias]) && has_any(&[Attr::NoFree, Attr::ReadOnly, Attr::ReadNone]))
        || (func.has_attr(Attr::NoFree) && func.has_attr(Attr::NoSync))
        || !func.module.memory_effects(func.header().attributes.function).overall().writes()
}

/// Whether nothing may have freed the object, on any path to `at`, since `pointer` was defined or was last accessed.
pub fn is_still_allocated(func: &Function, pointer: Value, at: Inst) -> bool {
    let (mut pending, mut budget) = (SmallVec::<[(Block, Option<Inst>); 8]>::new(), INST_BUDGET);
    let mut seen = SmallVec::<[Block; 16]>::new();
    pending.push((func.block_of(at), func.previous(at)));
    'paths: while let Some((block, last)) = pending.pop() {
        for inst in std::iter::successors(last, |&inst| func.previous(inst)) {
            if pointer == inst || is_access_through(func, inst, pointer) {
                continue 'paths;
            }
            if budget == 0 || may_free(func, inst) {
                return false;
            }
            budget -= 1;
        }
        for earlier in func.predecessors(block) {
            if seen.len() == BLOCK_BUDGET || func.in_edges(block).len() > BLOCK_BUDGET {
                return false;
            }
            if !seen.contains(&earlier) {
                seen.push(earlier);
                pending.push((earlier, Some(func.terminator(earlier))));
            }
        }
    }
    true
}

/// Whether this is an access that would be undefined if the pointer's object had been freed.
fn is_access_through(func: &Function, inst: Inst, pointer: Value) -> bool {
    let (Op::Load(access) | Op::Store(access)) = func.op(inst) else { return false };
    let base = |&address: &Value| match func.definition(address)? {
        (step, Op::Gep(_)) if func.flags(step).contains(Flags::INBOUNDS) => Some(func.operand(step, 0)),
        _ => None,
    };
    func.accessed(inst).is_some_and(|(address, ty)| {
        access.is_unordered()
            && std::iter::successors(Some(address), base).take(ADDRESS_BUDGET).any(|it| it == pointer)
            && func.module.store_size(ty).is_some_and(|size| size > 0)
    })
}
