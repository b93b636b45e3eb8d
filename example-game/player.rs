//! A player: walks where its client says, fights, rides and travels, and draws monsters to it.

use std::time::Duration;

use worldmesh::Point;
use worldmesh::{
    Abort, Aim, Any, Body, BodyHooks, EntityId, Fields, Journey, JourneyError, Outcome, Space,
    Step, Vec2,
};

use crate::arena::{ARENA, Side};
use crate::delving::{self, TOWER, VAULT};
use crate::game::{CRYPT, DOOR, Example, HARBOUR, NEAR};
use crate::horse::{self, Horse};
use crate::missile::Missile;
use crate::monster::{Monster, is_foe};
use crate::services::HUNTERS;
use crate::social::leaderboards;
use crate::steering::{avoidance, set_uneven_timer};
use crate::talk::{Command, Event, Message};
use crate::{landmarks, loot};

pub const HEALTH: u32 = 100;
/// No one strikes, or steers around, a body that is so far above or below.
pub const FLOOR_HEIGHT: f32 = 3.0;
pub const MELEE_REACH: f32 = 4.0;
pub const NOVA_RADIUS: f32 = 6.0;
pub const NOVA_MANA: u32 = 30;
pub const DASH_TIME: Duration = Duration::from_millis(400);
const MANA: u32 = 100;
const STEALTH: u32 = 1;

/// Timers. The first three call no code: while they run, they forbid.
const COOLDOWN: &str = "cooldown";
const FALLEN: &str = "fallen";
const WARPED: &str = "warped";
const BREATH: &str = "breath";
const BREATH_TIME: Duration = Duration::from_millis(500);

#[derive(Debug, Fields)]
pub struct Player {
    #[field(everyone, durable)]
    pub name: String,
    #[field(everyone, durable)]
    pub health: u32,
    #[field(everyone)]
    pub party: u8,
    #[field(owner, durable)]
    pub mana: u32,
    #[field(owner, durable)]
    pub kills: u32,
    #[field(server, durable)]
    pub steps: u64,
    pub horse: Option<EntityId>,
    /// In the player's latest match.
    #[field(everyone, durable)]
    pub side: Option<Side>,
}

impl Default for Player {
    fn default() -> Self {
        Self {
            name: String::new(),
            health: HEALTH,
            party: 0,
            mana: MANA,
            kills: 0,
            steps: 0,
            horse: None,
            side: None,
        }
    }
}

impl BodyHooks<Example> for Player {
    fn spawn(&mut self, body: &mut Body<'_, Example>) -> Outcome {
        body.allow_rectangles(1, 400.0);
        body.sense_within_height(FLOOR_HEIGHT);
        set_uneven_timer(body, BREATH, BREATH_TIME)
    }

    fn step(&mut self, body: &mut Body<'_, Example>, step: Step) -> Vec2 {
        self.steps += 1;
        // Only one who walks is warped, and not straight back.
        if let Some(warp) = landmarks::warp_at(body)
            && step.direction() != Vec2::ZERO
            && !body.has_timer(WARPED)
            && body.set_timer(WARPED, Duration::from_secs(2)).is_ok()
        {
            // One that leads nowhere is only floor.
            let _ = landmarks::take_warp(body, warp);
        }
        (step.direction() + avoidance(body)) * body.speed()
    }

    fn command(&mut self, body: &mut Body<'_, Example>, command: Command) -> Outcome {
        match command {
            Command::Strike { target, seen } => {
                self.exert(body)?;
                let is_fair = !target.is_player() || self.opposes(body, target);
                let stood = body.position_at(seen, target).filter(|_| is_fair);
                stood
                    .filter(|&stood| {
                        body.position().distance_to(stood) <= MELEE_REACH && body.can_see(stood)
                    })
                    .ok_or("no foe is in reach")?;
                body.send(target, Message::Hit { by: body.id(), damage: 15 })?;
            }
            Command::Nova => {
                self.exert(body)?;
                self.mana = self.mana.checked_sub(NOVA_MANA).ok_or("not enough mana")?;
                for other in body.nearby::<Any>(NOVA_RADIUS) {
                    if is_foe(&other) && body.can_see(other.position) {
                        body.send(other.id, Message::Hit { by: body.id(), damage: 20 })?;
                        let away = body.position().offset_to(other.position).normalize_or_zero();
                        body.send(other.id, Message::Knock(away))?;
                    }
                }
                body.emit(Event::Nova)?;
            }
            Command::Dash => {
                self.exert(body)?;
                let direction = body.aim().map_or(body.facing(), Aim::direction);
                body.push(direction * body.config().max_speed * horse::PACE, DASH_TIME);
            }
            Command::Shoot { direction } => {
                self.exert(body)?;
                let direction = direction.try_normalize().ok_or("that is no direction")?;
                body.spawn(Missile { shooter: body.id(), direction }, body.position())?;
            }
            Command::Grab(id) => {
                body.find(id)
                    .filter(|it| {
                        body.position().distance_to(it.position) <= loot::REACH
                            && body.can_see(it.position)
                    })
                    .ok_or("it is out of reach")?;
                body.send(id, Message::Grab)?;
            }
            Command::Mount => self.mount(body)?,
            Command::Dismount => self.dismount(body)?,
            Command::Sneak(sneaks) => {
                self.dismount(body)?;
                body.set_stealth(if sneaks { STEALTH } else { 0 });
            }
            Command::JoinParty(party) => {
                body.set_teams(match party {
                    0 => 0,
                    1..=32 => 1 << (party - 1),
                    _ => return Err("parties are numbered from 1 to 32".into()),
                });
                self.party = party;
            }
            Command::EnterCrypt => {
                self.lead_party(body, Journey::to(CRYPT, Point::at(DOOR[0], DOOR[1])))?
            }
            Command::EnterVault => {
                self.lead_party(body, delving::journey_to(body, VAULT, "start")?)?
            }
            Command::EnterTower => {
                self.lead_party(body, delving::journey_to(body, TOWER, "start")?)?
            }
            Command::Use => delving::use_what_is_near(body)?,
            Command::Leave if body.space() == HARBOUR => {
                body.travel(Journey::to(Space::WORLD, Point::at(DOOR[0], DOOR[1])))?
            }
            Command::Leave => body.leave_instance(),
            Command::Visit(friend) => body.travel(Journey::to_entity(friend))?,
        }
        Ok(())
    }

