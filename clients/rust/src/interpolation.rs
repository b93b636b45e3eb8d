//! Draws others a little in the past, between two places that they are known to have been.

use std::collections::VecDeque;
use std::f32::consts::{PI, TAU};
use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::{Entity, EntityId, Session};

/// Two ticks ride out one lost snapshot.
pub(crate) const DELAY_TICKS: u64 = 2;
/// The drawn time runs up to this much faster or slower to keep its distance, and leaps if it is far off.
const MAX_SKEW: f64 = 0.1;
const LEAP_TICKS: f64 = 10.0;
/// Updates kept for each body.
const MAX_TRACK: usize = 16;

#[derive(Debug)]
struct Track {
    /// Each with the tick at which it is drawn. The first is in the past.
    keys: VecDeque<(f64, Entity)>,
    is_in_view: bool,
}

/// Smooth positions for every body in view. Call [`Self::advance`] once a frame.
#[derive(Debug, Default)]
pub struct Interpolator {
    tick: f64,
    tracks: FxHashMap<EntityId, Track>,
}

impl Interpolator {
    /// Takes in what the session has received, and moves on by the time since the last frame.
    pub fn advance(&mut self, session: &Session, elapsed: Duration) {
        self.follow(
            session.tick(),
            elapsed.div_duration_f64(session.world().tick),
            session.entities(),
        );
    }

    fn follow(&mut self, newest: u64, ticks: f64, entities: impl Iterator<Item = Entity>) {
        let before = self.tick;
        let behind = newest as f64 - DELAY_TICKS as f64 - self.tick - ticks;
        self.tick += if behind.abs() > LEAP_TICKS {
            ticks + behind
        } else {
            ticks * (1.0 + (behind * MAX_SKEW).clamp(-MAX_SKEW, MAX_SKEW))
        };
        for entity in entities {
            let new = || Track { keys: [(entity.tick as f64, entity)].into(), is_in_view: true };
            self.tracks.entry(entity.id).or_insert_with(new).note(entity, before.min(self.tick));
        }
        self.tracks.retain(|_, track| {
            while track.keys.len() > MAX_TRACK
                || track.keys.get(1).is_some_and(|key| key.0 <= self.tick)
            {
                track.keys.pop_front();
            }
            std::mem::take(&mut track.is_in_view)
        });
    }

    /// The tick that is being drawn. Give it to [`Session::set_drawn_tick`], for lag compensation.
    pub fn tick(&self) -> f64 {
        self.tick
    }

    /// That body, with the position, height and yaw to draw.
    pub fn entity(&self, id: EntityId) -> Option<Entity> {
        self.tracks.get(&id).map(|track| track.at(self.tick))
    }

    /// The same for every body in view, in no order.
    pub fn entities(&self) -> impl Iterator<Item = Entity> {
        self.tracks.values().map(|track| track.at(self.tick))
    }
}

impl Track {
    fn note(&mut self, entity: Entity, drawn: f64) {
        self.is_in_view = true;
        let Some(&(last_at, last)) = self
            .keys
            .back()
            .filter(|(_, last)| last.tick < entity.tick || last.jumps != entity.jumps)
        else {
            return;
        };
        let at = entity.tick as f64;
        let gap = entity.tick.saturating_sub(last.tick).max(1) as f64;
        // One that stood still has only just set out. One that is seldom updated has been waiting at its last
        // place, and takes as long for the way as it really did.
        let (start, span) = if last.is_moving {
            (last_at.max(drawn), gap.min(LEAP_TICKS * 3.0))
        } else {
            ((at - 1.0).max(last_at).max(drawn), 1.0)
        };
        self.keys.extend((start > last_at).then_some((start, last)));
        self.keys.push_back(((drawn + span).max(at).max(start + span / 2.0), entity));
    }

    fn at(&self, tick: f64) -> Entity {
        let (from_at, from) = self.keys[0];
        let Some(&(to_at, to)) = self.keys.get(1).filter(|(_, to)| to.jumps == from.jumps) else {
            return from;
        };
        let share = ((tick - from_at) / (to_at - from_at)).clamp(0.0, 1.0) as f32;
        Entity {
            position: from.position.shifted(from.position.offset_to(to.position) * share),
            z: from.z + (to.z - from.z) * share,
            yaw: from.yaw + ((to.yaw - from.yaw + PI).rem_euclid(TAU) - PI) * share,
            pitch: from.pitch + (to.pitch - from.pitch) * share,
            ..from
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{KindId, Point};

    /// The x that is drawn in each of three frames a tick, for a body whose update in each tick is given.
    fn drawn(update: impl Fn(u64) -> (u64, f64, u8)) -> Vec<f64> {
        let mut interpolator = Interpolator::default();
        let frames = (300..600).map(|frame| {
            let (updated, x, jumps) = update(frame / 3);
            let id = EntityId(1);
            let kind = KindId(0);
            let position = Point::at(x, 0.0);
            let entity = Entity {
                id,
                kind,
                position,
                z: 0.0,
                yaw: 0.0,
                is_moving: true,
                pitch: 0.0,
                has_teleported: false,
                jumps,
                updated,
                tick: updated,
            };
            interpolator.follow(frame / 3, 1.0 / 3.0, [entity].into_iter());
            interpolator.entity(id).unwrap().position.to_units()[0]
        });
        frames.skip(150).collect()
    }

    #[test]
    fn a_steady_walk_is_drawn_steady_however_seldom_it_is_updated() {
        for every in [1, 2, 10] {
            let track = drawn(|tick| (tick - tick % every, (tick - tick % every) as f64, 0));
            assert!(
                track.array_windows().all(|[a, b]| (0.25..0.42).contains(&(b - a))),
                "{track:?}"
            );
        }
    }

    #[test]
    fn a_jump_is_not_drawn_as_a_walk_even_if_no_frame_sees_its_own_update() {
        let mut track =
            drawn(|tick| (tick, if tick < 180 { 0.0 } else { 50.0 }, u8::from(tick >= 180)));
        track.dedup();
        assert_eq!(track, [0.0, 50.0]);
    }
}
