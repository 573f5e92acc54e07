//! An append-only table that gives equal items one index, shared by all threads.
//!
//! A hit in the front cache takes no lock and writes nothing, so threads do not slow each other down.

use std::hash::{BuildHasher, Hash};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, PoisonError};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

const FRONT_SLOTS: usize = 1 << 13;
const SHARDS: usize = 16;

pub(crate) struct Interner<T> {
    items: boxcar::Vec<T>,
    /// The index, plus one, of the item last seen with each hash.
    front: Box<[AtomicU32]>,
    shards: [Mutex<HashTable<(u64, u32)>>; SHARDS],
}

#[inline]
pub(crate) fn hash_of(key: impl Hash) -> u64 {
    FxBuildHasher.hash_one(key)
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        let front = (0..FRONT_SLOTS).map(|_| AtomicU32::new(0)).collect();
        Self { items: boxcar::Vec::new(), front, shards: Default::default() }
    }
}

impl<T> Interner<T> {
    #[inline]
    pub fn get(&self, index: usize) -> &T {
        &self.items[index]
    }

    /// Adds an item that equals no other.
    pub fn push_distinct(&self, item: T) -> usize {
        self.items.push(item)
    }

    #[inline]
    pub fn intern_with(&self, hash: u64, matches: impl Fn(&T) -> bool, make: impl FnOnce() -> T) -> usize {
        let slot = &self.front[(hash >> 20) as usize % FRONT_SLOTS];
        if let Some(index) = slot.load(Ordering::Acquire).checked_sub(1)
            && matches(&self.items[index as usize])
        {
            return index as usize;
        }
        let mut shard = self.shards[(hash >> 40) as usize % SHARDS].lock().unwrap_or_else(PoisonError::into_inner);
        let same = |&(other, index): &(u64, u32)| other == hash && matches(&self.items[index as usize]);
        let entry = shard.entry(hash, same, |entry| entry.0).or_insert_with(|| (hash, self.items.push(make()) as u32));
        let index = entry.get().1;
        slot.store(index + 1, Ordering::Release);
        index as usize
    }
}

impl<T: Hash + Eq + Clone> Interner<T> {
    #[inline]
    pub fn intern(&self, item: &T) -> usize {
        self.intern_with(hash_of(item), |other| other == item, || item.clone())
    }
}

impl<T: Hash + Eq + Clone> Interner<Box<[T]>> {
    #[inline]
    pub fn intern_slice(&self, items: &[T]) -> usize {
        self.intern_with(hash_of(items), |other| **other == *items, || items.into())
    }
}
