//! Runs each role as a child process, notices when one dies, and stops them in an order that saves
//! every player.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use rustix::process::{Pid, Signal, kill_process};
use worldmesh_node_master::admin::api::{Cluster, Process, State};
use worldmesh_shared::config::Config;
use worldmesh_shared::directory::Role;
use worldmesh_shared::member::STOP_TIMEOUT;
use worldmesh_sim::Admin;

use super::args::{Configuration, Counts};
use super::cluster_dir::{ClusterDir, Posted, eventually};

const START_TIMEOUT: Duration = Duration::from_secs(60);
const WATCH_INTERVAL: Duration = Duration::from_millis(100);
/// A log that has outgrown this is set aside when its process starts.
const MAX_LOG_BYTES: u64 = 16 << 20;
/// Clients log out first, then bodies go to their records, and then records go to the store.
const STOP_ORDER: [Role; 4] = [Role::Gateway, Role::Node, Role::ObjectServer, Role::NodeMaster];

/// One process that should be running.
struct Post {
    role: Role,
    name: String,
    flags: Vec<OsString>,
    log: PathBuf,
    child: Option<Child>,
}

pub struct Death {
    pub post: usize,
    pub role: Role,
    pub description: String,
}

pub struct Supervisor {
    dir: ClusterDir,
    program: PathBuf,
    /// The master first.
    posts: Vec<Post>,
    cluster_file: Option<Posted>,
    _lock: File,
}

impl Supervisor {
    pub fn new(
        dir: &ClusterDir,
        counts: Counts,
        configuration: &Configuration,
        config: &Config,
    ) -> anyhow::Result<Self> {
        let _lock = dir.lock_for_up()?;
        fs::create_dir_all(dir.logs())
            .with_context(|| format!("cannot make {}", dir.logs().display()))?;
        let Counts { nodes, gateways, object_servers } = counts;
        let roles = [
            (Role::NodeMaster, 1),
            (Role::Node, nodes),
            (Role::ObjectServer, object_servers),
            (Role::Gateway, gateways),
        ];
        let mut posts = Vec::new();
        for (role, index) in
            roles.into_iter().flat_map(|(role, count)| (0..count).map(move |index| (role, index)))
        {
            let mut flags = configuration.to_flags();
            if role == Role::Gateway && config.network.gateway_port != 0 {
                let port = u32::from(config.network.gateway_port) + u32::from(index);
                flags.extend(["--set".into(), format!("network.gateway_port={port}").into()]);
            }
            // Lettered, so that no one takes a name for the number by which the master knows it.
            let name = format!("{role}-{}", letters(index));
            posts.push(Post {
                role,
                log: dir.logs().join(format!("{name}.log")),
                name,
                flags,
                child: None,
            });
        }
        let program = std::env::current_exe().context("cannot find this program's own file")?;
        Ok(Self { dir: dir.clone(), program, posts, cluster_file: None, _lock })
    }

    /// Starts every process, and returns once the cluster takes players.
    pub async fn start(&mut self) -> anyhow::Result<Admin> {
        self.spawn(0)?;
        let (dir, pid) = (self.dir.clone(), self.posts[0].child.as_ref().map(Child::id));
        let master = self
            .wait_for(async || dir.master().ok().filter(|master| Some(master.pid) == pid))
            .await?;
        (1..self.posts.len()).try_for_each(|post| self.spawn(post))?;

        let (admin, expected) = (master.cluster.client(), self.posts.len());
        let is_ready = move |admin: &Admin| {
            let processes: Vec<Process> = admin.get("processes").ok()?;
            let are_all_in =
                processes.iter().filter(|process| process.state == State::Up).count() >= expected;
            (are_all_in && admin.get::<Cluster>("cluster").ok()?.ready).then_some(())
        };
        self.wait_for(async || admin.call(is_ready).await).await?;
        self.cluster_file = Some(self.dir.post_cluster(&master.cluster)?);
        Ok(admin)
    }

