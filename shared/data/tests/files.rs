//! Data files as designers save them.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use worldmesh_data::DataFiles;

const CLEAN: &str =
    "name,hit_points,weight,is_rare,slot\nsword,1200,2.5,true,MainHand\n007,5,,false,Bag\n";

#[derive(Debug, PartialEq, Deserialize)]
struct Item {
    name: String,
    hit_points: u32,
    weight: Option<f32>,
    is_rare: bool,
    slot: Slot,
}

#[derive(Debug, PartialEq, Deserialize)]
enum Slot {
    MainHand,
    Bag,
}

fn read<T: DeserializeOwned>(file: &str, bytes: impl AsRef<[u8]>) -> Result<T, String> {
    let folder = tempfile::tempdir().expect("there is room for a folder");
    std::fs::write(folder.path().join(file), bytes).expect("it can be written");
    DataFiles::read(folder.path())?.get("items")?.typed()
}

fn items() -> Vec<Item> {
    vec![
        Item {
            name: "sword".into(),
            hit_points: 1200,
            weight: Some(2.5),
            is_rare: true,
            slot: Slot::MainHand,
        },
        Item { name: "007".into(), hit_points: 5, weight: None, is_rare: false, slot: Slot::Bag },
    ]
}

#[test]
fn a_table_as_a_spreadsheet_saves_it_reads_as_the_clean_one() {
    let german = CLEAN.replace(',', ";").replace('.', ",").replace("1200", "1.200");
    let for_scripts = json!([
        { "name": "sword", "hit_points": 1200, "weight": 2.5, "is_rare": true, "slot": "MainHand" },
        { "name": "007", "hit_points": 5, "is_rare": false, "slot": "Bag" },
    ]);
    for text in [
        CLEAN.into(),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace(',', "\t"),
        format!("sep=;\n{german}"),
        format!("Items, second draft\n\n{german};;;;\n"),
        format!("Items,,,,\n,,,,\n{CLEAN},,,,\n# checked\n"),
        CLEAN
            .replace("hit_points", " Hit Points ")
            .replace("true", "TRUE")
            .replace("1200", "\"1,200\""),
        CLEAN.replace("1200", "1200.0").replace('\n', ",\n"),
    ] {
        assert_eq!(read("items.csv", &text), Ok(items()), "{text}");
        assert_eq!(read::<Value>("items.CSV", &text), Ok(for_scripts.clone()), "{text}");
    }
    let utf16 = format!("\u{feff}{CLEAN}");
    assert_eq!(
        read("items.csv", Vec::from_iter(utf16.encode_utf16().flat_map(u16::to_le_bytes))),
        Ok(items())
    );
}

#[test]
fn what_is_wrong_or_in_doubt_is_named_by_its_line() {
    for (rows, problem) in [
        ("\n\naxe,many,1,true,Bag", "line 6: `hit_points` is \"many\": expected a plain number"),
        ("axe,1.5,1,true,Bag", "line 4: `hit_points` is \"1.5\": invalid type"),
        ("axe,,1,true,Bag", "line 4: missing field `hit_points`"),
        ("axe,1,1,true,Hat", "line 4: `slot` is \"Hat\": unknown variant"),
        ("axe,1,1,5,true,Bag", "line 4: \"Bag\" is in no column that line 1 names"),
        ("axe,1,\"1,5\",true,Bag", "line 4: \"1,5\" has a decimal comma, and \"2.5\" on line 2"),
        ("\"axe,1,1,true,Bag\nbow,1,1,true,Bag", "line 4: a quote is never closed"),
        ("Total,1205,2.5,,", "line 4: it looks like a row of totals"),
        ("\nSaved on Monday", "line 5: it looks like a note"),
    ] {
        let why = read::<Vec<Item>>("items.csv", format!("{CLEAN}{rows}")).unwrap_err();
        assert!(why.starts_with(&format!("items.csv: {problem}")), "{why}");
    }
    for (text, problem) in [
        ("name;price\naxe;1,234\n", "line 2: \"1,234\" may have decimals"),
        ("name;price\naxe;1.500\n", "line 2: \"1.500\" may have decimals"),
        (",name,price\n0,axe,10\n1,bow,20\n", "line 2: \"0\" is in no column"),
        ("name,price,\naxe,10,check\n", "line 2: \"check\" is in no column"),
        ("name,price\naxe,10\n# 1 fan,10\n", "line 3: it may be a comment or a row"),
    ] {
        let why = read::<Value>("items.csv", text).unwrap_err();
        assert!(why.contains(problem), "{why}");
    }
    assert_eq!(read::<Value>("items.csv", "").unwrap_err(), "items.csv: it has no header");
}

#[test]
fn documents_are_typed_too() {
    let expected = Ok(json!({ "drops": [{ "chance": 0.5 }] }));
    assert_eq!(read("items.toml", "[[drops]]\nchance = 0.5"), expected);
    assert_eq!(read("items.json", "\u{feff}{\"drops\": [{\"chance\": 0.5}]}"), expected);
    assert!(
        read::<Value>("items.toml", "a = 1\nb = ").unwrap_err().starts_with("items.toml: line 2")
    );
    let why = read::<Vec<Item>>("items.json", r#"[{"name": 5}]"#).unwrap_err();
    assert!(why.starts_with("items.json: [0].name: invalid type"), "{why}");
}

#[test]
fn a_title_is_no_header_and_a_value_is_no_comment() {
    for (text, rows) in [
        ("Saved by,Ann\n\nname,price\naxe,10\n", json!([{ "name": "axe", "price": 10 }])),
        ("# by Ann, at home\nname,price\naxe,10\n", json!([{ "name": "axe", "price": 10 }])),
        ("name,price\n\naxe,10\n", json!([{ "name": "axe", "price": 10 }])),
        ("# of drops,name\n2,axe\n", json!([{ "of_drops": 2, "name": "axe" }])),
        ("colour\n#ff0000\n", json!([{ "colour": "#ff0000" }])),
    ] {
        assert_eq!(read::<Value>("items.csv", text), Ok(rows), "{text}");
    }
}
