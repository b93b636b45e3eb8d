//! The client's side of the protocol, without I/O: bytes go in through `handle_*`, and come out
//! through `poll_*`.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use worldmesh_shared::aoi::{Departure, Range};
use worldmesh_shared::geometry::{Point, units};
use worldmesh_shared::id::EntityId;
use worldmesh_shared::input::{Input, MAX_PENDING_INPUTS, Step};
use worldmesh_shared::movement::{Movement, Pose};
use worldmesh_shared::protocol::{
    Alias, Change, Changes, Controls, Deframer, Notice, Quantum, Receipts, Snapshot, Welcome,
    WireError,
};
use worldmesh_shared::time::Tick;

use crate::entity::{Entity, Event, Frame, Me, WorldInfo};

const MAX_EVENTS: usize = 1 << 16;

/// The gateway sent something that this client cannot read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("cannot read the gateway: {0}")]
pub struct ProtocolError(#[from] WireError);

/// The body is 64 inputs behind. The input was not taken; try again after the next snapshot.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("{MAX_PENDING_INPUTS} inputs are waiting to be applied")]
pub struct Backlog;

/// One player's time in the world.
#[derive(Debug)]
pub struct Session {
    world: WorldInfo,
    movement: Movement,
    quantum: Quantum,
    widest_view: Range,
    me: Me,
    /// By alias.
    entities: Vec<Option<Entity>>,
    /// Never walked, so its order cannot matter.
    aliases: FxHashMap<EntityId, Alias>,
    events: VecDeque<Event>,
    stream: Deframer,
    receipts: Receipts,
    snapshot_tick: Tick,
    /// The inputs after the last one applied.
    pending: VecDeque<Input>,
    has_new_input: bool,
    /// The ticks for which a snapshot has come since anything was last sent.
    silent_ticks: u32,
}

impl Session {
    /// Starts once `stream`, the bytes read so far, holds the gateway's welcome.
    #[doc(hidden)]
    pub fn start(stream: &mut Deframer) -> Result<Option<Self>, ProtocolError> {
        let Some(message) = stream.pop(usize::MAX)? else { return Ok(None) };
        let Notice::Welcome(welcome) = Notice::decode(&message)? else {
            return Err(WireError::Invalid("first message").into());
        };
        let mut session = Self::new(&welcome, std::mem::take(stream));
        session.handle_stream(&[]).map(|()| Some(session))
    }

    fn new(welcome: &Welcome, stream: Deframer) -> Self {
        Self {
            world: WorldInfo::new(welcome),
            movement: welcome.movement,
            quantum: welcome.quantum,
            widest_view: welcome.view,
            me: Me { id: welcome.player, ..Me::default() },
            entities: Vec::new(),
            aliases: FxHashMap::default(),
            events: VecDeque::new(),
            stream,
            receipts: Receipts::default(),
            snapshot_tick: Tick(0),
            pending: VecDeque::new(),
            has_new_input: false,
            silent_ticks: 0,
        }
    }

    /// The world's measures.
    pub fn world(&self) -> &WorldInfo {
        &self.world
    }

    /// The player's own body.
    pub fn me(&self) -> &Me {
        &self.me
    }

    /// Every other body in view.
    pub fn entities(&self) -> impl Iterator<Item = &Entity> {
        self.entities.iter().flatten()
    }

    /// That body, if it is in view.
    pub fn entity(&self, id: EntityId) -> Option<&Entity> {
        self.entities[usize::from(self.aliases.get(&id)?.0)].as_ref()
    }

    /// Asks for one step, and returns the input's number. The server applies one a tick on average,
    /// however fast they are sent.
    pub fn step(&mut self, step: Step) -> Result<u32, Backlog> {
        self.push(Input::Step(step))
    }

    /// Asks for a teleport, and returns the input's number. Unless the ticket allows teleports, the
    /// gateway closes the connection.
    pub fn teleport(&mut self, to: Point) -> Result<u32, Backlog> {
        self.push(Input::Teleport(to))
    }

    /// How many inputs the body has yet to apply.
    pub fn pending_inputs(&self) -> usize {
        self.pending.len()
    }

    /// Where the body will stand after the pending inputs, if each step is taken at top speed.
    pub fn predicted_position(&self) -> Point {
        let mut pose = Pose::at(self.me.position);
        for &input in &self.pending {
            match input {
                Input::Teleport(to) => self.movement.teleport(&mut pose, to),
                Input::Step(step) => {
                    self.movement.steer(&mut pose, step.direction() * self.movement.top_speed);
                    self.movement.advance(&mut pose);
                }
            }
        }
        pose.point
    }

    /// The oldest event not yet taken.
    pub fn poll_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    fn push(&mut self, input: Input) -> Result<u32, Backlog> {
        if self.pending.len() == MAX_PENDING_INPUTS {
            return Err(Backlog);
        }
        self.pending.push_back(input);
        self.has_new_input = true;
        Ok(self.me.inputs.last.wrapping_add(self.pending.len() as u32))
    }

    /// Whether the first snapshot has come. Until then [`Self::me`] holds only the id.
    #[doc(hidden)]
    pub fn is_in_world(&self) -> bool {
        self.receipts.newest > 0
    }

    /// Receipts ride on inputs, and get a datagram of their own only when a tick has passed
    /// without one. That datagram also repeats any input that was lost.
    #[doc(hidden)]
    pub fn poll_datagram(&mut self) -> Option<Vec<u8>> {
        if !std::mem::take(&mut self.has_new_input) && self.silent_ticks < 2 {
            return None;
        }
        self.silent_ticks = 0;
        let (first, inputs) =
            (self.me.inputs.last.wrapping_add(1), self.pending.iter().copied().collect());
        Some(Controls { receipts: self.receipts, first, inputs }.encode())
    }

    #[doc(hidden)]
    pub fn handle_stream(&mut self, bytes: &[u8]) -> Result<(), ProtocolError> {
        self.stream.push(bytes);
        while let Some(message) = self.stream.pop(usize::MAX)? {
            let Notice::Changes(changes) = Notice::decode(&message)? else {
                return Err(WireError::Invalid("second welcome").into());
            };
            let received =
                Event::Received { tick: changes.tick.0, bytes: 2 + message.len(), updates: None };
            self.apply_changes(changes);
            self.emit(received);
        }
        Ok(())
    }

    fn apply_changes(&mut self, Changes { tick, anchor, radius, changes }: Changes) {
        let Range { enter, leave } = self.widest_view.narrowed_to(radius);
        (self.world.view_radius, self.world.leave_radius) =
            (units(enter) as f32, units(leave) as f32);
        self.receipts.changes = tick;
        let frame = Frame { tick: tick.0, anchor, quantum: self.quantum };
        for change in changes {
            match change {
                Change::Enter { id, kind, update } => {
                    let (entity, index) = (
                        Entity::new(id, kind, update.placement, &frame),
                        usize::from(update.alias.0),
                    );
                    if self.entities.len() <= index {
                        self.entities.resize(index + 1, None);
                    }
                    self.entities[index] = Some(entity);
                    let was_in_view = self.aliases.insert(id, update.alias).is_some();
                    self.emit(if was_in_view {
                        Event::EnteredTwice
                    } else {
                        Event::Entered(entity)
                    });
                }
                Change::WalkOut(update) => {
                    self.at_alias(update.alias)
                        .into_iter()
                        .for_each(|entity| entity.update(update.placement, &frame));
                    self.remove(update.alias, Departure::OutOfRange, anchor);
                }
                Change::TeleportOut(alias) => self.remove(alias, Departure::Teleported, anchor),
                Change::Despawn(alias) => self.remove(alias, Departure::Despawned, anchor),
            }
        }
    }

    #[inline]
    fn at_alias(&mut self, alias: Alias) -> Option<&mut Entity> {
        self.entities.get_mut(usize::from(alias.0))?.as_mut()
    }

    fn remove(&mut self, alias: Alias, why: Departure, anchor: Point) {
        if let Some(entity) = self.entities.get_mut(usize::from(alias.0)).and_then(Option::take) {
            self.aliases.remove(&entity.id);
            self.emit(Event::Left {
                entity,
                why,
                distance: anchor.offset_to(entity.position).length(),
            });
        }
    }

    #[doc(hidden)]
    pub fn handle_datagram(&mut self, bytes: &[u8]) -> Result<(), ProtocolError> {
        let snapshot = Snapshot::decode(bytes)?;
        if !self.receipts.accept(snapshot.number) {
            return Ok(());
        }
        let Snapshot { tick, own_tick, own_pose, inputs, updates, .. } = snapshot;
        self.silent_ticks += u32::from(std::mem::replace(&mut self.snapshot_tick, tick) != tick);
        let newly_applied = inputs.last.saturating_sub(self.me.inputs.last) as usize;
        self.pending.drain(..newly_applied.min(self.pending.len()));
        self.me = Me {
            id: self.me.id,
            tick: own_tick.0,
            position: own_pose.point,
            z: units(own_pose.z) as f32,
            velocity: self.movement.velocity_of(&own_pose),
            yaw: own_pose.yaw_radians(),
            teleports: own_pose.teleports,
            inputs,
        };

        let frame = Frame { tick: tick.0, anchor: own_pose.point, quantum: self.quantum };
        for update in &updates {
            let entity = self.at_alias(update.alias);
            // An update that is older than its alias's enter was meant for the body before.
            if let Some(entity) = entity.filter(|entity| entity.updated < tick.0) {
                entity.update(update.placement, &frame);
            }
        }
        self.emit(Event::Received {
            tick: tick.0,
            bytes: bytes.len(),
            updates: Some(updates.len()),
        });
        Ok(())
    }

    fn emit(&mut self, event: Event) {
        if self.events.len() == MAX_EVENTS {
            self.events.clear();
            self.events.push_back(Event::Overflowed);
        }
        self.events.push_back(event);
    }
}
