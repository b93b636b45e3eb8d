//! The scripts' hooks for records, and a transaction as a script has it.

use worldmesh_base::id::EntityId;
use worldmesh_base::time::Tick;
use worldmesh_game::envelope::EnvelopeContent;
use worldmesh_game::{
    Abort, AbortInternals, Hook, RecordCall, RecordFields, Save, Setup, Transaction,
    TransactionInternals, TransactionState,
};
use worldmesh_protocol::chat::Channel;
use worldmesh_protocol::fields::{AnyFields, FieldMap};

use crate::Vm;
use crate::body::journey;
use crate::host::{
    Arguments, Host, ScriptCall, ScriptValue, channel, decode, done, or_nil, real_time, typed,
};
use crate::setup::Scripted;
use crate::shared_data;

#[rustfmt::skip]
pub const METHODS: &[&str] = &[
    "id", "tick", "random", "open", "send", "send_to_body", "tell", "say", "remove_from_channel",
    "reply", "caller", "now", "add_to_channel", "travel",
    "create", "add_watcher", "remove_watcher", "find_player", "players", "set_timer", "cancel_timer", "start_job",
    "put", "remove", "row", "query", "count", "rank",
];

impl Vm {
    /// Runs the scripts' hooks, and says whether they have dealt with the call.
    pub fn call_record(
        &mut self,
        record: &mut RecordFields,
        setup: &Setup,
        call_state: &mut TransactionState,
        call: RecordCall<'_>,
    ) -> Result<bool, Abort> {
        let hook = match call {
            RecordCall::Login => Hook::Login,
            RecordCall::Logout => Hook::Logout,
            RecordCall::Command(_) => Hook::Command,
            RecordCall::Message(..) => Hook::Message,
            RecordCall::Refused(..) => Hook::Refused,
        };
        let kind = setup.world.rules.record_kind(call_state.entity);
        let target = kind.map_or(Save::RECORD, |kind| kind.name);
        if !self.has_hook(target, hook) {
            return Ok(false);
        }
        let arguments = match call {
            RecordCall::Login | RecordCall::Logout => Vec::new(),
            RecordCall::Command(command) => vec![decode(command.as_bytes())?],
            RecordCall::Message(from, message) => vec![from.0.into(), decode(message.as_bytes())?],
            RecordCall::Refused(by, message, why) => {
                vec![by.0.into(), decode(message.as_bytes())?, why.into()]
            }
        };
        let transaction = &mut Transaction::new(setup, call_state);
        let script_call = ScriptCall { target, hook, tick: Tick(transaction.tick()), arguments };
        let (verdict, _) =
            self.call(script_call, &mut RecordHost { record, transaction: Some(transaction) });
        Ok(!verdict?.is_nil() || kind.is_some_and(|kind| kind.is_scripted()))
    }

    /// The records that the scripts say that their hook will open.
    pub fn opens(
        &mut self,
        record: &RecordFields,
        setup: &Setup,
        call_state: &TransactionState,
        call: RecordCall<'_>,
    ) -> Result<Vec<EntityId>, Abort> {
        let (hook, from, payload) = match call {
            RecordCall::Command(command) => (Hook::CommandOpens, None, command),
            RecordCall::Message(from, message) => {
                (Hook::MessageOpens, Some(from.0.into()), message)
            }
            _ => return Ok(Vec::new()),
        };
        let target = setup.world.rules.record_kind_name(call_state.entity);
        if !self.has_hook(target, hook) {
            return Ok(Vec::new());
        }
        let arguments = from.into_iter().chain([decode(payload.as_bytes())?]).collect();
        // It may run more than once, so whatever it changes is dropped.
        let copy =
            FieldMap::encode(record).and_then(|fields| setup.record(call_state.entity, &fields));
        let record = &mut copy.map_err(|error| Abort::fault(error.to_string()))?;
        let script_call = ScriptCall { target, hook, tick: call_state.tick, arguments };
        match self.call(script_call, &mut RecordHost { record, transaction: None }).0? {
            ScriptValue::Nil => Ok(Vec::new()),
            named => typed(named)
                .map_err(|_| Abort::fault(format!("`{}` must return a list of ids", hook.name()))),
        }
    }

