//! Moving to the preheader what has the same operands, and sees the same memory, in every iteration.
//!
//! What is guaranteed to execute keeps all its facts. Anything else must be harmless in the preheader, and is
//! speculated.

use backedge_analysis::memory::{FrozenMemory, Tags, visible_access};
use backedge_analysis::safety::can_speculate;
use backedge_ir::{Attr, Behaviour, Inst, Intrinsic, Motion, Op};

use super::must_execute::MustExecute;
use super::{Current, MOVE_BUDGET, Motions};

/// Why an instruction whose operands are invariant must stay.
#[derive(Clone, Copy)]
enum Refusal {
    /// It is not the kind of instruction that moves.
    Pinned,
    Clobbered,
    Conditional,
    TooManyAccesses,
}

impl Motions<'_, '_, '_> {
    pub(super) fn hoist(&mut self, current: &Current) {
        let mut must_execute = MustExecute::default();
        for block in self.loops.own_blocks(current.id) {
            self.enter(current, &mut must_execute, block);
            let mut next = Some(self.func.first_non_phi(block));
            while let Some(inst) = next {
                next = self.func.next(inst);
                if !self.func.operands(inst).all(|operand| self.is_invariant(current, operand)) {
                    if self.reassociate(current, inst) {
                        continue;
                    }
                } else {
                    match self.plan_hoist(current, inst, &must_execute) {
                        Ok(motion) => {
                            self.move_to_preheader(current, inst, motion);
                            continue;
                        }
                        Err(refusal) => self.explain(inst, refusal),
                    }
                }
                if must_execute.is_guaranteed() && self.func.op(inst).access().is_some() {
                    self.guaranteed.insert(inst);
                }
                must_execute.pass(self.func, inst);
            }
            self.leave(current, &mut must_execute, block);
        }
    }

    fn plan_hoist(&self, current: &Current, inst: Inst, must_execute: &MustExecute) -> Result<Motion, Refusal> {
        let func = &*self.func;
        let op = func.op(inst);
        if op.is_terminator() || !func.can_duplicate(inst) || func.is_volatile(inst) || self.moves[inst] >= MOVE_BUDGET
        {
            return Err(Refusal::Pinned);
        }
        match (op, func.call(inst)) {
            (Op::Load(access), _) if access.is_unordered() => self.check_read(current, inst)?,
            (Op::Store(access), _) if access.is_unordered() => self.check_write(current, inst, must_execute)?,
            (_, Some(call)) => match call.intrinsic() {
                Some(Intrinsic::Assume) => {}
                Some(intrinsic) if intrinsic.is_fill() => self.check_write(current, inst, must_execute)?,
                Some(intrinsic) if intrinsic.behaviour() == Behaviour::Speculatable => {}
                _ if self.is_coroutine || call.has(Attr::StrictFp) => return Err(Refusal::Pinned),
                // Once it has passed it always will, and all that it reads is for when it fails.
                None if call.name() == b"llvm.experimental.guard" && must_execute.is_first() => {}
                Some(Intrinsic::InvariantStart) if func.use_count(inst) == 0 && must_execute.is_first() => {}
                _ if func.memory_access(inst).writes() => return Err(Refusal::Pinned),
                _ if !func.always_continues(inst) && !must_execute.is_first() && must_execute.is_guaranteed() => {
                    return Err(Refusal::Conditional);
                }
                _ if visible_access(func, inst).reads() => self.check_read(current, inst)?,
                _ => {}
            },
            _ if func.has_side_effects(inst) => return Err(Refusal::Pinned),
            _ => {}
        }
        if must_execute.is_guaranteed() {
            Ok(Motion::Equivalent)
        } else if self.may_speculate && can_speculate(func, inst, func.terminator(current.preheader)) {
            Ok(Motion::Speculated)
        } else {
            Err(Refusal::Conditional)
        }
    }

    /// Nothing in the loop may write what `reader` reads.
    fn check_read(&self, current: &Current, reader: Inst) -> Result<(), Refusal> {
        let is_frozen = || {
            let location = self.aliases.location(self.func, reader);
            let frozen = self.frozen.get_or_init(|| FrozenMemory::new(self.func));
            location.is_constant() || frozen.covers(self.func, self.dominators, &location, current.preheader)
        };
        if !current.summary.writes || (matches!(self.func.op(reader), Op::Load(_)) && is_frozen()) {
            return Ok(());
        }
        let clobbers =
            |(inst, writes)| writes && self.aliases.may_clobber(self.func, inst, reader, current.iterations());
        match self.accesses(current).ok_or(Refusal::TooManyAccesses)?.any(clobbers) {
            true => Err(Refusal::Clobbered),
            false => Ok(()),
        }
    }

    /// A write that is guaranteed to execute need only run once, if nothing reads its bytes before it or changes them
    /// after.
    fn check_write(&self, current: &Current, writer: Inst, must_execute: &MustExecute) -> Result<(), Refusal> {
        if !must_execute.is_guaranteed() {
            return Err(Refusal::Conditional);
        }
        let location = self.aliases.location(self.func, writer).untyped();
        let mut has_run = false;
        for (inst, writes) in self.accesses(current).ok_or(Refusal::TooManyAccesses)? {
            if inst == writer {
                has_run = true;
            } else if writes || !has_run {
                let effect = self.aliases.effect_on(self.func, inst, &location, current.iterations());
                if effect.writes() || (effect.reads() && !has_run) {
                    return Err(Refusal::Clobbered);
                }
            }
        }
        Ok(())
    }

    fn move_to_preheader(&mut self, current: &Current, inst: Inst, motion: Motion) {
        let name = self.func.op(inst).name();
        self.cx.passed(self.func, inst, "Hoisted", || format!("hoisting {name}"));
        self.cx.count("instructions hoisted", 1);
        self.drop_inner_scopes(current, inst);
        let motion = Motion::new(motion == Motion::Speculated, true);
        self.func.move_before(inst, self.func.terminator(current.preheader), motion);
        self.aliases.forget(inst);
        self.moves[inst] += 1;
    }

    /// A scope that is declared in the loop means nothing outside it.
    pub(super) fn drop_inner_scopes(&mut self, current: &Current, inst: Inst) {
        if self.aliases.has_varying_scope(self.func, &Tags::of(self.func, inst), current.iterations()) {
            self.func.leave_scopes(inst);
        }
    }

    fn explain(&mut self, inst: Inst, refusal: Refusal) {
        let (name, reason) = match refusal {
            Refusal::Pinned => return,
            Refusal::Clobbered => ("MemoryMayChange", "other code in the loop may touch the same memory"),
            Refusal::Conditional => {
                ("NotGuaranteedToExecute", "it is not guaranteed to execute, and is not safe to run early")
            }
            Refusal::TooManyAccesses => ("TooManyAccesses", "the loop has too many accesses to memory to check"),
        };
        let op = self.func.op(inst).name();
        self.cx.missed(self.func, inst, name, || format!("cannot hoist {op} with invariant operands: {reason}"));
    }
}
