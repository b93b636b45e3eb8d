//! The relays that this gateway's clients follow. It subscribes once to each, and keeps the newest frames.
//!
//! Each client reads at its own pace, and one that is further behind is served from the store. So a slow client holds up
//! no other, and costs no more memory.

use std::collections::VecDeque;
use std::time::Duration;

use worldmesh_base::id::{ClientId, EntityId};
use worldmesh_base::table::Table;
use worldmesh_base::time::Time;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::ToObjectServer;
use worldmesh_cluster::relay::{RelayNews, ToRelay};
use worldmesh_protocol::relay::{
    Contribution, EncodedFrame, MAX_FOLLOWED, RelayNote, RelayRequest,
};
use worldmesh_protocol::{Note, Refusal};

use crate::pending_notes::PendingNotes;

const RECENT_FRAMES: usize = 128;
/// Small notes fill what a tick has left of the budget.
const NOTE_BYTES: usize = 100;
/// What a client sends before its watch of the record has begun, as just after a resume.
const MAX_HELD: usize = 128;
const READ_PATIENCE: Duration = Duration::from_secs(1);
/// However often a client starts again, the store is asked no more often for it.
const READ_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Relays {
    subscribed: Table<EntityId, Subscription>,
    followers: Table<ClientId, Follower>,
}

#[derive(Default)]
struct Subscription {
    cursors: usize,
    /// Empty until the owner has answered.
    recent: FrameRun,
    end: Option<RelayNote>,
}

/// Consecutive frames.
#[derive(Default)]
struct FrameRun {
    first: u32,
    frames: VecDeque<EncodedFrame>,
}

impl FrameRun {
    fn end(&self) -> u32 {
        self.first + self.frames.len() as u32
    }

    fn get(&self, number: u32) -> Option<&EncodedFrame> {
        self.frames.get(number.checked_sub(self.first)? as usize)
    }
}

#[derive(Default)]
struct Follower {
    cursors: Table<EntityId, Cursor>,
    next_read: Time,
}

/// Where one client is in one relay.
#[derive(Default)]
struct Cursor {
    next: u32,
    /// Only a watcher of the record is served, and counts for the subscription.
    is_served: bool,
    held: Vec<Contribution>,
    fetched: FrameRun,
    awaits_read_until: Time,
    has_been_told_end: bool,
}

fn tell_owner(cx: &mut Context, record: EntityId, message: ToRelay) {
    cx.send_to_owner(record, ToObjectServer::Relay(record, message));
}

impl Relays {
    pub fn handle_request(
        &mut self,
        cx: &mut Context,
        (client, player): (ClientId, EntityId),
        record: EntityId,
        request: RelayRequest,
    ) -> Result<(), Refusal> {
        let cursors = &mut self.followers.entry(client).or_default().cursors;
        let is_full = cursors.len() == MAX_FOLLOWED;
        match (request, cursors.get_mut(&record)) {
            (RelayRequest::Follow(next), Some(cursor)) => {
                cursor.next = next;
                cursor.has_been_told_end = false;
            }
            (RelayRequest::Follow(_), None) if is_full => {
                let why = format!("a client follows at most {MAX_FOLLOWED} relays");
                return Err(Refusal::new(Refusal::TOO_MANY, why));
            }
            (RelayRequest::Follow(next), None) => {
                cursors.insert(record, Cursor { next, ..Cursor::default() });
            }
            (RelayRequest::Unfollow, _) => {
                if cursors.swap_remove(&record).is_some_and(|cursor| cursor.is_served) {
                    leave(&mut self.subscribed, cx, record);
                }
            }
            (RelayRequest::Send(contribution), Some(cursor)) if cursor.is_served => {
                tell_owner(cx, record, ToRelay::Send { client, player, contribution })
            }
            (RelayRequest::Send(contribution), Some(cursor)) if cursor.held.len() < MAX_HELD => {
                cursor.held.push(contribution)
            }
            (RelayRequest::Send(_), _) => {
                let why = "only a watcher who follows the relay can send to it";
                return Err(Refusal::new("forbidden", why));
            }
        }
        Ok(())
    }

    pub fn forget_client(&mut self, cx: &mut Context, client: ClientId) {
        for (record, cursor) in self.followers.swap_remove(&client).unwrap_or_default().cursors {
            if cursor.is_served {
                leave(&mut self.subscribed, cx, record);
            }
        }
    }

    /// A new owner knows nothing of its relays' subscribers.
    pub fn subscribe_again(
        &self,
        cx: &mut Context,
        has_moved: impl Fn(&Context, EntityId) -> bool,
    ) {
        for &record in self.subscribed.keys() {
            if has_moved(cx, record) {
                tell_owner(cx, record, ToRelay::Subscribe);
            }
        }
    }