    /// Fails as soon as any child does.
    async fn wait_for<T>(
        &mut self,
        mut attempt: impl AsyncFnMut() -> Option<T>,
    ) -> anyhow::Result<T> {
        let attempt = async || match self.poll_death() {
            Some(death) => Some(Err(anyhow!(death.description))),
            None => attempt().await.map(Ok),
        };
        let outcome = eventually(START_TIMEOUT, attempt).await;
        outcome.with_context(|| {
            format!("the cluster did not start in time; see {}", self.dir.logs().display())
        })?
    }

    pub fn spawn(&mut self, post: usize) -> anyhow::Result<()> {
        let Post { role, name, flags, log, child } = &mut self.posts[post];
        if fs::metadata(&*log).is_ok_and(|file| file.len() > MAX_LOG_BYTES) {
            fs::rename(&*log, log.with_added_extension("old"))?;
        }
        let log = File::options()
            .create(true)
            .append(true)
            .open(&*log)
            .with_context(|| format!("cannot open {}", log.display()))?;
        let mut command = Command::new(&self.program);
        command.arg(role.to_string()).arg("--dir").arg(&self.dir.0).args(flags).arg("--supervised");
        // In a group of its own, so that Ctrl-C reaches only this process, which keeps the order.
        command.process_group(0).stdin(Stdio::piped()).stdout(log.try_clone()?).stderr(log);
        *child = Some(command.spawn().with_context(|| format!("cannot start {name}"))?);
        Ok(())
    }

    fn poll_death(&mut self) -> Option<Death> {
        self.posts.iter_mut().enumerate().find_map(|(index, post)| {
            let status = post.poll_exit()?;
            Some(Death { post: index, role: post.role, description: post.describe(status) })
        })
    }

    pub async fn next_death(&mut self) -> Death {
        loop {
            match self.poll_death() {
                Some(death) => return death,
                None => tokio::time::sleep(WATCH_INTERVAL).await,
            }
        }
    }

    pub fn is_any_running(&self) -> bool {
        self.posts.iter().any(|post| post.child.is_some())
    }

    /// Fails if any process could not save what it held.
    pub async fn stop(&mut self) -> anyhow::Result<()> {
        self.cluster_file = None;
        let mut failures = Vec::new();
        for role in STOP_ORDER {
            let mut posts: Vec<_> =
                self.posts.iter_mut().filter(|post| post.role == role).collect();
            for child in posts.iter().filter_map(|post| post.child.as_ref()) {
                // One that was paused must wake to read the request.
                [Signal::TERM, Signal::CONT]
                    .into_iter()
                    .for_each(|signal| _ = kill_process(Pid::from_child(child), signal));
            }
            let all_have_exited = async || {
                for post in &mut posts {
                    failures.extend(
                        post.poll_exit().filter(has_failed).map(|status| post.describe(status)),
                    );
                }
                posts.iter().all(|post| post.child.is_none()).then_some(())
            };
            eventually(STOP_TIMEOUT + Duration::from_secs(5), all_have_exited).await;
            for post in posts {
                if let Some(mut child) = post.child.take() {
                    let _ = child.kill().and_then(|()| child.wait());
                    failures.push(format!("{} did not stop, and was killed", post.name));
                }
            }
        }
        if !failures.is_empty() {
            bail!("{}", failures.join("; "));
        }
        Ok(())
    }
}

impl Post {
    fn poll_exit(&mut self) -> Option<ExitStatus> {
        let status = self.child.as_mut()?.try_wait().ok()??;
        self.child = None;
        Some(status)
    }

    /// A role that fails says why in the last line of its log.
    fn describe(&self, status: ExitStatus) -> String {
        let log = fs::read_to_string(&self.log).unwrap_or_default();
        match log
            .lines()
            .last()
            .and_then(|line| line.strip_prefix("error: "))
            .filter(|_| status.code() == Some(1))
        {
            Some(why) => format!("{}: {why}", self.name),
            None => format!("{} has ended ({status}); see {}", self.name, self.log.display()),
        }
    }
}

/// One that SIGTERM ended outright was still starting, and held nothing.
fn has_failed(status: &ExitStatus) -> bool {
    !status.success() && status.signal() != Some(Signal::TERM.as_raw())
}

/// a to z, then aa and so on.
fn letters(index: u16) -> String {
    let head = (index / 26).checked_sub(1).map(letters).unwrap_or_default();
    format!("{head}{}", char::from(b'a' + (index % 26) as u8))
}
