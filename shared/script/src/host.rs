//! What passes between a script and the engine: plain values in, and plain values out.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use glam::Vec2;
use serde::de::DeserializeOwned;
use worldmesh_base::geometry::{Point, Rect};
use worldmesh_base::id::EntityId;
use worldmesh_base::time::Tick;
use worldmesh_game::{Abort, AbortInternals, Hook, Random, Save, sendable};
use worldmesh_map::Spot;
use worldmesh_protocol::chat::Channel;
use worldmesh_protocol::fields::{AnyFields, Payload, PayloadInternals};

/// A pair of 32-bit floats is a vector to Luau.
pub type ScriptValue = rmpv::Value;

const MAX_DEPTH: usize = 64;

/// A hook of a kind, or of the record, with its arguments.
pub struct ScriptCall {
    pub target: &'static str,
    pub hook: Hook,
    pub tick: Tick,
    pub arguments: Vec<ScriptValue>,
}

/// The engine's side of one call: the body or the transaction.
pub trait Host {
    /// The entity's own, or those of a record that the script opens.
    fn fields(&mut self, of: Option<EntityId>) -> Result<&mut dyn AnyFields, Abort>;

    fn is_record(&self) -> bool {
        false
    }

    /// That of a record that the script opens.
    fn kind_of(&mut self, _record: EntityId) -> &'static str {
        Save::RECORD
    }

    fn invoke(&mut self, method: &str, arguments: &mut Arguments) -> Result<ScriptValue, Abort>;
}

pub struct Arguments {
    rest: std::vec::IntoIter<ScriptValue>,
    taken: usize,
}

impl Arguments {
    pub fn new(values: Vec<ScriptValue>) -> Self {
        Self { rest: values.into_iter(), taken: 0 }
    }

    pub fn any(&mut self) -> ScriptValue {
        self.taken += 1;
        self.rest.next().unwrap_or(ScriptValue::Nil)
    }

    /// `wanted` is for the error, as in "a number".
    pub fn take<T: DeserializeOwned>(&mut self, wanted: &str) -> Result<T, Abort> {
        let value = self.any();
        rmpv::ext::from_value(value.clone()).map_err(|_| self.unfit(wanted, &value))
    }

    pub fn unfit(&self, wanted: &str, value: &ScriptValue) -> Abort {
        Abort::fault(format!(
            "argument {} must be {wanted}, not {:.60}",
            self.taken,
            value.to_string()
        ))
    }

    pub fn number(&mut self) -> Result<f32, Abort> {
        self.take("a number")
    }

    pub fn bits(&mut self) -> Result<u32, Abort> {
        self.take("a whole number of up to 32 bits")
    }

    pub fn text(&mut self) -> Result<String, Abort> {
        self.take("a string")
    }

    pub fn id(&mut self) -> Result<EntityId, Abort> {
        self.take("an entity's id")
    }

    pub fn point(&mut self) -> Result<Point, Abort> {
        self.take("a position")
    }

    /// The point with the height that the next argument gives, unless that is nil.
    pub fn at_height(&mut self, point: Point) -> Result<Spot, Abort> {
        Ok(spot(point, self.take("a height or nil")?))
    }

    pub fn vector(&mut self) -> Result<Vec2, Abort> {
        self.take("a vector")
    }

    pub fn seconds(&mut self) -> Result<Duration, Abort> {
        let seconds: f64 = self.take("a number of seconds")?;
        Duration::try_from_secs_f64(seconds)
            .map_err(|_| self.unfit("0 or more seconds", &seconds.into()))
    }

    /// A table by names, which may be empty or left out.
    pub fn named_values(&mut self) -> Result<BTreeMap<String, ScriptValue>, Abort> {
        match self.any() {
            ScriptValue::Nil => Ok(BTreeMap::new()),
            ScriptValue::Array(none) if none.is_empty() => Ok(BTreeMap::new()),
            values => typed(values).map_err(Abort::fault),
        }
    }

    pub fn payload(&mut self) -> Result<Payload, Abort> {
        Ok(sendable(Payload::from_bytes(encode(&self.any())))?)
    }

