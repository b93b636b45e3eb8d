//! A monster: idles or patrols, chases whom it notices, attacks, and returns home. Nothing here knows of
//! borders or of paths, and it crosses the one and takes the other all the same.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use worldmesh::{Body, BodyHooks, EntityId, Fields, Neighbour, Outcome, Point, Rect, Vec2, Way};

use crate::game::{Example, NEAR};
use crate::horse;
use crate::horse::Horse;
use crate::loot::Loot;
use crate::missile::Missile;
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
/// A patrol goes this far at a time, and sets out at this share of its thoughts.
const BEAT: f32 = 10.0;
const RESTLESSNESS: f32 = 0.4;
/// Shares of its speed. A player can outrun it.
const CHASE_PACE: f32 = 0.75;
const IDLE_PACE: f32 = 0.3;

const THINK: &str = "think";
const THINK_TIME: Duration = Duration::from_secs(1);
const KNOCK_TIME: Duration = Duration::from_millis(250);
const SWING: &str = "swing";

#[derive(Debug, Default, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum State {
    #[default]
    Idle,
    Patrol(Point),
    Chase(EntityId),
    Attack(EntityId),
    Return,
}

#[derive(Debug, Default, Fields)]
pub struct Monster {
    /// Its species, if it is from the map.
    #[field(everyone)]
    pub name: String,
    #[field(everyone)]
    pub health: u32,
    pub state: State,
    /// A guard is always angry and stays at its post. A stray only tags along until it is struck, and
    /// vanishes when no player is near.
    is_guard: bool,
    is_angry: bool,
    pub home: Point,
    /// Where a guard from the map patrols.
    pub haunt: Option<Rect>,
    heading: Vec2,
}

impl Monster {
    pub fn stray() -> Self {
        Self { health: 30, ..Self::default() }
    }

    pub fn guard(health: u32) -> Self {
        Self { health, is_guard: true, is_angry: true, ..Self::default() }
    }

    pub fn dweller(name: &str, haunt: Rect) -> Self {
        Self { name: name.into(), haunt: Some(haunt), ..Self::guard(30) }
    }

    /// Sets it moving, and returns the state that it should be in.
    fn act(&mut self, body: &mut Body<'_, Example>) -> State {
        let speed = body.speed();
        body.set_velocity(Vec2::ZERO);
        match self.state {
            State::Idle => {
                body.set_velocity(self.heading * IDLE_PACE * speed);
                State::Idle
            }
            State::Patrol(spot) => match body.walk_to(spot, IDLE_PACE * speed) {
                Way::Walking | Way::Waiting => self.state,
                _ => State::Idle,
            },
            State::Return
                if body.position().distance_to(self.home) < HEEL && body.can_see(self.home) =>
            {
                State::Idle
            }
            State::Return => match body.walk_to(self.home, CHASE_PACE * speed) {
                Way::Walking | Way::Waiting => self.state,
                _ => State::Idle,
            },
            State::Chase(prey) | State::Attack(prey) => {
                self.hunt(body, prey).unwrap_or(State::Return)
            }
        }
    }

    /// `None` if it gives up.
    fn hunt(&self, body: &mut Body<'_, Example>, prey: EntityId) -> Option<State> {
        let is_too_far = self.is_angry && body.position().distance_to(self.home) > LEASH;
        let seen = body.find(prey).filter(|seen| seen.is_visible && !is_too_far)?.spot();
        let distance = body.position().distance_to(seen.point());
        let is_close = distance <= HEEL + 1.0 && body.can_see(seen);
        let pace = CHASE_PACE * if is_close { (distance - HEEL).max(0.0) } else { 1.0 };
        match body.walk_to(seen, pace * body.speed()) {
            Way::Unreachable | Way::TooFar => None,
            _ if self.is_angry && is_close && distance <= REACH => Some(State::Attack(prey)),
            _ => Some(State::Chase(prey)),
        }
    }

    fn notice(&mut self, body: &mut Body<'_, Example>, other: Neighbour) {
        let is_free = match self.state {
            State::Idle | State::Patrol(_) => true,
            State::Return => !self.is_angry,
            State::Chase(_) | State::Attack(_) => false,
        };
        if is_free && other.is_visible && body.can_see(other.spot()) {
            // It goes back to where it has left its patrol.
            self.home = self.haunt.map_or(self.home, |_| body.position());
            self.state = State::Chase(other.id);
        }
    }

    fn think(&mut self, body: &mut Body<'_, Example>) -> Outcome {
        let is_busy = matches!(self.state, State::Chase(_) | State::Attack(_));
        if self.is_guard {
            self.keep_watch(body);
        } else if !is_busy && body.count_nearby::<Player>(NEAR) == 0 {
            body.despawn();
        } else {
            self.heading = body.random().direction();
            self.is_angry &= is_busy;
        }
        set_uneven_timer(body, THINK, THINK_TIME)
    }

    fn keep_watch(&mut self, body: &mut Body<'_, Example>) {
        let is_at_ease = matches!(self.state, State::Idle | State::Patrol(_));
        match body.nearest::<Player>(NEAR) {
            None if is_at_ease => return body.sleep(NEAR),
            // Someone may have stayed in its sight while it was on its way home.
            Some(other) if body.position().distance_to(other.position) <= ALERT_RADIUS => {
                self.notice(body, other)
            }
            _ => {}
        }
        if let (State::Idle, Some(haunt)) = (self.state, self.haunt)
            && body.random().chance(RESTLESSNESS)
        {
            self.state =
                State::Patrol(haunt.clamp(body.position().shifted(body.random().in_disc() * BEAT)));
        }
    }
}

impl BodyHooks<Example> for Monster {
    fn spawn(&mut self, body: &mut Body<'_, Example>) -> Outcome {
        self.home = body.position();
        self.think(body)
    }

    fn tick(&mut self, body: &mut Body<'_, Example>) -> Outcome {
        self.state = self.act(body);
        if let State::Attack(prey) = self.state
            && !body.has_timer(SWING)
        {
            let damage = body.random().between(3.0, 9.0) as u32;
            body.send(prey, Message::Hit { by: body.id(), damage })?;
            body.set_timer(SWING, Duration::from_secs(1))?;
        }
        let swerve = avoidance(body) * body.speed();
        if swerve != Vec2::ZERO {
            body.set_velocity(body.velocity() + swerve);
        }
        Ok(())
    }

    fn message(&mut self, body: &mut Body<'_, Example>, _: EntityId, message: Message) -> Outcome {
        if let Message::Knock(direction) = message {
            body.push(direction * body.config().max_speed * horse::PACE, KNOCK_TIME);
        }
        let Message::Hit { by, damage } = message else { return Ok(()) };
        if !std::mem::replace(&mut self.is_angry, true) {
            self.home = body.position();
        }
        self.health = self.health.saturating_sub(damage);
        self.state = State::Chase(by);
        body.emit(Event::Hit { by, damage })?;
        if self.health == 0 {
            body.send(by, Message::Slain)?;
            body.despawn();
        }
        Ok(())
    }

    fn enter(&mut self, body: &mut Body<'_, Example>, other: Neighbour) -> Outcome {
        self.notice(body, other);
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

/// Whatever can be fought: a monster, or any kind that a script has added.
pub fn is_foe(other: &Neighbour) -> bool {
    !other.is::<(Player, Loot, Missile, Horse)>()
}
