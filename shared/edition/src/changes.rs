//! Says what one edition changes of another. It gives names and never values, which may be secret.

use std::collections::{BTreeMap, BTreeSet};

use worldmesh_catalog::{SpaceEntry, Standing, Subject};
use worldmesh_game::Setup;

/// A line for each change. `settings` are the keys that have changed.
pub fn describe(running: &Setup, next: &Setup, settings: &[String]) -> Vec<String> {
    let [before, after] = [running, next].map(|setup| &setup.world.catalog.schema);
    let mut lines = Vec::from_iter(after.outermost_beyond(before).map(|it| format!("adds {it}")));
    lines.extend(before.outermost_beyond(after).map(|it| format!("removes {it}")));
    for (subject, item) in after.0.iter().filter(|(it, _)| matches!(it, Subject::Spawner { .. })) {
        if let Some(earlier) = before.0.get(subject).filter(|earlier| earlier.what != item.what) {
            lines.push(format!("changes {subject} from {} bodies to {}", earlier.what, item.what));
        }
    }
    for (earlier, kind) in running.world.catalog.kinds.iter().zip(&next.world.catalog.kinds) {
        if kind.is_durable && !earlier.is_durable {
            lines.push(format!("makes the kind `{}` durable", kind.name));
        }
    }
    let [before, after] = [running, next].map(current_spaces);
    for (name, space) in after {
        match before.get(name) {
            Some(earlier) if earlier.map != space.map => {
                lines.push(format!("changes the map of `{name}`"))
            }
            Some(&earlier) if earlier != space => lines.push(format!("changes the space `{name}`")),
            _ => {}
        }
    }
    lines.extend(settings.iter().map(|key| format!("changes the setting `{key}`")));
    let [before, after] = [running, next].map(|setup| &setup.world.assets);
    lines.extend(files("script", &before.scripts.0, &after.scripts.0));
    lines.extend(files("data file", &before.data.0, &after.data.0));
    lines
}

fn current_spaces(setup: &Setup) -> BTreeMap<&str, &SpaceEntry> {
    let spaces = setup.world.catalog.spaces.values();
    spaces.filter(|it| it.standing == Standing::Current).map(|it| (it.name.as_str(), it)).collect()
}

fn files<T: PartialEq>(
    noun: &str,
    before: &BTreeMap<String, T>,
    after: &BTreeMap<String, T>,
) -> Vec<String> {
    let line = |name: &String| {
        let verb = match (before.get(name), after.get(name)) {
            (None, _) => "adds",
            (_, None) => "removes",
            (old, new) if old != new => "changes",
            _ => return None,
        };
        Some(format!("{verb} the {noun} `{name}`"))
    };
    BTreeSet::from_iter(before.keys().chain(after.keys())).into_iter().filter_map(line).collect()
}
