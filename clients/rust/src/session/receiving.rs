//! Applies what a gateway sends.

use worldmesh_base::geometry::units;
use worldmesh_base::id::KindId;
use worldmesh_base::serial::SpaceIdInternals;
use worldmesh_protocol::fields::FieldSet;
use worldmesh_protocol::{
    Alias, Change, Changes, Deframer, Departure, FieldInfo, Fragment, Note, Notice, Placement,
    Range, Snapshot, Update, WireError,
};

use super::{ConnectionState, Session};
use crate::bodies::PlacementContext;
use crate::{Entity, Event, Me};

const MAX_EVENTS: usize = 1 << 16;

/// The gateway sent something that this client cannot read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("cannot read the gateway: {0}")]
pub struct ProtocolError(#[from] WireError);

impl Session {
    /// Starts once `stream`, the bytes read so far, holds the gateway's welcome.
    pub fn start(stream: &mut Deframer) -> Result<Option<Self>, ProtocolError> {
        let Some(message) = stream.pop(usize::MAX)? else { return Ok(None) };
        let Notice::Welcome(welcome) = Notice::decode(&message)? else {
            return Err(WireError::Invalid("first message").into());
        };
        let mut session = Self::new(&welcome, std::mem::take(stream));
        session.handle_stream(&[]).map(|()| Some(session))
    }

    /// Takes the next bytes that the stream has brought.
    pub fn handle_stream(&mut self, bytes: &[u8]) -> Result<(), ProtocolError> {
        self.stream.push(bytes);
        while let Some(message) = self.stream.pop(usize::MAX)? {
            let tick = match Notice::decode(&message)? {
                Notice::Welcome(_) => return Err(WireError::Invalid("second welcome").into()),
                Notice::Changes(changes @ Changes { tick, .. }) => {
                    self.apply_changes(changes).map(|()| tick)?
                }
                Notice::Fragment(fragment @ Fragment { tick, .. }) => {
                    self.gather(fragment).map(|()| tick)?
                }
            };
            self.emit(Event::Received { tick: tick.0, bytes: 2 + message.len(), updates: None });
        }
        Ok(())
    }

    fn gather(&mut self, fragment: Fragment) -> Result<(), WireError> {
        self.fragments.extend(fragment.bytes);
        match self.fragments.len() {
            bytes if bytes > Fragment::MAX_WHOLE_BYTES => {
                Err(WireError::Oversized { bytes, limit: Fragment::MAX_WHOLE_BYTES })
            }
            _ if fragment.is_last => {
                let whole = std::mem::take(&mut self.fragments);
                self.apply_changes(Changes::get(&mut whole.as_slice())?)
            }
            _ => Ok(()),
        }
    }

    fn apply_changes(
        &mut self,
        Changes { tick, anchor, radius, changes }: Changes,
    ) -> Result<(), WireError> {
        let Range { enter, leave } = self.widest_view.narrowed_to(radius);
        self.world.view_radius = units(enter) as f32;
        self.world.leave_radius = units(leave) as f32;
        self.receipts.changes = tick;
        let frame = PlacementContext { tick: tick.0, anchor, quantum: self.quantum };
        for change in changes {
            match change {
                Change::Enter { id, kind, update, fields } => {
                    let was_in_view = self.bodies.enter(
                        (id, self.known(kind)?),
                        update,
                        FieldSet::new(fields),
                        &frame,
                    );
                    let entity = self.bodies.at(update.alias).filter(|_| !was_in_view);
                    self.emit(entity.map_or(Event::EnteredTwice, Event::Entered));
                }
                Change::Fields(alias, packed) => {
                    let Entity { id, kind, .. } =
                        self.bodies.at(alias).ok_or(WireError::Invalid("alias"))?;
                    let changed = self.bodies.fields_mut(alias).merge(&packed);
                    self.emit(Event::Changed {
                        id,
                        fields: names(&self.world.kind(kind).fields, changed),
                    });
                }
                Change::WalkOut(Update { alias, placement }) => {
                    self.remove(alias, Some(placement), Departure::OutOfRange, &frame)
                }
                Change::Leave(alias, why) => self.remove(alias, None, why, &frame),
                Change::Note(Note::Gateways(gateways)) => self.resumption.gateways = gateways,
                Change::Note(Note::Move) => {
                    self.standing = self.standing.max(ConnectionState::Moving)
                }
                Change::Note(Note::Borders(borders)) => self.borders = Some(borders),
                Change::Note(Note::Terrain(chunk)) => {
                    self.floor.as_mut().ok_or(WireError::Invalid("terrain"))?.add(chunk)
                }
                Change::Note(note) => {
                    let event = self.apply_note(note)?;
                    self.emit(event);
                }
            }
        }
        Ok(())
    }

    fn apply_note(&mut self, note: Note) -> Result<Event, WireError> {
        Ok(match note {
            Note::OwnFields(kind, packed) => {
                self.me.kind = self.known(kind)?;
                let changed = self.own_fields.get_or_insert_default().merge(&packed);
                Event::Changed {
                    id: self.me.id,
                    fields: names(&self.world.kind(kind).fields, changed),
                }
            }
            Note::RecordFields(packed) => Event::RecordChanged {
                fields: names(&self.world.record, self.record.merge(&packed)),
            },
            Note::Answer(request, outcome) => {
                let place = self.open_requests.iter().position(|&open| open == request);
                if let Some(place) = place {
                    self.open_requests.remove(place);
                }
                Event::Answered { request, outcome }
            }
            Note::Event { source, position, event } => Event::Game { source, position, event },
            Note::Line(line) => Event::Chat(line),
            Note::Membership { channel, is_member } => Event::Membership { channel, is_member },
            Note::Refused(subject, why) => Event::Refused { subject, why },
            Note::Pace(percent) => {
                self.pace = f32::from(percent) / 100.0;
                Event::Pace(self.pace)
            }
            Note::Missed(count) => Event::Missed(count),
            Note::Gateways(_) | Note::Borders(_) | Note::Terrain(_) | Note::Move => {
                unreachable!("it is no event")
            }
        })
    }

    fn known(&self, kind: KindId) -> Result<KindId, WireError> {
        Some(kind)
            .filter(|kind| usize::from(kind.0) < self.world.kinds.len())
            .ok_or(WireError::Invalid("kind"))
    }

    fn remove(
        &mut self,
        alias: Alias,
        last: Option<Placement>,
        why: Departure,
        frame: &PlacementContext,
    ) {
        if let Some(entity) = self.bodies.remove(alias, last, frame) {
            self.emit(Event::Left {
                entity,
                why,
                distance: frame.anchor.distance_to(entity.position),
            });
        }
    }

    /// Takes one datagram from the gateway.
    pub fn handle_datagram(&mut self, bytes: &[u8]) -> Result<(), ProtocolError> {
        let mut rest = bytes;
        let Snapshot { number, tick, own_tick, own_pose, gait, inputs } = Snapshot::get(&mut rest)?;
        if usize::from(own_pose.space.template()) >= self.world.spaces.len() {
            return Err(WireError::Invalid("space").into());
        }
        let before = (self.receipts.newest > 0).then_some(self.me);
        if !self.receipts.accept(number) {
            return Ok(());
        }
        self.silent_ticks += u32::from(std::mem::replace(&mut self.snapshot_tick, tick) != tick);
        let newly_applied = inputs.last.saturating_sub(self.me.inputs.last) as usize;
        self.pending.drain(..newly_applied.min(self.pending.len()));
        self.me = Me {
            space: own_pose.space,
            tick: own_tick.0,
            position: own_pose.point,
            z: units(own_pose.z) as f32,
            velocity: self.movement.velocity_of(&own_pose),
            yaw: own_pose.yaw_radians(),
            speed: gait.speed,
            is_carried: gait.is_carried,
            is_concealed: gait.is_concealed,
            teleports: own_pose.teleports,
            inputs,
            ..self.me
        };
        self.reconcile(before);

        let frame =
            PlacementContext { tick: tick.0, anchor: own_pose.point, quantum: self.quantum };
        let mut updates = 0;
        while !rest.is_empty() {
            self.bodies.update(Update::get(&mut rest)?, &frame);
            updates += 1;
        }
        self.emit(Event::Received { tick: tick.0, bytes: bytes.len(), updates: Some(updates) });
        Ok(())
    }

    pub(super) fn emit(&mut self, event: Event) {
        if self.events.len() == MAX_EVENTS {
            self.events.clear();
            self.events.push_back(Event::Overflowed);
        }
        self.events.push_back(event);
    }
}

/// The names of the fields whose bits are set in `changed`.
fn names(schema: &[FieldInfo], changed: u64) -> Vec<String> {
    let changed = schema.iter().filter(|field| changed.unbounded_shr(field.index.into()) & 1 == 1);
    changed.map(|field| field.name.clone()).collect()
}
