//! The contract between a core and whatever drives it: real sockets, or the virtual clock.
//!
//! Messages and the time go in through `handle_*`. Effects come out as data through `poll_*`, and
//! the driver polls after every batch of calls.

use std::sync::Arc;
use std::time::Duration;

use worldmesh_base::id::ProcessId;
use worldmesh_base::time::Time;
use worldmesh_game::Setup;

use crate::directory::Directory;
use crate::edition::{PatchId, Preparation};
use crate::message::Message;

/// Messages in the order in which they must be sent.
pub type Outbox = Vec<(ProcessId, Message)>;

/// All times are on the process's own clock.
pub trait Core {
    fn handle_message(&mut self, now: Time, from: ProcessId, message: Message);
    fn handle_timeout(&mut self, now: Time);
    /// Follows each `handle_timeout`.
    fn handle_cpu(&mut self, cpu: CpuUse);
    /// Hand all work to other processes, then stop.
    fn handle_drain(&mut self, now: Time);

    /// Save what needs saving, then end.
    fn handle_stop(&mut self, now: Time);

    /// Answers [`Self::poll_preparation`].
    fn handle_prepared(&mut self, _now: Time, _patch: PatchId, _next: Result<Arc<Setup>, String>) {}

    fn poll_preparation(&mut self) -> Option<Preparation> {
        None
    }
    fn poll_timeout(&self) -> Time;
    fn poll_messages(&mut self) -> Outbox;
    fn poll_ending(&self) -> Option<Ending>;
    fn cluster_time(&self, now: Time) -> Time;

    /// Panics if the core is in a state that it must never be in. The virtual clock calls it after every step.
    fn check_invariants(&self);

    /// Tells the driver where each peer listens.
    fn directory(&self) -> &Directory;
}

/// Load goes by CPU time, since a busy machine must not look like a busy world.
#[derive(Debug, Clone, Copy)]
pub struct CpuUse {
    /// What the timeout just handled took.
    pub timeout: Duration,
    /// The same by the clock, which is longer if the thread had to wait for a core.
    pub elapsed: Duration,
    /// Of all threads, since the process started.
    pub total: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// Asked to stop, with everything saved.
    Stopped,
    /// Asked to stop, but what it held could not be saved in time.
    Unsaved,
    /// The master has declared this process dead, and given its work away.
    Fenced,
    /// A master has found processes running whose build does not fit its own.
    Incompatible,
    /// More was waiting for some peer than its limit allows. It ends as in a crash, which loses less
    /// than going on without those messages would.
    Swamped,
}

/// How a process is asked to end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    /// The rest of the cluster goes on.
    Drain,
    Stop,
}
