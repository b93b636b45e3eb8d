//! The hooks that are set aside, and the retries that take them up again.

use worldmesh_admin_api as api;
use worldmesh_admin_api::EventKind;
use worldmesh_base::id::{ProcessId, RequestIdInternals};
use worldmesh_base::time::Time;
use worldmesh_cluster::process::Core;
use worldmesh_game::{HookCall, SetAsideHook, SetAsideHooks};

use super::Master;

impl Master {
    /// What a process reports from before the last retry is no news.
    pub(crate) fn note_set_aside(&mut self, now: Time, reported: &SetAsideHooks) {
        if reported.retries == self.set_aside.retries {
            for entry in &reported.list {
                self.add_set_aside(now, entry.clone());
            }
        }
    }

    /// The death and its cause go into one directory, so no one takes over the work without knowing.
    pub(crate) fn note_dying(&mut self, now: Time, id: ProcessId, cause: SetAsideHook) {
        let HookCall { hook, entity, .. } = cause.call;
        self.add_set_aside(now, cause);
        let what = format!("was ended by the `{}` hook of entity {entity}", hook.name());
        self.handle_death(now, id, EventKind::Death, &what);
        self.publish(now);
    }

    fn add_set_aside(&mut self, now: Time, entry: SetAsideHook) {
        let Some(entry) = self.set_aside.add(entry).cloned() else { return };
        let api::SetAsideHook { hook, kind, entity, mail, whole_kind, why } =
            self.describe_hook(&entry);
        let subject = match mail {
            _ if whole_kind => format!("every {kind}"),
            Some(key) => format!("{kind} {entity}, for the message {key},"),
            None => format!("{kind} {entity}"),
        };
        self.record(
            now,
            EventKind::Aside,
            format!("the `{hook}` hook of {subject} is set aside: {why}"),
        );
    }

    fn describe_hook(&self, entry: &SetAsideHook) -> api::SetAsideHook {
        let HookCall { hook, kind, entity, mail, .. } = entry.call;
        let kind = self
            .setup
            .world
            .rules
            .kinds
            .get(usize::from(kind.0))
            .map_or(self.setup.world.rules.record_kind_name(entity), |it| it.name);
        api::SetAsideHook {
            hook: hook.name().into(),
            kind: kind.into(),
            entity: entity.to_string(),
            mail: mail.map(|key| key.to_hex()),
            whole_kind: entry.is_for_whole_kind,
            why: entry.why.clone(),
        }
    }

    pub fn set_aside_hooks(&self) -> Vec<api::SetAsideHook> {
        self.set_aside.list.iter().map(|entry| self.describe_hook(entry)).collect()
    }

    /// Takes up every hook and message that is set aside.
    pub fn retry_set_aside(&mut self, local: Time) {
        let now = self.cluster_time(local);
        if !self.set_aside.list.is_empty() || self.survey.set_aside_mail > 0 {
            self.record(now, EventKind::Retry, "what was set aside is taken up again".into());
        }
        self.set_aside.retry_all();
        self.publish(now);
    }
}