    pub fn note_news(&mut self, record: EntityId, news: RelayNews) {
        let Some(Subscription { recent, end, .. }) = self.subscribed.get_mut(&record) else {
            return;
        };
        match news {
            RelayNews::Frames { first, frames } => {
                if first != recent.end() {
                    *recent = FrameRun { first, frames: VecDeque::new() };
                }
                recent.frames.extend(frames);
                let surplus = recent.frames.len().saturating_sub(RECENT_FRAMES);
                recent.frames.drain(..surplus);
                recent.first += surplus as u32;
                *end = None;
            }
            RelayNews::Stored { client, first, frames } => {
                let follower = self.followers.get_mut(&client);
                if let Some(cursor) = follower.and_then(|it| it.cursors.get_mut(&record))
                    && !frames.is_empty()
                {
                    cursor.fetched = FrameRun { first, frames: frames.into() };
                    cursor.awaits_read_until = Time(0);
                }
            }
            RelayNews::Ended(count) => *end = Some(RelayNote::Ended(count)),
            RelayNews::Expired => *end = Some(RelayNote::Expired),
        }
    }

    /// Those for whom [`Self::tell`] is to be called in each tick.
    pub fn clients(&self) -> Vec<ClientId> {
        let following = self.followers.iter().filter(|(_, follower)| !follower.cursors.is_empty());
        following.map(|(&client, _)| client).collect()
    }

    /// Gives the client as many of its next frames as `notes` has room for.
    pub fn tell(
        &mut self,
        cx: &mut Context,
        (client, player): (ClientId, EntityId),
        is_watcher: impl Fn(EntityId) -> bool,
        notes: &mut PendingNotes,
    ) {
        let Follower { cursors, next_read } = &mut self.followers[&client];
        // They take turns at going first, so that a replay starves no match.
        cursors.move_index(0, cursors.len() - 1);
        for (&record, cursor) in cursors {
            match (std::mem::replace(&mut cursor.is_served, is_watcher(record)), cursor.is_served) {
                (false, true) => join(&mut self.subscribed, cx, record),
                (true, false) => leave(&mut self.subscribed, cx, record),
                _ => {}
            }
            if !cursor.is_served {
                continue;
            }
            for contribution in cursor.held.drain(..) {
                tell_owner(cx, record, ToRelay::Send { client, player, contribution });
            }
            let subscription = &self.subscribed[&record];
            while notes.has_room_for_frames()
                && let Some(note) = cursor.next_note(subscription)
            {
                notes.add_frames(Note::Relay(record, note));
            }
            if cursor.needs_store(subscription)
                && cx.now >= cursor.awaits_read_until.max(*next_read)
            {
                cursor.awaits_read_until = cx.now + READ_PATIENCE;
                *next_read = cx.now + READ_INTERVAL;
                tell_owner(cx, record, ToRelay::Read { client, first: cursor.next });
            }
        }
    }

    pub fn check_invariants(&self) {
        let cursors = self.followers.values().flat_map(|follower| follower.cursors.values());
        assert_eq!(
            cursors.filter(|cursor| cursor.is_served).count(),
            self.subscribed.values().map(|subscription| subscription.cursors).sum::<usize>(),
            "each cursor that is served has its subscription"
        );
    }
}

fn join(subscribed: &mut Table<EntityId, Subscription>, cx: &mut Context, record: EntityId) {
    let subscription = subscribed.entry(record).or_default();
    subscription.cursors += 1;
    if subscription.cursors == 1 {
        tell_owner(cx, record, ToRelay::Subscribe);
    }
}

fn leave(subscribed: &mut Table<EntityId, Subscription>, cx: &mut Context, record: EntityId) {
    subscribed[&record].cursors -= 1;
    if subscribed[&record].cursors == 0 {
        subscribed.swap_remove(&record);
        tell_owner(cx, record, ToRelay::Unsubscribe);
    }
}

impl Cursor {
    fn next_note(&mut self, Subscription { recent, end, .. }: &Subscription) -> Option<RelayNote> {
        let first = self.next;
        let mut frames = Vec::new();
        let mut bytes = 0;
        while bytes < NOTE_BYTES
            && let Some(frame) = recent.get(self.next).or(self.fetched.get(self.next))
        {
            bytes += 1 + frame.0.len();
            frames.push(frame.clone());
            self.next += 1;
        }
        if !frames.is_empty() {
            return Some(RelayNote::Frames(first, frames));
        }
        self.fetched = FrameRun::default();
        let is_at_end =
            |end: &&RelayNote| !matches!(end, RelayNote::Ended(count) if first < *count);
        let end = end.as_ref().filter(is_at_end).filter(|_| !self.has_been_told_end)?;
        self.has_been_told_end = true;
        Some(end.clone())
    }

    fn needs_store(&self, Subscription { recent, end, .. }: &Subscription) -> bool {
        self.next < recent.first
            && self.fetched.get(self.next).is_none()
            && *end != Some(RelayNote::Expired)
    }
}
