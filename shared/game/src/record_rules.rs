//! The rules for shared data: finds and checks kinds of record, tables and jobs.

use worldmesh_base::id::{EntityId, EntityIdInternals, KindId};
use worldmesh_protocol::GameSchema;
use worldmesh_protocol::fields::Field;

use crate::rules::check_names;
use crate::tables::TableRules;
use crate::{
    Holding, Hook, HookCall, JobRules, RecordKindRules, Refused, RuleData, Save, Violation,
};

const MAX_RECORD_KINDS: usize = 64;
const MAX_TABLES: usize = 256;

impl RuleData {
    /// Absent for a record of the players' kind.
    pub fn record_kind(&self, id: EntityId) -> Option<&RecordKindRules> {
        let tag = id.kind_tag()?;
        self.record_kinds.iter().find(|kind| kind.tag == tag)
    }

    /// Whether the game could have a record with that id.
    pub fn is_record(&self, id: EntityId) -> bool {
        if id.kind_tag().is_some() { self.record_kind(id).is_some() } else { id.has_record_hooks() }
    }

    pub fn record_kind_name(&self, id: EntityId) -> &'static str {
        self.record_kind(id).map_or(Save::RECORD, |kind| kind.name)
    }

    pub fn record_fields(&self, id: EntityId) -> &'static [Field] {
        self.record_kind(id).map_or(self.record, |kind| kind.fields.declared)
    }

    /// The kinds of record are numbered down from the players'.
    pub fn record_call(&self, id: EntityId, hook: Hook) -> HookCall {
        let place = self.record_kinds.iter().position(|kind| Some(kind.tag) == id.kind_tag());
        let kind = KindId(HookCall::RECORD.0 - place.map_or(0, |place| place as u16 + 1));
        HookCall { kind, ..HookCall::of_record(id, hook) }
    }

    pub fn record_kind_named(&self, name: &str) -> Result<&RecordKindRules, Refused> {
        let found = self.record_kinds.iter().find(|kind| kind.name == name);
        found.ok_or_else(|| self.dormant.refusal(name, undeclared("kind of record", name)))
    }

    pub fn table_named(&self, name: &str) -> Result<&TableRules, Refused> {
        self.tables.iter().find(|table| table.name == name).ok_or_else(|| undeclared("table", name))
    }

    pub fn table(&self, id: u64) -> Option<&TableRules> {
        self.tables.iter().find(|table| table.id() == id)
    }

    pub fn job_named(&self, name: &str) -> Result<&JobRules, Refused> {
        self.jobs
            .iter()
            .find(|job| job.name == name)
            .ok_or_else(|| self.dormant.refusal(name, undeclared("job", name)))
    }

    /// What a hook is told of a write that the store has refused.
    pub fn refusal_for(&self, violation: &Violation) -> Refused {
        match violation {
            Violation::Duplicate(_, entry) => {
                let has_it = |table: &&TableRules| {
                    table.indexes.iter().any(|it| table.index_id(it) == entry.index)
                };
                self.tables
                    .iter()
                    .find(has_it)
                    .expect("the hook has written to that table")
                    .duplicate(entry)
            }
            Violation::TooMany(_, holding, _) => {
                let what = match *holding {
                    Holding::Timers => "timers for one record".into(),
                    Holding::Jobs => "unfinished jobs for one record".into(),
                    Holding::Watches => "watched records for one player".into(),
                    Holding::Rows(table) => {
                        format!(
                            "rows of `{}` for one record",
                            self.table(table).map_or("", |table| table.name)
                        )
                    }
                };
                Refused::TooMany { what, limit: holding.limit() }
            }
        }
    }

    pub(crate) fn check_shared_data(&self) -> Result<(), String> {
        if self.record_kinds.len() > MAX_RECORD_KINDS || self.tables.len() > MAX_TABLES {
            return Err(format!(
                "may declare at most {MAX_RECORD_KINDS} kinds of record and {MAX_TABLES} tables"
            ));
        }
        // A save tells which of them it is for by the name alone.
        let names = self.kinds.iter().map(|kind| kind.name);
        let names = names.chain(self.record_kinds.iter().map(|kind| kind.name));
        check_names(
            "kind or table",
            names.chain(self.tables.iter().map(|table| table.name)),
            Save::RECORD,
        )?;
        check_names("job", self.jobs.iter().map(|job| job.name.as_str()), "")?;
        for (place, kind) in self.record_kinds.iter().enumerate() {
            let name = kind.name;
            if let Some(other) =
                self.record_kinds[..place].iter().find(|other| other.tag == kind.tag)
            {
                return Err(format!(
                    "declares the kinds of record `{}` and `{name}`, whose ids would be alike: rename the newer one",
                    other.name
                ));
            } else if let Some(field) = kind.fields.declared.iter().find(|field| !field.is_durable)
            {
                return Err(format!(
                    "declares the kind of record `{name}` with the field `{}`, which must be durable",
                    field.name
                ));
            } else if let Some(field) =
                kind.relay.filter(|&relay| kind.fields.declared.iter().all(|it| it.name != relay))
            {
                return Err(format!("declares a relay in `{name}`, which has no field `{field}`"));
            } else if kind.public.len() > GameSchema::MAX_PUBLIC_RECORDS {
                return Err(format!(
                    "declares over {} public records of the kind `{name}`",
                    GameSchema::MAX_PUBLIC_RECORDS
                ));
            }
        }
        for table in &self.tables {
            table
                .check()
                .map_err(|problem| format!("declares the table `{}` {problem}", table.name))?;
        }
        for job in &self.jobs {
            job.check().map_err(|problem| format!("declares the job `{}` {problem}", job.name))?;
        }
        Ok(())
    }
}

fn undeclared(what: &'static str, name: &str) -> Refused {
    Refused::Undeclared { what, name: name.chars().take(60).collect() }
}
