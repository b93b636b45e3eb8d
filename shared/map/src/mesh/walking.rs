//! Moving on a navmesh. A body gets from one polygon to another only across an edge that they share, so it keeps to its floor.

use worldmesh_base::geometry::{Point, squared};
use worldmesh_base::table::Set;

use super::polygon::around;
use super::{Edge, Mesh, Polygon, side};
use crate::Footing;
use crate::movement::Surface;

/// A step is taken in parts that are shorter than this along each axis, in grains.
const PART_GRAINS: i32 = 128;
/// For each part.
const MAX_VISITED: usize = 32;
/// A polygon that is further above or below a body than this is another floor than the body's.
const SAME_FLOOR_GRAINS: u32 = 64;

/// Tells whether a polygon lies in a door that is closed.
pub trait Closed: Fn(&Polygon) -> bool + Copy {}

impl<F: Fn(&Polygon) -> bool + Copy> Closed for F {}

impl Surface for Mesh {
    fn step(&self, from: Footing, to: Point) -> Footing {
        self.slide(from, to, |polygon| polygon.is_closed).unwrap_or(Footing { point: to, ..from })
    }
}

impl Mesh {
    /// The polygon that a body stands on. One who leans on a closed door is outside it.
    #[inline]
    pub fn locate(&self, at: Footing, is_closed: impl Closed) -> Option<u32> {
        let floors = self.floors_at(at.point);
        let best = floors.min_by_key(|&(number, floor)| {
            (floor.z.abs_diff(at.z), is_closed(&self[number]), number)
        });
        best.map(|(number, _)| number)
    }

    /// The polygon beyond the edge, if a body that has set out from `start` may enter it. One on whom a door has closed may leave.
    #[inline]
    pub fn beyond(&self, edge: &Edge, start: u32, is_closed: impl Closed) -> Option<u32> {
        let number = edge.neighbour?;
        (!is_closed(self.get(number)?) || is_closed(&self[start])).then_some(number)
    }

    /// Where a step ends, unless it begins on no polygon.
    pub fn slide(&self, from: Footing, to: Point, is_closed: impl Closed) -> Option<Footing> {
        self.slide_noting_gaps(from, to, is_closed, &mut false)
    }

    /// Whether a client has every polygon that the step depends on, and so can tell where it ends.
    pub fn knows_step(&self, from: Footing, to: Point) -> bool {
        let mut floors = self.floors_at(from.point);
        let mut has_gap = !floors.any(|(_, floor)| floor.z.abs_diff(from.z) <= SAME_FLOOR_GRAINS);
        self.slide_noting_gaps(from, to, |polygon| polygon.is_closed, &mut has_gap);
        !has_gap
    }

    /// Sets `has_gap` if the step comes near an edge whose neighbour is missing.
    #[inline]
    fn slide_noting_gaps(
        &self,
        from: Footing,
        to: Point,
        is_closed: impl Closed,
        has_gap: &mut bool,
    ) -> Option<Footing> {
        let mut at = (self.locate(from, is_closed)?, from.point);
        let stride = [to.x - from.point.x, to.y - from.point.y];
        let parts = 1 + stride[0].abs().max(stride[1].abs()) / PART_GRAINS;
        for part in 0..parts {
            let [x, y] = stride.map(|whole| whole * (part + 1) / parts - whole * part / parts);
            at = self.slide_part(at, Point { x: at.1.x + x, y: at.1.y + y }, is_closed, has_gap);
        }
        Some(self[at.0].footing_at(at.1))
    }

    /// Gives `to` if that can be reached, and otherwise the nearest point to it beside a wall that is no further away.
    fn slide_part(
        &self,
        (start, from): (u32, Point),
        to: Point,
        is_closed: impl Closed,
        has_gap: &mut bool,
    ) -> (u32, Point) {
        let reach = from.distance_squared(to);
        let mut visited = [start; MAX_VISITED];
        let mut count = 1;
        let mut best = (start, from);
        for place in 0..MAX_VISITED {
            let Some(&number) = visited[..count].get(place) else { break };
            let polygon = &self[number];
            if polygon.contains(to) {
                return (number, to);
            }
            // The margin makes up for rounding.
            for edge in polygon
                .edges()
                .filter(|edge| edge.nearest_to(from).distance_squared(from) <= 2 * reach + 8)
            {
                if let Some(next) = self.beyond(&edge, start, is_closed) {
                    if count < MAX_VISITED && !visited[..count].contains(&next) {
                        visited[count] = next;
                        count += 1;
                    }
                    continue;
                }
                *has_gap |= edge.neighbour.is_some_and(|next| self.get(next).is_none());
                if side(edge.from, edge.to, to) < 0 {
                    for point in around(edge.nearest_to(to)) {
                        let is_better = point.distance_squared(to) < best.1.distance_squared(to);
                        if is_better
                            && point.distance_squared(from) <= reach
                            && polygon.contains(point)
                        {
                            best = (number, point);
                        }
                    }
                }
            }
        }
        best
    }

    /// Where a walk in a straight line ends, if nothing is in its way.
    pub fn walk_line(&self, from: Footing, to: Point, is_closed: impl Closed) -> Option<Footing> {
        let start = self.locate(from, is_closed).filter(|_| self.bounds().contains(to))?;
        let mut crossed = self.flood(start, is_closed, |edge| edge.touches(from.point, to));
        crossed.find(|polygon| polygon.contains(to)).map(|polygon| polygon.footing_at(to))
    }

    /// The polygons that can be reached across edges within `radius` of `from`.
    pub fn reachable(&self, from: Footing, radius: i32, is_closed: impl Closed) -> Vec<&Polygon> {
        let is_near = |edge: &Edge| {
            edge.nearest_to(from.point).distance_squared(from.point) <= squared(radius)
        };
        let start = self.locate(from, is_closed);
        start.map(|start| self.flood(start, is_closed, is_near).collect()).unwrap_or_default()
    }

    fn flood(
        &self,
        start: u32,
        is_closed: impl Closed,
        may_cross: impl Fn(&Edge) -> bool,
    ) -> impl Iterator<Item = &Polygon> {
        // Most lines end where they begin, so nothing is allocated until that polygon has been looked at.
        let mut reached = Set::default();
        let mut done = 0;
        let further = std::iter::from_fn(move || {
            reached.insert(start);
            let edges = self[*reached.get_index(done)?].edges().filter(&may_cross);
            reached.extend(edges.filter_map(|edge| self.beyond(&edge, start, is_closed)));
            done += 1;
            reached.get_index(done).map(|&number| &self[number])
        });
        std::iter::once(&self[start]).chain(further)
    }
}
