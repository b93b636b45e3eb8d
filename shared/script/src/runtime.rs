//! The scripts of one process over time, and what a reload may change.

use std::sync::Arc;
use std::time::Duration;

use worldmesh_base::time::Tick;
use worldmesh_config::Config;
use worldmesh_game::world::World;
use worldmesh_game::{Edition, Save, Scripts, Setup};

use crate::Vm;
use crate::declarations::{Declaration, Subject, declared_by, no_such_kind};
use crate::world_info::WorldInfo;

pub struct Runtime {
    world_info: WorldInfo,
    /// The last two at most, since a body that is catching up may still be before the switch.
    editions: Vec<(Edition, Vm)>,
}

impl Runtime {
    pub fn new(setup: &Setup) -> Self {
        let assets = &setup.world.assets;
        let world_info = WorldInfo::new(&setup.config, assets.maps.clone());
        let mut runtime = Self { world_info, editions: Vec::new() };
        if !assets.scripts.is_empty() {
            runtime.adopt(vec![Edition { scripts: assets.scripts.clone(), ..Edition::default() }]);
        }
        runtime
    }

    /// The master has checked them, so one fails to load only in a build that differs from the master's.
    pub fn adopt(&mut self, editions: Vec<Edition>) {
        if editions.last().is_none_or(|newest| newest.number < self.newest()) {
            return;
        }
        let mut before = std::mem::take(&mut self.editions);
        for edition in editions {
            let known = before.iter().position(|(known, _)| known.scripts == edition.scripts);
            let load =
                || Vm::load(&edition.scripts, &self.world_info, Duration::MAX).map(|(vm, _)| vm);
            match known.map_or_else(load, |place| Ok(before.remove(place).1)) {
                Ok(vm) => self.editions.push((edition, vm)),
                Err(problem) => {
                    tracing::error!(edition = edition.number, problem, "cannot load the scripts")
                }
            }
        }
        if self.editions.is_empty() {
            self.editions = before;
        }
    }

    /// The number of the latest edition that it has, whether or not its tick has come.
    pub fn newest(&self) -> u32 {
        self.editions.last().map_or(0, |(edition, _)| edition.number)
    }

    #[inline]
    pub fn at(&mut self, tick: Tick) -> Option<&mut Vm> {
        let place =
            self.editions.iter().rposition(|(edition, _)| edition.from <= tick).unwrap_or(0);
        self.editions.get_mut(place).map(|(_, vm)| vm)
    }
}

/// Clients, saves and border zones all rest on what scripts declare, so a reload changes only code.
pub fn check_reload(world: &World, config: &Config, next: &Arc<Scripts>) -> Result<(), String> {
    let world_info = WorldInfo::new(config, world.assets.maps.clone());
    let running = declared_by(&world.assets.scripts, &world_info)?;
    let next = declared_by(next, &world_info)?;
    for Declaration { origin, subject } in &next {
        if let Subject::Extension(extension) = subject
            && extension.name != Save::RECORD
            && world.rules.kind_named(&extension.name).is_none()
            && world.rules.record_kind_named(&extension.name).is_err()
        {
            return Err(format!("{origin}: {}", no_such_kind(&extension.name, &world.rules)));
        }
    }
    let shapes = |all: Vec<Declaration>| {
        let adds_only_hooks =
            |it: &Subject| matches!(it, Subject::Extension(it) if it.fields.is_empty());
        Vec::from_iter(all.into_iter().filter(|it| !adds_only_hooks(&it.subject)))
    };
    let running = shapes(running);
    let next = shapes(next);
    let odd_one = |these: &[Declaration], those: &[Declaration]| {
        these.iter().find(|it| those.iter().all(|other| other.subject != it.subject)).cloned()
    };
    let moved =
        next.iter().zip(&running).find(|(a, b)| a.subject != b.subject).map(|it| it.0.clone());
    let difference = (odd_one(&next, &running).map(|it| (it, "is new or has changed")))
        .or(odd_one(&running, &next).map(|it| (it, "is gone")))
        .or(moved.map(|it| (it, "is declared in another order")))
        .or(next.get(running.len()).map(|it| (it.clone(), "is declared twice")));
    difference.map_or(Ok(()), |(Declaration { origin, subject }, how)| {
        Err(format!("{origin}: {} {how}, which takes a restart of the cluster", subject.describe()))
    })
}
