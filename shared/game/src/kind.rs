//! What a game declares about one kind of body.

use std::marker::PhantomData;

use worldmesh_base::geometry::grains;
use worldmesh_base::id::KindId;
use worldmesh_protocol::Range;
use worldmesh_protocol::fields::{Audience, Field};

use crate::any_game::OfGame;
use crate::behaviour::boxed;
use crate::{Behaviour, BodyHooks, Game, Select};

pub(super) type BodyFactory = fn() -> Box<dyn Behaviour>;

/// A kind of body. Its bodies are markers, which others see, and may also be watchers.
pub struct Kind<G: Game> {
    pub(super) rules: KindRules,
    pub(super) maker: BodyFactory,
    game: OfGame<G>,
}

/// The part of a kind that is data. Lengths are in grains.
#[derive(Debug, Clone)]
pub struct KindRules {
    pub name: &'static str,
    /// What clients know it by.
    pub number: KindId,
    pub fields: &'static [Field],
    /// What subscribers and clients know each field by.
    pub field_numbers: Vec<u8>,
    /// A bit for each field that everyone sees, and for each that the owner does.
    pub public_fields: u64,
    pub own_fields: u64,
    pub is_marker: bool,
    pub is_durable: bool,
    pub watch: Option<Watch>,
    pub view_radius: Option<i32>,
    pub speed: Option<f32>,
    /// A patch has taken it out of force, and its last bodies may still be on their way out.
    pub is_retired: bool,
}

#[derive(Debug, Clone)]
pub struct Watch {
    pub range: Range,
    pub includes: fn(&str) -> bool,
    /// By kind, once all are known.
    pub is_watched: Vec<bool>,
}

impl KindRules {
    pub fn new(name: &'static str, fields: &'static [Field]) -> Self {
        let mut rules = Self {
            name,
            number: KindId::default(),
            fields,
            field_numbers: Vec::new(),
            public_fields: 0,
            own_fields: 0,
            is_marker: true,
            is_durable: false,
            watch: None,
            view_radius: None,
            speed: None,
            is_retired: false,
        };
        rules.set_fields(fields);
        rules
    }

    pub(crate) fn retired(name: &'static str) -> Self {
        Self { is_retired: true, ..Self::new(name, &[]) }
    }

    /// The name of the field that subscribers know by that number.
    pub fn public_field(&self, number: u8) -> Option<&'static str> {
        let mut numbered = self.fields.iter().zip(&self.field_numbers);
        let found =
            numbered.find(|&(field, &own)| own == number && field.audience == Audience::Everyone);
        found.map(|(field, _)| field.name)
    }

    pub fn set_fields(&mut self, fields: &'static [Field]) {
        self.fields = fields;
        self.public_fields = Audience::Everyone.sees(fields);
        self.own_fields = Audience::Owner.sees(fields);
        self.is_durable |= fields.iter().any(|field| field.is_durable);
    }
}

impl<G: Game> Kind<G> {
    /// The kind whose fields and hooks are those of `K`. If any field is durable, so is the kind.
    pub fn of<K: BodyHooks<G>>() -> Self {
        let rules = KindRules::new(K::NAME, K::FIELDS);
        Self { rules, maker: || boxed::<G, K>(K::default()), game: PhantomData }
    }

    /// Makes it a watcher: the markers that `S` selects enter within `radius`, and leave beyond
    /// `leave_radius`.
    pub fn watches<S: Select>(mut self, radius: f32, leave_radius: f32) -> Self {
        let range = Range { enter: grains(radius.into()), leave: grains(leave_radius.into()) };
        self.rules.watch = Some(Watch { range, includes: S::includes, is_watched: Vec::new() });
        self
    }

    /// Clients see it only this near, if that is nearer than `world.view_radius`.
    pub fn seen_within(mut self, radius: f32) -> Self {
        self.rules.view_radius = Some(grains(radius.into()).max(0));
        self
    }

    /// Makes it no marker: no watcher, query or client sees it. For triggers.
    pub fn unseen(mut self) -> Self {
        self.rules.is_marker = false;
        self
    }

    /// How fast its bodies are at first, in units a second, if that is below the top speed.
    pub fn speed(mut self, speed: f32) -> Self {
        self.rules.speed = Some(speed.max(0.0));
        self
    }

    /// Saves its bodies, so that they outlast a restart or their node's crash, even with no durable
    /// field. Players are always saved.
    pub fn durable(mut self) -> Self {
        self.rules.is_durable = true;
        self
    }
}
