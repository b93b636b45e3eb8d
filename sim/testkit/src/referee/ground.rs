//! Doors stay as hooks have set them.

use std::time::Duration;

use worldmesh_base::id::{ProcessId, SpaceId};
use worldmesh_base::table::Table;
use worldmesh_map::{DoorSetting, Floor, Geometry, MapInternals, MapView};

use crate::Simulation;

const PATIENCE: Duration = Duration::from_secs(10);

/// What each object server has told a master of each door, last.
#[derive(Default)]
pub struct DoorModel(Table<(ProcessId, SpaceId, u64), DoorSetting>);

impl DoorModel {
    pub fn note(&mut self, server: ProcessId, settings: &[(SpaceId, DoorSetting)]) {
        self.0.extend(
            settings.iter().map(|&(space, setting)| ((server, space, setting.door), setting)),
        );
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }
}

impl Simulation {
    /// The layout must come to have what each living object server has sent, and each client's map must agree with it. Hooks go on
    /// setting doors meanwhile, so one moment in which all that holds will do.
    pub fn check_doors_settle(&mut self) -> Option<String> {
        self.run_until(PATIENCE, |cluster| cluster.check_doors().is_none());
        self.check_doors()
    }

    fn check_doors(&mut self) -> Option<String> {
        let layout = self.ask_master(|master, _| master.layout().clone())?;
        for (&(server, space, door), setting) in &self.referee.as_ref()?.doors.0 {
            let is_lost =
                layout.space(space).is_some_and(|layout| !setting.is_known_to(&layout.doors));
            if is_lost && self.processes.contains_key(&server) {
                return Some(format!("door {door} of space {space} is not as a hook has set it"));
            }
        }
        let connected = self.clients.values().filter(|client| client.is_connected);
        for session in connected.filter_map(|client| client.connection.session()) {
            let me = session.me();
            let Some((map, layout)) = self.setup.world.map(me.space).zip(layout.space(me.space))
            else {
                continue;
            };
            let seen = match map.geometry() {
                Geometry::Tiles(_) => tile_doors_seen(map.view(&layout.doors), session),
                Geometry::Mesh(mesh) => {
                    let is_closed = map.view(&layout.doors).closed();
                    let known = session.floor_polygons();
                    let closed = mesh.polygons().filter(|(_, polygon)| is_closed(polygon)).count();
                    known.len() < mesh.polygons().len()
                        || known.iter().filter(|it| it.is_closed).count() == closed
                }
            };
            if !seen {
                return Some(format!("player {} is wrong about a door", me.id));
            }
        }
        None
    }
}

fn tile_doors_seen(view: MapView<'_>, session: &worldmesh_client::Session) -> bool {
    let middles =
        view.map.doors().iter().flat_map(|door| &door.leaves).map(|(area, _)| area.centre());
    let tiles = view.map.terrain().map(|terrain| view.tiles(terrain));
    middles.into_iter().all(|point| {
        session
            .is_floor(point)
            .is_none_or(|seen| tiles.as_ref().is_some_and(|it| it.is_floor_at(point) == seen))
    })
}
