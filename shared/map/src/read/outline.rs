//! Turns a wall that is drawn as an object into tiles.
//!
//! A tile is a wall if the shape covers its middle. Where the shape passes between the middles of two
//! tiles and covers neither, the tile that it passes through is one. So a shape that is drawn a few pixels
//! off the grid closes no corridor, and a thin one leaves no gap.

use std::f64::consts::TAU;

use glam::DVec2;

use super::Extent;

const CORNERS_OF_A_CIRCLE: usize = 32;

/// In tiles.
pub struct Outline {
    pub corners: Vec<DVec2>,
    /// False for a polyline.
    pub is_closed: bool,
}

/// The corners of a box of that size whose own corners are rounded with those radii.
pub fn rounded(size: DVec2, radii: DVec2) -> Vec<DVec2> {
    let corner = |index: usize| {
        let direction = DVec2::from_angle(TAU * (index as f64 + 0.5) / CORNERS_OF_A_CIRCLE as f64);
        size / 2.0 + direction.signum() * (size / 2.0 - radii) + direction * radii
    };
    (0..CORNERS_OF_A_CIRCLE).map(corner).collect()
}

impl Outline {
    pub fn bounds(&self) -> [DVec2; 2] {
        let widen = |[min, max]: [DVec2; 2], &corner| [min.min(corner), max.max(corner)];
        self.corners.iter().fold([DVec2::MAX, DVec2::MIN], widen)
    }

    /// At least as many steps as [`Self::draw`] takes.
    pub fn cost(&self, extent: Extent) -> i64 {
        let room = DVec2::from([0, 1].map(|axis| (extent.max[axis] - extent.min[axis]) as f64));
        let edges = self.edges().map(|[from, to]| (to - from).abs().min(room).element_sum() + 1.0);
        let [min, max] = self.bounds();
        let area = if self.is_closed { (max - min).min(room).element_product() } else { 0.0 };
        (edges.sum::<f64>() + area) as i64
    }

    /// Calls `mark` with each of its tiles, of which some may lie outside `extent`.
    pub fn draw(&self, extent: Extent, mut mark: impl FnMut([i64; 2])) {
        let has_rows = self.sweep(extent, 0, &mut mark);
        let has_columns = self.sweep(extent, 1, &mut mark);
        if !has_rows && !has_columns {
            let [min, max] = self.bounds();
            mark(min.midpoint(max).floor().to_array().map(|it| it as i64));
        }
    }

    fn edges(&self) -> impl Iterator<Item = [DVec2; 2]> {
        let count = self.corners.len();
        let edges = if self.is_closed { count } else { count.saturating_sub(1) };
        (0..edges).map(move |index| [self.corners[index], self.corners[(index + 1) % count]])
    }

    /// Follows each line of tiles' middles that runs along that axis. False if none meets the shape.
    fn sweep(&self, extent: Extent, along: usize, mark: &mut impl FnMut([i64; 2])) -> bool {
        let across = 1 - along;
        // The first tile whose middle is at or past that coordinate.
        let first_from = |coordinate: f64| (coordinate - 0.5).ceil() as i64;
        let mut crossings = Vec::new();
        for [from, to] in self.edges() {
            let first = first_from(from[across].min(to[across])).max(extent.min[across]);
            let end = first_from(from[across].max(to[across])).min(extent.max[across]);
            for line in first..end {
                let share = (line as f64 + 0.5 - from[across]) / (to[across] - from[across]);
                crossings.push((line, from[along] + share * (to[along] - from[along])));
            }
        }
        crossings.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        for span in crossings.chunks(if self.is_closed { 2 } else { 1 }) {
            let (line, start) = span[0];
            let (_, end) = span[span.len() - 1];
            let mut places = first_from(start)..first_from(end);
            if places.is_empty() {
                let place = start.midpoint(end).floor() as i64;
                places = place..place.saturating_add(1);
            }
            for place in places.start.max(extent.min[along])..places.end.min(extent.max[along]) {
                mark(if along == 0 { [place, line] } else { [line, place] });
            }
        }
        !crossings.is_empty()
    }
}
