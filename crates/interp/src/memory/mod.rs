//! Allocations. An address is never given out twice, so what is known of an address needs no cleaning up.

mod contents;

use std::collections::BTreeMap;
use std::ops::Range;

use backedge_ir::{GlobalId, Identifier};
pub use contents::Contents;

use crate::program::TagId;
use crate::stop::{Run, unsupported};
use crate::value::{Provenance, Scalar};

/// Above the small integers that programs cast to pointers.
const FIRST_ADDRESS: u64 = 0x1357_0000;
/// Keeps the end of one object from being the start of the next.
const GAP: u64 = 16;
/// What an allocation counts for beyond its bytes.
const OVERHEAD: u64 = size_of::<Allocation>() as u64;
/// A freed allocation keeps its buffers for the next one only up to this size.
const KEPT_BYTES: usize = 4096;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    #[default]
    Nothing,
    Stack,
    Heap,
    Global(GlobalId),
    /// A variable that the module only declares, of which nothing is known.
    External(GlobalId),
    Function(GlobalId),
    Label(GlobalId, Identifier),
    /// Something that the C library owns.
    Library,
    /// An object that the environment has made, by its number there. It lies at the same address in every run.
    Supplied(usize),
    /// The `FILE` of a standard stream, by its descriptor.
    Stream(u8),
}

#[derive(Default)]
pub struct Allocation {
    pub base: u64,
    pub align: u64,
    pub(crate) generation: u32,
    pub origin: Origin,
    pub constant: bool,
    /// On the stack, but outside its lifetime markers.
    pub dormant: bool,
    pub contents: Contents,
    /// The `!tbaa` tag that each byte was stored with. Empty while there is none, like the tables below.
    pub(crate) tags: Vec<TagId>,
    /// In a run that tracks nondeterminism: the tag that each byte was last read with.
    pub(crate) read_tags: Vec<TagId>,
    /// What has happened to each byte, for promises of invariance.
    pub(crate) history: Vec<u8>,
    /// The guards on arguments that point here, by their positions, outermost first.
    pub(crate) guards: Vec<u32>,
    /// In a run that tracks nondeterminism: the offsets that have been accessed, or said to be dereferenceable.
    pub touched: Option<Range<u64>>,
}

impl Allocation {
    #[inline]
    pub fn size(&self) -> u64 {
        self.contents.len() as u64
    }

    /// The offset of these bytes, if they lie inside.
    #[inline]
    pub fn offset_of(&self, address: u64, size: u64) -> Option<usize> {
        let offset = address.wrapping_sub(self.base);
        (offset <= self.size() && size <= self.size() - offset).then_some(offset as usize)
    }

    /// Whether the program has made it since this [watermark](Memory::watermark). Globals and the like have always been
    /// there, though they get their place only when they are first named.
    #[inline]
    pub(crate) fn is_newer_than(&self, watermark: u64) -> bool {
        matches!(self.origin, Origin::Stack | Origin::Heap) && self.base >= watermark
    }

    pub(crate) fn touch(&mut self, offset: u64, size: u64) {
        let known = self.touched.get_or_insert(offset..offset);
        *known = known.start.min(offset)..known.end.max(offset + size);
    }

    /// Makes a sparse allocation hold the bytes before `end`.
    pub(crate) fn hold(&mut self, end: usize) {
        self.contents.hold(end);
        for tags in [&mut self.tags, &mut self.read_tags].into_iter().filter(|tags| !tags.is_empty()) {
            tags.resize(self.contents.held(), 0);
        }
    }

    pub(crate) fn renew(&mut self, size: usize, undef: bool) {
        self.contents.reset(size, undef);
        self.tags.clear();
        self.read_tags.clear();
        self.history.clear();
    }
}

pub struct Memory {
    pub slots: Vec<Allocation>,
    vacant: Vec<u32>,
    /// The allocations on the stack, which are in the order of their addresses, and all others.
    stack: Vec<u32>,
    others: BTreeMap<u64, u32>,
    next_address: u64,
    last_address: u64,
    used: u64,
    limit: u64,
}

impl Memory {
    pub fn new(limit: u64, pointer_bits: u32) -> Self {
        Self {
            // These two match no pointer's generation.
            slots: [(); 2].map(|()| Allocation { generation: u32::MAX, ..Allocation::default() }).into(),
            vacant: Vec::new(),
            stack: Vec::new(),
            others: BTreeMap::new(),
            next_address: FIRST_ADDRESS,
            last_address: 1 << (pointer_bits.min(63) - 1),
            used: 0,
            limit,
        }
    }

    /// Every allocation so far lies below this address, and every later one above.
    pub fn watermark(&self) -> u64 {
        self.next_address
    }

