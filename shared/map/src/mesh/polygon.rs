//! One convex polygon of a navmesh. All here is in whole numbers that stay below 2⁵³, so any language gets the same results.

use worldmesh_base::geometry::{Point, Rect};

use crate::Footing;

/// No vertex is further than this from its polygon's first along any axis, in grains.
const MAX_SPAN: u32 = 1 << 16;
const MAX_COORDINATE: u32 = 1 << 30;

#[derive(
    Debug,
    Default,
    Clone,
    PartialEq,
    Eq,
    rkyv::Archive,
    rkyv::Serialize,
    rkyv::Deserialize,
    serde::Serialize,
    serde::Deserialize,
)]
pub struct Polygon {
    /// Its corners, with the inside where [`side`] is positive. Further points of its surface may follow.
    pub vertices: Vec<Footing>,
    /// For each corner: the polygon beyond the edge to the next.
    pub neighbours: Vec<Option<u32>>,
    /// They give its heights.
    pub triangles: Vec<[u8; 3]>,
    /// Polygons that are joined share a number, and the largest such part has 0. Clients are not told.
    pub island: u32,
    /// Nor are they told this.
    pub door: Option<u16>,
    /// Only a client's copy says so. A server asks its space's doors.
    pub is_closed: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Edge {
    pub from: Point,
    pub to: Point,
    pub neighbour: Option<u32>,
}

/// Twice the area of the triangle. It is positive if the turn from `a` to `b` to `point` is that from x towards y.
#[inline]
pub fn side(a: Point, b: Point, point: Point) -> i64 {
    let [along, towards] = [offset(a, b), offset(a, point)];
    along[0] * towards[1] - along[1] * towards[0]
}

#[inline]
fn offset(from: Point, to: Point) -> [i64; 2] {
    [i64::from(to.x) - i64::from(from.x), i64::from(to.y) - i64::from(from.y)]
}

impl Edge {
    /// It is rounded down, and so may lie just beside the edge.
    pub fn nearest_to(&self, point: Point) -> Point {
        let [way, towards] = [offset(self.from, self.to), offset(self.from, point)];
        let whole = way[0] * way[0] + way[1] * way[1];
        let along = (way[0] * towards[0] + way[1] * towards[1]).clamp(0, whole);
        let [x, y] = way.map(|part| (part * along).div_euclid(whole.max(1)) as i32);
        Point { x: self.from.x + x, y: self.from.y + y }
    }

    /// Whether it has any point in common with the line between those two.
    pub fn touches(&self, start: Point, end: Point) -> bool {
        let straddles =
            |a, b, [c, d]: [Point; 2]| side(a, b, c).signum() * side(a, b, d).signum() <= 0;
        let around = |a, b| Rect::of(a).union(Rect::of(b));
        straddles(start, end, [self.from, self.to])
            && straddles(self.from, self.to, [start, end])
            && around(start, end).overlap(around(self.from, self.to)).is_some()
    }
}

/// A point and the eight around it, row by row.
pub fn around(Point { x, y }: Point) -> impl Iterator<Item = Point> {
    (y - 1..=y + 1).flat_map(move |y| (x - 1..=x + 1).map(move |x| Point { x, y }))
}

impl Polygon {
    pub const MAX_CORNERS: usize = 16;

    /// Whether nothing in it can overflow a step, or point outside it.
    pub fn is_sound(&self) -> bool {
        let first = <[i32; 3]>::from(self.vertices.first().copied().unwrap_or_default());
        let is_near = |&vertex: &Footing| {
            let mut pairs = first.into_iter().zip(<[i32; 3]>::from(vertex));
            pairs.all(|(a, b)| a.abs_diff(b) <= MAX_SPAN && a.unsigned_abs() <= MAX_COORDINATE)
        };
        (3..=Self::MAX_CORNERS.min(self.vertices.len())).contains(&self.neighbours.len())
            && self.vertices.iter().all(is_near)
            && self
                .triangles
                .as_flattened()
                .iter()
                .all(|&vertex| usize::from(vertex) < self.vertices.len())
    }

    pub fn corners(&self) -> &[Footing] {
        &self.vertices[..self.neighbours.len()]
    }

    #[inline]
    pub fn edges(&self) -> impl Iterator<Item = Edge> {
        let corners = self.corners();
        let ends = corners[1..].iter().chain(&corners[..1]);
        let edges = corners.iter().zip(ends).zip(&self.neighbours);
        edges.map(|((from, to), &neighbour)| Edge { from: from.point, to: to.point, neighbour })
    }

    pub fn bounds(&self) -> Rect {
        let first = Rect::of(self.vertices[0].point);
        self.corners().iter().fold(first, |all, corner| all.union(Rect::of(corner.point)))
    }

    /// In square grains.
    pub fn area(&self) -> i64 {
        self.edges().map(|edge| side(edge.from, edge.to, self.vertices[0].point)).sum::<i64>() / 2
    }

    /// Its edges count as inside. The bounds decide for a polygon without any width.
    #[inline]
    pub fn contains(&self, point: Point) -> bool {
        self.edges().all(|edge| side(edge.from, edge.to, point) >= 0)
            && self.bounds().contains(point)
    }

    /// Rounding leaves slivers between the triangles and the edges. A point there goes by the triangle that it is least outside.
    pub fn footing_at(&self, point: Point) -> Footing {
        let mut best = (i64::MIN, [0; 3], [self.vertices[0]; 3]);
        for triangle in &self.triangles {
            let corners @ [a, b, c] = triangle.map(|vertex| self.vertices[usize::from(vertex)]);
            let weights =
                [(b, c), (c, a), (a, b)].map(|(from, to)| side(from.point, to.point, point));
            let least = weights.into_iter().fold(0, i64::min);
            if least > best.0 {
                best = (least, weights.map(|weight| weight.max(0)), corners);
            }
            if least == 0 {
                break;
            }
        }
        let (_, weights, [a, b, c]) = best;
        let rise = weights[1] * i64::from(b.z - a.z) + weights[2] * i64::from(c.z - a.z);
        Footing { point, z: a.z + rise.div_euclid(weights.iter().sum::<i64>().max(1)) as i32 }
    }

    /// The nearest point inside it, on the ground plane.
    pub fn nearest_to(&self, point: Point) -> Footing {
        if self.contains(point) {
            return self.footing_at(point);
        }
        let on_edges = self.edges().map(|edge| edge.nearest_to(point));
        let on_edge = on_edges.min_by_key(|it| it.distance_squared(point)).unwrap_or(point);
        let inside = around(on_edge).filter(|&it| self.contains(it));
        let all = inside.chain(self.corners().iter().map(|corner| corner.point));
        self.footing_at(all.min_by_key(|it| it.distance_squared(point)).unwrap_or(point))
    }
}
