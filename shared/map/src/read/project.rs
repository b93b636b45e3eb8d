//! A `.tiled-project`, which holds the custom classes. A map leaves out every property that has its
//! class's default, so it cannot be read rightly without them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value};

use super::{MapError, beside, extension_of, read_text};

/// How many folders above a map its project may be.
const MAX_FOLDERS: usize = 8;
/// Classes within classes. Tiled lets none hold itself.
const MAX_DEPTH: usize = 16;
/// The values in all classes together, with those of the classes within them.
const MAX_VALUES: usize = 1 << 20;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Project {
    #[serde(default)]
    folders: Vec<String>,
    #[serde(default)]
    property_types: Vec<CustomType>,
}

/// A class, or an enum, which has no members.
#[derive(Deserialize)]
struct CustomType {
    name: String,
    #[serde(default)]
    members: Vec<Member>,
}

#[derive(Deserialize)]
struct Member {
    name: String,
    #[serde(default, rename = "propertyType")]
    custom_type: String,
    #[serde(default)]
    value: Value,
}

/// The default members of each class.
#[derive(Default, PartialEq)]
pub struct Classes(BTreeMap<String, Map<String, Value>>);

impl Classes {
    /// Those of the project beside the map, or else of the nearest above it that lists its folder.
    pub fn around(map: &Path) -> Result<Self, MapError> {
        // A map that cannot be found is reported when it is read.
        let Ok(map) = map.canonicalize() else { return Ok(Self::default()) };
        for folder in map.ancestors().skip(1).take(MAX_FOLDERS) {
            let mut found: Option<(PathBuf, Self)> = None;
            for file in projects_in(folder) {
                let Some(classes) = Self::read(&file, &map)? else { continue };
                if let Some((other, _)) = found.as_ref().filter(|(_, known)| *known != classes) {
                    let problem = format!(
                        "it and {} give {} different classes: keep one project there",
                        other.display(),
                        map.display()
                    );
                    return Err(MapError::new(&file, problem));
                }
                found = Some((file, classes));
            }
            if let Some((_, classes)) = found {
                return Ok(classes);
            }
        }
        Ok(Self::default())
    }

    /// `None` if the map is not of that project.
    fn read(file: &Path, map: &Path) -> Result<Option<Self>, MapError> {
        let Project { folders, property_types } = serde_json::from_str(&read_text(file)?)
            .map_err(|error| MapError::new(file, format!("not a valid Tiled project: {error}")))?;
        let holds_map = |folder: &String| {
            beside(file, folder).canonicalize().is_ok_and(|it| map.starts_with(it))
        };
        if file.parent() != map.parent() && !folders.iter().any(holds_map) {
            return Ok(None);
        }
        let types = property_types.iter().map(|it| (it.name.as_str(), it)).collect();
        let mut classes = Self::default();
        let mut room = MAX_VALUES;
        for class in &property_types {
            let Some(members) = expand(class, &types, 0, &mut room) else {
                let problem =
                    format!("the class `{:.40}` holds itself, or is too large", class.name);
                return Err(MapError::new(file, problem));
            };
            classes.0.insert(class.name.clone(), members);
        }
        Ok(Some(classes))
    }

    /// `given`, with the defaults of that class for all that it leaves out.
    pub fn complete(&self, class: &str, given: Map<String, Value>) -> Map<String, Value> {
        overlay(self.0.get(class).cloned().unwrap_or_default(), given)
    }
}

fn projects_in(folder: &Path) -> Vec<PathBuf> {
    let files = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    // macOS leaves a `._` twin beside each file on some disks.
    let is_hidden =
        |file: &Path| file.file_name().is_some_and(|it| it.as_encoded_bytes()[0] == b'.');
    let mut projects =
        Vec::from_iter(files.filter(|it| extension_of(it) == "tiled-project" && !is_hidden(it)));
    projects.sort();
    projects
}

fn expand(
    class: &CustomType,
    types: &BTreeMap<&str, &CustomType>,
    depth: usize,
    room: &mut usize,
) -> Option<Map<String, Value>> {
    *room = room.checked_sub(class.members.len()).filter(|_| depth < MAX_DEPTH)?;
    let mut members = Map::new();
    for Member { name, custom_type, value } in &class.members {
        let value = match (types.get(custom_type.as_str()), untyped(value)) {
            (Some(inner), Value::Object(given)) => {
                overlay(expand(inner, types, depth + 1, room)?, given).into()
            }
            (_, value) => value,
        };
        members.insert(name.clone(), value);
    }
    Some(members)
}

/// Each item of a list is saved with its type.
fn untyped(value: &Value) -> Value {
    match value {
        Value::Array(items) => {
            items.iter().map(|item| untyped(item.get("value").unwrap_or(item))).collect()
        }
        Value::Object(members) => {
            members.iter().map(|(name, value)| (name.clone(), untyped(value))).collect()
        }
        value => value.clone(),
    }
}

fn overlay(mut defaults: Map<String, Value>, given: Map<String, Value>) -> Map<String, Value> {
    for (name, value) in given {
        let value = match (defaults.get_mut(&name).map(Value::take), value) {
            (Some(Value::Object(inner)), Value::Object(given)) => overlay(inner, given).into(),
            (_, value) => value,
        };
        defaults.insert(name, value);
    }
    defaults
}
