//! What inlining one call would add to its caller.
//!
//! The callee is walked as if it ran with the call's constant arguments. What folds, what can then not be reached, and
//! accesses to the caller's stack slots, which `sroa` will remove, cost nothing.

use backedge_analysis::memory::Address;
use backedge_analysis::values::simplify_op;
use backedge_ir::{Attr, Block, CastOp, Edge, Flags, Function, Inst, Intrinsic, Op, Type, Value, ValueKind};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

const INSTRUCTION: i64 = 5;
/// What a call costs besides its arguments, in the registers that it spoils.
const CALL: i64 = 30;
/// What it is worth that an indirect call becomes a direct one.
const DEVIRTUALIZED: i64 = 100;

#[derive(Default)]
pub struct Estimate {
    pub cost: i64,
    /// The callee's instructions that these constants can replace.
    pub constants: FxHashMap<Inst, Value>,
    pub decided: FxHashMap<Block, Edge>,
}

/// A stack slot of the caller's that an argument points into.
#[derive(Clone, Copy, Default)]
struct Slot {
    /// The cost of the accesses so far, which falls due if the address escapes.
    saved: i64,
    has_escaped: bool,
}

struct Walk<'a> {
    caller: &'a Function<'a>,
    callee: &'a Function<'a>,
    arguments: SmallVec<[Value; 8]>,
    slots: SmallVec<[Option<Slot>; 8]>,
    /// The argument that each address is a constant offset from, if that has a slot.
    offsets: FxHashMap<Inst, usize>,
    live: FxHashSet<Block>,
    estimate: Estimate,
}

/// `None` if it is more than `threshold`. A callee that is left with no branch may cost half as much again.
pub fn estimate(caller: &Function, call: Inst, callee: &Function, threshold: i64) -> Option<Estimate> {
    let count = callee.signature().parameters.len();
    let arguments: SmallVec<[Value; 8]> = caller.operands(call).take(count).collect();
    let slot = |(position, &argument): (usize, &Value)| {
        let is_copied = caller.module.has_attr(callee.argument_attributes(position), Attr::ByVal);
        (is_copied || points_into_slot(caller, argument)).then(Slot::default)
    };
    let slots = arguments.iter().enumerate().map(slot).collect();
    let mut walk = Walk {
        caller,
        callee,
        arguments,
        slots,
        offsets: FxHashMap::default(),
        live: FxHashSet::default(),
        estimate: Estimate::default(),
    };
    walk.estimate.cost = -CALL - INSTRUCTION * count as i64;
    // A block on an irreducible cycle may be reached after its turn.
    let follows_branches = !callee.may_have_loops() || !callee.loops().has_irreducible_cycle();
    let mut limit = threshold + threshold / 2;
    for &block in callee.dominators().reverse_postorder() {
        if follows_branches && block != callee.entry() && !walk.live.contains(&block) {
            continue;
        }
        for inst in callee.insts(block) {
            walk.estimate.cost += if follows_branches && walk.fold(inst) { 0 } else { walk.cost_of(inst) };
            if walk.estimate.cost > limit {
                return None;
            }
        }
        match walk.estimate.decided.get(&block) {
            Some(&edge) => _ = walk.live.insert(callee.target(edge)),
            None => {
                walk.live.extend(callee.successors(block));
                limit = if matches!(callee.op(callee.terminator(block)), Op::Branch | Op::Switch) {
                    threshold
                } else {
                    limit
                };
            }
        }
    }
    (walk.estimate.cost <= limit).then_some(walk.estimate)
}

fn points_into_slot(func: &Function, value: Value) -> bool {
    matches!(func.definition(value), Some((_, Op::Alloca { .. } | Op::Gep(_)))) && {
        let address = Address::of(func, value);
        address.has_constant_offset() && matches!(func.definition(address.base), Some((_, Op::Alloca { .. })))
    }
}

/// The size of the function's stack slots. `None` if it allocates as it runs, or asks where its frame is.
pub fn frame_bytes(func: &Function) -> Option<u64> {
    let bytes = |inst| match func.op(inst) {
        Op::Alloca { .. } if func.is_static_alloca(inst) => func.alloca_bytes(inst),
        Op::Alloca { .. } => None,
        _ if func.is_unknown_intrinsic(inst) => {
            let asks = ["llvm.returnaddress", "llvm.frameaddress", "llvm.addressofreturnaddress"]
                .map(|it| func.call(inst).is_some_and(|call| call.name().starts_with(it.as_bytes())));
            (!asks.contains(&true)).then_some(0)
        }
        _ => Some(0),
    };
    func.all_insts().try_fold(0, |total: u64, inst| total.checked_add(bytes(inst)?))
}

