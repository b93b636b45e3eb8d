//! One edition of the scripts in one interpreter, and a call of one of their hooks.

mod field_table;
mod loading;
mod meter;
mod values;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use mlua::{Function, Lua, LuaString, MultiValue, Table, Value};
use worldmesh_base::id::EntityId;
use worldmesh_base::time::Tick;
use worldmesh_game::{Abort, AbortInternals, Hook, Scripts};
use worldmesh_protocol::fields::Field;

use super::host::{Arguments, Host, ScriptCall, ScriptValue};
use super::world_info::WorldInfo;
use field_table::FieldTable;
use meter::{Meter, OUT_OF_MEMORY, blame};
use values::Values;

/// A few milliseconds, or 6 MB.
const CALL_STEPS: u32 = 100_000;
/// A call has this much CPU time for each step that it is allowed, which is some 25 times what one takes.
const STEP_TIME: Duration = Duration::from_micros(1);
/// Each overrun of a hook leaves its other calls in that tick a quarter of the steps, down to this.
/// Otherwise a loop in the `tick` of a thousand bodies would stall their node for seconds.
const LEAST_STEPS: u32 = 2000;
/// What a call into the engine costs, and how many bytes of its arguments make one step more.
const ENGINE_STEPS: u32 = 15;
const BYTES_PER_STEP: usize = 4;
/// Scripts that keep more than half of this between calls are loaded afresh.
const MAX_HEAP_BYTES: usize = 128 << 20;

