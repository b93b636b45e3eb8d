//! Where a body is, and the ways in which it moves.

use std::time::Duration;

use glam::Vec2;
use worldmesh_base::geometry::{GRAINS_PER_UNIT, Point, grains, squared, units};
use worldmesh_base::id::EntityId;
use worldmesh_base::time::DELIVERY_TICKS;
use worldmesh_map::movement::Push;
use worldmesh_map::{Footing, Lead, MapView, Route, Spot, SpotInternals, Way};
use worldmesh_protocol::input::Aim;

use super::surroundings::LINE_WORK;
use super::{Body, BodyContext};
use crate::body::BodyInternals;
use crate::body_state::{Attachment, CarrierSearch};
use crate::envelope::Outgoing;
use crate::{Game, Journey, Refused};

/// A step is cut to whole grains, so it may end this far short.
const ARRIVAL_GRAINS: i32 = 2;

/// How it moves.
impl<G: Game> Body<'_, G> {
    /// Where it stands.
    pub fn position(&self) -> Point {
        self.context().state.pose.point
    }

    /// The same with its height.
    pub fn spot(&self) -> Spot {
        self.context().state.pose.footing().spot()
    }

    /// Its height, in units.
    pub fn z(&self) -> f32 {
        units(self.context().state.pose.z) as f32
    }

    /// Sets its height, which clients see and distances ignore. NaN and infinity are ignored. So is any height in a level,
    /// where a body stands on its floor.
    pub fn set_z(&mut self, z: f32) {
        if z.is_finite() && !self.map().is_some_and(worldmesh_map::Map::is_level) {
            self.context_mut().state.pose.z = grains(z.into());
        }
    }

    /// The way that it faces, as a vector of length 1.
    pub fn facing(&self) -> Vec2 {
        Vec2::from_angle(self.context().state.pose.yaw_radians())
    }

    /// Turns it, until it next moves. A direction that is zero or not finite is ignored.
    pub fn face(&mut self, direction: Vec2) {
        if direction.is_finite() && direction != Vec2::ZERO {
            self.context_mut().state.pose.face(direction);
        }
    }

    /// Where this player was looking at their last step, if their client says.
    pub fn aim(&self) -> Option<Aim> {
        self.context().state.steering.as_ref()?.aim
    }

    /// The fastest that it moves, in units a second.
    pub fn speed(&self) -> f32 {
        self.context().setup.world.movement_of(self.0.state).top_speed
    }

    /// Sets that, up to the rules' top speed. A player's client is told, so its prediction holds.
    pub fn set_speed(&mut self, speed: f32) {
        self.context_mut().state.settings.speed = Some(speed.max(0.0));
    }

    /// Its velocity, in units a second.
    pub fn velocity(&self) -> Vec2 {
        self.context().setup.world.movement.velocity_of(&self.0.state.pose)
    }

    /// Sets it moving until told otherwise, at no more than its speed. A player's own steps move nothing meanwhile,
    /// and a velocity of zero hands the body back to them.
    pub fn set_velocity(&mut self, velocity: Vec2) {
        let BodyContext { setup, state, .. } = self.context_mut();
        let movement = setup.world.movement_of(state);
        if state.steering.is_none() {
            return movement.steer(&mut state.pose, velocity);
        }
        let push = &mut state.settings.push;
        push.stride = movement.stride(velocity);
        push.ticks_left = if push.stride == [0, 0] { 0 } else { Push::ENDLESS };
    }

    /// Moves it at `velocity` for `duration`, up to 65,534 ticks, whatever its own steps or velocity say: a knockback or a dash. The
    /// velocity is cut to the rules' top speed, and walls stop it. It replaces an earlier push, and does not turn
    /// the body. A player's client is corrected once, and predicts the rest. Any other body stands still afterwards.
    pub fn push(&mut self, velocity: Vec2, duration: Duration) {
        let BodyContext { setup, state, .. } = self.context_mut();
        let ticks = setup.world.rate().ticks_in(duration.min(Duration::from_secs(1 << 20)));
        let push = &mut state.settings.push;
        if push.stride != [0, 0] {
            state.pose.velocity = [0, 0];
        }
        push.stride = setup.world.movement.stride(velocity);
        push.ticks_left =
            if duration.is_zero() { 0 } else { ticks.min(u64::from(Push::ENDLESS) - 1) as u16 };
    }

    /// Holds it in place for `duration`. That is a push without a velocity.
    pub fn root(&mut self, duration: Duration) {
        self.push(Vec2::ZERO, duration);
    }

    /// Whether a push or a root holds it.
    pub fn is_pushed(&self) -> bool {
        self.context().state.settings.push.ticks_left > 0
    }

    /// Sets its velocity for this tick, along a shortest way around the walls and at up to `speed`.
    /// Call it in every tick, with the same goal or one that moves: the path is kept meanwhile.
    pub fn walk_to(&mut self, goal: impl Into<Spot>, speed: f32) -> Way {
        let from = self.context().state.pose.footing();
        let goal = goal.into().seen_from(from.z);
        let goal = goal.moved_to(self.bounds().clamp(goal.point()));
        let is_there = from.point.distance_squared(goal.point()) <= squared(ARRIVAL_GRAINS);
        let lead = match self.map_view().map(|view| (view, view.floor_at(goal, from.z))) {
            Some((view, Some(goal))) if !is_there || !view.is_one_floor(from, goal) => {
                self.follow_route(view, goal)
            }
            _ if is_there => Err(Way::Arrived),
            Some(_) => Err(Way::Unreachable),
            None => Ok(Lead::WalkAt(goal.point())),
        };
        let mut next = from.point;
        match lead {
            Ok(Lead::WalkAt(point)) => next = point,
            Ok(Lead::JumpTo(end)) => self.teleport(end.spot()),
            Err(_) => {}
        }
        let whole_way = from.point.offset_to(next) / self.tick_length().as_secs_f32();
        self.set_velocity(whole_way.clamp_length_max(speed.max(0.0)));
        lead.err().unwrap_or(Way::Walking)
    }

    fn follow_route(&mut self, view: MapView<'_>, goal: Footing) -> Result<Lead, Way> {
        self.charge(if view.map.is_level() { 10 * LINE_WORK } else { LINE_WORK });
        let state = &mut *self.0.state;
        let mut route = state.route.as_deref_mut().map(std::mem::take).unwrap_or_default();
        let lead = route.lead(view, (state.pose.space, state.tick), state.pose.footing(), goal);
        if route == Route::default() {
            state.route = None
        } else {
            **state.route.get_or_insert_default() = route
        }
        lead
    }

    /// Moves it to the nearest floor to anywhere in its space, when this tick ends. Until then, hooks
    /// see it where it is.
    pub fn teleport(&mut self, to: impl Into<Spot>) {
        let BodyContext { state, effects, .. } = self.context_mut();
        effects.teleport = Some((state.pose.space, to.into().seen_from(state.pose.z)));
    }

    /// If it has come into an instance from outside, teleports it to where it entered from.
    pub fn leave_instance(&mut self) {
        let BodyContext { state, effects, .. } = self.context_mut();
        effects.teleport = state.exit.as_deref().copied().or(effects.teleport);
    }

    /// Starts a journey, which takes about 8 ticks. If it fails, this body's `journey_failed` hook
    /// is called.
    pub fn travel(&mut self, journey: Journey) -> Result<(), Refused> {
        let (party, goal) = journey.plan(self.id(), &self.0.setup.world)?;
        self.add_outgoing(Outgoing::Travel(self.0.state.tick, party, goal))
    }

    /// Two ticks from now, this body starts to move as one with `carrier`, at `offset` from it:
    /// across borders, in teleports and into other spaces. Its own steps and velocity then move
    /// nothing. Both distances are limited by the rules' `carry_radius`.
    ///
    /// It comes loose if it teleports, or if the carrier leaves the world or is itself attached.
    pub fn attach(&mut self, carrier: EntityId, offset: Vec2) -> Result<(), Refused> {
        let BodyContext { setup, mirror, state, .. } = self.context_mut();
        let radius = setup.world.rules.carry_radius;
        let is_near = mirror.find(carrier).is_some_and(|other| {
            other.pose.space == state.pose.space
                && other.pose.point.distance_squared(state.pose.point) <= squared(radius)
        });
        if !is_near || carrier == state.id {
            return Err(Refused::OutOfReach(carrier));
        }
        let offset = if offset.is_finite() { offset * GRAINS_PER_UNIT as f32 } else { Vec2::ZERO };
        let offset = offset.clamp_length_max(radius as f32).to_array().map(|part| part as i32);
        let from = state.tick + DELIVERY_TICKS;
        state.settings.attachment =
            Some(Attachment { carrier, offset, from, search: CarrierSearch::Found });
        Ok(())
    }

    /// Lets it move by itself again.
    pub fn detach(&mut self) {
        self.context_mut().state.settings.attachment = None;
    }

    /// The body that it is attached to.
    pub fn carrier(&self) -> Option<EntityId> {
        self.context().state.settings.attachment.map(|attachment| attachment.carrier)
    }
}
