//! Where a QUIC connection's keys are, so that a port can load them before it uses them.
//!
//! A gateway uses each key once a tick, when it has long left the cache. Quinn does not show where it keeps a key, so the
//! places are noted while quinn works on the connection.

use std::cell::RefCell;

use worldmesh_base::cache::MemorySpan;

thread_local! {
    /// The key places of the connection that this thread is working on.
    static CURRENT: RefCell<KeyPlaces> = RefCell::default();
}

#[derive(Default, Clone, Copy)]
pub struct KeyPlaces {
    pub sending: OneWayPlaces,
    pub receiving: OneWayPlaces,
}

#[derive(Default, Clone, Copy)]
pub struct OneWayPlaces {
    pub header_key: MemorySpan,
    pub payload_key: MemorySpan,
    /// Quinn reaches each key through a handle, which is an allocation of its own.
    pub header_handle: MemorySpan,
    pub payload_handle: MemorySpan,
}

impl KeyPlaces {
    /// Runs `call`, and updates these places with the keys that it makes or uses.
    pub fn follow<T>(&mut self, call: impl FnOnce() -> T) -> T {
        CURRENT.set(*self);
        let result = call();
        *self = CURRENT.with_borrow(|places| *places);
        result
    }

    /// Changes the places on which this thread has called [`Self::follow`].
    pub fn note(change: impl FnOnce(&mut Self)) {
        CURRENT.with_borrow_mut(change);
    }
}

impl OneWayPlaces {
    pub fn prefetch(&self) {
        self.header_handle.prefetch_first_line();
        self.payload_handle.prefetch_first_line();
        self.header_key.prefetch();
        self.payload_key.prefetch();
    }
}
