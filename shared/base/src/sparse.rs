//! A value that most of its owners never write to, and that takes one word until they do.

use std::ops::{Deref, DerefMut};

use rkyv::{Archive, Deserialize, Serialize};

pub trait Blank: Default + 'static {
    /// Equal to the default.
    const BLANK: &'static Self;
}

#[derive(Debug, Default, Clone, Archive, Serialize, Deserialize)]
pub struct Sparse<T>(Option<Box<T>>);

impl<T: Blank + PartialEq> Sparse<T> {
    /// Frees it, if it is blank again.
    pub fn shrink(&mut self) {
        self.0.take_if(|value| **value == *T::BLANK);
    }
}

impl<T: Blank> Deref for Sparse<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.0.as_deref().unwrap_or(T::BLANK)
    }
}

impl<T: Blank> DerefMut for Sparse<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        self.0.get_or_insert_default()
    }
}

impl<T: Blank + PartialEq> PartialEq for Sparse<T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}
