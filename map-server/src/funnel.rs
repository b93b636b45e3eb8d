//! The shortest line through a row of edges.

use worldmesh_base::geometry::Point;
use worldmesh_map::{Footing, Polygon, side};

/// An edge by which a path leaves a polygon.
pub struct Gate<'a> {
    polygon: &'a Polygon,
    /// The second lies where [`side`] is positive, for one who goes through.
    posts: [Point; 2],
}

impl<'a> Gate<'a> {
    pub fn new(polygon: &'a Polygon, edge: u8) -> Self {
        let edge = polygon.edges().nth(edge.into()).expect("the search has crossed it");
        Self { polygon, posts: [edge.from, edge.to] }
    }
}

/// With both ends.
pub fn pull_tight(from: Footing, gates: &[Gate<'_>], to: Footing) -> Vec<Footing> {
    let posts_of = |gate: usize| gates.get(gate).map_or([to.point; 2], |gate| gate.posts);
    let mut corners = vec![from];
    let mut apex = from.point;
    // What can be seen from the apex lies between these two posts. Each is with its gate.
    let mut bounds = [(apex, 0); 2];
    let mut gate = 0;
    'gates: while gate <= gates.len() {
        for (own, other, inwards) in [(0, 1, 1), (1, 0, -1)] {
            let post = posts_of(gate)[own];
            let turn_from = |(bound, _): (Point, usize)| side(apex, bound, post) * inwards;
            if turn_from(bounds[own]) < 0 {
                continue;
            } else if bounds[own].0 == apex || turn_from(bounds[other]) <= 0 {
                bounds[own] = (post, gate);
                continue;
            }
            // The post lies beyond the other bound, so the path turns there.
            let (corner, passed) = bounds[other];
            corners.extend(gates.get(passed).map(|gate| gate.polygon.footing_at(corner)));
            apex = corner;
            bounds = [(apex, passed); 2];
            gate = passed + 1;
            continue 'gates;
        }
        gate += 1;
    }
    corners.push(to);
    corners.dedup();
    corners
}
