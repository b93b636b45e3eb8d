//! Bots start spread, gather in one place and mill about, and may go home again.

use std::time::Duration;

use worldmesh_client::{Point, Rect};
use worldmesh_node_master::admin::api::Region;
use worldmesh_shared::game::Random;

use super::wander::goal_around;
use super::{Action, Part, Walker, random_for, spread};

/// Bots set out at random within this time, teleport to nearby, and walk for about a second.
const SETTING_OUT_SECONDS: f32 = 3.0;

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
        let rects = regions.iter().rev().map(|region| Rect::from_units(region.rect));
        rects.max_by(|a, b| a.area().round().total_cmp(&b.area().round())).map(Rect::centre)
    }

    /// Short walks keep the crowd even. Long ones would all pass through its middle.
    fn next_spot(&self, from: Point, random: &mut Random) -> Point {
        let wanted = self.at.offset_to(from) + random.in_disc() * self.radius / 3.0;
        let beyond = (wanted.length() - self.radius).max(0.0);
        self.at.shifted(wanted.clamp_length_max((self.radius - beyond).max(0.0)))
    }
}

#[derive(PartialEq, Eq)]
enum Whereabouts {
    Home,
    Gathered,
    HomeAgain,
}

pub fn crowd(bounds: Rect, bots: usize, seed: u64, crowd: Crowd) -> Vec<Part> {
    let part = |bot| {
        let (home, mut random, mut walker) =
            (spread(bounds, seed, bot), random_for(seed, bot), Walker::default());
        let delay = Duration::from_secs_f32(random.between(0.0, SETTING_OUT_SECONDS));
        let mut whereabouts = Whereabouts::Home;
        Part::new(home, move |moment| match whereabouts {
            Whereabouts::Home if moment.elapsed > delay => {
                whereabouts = Whereabouts::Gathered;
                let spot = crowd.at.shifted(random.in_disc() * crowd.radius);
                walker.forget_goal();
                walker.walk(moment, || spot);
                Action::Teleport(spot.shifted(random.direction() * moment.world.top_speed))
            }
            Whereabouts::Gathered
                if crowd.disperse_after.is_some_and(|after| moment.elapsed > after + delay) =>
            {
                whereabouts = Whereabouts::HomeAgain;
                walker.forget_goal();
                Action::Teleport(home)
            }
            Whereabouts::Gathered => {
                walker.walk(moment, || crowd.next_spot(moment.position, &mut random))
            }
            _ => walker.walk(moment, || goal_around(home, &mut random)),
        })
    };
    (0..bots).map(part).collect()
}
