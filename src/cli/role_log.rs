//! A role's log. Each line carries its process and the cluster's tick, and any entity that it is about.

use std::fmt;
use std::fmt::Write;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde_json::{Map, Value};
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::time::{FormatTime, SystemTime};
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;
use worldmesh_base::id::ProcessId;
use worldmesh_base::role::Role;
use worldmesh_base::time::{TickRate, Time};
use worldmesh_cluster::process::Core;
use worldmesh_config::{LogConfig, LogFormat, LogLevel};
use worldmesh_net::Caller;

const CLOCK_INTERVAL: Duration = Duration::from_secs(2);

/// Once the process has joined: its id, and what the cluster's clock read at some moment.
static STAMP: Mutex<Option<(ProcessId, TickRate, Time, Instant)>> = Mutex::new(None);

pub fn open(role: Role, LogConfig { format, level }: LogConfig) {
    let level = match level {
        LogLevel::Error => Level::ERROR,
        LogLevel::Warn => Level::WARN,
        LogLevel::Info => Level::INFO,
        LogLevel::Debug => Level::DEBUG,
    };
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        // Its own complaint of a full disk would go to the same disk, and panic.
        .log_internal_errors(false)
        .with_max_level(level)
        .event_format(Lines { role, format })
        .init();
}

pub fn stamp(id: ProcessId, rate: TickRate, cluster_time: Time) {
    *STAMP.lock().unwrap_or_else(PoisonError::into_inner) =
        Some((id, rate, cluster_time, Instant::now()));
}

/// Keeps the stamp from drifting.
pub fn follow<C: Core + 'static>(id: ProcessId, rate: TickRate, core: Caller<C>) {
    tokio::spawn(async move {
        while core.ask(move |core, now| stamp(id, rate, core.cluster_time(now))).await.is_some() {
            tokio::time::sleep(CLOCK_INTERVAL).await;
        }
    });
}

struct Lines {
    role: Role,
    format: LogFormat,
}

#[derive(Default)]
struct Fields(Map<String, Value>);

impl Visit for Fields {
    fn record_u64(&mut self, field: &Field, value: u64) {
        self.0.insert(field.name().into(), value.into());
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.insert(field.name().into(), value.into());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}

/// No text that a player has written can start a line of its own, or steer a terminal.
fn write_plainly(line: &mut String, text: &str) {
    for c in text.chars() {
        if c.is_control() { line.extend(c.escape_default()) } else { line.push(c) }
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>, N: for<'a> FormatFields<'a> + 'static>
    FormatEvent<S, N> for Lines
{
    fn format_event(
        &self,
        _: &FmtContext<'_, S, N>,
        mut out: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let mut time = String::new();
        let mut fields = Fields::default();
        let level = event.metadata().level();
        SystemTime.format_time(&mut Writer::new(&mut time))?;
        if let Some((id, rate, reading, at)) = *STAMP.lock().unwrap_or_else(PoisonError::into_inner)
        {
            fields.0.insert("process".into(), id.0.into());
            fields.0.insert("tick".into(), rate.tick_at(reading + at.elapsed()).0.into());
        }
        let stamped = fields.0.len();
        event.record(&mut fields);
        if self.format == LogFormat::Json {
            let head = [
                ("time", time),
                ("level", level.as_str().to_lowercase()),
                ("role", self.role.to_string()),
            ];
            let head = head.map(|(name, value)| (name.into(), value.into()));
            return writeln!(out, "{}", Value::from_iter(head.into_iter().chain(fields.0)));
        }
        let mut line = format!("{time} {level:>5} {}", self.role);
        for (place, (name, value)) in fields.0.iter().enumerate() {
            line.push_str(if place == stamped { ": " } else { " " });
            match value.as_str() {
                Some(text) if name == "message" => write_plainly(&mut line, text),
                Some(word) if word.chars().all(|c| c.is_ascii_graphic()) && !word.is_empty() => {
                    write!(line, "{name}={word}")?
                }
                _ => write!(line, "{name}={value}")?,
            }
        }
        writeln!(out, "{line}")
    }
}
