//! Keeps spawners' bodies in the world.
//!
//! A spawner of N bodies is N slots. A slot has an id, and so one object server, which keeps one body
//! in it. No node and no region has any part in that, so no change of layout can double a spawner.

use std::collections::BTreeSet;

use worldmesh_base::id::{EntityId, EntityIdInternals, SpaceId, digest};
use worldmesh_base::serial::SpaceIdInternals;
use worldmesh_base::table::{Set, Table};
use worldmesh_base::time::Tick;
use worldmesh_cluster::edition::EditionStage;
use worldmesh_cluster::layout::LayoutNews;
use worldmesh_cluster::shard::Shard;
use worldmesh_cluster::takeover_report::TakeoverFact;
use worldmesh_game::body_state::{BodyState, Checkpoint};
use worldmesh_game::{FittedSave, Random, RandomInternals, Setup};

use crate::env::Env;
use crate::record::{BodyLocation, BodyRole, Record};

struct SpawnSlot {
    space: SpaceId,
    /// Among those of the space's template.
    spawner: usize,
    has_had_body: bool,
    filling: SlotState,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum SlotState {
    Body(EntityId),
    /// With the tick before its next body's first, if it is to have one.
    Vacant(Option<Tick>),
}

#[derive(Default)]
pub struct Spawners {
    slots: Table<EntityId, SpawnSlot>,
    /// When slots were due, the earliest first. An entry counts only while its slot says the same.
    vacancies: BTreeSet<(Tick, EntityId)>,
}

impl Spawners {
    fn set_due(&mut self, id: EntityId, due: Option<Tick>) {
        if let Some(slot) = self.slots.get_mut(&id) {
            slot.filling = SlotState::Vacant(due);
            self.vacancies.extend(due.map(|due| (due, id)));
        }
    }

    pub fn has(&self, slot: EntityId) -> bool {
        self.slots.contains_key(&slot)
    }

    /// Keeps the slots of the spawners that the next edition has too. New ones come with the next takeover.
    pub fn begin_edition(&mut self, before: &Setup, next: &Setup) {
        let places = Vec::from_iter(next.spawners.iter().map(|spawners| {
            Table::from_iter(spawners.iter().map(|spawner| &spawner.name).zip(0..))
        }));
        self.slots.retain(|_, slot| {
            let template = usize::from(slot.space.template());
            let place = places[template].get(&before.spawners[template][slot.spawner].name);
            place.inspect(|&&place| slot.spawner = place).is_some()
        });
    }

    /// `body` has left the slot, if it was the one to fill it.
    pub fn refill(&mut self, slot: EntityId, body: EntityId, due: Option<Tick>) {
        if self.slots.get(&slot).is_some_and(|slot| slot.filling == SlotState::Body(body)) {
            self.set_due(slot, due);
        }
    }

    /// A takeover has found a body of that slot. One that `is_leaving` may have a successor already.
    pub fn occupy(&mut self, slot: Option<EntityId>, body: EntityId, is_leaving: bool) {
        let is_unclaimed = |slot: &SpawnSlot| slot.filling == SlotState::Vacant(Some(Tick(0)));
        let slot = slot.and_then(|slot| self.slots.get_mut(&slot));
        if let Some(slot) = slot.filter(|slot| !is_leaving || is_unclaimed(slot)) {
            slot.filling = SlotState::Body(body);
            slot.has_had_body = true;
        }
    }

    pub fn give_up(&mut self, has_gone: impl Fn(EntityId) -> bool) -> Vec<TakeoverFact> {
        let vacancy = |(id, slot): (_, SpawnSlot)| match slot.filling {
            SlotState::Vacant(due) => Some(TakeoverFact::Vacancy(id, due)),
            SlotState::Body(_) => None,
        };
        self.slots.extract_if(.., |&id, _| has_gone(id)).filter_map(vacancy).collect()
    }

    /// Each slot in `shards` is due at once, unless `known` says otherwise or a body turns up for it.
    pub fn take_up_slots(
        &mut self,
        env: &mut Env<'_>,
        shards: Vec<Shard>,
        is_untouched: bool,
        known: impl Iterator<Item = (EntityId, Option<Tick>)>,
    ) {
        let shards = Set::from_iter(shards);
        for space in env.cx.layout.spaces() {
            self.stock(env.setup, space, &shards, !is_untouched);
        }
        for (slot, due) in known {
            self.set_due(slot, due);
        }
    }

