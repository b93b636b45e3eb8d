//! Hash tables whose order depends only on what was done to them, so that a seed replays exactly.

use std::hash::Hash;

use rustc_hash::FxBuildHasher;

pub type Table<K, V> = indexmap::IndexMap<K, V, FxBuildHasher>;
pub type Set<T> = indexmap::IndexSet<T, FxBuildHasher>;

/// A table that cannot be gone through, and so needs no order. A look-up waits for memory once less than in a [`Table`].
#[derive(Debug)]
#[expect(clippy::disallowed_types, reason = "its order is never seen")]
pub struct Lookup<K, V>(std::collections::HashMap<K, V, FxBuildHasher>);

impl<K, V> Default for Lookup<K, V> {
    fn default() -> Self {
        Self(<_>::default())
    }
}

impl<K: Hash + Eq, V> Lookup<K, V> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn get(&self, key: &K) -> Option<&V> {
        self.0.get(key)
    }

    #[inline]
    pub fn get_or_insert_with(&mut self, key: K, make: impl FnOnce() -> V) -> &mut V {
        self.0.entry(key).or_insert_with(make)
    }

    #[inline]
    pub fn insert(&mut self, key: K, value: V) {
        self.0.insert(key, value);
    }

    #[inline]
    pub fn remove(&mut self, key: &K) -> Option<V> {
        self.0.remove(key)
    }
}
