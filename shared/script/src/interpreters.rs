//! The interpreters of a process that runs hooks: that of the running edition, and that of the next.

use std::time::Duration;

use worldmesh_game::Setup;

use crate::Vm;
use crate::world_info::WorldInfo;

pub struct Interpreters {
    /// Each is absent for an edition without scripts.
    running: Option<Vm>,
    next: Option<Vm>,
}

fn start(setup: &Setup) -> Result<Option<Vm>, String> {
    let assets = &setup.world.assets;
    if assets.scripts.is_empty() {
        return Ok(None);
    }
    let world_info = WorldInfo::new(&setup.config, assets);
    Vm::load(&assets.scripts, &world_info, Duration::MAX).map(|(vm, _)| Some(vm))
}

impl Interpreters {
    pub fn new(setup: &Setup) -> Self {
        Self { running: start(setup).expect("a setup's scripts have loaded before"), next: None }
    }

    #[inline]
    pub fn running(&mut self) -> Option<&mut Vm> {
        self.running.as_mut()
    }

    pub fn prepare(&mut self, next: &Setup) -> Result<(), String> {
        start(next).map(|vm| self.next = vm)
    }

    /// To the edition that was prepared last.
    pub fn switch(&mut self) {
        self.running = self.next.take();
    }
}
