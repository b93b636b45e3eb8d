//! Matches that a player hosts: who that is, and how the others reach them.

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use worldmesh::{Abort, EntityId, Outcome, Transaction};

use super::{Match, match_of};
use crate::lobby::{LobbyGame, MatchKind, Notice, Reply, Turn};
use crate::social::support::{check_text, conflict, forbidden, not_found};

const MAX_SIGNAL_BYTES: usize = 950;

/// A TURN server, in the form that WebRTC takes. Its credentials last until the match's time limit.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct IceServer {
    /// Where it is.
    pub urls: Vec<String>,
    /// When they end, in seconds since 1970, and whose they are.
    pub username: String,
    /// The password.
    pub credential: String,
}

impl Turn {
    fn credentials(&self, player: EntityId, until_ms: u64) -> IceServer {
        let username = format!("{}:{player}", until_ms.div_ceil(1000));
        let key = hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, self.secret.as_bytes());
        let credential = STANDARD.encode(hmac::sign(&key, username.as_bytes()));
        IceServer { urls: self.urls.clone(), username, credential }
    }
}

impl Match {
    /// The host and the successor keep their places while they are there. Otherwise the first to have joined come first.
    pub(super) fn choose_host(&mut self, is_online: impl Fn(EntityId) -> bool) {
        if self.kind != MatchKind::Hosted {
            return;
        }
        let in_turn = self
            .host
            .into_iter()
            .chain(self.successor)
            .chain(self.players.iter().map(|it| it.player));
        let mut in_turn = Vec::from_iter(in_turn.filter(|&player| self.has_playing(player)));
        in_turn.sort_by_key(|&player| !is_online(player));
        self.host = in_turn.first().copied();
        self.successor = in_turn.into_iter().find(|&player| Some(player) != self.host);
    }
}

fn hosted_match<'a, G: LobbyGame>(
    transaction: &'a mut Transaction<'_, G>,
    player: EntityId,
) -> Result<&'a mut Match, Abort> {
    let (_, played) = match_of(transaction, player)?;
    if played.kind == MatchKind::Hosted {
        Ok(played)
    } else {
        Err(conflict("no player hosts this match"))
    }
}

fn check_playing(played: &Match, player: EntityId) -> Outcome {
    if played.has_playing(player) { Ok(()) } else { Err(not_found("they are not in the match")) }
}

/// It writes nothing, so no address in it reaches the store.
pub fn signal<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    from: EntityId,
    to: EntityId,
    text: String,
) -> Outcome {
    check_text(&text, MAX_SIGNAL_BYTES, "a signal")?;
    check_playing(hosted_match(transaction, from)?, to)?;
    Ok(transaction.notify(to, Notice::Signal { from, text })?)
}

pub fn give_ice_servers<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
) -> Outcome {
    let until_ms = hosted_match(transaction, player)?.ends_ms;
    let turn = G::lobby_settings(transaction.config()).turn;
    let servers = turn.iter().map(|turn| turn.credentials(player, until_ms)).collect();
    Ok(transaction.reply(Reply::IceServers(servers))?)
}

pub fn fall_back<G: LobbyGame>(transaction: &mut Transaction<'_, G>, player: EntityId) -> Outcome {
    hosted_match(transaction, player)?.relay.is_open = true;
    Ok(())
}

pub fn pass_host<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    next: EntityId,
) -> Outcome {
    let played = hosted_match(transaction, player)?;
    if played.host != Some(player) {
        return Err(forbidden("only the host can do that"));
    }
    check_playing(played, next)?;
    played.host = Some(next);
    played.choose_host(|_| true);
    Ok(())
}
