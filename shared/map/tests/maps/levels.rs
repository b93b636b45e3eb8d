//! Reading and baking 3D levels.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use worldmesh_map::{Door, DoorSetting, Geometry, Mesh, Spot, read_embedded_map};

use super::*;

const TOWER: &str = include_str!("../../../../example-game/tower.gltf");
/// A ramp that rises along x, between two floors.
const RAMP: &str = "v 0 0 0\nv 0 0 8\nv 8 0 8\nv 8 0 0\nv 16 4 8\nv 16 4 0\nv 24 4 8\nv 24 4 0\nf 1 2 3 4\nf 4 3 5 6\nf 6 5 7 8\n";

fn spot(x: f64, y: f64, z: f32) -> Spot {
    Spot::new(Point::at(x, y), z)
}

fn mesh(map: &Map) -> &Mesh {
    let Geometry::Mesh(mesh) = map.geometry() else { panic!("it is no level") };
    mesh
}

fn embedded(name: &str, bytes: &[u8]) -> Result<Map, String> {
    read_embedded_map(name, bytes, OPTIONS).map_err(|error| error.to_string())
}

fn tower_with(change: impl FnOnce(&mut Value)) -> Result<Map, String> {
    let mut root = serde_json::from_str(TOWER).expect("it is JSON");
    change(&mut root);
    read(&[("a.gltf", &root.to_string())])
}

fn buffer_of(root: &mut Value) -> Vec<u8> {
    let uri =
        root["buffers"][0].as_object_mut().and_then(|it| it.remove("uri")).unwrap_or_default();
    STANDARD
        .decode(uri.as_str().and_then(|it| it.split(',').nth(1)).unwrap_or_default())
        .expect("it is base64")
}

fn tower_as_glb() -> Vec<u8> {
    let mut root: Value = serde_json::from_str(TOWER).expect("it is JSON");
    let blob = buffer_of(&mut root);
    let mut text = root.to_string().into_bytes();
    text.resize(text.len().next_multiple_of(4), b' ');
    let length = |bytes: usize| (bytes as u32).to_le_bytes();
    let header =
        [*b"glTF", length(2), length(28 + text.len() + blob.len()), length(text.len()), *b"JSON"];
    [header.as_flattened(), &text, &length(blob.len()), b"BIN\0", &blob].concat()
}

/// Each vertex of an OBJ goes through `change`.
fn moved(obj: &str, change: impl Fn([f64; 3]) -> [f64; 3]) -> String {
    let line =
        |line: &str| match Vec::from_iter(line.split(' ').filter_map(|word| word.parse().ok()))[..]
        {
            [x, y, z] if line.starts_with('v') => {
                format!("v {}\n", change([x, y, z]).map(|it| it.to_string()).join(" "))
            }
            _ => format!("{line}\n"),
        };
    obj.lines().map(line).collect()
}

#[test]
fn floors_lie_above_floors_at_the_heights_of_the_level() {
    let map = read(&[("a.gltf", TOWER)]).unwrap();
    let heights = [0.0, 4.0, 8.0, 20.0].map(|z| map.height_at(spot(47.0, 9.0, z)));
    assert_eq!(heights, [Some(0.0), Some(4.0), Some(8.0), None]);
    assert!((map.height_at(spot(10.0, 10.5, 2.0)).unwrap() - 2.0).abs() < 0.3);
    assert!(map.is_clear(spot(46.5, 31.0, 0.0), spot(46.5, 16.0, 4.0)));
    assert!(!map.is_clear(spot(46.5, 31.0, 0.0), spot(46.5, 16.0, 0.0)));
    assert!(!map.is_floor(Point::at(27.0, 33.0)) && map.warnings().is_empty());
    assert_eq!(map.nearest_spot(spot(34.0, 15.5, 4.0)).z(), 4.0);
    let apart = read(&[(
        "a.obj",
        &format!("{RAMP}v 0 9 20\nv 0 9 28\nv 8 9 28\nv 8 9 20\nf -4 -3 -2 -1\n"),
    )])
    .unwrap();
    assert_eq!(
        [Point::at(4.0, 24.0).into(), spot(4.0, 24.0, 9.0)].map(|it| apart.nearest_spot(it).z()),
        [0.0, 9.0]
    );
}

