//! Wavefront OBJ. Each object or group is a node. Materials are never opened.

use std::collections::BTreeMap;

use glam::{DVec3, Vec3};
use tobj::{LoadError, LoadOptions};

use super::{Level, MAX_TRIANGLES, is_tagged};

/// What the library calls faces that come before any name.
const UNNAMED: &str = "unnamed_object";
const MAX_FACE_CORNERS: usize = 10_000;
const MAX_OTHER_LINES: usize = 9 * MAX_TRIANGLES;

pub fn read_obj(text: &str) -> Result<Level, String> {
    let mut level = Level::default();
    let mut kept = String::new();
    let mut other_lines = 0;
    let mut is_in_tagged_object = false;
    for line in text.lines() {
        let mut words = line.split_whitespace();
        match words.next() {
            Some("f") => match words.count() {
                corners @ ..=MAX_FACE_CORNERS => {
                    level.expect_triangles(corners.saturating_sub(2))?
                }
                _ => return Err(format!("a face has over {MAX_FACE_CORNERS} corners")),
            },
            // The group's name would replace the object's.
            Some("g") if is_in_tagged_object => continue,
            Some("o") => {
                is_in_tagged_object = is_tagged(line, "door") || is_tagged(line, "nobake");
                other_lines += 1;
            }
            Some("v" | "vn" | "vt" | "g") => other_lines += 1,
            _ => continue,
        }
        if other_lines > MAX_OTHER_LINES {
            return Err(format!("it has over {MAX_OTHER_LINES} vertices, normals and names"));
        }
        kept.extend([line, "\n"]);
    }

    let options = LoadOptions { ignore_points: true, ignore_lines: true, ..LoadOptions::default() };
    let loaded =
        tobj::load_obj_buf(&mut kept.as_bytes(), &options, |_| Err(LoadError::OpenFileFailed));
    let (models, _) = loaded.map_err(|error| format!("it is not valid OBJ: {error}"))?;
    for (id, model) in (0..).zip(models).filter(|(_, model)| !model.mesh.indices.is_empty()) {
        let name = if model.name == UNNAMED { "" } else { &model.name };
        level.add_node((id, name), BTreeMap::new(), None, DVec3::ZERO)?;
        let (positions, _) = model.mesh.positions.as_chunks();
        let mut corners = model
            .mesh
            .indices
            .iter()
            .map(|&it| Vec3::from_array(positions[it as usize]).as_dvec3());
        // The library lists no sizes if all faces are triangles.
        let mut sizes = model.mesh.face_arities.iter().copied();
        while corners.len() > 0 {
            let face = Vec::from_iter(corners.by_ref().take(sizes.next().unwrap_or(3) as usize));
            for triangle in triangles_of(&face) {
                level.add_triangle(triangle)?;
            }
        }
    }
    Ok(level)
}

/// A fan would cover the gaps of a concave face.
fn triangles_of(face: &[DVec3]) -> Vec<[DVec3; 3]> {
    let facing = |[a, b, c]: [DVec3; 3]| (b - a).cross(c - a);
    let fan = Vec::from_iter(face.array_windows().skip(1).map(|&[b, c]| [face[0], b, c]));
    let normal: DVec3 = fan.iter().copied().map(facing).sum();
    let is_concave = fan.iter().any(|&triangle| facing(triangle).dot(normal) < 0.0);
    let Some(normal) = normal.try_normalize().filter(|_| is_concave) else { return fan };
    let (across, along) = normal.any_orthonormal_pair();
    let mut places = Vec::<u32>::new();
    earcut::Earcut::new().earcut(
        face.iter().map(|it| [it.dot(across), it.dot(along)]),
        &[],
        &mut places,
    );
    let triangles =
        places.as_chunks().0.iter().map(|triangle| triangle.map(|place| face[place as usize]));
    triangles
        .map(|it @ [a, b, c]| if facing(it).dot(normal) < 0.0 { [a, c, b] } else { it })
        .collect()
}
