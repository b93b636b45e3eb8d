//! What scripts declare as they load, and how that joins the game's rules.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use worldmesh_base::geometry::{Point, Rect, grains};
use worldmesh_catalog::{Standing, Subject as Entry};
use worldmesh_config::{Config, SettingError, SettingErrorInternals};
use worldmesh_game::assets::Assets;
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
    name: String,
    fields: Vec<FieldSpec>,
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

    /// What the catalog knows it by, and its fields.
    fn entries(&self) -> Vec<Entry> {
        let (whole, owner, fields) = match self {
            Self::Kind(it) => (Some(Entry::Kind(it.name.clone())), &it.name, &it.fields),
            Self::Extension(it) => (None, &it.name, &it.fields),
            Self::RecordKind(it) => {
                (Some(Entry::RecordKind(it.name.clone())), &it.name, &it.fields)
            }
            Self::Table(it) => (Some(Entry::Table(it.name.clone())), &it.name, &it.fields),
            Self::Space { spec, .. } => return vec![Entry::Space(spec.name.clone())],
            Self::Job(it) => return vec![Entry::Job(it.name.clone())],
            Self::Spawner(_) | Self::Rules(_) => return Vec::new(),
        };
        whole.into_iter().chain(fields.iter().map(|it| Entry::field(owner, &it.name))).collect()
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

fn no_such_kind(name: &str, rule_data: &RuleData) -> String {
    let known = Vec::from_iter(rule_data.kinds.iter().map(|kind| kind.name).take(30));
    format!("the game has no kind `{name}`; it has {}", known.join(", "))
}

impl FieldSpec {
    fn declare(&self) -> Result<Field, String> {
        let mut field = Field {
            probe: TypeProbe::ANY,
            name: lasting(&self.name),
            type_name: match self.default {
                None | Some(ScriptValue::Nil) => "any",
                Some(ScriptValue::Boolean(_)) => "boolean",
                Some(ScriptValue::String(_)) => "string",
                Some(ScriptValue::Array(_) | ScriptValue::Map(_)) => "table",
                Some(_) => "number",
            },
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
    fields: ExtraFields,
    declarations: Vec<Declaration>,
}

fn unusable(problem: String) -> SettingError {
    SettingError::unusable(Config::SCRIPTS_KEY, problem)
}

impl worldmesh_game::Extension for Additions {
    fn add_rules(
        &mut self,
        rule_data: &mut RuleData,
        config: &Config,
        assets: &Assets,
    ) -> Result<ExtraFields, SettingError> {
        let unchanged = |declared| ScriptFields { declared, values: Vec::new() };
        self.fields.record = unchanged(rule_data.record);
        if assets.scripts.is_empty() {
            return Ok(self.fields.clone());
        }
        self.fields.kinds.extend(rule_data.kinds.iter().map(|kind| unchanged(kind.fields)));
        let mut declarations =
            declared_by(&assets.scripts, &WorldInfo::new(config, assets)).map_err(unusable)?;
        // Any file may name a kind that another declares.
        declarations
            .sort_by_key(|it| !matches!(it.subject, Subject::Kind(_) | Subject::RecordKind(_)));
        for step in [Self::declare, Self::watch] {
            for Declaration { origin, subject } in &declarations {
                step(self, subject, rule_data)
                    .map_err(|why| unusable(format!("{origin}: {why}")))?;
            }
        }
        self.declarations = declarations;
        Ok(self.fields.clone())
    }

    fn add_spawners(&self, setup: &mut Setup) -> Result<(), SettingError> {
        for Declaration { origin, subject } in &self.declarations {
            setup.origins.extend(subject.entries().into_iter().map(|it| (it, origin.clone())));
            if let Subject::Spawner(spec) = subject {
                spec.add_to(setup).map_err(|problem| unusable(format!("{origin}: {problem}")))?;
            }
        }
        Ok(())
    }
}

impl Additions {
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
}

impl SpawnerSpec {
    /// Instances that have kept an earlier map get it too.
    fn add_to(&self, setup: &mut Setup) -> Result<(), String> {
        let space = self.space.as_deref().unwrap_or(Space::WORLD);
        let dormant = &setup.world.rules.dormant;
        if dormant.has(space) || dormant.has(&self.kind) {
            return Ok(());
        } else if setup.world.template_named(space).is_none() {
            return Err(format!("the game has no space `{space}`"));
        }
        for (template, rules) in setup.world.spaces.iter().enumerate() {
            if rules.name != space || rules.standing == Standing::Removed {
                continue;
            } else if setup.spawners[template].iter().any(|other| other.name == self.name) {
                return Err(format!("there is a spawner `{}` already", self.name));
            }
            let spawner = self.make(setup)?;
            setup.spawners[template].push(spawner);
        }
        Ok(())
    }

    fn make(&self, setup: &Setup) -> Result<SpawnerRules, String> {
        let rule_data = &setup.world.rules;
        let kind =
            rule_data.kind_named(&self.kind).ok_or_else(|| no_such_kind(&self.kind, rule_data))?;
        let mut fields = setup.make(kind);
        fill(fields.blank(), self.fields.clone().unwrap_or_default())?;
        let position = self.position.or(self.area.map(Rect::centre));
        Ok(SpawnerRules {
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
        })
    }
}

/// The CPU time for the top levels of all files together.
const LOAD_TIME: Duration = Duration::from_secs(2);

fn declared_by(scripts: &Arc<Scripts>, world_info: &WorldInfo) -> Result<Vec<Declaration>, String> {
    scripts.check_size()?;
    Ok(Vm::load(scripts, world_info, LOAD_TIME)?.1)
}
