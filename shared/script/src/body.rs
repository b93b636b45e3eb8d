//! A body, as its script has it. Each method is the one of [`Body`] with the same name.

use glam::Vec2;
use serde::Deserialize;
use worldmesh_base::geometry::Point;
use worldmesh_base::id::EntityId;
use worldmesh_base::time::Tick;
use worldmesh_game::envelope::EnvelopeContent;
use worldmesh_game::{
    Abort, AbortInternals, Body, BodyCall, BodyContext, BodyInternals, Hook, Interpreter, Journey,
    Neighbour, Outcome, SendingInternals, SensesInternals,
};
use worldmesh_map::Way;
use worldmesh_protocol::fields::AnyFields;
use worldmesh_protocol::input::Aim;

use crate::Vm;
use crate::host::{
    Arguments, Host, ScriptCall, ScriptValue, area, decode, done, fill, or_nil, position,
    real_time, spot, table, typed, vector,
};
use crate::setup::Scripted;

#[rustfmt::skip]
pub const METHODS: &[&str] = &[
    "id", "is_new", "tick", "tick_length", "random", "random_direction", "space", "bounds", "despawn",
    "sleep", "now", "record", "space_parameters", "instance_key", "time_left",
    "set_timer", "cancel_timer", "has_timer", "set_teams", "show_only_to", "set_stealth",
    "set_detection", "set_watch_radius", "set_view_radius", "allow_rectangles",
    "position", "z", "set_z", "facing", "face", "speed", "set_speed", "velocity", "set_velocity",
    "aim", "push", "root", "is_pushed", "seen_tick",
    "walk_to", "can_see", "teleport", "leave_instance", "travel", "attach", "detach", "carrier",
    "random_reachable", "take_link", "is_door_open", "set_door", "sense_within_height",
    "nearby", "nearest", "count_nearby", "find", "fields_of", "nearby_at", "position_at",
    "spawn", "send", "send_to_record", "emit", "tell", "say",
];

/// What a call costs, and each of its steps, in about nanoseconds.
const CALL_WORK: u32 = 2000;
const STEP_WORK: u32 = 40;

impl Interpreter for Vm {
    #[inline]
    fn has_hook(&self, kind: &str, hook: Hook) -> bool {
        self.has_hook(kind, hook)
    }

    fn call_body(
        &mut self,
        kind: &'static str,
        fields: &mut dyn AnyFields,
        turn: BodyContext<'_>,
        call: BodyCall<'_>,
    ) -> Result<Option<Vec2>, Abort> {
        let body = &mut Body::new(turn);
        let script_call = ScriptCall {
            target: kind,
            hook: call.hook(),
            tick: Tick(body.tick()),
            arguments: arguments_of(call)?,
        };
        let (outcome, steps) = self.call(script_call, &mut BodyHost { fields, body });
        body.charge(CALL_WORK + STEP_WORK * steps);
        match (outcome?, call) {
            (ScriptValue::Nil, _) => Ok(None),
            (velocity, BodyCall::Step(_)) => typed(velocity)
                .map(Some)
                .map_err(|_| Abort::fault("`step` must return a velocity, or nil")),
            _ => Ok(Some(Vec2::ZERO)),
        }
    }
}

fn arguments_of(call: BodyCall<'_>) -> Result<Vec<ScriptValue>, Abort> {
    Ok(match call {
        BodyCall::Spawn | BodyCall::Tick | BodyCall::Despawn => Vec::new(),
        BodyCall::Step(step) => vec![vector(step.direction()), step.buttons().into()],
        BodyCall::Command(command) => vec![decode(command.as_bytes())?],
        BodyCall::Message(other, message) | BodyCall::Undelivered(other, message) => {
            vec![other.0.into(), decode(message.as_bytes())?]
        }
        BodyCall::Refused(by, message, why) => {
            vec![by.0.into(), decode(message.as_bytes())?, why.into()]
        }
        BodyCall::Enter(other) => vec![neighbour(other)],
        BodyCall::Leave(other) => vec![other.0.into()],
        BodyCall::Timer(name) => vec![name.into()],
        BodyCall::JourneyFailed(why) => vec![why.to_string().into()],
        BodyCall::Renamed(name) => vec![name.into()],
    })
}

fn neighbour(other: Neighbour) -> ScriptValue {
    table([
        ("id", other.id.0.into()),
        ("kind", other.kind.into()),
        ("position", position(other.position)),
        ("z", f64::from(other.z).into()),
        ("teams", other.teams.into()),
        ("is_visible", other.is_visible.into()),
    ])
}

