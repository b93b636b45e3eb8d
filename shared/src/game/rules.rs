//! What a game declares up front. The width of the border zone follows from it.

use crate::aoi::Range;
use crate::geometry::grains;
use crate::id::KindId;

/// Clients are sent every kind's name when they enter.
const MAX_KINDS: usize = 1024;
const MAX_NAME_BYTES: usize = 48;

/// A game's kinds and limits.
#[derive(Debug, Clone)]
pub struct Rules {
    pub(crate) top_speed: f32,
    query_radius: f32,
    kinds: Vec<Kind>,
}

impl Rules {
    /// Rules under which no body moves faster than `top_speed` units a second.
    pub fn new(top_speed: f32) -> Self {
        Self { top_speed, query_radius: 0.0, kinds: Vec::new() }
    }

    /// The widest radius that hooks query. A wider query is cut to the widest radius declared, on
    /// one node as on many.
    pub fn query_radius(self, query_radius: f32) -> Self {
        Self { query_radius, ..self }
    }

    /// Adds a kind. Kinds are numbered from 0, in the order in which they are added.
    pub fn kind(mut self, kind: Kind) -> Self {
        self.kinds.push(kind);
        self
    }

    #[doc(hidden)]
    pub fn kinds(&self) -> &[Kind] {
        &self.kinds
    }

    #[doc(hidden)]
    #[inline]
    pub fn get(&self, kind: KindId) -> Option<&Kind> {
        self.kinds.get(usize::from(kind.0))
    }

    pub(crate) fn widest_radius(&self) -> i32 {
        let watches = self.kinds.iter().filter_map(|kind| kind.watch.as_ref());
        watches
            .map(|watch| watch.range.leave)
            .fold(grains(self.query_radius.into()).max(0), i32::max)
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        if !(self.top_speed > 0.0 && self.top_speed.is_finite()) {
            return Err(format!("has a top speed of {}, which must be above 0", self.top_speed));
        }
        if !(1..=MAX_KINDS).contains(&self.kinds.len()) {
            return Err(format!("must declare from 1 to {MAX_KINDS} kinds"));
        }
        for (index, Kind { id, name, watch, .. }) in self.kinds.iter().enumerate() {
            let problem = if usize::from(id.0) != index {
                format!("as number {id}, but adds it in place {index}")
            } else if !(1..=MAX_NAME_BYTES).contains(&name.len()) {
                format!("with a name that is not 1 to {MAX_NAME_BYTES} bytes long")
            } else if self.kinds[..index].iter().any(|earlier| earlier.name == *name) {
                "twice".into()
            } else if watch.as_ref().is_some_and(|w| !(0..=w.range.leave).contains(&w.range.enter))
            {
                "with a radius that is not between 0 and its leave radius".into()
            } else {
                continue;
            };
            return Err(format!("declares the kind `{name}` {problem}"));
        }
        Ok(())
    }
}

/// A kind of entity. Its bodies are markers, which others see, and may also be watchers.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Kind {
    #[doc(hidden)]
    pub id: KindId,
    #[doc(hidden)]
    pub name: &'static str,
    #[doc(hidden)]
    pub is_marker: bool,
    #[doc(hidden)]
    pub watch: Option<Watch>,
}

#[derive(Debug, Clone)]
pub struct Watch {
    pub range: Range,
    pub kinds: Vec<KindId>,
}

impl Kind {
    /// A marker. Saves name their kind, so the number may change between releases and the name not.
    pub fn new(id: KindId, name: &'static str) -> Self {
        Self { id, name, is_marker: true, watch: None }
    }

    /// Makes it a watcher: markers of `kinds` enter within `radius`, and leave beyond `leave_radius`.
    pub fn watches(self, kinds: &[KindId], radius: f32, leave_radius: f32) -> Self {
        let range = Range { enter: grains(radius.into()), leave: grains(leave_radius.into()) };
        Self { watch: Some(Watch { range, kinds: kinds.to_vec() }), ..self }
    }

    /// Makes it no marker: no watcher, query or client sees it. For triggers and spawners.
    pub fn unseen(self) -> Self {
        Self { is_marker: false, ..self }
    }
}
