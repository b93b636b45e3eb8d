//! Keeps what each client sees to the players near it, by a visibility scope as the library's docs advise for
//! distance. The library is told only when a player enters or leaves.

use bevy::ecs::entity::EntityHashSet;
use bevy::prelude::*;
use bevy_replicon::prelude::*;
use bevy_replicon::server::visibility::client_visibility::ClientVisibility;
use bevy_replicon::server::visibility::filters_mask::FilterBit;
use bevy_replicon::server::visibility::registry::FilterRegistry;
use bevy_replicon::shared::replication::registry::ReplicationRegistry;

use crate::WORLD_SIDE;
use crate::server::Body;

const VIEW_RADIUS: f32 = 75.0;
/// As in Worldmesh, a player leaves a view a tenth further out than it enters.
const LEAVE_RADIUS: f32 = VIEW_RADIUS * 1.1;
const CELLS_ACROSS: usize = (WORLD_SIDE / VIEW_RADIUS) as usize + 1;

type Cell = Vec<(Entity, Vec2)>;

#[derive(Component, Default)]
pub struct InView(pub EntityHashSet);

#[derive(Resource)]
pub struct RangeBit(FilterBit);

impl FromWorld for RangeBit {
    fn from_world(world: &mut World) -> Self {
        Self(world.resource_scope(|world, mut filters: Mut<FilterRegistry>| {
            world.resource_scope(|world, mut registry: Mut<ReplicationRegistry>| {
                filters.register_scope::<Entity>(world, &mut registry, ScopeLifetime::WhileVisible)
            })
        }))
    }
}

/// The library shows everything until it is told otherwise.
pub fn hide_newcomers(
    bit: Res<RangeBit>,
    newcomers: Query<Entity, Added<Body>>,
    mut players: Query<(Entity, &mut ClientVisibility), With<Body>>,
) {
    for newcomer in &newcomers {
        let others =
            Vec::from_iter(players.iter().map(|(other, _)| other).filter(|&it| it != newcomer));
        for other in others {
            if let Ok([(_, mut own), (_, mut theirs)]) = players.get_many_mut([newcomer, other]) {
                own.set(other, bit.0, false);
                theirs.set(newcomer, bit.0, false);
            }
        }
    }
}

pub fn update(
    bit: Res<RangeBit>,
    bodies: Query<(Entity, &Body)>,
    mut watchers: Query<(Entity, &Body, &mut InView, &mut ClientVisibility)>,
    mut cells: Local<[[Cell; CELLS_ACROSS]; CELLS_ACROSS]>,
) {
    let line = |coordinate: f32| (coordinate / VIEW_RADIUS) as usize;
    let around = |coordinate: f32| {
        line(coordinate).saturating_sub(1)..(line(coordinate) + 2).min(CELLS_ACROSS)
    };
    cells.as_flattened_mut().iter_mut().for_each(Vec::clear);
    for (entity, &Body { position, .. }) in &bodies {
        cells[line(position.y)][line(position.x)].push((entity, position));
    }
    for (watcher, &Body { position: own, .. }, mut in_view, mut visibility) in &mut watchers {
        in_view.0.retain(|&other| {
            let stays = bodies
                .get(other)
                .is_ok_and(|(_, it)| it.position.distance_squared(own) <= LEAVE_RADIUS.powi(2));
            if !stays {
                visibility.set(other, bit.0, false);
            }
            stays
        });
        for &(other, position) in
            cells[around(own.y)].iter().flat_map(|row| &row[around(own.x)]).flatten()
        {
            if position.distance_squared(own) <= VIEW_RADIUS.powi(2)
                && other != watcher
                && in_view.0.insert(other)
            {
                visibility.set(other, bit.0, true);
            }
        }
    }
}
