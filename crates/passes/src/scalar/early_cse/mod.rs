//! `early-cse`: walks the dominator tree once, and replaces each instruction that repeats one above it.
//!
//! The earlier instruction has always run, with the same operands, so it has the later one's value; it stays put and
//! keeps only the facts that hold for both. On the way, instructions are simplified, dead ones are removed, and a
//! condition becomes a constant below a branch or an assumption that decides it. Memory is the job of `memory`.
//!
//! Addresses must be the same value to match, nothing is moved, and control flow is left alone.

mod access;
mod key;
mod memory;

use backedge_analysis::conditions::{Conditions, assumed_condition};
use backedge_ir::{Block, DomTree, Function, Inst, LocalMap, Op, Operand, Survivor, Type, Value};

use self::memory::{Memory, Redundancy};
use crate::context::Context;
use crate::utils::key::Key;
use crate::utils::scoped::ScopedMap;

pub const OPTIONS: &[&str] = &["memssa"];

pub fn run(func: &mut Function, cx: &mut Context) {
    let dominators = func.dominators();
    let mut walk = Walk {
        values: ScopedMap::new(&dominators, func.inst_count() / 2),
        memory: Memory::new(func, &dominators, cx.flag("memssa") == Some(true)),
        truths: Truths { dominators: &dominators, decided: LocalMap::new(func, None) },
        maybe_dead: Vec::new(),
        func,
        cx,
    };
    for &block in dominators.preorder() {
        walk.visit_block(block);
    }
    for inst in walk.maybe_dead {
        func.remove_if_dead(inst);
    }
}

/// The conditions that have been decided, each with the block from which on that holds.
struct Truths<'d> {
    dominators: &'d DomTree,
    decided: LocalMap<Option<(Block, bool)>>,
}

impl Truths<'_> {
    #[inline]
    fn get(&self, value: Value, block: Block) -> Option<bool> {
        let (from, truth) = self.decided.get(value)?;
        self.dominators.dominates(from, block).then_some(truth)
    }

    fn learn(&mut self, conditions: &Conditions, block: Block) {
        for (part, truth) in conditions.truths() {
            if self.get(part, block).is_none()
                && let Some(entry) = self.decided.get_mut(part)
            {
                *entry = Some((block, truth));
            }
        }
    }
}

struct Walk<'a, 'm, 'c> {
    func: &'a mut Function<'m>,
    cx: &'a mut Context<'c>,
    values: ScopedMap<'a, Key, Inst>,
    memory: Memory<'a>,
    truths: Truths<'a>,
    /// Instructions that have lost a use. They stay until the end, since the tables may name them.
    maybe_dead: Vec<Inst>,
}

impl Walk<'_, '_, '_> {
    fn visit_block(&mut self, block: Block) {
        self.truths.learn(&Conditions::on_entry(self.func, block), block);
        self.memory.enter(self.func, block);
        let mut next = Some(self.func.first_inst(block));
        while let Some(inst) = next {
            next = self.func.next(inst);
            self.visit(inst, block);
        }
        self.memory.leave(block);
    }

    fn visit(&mut self, inst: Inst, block: Block) {
        if !matches!(self.func.op(inst), Op::Phi) {
            self.apply_truths(inst, block);
        }
        let func = &*self.func;
        let assumed = assumed_condition(func, inst);
        if func.is_dead(inst) || key::is_needless_call(func, inst, assumed) {
            self.cx.count("dead instructions removed", 1);
            return self.remove(inst);
        }
        if let Some(condition) = assumed {
            self.truths.learn(&Conditions::given(func, condition, true), block);
        }
        if let Some(simpler) = self.cx.progress.simplify(func, inst) {
            return self.replace(inst, simpler, "instructions simplified");
        }
        match key::pure_key(func, inst) {
            Some(key) => self.visit_pure(inst, block, key),
            None => self.visit_effect(inst, block),
        }
    }

    fn apply_truths(&mut self, inst: Inst, block: Block) {
        for position in 0..self.func.operand_count(inst) {
            let operand = self.func.operand(inst, position);
            if let Some(truth) = self.truths.get(operand, block) {
                self.func.set_operand(inst, position, truth.into(), Operand::Equal);
                self.cx.count("conditions decided", 1);
            }
        }
    }

    fn visit_pure(&mut self, inst: Inst, block: Block, key: Key) {
        let func = &*self.func;
        if !func.always_continues(inst) {
            self.memory.expose_stores();
        }
        if func.ty(inst) == Type::I1
            && let Some(opposite) = key.inverse().and_then(|inverse| self.values.get(&inverse, block))
            && let Some(truth) = self.truths.get(opposite.into(), block)
        {
            return self.replace(inst, (!truth).into(), "conditions decided");
        }
        let found = self.values.find_or_insert(key, block, inst, |earlier| key::can_stand_for(func, earlier, inst));
        match found.map(|earlier| (earlier, self.truths.get(earlier.into(), block))) {
            Some((_, Some(truth))) => self.replace(inst, truth.into(), "conditions decided"),
            Some((earlier, None)) => {
                self.func.merge_facts(earlier, inst, Survivor::StaysPut);
                self.replace(inst, earlier.into(), "values reused");
            }
            None => {}
        }
    }

    fn visit_effect(&mut self, inst: Inst, block: Block) {
        match self.memory.visit(self.func, inst, block) {
            Redundancy::None => {}
            Redundancy::Repeats(earlier) => {
                self.func.reuse_for(earlier, inst);
                self.cx.passed(self.func, inst, "Reused", || "reused an earlier access to the same memory".into());
                self.replace(inst, earlier.into(), "loads and calls reused");
            }
            Redundancy::Reads(stored) => {
                self.cx.passed(self.func, inst, "Forwarded", || "replaced a load with the value stored".into());
                self.replace(inst, stored, "stores forwarded");
            }
            Redundancy::Store(store) => {
                self.cx.passed(self.func, store, "StoreRemoved", || "removed a store that changes nothing read".into());
                self.cx.count("stores removed", 1);
                self.remove(store);
            }
            Redundancy::Refused(reason) => self.cx.missed(self.func, inst, "NotReused", || reason.into()),
        }
    }

    fn replace(&mut self, inst: Inst, value: Value, figure: &'static str) {
        self.cx.count(figure, 1);
        self.func.replace_uses(inst, value);
        self.remove(inst);
    }

    fn remove(&mut self, inst: Inst) {
        self.func.remove(inst);
        let func = &*self.func;
        self.maybe_dead.extend(func.operands(inst).filter_map(Value::as_inst).filter(|&it| func.use_count(it) == 0));
    }
}
