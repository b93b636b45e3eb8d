//! Tiled's XML formats: `.tmx`, `.tsx` and `.tx`.

use std::path::Path;

use roxmltree::{Document, ParsingOptions};

use super::MapError;

/// Each takes about 100 bytes.
const MAX_NODES: u32 = 8 << 20;
/// The parser descends by recursion.
const MAX_DEPTH: usize = 64;

pub fn parse<'a>(file: &Path, text: &'a str) -> Result<Document<'a>, MapError> {
    if is_too_deep(text) {
        return Err(MapError::new(file, format!("its elements nest over {MAX_DEPTH} deep")));
    }
    // Old versions of Tiled name a DTD. Nothing is fetched for it.
    let options = ParsingOptions { allow_dtd: true, nodes_limit: MAX_NODES, ..<_>::default() };
    Document::parse_with_options(text.trim_ascii_start(), options).map_err(|error| match error {
        roxmltree::Error::UnclosedRootNode | roxmltree::Error::UnexpectedEndOfStream => {
            MapError::new(file, "the file is cut short")
        }
        error => MapError::new(file, format!("not valid XML: {error}")),
    })
}

fn is_too_deep(text: &str) -> bool {
    let mut depth = 0usize;
    text.split('<').skip(1).any(|tag| {
        depth = match tag.bytes().next() {
            Some(b'/') => depth.saturating_sub(1),
            Some(b'!' | b'?') => depth,
            _ => depth + usize::from(!tag.trim_ascii_end().ends_with("/>")),
        };
        depth > MAX_DEPTH
    })
}
