//! Keeps spawners' bodies in the world.
//!
//! A spawner of N bodies is N posts. A post has an id, and so one object server, which keeps one body
//! in it. No node and no region has any part in that, so no change of layout can double a spawner.

use std::collections::BTreeSet;

use worldmesh_base::id::{EntityId, EntityIdInternals, SpaceId, digest};
use worldmesh_base::serial::SpaceIdInternals;
use worldmesh_base::table::{Set, Table};
use worldmesh_base::time::Tick;
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::shard::Shard;
use worldmesh_cluster::testimony::Statement;
use worldmesh_game::body_state::{BodyState, Checkpoint};
use worldmesh_game::{Random, RandomInternals};
use worldmesh_map::movement::Pose;
use worldmesh_protocol::fields::FieldMap;

use crate::record::{Custody, Record};
use crate::server::ObjectServer;

struct Post {
    space: SpaceId,
    /// Among those of the space's template.
    spawner: usize,
    has_had_body: bool,
    filling: Filling,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Filling {
    Body(EntityId),
    /// With the tick before its next body's first, if it is to have one.
    Vacant(Option<Tick>),
}

#[derive(Default)]
pub struct Spawners {
    posts: Table<EntityId, Post>,
    /// When posts were due, the earliest first. An entry counts only while its post says the same.
    vacancies: BTreeSet<(Tick, EntityId)>,
}

impl Spawners {
    fn set_due(&mut self, id: EntityId, due: Option<Tick>) {
        if let Some(post) = self.posts.get_mut(&id) {
            post.filling = Filling::Vacant(due);
            self.vacancies.extend(due.map(|due| (due, id)));
        }
    }

    /// `body` has left the post, if it was the one to fill it.
    pub fn refill(&mut self, post: EntityId, body: EntityId, due: Option<Tick>) {
        if self.posts.get(&post).is_some_and(|post| post.filling == Filling::Body(body)) {
            self.set_due(post, due);
        }
    }

    /// A takeover has found a body of that post. One that `is_leaving` may have a successor already.
    pub fn occupy(&mut self, post: Option<EntityId>, body: EntityId, is_leaving: bool) {
        let is_unclaimed = |post: &Post| post.filling == Filling::Vacant(Some(Tick(0)));
        let post = post.and_then(|post| self.posts.get_mut(&post));
        if let Some(post) = post.filter(|post| !is_leaving || is_unclaimed(post)) {
            (post.filling, post.has_had_body) = (Filling::Body(body), true);
        }
    }

    pub fn give_up(&mut self, has_gone: impl Fn(EntityId) -> bool) -> Vec<Statement> {
        let vacancy = |(id, post): (_, Post)| match post.filling {
            Filling::Vacant(due) => Some(Statement::Vacancy(id, due)),
            Filling::Body(_) => None,
        };
        self.posts.extract_if(.., |&id, _| has_gone(id)).filter_map(vacancy).collect()
    }
}

impl ObjectServer {
    /// Each post in `shards` is due at once, unless `known` says otherwise or a body turns up for it.
    pub(crate) fn take_up_posts(
        &mut self,
        cx: &Context,
        shards: Vec<Shard>,
        is_untouched: bool,
        known: impl Iterator<Item = (EntityId, Option<Tick>)>,
    ) {
        let shards = Set::from_iter(shards);
        cx.directory.spaces.iter().for_each(|&space| self.stock(space, &shards, !is_untouched));
        known.for_each(|(post, due)| self.spawners.set_due(post, due));
    }

    pub(crate) fn follow_spaces(&mut self, cx: &Context, before: &Directory) {
        if before.spaces != cx.directory.spaces {
            self.spawners.posts.retain(|_, post| !cx.directory.is_closed(post.space));
            let opened = cx
                .directory
                .spaces
                .iter()
                .filter(|space| before.spaces.binary_search(space).is_err());
            let shards = Set::from_iter(self.served_shards(cx));
            opened.for_each(|&space| self.stock(space, &shards, false));
        }
    }

    fn stock(&mut self, space: SpaceId, shards: &Set<Shard>, has_had_body: bool) {
        let place =
            [digest(self.setup.world.space(space).name.as_bytes()), u64::from(space.0 >> 8)];
        for (index, spawner) in
            self.setup.spawners[usize::from(space.template())].iter().enumerate()
        {
            let name = digest(spawner.name.as_bytes());
            let ids = (0..spawner.count)
                .map(|nth| EntityId::derived(place.into_iter().chain([name, nth.into()])));
            for id in ids.filter(|&id| shards.contains(&Shard::of(id))) {
                let filling = Filling::Vacant(None);
                self.spawners
                    .posts
                    .insert(id, Post { space, spawner: index, has_had_body, filling });
                self.spawners.set_due(id, Some(Tick(0)));
            }
        }
    }

    /// The post's body has despawned in `tick`. Returns whether the post is now spent for good.
    pub(crate) fn vacate(&mut self, id: EntityId, body: EntityId, tick: Tick) -> bool {
        let Some(post) = self.spawners.posts.get(&id) else { return false };
        let spawner = &self.setup.spawners[usize::from(post.space.template())][post.spawner];
        let is_spent = spawner.respawn.is_none() && post.space.is_lasting();
        let due = spawner
            .respawn
            .map(|delay| tick + (self.setup.world.rate().ticks_in(delay).max(2) - 1));
        self.spawners.refill(id, body, due);
        is_spent
    }

    pub(crate) fn fill_vacancies(&mut self, cx: &mut Context) {
        let now = self.tick_at(cx);
        while let Some(&(due, post)) =
            self.spawners.vacancies.first().filter(|&&(at, _)| at <= now && !self.stopping)
        {
            self.spawners.vacancies.pop_first();
            if self
                .spawners
                .posts
                .get(&post)
                .is_some_and(|post| post.filling == Filling::Vacant(Some(due)))
                && let Some(record) = self.body_for(post, now)
            {
                let id = record.id;
                self.spawners.posts[&post].filling = Filling::Body(id);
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

        let mut random = Random::seeded(id.0).with_key(self.setup.random_key);
        let point = spawner.birthplace(world, post.space, &mut random);
        let state = BodyState {
            random,
            post: Some(post_id),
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
