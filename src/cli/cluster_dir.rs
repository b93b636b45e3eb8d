//! The directory that holds one cluster: its keys, its store, its logs, and where it can be reached.
//!
//! Whether a cluster runs is told by a lock and never by a file, since the system lets go of a lock
//! however its holder dies. So an address that a crash has left behind is known to be stale.

use std::fs::{DirBuilder, File, TryLockError};
use std::io::Write;
use std::net::SocketAddr;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;
use std::time::Duration;
use std::{fmt, fs};

use anyhow::{Context, bail};
use rustix::process::Pid;
use serde::{Deserialize, Serialize};
use worldmesh_bots::Admin;
use worldmesh_net::write_private;

use super::program;

const CLUSTER_FILE: &str = "cluster.json";
const LOCK_FILE: &str = "up.lock";
const MASTER_FILE: &str = "master.json";

/// `cluster.json`, which `up` writes once the cluster takes players.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ClusterFile {
    pub admin: String,
    pub admin_token: String,
    /// The first login server, and its page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub login: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub play: Option<String>,
    /// The first gateway, which answers STUN as any does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stun: Option<String>,
}

/// `master.json`, which a master writes when it wins the lease.
#[derive(Clone, Serialize, Deserialize)]
pub struct MasterFile {
    pub address: SocketAddr,
    pub pid: u32,
    /// Its `store.url`.
    pub store: String,
    #[serde(flatten)]
    pub cluster: ClusterFile,
}

/// A file that is locked while this lasts, and then removed, unless another has taken its place.
pub struct PublishedFile(PathBuf, File);

impl Drop for PublishedFile {
    fn drop(&mut self) {
        let inode = |file: fs::Metadata| file.ino();
        if fs::metadata(&self.0).map(inode).ok() == self.1.metadata().map(inode).ok() {
            let _ = fs::remove_file(&self.0);
        }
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

    pub fn make(&self) -> anyhow::Result<()> {
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&self.0);
        made.with_context(|| format!("cannot use the directory {self}"))
    }

    /// Claims the directory for one `up`, until the file is dropped.
    pub fn lock_for_up(&self) -> anyhow::Result<File> {
        self.make()?;
        let mut lock = File::options()
            .create(true)
            .append(true)
            .open(self.0.join(LOCK_FILE))
            .with_context(|| format!("cannot use the directory {self}"))?;
        match lock.try_lock() {
            Ok(()) => _ = fs::remove_file(self.0.join(CLUSTER_FILE)),
            Err(TryLockError::WouldBlock) => {
                bail!("a cluster is already running in {self}: stop it, or choose another --dir")
            }
            Err(TryLockError::Error(error)) => bail!("cannot lock {self}: {error}"),
        }
        lock.set_len(0).and_then(|()| write!(lock, "{}", std::process::id()))?;
        Ok(lock)
    }

    /// The `up` that runs a cluster here.
    pub fn up(&self) -> anyhow::Result<Pid> {
        let text = self
            .open_published(CLUSTER_FILE)
            .and_then(|_| fs::read_to_string(self.0.join(LOCK_FILE)).ok());
        let pid = text.and_then(|text| Pid::from_raw(text.parse().ok()?));
        pid.with_context(|| format!("no `{} up` runs a cluster in {self}", program()))
    }

    pub fn publish_cluster(&self, cluster: &ClusterFile) -> anyhow::Result<PublishedFile> {
        self.post(CLUSTER_FILE, cluster)
    }

    pub fn publish_master(&self, master: &MasterFile) -> anyhow::Result<PublishedFile> {
        self.post(MASTER_FILE, master)
    }

    fn post(&self, name: &str, content: &impl Serialize) -> anyhow::Result<PublishedFile> {
        let path = self.0.join(name);
        let text = serde_json::to_string_pretty(content)? + "\n";
        let file = write_private(&path, &text).and_then(|()| File::open(&path));
        let file = file.and_then(|file| file.lock().map(|()| file));
        Ok(PublishedFile(
            path.clone(),
            file.with_context(|| format!("cannot write {}", path.display()))?,
        ))
    }

    /// The file, if whoever posted it still runs.
    fn open_published(&self, name: &str) -> Option<File> {
        File::open(self.0.join(name)).ok().filter(|file| file.try_lock_shared().is_err())
    }

    /// The master that leads here now.
    pub fn master(&self) -> anyhow::Result<MasterFile> {
        match self.open_published(MASTER_FILE).and_then(|file| serde_json::from_reader(file).ok()) {
            Some(master) => Ok(master),
            None if self.open_published(CLUSTER_FILE).is_some() => {
                bail!("the cluster in {self} has no master just now")
            }
            None if self.0.join(CLUSTER_FILE).exists() => {
                bail!(
                    "no cluster is running in {self}: its {CLUSTER_FILE} is stale. Start one with `{} up`",
                    program()
                )
            }
            None => bail!("no cluster is running in {self}. Start one with `{} up`", program()),
        }
    }

    /// A client of whichever master leads here.
    pub fn admin(&self) -> anyhow::Result<Admin> {
        let ClusterFile { admin, admin_token, .. } = self.master()?.cluster;
        let dir = self.clone();
        Ok(Admin::new(&admin, &admin_token)
            .following(move || Some(dir.master().ok()?.cluster.admin)))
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
