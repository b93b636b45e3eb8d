//! Tiled's JSON formats and project files read as their XML does.

use serde_json::{Value, json};

use super::*;

fn tmj(objects: Value) -> String {
    let walls = json!({"type": "tilelayer", "name": "collision", "width": 3, "height": 2, "data": [0, 1, 0, 0, 0, 2147483650u32]});
    let things = json!({"type": "objectgroup", "name": "things", "objects": objects});
    json!({"type": "map", "orientation": "orthogonal", "width": 3, "height": 2, "tilewidth": 32, "tileheight": 32, "layers": [walls, things]}).to_string()
}

#[test]
fn a_json_map_equals_its_xml() {
    let object = r#"<objectgroup name="things"><object id="1" name="den" type="Spawner" x="16" y="48"><point/>
        <properties><property name="count" type="int" value="3"/></properties></object></objectgroup>"#;
    let expected = read(&[("a.tmx", &tmx(&format!("{WALLS}{object}")))]).unwrap();
    let objects = json!([{"id": 1, "name": "den", "type": "Spawner", "x": 16, "y": 48, "point": true,
        "properties": [{"name": "count", "type": "int", "value": 3}]}]);
    for name in ["a.tmj", "a.json"] {
        let map = read(&[(name, &format!("\u{feff}{}", tmj(objects.clone())))]).unwrap();
        assert_eq!((picture(&map), map.objects()), (picture(&expected), expected.objects()));
    }
}

#[test]
fn an_object_has_its_classs_defaults_and_keeps_a_list() {
    let members = json!([{"name": "count", "type": "int", "value": 5}, {"name": "kind", "type": "string", "value": "rat"}]);
    let project = json!({"folders": ["."], "propertyTypes": [{"id": 1, "name": "Spawner", "type": "class", "useAs": ["object"], "members": members}]});
    let loot = json!([{"type": "int", "value": 7}, {"type": "int", "value": 8}]);
    let objects = json!([{"id": 1, "type": "Spawner", "x": 16, "y": 48, "point": true, "properties": [
        {"name": "kind", "type": "string", "value": "wolf"}, {"name": "loot", "type": "list", "value": loot}]}]);
    let map =
        read(&[("a.tmj", &tmj(objects)), ("game.tiled-project", &project.to_string())]).unwrap();
    let den = &map.objects()[0];
    assert_eq!(
        (den.number("count"), den.text("kind"), den.property("loot")),
        (Some(5.0), Some("wolf"), Some(vec![7, 8]))
    );
}
