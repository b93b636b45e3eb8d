//! The templates of spaces. One for instances whose map changes goes on under a new number, so that the open ones keep theirs.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use worldmesh_base::geometry::Rect;

use crate::Catalog;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SpaceEntry {
    pub name: String,
    pub bounds: Rect,
    pub is_instanced: bool,
    pub capacity: Option<u32>,
    pub closes_after: Duration,
    /// The hash of its map.
    pub map: Option<u64>,
    pub standing: Standing,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Standing {
    Current,
    /// Another template has its name now. Its open instances go on as they began.
    Superseded,
    /// No journey leads there. Whoever is inside may stay.
    Removed,
}

impl Catalog {
    /// `declared` has each space that is in force, with the number that the store has for it. `open` has the templates of the
    /// spaces that are open.
    pub fn note_spaces(
        &mut self,
        declared: Vec<(u8, SpaceEntry)>,
        open: &BTreeSet<u8>,
    ) -> Result<(), String> {
        let spaces = &mut self.spaces;
        spaces
            .retain(|template, it| it.standing != Standing::Superseded || open.contains(template));
        for space in spaces.values_mut().filter(|space| space.standing == Standing::Current) {
            space.standing = Standing::Removed;
        }
        for (stored, space) in declared {
            let earlier = spaces
                .iter_mut()
                .find(|(_, it)| it.name == space.name && it.standing == Standing::Removed);
            let kept = earlier.and_then(|(&template, earlier)| {
                earlier.standing = Standing::Superseded;
                let is_alike = (earlier.map, earlier.bounds) == (space.map, space.bounds);
                (is_alike || !space.is_instanced).then_some(template)
            });
            let free = [stored].into_iter().chain((0..=u8::MAX).rev());
            let template = kept.or_else(|| { free }.find(|it| !spaces.contains_key(it)));
            let too_many = || format!("has no number left for the space `{}`", space.name);
            spaces.insert(template.ok_or_else(too_many)?, space);
        }
        Ok(())
    }
}
