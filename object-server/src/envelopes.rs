//! Carries envelopes: from a sender's node to the addressee's object server, and from there, numbered,
//! to whichever node holds the addressee.

use worldmesh_base::id::{EntityId, EntityIdInternals, Epoch, ProcessId};
use worldmesh_base::table::Table;
use worldmesh_base::time::{DELIVERY_TICKS, Tick};
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::{ToNode, ToObjectServer};
use worldmesh_game::body_state::LifeStage;
use worldmesh_game::envelope::{Delivery, Envelope, EnvelopeContent};
use worldmesh_protocol::chat::{Channel, Line};

use crate::env::{Effect, Env};
use crate::listeners::Listeners;
use crate::record::BodyLocation;
use crate::records::Records;

/// Envelopes that wait for a body to be placed or announced. Further ones go back to their senders.
const MAX_PARKED: usize = 100_000;
/// An envelope on its way through here.
struct RoutedEnvelope {
    envelope: Envelope,
    /// If it has been sent to a node before: under which lease, and with which number.
    sent: Option<(Epoch, u64)>,
    /// An envelope can overtake the news of its addressee's spawn. It waits for that until then.
    patient_until: Tick,
}

#[derive(Default)]
pub struct Router {
    parked: Table<EntityId, Vec<RoutedEnvelope>>,
    parked_count: usize,
    for_servers: Table<ProcessId, Vec<Envelope>>,
    for_nodes: Table<ProcessId, Vec<Delivery>>,
    pub listeners: Listeners,
}

impl Router {
    /// Stored mail is left out, since the next owner sends it again.
    pub fn give_up(
        &mut self,
        has_gone: impl Fn(EntityId) -> bool,
    ) -> impl Iterator<Item = Envelope> {
        let gone = self
            .parked
            .extract_if(.., |&id, _| has_gone(id))
            .flat_map(|(_, routed_envelopes)| routed_envelopes);
        let envelopes = Vec::from_iter(gone.map(|routed| routed.envelope));
        self.parked_count -= envelopes.len();
        envelopes
            .into_iter()
            .filter(|envelope| !matches!(envelope.content, EnvelopeContent::Stored(..)))
    }

    pub fn send_envelope(&mut self, env: &mut Env<'_>, records: &mut Records, envelope: Envelope) {
        match env.cx.directory.shards.ownership_of(envelope.to).server() {
            Some(owner) if owner == env.cx.id => self.receive_envelope(env, records, envelope),
            Some(owner) => self.for_servers.entry(owner).or_default().push(envelope),
            None => env.cx.send_to_owner(envelope.to, ToObjectServer::Forward(vec![envelope])),
        }
    }

    pub fn say(&mut self, env: &mut Env<'_>, records: &mut Records, line: Line) {
        let from = line.from;
        let due = env.tick() + DELIVERY_TICKS;
        let (to, content) = match line.channel {
            // By way of the speaker's node, whose feed reaches just the gateways that watch there.
            Channel::Nearby => (from, EnvelopeContent::Speak(line.text)),
            Channel::Whisper(to) => (to, EnvelopeContent::Whisper(line)),
            _ => return self.listeners.broadcast(env.cx, line),
        };
        self.send_envelope(env, records, Envelope { from, to, due, content });
    }

    pub fn receive_envelope(
        &mut self,
        env: &mut Env<'_>,
        records: &mut Records,
        envelope: Envelope,
    ) {
        if env.is_taking_over(envelope.to) {
            return env.emit(Effect::HoldForTakeover(envelope));
        }
        if !env.serves(envelope.to) {
            return self.send_envelope(env, records, envelope);
        }
        match envelope.content {
            EnvelopeContent::Located(journey, place) => {
                env.emit(Effect::Located(journey, envelope.from, place))
            }
            EnvelopeContent::Event(_)
            | EnvelopeContent::Notification(_)
            | EnvelopeContent::Whisper(_)
            | EnvelopeContent::WhisperTaken
            | EnvelopeContent::WhisperReturned
            | EnvelopeContent::Watchable(_)
            | EnvelopeContent::AddToChannel(_)
            | EnvelopeContent::RemoveFromChannel(_) => env.emit(Effect::ForClient(envelope)),
            _ => {
                let patient_until = envelope.due.max(env.tick() + 1);
                self.route(env, records, RoutedEnvelope { envelope, sent: None, patient_until });
            }
        }
    }

