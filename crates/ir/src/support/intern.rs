//! An append-only table that gives equal items one index, shared by all threads.
//!
//! A hit in the front cache takes no lock and writes nothing, so threads do not slow each other down.

use std::hash::{BuildHasher, Hash};
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

const SHARDS: usize = 16;
const PAGE_ITEMS: usize = 128;
const PAGES: usize = 512;

type Page<T> = Box<[OnceLock<T>; PAGE_ITEMS]>;
/// Each index with half of its hash.
type Shard = HashTable<(u32, u32)>;

/// What one thread writes gets a cache line of its own, or each write would take the fields beside it from the others.
#[derive(Default)]
#[repr(align(64))]
struct Padded<T>(T);

pub(crate) struct Interner<T> {
    /// The first items. Passes look them up all the time, and this takes half the steps of `overflow`.
    pages: Box<[OnceLock<Page<T>>; PAGES]>,
    overflow: Padded<boxcar::Vec<T>>,
    count: Padded<AtomicUsize>,
    /// The index, plus one, of the item last seen with each hash.
    front: Box<[AtomicU32]>,
    shards: Box<[Padded<Mutex<Shard>>; SHARDS]>,
}

/// For text, and for what is made of ids.
#[inline]
pub(crate) fn hash_of(key: impl Hash) -> u64 {
    FxBuildHasher.hash_one(key)
}

/// A hash whose low bits also depend on the key's high bits, in which alone round floats and shifted integers differ.
#[inline]
pub(crate) fn hash_of_numbers(key: impl Hash) -> u64 {
    FixedState::default().hash_one(key)
}

fn empty_cells<T, const N: usize>() -> Box<[OnceLock<T>; N]> {
    let cells: Box<[OnceLock<T>]> = (0..N).map(|_| OnceLock::new()).collect();
    cells.try_into().unwrap_or_else(|_| unreachable!())
}

impl<T> Interner<T> {
    /// `expected` is a guess at the number of items.
    pub fn new(expected: usize) -> Self {
        let front = (0..(2 * expected).clamp(1 << 8, 1 << 16).next_power_of_two()).map(|_| AtomicU32::new(0)).collect();
        let shards = Box::new(
            [(); SHARDS].map(|()| Padded(Mutex::new(Shard::with_capacity(expected.min(1 << 16) / SHARDS / 2)))),
        );
        let (overflow, count) = Default::default();
        Self { pages: empty_cells(), overflow, count, front, shards }
    }

    #[inline]
    pub fn get(&self, index: usize) -> &T {
        let near = self.pages.get(index / PAGE_ITEMS).and_then(|page| page.get()?[index % PAGE_ITEMS].get());
        near.unwrap_or_else(|| self.get_overflow(index))
    }

    #[cold]
    #[inline(never)]
    fn get_overflow(&self, index: usize) -> &T {
        &self.overflow.0[index - PAGES * PAGE_ITEMS]
    }

    /// Adds an item that equals no other.
    pub fn push_distinct(&self, item: T) -> usize {
        let index = self.count.0.fetch_add(1, Ordering::Relaxed);
        let Some(page) = self.pages.get(index / PAGE_ITEMS) else {
            return PAGES * PAGE_ITEMS + self.overflow.0.push(item);
        };
        page.get_or_init(empty_cells)[index % PAGE_ITEMS].get_or_init(|| item);
        index
    }

    #[inline]
    pub fn intern_with(&self, hash: u64, matches: impl Fn(&T) -> bool, make: impl FnOnce() -> T) -> usize {
        let slot = &self.front[(hash >> 8) as usize & (self.front.len() - 1)];
        match slot.load(Ordering::Acquire).checked_sub(1) {
            Some(index) if matches(self.get(index as usize)) => index as usize,
            _ => self.find_or_add(hash, slot, matches, make),
        }
    }

    #[inline(never)]
    fn find_or_add(
        &self,
        hash: u64,
        slot: &AtomicU32,
        matches: impl Fn(&T) -> bool,
        make: impl FnOnce() -> T,
    ) -> usize {
        let mut shard = self.shards[hash as usize % SHARDS].0.lock().unwrap_or_else(PoisonError::into_inner);
        let (half, spread) = ((hash >> 32) as u32, |half: u32| u64::from(half) << 32 | u64::from(half));
        let same = |&(other, index): &(u32, u32)| other == half && matches(self.get(index as usize));
        let entry = shard.entry(spread(half), same, |entry| spread(entry.0));
        let index = entry.or_insert_with(|| (half, self.push_distinct(make()) as u32)).get().1;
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

#[cfg(test)]
mod tests {
    use rustc_hash::FxHashSet;

    use super::*;
    use crate::{Constant, Int, Type};

    const KEYS: u128 = 1 << 10;

    /// Whether hashes seldom agree in the bits that pick a place in the front cache, in a shard or in any other table.
    fn are_spread(hash: impl Fn(u128) -> u64) -> bool {
        let places = |shift: u32| (0..KEYS).map(|key| hash(key) >> shift & 0xffff).collect::<FxHashSet<_>>().len();
        [0, 8, 32].into_iter().all(|shift| places(shift) > KEYS as usize / 16)
    }

    #[test]
    fn numbers_that_differ_only_in_high_bits_are_spread() {
        for shift in 0..=128 - KEYS.ilog2() {
            let int = |key| Int::new(128, key << shift);
            assert!(are_spread(|key| hash_of_numbers((Type::I64, Constant::Float(key << shift)))), "floats, {shift}");
            assert!(are_spread(|key| hash_of_numbers((Type::I64, Constant::Int(int(key))))), "integers, {shift}");
            let wide = |key| Constant::WideInt(num_bigint::BigUint::from(key) << (3 * shift));
            assert!(are_spread(|key| hash_of_numbers((Type::I64, wide(key)))), "wide integers, {shift}");
            assert!(are_spread(|key| FxBuildHasher.hash_one(int(key))), "integers in a pass's table, {shift}");
        }
    }

    #[test]
    fn threads_agree_on_indices_past_the_pages() {
        let (table, count) = (Interner::new(0), PAGES * PAGE_ITEMS + 1000);
        let fill = || (0..count).map(|item| table.intern(&item)).collect::<Vec<_>>();
        let (own, other) = std::thread::scope(|scope| {
            let other = scope.spawn(fill);
            (fill(), other.join().unwrap())
        });
        assert_eq!(own, other);
        assert!(own.iter().enumerate().all(|(item, &index)| *table.get(index) == item));
    }
}
