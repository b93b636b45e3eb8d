//! Holds a call to its limits. Time is counted in steps and not by a clock, so that a script does the
//! same on a busy machine as on an idle one.
//!
//! A call that is over its limit stays so: every later step fails too, and so no `pcall` can save it.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use mlua::Lua;

use crate::game::Pulse;

/// A step is a turn of a loop or a function call, or this much memory taken.
const BYTES_PER_STEP: usize = 64;
/// Luau takes its memory in pages, so a call that needs little may be the one to take several.
const SPARE_BYTES: usize = 256 << 10;
pub const OUT_OF_MEMORY: &str = "it has taken too much memory, and was stopped";

pub struct Meter {
    pulse: Arc<Pulse>,
    allowed: Cell<u32>,
    spent: Cell<u32>,
    memory: Cell<usize>,
    overrun: RefCell<Option<String>>,
}

/// The file and line of the innermost script that is running.
pub fn origin(lua: &Lua) -> Option<String> {
    let frame = |frame: &mlua::debug::Debug<'_>| {
        let file = frame.source().source?.strip_prefix('@')?.to_owned();
        Some(format!("{file}:{}", frame.current_line()?))
    };
    (0..).map_while(|level| lua.inspect_stack(level, frame)).flatten().next()
}

pub fn blame(lua: &Lua, problem: impl std::fmt::Display) -> String {
    origin(lua).map_or_else(|| problem.to_string(), |origin| format!("{origin}: {problem}"))
}

impl Meter {
    pub fn new(pulse: Arc<Pulse>) -> Self {
        let (spent, memory, overrun) = Default::default();
        Self { pulse, allowed: u32::MAX.into(), spent, memory, overrun }
    }

    /// Also returns the steps spent, and what limit was broken.
    pub fn measure<T>(
        &self,
        lua: &Lua,
        steps: u32,
        run: impl FnOnce() -> mlua::Result<T>,
    ) -> (mlua::Result<T>, u32, Option<String>) {
        self.allowed.set(steps);
        self.spent.set(0);
        self.memory.set(lua.used_memory());
        let limit = self.memory.get() + steps as usize * BYTES_PER_STEP + SPARE_BYTES;
        let outcome = lua.set_memory_limit(limit).and_then(|_| run());
        self.allowed.set(u32::MAX);
        (lua.set_memory_limit(0).and(outcome), self.spent.get().min(steps), self.overrun.take())
    }

    #[inline]
    pub fn charge(&self, lua: &Lua, steps: u32) -> mlua::Result<()> {
        let memory = lua.used_memory();
        let taken = (memory.saturating_sub(self.memory.replace(memory)) / BYTES_PER_STEP) as u32;
        self.spent.update(|spent| spent.saturating_add(steps).saturating_add(taken));
        if self.spent.get() > self.allowed.get() {
            let steps = format!("it has taken over {} steps, and was stopped", self.allowed.get());
            Err(self.stop(lua, if taken > 0 { OUT_OF_MEMORY } else { &steps }))
        } else if self.pulse.is_overdue() {
            Err(self.stop(lua, "it has run for too long, and was stopped"))
        } else {
            Ok(())
        }
    }

    #[cold]
    pub fn stop(&self, lua: &Lua, why: &str) -> mlua::Error {
        self.spent.set(u32::MAX);
        mlua::Error::runtime(self.overrun.borrow_mut().get_or_insert_with(|| blame(lua, why)))
    }
}
