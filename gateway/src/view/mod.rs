//! What one client is known to have received, and the choice of what to send it next.
//!
//! Each tick its own news and the nearest bodies go first. Cursors then go on from where they stopped:
//! some walk through the cells to find bodies that should enter, and one laps the bodies already in
//! view. So a tick costs about what its budget holds however large the crowd, and no body starves.
//!
//! An update counts as received until the client's receipts, or their absence, say otherwise.

mod bodies;
mod jobs;
mod lap;
mod looking;
mod mover_lap;
mod nearest;
mod newcomers;
mod prefetching;
mod ranking;
mod routine;
mod search;
mod sending;
mod surroundings;

use std::collections::VecDeque;
use std::ops::Range;

use worldmesh_aoi::{Mirror, Slot};
use worldmesh_base::geometry::Point;
use worldmesh_base::id::{ClientId, EntityId};
use worldmesh_base::time::Tick;
use worldmesh_cluster::message::OwnBody;
use worldmesh_game::world::World;
use worldmesh_protocol::{Alias, BlockEntry, OwnState, Receipts};
use worldmesh_view_state::believed_positions::BelievedPositions;
use worldmesh_view_state::encoded::EncodedBodies;
use worldmesh_view_state::known::KnownBodies;
use worldmesh_view_state::movers::Movers;
use worldmesh_view_state::sent_log::SentLog;

use crate::budget::Budget;
use crate::builder::OutputBuilder;
use crate::gateway::Effect;
use crate::pending_notes::PendingNotes;
use crate::player::Player;
use crate::sent_chunks::SentChunks;
use crate::tick_events::TickEvents;
use crate::tick_lag::TickLag;
use crate::visibility::{VisibilityFilter, VisibilityRules};
pub use jobs::{JobOutput, VIEWS_FOR_A_JOB};
use looking::{FEW_BODIES, LookScratch, Nearest};
use nearest::{Coverage, NearBody};
use routine::Routine;
use search::Cursor;
pub use surroundings::neighbour_order;

/// Bodies that enter leave enough of the budget for a lap to take about this long.
const LAP_TICKS: usize = 30;

/// A stream message costs a packet of its own. A view that is too full to update at every tick gathers
/// the comings and goings of its distant bodies for this many.
const GATHER_TICKS: u64 = 4;

#[derive(Default)]
pub struct View {
    /// Each slot here is pinned in the mirror.
    known: KnownBodies,
    movers: Movers,
    /// Whether the lap has lately met hardly any others, so that `known` need not be prefetched.
    has_mostly_movers: bool,
    believed: BelievedPositions,
    sent_log: SentLog,
    budget: Budget,
    sent_chunks: SentChunks,
    near: Vec<NearBody>,
    near_radius: i32,
    /// Those whose leave or whose fields wait for the next stream message.
    gathered: Vec<Alias>,
    gathers_until: u64,
    has_more_to_enter: bool,
    /// For players alone, and for all.
    spiral_cursors: [Cursor; 2],
    rectangle_cursor: Cursor,
    lap_cursor: usize,
    /// What [`KnownBodies::alias_bound`] was when the distant bodies last had their turn.
    lapped_bound: usize,
    /// Where the mirror has the player's own body, once the view has come across it.
    own_slot: Option<Slot>,
    own_teleports: u8,
    /// The aliases from before the player's last jump that have yet to be looked at.
    unswept: Range<usize>,
    /// The radius that the client was last told of.
    radius: Option<i32>,
    /// What is left of changes that were too large for one tick.
    unsent: VecDeque<u8>,
    /// How many stream messages have overflowed in a row.
    overflows: u8,
}

/// What the views of one tick are filled from.
pub struct ViewSources<'a> {
    pub visibility_rules: &'a VisibilityRules,
    pub mirror: &'a Mirror,
    pub encoded: &'a EncodedBodies,
    pub sounds: TickEvents,
    pub tick_lag: TickLag,
    pub tick: Tick,
}

/// One view being filled in one tick.
struct ViewFill<'a> {
    visibility: VisibilityFilter<'a>,
    routine: Routine,
    mirror: &'a Mirror,
    encoded: &'a EncodedBodies,
    pinned: &'a mut Vec<Slot>,
    unpinned: &'a mut Vec<Slot>,
    /// The mirror may hold what a subscription that was given up has yet to remove, and lack what a
    /// new one has yet to add. So no body enters, and none leaves for merely being absent.
    is_cold: bool,
    is_gathering: bool,
    tick: Tick,
    builder: &'a mut OutputBuilder,
}

