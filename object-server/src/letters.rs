//! Carries letters: from a sender's node to the addressee's object server, and from there, numbered,
//! to whichever node holds the addressee.

use worldmesh_base::id::{EntityId, EntityIdInternals, Epoch, ProcessId, RequestId};
use worldmesh_base::table::Table;
use worldmesh_base::time::{DELIVERY_TICKS, Tick};
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::{ToNode, ToObjectServer};
use worldmesh_cluster::testimony::Holding;
use worldmesh_game::body_state::Life;
use worldmesh_game::letter::{Content, Delivery, Errand, Letter, Mail, Mailbox, Reader, Reading};
use worldmesh_store::{Request, StoreError};

use crate::record::Custody;
use crate::server::ObjectServer;

/// Letters that wait for a body to be placed or announced. Further ones go back to their senders.
const MAX_PARKED: usize = 100_000;
/// The stored mail that a body or a record is given at once.
pub const MAIL_WINDOW: u32 = 64;

/// The letters of one unbroken stay of a body in the world.
#[derive(Debug, Default)]
pub struct Round {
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

impl Round {
    /// For a body that a node has spawned.
    pub fn begun() -> Self {
        Self { since: Some(Epoch::default()), ..Self::default() }
    }

    /// For a body that a takeover has found.
    pub fn adopted(holding: &Holding) -> Self {
        let read = holding.body.iter().flat_map(|body| &body.state.mailbox.read);
        let (since, posted) = (Some(holding.lease.epoch), read.map(|it| it.key).collect());
        Self { since, next: holding.next_delivery, posted, ..Self::default() }
    }

    /// What was on its way to the body will not reach it, and stored mail is to be sent again.
    pub fn end(&mut self) {
        (self.since, self.posted) = (None, self.read.clone());
    }

    pub fn is_under_way(&self) -> bool {
        self.since.is_some()
    }

    pub fn resume(&mut self, epoch: Epoch, mailbox: &mut Mailbox) {
        if self.since.is_none() {
            (self.since, self.has_mail) = (Some(epoch), true);
            *mailbox = Mailbox { next: self.next, ..Mailbox::default() };
        }
    }

    pub fn note_read(&mut self, readings: &[Reading]) {
        self.read.extend(readings.iter().map(|it| it.key));
    }
}

/// A letter on its way through here.
struct Parcel {
    letter: Letter,
    /// If it has been sent to a node before: under which lease, and with which number.
    sent: Option<(Epoch, u64)>,
    /// A letter can overtake the news of its addressee's spawn. It waits for that until then.
    patient_until: Tick,
}

#[derive(Default)]
pub struct PostOffice {
    parked: Table<EntityId, Vec<Parcel>>,
    parked_count: usize,
    for_servers: Table<ProcessId, Vec<Letter>>,
    for_nodes: Table<ProcessId, Vec<Delivery>>,
}

impl PostOffice {
    /// Stored mail is left out, since the next owner posts it again.
    pub fn give_up(&mut self, has_gone: impl Fn(EntityId) -> bool) -> impl Iterator<Item = Letter> {
        let gone =
            self.parked.extract_if(.., |&id, _| has_gone(id)).flat_map(|(_, parcels)| parcels);
        let letters = Vec::from_iter(gone.map(|parcel| parcel.letter));
        self.parked_count -= letters.len();
        letters.into_iter().filter(|letter| !matches!(letter.content, Content::Stored(..)))
    }
}

impl ObjectServer {
    pub(crate) fn run_errand(&mut self, cx: &mut Context, sender: EntityId, errand: Errand) {
        match errand {
            Errand::Send(letter) => self.send_letter(cx, letter),
            Errand::Say(line) => self.say(cx, line),
            Errand::Travel(asked, party, goal) => {
                self.start_journey(cx, sender, asked, party, goal)
            }
        }
    }