impl Walk<'_> {
    fn constant(&self, value: Value) -> Option<Value> {
        match value.kind() {
            ValueKind::Constant => Some(value),
            ValueKind::Argument(position) => {
                // The callee gets the address of a copy.
                let is_passed = || !self.callee.module.has_attr(self.callee.argument_attributes(position), Attr::ByVal);
                Some(self.arguments[position]).filter(|it| it.is_constant() && !it.is_undef_or_poison() && is_passed())
            }
            ValueKind::Inst(inst) => self.estimate.constants.get(&inst).copied(),
        }
    }

    /// Returns whether the instruction will be gone.
    fn fold(&mut self, inst: Inst) -> bool {
        let (callee, op) = (self.callee, self.callee.op(inst));
        let folded = match op {
            Op::Branch | Op::Switch => {
                let (block, condition) = (callee.block_of(inst), self.constant(callee.operand(inst, 0)));
                let edge = condition.and_then(|it| callee.edge_taken_for(block, it));
                return edge.map(|edge| self.estimate.decided.insert(block, edge)).is_some();
            }
            Op::Phi => self.incoming_constant(inst),
            _ if callee.ty(inst) == Type::VOID || op.is_terminator() => None,
            _ if callee.operands(inst).any(|it| !it.is_constant() && self.constant(it).is_some()) => {
                let operands: SmallVec<[Value; 4]> =
                    callee.operands(inst).map(|it| self.constant(it).unwrap_or(it)).collect();
                simplify_op(callee, op, callee.flags(inst), callee.ty(inst), &operands)
                    .filter(|_| callee.is_removable(inst))
            }
            Op::ICmp(_) => self.compare_argument(inst),
            _ => None,
        };
        let folded = folded.filter(|it| it.is_constant() && !it.is_undef_or_poison());
        folded.map(|constant| self.estimate.constants.insert(inst, constant)).is_some()
    }

    fn incoming_constant(&self, phi: Inst) -> Option<Value> {
        let callee = self.callee;
        let may_be_taken = |edge: Edge| {
            let is_live = edge.from == callee.entry() || self.live.contains(&edge.from);
            callee.closes_loop(edge)
                || (is_live && self.estimate.decided.get(&edge.from).is_none_or(|&only| only == edge))
        };
        let mut values =
            callee.incoming(phi).filter(|&(edge, _)| may_be_taken(edge)).map(|(_, value)| self.constant(value));
        let first = values.next()??;
        values.all(|other| other == Some(first)).then_some(first)
    }

    /// The caller may know that an argument is not null, or what range it lies in.
    fn compare_argument(&self, compare: Inst) -> Option<Value> {
        let [left, right] = self.callee.operand_array(compare);
        let ValueKind::Argument(position) = left.kind() else { return None };
        let is_passed = !self.callee.module.has_attr(self.callee.argument_attributes(position), Attr::ByVal);
        let operands = [self.arguments[position], right];
        (right.is_constant() && is_passed && !operands[0].is_constant()).then(|| {
            simplify_op(self.caller, self.callee.op(compare), Flags::empty(), self.callee.ty(compare), &operands)
        })?
    }

    /// The argument whose slot the address lies in, while that has not escaped.
    fn slot_of(&self, address: Value) -> Option<usize> {
        let position = match address.kind() {
            ValueKind::Argument(position) => position,
            ValueKind::Inst(inst) => *self.offsets.get(&inst)?,
            ValueKind::Constant => return None,
        };
        self.slots[position].is_some_and(|slot| !slot.has_escaped).then_some(position)
    }

    fn cost_of(&mut self, inst: Inst) -> i64 {
        let callee = self.callee;
        let address = match callee.op(inst) {
            Op::Gep(_) if callee.operands(inst).skip(1).all(|it| self.constant(it).is_some()) => {
                let slot = self.slot_of(callee.operand(inst, 0));
                self.offsets.extend(slot.map(|slot| (inst, slot)));
                return 0;
            }
            Op::Load(access) | Op::Store(access) if access.is_simple() => Some(callee.operand_count(inst) - 1),
            Op::Call(_) if let Some(intrinsic) = callee.intrinsic(inst) => {
                let is_fixed =
                    (intrinsic.is_copy() || intrinsic.is_fill()) && self.constant(callee.operand(inst, 2)).is_some();
                match is_fixed {
                    true => return INSTRUCTION * 2,
                    false if is_marker(intrinsic) => return 0,
                    false => None,
                }
            }
            _ => None,
        };
        let (mut own, mut due) = (self.plain_cost(inst), 0);
        for (position, operand) in callee.operands(inst).enumerate() {
            let Some(slot) = self.slot_of(operand).and_then(|slot| self.slots[slot].as_mut()) else { continue };
            if address == Some(position) {
                slot.saved += std::mem::take(&mut own);
            } else if !matches!(callee.op(inst), Op::Return) {
                (slot.has_escaped, due) = (true, due + slot.saved);
            }
        }
        own + due
    }

    fn plain_cost(&self, inst: Inst) -> i64 {
        let callee = self.callee;
        match callee.op(inst) {
            Op::Phi | Op::Jump | Op::Return | Op::Unreachable | Op::Alloca { .. } | Op::Freeze => 0,
            Op::ExtractValue(_) | Op::InsertValue(_) => 0,
            Op::Cast(CastOp::BitCast | CastOp::Trunc | CastOp::PtrToInt | CastOp::IntToPtr) => 0,
            Op::Cast(CastOp::ZExt | CastOp::SExt)
                if matches!(callee.definition(callee.operand(inst, 0)), Some((_, Op::Load(_)))) =>
            {
                0
            }
            Op::Switch => {
                // Many cases share a table, or a few tests of bits.
                let cases = callee.operand_count(inst) as i64 - 1;
                INSTRUCTION * (2 * cases).min(4 + cases / 2)
            }
            _ => match callee.call(inst) {
                Some(call) if call.intrinsic().is_some_and(|it| !it.is_copy() && !it.is_fill()) => INSTRUCTION,
                Some(call) if call.is_inline_assembly() || call.is_unknown_intrinsic() => INSTRUCTION,
                Some(call) => {
                    let becomes_direct = !call.callee.is_constant() && self.constant(call.callee).is_some();
                    CALL + INSTRUCTION * call.argument_count() as i64 - if becomes_direct { DEVIRTUALIZED } else { 0 }
                }
                None => INSTRUCTION,
            },
        }
    }
}

fn is_marker(intrinsic: Intrinsic) -> bool {
    use Intrinsic::{Assume, Expect, IsConstant, NoAliasScopeDecl, ObjectSize};
    intrinsic.is_lifetime_marker() || matches!(intrinsic, Assume | Expect | IsConstant | NoAliasScopeDecl | ObjectSize)
}
