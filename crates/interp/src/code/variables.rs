//! The local variables of unoptimized code, which are kept in registers.
//!
//! An `alloca` is such a variable if nothing could tell: it is only loaded and stored whole, in one type and with one
//! `!tbaa` tag, and always within its lifetime. Most of its loads then need no step, as their users read its register,
//! and most of its stores none, as the value is computed into that register.

use backedge_ir::{Block, Function, Inst, Intrinsic, Md, MdKind, Op, SecondaryMap, Type, Value};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::Access;
use crate::program::Program;

/// The liveness of more variables than this, times blocks, is not worked out.
const MAX_LIVENESS_BITS: usize = 1 << 28;

#[derive(Clone, Copy)]
pub enum Role {
    /// The `alloca`, or the start of its lifetime: the variable is undef.
    Reset(Inst),
    Load(Inst),
    Store(Inst),
    /// It needs no step.
    Idle,
}

#[derive(Default)]
pub struct Variables {
    /// By their `alloca`.
    pub types: FxHashMap<Inst, Type>,
    pub roles: FxHashMap<Inst, Role>,
    /// The instructions whose value lies in a variable's register.
    pub homes: FxHashMap<Inst, Inst>,
}

#[derive(Clone, Copy, PartialEq)]
enum Use {
    Load,
    Store,
    Start,
    End,
}

/// What an instruction does with an address, if it is one of the things that are done with a variable.
fn use_of(func: &Function, inst: Inst) -> Option<(Use, usize)> {
    match (func.op(inst), func.intrinsic(inst)) {
        (Op::Load(_), _) => Some((Use::Load, 0)),
        (Op::Store(_), _) => Some((Use::Store, 1)),
        (Op::Call(_), Some(Intrinsic::LifetimeStart)) => Some((Use::Start, func.operand_count(inst).checked_sub(2)?)),
        (Op::Call(_), Some(Intrinsic::LifetimeEnd)) => Some((Use::End, func.operand_count(inst).checked_sub(2)?)),
        _ => None,
    }
}

impl Variables {
    pub fn of(program: &Program, func: &Function) -> Self {
        let mut variables = Self { types: candidates(program, func), ..Self::default() };
        if variables.types.is_empty() {
            return variables;
        }
        variables.drop_escaping(program, func);
        variables.drop_dormant(func);
        let mut uses: SecondaryMap<Inst, u32> = SecondaryMap::new();
        func.all_insts().flat_map(|inst| func.operands(inst)).filter_map(Value::as_inst).for_each(|it| uses[it] += 1);
        for &block in func.dominators().reverse_postorder() {
            variables.assign_roles(program, func, block, &uses);
        }
        variables
    }

    /// The variable that an instruction uses, and how.
    fn used_by(&self, func: &Function, inst: Inst) -> Option<(Inst, Use)> {
        let (kind, position) = use_of(func, inst)?;
        func.operand(inst, position).as_inst().filter(|it| self.types.contains_key(it)).map(|variable| (variable, kind))
    }

    fn drop_escaping(&mut self, program: &Program, func: &Function) {
        let mut tags: FxHashMap<Inst, Md> = FxHashMap::default();
        for inst in func.all_insts() {
            for (position, operand) in func.operands(inst).enumerate() {
                let Some((variable, &ty)) = operand.as_inst().and_then(|it| Some((it, self.types.get(&it)?))) else {
                    continue;
                };
                let Op::Alloca { align, .. } = func.op(variable) else { continue };
                let mut is_whole = || {
                    let tag = func.attached(inst, MdKind::Tbaa);
                    func.accessed(inst).is_some_and(|(_, accessed)| accessed == ty)
                        && func.op(inst).access().is_some_and(|access| access.align.bytes() <= align.bytes())
                        && Access::read(program, func, inst).rare.is_none()
                        && tag.is_none_or(|tag| *tags.entry(variable).or_insert(tag) == tag)
                };
                match use_of(func, inst).filter(|&(_, at)| at == position) {
                    Some((Use::Start | Use::End, _)) => {}
                    Some(_) if is_whole() => {}
                    _ => _ = self.types.remove(&variable),
                }
            }
        }
    }

