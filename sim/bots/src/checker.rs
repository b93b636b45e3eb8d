//! Checks the promises for one bot, from what it sent and what it received.

use std::collections::{BinaryHeap, VecDeque};

use worldmesh_base::table::Table;
use worldmesh_base::time::Time;
use worldmesh_client::{Departure, EntityId, Event, KindId, Me, Session, SpaceId};
use worldmesh_protocol::input::{Input, InputLog};

use crate::departures::{BotAction, DepartureChecker};
use crate::excuses::{BrokenPromise, Incident, Span};
use crate::ground::Ground;
use crate::tally::Tally;

/// A body that walks out of view within this share of the radius has flickered.
const FLICKER_SHARE: f32 = 0.8;
const NEAREST: usize = 32;
/// The whole view is surveyed once in this many ticks. It is prime, to beat against no cycle.
const SURVEY_TICKS: u64 = 19;
/// Seconds whose bytes are still being added up, since the stream can trail the datagrams.
const OPEN_SECONDS: usize = 16;

/// Where each bot has come to rest, or `None` for one that has left.
pub type Roster = Table<EntityId, Option<Me>>;

#[derive(Default)]
pub struct Checker {
    /// What the body's log should be after the last input sent.
    log: InputLog,
    /// The same for each input not yet seen applied, with when it was sent.
    unapplied: VecDeque<(InputLog, Time)>,
    /// By how many inputs the body's count was last seen to be ahead of their numbers.
    surplus: i64,
    has_diverged: bool,
    /// The hash cannot be foreseen until this input is applied, since a lost connection has left commands in doubt.
    doubt_until: Option<u32>,
    last: Option<(Me, Time)>,
    /// When the body was restored, if it has had no input since. What that has lost shows only with the next.
    restored: Option<Span>,
    snapshot_tick: u64,
    bytes_by_second: Table<u64, u64>,
    clocked: Option<Time>,
    interrupted: Time,
}

impl Checker {
    pub fn note_inputs(&mut self, now: Time, session: &Session, departures: &mut DepartureChecker) {
        for (number, input) in session.unapplied() {
            if number > self.log.last {
                self.log.record(number, input);
                self.unapplied.push_back((self.log, now));
                if let Input::Teleport(_) = input {
                    departures.note_bot_action(session.me(), BotAction::Teleported);
                }
            }
        }
    }

    /// Called each tick, so that a stall counts even if nothing ever comes again.
    pub fn note_time(&mut self, now: Time, tally: &mut Tally, is_measuring: bool) {
        let since = std::mem::replace(&mut self.clocked, is_measuring.then_some(now));
        if let (Some(since), Some((me, advanced))) = (since, self.last) {
            tally.bot_time += now - since;
            note_gap(me.id, Span { from: advanced, until: now }, tally);
        }
    }

    pub fn note_event(
        &mut self,
        now: Time,
        event: &Event,
        session: &Session,
        departures: &mut DepartureChecker,
        tally: &mut Tally,
    ) {
        let player = session.me().id;
        let flicker = Incident::new(BrokenPromise::Flicker, player, Span::at(now));
        match *event {
            Event::EnteredTwice => tally.note(flicker),
            Event::Interrupted => {
                self.note_inputs(now, session, departures);
                if session.unapplied().any(|(_, input)| *input == Input::Withdrawn) {
                    self.doubt_until = Some(self.log.last);
                }
                self.interrupted = now;
            }
            Event::Left { why: Departure::Resumed, .. } => {}
            // The new gateway starts a new budget.
            Event::Resumed => {
                self.bytes_by_second.clear();
                if session.has_moved() {
                    tally.report.resumes += 1;
                    tally.report.moves += 1;
                } else {
                    tally.note(Incident::new(
                        BrokenPromise::Resume,
                        player,
                        Span::at(self.interrupted),
                    ));
                }
            }
            Event::Left { entity, why, distance, .. }
                if distance < radii(session, entity.kind)[0] * FLICKER_SHARE =>
            {
                let flicker = Incident { subject: entity.id, ..flicker };
                if !departures.question(session.me(), &entity, why, flicker) {
                    tally.note(flicker);
                }
            }
            Event::Pace(_) => {
                let pace = (f64::from(session.pace()) * 100.0).round() / 100.0;
                tally.report.slowest_pace = tally.report.slowest_pace.min(pace);
            }
            Event::Corrected { is_teleport: false, .. } if self.clocked.is_some() => {
                tally.report.corrections += 1
            }
            Event::Missed(count) => tally.report.events_missed += u64::from(count),
            Event::Received { tick, bytes, updates, .. } => {
                self.check_budget(tick, bytes as u64, session, tally);
                if let Some(updates) = updates {
                    tally.report.updates_received += updates as u64;
                    self.note_bot_actions(session.me(), departures);
                    self.check_own_body(now, session, tally);
                    self.count_tick(tick, session, tally);
                }
            }
            _ => {}
        }
    }

