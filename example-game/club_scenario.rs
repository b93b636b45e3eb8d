//! `sim clubs`: bots found, join and leave clubs and give them gold, and then the store must add up.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use worldmesh::client::{Event, RequestId, Session};
use worldmesh::testing::{
    Action, Audit, Books, BooksError, Bot, LogEntry, Moment, Part, Scenario, Stage, StandIn,
};
use worldmesh::{EntityId, Fields, Point, Random};

use crate::club::{
    ClubCommand, HERALD, Listing, Member, REGISTRY, Registry, RegistryCommand, write_motto,
};

/// A bot acts in one of this many ticks.
const TURN_TICKS: f32 = 10.0;
/// Bots race for a name, and then crowd into its club.
const BOTS_FOR_A_NAME: usize = 4;

/// What the bots have seen on their sockets.
#[derive(Default)]
struct Observations {
    players: Vec<EntityId>,
    clubs: BTreeSet<EntityId>,
    acknowledged_gifts: BTreeSet<RequestId>,
}

#[derive(Default)]
pub struct Clubs(Rc<RefCell<Observations>>);

impl Scenario for Clubs {
    fn name(&self) -> &'static str {
        "clubs"
    }

    fn about(&self) -> &'static str {
        "Bots found, join and leave clubs and give them gold, and then the totals are audited"
    }

    fn cast(&mut self, stage: &Stage) -> Vec<Part> {
        self.0.replace(Observations { players: stage.players.clone(), ..Observations::default() });
        let mut random = Random::seeded(stage.seed);
        let names = stage.players.len().div_ceil(BOTS_FOR_A_NAME) as u64;
        let part = |_| {
            let home = stage.point_on_border(&mut random);
            let random = Random::seeded(random.bits());
            let observations = self.0.clone();
            Part::of(Clubber {
                home,
                goal: home,
                random,
                names,
                listed: Vec::new(),
                gifts: BTreeSet::new(),
                observations,
            })
            .starting_at(home)
        };
        stage.players.iter().map(part).collect()
    }

    fn stand_ins(&mut self) -> Vec<StandIn> {
        let mut random = Random::seeded(0);
        let moody = move |listing, _: &str| {
            if random.chance(0.4) { Err("the herald is out".into()) } else { write_motto(listing) }
        };
        vec![StandIn::new(HERALD, moody)]
    }

    fn audit(&mut self, books: &mut Books<'_>) -> Result<Audit, BooksError> {
        let Observations { players, clubs, acknowledged_gifts } = &*self.0.borrow();
        let mut audit = Audit::default();
        let mut entries = BTreeMap::new();
        let mut members = BTreeSet::new();
        for &club in clubs {
            let log = books.transactions(club)?;
            let logged = log.iter().map(|entry| gold_gained(entry, |id| id == club)).sum::<i64>();
            let stored = books.record(club)?.and_then(|record| record.get("gold"));
            let listed = books.rows(Listing::NAME, club)?.pop().and_then(|row| row.get("gold"));
            if [stored, listed] != [Some(logged); 2] {
                audit.errors.push(format!("club {club} has {stored:?} gold, is listed with {listed:?}, and has got {logged}"));
            }
            for player in books
                .rows(Member::NAME, club)?
                .iter()
                .filter_map(|row| row.get::<EntityId>("player"))
            {
                if !members.insert(player) {
                    audit.errors.push(format!("player {player} is in two clubs"));
                }
            }
            entries.extend(log.into_iter().map(|entry| (entry.request, entry)));
        }
        for entry in entries.values().filter(|entry| gold_gained(entry, |_| true) != 0) {
            audit.errors.push(format!("transaction {} has made or lost gold", entry.sequence));
        }
        for request in acknowledged_gifts.iter().filter(|request| !entries.contains_key(request)) {
            audit.errors.push(format!("request {request} was acknowledged, and is not in the log"));
        }
        audit.transactions = entries.len() as u64;
        members.retain(|member| players.contains(member));
        let counts = [
            ("clubs", clubs.len()),
            ("members", members.len()),
            ("gifts", acknowledged_gifts.len()),
        ];
        audit.counts.extend(counts.map(|(name, count)| (name.into(), count as u64)));
        Ok(audit)
    }
}

/// Purses and clubs both keep theirs in `gold`.
fn gold_gained(entry: &LogEntry, counts: impl Fn(EntityId) -> bool) -> i64 {
    let parties = entry.parties.iter().filter(|party| counts(party.id));
    parties
        .map(|party| {
            party.after.get::<i64>("gold").unwrap_or(0) - party.before.get("gold").unwrap_or(0)
        })
        .sum()
}

struct Clubber {
    home: Point,
    goal: Point,
    random: Random,
    /// How many names there are to choose from.
    names: u64,
    /// The clubs that the registry last listed.
    listed: Vec<EntityId>,
    gifts: BTreeSet<RequestId>,
    observations: Rc<RefCell<Observations>>,
}

impl Clubber {
    /// A request that cannot be sent is a turn lost, and no more.
    fn take_turn(&mut self, session: &mut Session) {
        let registry = EntityId::named_in(Registry::NAME, REGISTRY);
        let own_club = session.all_watched().map(|(club, _)| club).next();
        let other_club = (self.random.bits() as usize)
            .checked_rem(self.listed.len())
            .map(|place| self.listed[place]);
        let _ = match (own_club, other_club) {
            (Some(club), _) if self.random.chance(0.1) => {
                session.request_to(club, &ClubCommand::Leave)
            }
            (Some(club), _) if self.random.chance(0.7) => session
                .request_to(club, &ClubCommand::Give(1 + self.random.bits() % 3))
                .inspect(|&gift| _ = self.gifts.insert(gift)),
            (_, Some(club)) if self.random.chance(0.5) => {
                session.request_to(club, &ClubCommand::Join)
            }
            _ if self.random.chance(0.5) => session.request_to(registry, &RegistryCommand::Browse),
            _ => {
                let word = if self.random.chance(0.5) { "Club" } else { "CLUB" };
                session.request_to(
                    registry,
                    &RegistryCommand::Found(format!("{word} {}", self.random.bits() % self.names)),
                )
            }
        };
    }
}

impl Bot for Clubber {
    fn act(&mut self, moment: &mut Moment<'_>) -> Action {
        if self.random.chance(1.0 / TURN_TICKS) {
            self.take_turn(moment.session);
            self.goal = self.home.shifted(self.random.in_disc() * 10.0);
        }
        moment.walk_to(self.goal).unwrap_or(Action::Rest)
    }

    fn observe(&mut self, event: &Event, _: &Session) {
        let mut observations = self.observations.borrow_mut();
        match event {
            Event::WatchReady(club) => _ = observations.clubs.insert(*club),
            Event::Answered { request, outcome, .. } if self.gifts.remove(request) => {
                observations.acknowledged_gifts.extend(outcome.is_ok().then_some(request))
            }
            Event::Answered { reply: Some(reply), .. } => {
                let listings: Vec<Listing> = reply.decode().unwrap_or_default();
                self.listed = listings.into_iter().map(|listing| listing.club).collect();
            }
            _ => {}
        }
    }
}
