//! Holds a call to its limits. Work is counted in steps, so that a script does the same on a busy machine
//! as on an idle one. CPU time stops only one whose steps are each very slow.
//!
//! A call that is over its limit stays so: every later step fails too, and so no `pcall` can save it.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use mlua::Lua;
use worldmesh_game::{Abort, AbortInternals};

use crate::stopwatch::Stopwatch;

/// A step is a turn of a loop or a function call, or this much memory taken.
const BYTES_PER_STEP: usize = 64;
/// Luau takes its memory in pages, so a call that needs little may be the one to take several.
const SPARE_BYTES: usize = 256 << 10;
/// How often the stopwatch is read.
const CHARGES_PER_LOOK: u8 = 4;
pub const OUT_OF_MEMORY: &str = "it has taken too much memory, and was stopped";

#[derive(Default)]
pub struct Meter {
    stopwatch: Stopwatch,
    /// Present during a call.
    time_limit: Cell<Option<Duration>>,
    charges: Cell<u8>,
    allowed: Cell<u32>,
    spent: Cell<u32>,
    memory: Cell<usize>,
    overrun: RefCell<Option<Abort>>,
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
    pub fn new() -> Self {
        Self { allowed: u32::MAX.into(), ..Self::default() }
    }

    /// Also returns the steps spent, and what limit was broken.
    pub fn measure<T>(
        &self,
        lua: &Lua,
        (steps, time): (u32, Duration),
        run: impl FnOnce() -> mlua::Result<T>,
    ) -> (mlua::Result<T>, u32, Option<Abort>) {
        self.allowed.set(steps);
        self.spent.set(0);
        self.time_limit.set(Some(time));
        self.stopwatch.start();
        self.memory.set(lua.used_memory());
        let limit = self.memory.get() + steps as usize * BYTES_PER_STEP + SPARE_BYTES;
        let outcome = lua.set_memory_limit(limit).and_then(|_| run());
        self.allowed.set(u32::MAX);
        self.time_limit.set(None);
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
        } else if self.is_out_of_time() {
            let why = blame(lua, "it has run for too long, and was stopped");
            self.overrun.borrow_mut().get_or_insert(Abort::overtime(why));
            Err(self.stop(lua, ""))
        } else {
            Ok(())
        }
    }

    #[inline]
    fn is_out_of_time(&self) -> bool {
        self.charges.update(|charges| charges.wrapping_add(1));
        self.charges.get().is_multiple_of(CHARGES_PER_LOOK)
            && self.time_limit.get().is_some_and(|limit| self.stopwatch.is_past(limit))
    }

    /// The first reason stands.
    #[cold]
    pub fn stop(&self, lua: &Lua, why: &str) -> mlua::Error {
        self.spent.set(u32::MAX);
        let mut overrun = self.overrun.borrow_mut();
        mlua::Error::runtime(overrun.get_or_insert_with(|| Abort::fault(blame(lua, why))))
    }
}