pub struct Vm {
    lua: Lua,
    meter: Rc<Meter>,
    values: Values,
    /// `run`, `guard_for`, `body` and `transaction` come from the prelude.
    run: Function,
    guard_for: Function,
    body: Table,
    transaction: Table,
    targets: worldmesh_base::table::Table<String, Hooks>,
    /// The metatable for the fields of each kind.
    guards: RefCell<worldmesh_base::table::Table<&'static str, Table>>,
    /// Those of the latest tick.
    overruns: (Tick, worldmesh_base::table::Table<(&'static str, Hook), u32>),
    source: (Arc<Scripts>, WorldInfo),
}

/// Those of one kind, or of the record.
struct Hooks {
    /// Each a list of functions.
    by_hook: Vec<Option<Table>>,
}

impl Vm {
    #[inline]
    pub(super) fn has_hook(&self, target: &str, hook: Hook) -> bool {
        self.targets.get(target).is_some_and(|hooks| hooks.by_hook[hook as usize].is_some())
    }

    /// Gives what the hook returns, and the steps that it has spent.
    pub(super) fn call(
        &mut self,
        script_call: ScriptCall,
        host: &mut dyn Host,
    ) -> (Result<ScriptValue, Abort>, u32) {
        let key = (script_call.target, script_call.hook);
        if script_call.tick > self.overruns.0 {
            self.overruns = (script_call.tick, <_>::default());
        }
        let overruns = self.overruns.1.get(&key).map_or(0, |&count| count.min(8));
        let mut spent = (CALL_STEPS >> (2 * overruns)).max(LEAST_STEPS);
        let mut overrun = None;
        let outcome = self.attempt(script_call, host, &mut spent, &mut overrun);

        if outcome.as_ref().is_err_and(is_out_of_memory) {
            overrun.get_or_insert_with(|| {
                Abort::fault(format!("{}: {OUT_OF_MEMORY}", self.definition(key)))
            });
        }
        // Mail that overruns is set aside, and must not take the next message with it.
        if overrun.is_some() && !(host.is_record() && key.1 == Hook::Message) {
            *self.overruns.1.entry(key).or_default() += 1;
        }
        let outcome = match (overrun, outcome) {
            (Some(overrun), _) => Err(overrun),
            (None, Ok(Ok(verdict))) => Ok(verdict),
            (None, Ok(Err(unfit))) => {
                Err(Abort::fault(format!("{}: {unfit}", self.definition(key))))
            }
            (None, Err(error)) => {
                Err(refusal(&error).unwrap_or_else(|| Abort::fault(plain(&error))))
            }
        };
        self.collect_garbage();
        (outcome, spent)
    }

    /// `steps` are those allowed, and afterwards those spent. The inner error is for a value that the
    /// hook has left, and that the engine cannot take.
    fn attempt(
        &mut self,
        ScriptCall { target, hook, arguments, .. }: ScriptCall,
        host: &mut dyn Host,
        steps: &mut u32,
        overrun: &mut Option<Abort>,
    ) -> mlua::Result<Result<ScriptValue, String>> {
        let own = host.fields(None).map_err(mlua::Error::external)?;
        let guard = self.guard(target, own.declared())?;
        let Self { lua, meter, values, .. } = &*self;
        let mut field_tables = vec![(None, FieldTable::open(lua, values, own, &guard)?)];

        let subject = match hook {
            Hook::Chat | Hook::JoinChannel | Hook::CommandOpens | Hook::MessageOpens => None,
            _ if host.is_record() => Some(&self.transaction),
            _ => Some(&self.body),
        };
        let leading = [&field_tables[0].1.table]
            .into_iter()
            .chain(subject)
            .map(|it| Ok(Value::Table(it.clone())));
        let arguments = leading.chain(arguments.iter().map(|data| values.import(lua, data)));
        let arguments = arguments.collect::<mlua::Result<MultiValue>>()?;

        let engine = |lua: &Lua, (method, arguments): (LuaString, MultiValue)| {
            let method = method.to_str()?;
            let mut opened = None;
            let answer =
                invoke(lua, (meter, values), (&method, arguments), |with| match &*method {
                    "open" => with.id().map(|id| opened = Some(id)).map(super::host::done),
                    method => host.invoke(method, with),
                })?;
            opened.map_or(Ok(answer), |id| self.open(id, host, &mut field_tables))
        };
        let functions = &self.targets[target].by_hook[hook as usize];
        let verdict = lua.scope(|scope| {
            let engine = scope.create_function_mut(engine)?;
            let verdict;
            (verdict, *steps, *overrun) = meter.measure(lua, (*steps, STEP_TIME * *steps), || {
                self.run.call::<Value>((engine, functions.as_ref(), arguments))
            });
            verdict
        })?;

        let mut exporter = values.exporter();
        let closed = field_tables.into_iter().try_for_each(|(id, field_table)| {
            field_table.close(&mut exporter, host.fields(id).map_err(|why| why.to_string())?)
        });
        Ok(closed.and_then(|()| exporter.export(verdict)))
    }

    fn open(
        &self,
        id: EntityId,
        host: &mut dyn Host,
        field_tables: &mut Vec<(Option<EntityId>, FieldTable)>,
    ) -> mlua::Result<Value> {
        let place = field_tables
            .iter()
            .position(|(known, _)| *known == Some(id))
            .unwrap_or(field_tables.len());
        if place == field_tables.len() {
            let kind = host.kind_of(id);
            let fields = host.fields(Some(id)).map_err(mlua::Error::external)?;
            let guard = self.guard(kind, fields.declared())?;
            field_tables
                .push((Some(id), FieldTable::open(&self.lua, &self.values, fields, &guard)?));
        }
        Ok(Value::Table(field_tables[place].1.table.clone()))
    }

    fn guard(&self, kind: &'static str, fields: &[Field]) -> mlua::Result<Table> {
        if let Some(guard) = self.guards.borrow().get(kind) {
            return Ok(guard.clone());
        }
        let names = Vec::from_iter(fields.iter().map(|field| field.name));
        let guard: Table = self.guard_for.call((kind, names))?;
        self.guards.borrow_mut().insert(kind, guard.clone());
        Ok(guard)
    }

    /// Where that hook is written, for a fault that has no line of its own.
    fn definition(&self, (target, hook): (&str, Hook)) -> String {
        let functions = self.targets[target].by_hook[hook as usize].iter();
        let places =
            functions.flat_map(|list| list.sequence_values::<Function>().flatten()).map(|it| {
                let info = it.info();
                let file = info.source.unwrap_or_default();
                format!("{}:{}", file.trim_start_matches('@'), info.line_defined.unwrap_or(0))
            });
        Vec::from_iter(places).join(" or ")
    }

    fn collect_garbage(&mut self) {
        if self.lua.used_memory() > MAX_HEAP_BYTES
            && self.lua.gc_collect().is_ok()
            && self.lua.used_memory() > MAX_HEAP_BYTES / 2
            && let Ok((fresh, _)) = Self::load(&self.source.0, &self.source.1, Duration::MAX)
        {
            tracing::warn!(
                "the scripts kept too much in their own variables, and were loaded afresh"
            );
            *self = Self { overruns: std::mem::take(&mut self.overruns), ..fresh };
        }
    }
}

/// Carries one call from a script into the engine, and its answer back.
fn invoke(
    lua: &Lua,
    (meter, values): (&Meter, &Values),
    (method, arguments): (&str, MultiValue),
    perform: impl FnOnce(&mut Arguments) -> Result<ScriptValue, Abort>,
) -> mlua::Result<Value> {
    let mut exporter = values.exporter();
    let arguments: Result<_, _> =
        arguments.into_iter().map(|value| exporter.export(value)).collect();
    meter.charge(lua, ENGINE_STEPS + (exporter.bytes / BYTES_PER_STEP) as u32)?;
    match arguments.map_err(Abort::fault).and_then(|all| perform(&mut Arguments::new(all))) {
        Ok(answer) => values.import(lua, &answer),
        Err(why) if why.is_fault() => {
            Err(mlua::Error::runtime(blame(lua, format!("`{method}`: {why}"))))
        }
        Err(why) => Err(mlua::Error::external(why)),
    }
}

fn root(error: &mlua::Error) -> &mlua::Error {
    match error {
        mlua::Error::CallbackError { cause, .. } => root(cause),
        error => error,
    }
}

fn is_out_of_memory(error: &mlua::Error) -> bool {
    matches!(root(error), mlua::Error::MemoryError(_))
}

fn refusal(error: &mlua::Error) -> Option<Abort> {
    root(error).downcast_ref().cloned()
}

/// One line, without the traceback.
fn plain(error: &mlua::Error) -> String {
    let text = match root(error) {
        mlua::Error::SyntaxError { message, .. } | mlua::Error::RuntimeError(message) => {
            message.clone()
        }
        mlua::Error::MemoryError(_) => OUT_OF_MEMORY.into(),
        error => error.to_string(),
    };
    let problem = String::from_iter(text.lines().next().unwrap_or_default().chars().take(500));
    // One of Luau's own functions may name no place, which the traceback then has.
    let place =
        text.lines().find(|line| line.contains(".lua")).filter(|_| !problem.contains(".lua"));
    match place.and_then(|line| line.trim().split(": ").next()) {
        Some(place) => format!("{place}: {problem}"),
        None => problem,
    }
}
