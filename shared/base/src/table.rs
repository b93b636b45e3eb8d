//! Hash tables whose order depends only on what was done to them, so that a seed replays exactly.

use rustc_hash::FxBuildHasher;

pub type Table<K, V> = indexmap::IndexMap<K, V, FxBuildHasher>;
pub type Set<T> = indexmap::IndexSet<T, FxBuildHasher>;
