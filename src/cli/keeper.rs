//! Keeps the posts of a running cluster filled, and fills or empties one when asked.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use rustix::process::Signal;
use tokio::time::Instant;
use worldmesh_base::role::Role;
use worldmesh_bots::Admin;
use worldmesh_cluster::member::{DRAIN_TIMEOUT, STOP_TIMEOUT};
use worldmesh_node_master::admin::api::{Process, State};

use super::say;
use super::supervisor::{News, Supervisor};

/// Keeps a process that cannot start from being restarted in a tight loop.
const RESTART_DELAY: Duration = Duration::from_millis(500);
const START_TIMEOUT: Duration = Duration::from_secs(30);
const EXIT_GRACE: Duration = Duration::from_secs(5);

pub struct Keeper<'a> {
    pub supervisor: &'a mut Supervisor,
    pub admin: Admin,
    restarts_the_dead: bool,
    restarts: VecDeque<(Instant, usize)>,
}

impl<'a> Keeper<'a> {
    pub fn new(supervisor: &'a mut Supervisor, admin: Admin, restarts_the_dead: bool) -> Self {
        Self { supervisor, admin, restarts_the_dead, restarts: VecDeque::new() }
    }

    /// Those of that role that are to be kept filled.
    pub fn posts(&self, role: Role) -> Vec<usize> {
        let all = self.supervisor.posts.iter().enumerate();
        all.filter(|(_, post)| post.role == role && post.is_wanted)
            .map(|(place, _)| place)
            .collect()
    }

    pub fn is_anything_left(&self) -> bool {
        self.supervisor.is_any_running() || !self.restarts.is_empty()
    }

    /// Watches for a moment. The end of `awaited` is returned instead of being told: as an error, unless it is clean.
    pub async fn tend(&mut self, awaited: Option<usize>) -> anyhow::Result<bool> {
        match self.supervisor.watch().await? {
            Some(News::Leader(admin)) => {
                say(format!("Another master leads, with the admin API at {admin}."))
            }
            Some(News::Death { post, description, is_clean }) if Some(post) == awaited => {
                ensure!(is_clean, description);
                return Ok(true);
            }
            Some(News::Death { post, description, .. }) => {
                say(description);
                self.restart_soon(post);
            }
            None => {}
        }
        while let Some((_, post)) = self.restarts.pop_front_if(|(due, _)| *due <= Instant::now()) {
            let name = self.supervisor.posts[post].name.clone();
            match self.supervisor.spawn(post) {
                Ok(()) => say(format!("Started {name} again.")),
                // The program's file may be in the midst of being replaced.
                Err(error) => {
                    say(format!("{error:#}"));
                    self.restart_soon(post);
                }
            }
        }
        Ok(false)
    }

    pub fn restart_soon(&mut self, post: usize) {
        if self.restarts_the_dead && self.supervisor.posts[post].is_wanted {
            self.restarts.push_back((Instant::now() + RESTART_DELAY, post));
        }
    }

    /// Starts one more process of that role, and returns its post once it works.
    pub async fn add(&mut self, role: Role) -> anyhow::Result<usize> {
        let post = self.supervisor.vacant_post(role);
        let outcome = self.fill(post).await;
        self.supervisor.posts[post].is_wanted = outcome.is_ok();
        outcome.map(|()| post)
    }

    pub async fn remove(&mut self, post: usize) -> anyhow::Result<()> {
        self.supervisor.posts[post].is_wanted = false;
        self.empty(post).await
    }

    /// Returns once the master has heard from the new process.
    pub async fn fill(&mut self, post: usize) -> anyhow::Result<()> {
        self.supervisor.spawn(post)?;
        let (pid, deadline) = (self.supervisor.posts[post].pid(), Instant::now() + START_TIMEOUT);
        let works = |it: &Process| {
            Some(it.pid) == pid
                && it.state != State::Dead
                && (it.cpu.is_some() || it.role == Role::NodeMaster)
        };
        while !self.tend(Some(post)).await? && Instant::now() < deadline {
            let processes = self.admin.call(|admin| admin.get::<Vec<Process>>("processes")).await;
            if let Some(process) = processes.unwrap_or_default().into_iter().find(works) {
                process
                    .client_address
                    .iter()
                    .for_each(|address| self.supervisor.posts[post].note_address(address));
                return Ok(());
            }
        }
        let post = &mut self.supervisor.posts[post];
        post.kill();
        bail!("{} did not start", post.name)
    }

    /// Drains its process, and returns once that has ended.
    pub async fn empty(&mut self, post: usize) -> anyhow::Result<()> {
        self.restarts.retain(|&(_, waiting)| waiting != post);
        self.supervisor.posts[post].signal(Signal::TERM);
        let deadline = Instant::now() + DRAIN_TIMEOUT + STOP_TIMEOUT + EXIT_GRACE;
        while self.supervisor.posts[post].pid().is_some() && Instant::now() < deadline {
            self.tend(Some(post)).await?;
        }
        let post = &mut self.supervisor.posts[post];
        (!post.kill())
            .then_some(())
            .with_context(|| format!("{} did not stop, and was killed", post.name))
    }
}
