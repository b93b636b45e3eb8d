//! The hooks that a game implements. Each has a default that does nothing.

use glam::Vec2;
use serde::Serialize;
use serde::de::DeserializeOwned;
use worldmesh_base::id::EntityId;
use worldmesh_protocol::chat::Channel;
use worldmesh_protocol::fields::{Fields, Payload};
use worldmesh_protocol::input::Step;

use crate::{Body, Game, JourneyError, Neighbour, Outcome, Transaction};

/// What one kind of body does. These run on whichever node holds the body, and cannot tell which.
///
/// A hook writes only its own body. It reads others as they were a tick ago, and affects them only
/// by messages, which arrive two ticks later. In each tick a body gets, in this order: `spawn`,
/// its messages, `leave` and `enter`, its due timers, its steps and commands, `tick`, and `despawn`.
///
/// A call that returns an error or panics is undone, and the body lives on.
#[allow(unused_variables)]
pub trait BodyHooks<G: Game>: Fields {
    /// The body has entered the world: new, at a login, or from the store. No one sees it before.
    fn spawn(&mut self, body: &mut Body<'_, G>) -> Outcome {
        Ok(())
    }

    /// Runs once a tick. Afterwards a body that is no player moves by its velocity.
    fn tick(&mut self, body: &mut Body<'_, G>) -> Outcome {
        Ok(())
    }

    /// Turns one of a player's steps into a velocity in units a second, which the engine cuts to the
    /// body's speed. During a push this still runs, and its velocity is ignored.
    fn step(&mut self, body: &mut Body<'_, G>, step: Step) -> Vec2 {
        step.direction() * body.speed()
    }

    /// The player's client asks for something. Commands keep their order among the steps.
    fn command(&mut self, body: &mut Body<'_, G>, command: G::Command) -> Outcome {
        Err("this body takes no commands".into())
    }

    /// A body or a record has sent a message. Those of one tick come in order of sender. An error
    /// refuses it, and its sender is told why.
    fn message(&mut self, body: &mut Body<'_, G>, from: EntityId, message: G::Message) -> Outcome {
        Ok(())
    }

    /// A message has come back six ticks after it was sent, since `to` was not in the world.
    fn undelivered(
        &mut self,
        body: &mut Body<'_, G>,
        to: EntityId,
        message: G::Message,
    ) -> Outcome {
        Ok(())
    }

    /// The `message` hook of `by` has refused this body's message. That is a `G::Message` if it was sent
    /// to a body. If it was sent to a record, the store keeps it, and an operator may have it read again.
    fn refused(
        &mut self,
        body: &mut Body<'_, G>,
        by: EntityId,
        message: &Payload,
        why: &str,
    ) -> Outcome {
        Ok(())
    }

    /// A marker that this watcher may see has come within its radius.
    fn enter(&mut self, body: &mut Body<'_, G>, other: Neighbour) -> Outcome {
        Ok(())
    }

    /// A marker that had entered is beyond the leave radius, is hidden, or has left the world.
    fn leave(&mut self, body: &mut Body<'_, G>, other: EntityId) -> Outcome {
        Ok(())
    }

    /// A timer that was set with [`Body::set_timer`] is due. If this fails, the timer starts again.
    fn timer(&mut self, body: &mut Body<'_, G>, name: &str) -> Outcome {
        Ok(())
    }

    /// A journey that this body asked for has failed, and no one has moved.
    fn journey_failed(&mut self, body: &mut Body<'_, G>, why: JourneyError) -> Outcome {
        Ok(())
    }

    /// The staff have renamed the player. Copy `name` to any field that [`Game::new_player`] has given their name. So that no
    /// crash can lose it, this runs again at each of their later logins, and after a resume or a takeover.
    fn renamed(&mut self, body: &mut Body<'_, G>, name: &str) -> Outcome {
        Ok(())
    }

    /// The body has called [`Body::despawn`], or its player is logging out. It can still send and
    /// spawn. This does not run when its space closes, or when the cluster puts it away to stop.
    fn despawn(&mut self, body: &mut Body<'_, G>) -> Outcome {
        Ok(())
    }
}

/// What a record does. These run on its object server, one at a time and in order.
///
/// Each call that takes a [`Transaction`] is one: all that it changes, in every record that it opens,
/// is committed together before anyone hears of it. A hook may be called more than once on the way,
/// so it must touch nothing but its arguments. Fields that are not durable last only while the record's
/// player is logged in. `login`, `logout`, `chat` and `join_channel` run only for players.
#[allow(unused_variables)]
pub trait RecordHooks<G: Game>: Fields {
    /// What a client can ask of its record.
    type Command: Serialize + DeserializeOwned;
    /// What a record can be sent.
    type Message: Serialize + DeserializeOwned;

    /// The player is about to enter. An error keeps them out, and is the reason that they get.
    fn login(&mut self, transaction: &mut Transaction<'_, G>) -> Outcome {
        Ok(())
    }

    /// The player has left. This does not run if the object server crashes.
    fn logout(&mut self, transaction: &mut Transaction<'_, G>) -> Outcome {
        Ok(())
    }

    /// A client asks for something, and is told the outcome, with any [`Transaction::reply`]. A player's record is asked
    /// only by its own client. A record of another kind can be asked by any, so check [`Transaction::caller`].
    fn command(&mut self, transaction: &mut Transaction<'_, G>, command: Self::Command) -> Outcome {
        Err("this record takes no commands".into())
    }

    /// Names the records that `command` will open for this command. They are locked first, so that `command` runs once. It is
    /// only for speed: `command` may open others too.
    fn command_opens(&self, command: &Self::Command) -> Vec<EntityId> {
        Vec::new()
    }

    /// The same for `message`.
    fn message_opens(&self, from: EntityId, message: &Self::Message) -> Vec<EntityId> {
        Vec::new()
    }

    /// A body or a record has sent a message, which comes exactly once, also while the player is
    /// away. An error refuses it: the store keeps it with the reason, and its sender is told. After a
    /// panic it is set aside, and comes again after a reload or a restart.
    fn message(
        &mut self,
        transaction: &mut Transaction<'_, G>,
        from: EntityId,
        message: Self::Message,
    ) -> Outcome {
        Ok(())
    }

    /// The `message` hook of `by` has refused a message that this record sent, to a record or to a body.
    /// The store keeps it, and an operator may have it read again. If `by` is this record, `message` may instead be
    /// the input of a job whose last try has failed.
    fn refused(
        &mut self,
        transaction: &mut Transaction<'_, G>,
        by: EntityId,
        message: &Payload,
        why: &str,
    ) -> Outcome {
        Ok(())
    }

    /// The player wants to say `text`, which this may change or refuse.
    fn chat(&self, channel: &Channel, text: &mut String) -> Outcome {
        Ok(())
    }

    /// The player wants to join a named channel.
    fn join_channel(&self, name: &str) -> Outcome {
        Ok(())
    }
}

impl<G: Game> RecordHooks<G> for () {
    type Command = ();
    type Message = ();
}

pub type RecordCommand<G> = <<G as Game>::Record as RecordHooks<G>>::Command;
pub type RecordMessage<G> = <<G as Game>::Record as RecordHooks<G>>::Message;