/// What came of considering one body.
#[derive(PartialEq, Eq)]
enum Outcome {
    Idle,
    Sent,
    NoRoom,
}

impl ViewSources<'_> {
    /// It rises by one each tick and differs between players, so that they take turns at what is done only now and then.
    fn beat(&self, player: EntityId) -> u64 {
        self.tick.0 + player.0
    }

    fn look(&self, player: &mut Player, scratch: &mut LookScratch, nearest: &mut Nearest) {
        let own = player.body.as_ref().expect("a viewer has a body");
        let view = &mut player.view;
        view.own_slot.take_if(|&mut slot| self.encoded.id_at(slot) != player.entity);
        if std::mem::replace(&mut view.own_teleports, own.pose.teleports) != own.pose.teleports {
            view.spiral_cursors = <_>::default();
            view.unswept = 0..view.known.alias_bound();
            view.forget_reaches();
        }
        let visibility =
            self.visibility_rules.filter_for(player.entity, own, view.radius, &player.rectangles);
        let routine = Routine::new(&visibility, own, self.tick);
        view.look_around(self, (&visibility, routine), scratch, nearest);
    }

    fn fill(
        &self,
        (client, player): (ClientId, &mut Player),
        is_cold: bool,
        (builder, nearest): (&mut OutputBuilder, &mut Nearest),
        JobOutput { pinned, unpinned, .. }: &mut JobOutput,
    ) {
        let Self { visibility_rules, mirror, encoded, sounds, tick_lag, tick } = self;
        let own = player.body.as_ref().expect("a viewer has a body");
        let view = &mut player.view;
        let news = &mut player.news;
        let visibility =
            visibility_rules.filter_for(player.entity, own, view.radius, &player.rectangles);
        view.sent_log.write_off_overdue(*tick, &mut view.known);
        builder.snapshot.begin(*tick, Some(&own_state(own)), player.has_input_log);
        let fragment = view.begin_tick(builder, *tick, visibility_rules);
        if view.radius != own.view_radius && builder.open_changes() {
            view.radius = own.view_radius;
        }
        sounds.play_to(&visibility, news);
        let mut fill = ViewFill {
            routine: nearest.routine,
            visibility,
            mirror,
            encoded,
            pinned,
            unpinned,
            is_cold,
            is_gathering: false,
            tick: *tick,
            builder,
        };

        // An overflow ends a tick's changes. While they keep coming, the phases take turns at it.
        let turn = view.overflows % 4;
        fill.builder.may_overflow = turn == 0;
        fill.builder.reserve(fill.builder.bytes_left() / 2);
        news.send_personal(fill.builder, fill.tick);
        fill.builder.reserve(fill.builder.bytes_left() * 2 / 3);
        view.sent_chunks.send(&own.pose, visibility_rules, fill.builder);
        fill.builder.may_overflow = turn <= 1;
        fill.builder.reserve(fill.builder.bytes_left() / 3);
        let coverage = view.send_nearest(&mut fill, nearest);
        fill.builder.may_overflow = false;
        view.sweep_after_jump(&mut fill);
        fill.builder.reserve(fill.builder.bytes_left() * 2 / 3);
        news.send_lines(fill.builder, fill.tick);
        fill.builder.reserve(fill.builder.bytes_left() * 2 / 3);
        news.send_nearby_events(fill.builder, fill.tick);

        if coverage != Coverage::Part && view.known.count() <= FEW_BODIES
            || !tick_lag.thins(*tick, player.entity)
        {
            fill.builder.may_overflow = turn <= 2;
            view.send_distant(&mut fill, news, coverage, self.beat(player.entity));
        }
        // A large record comes sooner with what the view has left of the budget.
        builder.may_overflow = false;
        builder.reserve(0);
        news.send_paced(builder, *tick);
        view.finish_tick(builder, (*tick, own.pose.point), fragment, client);
    }

    /// For the sessions that have no body, and so no view.
    pub fn send_news_alone(
        &self,
        sessions: Vec<(ClientId, &mut Player)>,
    ) -> Vec<(ClientId, Effect)> {
        let mut output = OutputBuilder::default();
        let builder = &mut output;
        for (client, Player { view, news, .. }) in sessions {
            view.sent_log.write_off_overdue(self.tick, &mut view.known);
            builder.snapshot.begin(self.tick, None, false);
            let fragment = view.begin_tick(builder, self.tick, self.visibility_rules);
            builder.reserve(builder.bytes_left() / 3);
            news.send_personal(builder, self.tick);
            builder.reserve(0);
            news.send_lines(builder, self.tick);
            news.send_paced(builder, self.tick);
            let place = (self.tick, Point::default());
            view.finish_tick(builder, place, fragment, client);
        }
        output.outbox.into_effects()
    }
}

