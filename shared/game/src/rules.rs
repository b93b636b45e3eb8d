//! What a game declares up front. The width of the border zone follows from it.

use std::any::TypeId;
use std::marker::PhantomData;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use worldmesh_base::geometry::grains;
use worldmesh_base::id::KindId;
use worldmesh_protocol::fields::{Field, Fields, TypeProbe};

use crate::any_game::OfGame;
use crate::data::DataRules;
use crate::in_force::Dormant;
use crate::kind::BodyFactory;
use crate::space::{MAX_TEMPLATES, Space, SpaceRules};
use crate::tables::{Table, TableRules};
use crate::{
    Game, Job, JobRules, Kind, KindRules, RecordCommand, RecordKind, RecordKindRules, Refused, Save,
};

const MAX_KINDS: usize = 1024;
const MAX_NAME_BYTES: usize = 48;
const MAX_REWIND: Duration = Duration::from_secs(1);

/// A game's kinds, spaces and limits.
pub struct Rules<G: Game> {
    rule_data: RuleData,
    makers: Vec<BodyFactory>,
    game: OfGame<G>,
}

/// The part of the rules that is data, which is all that a gateway or the master knows of a game.
/// Lengths are in grains.
#[derive(Debug, Clone)]
pub struct RuleData {
    pub top_speed: f32,
    pub query_radius: i32,
    pub carry_radius: i32,
    pub rewind: Duration,
    pub kinds: Vec<KindRules>,
    pub record: &'static [Field],
    /// What clients know each of the record's fields by.
    pub record_numbers: Vec<u8>,
    pub record_kinds: Vec<RecordKindRules>,
    pub tables: Vec<TableRules>,
    pub jobs: Vec<JobRules>,
    pub spaces: Vec<SpaceRules>,
    pub messages: MessageProbes,
    pub(crate) data: Vec<DataRules>,
    pub dormant: Dormant,
}

/// The types that pass between a game and its clients.
#[derive(Debug, Clone, Copy)]
pub struct MessageProbes {
    pub command: TypeProbe,
    pub request: TypeProbe,
    pub reply: TypeProbe,
    /// Present if the game has declared it.
    pub reply_type: Option<(TypeId, &'static str)>,
    pub event: TypeProbe,
}

impl<G: Game> Rules<G> {
    /// Rules under which no body moves faster than `top_speed` units a second.
    pub fn new(top_speed: f32) -> Self {
        let rule_data = RuleData {
            top_speed,
            query_radius: 0,
            carry_radius: 0,
            rewind: Duration::ZERO,
            kinds: Vec::new(),
            record: G::Record::FIELDS,
            record_numbers: Vec::new(),
            record_kinds: Vec::new(),
            tables: Vec::new(),
            jobs: Vec::new(),
            spaces: Vec::new(),
            data: Vec::new(),
            dormant: Dormant::default(),
            messages: MessageProbes {
                command: TypeProbe::of::<G::Command>(),
                request: TypeProbe::of::<RecordCommand<G>>(),
                reply: TypeProbe::ANY,
                reply_type: None,
                event: TypeProbe::of::<G::Event>(),
            },
        };
        Self { rule_data, makers: Vec::new(), game: PhantomData }
    }

    /// Adds a kind.
    pub fn kind(mut self, kind: Kind<G>) -> Self {
        self.rule_data.kinds.push(kind.rules);
        self.makers.push(kind.maker);
        self
    }

    /// Adds a kind of record.
    pub fn record_kind(mut self, kind: RecordKind<G>) -> Self {
        self.rule_data.record_kinds.push(kind.0);
        self
    }

    /// Adds a table.
    pub fn table(mut self, table: Table) -> Self {
        self.rule_data.tables.push(table.0);
        self
    }

    /// Adds a job.
    pub fn job(mut self, job: Job) -> Self {
        self.rule_data.jobs.push(job.0);
        self
    }

    /// Adds a zone, or a template for instances.
    pub fn space(mut self, space: Space) -> Self {
        self.rule_data.spaces.push(space.0);
        self
    }

    /// Reads the file of that name in `world.data` as a `T`, for [`crate::Data::get`]. The name has no extension. A CSV table is a
    /// `Vec` of rows. If the file does not fit, the cluster does not start, or the reload is refused.
    pub fn data<T: DeserializeOwned + Send + Sync + 'static>(mut self, name: &str) -> Self {
        self.rule_data.data.push(DataRules::of::<T>(name));
        self
    }

    /// The widest radius that hooks query. A wider query is cut to the widest radius declared, on
    /// one node as on many.
    pub fn query_radius(mut self, radius: f32) -> Self {
        self.rule_data.query_radius = grains(radius.into()).max(0);
        self
    }

