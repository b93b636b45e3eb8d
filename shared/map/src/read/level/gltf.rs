//! glTF 2, as text or as GLB. Only the nodes of its scene and their triangles are read, so nothing else can make it fail.

use std::borrow::Cow;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use glam::{DMat4, DVec3, Mat4, Vec3};
use gltf::accessor::DataType;
use gltf::buffer::Source;
use gltf::mesh::Mode;
use gltf::{Accessor, Document, Primitive, Semantic};
use serde_json::{Value, json};
use worldmesh_base::table::{Set, Table};

use super::{Level, MAX_FILE_BYTES, MAX_TRIANGLES};
use crate::read::beside;

/// With one of these required, the triangles are not where plain glTF has them.
const UNREADABLE: [(&str, &str); 4] = [
    ("KHR_draco_mesh_compression", "Draco compression"),
    ("EXT_meshopt_compression", "meshopt compression"),
    ("KHR_meshopt_compression", "meshopt compression"),
    ("KHR_mesh_quantization", "quantized meshes"),
];
const MAX_JSON_BYTES: usize = 256 << 20;
const GLB_HEADER_BYTES: u32 = 12;

pub fn read_glb(file: &Path, bytes: &[u8]) -> Result<Level, String> {
    // The library takes the header's own length from this without a check.
    let length =
        bytes.get(8..).and_then(|rest| rest.first_chunk()).map(|&it| u32::from_le_bytes(it));
    if length.is_none_or(|length| length < GLB_HEADER_BYTES) {
        return Err("it is not GLB: its header is damaged".into());
    }
    let glb = gltf::Glb::from_slice(bytes)
        .map_err(|error| format!("it is not GLB, or is cut short: {error}"))?;
    let text = worldmesh_base::text::decode(&glb.json).map_err(|error| error.to_string())?;
    read_gltf(file, &text, glb.bin.as_deref())
}

/// `blob` is the binary part of a GLB.
pub fn read_gltf(file: &Path, text: &str, blob: Option<&[u8]>) -> Result<Level, String> {
    if text.len() > MAX_JSON_BYTES {
        return Err(format!(
            "its JSON is over the limit of {} MiB: export it as GLB",
            MAX_JSON_BYTES >> 20
        ));
    }
    let root: Value =
        serde_json::from_str(text).map_err(|error| format!("it is not valid JSON: {error}"))?;
    check_extensions(&root)?;
    let not_gltf = |error: &dyn std::error::Error| format!("it is not valid glTF: {error:.300}");
    let geometry = serde_json::from_value(geometry_of(&root)?).map_err(|error| not_gltf(&error))?;
    let document = Document::from_json(geometry).map_err(|error| not_gltf(&error))?;
    let scene = document.default_scene().or(document.scenes().next()).ok_or("it has no scene")?;

    let mut level = Level::default();
    let mut buffers = Buffers { file, blob, loaded: Table::default() };
    let mut seen = Set::default();
    let mut waiting = Vec::from_iter(scene.nodes().map(|node| (node, None, DMat4::IDENTITY)));
    waiting.reverse();
    while let Some((node, parent, above)) = waiting.pop() {
        let described = &root["nodes"][node.index()];
        let name = described["name"].as_str().unwrap_or_default();
        if !seen.insert(node.index()) {
            return Err(format!("the node `{name:.60}` has two parents, or is its own ancestor"));
        } else if described["extensions"].get("EXT_mesh_gpu_instancing").is_some() {
            return Err(format!(
                "the node `{name:.60}` uses GPU instancing, which cannot be read: export without it"
            ));
        }
        let transform = above * Mat4::from_cols_array_2d(&node.transform().matrix()).as_dmat4();
        let extras = described["extras"].as_object().cloned().unwrap_or_default();
        let origin = transform.transform_point3(DVec3::ZERO);
        let place = level.add_node(
            (node.index() as u32, name),
            extras.into_iter().collect(),
            parent,
            origin,
        )?;
        for primitive in node.mesh().iter().flat_map(gltf::Mesh::primitives) {
            add_primitive(&mut level, &primitive, transform, &mut buffers)?;
        }
        let first = waiting.len();
        waiting.extend(node.children().map(|child| (child, Some(place), transform)));
        waiting[first..].reverse();
    }
    Ok(level)
}