    pub(crate) fn write_letter(
        &mut self,
        cx: &mut Context,
        from: EntityId,
        to: EntityId,
        content: Content,
    ) {
        self.send_letter(cx, Letter { from, to, due: self.tick_at(cx) + DELIVERY_TICKS, content });
    }

    pub(crate) fn send_letter(&mut self, cx: &mut Context, letter: Letter) {
        match cx.directory.shards.tenure_of(letter.to).server() {
            Some(owner) if owner == cx.id => self.receive_letter(cx, letter),
            Some(owner) => self.post.for_servers.entry(owner).or_default().push(letter),
            None => cx.send_to_owner(letter.to, ToObjectServer::Forward(vec![letter])),
        }
    }

    pub(crate) fn receive_letter(&mut self, cx: &mut Context, letter: Letter) {
        if let Some(takeover) = self.takeover_of(cx, letter.to) {
            return takeover.keep_letter(cx, letter);
        }
        if !self.serves(cx, letter.to) {
            return self.send_letter(cx, letter);
        }
        match letter.content {
            Content::Located(journey, place) => self.note_located(cx, journey, letter.from, place),
            Content::Event(_)
            | Content::Whisper(_)
            | Content::WhisperReturned
            | Content::RemoveFromChannel(_) => self.pass_to_client(cx, letter),
            _ => {
                let patient_until = letter.due.max(self.tick_at(cx) + 1);
                self.route(cx, Parcel { letter, sent: None, patient_until });
            }
        }
    }

    /// The node did not hold the addressee under the lease that this was sent to.
    pub(crate) fn take_back_letter(
        &mut self,
        cx: &mut Context,
        Delivery { epoch, number, letter }: Delivery,
    ) {
        if self.serves(cx, letter.to) {
            self.route(cx, Parcel { letter, sent: Some((epoch, number)), patient_until: Tick(0) });
        }
    }

    fn route(&mut self, cx: &mut Context, parcel: Parcel) {
        let (to, now) = (parcel.letter.to, self.tick_at(cx));
        let may_wait = match self.records.get(&to) {
            // Nodes keep their news of spawns and handoffs for the shard's next owner.
            _ if cx.directory.shards.tenure_of(to).ceding.is_some() => true,
            None => !to.has_record_hooks() && now <= parcel.patient_until,
            Some(record) => {
                let is_stale = parcel.sent.is_some_and(|(sent, _)| {
                    record.round.since.is_none_or(|since| sent < since)
                        || sent == record.epoch && record.custody.lessee().is_some()
                });
                let has_left = record
                    .checkpoint
                    .as_ref()
                    .is_some_and(|body| to.is_player() && body.state.life != Life::Alive);
                match record.custody {
                    _ if is_stale => false,
                    Custody::Leased(node) | Custody::Recalled(node) => {
                        return self.deliver(node, parcel);
                    }
                    Custody::Unplaced { .. } => self.is_wanted(record) && !has_left,
                    Custody::Loading | Custody::Retiring(_) => false,
                }
            }
        };
        // One that has a number must not go missing from the sequence.
        if may_wait && (self.post.parked_count < MAX_PARKED || parcel.sent.is_some()) {
            self.post.parked_count += 1;
            self.post.parked.entry(to).or_default().push(parcel);
        } else if let Some(returned) = parcel.letter.returned() {
            self.send_letter(cx, returned);
        }
    }

    fn deliver(&mut self, node: ProcessId, Parcel { letter, sent, .. }: Parcel) {
        let record = &mut self.records[&letter.to];
        let number = sent.map_or(record.round.next, |(_, number)| number);
        record.round.next = record.round.next.max(number + 1);
        self.post.for_nodes.entry(node).or_default().push(Delivery {
            epoch: record.epoch,
            number,
            letter,
        });
    }

    /// Tries again with the letters that wait for `id`.
    pub(crate) fn unpark(&mut self, cx: &mut Context, id: EntityId) {
        let parcels = self.post.parked.swap_remove(&id).unwrap_or_default();
        self.post.parked_count -= parcels.len();
        parcels.into_iter().for_each(|parcel| self.route(cx, parcel));
    }