    /// Drops those that some path accesses outside their lifetime.
    fn drop_dormant(&mut self, func: &Function) {
        let mut numbers: FxHashMap<Inst, usize> = FxHashMap::default();
        let mut marked = Vec::new();
        let mut is_dormant_at_first = Vec::new();
        for (variable, kind) in func.all_insts().filter_map(|inst| self.used_by(func, inst)) {
            if matches!(kind, Use::Start | Use::End) {
                let number = *numbers.entry(variable).or_insert(marked.len());
                if number == marked.len() {
                    marked.push(variable);
                    is_dormant_at_first.push(false);
                }
                is_dormant_at_first[number] |= kind == Use::Start;
            }
        }
        if marked.len() * func.block_capacity() > MAX_LIVENESS_BITS {
            return marked.iter().for_each(|variable| _ = self.types.remove(variable));
        }
        // For each block, the variables that may be dormant at its start.
        let mut dormant: SecondaryMap<Block, FixedBitSet> = SecondaryMap::new();
        dormant[func.entry()] = (0..marked.len()).filter(|&number| is_dormant_at_first[number]).collect();
        let (mut misused, mut has_grown) = (Vec::new(), !marked.is_empty());
        while std::mem::take(&mut has_grown) {
            for &block in func.dominators().reverse_postorder() {
                let mut now = dormant[block].clone();
                now.grow(marked.len());
                for (variable, kind) in func.insts(block).filter_map(|inst| self.used_by(func, inst)) {
                    match (numbers.get(&variable), kind) {
                        (Some(&number), Use::Start | Use::End) => now.set(number, kind == Use::End),
                        (Some(&number), _) if now.contains(number) => misused.push(variable),
                        _ => {}
                    }
                }
                for next in func.successors(block) {
                    let retreats = func.dominators().rank(next) <= func.dominators().rank(block);
                    has_grown |= retreats && !now.is_subset(&dormant[next]);
                    dormant[next].union_with(&now);
                }
            }
        }
        misused.iter().for_each(|variable| _ = self.types.remove(variable));
    }

    fn assign_roles(&mut self, program: &Program, func: &Function, block: Block, uses: &SecondaryMap<Inst, u32>) {
        // The values that their variable still has, each with the load or store that says so, and its uses to come.
        let mut current: FxHashMap<Inst, (Inst, Inst, u32)> = FxHashMap::default();
        let mut values_of: FxHashMap<Inst, Vec<Inst>> = FxHashMap::default();
        let mut previous = None;
        for inst in func.insts(block).filter(|&inst| func.op(inst) != Op::Phi) {
            for value in func.operands(inst).filter_map(Value::as_inst) {
                let Some((variable, access, left)) = current.get_mut(&value) else { continue };
                *left -= 1;
                if *left == 0 {
                    self.roles.insert(*access, Role::Idle);
                    self.homes.insert(value, *variable);
                }
            }
            let used = self.used_by(func, inst).or(self.types.contains_key(&inst).then_some((inst, Use::Start)));
            let before = previous.replace(inst);
            let Some((variable, kind)) = used else { continue };
            if kind != Use::Load {
                values_of.remove(&variable).into_iter().flatten().for_each(|value| _ = current.remove(&value));
            }
            let is_computed_here = |&value: &Inst| func.operand(inst, 0) == value && !self.roles.contains_key(&value);
            let role = match kind {
                Use::Start => Role::Reset(variable),
                Use::End => Role::Idle,
                Use::Store => match before.filter(is_computed_here) {
                    Some(value) if uses[value] == 1 => {
                        self.homes.insert(value, variable);
                        Role::Idle
                    }
                    Some(value) => {
                        current.insert(value, (variable, inst, uses[value] - 1));
                        values_of.entry(variable).or_default().push(value);
                        Role::Store(variable)
                    }
                    None => Role::Store(variable),
                },
                Use::Load => {
                    let facts = Access::read(program, func, inst).value;
                    if !facts.no_undef && facts.limits.is_none() {
                        current.insert(inst, (variable, inst, uses[inst]));
                        values_of.entry(variable).or_default().push(inst);
                    }
                    Role::Load(variable)
                }
            };
            self.roles.insert(inst, role);
        }
    }
}

/// The `alloca`s at the start of a function that hold one scalar of whole bytes.
fn candidates(program: &Program, func: &Function) -> FxHashMap<Inst, Type> {
    let module = func.module;
    let scalar = |inst| {
        let Op::Alloca { allocated, .. } = func.op(inst) else { return None };
        let is_one = module.int(func.operand(inst, 0))?.to_u64() == Some(1);
        let is_scalar = !module.is_vector(allocated) && !module.is_aggregate(allocated);
        let &[leaf] = &program.shape(allocated).ok()?.leaves[..] else { return None };
        (is_one && is_scalar && leaf.width.is_multiple_of(8)).then_some((inst, allocated))
    };
    func.insts(func.entry()).filter(|_| program.keeps_variables_in_registers).filter_map(scalar).collect()
}