#[test]
fn named_nodes_are_objects_and_one_that_is_left_out_is_no_obstacle() {
    let map = read(&[("a.gltf", TOWER)]).unwrap();
    let classes_at = |spot| {
        Vec::from_iter(map.objects_at(spot).map(|it| it.class.as_str()).filter(|it| !it.is_empty()))
    };
    assert_eq!(
        [classes_at(spot(34.0, 13.0, 4.0)), classes_at(spot(34.0, 13.0, 0.0))],
        [vec!["door"], vec![]]
    );
    let warp = map.objects().iter().find(|it| it.class == "warp").unwrap();
    assert!(warp.text("dest_space") == Some("vault") && map.is_floor(warp.spot()));

    let crate_at = "v 2 0 2\nv 2 0 6\nv 6 0 4\nv 4 9 4\nf -4 -3 -1\nf -3 -2 -1\nf -2 -4 -1\n";
    for (name, is_floor) in [("crate", false), ("crate-nobake.001", true), ("nobake", false)] {
        let map =
            read(&[("a.obj", &format!("mtllib gone.mtl\n{RAMP}o {name}\n{crate_at}"))]).unwrap();
        assert_eq!(
            (map.is_floor(spot(2.2, 4.0, 0.0)), map.objects()[0].name.as_str()),
            (is_floor, name)
        );
    }
}

#[test]
fn walls_floors_and_closed_doors_block_sight_and_a_drop_does_not() {
    let map = read(&[("a.gltf", TOWER)]).unwrap();
    let sees = |doors, from, to| map.view(doors).can_see(map.view(doors).nearest(from, 0), to);
    let open = [DoorSetting { door: Door::key_of("portcullis"), order: 1, is_open: true }];
    let [west, east] = [spot(30.0, 13.0, 4.0), spot(38.0, 13.0, 4.0)];
    assert_eq!([sees(&[], west, east), sees(&open, west, east)], [false, true]);
    assert!(sees(&[], west, spot(30.0, 40.0, 0.0)) && !sees(&[], west, spot(30.0, 13.0, 0.0)));
    assert!(!sees(&[], spot(27.0, 30.0, 0.0), spot(27.0, 36.0, 0.0)));
}

#[test]
fn every_format_and_any_tree_of_transforms_gives_the_same_floor() {
    let tower = read(&[("a.gltf", TOWER)]).unwrap();
    let under_mirrors = |root: &mut Value| {
        let count = root["nodes"].as_array().unwrap().len();
        let inner = json!({ "children": root["scenes"][0]["nodes"], "translation": [-9, 0, 0], "scale": [-2, 1, 1] });
        let outer = json!({ "children": [count], "matrix": [-0.5, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, -4.5, 0, 0, 1] });
        root["nodes"].as_array_mut().unwrap().extend([inner, outer]);
        root["scenes"][0]["nodes"] = json!([count + 1]);
    };
    let mirrored_box = |root: &mut Value| root["nodes"][0]["scale"][0] = json!(-56);
    let with_textures = |root: &mut Value| {
        root["extensionsRequired"] = json!(["KHR_texture_basisu"]);
        root["textures"] = json!([{ "extensions": { "KHR_texture_basisu": { "source": 0 } } }]);
        root["images"] = json!([{ "uri": "gone.ktx2" }]);
        root["meshes"][0]["primitives"][0]["material"] = json!(7);
    };
    let others = [
        embedded("a.GLB", &tower_as_glb()),
        read(&[("a.gltf", &format!("\u{feff}{}", TOWER.replace('\n', "\r\n")))]),
        tower_with(under_mirrors),
        tower_with(mirrored_box),
        tower_with(with_textures),
    ];
    for (number, other) in others.into_iter().enumerate() {
        assert!(mesh(&other.unwrap()) == mesh(&tower), "{number}");
    }

    let folder = TempDir::new().unwrap();
    let mut root: Value = serde_json::from_str(TOWER).unwrap();
    std::fs::write(folder.path().join("the tower.bin"), buffer_of(&mut root)).unwrap();
    root["buffers"][0]["uri"] = json!("the%20tower.bin");
    std::fs::write(folder.path().join("a.gltf"), root.to_string()).unwrap();
    assert!(mesh(&read_map(&folder.path().join("a.gltf"), OPTIONS).unwrap()) == mesh(&tower));
}

