//! A table for a walk of the dominator tree in preorder, whose entries hold in the blocks that their own dominates.

use std::hash::Hash;

use backedge_ir::{Block, DomTree};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

struct Entry<V> {
    value: V,
    block: Block,
    /// The entry for the same key that held when this one was made.
    shadowed: Option<u32>,
}

/// Nothing is undone on leaving a block. The walk never returns to it, so its entries are dropped when next met.
pub struct ScopedMap<'d, K, V> {
    dominators: &'d DomTree,
    newest: IndexMap<K, Option<u32>, FxBuildHasher>,
    entries: Vec<Entry<V>>,
}

impl<'d, K: Hash + Eq, V: Copy> ScopedMap<'d, K, V> {
    pub fn new(dominators: &'d DomTree, capacity: usize) -> Self {
        let newest = IndexMap::with_capacity_and_hasher(capacity, Default::default());
        Self { dominators, newest, entries: Vec::with_capacity(capacity) }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The entries for a key that hold in `block`, newest first.
    pub fn all(&mut self, key: &K, block: Block) -> impl Iterator<Item = V> + use<'_, 'd, K, V> {
        let first = self.newest.get_mut(key).and_then(|slot| prune(slot, &self.entries, self.dominators, block));
        let entry = |index: Option<u32>| index.map(|index| &self.entries[index as usize]);
        std::iter::successors(entry(first), move |it| entry(it.shadowed)).map(|it| it.value)
    }

    pub fn get(&mut self, key: &K, block: Block) -> Option<V> {
        self.all(key, block).next()
    }

    pub fn insert(&mut self, key: K, block: Block, value: V) {
        self.find_or_insert(key, block, value, |_| false);
    }

    /// The newest entry for a key, if it is `wanted`. Otherwise `value` becomes the newest.
    pub fn find_or_insert(&mut self, key: K, block: Block, value: V, wanted: impl FnOnce(V) -> bool) -> Option<V> {
        let slot = self.newest.entry(key).or_default();
        let shadowed = prune(slot, &self.entries, self.dominators, block);
        let found = shadowed.map(|index| self.entries[index as usize].value).filter(|&it| wanted(it));
        if found.is_none() {
            *slot = Some(self.entries.len() as u32);
            self.entries.push(Entry { value, block, shadowed });
        }
        found
    }
}

fn prune<V>(slot: &mut Option<u32>, entries: &[Entry<V>], dominators: &DomTree, block: Block) -> Option<u32> {
    while let Some(entry) = slot.map(|it| &entries[it as usize]).filter(|it| !dominators.dominates(it.block, block)) {
        *slot = entry.shadowed;
    }
    *slot
}
