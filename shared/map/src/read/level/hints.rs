//! Guesses at an export's wrong unit or axis. They are only warnings, since a level may really be so.

use glam::DVec3;
use worldmesh_base::geometry::units;

use super::Walker;
use crate::{Footing, Obstacles};

/// In units, with the world's axes.
pub fn vector_to(Footing { point, z }: Footing) -> DVec3 {
    DVec3::new(units(point.x), units(point.y), units(z))
}

pub fn about(level: &Obstacles, walker: Walker) -> Vec<String> {
    let mut low = DVec3::INFINITY;
    let mut high = DVec3::NEG_INFINITY;
    // The area that faces along each axis, and against it.
    let mut facing = [DVec3::ZERO; 2];
    let mut shortest_edges = Vec::new();
    for triangle in &level.triangles {
        let [a, b, c] = triangle.map(|vertex| vector_to(level.vertices[vertex as usize]));
        low = low.min(a).min(b).min(c);
        high = high.max(a).max(b).max(c);
        let normal = (c - a).cross(b - a);
        facing = [facing[0] + normal.max(DVec3::ZERO), facing[1] - normal.min(DVec3::ZERO)];
        shortest_edges.push(a.distance(b).min(b.distance(c)).min(c.distance(a)));
    }
    if shortest_edges.is_empty() {
        return Vec::new();
    }
    shortest_edges.sort_unstable_by(f64::total_cmp);
    let size = high - low;
    let [along, against] = facing;

    let mut hints = Vec::new();
    let has_no_detail = shortest_edges[shortest_edges.len() / 10] > walker.height;
    if has_no_detail && size.min_element() > 75.0 * walker.height
        || size.max_element() > 2500.0 * walker.height
    {
        hints.push(format!(
            "It seems to be in centimetres, as it measures {:.0} by {:.0} by {:.0} and a walker is {} tall: export it in metres",
            size.x, size.z, size.y, walker.height
        ));
    } else if size.max_element() < 4.0 * walker.radius {
        hints.push(format!(
            "It is only {:.2} units across: export it in metres",
            size.max_element()
        ));
    }
    // A level is wider than it is tall, and more of it faces up than any way across.
    let is_standing = size.z > 1.5 * size.y && size.x > size.y;
    if is_standing && along.y > along.z.max(against.z) {
        hints.push("It seems to have z up: export it with y up".into());
    } else if against.z > 10.0 * along.z {
        hints.push("Its floors seem to face down: flip their normals".into());
    }
    hints
}
