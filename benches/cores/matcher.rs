//! One round of the lobby's matcher, over tickets with parties, roles, regions, blocks and waits of every length.

use worldmesh::{EntityId, Random};
use worldmesh_lobby::matcher::{Applicant, Lineup, Proposal, Round, Ticket, find_matches};
use worldmesh_lobby::{MatchKind, Mode};

use crate::{median, timed};

const NOW_MS: u64 = 60_000;
const ROUNDS: usize = 9;

pub fn run() {
    let fives = Mode::new("5 against 5, with roles", MatchKind::Authoritative, 2, 5);
    for mode in [
        fives.role("tank", 1).role("healer", 1).role("other", 3),
        Mode::new("duels", MatchKind::Authoritative, 2, 1),
        Mode::new("25 squads of 4", MatchKind::Authoritative, 25, 4),
    ] {
        let queues = [10_000, 100_000].map(|count| tickets(&mode, count));
        let rounds = queues.each_ref().map(|tickets| Round {
            mode: &mode,
            now_ms: NOW_MS,
            tickets,
            openings: &[],
        });
        let times =
            Vec::from_iter((0..ROUNDS).map(|_| rounds.map(|round| timed(|| find_matches(&round)))));
        let [small, large] = [0, 1].map(|place| median(times.iter().map(|pair| pair[place])));
        let matched = find_matches(&rounds[1]).into_iter().map(|proposal| match proposal {
            Proposal::Match { teams, .. } => teams.concat().len(),
            Proposal::Backfill { .. } => 1,
        });
        println!(
            "matcher: {}: 10,000 tickets {small:.1?}, 100,000 {large:.1?} ({:.1} times), of which {} are matched",
            mode.name,
            large.div_duration_f32(small),
            matched.sum::<usize>()
        );
    }
}

fn tickets(mode: &Mode, count: u64) -> Vec<Ticket> {
    let mut random = Random::seeded(count);
    let mut tickets = Vec::new();
    while (tickets.len() as u64) < count {
        let number = tickets.len() as u64;
        let size =
            if random.chance(0.3) { 1 + random.bits() % u64::from(mode.team_size) } else { 1 };
        let members = Vec::from_iter((0..size).map(|place| {
            // Tanks and healers are scarce.
            let roles = [1, 2, 5, 6, 7, 4, 4, 4, 4, 4, 4, 4][random.bits() as usize % 12];
            Applicant {
                player: EntityId(number * 8 + place + 1),
                roles: if mode.roles.is_empty() { 1 } else { roles },
            }
        }));
        if Lineup::new(mode.places()).add(&members) {
            tickets.push(Ticket {
                since_ms: number * NOW_MS / count,
                rating: (0..4).map(|_| random.between(125.0, 625.0)).sum::<f32>() as i32,
                regions: 1 << (random.bits() % 6)
                    | u32::from(random.chance(0.3)) << (random.bits() % 6),
                members,
                avoids: Vec::from_iter(
                    random.chance(0.05).then(|| EntityId(random.bits() % count * 8 + 1)),
                ),
                ..Ticket::default()
            });
        }
    }
    tickets
}
