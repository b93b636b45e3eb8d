//! A draining gateway asks its clients to move to another, a few in each tick, so that their handshakes do not
//! all come at once.

use std::time::Duration;

use worldmesh_base::role::Role;
use worldmesh_cluster::member::Context;
use worldmesh_protocol::Note;

use crate::player::Player;

/// A client that has not gone this long after it was asked is closed, and can still resume.
pub const PATIENCE: Duration = Duration::from_secs(5);
/// Each tick it asks so many, or this share of all if that is more.
const LEAST_AT_ONCE: usize = 4;
const TURNS: usize = 50;

pub fn ask_some_to_move<'a>(
    cx: &Context,
    all: usize,
    players: impl Iterator<Item = &'a mut Player>,
) {
    if cx.directory.working(Role::Gateway).any(|peer| peer.id == cx.id) {
        return;
    }
    let playing = players.filter(|player| player.body.is_some() || player.plays_without_body());
    let staying = playing.filter(|player| player.asked_to_move.is_none());
    for player in staying.take(LEAST_AT_ONCE.max(all / TURNS)) {
        player.asked_to_move = Some(cx.now);
        player.tell(Note::Move);
    }
}
