//! A monster: idles, chases whom it notices, attacks, and returns home. Nothing here knows of borders,
//! and it crosses them all the same.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use worldmesh::{Body, BodyHooks, EntityId, Fields, Neighbour, Outcome, Point, Vec2};

use crate::game::{Example, NEAR};
use crate::loot::Loot;
use crate::player::Player;
use crate::steering::{avoidance, set_uneven_timer};
use crate::talk::{Event, Message};

pub const ALERT_RADIUS: f32 = 12.0;
pub const GIVE_UP_RADIUS: f32 = 16.0;
/// It comes no closer than this to the player that it chases, and strikes from a little further.
const HEEL: f32 = 3.0;
const REACH: f32 = 3.5;
/// An angry monster gives up this far from where it was angered.
const LEASH: f32 = 30.0;
/// Shares of its speed. A player can outrun it.
const CHASE_PACE: f32 = 0.75;
const IDLE_PACE: f32 = 0.3;

const THINK: &str = "think";
const THINK_TIME: Duration = Duration::from_secs(1);
const SWING: &str = "swing";

#[derive(Debug, Default, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum State {
    #[default]
    Idle,
    Chase(EntityId),
    Attack(EntityId),
    Return,
}

#[derive(Debug, Default, Fields)]
pub struct Monster {
    #[field(everyone)]
    pub health: u32,
    pub state: State,
    /// A guard is always angry and stays at its post. A stray only tags along until it is struck, and
    /// vanishes when no player is near.
    is_guard: bool,
    is_angry: bool,
    home: Point,
    heading: Vec2,
}

impl Monster {
    pub fn stray() -> Self {
        Self { health: 30, ..Self::default() }
    }

    pub fn guard(health: u32) -> Self {
        Self { health, is_guard: true, is_angry: true, ..Self::default() }
    }

    /// The state that it should be in, and where it wants to go, as a share of its speed.
    fn consider(&self, body: &Body<'_, Example>) -> (State, Vec2) {
        let way_home = body.position().offset_to(self.home);
        match self.state {
            State::Idle => (State::Idle, self.heading * IDLE_PACE),
            State::Return if way_home.length() < HEEL => (State::Idle, Vec2::ZERO),
            State::Return => (State::Return, way_home.normalize() * CHASE_PACE),
            State::Chase(prey) | State::Attack(prey) => {
                let is_too_far = self.is_angry && way_home.length() > LEASH;
                let Some(seen) = body.find(prey).filter(|seen| seen.is_visible && !is_too_far)
                else {
                    return (State::Return, Vec2::ZERO);
                };
                let way = body.position().offset_to(seen.position);
                let state = if self.is_angry && way.length() <= REACH {
                    State::Attack(prey)
                } else {
                    State::Chase(prey)
                };
                (
                    state,
                    way.normalize_or_zero() * CHASE_PACE * (way.length() - HEEL).clamp(0.0, 1.0),
                )
            }
        }
    }

    fn think(&mut self, body: &mut Body<'_, Example>) -> Outcome {
        let is_busy = matches!(self.state, State::Chase(_) | State::Attack(_));
        if self.is_guard {
            // Someone may have stayed in its sight while it was on its way home.
            let prey =
                (self.state == State::Idle).then(|| body.nearest::<Player>(ALERT_RADIUS)).flatten();
            prey.filter(|prey| prey.is_visible)
                .into_iter()
                .for_each(|prey| self.state = State::Chase(prey.id));
        } else if !is_busy && body.count_nearby::<Player>(NEAR) == 0 {
            body.despawn();
        } else {
            self.heading = body.random().direction();
            self.is_angry &= is_busy;
        }
        set_uneven_timer(body, THINK, THINK_TIME)
    }
}

impl BodyHooks<Example> for Monster {
    fn spawn(&mut self, body: &mut Body<'_, Example>) -> Outcome {
        self.home = body.position();
        self.think(body)
    }

    fn tick(&mut self, body: &mut Body<'_, Example>) -> Outcome {
        let intent;
        (self.state, intent) = self.consider(body);
        if let State::Attack(prey) = self.state
            && !body.has_timer(SWING)
        {
            let damage = body.random().between(3.0, 9.0) as u32;
            body.send(prey, Message::Hit { by: body.id(), damage })?;
            body.set_timer(SWING, Duration::from_secs(1))?;
        }
        let velocity = (intent + avoidance(body)) * body.speed();
        body.set_velocity(velocity);
        Ok(())
    }

    fn message(&mut self, body: &mut Body<'_, Example>, _: EntityId, message: Message) -> Outcome {
        let Message::Hit { by, damage } = message else { return Ok(()) };
        if !std::mem::replace(&mut self.is_angry, true) {
            self.home = body.position();
        }
        (self.health, self.state) = (self.health.saturating_sub(damage), State::Chase(by));
        body.emit(Event::Hit { by, damage })?;
        if self.health == 0 {
            body.send(by, Message::Slain)?;
            body.despawn();
        }
        Ok(())
    }

    fn enter(&mut self, _: &mut Body<'_, Example>, other: Neighbour) -> Outcome {
        if self.state == State::Idle || self.state == State::Return && !self.is_angry {
            self.state = State::Chase(other.id);
        }
        Ok(())
    }

    fn leave(&mut self, _: &mut Body<'_, Example>, other: EntityId) -> Outcome {
        if self.state == State::Chase(other) || self.state == State::Attack(other) {
            self.state = State::Return;
        }
        Ok(())
    }

    fn timer(&mut self, body: &mut Body<'_, Example>, name: &str) -> Outcome {
        if name == THINK { self.think(body) } else { Ok(()) }
    }

    fn despawn(&mut self, body: &mut Body<'_, Example>) -> Outcome {
        if self.health == 0 {
            let loot = Loot::dropped_by(body.id(), body.random());
            body.spawn(loot, body.position())?;
            body.emit(Event::Fell)?;
        }
        Ok(())
    }
}
