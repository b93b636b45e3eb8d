//! Between what the store holds and what this version of the game declares.
//!
//! A save that does not fit is refused here, before anything could overwrite it.

use worldmesh_base::id::{EntityId, EntityIdInternals, SpaceId};
use worldmesh_base::serial::SpaceIdInternals;
use worldmesh_base::time::Tick;
use worldmesh_cluster::message::RecordSnapshot;
use worldmesh_game::body_state::{BodySettings, BodyState, Checkpoint, LifeStage};
use worldmesh_game::{
    Abort, FittedSave, Hook, HookCall, NewBody, Random, RandomInternals, Save, SaveInternals, Setup,
};
use worldmesh_map::movement::Pose;
use worldmesh_map::{Footing, SpotInternals};
use worldmesh_protocol::fields::{FieldMap, FieldsError};
use worldmesh_store::{BodyChange, SavedBody, SavedRecord};

use crate::env::Env;
use crate::record::{BodyLocation, BodyRole, Record};

/// What a client is told. The causes, which name files and hold saved values, are for the log alone.
pub const STORE_FAILED: &str = "the store has failed";
pub const SAVE_UNFIT: &str =
    "a save does not fit this version of the game; the server's log says how";

pub const RETIRED: &str = "a patch has taken that kind of record out of the game";

/// For a moment after such a patch, work for its records is still under way.
pub fn is_retired(setup: &Setup, record: EntityId) -> bool {
    record.kind_tag().is_some() && setup.world.rules.record_kind(record).is_none()
}

/// What a player is told of their own save: as far as the field's name. What follows may quote its value.
pub fn without_values(why: &str) -> &str {
    why.find("`: ").map_or(why, |end| &why[..=end])
}

fn migrated(
    env: &mut Env<'_>,
    id: EntityId,
    kind: &str,
    version: u32,
    fields: &FieldMap,
) -> Result<Save, String> {
    let mut save = Save::open(kind, version, fields).map_err(|error| error.to_string())?;
    if version > env.setup.game.save_version {
        return Err(format!(
            "it is of version {version}, and this game reads up to {}",
            env.setup.game.save_version
        ));
    }
    if version < env.setup.game.save_version {
        let migrate = || env.setup.game.migrate(&mut save);
        let outcome = env.guard.run(
            &env.setup.monitor,
            env.setup.world.rules.record_call(id, Hook::Migrate),
            migrate,
        );
        outcome.map_err(|failure| format!("its migration has failed: {failure}"))?;
    }
    Ok(save)
}

/// The record that a saved body makes. A body outside today's bounds or in a wall is moved to the
/// nearest floor, and a player whose zone the game no longer has to the open world.
pub fn record_from(
    env: &mut Env<'_>,
    saved: SavedBody,
    body_role: BodyRole,
) -> Result<Record, String> {
    let SavedBody { id, epoch, incarnation, spawn_slot, z, yaw, random, timers, radii, .. } = saved;
    let refuse = |why| format!("the saved body of {id} is refused, and left as it is: {why}");
    let save = migrated(env, id, &saved.kind, saved.version, &saved.fields).map_err(refuse)?;
    let world = &env.setup.world;
    let kind = world.rules.kind_named(save.kind());
    let kind = kind.ok_or_else(|| refuse(format!("the game has no kind `{}`", save.kind())))?;
    let content = save.fit(env.setup.make(kind).blank(), env.setup.stamp);
    let content = content.map_err(|error| refuse(error.to_string()))?;

    let space = world.template_named(&saved.space).map(|template| SpaceId(template.into()));
    let space = space
        .filter(|&space| !world.space(space).is_instanced)
        .or(id.is_player().then_some(SpaceId::WORLD));
    let space = space.ok_or_else(|| refuse(format!("the game has no zone `{}`", saved.space)))?;
    let pose = Pose { yaw, ..world.first_pose(space, Footing { point: saved.point, z }.spot()) };
    let state = BodyState {
        incarnation,
        life: if saved.is_born { LifeStage::Returning } else { LifeStage::Unborn },
        random,
        timers: timers.into(),
        spawn_slot,
        settings: BodySettings { radii, ..BodySettings::default() },
        ..BodyState::new(id, kind, pose, Tick(0))
    };
    Ok(Record {
        epoch,
        checkpoint: Some(Checkpoint { state: state.into(), content }),
        spawn_slot,
        ..Record::new(id, kind, body_role, BodyLocation::Unplaced { not: None })
    })
}