/// A floor of 30 by 8 units, with a door across it for each of those boxes: from and to along x, and then along y.
fn corridor(doors: &[[f64; 4]]) -> Result<Map, String> {
    let mut text = "v 0 0 0\nv 0 0 8\nv 30 0 8\nv 30 0 0\nf 1 2 3 4\n".to_owned();
    for (number, [left, right, low, high]) in doors.iter().enumerate() {
        text += &format!(
            "o {number}-door\ng wood\nv {left} {low} 0\nv {right} {high} 0\nv {left} {low} 8\nf -3 -2 -1\n"
        );
    }
    read(&[("a.obj", &text)])
}

#[test]
fn a_door_closes_the_floor_on_which_a_walker_would_touch_it() {
    for (heights, bars) in [
        ([0.0, 3.0], true),
        ([0.0, 0.0], true),
        ([-1.0, 0.05], true),
        ([0.95, 3.0], true),
        ([2.5, 5.0], false),
        ([-3.0, 0.0], false),
    ] {
        let map = corridor(&[[14.0, 15.0, heights[0], heights[1]]]).unwrap();
        let shut =
            [DoorSetting { door: Door::key_of(&map.doors()[0].name), order: 1, is_open: false }];
        let view = map.view(&shut);
        let is_barred =
            view.walk_line(view.nearest(spot(2.0, 4.0, 0.0), 0), Point::at(28.0, 4.0)).is_none();
        assert_eq!((is_barred, map.warnings().is_empty()), (bars, bars), "{heights:?}");
    }
    assert!(
        corridor(&[[14.0, 14.2, 0.0, 3.0], [14.3, 14.5, 0.0, 3.0]])
            .unwrap_err()
            .contains("close the same floor")
    );
    let stacked = |count| {
        Vec::from_iter(
            (0..count).map(|it| [14.0, 15.0, f64::from(it) * 9.0, f64::from(it) * 9.0 + 3.0]),
        )
    };
    assert_eq!(corridor(&stacked(250)).unwrap().doors().len(), 250);
    assert!(corridor(&stacked(251)).unwrap_err().contains("over the limit of 250"));
}

#[test]
fn a_concave_face_has_no_floor_in_its_gap() {
    let corners = [[0, 0], [0, 30], [30, 30], [30, 0], [22, 0], [22, 22], [8, 22], [8, 0]];
    let text =
        String::from_iter(corners.map(|[x, z]| format!("v {x} 0 {z}\n"))) + "f 1 2 3 4 5 6 7 8\n";
    let map = read(&[("a.obj", &text)]).unwrap();
    assert_eq!([4.0, 15.0, 26.0].map(|x| map.is_floor(Point::at(x, 10.0))), [true, false, true]);
}

#[test]
fn a_bake_is_kept_by_its_hash_and_a_damaged_one_is_made_again() {
    let folder = TempDir::new().unwrap();
    let cache = folder.path().join("cache");
    let bake = |text: &str| {
        std::fs::write(folder.path().join("a.obj"), text).unwrap();
        read_map(&folder.path().join("a.obj"), MapOptions { bake_cache: Some(&cache), ..OPTIONS })
            .unwrap()
    };
    let kept =
        || Vec::from_iter(std::fs::read_dir(&cache).unwrap().map(|entry| entry.unwrap().path()));
    let ramp = bake(RAMP);
    let file = kept().remove(0);
    let other = bake(&moved(RAMP, |[x, y, z]| [x, y, 2.0 * z]));
    assert_eq!(kept().len(), 2);
    std::fs::write(&file, serde_json::to_vec(mesh(&other)).unwrap()).unwrap();
    assert!(mesh(&bake(RAMP)) == mesh(&other));
    std::fs::write(&file, "[{").unwrap();
    assert!(mesh(&bake(RAMP)) == mesh(&ramp));
}

