//! Messages that a shop's backend or an operator sends to a record.

use std::time::Duration;

use worldmesh_base::id::EntityId;
use worldmesh_cluster::message::ToObjectServer;
use worldmesh_game::envelope::MailState;
use worldmesh_master_core::operator_mail;
use worldmesh_protocol::fields::Payload;
use worldmesh_store::Store;

use crate::Simulation;

const PATIENCE: Duration = Duration::from_secs(10);
/// Time for the record's client to be shown its new fields.
const SETTLING: Duration = Duration::from_millis(500);

/// What has become of a message to a record.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum MessageState {
    /// The record's hook has taken it, now or for an earlier call with the same key.
    Read,
    /// The hook has returned this error. The store keeps the message.
    Refused(String),
    /// The hook has failed in this way. The store keeps the message.
    SetAside(String),
    /// It waits in the store.
    Stored,
}

impl Simulation {
    pub fn send_to_record(&mut self, to: EntityId, key: &str, message: Payload) -> MessageState {
        let mail = operator_mail(to, key, message);
        let mut state = MessageState::Stored;
        // As over HTTP, the same call both sends the message and tells what has become of it.
        self.run_until(PATIENCE, |cluster| {
            let kept = cluster.store.add_mail(&mail).expect("a store in memory can be written");
            state = match kept.map(|kept| (kept.state, kept.why)) {
                None => MessageState::Read,
                Some((MailState::Waiting, _)) => MessageState::Stored,
                Some((MailState::Refused | MailState::Dropped, why)) => MessageState::Refused(why),
                Some((MailState::SetAside | MailState::Fatal, why)) => MessageState::SetAside(why),
            };
            let news = ToObjectServer::MailFor(vec![(to, mail.reader)]);
            cluster.ask_master(|master, _| master.tell_owner(to, news));
            state != MessageState::Stored
        });
        self.run_for(SETTLING);
        state
    }
}
