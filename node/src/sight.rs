//! What one watcher sees: who enters its radius, and who leaves the wider one.

use worldmesh_aoi::{Mirror, Sighting, Slot};
use worldmesh_base::geometry::squared;
use worldmesh_base::id::EntityId;
use worldmesh_game::Watch;
use worldmesh_game::body_state::BodyState;

/// What weighing one marker of a watched kind costs, in about nanoseconds.
const CANDIDATE_WORK: u32 = 10;

/// The outcome of one look, in order of id. One of these serves all watchers in turn.
#[derive(Default)]
pub struct WatchResult {
    pub entered: Vec<Sighting>,
    pub left: Vec<EntityId>,
    found: Vec<(i64, Slot)>,
    still_seen: Vec<bool>,
}

impl WatchResult {
    /// Brings the watcher's sight up to date with the mirror, and returns the work done. A watcher
    /// whose place, radius and masks are as at its last look need only look if a cell around it was touched.
    pub fn take(
        &mut self,
        watcher: &mut BodyState,
        has_changed: bool,
        watch: &Watch,
        mirror: &Mirror,
    ) -> u32 {
        self.entered.clear();
        self.left.clear();
        let space = watcher.pose.space;
        let centre = watcher.pose.point;
        let range = watch.range.narrowed_to(watcher.settings.radii.watch);
        let enter_limit = squared(range.enter);
        let leave_radius = range.leave;
        if !has_changed && !mirror.grid().touched_around(space, centre, leave_radius) {
            return 0;
        }

        self.still_seen.clear();
        self.still_seen.resize(watcher.sight.len(), false);
        let work = mirror.grid().scan(
            (space, centre, leave_radius),
            |kind| watch.is_watched[usize::from(kind.0)],
            &mut self.found,
        );
        for &(distance, slot) in &self.found {
            let other = &mirror.at(slot).sighting;
            match watcher.sight.binary_search(&other.id) {
                _ if !watcher.settings.masks.sees(&other.masks)
                    || !watcher.senses_height(other.pose.z) => {}
                Ok(index) => self.still_seen[index] = true,
                Err(_) if distance <= enter_limit && other.id != watcher.id => {
                    self.entered.push(*other)
                }
                Err(_) => {}
            }
        }

        let mut still_seen = self.still_seen.iter();
        self.left.extend(watcher.sight.extract_if(.., |_| still_seen.next() == Some(&false)));
        if !self.entered.is_empty() {
            self.entered.sort_unstable_by_key(|other| other.id);
            watcher.sight.extend(self.entered.iter().map(|other| other.id));
            watcher.sight.sort_unstable();
        }
        work + CANDIDATE_WORK * self.found.len() as u32
    }
}
