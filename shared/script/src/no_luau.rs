//! Stands in for the interpreter in a build without the `luau` feature.

use std::sync::Arc;
use std::time::Duration;

use worldmesh_game::{Abort, Hook, Scripts};

use crate::atlas::Atlas;
use crate::declarations::Declaration;
use crate::host::{Data, Host, Summons};

pub enum Vm {}

impl Vm {
    pub(super) fn load(
        _: &Arc<Scripts>,
        _: &Atlas,
        _: Duration,
    ) -> Result<(Self, Vec<Declaration>), String> {
        Err("this build has no `luau` feature".into())
    }

    pub(super) fn has_hook(&self, _: &str, _: Hook) -> bool {
        match *self {}
    }

    pub(super) fn call(&mut self, _: Summons, _: &mut dyn Host) -> (Result<Data, Abort>, u32) {
        match *self {}
    }
}
