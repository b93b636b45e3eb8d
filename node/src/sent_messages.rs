//! Sends each message between bodies by the shortest way, and keeps each sender's order to each addressee.
//!
//! | the addressee | its messages go | and are known to have arrived |
//! |---|---|---|
//! | runs on this node | into its mailbox | at once |
//! | is a ghost here | to its node | by that node's answer, which brings them back if the body has left |
//! | is anywhere else, or has just left | by the object servers | by the answer to a marker that follows them |
//!
//! Two ways could overtake each other. So a pair of bodies changes its way only when nothing of theirs is under way, and a body that
//! has changed nodes sends only once all from its last node has arrived. On sound links those answers come within the
//! two ticks that a message has. Nothing is kept of a pair that has nothing under way.

use worldmesh_aoi::Mirror;
use worldmesh_base::id::{EntityId, Epoch, ProcessId};
use worldmesh_base::table::{Set, Table};
use worldmesh_base::time::{DELIVERY_TICKS, Tick};
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::{Bundle, Lease, ToNode};
use worldmesh_game::envelope::{Envelope, EnvelopeContent, Outgoing};

use crate::envelopes::{put_in_mailbox, return_envelopes, send_outgoing};
use crate::local_body::LocalBody;

/// Pairs with something under way, and the messages that wait behind that. Further messages go back to their senders.
const MAX_OPEN: usize = 1_000_000;
/// A marker can be lost, with a process or as a shard moves. It is sent again after so many ticks, and then ever more seldom.
const MARKER_TICKS: u64 = 10;

#[derive(Default)]
pub struct SentMessages {
    stays: Table<Lease, Stay>,
    /// The stays that may have something to send, or nothing left.
    changed: Set<Lease>,
    /// As counted in the last tick, with the messages that have come since.
    open: usize,
    last_marker: u64,
}

/// What one body has under way from its time on this node. It may outlast that time.
#[derive(Default)]
struct Stay {
    /// By addressee.
    pairs: Table<EntityId, Pair>,
    /// The pairs that may have something to send, or nothing left.
    changed: Set<EntityId>,
    /// The body's node before this one, until all from there has arrived.
    waits_for: Option<ProcessId>,
    /// Its later nodes that wait for this one, each with its epoch there.
    awaited_by: Vec<(ProcessId, Epoch)>,
}

#[derive(Default)]
struct Pair {
    way: Way,
    waiting: Vec<Envelope>,
}

#[derive(Default, Clone, Copy, PartialEq, Eq)]
enum Way {
    /// Nothing is under way.
    #[default]
    Clear,
    /// One bundle is.
    Straight(ProcessId),
    /// The bundle has come back, so the addressee's ghost is out of date.
    Missed,
    Routed {
        marker: u64,
        repeat_at: Tick,
        patience: u64,
    },
}

/// What leaves in one turn.
#[derive(Default)]
struct Departures {
    bundles: Table<ProcessId, Vec<Bundle>>,
    routed: Vec<(EntityId, Outgoing)>,
}

impl SentMessages {
    pub fn is_idle(&self) -> bool {
        self.stays.is_empty()
    }

    /// Whether the body's next node must wait for this one.
    pub fn has_any_from(&self, sender: Lease) -> bool {
        self.stays.contains_key(&sender)
    }

    /// `epoch` is the sender's. What does not stay on this node leaves with the next [`Self::send`].
    pub fn add(
        &mut self,
        cx: &mut Context,
        running: &mut Table<EntityId, LocalBody>,
        epoch: Epoch,
        envelope: Envelope,
    ) {
        let sender = Lease { entity: envelope.from, epoch };
        let to = envelope.to;
        let is_behind_others =
            |stay: &Stay| stay.waits_for.is_some() || stay.pairs.contains_key(&to);
        match running.get_mut(&to) {
            Some(held) if !self.stays.get(&sender).is_some_and(is_behind_others) => {
                put_in_mailbox(cx, held, [envelope])
            }
            _ if self.open >= MAX_OPEN => return_envelopes(cx, to, vec![envelope]),
            _ => {
                self.open += 1;
                self.changed.insert(sender);
                let stay = self.stays.entry(sender).or_default();
                stay.changed.insert(to);
                stay.pairs.entry(to).or_default().waiting.push(envelope);
            }
        }
    }

    /// The body has come from a node that still had messages of its under way.
    pub fn wait_for(&mut self, cx: &mut Context, body: Lease, (node, epoch): (ProcessId, Epoch)) {
        if !cx.directory.is_dead(node) {
            self.stays.entry(body).or_default().waits_for = Some(node);
            cx.send(
                node,
                ToNode::AwaitsMessages { earlier: Lease { epoch, ..body }, later: body.epoch },
            );
        }
    }

    pub fn note_awaited(&mut self, earlier: Lease, by: (ProcessId, Epoch)) {
        self.stays.entry(earlier).or_default().awaited_by.push(by);
        self.changed.insert(earlier);
    }

    pub fn note_earlier_arrived(&mut self, sender: Lease) {
        if let Some(stay) = self.stays.get_mut(&sender) {
            stay.waits_for = None;
            self.changed.insert(sender);
        }
    }

