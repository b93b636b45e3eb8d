//! From Tiled's pixels to tiles.

use glam::DVec2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Projection {
    /// A tile's width and height on the screen.
    pub pixels: [u32; 2],
    pub is_isometric: bool,
}

impl Projection {
    fn size(self) -> DVec2 {
        DVec2::from(self.pixels.map(f64::from))
    }

    /// For an object's coordinates. On an isometric map, both go by the tiles' height.
    pub fn object_to_tiles(self, point: DVec2) -> DVec2 {
        if self.is_isometric { point / self.size().y } else { point / self.size() }
    }

    /// For the offset of a layer or of a map in a world, which is measured on the screen.
    pub fn screen_to_tiles(self, offset: DVec2) -> DVec2 {
        let DVec2 { x, y } = offset / self.size();
        if self.is_isometric { DVec2::new(y + x, y - x) } else { DVec2::new(x, y) }
    }

    /// Turns an offset in tiles as Tiled does, which is on the screen.
    pub fn rotate(self, tiles: DVec2, degrees: f64) -> DVec2 {
        if degrees == 0.0 {
            return tiles;
        }
        let DVec2 { x, y } = tiles;
        let upright = if self.is_isometric { DVec2::new(x - y, x + y) / 2.0 } else { tiles };
        self.screen_to_tiles(DVec2::from_angle(degrees.to_radians()).rotate(upright * self.size()))
    }

    /// How far right of a map's left edge its tile `[0, 0]` begins, on the screen.
    pub fn indent(self, rows: u32) -> f64 {
        if self.is_isometric { f64::from(rows) * self.size().x / 2.0 } else { 0.0 }
    }
}
