//! The scripts' hooks for records, and a transaction as a script has it.

use worldmesh_base::id::EntityId;
use worldmesh_base::time::Tick;
use worldmesh_game::envelope::EnvelopeContent;
use worldmesh_game::{
    Abort, AbortInternals, Hook, RecordCall, RecordFields, Save, Setup, Transaction,
    TransactionInternals, TransactionState,
};
use worldmesh_protocol::chat::Channel;
use worldmesh_protocol::fields::AnyFields;

use crate::Vm;
use crate::host::{Arguments, Host, ScriptCall, ScriptValue, channel, decode, done};
use crate::setup::Scripted;

#[rustfmt::skip]
pub const METHODS: &[&str] = &[
    "id", "tick", "random", "open", "send", "send_to_body", "tell", "say", "remove_from_channel",
    "reply",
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
        if !self.has_hook(Save::RECORD, hook) {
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
        let script_call =
            ScriptCall { target: Save::RECORD, hook, tick: Tick(transaction.tick()), arguments };
        Ok(!self
            .call(script_call, &mut RecordHost { record, transaction: Some(transaction) })
            .0?
            .is_nil())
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
            Some(other) => Ok(self.transaction()?.open_all(other)?),
            None => Ok(self.record),
        }
    }

    fn invoke(&mut self, method: &str, with: &mut Arguments) -> Result<ScriptValue, Abort> {
        let transaction = self.transaction()?;
        Ok(match method {
            "id" => transaction.id().0.into(),
            "tick" => transaction.tick().into(),
            "random" => with.random(transaction.random())?,
            "send" => transaction.send_payload_to_record(with.id()?, with.payload()?).map(done)?,
            "send_to_body" => {
                transaction.send_payload_to_body(with.id()?, with.payload()?).map(done)?
            }
            "tell" => {
                transaction.write(with.id()?, EnvelopeContent::Event(with.payload()?)).map(done)?
            }
            "reply" => with.payload().map(|reply| transaction.set_reply(reply)).map(done)?,
            "say" => transaction.say(with.channel()?, &with.text()?).map(done)?,
            "remove_from_channel" => {
                transaction.remove_from_channel(with.id()?, &with.text()?).map(done)?
            }
            _ => unreachable!(
                "scripts are given only the listed methods, and `open` is the interpreter's"
            ),
        })
    }
}
