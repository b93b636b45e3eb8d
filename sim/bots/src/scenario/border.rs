//! Bots cross borders, pace on them and circle their corners, and follow them as they move.

use worldmesh_admin_api::Region;
use worldmesh_client::{Point, Rect, Vec2};
use worldmesh_game::Random;

use super::{Action, Part, Walker, random_for, spread};
use crate::Ground;

/// A bot that is further than this from its next goal teleports there.
const MAX_WALK: f32 = 60.0;
/// How many goals a bot reaches before it looks where the border is now.
const GOALS_PER_LOOK: u32 = 6;

/// A stretch of border between two nodes.
#[derive(Clone, Copy)]
struct Border {
    ends: [Point; 2],
    across: Vec2,
}

impl Border {
    fn nearest_to(&self, point: Point) -> Point {
        Rect::of(self.ends[0]).union(Rect::of(self.ends[1])).clamp(point)
    }
}

fn borders(regions: &[Region]) -> Vec<Border> {
    let mut borders = Vec::new();
    for (low, high) in regions.iter().flat_map(|a| regions.iter().map(move |b| (a, b))) {
        let (a, b) = (Rect::from_units(low.rect), Rect::from_units(high.rect));
        let from = Point { x: a.min.x.max(b.min.x), y: a.min.y.max(b.min.y) };
        let to = Point { x: a.max.x.min(b.max.x), y: a.max.y.min(b.max.y) };
        if low.node == high.node {
            continue;
        }
        let across = if a.max.x == b.min.x && from.y < to.y {
            Vec2::X
        } else if a.max.y == b.min.y && from.x < to.x {
            Vec2::Y
        } else {
            continue;
        };
        borders.push(Border { ends: [from, to], across });
    }
    borders
}

/// The place on a border, or the corner, that is nearest to `home`, and the way across it.
fn spot(regions: &[Region], bounds: Rect, home: Point, wants_corner: bool) -> (Point, Vec2) {
    let borders = borders(regions);
    let corners = borders.iter().flat_map(|border| border.ends.map(|end| (end, border.across)));
    let corners = corners.filter(|&(end, _)| wants_corner && bounds.grown(-1).contains(end));
    let sides = borders.iter().map(|border| (border.nearest_to(home), border.across));
    let distance = |&(point, _): &(Point, Vec2)| point.distance_squared(home);
    corners.min_by_key(distance).or_else(|| sides.min_by_key(distance)).unwrap_or((home, Vec2::X))
}

pub fn border(ground: impl Into<Ground>, bots: usize, seed: u64) -> Vec<Part> {
    let ground = ground.into();
    let bounds = ground.bounds;
    let part = |bot: usize| {
        let home = spread(&ground, seed, bot);
        let mut random = random_for(seed, bot);
        let mut walker = Walker::default();
        let radius = random.between(5.0, 25.0);
        let mut goals = 0;
        let mut place = (home, Vec2::X);
        let mut next_goal = move |regions: &[Region], random: &mut Random| {
            if goals % GOALS_PER_LOOK == 0 {
                place = spot(regions, bounds, home, bot % 4 == 3);
            }
            goals += 1;
            let (spot, across) = place;
            let side = if goals % 2 == 0 { 1.0 } else { -1.0 };
            let along = across.perp() * random.between(-3.0, 3.0);
            spot.shifted(match bot % 4 {
                0 | 1 => along + across * side * random.between(4.0, 10.0),
                2 => along + across * side * random.between(0.0, 1.5),
                _ => Vec2::from_angle(goals as f32 + bot as f32) * radius,
            })
        };
        Part::new(home, move |moment| {
            let action = walker.walk(moment, || next_goal(moment.regions, &mut random));
            walker
                .goal
                .filter(|&goal| moment.distance_to(goal) > MAX_WALK)
                .map_or(action, Action::Teleport)
        })
    };
    (0..bots).map(part).collect()
}
