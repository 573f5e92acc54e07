//! The table of what has been computed, by operation and operands.

use backedge_analysis::memory::MemorySsa;
use backedge_ir::{Attr, BinaryOp, Block, Function, Inst, Intrinsic, Op, Survivor, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Numbering;
use super::scoped::Scoped;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operation {
    Plain(Op),
    /// Whatever its attributes. The callee is an operand.
    Call,
    Phi(Block),
    /// A `getelementptr` of any type that adds this many bytes.
    Offset(u32),
    /// One that adds its index times this many bytes.
    Stride(u32),
}

/// Instructions with equal keys give the same value, and their flags mean the same.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Key {
    operation: Operation,
    ty: Type,
    operands: SmallVec<[Value; 4]>,
}

impl Key {
    /// The key that `inst` would have with these operands. `None` if it is not a mere function of them and of memory.
    pub fn new(func: &Function, inst: Inst, mut operands: SmallVec<[Value; 4]>) -> Option<Self> {
        let (ty, op) = (func.ty(inst), func.op(inst));
        let (op, commutes) = match op {
            Op::Binary(binary) => (op, binary.is_commutative()),
            Op::ICmp(_) | Op::FCmp(_) => return Some(Self::comparison(op, ty, [operands[0], operands[1]])),
            Op::Phi => return Some(Self { operation: Operation::Phi(func.block_of(inst)), ty, operands }),
            Op::Gep(source) => return Some(Self::address(func, source, ty, operands)),
            Op::ExtractValue(indices) => match checked_arithmetic(func, operands[0]) {
                Some((call, binary)) if func.module.indices(indices) == [0] => {
                    operands = func.operands(call).take(2).collect();
                    (Op::Binary(binary), binary.is_commutative())
                }
                _ => (op, false),
            },
            Op::Call(_) if is_function_of_inputs(func, inst) => {
                let has_like_arguments =
                    func.call(inst).is_some_and(|call| call.argument_attributes(0) == call.argument_attributes(1));
                (op, has_like_arguments && func.intrinsic(inst).is_some_and(commutes))
            }
            Op::FNeg | Op::Cast(_) | Op::Select | Op::Freeze | Op::InsertValue(_) => (op, false),
            Op::ExtractElement | Op::InsertElement | Op::ShuffleVector => (op, false),
            _ => return None,
        };
        if commutes {
            (operands[0], operands[1]) = Value::unordered_key(operands[0], operands[1]);
        }
        Some(Self {
            operation: if op.call_site().is_some() { Operation::Call } else { Operation::Plain(op) },
            ty,
            operands,
        })
    }

    fn comparison(op: Op, ty: Type, [left, right]: [Value; 2]) -> Self {
        let ordered = Value::unordered_key(left, right);
        let op = match op {
            Op::ICmp(predicate) if ordered.0 != left => Op::ICmp(predicate.swapped()),
            Op::FCmp(predicate) if ordered.0 != left => Op::FCmp(predicate.swapped()),
            _ => op,
        };
        Self { operation: Operation::Plain(op), ty, operands: SmallVec::from_slice(&[ordered.0, ordered.1]) }
    }

    /// Only addresses that take one step forward are compared by their bytes: for others, `inbounds` says more.
    fn address(func: &Function, source: Type, ty: Type, mut operands: SmallVec<[Value; 4]>) -> Self {
        let module = func.module;
        let steps_forward = operands[1..].iter().all(|&index| module.int(index).is_none_or(|it| !it.is_negative()));
        let offset = (steps_forward && module.data_layout().is_known)
            .then(|| module.gep_offset(source, ty, operands[1..].iter().copied()))
            .flatten();
        let by_bytes = offset.and_then(|offset| match offset.scaled[..] {
            [] => Some((Operation::Offset(offset.constant.try_into().ok()?), None)),
            [(index, stride)] if offset.constant == 0 => {
                Some((Operation::Stride(stride.try_into().ok()?), Some(index)))
            }
            _ => None,
        });
        let Some((operation, index)) = by_bytes else {
            return Self { operation: Operation::Plain(Op::Gep(source)), ty, operands };
        };
        operands.truncate(1);
        operands.extend(index);
        Self { operation, ty, operands }
    }

    /// The key of the comparison with the opposite result.
    fn inverse(&self) -> Option<Self> {
        let op = match self.operation {
            Operation::Plain(Op::ICmp(predicate)) => Op::ICmp(predicate.inverse()),
            Operation::Plain(Op::FCmp(predicate)) => Op::FCmp(predicate.inverse()),
            _ => return None,
        };
        Some(Self { operation: Operation::Plain(op), ..self.clone() })
    }
}

fn is_function_of_inputs(func: &Function, inst: Inst) -> bool {
    func.call(inst).is_some_and(|call| {
        // A coroutine may go on in another thread, where even a call that touches no memory gives something else.
        let stays_in_thread = call.intrinsic().is_some_and(|it| it.behaviour() == backedge_ir::Behaviour::Speculatable)
            || !func.has_attr(Attr::PresplitCoroutine);
        !func.memory_access(inst).writes() && stays_in_thread && !call.has(Attr::StrictFp) && func.can_duplicate(inst)
    })
}