fn check_extensions(root: &Value) -> Result<(), String> {
    let required = root["extensionsRequired"].as_array().map_or(&[][..], Vec::as_slice);
    match UNREADABLE.iter().find(|(name, _)| required.iter().any(|it| it == name)) {
        Some((name, what)) => {
            Err(format!("it needs {what} ({name}), which cannot be read: export it without"))
        }
        None => Ok(()),
    }
}

/// The same file without materials, textures, cameras, skins and animations.
fn geometry_of(root: &Value) -> Result<Value, String> {
    fn keep(object: &Value, keys: &[&str]) -> Value {
        Value::Object(
            keys.iter().filter_map(|&key| Some((key.into(), object.get(key)?.clone()))).collect(),
        )
    }
    fn each(list: &Value, change: impl FnMut(&Value) -> Value) -> Value {
        list.as_array().into_iter().flatten().map(change).collect()
    }
    if !root["asset"]["version"].as_str().is_some_and(|version| version.starts_with("2.")) {
        return Err("it is not glTF 2: it lacks `asset.version`, or has another".into());
    }
    let mut geometry = keep(root, &["asset", "scene", "accessors", "bufferViews", "buffers"]);
    geometry["scenes"] =
        each(&root["scenes"], |scene| json!({ "nodes": each(&scene["nodes"], Value::clone) }));
    geometry["nodes"] = each(&root["nodes"], |node| {
        keep(node, &["children", "mesh", "matrix", "translation", "rotation", "scale"])
    });
    let accessors = root["accessors"].as_array().map_or(0, Vec::len) as u64;
    let mut lacks_positions = false;
    geometry["meshes"] = each(&root["meshes"], |mesh| {
        let primitives = each(&mesh["primitives"], |primitive| {
            // The library's own check takes this accessor for granted.
            lacks_positions |=
                primitive["attributes"]["POSITION"].as_u64().is_none_or(|it| it >= accessors);
            let mut kept = keep(primitive, &["indices", "mode"]);
            kept["attributes"] = keep(&primitive["attributes"], &["POSITION"]);
            kept
        });
        json!({ "primitives": primitives })
    });
    if lacks_positions {
        return Err("it is not valid glTF: a mesh has no accessor for its positions".into());
    }
    Ok(geometry)
}

/// Each is read when a mesh first needs it.
struct Buffers<'a> {
    file: &'a Path,
    blob: Option<&'a [u8]>,
    loaded: Table<usize, Cow<'a, [u8]>>,
}

