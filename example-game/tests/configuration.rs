//! docs/configuration.md. `UPDATE_DOCS=1` writes its table anew.

use worldmesh_game::AnyGame;

use crate::game::Example;

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/configuration.md");

#[test]
fn the_reference_explains_every_key_as_the_code_has_it() {
    let text = std::fs::read_to_string(PATH).unwrap();
    let table = worldmesh_config::reference(&AnyGame::new(Example).keys);
    let (introduction, listed) = text.split_at(text.find("| key | default |").unwrap());
    assert!(!table.contains("|  |"), "a key has no help");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(PATH, format!("{introduction}{table}")).unwrap();
    }
    assert_eq!(listed, table, "run this test with UPDATE_DOCS=1");
}
