//! Hooks that are called no more, since they have kept running out of time or have ended a process.
//!
//! The master keeps the list in the directory. So it is stored before any process takes over the work of
//! one that such a hook has ended.

use crate::{Hook, HookCall};

/// Once so many entities of one kind have had a hook set aside for its time, all of that kind have.
const MAX_SLOW_ENTITIES: usize = 16;
/// Beyond it, the oldest entry for a single entity is dropped.
const MAX_ENTRIES: usize = 1024;

#[derive(
    Debug,
    Clone,
    PartialEq,
    Eq,
    rkyv::Archive,
    rkyv::Serialize,
    rkyv::Deserialize,
    serde::Serialize,
    serde::Deserialize,
)]
pub struct SetAsideHook {
    /// The call that was the cause.
    pub call: HookCall,
    /// Otherwise it holds for the call's mail, or else for its entity and any that take its spawn slot.
    pub is_for_whole_kind: bool,
    pub has_ended_a_process: bool,
    pub why: String,
}

impl SetAsideHook {
    pub fn slow(call: HookCall, why: String) -> Self {
        Self { call, is_for_whole_kind: false, has_ended_a_process: false, why }
    }

    pub fn fatal(call: HookCall, why: String) -> Self {
        Self { has_ended_a_process: true, ..Self::slow(call, why) }
    }

    fn is_same_hook(&self, call: &HookCall) -> bool {
        (self.call.hook, self.call.kind) == (call.hook, call.kind)
    }

    pub fn covers(&self, call: &HookCall) -> bool {
        let is_same_subject = match self.call.mail {
            Some(mail) => call.mail == Some(mail),
            None => call.spawn_slot == self.call.spawn_slot,
        };
        self.is_same_hook(call) && (self.is_for_whole_kind || is_same_subject)
    }

    pub fn is_fatal_mail(&self) -> bool {
        self.has_ended_a_process && self.call.mail.is_some()
    }
}

#[derive(
    Debug,
    Default,
    Clone,
    PartialEq,
    Eq,
    rkyv::Archive,
    rkyv::Serialize,
    rkyv::Deserialize,
    serde::Serialize,
    serde::Deserialize,
)]
pub struct SetAsideHooks {
    /// How often a reload or an operator has emptied the list.
    pub retries: u32,
    pub list: Vec<SetAsideHook>,
}

impl SetAsideHooks {
    /// Returns the entry as it now stands, unless it is no news.
    pub fn add(&mut self, mut entry: SetAsideHook) -> Option<&SetAsideHook> {
        let call = entry.call;
        if self.includes(&entry) {
            return None;
        }
        let mut earlier = self.list.iter().filter(|it| it.is_same_hook(&call));
        // Players choose when these run, and a few players must not be able to stop them for all.
        let is_for_clients = matches!(
            call.hook,
            Hook::Step | Hook::Command | Hook::Login | Hook::Chat | Hook::JoinChannel
        );
        entry.is_for_whole_kind |= if entry.has_ended_a_process {
            earlier.any(|it| it.has_ended_a_process)
        } else {
            !is_for_clients && earlier.count() + 1 >= MAX_SLOW_ENTITIES
        };
        if entry.is_for_whole_kind {
            self.list.retain(|it| !it.is_same_hook(&call));
        } else if self.list.len() >= MAX_ENTRIES
            && let Some(oldest) = self.list.iter().position(|it| !it.is_for_whole_kind)
        {
            self.list.remove(oldest);
        }
        self.list.push(entry);
        self.list.last()
    }

    pub fn includes(&self, entry: &SetAsideHook) -> bool {
        let is_as_wide = |it: &SetAsideHook| it.is_for_whole_kind || !entry.is_for_whole_kind;
        self.list.iter().any(|it| it.covers(&entry.call) && is_as_wide(it))
    }

    pub fn retry_all(&mut self) {
        self.retries += 1;
        self.list.clear();
    }
}

#[cfg(test)]
mod tests {
    use worldmesh_base::id::EntityId;

    use super::*;

    fn call(entity: u64, hook: Hook) -> HookCall {
        HookCall::of_record(EntityId(entity), hook)
    }

    fn covers_a_bystander(hooks: &SetAsideHooks, hook: Hook) -> bool {
        hooks.list.iter().any(|it| it.covers(&call(9999, hook)))
    }

    #[test]
    fn the_second_process_that_a_hook_ends_is_its_last() {
        let mut hooks = SetAsideHooks::default();
        hooks.add(SetAsideHook::fatal(call(1, Hook::Command), String::new()));
        hooks.add(SetAsideHook::fatal(call(2, Hook::Logout), String::new()));
        assert!(!covers_a_bystander(&hooks, Hook::Command));
        hooks.add(SetAsideHook::fatal(call(3, Hook::Command), String::new()));
        assert!(
            covers_a_bystander(&hooks, Hook::Command) && !covers_a_bystander(&hooks, Hook::Logout)
        );
    }

    #[test]
    fn many_slow_calls_stop_a_hook_for_all_unless_players_ask_for_them() {
        let mut hooks = SetAsideHooks::default();
        for entity in 1..2000 {
            for hook in [Hook::Tick, Hook::Command] {
                hooks.add(SetAsideHook::slow(call(entity, hook), String::new()));
            }
        }
        assert!(
            covers_a_bystander(&hooks, Hook::Tick) && !covers_a_bystander(&hooks, Hook::Command)
        );
        assert_eq!(hooks.list.len(), MAX_ENTRIES);
    }
}
