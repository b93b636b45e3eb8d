//! An element of a Tiled file, in XML or JSON. It knows its file, so that every error can say where it is.

use std::fmt::Display;
use std::path::Path;
use std::str::FromStr;

use super::json::{self, Tag};
use super::{MapError, extension_of, xml};

#[derive(Clone, Copy)]
pub struct Element<'a> {
    pub file: &'a Path,
    node: Node<'a>,
}

#[derive(Clone, Copy)]
enum Node<'a> {
    Xml(roxmltree::Node<'a, 'a>),
    Json(&'a Tag),
}

/// Calls `read` with the root of `text`, which must have that name.
pub fn parse<T>(
    (file, text): (&Path, &str),
    root: &'static str,
    read: impl FnOnce(Element<'_>) -> Result<T, MapError>,
) -> Result<T, MapError> {
    if matches!(&*extension_of(file), "tmj" | "tsj" | "tj" | "json") {
        let tag = json::parse(file, text, root)?;
        return read(Element { file, node: Node::Json(&tag) });
    }
    let document = xml::parse(file, text)?;
    let element = Element { file, node: Node::Xml(document.root_element()) };
    if element.name() != root {
        return Err(element.error(format!("expected <{root}>, not <{}>", element.name())));
    }
    read(element)
}

impl<'a> Element<'a> {
    pub fn name(self) -> &'a str {
        match self.node {
            Node::Xml(node) => node.tag_name().name(),
            Node::Json(tag) => tag.name,
        }
    }

    pub fn error(self, problem: impl Display) -> MapError {
        match self.node {
            Node::Xml(node) => {
                let line = node.document().text_pos_at(node.range().start).row;
                MapError::at_line(self.file, line, problem)
            }
            Node::Json(tag) if tag.path.is_empty() => MapError::new(self.file, problem),
            Node::Json(tag) => MapError::new(self.file, format!("at {}: {problem}", tag.path)),
        }
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        let (xml, json) = match self.node {
            Node::Xml(node) => (Some(node.children()), &[][..]),
            Node::Json(tag) => (None, &tag.children[..]),
        };
        let xml = xml.into_iter().flatten().filter(roxmltree::Node::is_element).map(Node::Xml);
        xml.chain(json.iter().map(Node::Json)).map(move |node| Self { node, ..self })
    }

    pub fn all(self, name: &'a str) -> impl Iterator<Item = Self> {
        self.children().filter(move |child| child.name() == name)
    }

    pub fn content(self) -> &'a str {
        match self.node {
            Node::Xml(node) => node.text().unwrap_or_default(),
            Node::Json(tag) => &tag.content,
        }
    }

    pub fn text(self, attribute: &str) -> Option<&'a str> {
        match self.node {
            Node::Xml(node) => node.attribute(attribute),
            Node::Json(tag) => tag.attributes.get(attribute).map(String::as_str),
        }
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