    pub(crate) fn unpark_all(&mut self, cx: &mut Context) {
        Vec::from_iter(self.post.parked.keys().copied())
            .into_iter()
            .for_each(|id| self.unpark(cx, id));
    }

    pub(crate) fn flush_letters(&mut self, cx: &mut Context) {
        let PostOffice { for_servers, for_nodes, .. } = &mut self.post;
        for_servers
            .drain(..)
            .for_each(|(server, letters)| cx.send(server, ToObjectServer::Forward(letters)));
        for_nodes
            .drain(..)
            .for_each(|(node, deliveries)| cx.send(node, ToNode::Deliver(deliveries)));
    }
}

/// Mail from records to players' bodies. It stays in the store until a checkpoint shows it read.
impl ObjectServer {
    /// Tells the addressees' object servers of mail that has been stored.
    pub(crate) fn announce_mail<'a>(
        &mut self,
        cx: &mut Context,
        mail: impl Iterator<Item = &'a Mail>,
    ) {
        let mut by_owner = Table::<ProcessId, Vec<_>>::default();
        // A shard's next owner looks for itself, after this server has testified.
        for Mail { to, reader, .. } in mail {
            if let Some(owner) = cx.directory.shards.tenure_of(*to).server() {
                by_owner.entry(owner).or_default().push((*to, *reader));
            }
        }
        by_owner.into_iter().for_each(|(owner, news)| {
            self.send_to_server(cx, owner, ToObjectServer::MailFor(news))
        });
    }

    pub(crate) fn note_body_mail(&mut self, cx: &Context, id: EntityId) {
        self.records.get_mut(&id).into_iter().for_each(|record| record.round.has_mail = true);
        self.fetch_body_mail(cx, id);
    }

    pub(crate) fn fetch_body_mail(&mut self, cx: &Context, id: EntityId) {
        if !self.takes_work(cx, id) {
            return;
        }
        let record = self
            .records
            .get_mut(&id)
            .filter(|record| id.is_player() && record.custody.lessee().is_some());
        let Some(round) = record.map(|record| &mut record.round) else { return };
        if round.has_mail && !round.is_fetching && round.posted.len() < MAIL_WINDOW as usize {
            (round.has_mail, round.is_fetching) = (false, true);
            self.requests.push(Request::LoadMail(id, Reader::Body, MAIL_WINDOW));
        }
    }

    pub(crate) fn post_body_mail(
        &mut self,
        cx: &mut Context,
        id: EntityId,
        loaded: Result<Vec<Mail>, StoreError>,
    ) {
        let takes_work = self.takes_work(cx, id);
        let Some(record) = self.records.get_mut(&id).filter(|_| takes_work) else { return };
        let round = &mut record.round;
        round.is_fetching = false;
        let mut mail = match loaded {
            Ok(mail) if round.since.is_some() => mail,
            Ok(_) => return,
            Err(_) => return self.retry_mail_later(cx, id, Reader::Body),
        };
        round.has_mail |= mail.len() == MAIL_WINDOW as usize;
        mail.retain(|mail| !round.posted.contains(&mail.key));
        round.posted.extend(mail.iter().map(|mail| mail.key));
        for Mail { key, from, message, .. } in mail {
            self.write_letter(cx, from, id, Content::Stored(key, message));
        }
        self.fetch_body_mail(cx, id);
    }

    /// The store now has these as read, or as rejected.
    pub(crate) fn note_mail_settled(&mut self, cx: &Context, id: EntityId, readings: &[Reading]) {
        if let Some(record) = self.records.get_mut(&id).filter(|_| !readings.is_empty()) {
            let is_open = |key: &RequestId| readings.iter().all(|it| it.key != *key);
            record.round.posted.retain(is_open);
            record.round.read.retain(is_open);
            self.fetch_body_mail(cx, id);
        }
    }
}
