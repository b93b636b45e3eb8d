//! Opens the store that a configuration names. `worldmesh backup` and `restore` copy it.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use anyhow::{Context, ensure};
use worldmesh_cluster::process::Ending;
use worldmesh_config::StoreConfig;
use worldmesh_store::{Copied, Database, SqliteStore, StoreError, copy};

use super::cluster_dir::ClusterDir;
use super::{counted, say};

pub type Connection = Box<dyn Database + Send>;

#[derive(Clone)]
pub enum Location {
    Sqlite(PathBuf),
    Postgres(String),
}

/// It leaves out the password, which may be before the host or among the options.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(path) => path.display().fmt(f),
            Self::Postgres(url) => {
                let rest = url.split_once("://").map_or("", |(_, rest)| rest);
                let place = rest.rsplit('@').next().filter(|_| !rest.contains("password="));
                write!(
                    f,
                    "postgres://{}",
                    place.and_then(|place| place.split('?').next()).unwrap_or("...")
                )
            }
        }
    }
}

impl Location {
    pub fn new(dir: &ClusterDir, config: &StoreConfig) -> Self {
        match config.sqlite_path() {
            _ if config.is_postgres() => Self::Postgres(config.url.clone()),
            Some(path) => Self::Sqlite(path.into()),
            None => Self::Sqlite(dir.0.join("store.sqlite")),
        }
    }

    /// A `store.url` that means the same in any working directory.
    pub fn to_url(&self) -> String {
        match self {
            Self::Sqlite(path) => {
                format!("sqlite:{}", std::path::absolute(path).as_ref().unwrap_or(path).display())
            }
            Self::Postgres(url) => url.clone(),
        }
    }

    pub fn is_missing(&self) -> bool {
        matches!(self, Self::Sqlite(path) if !path.exists())
    }

    /// Without a `store.url`, it is that of the cluster that runs in `dir`, if one does.
    pub fn of_running(dir: &ClusterDir, config: StoreConfig) -> anyhow::Result<Self> {
        let running = dir.master().ok().filter(|_| config.url.is_empty());
        let url = running.map_or(config.url, |master| master.store);
        let store = Self::new(dir, &StoreConfig { url, ..config });
        ensure!(!store.is_missing(), "there is no store at {store}");
        Ok(store)
    }

    /// It blocks, and leaves the store as it is.
    pub fn open_to_read(&self) -> anyhow::Result<Connection> {
        let store: Result<Connection, StoreError> = match self {
            Self::Sqlite(path) => SqliteStore::open_backup(path).map(|store| Box::new(store) as _),
            #[cfg(feature = "postgres")]
            Self::Postgres(url) => {
                worldmesh_store::PostgresStore::open_as_it_is(url).map(|store| Box::new(store) as _)
            }
            #[cfg(not(feature = "postgres"))]
            Self::Postgres(_) => return self.open(),
        };
        store.with_context(|| format!("cannot open the store {self}"))
    }

    /// It blocks.
    fn open(&self) -> anyhow::Result<Connection> {
        let store: Result<Connection, StoreError> = match self {
            Self::Sqlite(path) => SqliteStore::open(path).map(|store| Box::new(store) as _),
            #[cfg(feature = "postgres")]
            Self::Postgres(url) => {
                worldmesh_store::PostgresStore::open(url).map(|store| Box::new(store) as _)
            }
            #[cfg(not(feature = "postgres"))]
            Self::Postgres(_) => Err(StoreError::Failed(
                "this program was built without the feature `postgres`".into(),
            )),
        };
        store.with_context(|| format!("cannot open the store {self}"))
    }

    /// After a clean stop, an operator may copy a SQLite store's one file, and leave its log behind.
    pub fn leave_whole(&self, ending: Ending) {
        if let (Self::Sqlite(path), Ending::Stopped, false) = (self, ending, self.is_missing())
            && let Err(error) = SqliteStore::open(path).and_then(|mut store| store.checkpoint())
        {
            tracing::warn!(%error, "cannot move the store's log into its file");
        }
    }

    pub async fn connect(&self) -> anyhow::Result<Connection> {
        let location = self.clone();
        tokio::task::spawn_blocking(move || location.open()).await?
    }
}

pub async fn backup(dir: &ClusterDir, config: StoreConfig, file: PathBuf) -> anyhow::Result<()> {
    let store = Location::of_running(dir, config)?;
    ensure!(!file.exists(), "{} exists already, and a backup overwrites nothing", file.display());
    let work = move || {
        let draft = file.with_added_extension("partial");
        let copied = write_backup(&store, &draft)
            .and_then(|copied| Ok(fs::rename(&draft, &file).map(|()| copied)?));
        let copied = copied.inspect_err(|_| _ = fs::remove_file(&draft));
        let copied =
            copied.with_context(|| format!("cannot make the backup {}", file.display()))?;
        say(format!("Copied {} from {store} to {}.", describe(copied), file.display()));
        Ok(())
    };
    tokio::task::spawn_blocking(work).await?
}

fn write_backup(store: &Location, file: &Path) -> anyhow::Result<Copied> {
    File::options().write(true).create(true).truncate(true).mode(0o600).open(file)?;
    Ok(copy(&mut *store.open()?, &mut SqliteStore::create_portable(file)?)?)
}

pub async fn restore(dir: &ClusterDir, config: StoreConfig, file: PathBuf) -> anyhow::Result<()> {
    let store = Location::new(dir, &config);
    let dir = dir.clone();
    let work = move || {
        ensure!(file.is_file(), "there is no backup at {}", file.display());
        let mut backup = SqliteStore::open_backup(&file)
            .with_context(|| format!("cannot read the backup {}", file.display()))?;
        if config.url.is_empty() {
            dir.make()?;
        }
        let copied = copy(&mut backup, &mut *store.open()?)
            .with_context(|| format!("cannot restore to {store}"))?;
        say(format!("Copied {} from {} to {store}.", describe(copied), file.display()));
        Ok(())
    };
    tokio::task::spawn_blocking(work).await?
}

fn describe(Copied { records, bodies, transactions }: Copied) -> String {
    let bodies = if bodies == 1 { "1 body".into() } else { format!("{bodies} bodies") };
    format!("{}, {bodies} and {}", counted(records, "record"), counted(transactions, "transaction"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_never_shown() {
        for (url, shown) in [
            ("postgres://game:secret@db:5432/world?sslmode=disable", "postgres://db:5432/world"),
            ("postgres://game:sec@ret@db/world", "postgres://db/world"),
            ("postgres://game:sec?ret@db/world", "postgres://db/world"),
            ("postgresql://db/world?password=sec@ret", "postgres://..."),
        ] {
            assert_eq!(Location::Postgres(url.into()).to_string(), shown);
        }
    }
}
