//! A record of who has read and written which bytes, for the promises that two kinds of access never meet.

use backedge_ir::ReadWrite;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

const LINE: u64 = 64;
/// Past this many lines, a ledger starts afresh. It covers 16 MiB.
const MAX_LINES: usize = 1 << 18;

/// Which bytes of a line one party has touched, a bit for each.
#[derive(Clone, Copy)]
pub struct Entry {
    pub party: u64,
    read: u64,
    written: u64,
}

/// How an earlier party stands to the present one.
pub enum Relation {
    Same,
    /// They must not touch the same byte unless both only read.
    Excluded,
    /// The same, and it stays so for all that follow, so that there is no need to tell such parties apart.
    ExcludedForGood,
    Unrelated,
    /// Its accesses no longer matter to anyone.
    Expired,
}

#[derive(Default)]
pub struct Ledger(FxHashMap<u64, SmallVec<[Entry; 2]>>);

/// The lines that these bytes lie in, each with the bits of those bytes.
fn lines(address: u64, size: u64) -> impl Iterator<Item = (u64, u64)> {
    (address / LINE..(address + size).div_ceil(LINE)).map(move |line| {
        let (first, end) = (address.saturating_sub(line * LINE), (address + size - line * LINE).min(LINE));
        (line, u64::MAX.unbounded_shr((LINE - (end - first)) as u32) << first)
    })
}

impl Ledger {
    /// Records an access. False if it meets one of an excluded party.
    pub fn record(
        &mut self,
        party: u64,
        address: u64,
        size: usize,
        mode: ReadWrite,
        mut relation: impl FnMut(u64) -> Relation,
    ) -> bool {
        if self.0.len() > MAX_LINES {
            self.0.clear();
        }
        for (line, bytes) in lines(address, size as u64) {
            let (read, written) = (if mode.reads() { bytes } else { 0 }, if mode.writes() { bytes } else { 0 });
            let entries = self.0.entry(line).or_default();
            let (mut own, mut merged, mut conflicts) = (Entry { party, read, written }, None::<Entry>, 0);
            entries.retain(|entry| {
                let relation = relation(entry.party);
                if matches!(relation, Relation::Excluded | Relation::ExcludedForGood) {
                    conflicts |= entry.written & bytes | entry.read & written;
                }
                let heir = match relation {
                    Relation::Same => &mut own,
                    Relation::ExcludedForGood => merged.get_or_insert(*entry),
                    other => return !matches!(other, Relation::Expired),
                };
                (heir.read, heir.written) = (heir.read | entry.read, heir.written | entry.written);
                false
            });
            if conflicts != 0 {
                return false;
            }
            entries.extend(merged);
            entries.push(own);
        }
        true
    }

    pub fn forget(&mut self, address: u64, size: u64) {
        for (line, bytes) in lines(address, if self.0.is_empty() { 0 } else { size }) {
            for entry in self.0.get_mut(&line).into_iter().flatten() {
                (entry.read, entry.written) = (entry.read & !bytes, entry.written & !bytes);
            }
        }
    }
}
