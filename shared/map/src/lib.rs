//! Maps: where bodies can stand, on tiles or on a level's navmesh, and the objects that a designer has placed.

mod bits;
mod doors;
mod floor;
mod map;
mod mesh;
pub mod movement;
mod object;
mod obstacles;
#[cfg(feature = "files")]
mod read;
mod route;
mod spot;
mod terrain;
mod view;

pub use bits::Bits;
pub use doors::{Door, DoorSetting};
pub use floor::{Chunk, Floor, KnownFloor, Tile};
pub use map::{Geometry, Link, Map, MapInternals};
pub use mesh::{Closed, Edge, Mesh, MeshChunk, Polygon, side};
pub use object::{MapObject, properties_of};
use obstacles::Obstacles;
#[cfg(feature = "files")]
pub use read::{MapError, MapOptions, Walker, read_embedded_map, read_map};
pub use route::{Lead, MAX_WAYPOINTS, NoPath, Path, PathRequest, Route, Way};
pub use spot::{Footing, Spot, SpotInternals};
pub use terrain::Terrain;
pub use view::MapView;
