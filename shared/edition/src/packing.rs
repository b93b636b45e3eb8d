//! Between a [`Setup`] and the text from which any build makes its own.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use worldmesh_catalog::Catalog;
use worldmesh_cluster::edition::{PackedEdition, Preparation};
use worldmesh_config::{Config, Scripts};
use worldmesh_data::DataFiles;
use worldmesh_game::assets::{Assets, HashedMap};
use worldmesh_game::{AnyGame, Basis, Numbering, Setup};
use worldmesh_script::set_up;

use crate::without_panics;

#[derive(Serialize, Deserialize)]
struct Text {
    /// Without the store's URL, which may hold a password.
    config: Config,
    scripts: Arc<Scripts>,
    data: Arc<DataFiles>,
    numbering: Numbering,
    catalog: Arc<Catalog>,
    /// The hash of each space's map.
    maps: BTreeMap<String, u64>,
}

fn json(value: &impl Serialize) -> Arc<str> {
    serde_json::to_string(value).expect("it is plain data").into()
}

/// It shares the maps that `earlier` has too.
pub fn pack(setup: &Setup, earlier: &PackedEdition) -> PackedEdition {
    let Assets { maps, kept_maps, scripts, data, numbering } = setup.world.assets.clone();
    let mut config = setup.config.clone();
    config.store.url.clear();
    let maps = maps.into_iter().map(|(space, map)| (space, map.hash)).collect();
    let text =
        Text { config, scripts, data, numbering, catalog: setup.world.catalog.clone(), maps };
    let pack_map = |(hash, it): (u64, HashedMap)| {
        (hash, earlier.maps.get(&hash).cloned().unwrap_or_else(|| json(&it.map)))
    };
    PackedEdition { text: json(&text), maps: kept_maps.into_iter().map(pack_map).collect() }
}

/// `own` has the settings that a process has for itself, and the store's URL.
pub fn unpack(game: &AnyGame, own: &Config, packed: &PackedEdition) -> Result<Setup, String> {
    unpack_beside(game, own, packed, BTreeMap::new())
}

fn unpack_beside(
    game: &AnyGame,
    own: &Config,
    packed: &PackedEdition,
    mut kept_maps: BTreeMap<u64, HashedMap>,
) -> Result<Setup, String> {
    let unreadable = |error: serde_json::Error| format!("cannot read the edition: {error}");
    let Text { config, scripts, data, numbering, catalog, maps } =
        serde_json::from_str(&packed.text).map_err(unreadable)?;
    for (&hash, text) in &packed.maps {
        let map = serde_json::from_str(text).map_err(unreadable)?;
        kept_maps.insert(hash, HashedMap { map, hash, bytes: text.len() });
    }
    let mut hashes =
        catalog.spaces.values().filter_map(|space| space.map).chain(maps.values().copied());
    if hashes.any(|hash| !kept_maps.contains_key(&hash)) {
        return Err("the edition lacks one of its maps".into());
    }
    let maps = maps.into_iter().map(|(space, hash)| (space, kept_maps[&hash].clone())).collect();
    let assets = Assets { maps, kept_maps, scripts, data, numbering };
    let basis = Basis::Given(Arc::unwrap_or_clone(catalog));
    without_panics(|| {
        set_up(game, config.for_process(own), assets, basis).map_err(|why| why.to_string())
    })
}

/// The next edition for a member, if its build can run it.
pub fn prepare(
    Preparation { running, packed, warm_up, .. }: Preparation,
) -> Result<Arc<Setup>, String> {
    let known_maps = running.world.assets.kept_maps.clone();
    let mut next = unpack_beside(&running.game, &running.config, &packed, known_maps)?;
    let catalog = &next.world.catalog;
    catalog
        .check_fit(&next.declared)
        .map_err(|(subject, problem)| format!("{subject} {problem}"))?;
    if let Some(missing) = catalog.schema.needed_beyond(&next.declared).next() {
        return Err(format!("its build lacks {missing}"));
    }
    next.monitor = running.monitor.clone();
    next.random_key = running.random_key;
    warm_up(&next);
    Ok(next.into())
}
