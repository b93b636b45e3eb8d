//! Carries letters: from a sender's node to the addressee's object server, and from there, numbered,
//! to whichever node holds the addressee.

use worldmesh_base::id::{EntityId, EntityIdInternals, Epoch, ProcessId};
use worldmesh_base::role::Role;
use worldmesh_base::table::Table;
use worldmesh_base::time::{DELIVERY_TICKS, Tick};
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::{ToGateway, ToNode, ToObjectServer};
use worldmesh_game::body_state::Life;
use worldmesh_game::letter::{Content, Delivery, Letter};
use worldmesh_protocol::chat::{Channel, Line};

use crate::env::{Effect, Env};
use crate::record::{Custody, Records};

/// Letters that wait for a body to be placed or announced. Further ones go back to their senders.
const MAX_PARKED: usize = 100_000;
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

    pub fn send_letter(&mut self, env: &mut Env<'_>, records: &mut Records, letter: Letter) {
        match env.cx.directory.shards.tenure_of(letter.to).server() {
            Some(owner) if owner == env.cx.id => self.receive_letter(env, records, letter),
            Some(owner) => self.for_servers.entry(owner).or_default().push(letter),
            None => env.cx.send_to_owner(letter.to, ToObjectServer::Forward(vec![letter])),
        }
    }

    pub fn say(&mut self, env: &mut Env<'_>, records: &mut Records, line: Line) {
        let (from, due) = (line.from, env.tick() + DELIVERY_TICKS);
        let (to, content) = match line.channel {
            // By way of the speaker's node, whose feed reaches just the gateways that watch there.
            Channel::Nearby => (from, Content::Speak(line.text)),
            Channel::Whisper(to) => (to, Content::Whisper(line)),
            _ => return env.cx.send_to_all(Role::Gateway, ToGateway::Broadcast(line)),
        };
        self.send_letter(env, records, Letter { from, to, due, content });
    }

    pub fn receive_letter(&mut self, env: &mut Env<'_>, records: &mut Records, letter: Letter) {
        if env.is_taking_over(letter.to) {
            return env.emit(Effect::HoldForTakeover(letter));
        }
        if !env.serves(letter.to) {
            return self.send_letter(env, records, letter);
        }
        match letter.content {
            Content::Located(journey, place) => {
                env.emit(Effect::Located(journey, letter.from, place))
            }
            Content::Event(_)
            | Content::Whisper(_)
            | Content::WhisperReturned
            | Content::RemoveFromChannel(_) => env.emit(Effect::ForClient(letter)),
            _ => {
                let patient_until = letter.due.max(env.tick() + 1);
                self.route(env, records, Parcel { letter, sent: None, patient_until });
            }
        }
    }

    /// The node did not hold the addressee under the lease that this was sent to.
    pub fn take_back_letter(
        &mut self,
        env: &mut Env<'_>,
        records: &mut Records,
        Delivery { epoch, number, letter }: Delivery,
    ) {
        if env.serves(letter.to) {
            self.route(
                env,
                records,
                Parcel { letter, sent: Some((epoch, number)), patient_until: Tick(0) },
            );
        }
    }

    fn route(&mut self, env: &mut Env<'_>, records: &mut Records, parcel: Parcel) {
        let (to, now) = (parcel.letter.to, env.tick());
        let may_wait = match records.get(&to) {
            // Nodes keep their news of spawns and handoffs for the shard's next owner.
            _ if env.cx.directory.shards.tenure_of(to).ceding.is_some() => true,
            None => !to.has_record_hooks() && now <= parcel.patient_until,
            Some(record) => {
                let is_stale = parcel.sent.is_some_and(|(sent, _)| {
                    record.round.began_after(sent)
                        || sent == record.epoch && record.custody.lessee().is_some()
                });
                let has_left = record
                    .checkpoint
                    .as_ref()
                    .is_some_and(|body| to.is_player() && body.state.life != Life::Alive);
                match record.custody {
                    _ if is_stale => false,
                    Custody::Leased(node) | Custody::Recalled(node) => {
                        return self.deliver(records, node, parcel);
                    }
                    Custody::Unplaced { .. } => record.is_wanted(env.is_stopping) && !has_left,
                    Custody::Loading | Custody::Retiring(_) => false,
                }
            }
        };
        // One that has a number must not go missing from the sequence.
        if may_wait && (self.parked_count < MAX_PARKED || parcel.sent.is_some()) {
            self.parked_count += 1;
            self.parked.entry(to).or_default().push(parcel);
        } else if let Some(returned) = parcel.letter.returned() {
            self.send_letter(env, records, returned);
        }
    }

    fn deliver(
        &mut self,
        records: &mut Records,
        node: ProcessId,
        Parcel { letter, sent, .. }: Parcel,
    ) {
        let record = &mut records[&letter.to];
        let number = record.round.number(sent.map(|(_, number)| number));
        self.for_nodes.entry(node).or_default().push(Delivery {
            epoch: record.epoch,
            number,
            letter,
        });
    }

    /// Tries again with the letters that wait for `id`.
    pub fn unpark(&mut self, env: &mut Env<'_>, records: &mut Records, id: EntityId) {
        let parcels = self.parked.swap_remove(&id).unwrap_or_default();
        self.parked_count -= parcels.len();
        parcels.into_iter().for_each(|parcel| self.route(env, records, parcel));
    }

    pub fn unpark_all(&mut self, env: &mut Env<'_>, records: &mut Records) {
        Vec::from_iter(self.parked.keys().copied())
            .into_iter()
            .for_each(|id| self.unpark(env, records, id));
    }

    pub fn flush(&mut self, cx: &mut Context) {
        for (server, letters) in self.for_servers.drain(..) {
            cx.send(server, ToObjectServer::Forward(letters));
        }
        for (node, deliveries) in self.for_nodes.drain(..) {
            cx.send(node, ToNode::Deliver(deliveries));
        }
    }

    pub fn check_invariants(&self) {
        assert_eq!(self.parked_count, self.parked.values().map(Vec::len).sum::<usize>());
        assert!(
            self.for_servers.is_empty() && self.for_nodes.is_empty(),
            "all is sent by the end of a call"
        );
    }
}
