//! What a client asks for.

use serde::Serialize;
use worldmesh_base::geometry::{Point, Rect};
use worldmesh_base::id::{EntityId, RequestId};
use worldmesh_protocol::chat::{Channel, ChatRequest, check_report};
use worldmesh_protocol::fields::{Payload, PayloadInternals};
use worldmesh_protocol::input::{Input, MAX_PENDING_INPUTS, SeenTick, Step, TimedInput};
use worldmesh_protocol::{
    ClientMessage, Controls, MAX_COMMAND_BYTES, MAX_OPEN_REQUESTS, MAX_RECTANGLES,
};

use super::{ConnectionState, Session};

/// What waits for the stream.
const MAX_UNWRITTEN_BYTES: usize = 256 << 10;

/// Why something was not sent.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SendError {
    /// 64 inputs or 64 requests are waiting, or the connection is stalled or being resumed. Try again later.
    #[error("too much is waiting for the server")]
    Backlog,
    /// It is outside the protocol's limits, for this reason.
    #[error("{0}")]
    Invalid(String),
}

impl Session {
    /// Asks for one step, and returns the input's number. The server applies one a tick on average,
    /// however fast they are sent.
    ///
    /// While the body has more steps than it can make good, as after a stall, the session skips steps, and returns
    /// the number of the input before. It never skips one that changes the buttons.
    ///
    /// In a level, a step walks only where the floor has come. Until then it carries just its buttons and its aim.
    pub fn step(&mut self, mut step: Step) -> Result<u32, SendError> {
        if self.lacks_floor_for(step) {
            let standing = Step::default().with_buttons(step.buttons());
            step = step.aim().map_or(standing, |aim| standing.with_aim(aim));
        }
        let (applied, pending) = (self.me.inputs.last, self.pending.len() as u32);
        let may_skip = self.takes_inputs() && step.buttons() == self.last_step.buttons();
        if may_skip && self.pacing.skips(applied, pending) {
            return Ok(applied.wrapping_add(pending));
        }
        let number = self.add_input(Input::Step(step))?;
        self.last_step = step;
        Ok(number)
    }

    /// Says which tick the player is looking at, as [`crate::Interpolator::tick`] gives it. Each input carries that,
    /// for the game's lag compensation. Unless this is called, it is two ticks before the newest snapshot.
    pub fn set_drawn_tick(&mut self, tick: f64) {
        self.drawn_lag = self.snapshot_tick.0.saturating_sub(tick.round() as u64);
    }

    /// Asks for a teleport to a point in the open world, and returns the input's number. Unless the
    /// ticket allows teleports, the gateway closes the connection.
    pub fn teleport(&mut self, to: Point) -> Result<u32, SendError> {
        self.add_input(Input::Teleport(to))
    }

    /// Sends the game's `Command` to the body, and returns the input's number. It is applied once, in
    /// its place among the steps. Only a refusal is answered.
    pub fn command(&mut self, command: &impl Serialize) -> Result<u32, SendError> {
        let command = encode(command)?;
        self.check_room_for_input()?;
        self.write(ClientMessage::Command(command.clone()))?;
        self.add_input(Input::Command(command))
    }

    /// Sends a command to the player's record. It is always answered, under the id returned.
    pub fn request(&mut self, command: &impl Serialize) -> Result<RequestId, SendError> {
        self.request_to(self.me.id, command)
    }

    /// The same for a record of another kind, such as a guild or a market.
    pub fn request_to(
        &mut self,
        record: EntityId,
        command: &impl Serialize,
    ) -> Result<RequestId, SendError> {
        let request = self.next_request;
        self.send_request(record, request, false, command)?;
        self.next_request.0 = request.0.wrapping_add(1);
        Ok(request)
    }

    /// Sends one under an id that may have been used before, in this session or an earlier one. If a
    /// request with that id has committed, this is answered `Ok` and does nothing.
    pub fn repeat_request(
        &mut self,
        request: RequestId,
        command: &impl Serialize,
    ) -> Result<(), SendError> {
        self.repeat_request_to(self.me.id, request, command)
    }

    /// The same for a record of another kind.
    pub fn repeat_request_to(
        &mut self,
        record: EntityId,
        request: RequestId,
        command: &impl Serialize,
    ) -> Result<(), SendError> {
        self.send_request(record, request, true, command)
    }

    /// Says a line of chat.
    pub fn say(&mut self, channel: Channel, text: &str) -> Result<(), SendError> {
        self.chat(ChatRequest::Say(channel, text.into()))
    }

    /// Reports another player to the staff, for a reason of up to 512 bytes. The server attaches the chat that this
    /// client has lately been sent. It is answered as a request is, under the id returned.
    pub fn report(&mut self, player: EntityId, reason: &str) -> Result<RequestId, SendError> {
        check_report(self.me.id, player, reason).map_err(SendError::Invalid)?;
        let request = self.next_request;
        self.open_request(
            request,
            ClientMessage::Report { request, player, reason: reason.into() },
        )?;
        self.next_request.0 = request.0.wrapping_add(1);
        Ok(request)
    }

    /// Asks to join a named channel, for the rest of this session.
    pub fn join_channel(&mut self, name: &str) -> Result<(), SendError> {
        self.chat(ChatRequest::Join(name.into()))
    }