/// What the store must do to match the record.
pub fn change_for(setup: &Setup, record: &Record) -> BodyChange {
    let Checkpoint { state, content } = match (record.body_role, &record.checkpoint) {
        (BodyRole::Gone { spends_slot }, _) => {
            return BodyChange::Remove(record.spawn_slot.filter(|_| spends_slot));
        }
        (BodyRole::Transient, _) | (_, None) => return BodyChange::None,
        // It ends with its instance or copy.
        (BodyRole::Durable, Some(body)) if !body.state.pose.space.is_lasting() => {
            return BodyChange::Remove(None);
        }
        (_, Some(body)) => body,
    };
    let world = &setup.world;
    let (space, spot) = state.lasting_place();
    let kind = world.kind(record.kind);
    let mut content = [content.clone()];
    let fields = FittedSave::follow_changes(&mut content).and_then(|()| content[0].to_save());
    let Ok(fields) = fields
        .inspect_err(|error| tracing::error!(entity = %record.id, %error, "cannot save a body"))
    else {
        return BodyChange::None;
    };
    BodyChange::Put(Box::new(SavedBody {
        id: record.id,
        kind: kind.name.into(),
        space: world.space(space).name.into(),
        epoch: record.epoch,
        incarnation: state.incarnation,
        is_born: state.life != LifeStage::Unborn,
        spawn_slot: record.spawn_slot,
        point: spot.point(),
        z: spot.z_or(world.own_height(&state.pose)),
        yaw: state.pose.yaw,
        random: state.random.clone(),
        timers: state.timers.to_vec(),
        radii: state.settings.radii,
        version: setup.game.save_version,
        fields,
    }))
}

/// A record that was never stored has its default fields.
pub fn snapshot_from(
    env: &mut Env<'_>,
    id: EntityId,
    saved: Option<SavedRecord>,
) -> Result<RecordSnapshot, String> {
    let blank = || SavedRecord {
        revision: 0,
        version: env.setup.game.save_version,
        fields: FieldMap::default(),
    };
    let SavedRecord { revision, version, fields } = saved.unwrap_or_else(blank);
    let refuse = |why| format!("the saved record of {id} is refused, and left as it is: {why}");
    let save = migrated(env, id, env.setup.world.rules.record_kind_name(id), version, &fields)
        .map_err(refuse)?;
    let content = env
        .setup
        .record(id, &FieldMap::default())
        .and_then(|mut defaults| save.fit(&mut defaults, env.setup.stamp))
        .map_err(|error| refuse(error.to_string()))?;
    Ok(RecordSnapshot { revision, content })
}

/// Brings a record's fields from another build or edition to this one's.
pub fn refit(setup: &Setup, id: EntityId, content: &mut FittedSave) -> Result<(), FieldsError> {
    if content.stamp != setup.stamp {
        *content =
            content.clone().refit(&mut setup.record(id, &FieldMap::default())?, setup.stamp)?;
    }
    Ok(())
}

/// The record of a player who has no save.
pub fn new_player(
    env: &mut Env<'_>,
    id: EntityId,
    name: &str,
    body_role: BodyRole,
) -> Result<Record, String> {
    let setup = env.setup;
    let world = &env.setup.world;
    let mut random = Random::seeded(id.0).with_key(env.setup.random_key);
    let make = || {
        let NewBody { fields, position, space } = setup.new_player(id, name, &mut random);
        let kind = world.rules.kind_for_hook(fields.name())?;
        let zone = world.template_named(space).map(|template| SpaceId(template.into()));
        let zone = zone.filter(|&zone| !world.space(zone).is_instanced);
        let space = zone.ok_or_else(|| format!("`{space}` is no zone in the game's rules"))?;
        let pose = world.first_pose(space, position);
        let content = FittedSave::encode(fields.fields(), setup.stamp);
        let content = content.map_err(|error| Abort::from(error.to_string()))?;
        Ok(Checkpoint {
            state: BodyState { random, ..BodyState::new(id, kind, pose, Tick(0)) }.into(),
            content,
        })
    };
    let body = env
        .guard
        .run(&setup.monitor, HookCall::of_record(id, Hook::NewPlayer), make)
        .map_err(|failure| failure.to_string())?;
    let record = Record::new(id, body.state.kind, body_role, BodyLocation::Unplaced { not: None });
    Ok(Record { checkpoint: Some(body), ..record })
}
