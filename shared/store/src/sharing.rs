//! One connection, shared by the requests of an HTTP server.

use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::Semaphore;

use crate::{Database, StoreError};

/// Calls that wait for the connection. More are refused.
const MAX_WAITING: usize = 512;

#[derive(Clone)]
pub struct SharedStore {
    store: Arc<Mutex<Box<dyn Database + Send>>>,
    places: Arc<Semaphore>,
    /// Calls wait here, in order, and not each on a thread.
    turn: Arc<Semaphore>,
}

impl SharedStore {
    pub fn new(store: Box<dyn Database + Send>) -> Self {
        let places = Semaphore::new(MAX_WAITING).into();
        let turn = Semaphore::new(1).into();
        Self { store: Arc::new(store.into()), places, turn }
    }

    pub async fn call<T: Send + 'static>(
        &self,
        call: impl FnOnce(&mut dyn Database) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let busy = || StoreError::Failed("too many requests are waiting for it".into());
        let _place = self.places.try_acquire().map_err(|_| busy())?;
        let turn = self.turn.clone().acquire_owned().await.map_err(|_| busy())?;
        let store = self.store.clone();
        let outcome = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            call(&mut **store.lock().unwrap_or_else(PoisonError::into_inner))
        });
        outcome.await.map_err(|error| StoreError::Failed(error.to_string()))?
    }
}
