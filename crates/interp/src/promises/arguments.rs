//! What a function promises while it runs: of the pointers based on each argument, and of memory as a whole.

use backedge_ir::{MemoryEffects, ReadWrite};
use smallvec::SmallVec;

use super::ledger::{Ledger, Relation};
use super::{MAX_NESTED, Promises, Scrutiny, innermost};
use crate::code::{Contract, Restrictions};
use crate::machine::{Machine, Spot};
use crate::memory::{Allocation, Origin};
use crate::stop::{Check, Run, broken};
use crate::value::{Provenance, Scalar};

/// Watches one argument of one call. Pointers that are based on the argument carry its serial number.
pub struct Guard {
    serial: u32,
    /// That which the argument carried before.
    parent: u32,
    depth: usize,
    object: Provenance,
    restrictions: Restrictions,
    ledger: Ledger,
}

/// The `memory` and `nofree` attributes of one call.
pub struct Limit {
    pub depth: usize,
    effects: MemoryEffects,
    no_free: bool,
    watermark: u64,
    /// The slots of the objects that its arguments point into.
    arguments: SmallVec<[u32; 4]>,
}

impl Limit {
    /// Whether an access to an object that is older than the call is allowed by either reading of the attribute.
    pub fn allows(&self, mode: ReadWrite, is_argument: bool) -> bool {
        let MemoryEffects { arguments, other, .. } = self.effects;
        let allowed = if is_argument { arguments | other } else { other };
        if mode.writes() { allowed.writes() } else { !allowed.is_empty() }
    }
}

impl Promises<'_> {
    /// True only if an access to the object in this slot breaks no promise, and no check need remember it.
    #[inline(never)]
    pub fn allow(&self, object: &Allocation, slot: usize, mode: ReadWrite, scrutiny: Scrutiny) -> bool {
        let mut troubling = Restrictions::NO_ALIAS | Restrictions::NO_ACCESS;
        troubling.set(Restrictions::NO_WRITE, mode.writes());
        let is_harmless = |&position: &u32| !self.guards[position as usize].restrictions.intersects(troubling);
        let is_kept = |limit: &Limit| {
            object.is_newer_than(limit.watermark) || limit.allows(mode, limit.arguments.contains(&(slot as u32)))
        };
        scrutiny != Scrutiny::All
            && object.guards[innermost(&object.guards)].iter().all(is_harmless)
            && (scrutiny == Scrutiny::None || self.limits[innermost(&self.limits)].iter().all(is_kept))
    }
}

impl Machine<'_, '_> {
    pub(super) fn guard(&mut self, pointer: &mut Scalar, mut restrictions: Restrictions) {
        if !self.tracks_nondeterminism {
            restrictions -= Restrictions::NO_READ | Restrictions::NO_CAPTURE;
        }
        let (object, promises) = (self.memory.resolve(pointer), &mut self.promises);
        if restrictions.is_empty()
            || self.memory.get(object).is_none()
            || promises.guards_made == Provenance::ANY_GUARD - 1
        {
            return;
        }
        promises.guards_made += 1;
        let (serial, depth) = (promises.guards_made, self.frames.len() + 1);
        self.memory.slots[object.slot as usize].guards.push(promises.guards.len() as u32);
        promises.guards.push(Guard {
            serial,
            parent: object.guard,
            depth,
            object,
            restrictions,
            ledger: Ledger::default(),
        });
        pointer.provenance = Provenance { guard: serial, ..object };
    }

    pub(super) fn release_guards(&mut self, depth: usize) {
        while let Some(guard) = self.promises.guards.pop_if(|guard| guard.depth > depth) {
            if self.memory.get(guard.object).is_some() {
                self.memory.slots[guard.object.slot as usize].guards.pop();
            }
        }
    }

    /// The innermost guards on an object, and for each whether the pointer is based on its argument, if that is known.
    fn guards_on(&self, slot: usize, pointer: &Scalar) -> SmallVec<[(usize, Option<bool>); 4]> {
        let mut carried = pointer.provenance.guard;
        let relate = |&position: &u32| {
            let guard = &self.promises.guards[position as usize];
            // A greater number is that of a call that has ended, and with it the record of what it was based on.
            let is_based = (carried <= guard.serial).then_some(carried == guard.serial);
            carried = if carried == guard.serial { guard.parent } else { carried };
            (position as usize, is_based)
        };
        self.memory.slots[slot].guards.iter().rev().take(MAX_NESTED).map(relate).collect()
    }

