//! Keeps each navmesh in a file that is named by the hash of all that it was baked from.

use std::hash::{Hash, Hasher};
use std::path::Path;

use siphasher::sip128::{Hasher128, SipHasher13};

use super::Walker;
use crate::{Door, Mesh, Obstacles};

/// Raise it with any change to what a bake gives.
const BAKE_VERSION: u32 = 2;

/// A file that is damaged, or a folder that cannot be written, only costs a bake.
pub fn kept_or(
    folder: &Path,
    (level, doors, walker): (&Obstacles, &[Door], Walker),
    bake: impl FnOnce() -> Result<Mesh, String>,
) -> Result<Mesh, String> {
    let mut hasher = SipHasher13::new();
    hasher.write(format!("{BAKE_VERSION} {walker:?} {doors:?}").as_bytes());
    level.triangles.hash(&mut hasher);
    for &vertex in &level.vertices {
        <[i32; 3]>::from(vertex).hash(&mut hasher);
    }
    let file = folder.join(format!("{:032x}.json", hasher.finish128().as_u128()));
    let has_known_doors = |mesh: &Mesh| {
        mesh.polygons().filter_map(|(_, it)| it.door).all(|it| usize::from(it) < doors.len())
    };
    let kept = std::fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    if let Some(mesh) = kept.filter(has_known_doors) {
        return Ok(mesh);
    }
    let mesh = bake()?;
    let text = serde_json::to_string(&mesh).expect("it is plain data");
    let _ = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(file, text));
    Ok(mesh)
}
