//! `worldmesh logs`: the logs of a local cluster's processes, merged in order of time.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use serde_json::Value;

use super::args::Logs;
use super::cluster_dir::ClusterDir;

/// Of a longer file, only the end is read.
const MAX_BYTES: u64 = 16 << 20;
const LOOK_INTERVAL: Duration = Duration::from_millis(200);
/// From the least grave.
pub const LEVELS: [&str; 4] = ["debug", "info", "warn", "error"];

/// What a line says of itself. One that says nothing, such as a panic's, goes with the line before it.
#[derive(Default, Clone)]
struct Heading {
    time: String,
    level: String,
    process: Option<u64>,
    entity: Option<u64>,
}

impl Heading {
    fn of(line: &str) -> Option<Self> {
        if let Ok(Value::Object(fields)) = serde_json::from_str(line) {
            let text = |name| fields.get(name).and_then(Value::as_str).map(String::from);
            let number = |name| fields.get(name)?.as_u64().or_else(|| text(name)?.parse().ok());
            return Some(Self {
                time: text("time")?,
                level: text("level")?,
                process: number("process"),
                entity: number("entity"),
            });
        }
        let number = |name| line.split(' ').find_map(|word| word.strip_prefix(name)?.parse().ok());
        let mut words = line.split_whitespace();
        let time = words.next().filter(|it| it.ends_with('Z'))?.into();
        let level = words.next()?.to_lowercase();
        Some(Self { time, level, process: number("process="), entity: number("entity=") })
    }

    fn is_wanted(&self, options: &Logs) -> bool {
        let rank = |level: &str| LEVELS.iter().position(|known| *known == level);
        options.process.is_none_or(|id| self.process == Some(id))
            && options.entity.is_none_or(|id| self.entity == Some(id))
            && options.level.as_ref().is_none_or(|least| rank(&self.level) >= rank(least))
    }
}

#[derive(Default)]
struct Bookmark {
    offset: u64,
    last: Heading,
}

impl Bookmark {
    /// The whole lines that have come since the last call.
    fn read_on(&mut self, path: &Path) -> io::Result<Vec<(Heading, String)>> {
        let mut file = File::open(path)?;
        let mut bytes = Vec::new();
        self.offset = self.offset.max(file.metadata()?.len().saturating_sub(MAX_BYTES));
        file.seek(SeekFrom::Start(self.offset))?;
        file.take(MAX_BYTES).read_to_end(&mut bytes)?;
        bytes.truncate(bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1));
        self.offset += bytes.len() as u64;
        let headed = |line: &str| {
            let unheaded = || Heading { level: "error".into(), entity: None, ..self.last.clone() };
            self.last = Heading::of(line).unwrap_or_else(unheaded);
            (self.last.clone(), line.into())
        };
        Ok(String::from_utf8_lossy(&bytes).lines().map(headed).collect())
    }
}

pub async fn run(dir: &ClusterDir, options: Logs) -> anyhow::Result<()> {
    // By inode, since a long log is renamed when its process starts again.
    let mut bookmarks = BTreeMap::<u64, Bookmark>::new();
    loop {
        let files = fs::read_dir(dir.logs())
            .with_context(|| format!("there are no logs in {dir}: `up` and `demo` write them"))?;
        let mut files: Vec<PathBuf> =
            files.filter_map(|file| Some(file.ok()?.path())).filter(|it| it.is_file()).collect();
        files.sort();
        let mut lines = Vec::new();
        for path in files {
            let read = fs::metadata(&path)
                .and_then(|file| bookmarks.entry(file.ino()).or_default().read_on(&path));
            let read = read.with_context(|| format!("cannot read {}", path.display()))?;
            lines.extend(read.into_iter().filter(|(heading, _)| heading.is_wanted(&options)));
        }
        lines.sort_by(|a, b| a.0.time.cmp(&b.0.time));
        let is_read = lines.iter().all(|(_, line)| writeln!(io::stdout(), "{line}").is_ok());
        if !options.follow || !is_read {
            return Ok(());
        }
        tokio::time::sleep(LOOK_INTERVAL).await;
    }
}
