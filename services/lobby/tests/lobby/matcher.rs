//! The matcher alone.

use std::collections::BTreeSet;

use worldmesh::{EntityId, Random};
use worldmesh_lobby::matcher::*;
use worldmesh_lobby::{MatchKind, Mode};

fn mode(teams: u8, size: u8) -> Mode {
    Mode::new("test", MatchKind::Authoritative, teams, size)
}

/// Each has its rating, and the roles of its players.
fn tickets<'a>(all: impl IntoIterator<Item = (i32, &'a [u8])>) -> Vec<Ticket> {
    let ticket = |(number, (rating, roles)): (u64, (i32, &[u8]))| {
        let members = (0..)
            .zip(roles)
            .map(|(place, &roles)| Applicant { player: EntityId(number * 100 + place), roles });
        Ticket {
            since_ms: number,
            rating,
            regions: 1,
            members: members.collect(),
            ..Ticket::default()
        }
    };
    (1..).zip(all).map(ticket).collect()
}

fn matches(mode: &Mode, tickets: &[Ticket], now_ms: u64) -> Vec<(u8, Vec<Vec<usize>>)> {
    let proposals = find_matches(&Round { mode, now_ms, tickets, openings: &[] });
    let teams = |proposal| match proposal {
        Proposal::Match { region, teams } => (region, teams),
        Proposal::Backfill { .. } => panic!("there is no opening"),
    };
    proposals.into_iter().map(teams).collect()
}

#[test]
fn the_oldest_ticket_takes_the_nearest_within_its_own_range() {
    let all = tickets([2000, 1500, 1500, 1600].map(|rating| (rating, &[1][..])));
    assert_eq!(matches(&mode(2, 1), &all, 11_000), [(0, vec![vec![1], vec![2]])]);
    assert_eq!(
        matches(&mode(2, 1), &all, 12_001),
        [(0, vec![vec![0], vec![3]]), (0, vec![vec![1], vec![2]])]
    );
}

#[test]
fn teams_are_balanced() {
    let all = tickets([1500, 1510, 1520, 1560, 1570, 1580].map(|rating| (rating, &[1][..])));
    let (_, teams) = matches(&mode(2, 3), &all, 0).remove(0);
    let total = |team: &[usize]| team.iter().map(|&ticket| all[ticket].rating).sum::<i32>();
    assert_eq!(total(&teams[0]).abs_diff(total(&teams[1])), 20);
}

#[test]
fn what_a_match_lacks_is_found_behind_thousands_of_what_it_has() {
    let threes = std::iter::repeat_n((1500, &[1, 1, 1][..]), 5000);
    let all = tickets(threes.chain([(1590, &[1, 1][..]); 2]));
    let (_, teams) = matches(&mode(2, 5), &all, 0).remove(0);
    assert_eq!(BTreeSet::from_iter(teams.concat()), BTreeSet::from([0, 1, 5000, 5001]));
}

/// By trying every team for every ticket.
fn can_fill(mode: &Mode, lineups: &[(Lineup, usize)], rest: &[Ticket]) -> bool {
    let Some((ticket, rest)) = rest.split_first() else {
        return lineups.iter().all(|&(_, size)| size == usize::from(mode.team_size));
    };
    let joins = |team: usize| {
        let mut lineups = lineups.to_vec();
        lineups[team].1 += ticket.members.len();
        lineups[team].0.add(&ticket.members) && can_fill(mode, &lineups, rest)
    };
    (0..lineups.len()).any(joins) || can_fill(mode, lineups, rest)
}

/// By trying every role for every player.
fn roles_fit(places: [u8; 8], players: &[Applicant]) -> bool {
    let Some((first, rest)) = players.split_first() else { return true };
    (0..8).any(|role| {
        let mut left = places;
        left[role] = left[role].saturating_sub(1);
        first.roles & 1 << role != 0 && places[role] > 0 && roles_fit(left, rest)
    })
}

fn random_tickets(random: &mut Random, count: u64, spread: u64) -> Vec<Ticket> {
    let roles = Vec::from_iter((0..count).map(|_| {
        let size = [1, 1, 1, 2, 2, 3, 4][random.bits() as usize % 7];
        Vec::from_iter((0..size).map(|_| [1, 2, 4, 4, 4, 5, 6, 7][random.bits() as usize % 8]))
    }));
    tickets(roles.iter().map(|roles| ((random.bits() % spread) as i32, &roles[..])))
}

#[test]
fn a_small_queue_has_a_match_whenever_one_can_be_made() {
    let mode = mode(2, 4).role("tank", 1).role("healer", 1).role("other", 2);
    let mut possible = 0;
    for seed in 0..1000 {
        let all = random_tickets(&mut Random::seeded(seed), 4 + seed % 5, 100);
        let is_possible = can_fill(&mode, &vec![(Lineup::new(mode.places()), 0); 2], &all);
        assert_eq!(!matches(&mode, &all, 0).is_empty(), is_possible, "seed {seed}");
        possible += u32::from(is_possible);
    }
    assert!((200..800).contains(&possible), "{possible}");
}

#[test]
fn every_match_keeps_every_rule() {
    let mode = mode(3, 4).role("tank", 1).role("healer", 1).role("other", 2);
    for seed in 0..40 {
        let random = &mut Random::seeded(seed);
        let mut all = random_tickets(random, 300, 600);
        for ticket in &mut all {
            ticket.regions = 1 + (random.bits() % 7) as u32;
            ticket.avoids = (0..5).map(|_| EntityId(random.bits() % 300 * 100)).collect();
        }
        let found = matches(&mode, &all, 2000);
        assert!(found.len() > 10, "seed {seed}");
        let mut used = BTreeSet::new();
        for (region, teams) in found {
            let tickets = Vec::from_iter(
                teams
                    .concat()
                    .into_iter()
                    .inspect(|&it| assert!(used.insert(it)))
                    .map(|it| &all[it]),
            );
            let is_centre = |one: &&Ticket| {
                tickets.iter().all(|it| {
                    it.rating.abs_diff(one.rating) <= mode.range_after(2000 - one.since_ms)
                })
            };
            assert!(teams.len() == 3 && tickets.iter().any(is_centre));
            for (place, ticket) in tickets.iter().enumerate() {
                assert!(
                    ticket.regions & 1 << region != 0
                        && tickets[..place].iter().all(|other| !ticket.clashes_with(other))
                );
            }
            for team in teams {
                let players =
                    Vec::from_iter(team.iter().flat_map(|&ticket| all[ticket].members.clone()));
                assert!(players.len() == 4 && roles_fit(mode.places(), &players));
            }
        }
    }
}
