//! The directory that holds one cluster: its keys, its store, its logs, and where it can be reached.
//!
//! Whether a cluster runs is told by a lock and never by a file, since the system lets go of a lock
//! however its holder dies. So an address that a crash has left behind is known to be stale.

use std::fmt;
use std::fs::{DirBuilder, File, TryLockError};
use std::net::SocketAddr;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, bail};
use serde::{Deserialize, Serialize};
use worldmesh_shared::config::StoreConfig;
use worldmesh_shared::net::write_private;
use worldmesh_sim::Admin;

use super::program;

const CLUSTER_FILE: &str = "cluster.json";
const MASTER_FILE: &str = "master.json";
const MASTER_LOCK: &str = "master.lock";
/// Long enough for a command that is only checking the lock, and for a master that is exiting.
const MASTER_LOCK_PATIENCE: Duration = Duration::from_secs(2);

/// `cluster.json`, which `up` writes once the cluster takes players.
#[derive(Clone, Serialize, Deserialize)]
pub struct ClusterFile {
    pub admin: String,
    pub admin_token: String,
}

/// `master.json`, which the master writes once it listens.
#[derive(Clone, Serialize, Deserialize)]
pub struct MasterFile {
    pub address: SocketAddr,
    pub pid: u32,
    #[serde(flatten)]
    pub cluster: ClusterFile,
}

/// A file that is removed when this is dropped.
pub struct Posted(PathBuf);

impl Drop for Posted {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.0);
    }
}

#[derive(Clone)]
pub struct ClusterDir(pub PathBuf);

impl fmt::Display for ClusterDir {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.display().fmt(f)
    }
}

impl ClusterDir {
    pub fn new(path: PathBuf) -> Self {
        Self(path)
    }

    pub fn keys(&self) -> PathBuf {
        self.0.join("keys")
    }

    pub fn logs(&self) -> PathBuf {
        self.0.join("logs")
    }

    pub fn store(&self, config: &StoreConfig) -> PathBuf {
        config.sqlite_path().map_or_else(|| self.0.join("store.sqlite"), PathBuf::from)
    }

    /// Claims the directory for one `up`, until the file is dropped.
    pub fn lock_for_up(&self) -> anyhow::Result<File> {
        let lock = self.try_lock("up.lock")?;
        let lock = lock.with_context(|| {
            format!("a cluster is already running in {self}: stop it, or choose another --dir")
        })?;
        drop(Posted(self.0.join(CLUSTER_FILE)));
        Ok(lock)
    }

    /// Claims the directory for one master, until the file is dropped.
    pub async fn lock_for_master(&self) -> anyhow::Result<File> {
        let lock =
            eventually(MASTER_LOCK_PATIENCE, async || self.try_lock(MASTER_LOCK).transpose())
                .await
                .transpose()?;
        let lock = lock.with_context(|| format!("a master is already running in {self}"))?;
        drop(Posted(self.0.join(MASTER_FILE)));
        Ok(lock)
    }

    fn try_lock(&self, name: &str) -> anyhow::Result<Option<File>> {
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&self.0);
        let file = made
            .and_then(|()| File::create(self.0.join(name)))
            .with_context(|| format!("cannot use the directory {self}"))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => {
                Err(error).with_context(|| format!("cannot lock {self}"))
            }
        }
    }

    pub fn post_cluster(&self, cluster: &ClusterFile) -> anyhow::Result<Posted> {
        self.post(CLUSTER_FILE, cluster)
    }

    pub fn post_master(&self, master: &MasterFile) -> anyhow::Result<Posted> {
        self.post(MASTER_FILE, master)
    }

    fn post(&self, name: &str, content: &impl Serialize) -> anyhow::Result<Posted> {
        let (path, text) = (self.0.join(name), serde_json::to_string_pretty(content)? + "\n");
        write_private(&path, &text).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Posted(path))
    }

    /// The master that runs here now.
    pub fn master(&self) -> anyhow::Result<MasterFile> {
        let is_locked =
            File::open(self.0.join(MASTER_LOCK)).is_ok_and(|lock| lock.try_lock_shared().is_err());
        let posted = std::fs::read(self.0.join(MASTER_FILE))
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok());
        match posted {
            Some(master) if is_locked => Ok(master),
            _ if self.0.join(CLUSTER_FILE).exists() => {
                bail!(
                    "no cluster is running in {self}: its {CLUSTER_FILE} is stale. Start one with `{} up`",
                    program()
                )
            }
            _ => bail!("no cluster is running in {self}. Start one with `{} up`", program()),
        }
    }

    pub fn admin(&self) -> anyhow::Result<Admin> {
        Ok(self.master()?.cluster.client())
    }
}

impl ClusterFile {
    pub fn client(&self) -> Admin {
        Admin::new(&self.admin, &self.admin_token)
    }
}

/// Tries until `attempt` gives something, or `patience` runs out.
pub async fn eventually<T>(
    patience: Duration,
    mut attempt: impl AsyncFnMut() -> Option<T>,
) -> Option<T> {
    let deadline = tokio::time::Instant::now() + patience;
    loop {
        match attempt().await {
            None if tokio::time::Instant::now() < deadline => {
                tokio::time::sleep(Duration::from_millis(20)).await
            }
            outcome => return outcome,
        }
    }
}
