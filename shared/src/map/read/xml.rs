//! Elements that know their file, so that every error can name it with the line.

use std::fmt::Display;
use std::path::Path;
use std::str::FromStr;

use roxmltree::{Document, Node, ParsingOptions};

use super::MapError;

/// Each takes about 100 bytes.
const MAX_NODES: u32 = 8 << 20;
/// The parser descends by recursion.
const MAX_DEPTH: usize = 64;

#[derive(Clone, Copy)]
pub struct Element<'a> {
    pub file: &'a Path,
    node: Node<'a, 'a>,
}

/// Calls `read` with the root of `text`, which must have that name.
pub fn parse<T>(
    (file, text): (&Path, &str),
    root: &str,
    read: impl FnOnce(Element<'_>) -> Result<T, MapError>,
) -> Result<T, MapError> {
    if is_too_deep(text) {
        return Err(MapError::new(file, format!("its elements nest over {MAX_DEPTH} deep")));
    }
    // Old versions of Tiled name a DTD. Nothing is fetched for it.
    let options = ParsingOptions { allow_dtd: true, nodes_limit: MAX_NODES, ..<_>::default() };
    let document = Document::parse_with_options(text.trim_ascii_start(), options);
    let document = document.map_err(|error| match error {
        roxmltree::Error::UnclosedRootNode | roxmltree::Error::UnexpectedEndOfStream => {
            MapError::new(file, "the file is cut short")
        }
        error => MapError::new(file, format!("not valid XML: {error}")),
    })?;
    match (Element { file, node: document.root_element() }) {
        element if element.name() == root => read(element),
        element => Err(element.error(format!("expected <{root}>, not <{}>", element.name()))),
    }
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

impl<'a> Element<'a> {
    pub fn name(self) -> &'a str {
        self.node.tag_name().name()
    }

    pub fn error(self, problem: impl Display) -> MapError {
        let line = self.node.document().text_pos_at(self.node.range().start).row;
        MapError::at_line(self.file, line, problem)
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        self.node.children().filter(Node::is_element).map(move |node| Self { node, ..self })
    }

    pub fn all(self, name: &'a str) -> impl Iterator<Item = Self> {
        self.children().filter(move |child| child.name() == name)
    }

    pub fn content(self) -> &'a str {
        self.node.text().unwrap_or_default()
    }

    pub fn text(self, attribute: &str) -> Option<&'a str> {
        self.node.attribute(attribute)
    }

    pub fn optional<T: FromStr>(self, attribute: &str) -> Result<Option<T>, MapError> {
        let unfit = |text| self.error(format!("`{attribute}` cannot be \"{text:.40}\""));
        self.text(attribute).map(|text| text.trim().parse().map_err(|_| unfit(text))).transpose()
    }

    pub fn required<T: FromStr>(self, attribute: &str) -> Result<T, MapError> {
        let missing = || self.error(format!("<{}> has no `{attribute}`", self.name()));
        self.optional(attribute)?.ok_or_else(missing)
    }

    /// A finite one, or 0 if there is none.
    pub fn number(self, attribute: &str) -> Result<f64, MapError> {
        let number = Some(self.optional::<f64>(attribute)?.unwrap_or(0.0));
        number
            .filter(|it| it.is_finite())
            .ok_or_else(|| self.error(format!("`{attribute}` is not finite")))
    }
}
