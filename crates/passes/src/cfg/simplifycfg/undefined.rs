//! Removing paths that are guaranteed to reach undefined behaviour.
//!
//! ```text
//! head:  br c, bad, good           =>  head:  assume !c; br good
//! bad:   store x, null; br next
//! ```
//!
//! An instruction before that point goes too, but only if it always continues: one that may exit, unwind or hang can
//! save the program.

use backedge_ir::{Attr, Block, Edge, Flags, Function, Inst, Intrinsic, Op, Tail, Terminator, Type, Value};
use smallvec::SmallVec;

use super::{exceptions, speculation};
use crate::context::Context;
use crate::utils::cfg::Change;
use crate::utils::cfg::graph::{Graph, MAX_FAN};

/// How many instructions after a phi are searched for a use that makes one of its values undefined behaviour.
const USE_SEARCH_BUDGET: usize = 16;

const CUT_OFF: Change = Change("Unreachable", "removed code that cannot be reached", "dead ends cut off");
const EDGE_REMOVED: Change =
    Change("UndefinedPath", "removed a path that has undefined behaviour", "undefined paths removed");

/// Ends each block at its first instruction that is undefined or does not return.
pub fn cut_off_dead_ends(graph: &mut Graph, cx: &mut Context) {
    let blocks: SmallVec<[Block; 16]> = graph.func.blocks().collect();
    for block in blocks {
        let func = &*graph.func;
        if !func.has_block(block) {
            continue;
        }
        let unreached = func.insts(block).find_map(|inst| first_unreached(func, inst));
        if let Some(at) = unreached {
            CUT_OFF.report(cx, func, at);
            graph.edit_successors(block, |func| cut_off(func, at));
        } else if let Op::Invoke(_) = func.op(func.terminator(block)) {
            end_after_invoke(graph, block);
            if graph.func.has_block(block) {
                exceptions::remove_needless_unwinding(graph, cx, block);
            }
        }
    }
}

/// Like the editor's `cut_off_at`, but also removes what that leaves dead.
fn cut_off(func: &mut Function, at: Inst) {
    let doomed = std::iter::successors(Some(at), |&inst| func.next(inst));
    let operands: Vec<Value> = doomed.flat_map(|inst| func.operands(inst)).collect();
    func.cut_off_at(at);
    operands.into_iter().for_each(|operand| func.remove_if_dead(operand));
}

/// `inst` if it is undefined, or the instruction after it if it does not return.
fn first_unreached(func: &Function, inst: Inst) -> Option<Inst> {
    match func.op(inst) {
        Op::Store(access) => (!access.volatile && is_bad_address(func, func.operand(inst, 1))).then_some(inst),
        Op::Call(_) | Op::Invoke(_) => {
            let assumes_false = func.intrinsic(inst) == Some(Intrinsic::Assume) && {
                let assumed = func.operand(inst, 0);
                assumed == Value::FALSE || assumed.is_undef_or_poison()
            };
            if assumes_false || is_bad_address(func, func.operand(inst, func.operand_count(inst) - 1)) {
                return Some(inst);
            }
            let ends = func.never_returns(inst) && func.call(inst)?.site.tail != Some(Tail::Must);
            func.next(inst).filter(|&next| ends && func.op(next) != Op::Unreachable)
        }
        _ => None,
    }
}

#[inline]
fn is_bad_address(func: &Function, address: Value) -> bool {
    address.is_undef_or_poison() || (address.is_null() && !func.null_is_valid(func.ty(address)))
}

/// Sends an `invoke` that never returns to an unreachable block.
fn end_after_invoke(graph: &mut Graph, block: Block) {
    let (func, normal) = (&mut *graph.func, Edge::new(block, 0));
    if func.never_returns(func.terminator(block)) && func.op(func.first_non_phi(func.target(normal))) != Op::Unreachable
    {
        let nowhere = func.new_block(block, block, ".unreachable");
        graph.redirect(normal, nowhere.route(&[]));
    }
}

/// Removes what is guaranteed to reach the block's `unreachable`, and the edges into the block if that is all of it.
pub fn spread_unreachable(graph: &mut Graph, cx: &mut Context, block: Block) -> bool {
    let func = &mut *graph.func;
    let is_doomed = |&inst: &Inst| func.always_continues(inst) && !func.op(inst).is_exception_pad();
    if let Some(first) = func.insts_backwards(block).skip(1).take_while(is_doomed).last() {
        cut_off(func, first);
        graph.revisit_predecessors(block);
    }
    let func = &*graph.func;
    let first = func.first_non_phi(block);
    let is_empty_pad = matches!(func.op(first), Op::LandingPad { .. } | Op::CleanupPad)
        && func.next(first) == Some(func.terminator(block));
    if func.op(first) != Op::Unreachable && !is_empty_pad {
        return false;
    }
    let mut changed = false;
    for edge in func.in_edges(block).to_vec() {
        // An earlier removal may have rebuilt this terminator, or deleted its block.
        let func = &*graph.func;
        if func.has_block(edge.from) && edge.index() < func.successor_count(edge.from) && func.target(edge) == block {
            changed |= remove_edge(graph, cx, edge);
        }
    }
    changed
}