#[test]
fn a_bad_level_is_refused_with_its_cause() {
    let set = |pointer: &str, value: Value| {
        tower_with(|root| *root.pointer_mut(pointer).unwrap() = value)
    };
    let obj = |change: fn([f64; 3]) -> [f64; 3]| read(&[("a.obj", &moved(RAMP, change))]);
    let ladder = |root: &mut Value| {
        let nodes = root["nodes"].as_array_mut().unwrap();
        nodes.iter_mut().find(|it| it["name"] == "ladder's top").unwrap()["name"] = json!("top");
    };
    let cases = [
        (set("/buffers/0/uri", json!("gone.bin")), "cannot read its buffer `gone.bin`"),
        (set("/buffers/0/uri", json!("data:;base64,AAAA")), "may be cut short"),
        (
            tower_with(|it| it["extensionsRequired"] = json!(["KHR_draco_mesh_compression"])),
            "Draco compression",
        ),
        (
            tower_with(|it| it["extensionsRequired"] = json!(["EXT_meshopt_compression"])),
            "meshopt compression",
        ),
        (tower_with(|it| it["nodes"][0]["children"] = json!([0])), "its own ancestor"),
        (tower_with(ladder), "the link `ladder` needs the name of another node"),
        (set("/accessors/1/count", json!(4_000_000_000u64)), "over 1000000 triangles"),
        (set("/accessors/0/count", json!(3)), "a vertex that its mesh lacks"),
        (
            set("/meshes/0/primitives/0/attributes/POSITION", json!(9)),
            "no accessor for its positions",
        ),
        (set("/nodes/0/scale/0", json!(1e30)), "`yard` reaches over"),
        (embedded("a.glb", &tower_as_glb()[..900]), "cut short"),
        (obj(|[x, y, z]| [x, if x > 20.0 { f64::NAN } else { y }, z]), "NaN"),
        (obj(|[x, y, z]| [x, y, -z]), "its floors seem to face down"),
        (obj(|[x, y, z]| [x, -z, y]), "z up"),
        (obj(|it| it.map(|part| part * 100.0)), "in centimetres"),
        (obj(|it| it.map(|part| part / 100.0)), "only 0.24 units across"),
        (read(&[("a.obj", "v 0 0 0\nf 1 2 3\n")]), "not valid OBJ"),
        (read(&[("a.obj", "")]), "no triangles"),
    ];
    for (outcome, cause) in cases {
        let said = outcome.map_or_else(|error| error, |map| map.warnings().concat());
        assert!(said.to_lowercase().contains(&cause.to_lowercase()), "{cause}: {said}");
    }
}

#[test]
fn no_damage_to_a_file_makes_its_reader_panic() {
    let random = &mut worldmesh_base::random::Random::seeded(1);
    let glb = tower_as_glb();
    let numbers = Vec::from_iter((0..glb.len()).filter(|&place| glb[place].is_ascii_digit()));
    // A wide walker makes each bake quick.
    let options = MapOptions { walker: Walker { radius: 1.0, ..OPTIONS.walker }, ..OPTIONS };
    let mut refused = 0;
    for round in 0..300 {
        let mut damaged = glb.clone();
        let bits = random.bits() as usize;
        let place =
            if round % 3 == 0 { bits % 24 } else { numbers[numbers.len() - 1 - bits % 160] };
        damaged[place] =
            if round % 3 == 0 { random.bits() as u8 } else { b'0' + (random.bits() % 10) as u8 };
        refused += usize::from(read_embedded_map("a.glb", &damaged, options).is_err());
    }
    assert!((100..290).contains(&refused), "{refused}");
}
