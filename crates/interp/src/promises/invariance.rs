//! `!invariant.load`, `llvm.invariant.start` and `!invariant.group`.

use backedge_ir::{ReadWrite, Type, Value};
use smallvec::SmallVec;

use crate::code::Access;
use crate::machine::{Machine, Spot};
use crate::memory::Contents;
use crate::stop::{Check, Run, broken};
use crate::value::Scalar;

// The history of a byte.
const WRITTEN: u8 = 1;
/// It has had two different values. Giving uninitialized memory its first does not count.
const CHANGED: u8 = 2;
const READ_AS_INVARIANT: u8 = 4;
const INSIDE_INVARIANT_START: u8 = 8;

/// Of a larger region, `llvm.invariant.start` is checked for the first bytes.
const MAX_INVARIANT_BYTES: u64 = 1 << 24;
/// Past this many addresses, the record of groups starts afresh.
const MAX_MEMBERS: usize = 1 << 16;

/// The last access with `!invariant.group` at an address.
pub struct Member {
    /// The call, and the value that the pointer was, to which the promise is tied; and the type of the access.
    identity: Option<(u64, Value, Type)>,
    value: SmallVec<[Scalar; 1]>,
}

impl Machine<'_, '_> {
    fn history(&mut self, spot: Spot) -> &mut [u8] {
        let object = &mut self.memory.slots[spot.slot];
        object.history.resize(object.history.len().max(spot.range().end), 0);
        &mut object.history[spot.range()]
    }

    pub(super) fn claim_invariant(&mut self, spot: Spot, mode: ReadWrite) -> Run {
        let past = self.history(spot).iter().fold(0, |all, byte| all | byte);
        if past & CHANGED != 0 {
            return broken(Check::Invariant, "an invariant load reads memory that has changed");
        }
        if past & WRITTEN != 0 || mode.writes() {
            self.doubt("memory that is said to be invariant has been written")?;
        }
        self.history(spot).iter_mut().for_each(|byte| *byte |= if mode.writes() { 0 } else { READ_AS_INVARIANT });
        Ok(())
    }

    pub fn set_invariant(&mut self, pointer: &Scalar, size: u64, starts: bool) {
        let Some(object) = self.memory.get(pointer.provenance).filter(|_| self.promises.keeps_history) else { return };
        let Some(offset) = object.offset_of(pointer.address(), 0) else { return };
        let size = size.min(object.size() - offset as u64).min(MAX_INVARIANT_BYTES) as usize;
        for byte in self.history(Spot { slot: pointer.provenance.slot as usize, offset, size }) {
            *byte = *byte & !INSIDE_INVARIANT_START | if starts { INSIDE_INVARIANT_START } else { 0 };
        }
    }

    /// These bytes have just been written.
    pub fn check_change(&mut self, spot: Spot, before: &Contents) -> Run {
        for index in 0..if self.promises.keeps_history { spot.size } else { 0 } {
            let old = before.byte(index);
            let is_changed =
                !old.is_undef() && !self.memory.slots[spot.slot].contents.same_byte(spot.offset + index, before, index);
            let byte = &mut self.history(spot)[index];
            *byte |= WRITTEN | if is_changed { CHANGED } else { 0 };
            match *byte & (READ_AS_INVARIANT | INSIDE_INVARIANT_START) {
                0 => {}
                _ if is_changed => {
                    return broken(Check::Invariant, "a write changes memory that is said to be invariant");
                }
                _ => self.doubt("memory that is said to be invariant has been written")?,
            }
        }
        Ok(())
    }

    pub fn check_group(&mut self, access: &Access, pointer: &Scalar, value: &[Scalar]) -> Run {
        let Some(root) = access.rare.as_ref().and_then(|facts| facts.group) else { return Ok(()) };
        if self.promises.groups.len() > MAX_MEMBERS {
            self.promises.groups.clear();
        }
        let identity = self.func().accessed(self.detail().inst).map(|(_, ty)| (self.frame().serial, root, ty));
        let member = Member { identity, value: value.into() };
        let Some(last) = self.promises.groups.insert(pointer.address(), member) else { return Ok(()) };
        let differ = |(a, b): (&Scalar, &Scalar)| a.is_plain() && b.is_plain() && a.bits != b.bits;
        if last.identity == identity && last.value.iter().zip(value).any(differ) {
            return broken(Check::Invariant, "two accesses of one !invariant.group have different values");
        }
        if *last.value == *value { Ok(()) } else { self.doubt("accesses with !invariant.group have different values") }
    }

    /// A laundered pointer is a new one, even if it is the same value in a later iteration.
    pub fn leave_groups(&mut self, pointer: &Scalar) {
        if let Some(member) = self.promises.groups.get_mut(&pointer.address()) {
            member.identity = None;
        }
    }
}
