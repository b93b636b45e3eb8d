//! Reloads and rolling restarts on the virtual clock, and the builds that its processes have.

use std::sync::Arc;
use std::time::Duration;

use worldmesh_base::id::{ProcessId, digest};
use worldmesh_base::role::Role;
use worldmesh_base::table::Table;
use worldmesh_base::time::{Tick, Time};
use worldmesh_bots::excuses::{FaultEffect, FaultScope};
use worldmesh_cluster::edition::Preparation;
use worldmesh_cluster::member::{DRAIN_TIMEOUT, Member, RoleLogic};
use worldmesh_edition::{Source, prepare};
use worldmesh_game::{AnyGame, Basis, Setup};
use worldmesh_script::set_up;

use crate::Simulation;
use crate::processes::AnyCore;

/// Longer than a master tries to switch.
const PATIENCE: Duration = Duration::from_secs(90);
/// As `restart` has it.
const ORDER: [Role; 6] =
    [Role::Node, Role::ObjectServer, Role::MapServer, Role::Gateway, Role::Login, Role::NodeMaster];

/// Each game that has been rolled in counts as another.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Hash)]
pub struct BuildId(u32);

pub struct Builds {
    /// What a process that starts now has: its build, and what a master would make of the files.
    pub installed: (BuildId, Arc<Setup>),
    /// Processes of one build share what they make of an edition.
    prepared: Table<(BuildId, u64), Result<Arc<Setup>, String>>,
    /// Why a master has last turned a process away for good.
    pub refusal: Option<String>,
    pub has_patched: bool,
}

impl Builds {
    pub fn new(setup: Arc<Setup>) -> Self {
        Self {
            installed: (BuildId::default(), setup),
            prepared: Table::default(),
            refusal: None,
            has_patched: false,
        }
    }

    pub fn prepare(
        &mut self,
        build: BuildId,
        preparation: Preparation,
    ) -> Result<Arc<Setup>, String> {
        let key = (build, digest(preparation.packed.text.as_bytes()));
        self.prepared.entry(key).or_insert_with(|| prepare(preparation)).clone()
    }
}

impl Simulation {
    /// Reads the files again as `reload` does, and runs until every process has switched. Returns the first tick of the
    /// edition, or why it is refused.
    pub fn reload(&mut self) -> Result<u64, String> {
        self.run_until(PATIENCE, |it| {
            it.ask_master(|master, _| master.is_between_patches()) == Some(true)
        });
        self.begin_reload(Source::Files(self.shape.sources()))?;
        self.finish_patch()
    }

    /// The same, with one more `KEY=VALUE`. It is not kept if the reload is refused.
    pub fn reload_with(&mut self, setting: &str) -> Result<u64, String> {
        self.shape.settings.push(setting.into());
        self.reload().inspect_err(|_| _ = self.shape.settings.pop())
    }

    /// It returns at once, with what will change.
    pub fn begin_reload(&mut self, source: Source) -> Result<Vec<String>, String> {
        let patch =
            self.ask_master(|master, _| master.draft(source)).ok_or("no master leads")?.make()?;
        let (setup, changes) = (patch.setup.clone(), patch.changes.clone());
        self.with_master(|master, now| master.reload(now, patch)).map_err(|why| why.to_string())?;
        let installed = &mut self.builds.installed.1;
        let first =
            set_up(&installed.game, setup.config.clone(), setup.world.assets.clone(), Basis::First);
        *installed = first.map_err(|why| why.to_string())?.into();
        self.builds.has_patched = true;
        Ok(changes)
    }

    fn finish_patch(&mut self) -> Result<u64, String> {
        if !self.run_until(PATIENCE, |it| {
            it.ask_master(|master, _| master.is_between_patches()) == Some(true)
        }) {
            return Err("the switch has not ended".into());
        }
        self.with_master(|master, _| {
            master.editions().refusal.map_or(Ok(master.scripts().from_tick.0), Err)
        })
    }

    /// Every process that starts from now on has this build.
    pub fn install_build(&mut self, game: impl Into<AnyGame>) -> Result<(), String> {
        let setup = self.shape.load(&game.into()).map_err(|error| error.to_string())?;
        self.builds.installed = (BuildId(self.builds.installed.0.0 + 1), setup);
        self.builds.has_patched = true;
        Ok(())
    }

    /// Replaces every process with one of this build, as `restart` does, and runs until all that it adds has started.
    pub fn roll(&mut self, game: impl Into<AnyGame>) -> Result<(), String> {
        let before = self.builds.installed.clone();
        self.install_build(game)?;
        for old in Vec::from_iter(ORDER.into_iter().flat_map(|role| self.running(role))) {
            self.replace(old).inspect_err(|_| self.builds.installed.1 = before.1.clone())?;
        }
        self.run_until(PATIENCE, |cluster| {
            let editions = cluster
                .ask_master(|master, _| (master.has_build_in_force(), master.editions().refusal));
            editions.is_some_and(|(is_in_force, refusal)| is_in_force || refusal.is_some())
        });
        self.finish_patch().map(drop)
    }

    /// Starts a process of the installed build, and drains that one.
    pub fn replace(&mut self, old: ProcessId) -> Result<(), String> {
        let role = self.processes[&old].application.role;
        self.builds.refusal = None;
        let pid = self.launch(role);
        let has_joined = |cluster: &mut Self| !cluster.applicants.contains_key(&pid);
        if role != Role::NodeMaster {
            self.run_until(PATIENCE, has_joined);
            self.builds.refusal.take().map_or(Ok(()), Err)?;
        }
        self.run_for(Duration::from_millis(700));
        self.retire(old);
        self.run_until(2 * DRAIN_TIMEOUT, |it| it.ending(old).is_some() && has_joined(it));
        self.run_for(Duration::from_secs(1));
        Ok(())
    }

    /// Shows the referee under which edition a process that runs hooks has just run.
    pub(super) fn note_edition_of(&mut self, id: ProcessId) {
        let Some((process, referee)) = self.processes.get(&id).zip(self.referee.as_mut()) else {
            return;
        };
        let now = process.clock.read(self.network.now);
        fn look(member: &Member<impl RoleLogic>, now: Time) -> (u32, [Tick; 2], bool) {
            (member.setup().edition(), member.ticks(), member.awaits_master(now))
        }
        let (edition, ticks, is_waiting) = match &process.core {
            AnyCore::Node(node) => look(node, now),
            AnyCore::ObjectServer(server) => look(server, now),
            _ => return,
        };
        referee.note_edition(id, edition, ticks);
        // A fault that keeps the master's word from a process holds up that process too.
        let excuses = self.director.tally.excuses.as_ref();
        if is_waiting
            && referee.editions.note_wait(id, self.network.now)
            && excuses.is_some_and(|it| it.is_any_felt(self.network.now))
        {
            self.note_instant_fault(FaultScope::Process(id), FaultEffect::Delay);
        }
    }
}