    pub fn note_received(&mut self, bundles: Vec<Bundle>) {
        for Bundle { sender, to, envelopes } in bundles {
            let Some(pair) = self.pair(sender, to) else { continue };
            pair.way = if envelopes.is_empty() { Way::Clear } else { Way::Missed };
            pair.waiting.splice(..0, envelopes);
        }
    }

    pub fn note_passed(&mut self, sender: Lease, to: EntityId, number: u64) {
        if let Some(Pair { way, .. }) = self.pair(sender, to)
            && matches!(*way, Way::Routed { marker, .. } if marker == number)
        {
            *way = Way::Clear;
        }
    }

    fn pair(&mut self, sender: Lease, to: EntityId) -> Option<&mut Pair> {
        let stay = self.stays.get_mut(&sender)?;
        let pair = stay.pairs.get_mut(&to)?;
        stay.changed.insert(to);
        self.changed.insert(sender);
        Some(pair)
    }

    /// A process has died, or shards have moved. A bundle that was on its way to a dead node is lost with it.
    pub fn note_upheaval(&mut self, directory: &Directory, tick: Tick) {
        for (&sender, stay) in &mut self.stays {
            self.changed.insert(sender);
            stay.changed.extend(stay.pairs.keys());
            stay.waits_for.take_if(|&mut node| directory.is_dead(node));
            for Pair { way, .. } in stay.pairs.values_mut() {
                match way {
                    Way::Straight(node) if directory.is_dead(*node) => *way = Way::Clear,
                    Way::Routed { repeat_at, patience, .. } => {
                        *repeat_at = tick;
                        *patience = MARKER_TICKS;
                    }
                    _ => {}
                }
            }
        }
    }

    /// Has the next [`Self::send`] look at every stay, for markers that are overdue.
    pub fn begin_tick(&mut self) {
        for (&sender, stay) in &mut self.stays {
            self.changed.insert(sender);
            stay.changed.extend(stay.pairs.keys());
        }
        let pairs = self.stays.values().flat_map(|stay| stay.pairs.values());
        self.open = pairs.map(|pair| 1 + pair.waiting.len()).sum();
    }

    /// Sends all that may go.
    pub fn send(
        &mut self,
        cx: &mut Context,
        tick: Tick,
        running: &mut Table<EntityId, LocalBody>,
        mirror: &Mirror,
    ) {
        let mut departures = Departures::default();
        for sender in std::mem::take(&mut self.changed) {
            let Some(stay) = self.stays.get_mut(&sender).filter(|stay| stay.waits_for.is_none())
            else {
                continue;
            };
            for to in std::mem::take(&mut stay.changed) {
                let pair = &mut stay.pairs[&to];
                if pair.way == Way::Clear && !pair.waiting.is_empty() {
                    if let Some(held) = running.get_mut(&to) {
                        put_in_mailbox(cx, held, pair.waiting.drain(..));
                    } else if let Some(node) = mirror
                        .source_of(to)
                        .filter(|&node| node != cx.id && !cx.directory.is_dead(node))
                    {
                        let envelopes = std::mem::take(&mut pair.waiting);
                        departures.bundles.entry(node).or_default().push(Bundle {
                            sender,
                            to,
                            envelopes,
                        });
                        pair.way = Way::Straight(node);
                    }
                }
                if !matches!(pair.way, Way::Straight(_)) && !pair.waiting.is_empty() {
                    for envelope in pair.waiting.drain(..) {
                        departures.route(envelope);
                    }
                    self.last_marker += 1;
                    pair.way = Way::Routed {
                        marker: self.last_marker,
                        repeat_at: tick,
                        patience: MARKER_TICKS,
                    };
                }
                if let Way::Routed { marker, repeat_at, patience } = &mut pair.way
                    && tick >= *repeat_at
                {
                    *repeat_at = tick + *patience;
                    *patience *= 2;
                    let content = EnvelopeContent::Marker {
                        node: cx.id,
                        epoch: sender.epoch,
                        number: *marker,
                    };
                    departures.route(Envelope {
                        from: sender.entity,
                        to,
                        due: tick + DELIVERY_TICKS,
                        content,
                    });
                }
                if pair.way == Way::Clear {
                    stay.pairs.swap_remove(&to);
                }
            }
            if stay.pairs.is_empty() {
                for (node, epoch) in stay.awaited_by.drain(..) {
                    cx.send(node, ToNode::MessagesArrived(Lease { epoch, ..sender }));
                }
                self.stays.swap_remove(&sender);
            }
        }
        for (node, bundles) in departures.bundles {
            cx.send(node, ToNode::Bundles(bundles));
        }
        send_outgoing(cx, departures.routed);
    }

    pub fn check_invariants(&self) {
        assert!(self.changed.is_empty(), "all that may go is sent by the end of a call");
        for stay in self.stays.values().filter(|stay| stay.waits_for.is_none()) {
            assert!(!stay.pairs.is_empty(), "nothing is kept of a body that has nothing under way");
            for Pair { way, waiting } in stay.pairs.values() {
                assert!(
                    matches!(way, Way::Straight(_))
                        || matches!(way, Way::Routed { .. }) && waiting.is_empty(),
                    "a message waits only behind a bundle"
                );
            }
        }
    }
}

impl Departures {
    fn route(&mut self, envelope: Envelope) {
        self.routed.push((envelope.from, Outgoing::Send(envelope)));
    }
}
