//! The parts of a type, by which two builds are compared.

use rmpv::Value;

use super::Payload;
use super::probe::{Finding, Step, TypeProbe};

/// A type with more parts is compared by so many.
const MAX_PARTS: usize = 10_000;

/// What is said of a type that takes whatever it finds, as an untagged enum does.
pub const OPAQUE: &str = "opaque";

#[derive(Debug, Clone)]
pub struct TypePart {
    route: Vec<Step>,
    /// What it is, such as `u32` or `struct`.
    pub what: String,
    /// For a member of a struct: why builds with and without it could not read each other's values.
    pub obstacle: Option<&'static str>,
}

impl TypePart {
    /// The way to it from the whole, such as `[].serial`.
    pub fn path(&self) -> String {
        self.route.iter().map(Step::text).collect()
    }

    /// The same for the part that holds it, unless it is the whole.
    pub fn outer_path(&self) -> Option<String> {
        Some(self.route.split_last()?.1.iter().map(Step::text).collect())
    }

    pub fn is_member(&self) -> bool {
        matches!(self.route.last(), Some(Step::Member(_)))
    }

    pub fn is_variant(&self) -> bool {
        matches!(self.route.last(), Some(Step::Variant(_)))
    }

    /// Whether a value of the whole type has this part.
    pub fn occurs_in(&self, value: &Payload) -> bool {
        rmpv::decode::read_value(&mut value.as_bytes()).is_ok_and(|it| leads_into(&self.route, &it))
    }
}

fn leads_into(route: &[Step], value: &Value) -> bool {
    let Some((step, rest)) = route.split_first() else { return true };
    match (step, value) {
        (Step::Variant(name), Value::String(text)) => text.as_str() == Some(name),
        (Step::Variant(name) | Step::Member(name), Value::Map(entries)) => {
            entries.iter().any(|(key, inner)| key.as_str() == Some(name) && leads_into(rest, inner))
        }
        (Step::Key, Value::Map(entries)) => entries.iter().any(|(key, _)| leads_into(rest, key)),
        (Step::Value, Value::Map(entries)) => entries.iter().any(|(_, it)| leads_into(rest, it)),
        (Step::Item, Value::Array(items)) => items.iter().any(|item| leads_into(rest, item)),
        (Step::Place(place), Value::Array(items)) => {
            items.get(*place).is_some_and(|item| leads_into(rest, item))
        }
        (Step::Present, value) => !value.is_nil() && leads_into(rest, value),
        _ => false,
    }
}

/// The whole comes first.
pub fn parts_of(probe: TypeProbe) -> Vec<TypePart> {
    let mut explorer = Explorer { probe, route: Vec::new(), outer: Vec::new(), parts: Vec::new() };
    explorer.explore(None);
    explorer.parts
}

struct Explorer {
    probe: TypeProbe,
    route: Vec<Step>,
    /// The Rust type of each part that the route leads through.
    outer: Vec<&'static str>,
    parts: Vec<TypePart>,
}

impl Explorer {
    fn explore(&mut self, obstacle: Option<&'static str>) {
        let route = self.route.clone();
        let part = self.parts.push_mut(TypePart { route, what: OPAQUE.into(), obstacle });
        let Some(Finding { what, rust_type, mut steps, .. }) = self.probe.follow(&self.route)
        else {
            return;
        };
        if let Some(level) = self.outer.iter().position(|it| !it.is_empty() && *it == rust_type) {
            part.what = format!("the same as {} levels up", self.outer.len() - level);
            return;
        }
        part.what = what.into();
        let is_struct = what == "struct";
        let is_strict = is_struct && self.probe.is_strict(&self.route);
        let optional = is_struct.then(|| self.probe.optional_members(&self.route, &steps));
        // Members and variants travel by name, so their order does not matter.
        steps.sort();
        self.outer.push(rust_type);
        for step in steps {
            let obstacle = match &optional {
                Some(_) if is_strict => Some("its struct denies unknown fields"),
                Some(optional) if !optional.contains(&step.name()) => Some(
                    "older values lack it: make it an `Option`, or give it `#[serde(default)]`",
                ),
                _ => None,
            };
            if self.parts.len() < MAX_PARTS {
                self.route.push(step);
                self.explore(obstacle);
                self.route.pop();
            }
        }
        self.outer.pop();
    }
}