    pub(super) fn check_guards(&mut self, spot: Spot, pointer: &Scalar, mode: ReadWrite) -> Run {
        for (position, is_based) in self.guards_on(spot.slot, pointer) {
            let Some(is_based) = is_based else {
                self.doubt("it is not known which argument a pointer is based on")?;
                continue;
            };
            let Guard { restrictions, ledger, .. } = &mut self.promises.guards[position];
            let (restrictions, party) = (*restrictions, u64::from(is_based));
            let relation = |other| if other == party { Relation::Same } else { Relation::Excluded };
            if restrictions.contains(Restrictions::NO_ALIAS)
                && !ledger.record(party, pointer.address(), spot.size, mode, relation)
            {
                return broken(
                    Check::NoAlias,
                    "memory that changes is accessed both through a `noalias` argument and otherwise",
                );
            }
            match is_based {
                true if restrictions.contains(Restrictions::NO_ACCESS) => {
                    return broken(Check::Effects, "an access through a `readnone` argument");
                }
                true if restrictions.contains(Restrictions::NO_WRITE) && mode.writes() => {
                    return broken(Check::Effects, "a write through a `readonly` argument");
                }
                true if restrictions.contains(Restrictions::NO_READ) && mode.reads() => {
                    self.doubt("it reads through an argument that is `writeonly` or `initializes`")?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// In a run that tracks nondeterminism: a pointer is stored at `place`, or else leaves the function's sight.
    pub fn check_capture(&self, pointer: &Scalar, place: Option<Spot>) -> Run {
        if self.memory.get(pointer.provenance).is_none() {
            return Ok(());
        }
        for (position, is_based) in self.guards_on(pointer.provenance.slot as usize, pointer) {
            let guard = &self.promises.guards[position];
            let is_local = place.map(|place| &self.memory.slots[place.slot]).is_some_and(|object| {
                object.origin == Origin::Stack
                    && self.frames.get(guard.depth - 1).is_some_and(|it| object.base >= it.watermark)
            });
            if is_based != Some(false) && guard.restrictions.contains(Restrictions::NO_CAPTURE) && !is_local {
                self.doubt("it may capture an argument that it promises not to")?;
            }
        }
        Ok(())
    }

    pub(super) fn limit(&mut self, contracts: &[&Contract], arguments: &[Scalar]) {
        let no_free = contracts.iter().any(|contract| contract.no_free);
        let effects = contracts.iter().fold(MemoryEffects::ANY, |all, contract| all.intersection(contract.effects));
        if contracts.iter().any(|contract| contract.limits_memory())
            || (self.tracks_nondeterminism && (no_free || effects != MemoryEffects::ANY))
        {
            let arguments = arguments.iter().map(|argument| self.memory.resolve(argument).slot).collect();
            let (depth, watermark) = (self.frames.len() + 1, self.memory.watermark());
            self.promises.limits.push(Limit { depth, effects, no_free, watermark, arguments });
        }
    }

    pub(super) fn check_limits(&self, spot: Spot, mode: ReadWrite) -> Run {
        let object = &self.memory.slots[spot.slot];
        // A `byval` argument is made just before the call, and counts as the callee's own.
        let is_older = |limit: &&Limit| {
            !object.is_newer_than(self.frames.get(limit.depth - 1).map_or(limit.watermark, |frame| frame.watermark))
        };
        if object.constant || object.origin == Origin::Library {
            return Ok(());
        }
        for limit in self.promises.limits[innermost(&self.promises.limits)].iter().filter(is_older) {
            let MemoryEffects { arguments, other, .. } = limit.effects;
            let is_argument = limit.arguments.contains(&(spot.slot as u32));
            if !limit.allows(mode, is_argument) {
                let verb = if mode.writes() { "writes" } else { "reads" };
                return broken(
                    Check::Effects,
                    format!("a function {verb} {}, which its `memory` attribute rules out", self.describe(object)),
                );
            }
            let is_shared = is_argument && matches!(object.origin, Origin::Global(_));
            if !(if is_shared {
                arguments & other
            } else if is_argument {
                arguments
            } else {
                other
            })
            .contains(mode)
            {
                self.doubt("an access may go against a `memory` attribute")?;
            }
        }
        Ok(())
    }

    /// In a run that tracks nondeterminism: something outside the module is about to have these effects.
    pub fn check_outside_effects(&self, effects: MemoryEffects, frees: bool) -> Run {
        let forbids = |limit: &Limit| limit.effects.intersection(effects) != effects || (frees && limit.no_free);
        if self.tracks_nondeterminism && self.promises.limits.iter().any(forbids) {
            self.doubt("a call may go against its caller's attributes")
        } else {
            Ok(())
        }
    }
}
