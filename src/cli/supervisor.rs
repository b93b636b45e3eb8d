//! Runs each role as a child process, notices when one dies or hangs, and stops them in an order that
//! saves every player.

use std::fs;
use std::fs::File;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use rustix::process::Signal;
use worldmesh_admin_api::{Cluster, Process, State};
use worldmesh_base::role::Role;
use worldmesh_bots::Admin;
use worldmesh_cluster::member::STOP_TIMEOUT;
use worldmesh_config::{Config, GameKeys, Sources};
use worldmesh_game::AnyGame;

use super::args::{Configuration, Counts};
use super::cluster_dir::{ClusterDir, ClusterFile, PublishedFile, eventually};
use super::say;
use super::slot::ChildSlot;

const START_TIMEOUT: Duration = Duration::from_secs(60);
const WATCH_INTERVAL: Duration = Duration::from_millis(100);
/// How long beyond the death timeout a child may hang. One that holds SQLite's write lock keeps the master
/// from storing its death, so it must be killed soon. PostgreSQL takes its locks away by itself.
const SQLITE_GRACE: Duration = Duration::from_millis(2500);
const POSTGRES_GRACE: Duration = Duration::from_secs(30);
/// Clients log out first, then bodies go to their records, and then records go to the store.
const STOP_ORDER: [Role; 6] =
    [Role::Login, Role::Gateway, Role::Node, Role::MapServer, Role::ObjectServer, Role::NodeMaster];

pub enum ChildEvent {
    Death {
        slot: usize,
        description: String,
        is_clean: bool,
    },
    /// Another master leads, and has its admin endpoint here.
    Leader(String),
}

pub struct Supervisor {
    dir: ClusterDir,
    program: PathBuf,
    /// The masters first.
    pub slots: Vec<ChildSlot>,
    configuration: Configuration,
    /// The last that could be used.
    sources: Sources,
    keys: GameKeys,
    hang_timeout: Duration,
    pub config: Config,
    cluster_file: Option<(ClusterFile, PublishedFile)>,
    _lock: File,
}

impl Supervisor {
    pub fn new(
        game: &AnyGame,
        dir: &ClusterDir,
        counts: Counts,
        configuration: &Configuration,
        config: &Config,
    ) -> anyhow::Result<Self> {
        for (role, _) in counts.by_role().into_iter().filter(|&(_, count)| count > 0) {
            config.check_protection(role)?;
        }
        let _lock = dir.lock_for_up()?;
        fs::create_dir_all(dir.logs())
            .with_context(|| format!("cannot make {}", dir.logs().display()))?;
        let roles = counts.by_role();
        let places =
            roles.into_iter().flat_map(|(role, count)| (0..count).map(move |index| (role, index)));
        let slots = places
            .zip(0..)
            .map(|((role, index), number)| {
                ChildSlot::new(dir, (role, index, number), &config.network)
            })
            .collect();
        let program = std::env::current_exe().context("cannot find this program's own file")?;
        let grace = if config.store.is_postgres() { POSTGRES_GRACE } else { SQLITE_GRACE };
        let hang_timeout = config.network.death_timeout() + grace;
        Ok(Self {
            dir: dir.clone(),
            program,
            slots,
            configuration: configuration.clone(),
            sources: configuration.sources()?,
            keys: game.keys.clone(),
            hang_timeout,
            config: config.clone(),
            cluster_file: None,
            _lock,
        })
    }

    /// Starts every process, and returns once the cluster takes players.
    pub async fn start(&mut self) -> anyhow::Result<Admin> {
        self.spawn(0)?;
        let dir = self.dir.clone();
        let pid = self.slots[0].pid();
        let master = self
            .wait_for(async || dir.master().ok().filter(|master| Some(master.pid) == pid))
            .await?;
        for slot in 1..self.slots.len() {
            self.spawn(slot)?;
        }

        let admin = dir.admin()?;
        let pids = Vec::from_iter(self.slots.iter().filter_map(ChildSlot::pid));
        let is_ready = move |admin: &Admin| {
            let mut processes: Vec<Process> = admin.get("processes").ok()?;
            // One that has yet to report may still fail to start.
            let has_started = |it: &Process| it.cpu.is_some() || it.role == Role::NodeMaster;
            processes
                .retain(|it| it.state != State::Dead && has_started(it) && pids.contains(&it.pid));
            (processes.len() >= pids.len() && admin.get::<Cluster>("cluster").ok()?.ready)
                .then_some(processes)
        };
        let mut cluster = master.cluster;
        let first_login =
            self.slots.iter().find(|it| it.role == Role::Login).and_then(ChildSlot::pid);
        for process in self.wait_for(async || admin.call(is_ready.clone()).await).await? {
            let slot = self.slots.iter_mut().find(|slot| slot.pid() == Some(process.pid));
            let Some((slot, address)) = slot.zip(process.client_address) else { continue };
            slot.note_address(&address);
            if slot.role == Role::Gateway && cluster.stun.is_none() {
                cluster.stun = Some(address.clone());
            }
            if Some(process.pid) == first_login {
                let is_by_proxy =
                    self.config.login.proxies > 0 && !self.config.network.login_address.is_empty();
                let scheme =
                    if self.config.has_login_tls() || is_by_proxy { "https" } else { "http" };
                cluster.login = Some(format!("{scheme}://{address}"));
            }
        }
        cluster.play =
            cluster.login.as_ref().filter(|_| self.config.login.page).map(|url| format!("{url}/"));
        self.cluster_file = Some((cluster.clone(), dir.publish_cluster(&cluster)?));
        Ok(admin)
    }

