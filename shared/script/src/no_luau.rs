//! Stands in for the interpreter in a build without the `luau` feature.

use std::sync::Arc;
use std::time::Duration;

use worldmesh_game::{Abort, Hook, Scripts};

use crate::declarations::Declaration;
use crate::host::{Host, ScriptCall, ScriptValue};
use crate::world_info::WorldInfo;

pub enum Vm {}

impl Vm {
    pub(super) fn load(
        _: &Arc<Scripts>,
        _: &WorldInfo,
        _: Duration,
    ) -> Result<(Self, Vec<Declaration>), String> {
        Err("this build has no `luau` feature".into())
    }

    pub(super) fn has_hook(&self, _: &str, _: Hook) -> bool {
        match *self {}
    }

    pub(super) fn call(
        &mut self,
        _: ScriptCall,
        _: &mut dyn Host,
    ) -> (Result<ScriptValue, Abort>, u32) {
        match *self {}
    }
}