fn aim(aim: Aim) -> ScriptValue {
    table([
        ("yaw", f64::from(aim.yaw()).into()),
        ("pitch", f64::from(aim.pitch()).into()),
        ("direction", vector(aim.direction())),
    ])
}

fn way(way: Way) -> &'static str {
    match way {
        Way::Walking => "walking",
        Way::Arrived => "arrived",
        Way::Waiting => "waiting",
        Way::Unreachable => "unreachable",
        Way::TooFar => "too_far",
        _ => unreachable!("each way has a name in scripts"),
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct JourneySpec {
    space: Option<String>,
    position: Option<Point>,
    z: Option<f32>,
    entity: Option<EntityId>,
    party: Option<Vec<EntityId>>,
    instance_key: Option<u64>,
    parameters: Option<ScriptValue>,
}

pub fn journey(arguments: &mut Arguments) -> Result<Journey, Abort> {
    let JourneySpec { space, position, z, entity, party, instance_key, parameters } =
        typed(arguments.any()).map_err(Abort::fault)?;
    let mut journey = match (space, position, entity) {
        (Some(space), Some(position), None) => Journey::to(&space, spot(position, z)),
        (None, None, Some(entity)) => Journey::to_entity(entity),
        _ => return Err(Abort::fault("a journey has a `space` and a `position`, or an `entity`")),
    };
    if let Some(party) = party {
        journey = journey.party(party);
    }
    if let Some(key) = instance_key {
        journey = journey.instance_key(key);
    }
    if let Some(parameters) = parameters {
        journey = journey.parameters(parameters);
    }
    Ok(journey)
}

struct BodyHost<'a, 'b> {
    fields: &'a mut dyn AnyFields,
    body: &'a mut Body<'b, Scripted>,
}

impl Host for BodyHost<'_, '_> {
    fn fields(&mut self, _: Option<EntityId>) -> Result<&mut dyn AnyFields, Abort> {
        Ok(self.fields)
    }

    fn invoke(&mut self, method: &str, with: &mut Arguments) -> Result<ScriptValue, Abort> {
        let body = &mut *self.body;
        Ok(match method {
            "id" => body.id().0.into(),
            "is_new" => body.is_new().into(),
            "tick" => body.tick().into(),
            "tick_length" => body.tick_length().as_secs_f64().into(),
            "random" => with.random(body.random())?,
            "random_direction" => vector(body.random().direction()),
            "space" => body.space().into(),
            "bounds" => area(body.bounds()),
            "now" => real_time(body.now()),
            "record" => or_nil(body.record_fields().map(|fields| decode(&fields.0)).transpose()?),
            "space_parameters" => decode(body.parameter_bytes()).unwrap_or(ScriptValue::Nil),
            "instance_key" => or_nil(body.instance_key()),
            "time_left" => or_nil(body.time_left(&with.text()?).map(|span| span.as_secs_f64())),
            "has_timer" => body.has_timer(&with.text()?).into(),

            "position" => position(body.position()),
            "z" => f64::from(body.z()).into(),
            "facing" => vector(body.facing()),
            "aim" => or_nil(body.aim().map(aim)),
            "is_pushed" => body.is_pushed().into(),
            "seen_tick" => body.seen_tick().into(),
            "speed" => f64::from(body.speed()).into(),
            "velocity" => vector(body.velocity()),
            "walk_to" => {
                let goal = with.point()?;
                let speed = with.take::<Option<f32>>("a speed or nil")?;
                way(body.walk_to(with.at_height(goal)?, speed.unwrap_or(f32::MAX))).into()
            }
            "can_see" => {
                let point = with.point()?;
                body.can_see(with.at_height(point)?).into()
            }
            "random_reachable" => {
                let found = body.random_reachable(with.number()?);
                table([("position", position(found.point())), ("z", f64::from(found.z()).into())])
            }
            "take_link" => body.take_link().into(),
            "is_door_open" => or_nil(body.is_door_open(&with.text()?)),
            "carrier" => or_nil(body.carrier().map(|carrier| carrier.0)),

            "nearby" => {
                let radius = with.number()?;
                let kinds = selection(body, with)?;
                body.nearby_of(&kinds, radius).into_iter().map(neighbour).collect()
            }
            "nearest" => {
                let radius = with.number()?;
                let kinds = selection(body, with)?;
                or_nil(body.nearest_of(&kinds, radius).map(neighbour))
            }
            "count_nearby" => {
                let radius = with.number()?;
                let kinds = selection(body, with)?;
                body.count_of(&kinds, radius).into()
            }
            "nearby_at" => {
                let tick = with.take("a tick")?;
                let radius = with.number()?;
                let kinds = selection(body, with)?;
                body.nearby_of_at(&kinds, tick, radius).into_iter().map(neighbour).collect()
            }
            "find" => or_nil(body.find(with.id()?).map(neighbour)),
            "position_at" => {
                or_nil(body.position_at(with.take("a tick")?, with.id()?).map(position))
            }
            "fields_of" => {
                or_nil(body.public_fields(with.id()?).map(|it| decode(&it.0)).transpose()?)
            }

            "spawn" => spawn(body, with)?.0.into(),
            _ => order(body, method, with).map(done)?,
        })
    }
}

/// The methods that return nothing.
fn order(body: &mut Body<'_, Scripted>, method: &str, with: &mut Arguments) -> Outcome {
    match method {
        "despawn" => body.despawn(),
        "sleep" => body.sleep(with.number()?),
        "set_timer" => body.set_timer(&with.text()?, with.seconds()?)?,
        "cancel_timer" => body.cancel_timer(&with.text()?),
        "set_teams" => body.set_teams(with.bits()?),
        "show_only_to" => body.show_only_to(with.bits()?),
        "set_stealth" => body.set_stealth(with.bits()?),
        "set_detection" => body.set_detection(with.bits()?),
        "set_watch_radius" => body.set_watch_radius(with.number()?),
        "set_view_radius" => body.set_view_radius(with.number()?),
        "allow_rectangles" => body.allow_rectangles(with.take("a count")?, with.number()?),
        "set_z" => body.set_z(with.number()?),
        "face" => body.face(with.vector()?),
        "set_speed" => body.set_speed(with.number()?),
        "set_velocity" => body.set_velocity(with.vector()?),
        "push" => body.push(with.vector()?, with.seconds()?),
        "root" => body.root(with.seconds()?),
        "teleport" => {
            let point = with.point()?;
            body.teleport(with.at_height(point)?)
        }
        "set_door" => body.set_door(&with.text()?, with.take("true or false")?)?,
        "sense_within_height" => body.sense_within_height(with.number()?),
        "leave_instance" => body.leave_instance(),
        "travel" => body.travel(journey(with)?)?,
        "attach" => body.attach(with.id()?, with.vector()?)?,
        "detach" => body.detach(),
        "send" => body.write(with.id()?, EnvelopeContent::Message(with.payload()?))?,
        "send_to_record" => body.send_payload_as_mail(with.id()?, with.payload()?)?,
        "emit" => body.sound(with.payload()?)?,
        "tell" => body.write(with.id()?, EnvelopeContent::Event(with.payload()?))?,
        "say" => body.say(with.channel()?, &with.text()?)?,
        _ => unreachable!("scripts are given only the listed methods"),
    }
    Ok(())
}

fn no_such_kind(name: &str) -> Abort {
    Abort::fault(format!("the game has no kind `{name:.60}`"))
}

/// One kind's name, a list of them, or nil for all.
fn selection(
    body: &Body<'_, Scripted>,
    with: &mut Arguments,
) -> Result<impl Fn(&str) -> bool + use<>, Abort> {
    let names: Option<Vec<String>> = match with.any() {
        name @ ScriptValue::String(_) => typed(ScriptValue::Array(vec![name])),
        names => typed(names),
    }
    .map_err(|_| Abort::fault("the kinds must be a name, a list of names, or nil for all"))?;
    match names.iter().flatten().find(|name| body.setup().world.rules.kind_named(name).is_none()) {
        Some(name) => Err(no_such_kind(name)),
        None => {
            Ok(move |kind: &str| names.as_ref().is_none_or(|all| all.iter().any(|it| it == kind)))
        }
    }
}

fn spawn(body: &mut Body<'_, Scripted>, with: &mut Arguments) -> Result<EntityId, Abort> {
    let name = with.text()?;
    let position = with.point()?;
    let values = with.named_values()?;
    let position = with.at_height(position)?;
    let kind = body.setup().world.rules.kind_named(&name).ok_or_else(|| no_such_kind(&name))?;
    let mut fields = body.setup().make(kind);
    fill(fields.blank(), values).map_err(Abort::fault)?;
    fields.settle();
    Ok(body.add_spawn(kind, fields, position)?)
}