    pub fn channel(&mut self) -> Result<Channel, Abort> {
        let value = self.any();
        Ok(match (value.as_str(), value.as_u64()) {
            (Some("nearby"), _) => Channel::Nearby,
            (Some("world"), _) => Channel::World,
            (Some(name), _) if let Some(name) = name.strip_prefix('#') => {
                Channel::Named(name.into())
            }
            (_, Some(player)) => Channel::Whisper(EntityId(player)),
            _ => return Err(self.unfit(r##""nearby", "world", "#name" or a player"##, &value)),
        })
    }

    /// With no arguments, from 0 up to 1.
    pub fn random(&mut self, random: &mut Random) -> Result<ScriptValue, Abort> {
        let (low, high) = match self.rest.len() {
            0 => (0.0, 1.0),
            _ => (self.number()?, self.number()?),
        };
        Ok(f64::from(random.between(low, high)).into())
    }
}

/// As `T`, with an error that names the key.
pub fn typed<T: DeserializeOwned>(value: ScriptValue) -> Result<T, String> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let path = error.path().to_string();
        let rmpv::ext::Error::Syntax(problem) = error.into_inner();
        if path == "." { problem } else { format!("`{path}`: {problem}") }
    })
}

pub fn encode(value: &ScriptValue) -> Vec<u8> {
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, value).expect("a vector takes every write");
    bytes
}

pub fn decode(mut bytes: &[u8]) -> Result<ScriptValue, Abort> {
    // This reader counts two levels for each one of nesting.
    rmpv::decode::read_value_with_max_depth(&mut bytes, 2 * MAX_DEPTH).map_err(Abort::unreadable)
}

pub fn table<const N: usize>(entries: [(&str, ScriptValue); N]) -> ScriptValue {
    ScriptValue::Map(entries.map(|(key, value)| (key.into(), value)).into())
}

pub fn vector(vector: Vec2) -> ScriptValue {
    ScriptValue::Array(vector.to_array().map(ScriptValue::F32).into())
}

pub fn spot(point: Point, z: Option<f32>) -> Spot {
    z.map_or(point.into(), |z| Spot::new(point, z))
}

pub fn position(point: Point) -> ScriptValue {
    vector(Point::default().offset_to(point))
}

/// In seconds since 1970.
pub fn real_time(time: SystemTime) -> ScriptValue {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs_f64().into()
}

pub fn area(rect: Rect) -> ScriptValue {
    table([("min", position(rect.min)), ("max", position(rect.max))])
}

pub fn channel(channel: &Channel) -> ScriptValue {
    match channel {
        Channel::Nearby => "nearby".into(),
        Channel::World => "world".into(),
        Channel::Named(name) => format!("#{name}").into(),
        Channel::Whisper(player) => player.0.into(),
        _ => unreachable!("each channel has a form in scripts"),
    }
}

pub fn or_nil(value: Option<impl Into<ScriptValue>>) -> ScriptValue {
    value.map_or(ScriptValue::Nil, Into::into)
}

/// What a method without a result returns.
pub fn done((): ()) -> ScriptValue {
    ScriptValue::Nil
}

/// Sets fields by name, as for a body that is about to be made.
pub fn fill(
    fields: &mut dyn AnyFields,
    values: impl IntoIterator<Item = (String, ScriptValue)>,
) -> Result<(), String> {
    values.into_iter().try_for_each(|(name, value)| {
        let index = fields.declared().iter().position(|field| field.name == name);
        assign(fields, index.ok_or_else(|| format!("there is no field `{name}`"))?, &value)
    })
}

pub fn assign(fields: &mut dyn AnyFields, index: usize, value: &ScriptValue) -> Result<(), String> {
    let field = fields.declared()[index];
    let mut outcome = fields.get_mut(index).decode_from(&encode(value));
    // An empty table is a list or a map, whichever is wanted.
    if outcome.is_err() && value.as_array().is_some_and(Vec::is_empty) {
        outcome = fields.get_mut(index).decode_from(&encode(&table([])));
    }
    outcome
        .map_err(|cause| format!("the field `{}` is a `{}`: {cause}", field.name, field.type_name))
}
