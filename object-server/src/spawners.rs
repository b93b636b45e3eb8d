//! Keeps spawners' bodies in the world.
//!
//! A spawner of N bodies is N posts. A post has an id, and so one object server, which keeps one body
//! in it. No node and no region has any part in that, so no change of layout can double a spawner.

use std::collections::BTreeSet;

use worldmesh_base::id::{EntityId, EntityIdInternals, SpaceId, digest};
use worldmesh_base::serial::SpaceIdInternals;
use worldmesh_base::table::{Set, Table};
use worldmesh_base::time::Tick;
use worldmesh_cluster::layout::LayoutNews;
use worldmesh_cluster::shard::Shard;
use worldmesh_cluster::testimony::Statement;
use worldmesh_game::body_state::{BodyState, Checkpoint};
use worldmesh_game::{Random, RandomInternals, Setup};
use worldmesh_map::movement::Pose;
use worldmesh_protocol::fields::FieldMap;

use crate::env::Env;
use crate::record::{Custody, Nature, Record};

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

    /// Each post in `shards` is due at once, unless `known` says otherwise or a body turns up for it.
    pub fn take_up_posts(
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
        known.for_each(|(post, due)| self.set_due(post, due));
    }

    pub fn follow_layout(&mut self, env: &Env<'_>, news: &LayoutNews) {
        if !news.closed.is_empty() {
            self.posts.retain(|_, post| !env.cx.layout.is_closed(post.space));
        }
        if !news.opened.is_empty() {
            let shards = Set::from_iter(env.served_shards());
            for &space in &news.opened {
                self.stock(env.setup, space, &shards, false);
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
                let filling = Filling::Vacant(None);
                self.posts.insert(id, Post { space, spawner: index, has_had_body, filling });
                self.set_due(id, Some(Tick(0)));
            }
        }
    }

    /// The post's body has despawned in `tick`. Returns whether the post is now spent for good.
    pub fn vacate(&mut self, setup: &Setup, id: EntityId, body: EntityId, tick: Tick) -> bool {
        let Some(post) = self.posts.get(&id) else { return false };
        let spawner = &setup.spawners[usize::from(post.space.template())][post.spawner];
        let is_spent = spawner.respawn.is_none() && post.space.is_lasting();
        let due =
            spawner.respawn.map(|delay| tick + (setup.world.rate().ticks_in(delay).max(2) - 1));
        self.refill(id, body, due);
        is_spent
    }

    /// The record of a new body for the next post that is due, if one is.
    pub fn fill_next_vacancy(&mut self, setup: &Setup, now: Tick) -> Option<Record> {
        while let Some(&(due, post)) = self.vacancies.first().filter(|&&(due, _)| due <= now) {
            self.vacancies.pop_first();
            let is_current = self
                .posts
                .get(&post)
                .is_some_and(|post| post.filling == Filling::Vacant(Some(due)));
            if is_current && let Some(record) = self.body_for(setup, post, now) {
                self.posts[&post].filling = Filling::Body(record.id);
                return Some(record);
            }
        }
        None
    }

    fn body_for(&mut self, setup: &Setup, post_id: EntityId, now: Tick) -> Option<Record> {
        let (post, world) = (self.posts.get_mut(&post_id)?, &setup.world);
        let spawner = &setup.spawners[usize::from(post.space.template())][post.spawner];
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

        let mut random = Random::seeded(id.0).with_key(setup.random_key);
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
        let record =
            Record::new(id, kind, Nature::of(kind, &setup.world), Custody::Unplaced { not: None });
        Some(Record {
            checkpoint: Some(Checkpoint { state: state.into(), fields }),
            post: Some(post_id),
            ..record
        })
    }
}
