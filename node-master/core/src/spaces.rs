//! Which spaces are open: seats players in them, opens instances and copies, and closes the empty.
//!
//! A seat counts from when it is given until an object server reports it taken, and from then on the
//! object server counts the player. So a rush between two reports overfills nothing, and no space
//! closes under a party that is on its way in.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use worldmesh_base::id::SpaceId;
use worldmesh_base::serial::{Serial, SpaceIdInternals};
use worldmesh_base::time::Time;
use worldmesh_cluster::layout::SpaceLayout;
use worldmesh_cluster::report::PlayerCount;
use worldmesh_game::space::{MAX_OPEN_SPACES, SpaceRequest};
use worldmesh_game::world::World;
use worldmesh_map::DoorSetting;

/// Seats that have not been taken by then are free again.
const SEAT_LIFETIME: Duration = Duration::from_secs(10);

#[derive(Default)]
struct OpenSpace {
    key: Option<u64>,
    parameters: Vec<u8>,
    doors: Vec<DoorSetting>,
    players: u32,
    seats: u32,
    seats_until: Time,
    /// A party without a player may carry some, who take no seats.
    unseated_until: Time,
    empty_since: Option<Time>,
}

pub struct Spaces {
    open: BTreeMap<SpaceId, OpenSpace>,
    /// The open ones again, by template and then by key. The copies of a zone have no key.
    by_key: BTreeSet<(u8, Option<u64>, SpaceId)>,
    lasting: usize,
    last: Serial,
}

impl Spaces {
    pub fn new(world: &World, last: Serial) -> Self {
        let mut spaces = Self { open: BTreeMap::new(), by_key: BTreeSet::new(), lasting: 0, last };
        spaces.open_zones(world);
        spaces
    }

    /// Those that are not open yet.
    pub fn open_zones(&mut self, world: &World) {
        for (&template, space) in &world.catalog.spaces {
            let id = SpaceId(template.into());
            if !space.is_instanced && !self.open.contains_key(&id) {
                self.add(id, OpenSpace::default());
                self.lasting += 1;
            }
        }
    }

    fn add(&mut self, id: SpaceId, open: OpenSpace) {
        self.by_key.insert((id.template(), open.key, id));
        self.open.insert(id, open);
    }

    /// The latest instance or copy to have opened.
    pub fn last(&self) -> Serial {
        self.last
    }

    /// Adds what the space has besides its regions.
    pub fn complete(&self, id: SpaceId, layout: SpaceLayout) -> SpaceLayout {
        let Some(OpenSpace { key, parameters, doors, .. }) = self.open.get(&id) else {
            return layout;
        };
        SpaceLayout { key: *key, parameters: parameters.clone(), doors: doors.clone(), ..layout }
    }

    /// Returns whether that is news.
    pub fn set_door(&mut self, id: SpaceId, setting: DoorSetting) -> bool {
        self.open.get_mut(&id).is_some_and(|open| setting.add_to(&mut open.doors))
    }

    /// Takes up one of another master's. That may have given out seats, so it stays open until those have run out.
    pub fn inherit(&mut self, now: Time, id: SpaceId, layout: &SpaceLayout) {
        let SpaceLayout { key, parameters, doors, .. } = layout.clone();
        self.add(
            id,
            OpenSpace {
                key,
                parameters,
                doors,
                unseated_until: now + SEAT_LIFETIME,
                ..OpenSpace::default()
            },
        );
    }

    /// In order of id.
    pub fn ids(&self) -> Vec<SpaceId> {
        self.open.keys().copied().collect()
    }

    pub fn players(&self) -> impl Iterator<Item = (SpaceId, u32)> {
        self.open.iter().map(|(&id, open)| (id, open.players))
    }

    /// An instance that is open under that key goes on with the template that it began with. Any other gets the latest, once that
    /// edition `has_begun`. `None` if a patch has removed the space.
    pub fn follow_editions(
        &self,
        mut wish: SpaceRequest,
        world: &World,
        has_begun: bool,
    ) -> Option<SpaceRequest> {
        let SpaceRequest::Template { template, key, .. } = &mut wish else { return Some(wish) };
        let name = &world.catalog.spaces.get(template)?.name;
        let is_open = |template: u8| {
            let mut alike = self
                .by_key
                .range((template, *key, SpaceId(0))..=(template, *key, SpaceId(u32::MAX)));
            key.is_some() && alike.next().is_some()
        };
        let mut alike = world.catalog.spaces.iter().filter(|(_, space)| space.name == *name);
        match alike.find(|&(&template, _)| is_open(template)) {
            Some((&open, _)) => *template = open,
            None if has_begun => *template = world.template_named(name)?,
            None => {}
        }
        Some(wish)
    }