    /// Bytes count for the tick that they are stamped with, so delays on the way change nothing.
    fn check_budget(&mut self, tick: u64, bytes: u64, session: &Session, tally: &mut Tally) {
        let second = tick / session.world().tick.as_secs_f64().recip().round() as u64;
        let total = self.bytes_by_second.entry(second).or_default();
        let budget = session.world().bytes_per_second.map_or(u64::MAX, u64::from);
        tally.seconds_over_budget += u64::from(*total <= budget && *total + bytes > budget);
        *total += bytes;
        tally.report.bytes_per_client_second_max =
            tally.report.bytes_per_client_second_max.max(*total);
        tally.bytes += if self.clocked.is_some() { bytes } else { 0 };
        if self.bytes_by_second.len() > OPEN_SECONDS {
            self.bytes_by_second.shift_remove_index(0);
        }
    }

    fn note_bot_actions(&self, me: &Me, departures: &mut DepartureChecker) {
        let before = self.last.as_ref().map_or(me, |(before, _)| before);
        for (is_done, bot_action) in [
            (has_teleported(before, me), BotAction::Teleported),
            (me.space != before.space, BotAction::ChangedSpace),
            (me.is_concealed, BotAction::Hid),
        ] {
            if is_done {
                departures.note_bot_action(me, bot_action);
            }
        }
    }

    fn check_own_body(&mut self, now: Time, session: &Session, tally: &mut Tally) {
        let mut me = *session.me();
        if !session.has_body() {
            // Such a session stalls when its snapshots do.
            me.tick = session.tick();
        }
        let world = session.world();
        let (before, advanced) = self.last.unwrap_or((me, now));
        self.last = Some((me, if me.tick > before.tick { now } else { advanced }));
        let gap = Span { from: advanced, until: now };
        if self.clocked.is_some() {
            note_gap(me.id, gap, tally);
        }
        let incident =
            |broken_promise, count| Incident { count, ..Incident::new(broken_promise, me.id, gap) };

        // A push moves a body for steps that have yet to come.
        let owed = me.push.steps_owed.saturating_sub(before.push.steps_owed);
        let steps = (me.inputs.last.saturating_sub(before.inputs.last) + u32::from(owed)) as f32;
        let furthest = steps * world.top_speed * world.tick.as_secs_f32() * 1.001;
        let has_leapt = !has_teleported(&before, &me)
            && !me.is_carried
            && !before.is_carried
            && before.position.offset_to(me.position).length() > furthest;
        // Without a body the tick is the gateway's, and the next gateway's clock may be behind.
        let has_gone_back = session.has_body() && me.tick < before.tick;
        tally.note(incident(BrokenPromise::Jump, u64::from(has_leapt || has_gone_back)));

        let surplus = i64::from(me.inputs.count) - i64::from(me.inputs.last);
        let change = surplus - std::mem::replace(&mut self.surplus, surplus);
        tally.report.inputs_repeated += change.max(0).unsigned_abs();
        let lost = Incident::new(BrokenPromise::LostInput, me.id, self.restored.unwrap_or(gap));
        tally.note(Incident { count: change.min(0).unsigned_abs(), ..lost });
        if me.restores != before.restores && change == 0 {
            self.restored = Some(gap);
        } else if me.inputs.last > before.inputs.last {
            self.restored = None;
        }
        self.has_diverged |= change != 0;
        while let Some((expected, sent)) =
            self.unapplied.pop_front_if(|(log, _)| log.last <= me.inputs.last)
        {
            if self.clocked.is_some() {
                tally.latency_us.saturating_record((now - sent).as_micros() as u64);
            }
            // A rolling hash stays wrong once it is wrong, so it is counted once.
            if expected.last == me.inputs.last
                && expected.hash != me.inputs.hash
                && !self.has_diverged
                && self.doubt_until.is_none()
            {
                self.has_diverged = true;
                tally.note(incident(BrokenPromise::LostInput, 1));
            }
        }
        if self.doubt_until.take_if(|until| me.inputs.last >= *until).is_some() {
            self.adopt_log(session);
        }
    }

    /// Foresees the body's log anew, from what it is now.
    fn adopt_log(&mut self, session: &Session) {
        self.log = session.me().inputs;
        self.has_diverged = false;
        for ((number, input), (expected, _)) in session.unapplied().zip(&mut self.unapplied) {
            self.log.record(number, input);
            *expected = self.log;
        }
    }

