//! The table `reports`: players' complaints about each other.

use serde::{Deserialize, Serialize};
use worldmesh_base::id::{EntityId, RequestId};
use worldmesh_base::time::RealTime;

use crate::Store;
use crate::data::names;
use crate::sql::{Access, Database, Queries, Result, Row, values};

/// Of one reporter.
pub const MAX_OPEN_REPORTS: u32 = 20;

const COLUMNS: &str = "sequence, reporter, request, reported, at, reason, chat, verdict";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Report {
    pub reporter: EntityId,
    /// Tells it from the reporter's others, so that a repeat is filed once.
    pub request: RequestId,
    pub reported: EntityId,
    pub at: RealTime,
    pub reason: String,
    /// What the reporter had last been sent, the oldest first.
    pub chat: Vec<ReportedLine>,
}

/// It is stored as JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReportedLine {
    pub at_ms: u64,
    pub from: EntityId,
    /// `nearby`, `whisper`, `world`, or a channel's name after `#`.
    pub channel: String,
    pub text: String,
}

/// How the staff have closed a report. It is stored as JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Verdict {
    /// In milliseconds since 1970.
    pub at_ms: u64,
    /// Absent for the admin token.
    pub author: Option<String>,
    pub note: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FiledReport {
    pub id: u64,
    pub report: Report,
    pub verdict: Option<Verdict>,
}

impl FiledReport {
    fn read(row: &mut Row) -> Result<Self> {
        let id = row.take()?;
        let report = Report {
            reporter: row.take()?,
            request: row.take()?,
            reported: row.take()?,
            at: row.take()?,
            reason: row.take()?,
            chat: serde_json::from_str(&row.take::<String>()?)?,
        };
        let verdict = row.take::<Option<String>>()?.map(|json| serde_json::from_str(&json));
        Ok(Self { id, report, verdict: verdict.transpose()? })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Filing {
    Filed,
    NoSuchPlayer,
    TooMany,
}

/// Which reports to list.
#[derive(Debug, Clone, Copy)]
pub struct ReportFilter {
    pub is_open: Option<bool>,
    pub reported: Option<EntityId>,
    pub before: u64,
}

pub trait Reports: Database {
    fn file_report(&mut self, report: &Report) -> Result<Filing> {
        let Report { reporter, request, reported, at, reason, chat } = report;
        if names::of(self, *reported)?.is_none() && self.load_body(*reported)?.is_none() {
            return Ok(Filing::NoSuchPlayer);
        }
        // PostgreSQL's text cannot hold a NUL. JSON escapes those of the chat.
        let reason = reason.replace('\0', "\u{fffd}");
        let chat = serde_json::to_string(chat)?;
        self.within(Access::Plain, |db| {
            let others = "SELECT count(*) FROM reports WHERE reporter = ?1 AND request <> ?2 AND verdict IS NULL";
            if db.one(others, values![*reporter, *request], Row::take)? >= Some(MAX_OPEN_REPORTS) {
                return Ok(Filing::TooMany);
            }
            db.run(
                "INSERT INTO reports (reporter, request, reported, at, reason, chat)
                 VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO NOTHING",
                values![*reporter, *request, *reported, *at, reason, chat],
            )?;
            Ok(Filing::Filed)
        })
    }

    /// The newest first.
    fn reports(&mut self, filter: ReportFilter, limit: u32) -> Result<Vec<FiledReport>> {
        let mut values = values![filter.before.min(i64::MAX.cast_unsigned()), limit];
        let state = match filter.is_open {
            Some(true) => "AND verdict IS NULL",
            Some(false) => "AND verdict IS NOT NULL",
            None => "",
        };
        let mut about = "";
        if let Some(reported) = filter.reported {
            values.extend(values![reported]);
            about = "AND reported = ?3";
        }
        let query = format!(
            "SELECT {COLUMNS} FROM reports WHERE sequence < ?1 {state} {about} ORDER BY sequence DESC LIMIT ?2"
        );
        self.all(&query, values, FiledReport::read)
    }

    /// Gives the report as it then is, if there is one. An earlier verdict stands.
    fn close_report(&mut self, id: u64, verdict: &Verdict) -> Result<Option<FiledReport>> {
        let statement = format!(
            "UPDATE reports SET verdict = coalesce(verdict, ?2) WHERE sequence = ?1 RETURNING {COLUMNS}"
        );
        let verdict = serde_json::to_string(verdict)?;
        self.within(Access::Plain, |db| db.one(&statement, values![id, verdict], FiledReport::read))
    }
}

impl<D: Database + ?Sized> Reports for D {}
