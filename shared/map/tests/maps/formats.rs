//! What each format reads as.

use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};
use worldmesh_map::MapInternals;

use super::*;

#[test]
fn every_layer_encoding_gives_the_same_walls() {
    let tiles = [0, 1, 0, 0, 0, 0x8000_0002u32];
    let bytes = tiles.map(u32::to_le_bytes).concat();
    let mut zlib = ZlibEncoder::new(Vec::new(), Compression::fast());
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    zlib.write_all(&bytes).and(gzip.write_all(&bytes)).unwrap();
    let packed = [
        ("", bytes.clone()),
        ("zlib", zlib.finish().unwrap()),
        ("gzip", gzip.finish().unwrap()),
        ("zstd", zstd::encode_all(&bytes[..], 1).unwrap()),
    ];
    let mut data = Vec::from(packed.map(|(compression, bytes)| {
        format!(
            r#"<data encoding="base64" compression="{compression}"> {} </data>"#,
            STANDARD.encode(bytes)
        )
    }));
    data.push(format!(
        "<data>{}</data>",
        tiles.map(|gid| format!(r#"<tile gid="{gid}"/>"#)).concat()
    ));
    let layers = data
        .iter()
        .map(|data| format!(r#"<layer name="COLLISION" width="3" height="2">{data}</layer>"#));
    for layer in layers.chain([WALLS.into(), format!("<group>{WALLS}</group>")]) {
        assert_eq!(picture(&read(&[("a.tmx", &tmx(&layer))]).unwrap()), [".#.", "..#"], "{layer}");
    }
}

#[test]
fn a_byte_order_mark_and_windows_line_ends_change_nothing() {
    let saved = format!("\u{feff}{}", tmx(WALLS).replace('\n', "\r\n"));
    assert_eq!(picture(&read(&[("A.TMX", &saved)]).unwrap()), [".#.", "..#"]);
    let grid = "\u{feff}type octile\r\nheight 2\r\nwidth 3\r\nmap\r\n.@G\r\nS.T\r\n\r\n";
    assert_eq!(picture(&read(&[("a.map", grid)]).unwrap()), [".#.", "..#"]);
}

#[test]
fn an_infinite_map_is_wall_where_nothing_is_drawn() {
    let text = r#"<map infinite="1" width="9" height="9" tilewidth="16" tileheight="16">
        <layer name="ground"><data encoding="csv"><chunk x="2" y="0" width="2" height="1">5,5</chunk></data></layer>
        <layer name="collision"><data encoding="csv"><chunk x="-2" y="-1" width="2" height="2">0,1,0,0</chunk></data></layer>
    </map>"#;
    let map = read(&[("a.tmx", text)]).unwrap();
    assert_eq!(picture(&map), [".#####", "..##.."]);
    assert_eq!(map.bounds().min, Point::at(-2.0, -1.0));
}

#[test]
fn in_a_world_floor_wins_where_maps_overlap_and_outside_them_is_wall() {
    let listed = r#"{"maps": [{"fileName": "a.tmx", "x": 0, "y": 0}, {"fileName": "b.tmx", "x": 64, "y": 32}]}"#;
    let by_pattern = r#"{"patterns": [{"regexp": "m(\\d+)_(\\d+)\\.tmx", "multiplierX": 64, "multiplierY": 32}]}"#;
    let map = tmx(WALLS);
    for (world, [first, second]) in
        [(listed, ["a.tmx", "b.tmx"]), (by_pattern, ["m0_0.tmx", "m1_1.tmx"])]
    {
        let world = read(&[("w.world", world), (first, &map), (second, &map)]).unwrap();
        assert_eq!(picture(&world), [".#.##", "...#.", "##..#"]);
        assert_eq!(world.part(second.trim_end_matches(".tmx")).unwrap().min, Point::at(2.0, 1.0));
    }
}

#[test]
fn objects_inherit_from_templates_and_tiles_whose_images_are_missing() {
    let tileset = r#"<tileset name="t"><image source="gone.png"/>
        <tile id="1" type="chest"><properties><property name="gold" type="int" value="7"/></properties></tile>
    </tileset>"#;
    let template = r#"<template><object name="rat" type="spawn" width="32" height="32"><properties>
        <property name="count" value="2"/><property name="fierce" type="bool" value="true"/>
    </properties></object></template>"#;
    let map = tmx(&format!(
        r#"<tileset firstgid="1" source="t.tsx"/>{WALLS}<objectgroup>
            <object id="4" template="rat.tx" x="64" y="0"><properties><property name="count" value="5"/></properties></object>
            <object id="5" gid="2" x="0" y="64" width="32" height="32"/>
        </objectgroup>"#
    ));
    let map = read(&[("a.tmx", &map), ("t.tsx", tileset), ("rat.tx", template)]).unwrap();
    let [rat, chest] = map.objects() else { panic!("{:?}", map.objects()) };
    assert_eq!(
        (&*rat.name, &*rat.class, rat.area.to_units()),
        ("rat", "spawn", [2.0, 0.0, 3.0, 1.0])
    );
    assert_eq!((rat.number("count"), rat.property("fierce")), (Some(5.0), Some(true)));
    assert_eq!((&*chest.class, chest.number("gold")), ("chest", Some(7.0)));
    assert_eq!(Vec::from_iter(map.objects_at(Point::at(0.5, 1.5)).map(|object| object.id)), [5]);
}
