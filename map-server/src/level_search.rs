//! Paths at any angle on a navmesh. A* over three points of each edge finds the polygons to cross, and a funnel pulls the path tight in them.

use pathfinding::directed::astar::astar;
use worldmesh_base::geometry::Point;
use worldmesh_base::table::Table;
use worldmesh_map::{Footing, Geometry, Link, Map, MapInternals, MapView, Mesh, NoPath};

use crate::funnel::{Gate, pull_tight};

/// What taking up one point, and following one straight line, cost of the budget.
const VISIT_WORK: u32 = 30;
const LINE_WORK: u32 = 50;

pub struct LevelPaths {
    /// By the polygon in which they begin, each with the one in which it ends.
    links: Table<u32, Vec<(Link, u32)>>,
    /// For each island: the lowest of those that links join it to, either way.
    groups: Vec<u32>,
}

/// A point at which the search has entered a polygon.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Entry {
    polygon: u32,
    point: [i32; 2],
    way: Way,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Way {
    Start,
    /// That edge of that polygon.
    Edge(u32, u8),
    /// That one of those that begin in that polygon.
    Link(u32, u32),
    Goal,
}

impl Entry {
    fn new(polygon: u32, Point { x, y }: Point, way: Way) -> Self {
        Self { polygon, point: [x, y], way }
    }

    fn grains_to(&self, other: Point) -> u64 {
        root(Point { x: self.point[0], y: self.point[1] }.distance_squared(other))
    }
}

fn root(squared: i64) -> u64 {
    (squared as f64).sqrt().ceil() as u64
}

pub fn mesh_of(map: &Map) -> Option<&Mesh> {
    if let Geometry::Mesh(mesh) = map.geometry() { Some(mesh) } else { None }
}

impl LevelPaths {
    /// `None` for a map of tiles.
    pub fn new(map: &Map) -> Option<Self> {
        let mesh = mesh_of(map)?;
        let mut links = Table::<_, Vec<_>>::default();
        let mut groups = Vec::from_iter(0..=mesh.polygons().map(|(_, it)| it.island).max()?);
        for &link in map.links() {
            let [Some(from), Some(to)] =
                [link.from, link.to].map(|end| mesh.locate(end, |_: &_| false))
            else {
                continue;
            };
            links.entry(from).or_default().push((link, to));
            let [a, b] = [from, to].map(|polygon| groups[mesh[polygon].island as usize]);
            for group in groups.iter_mut().filter(|group| **group == a.max(b)) {
                *group = a.min(b);
            }
        }
        Some(Self { links, groups })
    }

    /// Each leg has its start and its turning points. A link leads from the end of one to the start of the next.
    pub fn find(
        &self,
        view: MapView<'_>,
        [from, to]: [Footing; 2],
        budget: &mut u32,
    ) -> Result<Vec<Vec<Footing>>, NoPath> {
        let mesh = mesh_of(view.map).ok_or(NoPath::Unreachable)?;
        let is_closed = view.closed();
        let [Some(first), Some(last)] = [from, to].map(|end| mesh.locate(end, is_closed)) else {
            return Err(NoPath::Unreachable);
        };
        if self.groups[mesh[first].island as usize] != self.groups[mesh[last].island as usize] {
            return Err(NoPath::Unreachable);
        }
        let goal = Entry::new(last, to.point, Way::Goal);
        let onwards = |at: &Entry| {
            *budget = budget.saturating_sub(VISIT_WORK);
            let mut next = if *budget == 0 { Vec::new() } else { self.ways_on(mesh, view, at) };
            next.extend((at.polygon == last).then(|| (goal, at.grains_to(to.point))));
            next
        };
        let start = Entry::new(first, from.point, Way::Start);
        let Some((entries, _)) =
            astar(&start, onwards, |at| at.grains_to(to.point), |at| *at == goal)
        else {
            return Err(if *budget == 0 { NoPath::OverBudget } else { NoPath::Unreachable });
        };

        let mut legs = Vec::new();
        let mut leg_start = from;
        let mut gates = Vec::new();
        for entry in entries {
            let (end, next_start) = match entry.way {
                Way::Start => continue,
                Way::Edge(polygon, edge) => {
                    gates.push(Gate::new(&mesh[polygon], edge));
                    continue;
                }
                Way::Link(polygon, place) => {
                    let (link, _) = self.links[&polygon][place as usize];
                    (link.from, link.to)
                }
                Way::Goal => (to, to),
            };
            let corners = pull_tight(leg_start, &std::mem::take(&mut gates), end);
            *budget = budget.saturating_sub(LINE_WORK * corners.len() as u32);
            legs.push(without_detours(view, corners));
            leg_start = next_start;
        }
        Ok(legs)
    }

    fn ways_on(&self, mesh: &Mesh, view: MapView<'_>, at: &Entry) -> Vec<(Entry, u64)> {
        let mut ways = Vec::with_capacity(12);
        for (place, edge) in (0..).zip(mesh[at.polygon].edges()) {
            let Some(beyond) = mesh.beyond(&edge, at.polygon, view.closed()) else { continue };
            if matches!(at.way, Way::Edge(before, _) if before == beyond) {
                continue;
            }
            let middle =
                Point { x: edge.from.x.midpoint(edge.to.x), y: edge.from.y.midpoint(edge.to.y) };
            let way = Way::Edge(at.polygon, place);
            ways.extend(
                [edge.from, middle, edge.to]
                    .map(|it| (Entry::new(beyond, it, way), at.grains_to(it) + 1)),
            );
        }
        for (place, &(link, end)) in (0..).zip(self.links.get(&at.polygon).into_iter().flatten()) {
            if view.closed()(&mesh[end]) {
                continue;
            }
            let cost =
                at.grains_to(link.from.point) + root(link.from.distance_squared(link.to)) + 1;
            ways.push((Entry::new(end, link.to.point, Way::Link(at.polygon, place)), cost));
        }
        ways
    }
}

/// The search may have gone round a corner at which only polygons meet, and no wall.
fn without_detours(view: MapView<'_>, corners: Vec<Footing>) -> Vec<Footing> {
    let mut kept = Vec::new();
    for corner in corners {
        while let [.., earlier, _] = kept[..]
            && view.is_clear(earlier, corner)
        {
            kept.pop();
        }
        kept.push(corner);
    }
    kept
}