    /// Runs their `chat` hooks, which may return another text.
    pub fn screen_chat(
        &mut self,
        record: &mut RecordFields,
        tick: Tick,
        to: &Channel,
        text: &mut String,
    ) -> Result<(), Abort> {
        let verdict =
            self.screen(record, tick, Hook::Chat, vec![channel(to), text.as_str().into()])?;
        if let Some(other) = verdict.as_str() {
            *text = other.into();
        }
        Ok(())
    }

    pub fn screen_channel(
        &mut self,
        record: &mut RecordFields,
        tick: Tick,
        name: &str,
    ) -> Result<(), Abort> {
        self.screen(record, tick, Hook::JoinChannel, vec![name.into()]).map(drop)
    }

    fn screen(
        &mut self,
        record: &mut RecordFields,
        tick: Tick,
        hook: Hook,
        arguments: Vec<ScriptValue>,
    ) -> Result<ScriptValue, Abort> {
        if !self.has_hook(Save::RECORD, hook) {
            return Ok(ScriptValue::Nil);
        }
        let script_call = ScriptCall { target: Save::RECORD, hook, tick, arguments };
        self.call(script_call, &mut RecordHost { record, transaction: None }).0
    }
}

struct RecordHost<'a, 'b> {
    record: &'a mut RecordFields,
    transaction: Option<&'a mut Transaction<'b, Scripted>>,
}

impl<'b> RecordHost<'_, 'b> {
    fn transaction(&mut self) -> Result<&mut Transaction<'b, Scripted>, Abort> {
        self.transaction.as_deref_mut().ok_or_else(|| Abort::fault("this hook has no transaction"))
    }
}

impl Host for RecordHost<'_, '_> {
    fn fields(&mut self, of: Option<EntityId>) -> Result<&mut dyn AnyFields, Abort> {
        match of {
            Some(other) => {
                let (setup, state) = self.transaction()?.untyped();
                Ok(state.open(setup, other)?)
            }
            None => Ok(self.record),
        }
    }

    fn is_record(&self) -> bool {
        true
    }

    fn kind_of(&mut self, record: EntityId) -> &'static str {
        self.transaction().map_or(Save::RECORD, |transaction| {
            transaction.untyped().0.world.rules.record_kind_name(record)
        })
    }

    fn invoke(&mut self, method: &str, with: &mut Arguments) -> Result<ScriptValue, Abort> {
        let transaction = self.transaction()?;
        let (setup, state) = transaction.untyped();
        Ok(match method {
            "caller" => or_nil(transaction.caller().map(|player| player.0)),
            "now" => real_time(transaction.now()),
            "id" => transaction.id().0.into(),
            "tick" => transaction.tick().into(),
            "random" => with.random(transaction.random())?,
            "send" => state.send_to_record(setup, with.id()?, with.payload()?).map(done)?,
            "send_to_body" => state.send_to_body(with.id()?, with.payload()?).map(done)?,
            "tell" => state
                .send_envelope(with.id()?, EnvelopeContent::Event(with.payload()?))
                .map(done)?,
            "reply" => with.payload().map(|reply| state.reply = Some(reply)).map(done)?,
            "say" => transaction.say(with.channel()?, &with.text()?).map(done)?,
            "remove_from_channel" => {
                transaction.remove_from_channel(with.id()?, &with.text()?).map(done)?
            }
            "add_to_channel" => transaction.add_to_channel(with.id()?, &with.text()?).map(done)?,
            "travel" => transaction.travel(journey(with)?).map(done)?,
            _ => shared_data::invoke(transaction, method, with)?,
        })
    }
}