fn commutes(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    matches!(
        intrinsic,
        SMax | SMin | UMax | UMin | SAddSat | UAddSat | Minimum | Maximum | MinNum | MaxNum | Fma | FMulAdd
    ) || matches!(intrinsic, SAddWithOverflow | UAddWithOverflow | SMulWithOverflow | UMulWithOverflow)
}

/// The call and its operation, if the value is the result of an intrinsic such as `llvm.sadd.with.overflow`.
fn checked_arithmetic(func: &Function, value: Value) -> Option<(Inst, BinaryOp)> {
    let call = value.as_inst()?;
    match func.intrinsic(call)? {
        Intrinsic::SAddWithOverflow | Intrinsic::UAddWithOverflow => Some((call, BinaryOp::Add)),
        Intrinsic::SSubWithOverflow | Intrinsic::USubWithOverflow => Some((call, BinaryOp::Sub)),
        Intrinsic::SMulWithOverflow | Intrinsic::UMulWithOverflow => Some((call, BinaryOp::Mul)),
        _ => None,
    }
}

pub struct Expressions(FxHashMap<Key, Scoped<Inst>>);

impl Expressions {
    pub fn new(func: &Function) -> Self {
        Self(FxHashMap::with_capacity_and_hasher(func.inst_capacity() / 4, Default::default()))
    }
}

impl Numbering<'_, '_, '_> {
    /// Replaces `inst` with an equal instruction that dominates it, and says so, or else enters it in the table.
    pub(super) fn number(&mut self, inst: Inst) -> bool {
        let (func, block) = (&*self.func, self.func.block_of(inst));
        let Some(key) = Key::new(func, inst, func.operand_list(inst)) else { return false };
        let opposite = key.inverse().and_then(|inverse| self.leader(&inverse, block, inst));
        if let Some(truth) = opposite.and_then(|opposite| self.known_truth(opposite.into(), block)) {
            self.cx.count("instructions simplified", 1);
            self.func.replace(inst, !truth);
            return true;
        }
        let sees_same_memory = |leader| {
            reads_nothing(func, inst)
                || !self.memory.get_or_init(|| MemorySsa::new(func)).is_clobbered_between(
                    func,
                    &self.aliases,
                    leader,
                    inst,
                )
        };
        let entries = self.expressions.0.entry(key).or_default();
        let leader = entries.at(&self.dominators, block).find(|&it| func.has_inst(it) && can_stand_for(func, it, inst));
        match leader.filter(|&leader| sees_same_memory(leader)) {
            Some(leader) => {
                self.cx.count("instructions replaced", 1);
                self.weaken_for(leader, inst);
                self.func.replace(inst, leader);
                true
            }
            None => {
                entries.insert(&self.dominators, block, inst);
                false
            }
        }
    }

    /// Enters an instruction that was added at the end of a block, if all before it there have been visited.
    pub(super) fn enter_copy(&mut self, copy: Inst) {
        let block = self.func.block_of(copy);
        let key = Key::new(self.func, copy, self.func.operand_list(copy));
        if let Some(key) = key.filter(|_| self.finished.contains(block)) {
            self.expressions.0.entry(key).or_default().insert(&self.dominators, block, copy);
        }
    }

    /// An instruction with this key that is at hand at the end of `block`, and may stand for `inst` if memory allows.
    /// It may have been replaced since.
    pub(super) fn leader(&self, key: &Key, block: Block, inst: Inst) -> Option<Inst> {
        let func = &*self.func;
        let is_usable = |&leader: &Inst| func.has_inst(leader) || replacement_for(func, leader, inst).is_some();
        let entries = self.expressions.0.get(key)?;
        entries.at(&self.dominators, self.origin(block)).filter(is_usable).find(|&it| can_stand_for(func, it, inst))
    }

    pub(super) fn weaken_for(&mut self, leader: Inst, inst: Inst) {
        if !has_no_more_facts(self.func, leader, inst) {
            self.func.merge_facts(leader, inst, Survivor::StaysPut);
        }
    }
}

fn reads_nothing(func: &Function, inst: Inst) -> bool {
    func.op(inst).call_site().is_none() || func.memory_access(inst).is_empty()
}

fn can_stand_for(func: &Function, leader: Inst, inst: Inst) -> bool {
    leader != inst && (func.op(inst).call_site().is_none() || func.same_operation(leader, inst))
}

/// What has replaced `removed`, if it may stand for `inst` too. Its facts can be weakened no further.
pub fn replacement_for(func: &Function, removed: Inst, inst: Inst) -> Option<Value> {
    let value = func.resolve(removed.into());
    (value.as_inst().is_none_or(|it| func.has_inst(it)) && has_no_more_facts(func, removed, inst)).then_some(value)
}

fn has_no_more_facts(func: &Function, leader: Inst, inst: Inst) -> bool {
    func.flags(inst).contains(func.flags(leader))
        && func.op(leader).call_site() == func.op(inst).call_site()
        && func.attachments(leader).iter().all(|attachment| func.attachments(inst).contains(attachment))
}
