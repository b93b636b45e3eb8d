//! Bots start spread, gather in one place and mill about, and may go home again.

use std::time::Duration;

use worldmesh_admin_api::Region;
use worldmesh_client::{Point, Rect, SpaceId};
use worldmesh_game::Random;

use super::wander::goal_around;
use super::{Action, Part, Walker, random_for, spread};
use crate::Ground;

/// Bots set out at random within this time, teleport to nearby, and walk for about a second.
const SETTING_OUT_SECONDS: f32 = 3.0;

/// Each bot mills about its own place, within this share of the crowd's radius.
const MILLING_SHARE: f32 = 0.25;

#[derive(Debug, Clone, Copy)]
pub struct Crowd {
    pub at: Point,
    pub radius: f32,
    pub disperse_after: Option<Duration>,
}

impl Crowd {
    pub const DEFAULT_RADIUS: f32 = 60.0;

    /// The middle of the largest region, where one node has the whole crowd to itself.
    pub fn default_place(regions: &[Region]) -> Option<Point> {
        let rects = regions
            .iter()
            .rev()
            .filter(|region| region.space == SpaceId::WORLD)
            .map(|region| Rect::from_units(region.rect));
        rects.max_by(|a, b| a.area().round().total_cmp(&b.area().round())).map(Rect::centre)
    }

    /// Somewhere in the crowd, near a bot's own `place` in it.
    fn spot_near(&self, place: Point, random: &mut Random) -> Point {
        let wanted = self.at.offset_to(place) + random.in_disc() * self.radius * MILLING_SHARE;
        let beyond = (wanted.length() - self.radius).max(0.0);
        self.at.shifted(wanted.clamp_length_max(self.radius - beyond))
    }
}

#[derive(PartialEq, Eq)]
enum CrowdPlace {
    Home,
    Gathered,
    HomeAgain,
}

pub fn crowd(ground: impl Into<Ground>, bots: usize, seed: u64, crowd: Crowd) -> Vec<Part> {
    let ground = ground.into();
    let crowd = Crowd { at: ground.room_near(crowd.at, &mut random_for(seed, bots)), ..crowd };
    let part = |bot| {
        let home = spread(&ground, seed, bot);
        let mut random = random_for(seed, bot);
        let mut walker = Walker::default();
        let delay = Duration::from_secs_f32(random.between(0.0, SETTING_OUT_SECONDS));
        let mut anywhere = || crowd.at.shifted(random.in_disc() * crowd.radius);
        let place = ground.room(anywhere(), anywhere);
        let mut whereabouts = CrowdPlace::Home;
        Part::new(home, move |moment| match whereabouts {
            CrowdPlace::Home if moment.elapsed > delay => {
                whereabouts = CrowdPlace::Gathered;
                walker.forget_goal();
                let nearby = place.shifted(random.direction() * moment.speed());
                Action::Teleport(moment.ground.room(nearby, || place))
            }
            CrowdPlace::Gathered
                if crowd.disperse_after.is_some_and(|after| moment.elapsed > after + delay) =>
            {
                whereabouts = CrowdPlace::HomeAgain;
                walker.forget_goal();
                Action::Teleport(home)
            }
            CrowdPlace::Gathered => walker.walk(moment, || crowd.spot_near(place, &mut random)),
            _ => walker.walk(moment, || goal_around(home, &mut random)),
        })
    };
    (0..bots).map(part).collect()
}