    fn message(
        &mut self,
        body: &mut Body<'_, Example>,
        from: EntityId,
        message: Message,
    ) -> Outcome {
        match message {
            // A blow may land after the match is over.
            Message::Hit { by, .. } if by.is_player() && body.space() != ARENA => {}
            Message::Hit { by, damage } if self.health > 0 => {
                let side = self.side.filter(|side| side.holds(body));
                let damage =
                    if side.is_some_and(|side| side.is_guard) { damage * 2 / 3 } else { damage };
                self.health = self.health.saturating_sub(damage);
                body.emit(Event::Hit { by, damage })?;
                if self.health == 0 {
                    self.dismount(body)?;
                    body.set_timer(FALLEN, Duration::from_secs(3))?;
                    body.emit(Event::Fell)?;
                    side.map_or(Ok(()), |side| side.lose(body))?;
                }
            }
            Message::Enlist(side) if self.side != Some(side) => {
                self.side = Some(side);
                self.health = HEALTH;
                body.cancel_timer(FALLEN);
            }
            Message::Heal(amount) => self.health = HEALTH.min(self.health + amount),
            Message::Dismiss if self.horse == Some(from) => self.dismount(body)?,
            Message::Slain => {
                self.kills += 1;
                leaderboards::submit_from_body(body, HUNTERS, body.id(), 1)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn timer(&mut self, body: &mut Body<'_, Example>, name: &str) -> Outcome {
        match name {
            FALLEN => self.health = HEALTH,
            BREATH => {
                self.mana = MANA.min(self.mana + 5);
                call_monsters(body);
                if let Some(side) = self.side {
                    side.line_up(body);
                }
                set_uneven_timer(body, BREATH, BREATH_TIME)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn renamed(&mut self, _: &mut Body<'_, Example>, name: &str) -> Outcome {
        self.name = name.into();
        Ok(())
    }

    fn journey_failed(&mut self, body: &mut Body<'_, Example>, why: JourneyError) -> Outcome {
        Ok(body.tell(body.id(), Event::Stranded(why.to_string()))?)
    }
}

impl Player {
    fn opposes(&self, body: &Body<'_, Example>, other: EntityId) -> bool {
        let other = body.fields_of::<Player>(other).and_then(|other| other.side);
        self.side.zip(other).is_some_and(|(own, other)| own.holds(body) && own.opposes(other))
    }

    /// Every attack shares one cooldown, and ends a sneak. If the attack is refused, this is undone.
    fn exert(&self, body: &mut Body<'_, Example>) -> Outcome {
        if body.has_timer(COOLDOWN) || body.has_timer(FALLEN) {
            return Err(Abort::with_code("not_ready", "not ready"));
        }
        body.set_stealth(0);
        Ok(body.set_timer(COOLDOWN, Duration::from_millis(400))?)
    }

    fn mount(&mut self, body: &mut Body<'_, Example>) -> Outcome {
        if self.horse.is_some() || body.has_timer(FALLEN) {
            return Err("not now".into());
        }
        self.horse = Some(body.spawn(Horse { rider: body.id() }, body.position())?);
        body.set_stealth(0);
        body.set_speed(body.config().max_speed * horse::PACE);
        Ok(())
    }

    fn dismount(&mut self, body: &mut Body<'_, Example>) -> Outcome {
        if let Some(horse) = self.horse.take() {
            body.send(horse, Message::Dismiss)?;
            body.set_speed(body.config().max_speed);
        }
        Ok(())
    }

    /// Takes along those of its party who are near.
    fn lead_party(&self, body: &mut Body<'_, Example>, journey: Journey) -> Outcome {
        if body.space() != Space::WORLD {
            return Err("the way there is in the open world".into());
        }
        let others = body.nearby::<Player>(NEAR).into_iter().map(|other| other.id);
        let is_mate = |&id: &EntityId| {
            self.party != 0
                && body.fields_of::<Player>(id).is_some_and(|other| other.party == self.party)
        };
        let party: Vec<_> = others.filter(is_mate).chain([body.id()]).collect();
        Ok(body.travel(journey.party(party))?)
    }
}

/// Spawns some of the monsters that the players around here are short of, in the open world.
fn call_monsters(body: &mut Body<'_, Example>) {
    let each = f32::from(body.config().npcs_per_player);
    if each == 0.0 || body.space() != Space::WORLD {
        return;
    }
    let players = 1.0 + body.count_nearby::<Player>(NEAR) as f32;
    // Chance leaves some part of any crowd short. Filling every such gap would make it grow for ever.
    let wanted = each * (players - 1.5 * (players.sqrt() - 1.0));
    let missing = wanted - body.count_nearby::<Monster>(NEAR) as f32;
    // The others nearby are filling the same gap.
    let count = missing / players + body.random().between(0.0, 1.0);
    for _ in 0..count as usize {
        let position = body.position().shifted(body.random().in_disc() * NEAR / 2.0);
        if body.spawn(Monster::stray(), position).is_err() {
            break;
        }
    }
}
