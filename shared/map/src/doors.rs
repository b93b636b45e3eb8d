//! Doors: parts of a map that hooks open and close, in each of its spaces apart.

use serde::{Deserialize, Serialize};
use worldmesh_base::geometry::Rect;
use worldmesh_base::id::digest;
use worldmesh_base::table::Table;

use crate::MapObject;

/// All the objects of the class `door` that have one name.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Door {
    pub name: String,
    /// See [`Self::key_of`].
    pub key: u64,
    pub starts_closed: bool,
    /// Each object's area, with its lowest and its highest point.
    pub leaves: Vec<(Rect, [i32; 2])>,
}

/// The latest that a hook has said of one door in one space.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    rkyv::Archive,
    rkyv::Serialize,
    rkyv::Deserialize,
    Serialize,
    Deserialize,
)]
pub struct DoorSetting {
    /// The door's key.
    pub door: u64,
    /// Of two settings, the higher holds, in whichever order they arrive.
    pub order: u64,
    pub is_open: bool,
}

impl DoorSetting {
    /// `settings` are in order of door.
    pub fn of(door: u64, settings: &[Self]) -> Option<Self> {
        settings.binary_search_by_key(&door, |it| it.door).ok().map(|place| settings[place])
    }

    /// Whether `settings` have this one, or a later one for its door.
    pub fn is_known_to(self, settings: &[Self]) -> bool {
        Self::of(self.door, settings)
            .is_some_and(|it| (it.order, it.is_open) >= (self.order, self.is_open))
    }

    /// Returns whether it was news.
    pub fn add_to(self, settings: &mut Vec<Self>) -> bool {
        if self.is_known_to(settings) {
            return false;
        }
        match settings.binary_search_by_key(&self.door, |it| it.door) {
            Ok(place) => settings[place] = self,
            Err(place) => settings.insert(place, self),
        }
        true
    }
}

impl Door {
    /// What settings know a door by. It stems from the name, so a door stays as it is when its map changes.
    pub fn key_of(name: &str) -> u64 {
        digest(name.as_bytes())
    }

    /// In order of key. An object that has no name, or a side of over `max_side` grains, is left out.
    pub fn all_among(objects: &[MapObject], max_side: i32) -> Vec<Self> {
        let mut doors = Table::default();
        for object in
            objects.iter().filter(|it| it.class.eq_ignore_ascii_case("door") && !it.name.is_empty())
        {
            let Rect { min, max } = object.area;
            if (max.x - min.x).max(max.y - min.y) > max_side {
                continue;
            }
            let key = Self::key_of(&object.name);
            let blank = || Self {
                name: object.name.clone(),
                key,
                starts_closed: false,
                leaves: Vec::new(),
            };
            let door = doors.entry(key).or_insert_with(blank);
            door.starts_closed |= object.is_set("starts_closed");
            door.leaves.push((object.area, object.heights));
        }
        doors.sort_keys();
        doors.into_values().collect()
    }
}
