//! The game of docs/guide.md, with the test that the guide gives it.

#[expect(dead_code, reason = "its `main` is for the reader's crate")]
#[path = "main.rs"]
mod wisps;

#[test]
fn the_guides_code_is_what_is_compiled_here() {
    let blocks = include_str!("../../../docs/guide.md").split("```rust\n").skip(1);
    let code: Vec<_> = blocks.filter_map(|block| Some(block.split_once("```")?.0)).collect();
    assert_eq!(code.join("\n"), include_str!("main.rs"));
}
