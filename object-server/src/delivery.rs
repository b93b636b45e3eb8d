//! What has been sent to one body in its stay in the world: the numbers of its envelopes, and its mail from records.
//! Mail stays in the store until a checkpoint shows it read.

use worldmesh_base::id::{EntityId, Epoch, RequestId};
use worldmesh_base::time::DELIVERY_TICKS;
use worldmesh_cluster::takeover_report::HeldBody;
use worldmesh_game::envelope::{Envelope, EnvelopeContent, Mail, Mailbox, Reader, ReceivedMail};
use worldmesh_store::{Request, StoreError};

use crate::env::{Effect, Env};
use crate::records::Records;

/// The stored mail that a body or a record is given at once.
pub const MAIL_WINDOW: u32 = 64;

/// The envelopes of one unbroken stay of a body in the world.
#[derive(Debug, Default)]
pub struct DeliveryState {
    /// The stay's first lease. Absent between two stays.
    since: Option<Epoch>,
    next: u64,
    /// The stored mail that has been sent to the body, and the part of it that a checkpoint covers.
    posted: Vec<RequestId>,
    read: Vec<RequestId>,
    /// Whether the store may have mail that is not posted.
    has_mail: bool,
    is_fetching: bool,
}

impl DeliveryState {
    /// For a body that a node has spawned.
    pub fn begun() -> Self {
        Self { since: Some(Epoch::default()), ..Self::default() }
    }

    /// For a body that a takeover has found.
    pub fn adopted(holding: &HeldBody) -> Self {
        let read = holding.body.iter().flat_map(|body| &body.state.mailbox.read);
        let since = Some(holding.lease.epoch);
        let posted = read.map(|it| it.key).collect();
        Self { since, next: holding.next_delivery, posted, ..Self::default() }
    }

    /// What was on its way to the body will not reach it, and stored mail is to be sent again.
    pub fn end(&mut self) {
        self.since = None;
        self.posted = self.read.clone();
    }

    /// Whether what was sent under that lease belongs to an earlier stay.
    pub fn began_after(&self, epoch: Epoch) -> bool {
        self.since.is_none_or(|since| epoch < since)
    }

    /// The number for an envelope, which keeps the one that it has had.
    pub fn number(&mut self, earlier: Option<u64>) -> u64 {
        let number = earlier.unwrap_or(self.next);
        self.next = self.next.max(number + 1);
        number
    }

    pub fn is_under_way(&self) -> bool {
        self.since.is_some()
    }

    pub fn resume(&mut self, epoch: Epoch, mailbox: &mut Mailbox) {
        if self.since.is_none() {
            self.since = Some(epoch);
            self.has_mail = true;
            let earlier_stay = mailbox.earlier_stay;
            *mailbox = Mailbox { next: self.next, earlier_stay, ..Mailbox::default() };
        }
    }

    pub fn note_read(&mut self, readings: &[ReceivedMail]) {
        self.read.extend(readings.iter().map(|it| it.key));
    }
}

pub fn note_body_mail(env: &mut Env<'_>, records: &mut Records, id: EntityId) {
    if let Some(record) = records.get_mut(&id) {
        record.delivery.has_mail = true;
    }
    fetch_body_mail(env, records, id);
}

pub fn fetch_body_mail(env: &mut Env<'_>, records: &mut Records, id: EntityId) {
    if !env.takes_work(id) {
        return;
    }
    let record = records
        .get_mut(&id)
        .filter(|record| id.is_player() && record.location.lease_holder().is_some());
    let Some(delivery) = record.map(|record| &mut record.delivery) else { return };
    if delivery.has_mail && !delivery.is_fetching && delivery.posted.len() < MAIL_WINDOW as usize {
        delivery.has_mail = false;
        delivery.is_fetching = true;
        env.ask_store(Request::LoadMail(id, Reader::Body, MAIL_WINDOW));
    }
}

pub fn route_body_mail(
    env: &mut Env<'_>,
    records: &mut Records,
    id: EntityId,
    loaded: Result<Vec<Mail>, StoreError>,
) {
    let takes_work = env.takes_work(id);
    let Some(record) = records.get_mut(&id).filter(|_| takes_work) else { return };
    let delivery = &mut record.delivery;
    delivery.is_fetching = false;
    let mut mail = match loaded {
        Ok(mail) if delivery.since.is_some() => mail,
        Ok(_) => return,
        Err(_) => return env.emit(Effect::RetryMail(id, Reader::Body)),
    };
    delivery.has_mail |= mail.len() == MAIL_WINDOW as usize;
    mail.retain(|mail| !delivery.posted.contains(&mail.key));
    delivery.posted.extend(mail.iter().map(|mail| mail.key));
    for Mail { key, from, message, .. } in mail {
        let due = env.tick() + DELIVERY_TICKS;
        let content = EnvelopeContent::Stored(key, message);
        env.emit(Effect::Send(Envelope { from, to: id, due, content }));
    }
    fetch_body_mail(env, records, id);
}

/// The store now has these as read, or as rejected.
pub fn note_mail_settled(
    env: &mut Env<'_>,
    records: &mut Records,
    id: EntityId,
    readings: &[ReceivedMail],
) {
    if let Some(record) = records.get_mut(&id).filter(|_| !readings.is_empty()) {
        let is_open = |key: &RequestId| readings.iter().all(|it| it.key != *key);
        record.delivery.posted.retain(is_open);
        record.delivery.read.retain(is_open);
        fetch_body_mail(env, records, id);
    }
}
