//! Walls that are drawn as objects.

use super::*;

fn walls(objects: &str) -> Result<Vec<String>, String> {
    let layer = format!(r#"<objectgroup name="collision">{objects}</objectgroup>"#);
    read(&[("a.tmx", &tmx(&layer))]).map(|map| picture(&map))
}

#[test]
fn every_shape_with_an_area_or_a_length_is_a_wall() {
    let shapes = [
        (r#"x="32" y="0" width="64" height="32">"#, [".##", "..."]),
        (r#"x="32" y="0" width="64" height="32" rotation="90">"#, ["#..", "#.."]),
        (r#"x="64" y="32" width="32" height="32"><ellipse/>"#, ["...", "..#"]),
        (r#"x="0" y="32"><polygon points="0,0 64,0 64,32 0,32"/>"#, ["...", "##."]),
        (r#"x="48" y="8"><polyline points="0,0 0,48"/>"#, [".#.", ".#."]),
    ];
    for (shape, expected) in shapes {
        assert_eq!(
            walls(&format!(r#"<object id="1" {shape}</object>"#)).unwrap(),
            expected,
            "{shape}"
        );
    }
}

#[test]
fn tiles_and_objects_in_a_group_of_that_name_add_up() {
    let tiles = WALLS.replace("Collision", "rocks");
    let objects = r#"<objectgroup name="fences"><object id="1" x="0" y="32" width="32" height="32"/></objectgroup>"#;
    let group = format!(r#"<group name="collision">{tiles}{objects}</group>"#);
    assert_eq!(picture(&read(&[("a.tmx", &tmx(&group))]).unwrap()), [".#.", "#.#"]);
}

#[test]
fn what_cannot_be_a_wall_is_named() {
    for content in ["<point/>", "<text>keep out</text>"] {
        let error =
            walls(&format!(r#"<object id="17" x="5" y="5">{content}</object>"#)).unwrap_err();
        assert!(error.contains("a.tmx") && error.contains("17"), "{error}");
    }
    for unknown in
        ["<star/>", r#"<object id="1" x="0" y="0" width="9" height="9"><star/></object>"#]
    {
        assert!(walls(unknown).unwrap_err().contains("`star`"));
    }
    let error = read(&[("a.tmx", &tmx(r#"<imagelayer name="collision"/>"#))]).err().unwrap();
    assert!(error.contains("the imagelayer `collision`"), "{error}");
}