    /// Returns the space, and whether it has just opened.
    pub fn seat(
        &mut self,
        now: Time,
        wish: SpaceRequest,
        players_in: &[SpaceId],
        world: &World,
    ) -> Option<(SpaceId, bool)> {
        let has_room = |id, open: &OpenSpace| {
            let newcomers = players_in.iter().filter(|&&space| space != id).count() as u32;
            world
                .space(id)
                .capacity
                .is_none_or(|room| open.players + open.seats + newcomers <= room)
        };
        let (id, is_new) = match wish {
            SpaceRequest::Exactly(id) => {
                // A zone's capacity only spreads newcomers. It does not part friends.
                let may_enter = has_room(id, self.open.get(&id)?) || !world.space(id).is_instanced;
                (may_enter.then_some(id)?, false)
            }
            SpaceRequest::Template { template, key, parameters } => {
                let main = SpaceId(template.into());
                let is_instanced = world.space(main).is_instanced;
                let key = key.filter(|_| is_instanced);
                let mut alike = self
                    .by_key
                    .range((template, key, SpaceId(0))..=(template, key, SpaceId(u32::MAX)))
                    .map(|(.., id)| (id, &self.open[id]));
                let found = if is_instanced {
                    alike.next().filter(|_| key.is_some())
                } else {
                    alike.find(|&(&id, open)| has_room(id, open))
                };
                match found {
                    Some((&id, open)) => (has_room(id, open).then_some(id)?, false),
                    None if world
                        .space(main)
                        .capacity
                        .is_none_or(|room| players_in.len() as u32 <= room) =>
                    {
                        (
                            self.open_one(
                                template,
                                key,
                                if is_instanced { parameters } else { Vec::new() },
                            )?,
                            true,
                        )
                    }
                    None => return None,
                }
            }
        };
        let open = self.open.get_mut(&id)?;
        open.seats += players_in.len() as u32;
        open.seats_until = now + SEAT_LIFETIME;
        open.empty_since = None;
        open.unseated_until =
            if players_in.is_empty() { now + SEAT_LIFETIME } else { open.unseated_until };
        Some((id, is_new))
    }

    fn open_one(&mut self, template: u8, key: Option<u64>, parameters: Vec<u8>) -> Option<SpaceId> {
        if self.open.len() - self.lasting >= MAX_OPEN_SPACES {
            return None;
        }
        loop {
            self.last = self.last.next();
            let id = SpaceId::new(template, self.last);
            if !self.open.contains_key(&id) {
                self.add(id, OpenSpace { key, parameters, ..OpenSpace::default() });
                return Some(id);
            }
        }
    }

    /// `newest` has just come, and is among `all`: the last report of every object server.
    pub fn count<'a>(
        &mut self,
        newest: &[PlayerCount],
        all: impl Iterator<Item = &'a PlayerCount>,
    ) {
        for open in self.open.values_mut() {
            open.players = 0;
        }
        for attendance in all {
            self.open.entry(attendance.space).and_modify(|open| open.players += attendance.players);
        }
        for attendance in newest {
            self.open
                .entry(attendance.space)
                .and_modify(|open| open.seats = open.seats.saturating_sub(attendance.seated));
        }
    }

    /// Returns those that it has closed.
    pub fn close_empty(&mut self, now: Time, world: &World) -> Vec<SpaceId> {
        let is_due = |&id: &SpaceId, open: &mut OpenSpace| {
            open.seats = if now < open.seats_until { open.seats } else { 0 };
            open.empty_since = (open.players + open.seats == 0 && now >= open.unseated_until)
                .then(|| open.empty_since.unwrap_or(now));
            !id.is_lasting()
                && open.empty_since.is_some_and(|since| now - since >= world.space(id).closes_after)
        };
        let mut closed = Vec::new();
        for (id, open) in self.open.extract_if(.., is_due) {
            self.by_key.remove(&(id.template(), open.key, id));
            closed.push(id);
        }
        closed
    }
}
