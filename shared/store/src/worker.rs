//! A thread that waits for the store, so that a core never has to.

use std::sync::mpsc;

use crate::{Database, Reply, Request};

/// The queue needs no limit of its own: each core limits the requests that it has open.
pub struct Worker(mpsc::Sender<Request>);

impl Worker {
    /// The thread ends when the worker is dropped.
    pub fn spawn(
        mut store: Box<dyn Database + Send>,
        reply: impl Fn(Reply) + Send + 'static,
    ) -> Self {
        let (sender, requests) = mpsc::channel::<Request>();
        std::thread::spawn(move || {
            for request in requests.iter() {
                reply(request.perform(&mut *store));
            }
        });
        Self(sender)
    }

    pub fn submit(&self, requests: Vec<Request>) {
        for request in requests {
            self.0.send(request).expect("the store's thread lives as long as its worker");
        }
    }
}
