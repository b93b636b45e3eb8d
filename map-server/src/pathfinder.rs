//! Finds paths in one map, of either kind.

use std::sync::Arc;

use worldmesh_base::geometry::Point;
use worldmesh_base::table::Table;
use worldmesh_map::{
    DoorSetting, Footing, MAX_WAYPOINTS, Map, MapInternals, NoPath, Path, PathRequest,
};

use crate::level_search::mesh_of;
use crate::{GridPaths, LevelPaths};

/// On tiles, each set of closed doors needs its own tables. They are kept for so many tiles together, and for two sets at least.
const MAX_KEPT_TILES: usize = 1 << 24;
const MAX_KEPT_GRIDS: usize = 256;

pub struct Pathfinder {
    map: Arc<Map>,
    /// By the fingerprint of the doors, with the last used last.
    grids: Table<u64, GridPaths>,
    level: Option<LevelPaths>,
}

impl Pathfinder {
    pub fn new(map: Arc<Map>) -> Self {
        let mut pathfinder = Self { level: LevelPaths::new(&map), map, grids: Table::default() };
        pathfinder.grid(&[]);
        pathfinder
    }

    pub fn map(&self) -> &Arc<Map> {
        &self.map
    }

    fn grid(&mut self, doors: &[DoorSetting]) -> Option<&mut GridPaths> {
        let terrain = self.map.terrain()?;
        let view = self.map.view(doors);
        let fingerprint = view.fingerprint();
        let kept = self.grids.shift_remove(&fingerprint);
        let grid = kept.unwrap_or_else(|| GridPaths::new(view.shut_terrain(terrain)));
        let [width, height] = terrain.floor.size();
        if self.grids.len() >= (MAX_KEPT_TILES / (width * height) as usize).clamp(2, MAX_KEPT_GRIDS)
        {
            self.grids.shift_remove_index(0);
        }
        Some(self.grids.entry(fingerprint).or_insert(grid))
    }

    /// A shortest path. The search takes what it spends from `budget`, in steps of about 10 ns, and gives up when none is left.
    pub fn find(
        &mut self,
        question: PathRequest,
        doors: &[DoorSetting],
        budget: &mut u32,
    ) -> Result<Path, NoPath> {
        let PathRequest { from, to, .. } = question;
        let mut path = if let Some(level) = &self.level {
            let mut legs = level.find(self.map.view(doors), [from, to], budget)?.into_iter();
            let mut waypoints = legs.next().unwrap_or_default();
            if waypoints.len() > 1 {
                waypoints.remove(0);
            }
            Path { waypoints, jump: legs.next().map(|leg| leg[0]) }
        } else {
            let grid = self.grid(doors).expect("it is a map of tiles");
            // One on whom a door has closed first steps out of it.
            let points = grid.find(grid.terrain().nearest_floor(from.point), to.point, budget)?;
            Path {
                waypoints: points.into_iter().map(|point| Footing { point, ..from }).collect(),
                jump: None,
            }
        };
        if path.waypoints.len() > MAX_WAYPOINTS {
            path.waypoints.truncate(MAX_WAYPOINTS);
            path.jump = None;
        }
        Ok(path)
    }

    /// Whether so many tiles can be reached from there. In a level, only its largest connected part counts.
    pub fn has_room(&mut self, point: Point, tiles: u32) -> bool {
        if let Some(mesh) = mesh_of(&self.map) {
            return mesh.floors_at(point).any(|(number, _)| mesh[number].island == 0);
        }
        self.grid(&[]).is_some_and(|grid| grid.room_around(point) >= tiles)
    }
}
