//! What scripts declare as they load, and how that joins the game's rules.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use worldmesh_base::geometry::{Point, Rect, grains};
use worldmesh_game::space::{Space, SpaceRules};
use worldmesh_game::{
    ExtraFields, KindRules, RuleData, Save, ScriptFields, Scripts, Setup, SpawnerRules, Untyped,
    Watch,
};
use worldmesh_protocol::Range;
use worldmesh_protocol::fields::{Audience, Field, TypeProbe};

use crate::Vm;
use crate::host::{ScriptValue, encode, fill, typed};
use crate::shared_declarations::{JobSpec, RecordKindSpec, TableSpec};
use crate::world_info::WorldInfo;

/// Changes are tracked as the bits of a `u64`.
const MAX_FIELDS: usize = 64;

#[derive(Debug, Clone)]
pub struct Declaration {
    /// The file and the line.
    pub origin: String,
    pub subject: Subject,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Subject {
    Kind(KindSpec),
    Extension(Extension),
    Spawner(SpawnerSpec),
    Space { spec: SpaceSpec, is_instanced: bool },
    Rules(RulesSpec),
    RecordKind(RecordKindSpec),
    Table(TableSpec),
    Job(JobSpec),
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KindSpec {
    name: String,
    fields: Vec<FieldSpec>,
    speed: Option<f32>,
    seen_within: Option<f32>,
    watches: Option<WatchSpec>,
    #[serde(default)]
    unseen: bool,
    #[serde(default)]
    durable: bool,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct WatchSpec {
    kinds: Option<Vec<String>>,
    radius: f64,
    leave_radius: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Extension {
    pub name: String,
    pub fields: Vec<FieldSpec>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct FieldSpec {
    name: String,
    default: Option<ScriptValue>,
    marks: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SpawnerSpec {
    name: String,
    kind: String,
    space: Option<String>,
    position: Option<Point>,
    z: Option<f32>,
    radius: Option<f32>,
    area: Option<Rect>,
    count: Option<u16>,
    respawn_after: Option<f64>,
    fields: Option<BTreeMap<String, ScriptValue>>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SpaceSpec {
    name: String,
    bounds: [f64; 4],
    capacity: Option<u32>,
    closes_after: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RulesSpec {
    query_radius: Option<f64>,
    carry_radius: Option<f64>,
    rewind: Option<f64>,
}

impl Subject {
    /// `function` is the one that the script has called.
    pub fn read(function: &str, spec: ScriptValue) -> Result<Self, String> {
        Ok(match function {
            "kind" => Self::Kind(typed(spec)?),
            "extend" => Self::Extension(typed(spec)?),
            "spawner" => Self::Spawner(typed(spec)?),
            "record_kind" => Self::RecordKind(typed(spec)?),
            "rows" => Self::Table(typed(spec)?),
            "job" => Self::Job(typed(spec)?),
            "rules" => Self::Rules(typed(spec)?),
            _ => Self::Space { spec: typed(spec)?, is_instanced: function == "instance" },
        })
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Kind(spec) => format!("the kind `{}`", spec.name),
            Self::Extension(spec) => format!("the list of fields added to `{}`", spec.name),
            Self::Spawner(spec) => format!("the spawner `{}`", spec.name),
            Self::Space { spec, .. } => format!("the space `{}`", spec.name),
            Self::RecordKind(spec) => format!("the kind of record `{}`", spec.name),
            Self::Table(spec) => format!("the table `{}`", spec.name),
            Self::Job(spec) => format!("the job `{}`", spec.name),
            Self::Rules(_) => "`rules`".into(),
        }
    }
}

/// Names last as long as the process, like those that are written in Rust.
pub fn lasting(name: &str) -> &'static str {
    name.to_owned().leak()
}

pub fn span(seconds: Option<f64>) -> Result<Option<Duration>, String> {
    let read = |seconds| {
        let span = Duration::try_from_secs_f64(seconds).ok().filter(|it| it.as_secs() < 1 << 32);
        span.ok_or_else(|| format!("{seconds} is no number of seconds"))
    };
    seconds.map(read).transpose()
}

pub fn no_such_kind(name: &str, rule_data: &RuleData) -> String {
    let known = Vec::from_iter(rule_data.kinds.iter().map(|kind| kind.name).take(30));
    format!("the game has no kind `{name}`; it has {}", known.join(", "))
}

impl FieldSpec {
    fn declare(&self) -> Result<Field, String> {
        let mut field = Field {
            probe: TypeProbe::ANY,
            name: lasting(&self.name),
            type_name: "any",
            audience: Audience::Server,
            is_durable: false,
        };
        for mark in &self.marks {
            match mark.as_str() {
                "everyone" => field.audience = Audience::Everyone,
                "owner" => field.audience = Audience::Owner,
                "server" => field.audience = Audience::Server,
                "durable" => field.is_durable = true,
                _ => {
                    return Err(format!("`{mark}` is none of everyone, owner, server and durable"));
                }
            }
        }
        Ok(field)
    }
}

pub fn add_fields(extra: &mut ScriptFields, specs: &[FieldSpec]) -> Result<(), String> {
    let mut declared = extra.declared.to_vec();
    for spec in specs {
        if declared.iter().any(|field| field.name == spec.name) {
            return Err(format!("there is a field `{}` already", spec.name));
        } else if declared.len() == MAX_FIELDS {
            return Err(format!("that makes over {MAX_FIELDS} fields: group some in a table"));
        }
        declared.push(spec.declare()?);
        extra.values.push(Untyped(encode(spec.default.as_ref().unwrap_or(&ScriptValue::Nil))));
    }
    extra.declared = declared.leak();
    Ok(())
}

/// All that a game's scripts add to it.
#[derive(Default)]
pub struct Additions {
    pub fields: ExtraFields,
    declarations: Vec<Declaration>,
}

impl Additions {
    /// Loads the scripts, and adds what they declare to `rule_data`.
    pub fn to(
        rule_data: &mut RuleData,
        config: &worldmesh_config::Config,
        assets: &worldmesh_game::assets::Assets,
    ) -> Result<Self, String> {
        let unchanged = |declared| ScriptFields { declared, values: Vec::new() };
        let mut all = Self::default();
        all.fields.record = unchanged(rule_data.record);
        if assets.scripts.is_empty() {
            return Ok(all);
        }
        all.fields.kinds.extend(rule_data.kinds.iter().map(|kind| unchanged(kind.fields)));
        let mut declarations =
            declared_by(&assets.scripts, &WorldInfo::new(config, assets.maps.clone()))?;
        // Any file may name a kind that another declares.
        declarations
            .sort_by_key(|it| !matches!(it.subject, Subject::Kind(_) | Subject::RecordKind(_)));
        for step in [Self::declare, Self::watch] {
            for Declaration { origin, subject } in &declarations {
                step(&mut all, subject, rule_data)
                    .map_err(|problem| format!("{origin}: {problem}"))?;
            }
        }
        Ok(Self { declarations, ..all })
    }

    fn declare(&mut self, subject: &Subject, rule_data: &mut RuleData) -> Result<(), String> {
        match subject {
            Subject::Kind(KindSpec { name, .. }) if rule_data.kind_named(name).is_some() => {
                return Err(format!("there is a kind `{name}` already: use `extend` to add to it"));
            }
            Subject::Kind(spec) => {
                add_fields(self.fields.kinds.push_mut(ScriptFields::default()), &spec.fields)?;
                let mut kind = KindRules::new(
                    lasting(&spec.name),
                    self.fields.kinds[rule_data.kinds.len()].declared,
                );
                kind.view_radius = spec.seen_within.map(|radius| grains(radius.into()).max(0));
                kind.speed = spec.speed.map(|speed| speed.max(0.0));
                (kind.is_marker, kind.is_durable) = (!spec.unseen, kind.is_durable || spec.durable);
                rule_data.kinds.push(kind);
            }
            Subject::Extension(Extension { name, fields }) if name == Save::RECORD => {
                add_fields(&mut self.fields.record, fields)?;
                rule_data.record = self.fields.record.declared;
            }
            Subject::Extension(Extension { name, fields })
                if let Some(kind) =
                    rule_data.record_kinds.iter_mut().find(|kind| kind.name == name) =>
            {
                add_fields(&mut kind.fields, fields)?
            }
            Subject::RecordKind(spec) => rule_data.record_kinds.push(spec.declare()?),
            Subject::Table(spec) => rule_data.tables.push(spec.declare()?),
            Subject::Job(spec) => rule_data.jobs.push(spec.declare()?),
            Subject::Extension(Extension { name, fields }) => {
                let kind = usize::from(
                    rule_data.kind_named(name).ok_or_else(|| no_such_kind(name, rule_data))?.0,
                );
                add_fields(&mut self.fields.kinds[kind], fields)?;
                rule_data.kinds[kind].set_fields(self.fields.kinds[kind].declared);
            }
            Subject::Space { spec, is_instanced } => rule_data.spaces.push(SpaceRules {
                is_instanced: *is_instanced,
                capacity: spec.capacity,
                closes_after: span(spec.closes_after)?.unwrap_or_default(),
                ..SpaceRules::zone(lasting(&spec.name), Rect::from_units(spec.bounds))
            }),
            Subject::Rules(RulesSpec { query_radius, carry_radius, rewind }) => {
                rule_data.query_radius = rule_data.query_radius.max(query_radius.map_or(0, grains));
                rule_data.carry_radius = rule_data.carry_radius.max(carry_radius.map_or(0, grains));
                rule_data.rewind = rule_data.rewind.max(span(*rewind)?.unwrap_or_default());
            }
            Subject::Spawner(_) => return Ok(()),
        }
        rule_data.note_watched();
        rule_data.check().map_err(|problem| format!("the game {problem}"))
    }

    fn watch(&mut self, subject: &Subject, rule_data: &mut RuleData) -> Result<(), String> {
        let Subject::Kind(KindSpec { name, watches: Some(spec), .. }) = subject else {
            return Ok(());
        };
        let mut is_watched = vec![spec.kinds.is_none(); rule_data.kinds.len()];
        for name in spec.kinds.iter().flatten() {
            is_watched[usize::from(
                rule_data.kind_named(name).ok_or_else(|| no_such_kind(name, rule_data))?.0,
            )] = true;
        }
        let leave = spec.leave_radius.unwrap_or(spec.radius * 1.1);
        let range = Range { enter: grains(spec.radius), leave: grains(leave) };
        let kind =
            rule_data.kinds.iter_mut().find(|kind| kind.name == name).expect("it is declared");
        kind.watch = Some(Watch { range, includes: |_| true, is_watched });
        rule_data.check().map_err(|problem| format!("the game {problem}"))
    }

    /// Each with its space's template.
    pub fn spawners(&self, setup: &Setup) -> Result<Vec<(usize, SpawnerRules)>, String> {
        let mut spawners = Vec::<(usize, SpawnerRules)>::new();
        for Declaration { origin, subject } in &self.declarations {
            let Subject::Spawner(spec) = subject else { continue };
            let (template, spawner) =
                spec.make(setup).map_err(|problem| format!("{origin}: {problem}"))?;
            let earlier = spawners.iter().filter(|it| it.0 == template).map(|it| &it.1);
            if setup.spawners[template].iter().chain(earlier).any(|other| other.name == spec.name) {
                return Err(format!("{origin}: there is a spawner `{}` already", spec.name));
            }
            spawners.push((template, spawner));
        }
        Ok(spawners)
    }
}

impl SpawnerSpec {
    fn make(&self, setup: &Setup) -> Result<(usize, SpawnerRules), String> {
        let rule_data = &setup.world.rules;
        let space = self.space.as_deref().unwrap_or(Space::WORLD);
        let template = setup.world.template_named(space);
        let template = template.ok_or_else(|| format!("the game has no space `{space}`"))?;
        let kind =
            rule_data.kind_named(&self.kind).ok_or_else(|| no_such_kind(&self.kind, rule_data))?;
        let mut fields = setup.make(kind);
        fill(fields.blank(), self.fields.clone().unwrap_or_default())?;
        let position = self.position.or(self.area.map(Rect::centre));
        let spawner = SpawnerRules {
            name: self.name.clone(),
            fields,
            position: crate::host::spot(
                position.ok_or("a spawner has a `position` or an `area`")?,
                self.z,
            ),
            radius: self.radius.unwrap_or(0.0),
            area: self.area,
            count: self.count.unwrap_or(1),
            respawn: span(self.respawn_after)?,
        };
        Ok((template.into(), spawner))
    }
}

/// The CPU time for the top levels of all files together.
const LOAD_TIME: Duration = Duration::from_secs(2);

pub fn declared_by(
    scripts: &Arc<Scripts>,
    world_info: &WorldInfo,
) -> Result<Vec<Declaration>, String> {
    scripts.check_size()?;
    Ok(Vm::load(scripts, world_info, LOAD_TIME)?.1)
}
