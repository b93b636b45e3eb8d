//! A record's fields and hooks, with their type hidden, and with the fields that scripts have added.

use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;
use worldmesh_base::id::EntityId;
use worldmesh_protocol::chat::Channel;
use worldmesh_protocol::fields::{AnyFields, Field, Fields, Payload, PayloadInternals, Value};

use crate::any_game::OfGame;
use crate::outcome::AbortInternals;
use crate::transaction::TransactionInternals;
use crate::{
    Abort, Game, Outcome, RecordHooks, ScriptFields, Setup, Transaction, TransactionState,
};

/// A record's hook that takes a transaction, with its arguments.
#[derive(Clone, Copy)]
pub enum RecordCall<'a> {
    Login,
    Logout,
    Command(&'a Payload),
    Message(EntityId, &'a Payload),
    Refused(EntityId, &'a Payload, &'a str),
}

/// The fields of a record or of a row.
pub struct RecordFields {
    pub(crate) own: Box<dyn RecordBehaviour>,
    pub(crate) extra: ScriptFields,
}

/// The hooks that are written in Rust.
impl RecordFields {
    /// Leaves in `input` the command or message as the game has understood it, for the audit log.
    pub fn call(
        &mut self,
        setup: &Setup,
        call_state: &mut TransactionState,
        call: RecordCall<'_>,
        input: &mut Option<Payload>,
    ) -> Outcome {
        self.own.call(setup, call_state, call, input)
    }

    /// The records that the hook says that it will open.
    pub fn opens(&self, call: RecordCall<'_>) -> Vec<EntityId> {
        self.own.opens(call)
    }

    pub fn chat(&self, channel: &Channel, text: &mut String) -> Outcome {
        self.own.chat(channel, text)
    }

    pub fn join_channel(&self, name: &str) -> Outcome {
        self.own.join_channel(name)
    }
}

impl AnyFields for RecordFields {
    fn declared(&self) -> &'static [Field] {
        self.extra.declared
    }

    fn get(&self, index: usize) -> &dyn Value {
        match self.extra.place(index) {
            Some(place) => &self.extra.values[place],
            None => self.own.fields().get(index),
        }
    }

    fn get_mut(&mut self, index: usize) -> &mut dyn Value {
        match self.extra.place(index) {
            Some(place) => &mut self.extra.values[place],
            None => self.own.fields_mut().get_mut(index),
        }
    }
}

/// [`RecordHooks`] of any type.
pub(crate) trait RecordBehaviour {
    fn fields(&self) -> &dyn AnyFields;
    fn fields_mut(&mut self) -> &mut dyn AnyFields;
    fn call(
        &mut self,
        setup: &Setup,
        call_state: &mut TransactionState,
        call: RecordCall<'_>,
        input: &mut Option<Payload>,
    ) -> Outcome;
    fn opens(&self, call: RecordCall<'_>) -> Vec<EntityId>;
    fn chat(&self, channel: &Channel, text: &mut String) -> Outcome;
    fn join_channel(&self, name: &str) -> Outcome;
}

pub(crate) type RecordFactory = fn() -> Box<dyn RecordBehaviour>;

/// Fields without hooks in Rust: a row's, or those of a kind that a script has declared.
struct Hookless<F>(F);

pub(crate) fn hookless<F: Fields>() -> Box<dyn RecordBehaviour> {
    Box::new(Hookless(F::default()))
}

impl<F: Fields> RecordBehaviour for Hookless<F> {
    fn fields(&self) -> &dyn AnyFields {
        &self.0
    }

    fn fields_mut(&mut self) -> &mut dyn AnyFields {
        &mut self.0
    }

    fn call(
        &mut self,
        _: &Setup,
        _: &mut TransactionState,
        call: RecordCall<'_>,
        _: &mut Option<Payload>,
    ) -> Outcome {
        match call {
            RecordCall::Command(_) => Err("this record takes no commands".into()),
            _ => Ok(()),
        }
    }

    fn opens(&self, _: RecordCall<'_>) -> Vec<EntityId> {
        Vec::new()
    }

    fn chat(&self, _: &Channel, _: &mut String) -> Outcome {
        Ok(())
    }

    fn join_channel(&self, _: &str) -> Outcome {
        Ok(())
    }
}

struct TypedRecord<G: Game, K>(K, OfGame<G>);

pub(crate) fn typed_record<G: Game, K: RecordHooks<G>>() -> Box<dyn RecordBehaviour> {
    Box::new(TypedRecord::<G, K>(K::default(), PhantomData))
}

impl<G: Game, K: RecordHooks<G>> RecordBehaviour for TypedRecord<G, K> {
    fn fields(&self) -> &dyn AnyFields {
        &self.0
    }

    fn fields_mut(&mut self) -> &mut dyn AnyFields {
        &mut self.0
    }

    fn call(
        &mut self,
        setup: &Setup,
        call_state: &mut TransactionState,
        call: RecordCall<'_>,
        input: &mut Option<Payload>,
    ) -> Outcome {
        let transaction = &mut Transaction::<G>::new(setup, call_state);
        match call {
            RecordCall::Login => self.0.login(transaction),
            RecordCall::Logout => self.0.logout(transaction),
            RecordCall::Command(command) => self.0.command(transaction, read(command, input)?),
            RecordCall::Message(from, message) => {
                self.0.message(transaction, from, read(message, input)?)
            }
            RecordCall::Refused(by, message, why) => {
                *input = Some(message.clone());
                self.0.refused(transaction, by, message, why)
            }
        }
    }

    fn opens(&self, call: RecordCall<'_>) -> Vec<EntityId> {
        let named = match call {
            RecordCall::Command(command) => command.decode().map(|it| self.0.command_opens(&it)),
            RecordCall::Message(from, message) => {
                message.decode().map(|it| self.0.message_opens(from, &it))
            }
            _ => return Vec::new(),
        };
        named.unwrap_or_default()
    }

    fn chat(&self, channel: &Channel, text: &mut String) -> Outcome {
        self.0.chat(channel, text)
    }

    fn join_channel(&self, name: &str) -> Outcome {
        self.0.join_channel(name)
    }
}

/// The audit log gets the value as the game understood it, and not whatever else a client put in.
fn read<T: Serialize + DeserializeOwned>(
    payload: &Payload,
    input: &mut Option<Payload>,
) -> Result<T, Abort> {
    let value = payload.decode().map_err(Abort::unreadable)?;
    *input = Some(Payload::encode(&value)?);
    Ok(value)
}
