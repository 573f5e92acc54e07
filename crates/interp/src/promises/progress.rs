//! Finding that a run will never end, and whether it promised to.
//!
//! Now and then a loop's state is noted: its registers, and the old contents of the few places that it goes on to write.
//! If that state comes back with no effect in between, it always will. The waits double, so any cycle is found in the end.

use backedge_analysis::progress::function_must_progress;
use backedge_ir::{Block, Loop, Promise};

use super::loop_promises;
use crate::code::Edge;
use crate::machine::{Frame, Machine, Spot};
use crate::memory::Contents;
use crate::stop::{Check, Run, Stop, broken};
use crate::value::Scalar;

/// A cycle that writes more places or bytes than this is not found.
const MAX_PLACES: usize = 64;
const MAX_PLACE_BYTES: usize = 1024;
const FIRST_WAIT: u64 = 256;
/// A watch lasts for this fraction of the run so far.
const WATCHED_SHARE: u64 = 8;

pub struct Watch {
    depth: usize,
    serial: u64,
    header: Block,
    registers: Vec<Scalar>,
    stack_height: usize,
    watermark: u64,
    written: Vec<(Spot, Contents)>,
    /// The register that differed last time, which is the likeliest to differ again.
    suspect: usize,
    /// The target of the outermost retreating edge that has been taken.
    outermost: Block,
    ends_at: u64,
}

fn same(a: &Scalar, b: &Scalar) -> bool {
    a == b
        || (a.is_undef()
            && Scalar { bits: a.bits | a.nondeterministic, ..*a } == Scalar { bits: b.bits | b.nondeterministic, ..*b })
}

impl Machine<'_, '_> {
    /// Something has happened that the environment can see, or that a watch cannot follow.
    #[inline]
    pub fn note_progress(&mut self) {
        if self.promises.watch.take().is_some() {
            self.promises.alarm = self.steps_taken.saturating_add(self.steps_taken / 2).min(self.max_steps);
            self.update_watching();
        }
    }

    pub fn note_write(&mut self, spot: Spot, before: &Contents) {
        let Some(watch) = &mut self.promises.watch else { return };
        let is_known = |(known, _): &(Spot, _)| (known.slot, known.range()) == (spot.slot, spot.range());
        if self.memory.slots[spot.slot].is_newer_than(watch.watermark) || watch.written.iter().any(is_known) {
            return;
        }
        if watch.written.len() == MAX_PLACES || spot.size > MAX_PLACE_BYTES {
            return self.note_progress();
        }
        watch.written.push((spot, before.clone()));
    }

    /// A lifetime marker is about to wipe these bytes.
    pub fn note_renewal(&mut self, spot: Spot) {
        if self.promises.watch.is_some() {
            self.note_write(spot, &self.memory.slots[spot.slot].contents.clone());
        }
    }

    /// Called at a retreating edge once the alarm is due.
    #[inline(never)]
    pub fn watch_progress(&mut self, edge: &Edge) -> Run {
        self.spend(0)?;
        let (depth, serial, now) = (self.frames.len(), self.frame().serial, self.steps_taken);
        let (dominators, registers) =
            (self.func().dominators(), &self.registers[self.base..][..self.frame().code.register_count]);
        match &mut self.promises.watch {
            None if now < FIRST_WAIT.max(registers.len() as u64) => self.promises.alarm = (now * 2).min(self.max_steps),
            Some(watch) if now > watch.ends_at => self.note_progress(),
            Some(watch) if depth > watch.depth && self.frames[watch.depth - 1].serial == watch.serial => {}
            Some(watch) if serial == watch.serial => {
                watch.outermost = std::cmp::min_by_key(watch.outermost, edge.target, |&block| dominators.rank(block));
                if edge.target != watch.header
                    || registers.get(watch.suspect).is_some_and(|it| !same(it, &watch.registers[watch.suspect]))
                {
                    return Ok(());
                }
                if let Some(differing) = registers.iter().zip(&watch.registers).position(|(now, then)| !same(now, then))
                {
                    watch.suspect = differing;
                    return Ok(());
                }
                let is_restored = |(spot, old): &(Spot, Contents)| {
                    let contents = &self.memory.slots[spot.slot].contents;
                    contents.len() >= spot.range().end
                        && (0..spot.size).all(|at| contents.same_byte(spot.offset + at, old, at))
                };
                if self.memory.stack_height() == watch.stack_height && watch.written.iter().all(is_restored) {
                    let header = watch.outermost;
                    return self.spin(header);
                }
            }
            // A watch on a call that has returned moves to this one.
            watch => {
                let ends_at = watch.as_ref().map_or(now + FIRST_WAIT + now / WATCHED_SHARE, |watch| watch.ends_at);
                *watch = Some(Watch {
                    depth,
                    serial,
                    header: edge.target,
                    registers: registers.to_vec(),
                    stack_height: self.memory.stack_height(),
                    watermark: self.memory.watermark(),
                    written: Vec::new(),
                    suspect: 0,
                    outermost: edge.target,
                    ends_at,
                });
                self.update_watching();
            }
        }
        Ok(())
    }

    /// The run goes round for ever, in the innermost function, through this block.
    fn spin(&self, header: Block) -> Run {
        let (func, loops) = (self.func(), self.func().loops());
        let promises = |id: Loop| !loop_promises(func, id, Promise::MustProgress).is_empty();
        let will_return = self
            .frames
            .iter()
            .any(|it| it.callee.contract.will_return || it.call.is_some_and(|it| it.contract.will_return));
        let broken_promise = match () {
            () if loops.headed_by(header).is_some_and(promises) => Some("a loop with llvm.loop.mustprogress"),
            () if will_return => Some("a loop under a `willreturn` call"),
            () => function_must_progress(func).then_some("a loop in a `mustprogress` function"),
        };
        if let Some(what) = broken_promise.filter(|_| self.program.checks(Check::MustProgress)) {
            return broken(Check::MustProgress, format!("{what} repeats its state with no effect"));
        }
        let is_promised_outside = |frame: &Frame| {
            let func = &self.program.functions[frame.code.position];
            let is_marked = |id| !loop_promises(func, id, Promise::MustProgress).is_empty();
            function_must_progress(func) || func.loops().all().any(is_marked)
        };
        let callers = &self.frames[..self.frames.len() - 1];
        if self.tracks_nondeterminism
            && (loops.enclosing(header).any(promises) || callers.iter().any(is_promised_outside))
        {
            self.doubt("it never ends, inside something that promises to")?;
        }
        Err(Box::new(Stop::Spins))
    }
}
