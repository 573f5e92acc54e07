//! Moving into a loop's exits what only the code after the loop uses.
//!
//! A copy runs only where the original has just run with the same operands, so it keeps its facts, except that what
//! it points to may have been freed. It stops at a value that meets others in a phi of the exit.

use backedge_analysis::memory::visible_access;
use backedge_ir::{Block, Function, Inst, Motion, Op, Operand, Value, ValueMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Current, MOVE_BUDGET, Motions};

/// How many copies one instruction may become.
const COPY_BUDGET: usize = 8;

/// For each value of the loop, the phis of exit blocks that have no other operand.
type Closers = FxHashMap<Inst, SmallVec<[Inst; 2]>>;

impl Motions<'_, '_, '_> {
    pub(super) fn sink(&mut self, current: &Current) {
        let mut closers = Closers::default();
        for phi in current.exits.iter().flatten().flat_map(|&exit| self.func.phis(exit)) {
            let first = self.func.operand(phi, 0);
            if let Some(inst) = first.as_inst().filter(|_| self.func.operands(phi).all(|other| other == first)) {
                closers.entry(inst).or_default().push(phi);
            }
        }
        let blocks: SmallVec<[Block; 8]> = self.loops.own_blocks(current.id).collect();
        for block in blocks.into_iter().rev() {
            let mut previous = self.func.previous(self.func.terminator(block));
            while let Some(inst) = previous {
                previous = self.func.previous(inst);
                if self.func.is_dead(inst) {
                    self.func.remove(inst);
                } else if closers.get(&inst).is_some_and(|phis| self.can_sink(current, inst, phis)) {
                    self.move_to_exits(current, inst, &mut closers);
                }
            }
        }
    }

    fn can_sink(&self, current: &Current, inst: Inst, phis: &[Inst]) -> bool {
        let func = &*self.func;
        // In a funclet a call would need a bundle, and the pad itself comes too early to use the copy.
        let fits_exit = |&phi: &Inst| match (funclet_pad(func, phi), func.call(inst)) {
            (Some(pad), call) => call.is_none() && func.operands(pad).all(|operand| operand != phi),
            (None, call) => call.is_none_or(|call| call.site.bundles.is_empty()),
        };
        phis.iter().map(|&phi| func.operand_count(phi)).sum::<usize>() == func.use_count(inst)
            && phis.len() <= COPY_BUDGET
            && self.moves[inst] < MOVE_BUDGET
            && func.op(inst) != Op::Phi
            && !func.has_side_effects(inst)
            && func.can_duplicate(inst)
            && phis.iter().all(fits_exit)
            && (0..func.operand_count(inst))
                .all(|at| self.is_invariant(current, func.operand(inst, at)) || func.operand_can_vary(inst, at))
            && (!visible_access(func, inst).reads() || self.reads_the_same_at_exits(current, inst))
    }

    /// The reader dominates the exits that use it, so only what follows it in an iteration can run between the two.
    fn reads_the_same_at_exits(&self, current: &Current, reader: Inst) -> bool {
        if !current.summary.writes {
            return true;
        }
        let Some(accesses) = self.accesses(current).filter(|_| !self.loops.holds_irreducible_cycle(current.id)) else {
            return false;
        };
        let is_load = matches!(self.func.op(reader), Op::Load(_));
        let location = is_load.then(|| self.aliases.location(self.func, reader).untyped());
        // Memory that is invariant only while it can be read may be gone by then.
        let location = location.filter(|location| !location.tags.is_invariant);
        let mut later_writers = accesses.skip_while(|&(inst, _)| inst != reader).filter(|&(_, writes)| writes);
        later_writers.all(|(writer, _)| {
            let effect = |location| self.aliases.effect_on(self.func, writer, location, current.iterations());
            location.as_ref().is_some_and(|location| !effect(location).writes())
        })
    }

    fn move_to_exits(&mut self, current: &Current, inst: Inst, closers: &mut Closers) {
        let name = self.func.op(inst).name();
        self.cx.passed(self.func, inst, "InstSunk", || format!("sinking {name}"));
        self.cx.count("instructions sunk", 1);
        self.drop_inner_scopes(current, inst);
        if current.summary.writes {
            self.func.outlive_pointee(inst);
        }
        // One copy serves all phis of an exit: two copies of a `freeze` could differ.
        let mut copies: rustc_hash::FxHashMap<Block, Inst> = Default::default();
        for phi in closers.remove(&inst).unwrap_or_default() {
            let exit = self.func.block_of(phi);
            if let Some(&copy) = copies.get(&exit) {
                self.func.replace(phi, copy);
                continue;
            }
            let at = self.func.first_insertion_point(exit).expect("the exits can hold code");
            let copy = self.func.duplicate(inst, at, &mut ValueMap::default(), Motion::AcrossLoops);
            copies.insert(exit, copy);
            self.moves[copy] = self.moves[inst] + 1;
            for position in 0..self.func.operand_count(copy) {
                if self.func.operand_can_vary(copy, position) {
                    let closed = self.close(self.func.operand(copy, position), exit, closers);
                    self.func.set_operand(copy, position, closed, Operand::Equal);
                }
            }
            self.func.replace(phi, copy);
        }
        self.func.remove(inst);
    }

    fn close(&mut self, value: Value, exit: Block, closers: &mut Closers) -> Value {
        let Some(inst) = value.as_inst() else { return value };
        let phis = closers.entry(inst).or_default();
        if let Some(&phi) = phis.iter().find(|&&phi| self.func.block_of(phi) == exit) {
            return phi.into();
        }
        let closed = self.at_exit(value, exit);
        phis.extend(closed.as_inst().filter(|_| closed != value));
        closed
    }
}

/// The pad of the funclet that the phi's block opens, if it opens one.
fn funclet_pad(func: &Function, phi: Inst) -> Option<Inst> {
    Some(func.first_non_phi(func.block_of(phi))).filter(|&it| matches!(func.op(it), Op::CatchPad | Op::CleanupPad))
}