    /// Counts bytes against the limit.
    pub fn charge(&mut self, bytes: u64) -> Run {
        match self.used.checked_add(bytes).filter(|&used| used <= self.limit) {
            Some(used) => self.used = used,
            None => return unsupported(format!("the program needs more than {} MiB of memory", self.limit >> 20)),
        }
        Ok(())
    }

    pub fn allocate(&mut self, origin: Origin, size: u64, align: u64, undef: bool) -> Run<Scalar> {
        // These are charged for as they are touched.
        let is_sparse = matches!(origin, Origin::Global(_) | Origin::Supplied(_));
        self.charge(if is_sparse { OVERHEAD } else { size.saturating_add(OVERHEAD) })?;
        // An odd multiple of the alignment, so that a claim of more is found out.
        let base = (self.next_address + align - 1) & !(align - 1) | align;
        self.next_address = (base + GAP).saturating_add(size);
        if self.next_address > self.last_address {
            return unsupported("the program has used up its addresses");
        }
        let slot = self.vacant.pop().unwrap_or_else(|| {
            self.slots.push(Allocation::default());
            self.slots.len() as u32 - 1
        });
        if origin == Origin::Stack {
            self.stack.push(slot);
        } else {
            self.others.insert(base, slot);
        }
        let allocation = &mut self.slots[slot as usize];
        (allocation.base, allocation.align, allocation.origin) = (base, align, origin);
        (allocation.constant, allocation.dormant) = (false, false);
        allocation.touched = None;
        allocation.renew(if is_sparse { 0 } else { size as usize }, undef);
        if is_sparse {
            allocation.contents = Contents::sparse(size as usize);
        }
        Ok(Scalar::pointer(base, Provenance { slot, generation: allocation.generation, guard: 0 }))
    }

    pub fn free(&mut self, slot: u32) {
        self.others.remove(&self.slots[slot as usize].base);
        self.vacate(slot);
    }

    pub fn stack_height(&self) -> usize {
        self.stack.len()
    }

    /// An empty object on top of the stack and above `floor`. One that is there already will do.
    pub fn stack_mark(&mut self, floor: usize) -> Run<Scalar> {
        match self.stack[floor..].last().map(|&slot| (slot, &self.slots[slot as usize])) {
            Some((slot, top)) if top.size() == 0 => {
                Ok(Scalar::pointer(top.base, Provenance { slot, generation: top.generation, guard: 0 }))
            }
            _ => self.allocate(Origin::Stack, 0, 1, false),
        }
    }

    /// The height of the stack with this object on top.
    pub fn height_above(&self, provenance: Provenance) -> Option<usize> {
        self.get(provenance)?;
        self.stack.iter().rposition(|&slot| slot == provenance.slot).map(|index| index + 1)
    }

    pub fn pop_stack_to(&mut self, height: usize) {
        while self.stack.len() > height
            && let Some(slot) = self.stack.pop()
        {
            self.vacate(slot);
        }
    }

    fn vacate(&mut self, slot: u32) {
        let allocation = &mut self.slots[slot as usize];
        self.used = self.used.saturating_sub(allocation.contents.held() as u64 + OVERHEAD);
        allocation.generation += 1;
        allocation.guards.clear();
        if allocation.contents.len() > KEPT_BYTES {
            *allocation = Allocation { generation: allocation.generation, ..Allocation::default() };
        }
        if allocation.generation < u32::MAX {
            self.vacant.push(slot);
        }
    }

    /// The allocation, unless it has been freed or the provenance names none.
    #[inline]
    pub fn get(&self, provenance: Provenance) -> Option<&Allocation> {
        Some(&self.slots[provenance.slot as usize]).filter(|allocation| allocation.generation == provenance.generation)
    }

    /// The pointer's provenance; for a wild one, that of the allocation at its address if there is one.
    pub fn resolve(&self, pointer: &Scalar) -> Provenance {
        if pointer.provenance.slot != Provenance::WILD.slot {
            return pointer.provenance;
        }
        let address = pointer.address();
        let below = self.stack.partition_point(|&slot| self.slots[slot as usize].base <= address);
        let candidates = [self.stack[..below].last(), self.others.range(..=address).next_back().map(|(_, slot)| slot)];
        let found =
            candidates.into_iter().flatten().find(|&&slot| self.slots[slot as usize].offset_of(address, 0).is_some());
        found.map_or(Provenance::WILD, |&slot| Provenance {
            slot,
            generation: self.slots[slot as usize].generation,
            ..Provenance::WILD
        })
    }

    /// The live allocation that a pointer belongs to.
    pub fn object(&self, pointer: &Scalar) -> Option<&Allocation> {
        self.get(self.resolve(pointer))
    }
}
