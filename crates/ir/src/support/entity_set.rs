//! A set of dense ids. Passes add to one for nearly every instruction, so that takes only a few steps.

use std::marker::PhantomData;

use crate::EntityRef;

#[derive(Clone)]
pub struct EntitySet<K> {
    members: Vec<bool>,
    ids: PhantomData<K>,
}

impl<K> Default for EntitySet<K> {
    fn default() -> Self {
        Self { members: Vec::new(), ids: PhantomData }
    }
}

impl<K: EntityRef> EntitySet<K> {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with_capacity(capacity: usize) -> Self {
        Self { members: vec![false; capacity], ids: PhantomData }
    }

    #[inline]
    pub fn contains(&self, id: K) -> bool {
        self.members.get(id.index()) == Some(&true)
    }

    /// Whether it is new.
    #[inline]
    pub fn insert(&mut self, id: K) -> bool {
        match self.members.get_mut(id.index()) {
            Some(member) => !std::mem::replace(member, true),
            None => self.grow_and_insert(id),
        }
    }

    #[cold]
    fn grow_and_insert(&mut self, id: K) -> bool {
        self.members.resize(2 * id.index() + 64, false);
        self.insert(id)
    }

    #[inline]
    pub fn remove(&mut self, id: K) {
        if let Some(member) = self.members.get_mut(id.index()) {
            *member = false;
        }
    }

    pub fn clear(&mut self) {
        self.members.fill(false);
    }
}

impl<K: EntityRef> Extend<K> for EntitySet<K> {
    fn extend<I: IntoIterator<Item = K>>(&mut self, ids: I) {
        ids.into_iter().for_each(|id| _ = self.insert(id));
    }
}
