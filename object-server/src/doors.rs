//! Passes what hooks say of doors on to the master, which keeps doors in the layout.

use std::time::Duration;

use worldmesh_base::id::SpaceId;
use worldmesh_base::table::Table;
use worldmesh_base::time::Time;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::ToMaster;
use worldmesh_game::ClusterFacts;
use worldmesh_map::DoorSetting;

/// A master that dies loses what it has not stored.
const REPEAT_INTERVAL: Duration = Duration::from_secs(1);

/// It has at most one setting for each door of each open space.
#[derive(Default)]
pub struct Doors {
    /// Each with when it is to be sent.
    unconfirmed: Table<(SpaceId, u64), (DoorSetting, Time)>,
}

impl Doors {
    pub fn set(&mut self, cx: &mut Context, space: SpaceId, setting: DoorSetting) {
        let key = (space, setting.door);
        if self.unconfirmed.get(&key).is_none_or(|&(earlier, _)| !setting.is_known_to(&[earlier])) {
            self.unconfirmed.insert(key, (setting, cx.now + REPEAT_INTERVAL));
            cx.send(cx.master, ToMaster::SetDoors(vec![(space, setting)]));
        }
    }

    pub fn repeat_unconfirmed(&mut self, cx: &mut Context) {
        let mut due = Vec::new();
        self.unconfirmed.retain(|&(space, _), (setting, next)| {
            if *next > cx.now {
                return true;
            } else if cx.layout.is_closed(space) || setting.is_known_to(cx.doors(space)) {
                return false;
            }
            *next = cx.now + REPEAT_INTERVAL;
            due.push((space, *setting));
            true
        });
        if !due.is_empty() {
            cx.send(cx.master, ToMaster::SetDoors(due));
        }
    }
}