    /// Fails as soon as any child does.
    async fn wait_for<T>(
        &mut self,
        mut attempt: impl AsyncFnMut() -> Option<T>,
    ) -> anyhow::Result<T> {
        let attempt = async || match self.slots.iter_mut().find_map(ChildSlot::poll_exit) {
            Some((_, description)) => Some(Err(anyhow!(description))),
            None => attempt().await.map(Ok),
        };
        let outcome = eventually(START_TIMEOUT, attempt).await;
        outcome.with_context(|| {
            format!("the cluster did not start in time; see {}", self.dir.logs().display())
        })?
    }

    pub fn spawn(&mut self, slot: usize) -> anyhow::Result<()> {
        let fresh = self
            .configuration
            .sources()
            .and_then(|sources| Ok((sources.config(&self.keys)?, sources).1));
        match fresh {
            Ok(sources) => self.sources = sources,
            // A file that is being edited must not keep a process from coming back.
            Err(error) => say(format!(
                "{} keeps the last good configuration: {error:#}",
                self.slots[slot].name
            )),
        }
        self.slots[slot].spawn(&self.program, self.sources.clone())
    }

    /// Present once it has started.
    pub fn cluster_file(&self) -> Option<&ClusterFile> {
        self.cluster_file.as_ref().map(|(file, _)| file)
    }

    /// Before the start.
    pub fn add_pool_server(&mut self, pool: &str) {
        let slot = self.vacant_slot(Role::ObjectServer);
        self.slots[slot].settings.push(format!("network.pool={}", serde_json::Value::from(pool)));
    }

    /// One of that role that is not in use, or else a new one.
    pub fn vacant_slot(&mut self, role: Role) -> usize {
        let is_vacant =
            |slot: &ChildSlot| slot.role == role && !slot.is_wanted && slot.pid().is_none();
        self.slots.iter().position(is_vacant).unwrap_or_else(|| {
            let index = self.slots.iter().filter(|slot| slot.role == role).count();
            let number = self.slots.len();
            self.slots.push(ChildSlot::new(
                &self.dir,
                (role, index as u16, number as u16),
                &self.config.network,
            ));
            number
        })
    }

    /// Watches the children until there is something to tell. It is safe to cancel.
    pub async fn next_news(&mut self) -> anyhow::Result<ChildEvent> {
        loop {
            if let Some(news) = self.watch().await? {
                return Ok(news);
            }
        }
    }

    /// The same, for at most a moment.
    pub async fn watch(&mut self) -> anyhow::Result<Option<ChildEvent>> {
        for (slot, process) in self.slots.iter_mut().enumerate() {
            if let Some((status, description)) = process.poll_exit() {
                return Ok(Some(ChildEvent::Death {
                    slot,
                    description,
                    is_clean: !has_failed(&status),
                }));
            }
        }
        if let (Some((known, _)), Ok(master)) = (&self.cluster_file, self.dir.master())
            && known.admin != master.cluster.admin
        {
            let cluster = ClusterFile { admin: master.cluster.admin, ..known.clone() };
            self.cluster_file = Some((cluster.clone(), self.dir.publish_cluster(&cluster)?));
            return Ok(Some(ChildEvent::Leader(cluster.admin)));
        }
        tokio::time::sleep(WATCH_INTERVAL).await;
        for slot in &mut self.slots {
            slot.look(WATCH_INTERVAL, self.hang_timeout);
        }
        Ok(None)
    }

    pub fn is_any_running(&self) -> bool {
        self.slots.iter().any(|slot| slot.pid().is_some())
    }

    /// Fails if any process could not save what it held.
    pub async fn stop(&mut self) -> anyhow::Result<()> {
        self.cluster_file = None;
        // One that was paused must wake, or the others would wait for it.
        for slot in &self.slots {
            slot.signal(Signal::CONT);
        }
        let mut failures = Vec::new();
        for role in STOP_ORDER {
            let mut slots = Vec::from_iter(self.slots.iter_mut().filter(|slot| slot.role == role));
            for slot in slots.iter() {
                slot.signal(Signal::INT);
            }
            let all_have_exited = async || {
                let exits = slots.iter_mut().filter_map(|slot| slot.poll_exit());
                failures.extend(exits.filter(|(status, _)| has_failed(status)).map(|(_, how)| how));
                slots.iter().all(|slot| slot.pid().is_none()).then_some(())
            };
            eventually(STOP_TIMEOUT + Duration::from_secs(5), all_have_exited).await;
            for slot in slots {
                failures.extend(
                    slot.kill().then(|| format!("{} did not stop, and was killed", slot.name)),
                );
            }
        }
        if !failures.is_empty() {
            bail!("{}", failures.join("; "));
        }
        Ok(())
    }
}

/// One that such a signal ended outright was still starting, and held nothing.
fn has_failed(status: &ExitStatus) -> bool {
    !status.success()
        && ![Signal::INT, Signal::TERM].iter().any(|it| status.signal() == Some(it.as_raw()))
}