    /// Leaves one.
    pub fn leave_channel(&mut self, name: &str) -> Result<(), SendError> {
        self.chat(ChatRequest::Leave(name.into()))
    }

    /// Also sees the bodies in a rectangle of the player's space, if the game allows it. `number`,
    /// from 0 to 7, names the rectangle: a new one replaces it, and `None` ends it.
    pub fn watch(&mut self, number: u8, rect: Option<Rect>) -> Result<(), SendError> {
        if number >= MAX_RECTANGLES {
            return Err(SendError::Invalid(format!(
                "rectangles are numbered below {MAX_RECTANGLES}"
            )));
        }
        self.write(ClientMessage::Watch(number, rect))?;
        self.rectangles[usize::from(number)] = rect;
        Ok(())
    }

    /// Asks to be told the [borders](Self::borders) and the player's node. By default a gateway tells only
    /// clients on its own machine.
    pub fn show_borders(&mut self, shows: bool) -> Result<(), SendError> {
        self.write(ClientMessage::ShowBorders(shows)).map(|()| self.shows_borders = shows)
    }

    /// Whether it has asked for any rectangle besides its surroundings.
    pub fn watches_rectangles(&self) -> bool {
        self.rectangles.iter().any(Option::is_some)
    }

    /// How many inputs the body has yet to apply.
    pub fn pending_inputs(&self) -> usize {
        self.pending.len()
    }

    /// How many requests have yet to be answered.
    pub fn pending_requests(&self) -> usize {
        self.open_requests.len()
    }

    /// The pending inputs, each with its number.
    pub fn unapplied(&self) -> impl Iterator<Item = (u32, &Input)> {
        let numbers = (1..).map(|place| self.me.inputs.last.wrapping_add(place));
        numbers.zip(self.pending.iter().map(|pending| &pending.input))
    }

    /// Receipts ride on inputs, and get a datagram of their own only when a tick has passed
    /// without one. That datagram also repeats any input that was lost.
    pub fn poll_datagram(&mut self) -> Option<Vec<u8>> {
        self.poll_controls().map(|controls| controls.encode())
    }

    pub(crate) fn poll_controls(&mut self) -> Option<Controls> {
        if !std::mem::take(&mut self.has_new_input) && self.silent_ticks < 2 {
            return None;
        }
        self.silent_ticks = 0;
        let first = self.me.inputs.last.wrapping_add(1);
        let inputs = self.pending.iter().cloned().collect();
        Some(Controls { receipts: self.receipts, first, inputs, ping: None })
    }

    /// What waits for the stream. The caller removes what it has written.
    pub fn unwritten(&mut self) -> &mut Vec<u8> {
        &mut self.unwritten
    }

    pub(super) fn add_input(&mut self, input: Input) -> Result<u32, SendError> {
        self.check_room_for_input()?;
        self.predicted = self.predict(self.predicted, &input);
        let seen = SeenTick(self.snapshot_tick.0.wrapping_sub(self.drawn_lag) as u16);
        self.pending.push_back(TimedInput { input, seen });
        self.has_new_input = true;
        Ok(self.me.inputs.last.wrapping_add(self.pending.len() as u32))
    }

    fn check_room_for_input(&self) -> Result<(), SendError> {
        if !self.has_body {
            Err(SendError::Invalid("this session has no body".into()))
        } else if !self.takes_inputs() || self.pending.len() == MAX_PENDING_INPUTS {
            Err(SendError::Backlog)
        } else {
            Ok(())
        }
    }

    fn send_request(
        &mut self,
        record: EntityId,
        request: RequestId,
        is_repeat: bool,
        command: &impl Serialize,
    ) -> Result<(), SendError> {
        let to = Some(record).filter(|&record| record != self.me.id);
        let command = encode(command)?;
        self.open_request(request, ClientMessage::Request { to, request, is_repeat, command })
    }

    fn open_request(
        &mut self,
        request: RequestId,
        message: ClientMessage,
    ) -> Result<(), SendError> {
        if self.open_requests.len() == MAX_OPEN_REQUESTS {
            return Err(SendError::Backlog);
        }
        self.write(message)?;
        self.open_requests.push(request);
        Ok(())
    }

    fn chat(&mut self, ask: ChatRequest) -> Result<(), SendError> {
        ask.check().map_err(SendError::Invalid)?;
        self.write(ClientMessage::Chat(ask))
    }

    pub(super) fn write(&mut self, ask: ClientMessage) -> Result<(), SendError> {
        if self.connection != ConnectionState::Connected
            || self.unwritten.len() > MAX_UNWRITTEN_BYTES
        {
            return Err(SendError::Backlog);
        }
        self.unwritten.extend(ask.encode());
        Ok(())
    }
}

fn encode(command: &impl Serialize) -> Result<Payload, SendError> {
    match Payload::encode(command).map_err(SendError::Invalid)? {
        command if command.as_bytes().len() <= MAX_COMMAND_BYTES => Ok(command),
        _ => Err(SendError::Invalid(format!("a command takes at most {MAX_COMMAND_BYTES} bytes"))),
    }
}
