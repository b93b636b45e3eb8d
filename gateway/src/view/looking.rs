//! Works out who is nearest to a player, before the view is filled. What is known of those bodies is then loaded while
//! another view is filled.

use worldmesh_protocol::{BlockEntry, Update};
use worldmesh_view_state::believed_positions::{SURVEY_TICKS, Suspect};

use super::nearest::NearBody;
use super::newcomers::Marks;
use super::ranking::Ranking;
use super::routine::Routine;
use super::surroundings::{Neighbour, Surroundings};
use super::{LAP_TICKS, View, ViewSources};
use crate::visibility::VisibilityFilter;

pub const FEW_BODIES: usize = 96;
const NEAR_BODIES: usize = 40;
/// In a crowd so large that a lap would be slow, it needs the room more. The nearest then change little in a tick.
const NEAR_BODIES_OF_A_THRONG: usize = 33;

/// Who is nearest to one player in this tick.
#[derive(Default)]
pub struct Nearest {
    pub routine: Routine,
    /// The radius that holds them, unless they are all that there are.
    pub crowd_radius: Option<i32>,
    /// Whether the view is too large for a lap to reach every body in each tick. Only then do beliefs need correcting.
    pub is_large: bool,
    pub found: Ranking,
    /// Those of them that cannot be sent from last tick's copies.
    pub newcomers: Vec<Neighbour>,
    /// The copies of those who have only moved and are no longer among them, but are still believed to be as near.
    pub receding: Vec<NearBody>,
    /// The copies that are of no more use.
    pub former: Vec<NearBody>,
    /// The client believes these others to be as near.
    pub suspects: Vec<Suspect>,
}

/// What one job's views use in turn.
#[derive(Default)]
pub struct LookScratch {
    surroundings: Surroundings,
    marks: Marks,
}

impl View {
    pub(super) fn look_around(
        &mut self,
        sources: &ViewSources<'_>,
        (visibility, routine): (&VisibilityFilter<'_>, Routine),
        scratch: &mut LookScratch,
        nearest: &mut Nearest,
    ) {
        nearest.routine = routine;
        nearest.newcomers.clear();
        nearest.receding.clear();
        nearest.former.clear();
        nearest.suspects.clear();
        nearest.crowd_radius =
            self.find_nearest(sources, visibility, &mut scratch.surroundings, &mut nearest.found);
        nearest.is_large = nearest.crowd_radius.is_some()
            && self.known.count() * Update::USUAL_BYTES > visibility.rules.bytes_per_tick;
        let Some(radius) = nearest.crowd_radius else { return };
        let quanta = visibility.rules.quanta_around(radius);
        self.find_newcomers(sources.encoded, quanta, &mut scratch.marks, nearest);
        if !nearest.is_large {
            return;
        }
        let beat = sources.beat(visibility.player);
        if self.believed.is_survey_due(beat) {
            let [x, y] = visibility.own.velocity.map(i64::from);
            let walk = (x * x + y * y).isqrt() as i32 * (SURVEY_TICKS as i32 - 1);
            self.believed.survey(
                beat,
                routine.centre,
                visibility.rules.quanta_around(radius + walk),
            );
        }
        for near in &nearest.former {
            // One that has stood still all along is where the client believes it to be.
            if near.is_unnoted || routine.has_entry(sources.encoded.at(near.known.slot)) {
                self.believed.add_close(near.alias, near.believed);
            }
        }
        self.believed.find_suspects(routine.centre, quanta, &mut nearest.suspects);
        // Those with copies are about to be sent anyway.
        for suspect in nearest.suspects.extract_if(.., |it| scratch.marks.has_copy(it.alias)) {
            self.believed.clear_suspect(suspect, routine.centre);
        }
    }

    /// Returns the radius that holds them, unless they are all that there are. It starts from the radius that
    /// held enough bodies last tick, so that it scans few in a crowd.
    fn find_nearest(
        &mut self,
        sources: &ViewSources<'_>,
        visibility: &VisibilityFilter<'_>,
        surroundings: &mut Surroundings,
        found: &mut Ranking,
    ) -> Option<i32> {
        let widest = visibility.range.enter;
        let budget = visibility.rules.bytes_per_tick;
        let quantum = visibility.rules.quantum;
        let lap_entries =
            budget.saturating_sub(NEAR_BODIES * Update::USUAL_BYTES) / BlockEntry::LONG_BYTES;
        let is_throng = self.known.count() > LAP_TICKS * lap_entries.max(NEAR_BODIES);
        let count = if is_throng { NEAR_BODIES_OF_A_THRONG } else { NEAR_BODIES };
        let mut radius = self.near_radius.max(1 + widest / 64).min(widest);
        let quanta = loop {
            // The widest scan must miss no one who may enter.
            let quanta = if radius == widest {
                visibility.rules.quanta_around(radius)
            } else {
                (radius >> quantum.shift) as u16
            };
            surroundings.scan(
                sources.mirror.grid(),
                &visibility.own,
                (radius, quanta),
                visibility.rules,
                found.restart(),
            );
            if found.count() > count || radius == widest {
                break quanta;
            }
            radius = (radius + radius / 2 + 1).min(widest);
        };
        let few = (budget / Update::USUAL_BYTES / 2).clamp(NEAR_BODIES, FEW_BODIES);
        if radius == widest && found.count() <= few {
            self.near_radius = widest;
            return None;
        }
        let farthest = u32::from(quanta).pow(2);
        let radius =
            ((found.choose_nearest(count, farthest) as f32).sqrt() as i32) << quantum.shift;
        self.near_radius = if radius > widest / 4 * 3 { widest } else { radius + radius / 6 };
        Some(radius)
    }
}
