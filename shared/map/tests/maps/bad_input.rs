//! A map that cannot be used is refused with its file and the cause.

use super::*;

#[test]
fn each_fault_names_the_file_and_the_cause() {
    let good = tmx(WALLS);
    let huge = good.replace(r#"width="3" height="2""#, r#"width="90000" height="90000""#);
    let off_grid = r#"{"maps": [{"fileName": "good.tmx", "x": 5, "y": 0}]}"#;
    for (name, text, file, cause) in [
        ("a.tmx", &*good.replace("Collision", "Walls"), "a.tmx", "no layer named `collision`"),
        (
            "a.tmx",
            &tmx(&format!(r#"<tileset firstgid="1" source="gone.tsx"/>{WALLS}"#)),
            "a.tmx",
            "gone.tsx",
        ),
        ("a.tmx", &good.replace("0,0,2147483650", "0"), "a.tmx", "expected 3 by 2 tiles"),
        ("a.tmx", &good.replace("0,1,0", "0,x,0"), "a.tmx", "`x` is no tile"),
        ("a.tmx", &good.replace("csv", "base64"), "a.tmx", "not valid base64"),
        ("a.tmx", &huge, "a.tmx", "over the limit"),
        ("a.tmx", &good.replace("0,1,0,\n0,0", "1,1,1,1,1"), "a.tmx", "no floor"),
        ("a.tmj", "{\n\"layers\": [,]}", "a.tmj", "line 2"),
        (
            "a.map",
            "type octile\nheight 2\nwidth 2\nmap\n..\n",
            "a.map",
            "ends after 1 of its 2 rows",
        ),
        ("a.map", "type octile\nheight 1\nwidth 2\nmap\n.?\n", "a.map, line 5", "`?`"),
        ("w.world", r#"{"maps": [{"fileName": "gone.tmx"}]}"#, "gone.tmx", "No such file"),
        ("w.world", off_grid, "w.world", "off the grid"),
        ("w.world", "{}", "w.world", "no maps"),
    ] {
        let error = read(&[(name, text), ("good.tmx", &good)]).unwrap_err();
        assert!(error.starts_with(file) && error.contains(cause), "{cause}: {error}");
    }
}

#[test]
fn a_file_that_is_cut_short_anywhere_is_refused() {
    for (name, text) in
        [("a.tmx", &*tmx(WALLS)), ("a.map", "type octile\nheight 2\nwidth 2\nmap\n..\n.@")]
    {
        for length in 0..text.len() {
            let error = read(&[(name, &text[..length])]).unwrap_err();
            assert!(error.starts_with(name), "{error}");
        }
    }
}

#[test]
fn deep_nesting_is_refused_and_overflows_no_stack() {
    let nested = format!("{}{WALLS}{}", "<group>".repeat(100_000), "</group>".repeat(100_000));
    assert!(read(&[("a.tmx", &tmx(&nested))]).unwrap_err().starts_with("a.tmx"));
}
