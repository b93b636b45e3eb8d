//! Makes an interpreter, shuts it in, and runs each file's top level.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use mlua::chunk::ChunkMode;
use mlua::{Function, Lua, MultiValue, Table, Value, VmState};
use worldmesh_game::{Abort, Hook, Scripts};

use super::meter::{Meter, OUT_OF_MEMORY, blame, origin};
use super::values::Values;
use super::{Hooks, Vm, invoke, is_out_of_memory, plain};
use crate::declarations::{Declaration, Subject};
use crate::world_info::WorldInfo;
use crate::{body, record, world_info};

/// For the top levels of all files together.
const LOAD_STEPS: u32 = 500_000;
const MAX_PRINTED_CHARS: usize = 1000;
/// A line in the log costs as much as this many steps.
const PRINT_STEPS: u32 = 500;

impl Vm {
    /// `time` is the CPU time that their top levels may take.
    pub(crate) fn load(
        scripts: &Arc<Scripts>,
        world_info: &WorldInfo,
        time: Duration,
    ) -> Result<(Self, Vec<Declaration>), String> {
        let declarations = Rc::default();
        let vm =
            Self::start(scripts, world_info, time, &declarations).map_err(|error| plain(&error))?;
        Ok((vm, declarations.take()))
    }

    fn start(
        scripts: &Arc<Scripts>,
        world_info: &WorldInfo,
        time: Duration,
        declarations: &Rc<RefCell<Vec<Declaration>>>,
    ) -> mlua::Result<Self> {
        let lua = Lua::new();
        let meter = Rc::new(Meter::new());
        let values = Values::new(&lua)?;
        let natives = natives(&lua, (&meter, &values), world_info, declarations)?;
        let prelude = lua.load(include_str!("prelude.luau")).set_name("=prelude");
        let prelude: Table = prelude.call(natives)?;
        lua.sandbox(true)?;
        // Otherwise Luau would look up a script's globals here as it loads, and not in the script's environment.
        lua.globals().set_safeenv(false);
        lua.set_interrupt({
            let meter = meter.clone();
            move |lua| meter.charge(lua, 1).map(|()| VmState::Continue)
        });

        let environment = prelude.get::<Table>("environment")?;
        let files = lua.create_table()?;
        environment.set_safeenv(true);
        for (name, text) in &scripts.0 {
            if let Some(place) = text.lines().position(|line| line.contains('\0')) {
                return Err(mlua::Error::runtime(format!(
                    "{name}:{}: a NUL byte would end the script here",
                    place + 1
                )));
            }
            // As text alone, since Luau trusts bytecode.
            let chunk = lua.load(text).set_name(format!("@{name}")).set_mode(ChunkMode::Text);
            files.set(&**name, chunk.set_environment(environment.clone()).into_function()?)?;
        }
        let load: Function = prelude.get("load")?;
        let (loaded, _, overrun) =
            meter.measure(&lua, (LOAD_STEPS, time), || load.call::<Table>(files));
        let loaded = match (loaded, overrun) {
            (_, Some(overrun)) => return Err(mlua::Error::runtime(overrun)),
            (Err(error), _) if is_out_of_memory(&error) => {
                let file: String = prelude.get::<Table>("loading")?.get("file")?;
                return Err(mlua::Error::runtime(format!("{file}: {OUT_OF_MEMORY}")));
            }
            (loaded, _) => loaded?,
        };

        let mut targets = worldmesh_base::table::Table::default();
        for pair in loaded.pairs::<String, Table>() {
            let (name, hooks) = pair?;
            let by_hook = Hook::ALL.iter().map(|hook| hooks.get(hook.name()));
            targets.insert(name, Hooks { by_hook: by_hook.collect::<mlua::Result<_>>()? });
        }
        Ok(Self {
            run: prelude.get("run")?,
            guard_for: prelude.get("guard_for")?,
            body: prelude.get("body")?,
            transaction: prelude.get("transaction")?,
            source: (scripts.clone(), world_info.clone()),
            guards: <_>::default(),
            overruns: <_>::default(),
            lua,
            meter,
            values,
            targets,
        })
    }
}

/// What the prelude builds the scripts' world from.
fn natives(
    lua: &Lua,
    (meter, values): (&Rc<Meter>, &Values),
    world_info: &WorldInfo,
    declarations: &Rc<RefCell<Vec<Declaration>>>,
) -> mlua::Result<Table> {
    let natives = lua.create_table()?;
    for (name, methods) in
        [("body", body::METHODS), ("transaction", record::METHODS), ("world", world_info::METHODS)]
    {
        natives.set(name, methods)?;
    }
    natives.set("none", Value::NULL)?;

    let own_meter = meter.clone();
    let own_values = values.clone();
    let world_info = world_info.clone();
    let ask_world = move |lua: &Lua, (method, arguments): (String, MultiValue)| {
        invoke(lua, (&own_meter, &own_values), (&method, arguments), |with| {
            world_info.invoke(&method, with)
        })
    };
    natives.set("ask_world", lua.create_function(ask_world)?)?;

    let values = values.clone();
    let declarations = declarations.clone();
    let declare = move |lua: &Lua, (function, spec): (String, Value)| {
        let subject =
            values.exporter().export(spec).and_then(|spec| Subject::read(&function, spec));
        let subject = subject.map_err(|problem| mlua::Error::runtime(blame(lua, problem)))?;
        declarations
            .borrow_mut()
            .push(Declaration { origin: origin(lua).unwrap_or_default(), subject });
        Ok(())
    };
    natives.set("declare", lua.create_function(declare)?)?;

    let fail = |lua: &Lua, why: String| Err::<(), _>(mlua::Error::runtime(blame(lua, why)));
    natives.set("fail", lua.create_function(fail)?)?;
    let refuse = |_: &Lua, (why, code): (String, Option<String>)| {
        let abort = match code {
            Some(code) => Abort::with_code(&code, why),
            None => why.into(),
        };
        Err::<(), _>(mlua::Error::external(abort))
    };
    natives.set("refuse", lua.create_function(refuse)?)?;

    let own_meter = meter.clone();
    let out_of_memory = move |lua: &Lua, ()| Err::<(), _>(own_meter.stop(lua, OUT_OF_MEMORY));
    natives.set("out_of_memory", lua.create_function(out_of_memory)?)?;

    let meter = meter.clone();
    let log = move |lua: &Lua, line: mlua::LuaString| {
        meter.charge(lua, PRINT_STEPS)?;
        let line = String::from_iter(line.to_string_lossy().chars().take(MAX_PRINTED_CHARS));
        tracing::info!("{}", blame(lua, line.escape_debug()));
        Ok(())
    };
    natives.set("log", lua.create_function(log)?)?;
    Ok(natives)
}
