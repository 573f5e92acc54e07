//! What earlier passes have found to need no more work in a function, so that later ones need not look again.

use backedge_analysis::scev::ScalarEvolution;
use backedge_analysis::values::simplify;
use backedge_ir::{EntityRef, Flags, Function, Inst, Op, Value};

#[derive(Default)]
pub struct Progress {
    /// The version of the function whose loops were last put in form.
    pub loops_formed_at: Option<u64>,
    /// The version in which `simplifycfg`, with no options, last found nothing more to do.
    pub(crate) cfg_simplified_at: Option<u64>,
    /// With the version of the function that it is true of.
    evolution: Option<(u64, Box<ScalarEvolution>)>,
    /// For each instruction, the last attempt to simplify it.
    attempts: Vec<Attempt>,
    attempt_count: u32,
    /// The passes that have found nothing to do in this version.
    idle: (u64, smallvec::SmallVec<[&'static str; 16]>),
}

#[derive(Clone, Copy, Default)]
struct Attempt {
    /// Later attempts have higher numbers, from one on.
    number: u32,
    operands: [Option<Value>; 3],
    flags: Flags,
}

impl Progress {
    pub fn was_idle(&self, pass: &str, version: u64) -> bool {
        self.idle.0 == version && self.idle.1.contains(&pass)
    }

    pub fn note_idle(&mut self, pass: &'static str, version: u64) {
        if std::mem::replace(&mut self.idle.0, version) != version {
            self.idle.1.clear();
        }
        self.idle.1.push(pass);
    }

    /// Leaves an analysis for the next pass. It must be true of the function as it is now, and what it has failed to find
    /// stays unknown.
    pub(crate) fn keep_evolution(&mut self, func: &Function, evolution: ScalarEvolution) {
        self.evolution = Some((func.version(), Box::new(evolution)));
    }

    /// The analysis that was kept, if the function has not changed since, or else a new one.
    pub(crate) fn take_evolution(&mut self, func: &Function) -> ScalarEvolution {
        let kept = self.evolution.take().filter(|kept| kept.0 == func.version());
        kept.map_or_else(|| ScalarEvolution::new(func), |kept| *kept.1)
    }

    /// Like [`simplify`], for a pass that visits each instruction after those that dominate it. It does not try again
    /// unless the instruction has changed, or one of its operands has been tried since.
    #[inline(always)]
    pub(crate) fn simplify(&mut self, func: &Function, inst: Inst) -> Option<Value> {
        match func.op(inst) {
            Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::Select | Op::Phi | Op::Gep(_) => self.attempt(func, inst),
            _ => simplify(func, inst),
        }
    }

    fn attempt(&mut self, func: &Function, inst: Inst) -> Option<Value> {
        if self.attempts.len() < func.inst_capacity() {
            self.attempts.resize(func.inst_capacity() * 9 / 8, Attempt::default());
        }
        let (mut operands, mut newest) = ([None; 3], 1);
        for (slot, operand) in operands.iter_mut().zip(func.operands(inst)) {
            *slot = Some(operand);
            newest = operand.as_inst().map_or(0, |it| self.attempts[it.index()].number).max(newest);
        }
        let (last, flags) = (&mut self.attempts[inst.index()], func.flags(inst));
        // What comes round a back edge is always tried after its phi.
        let is_as_new = last.number >= if matches!(func.op(inst), Op::Phi) { 1 } else { newest };
        if is_as_new && (last.operands, last.flags) == (operands, flags) && func.operand_count(inst) <= operands.len() {
            return None;
        }
        self.attempt_count = self.attempt_count.wrapping_add(1);
        let simpler = simplify(func, inst);
        *last = Attempt { number: if simpler.is_some() { 0 } else { self.attempt_count }, operands, flags };
        simpler
    }
}