impl<'a> Buffers<'a> {
    fn read(&self, buffer: &gltf::Buffer<'_>) -> Result<Cow<'a, [u8]>, String> {
        let uri = match buffer.source() {
            Source::Bin => {
                return Ok(self
                    .blob
                    .ok_or("a buffer has no `uri`, and the file has no binary part")?
                    .into());
            }
            Source::Uri(uri) => uri,
        };
        if let Some((_, data)) =
            uri.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,"))
        {
            return Ok(STANDARD
                .decode(data)
                .map_err(|error| format!("a buffer is not valid base64: {error}"))?
                .into());
        }
        let name = percent_encoding::percent_decode_str(uri).decode_utf8_lossy();
        let room =
            MAX_FILE_BYTES.saturating_sub(self.loaded.values().map(|it| it.len() as u64).sum());
        let bytes = worldmesh_base::text::read_bytes(&beside(self.file, &name), room);
        Ok(bytes.map_err(|error| format!("cannot read its buffer `{name:.200}`: {error}"))?.into())
    }

    /// Loads what the accessor points into, and checks all that the library would panic on.
    fn prepare(
        &mut self,
        accessor: &Accessor<'_>,
        types: &[DataType],
        parts: usize,
    ) -> Result<(), String> {
        let unfit = |what| format!("accessor {} {what}", accessor.index());
        if !types.contains(&accessor.data_type()) || accessor.dimensions().multiplicity() != parts {
            return Err(unfit("has a type that positions or indices cannot have"));
        } else if !(1..=3 * MAX_TRIANGLES).contains(&accessor.count()) {
            return Err(unfit(&format!("must have from 1 to {} elements", 3 * MAX_TRIANGLES)));
        }
        let mut spans = Vec::from_iter(
            accessor.view().map(|it| (it, accessor.offset(), accessor.count(), accessor.size())),
        );
        if let Some(sparse) = accessor.sparse() {
            let (indices, values) = (sparse.indices(), sparse.values());
            spans.push((
                indices.view(),
                indices.offset(),
                sparse.count(),
                indices.index_type().size(),
            ));
            spans.push((values.view(), values.offset(), sparse.count(), accessor.size()));
        }
        for (view, offset, count, size) in spans {
            let buffer = view.buffer();
            if !self.loaded.contains_key(&buffer.index()) {
                self.loaded.insert(buffer.index(), self.read(&buffer)?);
            }
            let stride = view.stride().unwrap_or(size);
            let end = stride
                .saturating_mul(count.wrapping_sub(1))
                .saturating_add(offset)
                .saturating_add(size);
            let is_whole =
                view.offset().saturating_add(view.length()) <= self.loaded[&buffer.index()].len();
            if stride < size || end > view.length() || !is_whole {
                return Err(unfit("reaches past the end of its buffer, which may be cut short"));
            }
        }
        Ok(())
    }
}

fn add_primitive(
    level: &mut Level,
    primitive: &Primitive<'_>,
    transform: DMat4,
    buffers: &mut Buffers<'_>,
) -> Result<(), String> {
    let mode = primitive.mode();
    let (Mode::Triangles | Mode::TriangleStrip | Mode::TriangleFan, Some(positions)) =
        (mode, primitive.get(&Semantic::Positions))
    else {
        return Ok(());
    };
    let corners = primitive.indices().map_or(positions.count(), |indices| indices.count());
    let count = if mode == Mode::Triangles { corners / 3 } else { corners.saturating_sub(2) };
    level.expect_triangles(count.max(1))?;
    buffers.prepare(&positions, &[DataType::F32], 3)?;
    if let Some(indices) = primitive.indices() {
        buffers.prepare(&indices, &[DataType::U8, DataType::U16, DataType::U32], 1)?;
    }

    let reader = primitive.reader(|buffer| buffers.loaded.get(&buffer.index()).map(AsRef::as_ref));
    let positions = Vec::from_iter(reader.read_positions().into_iter().flatten());
    let indices: Vec<u32> = match reader.read_indices() {
        Some(indices) => indices.into_u32().collect(),
        None => (0..corners as u32).collect(),
    };
    let is_mirrored = transform.determinant() < 0.0;
    for number in 0..count {
        let mut places = match mode {
            Mode::TriangleStrip => [number, number + 1 + number % 2, number + 2 - number % 2],
            Mode::TriangleFan => [0, number + 1, number + 2],
            _ => [3 * number, 3 * number + 1, 3 * number + 2],
        };
        if is_mirrored {
            places.reverse();
        }
        let [Some(a), Some(b), Some(c)] =
            places.map(|place| positions.get(*indices.get(place)? as usize))
        else {
            return Err("a triangle names a vertex that its mesh lacks".into());
        };
        level.add_triangle(
            [a, b, c].map(|&it| transform.transform_point3(Vec3::from_array(it).as_dvec3())),
        )?;
    }
    Ok(())
}