fn own_state(body: &OwnBody) -> OwnState {
    let OwnBody { tick, pose, incarnation, gait, inputs, backlog, .. } = *body;
    OwnState { tick, pose, restores: incarnation.0 as u8, gait, inputs, backlog }
}

impl View {
    /// Returns whether the client must forget its maps.
    pub fn begin_edition(&mut self, before: &World, next: &World) -> bool {
        self.forget_reaches();
        self.sent_chunks.forget_if(|space| next.has_other_ground(before, space))
    }

    fn forget_reaches(&mut self) {
        self.known.forget_reaches();
        self.forget_movers();
        self.near.iter_mut().for_each(NearBody::forget_reach);
    }

    fn forget_movers(&mut self) {
        self.movers = Movers::default();
        self.has_mostly_movers = false;
    }

    pub fn note_receipts(&mut self, receipts: &Receipts) {
        self.sent_log.note_receipts(receipts, &mut self.known);
    }

    fn check_movers(&self) {
        for (alias, mover) in self.movers.all() {
            assert!(!self.may_send_all(), "a mover has no history for short entries");
            let known = self.known.get(alias).expect("a mover is in view");
            assert_eq!((known.slot, known.summary().stamp), (mover.slot, mover.stamp));
            assert!(known.is_always_due(), "a mover is due when it stops");
        }
    }

    pub fn close(self, mirror: &mut Mirror) {
        for slot in self.known.slots() {
            mirror.unpin(slot);
        }
    }

    fn send_distant(
        &mut self,
        fill: &mut ViewFill<'_>,
        news: &mut PendingNotes,
        coverage: Coverage,
        beat: u64,
    ) {
        if cfg!(debug_assertions) {
            self.check_movers();
        }
        let has_seen_all = coverage != Coverage::Part;
        let bytes_for_all = self.known.count() * BlockEntry::LONG_BYTES;
        let is_crowded =
            bytes_for_all > 2 * fill.visibility.rules.bytes_per_tick && !self.has_more_to_enter;
        fill.is_gathering = is_crowded && beat < self.gathers_until;
        // Bodies that enter put off the lap's end, so it must gain on them too.
        let bound = self.known.alias_bound();
        let growth = bound.saturating_sub(std::mem::replace(&mut self.lapped_bound, bound));
        let bytes_for_lap = bytes_for_all / LAP_TICKS + growth * BlockEntry::LONG_BYTES;
        fill.builder.reserve(bytes_for_lap.min(fill.builder.bytes_left() * 3 / 4));
        if !fill.is_gathering {
            self.gathers_until = (beat + 1).next_multiple_of(GATHER_TICKS);
            self.has_more_to_enter = self.send_gathered(fill) == Outcome::NoRoom
                || self.search(fill, has_seen_all) == Outcome::NoRoom;
        }
        fill.builder.reserve(0);
        if coverage != Coverage::Whole {
            self.lap_distant(fill);
        }
        fill.builder.may_overflow = true;
        news.send_lines(fill.builder, fill.tick);
        news.send_nearby_events(fill.builder, fill.tick);
        if self.has_more_to_enter {
            self.search(fill, has_seen_all);
        }
    }

    /// Takes the bodies that the player has jumped away from out of the view. A lap through a new crowd could take seconds to
    /// reach them, and a player who came back by then would find them where they no longer are.
    fn sweep_after_jump(&mut self, fill: &mut ViewFill<'_>) {
        fill.builder.reserve(fill.builder.bytes_left() / 2);
        while !self.unswept.is_empty() && fill.builder.takes_changes() {
            let alias = Alias(self.unswept.start as u16);
            let is_gone =
                self.known.get_mut(alias).is_some_and(|known| fill.frame(known.slot).is_err());
            if is_gone && self.refresh(fill, alias) != Outcome::Sent {
                return;
            }
            self.unswept.start += 1;
        }
    }

    fn send_gathered(&mut self, fill: &mut ViewFill<'_>) -> Outcome {
        while let Some(alias) = self.gathered.pop() {
            if self.refresh(fill, alias) == Outcome::NoRoom {
                self.gathered.push(alias);
                return Outcome::NoRoom;
            }
        }
        Outcome::Idle
    }
}
