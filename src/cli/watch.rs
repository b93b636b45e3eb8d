//! `up --watch`: reloads whenever one of the game's files is saved.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;
use worldmesh_bots::Admin;
use worldmesh_config::{Config, GameKeys, Sources};
use worldmesh_game::assets::map_files;

use super::{print_error, reload};

const LOOK_INTERVAL: Duration = Duration::from_millis(250);
/// What a map may take from the files beside it.
const MAP_PARTS: [&str; 8] = ["tmx", "tmj", "tsx", "tsj", "tx", "tj", "bin", "mtl"];

type Stamps = BTreeMap<PathBuf, (Option<SystemTime>, u64)>;

/// The thread ends with the program.
pub fn start(admin: Admin, keys: GameKeys, sources: Sources, mut config: Config) {
    let mut reloaded = stamps(&sources, &config);
    let mut last = reloaded.clone();
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(LOOK_INTERVAL);
            let now = stamps(&sources, &config);
            // An editor may save in several steps, so the files must have come to rest.
            if std::mem::replace(&mut last, now) != last || last == reloaded {
                continue;
            }
            config = sources.read_again().and_then(|it| it.config(&keys)).unwrap_or(config);
            reloaded = stamps(&sources, &config);
            if let Err(error) = reload::run(&admin, None, false) {
                print_error(format!("error: {error:#}"));
            }
        }
    });
}

fn stamps(sources: &Sources, config: &Config) -> Stamps {
    let mut roots = Vec::from_iter(sources.file.iter().map(|file| PathBuf::from(&file.name)));
    roots.extend(config.scripts().map(PathBuf::from));
    roots.push(PathBuf::from(&config.world.data));
    for (_, map) in map_files(&config.world) {
        let beside =
            Path::new(".").join(map).with_file_name(".").read_dir().into_iter().flatten().flatten();
        let is_part =
            |path: &PathBuf| MAP_PARTS.iter().any(|&part| path.extension() == Some(part.as_ref()));
        roots.extend(beside.map(|entry| entry.path()).filter(is_part).chain([map.into()]));
    }
    let is_own = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with(['.', '~'])
    };
    let entries = roots
        .iter()
        .flat_map(|root| WalkDir::new(root).follow_links(true).into_iter().filter_entry(is_own));
    let stamp = |entry: walkdir::DirEntry| {
        let metadata = entry.metadata().ok().filter(|it| it.is_file())?;
        Some((entry.into_path(), (metadata.modified().ok(), metadata.len())))
    };
    entries.flatten().filter_map(stamp).collect()
}
