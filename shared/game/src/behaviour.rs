//! A body's fields and hooks, with their type hidden so that one node can hold every kind.
//!
//! A second copy of the fields stands as the last good call left them. Comparing the two tells what
//! to publish, and copying back undoes a call.

use std::marker::PhantomData;

use glam::Vec2;
use worldmesh_base::id::EntityId;
use worldmesh_protocol::fields::{AnyFields, FieldMap, FieldsError, Payload, duplicate};
use worldmesh_protocol::input::Step;

use crate::any_game::OfGame;
use crate::body::BodyInternals;
use crate::outcome::AbortInternals;
use crate::{Abort, Body, BodyContext, BodyHooks, Game, Hook, JourneyError, Neighbour};

/// A hook with its arguments.
#[derive(Debug, Clone, Copy)]
pub enum BodyCall<'a> {
    Spawn,
    Tick,
    Step(Step),
    Command(&'a Payload),
    Message(EntityId, &'a Payload),
    Undelivered(EntityId, &'a Payload),
    Refused(EntityId, &'a Payload, &'a str),
    Enter(Neighbour),
    Leave(EntityId),
    Timer(&'a str),
    JourneyFailed(JourneyError),
    Renamed(&'a str),
    Despawn,
}

impl BodyCall<'_> {
    #[inline]
    pub fn hook(&self) -> Hook {
        match self {
            Self::Spawn => Hook::Spawn,
            Self::Tick => Hook::Tick,
            Self::Step(_) => Hook::Step,
            Self::Command(_) => Hook::Command,
            Self::Message(..) => Hook::Message,
            Self::Undelivered(..) => Hook::Undelivered,
            Self::Refused(..) => Hook::Refused,
            Self::Enter(_) => Hook::Enter,
            Self::Leave(_) => Hook::Leave,
            Self::Timer(_) => Hook::Timer,
            Self::JourneyFailed(_) => Hook::JourneyFailed,
            Self::Renamed(_) => Hook::Renamed,
            Self::Despawn => Hook::Despawn,
        }
    }
}

/// Runs the hooks that scripts have added to bodies.
pub trait Interpreter {
    fn has_hook(&self, kind: &str, hook: Hook) -> bool;

    /// `None` leaves the call to the kind's Rust hook. Otherwise it is the velocity that a step has given.
    fn call_body(
        &mut self,
        kind: &'static str,
        fields: &mut dyn AnyFields,
        turn: BodyContext<'_>,
        call: BodyCall<'_>,
    ) -> Result<Option<Vec2>, Abort>;
}

pub trait Behaviour: Send + Sync {
    fn name(&self) -> &'static str;
    fn fields(&self) -> &dyn AnyFields;
    fn load(&mut self, fields: &FieldMap) -> Result<(), FieldsError>;

    /// Returns a bit for each field that changed, and for a step its velocity.
    fn call(
        &mut self,
        turn: BodyContext<'_>,
        call: BodyCall<'_>,
        vm: Option<&mut dyn Interpreter>,
    ) -> Result<(u64, Vec2), Abort>;

    /// Takes the fields as they are for good, and returns a bit for each that has changed.
    fn settle(&mut self) -> u64;
    /// Undoes what a failed call did to the fields.
    fn revert(&mut self);
    /// For filling in a body that has yet to run. [`Self::load`] is the way to change one that has.
    fn blank(&mut self) -> &mut dyn AnyFields;
}

struct TypedBody<G, K> {
    game: OfGame<G>,
    now: K,
    settled: K,
}

pub(super) fn boxed<G: Game, K: BodyHooks<G>>(fields: K) -> Box<dyn Behaviour> {
    Box::new(TypedBody::<G, K> { game: PhantomData, settled: duplicate(&fields), now: fields })
}

fn read<T: serde::de::DeserializeOwned>(payload: &Payload) -> Result<T, Abort> {
    payload.decode().map_err(Abort::unreadable)
}

impl<G: Game, K: BodyHooks<G>> Behaviour for TypedBody<G, K> {
    fn name(&self) -> &'static str {
        K::NAME
    }

    fn fields(&self) -> &dyn AnyFields {
        &self.now
    }

    fn load(&mut self, fields: &FieldMap) -> Result<(), FieldsError> {
        fields.decode_into(&mut self.now)?;
        self.now.copy_changes(&mut self.settled);
        Ok(())
    }

    fn call(
        &mut self,
        turn: BodyContext<'_>,
        call: BodyCall<'_>,
        _: Option<&mut dyn Interpreter>,
    ) -> Result<(u64, Vec2), Abort> {
        let body = &mut Body::<G>::new(turn);
        let fields = &mut self.now;
        let mut velocity = Vec2::ZERO;
        match call {
            BodyCall::Spawn => fields.spawn(body)?,
            BodyCall::Tick => fields.tick(body)?,
            BodyCall::Step(step) => velocity = fields.step(body, step),
            BodyCall::Command(command) => fields.command(body, read(command)?)?,
            BodyCall::Message(from, message) => fields.message(body, from, read(message)?)?,
            BodyCall::Undelivered(to, message) => fields.undelivered(body, to, read(message)?)?,
            BodyCall::Refused(by, message, why) => fields.refused(body, by, message, why)?,
            BodyCall::Enter(other) => fields.enter(body, other)?,
            BodyCall::Leave(other) => fields.leave(body, other)?,
            BodyCall::Timer(name) => fields.timer(body, name)?,
            BodyCall::JourneyFailed(why) => fields.journey_failed(body, why)?,
            BodyCall::Renamed(name) => fields.renamed(body, name)?,
            BodyCall::Despawn => fields.despawn(body)?,
        }
        Ok((self.settle(), velocity))
    }

    #[inline]
    fn settle(&mut self) -> u64 {
        self.now.copy_changes(&mut self.settled)
    }

    fn revert(&mut self) {
        self.settled.copy_changes(&mut self.now);
    }

    fn blank(&mut self) -> &mut dyn AnyFields {
        &mut self.now
    }
}
