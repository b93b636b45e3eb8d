//! What the lobby's records must say after `sim lobby`.

use std::collections::{BTreeMap, BTreeSet};

use worldmesh::testing::{Audit, Books, BooksError, LogEntry, Values};
use worldmesh::{EntityId, Fields};

use super::Observations;
use crate::arena::{BRAWL, DUEL, TUG};
use crate::lobby::{MatchKind, MatchResult, Member, Participant, Queue, Rating, Verdict};

const SEATS: &str = "lobby_seat";

/// What one player's matches add up to.
#[derive(Default)]
struct Career {
    /// For each: the places in the audit log at which it began and ended for them.
    spans: Vec<(u64, u64)>,
    ended: u64,
    rated: u64,
}

pub(super) fn audit(seen: &Observations, books: &mut Books<'_>) -> Result<Audit, BooksError> {
    let mut audit = Audit::default();
    audit.match_waits = seen.waits.clone();
    audit.counts = seen.counts.iter().map(|(&name, &count)| (name.into(), count)).collect();
    audit.errors = seen.errors.clone();
    audit.errors.extend(seen.stranded.iter().map(|(player, how)| format!("{player} {how}")));

    let mut matches = seen.matches.clone();
    for &player in &seen.players {
        matches.extend(
            books
                .rows(MatchResult::NAME, player)?
                .iter()
                .filter_map(|row| row.get::<EntityId>("id")),
        );
    }
    let mut careers = BTreeMap::new();
    for id in matches {
        let log = books.transactions(id)?;
        audit.transactions += log.len() as u64;
        for (player, span) in spans_in(id, &log) {
            careers.entry(player).or_insert_with(Career::default).spans.push(span);
        }
        add_match(&books.record(id)?.unwrap_or_default(), &mut careers, &mut audit);
    }
    for &player in &seen.players {
        check_career(
            books,
            player,
            careers.remove(&player).unwrap_or_default(),
            &mut audit.errors,
        )?;
    }
    check_seats(seen, books, &mut audit.errors)?;
    Ok(audit)
}

/// The log's order is exact, while two processes may read the time apart.
fn spans_in(id: EntityId, log: &[LogEntry]) -> BTreeMap<EntityId, (u64, u64)> {
    let mut spans = BTreeMap::new();
    for entry in log {
        let Some(party) = entry.parties.iter().find(|party| party.id == id) else { continue };
        for participant in party.after.get::<Vec<Participant>>("players").unwrap_or_default() {
            let (_, end) = spans.entry(participant.player).or_insert((entry.sequence, u64::MAX));
            if participant.has_left {
                *end = entry.sequence.min(*end);
            }
        }
        if party.after.get::<Option<Verdict>>("verdict").flatten().is_some() {
            for (_, end) in spans.values_mut() {
                *end = entry.sequence.min(*end);
            }
        }
    }
    spans
}

fn add_match(played: &Values, careers: &mut BTreeMap<EntityId, Career>, audit: &mut Audit) {
    let verdict = played.get::<Option<Verdict>>("verdict").flatten();
    let has_ranks = matches!(verdict, Some(Verdict::Ranks(_)));
    let mut count = |name: &str| *audit.counts.entry(name.into()).or_default() += 1;
    match played.get("kind") {
        _ if !has_ranks => count("matches_without_result"),
        Some(MatchKind::Authoritative) => count("authoritative_matches"),
        _ => count("relayed_matches"),
    }
    for participant in played.get::<Vec<Participant>>("players").unwrap_or_default() {
        let career = careers.entry(participant.player).or_default();
        career.ended += u64::from(verdict.is_some());
        career.rated += u64::from(
            has_ranks && played.get("is_rated") == Some(true) && !participant.is_backfill,
        );
        if participant.is_backfill {
            count("backfills");
        }
    }
    audit.matches += u64::from(has_ranks);
}

fn check_career(
    books: &mut Books<'_>,
    player: EntityId,
    mut career: Career,
    errors: &mut Vec<String>,
) -> Result<(), BooksError> {
    career.spans.sort_unstable();
    if career.spans.windows(2).any(|pair| pair[1].0 < pair[0].1) {
        errors.push(format!("{player} has been in two matches at once"));
    }
    let recorded: u64 =
        books.record(player)?.and_then(|purse| purse.get("matches_played")).unwrap_or(0);
    let rated: u64 =
        books.rows(Rating::NAME, player)?.iter().filter_map(|row| row.get::<u64>("matches")).sum();
    if (recorded, rated) != (career.ended, career.rated) {
        errors.push(format!(
            "{player} has {recorded} results of {} matches, and {rated} ratings of {}",
            career.ended, career.rated
        ));
    }
    Ok(())
}

fn check_seats(
    seen: &Observations,
    books: &mut Books<'_>,
    errors: &mut Vec<String>,
) -> Result<(), BooksError> {
    let queues = [DUEL, BRAWL, TUG].map(|mode| EntityId::named_in(Queue::NAME, mode));
    let mut all = BTreeSet::new();
    for &holder in seen.rooms.iter().chain(&queues) {
        let record = books.record(holder)?.unwrap_or_default();
        let seated = BTreeSet::from_iter(
            books.rows(SEATS, holder)?.iter().filter_map(|row| row.get::<EntityId>("player")),
        );
        let agrees = match record.get::<Vec<Member>>("members") {
            Some(members) => seated == members.iter().map(|member| member.player).collect(),
            None => seated.len() == record.get::<usize>("waiting").unwrap_or(0),
        };
        if !agrees || !all.is_disjoint(&seated) {
            errors.push(format!("the seats of {holder} are not those of its players alone"));
        }
        all.extend(seated);
    }
    Ok(())
}