    /// The node did not hold the addressee under the lease that this was sent to.
    pub fn take_back_envelope(
        &mut self,
        env: &mut Env<'_>,
        records: &mut Records,
        Delivery { epoch, number, envelope }: Delivery,
    ) {
        if env.serves(envelope.to) {
            self.route(
                env,
                records,
                RoutedEnvelope { envelope, sent: Some((epoch, number)), patient_until: Tick(0) },
            );
        }
    }

    fn route(&mut self, env: &mut Env<'_>, records: &mut Records, routed: RoutedEnvelope) {
        let to = routed.envelope.to;
        let now = env.tick();
        let may_wait = match records.get(&to) {
            // Nodes keep their news of spawns and handoffs for the shard's next owner.
            _ if env.cx.directory.shards.ownership_of(to).ceding.is_some() => true,
            None => !to.has_record_hooks() && now <= routed.patient_until,
            Some(record) => {
                let is_stale = routed.sent.is_some_and(|(sent, _)| {
                    record.delivery.began_after(sent)
                        || sent == record.epoch && record.location.lease_holder().is_some()
                });
                let has_left = record
                    .checkpoint
                    .as_ref()
                    .is_some_and(|body| to.is_player() && body.state.life != LifeStage::Alive);
                let is_name = matches!(routed.envelope.content, EnvelopeContent::Renamed(_));
                match record.location {
                    _ if is_stale => false,
                    // A player may log in while their body is still on its way out, and the name is for its next stay.
                    location if is_name && !matches!(location, BodyLocation::Leased(_)) => {
                        record.is_wanted(env.is_stopping)
                    }
                    BodyLocation::Leased(node) | BodyLocation::Recalled(node) => {
                        return self.deliver(records, node, routed);
                    }
                    BodyLocation::Unplaced { .. } => record.is_wanted(env.is_stopping) && !has_left,
                    BodyLocation::Loading | BodyLocation::Retiring(_) => false,
                }
            }
        };
        // One that has a number must not go missing from the sequence.
        if may_wait && (self.parked_count < MAX_PARKED || routed.sent.is_some()) {
            self.parked_count += 1;
            self.parked.entry(to).or_default().push(routed);
            return;
        }
        // A marker that finds no room must not be answered, since earlier messages wait here.
        let envelope =
            if may_wait { Some(routed.envelope) } else { env.cx.answer_marker(routed.envelope) };
        if let Some(returned) = envelope.and_then(Envelope::returned) {
            self.send_envelope(env, records, returned);
        }
    }

    fn deliver(
        &mut self,
        records: &mut Records,
        node: ProcessId,
        RoutedEnvelope { envelope, sent, .. }: RoutedEnvelope,
    ) {
        let record = &mut records[&envelope.to];
        let number = record.delivery.number(sent.map(|(_, number)| number));
        self.for_nodes.entry(node).or_default().push(Delivery {
            epoch: record.epoch,
            number,
            envelope,
        });
    }

    /// Tries again with the envelopes that wait for `id`.
    pub fn unpark(&mut self, env: &mut Env<'_>, records: &mut Records, id: EntityId) {
        let routed_envelopes = self.parked.swap_remove(&id).unwrap_or_default();
        self.parked_count -= routed_envelopes.len();
        for routed in routed_envelopes {
            self.route(env, records, routed);
        }
    }

    pub fn unpark_all(&mut self, env: &mut Env<'_>, records: &mut Records) {
        for id in Vec::from_iter(self.parked.keys().copied()) {
            self.unpark(env, records, id);
        }
    }

    pub fn flush(&mut self, cx: &mut Context) {
        for (server, envelopes) in self.for_servers.drain(..) {
            cx.send(server, ToObjectServer::Forward(envelopes));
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
