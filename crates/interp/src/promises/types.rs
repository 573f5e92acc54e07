//! `!tbaa`: a store gives its bytes its tag, a load must be compatible with the bytes' tag, and no tag matches all.

use backedge_ir::ReadWrite;

use crate::machine::{Machine, Spot};
use crate::program::TagId;
use crate::stop::{Check, Run, broken};

impl Machine<'_, '_> {
    /// True only if an access needs no [check](Self::check_tag).
    #[inline(always)]
    pub fn has_tag(&self, spot: Spot, tag: TagId, mode: ReadWrite) -> bool {
        match self.memory.slots[spot.slot].tags.get(spot.range()) {
            None => tag == 0 || !mode.writes(),
            Some(_) if tag == 0 && !mode.writes() => true,
            Some(tags) => match spot.size {
                1 => *tags == [tag],
                2 => *tags == [tag; 2],
                4 => *tags == [tag; 4],
                _ => *tags == [tag; 8],
            },
        }
    }

    pub fn check_tag(&mut self, spot: Spot, tag: TagId, mode: ReadWrite) -> Run {
        let (program, object) = (self.program, &self.memory.slots[spot.slot]);
        let clash = |tags: &[TagId]| {
            let runs = tags.get(spot.range())?.chunk_by(|a, b| a == b);
            runs.map(|run| run[0]).find(|&known| !program.tags_are_compatible(known, tag))
        };
        if let Some(stored) = mode.reads().then(|| clash(&object.tags)).flatten() {
            let (read, stored) = (program.describe_tag(tag), program.describe_tag(stored));
            return broken(Check::Tbaa, format!("a load with the !tbaa type {read} reads what was stored as {stored}"));
        }
        // LLVM reorders any two accesses whose tags are not compatible.
        if self.tracks_nondeterminism && mode.writes() && clash(&object.tags).or(clash(&object.read_tags)).is_some() {
            self.doubt("it stores to memory that has been accessed with another !tbaa type")?;
        }
        let (tracks_nondeterminism, object) = (self.tracks_nondeterminism, &mut self.memory.slots[spot.slot]);
        let tags = if mode.writes() { &mut object.tags } else { &mut object.read_tags };
        if (mode.writes() || tracks_nondeterminism) && (tag != 0 || !tags.is_empty()) {
            tags.resize(object.contents.held(), 0);
            tags[spot.range()].fill(tag);
        }
        Ok(())
    }
}