    fn count_tick(&mut self, tick: u64, session: &Session, tally: &mut Tally) {
        let previous = std::mem::replace(&mut self.snapshot_tick, tick);
        if previous == tick || self.clocked.is_none() {
            return;
        }
        tally.ticks += 1;
        if (tick + session.me().id.0).is_multiple_of(SURVEY_TICKS) {
            survey(tick, session, tally);
        }
    }

    /// The bot itself was not listening, so the time until now is no gap of the cluster's.
    pub fn excuse_absence(&mut self) {
        self.last = None;
        self.clocked = None;
    }

    /// Inputs that were never applied are lost.
    pub fn note_end(&self, now: Time, player: EntityId, tally: &mut Tally) {
        let count = self.unapplied.len() as u64;
        tally.note(Incident {
            count,
            ..Incident::new(BrokenPromise::LostInput, player, Span::at(now))
        });
    }
}

/// A restore is marked as a jump too, but is no teleport. It adds a multiple of 16 to the count, so a teleport that
/// comes with it still shows.
fn has_teleported(before: &Me, now: &Me) -> bool {
    let jumps = now.teleports.wrapping_sub(before.teleports);
    if now.restores == before.restores { jumps > 0 } else { !jumps.is_multiple_of(16) }
}

fn note_gap(player: EntityId, gap: Span, tally: &mut Tally) {
    tally.longest_gap = tally.longest_gap.max(gap.until - gap.from);
    if gap.until - gap.from > tally.max_gap {
        tally.note(Incident::new(BrokenPromise::Stall, player, gap));
    }
}

/// Within what distance a body of that kind enters the view, and beyond what it leaves.
fn radii(session: &Session, kind: KindId) -> [f32; 2] {
    let world = session.world();
    let share =
        world.kind(kind).seen_within.map_or(1.0, |radius| (radius / world.view_radius).min(1.0));
    [world.view_radius, world.leave_radius].map(|radius| radius * share)
}

fn survey(tick: u64, session: &Session, tally: &mut Tally) {
    let here = session.me().position;
    let mut oldest = tick;
    let mut visible = 0;
    let mut moving = BinaryHeap::with_capacity(NEAREST);
    for entity in session.entities().inspect(|_| visible += 1).filter(|entity| entity.is_moving) {
        oldest = oldest.min(entity.updated);
        let candidate = (entity.position.distance_squared(here), entity.updated);
        if moving.len() < NEAREST {
            moving.push(candidate);
        } else if let Some(mut furthest) =
            moving.peek_mut().filter(|furthest| candidate < **furthest)
        {
            *furthest = candidate;
        }
    }
    tally.oldest_update = tally.oldest_update.max(session.world().tick * (tick - oldest) as u32);
    tally
        .near_updated
        .add(moving.iter().filter(|&&(_, updated)| updated >= tick).count(), moving.len());
    tally.visible.add(visible, 1);
}

/// How many bodies that the bot knows of stand in a wall, with its own.
pub fn in_walls(session: &Session, ground: &Ground) -> u64 {
    if !ground.has_walls() || !session.has_body() || session.me().space != SpaceId::WORLD {
        return 0;
    }
    let slack = session.world().precision / 2.0;
    // Those that have not moved were looked at when they last did.
    let others = session.entities().filter(|it| it.updated + 1 >= session.tick());
    let me = session.me();
    // A look costs more in a level, so the bots there take turns at the others.
    let is_due = !ground.is_level() || (session.tick() + me.id.0).is_multiple_of(SURVEY_TICKS);
    let others = others
        .take_while(|_| is_due)
        .filter(|other| ground.is_walled_in(other.position, other.z, slack));
    others.count() as u64 + u64::from(ground.is_walled_in(me.position, me.z, 0.0))
}

/// Compares a view with brute force over the positions that the bots know to be their own.
pub fn view_errors(session: &Session, roster: &Roster) -> u64 {
    let me = session.me();
    let precision = session.world().precision;
    let is_wrong = |&(&id, other): &(&EntityId, &Option<Me>)| {
        let Some(other) = other.filter(|other| other.space == me.space) else {
            return session.entity(id).is_some();
        };
        let distance = me.position.distance_to(other.position);
        let [enter, leave] = radii(session, other.kind);
        match session.entity(id) {
            // A carrier does not stop when the bots do.
            _ if id == me.id || other.is_carried || me.is_carried => false,
            None => distance <= enter - precision && !other.is_concealed,
            Some(seen) => {
                distance > leave + precision && !session.watches_rectangles()
                    || seen.position.offset_to(other.position).abs().max_element() > precision / 2.0
            }
        }
    };
    roster.iter().filter(is_wrong).count() as u64
}