    /// How far from its carrier a body may attach, and stay. It is 0 unless this is given.
    pub fn carry_radius(mut self, radius: f32) -> Self {
        self.rule_data.carry_radius = grains(radius.into()).max(0);
        self
    }

    /// How far back hooks may look for lag compensation, up to 1 s. It is 0 unless this is given.
    pub fn rewind(mut self, span: Duration) -> Self {
        self.rule_data.rewind = span;
        self
    }

    /// Declares the one type that the players' records give to [`crate::Transaction::reply`], so that clients are told its structure.
    pub fn replies<R: Serialize + DeserializeOwned + 'static>(mut self) -> Self {
        self.rule_data.messages.reply = TypeProbe::of::<R>();
        self.rule_data.messages.reply_type = Some((TypeId::of::<R>(), std::any::type_name::<R>()));
        self
    }

    pub(crate) fn finish(self) -> (RuleData, Vec<BodyFactory>) {
        let Self { mut rule_data, makers, .. } = self;
        rule_data.note_watched();
        (rule_data, makers)
    }
}

impl RuleData {
    /// Works out which kinds each watcher is after.
    pub fn note_watched(&mut self) {
        let names: Vec<_> = self.kinds.iter().map(|kind| kind.name).collect();
        for watch in self.kinds.iter_mut().filter_map(|kind| kind.watch.as_mut()) {
            watch.is_watched = names.iter().map(|name| (watch.includes)(name)).collect();
        }
    }

    pub fn kind_named(&self, name: &str) -> Option<KindId> {
        let place = self.kinds.iter().position(|kind| kind.name == name && !kind.is_retired);
        place.map(|place| KindId(place as u16))
    }

    /// The same for a hook, whose kind is written in Rust.
    pub fn kind_for_hook(&self, name: &'static str) -> Result<KindId, Refused> {
        self.kind_named(name).ok_or_else(|| self.dormant.refusal(name, Refused::UnknownKind(name)))
    }

    pub(crate) fn widest_radius(&self) -> i32 {
        let watches = self.kinds.iter().filter_map(|kind| kind.watch.as_ref());
        watches
            .map(|watch| watch.range.leave)
            .fold(self.query_radius.max(self.carry_radius), i32::max)
    }

    pub fn check(&self) -> Result<(), String> {
        if !(self.top_speed > 0.0 && self.top_speed.is_finite()) {
            return Err(format!("has a top speed of {}, which must be above 0", self.top_speed));
        }
        if !(1..=MAX_KINDS).contains(&self.kinds.len()) {
            return Err(format!("must declare from 1 to {MAX_KINDS} kinds"));
        }
        if self.spaces.len() >= MAX_TEMPLATES {
            return Err(format!("must declare fewer than {MAX_TEMPLATES} spaces"));
        }
        if self.rewind > MAX_REWIND {
            return Err(format!("may rewind by at most {MAX_REWIND:?}"));
        }
        check_names("kind", self.kinds.iter().map(|kind| kind.name), Save::RECORD)?;
        check_names("space", self.spaces.iter().map(|space| space.name), Space::WORLD)?;
        self.check_shared_data()?;
        self.kinds.iter().try_for_each(check_watch)?;
        self.spaces.iter().try_for_each(check_space)
    }
}

pub(crate) fn check_names<'a>(
    what: &str,
    names: impl Iterator<Item = &'a str>,
    reserved: &str,
) -> Result<(), String> {
    let mut earlier = Vec::new();
    for name in names {
        let problem = if !(1..=MAX_NAME_BYTES).contains(&name.len()) {
            format!("with a name that is not 1 to {MAX_NAME_BYTES} bytes long")
        } else if name == reserved {
            "by a name that the engine keeps for itself".into()
        } else if earlier.contains(&name) {
            "twice".into()
        } else {
            earlier.push(name);
            continue;
        };
        return Err(format!("declares the {what} `{name}` {problem}"));
    }
    Ok(())
}

fn check_watch(kind: &KindRules) -> Result<(), String> {
    let problem = match &kind.watch {
        Some(watch) if !(0..=watch.range.leave).contains(&watch.range.enter) => {
            "with a radius that is not between 0 and its leave radius"
        }
        Some(watch) if !watch.is_watched.contains(&true) => {
            "to watch only kinds that it does not declare"
        }
        _ => return Ok(()),
    };
    Err(format!("declares the kind `{}` {problem}", kind.name))
}

fn check_space(space: &SpaceRules) -> Result<(), String> {
    let [min_x, min_y, max_x, max_y] = space.bounds.to_units();
    let problem = if max_x - min_x < 16.0 || max_y - min_y < 16.0 {
        "with bounds that are not at least 16 units each way"
    } else if space.capacity == Some(0) {
        "with room for no one"
    } else {
        return Ok(());
    };
    Err(format!("declares the space `{}` {problem}", space.name))
}