    pub fn follow_layout(&mut self, env: &Env<'_>, news: &LayoutNews) {
        if !news.closed.is_empty() {
            self.slots.retain(|_, slot| !env.cx.layout.is_closed(slot.space));
        }
        if !news.opened.is_empty() {
            let shards = Set::from_iter(env.served_shards());
            // The store may have bodies of a zone that a patch brings back, and only a takeover finds those.
            let directory = &env.cx.directory;
            let mut settled = shards.clone();
            if let EditionStage::Begun { stale: Some(stale) } = directory.edition.stage {
                settled.retain(|&shard| directory.shards.ownership(shard).term > stale);
            }
            for &space in &news.opened {
                let shards = if space.is_lasting() { &settled } else { &shards };
                self.stock(env.setup, space, shards, false);
            }
        }
    }

    fn stock(&mut self, setup: &Setup, space: SpaceId, shards: &Set<Shard>, has_had_body: bool) {
        let place = [digest(setup.world.space(space).name.as_bytes()), u64::from(space.0 >> 8)];
        for (index, spawner) in setup.spawners[usize::from(space.template())].iter().enumerate() {
            let name = digest(spawner.name.as_bytes());
            let ids = (0..spawner.count)
                .map(|nth| EntityId::derived(place.into_iter().chain([name, nth.into()])));
            for id in ids.filter(|&id| shards.contains(&Shard::of(id))) {
                let filling = SlotState::Vacant(None);
                self.slots.insert(id, SpawnSlot { space, spawner: index, has_had_body, filling });
                self.set_due(id, Some(Tick(0)));
            }
        }
    }

    /// The slot's body has despawned in `tick`. Returns whether the slot is now spent for good.
    pub fn vacate(&mut self, setup: &Setup, id: EntityId, body: EntityId, tick: Tick) -> bool {
        let Some(slot) = self.slots.get(&id) else { return false };
        let spawner = &setup.spawners[usize::from(slot.space.template())][slot.spawner];
        let is_spent = spawner.respawn.is_none() && slot.space.is_lasting();
        let due =
            spawner.respawn.map(|delay| tick + (setup.world.rate().ticks_in(delay).max(2) - 1));
        self.refill(id, body, due);
        is_spent
    }

    /// The record of a new body for the next slot that is due, if one is.
    pub fn fill_next_vacancy(&mut self, setup: &Setup, now: Tick) -> Option<Record> {
        while let Some(&(due, slot)) = self.vacancies.first().filter(|&&(due, _)| due <= now) {
            self.vacancies.pop_first();
            let is_current = self
                .slots
                .get(&slot)
                .is_some_and(|slot| slot.filling == SlotState::Vacant(Some(due)));
            if is_current && let Some(record) = self.body_for(setup, slot, now) {
                self.slots[&slot].filling = SlotState::Body(record.id);
                return Some(record);
            }
        }
        None
    }

    fn body_for(&mut self, setup: &Setup, slot_id: EntityId, now: Tick) -> Option<Record> {
        let slot = self.slots.get_mut(&slot_id)?;
        let world = &setup.world;
        let spawner = &setup.spawners[usize::from(slot.space.template())][slot.spawner];
        let kind = world.rules.kind_named(spawner.fields.name())?;
        // An id lasts for one life. Each later one is in the slot's shard, so that the two stay together.
        let may_have_lived =
            std::mem::replace(&mut slot.has_had_body, true) || world.kind(kind).is_durable;
        let mut later_ids = (0..).map(|salt| EntityId::derived([slot_id.0, now.0, salt]));
        let id = if may_have_lived {
            later_ids.find(|&id| Shard::of(id) == Shard::of(slot_id))?
        } else {
            slot_id
        };

        let mut random = Random::seeded(id.0).with_key(setup.random_key);
        let pose = spawner.first_pose(world, slot.space, &mut random);
        let state =
            BodyState { random, spawn_slot: Some(slot_id), ..BodyState::new(id, kind, pose, now) };
        let content = FittedSave::encode(spawner.fields.fields(), setup.stamp)
            .inspect_err(|error| tracing::error!(spawner = spawner.name, %error, "cannot spawn"))
            .ok()?;
        let record = Record::new(
            id,
            kind,
            BodyRole::of(kind, &setup.world),
            BodyLocation::Unplaced { not: None },
        );
        Some(Record {
            checkpoint: Some(Checkpoint { state: state.into(), content }),
            spawn_slot: Some(slot_id),
            ..record
        })
    }
}
