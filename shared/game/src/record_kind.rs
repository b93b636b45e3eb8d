//! What a game declares about one kind of record.

use std::any::TypeId;
use std::marker::PhantomData;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use worldmesh_base::id::{EntityId, KindTag};
use worldmesh_protocol::fields::{Payload, PayloadInternals, TypeProbe};

use crate::any_game::OfGame;
use crate::record::{RecordFactory, hookless, typed_record};
use crate::service::{ServiceHooks, call_service};
use crate::{Game, RecordFields, RecordHooks, ScriptFields, Service};

/// Turns JSON into a message for a record, if it is one.
pub type MessageReader = fn(serde_json::Value) -> Result<Payload, String>;

/// A kind of record besides the players', such as a guild or a market.
pub struct RecordKind<G: Game>(pub(crate) RecordKindRules, OfGame<G>);

/// What a [`RecordKind`] has declared.
#[derive(Debug, Clone)]
pub struct RecordKindRules {
    pub name: &'static str,
    pub tag: KindTag,
    pub fields: ScriptFields,
    /// The named records that take requests before anything has written them.
    pub public: Vec<String>,
    pub pool: Option<String>,
    pub rate: Option<RequestRate>,
    /// The name of its field that is a relay.
    pub relay: Option<&'static str>,
    pub(crate) service: Option<ServiceHooks>,
    pub request: TypeProbe,
    pub reply: TypeProbe,
    /// Present if the game has declared it.
    pub reply_type: Option<(TypeId, &'static str)>,
    pub message: TypeProbe,
    pub read_message: MessageReader,
    /// Absent for a kind that a script has declared.
    make: Option<RecordFactory>,
}

/// How often one player may ask the records of one kind.
#[derive(Debug, Clone, Copy)]
pub struct RequestRate {
    pub interval: Duration,
    pub burst: u32,
}

impl<G: Game> RecordKind<G> {
    /// The kind whose fields and hooks are those of `K`. Its records' ids stem from its name, which must never change.
    pub fn of<K: RecordHooks<G>>() -> Self {
        let rules = RecordKindRules {
            fields: ScriptFields { declared: K::FIELDS, values: Vec::new() },
            request: TypeProbe::of::<K::Command>(),
            message: TypeProbe::of::<K::Message>(),
            read_message: read_message::<K::Message>,
            make: Some(typed_record::<G, K>),
            ..RecordKindRules::scripted(K::NAME)
        };
        Self(rules, PhantomData)
    }

    /// The same for a [`Service`]. If it has no fields, requests to its [public](Self::public) records do not wait for
    /// each other: each locks that record only if it changes the record's own rows, timers, jobs or watchers.
    pub fn service<K: Service<G>>() -> Self {
        let mut kind = Self::of::<K>();
        kind.0.service = Some(call_service::<G, K>);
        kind
    }

    /// Lets each player ask its records `burst` times at once, and then once in each `interval`. Further requests are
    /// refused with the code `too_frequent`.
    pub fn rate(mut self, interval: Duration, burst: u32) -> Self {
        self.0.rate = Some(RequestRate { interval, burst });
        self
    }

    /// Gives each of its records a relay, which the field of that name describes. The field's type is `Relay`.
    pub fn relay(mut self, field: &'static str) -> Self {
        self.0.relay = Some(field);
        self
    }

    /// Tells clients of its record with that name, and lets them send it requests from the start. Any other record
    /// takes requests only once a transaction has written it, so no client can bring one into being.
    pub fn public(mut self, name: &str) -> Self {
        self.0.public.push(name.into());
        self
    }

    /// Declares the one type that its `command` hook replies with, so that clients are told its structure.
    pub fn replies<R: Serialize + DeserializeOwned + 'static>(mut self) -> Self {
        self.0.reply = TypeProbe::of::<R>();
        self.0.reply_type = Some((TypeId::of::<R>(), std::any::type_name::<R>()));
        self
    }

    /// Puts its records on the object servers of that pool, whenever one is running.
    pub fn pool(mut self, pool: &str) -> Self {
        self.0.pool = Some(pool.into());
        self
    }
}

pub(crate) fn read_message<M: Serialize + DeserializeOwned>(
    json: serde_json::Value,
) -> Result<Payload, String> {
    Payload::encode(&serde_json::from_value::<M>(json).map_err(|error| error.to_string())?)
}

impl RecordKindRules {
    /// One with no fields yet, which takes any request and any message.
    pub fn scripted(name: &'static str) -> Self {
        Self {
            name,
            tag: KindTag::of(name),
            fields: ScriptFields::default(),
            public: Vec::new(),
            pool: None,
            rate: None,
            relay: None,
            service: None,
            request: TypeProbe::ANY,
            reply: TypeProbe::ANY,
            reply_type: None,
            message: TypeProbe::ANY,
            read_message: |json| Payload::encode(&json),
            make: None,
        }
    }

    pub fn is_scripted(&self) -> bool {
        self.make.is_none()
    }

    /// Whether a request to that record of this kind can do without its lock.
    pub fn needs_no_lock(&self, record: EntityId) -> bool {
        self.service.is_some()
            && self.fields.declared.is_empty()
            && self.public_records().any(|(_, id)| id == record)
    }

    /// Each with its id.
    pub fn public_records(&self) -> impl Iterator<Item = (&str, EntityId)> {
        self.public.iter().map(|name| (name.as_str(), EntityId::named_in(self.name, name)))
    }

    pub(crate) fn blank(&self) -> RecordFields {
        RecordFields { own: self.make.unwrap_or(hookless::<()>)(), extra: self.fields.clone() }
    }
}
