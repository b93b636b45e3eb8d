//! How a call of a game's hook can end, and what keeps one that panics or hangs from harming the cluster.
//!
//! It knows nothing of what a hook is given.

mod guard;
mod hook_monitor;
pub mod outcome;
mod set_aside;

pub use guard::{HookFailure, HookGuard, quieten_hook_panics};
pub use hook_monitor::{Hook, HookCall, HookMonitor};
pub use outcome::Abort;
pub use set_aside::{SetAsideHook, SetAsideHooks};