/// Removes an edge that is never taken, where the terminator allows it. Switches drop such cases themselves.
fn remove_edge(graph: &mut Graph, cx: &mut Context, edge: Edge) -> bool {
    let func = &mut *graph.func;
    let end = func.terminator(edge.from);
    match func.op(end) {
        Op::Jump => graph.set_terminator(edge.from, Terminator::Unreachable),
        Op::Branch => {
            let other = Edge::new(edge.from, 1 - edge.index());
            if func.target(other) != func.target(edge) {
                assume_taken(func, other);
            }
            graph.fold_to_edge(other);
        }
        Op::Invoke(_) if edge.index() == 1 => graph.edit_successors(edge.from, |func| func.invoke_to_call(end)),
        _ => return false,
    }
    EDGE_REMOVED.report(cx, graph.func, end);
    graph.revisit_predecessors(edge.from);
    true
}

/// Keeps what `__builtin_unreachable` has told of a condition.
fn assume_taken(func: &mut Function, edge: Edge) {
    let branch = func.terminator(edge.from);
    let condition = func.operand(branch, 0);
    if !condition.is_constant() {
        let holds = if edge.index() == 0 { condition } else { speculation::negate(func, branch, condition) };
        func.before(branch).intrinsic(Intrinsic::Assume, &[], Type::VOID, &[holds]);
    }
}

/// Removes an edge that gives a phi a value, such as null, which the block is guaranteed to misuse.
pub fn remove_undefined_edge(graph: &mut Graph, cx: &mut Context, block: Block) -> bool {
    let func = &mut *graph.func;
    if !func.has_phis(block) || func.in_edges(block).len() > MAX_FAN {
        return false;
    }
    let is_suspect = |value: Value| value.is_undef_or_poison() || func.module.is_zero(value);
    let is_removable = |edge: Edge| func.op(func.terminator(edge.from)).is_plain_branch();
    let start = func.first_non_phi(block);
    let undefined_edge = |phi| {
        let mut incoming = func.incoming(phi).filter(|&(edge, value)| is_suspect(value) && is_removable(edge));
        incoming.find(|&(_, value)| is_sure_to_misuse(func, start, phi.into(), value))
    };
    let Some((edge, _)) = func.phis(block).find_map(undefined_edge) else { return false };
    if !remove_edge(graph, cx, edge) {
        let nowhere = graph.func.new_block(edge.from, edge.from, ".unreachable");
        graph.redirect(edge, nowhere.route(&[]));
    }
    true
}

/// Whether the code from `start` on is undefined if `subject` is `constant`, which is zero, undef or poison.
fn is_sure_to_misuse(func: &Function, start: Inst, subject: Value, constant: Value) -> bool {
    let is_undefined = constant.is_undef_or_poison();
    let is_bad_address = func.module.is_pointer(func.ty(constant)) && is_bad_address(func, constant);
    // An inbounds step from null gives null or poison, and neither may be accessed.
    let points_nowhere = |address: Value| {
        let stays = |gep| func.flags(gep).contains(Flags::INBOUNDS) && func.operand(gep, 0) == subject;
        is_bad_address
            && (address == subject || matches!(func.definition(address), Some((gep, Op::Gep(_))) if stays(gep)))
    };
    let breaks =
        |has: &dyn Fn(Attr) -> bool| has(Attr::NoUndef) && (is_undefined || (is_bad_address && has(Attr::NonNull)));
    for inst in std::iter::successors(Some(start), |&inst| func.next(inst)).take(USE_SEARCH_BUDGET) {
        let misuses = match func.op(inst) {
            Op::Load(access) => !access.volatile && points_nowhere(func.operand(inst, 0)),
            Op::Store(access) => !access.volatile && points_nowhere(func.operand(inst, 1)),
            Op::Binary(op) => op.can_trap() && func.operand(inst, 1) == subject,
            Op::Return => {
                func.operands(inst).any(|value| value == subject)
                    && breaks(&|attr| func.module.has_attr(func.header().attributes.result, attr))
            }
            _ => func.call(inst).is_some_and(|call| {
                let mut positions = (0..call.argument_count()).filter(|&it| func.operand(inst, it) == subject);
                points_nowhere(call.callee)
                    || positions.any(|position| {
                        call.intrinsic() == Some(Intrinsic::Assume) || breaks(&|attr| call.argument_has(position, attr))
                    })
            }),
        };
        if misuses || !func.always_continues(inst) {
            return misuses;
        }
    }
    false
}
