//! The rectangles that a client watches besides its surroundings, within the limit that the game has set.

use worldmesh_aoi::CellRange;
use worldmesh_base::geometry::{Rect, units};
use worldmesh_base::id::SpaceId;
use worldmesh_base::table::Table;
use worldmesh_base::time::Tick;
use worldmesh_cluster::message::OwnBody;
use worldmesh_game::body_state::RectangleLimit;
use worldmesh_game::world::World;
use worldmesh_protocol::Refusal;
use worldmesh_protocol::{CloseReason, MAX_RECTANGLES, Note, Subject};

use crate::connection::Closure;
use crate::pending_notes::PendingNotes;
use crate::subscriptions::Subscriptions;

/// In all of one client's rectangles, whatever the game allows.
const MAX_CELLS: i64 = 32_768;
/// A client's changes are taken up at most this often, since each may touch that many cells.
const REST_TICKS: u64 = 4;

#[derive(Default)]
pub struct WatchedRectangles {
    /// By the client's number for each.
    wanted: Table<u8, Rect>,
    is_changed: bool,
    not_before: Tick,
    /// What `granted` was worked out under.
    terms: (SpaceId, RectangleLimit),
    pub granted: Vec<(Rect, CellRange)>,
}

impl WatchedRectangles {
    pub fn ask(&mut self, number: u8, rect: Option<Rect>) -> Result<(), Closure> {
        if number >= MAX_RECTANGLES {
            return Err(Closure::new(
                CloseReason::Malformed,
                format!("rectangles are numbered below {MAX_RECTANGLES}"),
            ));
        }
        match rect {
            Some(rect) => self.wanted.insert(number, rect),
            None => self.wanted.shift_remove(&number),
        };
        self.is_changed = true;
        Ok(())
    }

    pub fn cells(&self) -> impl Iterator<Item = CellRange> + Clone {
        self.granted.iter().map(|&(_, cells)| cells)
    }

    /// Grants what the limit allows, and refuses the rest. Returns whether that may be news.
    pub fn follow(
        &mut self,
        tick: Tick,
        body: &OwnBody,
        subscriptions: &mut Subscriptions,
        news: &mut PendingNotes,
        world: &World,
    ) -> bool {
        let terms @ (space, limit) = (body.pose.space, body.rectangles);
        let has_new_terms =
            std::mem::replace(&mut self.terms, terms) != terms && !self.granted.is_empty();
        if !(has_new_terms || self.is_changed && tick >= self.not_before) {
            return false;
        }
        self.is_changed = false;
        self.not_before = tick + REST_TICKS;
        let before = std::mem::take(&mut self.granted);
        let mut total = 0;
        self.wanted.retain(|&number, rect| {
            let granted = grant(*rect, space, limit, (self.granted.len(), &mut total), world);
            granted
                .map(|granted| self.granted.push(granted))
                .map_err(|why| {
                    news.add(Note::Refused(
                        Subject::Rectangle(number),
                        Refusal::new(Refusal::REFUSED, why),
                    ))
                })
                .is_ok()
        });
        for index in 0..before.len().max(self.granted.len()) {
            let [from, to] =
                [&before, &self.granted].map(|granted| granted.get(index).map(|&(_, cells)| cells));
            if from != to {
                subscriptions.shift(from, to);
            }
        }
        true
    }
}

fn grant(
    rect: Rect,
    space: SpaceId,
    limit: RectangleLimit,
    (count, total): (usize, &mut i64),
    world: &World,
) -> Result<(Rect, CellRange), String> {
    let side = |low: i32, high: i32| i64::from(high) - i64::from(low);
    if count >= limit.count.into() {
        return Err(format!("the game allows this player {} rectangles", limit.count));
    }
    if side(rect.min.x, rect.max.x).max(side(rect.min.y, rect.max.y)) > limit.side.into() {
        return Err(format!("the game allows sides of up to {} units", units(limit.side)));
    }
    let rect = rect
        .overlap(world.space(space).bounds)
        .ok_or("it is empty, or outside the player's space")?;
    let cells = world.cell_size.cells_in(space, rect.grown(world.view.leave - world.view.enter));
    let count = (side(cells.min[0], cells.max[0]) + 1) * (side(cells.min[1], cells.max[1]) + 1);
    if *total + count > MAX_CELLS {
        return Err(format!(
            "a client's rectangles may cover {MAX_CELLS} cells of {} units",
            units(world.cell_size.side())
        ));
    }
    *total += count;
    Ok((rect, cells))
}
