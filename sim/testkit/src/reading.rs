//! What a test can read of the servers' side.

use std::any::Any;
use std::time::Duration;

use worldmesh_base::table::Set;
use worldmesh_bots::{Books, BooksInternals};
use worldmesh_client::{EntityId, Point, SpaceId};
use worldmesh_protocol::fields::{FieldMap, Fields, duplicate};

use crate::Simulation;
use crate::processes::AnyCore;

/// A body as its node has it, with every field.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Seen<K> {
    /// Its entity.
    pub id: EntityId,
    /// The process that holds it.
    pub node: u32,
    /// Its space.
    pub space: SpaceId,
    /// Where it stands.
    pub position: Point,
    /// Its fields.
    pub fields: K,
}

impl Simulation {
    /// The cluster's tick.
    pub fn tick(&mut self) -> u64 {
        self.status().tick.0
    }

    /// Every body of kind `K`, in order of id. If any is between two nodes, the cluster first runs for
    /// the few milliseconds that it takes to arrive. For a script's kind, `K` is any struct with its name
    /// and some of its fields.
    pub fn bodies<K: Fields>(&mut self) -> Vec<Seen<K>> {
        for _ in 0..200 {
            if !self.is_handing_over() {
                break;
            }
            self.run_for(Duration::from_millis(1));
        }
        let kind = self.setup.world.rules.kind_named(K::NAME);
        let seen = self.states().filter(|(_, state, _)| Some(state.kind) == kind);
        let seen = seen.filter_map(|(node, state, fields)| {
            let typed = (fields as &dyn Any).downcast_ref::<K>().map(duplicate);
            let fields = typed.or_else(|| FieldMap::encode(fields).ok()?.decode().ok())?;
            Some(Seen {
                id: state.id,
                node: node.0,
                space: state.pose.space,
                position: state.pose.point,
                fields,
            })
        });
        let mut seen: Vec<_> = seen.collect();
        seen.sort_by_key(|body| body.id);
        seen
    }

    /// That body, if it is in the world and of kind `K`.
    pub fn body<K: Fields>(&mut self, id: EntityId) -> Option<Seen<K>> {
        self.bodies().into_iter().find(|body| body.id == id)
    }

    /// The records and the audit log in the store.
    pub fn books(&mut self) -> Books<'_> {
        Books::of_store(&mut self.store, &self.setup.world.rules)
    }

    /// How many calls of the game's hooks have panicked or given up, and what happened in one of them.
    pub fn hook_failures(&mut self) -> (u64, Option<String>) {
        let guards = self.processes.values_mut().filter_map(|process| process.core.guard());
        guards.fold(self.past_failures.clone(), |(count, first), guard| {
            (count + guard.failures(), first.or(guard.first_failure().map(Into::into)))
        })
    }

    fn is_handing_over(&mut self) -> bool {
        let mut frozen = Set::default();
        for process in self.processes.values_mut() {
            if let AnyCore::Node(node) = &mut process.core {
                frozen.extend(node.role_logic().frozen());
            }
        }
        !frozen.is_empty()
            && self.states().filter(|(_, state, _)| frozen.contains(&state.id)).count()
                < frozen.len()
    }
}
