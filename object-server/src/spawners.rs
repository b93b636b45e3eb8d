//! Puts into the world what no node spawns: the durable bodies in the store, and spawners' bodies.
//!
//! A spawner of N bodies is N posts. A post has an id, and so one object server, which keeps one body
//! in it. No node and no region has any part in that, so no change of layout can double a spawner.

use std::collections::BTreeSet;

use worldmesh_shared::body::{BodyState, Checkpoint};
use worldmesh_shared::directory::Directory;
use worldmesh_shared::fields::FieldMap;
use worldmesh_shared::game::{Game, Random};
use worldmesh_shared::id::{EntityId, SpaceId, digest};
use worldmesh_shared::member::Context;
use worldmesh_shared::movement::Pose;
use worldmesh_shared::shard::Shard;
use worldmesh_shared::table::{Set, Table};
use worldmesh_shared::time::{Tick, Time};
use worldmesh_store::{Holdings, Request, StoreError};

use crate::persist::RETRY_DELAY;
use crate::record::{Custody, Nature, Record};
use crate::server::ObjectServer;

struct Post {
    space: SpaceId,
    /// Among those of the space's template.
    spawner: usize,
    has_had_body: bool,
}

#[derive(Default)]
pub struct Spawners {
    /// The shards that the store has been asked about, and those for which it has answered.
    asked: Set<Shard>,
    taken_over: Set<Shard>,
    not_before: Time,
    posts: Table<EntityId, Post>,
    /// The vacant posts, each behind the tick before its next body's first.
    vacancies: BTreeSet<(Tick, EntityId)>,
}

impl Spawners {
    pub fn refill(&mut self, post: EntityId, at: Tick) {
        self.vacancies.insert((at, post));
    }
}

impl<G: Game> ObjectServer<G> {
    pub(crate) fn take_over_shards(&mut self, cx: &Context) {
        if !cx.directory.is_open || self.stopping || cx.now < self.spawners.not_before {
            return;
        }
        let own = (0..=u8::MAX)
            .zip(cx.directory.shards.0.iter())
            .filter(|(_, tenure)| tenure.owner == Some(cx.id));
        let new: Vec<_> = own
            .map(|(shard, _)| Shard(shard))
            .filter(|&shard| self.spawners.asked.insert(shard))
            .collect();
        self.requests.extend((!new.is_empty()).then_some(Request::TakeOver(new)));
    }

    pub(crate) fn note_holdings(
        &mut self,
        cx: &mut Context,
        shards: Vec<Shard>,
        holdings: Result<Holdings, StoreError>,
    ) {
        let Holdings { bodies, spent_posts, addressees } = match holdings {
            Ok(_) if self.stopping => return,
            Ok(holdings) => holdings,
            Err(error) => {
                tracing::error!(%error, "cannot read the store; will retry");
                self.spawners.asked.retain(|shard| !shards.contains(shard));
                self.spawners.not_before = cx.now + RETRY_DELAY;
                return;
            }
        };
        let taken: Set<_> = bodies.iter().filter_map(|body| body.post).chain(spent_posts).collect();
        for saved in bodies {
            let id = saved.id;
            match self.record_from(saved, Nature::Durable) {
                Ok(record) => _ = self.records.entry(id).or_insert(record),
                Err(problem) => tracing::error!(entity = %id, "{problem}"),
            }
            self.place(cx, id);
        }
        let shards = Set::from_iter(shards);
        cx.directory.spaces.iter().for_each(|&space| self.stock(space, &shards, &taken));
        self.spawners.taken_over.extend(shards);
        addressees.into_iter().for_each(|id| self.note_record_mail(id));
    }

    pub(crate) fn follow_spaces(&mut self, cx: &Context, before: &Directory) {
        if before.spaces != cx.directory.spaces {
            self.spawners.posts.retain(|_, post| !cx.directory.is_closed(post.space));
            let opened = cx
                .directory
                .spaces
                .iter()
                .filter(|space| before.spaces.binary_search(space).is_err());
            let shards = self.spawners.taken_over.clone();
            opened.for_each(|&space| self.stock(space, &shards, &Set::default()));
        }
    }

    /// Takes up the space's posts in `shards`, and has those filled that are not `taken`.
    fn stock(&mut self, space: SpaceId, shards: &Set<Shard>, taken: &Set<EntityId>) {
        let place =
            [digest(self.setup.world.space(space).name.as_bytes()), u64::from(space.0 >> 8)];
        for (index, spawner) in
            self.setup.spawners[usize::from(space.template())].iter().enumerate()
        {
            let name = digest(spawner.name.as_bytes());
            let ids = (0..spawner.count)
                .map(|nth| EntityId::derived(place.into_iter().chain([name, nth.into()])));
            for id in ids.filter(|&id| shards.contains(&Shard::of(id))) {
                let has_had_body = taken.contains(&id);
                self.spawners.posts.insert(id, Post { space, spawner: index, has_had_body });
                self.spawners.vacancies.extend((!has_had_body).then_some((Tick(0), id)));
            }
        }
    }

    /// The post's body has despawned in `tick`. Returns whether the post is now spent for good.
    pub(crate) fn vacate(&mut self, id: EntityId, tick: Tick) -> bool {
        let Some(post) = self.spawners.posts.get(&id) else { return false };
        let spawner = &self.setup.spawners[usize::from(post.space.template())][post.spawner];
        let is_spent = spawner.respawn.is_none() && post.space.is_lasting();
        if let Some(delay) = spawner.respawn {
            self.spawners.refill(id, tick + (self.setup.world.rate().ticks_in(delay).max(2) - 1));
        }
        is_spent
    }

    pub(crate) fn fill_vacancies(&mut self, cx: &mut Context) {
        let now = self.tick_at(cx);
        while let Some(&(_, post)) =
            self.spawners.vacancies.first().filter(|&&(at, _)| at <= now && !self.stopping)
        {
            self.spawners.vacancies.pop_first();
            if let Some(record) = self.body_for(post, now) {
                let id = record.id;
                self.records.entry(id).or_insert(record);
                self.place(cx, id);
            }
        }
    }

    fn body_for(&mut self, post_id: EntityId, now: Tick) -> Option<Record> {
        let (post, world) = (self.spawners.posts.get_mut(&post_id)?, &self.setup.world);
        let spawner = &self.setup.spawners[usize::from(post.space.template())][post.spawner];
        let kind = world.rules.kind_named(spawner.fields.name())?;
        // An id lasts for one life. Each later one is in the post's shard, so that the two stay together.
        let may_have_lived =
            std::mem::replace(&mut post.has_had_body, true) || world.kind(kind).is_durable;
        let mut later_ids = (0..).map(|salt| EntityId::derived([post_id.0, now.0, salt]));
        let id = if may_have_lived {
            later_ids.find(|&id| Shard::of(id) == Shard::of(post_id))?
        } else {
            post_id
        };

        let mut random = Random::seeded(id.0);
        let point = world
            .space(post.space)
            .bounds
            .clamp(spawner.position.shifted(random.in_disc() * spawner.radius));
        let state = BodyState {
            random,
            ..BodyState::new(id, kind, Pose { space: post.space, ..Pose::at(point) }, now)
        };
        let fields = FieldMap::encode(spawner.fields.fields());
        let fields = fields
            .inspect_err(|error| tracing::error!(spawner = spawner.name, %error, "cannot spawn"))
            .ok()?;
        let record = Record::new(id, kind, self.nature_of(kind), Custody::Unplaced { not: None });
        Some(Record {
            checkpoint: Some(Checkpoint { state: state.into(), fields }),
            post: Some(post_id),
            ..record
        })
    }
}
