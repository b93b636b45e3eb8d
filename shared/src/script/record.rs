//! A record with the fields that scripts have added, and a transaction as a script has it.

use super::Vm;
use super::extra::Extra;
use super::host::{Arguments, Data, Host, Summons, channel, decode, done};
use crate::chat::Channel;
use crate::fields::{AnyFields, Field, Payload, Save, Value};
use crate::game::{Abort, Game, Hook, Transaction};
use crate::id::EntityId;
use crate::letter::Content;
use crate::time::Tick;

#[rustfmt::skip]
pub const METHODS: &[&str] = &[
    "id", "tick", "random", "open", "send", "send_to_body", "tell", "say", "remove_from_channel",
];

pub struct RecordFields<G: Game> {
    pub own: G::Record,
    pub(crate) extra: Extra,
}

impl<G: Game> AnyFields for RecordFields<G> {
    fn declared(&self) -> &'static [Field] {
        self.extra.declared
    }

    fn get(&self, index: usize) -> &dyn Value {
        match self.extra.place(index) {
            Some(place) => &self.extra.values[place],
            None => self.own.get(index),
        }
    }

    fn get_mut(&mut self, index: usize) -> &mut dyn Value {
        match self.extra.place(index) {
            Some(place) => &mut self.extra.values[place],
            None => self.own.get_mut(index),
        }
    }
}

/// A record's hook that takes a transaction, with its arguments.
#[derive(Clone, Copy)]
pub enum RecordCall<'a> {
    Login,
    Logout,
    Command(&'a Payload),
    Message(EntityId, &'a Payload),
    Refused(EntityId, &'a Payload, &'a str),
}

impl<G: Game> RecordFields<G> {
    /// Runs the scripts' hooks, and says whether they have dealt with the call.
    pub fn run_scripts(
        &mut self,
        vm: &mut Vm,
        transaction: &mut Transaction<'_, G>,
        call: RecordCall<'_>,
    ) -> Result<bool, Abort> {
        let hook = match call {
            RecordCall::Login => Hook::Login,
            RecordCall::Logout => Hook::Logout,
            RecordCall::Command(_) => Hook::Command,
            RecordCall::Message(..) => Hook::Message,
            RecordCall::Refused(..) => Hook::Refused,
        };
        if !vm.has_hook(Save::RECORD, hook) {
            return Ok(false);
        }
        let arguments = match call {
            RecordCall::Login | RecordCall::Logout => Vec::new(),
            RecordCall::Command(command) => vec![decode(&command.0)?],
            RecordCall::Message(from, message) => vec![from.0.into(), decode(&message.0)?],
            RecordCall::Refused(by, message, why) => {
                vec![by.0.into(), decode(&message.0)?, why.into()]
            }
        };
        let summons =
            Summons { target: Save::RECORD, hook, tick: Tick(transaction.tick()), arguments };
        Ok(!vm
            .call(summons, &mut RecordHost { record: self, transaction: Some(transaction) })
            .0?
            .is_nil())
    }

    /// Runs their `chat` hooks, which may return another text.
    pub fn screen_chat(
        &mut self,
        (vm, tick): (&mut Vm, Tick),
        to: &Channel,
        text: &mut String,
    ) -> Result<(), Abort> {
        let verdict = self.screen(vm, tick, Hook::Chat, vec![channel(to), text.as_str().into()])?;
        verdict.as_str().into_iter().for_each(|other| *text = other.into());
        Ok(())
    }

    pub fn screen_channel(&mut self, (vm, tick): (&mut Vm, Tick), name: &str) -> Result<(), Abort> {
        self.screen(vm, tick, Hook::JoinChannel, vec![name.into()]).map(drop)
    }

    fn screen(
        &mut self,
        vm: &mut Vm,
        tick: Tick,
        hook: Hook,
        arguments: Vec<Data>,
    ) -> Result<Data, Abort> {
        if !vm.has_hook(Save::RECORD, hook) {
            return Ok(Data::Nil);
        }
        let summons = Summons { target: Save::RECORD, hook, tick, arguments };
        vm.call(summons, &mut RecordHost { record: self, transaction: None }).0
    }
}

struct RecordHost<'a, 'b, G: Game> {
    record: &'a mut RecordFields<G>,
    transaction: Option<&'a mut Transaction<'b, G>>,
}

impl<'b, G: Game> RecordHost<'_, 'b, G> {
    fn transaction(&mut self) -> Result<&mut Transaction<'b, G>, Abort> {
        self.transaction.as_deref_mut().ok_or_else(|| Abort::fault("this hook has no transaction"))
    }
}

impl<G: Game> Host for RecordHost<'_, '_, G> {
    fn fields(&mut self, of: Option<EntityId>) -> Result<&mut dyn AnyFields, Abort> {
        match of {
            Some(other) => Ok(self.transaction()?.open_all(other)?),
            None => Ok(self.record),
        }
    }

    fn invoke(&mut self, method: &str, with: &mut Arguments) -> Result<Data, Abort> {
        let transaction = self.transaction()?;
        Ok(match method {
            "id" => transaction.id().0.into(),
            "tick" => transaction.tick().into(),
            "random" => with.random(transaction.random())?,
            "send" => transaction.post_to_record(with.id()?, with.payload()?).map(done)?,
            "send_to_body" => transaction.post_to_body(with.id()?, with.payload()?).map(done)?,
            "tell" => transaction.write(with.id()?, Content::Event(with.payload()?)).map(done)?,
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
