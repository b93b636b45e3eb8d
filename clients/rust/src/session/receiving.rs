//! Applies what a gateway sends.

use worldmesh_base::geometry::{Point, units};
use worldmesh_protocol::fields::FieldSet;
use worldmesh_protocol::{
    Alias, Change, Changes, Datagram, Deframer, DeframerInternals, Departure, FieldInfo, Fragment,
    GameSchema, Ground, MAX_NOTICE_BYTES, Note, Notice, OwnState, Placement, Pong, Range, Refusal,
    Snapshot, Update, WireError,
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
        while let Some(message) = stream.pop_notice()? {
            match Notice::decode(&message)? {
                Some(Notice::Welcome(welcome)) => {
                    let mut session = Self::new(*welcome, std::mem::take(stream))?;
                    return session.handle_stream(&[]).map(|()| Some(session));
                }
                Some(_) => return Err(WireError::Invalid("first message").into()),
                None => {}
            }
        }
        Ok(None)
    }

    /// Takes the next bytes that the stream has brought.
    pub fn handle_stream(&mut self, bytes: &[u8]) -> Result<(), ProtocolError> {
        self.stream.push(bytes);
        while let Some(message) = self.stream.pop_notice()? {
            let tick = match Notice::decode(&message)? {
                None => continue,
                Some(Notice::Welcome(_)) => return Err(WireError::Invalid("second welcome").into()),
                Some(Notice::Changes(changes @ Changes { tick, .. })) => {
                    self.apply_changes(changes)?;
                    tick
                }
                Some(Notice::Fragment(fragment @ Fragment { tick, .. })) => {
                    self.gather(fragment)?;
                    tick
                }
            };
            self.emit(Event::Received { tick: tick.0, bytes: message.len(), updates: None });
        }
        Ok(())
    }

    fn gather(&mut self, fragment: Fragment) -> Result<(), WireError> {
        let bytes = self.fragments.len() + fragment.bytes.len();
        if bytes > MAX_NOTICE_BYTES {
            return Err(WireError::Oversized { bytes, limit: MAX_NOTICE_BYTES });
        }
        self.fragments.extend(fragment.bytes);
        if fragment.is_last {
            let whole = std::mem::take(&mut self.fragments);
            self.apply_changes(Changes::get(&mut whole.as_slice())?)?;
        }
        Ok(())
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
                Change::Enter { kind, .. } if self.world.kind(kind).name.is_empty() => {}
                Change::Enter { id, kind, update, fields } => {
                    let was_in_view =
                        self.bodies.enter((id, kind), update, FieldSet::new(fields), &frame);
                    let entity = self.bodies.at(update.alias).filter(|_| !was_in_view);
                    self.emit(entity.map_or(Event::EnteredTwice, Event::Entered));
                }
                Change::Fields(alias, packed) => self.change_fields(alias, &packed),
                Change::WalkOut(Update { alias, placement }) => {
                    self.remove(alias, Some(placement), Departure::OutOfRange, &frame)
                }
                Change::Leave(alias, why) => self.remove(alias, None, why, &frame),
                Change::Jump(update) => self.bodies.jump(update, &frame),
                Change::Note(note) => {
                    if let Some(event) = self.apply_note(note)? {
                        self.emit(event);
                    }
                }
            }
        }
        Ok(())
    }

    fn change_fields(&mut self, alias: Alias, packed: &[u8]) {
        let Some(Entity { id, kind, .. }) = self.bodies.at(alias) else { return };
        let changed = self.bodies.fields_mut(alias).merge(packed);
        let fields = names(&self.world.kind(kind).fields, &changed);
        if !fields.is_empty() {
            self.emit(Event::Changed { id, fields });
        }
    }

    fn apply_note(&mut self, note: Note) -> Result<Option<Event>, WireError> {
        let event = match note {
            Note::OwnFields(kind, packed) => {
                self.me.kind = kind;
                let changed = self.own_fields.get_or_insert_default().merge(&packed);
                let fields = names(&self.world.kind(kind).fields, &changed);
                Event::Changed { id: self.me.id, fields }
            }
            Note::RecordFields(packed) => Event::RecordChanged {
                fields: names(&self.world.record, &self.record.merge(&packed)),
            },
            Note::Answer(request, answer) => {
                if let Some(place) = self.open_requests.iter().position(|&open| open == request) {
                    self.open_requests.remove(place);
                }
                Event::answered(request, answer)
            }
            Note::Event { source, position, event } => Event::Game { source, position, event },
            Note::Line(line) => Event::Chat(line),
            Note::Membership { channel, is_member } => Event::Membership { channel, is_member },
            Note::Refused(subject, Refusal { code, why }) => Event::Refused { subject, why, code },
            Note::Pace(percent) => {
                self.pace = f32::from(percent) / 100.0;
                Event::Pace(self.pace)
            }
            Note::Watched(record, note) => return self.watched.apply(record, note),
            Note::Relay(record, note) => return self.apply_relay_note(record, note).map(|()| None),
            Note::Notification(record, value) => Event::Notification { record, value },
            Note::Missed(count) => Event::Missed(count),
            Note::Schema(schema) => {
                self.world.set_schema(GameSchema::decode(&schema)?);
                Event::SchemaChanged
            }
            Note::Patched { top_speed, has_new_maps } => {
                self.world.top_speed = f32::from_bits(top_speed);
                self.movement.top_speed = self.world.top_speed;
                if !has_new_maps {
                    return Ok(None);
                }
                self.floors = <_>::default();
                Event::MapsChanged
            }
            Note::Gateways(gateways) => {
                self.gateways = gateways;
                return Ok(None);
            }
            Note::Move => {
                if self.connection == ConnectionState::Connected {
                    self.connection = ConnectionState::Moving;
                    self.follow_again();
                }
                return Ok(None);
            }
            Note::Borders(borders) => {
                self.borders = Some(borders);
                return Ok(None);
            }
            Note::Terrain(space, chunk) => {
                if let Ground::Tiles(side) = self.world.space(space).ground {
                    self.floors.add_tiles(space, side, chunk);
                }
                return Ok(None);
            }
            Note::Polygons(space, chunk) => {
                if self.world.space(space).ground == Ground::Mesh {
                    self.floors.add_polygons(space, chunk);
                }
                return Ok(None);
            }
        };
        Ok(Some(event))
    }

    fn remove(
        &mut self,
        alias: Alias,
        last: Option<Placement>,
        why: Departure,
        frame: &PlacementContext,
    ) {
        if let Some(entity) = self.bodies.remove(alias, last, frame) {
            let distance = frame.anchor.distance_to(entity.position);
            self.emit(Event::Left { entity, why, distance });
        }
    }

    /// Takes one datagram from the gateway.
    pub fn handle_datagram(&mut self, bytes: &[u8]) -> Result<(), ProtocolError> {
        let Datagram { snapshot, mut updates, blocks, pong } = Datagram::decode(bytes)?;
        self.pong = pong.or(self.pong);
        let Some(Snapshot { number, tick, own }) = snapshot else { return Ok(()) };
        let before = (self.receipts.newest > 0).then_some(self.me);
        if !self.receipts.accept(number) {
            return Ok(());
        }
        if std::mem::replace(&mut self.snapshot_tick, tick) != tick {
            self.silent_ticks = self.silent_ticks.saturating_add(1);
        }
        if let Some(own) = own {
            self.note_own_body(own);
            self.reconcile(before);
        }

        let anchor = own.map_or(Point::default(), |own| own.pose.point);
        let frame = PlacementContext { tick: tick.0, anchor, quantum: self.quantum };
        let mut count = 0;
        while !updates.is_empty() {
            self.bodies.update(Update::get(&mut updates)?, &frame);
            count += 1;
        }
        for block in &blocks {
            count += self.bodies.apply_block(block, &frame);
        }
        self.emit(Event::Received { tick: tick.0, bytes: bytes.len(), updates: Some(count) });
        Ok(())
    }

    fn note_own_body(&mut self, own: OwnState) {
        let OwnState { tick, pose, restores, gait, inputs, backlog } = own;
        self.pacing.note_backlog(backlog, inputs.last);
        self.own_z = pose.z;
        self.me = Me {
            space: pose.space,
            tick: tick.0,
            position: pose.point,
            z: units(pose.z) as f32,
            velocity: self.movement.velocity_of(&pose),
            yaw: pose.yaw_radians(),
            speed: gait.speed,
            is_carried: gait.is_carried,
            is_concealed: gait.is_concealed,
            push: gait.push,
            teleports: pose.teleports,
            restores,
            waiting_steps: backlog.waiting,
            inputs,
            ..self.me
        };
    }

    pub(crate) fn take_pong(&mut self) -> Option<Pong> {
        self.pong.take()
    }

    pub(super) fn emit(&mut self, event: Event) {
        if self.events.len() >= MAX_EVENTS {
            self.events.clear();
            self.events.push_back(Event::Overflowed);
        }
        self.events.push_back(event);
    }
}

/// The names of the fields with those numbers. A number that the schema lacks is left out.
fn names(schema: &[FieldInfo], numbers: &[u8]) -> Vec<String> {
    let changed = schema.iter().filter(|field| numbers.contains(&field.index));
    changed.map(|field| field.name.clone()).collect()
}
