//! Which kinds a query or a watcher is after.

use super::Fields;

/// One kind, a tuple of up to four, or [`Any`].
pub trait Select {
    /// Whether the kind with that name is among those selected.
    fn includes(kind: &str) -> bool;
}

/// Selects every kind.
#[derive(Debug)]
pub enum Any {}

impl Select for Any {
    fn includes(_: &str) -> bool {
        true
    }
}

impl<K: Fields> Select for K {
    #[inline]
    fn includes(kind: &str) -> bool {
        kind == K::NAME
    }
}

macro_rules! tuple {
    ($($part:ident),*) => {
        impl<$($part: Select),*> Select for ($($part,)*) {
            #[inline]
            fn includes(kind: &str) -> bool {
                $($part::includes(kind))||*
            }
        }
    };
}
tuple!(A, B);
tuple!(A, B, C);
tuple!(A, B, C, D);
